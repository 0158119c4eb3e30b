//! How launches are run and checked.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::Observers;

/// Everything that a user can choose about a launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// What to look for.
    pub checks: Checks,
    /// Whether unordered writes of one value count as a race.
    pub uniform_writes: bool,
    /// Whether to record which bytes of global memory the launch uses.
    pub records_footprint: bool,
    /// The most threads to use.
    pub threads: NonZeroUsize,
    /// Whether to run only the first and the last work-group.
    pub quick: bool,
    /// How long a launch may run before it is stopped and reported.
    pub timeout: Option<Duration>,
    /// The work-items in a full sub-group: a power of two, up to [`Self::MAX_SUB_GROUP_SIZE`].
    pub sub_group_size: u32,
    /// Which engine runs the kernel.
    pub engine: Engine,
    /// What to count.
    pub counting: Counting,
    /// Who hears what the kernel does.
    pub observers: Observers,
}

impl Options {
    /// The most work-items that a sub-group can hold.
    pub const MAX_SUB_GROUP_SIZE: u32 = 128;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            checks: Checks::ALL,
            uniform_writes: false,
            records_footprint: false,
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            quick: false,
            timeout: None,
            sub_group_size: 32,
            engine: Engine::Fast,
            counting: Counting::Off,
            observers: Observers::default(),
        }
    }
}

/// How much a launch counts for its [`Profile`](crate::profile::Profile).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// Nothing.
    Off,
    /// What each work-item does.
    WorkItems,
    /// Also what warps of so many do: a power of two, up to [`Options::MAX_SUB_GROUP_SIZE`].
    Warps(u32),
}

impl Counting {
    pub(crate) fn warp_size(self) -> u32 {
        match self {
            Self::Warps(size) => size.min(Options::MAX_SUB_GROUP_SIZE).next_power_of_two(),
            Self::Off | Self::WorkItems => 1,
        }
    }
}

/// The checkers whose findings are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checks {
    /// Bounds, null, alignment, access flags and division by zero. Turning it off only silences it: a bad
    /// access is still kept from the host's memory.
    pub memory: bool,
    /// Data races.
    pub races: bool,
    /// Barrier divergence and misuse of asynchronous copies.
    pub barriers: bool,
    /// Uses of uninitialised values.
    pub uninitialized: bool,
}

impl Checks {
    /// Every checker.
    pub const ALL: Checks = Checks { memory: true, races: true, barriers: true, uninitialized: true };
}

/// A way to run a kernel. All give the same results and findings for a kernel without races.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    /// Optimised, in batches, and as machine code where the processor allows.
    Fast,
    /// Like `Fast`, but it makes no machine code.
    Interpreted,
    /// Like `Interpreted`, with only the instructions that every processor of the architecture has.
    Portable,
    /// Unoptimised, one work-item at a time: the oracle for the others.
    Reference,
}
