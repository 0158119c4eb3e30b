//! Data races within a launch, by the memory model and not by the order in which work-items happened to run.
//!
//! Two accesses are ordered if one work-item made both, or one group made them on either side of a barrier
//! that names their address space. So a [`Stamp`] of 64 bits says all that matters of an access, and two
//! well-chosen stamps can stand for all the accesses of a class to a byte. That is exact. Hand-offs through
//! atomics add the clocks of [`handoff`], which may miss a race but never invent one.
//!
//! Local memory is checked by the thread that runs its group, behind a [`screen`]. Accesses to global memory are logged, and the
//! logs are checked in the order of the groups, so the findings are the same on any number of threads.

mod affine;
mod apart;
mod handoff;
mod log;
mod page;
mod plan;
mod screen;
mod shadow;
mod stamp;
mod watch;
mod words;

use std::sync::{Mutex, MutexGuard, PoisonError};

use self::handoff::Clocks;
use self::log::Logs;
pub use self::plan::Class;
use self::plan::Plan;
use self::shadow::Conflicts;
use self::stamp::Format;
use crate::engine::observe::{Observer, Watcher};
use crate::engine::run::Run;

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
        })
    }
}

impl Observer for Races<'_> {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        self.plan.site_of(run, index).is_some()
    }

    fn needs_one_thread(&self) -> bool {
        self.plan.has_handoffs
    }

    fn watcher<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn Watcher + 'a>> {
        Some(Box::new(watch::Watch::new(self, run)))
    }
}
