//! Conversions of one channel of an image.

/// `x * greatest`, saturated and rounded to even, in the low 16 bits.
#[inline(always)]
pub fn quantise(x: f32, least: f32, greatest: f32) -> u32 {
    // The last place of this has the value 1, so adding it rounds.
    const TO_INTEGER: f32 = (3 << 22) as f32;
    let scaled = if x.is_nan() { 0.0 } else { x * greatest };
    (scaled.max(least).min(greatest) + TO_INTEGER).to_bits()
}

#[inline]
pub fn from_srgb(field: u8) -> f32 {
    let x = f64::from(field) / 255.0;
    (if x <= 0.04045 { x / 12.92 } else { libm::pow((x + 0.055) / 1.055, 2.4) }) as f32
}

#[inline]
pub fn to_srgb(x: f32) -> u8 {
    let x = f64::from(x);
    let curved = if x < 0.003_130_8 { x * 12.92 } else { 1.055 * libm::pow(x, 1.0 / 2.4) - 0.055 };
    (curved * 255.0 + 0.5) as u8
}
