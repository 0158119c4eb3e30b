//! The data race checker: a happens-before detector with shadow memory, in the style of FastTrack.
//!
//! # Happens-before
//!
//! Two accesses to a byte race if their [classes](super::access_class) conflict and neither happens before the
//! other. That is decided by the memory model, not by the order in which the work-items ran. One access
//! happens before a later one if:
//!
//! - the same work-item made both;
//! - the same work-group made both, with a barrier on their address space between them; or
//! - a release after the first synchronises with an acquire before the second.
//!
//! # Two shadow memories
//!
//! An [epoch](epoch::Epoch) packs an access's work-group, work-item, barrier interval and site into 64 bits. The
//! first two rules need only compare two epochs. Where they are all that orders a memory, [shadow memory](shadow) keeps
//! two [stamps](stamp) for each access class and each cell, chosen so that whatever races with any earlier access of the
//! class races with one of the two. Release and acquire, narrow scopes, sub-group barriers and images that are read and
//! written need [`vector_clocks`] instead, which are slower. Both are exact.
//!
//! # Steps
//!
//! 1. [`static_analysis`] leaves out the accesses that cannot race, some by [`proofs`], and picks the
//!    shadow memory for global and for local memory.
//! 2. The [`observer`] appends each remaining access to a [`log`], or passes it to the vector clocks.
//! 3. The thread that runs a group checks its local memory at once. The logs of global memory go to the [`shards`] in
//!    the order of their packs, so findings do not depend on the number of threads.
//! 4. [`report`] turns the conflicts into findings.

mod conflict;
mod epoch;
mod fast_paths;
mod lanes;
mod log;
mod memo;
mod observer;
mod planes;
mod proofs;
mod report;
mod shadow;
mod shards;
mod stamp;
mod static_analysis;
mod targets;
mod vector_clocks;

pub use self::vector_clocks::VectorClock;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use oclair_mir::ssa::Scope;

use self::conflict::Conflicts;
use self::epoch::EpochFormat;
use self::shards::Shards;
use self::stamp::StampFormat;
use self::static_analysis::StaticAnalysis;
use self::vector_clocks::MemoryState;
use super::CheckerOptions;
use crate::interpreter::mask::CHUNK;
use crate::interpreter::observe::{Observer, PackObserver};
use crate::interpreter::run::Run;
use crate::interpreter::stopwatch::Activity;
use crate::memory::OutOfMemory;

/// One thread at a time uses the vector clocks of global memory, so more gain only if few work-items need them.
const MIN_ITEMS_PER_CLOCKED_ACCESS: u64 = 16;

