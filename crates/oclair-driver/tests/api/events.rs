use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::client::*;

#[test]
fn a_user_event_holds_up_an_in_order_queue() {
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[0]), client.user_event());
    let events = [client.store(buffer, 1, &[gate]), client.store(buffer, 2, &[])];
    assert_eq!(events.map(status), [CL_SUBMITTED; 2]);
    assert_eq!(client.with_queue(0).read::<i32>(buffer), [0]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(events.map(end_status), [CL_COMPLETE; 2]);
    assert_eq!(client.read::<i32>(buffer), [2]);
    assert_eq!(cl!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(cl!(clSetUserEventStatus(events[0], CL_COMPLETE)), CL_INVALID_EVENT);
}

#[test]
fn out_of_order_commands_pass_a_held_one_up_to_a_barrier() {
    let client = Client::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate) = (client.buffer(&[0]), client.user_event());
    let held = client.store(buffer, 1, &[gate]);
    let marker = enqueue!(clEnqueueMarkerWithWaitList(client.queue)).unwrap();
    assert_eq!(end_status(client.store(buffer, 2, &[])), CL_COMPLETE);
    ok!(clEnqueueBarrier(client.queue));
    let events = [held, marker, client.store(buffer, 3, &[])];
    assert_eq!(events.map(status), [CL_SUBMITTED; 3]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(events.map(end_status), [CL_COMPLETE; 3]);
    assert_eq!(client.read::<i32>(buffer), [3]);
}

#[test]
fn a_failure_ends_the_commands_that_wait_for_it() {
    let client = Client::new();
    let (buffer, gate) = (client.buffer(&[0]), client.user_event());
    let first = client.store(buffer, 1, &[gate]);
    let second = client.store(buffer, 2, &[first]);
    ok!(clSetUserEventStatus(gate, -7));
    assert!(status(gate) == -7 && end_status(second) < 0);
    assert_eq!(cl!(clWaitForEvents(1, &second)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    let blocking = enqueue!(clEnqueueWriteBuffer(client.queue, buffer, CL_TRUE, 0, 4, lend(&3)), &[gate]);
    assert_eq!(blocking, Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(client.read::<i32>(buffer), [0]);
}

#[test]
fn callbacks_hear_each_status_of_a_released_event() {
    extern "C" fn note(event: Handle, reached: cl_int, all: Handle) {
        borrow::<Mutex<Vec<_>>>(all).lock().unwrap().push((reached, status(event)));
    }
    let (client, all) = (Client::immediate(), Mutex::new(Vec::<(cl_int, cl_int)>::new()));
    let gate = client.user_event();
    let event = client.store(client.buffer(&[0]), 1, &[gate]);
    for status in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        ok!(clSetEventCallback(event, status, Some(note), lend(&all)));
    }
    ok!(clReleaseEvent(event));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(
        *all.lock().unwrap(),
        [(CL_SUBMITTED, CL_SUBMITTED), (CL_RUNNING, CL_COMPLETE), (CL_COMPLETE, CL_COMPLETE)]
    );
}

#[test]
fn long_chains_need_no_stack() {
    static LEFT: AtomicU32 = AtomicU32::new(20_000);
    extern "C" fn again(_: Handle, _: cl_int, queue: Handle) {
        if LEFT.fetch_sub(1, Ordering::Relaxed) > 1 {
            let event = enqueue!(clEnqueueMarkerWithWaitList(queue)).unwrap();
            ok!(clSetEventCallback(event, CL_COMPLETE, Some(again), queue));
            ok!(clReleaseEvent(event));
        }
    }
    for new in [Client::new, Client::immediate] {
        LEFT.store(20_000, Ordering::Relaxed);
        let chains = move || {
            let client = new();
            let gate = client.user_event();
            let last = (0..20_000)
                .fold(gate, |last, _| enqueue!(clEnqueueMarkerWithWaitList(client.queue), &[last]).unwrap());
            ok!(clSetEventCallback(last, CL_COMPLETE, Some(again), client.queue));
            ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        };
        std::thread::Builder::new().stack_size(128 << 10).spawn(chains).unwrap().join().unwrap();
        wait_until(|| LEFT.load(Ordering::Relaxed) == 0);
    }
}

#[test]
fn a_callback_can_wait_for_what_its_event_set_free() {
    extern "C" fn finish(_: Handle, _: cl_int, queue: Handle) {
        ok!(clFinish(queue));
    }
    let client = Client::immediate();
    let gate = client.user_event();
    let event = client.store(client.buffer(&[0]), 1, &[gate]);
    ok!(clSetEventCallback(gate, CL_COMPLETE, Some(finish), client.queue));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(status(event), CL_COMPLETE);
}

#[test]
fn times_exist_for_complete_profiled_commands() {
    let plain = Client::new();
    let (client, buffer, gate) =
        (plain.with_queue(CL_QUEUE_PROFILING_ENABLE), plain.buffer(&[0]), plain.user_event());
    let time = |event, name| query!(u64, clGetEventProfilingInfo(event, name));
    let event = client.store(buffer, 1, &[gate]);
    for event in [event, gate, plain.store(buffer, 1, &[])] {
        assert_eq!(time(event, CL_PROFILING_COMMAND_END), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    }
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clWaitForEvents(1, &event));
    assert!(
        (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE)
            .map(|name| time(event, name).unwrap())
            .is_sorted()
    );
}

#[test]
fn a_native_kernel_gets_pointers_for_its_buffers() {
    extern "C" fn add(arguments: Handle) {
        let &[target, amount] = borrow::<[Handle; 2]>(arguments);
        // SAFETY: the buffer holds an `int`.
        unsafe { *target.cast::<i32>() += amount.addr() as i32 };
    }
    let client = Client::new();
    let buffer = client.buffer(&[1]);
    let arguments = [buffer, std::ptr::without_provenance_mut(5)];
    let (block, size) = (lend(&arguments), size_of_val(&arguments));
    let run = |place: Handle| {
        enqueue!(clEnqueueNativeKernel(
            client.queue,
            Some(add),
            block,
            size,
            1,
            &buffer,
            &mut place.cast_const()
        ))
    };
    assert_eq!(run(null_mut()), Err(CL_INVALID_VALUE));
    run(block).unwrap();
    assert_eq!(client.read::<i32>(buffer), [6]);
}

#[test]
fn a_native_kernel_may_be_given_a_null_buffer() {
    extern "C" fn check(arguments: Handle) {
        assert_eq!(*borrow::<Handle>(arguments), null_mut());
    }
    let (queue, slot) = (Client::new().queue, usize::MAX);
    let (block, size) = (lend(&slot), size_of_val(&slot));
    enqueue!(clEnqueueNativeKernel(queue, Some(check), block, size, 1, &null_mut(), &mut block.cast_const()))
        .unwrap();
}
