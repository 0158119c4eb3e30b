//! Floating-point functions with a second result.

use oclair_ir::BinaryOp::{Or, Sub};
use oclair_ir::Comparison::{Eq, Gt};
use oclair_ir::Scalar::Int;
use oclair_ir::{MathFn, MathOutputFn, Rounding};

use super::{expand, in_double};
use crate::builtins::float::{self, compare_with, fraction_bits, is_infinite, signed_zero};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

/// One component of the result, and of what is stored.
pub fn expand_with_output(
    emit: &mut dyn ScalarBuilder,
    function: MathOutputFn,
    operands: &[TypedValue],
) -> (TypedValue, TypedValue) {
    let ty = operands[0].ty;
    let (result, stored_integer) = match function {
        MathOutputFn::Fract => return fract(emit, operands[0]),
        MathOutputFn::Modf => return modf(emit, operands[0]),
        MathOutputFn::Sincos => {
            return (expand(emit, MathFn::Sin, operands, ty), expand(emit, MathFn::Cos, operands, ty));
        }
        MathOutputFn::Frexp => {
            (in_double(emit, Intrinsic::FrexpMantissa, operands, ty), Intrinsic::FrexpExponent)
        }
        MathOutputFn::LgammaR => (expand(emit, MathFn::Lgamma, operands, ty), Intrinsic::SignOfGamma),
        MathOutputFn::Remquo => (expand(emit, MathFn::Remainder, operands, ty), Intrinsic::RemquoQuotient),
    };
    (result, in_double(emit, stored_integer, operands, Int))
}

fn fract(emit: &mut dyn ScalarBuilder, x: TypedValue) -> (TypedValue, TypedValue) {
    let whole = float::round(emit, x, Rounding::Down);
    let part = emit.binary(Sub, x, whole);
    // For a tiny negative number, the subtraction rounds up to 1.
    let below_one = emit.float(x.ty, 1.0 - 1.0 / (2u64 << fraction_bits(x.ty)) as f64);
    let is_one = emit.compare(Gt, part, below_one);
    let part = emit.select(is_one, below_one, part);
    let (is_zero, infinite) = (compare_with(emit, Eq, x, 0.0), is_infinite(emit, x));
    let (keeps_sign, zero) = (emit.binary(Or, is_zero, infinite), signed_zero(emit, x));
    (emit.select(keeps_sign, zero, part), whole)
}

fn modf(emit: &mut dyn ScalarBuilder, x: TypedValue) -> (TypedValue, TypedValue) {
    let whole = float::round(emit, x, Rounding::Zero);
    let (is_whole, part) = (emit.compare(Eq, x, whole), emit.binary(Sub, x, whole));
    let zero = signed_zero(emit, x);
    (emit.select(is_whole, zero, part), whole)
}
