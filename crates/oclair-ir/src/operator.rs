//! The operators on scalars. The `eval` module defines their results.

use strum::{Display, EnumIter};

use crate::Scalar;

/// An operator of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum UnaryOp {
    /// Negates an integer, wrapping, or flips a float's sign.
    Neg,
    /// Flips every bit of an integer, or a `bool`.
    Not,
}

impl UnaryOp {
    /// Whether the IR allows it on this type.
    pub const fn accepts(self, ty: Scalar) -> bool {
        match self {
            Self::Neg => ty.is_integer() || ty.is_float(),
            Self::Not => !ty.is_float(),
        }
    }
}

/// An operator of two operands of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// Integer division truncates. A zero divisor is reported, and gives 0.
    Div,
    /// Integers only; it has the sign of the dividend. A zero divisor is reported, and gives 0.
    Rem,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width of the type.
    Shl,
    /// Arithmetic for a signed type, else logical. The count is taken modulo the width of the type.
    Shr,
}

impl BinaryOp {
    /// Whether the IR allows it on this type.
    pub const fn accepts(self, ty: Scalar) -> bool {
        match self {
            Self::Add | Self::Sub | Self::Mul | Self::Div => ty.is_integer() || ty.is_float(),
            Self::Rem | Self::Shl | Self::Shr => ty.is_integer(),
            Self::And | Self::Or | Self::Xor => !ty.is_float(),
        }
    }
}

/// A comparison of two operands of one type. With a NaN, only `Ne` is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The rounding mode of a conversion. It displays as OpenCL's suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
pub enum Rounding {
    /// To the nearest, and ties to even.
    #[strum(to_string = "rte")]
    Even,
    /// Towards zero.
    #[strum(to_string = "rtz")]
    Zero,
    /// Towards positive infinity.
    #[strum(to_string = "rtp")]
    Up,
    /// Towards negative infinity.
    #[strum(to_string = "rtn")]
    Down,
}

impl Rounding {
    /// How a cast or an implicit conversion rounds: to the nearest float, or towards zero to an integer.
    pub const fn of_cast_to(ty: Scalar) -> Self {
        if ty.is_float() { Self::Even } else { Self::Zero }
    }
}
