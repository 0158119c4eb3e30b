//! The operators on scalars. The `eval` module defines their results.

use strum::{Display, EnumIter};

/// An operator of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum UnaryOp {
    /// Negates an integer, wrapping, or flips a float's sign.
    Neg,
    /// Flips every bit of an integer, or a `bool`.
    Not,
}

/// An operator of two operands of one type. `bool` takes only `And`, `Or` and `Xor`.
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
