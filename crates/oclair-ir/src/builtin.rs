//! The built-in functions, which the device provides.
//!
//! Each means what the OpenCL C function of its name means. The front end has chosen the overload and
//! splatted scalar arguments, so `max(int4, int)` arrives with two `int4`. Functions that plain
//! instructions express (`convert_`, `as_`, `vload`, `vstore`) are not here.

#![allow(missing_docs)]

use strum::{Display, EnumIter};

use crate::{AddressSpace, ImageShape};

/// A built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Takes a `uint` dimension if the source function does, and gives a `ulong` or a `uint` as it does.
    WorkItem(WorkItemFn),
    /// A `native_` or `half_` function arrives as the precise one, unless it has a range of its own.
    Math(MathFn),
    /// Takes the source function's arguments, its output pointer last.
    MathWithOutput(MathOutputFn),
    Integer(IntegerFn),
    /// Takes the source function's arguments, so the offset and the count of a field are `uint` scalars.
    Bit(BitFn),
    /// Takes the source function's arguments.
    Media(MediaFn),
    Common(CommonFn),
    Geometric(GeometricFn),
    /// Gives what the source function does: a test is an `int` 0 or 1 for a scalar, and for a vector
    /// 0 or -1 in signed integers of the argument's size.
    Relational(RelationalFn),
    /// `shuffle` with two operands, and `shuffle2` with three.
    Shuffle,
    /// Takes a pointer, the operands of [`AtomicOp`], a `uint` [`memory_order`] and a `uint`
    /// [`memory_scope`]. A compare-and-swap then takes the order that it has when it fails. Gives the old value,
    /// or nothing for a store.
    Atomic(AtomicOp),
    /// Takes `uint` [`fence`] flags, and perhaps a [`memory_scope`].
    Barrier(Collective),
    /// Takes `uint` [`fence`] flags, a [`memory_order`] and a [`memory_scope`].
    Fence,
    /// Takes a destination, a source, a `ulong` count, the `ulong` strides of the destination and the
    /// source in elements, and an event. Gives an event.
    AsyncCopy {
        element_size: u32,
    },
    /// Takes an `int` count and a pointer to events.
    WaitEvents,
    /// Takes a pointer to the format, then the arguments after C's default promotions (which leave vectors
    /// alone). Gives an `int`.
    Printf,
    /// Takes an image and what [`ImageFn`] says.
    Image(ImageFn, ImageShape),
    /// Takes the source function's arguments. The value of a broadcast may be a vector.
    Group(GroupFn, Collective),
    /// Takes a number, and gives one of its type. A clustered reduction then takes a `uint` cluster size.
    GroupArithmetic(Participants, GroupOperation, Reduction),
    /// Takes the source function's arguments, and gives what it does. Any number or vector can be moved.
    SubGroup(SubGroupFn),
    /// Takes a pointer, and gives a `bool` that says whether it points into this space.
    PointsInto(AddressSpace),
}

