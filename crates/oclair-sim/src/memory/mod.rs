//! Memory that kernels and the host share.

mod buffer;
pub(crate) mod raw;

pub use buffer::{Buffer, OutOfRange};
pub use raw::OutOfMemory;
