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
    emit: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
    saturate: bool,
) -> TypedValue {
    match (value.ty, to) {
        (from, to) if from == to => value,
        (_, Bool) => is_nonzero(emit, value),
        (Bool, Half | Float | Double) => {
            let (one, zero) = (emit.float(to, 1.0), emit.float(to, 0.0));
            emit.select(value, one, zero)
        }
        (Half | Float | Double, Half | Float | Double) => float_to_float(emit, value, to, rounding),
        (_, Half | Float | Double) => integer_to_float(emit, value, to, rounding),
        (Half | Float | Double, _) => {
            let integer = float_to_integer(emit, value, to, rounding);
            convert(emit, integer, to, rounding, saturate)
        }
        _ if saturate => saturating_resize(emit, value, to),
        _ => emit.resize(value, to),
    }
}

pub(super) fn is_nonzero(emit: &mut dyn ScalarBuilder, value: TypedValue) -> TypedValue {
    let zero = emit.bits(value.ty, 0);
    emit.compare(Ne, value, zero)
}

/// Converts to a floating-point type as C does.
pub(super) fn to_nearest(emit: &mut dyn ScalarBuilder, value: TypedValue, to: Scalar) -> TypedValue {
    convert(emit, value, to, Rounding::Even, false)
}

/// An integer as the nearest one of another type.
pub(super) fn saturating_resize(
    emit: &mut dyn ScalarBuilder,
    mut value: TypedValue,
    to: Scalar,
) -> TypedValue {
    let ((least, greatest), (floor, ceiling)) = (eval::integer_range(value.ty), eval::integer_range(to));
    if least < floor {
        let floor = emit.integer(value.ty, floor);
        value = emit.max(value, floor);
    }
    if greatest > ceiling {
        let ceiling = emit.bits(value.ty, ceiling);
        value = emit.min(value, ceiling);
    }
    emit.resize(value, to)
}

/// Converts to `to`, or to `int` if `to` is smaller, and saturates.
fn float_to_integer(
    emit: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let mut x = emit.widen(value);
    if rounding != Rounding::Zero {
        x = float::round(emit, x, rounding);
    }
    let (intrinsic, ty) = match to {
        ULong => (Intrinsic::TruncToUlong, to),
        Long => (Intrinsic::TruncToLong, to),
        UInt => (Intrinsic::TruncToUint, to),
        _ => (Intrinsic::TruncToInt, Int),
    };
    emit.call(intrinsic, &[x], ty)
}

fn float_to_float(
    emit: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let value = emit.widen(value);
    let nearest = match (value.ty, to) {
        (Float, Double) => {
            return emit.call(Intrinsic::FloatToDouble, &[value], to);
        }
        (Double, Half) => {
            let odd = emit.call(Intrinsic::DoubleToOddFloat, &[value], Float);
            return float_to_float(emit, odd, to, rounding);
        }
        (Double, Float) => emit.call(Intrinsic::DoubleToFloat, &[value], to),
        (Float, Half) => emit.narrow(value, to),
        _ => return value,
    };
    if rounding == Rounding::Even {
        return nearest;
    }
    let rounded = to_nearest(emit, nearest, value.ty);
    round_directed(emit, nearest, rounded, value, rounding)
}

fn integer_to_float(
    emit: &mut dyn ScalarBuilder,
    value: TypedValue,
    to: Scalar,
    rounding: Rounding,
) -> TypedValue {
    let is_small = value.ty.bits() < 32;
    let value = if is_small { emit.resize(value, Int) } else { value };
    // Integers that a `float` does not hold exactly are far beyond the range of `half`.
    let through_float = to == Half || to == Float && (is_small || rounding == Rounding::Even);
    let (intrinsic, ty) = match (value.ty, through_float) {
        (Long | ULong, _) if to == Double => return long_to_double(emit, value, rounding),
        (Int, true) => (Intrinsic::IntToFloat, Float),
        (UInt, true) => (Intrinsic::UintToFloat, Float),
        (Int, false) => (Intrinsic::IntToDouble, Double),
        (UInt, false) => (Intrinsic::UintToDouble, Double),
        (Long, _) => (Intrinsic::LongToOddDouble, Double),
        _ => (Intrinsic::UlongToOddDouble, Double),
    };
    let staged = emit.call(intrinsic, &[value], ty);
    convert(emit, staged, to, rounding, false)
}

fn long_to_double(emit: &mut dyn ScalarBuilder, value: TypedValue, rounding: Rounding) -> TypedValue {
    let intrinsic = if value.ty.is_signed() { Intrinsic::LongToDouble } else { Intrinsic::UlongToDouble };
    let nearest = emit.call(intrinsic, &[value], Double);
    if rounding == Rounding::Even {
        return nearest;
    }
    let error = emit.call(Intrinsic::RoundingError, &[nearest, value], Double);
    let zero = emit.float(Double, 0.0);
    round_directed(emit, nearest, error, zero, rounding)
}

/// Turns a result that was rounded to the nearest into one that is rounded in a direction. It compares
/// with the true value as `rounded` does with `exact`.
fn round_directed(
    emit: &mut dyn ScalarBuilder,
    nearest: TypedValue,
    rounded: TypedValue,
    exact: TypedValue,
    rounding: Rounding,
) -> TypedValue {
    let bits = nearest.retype(nearest.ty.to_unsigned());
    let one = emit.bits(bits.ty, 1);
    let (smaller, larger) = (emit.binary(Sub, bits, one), emit.binary(Add, bits, one));
    let (too_high, too_low) = (emit.compare(Gt, rounded, exact), emit.compare(Lt, rounded, exact));
    let (if_positive, if_negative) = match rounding {
        Rounding::Up => (emit.select(too_low, larger, bits), emit.select(too_low, smaller, bits)),
        Rounding::Down => (emit.select(too_high, smaller, bits), emit.select(too_high, larger, bits)),
        Rounding::Zero => (emit.select(too_high, smaller, bits), emit.select(too_low, smaller, bits)),
        Rounding::Even => (bits, bits),
    };
    let is_negative = sign_bit(emit, nearest);
    emit.select(is_negative, if_negative, if_positive).retype(nearest.ty)
}
