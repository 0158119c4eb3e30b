//! Reads and writes the client's Direct3D 11 resources.
//!
//! A device's immediate context is for one thread at a time, so it is used only inside the client's own calls.

#[cfg(not(windows))]
mod absent;
#[cfg(windows)]
mod formats;
#[cfg(windows)]
mod resources;

use oclair_sim::image::Format;

#[cfg(not(windows))]
pub(crate) use self::absent::{Device, Subresource};
#[cfg(windows)]
pub(crate) use self::resources::{Device, Subresource};

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// A buffer has none.
    pub format: Option<Format>,
    /// In pixels. A buffer's is in bytes.
    pub size: [usize; 3],
}
