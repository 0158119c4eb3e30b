//! The unfinished commands of a context, and what each waits for. This is bookkeeping only: nothing here
//! runs a command or calls the client, since all of it happens under the driver's lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use opencl_sys::{CL_RUNNING, cl_int};
use rustc_hash::FxHashMap;

use super::order::{Clock, Order, Stamp};
use super::{Progress, Work};
use crate::event::Listener;
use crate::queue::Queue;
use crate::shared;

/// User events are stamped as the commands of this queue, which orders nothing.
const USER_EVENTS: u64 = 0;

/// How a command is ordered within its queue.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    /// It waits for every earlier command.
    pub gathers: bool,
    /// Every later command waits for it.
    pub is_barrier: bool,
}

#[derive(Default)]
pub(crate) struct Graph {
    nodes: BTreeMap<Stamp, Node>,
    lanes: FxHashMap<u64, Lane>,
    last_queue: u64,
    open_queues: usize,
    /// Commands that wait for nothing but a thread.
    ready: VecDeque<Stamp>,
    seen_by_host: Arc<Clock>,
}

/// The history of one queue.
#[derive(Default)]
struct Lane {
    issued: u64,
    last_gather: u64,
    last_barrier: Option<u64>,
    /// Its finished commands, and all that they followed.
    finished: Clock,
    /// The same for its barriers alone.
    fenced: Clock,
}

pub(super) struct Node {
    progress: Arc<Progress>,
    /// Keeps the queue's lane, and the context, alive.
    queue: Option<Arc<Queue>>,
    is_barrier: bool,
    work: Option<Work>,
    /// The [`shared::generation`] of the process in which it started.
    started_in: Option<u32>,
    blockers: usize,
    /// Whether an event in its wait list failed.
    doomed: bool,
    after: Clock,
    dependents: Vec<Dependent>,
    pub listeners: Vec<Listener>,
}

struct Dependent {
    stamp: Stamp,
    /// Whether it named the event in its wait list. Only then does it share a failure.
    by_name: bool,
}

/// A command that a thread has taken on.
pub(super) struct Job {
    pub queue: Option<Arc<Queue>>,
    pub work: Option<Work>,
    pub doomed: bool,
    pub order: Order,
    /// The callbacks for its start.
    pub listeners: Vec<Listener>,
}

impl Node {
    fn new(progress: Arc<Progress>) -> Self {
        Self {
            progress,
            queue: None,
            is_barrier: false,
            work: None,
            started_in: None,
            blockers: 0,
            doomed: false,
            after: Clock::default(),
            dependents: Vec::new(),
            listeners: Vec::new(),
        }
    }
}

impl Graph {
    pub fn open_queue(&mut self) -> u64 {
        self.open_queues += 1;
        self.last_queue += 1;
        self.last_queue
    }

    pub fn close_queue(&mut self, queue: u64) {
        self.open_queues -= 1;
        let end = self.end_of(queue);
        Arc::make_mut(&mut self.seen_by_host).close_queue(end);
        self.lanes.remove(&queue);
    }

    pub fn add_user_event(&mut self) -> Arc<Progress> {
        let lane = self.lanes.entry(USER_EVENTS).or_default();
        let progress = Arc::new(Progress::new(Stamp { queue: USER_EVENTS, index: lane.issued }, false));
        lane.issued += 1;
        self.nodes.insert(progress.stamp, Node::new(progress.clone()));
        progress
    }

    /// Drops a user event that can no longer end, unless a command waits for it.
    pub(super) fn forget_unawaited(&mut self, stamp: Stamp) -> Option<Node> {
        self.nodes.get(&stamp).filter(|node| node.dependents.is_empty())?;
        self.nodes.remove(&stamp)
    }

