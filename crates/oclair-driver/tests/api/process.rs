//! What depends on the environment, or on how a process starts and ends.

use std::process::Command;

use crate::client::*;

/// Runs the calling test again in a process of its own, where it does `scenario`, and gives what that wrote
/// to standard output and standard error. In that process it gives `None`.
fn in_child(variables: &[(&str, &str)], scenario: fn()) -> Option<(String, String)> {
    const MARK: &str = "OCLAIR_TEST_CHILD";
    if std::env::var_os(MARK).is_some() {
        scenario();
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    let output = command.env(MARK, "1").envs(variables.iter().copied()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    Some((stdout, stderr))
}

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
        ok!(clReleaseCommandQueue(client.queue));
        ok!(clReleaseContext(client.context));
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
    assert!(stdout.ends_with("host kernel 7\n") && stderr.is_empty(), "{stdout}{stderr}");
}

#[cfg(unix)]
#[test]
fn a_forked_child_goes_on_without_its_parents_threads() {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicBool, Ordering};

    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn linger(_: Handle) {
        MEETING.wait();
        MEETING.wait();
    }
    fn succeeds_in_fork(work: impl Fn() -> bool) -> bool {
        let mut status = 1;
        // SAFETY: the child only uses the driver, and leaves without running the parent's handlers.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(i32::from(!work())),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        status == 0
    }
    in_child(&[], || {
        let (client, done) = (&Client::new(), AtomicBool::new(false));
        let forks_work = std::thread::scope(|scope| {
            scope.spawn(|| {
                enqueue!(clEnqueueNativeKernel(
                    client.queue,
                    Some(linger),
                    null_mut(),
                    0,
                    0,
                    null(),
                    null_mut()
                ))
                .unwrap();
            });
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    ok!(clReleaseMemObject(client.buffer(&[0])));
                }
            });
            MEETING.wait();
            let all = (0..20)
                .all(|round| succeeds_in_fork(|| client.read::<i32>(client.buffer(&[round])) == [round]));
            done.store(true, Ordering::Relaxed);
            MEETING.wait();
            all
        });
        assert!(forks_work);
    });
}
