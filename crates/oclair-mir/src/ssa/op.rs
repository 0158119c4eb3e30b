//! The operations of the MIR.

use oclair_ir::{self as ir, AtomicOp, Collective, Scalar};

use super::TracePoint;
use super::{Object, Primitive, RegionId, SiteId, VariableId};
use crate::scalar::Intrinsic;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u64),
    /// A zero that counts as uninitialised.
    Uninit(Object),
    /// The number of a region.
    Region(RegionId),
    Input(Input),
    LocalId(u8),
    GroupId(u8),

    /// A parameter of its block.
    Parameter,
    Get(VariableId),
    Set(VariableId),

    Primitive(Primitive),
    Intrinsic(Intrinsic),
    /// The device address at which a region starts.
    RegionAddress,
    /// The region that a device address belongs to.
    FindRegion,
    /// Whether a region lies in this address space.
    RegionIsIn(ir::AddressSpace),
    /// Something about the image that a region holds.
    ImageQuery(ImageQuery),

    /// Takes a [place](access_operand). Its results are the [`Op::Component`]s that follow it.
    Load(Access),
    /// One component of a load.
    Component(u8),
    /// Takes a [place](access_operand), then each component.
    Store(Access),
    /// Takes a [place](access_operand), then the operands of [`ir::Builtin::Atomic`] after its pointer.
    Atomic(Access, AtomicOp, Scalar),
    /// Reports a defect wherever its first operand is true. The others serve to word the finding.
    Check(Defect, SiteId),
    /// A branch of the source is taken by its first operand, where the second is true.
    BranchUse(SiteId),
    /// A private region's declaration is reached, so it is uninitialised again.
    Declare,
    /// A point that a whole group passes together, with equal operands.
    Collective(CollectiveOp, SiteId),
    /// Takes the operands of [`ir::Builtin::Fence`].
    Fence,
    /// Takes the address of the format, then each component of each argument. The number says which of the
    /// MIR's `printfs` it is.
    Printf(u32),
    /// Only for the debugger: a statement starts. It counts in the lanes where its operand is true.
    Statement(SiteId),
    /// Tells watchers that the active lanes pass a point of the source.
    Trace(TracePoint),

    /// Its operand as each lane last saw it, for use after a loop that lanes leave at different times.
    LiveOut,
    /// A uniform value, repeated over a chunk of lanes.
    Splat,
    /// `base + constant + extend(index + bias) * scale`, worked out by the access that uses it. Its operands
    /// are `base`, and unless it is uniform `index` and `bias`. Only the index varies.
    Address(Addressing),
}

impl Op {
    /// Whether it has no operands, and one value in a lane throughout a launch.
    pub fn is_leaf(self) -> bool {
        matches!(self, Op::Constant(_) | Op::Uninit(_) | Op::Region(_) | Op::Input(_) | Op::LocalId(_))
    }

    /// Whether its result depends on its operands alone, so that it can be moved, shared or dropped.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Primitive(_)
                | Intrinsic(_)
                | RegionAddress
                | FindRegion
                | RegionIsIn(_)
                | ImageQuery(_)
                | Splat
                | GroupId(_)
        )
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        use Op::*;
        match self {
            Load(access) => access.kind != AccessKind::Shadow,
            _ => matches!(
                self,
                Store(_)
                    | Atomic(..)
                    | Check(..)
                    | BranchUse(_)
                    | Declare
                    | Collective(..)
                    | Fence
                    | Printf(_)
                    | Trace(_)
                    | Statement(_)
                    | Set(_)
            ),
        }
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, ..) => Some(access),
            _ => None,
        }
    }
}

/// A value that is known when a launch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// So many bytes, at an offset in a parameter's value.
    Argument {
        parameter: u32,
        offset: u8,
        size: u8,
    },
    GlobalSize(u8),
    GlobalOffset(u8),
    GroupCount(u8),
}

/// Something that a kernel's code asks of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageQuery {
    Size(u8),
    Pitch(u8),
    Format,
    ChannelOrder,
    ChannelType,
    HoldsIntegers,
    BorderAlpha,
}

/// The positions of the operands that every access starts with.
pub mod access_operand {
    pub const REGION: usize = 0;
    /// Bytes from the start of the region.
    pub const OFFSET: usize = 1;
    /// Whether the access leaves the inner array that its pointer is confined to.
    pub const LEAVES_SUBOBJECT: usize = 2;
    /// That array, as a [`Subobject`](super::Window), and the offset in it. They serve only to word a finding.
    pub const SUBOBJECT: usize = 3;
    pub const SUBOBJECT_OFFSET: usize = 4;
    pub const LEN: usize = 5;
}

/// How the inner array that a pointer is confined to is packed into 64 bits: its id plus one in the low
/// bits, and above them the bytes that may be accessed. Zero means that the pointer is not confined.
pub struct Subobject;

impl Subobject {
    pub const ID_BITS: u32 = 24;

    pub fn pack(array: ir::InnerArrayId, size: u64) -> u64 {
        size.min(u64::MAX >> Self::ID_BITS) << Self::ID_BITS | (array.index() as u64 + 1)
    }

    /// The array, and the bytes that may be accessed: none if the array itself lies out of bounds.
    pub fn unpack(bits: u64) -> Option<(ir::InnerArrayId, u64)> {
        let index = (bits % (1 << Self::ID_BITS)).checked_sub(1)?;
        Some((ir::Id::new(index as usize), bits >> Self::ID_BITS))
    }
}

/// An access to `count` components of `size` bytes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub site: SiteId,
    pub size: u8,
    pub count: u8,
    pub align: u32,
    pub kind: AccessKind,
}

impl Access {
    pub fn bytes(self) -> usize {
        usize::from(self.size) * usize::from(self.count)
    }
}

/// Why an access is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessKind {
    Plain,
    /// A load that may be waiting for another work-item.
    Volatile,
    /// Part of the copy of a record or an array.
    Bytes,
    /// A work-item's share of an asynchronous copy.
    GroupCopy,
    /// To the shadow of the region. It is never a fault, and nobody watches it.
    Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Defect {
    DivisionByZero,
    /// These three come with the region that the value stems from.
    UninitBranch,
    UninitAddress,
    UninitStore {
        may_be_copy: bool,
    },
    /// Not a defect, but a clue: something uninitialised from one region is stored in another.
    UninitPropagated,
    /// Comes with the image's region and the coordinates.
    OutsideImage {
        writes: bool,
    },
    /// Integer colours for an image of floating-point ones, or the reverse. Comes with the image's region.
    WrongColourType,
    /// A broadcast from a work-item that the group does not have. Comes with its ids.
    NoSuchWorkItem(Collective),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CollectiveOp {
    /// Its first operand has the fence flags in its low bits, and above them the source of a broadcast.
    Barrier(Collective),
    /// Its first operand is the copy's event, then come its arguments and the size of an element.
    AsyncCopy,
    /// Waits for the event that is its first operand.
    WaitEvent,
}

impl CollectiveOp {
    pub const FENCE_BITS: u64 = 8;

    /// How many of its operands come before the counts of loops' turns.
    pub fn arguments(self) -> usize {
        if self == CollectiveOp::AsyncCopy { 7 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Addressing {
    pub constant: u64,
    pub scale: u64,
    /// Whether a 32-bit index is extended by its sign.
    pub is_signed: bool,
    /// `extend(index + bias) * scale` is known to be a multiple of two to this power.
    pub zeros: u8,
}
