//! The wording for an overflow, and for a new NaN or infinity. Their details are the result, then the operands.

use oclair_ir::{BinaryOp, Calculation, Scalar, eval};

use super::Wording;

/// The wording for a result that does not fit in `ty`.
pub fn overflow(calculation: Calculation, ty: Scalar, details: [u64; 4]) -> Wording {
    let label = format!("{} does not fit in `{ty}`", expression(calculation, ty, details));
    let (message, help) = match calculation {
        Calculation::Convert(from) => (
            format!("conversion from `{from}` to `{ty}` is out of range"),
            format!(
                "devices give different values for this; `convert_{ty}_sat` clamps, and gives 0 for a NaN"
            ),
        ),
        _ => (
            format!("signed overflow in {}", noun(calculation, ty)),
            format!("compilers may assume that this never happens; use a wider type, or `u{ty}` to wrap"),
        ),
    };
    Wording { message, label, help: Some(help) }
}

/// The wording for a NaN or an infinity of type `ty` that is made from finite values.
pub fn not_finite(calculation: Calculation, ty: Scalar, details: [u64; 4]) -> Wording {
    let made = if eval::float_value(ty, details[0]).is_nan() { "a NaN" } else { "an infinity" };
    let (expression, result) = (expression(calculation, ty, details), number(ty, details[0]));
    Wording {
        message: format!("{} makes {made} from finite values", noun(calculation, ty)),
        label: format!("{expression} gives {result}"),
        help: None,
    }
}

fn noun(calculation: Calculation, ty: Scalar) -> String {
    match calculation {
        Calculation::Binary(op) => operator(op).1.into(),
        Calculation::Negate => "a negation".into(),
        Calculation::Convert(from) => format!("a conversion from `{from}` to `{ty}`"),
        function => format!("`{function}`"),
    }
}

fn operator(op: BinaryOp) -> (char, &'static str) {
    match op {
        BinaryOp::Add => ('+', "an addition"),
        BinaryOp::Sub => ('-', "a subtraction"),
        BinaryOp::Mul => ('*', "a multiplication"),
        // A remainder overflows when its quotient does.
        _ => ('/', "a division"),
    }
}

/// The calculation, with the values of its operands.
fn expression(calculation: Calculation, ty: Scalar, details: [u64; 4]) -> String {
    let types = calculation.operand_types(ty).into_iter();
    let operands: Vec<_> = types.zip(&details[1..]).map(|(ty, &bits)| number(ty, bits)).collect();
    match (calculation, &operands[..]) {
        (Calculation::Binary(op), [a, b]) => format!("{a} {} {b}", operator(op).0),
        (Calculation::Negate, [a]) => format!("-({a})"),
        (Calculation::Convert(_), [a]) => a.clone(),
        (_, []) => "this call".into(),
        (function, _) => format!("{function}({})", operands.join(", ")),
    }
}

fn number(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Double => format!("{:?}", eval::float_value(ty, bits)),
        Scalar::Half | Scalar::Float => format!("{:?}", eval::float_value(ty, bits) as f32),
        _ => eval::integer_value(ty, bits).to_string(),
    }
}
