//! The instructions, and what each computes.

use smallvec::{SmallVec, smallvec};

use super::{FunctionId, Value, VariableId};
use crate::{Assembly, BinaryOp, Builtin, Comparison, GlobalId, InnerArrayId, Rounding, UnaryOp};

/// A list of operands.
pub type Operands = SmallVec<[Value; 4]>;

/// What an instruction does. Arithmetic works on each component of a vector, and never converts: operands
/// have the type of the result unless said otherwise. The `eval` module defines the arithmetic exactly.
#[derive(Clone, Debug)]
pub enum Op {
    /// A number whose every component has these bits, with the unused high bits zero; or the null pointer.
    Constant(u64),
    /// An uninitialised value, such as the result of a function that ends without `return`.
    Uninitialised,
    /// The function's parameter at this position.
    Parameter(u32),
    /// A pointer to a private variable.
    VariableAddress(VariableId),
    /// A pointer to a global.
    GlobalAddress(GlobalId),

    /// Marks the start of a statement, or of a loop's condition or step: a debugger stops here.
    Statement,
    /// A declaration without an initialiser is reached, so the variable is uninitialised again.
    Declare(VariableId),

    /// Arithmetic on one operand.
    Unary(UnaryOp, Value),
    /// Arithmetic on two operands.
    Binary(BinaryOp, Value, Value),
    /// Compares two numbers of one type, or two pointers, giving a `bool` for each component.
    Compare(Comparison, Value, Value),
    /// Picks between two values that are both evaluated.
    Select {
        /// A `bool`, or one for each component.
        condition: Value,
        /// The result where it is true.
        then: Value,
        /// The result where it is false.
        otherwise: Value,
    },
    /// Converts each component's value. To `bool` is "not zero", and from it 0 or 1. Integers wrap unless
    /// they saturate. A pointer converts to and from `ulong` only, as its address.
    Convert {
        /// What to convert.
        value: Value,
        /// How to round; C uses `Zero` towards integers and `Even` towards floats.
        rounding: Rounding,
        /// Whether an integer result is clamped to its range, with NaN giving 0.
        saturate: bool,
    },
    /// The same bytes as another numeric type of the same size. A three-component vector counts as four
    /// components, the last of them zero. Neither type is `bool`.
    Bitcast(Value),
    /// A vector that holds the components of these scalars and vectors, in order.
    Compose(Operands),
    /// The chosen components of a value. A scalar counts as one component, so this also splats.
    Swizzle(Value, SmallVec<[u8; 16]>),

    /// A pointer moved by `index * stride` bytes, wrapping at 64 bits.
    Index {
        /// Where to start.
        pointer: Value,
        /// An integer of 32 or 64 bits, extended as its sign says.
        index: Value,
        /// The size of an element; negative to subtract.
        stride: i64,
    },
    /// A pointer moved forward by so many bytes, to a member or a component.
    Member(Value, u64),
    /// The same address, with its bounds narrowed to the inner array that starts there.
    Narrow(Value, InnerArrayId),

    /// Reads a value of the result's type. Three components touch the bytes of three.
    Load {
        /// Where from.
        pointer: Value,
        /// The alignment that the address must have.
        align: u32,
        /// Whether another work-item may be expected to change it.
        volatile: bool,
    },
    /// Writes a value. Three components touch the bytes of three.
    Store {
        /// Where to.
        pointer: Value,
        /// What to write.
        value: Value,
        /// The alignment that the address must have.
        align: u32,
    },
    /// Copies bytes, such as those of a record, initialised or not. A copy onto itself is a write that can race.
    Copy {
        /// Where to.
        to: Value,
        /// Where from.
        from: Value,
        /// How many bytes.
        size: u64,
        /// The alignment that both addresses must have.
        align: u32,
    },
    /// Sets the bytes of a record or array to zero.
    Zero {
        /// Where.
        pointer: Value,
        /// How many bytes.
        size: u64,
        /// The alignment that the address must have.
        align: u32,
    },

    /// Calls a function of the module.
    Call(FunctionId, Operands),
    /// Calls a built-in function.
    Builtin(Builtin, Operands),
    /// Runs inline assembly, and gives nothing. Its operands are, for each output, the [`Op::VariableAddress`] of a
    /// temporary of the output's type, and then the value of each input. An input that must be an immediate is an
    /// [`Op::Constant`].
    Assembly(Box<Assembly>, Operands),
}

impl Op {
    /// The values that it reads.
    pub fn operands(&self) -> Operands {
        match self {
            Self::Constant(_)
            | Self::Uninitialised
            | Self::Parameter(_)
            | Self::VariableAddress(_)
            | Self::GlobalAddress(_)
            | Self::Statement
            | Self::Declare(_) => smallvec![],
            Self::Unary(_, a)
            | Self::Convert { value: a, .. }
            | Self::Bitcast(a)
            | Self::Swizzle(a, _)
            | Self::Member(a, _)
            | Self::Narrow(a, _)
            | Self::Load { pointer: a, .. }
            | Self::Zero { pointer: a, .. } => smallvec![*a],
            Self::Binary(_, a, b)
            | Self::Compare(_, a, b)
            | Self::Index { pointer: a, index: b, .. }
            | Self::Store { pointer: a, value: b, .. }
            | Self::Copy { to: a, from: b, .. } => smallvec![*a, *b],
            Self::Select { condition, then, otherwise } => smallvec![*condition, *then, *otherwise],
            Self::Compose(operands)
            | Self::Call(_, operands)
            | Self::Builtin(_, operands)
            | Self::Assembly(_, operands) => operands.clone(),
        }
    }
}
