//! What orders one command after another.

use std::sync::{Arc, mpsc};

use opencl_sys::*;

use super::order::Stamp;
use crate::api::client::{Out, Properties};
use crate::context::{self, Context};
use crate::event::{self, Event};
use crate::handle::{self, Object};
use crate::queue::{self, Command, Queue};

fn queues(flags: cl_command_queue_properties) -> [Arc<Queue>; 2] {
    let context = context::create_from_type(Properties::default(), CL_DEVICE_TYPE_GPU, None).unwrap();
    let context = handle::get::<Context>(context).unwrap();
    [(); 2].map(|()| {
        let queue = queue::create(context.clone(), context.devices[0].raw(), flags, Properties::default());
        handle::get(queue.unwrap()).unwrap()
    })
}

fn enqueue(queue: &Arc<Queue>, kind: cl_command_type, after: &[Arc<Event>]) -> Arc<Event> {
    let mut event = std::ptr::null_mut();
    // SAFETY: `event` outlives the call.
    let out = unsafe { Out::one(&raw mut event) };
    Command::after(queue.clone(), after, out).unwrap().submit_empty(kind).unwrap();
    handle::get(event).unwrap()
}

fn task(queue: &Arc<Queue>) -> Arc<Event> {
    enqueue(queue, CL_COMMAND_TASK, &[])
}

/// Whether a command that is enqueued now follows `earlier`.
fn follows(queue: &Arc<Queue>, after: &[Arc<Event>], earlier: &Event) -> bool {
    let ((sender, receiver), earlier): (_, Stamp) = (mpsc::channel(), earlier.progress.stamp);
    let command = Command::after(queue.clone(), after, Out::NONE).unwrap();
    let sent = command.submit(CL_COMMAND_TASK, move |order| {
        sender.send(order.follows(earlier)).unwrap();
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
    event::wait(&[first.handle().raw()]).unwrap();
    assert!(follows(&b, &[], &first) && !follows(&b, &[], &second));
    queue::finish(a).unwrap();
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
