//! Runs commands. A command runs on the thread that makes it ready, which is nearly always the one that enqueues it,
//! so a launch costs no context switch. What the `host` checker delays is the host's learning of its end.

pub mod callback_thread;
mod graph;
mod hazards;
mod holding;
mod polling;
mod state;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use oclair_api::process::{Locked, exit, fork};
use oclair_api::{Error, Result, callback, catch_panic};
use opencl_sys::*;
use smallvec::SmallVec;

use self::graph::{DependencyGraph, Job};
pub(crate) use self::hazards::{Hazards, Origin};
pub(crate) use self::holding::Timing;
use self::polling::Answer;
pub(crate) use self::state::{CommandState, Outstanding};
use crate::happens_before::{CommandId, CommandOrder, Epoch, Past};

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

/// How a command is ordered within its queue, and when it may run.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// It waits for every earlier command.
    pub waits_for_all: bool,
    /// Every later command waits for it.
    pub is_barrier: bool,
    pub timing: Timing,
}

/// A call to make when a command has reached a status. One for `CL_RUNNING` is made when the command has ended
/// too, so that it can wait for that.
pub(crate) struct StatusCallback {
    pub status: cl_int,
    pub call: callback::Call,
    /// Where its `user_data` points, if it is to come later and from another thread.
    pub delayed: Option<usize>,
}

impl StatusCallback {
    fn notify(self) {
        match self.delayed {
            Some(data) => callback_thread::post(self.call, data),
            None => callback::without_nesting(self.call),
        }
    }
}

/// What to tell a host that polls.
pub(crate) enum Poll {
    Pending(cl_int),
    Ended,
    /// The host has polled for long without flushing the queue.
    EndedWithoutFlush,
}

/// The commands of one context.
pub(crate) struct Scheduler {
    graph: Locked<DependencyGraph>,
    /// See [`CommandOrder::context`].
    pub context: u64,
    /// Spares the lock to a context that has never had two queues.
    may_hold: AtomicBool,
    /// The thread of the driver's that is running held commands, if one is, with its [`fork::generation`].
    background: Locked<Option<(u32, std::thread::ThreadId)>>,
}

impl Scheduler {
    pub fn new() -> Self {
        static CONTEXTS: AtomicU64 = AtomicU64::new(0);
        let (context, mut graph) = (CONTEXTS.fetch_add(1, Ordering::Relaxed), DependencyGraph::default());
        graph.context = context;
        Self { graph: Locked::new(graph), context, may_hold: false.into(), background: Locked::new(None) }
    }

    pub fn open_queue(&self) -> u64 {
        let queue = self.graph.with(DependencyGraph::open_queue);
        if queue > 1 {
            self.may_hold.store(true, Ordering::Relaxed);
            exit::enable_handlers();
        }
        queue
    }

    pub fn close_queue(&self, queue: u64) {
        self.graph.with(|graph| graph.close_queue(queue));
    }

    pub fn add_user_event(&self) -> Arc<CommandState> {
        self.graph.with(DependencyGraph::add_user_event)
    }

    pub fn forget_user_event(&self, state: &CommandState) {
        self.graph.with(|graph| graph.forget_unawaited(state.id));
    }

    /// Adds a command, and runs it if it is ready. If it then fails, so does this call.
    pub fn submit(
        &self,
        queue: &Arc<impl CommandQueue>,
        placement: Placement,
        wait_list: &[Arc<CommandState>],
        work: Work,
    ) -> Result<Arc<CommandState>> {
        callback_thread::postponing(|| {
            self.release_held_if(|graph| graph.holding.must_release_for(queue.id(), placement.timing));
            let (state, job) = self.graph.with(|graph| graph.add(queue, placement, wait_list, work));
            if let Some(job) = job {
                let (outcome, more) = self.run(job);
                if more {
                    self.run_ready(None);
                }
                outcome?;
            }
            Ok(state)
        })
    }

    pub fn note_allocation(&self, bytes: usize) {
        self.graph.with(|graph| graph.holding.note_allocation(bytes));
    }

    /// Runs the commands that are [held back](holding).
    pub fn release_held(&self) {
        self.release_held_if(|graph| graph.holding.is_any_held());
    }

    fn release_held_if(&self, must: impl FnOnce(&DependencyGraph) -> bool) {
        if self.may_hold.load(Ordering::Relaxed)
            && self.graph.with(|graph| must(graph).then(|| graph.release_held())).is_some()
        {
            self.run_ready(None);
        }
    }

    /// Flushes a queue. If it is true, the caller must have another thread call [`Self::run_flushed`].
    pub fn flush(&self, queue: u64) -> bool {
        self.graph.with(|graph| {
            graph.flush(queue);
            graph.holding.is_any_held() && !std::mem::replace(&mut graph.holding.is_release_posted, true)
        })
    }

    /// Runs what is held back, on the callback thread, since the host has flushed it and has not waited.
    pub fn run_flushed(&self) {
        let is_any_held = self.graph.with(|graph| {
            graph.holding.is_release_posted = false;
            graph.holding.is_any_held()
        });
        if is_any_held {
            callback_thread::hand_over();
            let own = Some((fork::generation(), std::thread::current().id()));
            self.background.with(|background| *background = own);
            self.release_held();
            self.background.with_and_notify(|background| background.take_if(|it| Some(*it) == own));
        }
    }