    /// Adds a command, and starts it if it waits for nothing.
    pub(super) fn add(
        &mut self,
        queue: &Arc<Queue>,
        placement: Placement,
        wait_list: &[Arc<Progress>],
        work: Work,
    ) -> (Arc<Progress>, Option<Job>) {
        let lane = self.lanes.entry(queue.id).or_default();
        let at = |index| Stamp { queue: queue.id, index };
        let stamp = at(lane.issued);
        let progress = Arc::new(Progress::new(stamp, queue.is_profiling()));
        let (earlier, after) = match lane.last_barrier {
            _ if placement.gathers => (at(lane.last_gather)..stamp, lane.finished.clone()),
            Some(barrier) => (at(barrier)..at(barrier + 1), lane.fenced.clone()),
            None => (stamp..stamp, Clock::default()),
        };
        lane.issued += 1;
        if placement.gathers {
            lane.last_gather = stamp.index;
        }
        if placement.is_barrier {
            lane.last_barrier = Some(stamp.index);
        }

        let (queue, work, is_barrier) = (Some(queue.clone()), Some(work), placement.is_barrier);
        let mut node = Node { queue, work, is_barrier, after, ..Node::new(progress.clone()) };
        for (_, blocker) in self.nodes.range_mut(earlier) {
            blocker.dependents.push(Dependent { stamp, by_name: false });
            node.blockers += 1;
        }
        for awaited in wait_list {
            if let Some(blocker) = self.nodes.get_mut(&awaited.stamp) {
                blocker.dependents.push(Dependent { stamp, by_name: true });
                node.blockers += 1;
            } else if let Some(past) = awaited.past.get() {
                node.after.join(past);
                node.doomed |= awaited.has_failed();
            }
        }
        let is_ready = node.blockers == 0;
        self.nodes.insert(stamp, node);
        (progress, is_ready.then(|| self.start(stamp)).flatten())
    }

    pub(super) fn start_next(&mut self) -> Option<Job> {
        self.ready.pop_front().and_then(|stamp| self.start(stamp))
    }

    pub(super) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    fn start(&mut self, stamp: Stamp) -> Option<Job> {
        let node = self.nodes.get_mut(&stamp)?;
        node.started_in = Some(shared::generation());
        node.progress.advance(CL_RUNNING);
        let (doomed, may_overlap) = (node.doomed, self.open_queues > 1 || !node.is_barrier);
        Some(Job {
            queue: node.queue.clone(),
            work: node.work.take(),
            doomed,
            order: Order {
                stamp,
                may_overlap,
                after: node.after.clone(),
                seen_by_host: self.seen_by_host.clone(),
            },
            listeners: node.listeners.extract_if(.., |it| !doomed && it.status == CL_RUNNING).collect(),
        })
    }

    /// Ends a command or a user event, unless it has ended already.
    pub(super) fn finish(&mut self, stamp: Stamp, status: cl_int) -> Option<Node> {
        let mut node = self.nodes.remove(&stamp)?;
        let mut past = std::mem::take(&mut node.after);
        if let Some(lane) = self.lanes.get_mut(&stamp.queue).filter(|_| stamp.queue != USER_EVENTS) {
            past.shorten(&self.seen_by_host);
            past.insert(stamp);
            for clock in [&mut lane.finished].into_iter().chain(node.is_barrier.then_some(&mut lane.fenced)) {
                clock.shorten(&self.seen_by_host);
                clock.join(&past);
            }
        }
        for &Dependent { stamp, by_name } in &node.dependents {
            let Some(dependent) = self.nodes.get_mut(&stamp) else { continue };
            dependent.after.join(&past);
            dependent.doomed |= by_name && status < 0;
            dependent.blockers -= 1;
            if dependent.blockers == 0 {
                self.ready.push_back(stamp);
            }
        }
        node.progress.past.get_or_init(|| past);
        node.progress.advance(status);
        Some(node)
    }

    /// Keeps a listener for later, or gives it back if its status has been reached.
    pub fn listen(&mut self, progress: &Progress, listener: Listener) -> Option<Listener> {
        match self.nodes.get_mut(&progress.stamp) {
            Some(node) if progress.status() > listener.status => node.listeners.push(listener),
            _ => return Some(listener),
        }
        None
    }

    /// Notes that the host knows of a command's end, if it has ended.
    pub fn observe(&mut self, progress: &Progress) -> bool {
        progress.past.get().map(|past| Arc::make_mut(&mut self.seen_by_host).join(past)).is_some()
    }

    /// The stamp that a queue's next command will get.
    pub(super) fn end_of(&self, queue: u64) -> Stamp {
        Stamp { queue, index: self.lanes.get(&queue).map_or(0, |lane| lane.issued) }
    }

    /// Like [`Self::observe`], for all of a queue's commands before `end`.
    pub(super) fn observe_until(&mut self, end: Stamp) -> bool {
        let finished = self.nodes.range(Stamp { index: 0, ..end }..end).next().is_none();
        if let Some(lane) = self.lanes.get(&end.queue).filter(|_| finished) {
            Arc::make_mut(&mut self.seen_by_host).join(&lane.finished);
        }
        finished
    }

    /// A command that another thread was running when the process forked. Here it will never end.
    pub(super) fn orphan(&self) -> Option<Stamp> {
        let now = Some(shared::generation()).filter(|&generation| generation > 0)?;
        let is_orphan = |node: &Node| node.started_in.is_some_and(|generation| generation != now);
        self.nodes.iter().find_map(|(&stamp, node)| is_orphan(node).then_some(stamp))
    }
}
