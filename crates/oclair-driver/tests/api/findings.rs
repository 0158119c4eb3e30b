use oclair_report::Kind;

use crate::client::*;

#[test]
fn a_finding_changes_no_status_and_is_taken_once() {
    let client = Client::new();
    let kernel =
        client.kernel("kernel void k(global int *a) { a[get_global_id(0)] = 1; }", &[client.buffer(&[0; 3])]);
    assert_eq!([(); 2].map(|()| client.launch(kernel, &[4], &[])), [CL_SUCCESS; 2]);
    let findings = client.findings();
    assert_eq!(Vec::from_iter(findings.iter().map(|it| (it.kind, it.count))), [(Kind::OutOfBounds, 2)]);
    assert_eq!(client.findings(), []);
    assert_eq!(client.set_option(c"checks", c"races"), CL_SUCCESS);
    client.launch(kernel, &[4], &[]);
    assert_eq!(client.findings(), []);
}

#[test]
fn a_failing_call_is_explained_to_the_callback_and_on_request_as_a_finding() {
    let client = Client::new();
    let buffer = client.buffer(&[0]);
    let expected =
        "`clEnqueueMapBuffer` returned CL_INVALID_VALUE: bytes 2..6 do not lie in a buffer of 4 bytes";
    client.map(buffer, CL_MAP_READ, 2, 4).unwrap_err();
    assert_eq!(client.findings(), []);
    assert_eq!(client.set_option(c"check-api", c"1"), CL_SUCCESS);
    client.map(buffer, CL_MAP_READ, 2, 4).unwrap_err();
    assert_eq!(client.messages(), [expected]);
    assert_eq!(*client.heard.lock().unwrap(), [expected; 2]);
}

#[test]
fn bad_options_are_refused() {
    let client = Client::new();
    for (name, value) in [(c"colour", c"1"), (c"timeout", c"soon"), (c"devices", c"2")] {
        assert_eq!(client.set_option(name, value), CL_INVALID_VALUE);
    }
    assert!(client.heard.lock().unwrap()[1].contains("found `soon`"));
    assert_eq!(client.set_option(c"build-options", c"-Dentry=kernel"), CL_SUCCESS);
    client.kernel("entry void k() {}", &[]);
}

#[test]
fn a_transfer_may_not_touch_what_is_mapped() {
    let client = Client::new();
    let buffer = client.buffer(&[0; 64]);
    let part = sub_buffer(buffer, 0, 128, 4).unwrap();
    let mapped = client.map(part, CL_MAP_READ, 0, 4).unwrap();
    client.read::<i32>(buffer);
    client.store(buffer, 1, &[]);
    assert_eq!(client.findings(), []);
    client.store(part, 1, &[]);
    assert_eq!(client.messages(), ["a transfer writes a buffer while it is mapped for reading"]);
    enqueue!(clEnqueueUnmapMemObject(client.queue, part, mapped)).unwrap();
    client.map(part, CL_MAP_WRITE, 0, 4).unwrap();
    client.read::<i32>(buffer);
    assert_eq!(client.messages(), ["a transfer reads a buffer while it is mapped for writing"]);
}

#[test]
fn a_kernel_may_only_read_what_is_mapped_for_reading() {
    let client = Client::new();
    let [from, to] = [1, 0].map(|value| client.buffer(&[value]));
    let kernel = client.kernel("kernel void k(global int *a, global int *b) { *b += *a; }", &[from, to]);
    client.map(from, CL_MAP_READ, 0, 4).unwrap();
    for (flags, expected) in [
        (CL_MAP_READ, "the kernel writes `b` while it is mapped for reading"),
        (CL_MAP_WRITE, "the kernel is given `b` while it is mapped for writing"),
    ] {
        let mapped = client.map(to, flags, 0, 4).unwrap();
        client.launch(kernel, &[1], &[]);
        enqueue!(clEnqueueUnmapMemObject(client.queue, to, mapped)).unwrap();
        client.launch(kernel, &[1], &[]);
        assert_eq!(client.messages(), [expected]);
    }
}

#[test]
fn a_released_argument_is_one_finding() {
    let client = Client::new();
    let buffer = client.buffer(&[0]);
    let kernel = client.kernel("kernel void k(global int *a) { *a = 1; }", &[buffer]);
    ok!(clReleaseMemObject(buffer));
    assert_eq!(client.launch(kernel, &[1], &[]), CL_SUCCESS);
    assert_eq!(client.messages(), ["the buffer for `a` has been released"]);
}
