//! Runs commands. The driver has no thread of its own: a command runs on the thread that makes it ready,
//! which is nearly always the one that enqueues it. So it ends even if the host only polls, and a launch
//! costs no context switch.

mod graph;
mod happens_before;
mod hazards;

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use oclair_api::process::Locked;
use oclair_api::{Error, Result, callback, catch_panic, ensure};
use opencl_sys::*;

pub(crate) use self::graph::Placement;
use self::graph::{DependencyGraph, Job};
use self::happens_before::VectorClock;
pub(crate) use self::happens_before::{CommandId, CommandOrder};
pub(crate) use self::hazards::{Hazards, TransferFootprint, Usage};
use crate::clock;

/// What a command does. It owns what it needs, so that the client may release that at once. It is
/// called once, and dropped only when the command has ended, since a destructor's callback may wait for that.
pub(crate) type Work = Box<dyn FnMut(&CommandOrder) -> Result + Send>;

/// What the scheduler needs of a queue. It keeps the queue alive until the queue's commands have ended.
pub(crate) trait CommandQueue: Send + Sync + 'static {
    /// The number that [`Scheduler::open_queue`] gave it.
    fn id(&self) -> u64;

    fn is_profiling(&self) -> bool;

    /// Reports a command that failed after its call had returned, when no status code can.
    fn report_late_failure(&self, error: &Error);
}

/// A call to make when a command reaches a status.
pub(crate) struct StatusCallback {
    pub status: cl_int,
    pub call: callback::Call,
}

impl StatusCallback {
    fn notify(self) {
        callback::without_nesting(self.call);
    }
}

/// How far a command, or a user event, has come.
pub(crate) struct CommandState {
    pub id: CommandId,
    status: AtomicI32,
    /// When it was enqueued, started and ended, if its queue profiles.
    times: Option<[AtomicU64; 3]>,
    /// Once it has ended: itself and all that happened before it.
    past: OnceLock<VectorClock>,
}

impl CommandState {
    fn new(id: CommandId, profiled: bool) -> Self {
        let times = profiled.then(|| [clock::now(); 3].map(AtomicU64::new));
        Self { id, status: AtomicI32::new(CL_SUBMITTED), times, past: OnceLock::new() }
    }

    pub fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    pub fn has_failed(&self) -> bool {
        self.status() < 0
    }

    /// When it was enqueued, started and ended, if it was profiled and is complete.
    pub fn times(&self) -> Option<[u64; 3]> {
        let times = self.times.as_ref().filter(|_| self.status() == CL_COMPLETE)?;
        Some(times.each_ref().map(|time| time.load(Ordering::Relaxed)))
    }

    fn advance(&self, status: cl_int) {
        if let Some([_, start, end]) = &self.times {
            let time = if status == CL_RUNNING { start } else { end };
            time.store(clock::now(), Ordering::Relaxed);
        }
        self.status.store(status, Ordering::Release);
    }
}

/// The commands of one context.
#[derive(Default)]
pub(crate) struct Scheduler(Locked<DependencyGraph>);

impl Scheduler {
    pub fn open_queue(&self) -> u64 {
        self.0.with(DependencyGraph::open_queue)
    }

    pub fn close_queue(&self, queue: u64) {
        self.0.with(|graph| graph.close_queue(queue));
    }

    pub fn add_user_event(&self) -> Arc<CommandState> {
        self.0.with(DependencyGraph::add_user_event)
    }

    pub fn forget_user_event(&self, state: &CommandState) {
        self.0.with(|graph| graph.forget_unawaited(state.id));
    }

    /// Adds a command, and runs it if it is ready. If it then fails, so does this call.
    pub fn submit(
        &self,
        queue: &Arc<impl CommandQueue>,
        placement: Placement,
        wait_list: &[Arc<CommandState>],
        work: Work,
    ) -> Result<Arc<CommandState>> {
        let (state, job) = self.0.with(|graph| graph.add(queue, placement, wait_list, work));
        if let Some(job) = job {
            let (outcome, more) = self.run(job);
            if more {
                self.run_ready();
            }
            outcome?;
        }
        Ok(state)
    }

