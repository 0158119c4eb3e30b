//! Which bytes of a buffer count as set, after each thing that the host can do to it.

use crate::client::*;

const SIZE: usize = 256;

fn unwritten(client: Client) -> Handle {
    create!(clCreateBuffer(client.context, 0, SIZE, null_mut())).unwrap()
}

/// The bytes on which a kernel may branch.
fn set_bytes(client: Client, buffer: Handle) -> Vec<usize> {
    let source = "kernel void k(global char *a, global int *out, ulong at) { if (a[at]) *out = 1; }";
    let kernel = client.kernel(source, &[buffer, client.buffer(&[0])]);
    let is_set = |at: &usize| {
        assert_eq!([set(kernel, 2, &(*at as u64)), client.launch(kernel, &[1], &[])], [CL_SUCCESS; 2]);
        client.findings().is_empty()
    };
    (0..SIZE).filter(is_set).collect()
}

fn write(client: Client, buffer: Handle, offset: usize, size: usize) {
    enqueue!(clEnqueueWriteBuffer(client.queue, buffer, CL_TRUE, offset, size, lend(&[0u8; SIZE]))).unwrap();
}

#[test]
fn writes_fills_and_maps_for_writing_set_their_bytes() {
    let client = Client::new();
    let a = unwritten(client);
    // The second round comes after a kernel has looked at the buffer.
    let mut expected = Vec::new();
    for start in [0, 128] {
        write(client, sub_buffer(a, 0, start, 128).unwrap(), 3, 2);
        enqueue!(clEnqueueFillBuffer(client.queue, a, lend(&0u16), 2, start + 10, 2)).unwrap();
        for (flags, offset) in [(CL_MAP_WRITE, 20), (CL_MAP_READ, 21), (CL_MAP_WRITE_INVALIDATE_REGION, 22)] {
            let mapped = client.map(a, flags, start + offset, 1).unwrap();
            enqueue!(clEnqueueUnmapMemObject(client.queue, a, mapped)).unwrap();
        }
        expected.extend([3, 4, 10, 11, 20, 22].map(|offset| start + offset));
        assert_eq!(set_bytes(client, a), expected);
    }
}

#[test]
fn rectangles_leave_their_gaps_unset() {
    let client = Client::new();
    let [a, b] = [(); 2].map(|()| unwritten(client));
    let [origin, zero, extent, wider] =
        [&[1, 1, 0], &[0; 3], &[2, 2, 1], &[2, 3, 1]].map(|corner| corner.as_ptr());
    enqueue!(clEnqueueWriteBufferRect(client.queue, a, CL_TRUE, origin, zero, extent, 8, 0, 0, 0, lend(&0)))
        .unwrap();
    assert_eq!(set_bytes(client, a), [9, 10, 17, 18]);
    enqueue!(clEnqueueCopyBufferRect(client.queue, a, b, zero, zero, wider, 8, 0, 4, 0)).unwrap();
    assert_eq!(set_bytes(client, b), [5, 9]);
}

#[test]
fn a_copy_carries_the_state_of_its_source() {
    let client = Client::new();
    let (a, b) = (unwritten(client), client.buffer(&[0u8; SIZE]));
    write(client, a, 2, 1);
    enqueue!(clEnqueueCopyBuffer(client.queue, a, b, 0, 1, SIZE - 1)).unwrap();
    assert_eq!(set_bytes(client, b), [0, 3]);
}

#[test]
fn the_memory_of_the_host_counts_as_set_until_something_unset_is_copied_there() {
    let (client, host) = (Client::new(), Box::leak(Box::new([0u8; SIZE])));
    let a =
        create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, SIZE, host.as_mut_ptr().cast())).unwrap();
    assert_eq!(set_bytes(client, a).len(), SIZE);
    enqueue!(clEnqueueCopyBuffer(client.queue, unwritten(client), a, 0, 2, SIZE - 2)).unwrap();
    assert_eq!(set_bytes(client, a), [0, 1]);
}

#[test]
fn what_a_launch_sets_and_copies_reaches_the_next() {
    let client = Client::new();
    let (a, b) = (unwritten(client), client.buffer(&[0u8; SIZE]));
    let upper = sub_buffer(a, 0, 128, 128).unwrap();
    client.launch(
        client.kernel("kernel void k(global short *a) { a[3 * get_global_id(0)] = 1; }", &[upper]),
        &[2],
        &[],
    );
    assert_eq!(set_bytes(client, a), [128, 129, 134, 135]);
    let reverse =
        "kernel void k(global int *a, global int *b) { b[get_global_id(0)] = a[63 - get_global_id(0)]; }";
    client.launch(client.kernel(reverse, &[a, b]), &[64], &[]);
    assert_eq!(client.findings(), []);
    assert_eq!(set_bytes(client, b), [122, 123, 124, 125]);
}

#[test]
fn a_launch_without_the_checker_may_have_set_anything() {
    let client = Client::new();
    let a = unwritten(client);
    client.set_option(c"checks", c"memory");
    client.launch(client.kernel("kernel void k(global char *a) { *a = 1; }", &[a]), &[1], &[]);
    client.set_option(c"checks", c"uninitialized");
    assert_eq!(set_bytes(client, a).len(), SIZE);
}
