//! Finds the intervals that overlap a given one.

use std::collections::BTreeMap;
use std::ops::Range;

/// Names an entry. Intervals are grouped by the logarithm of their length, so that a search need not look
/// further back than a group's longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    group: u32,
    start: u64,
    /// How many entries were inserted before it.
    serial: u64,
}

pub(crate) struct IntervalIndex<T> {
    /// With each value is its interval's end.
    entries: BTreeMap<Key, (u64, T)>,
    /// A bit for each group that may have entries.
    groups: u64,
    inserted: u64,
}

impl<T> Default for IntervalIndex<T> {
    fn default() -> Self {
        Self::new()
    }
}

fn group_of(interval: &Range<u64>) -> u32 {
    (interval.end - interval.start).max(1).ilog2()
}

impl<T> IntervalIndex<T> {
    pub const fn new() -> Self {
        Self { entries: BTreeMap::new(), groups: 0, inserted: 0 }
    }

    pub fn insert(&mut self, interval: Range<u64>, value: T) -> Key {
        let key = Key { group: group_of(&interval), start: interval.start, serial: self.inserted };
        self.groups = if self.entries.is_empty() { 0 } else { self.groups } | 1 << key.group;
        self.inserted += 1;
        self.entries.insert(key, (interval.end, value));
        key
    }

    pub fn remove(&mut self, key: Key) -> Option<T> {
        self.entries.remove(&key).map(|(_, value)| value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.entries.retain(|_, (_, value)| keep(value));
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.values().map(|(_, value)| value)
    }

    pub fn overlapping(&self, interval: Range<u64>) -> impl Iterator<Item = (Key, &T)> {
        let Range { start, end } = interval;
        let groups = (0..u64::BITS).filter(|group| self.groups >> group & 1 == 1);
        let candidates = groups.flat_map(move |group| {
            let at = |start| Key { group, start, serial: 0 };
            self.entries.range(at(start.saturating_sub(u64::MAX >> (63 - group)))..at(end))
        });
        candidates.filter(move |(_, entry)| entry.0 > start).map(|(&key, (_, value))| (key, value))
    }

    /// The entries with the same start and about the same length, the latest first.
    pub fn like(&self, interval: Range<u64>) -> impl Iterator<Item = (Key, &T)> {
        let at = |serial| Key { group: group_of(&interval), start: interval.start, serial };
        self.entries.range(at(0)..at(u64::MAX)).rev().map(|(&key, (_, value))| (key, value))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn intervals() -> impl Strategy<Value = Range<u64>> {
        (0..300u64, 1..300u64, 0..8u32)
            .prop_map(|(start, len, shift): (u64, u64, u32)| start..start + (len >> shift).max(1))
    }

    proptest! {
        #[test]
        fn it_finds_what_a_scan_finds(all in vec(intervals(), 0..40), wanted in intervals()) {
            let mut index = IntervalIndex::new();
            all.iter().enumerate().for_each(|(number, it)| _ = index.insert(it.clone(), number));
            let scan = (0..all.len()).filter(|&k| all[k].start < wanted.end && wanted.start < all[k].end);
            let found = index.overlapping(wanted.clone()).map(|(_, &number)| number);
            prop_assert_eq!(found.collect::<BTreeSet<_>>(), scan.collect::<BTreeSet<_>>());
        }
    }
}
