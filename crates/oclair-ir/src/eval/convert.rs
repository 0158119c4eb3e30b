//! Conversions between scalar types.
//!
//! A conversion that needs two steps *rounds to odd* in the first: it truncates, and sets the last bit if
//! anything was lost. The second step then gives what a single rounding would.

use std::cmp::Ordering;

use super::{compare, half, integer_bits, integer_range, integer_value};
use crate::Scalar::{Bool, Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};
use crate::{Comparison, Rounding, Scalar};

/// The value of `bits` in another type. `saturate` matters only to an integer result.
#[inline(always)]
pub fn convert(from: Scalar, to: Scalar, rounding: Rounding, saturate: bool, bits: u64) -> u64 {
    match (from, to) {
        (_, Bool) => compare(Comparison::Ne, from, bits, 0).into(),
        (_, Half | Float | Double) => match rounding {
            Rounding::Even => to_nearest(from, to, bits),
            _ => round_directed(from, to, rounding, bits),
        },
        (Half | Float | Double, Int | UInt | Long | ULong) => float_to_integer(from, to, rounding, bits),
        (Half | Float | Double, _) => resize(Int, to, saturate, float_to_integer(from, Int, rounding, bits)),
        _ => resize(from, to, saturate, bits),
    }
}

#[inline(always)]
fn resize(from: Scalar, to: Scalar, saturate: bool, bits: u64) -> u64 {
    let (value, (least, greatest)) = (integer_value(from, bits), integer_range(to));
    integer_bits(to, if saturate { value.clamp(least.into(), greatest.into()) } else { value })
}

/// Rounds and saturates. `to` has 32 or 64 bits.
#[inline(always)]
fn float_to_integer(from: Scalar, to: Scalar, rounding: Rounding, bits: u64) -> u64 {
    // The same as `$x as $int`, which the compiler does not vectorise.
    macro_rules! saturating_cast {
        ($x:ident: $float:ty => $int:ty) => {{
            let too_large = $x >= <$int>::MAX as $float;
            let raised = if $x > <$int>::MIN as $float { $x } else { <$int>::MIN as $float };
            let inside = if too_large | $x.is_nan() { 0.0 } else { raised };
            #[allow(unsafe_code)]
            // SAFETY: `inside` is zero, or at least `MIN` and less than `MAX` rounded, which is at most `MAX + 1`.
            let truncated: $int = unsafe { inside.to_int_unchecked() };
            if too_large { <$int>::MAX } else { truncated }
        }};
    }
    macro_rules! round_and_cast {
        ($x:expr => $float:ty) => {{
            let x = match rounding {
                Rounding::Zero => $x,
                Rounding::Even => $x.round_ties_even(),
                Rounding::Up => $x.ceil(),
                Rounding::Down => $x.floor(),
            };
            match to {
                ULong => x as u64,
                Long => (x as i64).cast_unsigned(),
                UInt => saturating_cast!(x: $float => u32).into(),
                _ => saturating_cast!(x: $float => i32).cast_unsigned().into(),
            }
        }};
    }
    match from {
        Double => round_and_cast!(f64::from_bits(bits) => f64),
        _ => round_and_cast!(to_f32(from, bits) => f32),
    }
}

#[inline(always)]
fn to_nearest(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from, to) {
        (Half, Half) => bits,
        (Double, Half) => half::from_f32(double_to_odd_float(f64::from_bits(bits))).into(),
        // An integer that a `float` does not hold exactly is far beyond the range of `half`.
        (_, Half) => half::from_f32(to_f32(from, bits)).into(),
        (_, Float) => to_f32(from, bits).to_bits().into(),
        _ => to_f64(from, bits).to_bits(),
    }
}

#[inline(always)]
fn to_f32(from: Scalar, bits: u64) -> f32 {
    match from {
        Bool | Char | UChar | Short | UShort | Int => integer_value(from, bits) as i32 as f32,
        UInt => bits as u32 as f32,
        Long | ULong => long_to_odd_double(from, bits) as f32,
        Half => half::to_f32(bits as u16),
        Float => f32::from_bits(bits as u32),
        Double => f64::from_bits(bits) as f32,
    }
}

#[inline(always)]
fn to_f64(from: Scalar, bits: u64) -> f64 {
    match from {
        Bool | Char | UChar | Short | UShort | Int => (integer_value(from, bits) as i32).into(),
        UInt => (bits as u32).into(),
        Long | ULong => long_to_double(from, bits),
        Half | Float => to_f32(from, bits).into(),
        Double => f64::from_bits(bits),
    }
}

/// Rounds to nearest, and moves to the neighbouring number if that went the wrong way.
fn round_directed(from: Scalar, to: Scalar, rounding: Rounding, bits: u64) -> u64 {
    let nearest = to_nearest(from, to, bits);
    let rounded = to_f64(to, nearest);
    let magnitude = if from.is_float() {
        rounded.abs().partial_cmp(&to_f64(from, bits).abs())
    } else {
        Some((rounded.abs() as i128).cmp(&integer_value(from, bits).abs()))
    };
    let away_from_zero = rounding == if rounded.is_sign_negative() { Rounding::Down } else { Rounding::Up };
    match magnitude {
        Some(Ordering::Less) if away_from_zero => nearest + 1,
        Some(Ordering::Greater) if !away_from_zero => nearest - 1,
        _ => nearest,
    }
}

/// Rounds to odd, so that the result converts to `half` as `x` would, in every rounding mode.
#[inline(always)]
pub fn double_to_odd_float(x: f64) -> f32 {
    let nearest = x as f32;
    let rounded = f64::from(nearest);
    let truncated = nearest.to_bits().wrapping_sub((rounded.abs() > x.abs()).into());
    f32::from_bits(truncated | u32::from(rounded != x))
}

/// Rounds a `long` or `ulong` to odd, so that the result converts to `float` as the integer would, in every
/// rounding mode.
#[inline(always)]
pub fn long_to_odd_double(from: Scalar, bits: u64) -> f64 {
    const EXCESS: u64 = u64::MAX >> f64::MANTISSA_DIGITS;
    let odd = (bits | ((bits & EXCESS) + EXCESS)) & !EXCESS;
    let is_exact = bits.wrapping_add(if from.is_signed() { 1 << 52 } else { 0 }) >> f64::MANTISSA_DIGITS == 0;
    long_to_double(from, if is_exact { bits } else { odd })
}

/// Rounds to nearest. AVX2 has no instruction for this, so each 32-bit word is put in the fraction of a power
/// of two, and only their sum is rounded.
#[inline(always)]
fn long_to_double(from: Scalar, bits: u64) -> f64 {
    const LOW: f64 = (1u64 << 52) as f64;
    const HIGH: f64 = (1u128 << 84) as f64;
    let bias: u64 = if from.is_signed() { 1 << 63 } else { 0 };
    let low = f64::from_bits(LOW.to_bits() | bits & 0xffff_ffff);
    let high = f64::from_bits(HIGH.to_bits() | (bits ^ bias) >> 32);
    (high - (HIGH + LOW + bias as f64)) + low
}
