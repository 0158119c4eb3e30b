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

/// Calls an intrinsic of `float` or `double`, whose result has its first operand's type. A `half` goes
/// through `float`.
pub fn apply(builder: &mut dyn ScalarBuilder, intrinsic: Intrinsic, operands: &[TypedValue]) -> TypedValue {
    let wide = widen_all(builder, operands);
    let result = builder.call(intrinsic, &wide, wide[0].ty);
    builder.narrow(result, operands[0].ty)
}

pub fn widen_all(builder: &mut dyn ScalarBuilder, numbers: &[TypedValue]) -> Components {
    numbers.iter().map(|&number| builder.widen(number)).collect()
}

pub fn compare_with(
    builder: &mut dyn ScalarBuilder,
    comparison: Comparison,
    x: TypedValue,
    constant: f64,
) -> TypedValue {
    let constant = builder.float(x.ty, constant);
    builder.compare(comparison, x, constant)
}

pub fn fabs(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let all_but_sign = builder.bits(x.ty, (1 << (x.ty.bits() - 1)) - 1);
    builder.binary(And, x, all_but_sign)
}

/// Zero, with the sign of `x`.
pub fn signed_zero(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let sign = builder.float(x.ty, -0.0);
    builder.binary(And, x, sign)
}

pub fn copysign(builder: &mut dyn ScalarBuilder, x: TypedValue, sign: TypedValue) -> TypedValue {
    let (magnitude, sign) = (fabs(builder, x), signed_zero(builder, sign));
    builder.binary(Or, magnitude, sign)
}

/// Whether the highest bit of a number of any type is set.
pub fn sign_bit(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let signed = x.retype(x.ty.to_signed());
    let zero = builder.bits(signed.ty, 0);
    builder.compare(Lt, signed, zero)
}

pub fn is_infinite(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let magnitude = fabs(builder, x);
    compare_with(builder, Eq, magnitude, f64::INFINITY)
}

pub fn is_unordered(builder: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    let (x_is_nan, y_is_nan) = (builder.compare(Ne, x, x), builder.compare(Ne, y, y));
    builder.binary(Or, x_is_nan, y_is_nan)
}

pub fn fmax(builder: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    apply(builder, Intrinsic::Fmax, &[x, y])
}

pub fn fmin(builder: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    apply(builder, Intrinsic::Fmin, &[x, y])
}

pub fn sqrt(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    apply(builder, Intrinsic::Sqrt, &[x])
}

/// Rounds to a whole number of the same type.
pub fn round(builder: &mut dyn ScalarBuilder, x: TypedValue, rounding: Rounding) -> TypedValue {
    let intrinsic = match rounding {
        Rounding::Even => Intrinsic::Rint,
        Rounding::Zero => Intrinsic::Trunc,
        Rounding::Up => Intrinsic::Ceil,
        Rounding::Down => Intrinsic::Floor,
    };
    apply(builder, intrinsic, &[x])
}
