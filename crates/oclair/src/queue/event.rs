//! Events.

use std::sync::Arc;
use std::time::Duration;

use opencl_sys::*;

use super::{CALLBACKS, Queue};
use crate::context::Context;
use crate::findings::ThreadTag;
use crate::sys::{Api, Handle, RawHandle, call, check, create, debug_with, query, retain};
use crate::{Device, Result};

/// The progress of one command. It can be waited for, or `.await`ed on any executor. Clones share it.
///
/// Events come from [`record`](crate::record), [`Queue::marker`] and [`UserEvent::event`].
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    handle: Handle,
    context: Arc<Context>,
    queue: Option<Queue>,
    /// The thread that enqueued its command. Waiting for the event gives that thread's findings.
    thread: ThreadTag,
}

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EventStatus {
    /// It is in its queue.
    Queued,
    /// It has been sent to the device.
    Submitted,
    /// The device is working on it.
    Running,
    /// It is done.
    Complete,
}

/// When a command reached each [`EventStatus`], counted from a moment that the device chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Profile {
    pub queued: Duration,
    pub submitted: Duration,
    pub started: Duration,
    pub ended: Duration,
}

impl Profile {
    /// How long the device worked on the command.
    pub fn duration(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    pub(super) fn new(handle: Handle, context: &Arc<Context>, queue: Option<&Queue>) -> Self {
        let thread = ThreadTag::current();
        Self(Arc::new(Shared { handle, context: context.clone(), queue: queue.cloned(), thread }))
    }

    /// Waits until the command is done.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        let outcome = unsafe { call!(self.context().api(), clWaitForEvents(1, &self.as_raw())) };
        let is_anothers = self.0.queue.is_some() && self.0.thread != ThreadTag::current();
        if is_anothers && self.context().may_have_findings() {
            self.context().findings.inherit(self.0.thread);
        }
        self.context().after_wait(self.progress().and(outcome))
    }

    /// How far the command has come, without waiting. It is an error if the command failed.
    pub fn status(&self) -> Result<EventStatus> {
        let status = self.progress()?;
        // Drivers may keep a command until its queue is flushed, and a loop that polls would never end.
        if status == EventStatus::Queued {
            self.flush()?;
        }
        Ok(status)
    }

    /// Waits for the command and gives its times. Its queue must have been made with
    /// [`QueueOptions::profiling`](crate::QueueOptions::profiling).
    pub fn profile(&self) -> Result<Profile> {
        self.wait()?;
        let time = |name| {
            // SAFETY: the event is alive.
            let answer =
                unsafe { query!(self.context().api(), clGetEventProfilingInfo(self.as_raw(), name)) };
            answer.map(|answer| Duration::from_nanos(answer.number()))
        };
        Ok(Profile {
            queued: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(CL_PROFILING_COMMAND_SUBMIT)?,
            started: time(CL_PROFILING_COMMAND_START)?,
            ended: time(CL_PROFILING_COMMAND_END)?,
        })
    }

    /// Calls `callback` when the command has completed or failed. Findings are left for the next wait.
    ///
    /// Callbacks run one at a time on a thread of the library's, and may use the library. One that blocks holds up
    /// the other callbacks, and one that panics ends only itself. The process does not wait for them when it exits.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.add_listener(&CALLBACKS, callback)
    }

    /// The `cl_event`.
    pub fn as_raw(&self) -> RawHandle {
        self.0.handle.raw()
    }

    /// Uses an existing `cl_event`. The caller keeps its own reference, and flushes the event's queue.
    ///
    /// # Safety
    /// `event` must be a live event in the context of `device`.
    pub unsafe fn from_raw(device: &Device, event: RawHandle) -> Result<Self> {
        // SAFETY: the caller guarantees this.
        let handle = unsafe { retain!(device.queue.api(), clRetainEvent(event), clReleaseEvent) }?;
        Ok(Self::new(handle, device.queue.context(), None))
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    /// The status, without a flush.
    pub(super) fn progress(&self) -> Result<EventStatus> {
        status_of(self.context().api(), &self.0.handle)
    }

    /// Makes sure that the command will start without anybody blocking on it.
    pub(super) fn flush(&self) -> Result<()> {
        self.0.queue.as_ref().map_or(Ok(()), Queue::flush)
    }
}

/// Whether a command has completed or failed.
pub(crate) fn is_over(api: &Api, event: &Handle) -> bool {
    !status_of(api, event).is_ok_and(|status| status != EventStatus::Complete)
}

pub(super) fn status_of(api: &Api, event: &Handle) -> Result<EventStatus> {
    // SAFETY: the event is alive.
    let answer = unsafe { query!(api, clGetEventInfo(event.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS)) }?;
    match answer.number() as i32 {
        CL_QUEUED => Ok(EventStatus::Queued),
        CL_SUBMITTED => Ok(EventStatus::Submitted),
        CL_RUNNING => Ok(EventStatus::Running),
        status => check("a queued command", status).map(|()| EventStatus::Complete),
    }
}

debug_with!([] Event, "Event", |this| { status: this.progress() });

/// An event that the host completes, to hold commands back until then. Dropping it completes it too, so that
/// nothing waits for ever.
#[derive(Debug)]
#[must_use = "dropping a user event completes it"]
pub struct UserEvent {
    event: Event,
    is_open: bool,
}

impl Device {
    /// Makes an event that the host completes.
    pub fn user_event(&self) -> Result<UserEvent> {
        let context = self.queue.context();
        // SAFETY: the context is alive.
        let handle =
            unsafe { create!(context.api(), clCreateUserEvent(self.as_raw_context()), clReleaseEvent) }?;
        Ok(UserEvent { event: Event::new(handle, context, None), is_open: true })
    }
}

impl UserEvent {
    /// The event, for a wait list.
    pub fn event(&self) -> Event {
        self.event.clone()
    }

    /// Lets the commands that wait for it run.
    pub fn complete(mut self) -> Result<()> {
        self.close(CL_COMPLETE)
    }

    /// Ends the commands that wait for it without running them. Waiting for them, or for this event, is an error.
    ///
    /// # Safety
    /// OpenCL leaves it to the driver what becomes of the device's other commands, and some lose their order. So
    /// on a real device, every command that does not wait for this event must be complete, and from then on the
    /// device and all that was made from it may only be waited for and dropped. The virtual device stays usable,
    /// and needs no promise.
    pub unsafe fn fail(mut self) -> Result<()> {
        self.close(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        self.event.context().listeners.fire_failed();
        Ok(())
    }

    fn close(&mut self, status: cl_int) -> Result<()> {
        if !std::mem::take(&mut self.is_open) {
            return Ok(());
        }
        // SAFETY: this is a live user event, and its status has not been set.
        unsafe { call!(self.event.context().api(), clSetUserEventStatus(self.event.as_raw(), status)) }
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        let outcome = self.close(CL_COMPLETE);
        self.event.context().defer(outcome);
    }
}
