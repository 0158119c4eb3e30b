//! LIR, the low-level IR: a list of instructions with labels, on variables that each take one of the processor's
//! registers.
//!
//! A scalar has 64 bits, and a narrower value is extended with zeros. A function's vectors have 8 or 16 lanes of 32
//! bits, or half as many of 64. Truth values are in a mask register where the target has them, and otherwise in the
//! sign bits of a vector. Most variables are assigned once.

mod allocate;
mod builder;
mod tidy;

use oclair_ir::AtomicOp;
use oclair_mir::scalar::ScalarFunction;
use smallvec::SmallVec;

pub use self::allocate::{Location, allocate};
pub use self::builder::{Builder, Pointer};
use crate::abi::{Address, Base, Width};
use crate::frame::MAX_VECTOR_BYTES;

/// Shuffles and transposes work within each *quad* of a vector: four 32-bit words.
pub const QUAD_BYTES: usize = 16;
pub const MAX_QUADS: usize = MAX_VECTOR_BYTES / QUAD_BYTES;

pub struct Function {
    pub entry: Label,
    /// How many lanes of 32 bits its vectors have.
    pub vector_lanes: usize,
    pub instructions: Vec<Instruction>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// The number of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(pub u32);

impl Var {
    /// These four have registers of their own. The first three hold the [`Base`]s.
    pub const FRAME: Var = Var(0);
    pub const SCALARS: Var = Var(1);
    pub const LANES: Var = Var(2);
    /// The first of the lanes that are running.
    pub const LANE: Var = Var(3);
    pub const RESERVED: usize = 4;

    pub fn of(base: Base) -> Var {
        Var(base as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// [`Function::vector_lanes`] values. Those of 64 bits take two vectors, and the others have one vector twice.
pub type Pair = [Var; 2];

#[derive(Clone, Copy, Debug)]
pub struct Variable {
    pub class: Class,
    /// Whether it may be assigned more than once.
    pub is_mutable: bool,
    /// Where it is, if it is the same throughout a launch. No instruction assigns it then.
    pub slot: Option<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Scalar,
    Vector,
    /// A bit for each lane of a vector.
    Mask,
}

impl Class {
    pub const COUNT: usize = 3;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Var(Var),
    Immediate(u64),
}

impl Operand {
    pub const ZERO: Operand = Operand::Immediate(0);

    pub fn var(self) -> Option<Var> {
        if let Operand::Var(var) = self { Some(var) } else { None }
    }

    pub fn immediate(self) -> Option<u64> {
        if let Operand::Immediate(bits) = self { Some(bits) } else { None }
    }
}

impl From<Var> for Operand {
    fn from(var: Var) -> Self {
        Self::Var(var)
    }
}

impl From<u64> for Operand {
    fn from(bits: u64) -> Self {
        Self::Immediate(bits)
    }
}

pub type Operands = SmallVec<[Operand; 4]>;

/// The result may share a register with any operand.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub result: Option<Var>,
    pub operands: Operands,
}

impl Instruction {
    /// The variables that it reads.
    pub fn uses(&self) -> impl Iterator<Item = Var> {
        self.operands.iter().filter_map(|operand| operand.var())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Label(Label),
    /// These enclose a loop. All other jumps go forward.
    LoopStart,
    LoopEnd,
    /// These enclose a rare path, which lies out of the way. Control passes over it, and never falls out of it.
    ColdStart,
    ColdEnd,
    /// Between two of these, all jumps stay inside.
    Boundary,
    Jump(Label),
    /// Jumps if the test of its two operands comes out as `when` says.
    Branch {
        test: Test,
        when: bool,
        target: Label,
    },
    /// Returns to the interpreter, with this number.
    Exit(usize),
    /// The same, but saves the registers, and can be resumed at the label. The interpreter reads its operands.
    Call(usize, Label),

    Copy,
    /// Reads a variable's worth of memory that nothing but [`Op::Write`] changes, so that it can stay there.
    Read(Address),
    Write(Address),
    /// Writes a vector to the frame, for scalar loads that follow at once.
    Stage(Address),
    Scalar(ScalarFunction),
    /// Tests two scalars, and gives the third operand or else the fourth.
    Select(Test),
    /// Of a scalar of 32 bits that is not zero.
    TrailingZeros,
    ClearLowestBit,

    Broadcast(Width),
    FirstLane(Width),
    /// A bit for the truth value of each lane.
    SignBits,
    /// The opposite, for a mask register.
    MaskFromBits,
    /// Takes the batch's mask of active lanes as groups of so many bytes, and sets the bit of each byte whose group is
    /// zero.
    IdleGroups(u8),
    /// An instruction that the target has selected.
    Vector(VectorOp),

    /// Reads 1, 2, 4 or 8 bytes. The first two operands of this and the next eight make an [`Indexing`].
    Load(u8, Indexing),
    Store(u8, Indexing),
    LoadVector(Packing, Indexing),
    /// Writes so many bytes for each 32-bit lane, which has no bits above them.
    StoreVector(u8, Indexing),
    /// The same for some lanes. Takes the vector, and then a truth value for each of its lanes, which have 64 bits if
    /// the size is 8. A size below 4 needs mask registers.
    StoreMasked(u8, Indexing),
    /// The index is a vector of the same width, whose numbers are below 2^31. Takes a mask, and gives zeros for the
    /// other lanes. This and the next need a target that has gathers.
    LoadIndexed(Width, Indexing),
    /// Takes the vector, and then a mask. It writes the lowest lane first.
    StoreIndexed(Width, Indexing),
    /// On 32 bits, and indivisible. Only an addition can have a result.
    Atomic(AtomicOp, Indexing),
    /// Indivisible too. Takes the expected value and the new one, and gives the old one.
    CompareExchange(Width, Indexing),
    /// Takes a pointer.
    Gather(Scattering),
    /// Takes a pointer and a vector.
    Scatter(Scattering),
}

impl Op {
    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        matches!(self, Op::Atomic(..) | Op::CompareExchange(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// An integer comparison, or a test for overflow.
    Holds(ScalarFunction),
    /// Whether two scalars of 32 bits, or two vectors, have a bit in common.
    AnyBits,
}

/// The address `base + index * scale + offset`. The scale is 1, 2, 4 or 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexing {
    pub scale: u8,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Packing {
    /// For each 32-bit lane, a number of 1, 2 or 4 bytes.
    Contiguous(u8),
    Broadcast(Width),
}

/// Where the elements of a vector lie. That of lane `k` is `offset + k * step + positions[k] * pitch` bytes from a
/// pointer. One of 1 or 2 bytes takes 4 in the vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scattering {
    /// 1, 2, 4, 8 or 16 bytes.
    pub size: u8,
    /// The first lane of each quad of the vector.
    pub quads: [u8; MAX_QUADS],
    pub offset: i32,
    pub step: i32,
    /// The offset in the frame of 32 bits for each lane. It is not read if the pitch is zero.
    pub positions: i32,
    pub pitch: i32,
}

/// Only the target knows what the fields mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorOp {
    pub code: u16,
    pub form: u8,
    pub immediate: Option<u8>,
}
