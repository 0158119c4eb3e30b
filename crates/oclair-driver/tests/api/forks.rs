//! Children of a `fork`, made while other threads are inside the driver.

use std::io::Write;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::child::in_child;
use crate::client::*;

/// The child answers through a pipe. Its status is valgrind's, which takes the other threads' memory for leaks.
fn succeeds_in_fork(work: impl Fn() -> bool) -> bool {
    let (reader, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the child only uses the driver, and leaves without running the parent's handlers.
    unsafe {
        match libc::fork() {
            0 => {
                // A child that hangs fails.
                libc::alarm(60);
                libc::_exit(write!(writer, "{}", work()).is_err().into())
            }
            child => libc::waitpid(child, null_mut(), 0),
        };
    }
    drop(writer);
    std::io::read_to_string(reader).unwrap() == "true"
}

#[test]
fn a_command_that_another_thread_was_running_fails_in_the_child() {
    static MEETING: Barrier = Barrier::new(2);
    extern "C" fn linger(_: Handle) {
        MEETING.wait();
        MEETING.wait();
    }
    in_child(&[], || {
        let client = Client::new();
        let gate = client.user_event();
        let command = enqueue!(
            clEnqueueNativeKernel(client.queue, Some(linger), null_mut(), 0, 0, null(), null_mut()),
            &[gate]
        );
        let gate = gate.expose_provenance();
        std::thread::spawn(move || cl!(clSetUserEventStatus(std::ptr::with_exposed_provenance_mut(gate), 0)));
        MEETING.wait();
        assert!(succeeds_in_fork(|| end_status(command.unwrap()) < 0));
        assert!(succeeds_in_fork(|| client.read::<i32>(client.buffer(&[4])) == [4]));
        MEETING.wait();
        ok!(clWaitForEvents(1, &command.unwrap()));
    });
}

#[test]
fn a_child_can_use_what_other_threads_were_building_and_launching() {
    const TEXT: &str = "kernel void k(global int *a) { a[0] = abs(-3); }";
    in_child(&[], || {
        let (client, done) = (&Client::new(), &AtomicBool::new(false));
        // All but its first bytes stay unset, so that each launch updates the record of those.
        let buffer = create!(clCreateBuffer(client.context, 0, 1 << 16, null_mut())).unwrap();
        let objects = [client.source(TEXT), client.kernel(TEXT, &[buffer])].map(|it| it.expose_provenance());
        let builds = || build(std::ptr::with_exposed_provenance_mut(objects[0]), c"") == CL_SUCCESS;
        let launches =
            || client.launch(std::ptr::with_exposed_provenance_mut(objects[1]), &[1], &[]) == CL_SUCCESS;
        let forks_work = std::thread::scope(|scope| {
            scope.spawn(|| while !done.load(Ordering::Relaxed) && builds() {});
            scope.spawn(|| while !done.load(Ordering::Relaxed) && launches() {});
            let works = || builds() && launches() && client.read::<i32>(buffer)[0] == 3;
            let all = (0..20).all(|_| succeeds_in_fork(works));
            done.store(true, Ordering::Relaxed);
            all
        });
        assert!(forks_work);
    });
}

#[test]
fn a_child_gets_the_reads_in_flight_and_callbacks_of_its_own() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: Handle, _: cl_int, _: Handle) {
        CALLS.fetch_add(1, Ordering::Relaxed);
    }
    in_child(&[], || {
        let (client, out) = (Client::new(), AtomicU32::new(0));
        let read =
            enqueue!(clEnqueueReadBuffer(client.queue, client.buffer(&[5]), CL_FALSE, 0, 4, lend(&out)))
                .unwrap();
        ok!(clSetEventCallback(read, CL_COMPLETE, Some(count), null_mut()));
        let is_called_back = |before| {
            wait_until(|| CALLS.load(Ordering::Relaxed) > before);
            out.load(Ordering::Relaxed) == 5
        };
        assert!(succeeds_in_fork(|| {
            let before = CALLS.load(Ordering::Relaxed);
            cl!(clSetEventCallback(read, CL_COMPLETE, Some(count), null_mut())) == CL_SUCCESS
                && is_called_back(before)
        }));
        assert!(is_called_back(0));
    });
}

#[test]
fn a_child_has_workers_of_its_own() {
    const TEXT: &str = "kernel void k(global int *a) {
        int x = get_global_id(0);
        for (int n = 0; n < 100; n++) x = (x ^ n) & 0xffff;
        if (get_local_id(0) == 0 && x >= 0) atomic_inc(a);
    }";
    in_child(&[("OCLAIR_NUM_THREADS", "8")], || {
        let client = Client::new();
        let counts_groups = || {
            let buffer = client.buffer(&[0]);
            client.launch(client.kernel(TEXT, &[buffer]), &[1 << 17], &[256]) == CL_SUCCESS
                && client.read::<i32>(buffer) == [512]
        };
        assert!(counts_groups() && succeeds_in_fork(counts_groups) && counts_groups());
    });
}
