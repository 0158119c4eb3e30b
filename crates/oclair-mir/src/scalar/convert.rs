//! Conversions that Rust has no branch-free form of, so that they can be vectorised.

use half::f16;

/// How many more fraction bits a `float` has than a `half`.
const HALF_SHIFT: u32 = f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS;

/// The difference between the exponent biases of `float` and `half`, in a `float`'s exponent field.
const HALF_REBIAS: u32 = (127 - 15) << 23;

/// Like [`f16::to_f32`], which branches and so cannot run across lanes.
#[inline(always)]
pub fn half_to_float(a: f16) -> f32 {
    let magnitude = u32::from(a.to_bits() & 0x7fff);
    let normal = (magnitude << HALF_SHIFT) + HALF_REBIAS;
    // The last place of 0.5 has the value of the least `half`.
    let subnormal = (f32::from_bits(0.5f32.to_bits() | magnitude) - 0.5).to_bits();
    let finite = if magnitude < 0x400 { subnormal } else { normal };
    let bits = if magnitude < 0x7c00 { finite } else { normal + HALF_REBIAS };
    f32::from_bits(bits | u32::from(a.to_bits() & 0x8000) << 16)
}

/// Like [`f16::from_f32`], without branches.
#[inline(always)]
pub fn float_to_half(a: f32) -> f16 {
    let magnitude = a.abs().to_bits();
    let to_even = (1 << (HALF_SHIFT - 1)) - 1 + (magnitude >> HALF_SHIFT & 1);
    let normal = ((magnitude + to_even).wrapping_sub(HALF_REBIAS) >> HALF_SHIFT).min(0x7c00);
    let subnormal = (a.abs() + 0.5).to_bits() & 0x7ff;
    let number = if a.abs() < const { f16::MIN_POSITIVE.to_f32_const() } { subnormal } else { normal };
    let bits = if a.is_nan() { 0x7e00 | magnitude >> HALF_SHIFT & 0x1ff } else { number };
    f16::from_bits((bits | a.to_bits() >> 16 & 0x8000) as u16)
}

#[inline(always)]
pub fn round_to_odd_float(x: f64) -> f32 {
    let nearest = x as f32;
    let rounded = f64::from(nearest);
    let truncated = nearest.to_bits().wrapping_sub((rounded.abs() > x.abs()).into());
    f32::from_bits(truncated | u32::from(rounded != x))
}

/// Converts 64 bits, which AVX2 has no instruction for: each half is put in the fraction of a power of two,
/// and only their sum is rounded.
#[inline(always)]
pub fn nearest_double<const SIGNED: bool>(bits: u64) -> f64 {
    const LOW: f64 = (1u64 << 52) as f64;
    const HIGH: f64 = (1u128 << 84) as f64;
    let bias: u64 = if SIGNED { 1 << 63 } else { 0 };
    let low = f64::from_bits(LOW.to_bits() | bits & 0xffff_ffff);
    let high = f64::from_bits(HIGH.to_bits() | (bits ^ bias) >> 32);
    (high - (HIGH + LOW + bias as f64)) + low
}

/// A `double` that rounds to `float` as these 64 bits would.
#[inline(always)]
pub fn round_to_odd_double<const SIGNED: bool>(bits: u64) -> f64 {
    const EXCESS: u64 = u64::MAX >> f64::MANTISSA_DIGITS;
    let odd = (bits | ((bits & EXCESS) + EXCESS)) & !EXCESS;
    let fits = bits.wrapping_add(if SIGNED { 1 << 52 } else { 0 }) >> f64::MANTISSA_DIGITS == 0;
    nearest_double::<SIGNED>(if fits { bits } else { odd })
}
