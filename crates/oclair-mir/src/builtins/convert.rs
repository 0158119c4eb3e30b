//! Lowers the conversions between scalar types, as [`eval::convert`] defines them, to primitives and
//! intrinsics.
//!
//! The processor rounds only to the nearest, so the other roundings look at which way that went and step to
//! the neighbour. A conversion in two stages first *rounds to odd*: it truncates, and sets the last bit if
//! anything was lost. That keeps all that the second stage needs, so the result is rounded only once.

use oclair_ir::BinaryOp::{Add, Sub};
use oclair_ir::Comparison::{Gt, Lt, Ne};
use oclair_ir::Scalar::{Bool, Double, Float, Half, Int, Long, UInt, ULong};
use oclair_ir::{Rounding, Scalar, eval};

use super::float::{self, sign_bit};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

/// One component of [`oclair_ir::Op::Convert`].
pub fn convert(
    builder: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
    saturate: bool,
) -> TypedValue {
    match (value.ty, to) {
        (from, to) if from == to => value,
        (_, Bool) => is_nonzero(builder, value),
        (Bool, Half | Float | Double) => {
            let (one, zero) = (builder.float(to, 1.0), builder.float(to, 0.0));
            builder.select(value, one, zero)
        }
        (Half | Float | Double, Half | Float | Double) => float_to_float(builder, value, to, rounding),
        (_, Half | Float | Double) => integer_to_float(builder, value, to, rounding),
        (Half | Float | Double, _) => {
            let integer = float_to_integer(builder, value, to, rounding);
            convert(builder, integer, to, rounding, saturate)
        }
        _ if saturate => saturating_resize(builder, value, to),
        _ => builder.resize(value, to),
    }
}

pub(super) fn is_nonzero(builder: &mut dyn ScalarBuilder, value: TypedValue) -> TypedValue {
    let zero = builder.bits(value.ty, 0);
    builder.compare(Ne, value, zero)
}

/// Converts to a floating-point type as C does.
pub(super) fn to_nearest(builder: &mut dyn ScalarBuilder, value: TypedValue, to: Scalar) -> TypedValue {
    convert(builder, value, to, Rounding::Even, false)
}

/// An integer as the nearest one of another type.
pub(super) fn saturating_resize(
    builder: &mut dyn ScalarBuilder,
    mut value: TypedValue,
    to: Scalar,
) -> TypedValue {
    let ((least, greatest), (floor, ceiling)) = (eval::integer_range(value.ty), eval::integer_range(to));
    if least < floor {
        let floor = builder.integer(value.ty, floor);
        value = builder.max(value, floor);
    }
    if greatest > ceiling {
        let ceiling = builder.bits(value.ty, ceiling);
        value = builder.min(value, ceiling);
    }
    builder.resize(value, to)
}

/// Converts to `to`, or to `int` if `to` is smaller, and saturates.
fn float_to_integer(
    builder: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let mut x = builder.widen(value);
    if rounding != Rounding::Zero {
        x = float::round(builder, x, rounding);
    }
    let (intrinsic, ty) = match to {
        ULong => (Intrinsic::TruncToUlong, to),
        Long => (Intrinsic::TruncToLong, to),
        UInt => (Intrinsic::TruncToUint, to),
        _ => (Intrinsic::TruncToInt, Int),
    };
    builder.call(intrinsic, &[x], ty)
}

fn float_to_float(
    builder: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let value = builder.widen(value);
    let nearest = match (value.ty, to) {
        (Float, Double) => {
            return builder.call(Intrinsic::FloatToDouble, &[value], to);
        }
        (Double, Half) => {
            let odd = builder.call(Intrinsic::DoubleToOddFloat, &[value], Float);
            return float_to_float(builder, odd, to, rounding);
        }
        (Double, Float) => builder.call(Intrinsic::DoubleToFloat, &[value], to),
        (Float, Half) => builder.narrow(value, to),
        _ => return value,
    };
    if rounding == Rounding::Even {
        return nearest;
    }
    let rounded = to_nearest(builder, nearest, value.ty);
    round_directed(builder, nearest, rounded, value, rounding)
}

fn integer_to_float(
    builder: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let is_small = value.ty.bits() < 32;
    let value = if is_small { builder.resize(value, Int) } else { value };
    // Integers that a `float` does not hold exactly are far beyond the range of `half`.
    let through_float = to == Half || to == Float && (is_small || rounding == Rounding::Even);
    let (intrinsic, ty) = match (value.ty, through_float) {
        (Long | ULong, _) if to == Double => return long_to_double(builder, value, rounding),
        (Int, true) => (Intrinsic::IntToFloat, Float),
        (UInt, true) => (Intrinsic::UintToFloat, Float),
        (Int, false) => (Intrinsic::IntToDouble, Double),
        (UInt, false) => (Intrinsic::UintToDouble, Double),
        (Long, _) => (Intrinsic::LongToOddDouble, Double),
        _ => (Intrinsic::UlongToOddDouble, Double),
    };
    let staged = builder.call(intrinsic, &[value], ty);
    convert(builder, staged, to, rounding, false)
}

fn long_to_double(builder: &mut dyn ScalarBuilder, value: TypedValue, rounding: Rounding) -> TypedValue {
    let intrinsic = if value.ty.is_signed() { Intrinsic::LongToDouble } else { Intrinsic::UlongToDouble };
    let nearest = builder.call(intrinsic, &[value], Double);
    if rounding == Rounding::Even {
        return nearest;
    }
    let error = builder.call(Intrinsic::RoundingError, &[nearest, value], Double);
    let zero = builder.float(Double, 0.0);
    round_directed(builder, nearest, error, zero, rounding)
}

/// Turns a result that was rounded to the nearest into one that is rounded in a direction. It compares
/// with the true value as `rounded` does with `exact`.
fn round_directed(
    builder: &mut dyn ScalarBuilder,
    nearest: TypedValue,
    rounded: TypedValue,
    exact: TypedValue,
    rounding: Rounding,
) -> TypedValue {
    let bits = nearest.retype(nearest.ty.to_unsigned());
    let one = builder.bits(bits.ty, 1);
    let (smaller, larger) = (builder.binary(Sub, bits, one), builder.binary(Add, bits, one));
    let (too_high, too_low) = (builder.compare(Gt, rounded, exact), builder.compare(Lt, rounded, exact));
    let (if_positive, if_negative) = match rounding {
        Rounding::Up => (builder.select(too_low, larger, bits), builder.select(too_low, smaller, bits)),
        Rounding::Down => (builder.select(too_high, smaller, bits), builder.select(too_high, larger, bits)),
        Rounding::Zero => (builder.select(too_high, smaller, bits), builder.select(too_low, smaller, bits)),
        Rounding::Even => (bits, bits),
    };
    let is_negative = sign_bit(builder, nearest);
    builder.select(is_negative, if_negative, if_positive).retype(nearest.ty)
}
