//! Steps on floating-point numbers of any size, which several families share.

use oclair_ir::BinaryOp::{And, Or};
use oclair_ir::Comparison::{self, Eq, Lt, Ne};
use oclair_ir::{Rounding, Scalar};

use super::Components;
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

/// How many bits lie below the exponent.
pub fn fraction_bits(ty: Scalar) -> u32 {
    match ty {
        Scalar::Half => half::f16::MANTISSA_DIGITS - 1,
        Scalar::Float => f32::MANTISSA_DIGITS - 1,
        _ => f64::MANTISSA_DIGITS - 1,
    }
}

/// Calls an intrinsic of `float` or `double`, whose result has its first operand's type. A `half` goes through
/// `float`.
pub fn apply(emit: &mut dyn ScalarBuilder, intrinsic: Intrinsic, operands: &[TypedValue]) -> TypedValue {
    let wide = widen_all(emit, operands);
    let result = emit.call(intrinsic, &wide, wide[0].ty);
    emit.narrow(result, operands[0].ty)
}

pub fn widen_all(emit: &mut dyn ScalarBuilder, numbers: &[TypedValue]) -> Components {
    numbers.iter().map(|&number| emit.widen(number)).collect()
}

pub fn compare_with(
    emit: &mut dyn ScalarBuilder,
    comparison: Comparison,
    x: TypedValue,
    constant: f64,
) -> TypedValue {
    let constant = emit.float(x.ty, constant);
    emit.compare(comparison, x, constant)
}

pub fn fabs(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let all_but_sign = emit.bits(x.ty, (1 << (x.ty.bits() - 1)) - 1);
    emit.binary(And, x, all_but_sign)
}

/// Zero, with the sign of `x`.
pub fn signed_zero(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let sign = emit.float(x.ty, -0.0);
    emit.binary(And, x, sign)
}

pub fn copysign(emit: &mut dyn ScalarBuilder, x: TypedValue, sign: TypedValue) -> TypedValue {
    let (magnitude, sign) = (fabs(emit, x), signed_zero(emit, sign));
    emit.binary(Or, magnitude, sign)
}

/// Whether the highest bit of a number of any type is set.
pub fn sign_bit(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let signed = x.retype(x.ty.to_signed());
    let zero = emit.bits(signed.ty, 0);
    emit.compare(Lt, signed, zero)
}

pub fn is_infinite(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let magnitude = fabs(emit, x);
    compare_with(emit, Eq, magnitude, f64::INFINITY)
}

pub fn is_unordered(emit: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    let (x_is_nan, y_is_nan) = (emit.compare(Ne, x, x), emit.compare(Ne, y, y));
    emit.binary(Or, x_is_nan, y_is_nan)
}

pub fn fmax(emit: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    apply(emit, Intrinsic::Fmax, &[x, y])
}

pub fn fmin(emit: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    apply(emit, Intrinsic::Fmin, &[x, y])
}

pub fn sqrt(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    apply(emit, Intrinsic::Sqrt, &[x])
}

/// Rounds to a whole number of the same type.
pub fn round(emit: &mut dyn ScalarBuilder, x: TypedValue, rounding: Rounding) -> TypedValue {
    let intrinsic = match rounding {
        Rounding::Even => Intrinsic::Rint,
        Rounding::Zero => Intrinsic::Trunc,
        Rounding::Up => Intrinsic::Ceil,
        Rounding::Down => Intrinsic::Floor,
    };
    apply(emit, intrinsic, &[x])
}
