//! Happens-before between commands: which must finish before which, whatever order they happened to run in.

use std::sync::Arc;

use smallvec::SmallVec;

/// A chain of commands in an out-of-order queue needs a new range each time another chain's command
/// comes in between.
const MAX_RANGES: usize = 128;

/// Names a command within its context: the queue, and how many commands that queue had before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CommandId {
    pub queue: u64,
    pub index: u64,
}

impl CommandId {
    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }
}

/// A set of commands, as sorted ranges that do not touch. An in-order queue never needs more than one range, so
/// this is a vector clock that also serves out-of-order queues.
#[derive(Clone, Debug, Default)]
pub(crate) struct VectorClock(SmallVec<[(CommandId, CommandId); 2]>);

impl VectorClock {
    pub fn insert(&mut self, id: CommandId) {
        self.insert_range(id, id.next());
    }

    pub fn join(&mut self, other: &VectorClock) {
        other.0.iter().for_each(|&(start, end)| self.insert_range(start, end));
    }

    fn insert_range(&mut self, start: CommandId, end: CommandId) {
        let first = self.0.partition_point(|range| range.1 < start);
        let past = self.0.partition_point(|range| range.0 <= end);
        if first == past {
            self.0.insert(first, (start, end));
        } else {
            self.0[first] = (start.min(self.0[first].0), end.max(self.0[past - 1].1));
            self.0.drain(first + 1..past);
        }
    }

    pub fn contains(&self, id: CommandId) -> bool {
        self.covers(id, id.next())
    }

    fn covers(&self, start: CommandId, end: CommandId) -> bool {
        let range = self.0.get(self.0.partition_point(|range| range.1 <= start));
        range.is_some_and(|range| range.0 <= start && end <= range.1)
    }

    /// Notes that a queue has no command from `end` on. If it holds all before that, the queue needs no range of
    /// its own any more.
    pub fn close_queue(&mut self, end: CommandId) {
        let start = CommandId { index: 0, ..end };
        if start == end || self.covers(start, end) {
            self.insert_range(start, CommandId { queue: end.queue + 1, index: 0 });
        }
    }

    /// Keeps it cheap to copy. It drops ranges that happen before every later command anyway, and then fills the
    /// oldest gaps within queues, which can hide a race but never makes one up.
    pub fn shorten(&mut self, seen_by_host: &VectorClock) {
        if !self.0.spilled() {
            return;
        }
        self.0.retain(|&mut (start, end)| !seen_by_host.covers(start, end));
        let mut excess = self.0.len().saturating_sub(MAX_RANGES);
        self.0.dedup_by(|later, earlier| {
            let is_filled = excess > 0 && earlier.1.queue == later.0.queue;
            if is_filled {
                (earlier.1, excess) = (later.1, excess - 1);
            }
            is_filled
        });
    }
}

/// A running command's place among the others of its context.
pub(crate) struct CommandOrder {
    pub id: CommandId,
    /// Whether the context has several queues, or this command's queue is out of order.
    pub may_overlap: bool,
    /// What its queue and its events order it after.
    pub(super) after: VectorClock,
    /// What the host had seen finish when it started. The driver cannot see how host threads order each
    /// other, so they count as one: that can hide a race, but never makes one up.
    pub(super) seen_by_host: Arc<VectorClock>,
}

impl CommandOrder {
    /// Whether `earlier` finishes before this command starts on every device.
    pub fn happens_after(&self, earlier: CommandId) -> bool {
        self.after.contains(earlier) || self.seen_by_host.contains(earlier)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_clock_stays_short() {
        let (mut chain, mut seen) = (VectorClock::default(), VectorClock::default());
        for index in (0..2000).step_by(2) {
            chain.insert(CommandId { queue: 1, index });
            chain.shorten(&seen);
        }
        assert_eq!(chain.0.len(), MAX_RANGES);
        assert!((0..2000).step_by(2).all(|index| chain.contains(CommandId { queue: 1, index })));
        assert!(!chain.contains(CommandId { queue: 1, index: 1801 }));

        for queue in 2..1000 {
            let only = CommandId { queue, index: 0 };
            [&mut chain, &mut seen].into_iter().for_each(|clock| clock.insert(only));
            seen.close_queue(only.next());
        }
        seen.close_queue(CommandId { queue: 1, index: 2000 });
        chain.shorten(&seen);
        assert_eq!((chain.0.len(), seen.0.len()), (MAX_RANGES, 1));
        assert!([1, 1000].iter().all(|&queue| !seen.contains(CommandId { queue, index: 0 })));
    }

    proptest! {
        #[test]
        fn a_clock_is_a_set(parts in vec(vec((0..3u64, 0..12u64), 0..12), 0..5)) {
            let (mut clock, mut set) = (VectorClock::default(), BTreeSet::new());
            for part in parts {
                let mut other = VectorClock::default();
                part.iter().for_each(|&(queue, index)| other.insert(CommandId { queue, index }));
                clock.join(&other);
                set.extend(part);
            }
            for (queue, index) in (0..3).flat_map(|queue| (0..13).map(move |index| (queue, index))) {
                prop_assert_eq!(clock.contains(CommandId { queue, index }), set.contains(&(queue, index)));
            }
            prop_assert!(clock.0.is_sorted_by(|a, b| a.1 < b.0));
        }
    }
}
