//! Arithmetic on known numbers, with the results that the IR defines.

use std::cmp::Ordering;

use half::f16;
use oclair_ir::{BinaryOp, Comparison, Layout, Rounding, Scalar, UnaryOp, ValueType};
use smallvec::SmallVec;

use super::Primitive;

/// The bits of each component of a number.
pub type Components = SmallVec<[u64; 4]>;

/// The bits of `value` wrapped to an integer type.
pub fn truncate(value: i128, scalar: Scalar) -> u64 {
    value as u64 & u64::MAX >> (64 - scalar.bits())
}

/// The integer that `bits` stand for.
pub fn sign_extend(bits: u64, scalar: Scalar) -> i128 {
    let unused = 64 - scalar.bits();
    if scalar.is_signed() { i128::from((bits << unused) as i64 >> unused) } else { i128::from(bits) }
}

/// The bits of `value` rounded to a floating-point type.
pub fn float_bits(value: f64, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Half => f16::from_f32(round_to_odd(value)).to_bits().into(),
        Scalar::Float => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Narrows in the one way that a second rounding cannot spoil.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

fn float_value(bits: u64, scalar: Scalar) -> f64 {
    match scalar {
        Scalar::Half => f16::from_bits(bits as u16).to_f64(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// Applies `primitive` to numbers, unless the result is for the device to find.
pub fn fold(
    primitive: Primitive,
    operands: &[(Scalar, Components)],
    result: ValueType,
) -> Option<Components> {
    let ValueType::Numeric(to, width) = result else { return None };
    let (from, first) = operands.first()?;
    let each = |at: usize| {
        let operand = |number: usize| {
            let components = &operands.get(number)?.1;
            components.get(at).or(components.first()).copied()
        };
        match primitive {
            Primitive::Unary(op) => Some(unary(op, operand(0)?, to)),
            Primitive::Binary(op) => binary(op, operand(0)?, operand(1)?, to),
            Primitive::Compare(op) => Some(compare(op, operand(0)?, operand(1)?, *from).into()),
            Primitive::Select => operand(if operand(0)? != 0 { 1 } else { 2 }),
            Primitive::Convert(rounding, false) if rounding == implicit_rounding(to) => {
                Some(convert(operand(0)?, *from, to))
            }
            Primitive::Swizzle(selection) => first.get(usize::from(selection.get(at as u8))).copied(),
            Primitive::Retype => operand(0),
            _ => None,
        }
    };
    match primitive {
        Primitive::Compose => Some(operands.iter().flat_map(|operand| operand.1.iter().copied()).collect()),
        Primitive::Bitcast => Some(bitcast(first, *from, to, width)),
        _ => (0..usize::from(width)).map(each).collect(),
    }
}

fn unary(op: UnaryOp, bits: u64, scalar: Scalar) -> u64 {
    match op {
        UnaryOp::Neg if scalar.is_float() => bits ^ 1 << (scalar.bits() - 1),
        UnaryOp::Neg => truncate(-i128::from(bits), scalar),
        UnaryOp::Not if scalar == Scalar::Bool => bits ^ 1,
        UnaryOp::Not => truncate(!i128::from(bits), scalar),
    }
}

fn binary(op: BinaryOp, a: u64, b: u64, scalar: Scalar) -> Option<u64> {
    if scalar.is_float() {
        // A double is wide enough that rounding twice gives the same as rounding once.
        let (a, b) = (float_value(a, scalar), float_value(b, scalar));
        let result = match op {
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Mul => a * b,
            BinaryOp::Div => a / b,
            _ => return None,
        };
        return Some(float_bits(if result.is_nan() { f64::NAN } else { result }, scalar));
    }
    let count = b % u64::from(scalar.bits());
    let (a, b) = (sign_extend(a, scalar), sign_extend(b, scalar));
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count,
        BinaryOp::Shr => a >> count,
    };
    Some(truncate(result, scalar))
}

fn compare(op: Comparison, a: u64, b: u64, scalar: Scalar) -> bool {
    let order = if scalar.is_float() {
        float_value(a, scalar).partial_cmp(&float_value(b, scalar))
    } else {
        Some(sign_extend(a, scalar).cmp(&sign_extend(b, scalar)))
    };
    match op {
        Comparison::Eq => order.is_some_and(Ordering::is_eq),
        Comparison::Ne => !order.is_some_and(Ordering::is_eq),
        Comparison::Lt => order.is_some_and(Ordering::is_lt),
        Comparison::Le => order.is_some_and(Ordering::is_le),
        Comparison::Gt => order.is_some_and(Ordering::is_gt),
        Comparison::Ge => order.is_some_and(Ordering::is_ge),
    }
}

fn convert(bits: u64, from: Scalar, to: Scalar) -> u64 {
    if to == Scalar::Bool {
        return compare(Comparison::Ne, bits, 0, from).into();
    }
    match (from.is_float(), to) {
        (true, _) if to.is_float() => float_bits(float_value(bits, from), to),
        (true, _) => {
            let max = (1_i128 << (to.bits() - u32::from(to.is_signed()))) - 1;
            let min = if to.is_signed() { -max - 1 } else { 0 };
            truncate((float_value(bits, from) as i128).clamp(min, max), to)
        }
        (false, Scalar::Float) => (sign_extend(bits, from) as f32).to_bits().into(),
        (false, _) if to.is_float() => float_bits(sign_extend(bits, from) as f64, to),
        (false, _) => truncate(sign_extend(bits, from), to),
    }
}

fn bitcast(components: &[u64], from: Scalar, to: Scalar, width: u8) -> Components {
    let mut bytes: Vec<u8> =
        components.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from.bytes().into())).collect();
    bytes.resize(Layout::vector(to, width).size as usize, 0);
    read_components(&bytes, to, width)
}

/// The first components that little-endian `bytes` hold.
pub fn read_components(bytes: &[u8], scalar: Scalar, width: u8) -> Components {
    let read = |chunk: &[u8]| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(scalar.bytes().into()).take(width.into()).map(read).collect()
}

/// How C rounds when it converts to `scalar`.
pub fn implicit_rounding(scalar: Scalar) -> Rounding {
    if scalar.is_float() { Rounding::Even } else { Rounding::Zero }
}
