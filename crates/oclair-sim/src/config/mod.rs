//! The plain data that configures a launch: its ND-range, checks and engine, and the device's limits.

pub mod limits;
mod nd_range;

pub use self::nd_range::NdRange;

/// How much a launch counts for its [`Profile`](oclair_report::profile::Profile).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    /// Nothing.
    Off,
    /// What each work-item does.
    WorkItems,
    /// Also what warps of this size do: a power of two, up to the largest sub-group size.
    Warps(u32),
}

impl Counting {
    /// The work-items that issue together, which is 1 unless warps are modelled.
    pub fn warp_size(self) -> u32 {
        match self {
            Self::Warps(size) => size.min(limits::MAX_SUB_GROUP_SIZE).next_power_of_two(),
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
    /// Overflow, and built-in functions that are called outside their conditions.
    pub arithmetic: bool,
    /// Operations that make a NaN or an infinity from finite values.
    pub nan: bool,
    /// The host program's use of memory and events. It is the driver that checks those.
    pub host: bool,
}

impl Checks {
    /// Every checker. The search for NaNs is not one of them, since right programs make NaNs too.
    pub const ALL: Checks = Checks {
        memory: true,
        races: true,
        barriers: true,
        uninitialized: true,
        arithmetic: true,
        nan: false,
        host: true,
    };
    /// No checker.
    pub const NONE: Checks = Checks {
        memory: false,
        races: false,
        barriers: false,
        uninitialized: false,
        arithmetic: false,
        nan: false,
        host: false,
    };
}

/// A way to run a kernel. All give the same results and findings for a kernel without races.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Engine {
    /// Optimised, in batches, and JIT-compiled where the processor allows.
    Fast,
    /// Like `Fast`, with vectors of 256 bits even where the processor has AVX-512.
    Avx2,
    /// Like `Fast`, without the JIT.
    Interpreted,
    /// Like `Interpreted`, with only the instructions that every processor of the architecture has.
    Portable,
    /// Unoptimised, one work-item at a time: the oracle for the others.
    Reference,
}
