//! The instructions. Where one has the name of the IR's, it has that one's operands and meaning.

use oclair_ir::{
    Assembly, AtomicOp, BinaryOp, Builtin, Calculation, Comparison, FunctionId, Id, InnerArrayId, Rounding,
    UnaryOp,
};
use smallvec::SmallVec;

use super::{ObjectId, Targets, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u64),
    /// A kernel's parameter that is a number, an image or a sampler.
    Parameter(u32),
    /// It has an operand for each of its block's predecessors.
    Phi,

    Unary(UnaryOp),
    /// On integers and `bool`s.
    Binary(BinaryOp),
    Float(BinaryOp, Contraction),
    Compare(Comparison),
    Select,
    /// With its rounding, and whether it saturates.
    Convert(Rounding, bool),
    Bitcast,
    Compose,
    Swizzle(SmallVec<[u8; 16]>),

    /// A pointer to the start of an object. Like the next two, it exists only until pointers are split.
    Object(ObjectId),
    /// With its stride.
    Index(i64),
    Narrow(InnerArrayId),
    /// The address of the object whose number it takes.
    Base(Targets),
    /// The number of the object that an address lies in or near.
    Find(Targets),
    /// A real pointer for `printf`, from an object's number and an offset.
    Pointer(Targets),

    /// It takes its places, and then its values. A place is a pointer, and later the parts of a [`Place`].
    Access(Access),
    /// With the name to call it by, if that is not its own. One with an output pointer has an [`Op::Output`] instead.
    Builtin(Builtin, Option<Id<String>>),
    /// Calls a function that the vendor's compiler must supply.
    External(FunctionId),
    /// It takes the old values of the outputs that it also reads, and then its inputs.
    Assembly(Id<Assembly>),
    /// A further result of its operand.
    Output(usize),
    /// It takes a result and then its operands, and reports a component that has newly stopped being finite.
    CheckFinite(Calculation),
    /// It reports that it has been reached.
    Unreachable,
    /// The value that the group's first work-item has. The whole group must reach it.
    Agree,
}

/// Whether the vendor's compiler may contract an operation with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contraction {
    /// `FP_CONTRACT` is off.
    Forbidden,
    /// As far as it does so between statements.
    Allowed,
    /// It is a product that the source wrote inside a sum, so it must be printed there.
    InSum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub action: Action,
    pub bytes: u64,
    pub align: u32,
    pub is_volatile: bool,
    /// For each place, once pointers are split.
    pub targets: [Option<Targets>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Load,
    /// A load of what promotion cannot know, so that it is not tried again.
    Reload,
    Store,
    /// From its second place to its first.
    Copy,
    Zero,
    Atomic(AtomicOp),
}

impl Action {
    pub fn place_count(self) -> usize {
        if self == Self::Copy { 2 } else { 1 }
    }

    /// Whether it reads one of its places, and whether it writes it.
    pub fn use_of(self, place: usize) -> (bool, bool) {
        match self {
            Self::Load | Self::Reload | Self::Atomic(AtomicOp::Load) => (true, false),
            Self::Store | Self::Zero | Self::Atomic(AtomicOp::Store) => (false, true),
            Self::Copy => (place == 1, place == 0),
            Self::Atomic(_) => (true, true),
        }
    }
}

/// Where an access goes.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The object's number, a `uint`.
    pub object: Value,
    /// A `long`.
    pub offset: Value,
    /// Whether the access leaves its inner array.
    pub leaves_inner: Value,
    /// See [`inner_array`].
    pub inner: Value,
    pub inner_offset: Value,
    pub targets: Targets,
    pub reads: bool,
    pub writes: bool,
}

impl Place {
    pub const PARTS: usize = 5;

    pub(super) fn new(parts: [Value; Self::PARTS], targets: Targets, (reads, writes): (bool, bool)) -> Self {
        let [object, offset, leaves_inner, inner, inner_offset] = parts;
        Self { object, offset, leaves_inner, inner, inner_offset, targets, reads, writes }
    }
}

/// The member array or row that a pointer is confined to, as a `long`: its id plus one, and above that the bytes that
/// may be accessed. Zero means that there is none.
pub mod inner_array {
    use oclair_ir::{Id, InnerArrayId};

    pub const ID_BITS: u32 = 24;

    pub fn pack(array: InnerArrayId, size: u64) -> u64 {
        size.min(u64::MAX >> (ID_BITS + 1)) << ID_BITS | (array.index() as u64 + 1)
    }

    pub fn unpack(bits: u64) -> Option<(InnerArrayId, u64)> {
        let index = (bits % (1 << ID_BITS)).checked_sub(1)?;
        Some((Id::new(index as usize), bits >> ID_BITS))
    }
}

impl Op {
    /// Whether it is in no block.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Self::Constant(_) | Self::Parameter(_) | Self::Object(_))
    }

    /// Whether its result follows from its operands alone, and it has no effect.
    pub fn is_pure(&self) -> bool {
        match self {
            Self::Builtin(builtin, _) => matches!(
                builtin,
                Builtin::WorkItem(_)
                    | Builtin::Math(_)
                    | Builtin::Integer(_)
                    | Builtin::Common(_)
                    | Builtin::Geometric(_)
                    | Builtin::Relational(_)
                    | Builtin::PointsInto(_)
            ),
            Self::Binary(op) => !matches!(op, BinaryOp::Div | BinaryOp::Rem),
            Self::Access(_)
            | Self::External(_)
            | Self::Assembly(_)
            | Self::CheckFinite(_)
            | Self::Unreachable
            | Self::Agree => false,
            _ => true,
        }
    }
}
