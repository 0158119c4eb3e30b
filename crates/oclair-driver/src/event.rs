//! Events: the client's view of a command's progress, and user events.

use std::sync::Arc;

use opencl_sys::*;

use crate::api::Answer;
use crate::api::callback::{self, Callback, EventFn};
use crate::context::Context;
use crate::error::Result;
use crate::handle::{self, Handle, Kind, Object};
use crate::queue::Queue;
use crate::schedule::Progress;

pub(crate) struct Event {
    handle: Handle,
    pub context: Arc<Context>,
    /// `None` for a user event.
    queue: Option<Arc<Queue>>,
    command: cl_command_type,
    pub progress: Arc<Progress>,
}

impl Object for Event {
    fn kind() -> Kind {
        Kind::Event
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<Context> {
        self.context.clone()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.queue.is_none() {
            self.context.schedule.forget_user_event(&self.progress);
        }
    }
}

impl Event {
    /// Its status, which the host may act on from now on.
    fn status_for_host(&self) -> cl_int {
        let status = self.context.schedule.poll_and_help(&self.progress);
        self.context.settle();
        status
    }
}

/// A callback that waits for an event to reach a status. It keeps the event's handle valid until then.
pub(crate) struct Listener {
    event: Arc<Event>,
    pub status: cl_int,
    callback: Callback<EventFn>,
}

impl Listener {
    pub fn notify(self) {
        callback::without_nesting(move || {
            let Self { event, status, callback } = self;
            let reached = event.context.schedule.poll(&event.progress);
            event.context.settle();
            callback.call(event.handle.raw(), if reached < 0 { reached } else { status });
        });
    }
}

pub(crate) fn of_command(queue: Arc<Queue>, command: cl_command_type, progress: Arc<Progress>) -> cl_event {
    let context = queue.context.clone();
    handle::publish::<Event>(Event { handle: Handle::new(), context, queue: Some(queue), command, progress })
}

pub(crate) fn create_user(context: Arc<Context>) -> Result<cl_event> {
    let progress = context.schedule.add_user_event();
    let event = Event { handle: Handle::new(), context, queue: None, command: CL_COMMAND_USER, progress };
    Ok(handle::publish::<Event>(event))
}

pub(crate) fn set_user_status(event: Arc<Event>, status: cl_int) -> Result {
    ensure!(event.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
    ensure!(
        status <= CL_COMPLETE,
        CL_INVALID_VALUE,
        "the status {status} is neither CL_COMPLETE nor negative"
    );
    let ended = event.context.schedule.end_user_event(&event.progress, status);
    ensure!(ended, CL_INVALID_OPERATION, "the event's status has been set before");
    Ok(())
}

pub(crate) fn wait(events: &[cl_event]) -> Result {
    let events = handle::get_all::<Event>(events)?;
    let first = events.first().ok_or_else(|| error!(CL_INVALID_VALUE, "there are no events"))?;
    let wait_for_all = || {
        events.iter().try_for_each(|event| first.context.owns(&event.context, "an event"))?;
        // A failure does not cut the wait short.
        let outcomes: Vec<_> =
            events.iter().map(|event| event.context.schedule.wait(&event.progress)).collect();
        first.context.settle();
        outcomes.into_iter().collect::<Result>()
    };
    wait_for_all().map_err(|error| error.about(first.handle.raw()))
}

pub(crate) fn set_callback(event: Arc<Event>, status: cl_int, callback: Callback<EventFn>) -> Result {
    let known = matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
    ensure!(known, CL_INVALID_VALUE, "there is no callback for the status {status}");
    event.context.schedule.listen(&event.progress, Listener { event: event.clone(), status, callback });
    Ok(())
}

pub(crate) fn info(event: Arc<Event>, name: cl_event_info, answer: Answer) -> Result {
    match name {
        CL_EVENT_COMMAND_QUEUE => match &event.queue {
            Some(queue) => answer.pointer(queue.handle().raw()),
            None => answer.null(),
        },
        CL_EVENT_CONTEXT => answer.pointer(event.context.handle().raw()),
        CL_EVENT_COMMAND_TYPE => answer.uint(event.command),
        CL_EVENT_COMMAND_EXECUTION_STATUS => answer.list(&[event.status_for_host()]),
        CL_EVENT_REFERENCE_COUNT => answer.uint(event.handle.references()),
        _ => answer.unknown(name),
    }
}

pub(crate) fn profiling_info(event: Arc<Event>, name: cl_profiling_info, answer: Answer) -> Result {
    // A host that gets the times knows that the command has ended.
    let is_complete = event.status_for_host() == CL_COMPLETE;
    let Some([queued, start, end]) = event.progress.times().filter(|_| is_complete) else {
        let reason = "times exist only for a complete command of a queue with CL_QUEUE_PROFILING_ENABLE";
        return Err(error!(CL_PROFILING_INFO_NOT_AVAILABLE, "{reason}"));
    };
    match name {
        CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => answer.ulong(queued),
        CL_PROFILING_COMMAND_START => answer.ulong(start),
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => answer.ulong(end),
        _ => answer.unknown(name),
    }
}
