//! The unfinished commands of a context, and what each waits for. This is bookkeeping only: nothing here
//! runs a command or calls the client, since all of it happens under the global lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use oclair_api::process::fork;
use opencl_sys::{CL_RUNNING, cl_int};
use rustc_hash::FxHashMap;

use super::happens_before::{CommandId, CommandOrder, VectorClock};
use super::{CommandQueue, CommandState, StatusCallback, Work};

/// User events are numbered as the commands of this queue, which orders nothing.
const USER_EVENTS: u64 = 0;

/// How a command is ordered within its queue.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// It waits for every earlier command.
    pub waits_for_all: bool,
    /// Every later command waits for it.
    pub is_barrier: bool,
}

#[derive(Default)]
pub(crate) struct DependencyGraph {
    nodes: BTreeMap<CommandId, Node>,
    queues: FxHashMap<u64, QueueHistory>,
    last_queue: u64,
    open_queues: usize,
    /// Commands that wait for nothing but a thread.
    ready: VecDeque<CommandId>,
    seen_by_host: Arc<VectorClock>,
}

/// What has been enqueued in one queue, and what has finished.
#[derive(Default)]
struct QueueHistory {
    issued: u64,
    last_wait_for_all: u64,
    last_barrier: Option<u64>,
    /// Its finished commands, and all that happened before them.
    finished: VectorClock,
    /// The same for its barriers alone.
    finished_barriers: VectorClock,
}

pub(super) struct Node {
    state: Arc<CommandState>,
    /// Keeps the queue's history, and the context, alive.
    queue: Option<Arc<dyn CommandQueue>>,
    is_barrier: bool,
    work: Option<Work>,
    /// The [`fork::generation`] of the process in which it started.
    started_in: Option<u32>,
    blockers: usize,
    /// Whether an event in its wait list failed.
    dependency_failed: bool,
    after: VectorClock,
    dependents: Vec<Dependent>,
    pub callbacks: Vec<StatusCallback>,
}

struct Dependent {
    id: CommandId,
    /// Whether it named the event in its wait list. Only then does it share a failure.
    is_in_wait_list: bool,
}

/// A command that a thread is about to run.
pub(super) struct Job {
    pub queue: Option<Arc<dyn CommandQueue>>,
    pub work: Option<Work>,
    pub dependency_failed: bool,
    pub order: CommandOrder,
    /// The callbacks for its start.
    pub callbacks: Vec<StatusCallback>,
}

impl Node {
    fn new(state: Arc<CommandState>) -> Self {
        Self {
            state,
            queue: None,
            is_barrier: false,
            work: None,
            started_in: None,
            blockers: 0,
            dependency_failed: false,
            after: VectorClock::default(),
            dependents: Vec::new(),
            callbacks: Vec::new(),
        }
    }
}

impl DependencyGraph {
    pub fn open_queue(&mut self) -> u64 {
        self.open_queues += 1;
        self.last_queue += 1;
        self.last_queue
    }

