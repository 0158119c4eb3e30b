//! Which commands are bound to finish before which, whatever order they happened to run in.

use std::sync::Arc;

use smallvec::SmallVec;

/// Names a command within its context: the queue, and how many commands that queue had before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub queue: u64,
    pub index: u64,
}

impl Stamp {
    pub fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }
}

/// A set of commands, as sorted runs that do not touch. An in-order queue never needs more than one run, so
/// this is a vector clock that also serves out-of-order queues.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(SmallVec<[(Stamp, Stamp); 2]>);

impl Clock {
    pub fn insert(&mut self, stamp: Stamp) {
        self.insert_run(stamp, stamp.next());
    }

    pub fn join(&mut self, other: &Clock) {
        other.0.iter().for_each(|&(start, end)| self.insert_run(start, end));
    }

    fn insert_run(&mut self, start: Stamp, end: Stamp) {
        let first = self.0.partition_point(|run| run.1 < start);
        let past = self.0.partition_point(|run| run.0 <= end);
        if first == past {
            self.0.insert(first, (start, end));
        } else {
            self.0[first] = (start.min(self.0[first].0), end.max(self.0[past - 1].1));
            self.0.drain(first + 1..past);
        }
    }

    pub fn contains(&self, stamp: Stamp) -> bool {
        self.0.get(self.0.partition_point(|run| run.1 <= stamp)).is_some_and(|run| run.0 <= stamp)
    }
}

/// A running command's place among the others of its context.
pub(crate) struct Order {
    pub stamp: Stamp,
    /// Whether the context has several queues, or this command's queue is out of order.
    pub(super) may_overlap: bool,
    /// What its queue and its events order it after.
    pub(super) after: Clock,
    /// What the host had seen finish when it started. The driver cannot see how host threads order each
    /// other, so they count as one: that can hide a race, but never makes one up.
    pub(super) seen_by_host: Arc<Clock>,
}

impl Order {
    /// Whether `earlier` finishes before this command starts on every device.
    pub fn follows(&self, earlier: Stamp) -> bool {
        self.after.contains(earlier) || self.seen_by_host.contains(earlier)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_clock_is_a_set(parts in vec(vec((0..3u64, 0..12u64), 0..12), 0..5)) {
            let (mut clock, mut set) = (Clock::default(), BTreeSet::new());
            for part in parts {
                let mut other = Clock::default();
                part.iter().for_each(|&(queue, index)| other.insert(Stamp { queue, index }));
                clock.join(&other);
                set.extend(part);
            }
            for (queue, index) in (0..3).flat_map(|queue| (0..13).map(move |index| (queue, index))) {
                prop_assert_eq!(clock.contains(Stamp { queue, index }), set.contains(&(queue, index)));
            }
            prop_assert!(clock.0.is_sorted_by(|a, b| a.1 < b.0));
        }
    }
}
