//! The `host` checker: events end, and callbacks come, as late as on a real device.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread::ThreadId;

use oclair_report::{Kind, Severity};

use crate::child::{in_child, run_in_child};
use crate::client::*;

const OVERRUN: &str = "kernel void k(global int *a) { a[1] = 0; }";

type Action = Box<dyn FnOnce(Handle) + Send>;

fn on(event: Handle, status: cl_int, action: impl FnOnce(Handle) + Send + 'static) {
    extern "C" fn call(event: Handle, _: cl_int, action: Handle) {
        // SAFETY: it is the box that was made below, and a callback is called once.
        (unsafe { Box::from_raw(action.cast::<Action>()) })(event);
    }
    let action = Box::into_raw(Box::new(Box::new(action) as Action));
    ok!(clSetEventCallback(event, status, Some(call), action.cast()));
}

fn flag() -> &'static AtomicI32 {
    Box::leak(Box::default())
}

fn wait_for(flag: &AtomicI32) -> i32 {
    wait_until(|| flag.load(Ordering::Acquire) != 0);
    flag.load(Ordering::Acquire)
}

#[test]
fn an_event_has_not_ended_at_its_first_poll_and_has_no_times_until_then() {
    let client = Client::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
    let event = client.store(client.buffer(&[0]), 1, &[]);
    ok!(clFlush(client.queue));
    std::thread::sleep(std::time::Duration::from_millis(10));
    let end = || query!(u64, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END));
    assert_eq!(end(), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    assert!(status(event) == CL_COMPLETE && end().is_ok() && client.findings().is_empty());
}

#[test]
fn one_poll_orders_nothing() {
    let one = Client::new();
    let (other, buffer) = (one.with_queue(0), one.buffer(&[0]));
    let event = one.store(buffer, 1, &[]);
    ok!(clFlush(one.queue));
    assert_eq!(status(event), CL_SUBMITTED);
    other.store(buffer, 2, &[]);
    assert_eq!(one.findings()[0].kind, Kind::DataRace);
}

#[test]
fn polling_without_a_flush_ends_with_one_warning() {
    let client = Client::new();
    client.set_option(c"deny-warnings", c"1");
    let buffer = client.buffer(&[0]);
    let event = client.store(buffer, 1, &[]);
    (0..3).for_each(|_| assert_eq!(status(event), CL_SUBMITTED));
    assert_eq!((client.read::<i32>(buffer), client.findings()), (vec![1], vec![]));
    for value in 0..3 {
        let event = client.store(buffer, value, &[]);
        wait_until(|| status(event) == CL_COMPLETE);
    }
    let [finding] = &client.findings()[..] else { panic!("there must be one finding") };
    assert_eq!((finding.kind, finding.severity, finding.count), (Kind::ApiMisuse, Severity::Warning, 1));
}

#[test]
fn polling_needs_a_flush_of_the_queues_that_the_command_waits_for() {
    for flushes_both in [true, false] {
        let one = Client::new();
        one.set_option(c"deny-warnings", c"1");
        let (other, buffer) = (one.with_queue(0), one.buffer(&[0]));
        let last = other.store(buffer, 2, &[one.store(buffer, 1, &[])]);
        if flushes_both {
            ok!(clFlush(one.queue));
        }
        assert_eq!((end_status(last), one.findings().len()), (CL_COMPLETE, usize::from(!flushes_both)));
    }
}

#[test]
fn a_host_that_polls_between_other_work_gets_on_without_a_warning() {
    let client = Client::new();
    client.set_option(c"deny-warnings", c"1");
    let buffer = client.buffer(&[0]);
    let first = client.store(buffer, 1, &[]);
    wait_until(|| !client.store(buffer, 2, &[]).is_null() && status(first) == CL_COMPLETE);
    wait_until(|| {
        let newest = client.store(buffer, 3, &[]);
        ok!(clFlush(client.queue));
        status(newest) == CL_COMPLETE
    });
    assert_eq!(client.findings(), []);
}

#[test]
fn a_callback_comes_from_another_thread_with_the_results_and_orders_what_follows() {
    static CALLER: Mutex<Option<ThreadId>> = Mutex::new(None);
    let (one, out, seen) = (Client::new(), flag(), flag());
    let (other, buffer) = (one.with_queue(0), one.buffer(&[1]));
    one.launch(one.kernel("kernel void k(global int *a) { *a += 1; }", &[buffer]), &[1], &[]);
    let read = enqueue!(clEnqueueReadBuffer(one.queue, buffer, CL_FALSE, 0, 4, lend(out))).unwrap();
    on(read, CL_COMPLETE, |event| {
        *CALLER.lock().unwrap() = Some(std::thread::current().id());
        seen.store(out.load(Ordering::Relaxed) + status(event), Ordering::Release);
    });
    ok!(clFlush(one.queue));
    assert_eq!(wait_for(seen), 2);
    assert_ne!(CALLER.lock().unwrap().unwrap(), std::thread::current().id());
    other.store(buffer, 3, &[]);
    assert_eq!(one.findings(), []);
}

