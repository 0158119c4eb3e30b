//! Schedules: in which order work-items run, where the results of atomics could tell.

use oclair_mir::analysis::{Influence, SharedAtomic, YieldPoint};
use rustc_hash::FxHashSet;

/// Which schedule a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scheduling {
    /// Whatever the threads make of it.
    Free,
    /// Work-items take turns at the atomics that decide who does what.
    RoundRobin,
    /// They take turns at nearly every atomic, in an order that a seed picks.
    Seeded,
}

/// What a kernel's atomics ask of its schedule.
#[derive(Debug, Default)]
pub struct Schedule {
    /// The most that an atomic decides, of all and of those on global memory.
    pub influence: Influence,
    pub global_influence: Influence,
    pub is_seeded: bool,
    pub yield_points: FxHashSet<YieldPoint>,
}

impl Schedule {
    pub fn new(scheduling: Scheduling, atomics: &[SharedAtomic]) -> Self {
        let influence = atomics.iter().map(|it| it.influence).max().unwrap_or_default();
        let global = atomics.iter().filter(|it| it.is_global);
        let is_seeded = scheduling == Scheduling::Seeded && influence != Influence::None;
        let yields = |it: &&SharedAtomic| match is_seeded {
            // To yield just before releasing a lock would only keep all others spinning.
            true => !it.only_stores,
            // A group's batches share out what a local atomic deals, unless a loop lets the first come back for more.
            false => it.influence == Influence::Work && (it.is_global || it.is_in_loop),
        };
        Self {
            influence,
            global_influence: global.map(|it| it.influence).max().unwrap_or_default(),
            is_seeded,
            yield_points: atomics.iter().filter(yields).map(|it| it.yield_point).collect(),
        }
    }

    /// Whether packs take turns.
    pub fn interleaves_packs(&self) -> bool {
        self.is_seeded || self.global_influence == Influence::Work
    }
}
