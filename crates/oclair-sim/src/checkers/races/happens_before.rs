//! Happens-before edges from release and acquire, as used by locks, flags and "the last group finishes"
//! reductions.
//!
//! An atomic write releases what its work-item did before its last fence, and what its group did before its
//! last barrier. An atomic that reads the location acquires everything released up to the time of that write,
//! through any location. So one scalar time replaces a vector clock. It over-approximates happens-before,
//! which can hide a race but cannot invent one.

use rustc_hash::FxHashMap;

use super::RaceChecker;
use super::epoch::{Epoch, EpochFormat};
use crate::checkers::access_class::AccessClass;

/// A logical time, advanced by each atomic write and barrier. Zero is before the first.
pub type Time = u64;

#[derive(Default)]
pub struct SyncClocks {
    now: Time,
    /// When each atomic location was last written.
    locations: FxHashMap<Location, Time>,
    /// What each owner has released. The flag is true for local memory.
    released: FxHashMap<(bool, Owner), ReleaseHistory>,
    /// The last release in each address space, to skip repeats: a group's work-items mostly release the same.
    latest: [(Owner, u64); 2],
}

/// A group, or one of its work-items.
type Owner = (u64, Option<u64>);

/// An owner's last two releases: the value of its counter, and the time by which earlier accesses were
/// released. Older releases are merged into the first, which makes them seem earlier than they were.
#[derive(Clone, Copy, Default)]
struct ReleaseHistory([(u64, Time); 2]);

impl ReleaseHistory {
    fn release(&mut self, counter: u64, now: Time) {
        let [older, newer] = self.0;
        if counter > newer.0 {
            self.0 = [(newer.0, if older.0 == 0 { newer.1 } else { older.1 }), (counter, now)];
        }
    }

    fn covers(&self, counter: u64, acquired: Time) -> bool {
        self.0.iter().any(|&(released, time)| counter < released && time <= acquired)
    }
}

/// The owning group (zero for global memory) and the address.
pub type Location = (u64, u64);

impl SyncClocks {
    pub fn advance(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    pub fn acquire(&self, location: Location) -> Time {
        self.locations.get(&location).copied().unwrap_or(0)
    }

    pub fn write(&mut self, location: Location) -> Time {
        let now = self.advance();
        self.locations.insert(location, now);
        now
    }

    /// Releases, at `time`, the accesses before the last fence and the last barrier of `epoch`.
    pub fn release(&mut self, format: &EpochFormat, is_local: bool, epoch: Epoch, time: Time) {
        for (owner, counter) in owners(format, epoch).into_iter().filter(|&(_, counter)| counter > 0) {
            if std::mem::replace(&mut self.latest[usize::from(is_local)], (owner, counter))
                != (owner, counter)
            {
                self.released.entry((is_local, owner)).or_default().release(counter, time);
            }
        }
    }

    /// Whether the access at `epoch` had been released by the time `acquired`. An atomic write also releases
    /// itself.
    pub fn happens_before(
        &self,
        checker: &RaceChecker<'_>,
        is_local: bool,
        epoch: Epoch,
        acquired: Time,
    ) -> bool {
        let format = &checker.format;
        let is_atomic =
            checker.analysis.sites[format.site.get(epoch) as usize].class == AccessClass::AtomicWrite;
        let is_covered = |(owner, counter): (Owner, u64)| {
            let counter = counter.saturating_sub(is_atomic.into());
            self.released.get(&(is_local, owner)).is_some_and(|it| it.covers(counter, acquired))
        };
        acquired > 0
            && (format.clock.is_saturated(epoch)
                || format.interval.is_saturated(epoch)
                || owners(format, epoch).into_iter().any(is_covered))
    }
}

/// An epoch's group with its barrier interval, and its work-item with its clock.
fn owners(format: &EpochFormat, epoch: Epoch) -> [(Owner, u64); 2] {
    let group = format.group.get(epoch);
    [
        ((group, None), format.interval.get(epoch)),
        ((group, Some(format.item.get(epoch))), format.clock.get(epoch)),
    ]
}
