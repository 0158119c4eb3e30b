//! Pairs of accesses that race.

use oclair_mir::ssa::Scope;
pub use oclair_report::RaceCause as Cause;
use rustc_hash::FxHashMap;

use super::epoch::{Epoch, EpochFormat};

#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub earlier: Epoch,
    pub later: Epoch,
    pub cause: Cause,
    pub is_local: bool,
    pub region: u32,
    pub address: u64,
    /// Orders the conflicts of one group.
    sequence: u64,
    pub count: u64,
    /// The greatest distance between the two work-items, over all that are counted.
    pub widest: Scope,
}

impl Conflict {
    pub fn new(
        [earlier, later]: [Epoch; 2],
        cause: Cause,
        is_local: bool,
        region: u32,
        address: u64,
    ) -> Self {
        Self {
            earlier,
            later,
            cause,
            is_local,
            region,
            address,
            sequence: 0,
            count: 1,
            widest: Scope::WorkItem,
        }
    }

    pub fn rank(&self, format: &EpochFormat) -> impl Ord + use<> {
        (
            format.group.get(self.later),
            self.is_local,
            self.sequence,
            format.item.get(self.later),
            self.address,
        )
    }
}

/// For each pair of sites and each cause, the first conflict of the lowest group.
#[derive(Debug, Default)]
pub struct Conflicts {
    first: FxHashMap<([u64; 2], Cause), Conflict>,
    found: u64,
}

impl Conflicts {
    /// Adds a conflict that has just been found.
    pub fn add_new(&mut self, format: &EpochFormat, conflict: Conflict) {
        self.found += 1;
        self.add_at(format, conflict, self.found, 1);
    }

    /// Adds a conflict that several lanes have, at this place among the accesses of their group.
    pub fn add_at(&mut self, format: &EpochFormat, conflict: Conflict, sequence: u64, count: u64) {
        let widest = format.distance(conflict.earlier, conflict.later);
        self.add(format, Conflict { sequence, widest, count, ..conflict });
    }

    pub fn is_empty(&self) -> bool {
        self.first.is_empty()
    }

    pub fn merge(&mut self, format: &EpochFormat, other: Conflicts) {
        other.into_conflicts().for_each(|conflict| self.add(format, conflict));
    }

    fn add(&mut self, format: &EpochFormat, conflict: Conflict) {
        let sites = [conflict.earlier, conflict.later].map(|epoch| format.site.get(epoch));
        let known = self.first.entry((sites, conflict.cause)).or_insert(Conflict { count: 0, ..conflict });
        *known = Conflict {
            count: known.count + conflict.count,
            widest: known.widest.max(conflict.widest),
            ..std::cmp::min_by_key(*known, conflict, |it| it.rank(format))
        };
    }

    pub fn into_conflicts(self) -> impl Iterator<Item = Conflict> {
        self.first.into_values()
    }
}
