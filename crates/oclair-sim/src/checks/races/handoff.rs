//! Orders that come from atomics and fences: locks, flags, and "the last group finishes up".
//!
//! An atomic write publishes what its work-item did before its last fence, and what its group did before
//! their last barrier. Whoever then looks at that location knows of everything published up to that time,
//! through whatever location. One number thus stands in for a vector clock: it can only know too much.

use rustc_hash::FxHashMap;

use super::stamp::{Format, Stamp};

/// Counts publications. Zero is before the first.
pub type Time = u64;

#[derive(Default)]
pub struct Clocks {
    now: Time,
    /// When each atomic location was last written.
    locations: FxHashMap<Location, Time>,
    /// By address space and by group or work-item.
    published: FxHashMap<(bool, Stamp), History>,
}

/// The last two values of a counter that were published: each with a time by which accesses before it were.
/// Older ones fold into the first, which makes them seem earlier.
#[derive(Clone, Copy, Default)]
struct History([(u64, Time); 2]);

impl History {
    fn publish(&mut self, counter: u64, now: Time) {
        let [older, newer] = self.0;
        if counter > newer.0 {
            self.0 = [(newer.0, if older.0 == 0 { newer.1 } else { older.1 }), (counter, now)];
        }
    }

    fn covers(&self, counter: u64, known: Time) -> bool {
        self.0.iter().any(|&(published, time)| counter < published && time <= known)
    }
}

/// A location in local memory is told apart by its group.
pub type Location = (u64, u64);

impl Clocks {
    pub fn look_at(&self, location: Location) -> Time {
        self.locations.get(&location).copied().unwrap_or(0)
    }

    pub fn write(&mut self, location: Location) {
        self.now += 1;
        self.locations.insert(location, self.now);
    }

    /// Publishes, as of the last write, what came before the fence and the barrier that a stamp follows.
    pub fn publish(&mut self, format: &Format, is_local: bool, stamp: Stamp) {
        for (owner, counter) in owners(format, stamp).into_iter().filter(|&(_, counter)| counter > 0) {
            self.published.entry((is_local, owner)).or_default().publish(counter, self.now);
        }
    }

    /// Whether an access had been published by the time `known`.
    pub fn covers(&self, format: &Format, is_local: bool, stamp: Stamp, known: Time) -> bool {
        let is_covered = |(owner, counter)| {
            self.published.get(&(is_local, owner)).is_some_and(|it| it.covers(counter, known))
        };
        known > 0
            && (format.tick.is_spent(stamp)
                || format.epoch.is_spent(stamp)
                || owners(format, stamp).into_iter().any(is_covered))
    }
}

/// A stamp's group with its count of barriers, and its work-item with its tick.
fn owners(format: &Format, stamp: Stamp) -> [(Stamp, u64); 2] {
    let group = stamp & format.group.mask;
    [(group, format.epoch.get(stamp)), (group | stamp & format.item.mask | 1, format.tick.get(stamp))]
}
