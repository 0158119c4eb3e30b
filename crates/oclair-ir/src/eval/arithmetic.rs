//! Unary and binary operators, and comparisons.

use super::{half, integer_bits};
use crate::{BinaryOp, Comparison, Scalar, UnaryOp};

/// `op a`.
#[inline(always)]
pub fn unary(op: UnaryOp, ty: Scalar, a: u64) -> u64 {
    match op {
        UnaryOp::Neg if ty.is_float() => a ^ 1 << (ty.bits() - 1),
        UnaryOp::Neg => binary(BinaryOp::Sub, ty, 0, a),
        UnaryOp::Not => a ^ integer_bits(ty, -1),
    }
}

/// `a op b`. The result means nothing unless `op` [accepts](BinaryOp::accepts) `ty`.
#[inline(always)]
pub fn binary(op: BinaryOp, ty: Scalar, a: u64, b: u64) -> u64 {
    // Each type is computed at its own width, so that a vector register holds as many lanes as it can.
    macro_rules! integer {
        ($int:ty as $bits:ty, $divide:ident) => {{
            let (a, b) = (a as $int, b as $int);
            let result = match op {
                BinaryOp::Add => a.wrapping_add(b),
                BinaryOp::Sub => a.wrapping_sub(b),
                BinaryOp::Mul => a.wrapping_mul(b),
                BinaryOp::Div => $divide(a.into(), b.into()).0 as $int,
                BinaryOp::Rem => $divide(a.into(), b.into()).1 as $int,
                BinaryOp::And => a & b,
                BinaryOp::Or => a | b,
                BinaryOp::Xor => a ^ b,
                BinaryOp::Shl => a.wrapping_shl(b as u32),
                BinaryOp::Shr => a.wrapping_shr(b as u32),
            };
            u64::from(result as $bits)
        }};
    }
    macro_rules! float {
        ($a:expr, $b:expr) => {
            match op {
                BinaryOp::Add => $a + $b,
                BinaryOp::Sub => $a - $b,
                BinaryOp::Mul => $a * $b,
                BinaryOp::Div => $a / $b,
                _ => 0.0,
            }
        };
    }
    match ty {
        Scalar::Char => integer!(i8 as u8, div_rem_i32),
        Scalar::Bool | Scalar::UChar => integer!(u8 as u8, div_rem_u32),
        Scalar::Short => integer!(i16 as u16, div_rem_i32),
        Scalar::UShort => integer!(u16 as u16, div_rem_u32),
        Scalar::Int => integer!(i32 as u32, div_rem_i32),
        Scalar::UInt => integer!(u32 as u32, div_rem_u32),
        Scalar::Long => integer!(i64 as u64, div_rem_i64),
        Scalar::ULong => integer!(u64 as u64, div_rem_u64),
        // A `float` has more than twice the precision of a `half`, so rounding twice does no harm.
        Scalar::Half => half::from_f32(float!(half::to_f32(a as u16), half::to_f32(b as u16))).into(),
        Scalar::Float => f32::to_bits(float!(f32::from_bits(a as u32), f32::from_bits(b as u32))).into(),
        Scalar::Double => f64::to_bits(float!(f64::from_bits(a), f64::from_bits(b))),
    }
}

/// Whether `a comparison b` holds.
#[inline(always)]
pub fn compare(comparison: Comparison, ty: Scalar, a: u64, b: u64) -> bool {
    macro_rules! holds {
        ($a:expr, $b:expr) => {{
            let (a, b) = ($a, $b);
            match comparison {
                Comparison::Eq => a == b,
                Comparison::Ne => a != b,
                Comparison::Lt => a < b,
                Comparison::Le => a <= b,
                Comparison::Gt => a > b,
                Comparison::Ge => a >= b,
            }
        }};
    }
    match ty {
        Scalar::Char => holds!(a as i8, b as i8),
        Scalar::Short => holds!(a as i16, b as i16),
        Scalar::Int => holds!(a as i32, b as i32),
        Scalar::Long => holds!(a as i64, b as i64),
        Scalar::Bool | Scalar::UChar | Scalar::UShort | Scalar::UInt => holds!(a as u32, b as u32),
        Scalar::ULong => holds!(a, b),
        Scalar::Half => holds!(half::to_f32(a as u16), half::to_f32(b as u16)),
        Scalar::Float => holds!(f32::from_bits(a as u32), f32::from_bits(b as u32)),
        Scalar::Double => holds!(f64::from_bits(a), f64::from_bits(b)),
    }
}

#[inline(always)]
fn div_rem_i64(a: i64, b: i64) -> (i64, i64) {
    (if b == 0 { 0 } else { a.wrapping_div(b) }, a.checked_rem(b).unwrap_or(0))
}

#[inline(always)]
fn div_rem_u64(a: u64, b: u64) -> (u64, u64) {
    (a.checked_div(b).unwrap_or(0), a.checked_rem(b).unwrap_or(0))
}

#[inline(always)]
fn div_rem_i32(a: i32, b: i32) -> (i32, i32) {
    let quotient = quotient(a.unsigned_abs(), b.unsigned_abs(), a ^ b);
    (quotient.cast_signed(), remainder(a.cast_unsigned(), b.cast_unsigned(), quotient).cast_signed())
}

#[inline(always)]
fn div_rem_u32(a: u32, b: u32) -> (u32, u32) {
    let quotient = quotient(a, b, 0);
    (quotient, remainder(a, b, quotient))
}

/// `a / b`, negated if `sign` is negative. Processors have no vector instruction to divide integers, but a
/// `double` holds 32 bits exactly.
#[inline(always)]
fn quotient(a: u32, b: u32, sign: i32) -> u32 {
    // Adding this rounds to an integer, and leaves that in the low bits.
    const TO_INTEGER: f64 = 1.5 * (1u64 << 52) as f64;
    // This differs from the truncated quotient by strictly less than a half, so it rounds to that.
    let centred = (f64::from(a) + 0.5) / f64::from(b) - 0.5;
    let magnitude = (centred + TO_INTEGER).to_bits() as u32;
    let signed = if sign < 0 { magnitude.wrapping_neg() } else { magnitude };
    if b == 0 { 0 } else { signed }
}

#[inline(always)]
fn remainder(a: u32, b: u32, quotient: u32) -> u32 {
    if b == 0 { 0 } else { a.wrapping_sub(quotient.wrapping_mul(b)) }
}