    pub fn close_queue(&mut self, queue: u64) {
        self.open_queues -= 1;
        let end = self.next_id(queue);
        Arc::make_mut(&mut self.seen_by_host).close_queue(end);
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
    pub(super) fn forget_unawaited(&mut self, id: CommandId) -> Option<Node> {
        self.nodes.get(&id).filter(|node| node.dependents.is_empty())?;
        self.nodes.remove(&id)
    }

    /// Adds a command, and starts it if it waits for nothing.
    pub(super) fn add(
        &mut self,
        queue: &Arc<impl CommandQueue>,
        placement: Placement,
        wait_list: &[Arc<CommandState>],
        work: Work,
    ) -> (Arc<CommandState>, Option<Job>) {
        let history = self.queues.entry(queue.id()).or_default();
        let at = |index| CommandId { queue: queue.id(), index };
        let id = at(history.issued);
        let state = Arc::new(CommandState::new(id, queue.is_profiling()));
        let (earlier, after) = match history.last_barrier {
            _ if placement.waits_for_all => (at(history.last_wait_for_all)..id, history.finished.clone()),
            Some(barrier) => (at(barrier)..at(barrier + 1), history.finished_barriers.clone()),
            None => (id..id, VectorClock::default()),
        };
        history.issued += 1;
        if placement.waits_for_all {
            history.last_wait_for_all = id.index;
        }
        if placement.is_barrier {
            history.last_barrier = Some(id.index);
        }

        let (queue, work, is_barrier) = (Some(queue.clone() as _), Some(work), placement.is_barrier);
        let mut node = Node { queue, work, is_barrier, after, ..Node::new(state.clone()) };
        for (_, blocker) in self.nodes.range_mut(earlier) {
            blocker.dependents.push(Dependent { id, is_in_wait_list: false });
            node.blockers += 1;
        }
        for awaited in wait_list {
            if let Some(blocker) = self.nodes.get_mut(&awaited.id) {
                blocker.dependents.push(Dependent { id, is_in_wait_list: true });
                node.blockers += 1;
            } else if let Some(past) = awaited.past.get() {
                node.after.join(past);
                node.dependency_failed |= awaited.has_failed();
            }
        }
        let is_ready = node.blockers == 0;
        self.nodes.insert(id, node);
        (state, is_ready.then(|| self.start(id)).flatten())
    }

    pub(super) fn start_next(&mut self) -> Option<Job> {
        self.ready.pop_front().and_then(|id| self.start(id))
    }

    pub(super) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    fn start(&mut self, id: CommandId) -> Option<Job> {
        let node = self.nodes.get_mut(&id)?;
        node.started_in = Some(fork::generation());
        node.state.advance(CL_RUNNING);
        let (dependency_failed, may_overlap) =
            (node.dependency_failed, self.open_queues > 1 || !node.is_barrier);
        Some(Job {
            queue: node.queue.clone(),
            work: node.work.take(),
            dependency_failed,
            order: CommandOrder {
                id,
                may_overlap,
                after: node.after.clone(),
                seen_by_host: self.seen_by_host.clone(),
            },
            callbacks: node
                .callbacks
                .extract_if(.., |it| !dependency_failed && it.status == CL_RUNNING)
                .collect(),
        })
    }

    /// Ends a command or a user event, unless it has ended already.
    pub(super) fn finish(&mut self, id: CommandId, status: cl_int) -> Option<Node> {
        let mut node = self.nodes.remove(&id)?;
        let mut past = std::mem::take(&mut node.after);
        if let Some(history) = self.queues.get_mut(&id.queue).filter(|_| id.queue != USER_EVENTS) {
            past.shorten(&self.seen_by_host);
            past.insert(id);
            for clock in [&mut history.finished]
                .into_iter()
                .chain(node.is_barrier.then_some(&mut history.finished_barriers))
            {
                clock.shorten(&self.seen_by_host);
                clock.join(&past);
            }
        }
        for &Dependent { id, is_in_wait_list } in &node.dependents {
            let Some(dependent) = self.nodes.get_mut(&id) else { continue };
            dependent.after.join(&past);
            dependent.dependency_failed |= is_in_wait_list && status < 0;
            dependent.blockers -= 1;
            if dependent.blockers == 0 {
                self.ready.push_back(id);
            }
        }
        node.state.past.get_or_init(|| past);
        node.state.advance(status);
        Some(node)
    }

    /// Keeps a callback for later, or gives it back if its status has been reached.
    pub fn add_callback(&mut self, state: &CommandState, callback: StatusCallback) -> Option<StatusCallback> {
        match self.nodes.get_mut(&state.id) {
            Some(node) if state.status() > callback.status => node.callbacks.push(callback),
            _ => return Some(callback),
        }
        None
    }

    /// Notes that the host knows of a command's end, if it has ended.
    pub fn host_observes(&mut self, state: &CommandState) -> bool {
        state.past.get().map(|past| Arc::make_mut(&mut self.seen_by_host).join(past)).is_some()
    }

    /// The id that a queue's next command will get.
    pub(super) fn next_id(&self, queue: u64) -> CommandId {
        CommandId { queue, index: self.queues.get(&queue).map_or(0, |history| history.issued) }
    }

    /// Like [`Self::host_observes`], for all of a queue's commands before `end`.
    pub(super) fn host_observes_until(&mut self, end: CommandId) -> bool {
        let finished = self.nodes.range(CommandId { index: 0, ..end }..end).next().is_none();
        if let Some(history) = self.queues.get(&end.queue).filter(|_| finished) {
            Arc::make_mut(&mut self.seen_by_host).join(&history.finished);
        }
        finished
    }

    /// A command that another thread was running when the process forked. Here it will never end.
    pub(super) fn orphan(&self) -> Option<CommandId> {
        let now = Some(fork::generation()).filter(|&generation| generation > 0)?;
        let is_orphan = |node: &Node| node.started_in.is_some_and(|generation| generation != now);
        self.nodes.iter().find_map(|(&id, node)| is_orphan(node).then_some(id))
    }
}
