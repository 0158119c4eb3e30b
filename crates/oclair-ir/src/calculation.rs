//! The source's operations, as the checks for overflow and for NaNs name them.

use std::fmt;

use strum::IntoEnumIterator;

use crate::{
    BinaryOp, Builtin, CommonFn, Function, GeometricFn, MathFn, MathOutputFn, Op, Scalar, UnaryOp, Value,
    ValueType,
};

/// An operation whose result is checked. It displays as one word, which for a built-in is its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Calculation {
    Binary(BinaryOp),
    Negate,
    /// From this type.
    Convert(Scalar),
    Math(MathFn),
    MathWithOutput(MathOutputFn),
    Common(CommonFn),
    Geometric(GeometricFn),
}

impl Calculation {
    /// What an instruction with a result of type `ty` calculates, if that can overflow or stop being finite.
    pub fn of(function: &Function, op: &Op, ty: Scalar) -> Option<Self> {
        use BinaryOp::*;
        let type_of = |value: Value| function.instructions[value].ty;
        let converted = |value: Value| match function.instructions[value].op {
            Op::Convert { value, .. } => Some(type_of(value)),
            _ => None,
        };
        let is_signed = ty.is_integer() && ty.is_signed();
        Some(match *op {
            // This is how a comparison of vectors gives -1.
            Op::Unary(_, a) if converted(a).and_then(ValueType::scalar) == Some(Scalar::Bool) => return None,
            Op::Unary(UnaryOp::Neg, _) if is_signed => Self::Negate,
            Op::Binary(op @ (Add | Sub | Mul | Div | Rem), ..) if is_signed || ty.is_float() => {
                Self::Binary(op)
            }
            Op::Convert { value, saturate, .. } => {
                let from = type_of(value).scalar()?;
                let may_not_fit = match ty {
                    Scalar::Half => from.bits() > 16 || from == Scalar::UShort,
                    Scalar::Float => from == Scalar::Double,
                    _ => from.is_float() && ty.is_integer() && !saturate,
                };
                may_not_fit.then_some(Self::Convert(from))?
            }
            Op::Builtin(builtin, _) if ty.is_float() => match builtin {
                Builtin::Math(MathFn::Nan) => return None,
                Builtin::Math(function) => Self::Math(function),
                Builtin::MathWithOutput(function) => Self::MathWithOutput(function),
                Builtin::Common(function) => Self::Common(function),
                Builtin::Geometric(function) => Self::Geometric(function),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Each of them.
    pub fn all() -> impl Iterator<Item = Self> {
        (BinaryOp::iter().map(Self::Binary))
            .chain([Self::Negate])
            .chain(Scalar::iter().map(Self::Convert))
            .chain(MathFn::iter().map(Self::Math))
            .chain(MathOutputFn::iter().map(Self::MathWithOutput))
            .chain(CommonFn::iter().map(Self::Common))
            .chain(GeometricFn::iter().map(Self::Geometric))
    }

    /// The types of the operands that a check comes with, if the result has type `ty`. A function of whole
    /// vectors has too many, and comes with none.
    pub fn operand_types(self, ty: Scalar) -> Vec<Scalar> {
        let count = match self {
            Self::Convert(from) => return vec![from],
            Self::Math(MathFn::Ldexp | MathFn::Pown | MathFn::Rootn) => return vec![ty, Scalar::Int],
            Self::Binary(_) | Self::MathWithOutput(MathOutputFn::Remquo) => 2,
            Self::Negate | Self::MathWithOutput(_) => 1,
            Self::Math(function) => function.arity(),
            Self::Common(function) => function.arity(),
            Self::Geometric(_) => 0,
        };
        vec![ty; count]
    }
}

impl fmt::Display for Calculation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binary(op) => op.fmt(f),
            Self::Negate => f.write_str("negate"),
            Self::Convert(from) => write!(f, "from_{from}"),
            Self::Math(function) => function.fmt(f),
            Self::MathWithOutput(function) => function.fmt(f),
            Self::Common(function) => function.fmt(f),
            Self::Geometric(function) => function.fmt(f),
        }
    }
}
