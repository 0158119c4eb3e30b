//! LIR, the low-level IR: what compiled code does, in terms that suit any processor.
//!
//! It is a list of instructions with labels. Scalars stay in memory, apart from two [`Temporary`] registers, which
//! only [`Instruction::Load`], [`Instruction::Store`], [`Instruction::Alu`] and branches on
//! [`Condition::Compare`] or [`Condition::AnyBits`] preserve. Work on lanes is in [`VectorLoop`]s.

mod vector;

use std::ops::Range;

use oclair_mir::scalar::ValueKind;

pub use self::vector::{AccessSite, Component, Expression, Statement, Value, VectorLoop, VectorPlace};
use crate::abi::{Address, Temporary};
use crate::bounds::AccessShape;
use crate::bytecode::{Computation, Register};
use crate::frame::FrameLayout;

pub struct Function {
    pub hot: Vec<Instruction>,
    /// The rare paths, which should lie out of the way. Nothing falls into them or out of them.
    pub cold: Vec<Instruction>,
    /// An upper bound on the labels' numbers.
    pub labels: usize,
    /// The positions in the bytecode at which compiled code can start.
    pub entries: Vec<(usize, Label)>,
    /// Each side exit, and where compiled code resumes after it, if it does.
    pub exits: Vec<(SideExit, Option<Label>)>,
    /// The mask of the active lanes.
    pub active: Address,
    pub frame: FrameLayout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

/// Why compiled code returns to the interpreter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SideExit {
    /// The interpreter takes over at this position.
    Interpret(usize),
    /// The active lanes go to this position, but diverged lanes wait to run first.
    Yield(usize),
    /// The access with this index has a new region or base. Compiled code resumes once its window is refreshed.
    RefreshBounds(usize, AccessShape),
    /// A vector loop could not go on. The interpreter runs these instructions for the lanes that are left, and keeps
    /// what the other lanes hold in these registers. Then compiled code resumes.
    FinishLoop(Range<usize>, Vec<Register>),
}

#[derive(Debug)]
pub enum Instruction {
    Label(Label),
    Jump(Label),
    /// Jumps if the condition is as `when` says, and otherwise goes on.
    Branch {
        condition: Condition,
        when: bool,
        target: Label,
    },
    /// Takes the side exit of this number.
    Exit(usize),

    /// Reads 1, 2, 4 or 8 bytes, and extends them with zeros.
    Load {
        to: Temporary,
        from: Address,
        size: usize,
    },
    /// Writes the low 1, 2, 4 or 8 bytes.
    Store {
        to: Address,
        from: Temporary,
        size: usize,
    },
    /// `to = to op operand`. A narrow result in a temporary is extended with zeros. Memory takes only
    /// [`AluOp::Add`] and [`AluOp::Sub`] of an immediate.
    Alu {
        op: AluOp,
        width: Width,
        to: Operand,
        operand: Operand,
    },
    /// A pure function of scalars. It may jump to `side_exit` instead, with nothing changed.
    Compute {
        computation: Computation,
        operands: [Address; 3],
        result: Address,
        side_exit: Label,
    },

    /// Fills a slot of the frame with copies of a scalar: one vector's worth, or for a truth value a mask.
    Splat {
        kind: ValueKind,
        from: Address,
        to: Address,
    },
    /// Fills `bytes` bytes with copies of the vector that [`Instruction::Splat`] has made.
    Fill {
        from: Address,
        to: Address,
        bytes: usize,
    },
    CopyMask {
        from: Address,
        to: Address,
    },
    CombineMasks {
        op: MaskOp,
        operands: [Address; 2],
        result: Address,
    },
    Loop(VectorLoop),
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// Of unsigned numbers. At most one of the two is in memory, and only the second can be an immediate.
    Compare(Comparison, Width, Operand, Operand),
    /// Whether any of these low bits is set.
    AnyBits(Temporary, u32),
    /// A pure function of two scalars. Its result is also stored, if it is given a place.
    Computed { comparison: Computation, operands: [Address; 2], result: Option<Address> },
    /// Whether a mask has any active lane.
    AnyActive(Address),
    /// Whether a mask has every active lane. If it has only some, this jumps to `if_divergent` instead.
    AllActive { mask: Address, if_divergent: Label },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Less,
    LessEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AluOp {
    Move,
    Add,
    Sub,
    /// By an immediate.
    Mul,
    /// From 32 bits to 64.
    SignExtend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskOp {
    And,
    /// The lanes of the second that are not in the first.
    AndNot,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Temporary(Temporary),
    Memory(Address),
    /// It is extended by its sign.
    Immediate(i32),
}

impl From<Temporary> for Operand {
    fn from(temporary: Temporary) -> Self {
        Self::Temporary(temporary)
    }
}

impl From<Address> for Operand {
    fn from(address: Address) -> Self {
        Self::Memory(address)
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Self {
        Self::Immediate(value)
    }
}

/// 32 bits or 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Narrow,
    Wide,
}

impl Width {
    pub fn of(kind: ValueKind) -> Width {
        if kind == ValueKind::Bits64 { Width::Wide } else { Width::Narrow }
    }

    /// How many 32-bit words a value has.
    pub fn words(self) -> usize {
        self as usize + 1
    }

    pub fn bits(self) -> u8 {
        32 << self as u8
    }

    /// The first for a narrow value, and the second for a wide one.
    pub fn pick<T: Copy>(self, choices: [T; 2]) -> T {
        choices[self as usize]
    }
}
