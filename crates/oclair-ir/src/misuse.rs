//! The ways to call a built-in function outside the conditions that the specification gives it.

use strum::{Display, EnumIter};

/// A condition that a call breaks. Each comes with the operands that its comment names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Misuse {
    /// A factor of `mul24` or `mad24` has more than 24 bits.
    WideFactor,
    /// The minimum of `clamp` is above its maximum.
    ClampBounds,
    /// The first edge of `smoothstep` is not below its second, or its third operand is a NaN.
    Smoothstep,
    /// The angle of `half_sin`, `half_cos` or `half_tan` is beyond 2¹⁶.
    LargeAngle,
    /// The sum of squares in `fast_normalize` overflows.
    LongVector,
    /// The sampler of an integer read has a linear filter.
    FilteredIntegers,
    /// The sampler of a read at integer coordinates normalises, filters or repeats.
    IntegerCoordinates,
    /// The sampler repeats coordinates that are not normalised.
    UnnormalisedRepeat,
    /// A coordinate is a NaN or infinite.
    NonFiniteCoordinate,
    /// Signed colours for an image of unsigned ones.
    SignedColour,
    /// Unsigned colours for an image of signed ones.
    UnsignedColour,
    /// The source of a broadcast differs from that of the group's first work-item.
    BroadcastSources,
    /// An argument that must be the same in a whole sub-group differs from that of its first active work-item.
    NonUniformArgument,
    /// A cluster size is no power of two, or is greater than the largest size of a sub-group.
    ClusterSize,
    /// The address of a block read or write, or the x coordinate of a block write, lacks an alignment.
    BlockAlignment,
    /// A sub-group of this size, less than the largest size, makes a block read or write.
    PartialBlock,
    /// The offset and the count of a bit field pass the number of bits in its type.
    BitField,
    /// The order of an atomic load releases.
    LoadOrder,
    /// The order of an atomic store acquires.
    StoreOrder,
    /// The order on failure of a compare-and-swap releases, or is stronger than its order on success.
    FailureOrder,
    /// The number is no memory order.
    UnknownOrder,
    /// The number is no memory scope.
    UnknownScope,
    /// Work-item scope, on anything but a fence for images.
    WorkItemScope,
    /// The scope of a work-group barrier for images is neither the work-group nor the device.
    ImageBarrierScope,
    /// The flags of a barrier or a fence have a bit that names no memory.
    UnknownFlags,
    /// A fence has no flags.
    EmptyFence,
    /// An asynchronous copy has a stride of zero.
    ZeroStride,
    /// The format of `printf` is invalid, or does not match the arguments.
    PrintfFormat,
}
