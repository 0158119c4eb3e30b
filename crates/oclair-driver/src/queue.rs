//! Command queues, and what all `clEnqueue...` calls have in common.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;

use crate::api::Answer;
use crate::api::client::{Out, Properties};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::event::{self, Event};
use crate::handle::{self, Handle, Kind, Object};
use crate::schedule::{Order, Placement, Progress, Transfer};

/// The properties that a queue can have.
pub(crate) const PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub(crate) struct Queue {
    handle: Handle,
    pub context: Arc<Context>,
    pub device: &'static Device,
    /// Its number in the context's schedule.
    pub id: u64,
    flags: AtomicU64,
    properties: Properties<cl_queue_properties>,
}

impl Object for Queue {
    fn kind() -> Kind {
        Kind::Queue
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<Context> {
        self.context.clone()
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.schedule.close_queue(self.id);
        self.context.settle();
    }
}

impl Queue {
    fn flags(&self) -> cl_command_queue_properties {
        self.flags.load(Ordering::Relaxed)
    }

    pub fn is_profiling(&self) -> bool {
        self.flags() & CL_QUEUE_PROFILING_ENABLE != 0
    }
}

pub(crate) fn create(
    context: Arc<Context>,
    device: cl_device_id,
    flags: cl_command_queue_properties,
    properties: Properties<cl_queue_properties>,
) -> Result<cl_command_queue> {
    let device = Device::among(&context.devices, device, "context")?;
    check_flags(flags)?;
    let id = context.schedule.open_queue();
    Ok(handle::publish::<Queue>(Queue {
        handle: Handle::new(),
        context,
        device,
        id,
        flags: flags.into(),
        properties,
    }))
}

pub(crate) fn create_with_properties(
    context: Arc<Context>,
    device: cl_device_id,
    properties: Properties<cl_queue_properties>,
) -> Result<cl_command_queue> {
    const ON_DEVICE: u64 = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    ensure!(!properties.repeats_a_name(), CL_INVALID_VALUE, "a property is given twice");
    let named = |wanted| properties.pairs().find(|&(name, _)| name == u64::from(wanted));
    let flags = named(CL_QUEUE_PROPERTIES).map_or(0, |(_, flags)| flags);
    ensure!(
        flags & ON_DEVICE != ON_DEVICE,
        CL_INVALID_QUEUE_PROPERTIES,
        "the device has no on-device queues"
    );
    if let Some((name, _)) = properties.pairs().find(|&(name, _)| name != u64::from(CL_QUEUE_PROPERTIES)) {
        return Err(error!(CL_INVALID_VALUE, "{name:#x} is not a property of a host queue"));
    }
    create(context, device, flags, properties)
}

fn check_flags(flags: cl_command_queue_properties) -> Result {
    ensure!(flags & !PROPERTIES == 0, CL_INVALID_VALUE, "{flags:#x} are not properties of a host queue");
    Ok(())
}

pub(crate) fn set_property(
    queue: Arc<Queue>,
    flags: cl_command_queue_properties,
    enable: bool,
    old: Out<cl_command_queue_properties>,
) -> Result {
    check_flags(flags)?;
    let before = queue.flags();
    let after = if enable { before | flags } else { before & !flags };
    if (before ^ after) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
        queue.context.schedule.drain(queue.id);
    }
    queue.flags.store(after, Ordering::Relaxed);
    old.set(before);
    Ok(())
}

