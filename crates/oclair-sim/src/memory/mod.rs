//! Memory that kernels and the host share.

mod addresses;
mod buffer;
pub mod image;
pub mod raw;
mod snapshot;
mod uninit;

pub use buffer::{Buffer, OutOfRange};
pub use raw::OutOfMemory;
pub use snapshot::{Snapshot, zeros};

/// Objects lie this far apart on the device, so that a stray pointer is still nearest to its own.
pub(crate) const SPACING: u64 = 1 << 40;

/// Below this lie the host's addresses, and from it on the private and local objects of a launch.
pub(crate) const FIRST_LAUNCH_ADDRESS: u64 = 1 << 58;

const FIRST_BUFFER_ADDRESS: u64 = 1 << 60;
