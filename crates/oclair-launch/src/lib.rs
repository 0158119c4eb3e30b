//! Loads programs and launches their kernels: what goes into a launch, and what comes out.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! A [`Program`] wraps an IR module. [`Kernel::launch`] lowers a kernel to MIR, optimises it and generates
//! interpreter code, which is cached by its specialisation key. `oclair-sim` runs that code and checks it.
//! `docs/architecture.md` explains each step.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod explore;
#[doc(hidden)]
pub mod launcher;
mod options;
mod program;
mod rerun;
mod saved_memory;
mod size_estimate;
mod trace;

use oclair_report::Finding;
use oclair_report::profile::Profile;

pub use self::launcher::{DebugHook, Launch};
pub use self::options::Options;
pub use self::program::{Kernel, Program};
pub use self::trace::Observers;
use oclair_sim::checkers::footprint::Footprint;
use oclair_sim::memory::Buffer;
use oclair_sim::memory::image::Image;

/// What the host passes for one kernel parameter.
#[derive(Clone, Debug)]
pub enum Argument {
    /// The bytes of a scalar, vector, struct or union; for a sampler, its bits as a `uint`.
    Value(Vec<u8>),
    /// A `global` or `constant` pointer to the start of a buffer.
    Buffer(Buffer),
    /// A `global` or `constant` pointer to the byte at an offset in a buffer.
    Inside(Buffer, u64),
    /// An image.
    Image(Image),
    /// A null `global` or `constant` pointer.
    Null,
    /// A `local` pointer to so many bytes.
    Local(u64),
}

impl Argument {
    /// The memory that it gives the kernel.
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) | Self::Inside(buffer, _) | Self::Image(Image { buffer, .. }) => {
                Some(buffer)
            }
            Self::Value(_) | Self::Null | Self::Local(_) => None,
        }
    }
}

/// What a launch reports. Its other results are in its buffers.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What the kernel did wrong, merged and sorted.
    pub findings: Vec<Finding>,
    /// What it printed with `printf`.
    pub printed: Vec<u8>,
    /// What it did, if that was counted.
    pub profile: Option<Profile>,
    /// The bytes that it used, if the options ask for them.
    pub footprint: Footprint,
}
