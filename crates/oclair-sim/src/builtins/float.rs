//! Steps on floating-point numbers of any size, which several families share.

use oclair_ir::BinaryOp::{And, Or};
use oclair_ir::Comparison::{self, Eq, Lt, Ne};
use oclair_ir::{Rounding, Scalar};

use super::Components;
use crate::graph::{Emit, Number};
use crate::routine::{Recipe, Routine};

/// How many bits lie below the exponent.
pub fn fraction_bits(ty: Scalar) -> u32 {
    match ty {
        Scalar::Half => half::f16::MANTISSA_DIGITS - 1,
        Scalar::Float => f32::MANTISSA_DIGITS - 1,
        _ => f64::MANTISSA_DIGITS - 1,
    }
}

/// Calls a routine of `float` or `double`, whose result has its first operand's type. A `half` goes through
/// `float`.
pub fn apply(emit: &mut dyn Emit, routine: &'static Routine, operands: &[Number]) -> Number {
    let wide = widen_all(emit, operands);
    let result = emit.call(routine, &wide, wide[0].ty);
    emit.narrow(result, operands[0].ty)
}

pub fn widen_all(emit: &mut dyn Emit, numbers: &[Number]) -> Components {
    numbers.iter().map(|&number| emit.widen(number)).collect()
}

pub fn compare_with(emit: &mut dyn Emit, comparison: Comparison, x: Number, constant: f64) -> Number {
    let constant = emit.float(x.ty, constant);
    emit.compare(comparison, x, constant)
}

pub fn fabs(emit: &mut dyn Emit, x: Number) -> Number {
    let all_but_sign = emit.bits(x.ty, (1 << (x.ty.bits() - 1)) - 1);
    emit.binary(And, x, all_but_sign)
}

/// Zero, with the sign of `x`.
pub fn signed_zero(emit: &mut dyn Emit, x: Number) -> Number {
    let sign = emit.float(x.ty, -0.0);
    emit.binary(And, x, sign)
}

pub fn copysign(emit: &mut dyn Emit, x: Number, sign: Number) -> Number {
    let (magnitude, sign) = (fabs(emit, x), signed_zero(emit, sign));
    emit.binary(Or, magnitude, sign)
}

/// Whether the highest bit of a number of any type is set.
pub fn sign_bit(emit: &mut dyn Emit, x: Number) -> Number {
    let signed = x.retype(x.ty.to_signed());
    let zero = emit.bits(signed.ty, 0);
    emit.compare(Lt, signed, zero)
}

pub fn is_infinite(emit: &mut dyn Emit, x: Number) -> Number {
    let magnitude = fabs(emit, x);
    compare_with(emit, Eq, magnitude, f64::INFINITY)
}

pub fn is_unordered(emit: &mut dyn Emit, x: Number, y: Number) -> Number {
    let (x_is_nan, y_is_nan) = (emit.compare(Ne, x, x), emit.compare(Ne, y, y));
    emit.binary(Or, x_is_nan, y_is_nan)
}

pub fn fmax(emit: &mut dyn Emit, x: Number, y: Number) -> Number {
    apply(
        emit,
        by_width!(x.ty, as Recipe::Fmax, |x: F, y: F| -> F { if (x < y) | x.is_nan() { y } else { x } }),
        &[x, y],
    )
}

pub fn fmin(emit: &mut dyn Emit, x: Number, y: Number) -> Number {
    apply(
        emit,
        by_width!(x.ty, as Recipe::Fmin, |x: F, y: F| -> F { if (y < x) | x.is_nan() { y } else { x } }),
        &[x, y],
    )
}

pub fn sqrt(emit: &mut dyn Emit, x: Number) -> Number {
    apply(emit, by_width!(x.ty, as Recipe::Sqrt, |x: F| -> F { x.sqrt() }), &[x])
}

/// Rounds to a whole number of the same type.
pub fn round(emit: &mut dyn Emit, x: Number, rounding: Rounding) -> Number {
    let routine = match rounding {
        Rounding::Even => {
            by_width!(x.ty, as Recipe::Round(Rounding::Even), |x: F| -> F { x.round_ties_even() })
        }
        Rounding::Zero => by_width!(x.ty, as Recipe::Round(Rounding::Zero), |x: F| -> F { x.trunc() }),
        Rounding::Up => by_width!(x.ty, as Recipe::Round(Rounding::Up), |x: F| -> F { x.ceil() }),
        Rounding::Down => by_width!(x.ty, as Recipe::Round(Rounding::Down), |x: F| -> F { x.floor() }),
    };
    apply(emit, routine, &[x])
}
