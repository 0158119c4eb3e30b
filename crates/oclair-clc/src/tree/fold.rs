//! Constant folding: which operations the front end computes itself. [`eval`] gives their results.
//!
//! Where C leaves a result open, a constant gets the one that other compilers give it, on any host: a NaN is
//! positive, and a float that is too large for an integer type saturates.

use oclair_ir::eval::{self, Components};
use oclair_ir::{BinaryOp, Rounding, Scalar, UnaryOp, ValueType};

use super::Operation;

/// Applies an operation to constants. Returns `None` if that is not a constant expression.
pub fn fold(
    operation: Operation,
    operands: &[(Scalar, Components)],
    result: ValueType,
) -> Option<Components> {
    let ValueType::Numeric(to, width) = result else { return None };
    let &(from, ref first) = operands.first()?;
    let cast_rounding = if to.is_float() { Rounding::Even } else { Rounding::Zero };
    let component = |at: usize| {
        let operand = |number: usize| {
            let components = &operands.get(number)?.1;
            components.get(at).or(components.first()).copied()
        };
        match operation {
            Operation::Unary(op) => Some(eval::unary(op, to, operand(0)?)),
            // Left to run time, where it is reported.
            Operation::Binary(BinaryOp::Div | BinaryOp::Rem) if !to.is_float() && operand(1)? == 0 => None,
            Operation::Binary(op) => {
                Some(with_canonical_nan(to, eval::binary(op, to, operand(0)?, operand(1)?)))
            }
            Operation::Compare(op) => Some(eval::compare(op, from, operand(0)?, operand(1)?).into()),
            Operation::Select => operand(if operand(0)? != 0 { 1 } else { 2 }),
            // Only a cast is a constant expression, and not a `convert_` function that rounds or saturates.
            Operation::Convert(rounding, false) if rounding == cast_rounding => {
                Some(eval::convert(from, to, rounding, from.is_float(), operand(0)?))
            }
            Operation::Swizzle(selection) => first.get(usize::from(selection.get(at as u8))).copied(),
            Operation::Retype => operand(0),
            _ => None,
        }
    };
    match operation {
        Operation::Compose => Some(operands.iter().flat_map(|operand| operand.1.iter().copied()).collect()),
        Operation::Bitcast => Some(eval::bitcast(from, to, width, first)),
        _ => (0..usize::from(width)).map(component).collect(),
    }
}

/// Whether the first component of signed arithmetic, or of a cast from floating point, does not fit in `to`.
/// Casts to `char` and `short` are left out, since a constant saturates there but other values wrap.
pub fn overflows(operation: Operation, operands: &[(Scalar, Components)], to: Scalar) -> bool {
    let integer = |position: usize| eval::integer_value(to, operands[position].1[0]);
    let exact = match (operation, operands) {
        _ if !to.is_integer() => return false,
        (Operation::Convert(..), [(from, bits)]) if from.is_float() && to.bits() >= 32 => {
            let value = eval::float_value(*from, bits[0]);
            if value.is_nan() { i128::MAX } else { value as i128 }
        }
        _ if !to.is_signed() => return false,
        (Operation::Unary(UnaryOp::Neg), _) => -integer(0),
        (Operation::Binary(BinaryOp::Add), _) => integer(0) + integer(1),
        (Operation::Binary(BinaryOp::Sub), _) => integer(0) - integer(1),
        (Operation::Binary(BinaryOp::Mul), _) => integer(0) * integer(1),
        (Operation::Binary(BinaryOp::Div | BinaryOp::Rem), _) => {
            integer(0).checked_div(integer(1)).unwrap_or(0)
        }
        _ => return false,
    };
    let (least, greatest) = eval::integer_range(to);
    !(least.into()..=greatest.into()).contains(&exact)
}

fn with_canonical_nan(ty: Scalar, bits: u64) -> u64 {
    if ty.is_float() && eval::float_value(ty, bits).is_nan() { eval::float_bits(ty, f64::NAN) } else { bits }
}
