//! The shadow of global memory, in shards that different threads can check at once.
//!
//! A shard's logs are checked in the order of their packs, whichever thread finishes first. So each cell sees its accesses
//! in the same order on any number of threads and shards, and the findings are the same.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use super::conflict::Conflicts;
use super::log::{Log, Shard};
use super::planes::Generation;
use super::shadow::ShadowMemory;
use super::stamp::StampFormat;
use super::targets::Target;
use super::{RaceChecker, lock};
use crate::interpreter::mask::CHUNK;

/// Checking is at most half of the work, so more would not keep more threads busy.
const MAX_SHARDS: u64 = 8;

/// A smaller shard is not worth its logs.
const MIN_SHARD_CELLS: u64 = 1 << 13;

/// When the queued logs hold this much, the threads that are ahead wait.
const MAX_QUEUED_BYTES: usize = 32 << 20;

/// A log's first pack, and then its place among all that were queued. Packs are numbered across the runs of a launch.
pub type Ticket = (u64, u64);

pub struct Shards {
    pub format: StampFormat,
    pub generation: Generation,
    /// The lanes from one group to the next, if logs have several groups in a part.
    pub group_lanes: Option<usize>,
    queues: Vec<Mutex<Queue>>,
}

#[derive(Default)]
struct Queue {
    /// Absent while a thread is checking.
    shadow: Option<Box<ShadowMemory>>,
    /// The logs of the packs before this one have been checked.
    next_pack: u64,
    /// Each log, with the first pack that it does not finish.
    waiting: BTreeMap<Ticket, (Log, u64)>,
    tickets: u64,
    bytes: usize,
    /// Emptied logs, kept to reuse their allocations.
    spare: Vec<Log>,
}

impl Shards {
    pub fn new(targets: &[Target], format: StampFormat, group_lanes: Option<usize>, threads: u64) -> Self {
        let largest = targets.iter().map(Target::cells).max().unwrap_or(0);
        let bits = threads.next_power_of_two().min(largest / MIN_SHARD_CELLS).clamp(1, MAX_SHARDS).ilog2();
        let generation = Generation::take(format.generation, format.is_wide);
        let queue = |number| {
            let shadow = ShadowMemory::new(
                targets,
                format,
                generation.contents,
                Shard { number, bits },
                0,
                group_lanes.unwrap_or(CHUNK),
            );
            Mutex::new(Queue { shadow: Some(Box::new(shadow)), ..Queue::default() })
        };
        Self { format, generation, group_lanes, queues: (0..1 << bits).map(queue).collect() }
    }

    pub fn count(&self) -> usize {
        self.queues.len()
    }

    /// Queues a shard's log, which finishes `packs` and may hold the start of the next, and leaves an empty one in its
    /// place. Returns a ticket if the queue is so long that the caller must [wait](Self::wait_for).
    pub fn submit(
        &self,
        checker: &RaceChecker<'_>,
        shard: usize,
        packs: Range<u64>,
        log: &mut Log,
    ) -> Option<Ticket> {
        let mut queue = lock(&self.queues[shard]);
        let (ticket, log) =
            ((packs.start, queue.tickets), std::mem::replace(log, queue.spare.pop().unwrap_or_default()));
        (queue.tickets, queue.bytes) = (queue.tickets + 1, queue.bytes + size_of::<Log>() + log.bytes());
        queue.waiting.insert(ticket, (log, packs.end));
        self.is_held_up(&self.catch_up(checker, shard, queue), ticket).then_some(ticket)
    }

    fn is_held_up(&self, queue: &Queue, ticket: Ticket) -> bool {
        queue.bytes > MAX_QUEUED_BYTES / self.count() && queue.waiting.contains_key(&ticket)
    }

    /// Helps to check logs until a shard's queue is short again, or the log with the ticket has left it.
    pub fn wait_for(&self, checker: &RaceChecker<'_>, shard: usize, ticket: Ticket) {
        while self.is_held_up(&lock(&self.queues[shard]), ticket) && !checker.runs[0].was_stopped() {
            (0..self.count()).for_each(|it| drop(self.catch_up(checker, it, lock(&self.queues[it]))));
            std::thread::sleep(Duration::from_micros(50));
        }
    }

    /// Checks the logs that are next in order, unless another thread is doing that.
    fn catch_up<'s>(
        &'s self,
        checker: &RaceChecker<'_>,
        shard: usize,
        mut queue: MutexGuard<'s, Queue>,
    ) -> MutexGuard<'s, Queue> {
        let Some(mut shadow) = queue.shadow.take() else { return queue };
        while queue.waiting.first_key_value().is_some_and(|(ticket, _)| ticket.0 <= queue.next_pack)
            && let Some((_, (mut log, end))) = queue.waiting.pop_first()
        {
            (queue.next_pack, queue.bytes) =
                (queue.next_pack.max(end), queue.bytes - size_of::<Log>() - log.bytes());
            drop(queue);
            shadow.drain(checker, &mut log);
            queue = lock(&self.queues[shard]);
            queue.spare.push(log);
        }
        queue.shadow = Some(shadow);
        queue
    }

    /// Checks all the queued logs, and then expects those of this pack. No pack is running.
    pub fn skip_to(&self, checker: &RaceChecker<'_>, pack: u64) {
        for (shard, queue) in self.queues.iter().enumerate() {
            let mut queue = lock(queue);
            queue.next_pack = u64::MAX;
            self.catch_up(checker, shard, queue).next_pack = pack;
        }
    }

    /// Checks the remaining logs, and returns the conflicts of all shards.
    pub fn finish(&self, checker: &RaceChecker<'_>) -> Conflicts {
        self.skip_to(checker, 0);
        let mut all = Conflicts::default();
        let shadows = self.queues.iter().filter_map(|queue| lock(queue).shadow.take());
        shadows.for_each(|shadow| all.merge(&checker.format, shadow.conflicts));
        all
    }
}
