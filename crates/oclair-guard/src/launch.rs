//! What the host knows of a launch.

use oclair_ir::Access;

/// The work-items of a launch. Axes beyond `dimensions` have the offset 0 and the sizes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// 1, 2 or 3.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The global size.
    pub global: [u64; 3],
    /// The local size, unless the driver chooses it.
    pub local: Option<[u64; 3]>,
}

/// An allocation of shared virtual memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// Where it starts.
    pub address: u64,
    /// Its size in bytes.
    pub size: u64,
    /// What a kernel may do with it.
    pub access: Access,
}

impl Allocation {
    /// For a device that shares all of the host's memory, whose allocations the host cannot list.
    pub const EVERYTHING: Self = Self { address: 4096, size: 1 << 57, access: Access::ReadWrite };
}

/// What a kernel's parameter is set to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument<'a> {
    /// The bytes of a number or a struct.
    Value(&'a [u8]),
    /// A buffer. A sub-buffer has its own size, and its own flags or else its parent's.
    Buffer {
        /// Its size in bytes.
        size: u64,
        /// What its flags let a kernel do.
        access: Access,
        /// With `CL_MEM_USE_HOST_PTR`, the address of its first byte, which may be less aligned than a buffer is.
        host_address: Option<u64>,
    },
    /// A pointer to shared virtual memory.
    Svm {
        /// The address.
        pointer: u64,
        /// What it points into, or just past. If there is nothing, an allocation of no bytes at `pointer`.
        allocation: Allocation,
    },
    /// A null buffer or pointer.
    Null,
    /// So many bytes of local memory.
    Local(u64),
    /// An image. The kernel asks for its size itself.
    Image,
    /// A sampler, as the bits of [`oclair_ir::sampler`].
    Sampler(u32),
}

/// A launch that is about to be enqueued.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Its work-items.
    pub range: NdRange,
    /// One for each of the kernel's own parameters.
    pub arguments: &'a [Argument<'a>],
    /// What it may reach through pointers in memory, besides its arguments. These do not overlap. They are looked at
    /// only if [`Kernel::follows_pointers`](crate::Kernel::follows_pointers).
    pub indirect: &'a [Allocation],
}

/// The memory that a pointer argument may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// The bytes before the pointer.
    pub before: u64,
    /// The bytes from the pointer on.
    pub after: u64,
    pub access: Access,
    /// As much of the pointer's address as tells its alignment.
    pub address: u64,
}

impl Argument<'_> {
    /// `None` for null, and for what is no pointer.
    pub(crate) fn extent(&self) -> Option<Extent> {
        let whole = |after, access, address| Some(Extent { before: 0, after, access, address });
        match *self {
            Self::Buffer { size, access, host_address } => whole(size, access, host_address.unwrap_or(0)),
            Self::Local(size) => whole(size, Access::ReadWrite, 0),
            Self::Svm { pointer, allocation: Allocation { address, size, access } } => {
                match pointer.checked_sub(address).filter(|&before| before <= size) {
                    Some(before) => Some(Extent { before, after: size - before, access, address: pointer }),
                    None => whole(0, access, pointer),
                }
            }
            Self::Value(_) | Self::Null | Self::Image | Self::Sampler(_) => None,
        }
    }
}
