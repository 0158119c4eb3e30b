//! How the host learns that commands have ended: by waiting, by polling, or in a callback.

use std::cell::Cell;
use std::sync::Arc;

use oclair_api::{Result, ensure, error};
use oclair_report::{Finding, Kind, Severity};
use opencl_sys::CL_RUNNING;

use super::Context;
use crate::happens_before::{CommandId, CommandOrder, Epoch, Past};
use crate::host_memory;
use crate::schedule::{CommandState, Poll, callback_thread};
use crate::storage::Storage;

/// A command that is the client's own code.
#[derive(Clone, Copy)]
struct HostCommand {
    context: u64,
    id: CommandId,
    is_in_order: bool,
}

/// A check of host memory that a launch uses, to repeat when the host learns of the launch's end.
pub(super) struct Watch {
    launch: Epoch,
    storage: Arc<Storage>,
    check: Box<Check>,
}

type Check = dyn Fn(&Storage) -> Option<Finding> + Send;

/// A host that never waits must not keep every buffer alive.
const MAX_WATCHES: usize = 64;

thread_local!(static RUNNING: Cell<Option<HostCommand>> = const { Cell::new(None) });

impl Context {
    pub fn checks_host(&self) -> bool {
        self.settings.with(|settings| settings.launch.checks.host)
    }

    /// The host is about to learn that a command has ended, and may then use its results.
    pub fn host_sees(&self, state: &CommandState) {
        if let Some(news) = self.scheduler.unseen(state) {
            self.learn(&news);
        }
        self.report_deferred();
    }

    /// The results are delivered first, since other threads trust what has been seen.
    fn learn(&self, past: &Past) {
        self.report(host_memory::complete(self.scheduler.context, past));
        self.deliver_fine_grained(past);
        self.scheduler.host_sees(past);
        if self.watches.with(|watches| !watches.is_empty()) {
            let is_seen = self.scheduler.seen_by_host();
            let due: Vec<_> =
                self.watches.with(|all| all.extract_if(.., |watch| is_seen(watch.launch)).collect());
            self.report(due.iter().filter_map(|watch| (watch.check)(&watch.storage)).collect());
        }
    }

    /// The host is about to learn that a command runs, and so that those before it have ended.
    pub fn host_sees_start(&self, state: &CommandState) {
        self.scheduler.host_sees_start(state);
        state.past().inspect(|past| self.learn(&past.before_last()));
    }

    /// Has `check` made when the host learns of a launch's end, in place of any for an earlier launch.
    pub fn watch(
        &self,
        launch: Epoch,
        storage: &Arc<Storage>,
        check: impl Fn(&Storage) -> Option<Finding> + Send + 'static,
    ) {
        let new = Watch { launch, storage: storage.clone(), check: Box::new(check) };
        self.watches.with(|all| {
            let same = all.iter().position(|old| Arc::ptr_eq(&old.storage, storage));
            let old = same.or((all.len() == MAX_WATCHES).then_some(0)).map(|at| all.remove(at));
            all.push(new);
            old
        });
    }

    /// Runs the client's code as a command, which knows that those before it have ended.
    pub fn run_host_code(&self, order: &CommandOrder, is_in_order: bool, code: impl FnOnce()) {
        self.learn(&order.past.before_last());
        let outer = RUNNING.replace(Some(HostCommand { context: order.context, id: order.id, is_in_order }));
        code();
        RUNNING.set(outer);
    }

    /// Returns when a command has ended, in whatever way.
    pub fn wait_for_end(&self, state: &CommandState) -> Result {
        let follows = |HostCommand { context, id, is_in_order }| {
            let is_later = is_in_order && state.id.queue == id.queue && state.id.index > id.index;
            context == self.scheduler.context && (state.id == id || is_later)
        };
        if RUNNING.get().is_some_and(follows) {
            let error = error!(CL_INVALID_OPERATION, "a command waits for itself, which would never end");
            return Err(error.misuse());
        }
        self.scheduler.wait(state);
        self.host_sees(state);
        Ok(())
    }

    /// Returns when a command has ended. It is an error if the command failed.
    pub fn wait(&self, state: &CommandState) -> Result {
        self.wait_for_end(state)?;
        let status = state.status();
        ensure!(
            status >= 0,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with status {status}"
        );
        Ok(())
    }

    /// Returns when the commands that a queue has now have ended.
    pub fn finish(&self, queue: u64) -> Result {
        self.scheduler.flush_for_finish(queue).iter().try_for_each(|state| self.wait_for_end(state))?;
        self.report_deferred();
        Ok(())
    }

    pub fn flush(self: &Arc<Self>, queue: u64) {
        if self.scheduler.flush(queue) {
            let context = Arc::downgrade(self);
            let run = move || _ = context.upgrade().inspect(|context| context.scheduler.run_flushed());
            callback_thread::post(Box::new(run), 0);
        }
    }

    /// A command's status, which the host may act on from now on.
    pub fn poll(&self, state: &CommandState) -> i32 {
        match self.scheduler.poll(state, self.checks_host()) {
            Poll::Pending(status) => {
                if status == CL_RUNNING {
                    self.host_sees_start(state);
                }
                return status;
            }
            Poll::Ended => {}
            Poll::EndedWithoutFlush => self.report(vec![polling_without_a_flush()]),
        }
        self.host_sees(state);
        state.status()
    }

    /// Runs and checks what nobody has waited for, since the context or the process is ending.
    pub(super) fn end_remaining(&self) {
        self.scheduler.run_remaining();
        self.report(host_memory::abandon_all(self.scheduler.context));
        self.report(self.allocations.storages().iter().filter_map(|storage| storage.check_whole()).collect());
        self.report(self.quarantine.check());
    }
}

fn polling_without_a_flush() -> Finding {
    let mut finding = Finding::new(Kind::ApiMisuse, "the host polls an event whose queue it has not flushed");
    finding.severity = Severity::Warning;
    finding.notes.push("a driver need not start the command until then, so the loop may never end".into());
    finding.help = Some(
        "call `clFlush` before polling, also for the queues of the events that the command waits for".into(),
    );
    finding
}
