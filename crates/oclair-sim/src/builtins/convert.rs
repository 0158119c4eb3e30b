//! Conversions of values between scalar types.
//!
//! The processor rounds only to the nearest, so the other roundings look at which way that went and step to
//! the neighbour. A conversion in two stages first *rounds to odd*: it truncates, and sets the last bit if
//! anything was lost. That keeps all that the second stage needs, so the result is rounded only once.

use oclair_ir::BinaryOp::{Add, Sub};
use oclair_ir::Comparison::{Gt, Lt, Ne};
use oclair_ir::Scalar::{Bool, Double, Float, Half, Int, Long, UInt, ULong};
use oclair_ir::{Rounding, Scalar};

use super::float::{self, sign_bit};
use crate::graph::{Emit, Number};
use crate::routine::Recipe;

/// One component of [`oclair_ir::Op::Convert`].
pub fn convert(emit: &mut dyn Emit, value: Number, to: Scalar, rounding: Rounding, saturate: bool) -> Number {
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

pub(super) fn is_nonzero(emit: &mut dyn Emit, value: Number) -> Number {
    let zero = emit.bits(value.ty, 0);
    emit.compare(Ne, value, zero)
}

/// Converts to a floating-point type as C does.
pub(super) fn to_nearest(emit: &mut dyn Emit, value: Number, to: Scalar) -> Number {
    convert(emit, value, to, Rounding::Even, false)
}

/// An integer as the nearest one of another type.
pub(super) fn saturating_resize(emit: &mut dyn Emit, mut value: Number, to: Scalar) -> Number {
    let ((least, greatest), (floor, ceiling)) = (range(value.ty), range(to));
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

fn range(ty: Scalar) -> (i64, u64) {
    let unused = 64 - ty.bits();
    if ty.is_signed() { (i64::MIN >> unused, u64::MAX >> (unused + 1)) } else { (0, u64::MAX >> unused) }
}

/// What `$x as $integer` gives, in a form that the compiler turns into vector instructions.
macro_rules! truncate {
    ($x:ident: $float:ty => $integer:ty) => {{
        let too_large = $x >= <$integer>::MAX as $float;
        let raised = if $x > <$integer>::MIN as $float { $x } else { <$integer>::MIN as $float };
        let inside = if too_large | $x.is_nan() { 0.0 } else { raised };
        // SAFETY: `inside` is zero, or at least `MIN` and less than `MAX` rounded, which is at most `MAX + 1`.
        let truncated: $integer = unsafe { inside.to_int_unchecked() };
        if too_large { <$integer>::MAX } else { truncated }
    }};
}

/// Converts to `to`, or to `int` if `to` is smaller, and saturates.
fn float_to_integer(emit: &mut dyn Emit, value: Number, to: Scalar, rounding: Rounding) -> Number {
    let mut x = emit.widen(value);
    if rounding != Rounding::Zero {
        x = float::round(emit, x, rounding);
    }
    let (routine, ty) = match to {
        ULong => (by_width!(x.ty, |x: F| -> u64 { x as u64 }), to),
        Long => (by_width!(x.ty, |x: F| -> i64 { x as i64 }), to),
        UInt => (by_width!(x.ty, |x: F| -> u32 { truncate!(x: F => u32) }), to),
        _ => (by_width!(x.ty, as Recipe::ToInt, |x: F| -> i32 { truncate!(x: F => i32) }), Int),
    };
    emit.call(routine, &[x], ty)
}

fn float_to_float(emit: &mut dyn Emit, value: Number, to: Scalar, rounding: Rounding) -> Number {
    let value = emit.widen(value);
    let nearest = match (value.ty, to) {
        (Float, Double) => {
            return emit.call(routine!(as Recipe::FloatToDouble, |x: f32| -> f64 { x.into() }), &[value], to);
        }
        (Double, Half) => {
            let odd = emit.call(routine!(|x: f64| -> f32 { round_to_odd_float(x) }), &[value], Float);
            return float_to_float(emit, odd, to, rounding);
        }
        (Double, Float) => {
            emit.call(routine!(as Recipe::DoubleToFloat, |x: f64| -> f32 { x as f32 }), &[value], to)
        }
        (Float, Half) => emit.narrow(value, to),
        _ => return value,
    };
    if rounding == Rounding::Even {
        return nearest;
    }
    let rounded = to_nearest(emit, nearest, value.ty);
    redirect(emit, nearest, rounded, value, rounding)
}

fn integer_to_float(emit: &mut dyn Emit, value: Number, to: Scalar, rounding: Rounding) -> Number {
    let is_small = value.ty.bits() < 32;
    let value = if is_small { emit.resize(value, Int) } else { value };
    // Integers that a `float` does not hold exactly are far beyond the range of `half`.
    let through_float = to == Half || to == Float && (is_small || rounding == Rounding::Even);
    let (routine, ty) = match (value.ty, through_float) {
        (Long | ULong, _) if to == Double => return long_to_double(emit, value, rounding),
        (Int, true) => (routine!(as Recipe::IntToFloat, |a: i32| -> f32 { a as f32 }), Float),
        (UInt, true) => (routine!(as Recipe::UIntToFloat, |a: u32| -> f32 { a as f32 }), Float),
        (Int, false) => (routine!(as Recipe::IntToDouble, |a: i32| -> f64 { a.into() }), Double),
        (UInt, false) => (routine!(|a: u32| -> f64 { a.into() }), Double),
        (Long, _) => (routine!(|a: i64| -> f64 { round_to_odd_double::<true>(a as u64) }), Double),
        _ => (routine!(|a: u64| -> f64 { round_to_odd_double::<false>(a) }), Double),
    };
    let staged = emit.call(routine, &[value], ty);
    convert(emit, staged, to, rounding, false)
}

fn long_to_double(emit: &mut dyn Emit, value: Number, rounding: Rounding) -> Number {
    let routine = if value.ty.is_signed() {
        routine!(|a: i64| -> f64 { nearest_double::<true>(a as u64) })
    } else {
        routine!(|a: u64| -> f64 { nearest_double::<false>(a) })
    };
    let nearest = emit.call(routine, &[value], Double);
    if rounding == Rounding::Even {
        return nearest;
    }
    // The error is small, so it is right even where 2^63 or 2^64 wraps.
    let error = routine!(each |nearest: f64, a: u64| -> f64 {
        (nearest as i128 as u64).wrapping_sub(a) as i64 as f64
    });
    let error = emit.call(error, &[nearest, value], Double);
    let zero = emit.float(Double, 0.0);
    redirect(emit, nearest, error, zero, rounding)
}

/// Turns a result that was rounded to the nearest into one that is rounded in a direction. It compares
/// with the true value as `rounded` does with `exact`.
fn redirect(
    emit: &mut dyn Emit,
    nearest: Number,
    rounded: Number,
    exact: Number,
    rounding: Rounding,
) -> Number {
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

#[inline(always)]
fn round_to_odd_float(x: f64) -> f32 {
    let nearest = x as f32;
    let rounded = f64::from(nearest);
    let truncated = nearest.to_bits().wrapping_sub((rounded.abs() > x.abs()).into());
    f32::from_bits(truncated | u32::from(rounded != x))
}

/// Converts 64 bits, which AVX2 has no instruction for: each half is put in the fraction of a power of two,
/// and only their sum is rounded.
#[inline(always)]
fn nearest_double<const SIGNED: bool>(bits: u64) -> f64 {
    const LOW: f64 = (1u64 << 52) as f64;
    const HIGH: f64 = (1u128 << 84) as f64;
    let bias: u64 = if SIGNED { 1 << 63 } else { 0 };
    let low = f64::from_bits(LOW.to_bits() | bits & 0xffff_ffff);
    let high = f64::from_bits(HIGH.to_bits() | (bits ^ bias) >> 32);
    (high - (HIGH + LOW + bias as f64)) + low
}

/// A `double` that rounds to `float` as these 64 bits would.
#[inline(always)]
fn round_to_odd_double<const SIGNED: bool>(bits: u64) -> f64 {
    const EXCESS: u64 = u64::MAX >> f64::MANTISSA_DIGITS;
    let odd = (bits | ((bits & EXCESS) + EXCESS)) & !EXCESS;
    let fits = bits.wrapping_add(if SIGNED { 1 << 52 } else { 0 }) >> f64::MANTISSA_DIGITS == 0;
    nearest_double::<SIGNED>(if fits { bits } else { odd })
}
