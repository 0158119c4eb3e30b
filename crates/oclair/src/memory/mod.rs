//! Buffers, and the other kinds of memory that a kernel sees as a pointer.

mod allocation;
mod array;
mod buffer;
mod map;
mod options;
mod pinned;
mod pool;
mod region;
mod staging;
mod svm;
mod transfer;
mod untyped;

pub(crate) use allocation::{Allocation, Reservation, byte_size, zeroed_vec};
pub use array::Array;
pub use buffer::{Access, Buffer, Exclusive, Owned, Shared, View, ViewMut, Writable};
pub use map::{Mapped, MappedMut};
pub(crate) use map::{MappedObject, Mapping};
pub use options::BufferOptions;
pub use pinned::{HostMemory, Pinned};
pub use pool::Pool;
pub use region::{Rect, Region};
pub(crate) use staging::{SpareBlocks, Staging};
pub use svm::Svm;
pub(crate) use untyped::UntypedBuffer;
