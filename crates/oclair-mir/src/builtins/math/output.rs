//! Floating-point functions with a second result.

use oclair_ir::BinaryOp::{Or, Sub};
use oclair_ir::Comparison::{Eq, Gt};
use oclair_ir::Scalar::Int;
use oclair_ir::{MathFn, MathOutputFn, Rounding};

use super::{call, expand};
use crate::builtins::float::{self, compare_with, fraction_bits, is_infinite, signed_zero};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

/// One component of the result, and of what is stored.
pub fn expand_with_output(
    builder: &mut dyn ScalarBuilder,
    function: MathOutputFn,
    operands: &[TypedValue],
) -> (TypedValue, TypedValue) {
    let ty = operands[0].ty;
    let (result, stored_integer) = match function {
        MathOutputFn::Fract => return fract(builder, operands[0]),
        MathOutputFn::Modf => return modf(builder, operands[0]),
        MathOutputFn::Sincos => {
            return (expand(builder, MathFn::Sin, operands, ty), expand(builder, MathFn::Cos, operands, ty));
        }
        MathOutputFn::Frexp => {
            (call(builder, Intrinsic::FrexpMantissa, operands, ty), Intrinsic::FrexpExponent)
        }
        MathOutputFn::LgammaR => (expand(builder, MathFn::Lgamma, operands, ty), Intrinsic::SignOfGamma),
        MathOutputFn::Remquo => (expand(builder, MathFn::Remainder, operands, ty), Intrinsic::RemquoQuotient),
    };
    (result, call(builder, stored_integer, operands, Int))
}

fn fract(builder: &mut dyn ScalarBuilder, x: TypedValue) -> (TypedValue, TypedValue) {
    let whole = float::round(builder, x, Rounding::Down);
    let part = builder.binary(Sub, x, whole);
    // For a tiny negative number, the subtraction rounds up to 1.
    let below_one = builder.float(x.ty, 1.0 - 1.0 / (2u64 << fraction_bits(x.ty)) as f64);
    let is_one = builder.compare(Gt, part, below_one);
    let part = builder.select(is_one, below_one, part);
    let (is_zero, infinite) = (compare_with(builder, Eq, x, 0.0), is_infinite(builder, x));
    let (keeps_sign, zero) = (builder.binary(Or, is_zero, infinite), signed_zero(builder, x));
    (builder.select(keeps_sign, zero, part), whole)
}

fn modf(builder: &mut dyn ScalarBuilder, x: TypedValue) -> (TypedValue, TypedValue) {
    let whole = float::round(builder, x, Rounding::Zero);
    let (is_whole, part) = (builder.compare(Eq, x, whole), builder.binary(Sub, x, whole));
    let zero = signed_zero(builder, x);
    (builder.select(is_whole, zero, part), whole)
}