pub struct RaceChecker<'a> {
    runs: &'a [Run<'a>],
    analysis: StaticAnalysis,
    format: EpochFormat,
    options: CheckerOptions,
    /// The shadow of global memory, if its accesses are logged.
    shards: Option<Shards>,
    /// Global memory, as the vector clocks see it.
    clocked_global: Mutex<MemoryState>,
    /// The conflicts found in local memory so far.
    local: Mutex<Conflicts>,
    /// Whether only their values have kept writes to local memory from racing.
    has_shared_local_writes: AtomicBool,
    failure: OnceLock<OutOfMemory>,
    has_conflicts: AtomicBool,
    /// How many accesses to global memory the vector clocks have followed.
    clocked_lanes: AtomicU64,
    /// How many accesses, fences and barriers of work-items they have followed in all.
    clock_steps: AtomicU64,
    /// Held while an atomic is made and observed, if the vector clocks of different groups depend on each other.
    atomic_order: Option<Mutex<()>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> RaceChecker<'a> {
    /// Returns `None` if no two accesses of the launch can race.
    pub fn new(runs: &'a [Run<'a>], options: CheckerOptions) -> Option<Self> {
        let analysis = StaticAnalysis::new(runs, options.uniform_writes)?;
        let sub_group_size = runs[0].code.key.mir.sub_group_size;
        let format =
            EpochFormat::new(runs[0].range, analysis.sites.len(), sub_group_size, options.assume_lockstep);
        let shards = analysis.logs_global().then(|| {
            let stamps = StampFormat::global(&format, options.uniform_writes, analysis.has_global_intervals);
            let is_parallel = !analysis.needs_one_thread();
            let threads = if is_parallel { runs[0].packs().min(options.threads as u64) } else { 1 };
            // Consecutive groups have consecutive stamps, if they cannot differ in their count of barriers.
            let layout = runs[0].code.layout;
            let rise_evenly = layout.has_several_groups()
                && layout.group_stride < CHUNK
                && layout.group_stride.is_power_of_two()
                && !analysis.has_global_intervals
                && runs.len() == 1
                && runs[0].groups() == runs[0].range.groups().iter().product::<u64>();
            Shards::new(&analysis.targets.all[0], stamps, rise_evenly.then_some(layout.group_stride), threads)
        });
        Some(Self {
            runs,
            atomic_order: analysis.orders_groups().then(Mutex::default),
            has_conflicts: false.into(),
            clocked_lanes: 0.into(),
            clock_steps: 0.into(),
            analysis,
            format,
            options,
            shards,
            failure: OnceLock::new(),
            clocked_global: Mutex::new(MemoryState::new(format)),
            local: Mutex::default(),
            has_shared_local_writes: false.into(),
        })
    }

    /// Whether every pack of a run makes the same accesses to local memory, so that checking the first is
    /// enough, and no earlier launch has done that.
    pub fn needs_sample(&self, run: &Run<'_>) -> bool {
        !self.is_known_race_free(run)
            && self.analysis.sites.iter().any(|site| site.run == run.number && site.is_group_invariant)
    }

    /// If the first pack has no race, the others have none either, unless that depends on values which may differ.
    pub fn first_pack_done(&self, run: &Run<'_>) {
        let mut sites = self.analysis.sites.iter().filter(|it| it.run == run.number && it.is_group_invariant);
        let are_alike = !self.has_shared_local_writes.load(Ordering::Relaxed)
            || sites.all(|site| !run.code.accesses[site.index].info.stores_group_values);
        if are_alike && lock(&self.local).is_empty() && !run.was_stopped() {
            self.analysis.memo.is_local_race_free[run.number].store(true, Ordering::Relaxed);
        }
    }

    /// The number of a run's pack among those of the launch.
    fn number_of(&self, run: &Run<'_>, pack: u64) -> u64 {
        self.runs[..run.number].iter().map(Run::packs).sum::<u64>() + pack
    }

    /// Stops waiting for the packs before this one. No pack is running.
    pub fn skip_to(&self, run: &Run<'_>, pack: u64) {
        self.shards.iter().for_each(|shards| shards.skip_to(self, self.number_of(run, pack)));
    }

    fn note_conflict(&self) {
        if !self.has_conflicts.load(Ordering::Relaxed) {
            self.has_conflicts.store(true, Ordering::Relaxed);
        }
    }

    /// Stops the launch, whose accesses can no longer be checked.
    #[cold]
    fn fail(&self, cause: OutOfMemory) {
        self.failure.get_or_init(|| cause);
        self.runs[0].is_stopped.store(true, Ordering::Relaxed);
    }

    pub fn failure(&self) -> Option<OutOfMemory> {
        self.failure.get().copied()
    }

    /// Work-items that are no further apart than this cannot race.
    fn lockstep_scope(&self) -> Scope {
        if self.options.assume_lockstep { Scope::SubGroup } else { Scope::WorkItem }
    }

    fn is_known_race_free(&self, run: &Run<'_>) -> bool {
        self.analysis.memo.is_local_race_free[run.number].load(Ordering::Relaxed)
    }
}

impl Observer for RaceChecker<'_> {
    fn activity(&self) -> Option<Activity> {
        Some(Activity::Races)
    }

    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        self.analysis.site_of(run, index).is_some_and(|site| {
            !(self.analysis.sites[site as usize].is_group_invariant && self.is_known_race_free(run))
        })
    }

    fn needs_one_thread(&self) -> bool {
        self.analysis.needs_one_thread()
    }

    fn allows_more_threads(&self, started_items: u64) -> bool {
        !self.has_conflicts.load(Ordering::Relaxed)
            && self.clocked_lanes.load(Ordering::Relaxed) * MIN_ITEMS_PER_CLOCKED_ACCESS <= started_items
    }

    fn atomic_order(&self) -> Option<&Mutex<()>> {
        self.atomic_order.as_ref()
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        (self.analysis.logs_global() || self.analysis.clocked_memories != 0 || !self.is_known_race_free(run))
            .then(|| Box::new(observer::RaceObserver::new(self, run)) as _)
    }
}
