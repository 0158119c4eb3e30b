//! MIR's operations.

use oclair_ir::{self as ir, AtomicOp, Collective, Misuse, Reduction, Scalar};

use super::{Calculation, Object, Primitive, RegionId, SiteId, TracePoint, VariableId};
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

    /// A parameter of its block: the equivalent of a phi node.
    Parameter,
    /// Reads a variable. SSA form has neither this nor [`Op::Set`].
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

    /// Takes a [pointer](access_operand). Its results are the [`Op::Component`]s that follow it.
    Load(Access),
    /// One component of a load.
    Component(u8),
    /// Takes a [pointer](access_operand), then each component.
    Store(Access),
    /// Takes a [pointer](access_operand), then the operands of [`ir::Builtin::Atomic`] after its pointer.
    Atomic(Access, AtomicOp, Scalar),
    /// Reports a defect wherever its first operand is true. The others are details for the finding.
    Check(Defect, SiteId),
    /// The source branches on its first operand, in the lanes where the second is true. The `uninit` pass
    /// turns it into a check.
    BranchUse(SiteId),
    /// A private region's declaration is reached, so it is uninitialised again.
    Declare,
    /// A barrier or a group copy. Every work-item of the group must reach it with equal operands.
    Collective(CollectiveOp, SiteId),
    /// Combines the operands of the work-items of a sub-group that run it together. So it must stay in its block.
    SubGroup(SubGroupOp),
    /// Takes the operands of [`ir::Builtin::Fence`].
    Fence,
    /// Takes the address of the format, then each component of each argument. The number says which of the
    /// MIR's `printfs` it is.
    Printf(u32),
    /// Only for the debugger: a statement starts. It counts in the lanes where its operand is true.
    Statement(SiteId),
    /// Tells observers that the active lanes pass a point of the source.
    Trace(TracePoint),

    /// Its operand as each lane last saw it, for use after a loop with a divergent exit.
    LiveOut,
    /// A uniform value, repeated over a chunk of lanes.
    Splat,
    /// `base + constant + extend(index + bias) * scale`, computed by the access that uses it. Its operands
    /// are `base`, `index` and `bias`. Only the index may vary between lanes.
    Address(Addressing),
}

/// The order operand of a compare-and-swap has its order on failure from this bit up.
pub const FAILURE_ORDER_SHIFT: u32 = 8;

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
                    | SubGroup(SubGroupOp::Reconverge)
                    | Fence
                    | Printf(_)
                    | Trace(_)
                    | Statement(_)
                    | Set(_)
            ),
        }
    }

    /// Whether it is a check of a calculation's result, or a test for overflow. Passes leave these out of their
    /// estimates of cost, so that code keeps its shape when it is checked.
    pub fn checks_result(self) -> bool {
        match self {
            Op::Primitive(primitive) => primitive.tested_for_overflow().is_some(),
            _ => matches!(self, Op::Check(Defect::Overflow(..) | Defect::NotFinite(..), _)),
        }
    }

    /// Its place in the source, if it can cause a finding or a stop.
    pub fn site(self) -> Option<SiteId> {
        match self {
            Op::Check(_, site) | Op::BranchUse(site) | Op::Collective(_, site) | Op::Statement(site) => {
                Some(site)
            }
            _ => self.access().map(|access| access.site),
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

/// A property of an image.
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
    /// That array, as a [`Subobject`](super::Subobject), and the offset in it. Only findings use them.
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AccessKind {
    Plain,
    /// A load that may be waiting for another work-item.
    Volatile,
    /// Part of the copy of a record or an array.
    Aggregate,
    /// A work-item's share of an asynchronous copy.
    GroupCopy,
    /// Part of a copy onto itself: how a store to several components treats the rest of the vector.
    Rewrite,
    /// A load that an optimiser may have added. It is never a fault, and no observer sees it.
    Speculated,
    /// To the shadow of the region. It is never a fault, and no observer sees it.
    Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Defect {
    DivisionByZero,
    Unreachable,
    /// The result does not fit this integer type. This and the next come with the result, then the operands.
    Overflow(Calculation, Scalar),
    /// The result, of this type, is a NaN or an infinity although the operands are finite.
    NotFinite(Calculation, Scalar),
    /// This and the next three come with the region that the uninitialised value originates in.
    UninitBranch,
    UninitCompareExchange,
    UninitAddress,
    UninitStore {
        may_be_copy: bool,
    },
    /// Not a defect: records that an uninitialised value from one region is stored in another.
    UninitPropagated {
        /// Whether it may be the result of arithmetic, and so no plain copy.
        is_computed: bool,
    },
    /// Comes with the image's region and the coordinates.
    OutsideImage {
        writes: bool,
    },
    /// Integer colours for an image of floating-point ones, or the reverse. Comes with the image's region.
    WrongColourType,
    /// A broadcast from a work-item that the group does not have. Comes with its ids.
    NoSuchWorkItem(Collective),
    /// An access to a variable whose block or function has ended.
    Dangling {
        object: Object,
        writes: bool,
    },
    /// An access that needs more alignment than its object is declared to have.
    Underaligned {
        object: Object,
        declared: u32,
        needed: u32,
    },
    /// Comes with up to three operands of this type.
    Misuse(Misuse, Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CollectiveOp {
    /// Its first operand has the fence flags in its low bits, and then any memory scope.
    Barrier(Collective),
    /// Its first operand is the copy's event, then come its arguments and the size of an element.
    AsyncCopy,
    /// Waits for the event that is its first operand.
    WaitEvent,
}

impl CollectiveOp {
    pub const SCOPE_SHIFT: u32 = 4;

    /// How many of its operands come before the iteration counts of the enclosing loops.
    pub fn arguments(self) -> usize {
        if self == CollectiveOp::AsyncCopy { 7 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroupOp {
    /// Takes a value and a local id in the sub-group. Gives that work-item's value, or zero if it is not active.
    Shuffle,
    /// Takes a `bool`, and gives this word of 32 bits of the mask of the work-items in which that is true.
    Ballot(u8),
    /// Takes a number of 32 or 64 bits and a cluster size. Combines the numbers of each cluster, in the order of the ids.
    Reduce(Reduction, Scalar),
    /// Takes a number, and combines those of the work-items up to this one.
    InclusiveScan(Reduction, Scalar),
    /// The same without the work-item's own. It then takes the result for the first.
    ExclusiveScan(Reduction, Scalar),
    /// Ends an iteration of a loop that has other sub-group operations. No work-item may start the next one before the
    /// rest have finished this.
    Reconverge,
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
