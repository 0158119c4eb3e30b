//! Vector clocks that a lock can pass on in constant time.
//!
//! Each holder of a lock adds one time to what the last knew. So the latest few times are kept beside the trie, which
//! spares most copies of its nodes, and successive versions form a *line*, on which a join is the later of the two.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use smallvec::SmallVec;

use super::clock::{Time, VectorClock};

const MAX_RECENT: usize = 12;

#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Version>>);

#[derive(Default)]
struct Version {
    line: u64,
    number: u64,
    /// Only one version can follow it on its line.
    has_successor: AtomicBool,
    trie: VectorClock,
    /// Times that are above the trie's, the latest last.
    recent: SmallVec<[(u64, Time); MAX_RECENT]>,
}

impl Version {
    fn get(&self, key: u64) -> Time {
        self.recent.iter().rev().find(|it| it.0 == key).map_or_else(|| self.trie.get(key), |it| it.1)
    }

    fn raise(&mut self, key: u64, time: Time) {
        if self.recent.len() == MAX_RECENT {
            self.recent.drain(..).for_each(|(key, time)| self.trie.raise(key, time));
        }
        self.recent.push((key, time));
    }
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the two are one version, and so are certainly equal.
    pub fn is_same(&self, other: &Clock) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Time {
        self.0.as_ref().map_or(0, |it| it.get(key))
    }

    /// Makes a key's time at least `time`.
    #[inline(always)]
    pub fn raise(&mut self, key: u64, time: Time) {
        if time > 0 && self.get(key) < time {
            self.next_version().raise(key, time);
        }
    }

    /// Makes it a version of its own, which may then learn more.
    fn next_version(&mut self) -> &mut Version {
        static LINES: AtomicU64 = AtomicU64::new(0);
        let continued = self.0.as_ref().filter(|it| !it.has_successor.swap(true, Ordering::Relaxed));
        let (line, number) = continued
            .map_or_else(|| (LINES.fetch_add(1, Ordering::Relaxed), 0), |it| (it.line, it.number + 1));
        let version = Arc::make_mut(self.0.get_or_insert_default());
        (version.line, version.number, version.has_successor) = (line, number, false.into());
        version
    }

    /// Does the join if one of the two is known to include the other.
    #[inline(always)]
    pub fn join_quickly(&mut self, other: &Clock) -> bool {
        match (&self.0, &other.0) {
            (Some(own), Some(theirs)) if own.line != theirs.line => return false,
            (Some(own), Some(theirs)) if own.number >= theirs.number => {}
            (_, Some(_)) => self.clone_from(other),
            (_, None) => {}
        }
        true
    }

    /// Makes each time at least the other clock's.
    pub fn join(&mut self, other: &Clock) {
        let (false, Some(own), Some(theirs)) = (self.join_quickly(other), &self.0, &other.0) else { return };
        let mut trie = own.trie.clone();
        trie.join(&theirs.trie);
        let includes =
            |a: &Version, b: &Version| trie.is_same(&a.trie) && b.recent.iter().all(|it| a.get(it.0) >= it.1);
        if includes(theirs, own) {
            self.clone_from(other);
        } else if !includes(own, theirs) {
            let version = self.next_version();
            version.trie = trie;
            for &(key, time) in std::mem::take(&mut version.recent).iter().chain(&theirs.recent) {
                if version.get(key) < time {
                    version.raise(key, time);
                }
            }
        }
    }
}

impl Clone for Version {
    fn clone(&self) -> Self {
        Self { trie: self.trie.clone(), recent: SmallVec::from_slice(&self.recent), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_agree_with_plain_arrays() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut pairs = vec![(Clock::default(), [0; 40]); 4];
            for _ in 0..200 {
                let (other, (clock, times)) =
                    (pairs[random.usize(..4)].clone(), &mut pairs[random.usize(..4)]);
                let (key, time) = (random.usize(..40), random.u32(..50));
                if random.u8(..3) > 0 {
                    drop(other);
                    clock.raise(key as u64 * 37, time);
                    times[key] = time.max(times[key]);
                } else {
                    clock.join(&other.0);
                    *times = std::array::from_fn(|key| times[key].max(other.1[key]));
                }
                assert!(
                    pairs
                        .iter()
                        .all(|(clock, times)| (0..40).all(|key| clock.get(key as u64 * 37) == times[key]))
                );
            }
        }
    }
}
