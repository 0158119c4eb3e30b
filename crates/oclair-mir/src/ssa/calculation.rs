//! The source's operations, as the checks for overflow and for NaNs name them.

use std::fmt;

use oclair_ir::{BinaryOp, CommonFn, GeometricFn, MathFn, MathOutputFn, Scalar};
use strum::IntoEnumIterator;

/// An operation whose result is checked. It displays as one word, which for a built-in is its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
