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
//! # Epochs and shadow memory
//!
//! An [epoch](epoch::Epoch) packs an access's work-group, work-item, barrier interval and site into 64 bits. The
//! first two rules need only compare two epochs, so there are no vector clocks. [Shadow memory](shadow) keeps two
//! epochs for each access class and each byte, chosen so that whatever races with any earlier access of the class
//! races with one of the two. So far the checker is exact. The third rule uses the scalar clocks of
//! [`happens_before`], which may miss a race but never report a false one.
//!
//! # Steps
//!
//! 1. [`static_analysis`] leaves out the accesses that cannot race, some by a [`disjointness`] proof.
//! 2. The [`observer`] gives each remaining access its epoch, and appends it to a [`log`].
//! 3. The thread that runs a group checks its local memory. The [`local_filter`] clears most barrier intervals,
//!    and the rest go to shadow memory.
//! 4. The logs of global memory are checked in the order of their packs, so findings do not depend on the number
//!    of threads. The [`first_touch`] bitmap defers shadow memory until some word is accessed twice.
//! 5. [`report`] turns conflicts into findings.

mod affine;
mod disjointness;
mod epoch;
mod first_touch;
mod happens_before;
mod local_filter;
mod log;
mod observer;
mod report;
mod shadow;
mod shadow_page;
mod static_analysis;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::epoch::EpochFormat;
use self::happens_before::SyncClocks;
use self::log::Logs;
use self::shadow::Conflicts;
use self::static_analysis::StaticAnalysis;
use crate::interpreter::observe::{Observer, PackObserver};
use crate::interpreter::run::Run;

pub struct RaceChecker<'a> {
    runs: &'a [Run<'a>],
    analysis: StaticAnalysis,
    format: EpochFormat,
    /// Whether unordered writes of one value count.
    uniform_writes: bool,
    logs: Logs,
    sync_clocks: Mutex<SyncClocks>,
    /// The conflicts found in local memory so far.
    local: Mutex<Conflicts>,
    /// Whether any access to local memory has got past the filter to shadow memory.
    has_used_local_shadow: AtomicBool,
    /// For each run: whether its first pack showed that its group-invariant accesses to local memory do not
    /// race.
    is_local_race_free: Vec<AtomicBool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> RaceChecker<'a> {
    /// Returns `None` if no two accesses of the launch can race.
    pub fn new(runs: &'a [Run<'a>], uniform_writes: bool) -> Option<Self> {
        let analysis = StaticAnalysis::new(runs)?;
        let format = EpochFormat::new(runs[0].range, analysis.sites.len(), analysis.needs_clocks());
        Some(Self {
            runs,
            analysis,
            format,
            uniform_writes,
            logs: Logs::default(),
            sync_clocks: Mutex::default(),
            local: Mutex::default(),
            has_used_local_shadow: false.into(),
            is_local_race_free: runs.iter().map(|_| false.into()).collect(),
        })
    }

    /// Whether every pack of a run makes the same accesses to local memory, so that checking the first is
    /// enough.
    pub fn has_group_invariant_accesses(&self, run: &Run<'_>) -> bool {
        self.analysis.sites.iter().any(|site| site.run == run.number && site.is_group_invariant)
    }

    /// If the filter cleared the first pack, it would clear the others too, since it ignores the values
    /// stored.
    pub fn first_pack_done(&self, run: &Run<'_>) {
        self.is_local_race_free[run.number]
            .store(!self.has_used_local_shadow.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    fn is_known_race_free(&self, run: &Run<'_>) -> bool {
        self.is_local_race_free[run.number].load(Ordering::Relaxed)
    }
}

impl Observer for RaceChecker<'_> {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        self.analysis.site_of(run, index).is_some_and(|site| {
            !(self.analysis.sites[site as usize].is_group_invariant && self.is_known_race_free(run))
        })
    }

    fn needs_one_thread(&self) -> bool {
        self.analysis.has_release_acquire
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        (self.analysis.checks_global || !self.is_known_race_free(run))
            .then(|| Box::new(observer::RaceObserver::new(self, run)) as _)
    }
}