/// Declares a family whose members display under their OpenCL names.
macro_rules! family {
    ($(#[$attribute:meta])* $name:ident { $($members:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
        #[strum(serialize_all = "snake_case")]
        $(#[$attribute])*
        pub enum $name { $($members)* }
    };
}

family! {
    /// The ids of a work-item, and the sizes of its range.
    #[strum(prefix = "get_")]
    WorkItemFn {
        WorkDim, GlobalSize, GlobalId, GlobalOffset, LocalSize, EnqueuedLocalSize, LocalId, NumGroups, GroupId,
        GlobalLinearId, LocalLinearId,
        SubGroupSize, MaxSubGroupSize, NumSubGroups, EnqueuedNumSubGroups, SubGroupId, SubGroupLocalId,
    }
}

family! {
    /// Floating-point functions of each component. `Ldexp`, `Pown` and `Rootn` take an `int` second, `Ilogb`
    /// gives one, and `Nan` takes an unsigned integer of the result's size.
    MathFn {
        Acos, Acosh, Acospi, Asin, Asinh, Asinpi, Atan, Atan2, Atanh, Atanpi, Atan2pi, Cbrt, Ceil, Copysign,
        Cos, Cosh, Cospi, Divide, Erf, Erfc, Exp, Exp2, Exp10, Expm1, Fabs, Fdim, Floor, Fma, Fmax, Fmin, Fmod,
        Hypot, Ilogb, Ldexp, Lgamma, Log, Log2, Log10, Log1p, Logb, Mad, Maxmag, Minmag, Nan, Nextafter, Pow,
        Pown, Powr, Recip, Remainder, Rint, Rootn, Round, Rsqrt, Sin, Sinh, Sinpi, Sqrt, Tan, Tanh, Tanpi,
        Tgamma, Trunc, HalfCos, HalfSin, HalfTan,
    }
}

family! {
    /// Floating-point functions that store a second result.
    MathOutputFn { Fract, Frexp, LgammaR, Modf, Remquo, Sincos }
}

family! {
    /// Integer functions of each component.
    IntegerFn {
        Abs, AbsDiff, AddSat, Hadd, Rhadd, Clamp, Clz, Ctz, MadHi, MadSat, Max, Min, MulHi, Rotate, SubSat,
        Upsample, Popcount, Mad24, Mul24,
    }
}

family! {
    /// The extended bit operations, on each component.
    BitFn { BitfieldInsert, BitfieldExtractSigned, BitfieldExtractUnsigned, BitReverse }
}

family! {
    /// The functions of `cl_amd_media_ops` and `cl_amd_media_ops2`. All but `Pack` and `Sad4` work on each component.
    #[strum(prefix = "amd_")]
    MediaFn {
        Pack, Unpack0, Unpack1, Unpack2, Unpack3, Bitalign, Bytealign, Lerp, Sad, Sad4, Sadhi,
        Msad, Qsad, Mqsad, Sadw, Sadd, Bfm, Bfe, Median3, Min3, Max3,
    }
}

family! {
    /// OpenCL's "common" floating-point functions of each component.
    CommonFn { Clamp, Degrees, Max, Min, Mix, Radians, Step, Smoothstep, Sign }
}

family! {
    /// Functions of whole vectors.
    GeometricFn { Cross, Dot, Distance, Length, Normalize, FastDistance, FastLength, FastNormalize }
}

family! {
    /// Tests and selections.
    RelationalFn {
        Isequal, Isnotequal, Isgreater, Isgreaterequal, Isless, Islessequal, Islessgreater, Isfinite, Isinf,
        Isnan, Isnormal, Isordered, Isunordered, Signbit, Any, All, Bitselect, Select,
    }
}

family! {
    /// An atomic access to 32 or 64 bits. `Load` has no operand, `CompareExchange` has the expected
    /// and the new value, and the rest have one. `atomic_inc` and `atomic_dec` add and subtract 1. All but the
    /// bitwise ones also take floats.
    AtomicOp { Load, Store, Exchange, CompareExchange, Add, Sub, And, Or, Xor, Min, Max }
}

/// Gives a family of functions the number of operands that each takes, which is 1 unless listed.
macro_rules! arities {
    ($family:ident: $($count:literal => $($member:ident)*;)*) => {
        impl $family {
            /// How many operands it takes.
            pub const fn arity(self) -> usize {
                match self {
                    $($(Self::$member)|* => $count,)*
                    _ => 1,
                }
            }
        }
    };
}

arities! { MathFn:
    2 => Atan2 Atan2pi Copysign Divide Fdim Fmax Fmin Fmod Hypot Ldexp Maxmag Minmag Nextafter Pow Pown Powr
        Remainder Rootn;
    3 => Fma Mad;
}
arities! { IntegerFn:
    2 => AbsDiff AddSat Hadd Rhadd Max Min MulHi Rotate SubSat Upsample Mul24;
    3 => Clamp MadHi MadSat Mad24;
}
arities! { BitFn: 3 => BitfieldExtractSigned BitfieldExtractUnsigned; 4 => BitfieldInsert; }
arities! { MediaFn:
    2 => Bfm;
    3 => Bitalign Bytealign Lerp Sad Sad4 Sadhi Msad Qsad Mqsad Sadw Sadd Bfe Median3 Min3 Max3;
}
arities! { CommonFn: 2 => Max Min Step; 3 => Clamp Mix Smoothstep; }
arities! { GeometricFn: 2 => Cross Dot Distance FastDistance; }
arities! { RelationalFn:
    2 => Isequal Isnotequal Isgreater Isgreaterequal Isless Islessequal Islessgreater Isordered Isunordered;
    3 => Bitselect Select;
}

impl AtomicOp {
    /// How many operands come between the pointer and the order.
    pub const fn value_count(self) -> usize {
        match self {
            Self::Load => 0,
            Self::CompareExchange => 2,
            _ => 1,
        }
    }
}

family! {
    /// The work-items that take part in a barrier or a [`GroupFn`].
    Collective { WorkGroup, SubGroup }
}

family! {
    /// Image access. `Read` takes coordinates, `Sample` a sampler and coordinates, and `Write` coordinates
    /// and a colour. The colour's type tells `read_imagef` from `read_imagei`. Queries take nothing more.
    ImageFn { Read, Sample, Write, Width, Height, Depth, Dim, ArraySize, ChannelDataType, ChannelOrder }
}

family! {
    /// Functions that every work-item of a group must call together.
    GroupFn { All, Any, Broadcast }
}

family! {
    /// Whose values a reduction or a scan combines: those of a whole group, all of which must call it, or those of the
    /// work-items of a sub-group that are active.
    Participants { WorkGroup, SubGroup, SubGroupNonUniform }
}

impl From<Collective> for Participants {
    fn from(group: Collective) -> Self {
        match group {
            Collective::WorkGroup => Self::WorkGroup,
            Collective::SubGroup => Self::SubGroup,
        }
    }
}

family! {
    /// Which of a group's values each work-item gets combined. Only [`Participants::SubGroupNonUniform`] has clusters.
    GroupOperation { Reduce, ScanInclusive, ScanExclusive, ClusteredReduce }
}

family! {
    /// How a reduction or a scan combines two values. The bitwise ones take integers, and the logical ones take an
    /// `int` and give 0 or 1.
    Reduction { Add, Mul, Min, Max, And, Or, Xor, LogicalAnd, LogicalOr, LogicalXor }
}

family! {
    /// The other functions of sub-groups, from the `cl_khr_subgroup_` extensions and `cl_intel_subgroups`. A predicate
    /// is an `int`, a ballot is a `uint4`, and an index is a `uint`, except for the `int` distance of a rotation.
    ///
    /// A block read takes a pointer, or a 2D image and an `int2`. A block write then takes its data. The type of the data
    /// tells the suffix of their names, as in `intel_sub_group_block_read_us4`.
    SubGroupFn {
        Elect, NonUniformAll, NonUniformAny, NonUniformAllEqual, NonUniformBroadcast, BroadcastFirst,
        Ballot, InverseBallot, BallotBitExtract, BallotBitCount, BallotInclusiveScan, BallotExclusiveScan,
        BallotFindLsb, BallotFindMsb, EqMask, GeMask, GtMask, LeMask, LtMask,
        Shuffle, ShuffleXor, ShuffleUp, ShuffleDown, Rotate, ClusteredRotate,
        IntelShuffle, IntelShuffleXor, IntelShuffleUp, IntelShuffleDown, IntelBlockRead, IntelBlockWrite,
    }
}

/// The bits that say which memory a barrier or a fence orders.
pub mod fence {
    pub const LOCAL: u32 = 1;
    pub const GLOBAL: u32 = 2;
    pub const IMAGE: u32 = 4;
}

/// How an atomic access or a fence orders other accesses.
pub mod memory_order {
    pub const RELAXED: u32 = 0;
    pub const ACQUIRE: u32 = 2;
    pub const RELEASE: u32 = 3;
    pub const ACQ_REL: u32 = 4;
    pub const SEQ_CST: u32 = 5;
    /// For the `atomic_` and `atom_` functions of OpenCL C 1.2. They are relaxed, but programs that use them had no
    /// way to ask for more.
    pub const LEGACY: u32 = 0x10;
}

/// The work-items that an atomic access or a fence synchronises with.
pub mod memory_scope {
    pub const WORK_ITEM: u32 = 0;
    pub const WORK_GROUP: u32 = 1;
    pub const DEVICE: u32 = 2;
    pub const ALL_DEVICES: u32 = 3;
    pub const SUB_GROUP: u32 = 4;
}

/// The bits of a sampler.
pub mod sampler {
    pub const NORMALIZED_COORDS: u32 = 1;
    pub const ADDRESS_MASK: u32 = 0xe;
    pub const ADDRESS_NONE: u32 = 0;
    pub const ADDRESS_CLAMP_TO_EDGE: u32 = 2;
    pub const ADDRESS_CLAMP: u32 = 4;
    pub const ADDRESS_REPEAT: u32 = 6;
    pub const ADDRESS_MIRRORED_REPEAT: u32 = 8;
    pub const FILTER_NEAREST: u32 = 0x10;
    pub const FILTER_LINEAR: u32 = 0x20;
}
