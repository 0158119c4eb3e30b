//! Orders that come from atomics and fences: locks, flags, and "the last group finishes up".
//!
//! An atomic write publishes what its work-item did before its last fence, and what its group did before
//! their last barrier. Whoever then looks at that location knows of everything published up to that time,
//! through whatever location. One number thus stands in for a vector clock: it can only know too much.

use rustc_hash::FxHashMap;

use super::Races;
use super::plan::Class;
use super::stamp::{Format, Stamp};

/// Counts atomic writes and barriers. Zero is before the first.
pub type Time = u64;

#[derive(Default)]
pub struct Clocks {
    now: Time,
    /// When each atomic location was last written.
    locations: FxHashMap<Location, Time>,
    /// By whether it is for local memory.
    published: FxHashMap<(bool, Owner), History>,
    /// For each space, the last thing published. A group's work-items mostly publish the same.
    latest: [(Owner, u64); 2],
}

/// A group, or one of its work-items.
type Owner = (u64, Option<u64>);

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
    pub fn advance(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    pub fn look_at(&self, location: Location) -> Time {
        self.locations.get(&location).copied().unwrap_or(0)
    }

    pub fn write(&mut self, location: Location) -> Time {
        let now = self.advance();
        self.locations.insert(location, now);
        now
    }

    /// Publishes, as of some time, what came before the fence and the barrier that a stamp follows.
    pub fn publish(&mut self, format: &Format, is_local: bool, stamp: Stamp, time: Time) {
        for (owner, counter) in owners(format, stamp).into_iter().filter(|&(_, counter)| counter > 0) {
            if std::mem::replace(&mut self.latest[usize::from(is_local)], (owner, counter))
                != (owner, counter)
            {
                self.published.entry((is_local, owner)).or_default().publish(counter, time);
            }
        }
    }

    /// Whether an access had been published by the time `known`. An atomic write publishes itself too.
    pub fn covers(&self, races: &Races<'_>, is_local: bool, stamp: Stamp, known: Time) -> bool {
        let format = &races.format;
        let is_atomic = races.plan.sites[format.site.get(stamp) as usize].class == Class::AtomicWrite;
        let is_covered = |(owner, counter): (Owner, u64)| {
            let counter = counter.saturating_sub(is_atomic.into());
            self.published.get(&(is_local, owner)).is_some_and(|it| it.covers(counter, known))
        };
        known > 0
            && (format.tick.is_spent(stamp)
                || format.epoch.is_spent(stamp)
                || owners(format, stamp).into_iter().any(is_covered))
    }
}

/// A stamp's group with its count of barriers, and its work-item with its tick.
fn owners(format: &Format, stamp: Stamp) -> [(Owner, u64); 2] {
    let group = format.group.get(stamp);
    [
        ((group, None), format.epoch.get(stamp)),
        ((group, Some(format.item.get(stamp))), format.tick.get(stamp)),
    ]
}
