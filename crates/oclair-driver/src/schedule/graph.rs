//! The unfinished commands of a context, and what each waits for. This is bookkeeping only: nothing here
//! runs a command or calls the client, since all of it happens under the global lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use oclair_api::process::fork;
use opencl_sys::{CL_RUNNING, cl_int};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::holding::Holding;
use super::polling::{Answer, FirstPolls, Polls};
use super::{CommandQueue, CommandState, Outstanding, Placement, StatusCallback, Work};
use crate::clock;
use crate::happens_before::{Chains, CommandId, CommandOrder, Past};

/// User events are numbered as the commands of this queue, which orders nothing.
const USER_EVENTS: u64 = 0;

#[derive(Default)]
pub(super) struct DependencyGraph {
    /// See [`CommandOrder::context`].
    pub context: u64,
    nodes: BTreeMap<CommandId, Node>,
    queues: FxHashMap<u64, QueueHistory>,
    last_queue: u64,
    open_queues: usize,
    /// How many commands it has had.
    enqueued: u64,
    /// Commands that wait for nothing but a thread.
    ready: VecDeque<CommandId>,
    pub chains: Chains,
    pub holding: Holding,
    first_polls: FirstPolls,
}

/// What has been enqueued in one queue.
#[derive(Default)]
struct QueueHistory {
    issued: u64,
    /// Each of its commands is one of these, or happens before one, or has been seen to end.
    latest: Outstanding,
    last_barrier: Option<Arc<CommandState>>,
    /// How many of its commands have been flushed, and when the last of those was.
    flushed: u64,
    flushed_at: u64,
    /// The last command of each other queue that one of its own waits for, with the index of that one.
    awaited: FxHashMap<u64, (Arc<CommandState>, u64)>,
    /// The host has been warned that it polls without a flush.
    flushes_itself: bool,
}

pub(super) struct Node {
    state: Arc<CommandState>,
    /// Keeps the queue's history, and the context, alive.
    queue: Option<Arc<dyn CommandQueue>>,
    is_barrier: bool,
    work: Option<Work>,
    /// The [`fork::generation`] of the process in which it started.
    started_in: Option<u32>,
    /// What its queue orders it after, and then its wait list.
    predecessors: SmallVec<[Arc<CommandState>; 2]>,
    wait_list_len: usize,
    /// How many of those have not ended.
    blockers: usize,
    dependents: Vec<CommandId>,
    pub callbacks: Vec<StatusCallback>,
}

/// A command that a thread is about to run.
pub(super) struct Job {
    pub queue: Option<Arc<dyn CommandQueue>>,
    pub work: Option<Work>,
    /// Whether an event in its wait list failed.
    pub dependency_failed: bool,
    pub order: CommandOrder,
}

impl Node {
    fn new(state: Arc<CommandState>) -> Self {
        Self {
            state,
            queue: None,
            is_barrier: false,
            work: None,
            started_in: None,
            predecessors: SmallVec::new(),
            wait_list_len: 0,
            blockers: 0,
            dependents: Vec::new(),
            callbacks: Vec::new(),
        }
    }
}

impl DependencyGraph {
    pub fn open_queue(&mut self) -> u64 {
        self.holding.note_thread();
        self.open_queues += 1;
        self.last_queue += 1;
        self.last_queue
    }

    pub fn close_queue(&mut self, queue: u64) {
        self.open_queues -= 1;
        self.queues.remove(&queue);
    }

    pub fn add_user_event(&mut self) -> Arc<CommandState> {
        let history = self.queues.entry(USER_EVENTS).or_default();
        let state =
            Arc::new(CommandState::new(CommandId { queue: USER_EVENTS, index: history.issued }, false));
        history.issued += 1;
        self.nodes.insert(state.id, Node::new(state.clone()));
        state
    }

    /// Drops a user event that can no longer end, unless a command waits for it.
    pub fn forget_unawaited(&mut self, id: CommandId) -> Option<Node> {
        self.nodes.get(&id).filter(|node| node.dependents.is_empty())?;
        self.nodes.remove(&id)
    }

    /// Adds a command, and starts it if it waits for nothing and is not held back.
    pub fn add(
        &mut self,
        queue: &Arc<impl CommandQueue>,
        placement: Placement,
        wait_list: &[Arc<CommandState>],
        work: Work,
    ) -> (Arc<CommandState>, Option<Job>) {
        let history = self.queues.entry(queue.id()).or_default();
        let id = CommandId { queue: queue.id(), index: history.issued };
        let state = Arc::new(CommandState::new(id, queue.is_profiling()));
        let mut predecessors: SmallVec<_> = match placement.waits_for_all {
            true => history.latest.drain().collect(),
            false => history.last_barrier.iter().cloned().collect(),
        };
        history.issued += 1;
        history.latest.push(state.clone(), false, |epoch| self.chains.host_has_seen(epoch));
        if placement.is_barrier {
            history.last_barrier = Some(state.clone());
        }
        self.enqueued += 1;
        // Most of them are then of queues that have been released.
        if history.awaited.len() > 2 * self.open_queues {
            history.awaited.clear();
        }
        let foreign = wait_list
            .iter()
            .filter(|it| placement.is_barrier && ![USER_EVENTS, id.queue].contains(&it.id.queue));
        for awaited in foreign {
            history.awaited.insert(awaited.id.queue, (awaited.clone(), id.index));
        }

        let is_alone = || {
            let previous = predecessors.first().and_then(|it: &Arc<CommandState>| it.epoch());
            self.open_queues > 1 && self.nodes.is_empty() && self.chains.host_has_seen_all_but(previous)
        };
        let is_held = self.holding.admit(id, placement.timing, is_alone);

        predecessors.extend(wait_list.iter().cloned());
        let mut blockers = 0;
        for predecessor in predecessors.iter().filter(|it| !it.has_ended()) {
            if let Some(blocker) = self.nodes.get_mut(&predecessor.id) {
                blocker.dependents.push(id);
                blockers += 1;
            }
        }
        let (queue, work, is_barrier) = (Some(queue.clone() as _), Some(work), placement.is_barrier);
        let (wait_list_len, new) = (wait_list.len(), Node::new(state.clone()));
        self.nodes.insert(id, Node { queue, work, is_barrier, predecessors, wait_list_len, blockers, ..new });
        (state, (blockers == 0 && !is_held).then(|| self.start(id, None)).flatten())
    }

