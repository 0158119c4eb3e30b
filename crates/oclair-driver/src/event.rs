//! Events: the client's view of a command's progress, and user events.

use std::sync::Arc;

use oclair_api::callback::{Callback, EventFn};
use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::{Answer, EventApi, Result, ensure, error};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::Context;
use crate::queue::Queue;
use crate::schedule::{CommandState, StatusCallback};

pub(crate) struct Event {
    handle: Handle,
    pub context: Arc<Context>,
    /// `None` for a user event.
    queue: Option<Arc<Queue>>,
    command: cl_command_type,
    pub state: Arc<CommandState>,
}

impl Object for Event {
    fn kind() -> Kind {
        Kind::Event
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.context.clone()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.queue.is_none() {
            self.context.scheduler.forget_user_event(&self.state);
        }
    }
}

impl Event {
    pub fn of_command(queue: Arc<Queue>, command: cl_command_type, state: Arc<CommandState>) -> Arc<Self> {
        let context = queue.context.clone();
        Arc::new(Self { handle: Handle::new(), context, queue: Some(queue), command, state })
    }
}

impl EventApi for VirtualDriver {
    fn create_user_event(context: Arc<Context>) -> Result<Arc<Event>> {
        let state = context.scheduler.add_user_event();
        let event = Event { handle: Handle::new(), context, queue: None, command: CL_COMMAND_USER, state };
        Ok(Arc::new(event))
    }

    fn set_user_event_status(event: Arc<Event>, status: cl_int) -> Result {
        ensure!(event.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(
            status <= CL_COMPLETE,
            CL_INVALID_VALUE,
            "the status {status} is neither CL_COMPLETE nor negative"
        );
        let ended = event.context.scheduler.end_user_event(&event.state, status);
        ensure!(ended, CL_INVALID_OPERATION, "the event's status has been set before");
        Ok(())
    }

    fn wait_for_events(events: &[Arc<Event>]) -> Result {
        let first = events.first().ok_or_else(|| error!(CL_INVALID_VALUE, "there are no events"))?;
        let wait_for_all = || {
            events.iter().try_for_each(|event| first.context.check_owns(&event.context, "an event"))?;
            // A failure does not cut the wait short. The last event mostly stands for the others.
            let outcomes: Vec<_> =
                events.iter().rev().map(|event| event.context.wait(&event.state)).collect();
            outcomes.into_iter().rev().collect::<Result>()
        };
        wait_for_all().map_err(|error| error.about(first.handle.raw()))
    }

    fn set_event_callback(event: Arc<Event>, status: cl_int, callback: Callback<EventFn>) -> Result {
        let known = matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(known, CL_INVALID_VALUE, "there is no callback for the status {status}");
        // It keeps the event's handle valid until the call.
        let (kept, delayed) = (event.clone(), event.context.checks_host().then(|| callback.data_address()));
        let call = Box::new(move || {
            let Event { context, state, handle, .. } = &*kept;
            let reached = Some(state.status()).filter(|&real| real < 0).unwrap_or(status);
            match reached {
                CL_SUBMITTED => {}
                CL_RUNNING => context.host_sees_start(state),
                _ => context.host_sees(state),
            }
            callback.call(handle.raw(), reached);
        });
        event.context.scheduler.add_callback(&event.state, StatusCallback { status, call, delayed });
        Ok(())
    }

    fn event_info(event: Arc<Event>, name: cl_event_info, answer: Answer) -> Result {
        match name {
            CL_EVENT_COMMAND_QUEUE => match &event.queue {
                Some(queue) => answer.handle(queue.handle().raw()),
                None => answer.null(),
            },
            CL_EVENT_CONTEXT => answer.handle(event.context.handle().raw()),
            CL_EVENT_COMMAND_TYPE => answer.uint(event.command),
            CL_EVENT_COMMAND_EXECUTION_STATUS => answer.list(&[event.context.poll(&event.state)]),
            CL_EVENT_REFERENCE_COUNT => answer.uint(event.handle.references()),
            _ => answer.unknown(name),
        }
    }

    fn event_profiling_info(event: Arc<Event>, name: cl_profiling_info, answer: Answer) -> Result {
        // A host that gets the times knows that the command has ended.
        let is_complete = event.context.poll(&event.state) == CL_COMPLETE;
        let Some([queued, start, end]) = event.state.times().filter(|_| is_complete) else {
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
}
