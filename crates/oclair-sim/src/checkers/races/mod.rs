//! Data races within a launch, by the memory model and not by the order in which work-items happened to run.
//!
//! Two accesses are ordered if one work-item made both, or one group made them on either side of a barrier
//! that names their address space. So a [`Stamp`] of 64 bits says all that matters of an access, and two
//! well-chosen stamps can stand for all the accesses of a class to a byte. That is exact. Hand-offs through
//! atomics add the clocks of [`handoff`], which may miss a race but never invent one.
//!
//! Local memory is checked by the thread that runs its group, behind a [`screen`]. Accesses to global memory are
//! logged, and the logs are checked in the order of the groups, so the findings are the same on any number of threads.

mod affine;
mod apart;
mod firsts;
mod handoff;
mod log;
mod page;
mod plan;
mod screen;
mod shadow;
mod stamp;
mod watch;
mod words;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::handoff::Clocks;
use self::log::Logs;
pub use self::plan::Class;
use self::plan::Plan;
use self::shadow::Conflicts;
use self::stamp::Format;
use crate::interpreter::observe::{Observer, PackObserver};
use crate::interpreter::run::Run;

pub struct Races<'a> {
    runs: &'a [Run<'a>],
    plan: Plan,
    format: Format,
    /// Whether unordered writes of one value count.
    uniform_writes: bool,
    logs: Logs,
    clocks: Mutex<Clocks>,
    /// What the packs have found in local memory.
    local: Mutex<Conflicts>,
    /// Whether any access to local memory has needed more than the screen.
    has_doubts: AtomicBool,
    /// For each run: whether its first pack has cleared the accesses that all its packs repeat.
    are_repeats_cleared: Vec<AtomicBool>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Races<'a> {
    /// Gives `None` if no two accesses of the launch can race.
    pub fn new(runs: &'a [Run<'a>], uniform_writes: bool) -> Option<Self> {
        let plan = Plan::new(runs)?;
        let format = Format::new(runs[0].range, plan.sites.len(), plan.needs_ticks());
        Some(Self {
            runs,
            plan,
            format,
            uniform_writes,
            logs: Logs::default(),
            clocks: Mutex::default(),
            local: Mutex::default(),
            has_doubts: false.into(),
            are_repeats_cleared: runs.iter().map(|_| false.into()).collect(),
        })
    }

    /// Whether a run's first pack can show that none of its packs races in local memory.
    pub fn learns_from_first_pack(&self, run: &Run<'_>) -> bool {
        self.plan.sites.iter().any(|site| site.run == run.number && site.repeats)
    }

    /// The screen does not look at values, so it would clear the other packs as it did that one.
    pub fn learn_from_first_pack(&self, run: &Run<'_>) {
        self.are_repeats_cleared[run.number]
            .store(!self.has_doubts.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    fn has_cleared_repeats(&self, run: &Run<'_>) -> bool {
        self.are_repeats_cleared[run.number].load(Ordering::Relaxed)
    }
}

impl Observer for Races<'_> {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        self.plan
            .site_of(run, index)
            .is_some_and(|site| !(self.plan.sites[site as usize].repeats && self.has_cleared_repeats(run)))
    }

    fn needs_one_thread(&self) -> bool {
        self.plan.has_handoffs
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        (self.plan.watches_global || !self.has_cleared_repeats(run))
            .then(|| Box::new(watch::Watch::new(self, run)) as _)
    }
}
