//! Memory that kernels and the host share.

mod addresses;
mod buffer;
mod host_writes;
pub mod image;
pub mod raw;
mod snapshot;
mod uninit;

pub use buffer::{Buffer, Inaccessible, OutOfRange};
pub use raw::OutOfMemory;
pub use snapshot::{Snapshot, zeros};

/// Objects lie this far apart on the device, so that a stray pointer is still nearest to its own.
pub(crate) const SPACING: u64 = 1 << 40;

/// How far outside a shared allocation a pointer still counts as its own. These lie among the host's objects,
/// so anything further is more likely a pointer to one of those, or to freed memory.
pub const MAX_SVM_DISTANCE: u64 = 4096;

/// Below this lie the host's addresses, and from it on the private and local objects of a launch.
pub(crate) const FIRST_LAUNCH_ADDRESS: u64 = 1 << 58;

const FIRST_BUFFER_ADDRESS: u64 = 1 << 60;