    /// Ends a user event and runs what waited for it. It is false if the event had ended before.
    pub fn end_user_event(&self, state: &CommandState, status: cl_int) -> bool {
        let ended = self.finish(state.id, status).is_some();
        self.run_ready();
        ended
    }

    /// Makes a callback when its status is reached, which may be now.
    pub fn add_callback(&self, state: &CommandState, callback: StatusCallback) {
        if let Some(due) = self.0.with(|graph| graph.add_callback(state, callback)) {
            due.notify();
        }
    }

    /// A command's status, for the host, which may act on it from then on.
    pub fn poll(&self, state: &CommandState) -> cl_int {
        self.0.with(|graph| {
            graph.host_observes(state);
            state.status()
        })
    }

    /// Like [`Self::poll`], for a host that may ask until the command has ended.
    pub fn poll_and_run_ready(&self, state: &CommandState) -> cl_int {
        if state.status() > CL_COMPLETE {
            self.abandon_orphans();
            // The commands that a callback's event has unblocked would otherwise run only after that callback.
            if callback::is_running() {
                self.run_ready();
            }
        }
        self.poll(state)
    }

    /// Returns when a command has ended. It is an error if the command failed.
    pub fn wait(&self, state: &CommandState) -> Result {
        self.wait_until(|graph| graph.host_observes(state));
        let status = state.status();
        ensure!(
            status >= 0,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with status {status}"
        );
        Ok(())
    }

    /// Returns when the commands that a queue has now have ended.
    pub fn drain(&self, queue: u64) {
        let mut end = None;
        self.wait_until(|graph| {
            let end = *end.get_or_insert_with(|| graph.next_id(queue));
            graph.host_observes_until(end)
        });
    }

    /// A waiting thread runs ready commands too, because the thread that should may be this very one,
    /// further up its stack.
    fn wait_until(&self, mut is_over: impl FnMut(&mut DependencyGraph) -> bool) {
        loop {
            callback::run_deferred();
            let is_over = self.0.wait_for(|graph| {
                let is_over = is_over(graph);
                (is_over || graph.has_ready() || graph.orphan().is_some()).then_some(is_over)
            });
            if is_over {
                return;
            }
            self.abandon_orphans();
            self.run_ready();
        }
    }

    fn abandon_orphans(&self) {
        while let Some(id) = self.0.with(|graph| graph.orphan()) {
            self.finish(id, CL_OUT_OF_RESOURCES);
            self.run_ready();
        }
    }

    fn run_ready(&self) {
        while let Some(job) = self.0.with(DependencyGraph::start_next) {
            let queue = job.queue.clone();
            if let ((Err(error), _), Some(queue)) = (self.run(job), &queue) {
                queue.report_late_failure(&error);
            }
        }
    }

    /// Runs a command. Gives its outcome, and whether others are ready now.
    fn run(&self, job: Job) -> (Result, bool) {
        let Job { mut work, dependency_failed, order, callbacks, .. } = job;
        callbacks.into_iter().for_each(StatusCallback::notify);
        let outcome =
            work.as_mut().filter(|_| !dependency_failed).map_or(Ok(()), |work| catch_panic(|| work(&order)));
        let status = match &outcome {
            Ok(()) if dependency_failed => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            Ok(()) => CL_COMPLETE,
            Err(error) => error.status,
        };
        (outcome, self.finish(order.id, status) == Some(true))
    }

    /// Ends a command unless it has ended already, and says whether others are ready now.
    fn finish(&self, id: CommandId, status: cl_int) -> Option<bool> {
        let (node, more) = self.0.with_and_notify(|graph| (graph.finish(id, status), graph.has_ready()));
        node?.callbacks.into_iter().for_each(StatusCallback::notify);
        Some(more)
    }
}
