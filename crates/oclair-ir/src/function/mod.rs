//! Functions, their variables and their control flow.

mod hints;
mod op;

use std::ops::Range;

pub use hints::{Hints, Unroll};
pub use op::{Op, Operands};
use smallvec::{SmallVec, smallvec};

use crate::{Arena, Id, Linkage, Span, TypeId, ValueType};

/// Names a function in its module.
pub type FunctionId = Id<Function>;

/// Names a block in its [`Function`].
pub type BlockId = Id<Block>;

/// Names a variable in its [`Function`].
pub type VariableId = Id<Variable>;

/// Names an instruction in its [`Function`], and its result. An instruction dominates each reachable use.
pub type Value = Id<Instruction>;

/// A function. Records and arrays are not values, so a front end passes and returns them by pointer.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its name in the source.
    pub name: String,
    /// The name that linking matches. It differs from `name` only for an overloaded function.
    pub symbol: String,
    /// Who can call it.
    pub linkage: Linkage,
    /// What it takes.
    pub parameters: Vec<ValueType>,
    /// What it returns.
    pub result: ValueType,
    /// Its private variables and temporaries. Each call has its own.
    pub variables: Arena<Variable>,
    /// The instructions that its blocks list.
    pub instructions: Arena<Instruction>,
    /// Its blocks, roughly in source order, starting with [`Function::ENTRY`]. Irreducible control flow
    /// and unreachable blocks are allowed. An imported function has none.
    pub blocks: Arena<Block>,
    /// Whether its `float` operators flush denormal operands and results to zero.
    pub flushes_denormals: bool,
    /// The loads that an optimiser may have added. No checker sees them; other loads stand for them where they matter.
    pub speculated_loads: Vec<Value>,
    /// What only matters when it is compiled for a real device.
    pub hints: Hints,
    /// The span of its name; for an imported function, where it is first used.
    pub span: Span,
}

impl Function {
    /// The block that a call starts in. Nothing jumps to it.
    pub const ENTRY: BlockId = Id::new(0);
}

/// An object in private memory. It is uninitialised until it is written.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name in the source; empty for a temporary.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// Whether it holds one of the function's parameters.
    pub is_parameter: bool,
    /// Whether it holds a pointer to the named object, as for a record that the caller copied to pass by value.
    pub is_reference: bool,
    /// Where it is declared.
    pub span: Span,
    /// The part of the source that can see it.
    pub scope: Span,
    /// The alignment that its declaration promises.
    pub align: u64,
    /// When it exists; `None` for the whole call.
    pub lifetime: Option<Lifetime>,
}

/// The part of a function in which a [`Variable`] exists.
#[derive(Clone, Debug)]
pub struct Lifetime {
    /// It exists while one of these runs, or a function that they call.
    pub instructions: Range<Value>,
    /// A block and a position in it. Each time control passes there, the variable is a new object.
    pub entry: Option<(BlockId, usize)>,
}

/// One operation, with the type of its result and its place in the source.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: ValueType,
    /// What a finding underlines: for an access, the expression that names the object, such as `c[i]`.
    pub span: Span,
}

/// A basic block.
#[derive(Clone, Debug)]
pub struct Block {
    /// The instructions, in order.
    pub instructions: Vec<Value>,
    /// Where control goes next.
    pub terminator: Terminator,
    /// The place of the terminator: for a branch, its condition.
    pub span: Span,
}

/// The end of a [`Block`].
#[derive(Clone, Debug)]
pub enum Terminator {
    /// Goes to a block.
    Jump(BlockId),
    /// A conditional branch.
    Branch {
        /// A `bool`.
        condition: Value,
        /// Where to go if it is true.
        then: BlockId,
        /// Where to go if it is false.
        otherwise: BlockId,
    },
    /// Goes to the block of the matching case.
    Switch {
        /// An integer of 32 or 64 bits.
        selector: Value,
        /// Distinct values, written like [`Op::Constant`], and their blocks.
        cases: Vec<(u64, BlockId)>,
        /// Where to go if none matches.
        default: BlockId,
    },
    /// Leaves the function, with a value unless its result is void.
    Return(Option<Value>),
    /// Promised never to be reached. A work-item that gets here is reported, and ends.
    Unreachable,
}

impl Terminator {
    /// The blocks that control can go to, repeats included.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match self {
            Self::Jump(target) => smallvec![*target],
            Self::Branch { then, otherwise, .. } => smallvec![*then, *otherwise],
            Self::Switch { cases, default, .. } => {
                cases.iter().map(|case| case.1).chain([*default]).collect()
            }
            Self::Return(_) | Self::Unreachable => smallvec![],
        }
    }

    /// The value that it reads.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { selector: value, .. } => Some(*value),
            Self::Return(value) => *value,
            Self::Jump(_) | Self::Unreachable => None,
        }
    }
}