#[test]
fn a_callback_that_nobody_waits_for_orders_nothing() {
    in_child(&[], || {
        let one = Client::new();
        let (other, buffer) = (one.with_queue(0), one.buffer(&[0]));
        on(one.store(buffer, 1, &[]), CL_COMPLETE, |_| {});
        ok!(clFlush(one.queue));
        other.store(buffer, 2, &[]);
        assert_eq!(one.findings()[0].kind, Kind::DataRace);
    });
}

#[test]
fn callbacks_come_in_the_order_of_their_statuses() {
    let (client, heard) = (Client::new(), flag());
    let gate = client.user_event();
    let event = client.store(client.buffer(&[0]), 1, &[gate]);
    for reached in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        on(event, reached, move |event| {
            let digit = if status(event) <= reached { 3 - reached } else { 9 };
            heard.store(10 * heard.load(Ordering::Relaxed) + digit, Ordering::Release);
        });
    }
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    wait_until(|| heard.load(Ordering::Acquire) > 99);
    assert_eq!(heard.load(Ordering::Acquire), 123);
}

#[test]
fn a_callback_can_wait_for_its_own_command() {
    for client in [Client::new(), Client::immediate()] {
        let (gate, done) = (client.user_event(), flag());
        on(client.store(client.buffer(&[0]), 1, &[gate]), CL_RUNNING, |event| {
            done.store(1 + cl!(clWaitForEvents(1, &event)), Ordering::Release);
        });
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(wait_for(done), 1);
    }
}

#[test]
fn a_callback_can_wait_for_a_later_one() {
    let (client, done) = (Client::new(), flag());
    let (gate, event) = (client.user_event().expose_provenance(), client.store(client.buffer(&[0]), 1, &[]));
    let gate = move || std::ptr::with_exposed_provenance_mut(gate);
    on(event, CL_COMPLETE, move |_| done.store(1 + cl!(clWaitForEvents(1, &gate())), Ordering::Release));
    on(event, CL_COMPLETE, move |_| ok!(clSetUserEventStatus(gate(), CL_COMPLETE)));
    assert_eq!(wait_for(done), 1);
}

#[test]
fn a_command_that_waits_for_itself_is_refused() {
    extern "C" fn free(queue: Handle, _: u32, _: *mut Handle, outcome: Handle) {
        borrow::<AtomicI32>(outcome).store(cl!(clFinish(queue)), Ordering::Release);
    }
    let (client, outcome) = (Client::new(), flag());
    let mut pointer = client.share(&[0]);
    enqueue!(clEnqueueSVMFree(client.queue, 1, &mut pointer, Some(free), lend(outcome))).unwrap();
    ok!(clFinish(client.queue));
    assert_eq!(wait_for(outcome), CL_INVALID_OPERATION);
    assert!(client.messages()[0].ends_with("a command waits for itself, which would never end"));
}

#[test]
fn what_nobody_waited_for_runs_and_reports_before_the_process_ends() {
    let scenario = || {
        let (client, source) = (Client::printing(), flag());
        let (idle, buffer) = (client.with_queue(0), client.buffer(&[0]));
        on(idle.store(buffer, 1, &[]), CL_COMPLETE, |_| eprintln!("called back"));
        ok!(clFinish(idle.queue));
        enqueue!(clEnqueueWriteBuffer(client.queue, buffer, CL_FALSE, 0, 4, lend(source))).unwrap();
        source.store(1, Ordering::Relaxed);
        client.launch(client.kernel(OVERRUN, &[buffer]), &[1], &[]);
    };
    let Some((_, stderr)) = in_child(&[], scenario) else { return };
    for expected in ["called back", "error[out-of-bounds]", "changed or freed the source"] {
        assert_eq!(stderr.matches(expected).count(), 1, "{stderr}");
    }
}

#[test]
fn flushed_work_ends_without_another_call() {
    let folder = tempfile::tempdir().unwrap();
    let scenario = || {
        let client = Client::printing();
        client.with_queue(0);
        client.launch(client.kernel(OVERRUN, &[client.buffer(&[0])]), &[1], &[]);
        ok!(clFlush(client.queue));
        let log = std::env::var_os("OCLAIR_LOG").unwrap();
        wait_until(|| std::fs::read_to_string(&log).unwrap().contains("error[out-of-bounds]"));
    };
    let output = run_in_child(|command| _ = command.env("OCLAIR_LOG", folder.path().join("log")), scenario);
    assert!(output.is_none_or(|output| output.status.success()));
}
