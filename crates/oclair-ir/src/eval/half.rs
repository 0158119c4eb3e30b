//! Conversions between `float` and the bits of a `half`. The `half` crate's own have branches, so a loop
//! over them is not vectorised.

/// How many more fraction bits a `float` has than a `half`.
const EXTRA_BITS: u32 = 23 - 10;

/// The difference between the exponent biases of `float` and `half`, in a `float`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;

/// The least normal `half`.
const MIN_NORMAL: f32 = 1.0 / (1 << 14) as f32;

/// Exact, even for a signalling NaN.
#[inline(always)]
pub fn to_f32(half: u16) -> f32 {
    let magnitude = u32::from(half & 0x7fff);
    let normal = (magnitude << EXTRA_BITS) + REBIAS;
    // One ulp of 0.5 is the least subnormal `half`.
    let subnormal = (f32::from_bits(0.5f32.to_bits() | magnitude) - 0.5).to_bits();
    let finite = if magnitude < 0x400 { subnormal } else { normal };
    let bits = if magnitude < 0x7c00 { finite } else { normal + REBIAS };
    f32::from_bits(bits | u32::from(half & 0x8000) << 16)
}

/// Rounds to nearest, with ties to even. A NaN becomes quiet.
#[inline(always)]
pub fn from_f32(x: f32) -> u16 {
    let magnitude = x.abs().to_bits();
    let to_even = (1 << (EXTRA_BITS - 1)) - 1 + (magnitude >> EXTRA_BITS & 1);
    let normal = ((magnitude + to_even).wrapping_sub(REBIAS) >> EXTRA_BITS).min(0x7c00);
    let subnormal = (x.abs() + 0.5).to_bits() & 0x7ff;
    let number = if x.abs() < MIN_NORMAL { subnormal } else { normal };
    let bits = if x.is_nan() { 0x7e00 | magnitude >> EXTRA_BITS & 0x1ff } else { number };
    (bits | x.to_bits() >> 16 & 0x8000) as u16
}
