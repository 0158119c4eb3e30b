//! What all `clEnqueue...` calls have in common, and the commands that only order others.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::process::fork;
use oclair_api::{CommandApi, HandleOut, Result};
use opencl_sys::*;

use crate::VirtualDriver;
use crate::context::Reservation;
use crate::event::Event;
use crate::happens_before::CommandOrder;
use crate::host_memory::HostBytes;
use crate::queue::Queue;
use crate::region::Usage;
use crate::schedule::{CommandState, Origin, Placement, Timing};
use crate::storage::Storage;
use crate::transfer::{Call, Transfer};

/// A command that is about to be enqueued: its queue, its wait list, and where its event goes.
pub(crate) struct Command {
    pub queue: Arc<Queue>,
    wait_list: Vec<Arc<CommandState>>,
    event: HandleOut<Event>,
    blocking: bool,
    storages: Vec<Arc<Storage>>,
    /// Whether it may use any allocation of some kind of USM.
    pub has_indirect_access: bool,
    reservation: Option<Arc<Reservation>>,
}

impl Command {
    /// Makes the call return only when the command has ended.
    pub fn blocking(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }

    /// Notes that the command uses an allocation.
    pub fn uses(&mut self, storage: &Arc<Storage>, usage: Usage) {
        self.keeps_busy(storage);
        self.queue.context.report(storage.note_use(usage).into_iter().collect());
    }

    /// Notes that an allocation is not free before the command has ended.
    pub fn keeps_busy(&mut self, storage: &Arc<Storage>) {
        self.storages.push(storage.clone());
    }

    /// Notes that the command uses the host's memory.
    pub fn uses_host(&mut self, bytes: HostBytes, usage: Usage) {
        Reservation::redeem(bytes);
        if usage == Usage::Write && !self.blocking {
            self.reservation = Reservation::new(&self.queue.context, bytes);
        }
    }

    fn timing(&self, kind: cl_command_type) -> Timing {
        let context = &self.queue.context;
        let may_be_held = || {
            // A launch that was held could run during the next test, which would get its findings.
            let (checks, is_test) = context
                .settings
                .with(|settings| (settings.launch.checks, settings.reports.test_journal.is_some()));
            checks.host && checks.races && !is_test && !context.has_memory_destructors.load(Ordering::Relaxed)
        };
        match kind {
            CL_COMMAND_NDRANGE_KERNEL | CL_COMMAND_TASK if self.queue.is_in_order() && may_be_held() => {
                Timing::Holdable
            }
            CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE
                if !self.blocking && self.reservation.is_none() =>
            {
                Timing::Prompt
            }
            CL_COMMAND_MAP_BUFFER
            | CL_COMMAND_MAP_IMAGE
            | CL_COMMAND_SVM_MAP
            | CL_COMMAND_WRITE_BUFFER
            | CL_COMMAND_WRITE_BUFFER_RECT
            | CL_COMMAND_WRITE_IMAGE
            | CL_COMMAND_UNMAP_MEM_OBJECT
            | CL_COMMAND_SVM_UNMAP
            | CL_COMMAND_SVM_MEMCPY
            | CL_COMMAND_MEMCPY_INTEL
            | CL_COMMAND_SVM_FREE
            | CL_COMMAND_NATIVE_KERNEL
            | CL_COMMAND_ACQUIRE_GL_OBJECTS
            | CL_COMMAND_RELEASE_GL_OBJECTS
                if !self.blocking =>
            {
                Timing::Prompt
            }
            _ => Timing::Patient,
        }
    }

    /// Enqueues the command. `work` runs when all that it waits for has ended.
    pub fn submit(
        self,
        kind: cl_command_type,
        work: impl FnMut(&CommandOrder) -> Result + Send + 'static,
    ) -> Result {
        let timing = self.timing(kind);
        let Self { queue, wait_list, event, blocking, storages, has_indirect_access, .. } = self;
        let in_order = queue.is_in_order();
        let placement = Placement {
            waits_for_all: in_order
                || matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER) && wait_list.is_empty(),
            is_barrier: in_order || kind == CL_COMMAND_BARRIER,
            timing,
        };
        let scheduler = &queue.context.scheduler;
        let state = scheduler.submit(&queue, placement, &wait_list, Box::new(work))?;
        if !storages.is_empty() {
            let is_seen = scheduler.seen_by_host();
            let is_unmap = matches!(kind, CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP);
            for storage in storages {
                let users = if is_unmap { &storage.unmaps } else { &storage.users };
                users.with(|users| users.push(state.clone(), in_order, &is_seen));
            }
        }
        if has_indirect_access {
            let is_seen = scheduler.seen_by_host();
            queue.context.indirect_users.with(|users| users.push(state.clone(), in_order, is_seen));
        }
        if blocking {
            queue.context.wait(&state)?;
        }
        event.set_with(|| Event::of_command(queue, kind, state));
        Ok(())
    }

    /// Like [`Self::submit`], for work that says which bytes it uses, so that its races can be found.
    pub fn submit_transfer(
        self,
        kind: cl_command_type,
        mut work: impl FnMut(&mut Transfer) -> Result + Send + 'static,
    ) -> Result {
        let (context, device) = (self.queue.context.clone(), self.queue.device.raw());
        let checks = context.settings.with(|settings| settings.launch.checks);
        let (call, is_asynchronous) =
            (Call::here(kind, checks.host || checks.races), checks.host && !self.blocking);
        let mut reservation = self.reservation.clone();
        self.submit(kind, move |order| {
            let reserved = reservation.take().map(|it| it.checksum);
            let may_race =
                context.needs_footprint(order) || checks.races && context.has_fine_grained_copies();
            let footprint = may_race.then(Vec::new);
            let mut transfer =
                Transfer { order, call: &call, is_asynchronous, reserved, footprint, findings: Vec::new() };
            let outcome = fork::inhibit(|| work(&mut transfer));
            let origin = Origin { device, call: Some(call.clone()) };
            context.report_command(
                order,
                origin,
                transfer.footprint.unwrap_or_default(),
                transfer.findings,
                None,
            );
            outcome
        })
    }

    /// Like [`Self::submit`], for work that calls the client's code.
    pub fn submit_host_code(self, kind: cl_command_type, mut code: impl FnMut() + Send + 'static) -> Result {
        let queue = self.queue.clone();
        self.submit(kind, move |order| {
            queue.context.run_host_code(order, queue.is_in_order(), &mut code);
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
        Ok(Command {
            queue,
            wait_list,
            event,
            blocking: false,
            storages: Vec::new(),
            has_indirect_access: false,
            reservation: None,
        })
    }

    fn enqueue_marker(command: Command) -> Result {
        command.submit_empty(CL_COMMAND_MARKER)
    }

    fn enqueue_barrier(command: Command) -> Result {
        command.submit_empty(CL_COMMAND_BARRIER)
    }
}
