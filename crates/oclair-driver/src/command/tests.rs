//! What orders one command after another.

use std::sync::{Arc, mpsc};

use oclair_api::{
    CommandApi, ContextApi, Driver, EventApi, HandleOut, Out, Properties, QueueApi, RawHandle, handle,
};
use opencl_sys::*;

use super::Command;
use crate::VirtualDriver;
use crate::event::Event;
use crate::queue::Queue;

fn queues(flags: cl_command_queue_properties) -> [Arc<Queue>; 2] {
    let context =
        VirtualDriver::create_context_from_type(Properties::default(), CL_DEVICE_TYPE_GPU, None).unwrap();
    [(); 2].map(|()| VirtualDriver::create_queue(context.clone(), context.devices[0].raw(), flags).unwrap())
}

fn command(queue: &Arc<Queue>, after: &[Arc<Event>], event: Out<RawHandle>) -> Command {
    VirtualDriver::command(queue.clone(), after.into(), HandleOut::new(event, VirtualDriver::dispatch()))
        .unwrap()
}

#[allow(unsafe_code)]
fn enqueue(queue: &Arc<Queue>, kind: cl_command_type, after: &[Arc<Event>]) -> Arc<Event> {
    let mut event = RawHandle::NULL;
    // SAFETY: `event` outlives the call.
    let out = unsafe { Out::one(&raw mut event) };
    command(queue, after, out).submit_empty(kind).unwrap();
    handle::get(event).unwrap()
}

fn task(queue: &Arc<Queue>) -> Arc<Event> {
    enqueue(queue, CL_COMMAND_NATIVE_KERNEL, &[])
}

/// Whether a command that is enqueued now follows `earlier`.
fn follows(queue: &Arc<Queue>, after: &[Arc<Event>], earlier: &Event) -> bool {
    let ((sender, receiver), earlier) = (mpsc::channel(), earlier.state.epoch().unwrap());
    let sent = command(queue, after, Out::NONE).submit(CL_COMMAND_NATIVE_KERNEL, move |order| {
        sender.send(order.happens_after(earlier)).unwrap();
        Ok(())
    });
    sent.map(|()| receiver.try_recv().unwrap()).unwrap()
}

#[test]
fn a_queue_orders_only_its_own_commands() {
    let [a, b] = queues(0);
    let first = task(&a);
    assert!(follows(&a, &[], &first));
    assert!(!follows(&b, &[], &first));
}

#[test]
fn an_event_orders_all_that_came_before_it() {
    let [a, b] = queues(0);
    let (first, second, third) = (task(&a), task(&a), task(&a));
    assert!(follows(&b, &[second], &first));
    assert!(follows(&b, &[], &first));
    assert!(!follows(&b, &[], &third));
}

#[test]
fn a_wait_on_the_host_orders_what_comes_after_it() {
    let [a, b] = queues(0);
    let (first, second) = (task(&a), task(&a));
    VirtualDriver::wait_for_events(std::slice::from_ref(&first)).unwrap();
    assert!(follows(&b, &[], &first) && !follows(&b, &[], &second));
    VirtualDriver::finish(a).unwrap();
    assert!(follows(&b, &[], &second));
}

#[test]
fn out_of_order_only_barriers_and_events_order() {
    let [queue, _] = queues(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (first, second) = (task(&queue), task(&queue));
    let marker = enqueue(&queue, CL_COMMAND_MARKER, &[]);
    assert!(!follows(&queue, &[], &first) && follows(&queue, &[marker], &first));
    enqueue(&queue, CL_COMMAND_BARRIER, std::slice::from_ref(&second));
    assert!(follows(&queue, &[], &second) && !follows(&queue, &[], &first));
    enqueue(&queue, CL_COMMAND_BARRIER, &[]);
    assert!(follows(&queue, &[], &first));
}