pub(crate) fn info(queue: Arc<Queue>, name: cl_command_queue_info, answer: Answer) -> Result {
    match name {
        CL_QUEUE_CONTEXT => answer.pointer(queue.context.handle().raw()),
        CL_QUEUE_DEVICE => answer.pointer(queue.device.raw()),
        CL_QUEUE_REFERENCE_COUNT => answer.uint(queue.handle.references()),
        CL_QUEUE_PROPERTIES => answer.ulong(queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => answer.list(queue.properties.as_given()),
        CL_QUEUE_DEVICE_DEFAULT => answer.null(),
        CL_QUEUE_SIZE => Err(error!(CL_INVALID_COMMAND_QUEUE, "only an on-device queue has a size")),
        _ => answer.unknown(name),
    }
}

/// There is nothing to do: a command that can run has run.
pub(crate) fn flush(_: Arc<Queue>) -> Result {
    Ok(())
}

pub(crate) fn finish(queue: Arc<Queue>) -> Result {
    queue.context.schedule.drain(queue.id);
    queue.context.settle();
    Ok(())
}

/// The parameters that every `clEnqueue...` call has: the queue, the wait list, and where its event goes.
pub(crate) struct Command {
    pub queue: Arc<Queue>,
    wait_list: Vec<Arc<Progress>>,
    event: Out<cl_event>,
    blocking: bool,
}

impl Command {
    pub fn new(queue: Arc<Queue>, wait_list: Result<&[*mut c_void]>, event: Out<cl_event>) -> Result<Self> {
        let events = wait_list.and_then(handle::get_all::<Event>).map_err(|cause| Error {
            after_release: cause.after_release,
            ..error!(CL_INVALID_EVENT_WAIT_LIST, "in the wait list, {}", cause.reason)
        })?;
        Self::after(queue, &events, event)
    }

    pub fn after(queue: Arc<Queue>, events: &[Arc<Event>], event: Out<cl_event>) -> Result<Self> {
        events.iter().try_for_each(|event| queue.context.owns(&event.context, "an awaited event"))?;
        let wait_list = events.iter().map(|event| event.progress.clone()).collect();
        Ok(Self { queue, wait_list, event, blocking: false })
    }

    /// Makes the call return only when the command has ended.
    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    /// Enqueues the command. `work` runs when all that it waits for has ended.
    pub fn submit(
        self,
        kind: cl_command_type,
        work: impl FnMut(&Order) -> Result + Send + 'static,
    ) -> Result {
        let Self { queue, wait_list, event, blocking } = self;
        let in_order = queue.flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let placement = Placement {
            gathers: in_order
                || matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && wait_list.is_empty(),
            is_barrier: in_order || kind == CL_COMMAND_BARRIER,
        };
        let schedule = &queue.context.schedule;
        let progress = schedule.submit(&queue, placement, &wait_list, Box::new(work))?;
        if blocking {
            schedule.wait(&progress)?;
            queue.context.settle();
        }
        if event.capacity().is_some() {
            event.set(event::of_command(queue, kind, progress));
        }
        Ok(())
    }

    /// Like [`Self::submit`], for work that says which bytes it uses.
    pub fn submit_transfer(
        self,
        kind: cl_command_type,
        mut work: impl FnMut(&mut Transfer) -> Result + Send + 'static,
    ) -> Result {
        let context = self.queue.context.clone();
        self.submit(kind, move |order| context.transfer(order, kind, &mut work))
    }

    /// Enqueues a command that only takes its place in the order.
    pub fn submit_empty(self, kind: cl_command_type) -> Result {
        self.submit(kind, |_| Ok(()))
    }
}

pub(crate) fn marker(command: Command) -> Result {
    command.submit_empty(CL_COMMAND_MARKER)
}

pub(crate) fn barrier(command: Command) -> Result {
    command.submit_empty(CL_COMMAND_BARRIER)
}

/// `clEnqueueMarker`.
pub(crate) fn plain_marker(queue: Arc<Queue>, event: Out<cl_event>) -> Result {
    ensure!(event.capacity().is_some(), CL_INVALID_VALUE, "`event` is NULL");
    marker(Command::after(queue, &[], event)?)
}

/// `clEnqueueBarrier`.
pub(crate) fn plain_barrier(queue: Arc<Queue>) -> Result {
    barrier(Command::after(queue, &[], Out::NONE)?)
}

/// `clEnqueueWaitForEvents`.
pub(crate) fn barrier_on(queue: Arc<Queue>, events: &[cl_event]) -> Result {
    ensure!(!events.is_empty(), CL_INVALID_VALUE, "there are no events");
    barrier(Command::after(queue, &handle::get_all(events)?, Out::NONE)?)
}
