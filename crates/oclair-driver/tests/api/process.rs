//! What depends on the environment, or on how a process starts and ends.

use crate::child::{in_child, run_in_child};
use crate::client::*;

#[test]
fn a_context_spans_devices() {
    in_child(&[("OCLAIR_DEVICES", "2")], || {
        let first = Client::new();
        let devices = query!(Handle, clGetContextInfo(first.context, CL_CONTEXT_DEVICES)).unwrap();
        let second = Client { device: devices[1], ..first }.with_queue(0);
        let (buffer, program) =
            (first.buffer(&[0]), first.source("int n; kernel void k(global int *a) { *a += ++n; }"));
        ok!(clBuildProgram(program, 1, &first.device, c"-cl-std=CL3.0".as_ptr(), None, null_mut()));
        let kernel = kernel_of(program, &[buffer]);
        assert_eq!(second.launch(kernel, &[1], &[]), CL_INVALID_PROGRAM_EXECUTABLE);
        ok!(clReleaseKernel(kernel));

        assert_eq!(build(program, c"-cl-std=CL3.0"), CL_SUCCESS);
        let kernel = kernel_of(program, &[buffer]);
        for client in [first, first, second] {
            assert_eq!(client.launch(kernel, &[1], &[]), CL_SUCCESS);
            ok!(clFinish(client.queue));
        }
        assert_eq!(first.read::<i32>(buffer), [1 + 2 + 1]);
    });
}

#[test]
fn a_bad_variable_is_named_and_ignored() {
    let scenario = || {
        assert_eq!(query!(u32, clGetContextInfo(Client::new().context, CL_CONTEXT_NUM_DEVICES)), Ok(vec![1]))
    };
    let Some((_, stderr)) = in_child(&[("OCLAIR_DEVICES", "many")], scenario) else { return };
    assert!(stderr.starts_with("oclair: ignoring OCLAIR_DEVICES"), "{stderr}");
}

#[test]
fn leaks_are_reported_at_exit() {
    let scenario = || {
        let client = Client::printing();
        let buffers = [(); 3].map(|()| client.buffer(&[0; 4]));
        ok!(clReleaseMemObject(buffers[0]));
        client.release();
    };
    let Some((_, stderr)) = in_child(&[("OCLAIR_LEAKS", "1")], scenario) else { return };
    assert!(stderr.starts_with("error[leak]: 2 memory objects were never released"), "{stderr}");
    assert!(
        stderr.contains("a buffer of 16 bytes, 2 times") && stderr.matches("error[").count() == 1,
        "{stderr}"
    );
}

#[test]
fn printf_keeps_its_place_in_the_c_stream_and_the_api_works_at_exit() {
    extern "C" fn print_from_kernel() {
        let client = Client::printing();
        // SAFETY: the format has no conversions.
        unsafe { libc::printf(c"host ".as_ptr()) };
        client.launch(client.kernel("kernel void k() { printf(\"kernel %d\\n\", 7); }", &[]), &[1], &[]);
        // Work that is still waiting must not keep the process from ending.
        client.store(client.buffer(&[0]), 1, &[client.user_event()]);
    }
    // SAFETY: the handler takes no arguments.
    let scenario = || assert_eq!(unsafe { libc::atexit(print_from_kernel) }, 0);
    let Some((stdout, stderr)) = in_child(&[], scenario) else { return };
    assert!(stdout.lines().last() == Some("host kernel 7") && stderr.is_empty(), "{stdout}{stderr}");
}

const OVERRUN: &str = "kernel void k(global int *a) { a[1] = 0; }";

#[test]
fn findings_that_were_captured_and_never_taken_are_reported() {
    let scenario = || {
        let [released, kept] = [(); 2].map(|()| Client::new());
        kept.launch(kept.kernel(OVERRUN, &[kept.buffer(&[0])]), &[1], &[]);
        cl!(clSVMFree(released.context, lend(&0)));
        released.release();
        eprintln!("the end");
    };
    let Some((_, stderr)) = in_child(&[], scenario) else { return };
    let (before, after) = stderr.split_once("the end\n").unwrap();
    assert!(before.starts_with("error[api-misuse]") && after.starts_with("error[out-of-bounds]"), "{stderr}");
}

/// Has a child call `exit` while another of its threads is in a launch that never ends.
fn exits_with_work_in_flight(leave: fn(Client, extern "C" fn(Handle))) {
    extern "C" fn exit(_: Handle) {
        // SAFETY: the driver must bear it.
        unsafe { libc::exit(7) }
    }
    let scenario = || {
        let client = Client::printing();
        client.launch(client.kernel(OVERRUN, &[client.buffer(&[0])]), &[1], &[]);
        let busy = client.with_queue(0);
        let (gate, text) = (busy.user_event(), "kernel void k(volatile global int *a) { while (!*a) {} }");
        let endless = enqueue!(clEnqueueTask(busy.queue, busy.kernel(text, &[busy.buffer(&[0])])), &[gate]);
        busy.store(busy.buffer(&[0]), 1, &[]);
        let gate = gate.expose_provenance();
        std::thread::spawn(move || cl!(clSetUserEventStatus(std::ptr::with_exposed_provenance_mut(gate), 0)));
        while status(endless.unwrap()) != CL_RUNNING {
            std::thread::yield_now();
        }
        leave(client, exit);
    };
    let prepare =
        |command: &mut std::process::Command| _ = command.env("OCLAIR_LEAKS", "1").env("OCLAIR_PROFILE", "1");
    let Some(output) = run_in_child(prepare, scenario) else { return };
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(7), "{stderr}");
    assert_eq!(stderr.matches("a[1] = 0;").count(), 2, "the finding or the profile is missing: {stderr}");
    assert!(stderr.contains("error[leak]: 1 context"), "{stderr}");
}

#[test]
fn a_thread_can_exit_with_work_in_flight() {
    exits_with_work_in_flight(|_, exit| exit(null_mut()));
}

#[test]
fn a_command_can_exit_with_work_in_flight() {
    exits_with_work_in_flight(|client, exit| {
        _ = enqueue!(clEnqueueNativeKernel(client.queue, Some(exit), null_mut(), 0, 0, null(), null_mut()));
    });
}

#[test]
fn a_callback_can_exit_with_work_in_flight() {
    extern "C" fn call(_: Handle, _: cl_int, exit: Handle) {
        borrow::<extern "C" fn(Handle)>(exit)(null_mut());
    }
    exits_with_work_in_flight(|client, exit| {
        let event = enqueue!(clEnqueueMarkerWithWaitList(client.queue)).unwrap();
        ok!(clSetEventCallback(event, CL_COMPLETE, Some(call), lend(&exit)));
        wait_until(|| false);
    });
}

#[test]
fn a_linked_in_driver_names_the_clients_call_and_sums_up_by_itself() {
    let scenario = || {
        let client = Client::printing();
        client.launch(client.kernel("kernel void k() {}", &[]), &[1], &[]);
        ok!(clFinish(client.queue));
        let buffer = client.buffer(&[0]);
        ok!(clReleaseMemObject(buffer));
        assert_eq!(cl!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
    };
    let Some((_, stderr)) = in_child(&[("OCLAIR_SUMMARY", "1")], scenario) else { return };
    // Which of the two depends on whether the test has debug information.
    assert!(stderr.contains("--> tests/api/") || stderr.contains("in `api::process::"), "{stderr}");
    assert!(stderr.contains("Summary: 1 kernel built, 1 launched"), "{stderr}");
}
