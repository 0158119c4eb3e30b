//! The results of the IR's operations on scalars. The front end's constant folder, the engine and the
//! debugger all compute with these functions.
//!
//! A value is passed as its bits in a `u64`. The bits above its type's size are zero, whatever its sign.
//!
//! ```
//! use oclair_ir::{BinaryOp, Rounding, Scalar, eval};
//!
//! let minus_seven = eval::integer_bits(Scalar::Char, -7);
//! assert_eq!(eval::binary(BinaryOp::Div, Scalar::Char, minus_seven, 2), 0xfd);
//! let half = eval::convert(Scalar::Char, Scalar::Half, Rounding::Even, false, minus_seven);
//! assert_eq!(eval::float_value(Scalar::Half, half), -7.0);
//! ```
//!
//! # Rules
//!
//! Every operation has a result, even where OpenCL C leaves it undefined. Reporting such a case is up to the
//! caller.
//!
//! | Case | Result |
//! |---|---|
//! | Integer overflow, including `MIN / -1` | Wraps |
//! | Integer division or remainder by zero | 0 |
//! | Shift count | Taken modulo the width of the type |
//! | Floating-point arithmetic | IEEE 754, to nearest with ties to even. Denormals are kept |
//! | The sign and payload of a NaN from arithmetic | The host processor's: on x86-64, `0.0 / 0.0` is negative |
//! | Negating a float | Flips the sign bit, of a NaN too |
//! | Comparing with a NaN | Only `Ne` is true |
//! | Converting to `bool` | Whether the value is not equal to zero |
//! | Converting between integers | Wraps, or clamps if it saturates |
//! | Converting a float to an integer of 32 or 64 bits | Rounds, then clamps. NaN gives 0 |
//! | Converting a float to a smaller integer | Converts to `int`, and then as between integers |
//! | Converting to a float | Rounds once, in the given mode |
//! | Converting a NaN to a float | Keeps the sign and the top of the payload |
//!
//! # Use in vectorised loops
//!
//! The engine calls these functions once for each lane, with the operator and the types as constants. They
//! are `#[inline(always)]` so that the `match` on those disappears, and what remains must have no branch and
//! no call. That is why some are written with bit tricks where the standard library has a method. The
//! exceptions are 64-bit division, conversion to 64-bit integers, and directed rounding to a float.

mod arithmetic;
mod convert;
mod half;
#[cfg(test)]
mod tests;

pub use arithmetic::{binary, compare, unary};
pub use convert::{convert, double_to_odd_float, long_to_odd_double};
use smallvec::SmallVec;

use crate::{Layout, Rounding, Scalar};

/// The bits of each component of a scalar or a vector.
pub type Components = SmallVec<[u64; 4]>;

/// The bits of `value` wrapped to an integer type or `bool`.
#[inline(always)]
pub fn integer_bits(ty: Scalar, value: i128) -> u64 {
    let width = if matches!(ty, Scalar::Bool) { 1 } else { ty.bits() };
    value as u64 & u64::MAX >> (64 - width)
}

/// The value of an integer or a `bool`.
#[inline(always)]
pub fn integer_value(ty: Scalar, bits: u64) -> i128 {
    let unused = 64 - ty.bits();
    if ty.is_signed() { ((bits << unused).cast_signed() >> unused).into() } else { bits.into() }
}

/// The least and the greatest value of an integer type or `bool`.
#[inline(always)]
pub fn integer_range(ty: Scalar) -> (i64, u64) {
    let ones = integer_bits(ty, -1);
    if ty.is_signed() { (i64::MIN >> (64 - ty.bits()), ones >> 1) } else { (0, ones) }
}

/// The bits of `value` rounded to the nearest number of a floating-point type.
pub fn float_bits(ty: Scalar, value: f64) -> u64 {
    convert(Scalar::Double, ty, Rounding::Even, false, value.to_bits())
}

/// The value of a floating-point number.
pub fn float_value(ty: Scalar, bits: u64) -> f64 {
    f64::from_bits(convert(ty, Scalar::Double, Rounding::Even, false, bits))
}

/// The bytes of `components` as `width` components of another type. Padding reads as zero.
pub fn bitcast(from: Scalar, to: Scalar, width: u8, components: &[u64]) -> Components {
    let mut bytes: Vec<u8> =
        components.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from.bytes().into())).collect();
    bytes.resize(Layout::vector(to, width).size as usize, 0);
    from_le_bytes(to, width, &bytes)
}

/// The first `width` components in little-endian `bytes`.
pub fn from_le_bytes(ty: Scalar, width: u8, bytes: &[u8]) -> Components {
    let read = |chunk: &[u8]| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(ty.bytes().into()).take(width.into()).map(read).collect()
}
