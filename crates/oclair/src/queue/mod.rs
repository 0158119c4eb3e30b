//! Queues, the events of their commands, and the order between them.

mod callback;
mod command;
mod event;
mod future;
mod listener;
mod orphans;
mod record;
mod tracker;

use std::sync::Arc;

pub(crate) use callback::CALLBACKS;
pub(crate) use command::{Command, EnqueueArgs};
#[cfg(feature = "guard")]
pub(crate) use event::is_over;
pub use event::{Event, EventStatus, Profile, UserEvent};
pub use future::{EventFuture, Transfer, TransferFuture};
pub(crate) use listener::Listeners;
use opencl_sys::*;
pub(crate) use orphans::OrphanedCommands;
pub(crate) use record::suspended;
pub use record::{record, time};
pub(crate) use tracker::{Tracker, Usage};

use crate::context::Context;
use crate::sys::{Api, Handle, RawHandle, call, create, debug_with, enqueue, query, retain};
use crate::{Device, DeviceInfo, Result};

/// How a [`Queue`] runs its commands. By default it keeps their order and does not time them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct QueueOptions(cl_command_queue_properties);

impl QueueOptions {
    /// The default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Times each command, for [`time`] and [`Event::profile`].
    pub fn profiling(self) -> Self {
        Self(self.0 | CL_QUEUE_PROFILING_ENABLE)
    }

    /// Lets commands overtake each other, unless one writes memory that the other uses.
    pub fn out_of_order(self) -> Self {
        Self(self.0 | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    }

    fn is_in_order(self) -> bool {
        self.0 & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }
}

/// A stream of commands for one device. Clones share it.
///
/// Commands on different queues are ordered by the memory that they use: one that takes a buffer by `&mut`
/// waits for its earlier users, and one that takes it by `&` waits for its last writer. Waiting for a command
/// of an in-order queue means waiting for all that this queue holds at that moment.
///
/// Dropping a queue neither stops its commands nor waits for them.
///
/// ```
/// use oclair::{Device, QueueOptions};
///
/// let device = Device::fastest()?;
/// let uploads = device.new_queue(QueueOptions::new())?;
/// let mut buffer = device.buffer::<u32>(1000)?;
/// buffer.view_mut(..)?.on(&uploads).fill(7)?;
/// assert_eq!(buffer.to_vec()?, [7; 1000]); // on the default queue, after the fill
/// # oclair::Result::<()>::Ok(())
/// ```
#[derive(Clone)]
pub struct Queue(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: Arc<Context>,
    info: &'static DeviceInfo,
    options: QueueOptions,
}

impl Queue {
    pub(crate) fn new(
        context: &Arc<Context>,
        info: &'static DeviceInfo,
        options: QueueOptions,
    ) -> Result<Self> {
        info.require(options.is_in_order() || info.out_of_order, "an out-of-order queue")?;
        // SAFETY: the context is alive, and the device is one of its own.
        let handle = unsafe {
            create!(
                context.api(),
                clCreateCommandQueue(context.handle.raw(), info.as_raw(), options.0),
                clReleaseCommandQueue
            )
        }?;
        Ok(Self(Arc::new(Shared { handle, context: context.clone(), info, options })))
    }

    /// # Safety
    /// `raw` is a live queue of this context and device.
    pub(crate) unsafe fn adopt(
        context: &Arc<Context>,
        info: &'static DeviceInfo,
        raw: RawHandle,
    ) -> Result<Self> {
        let api = context.api();
        // SAFETY: the caller guarantees this.
        let (handle, properties) = unsafe {
            let handle = retain!(api, clRetainCommandQueue(raw), clReleaseCommandQueue)?;
            (handle, query!(api, clGetCommandQueueInfo(raw, CL_QUEUE_PROPERTIES))?.number())
        };
        Ok(Self(Arc::new(Shared {
            handle,
            context: context.clone(),
            info,
            options: QueueOptions(properties),
        })))
    }

    /// The device, with this queue as the default for whatever is made from it.
    pub fn device(&self) -> Device {
        Device { queue: self.clone() }
    }

    /// Sends the commands so far to the device, without waiting for them.
    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.api(), clFlush(self.as_raw())) }
    }

    /// Waits for the commands so far.
    pub fn finish(&self) -> Result<()> {
        self.context().end_batches();
        // SAFETY: the queue is alive.
        self.context().after_wait(unsafe { call!(self.api(), clFinish(self.as_raw())) })
    }

    /// An event that completes when the commands so far have.
    pub fn marker(&self) -> Result<Event> {
        Command::new(self).submit_for_event(|at| at.enqueue_marker())
    }

    /// Holds every later command back until these events complete, or with none, until the commands so far
    /// have. The host does not wait.
    pub fn barrier(&self, events: &[Event]) -> Result<()> {
        let mut command = Command::new(self);
        command.after(events)?;
        // SAFETY: the queue is alive, and `EnqueueArgs` describes a valid wait list.
        command.submit(|at| unsafe { enqueue!(at, clEnqueueBarrierWithWaitList()) })
    }

    /// The `cl_command_queue`. Commands that are put on it directly are not ordered with other queues.
    #[inline]
    pub fn as_raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    /// Uses an existing `cl_command_queue`. The caller keeps its own reference.
    ///
    /// # Safety
    /// `queue` must be a live queue for `device`, in its context.
    pub unsafe fn from_raw(device: &Device, queue: RawHandle) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        unsafe { Self::adopt(device.queue.context(), device.info(), queue) }
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    #[inline]
    pub(crate) fn info(&self) -> &'static DeviceInfo {
        self.0.info
    }

    #[inline]
    pub(crate) fn api(&self) -> &'static Api {
        self.0.context.api()
    }

    /// Never 0, and unique for as long as a clone is kept.
    #[inline]
    fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub(crate) fn is_in_order(&self) -> bool {
        self.0.options.is_in_order()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.context.defer(self.context.orphans.add(self.context.api(), &self.handle));
    }
}

debug_with!([] Queue, "Queue", |this| { device: this.info().name, in_order: this.is_in_order() });
