//! What all `clEnqueue...` calls have in common, and the commands that only order others.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use oclair_api::process::fork;
use oclair_api::{CommandApi, HandleOut, Result};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::event::Event;
use crate::queue::Queue;
use crate::schedule::{CommandOrder, CommandState, Placement, TransferFootprint};

/// A command that is about to be enqueued: its queue, its wait list, and where its event goes.
pub(crate) struct Command {
    pub queue: Arc<Queue>,
    wait_list: Vec<Arc<CommandState>>,
    event: HandleOut<Event>,
    blocking: bool,
}

impl Command {
    /// Makes the call return only when the command has ended.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// Enqueues the command. `work` runs when all that it waits for has ended.
    pub fn submit(
        self,
        kind: cl_command_type,
        work: impl FnMut(&CommandOrder) -> Result + Send + 'static,
    ) -> Result {
        let Self { queue, wait_list, event, blocking } = self;
        let in_order = queue.is_in_order();
        let placement = Placement {
            waits_for_all: in_order
                || matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && wait_list.is_empty(),
            is_barrier: in_order || kind == CL_COMMAND_BARRIER,
        };
        let scheduler = &queue.context.scheduler;
        let state = scheduler.submit(&queue, placement, &wait_list, Box::new(work))?;
        if blocking {
            scheduler.wait(&state)?;
            queue.context.report_deferred();
        }
        event.set_with(|| Event::of_command(queue, kind, state));
        Ok(())
    }

    /// Like [`Self::submit`], for work that says which bytes it uses, so that its races can be found.
    pub fn submit_transfer(
        self,
        kind: cl_command_type,
        mut work: impl FnMut(&mut TransferFootprint) -> Result + Send + 'static,
    ) -> Result {
        let context = self.queue.context.clone();
        self.submit(kind, move |order| {
            let mut footprint = TransferFootprint::new(kind, context.needs_footprint(order));
            fork::inhibit(|| work(&mut footprint))?;
            context.report_command(order, footprint.finish(), Vec::new());
            Ok(())
        })
    }

    /// Enqueues a command that only takes its place in the order.
    pub fn submit_empty(self, kind: cl_command_type) -> Result {
        self.submit(kind, |_| Ok(()))
    }
}

impl CommandApi for VirtualDriver {
    fn command(queue: Arc<Queue>, wait_list: Vec<Arc<Event>>, event: HandleOut<Event>) -> Result<Command> {
        wait_list
            .iter()
            .try_for_each(|event| queue.context.check_owns(&event.context, "an awaited event"))?;
        let wait_list = wait_list.iter().map(|event| event.state.clone()).collect();
        Ok(Command { queue, wait_list, event, blocking: false })
    }

    fn enqueue_marker(command: Command) -> Result {
        command.submit_empty(CL_COMMAND_MARKER)
    }

    fn enqueue_barrier(command: Command) -> Result {
        command.submit_empty(CL_COMMAND_BARRIER)
    }
}
