//! Constant folding: which operations the front end computes itself. [`eval`] gives their results.

use oclair_ir::eval::{self, Components};
use oclair_ir::{BinaryOp, Scalar, ValueType};

use super::Operation;

/// Applies `primitive` to constants. Returns `None` if that is not a constant expression.
pub fn fold(
    operation: Operation,
    operands: &[(Scalar, Components)],
    result: ValueType,
) -> Option<Components> {
    let ValueType::Numeric(to, width) = result else { return None };
    let &(from, ref first) = operands.first()?;
    let component = |at: usize| {
        let operand = |number: usize| {
            let components = &operands.get(number)?.1;
            components.get(at).or(components.first()).copied()
        };
        match operation {
            Operation::Unary(op) => Some(eval::unary(op, to, operand(0)?)),
            // Left to run time, where it is reported.
            Operation::Binary(BinaryOp::Div | BinaryOp::Rem) if !to.is_float() && operand(1)? == 0 => None,
            Operation::Binary(op) => Some(eval::binary(op, to, operand(0)?, operand(1)?)),
            Operation::Compare(op) => Some(eval::compare(op, from, operand(0)?, operand(1)?).into()),
            Operation::Select => operand(if operand(0)? != 0 { 1 } else { 2 }),
            Operation::Convert(rounding, saturate) => {
                Some(eval::convert(from, to, rounding, saturate, operand(0)?))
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