    /// Runs the commands that nobody has waited for, since the process is ending.
    pub fn run_remaining(&self) {
        self.release_held();
        let is_other =
            |(generation, thread)| generation == fork::generation() && thread != std::thread::current().id();
        self.background.wait_for(|background| (!background.is_some_and(is_other)).then_some(()));
    }

    /// Ends a user event and runs what waited for it. It is false if the event had ended before.
    pub fn end_user_event(&self, state: &CommandState, status: cl_int) -> bool {
        callback_thread::postponing(|| {
            let ended = self.finish(state.id, status).is_some();
            self.run_ready(None);
            ended
        })
    }

    /// Makes a callback when its status is reached, which may be now.
    pub fn add_callback(&self, state: &CommandState, callback: StatusCallback) {
        callback_thread::postponing(|| self.release_held());
        let due = match callback.status {
            CL_SUBMITTED => Some(callback),
            _ => self.graph.with(|graph| graph.add_callback(state, callback)),
        };
        due.into_iter().for_each(StatusCallback::notify);
    }

    fn host_has_seen(&self, epoch: Epoch) -> bool {
        self.graph.with(|graph| graph.chains.host_has_seen(epoch))
    }

    /// What may be news to the host when it learns that a command has ended.
    pub fn unseen(&self, state: &CommandState) -> Option<Past> {
        self.graph.with(|graph| graph.chains.unseen(state.past()?))
    }

    pub fn is_any_held(&self) -> bool {
        self.may_hold.load(Ordering::Relaxed) && self.graph.with(|graph| graph.holding.is_any_held())
    }

    /// Notes that the host knows that some commands have ended.
    pub fn host_sees(&self, past: &Past) {
        self.graph.with(|graph| graph.host_sees(past));
    }

    /// What the host has seen end so far.
    pub fn seen_by_host(&self) -> impl Fn(Epoch) -> bool + use<> {
        let seen = self.graph.with(|graph| graph.chains.seen_by_host());
        move |epoch| epoch.is_in(&seen)
    }

    /// Answers a host that may ask until the command has ended. It is told the truth unless `is_delayed`.
    pub fn poll(&self, state: &CommandState, is_delayed: bool) -> Poll {
        if !state.has_ended() {
            self.release_held();
            self.abandon_orphans();
            // The commands that a callback's event has unblocked would otherwise run only after that callback.
            if callback::is_running() {
                self.run_ready(None);
            }
            callback_thread::hand_over();
        }
        let status = state.status();
        if !is_delayed || state.epoch().is_some_and(|epoch| self.host_has_seen(epoch)) {
            return if state.has_ended() { Poll::Ended } else { Poll::Pending(status) };
        }
        let mut polls = state.polls.with(|polls| *polls);
        let answer = self.graph.with(|graph| graph.poll(state.id, &mut polls));
        polls.has_shown_running |= status == CL_RUNNING;
        state.polls.with(|kept| *kept = polls);
        match answer {
            Answer::Ended if status <= CL_COMPLETE => Poll::Ended,
            Answer::NeedsFlush if status <= CL_COMPLETE => Poll::EndedWithoutFlush,
            _ => Poll::Pending(if polls.has_shown_running { CL_RUNNING } else { CL_SUBMITTED }),
        }
    }

    /// Notes that the host has been told that a command runs.
    pub fn host_sees_start(&self, state: &CommandState) {
        state.polls.with(|polls| polls.has_shown_running = true);
    }

    /// Flushes a queue, and gives the commands to wait for so that all of its commands have ended.
    pub fn flush_for_finish(&self, queue: u64) -> SmallVec<[Arc<CommandState>; 2]> {
        self.graph.with(|graph| {
            graph.flush(queue);
            graph.latest(queue)
        })
    }

    /// Flushes a command's queue, and returns when the command has ended. A waiting thread runs ready commands too,
    /// because the thread that should may be this very one, further up its stack.
    pub fn wait(&self, state: &CommandState) {
        self.graph.with(|graph| {
            graph.flush(state.id.queue);
            if !state.has_ended() {
                graph.release_held();
            }
        });
        loop {
            callback::run_deferred();
            if state.has_ended() {
                return;
            }
            self.abandon_orphans();
            self.run_ready(Some(state.id));
            if !state.has_ended() {
                callback::run_deferred();
                callback_thread::hand_over();
                let can_go_on = |graph: &DependencyGraph| graph.has_ready() || graph.orphan().is_some();
                self.graph.wait_for(|graph| (state.has_ended() || can_go_on(graph)).then_some(()));
            }
        }
    }

    fn abandon_orphans(&self) {
        while let Some(id) = self.graph.with(|graph| graph.orphan()) {
            self.finish(id, CL_OUT_OF_RESOURCES);
            self.run_ready(None);
        }
    }

    fn run_ready(&self, awaited: Option<CommandId>) {
        while let Some(job) = self.graph.with(|graph| graph.start_next(awaited)) {
            let queue = job.queue.clone();
            if let ((Err(error), _), Some(queue)) = (self.run(job), &queue) {
                queue.report_late_failure(&error);
            }
        }
    }

    /// Runs a command. Gives its outcome, and whether others are ready now.
    fn run(&self, job: Job) -> (Result, bool) {
        let Job { mut work, dependency_failed, order, .. } = job;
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
        let (node, more) = self.graph.with_and_notify(|graph| (graph.finish(id, status), graph.has_ready()));
        let mut node = node?;
        node.callbacks.sort_by_key(|callback| -callback.status);
        node.callbacks.drain(..).for_each(StatusCallback::notify);
        Some(more)
    }
}
