//! How launches are run and checked.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use crate::DebugHook;
use crate::trace::Observers;
use oclair_sim::checkers::CheckerOptions;
use oclair_sim::interpreter::schedule::Scheduling;
use oclair_sim::interpreter::stopwatch::Stopwatch;
use oclair_sim::{Checks, Counting, Engine, limits};

/// Everything that a user can choose about a launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// What to look for.
    pub checks: Checks,
    /// Whether unordered writes of one value count as a race.
    pub uniform_writes: bool,
    /// Whether the work-items of a sub-group are taken to run in lockstep, so that they cannot race with each other.
    pub assume_lockstep: bool,
    /// Picks the schedule of a launch in which atomics decide who does what. Zero is the default schedule.
    pub seed: u64,
    /// How many schedules to run such a launch under, each from the same memory.
    pub explore: NonZeroUsize,
    /// Whether to record which bytes of global memory the launch uses.
    pub records_footprint: bool,
    /// The most threads to use.
    pub threads: NonZeroUsize,
    /// Whether to run only the first and the last work-group.
    pub quick: bool,
    /// If there are more work-groups than this, only a block of at most so many at the start runs, and the last one.
    pub max_groups: u64,
    /// How long a launch may run before it is stopped and reported.
    pub timeout: Option<Duration>,
    /// The work-items in a full sub-group: a power of two, up to [`Self::MAX_SUB_GROUP_SIZE`].
    pub sub_group_size: u32,
    /// Which engine runs the kernel.
    pub engine: Engine,
    /// What to count.
    pub counting: Counting,
    /// The user's observers, which receive the kernel's events.
    pub observers: Observers,
    /// What times the parts of the launch.
    pub stopwatch: Option<Arc<Stopwatch>>,
    /// The debugger to hand each launch over to.
    pub debugger: Option<Arc<dyn DebugHook>>,
}

impl Options {
    /// The most work-items that a sub-group can hold.
    pub const MAX_SUB_GROUP_SIZE: u32 = limits::MAX_SUB_GROUP_SIZE;

    pub(crate) fn is_sub_group_size(size: u32) -> bool {
        size.is_power_of_two() && size <= Self::MAX_SUB_GROUP_SIZE
    }

    pub(crate) fn scheduling(&self) -> Scheduling {
        match self.seed {
            0 if self.checks.races || self.explore.get() > 1 => Scheduling::RoundRobin,
            0 => Scheduling::Free,
            _ => Scheduling::Seeded,
        }
    }

    /// The part that the checkers need.
    pub fn for_checkers(&self) -> CheckerOptions {
        let Self { checks, uniform_writes, assume_lockstep, records_footprint, .. } = *self;
        CheckerOptions {
            checks,
            uniform_writes,
            assume_lockstep,
            records_footprint,
            threads: self.threads.get(),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: Checks::ALL,
            uniform_writes: false,
            assume_lockstep: false,
            seed: 0,
            explore: NonZeroUsize::MIN,
            records_footprint: false,
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            quick: false,
            max_groups: u64::MAX,
            timeout: None,
            sub_group_size: 32,
            engine: Engine::Fast,
            counting: Counting::Off,
            observers: Observers::default(),
            stopwatch: None,
            debugger: None,
        }
    }
}