    /// Lets the commands that are held back run.
    pub fn release_held(&mut self) {
        self.ready.extend(self.holding.release());
    }

    /// Starts a ready command, on a thread that may be waiting for `awaited`.
    pub fn start_next(&mut self, awaited: Option<CommandId>) -> Option<Job> {
        self.ready.pop_front().and_then(|id| self.start(id, awaited))
    }

    pub fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    fn start(&mut self, id: CommandId, awaited: Option<CommandId>) -> Option<Job> {
        let node = self.nodes.get_mut(&id)?;
        let predecessors = std::mem::take(&mut node.predecessors);
        let wait_list = &predecessors[predecessors.len() - node.wait_list_len..];
        let order = CommandOrder {
            context: self.context,
            id,
            may_overlap: (self.open_queues > 1 || !node.is_barrier) && !self.holding.runs_alone(id, awaited),
            host_has_seen_all: self.chains.host_has_seen_all_but(None),
            seen_by_host: self.chains.seen_by_host(),
            past: self.chains.place(predecessors.iter().filter_map(|it| it.past())),
        };
        node.started_in = Some(fork::generation());
        node.state.past.get_or_init(|| order.past.clone());
        node.state.advance(CL_RUNNING);
        let dependency_failed = wait_list.iter().any(|it| it.status() < 0);
        Some(Job { queue: node.queue.clone(), work: node.work.take(), dependency_failed, order })
    }

    /// Ends a command or a user event, unless it has ended already.
    pub fn finish(&mut self, id: CommandId, status: cl_int) -> Option<Node> {
        let node = self.nodes.remove(&id)?;
        for &id in &node.dependents {
            let Some(dependent) = self.nodes.get_mut(&id) else { continue };
            dependent.blockers -= 1;
            if dependent.blockers == 0 {
                self.ready.push_back(id);
            }
        }
        node.state.advance(status);
        Some(node)
    }

    /// Keeps a callback until the command ends, or gives it back if it has.
    pub fn add_callback(&mut self, state: &CommandState, callback: StatusCallback) -> Option<StatusCallback> {
        let Some(node) = self.nodes.get_mut(&state.id) else { return Some(callback) };
        node.callbacks.push(callback);
        None
    }

    pub fn flush(&mut self, queue: u64) {
        if let Some(history) = self.queues.get_mut(&queue).filter(|it| it.flushed < it.issued) {
            (history.flushed, history.flushed_at) = (history.issued, clock::now());
        }
    }

    /// The commands of a queue that the host must wait for, to have seen all of them end.
    pub fn latest(&mut self, queue: u64) -> SmallVec<[Arc<CommandState>; 2]> {
        let Some(history) = self.queues.get_mut(&queue) else { return SmallVec::new() };
        history.latest.prune(|epoch| self.chains.host_has_seen(epoch));
        history.latest.commands().into()
    }

    pub fn host_sees(&mut self, past: &Past) {
        self.chains.host_sees(past);
        self.first_polls = FirstPolls::default();
    }

    /// Counts a poll of a command.
    pub fn poll(&mut self, id: CommandId, polls: &mut Polls) -> Answer {
        let is_unflushed = |awaited: &CommandState| {
            self.queues
                .get(&awaited.id.queue)
                .is_some_and(|it| awaited.id.index >= it.flushed && !it.flushes_itself)
                && !awaited.epoch().is_some_and(|epoch| self.chains.host_has_seen(epoch))
        };
        let mut awaited = self.queues.get(&id.queue).into_iter().flat_map(|history| history.awaited.values());
        let waits_for_unflushed = awaited.any(|(awaited, by)| *by <= id.index && is_unflushed(awaited));
        let Some(history) = self.queues.get_mut(&id.queue).filter(|_| id.queue != USER_EVENTS) else {
            return Answer::Ended;
        };
        let is_flushed = id.index < history.flushed && !waits_for_unflushed;
        let flushed = (is_flushed || history.flushes_itself).then_some(history.flushed_at);
        let answer = polls.next(self.enqueued, flushed, &mut self.first_polls);
        history.flushes_itself |= matches!(answer, Answer::NeedsFlush);
        answer
    }

    /// A command that another thread was running when the process forked. Here it will never end.
    pub fn orphan(&self) -> Option<CommandId> {
        let now = Some(fork::generation()).filter(|&generation| generation > 0)?;
        let is_orphan = |node: &Node| node.started_in.is_some_and(|generation| generation != now);
        self.nodes.iter().find_map(|(&id, node)| is_orphan(node).then_some(id))
    }
}
