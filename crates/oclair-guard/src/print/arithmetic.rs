//! Operators and conversions. No integer operation is left undefined for any operands, since a compiler could then
//! give a check one value and the access another.

use oclair_ir::ValueType::Numeric;
use oclair_ir::{BinaryOp, Calculation, Comparison, Rounding, Scalar, UnaryOp};

use super::function::Printer;
use super::list;
use super::types::{component, spell};
use crate::Refusal;
use crate::body::{Contraction, Instruction, Op, Value};
use crate::proof::Check;

fn operator(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
    }
}

fn relation(comparison: Comparison) -> &'static str {
    use Comparison::*;
    match comparison {
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Gt => ">",
        Ge => ">=",
    }
}

/// A test of scalars as it is, and one of vectors as `int`s.
fn as_bools(test: String, width: u8) -> String {
    if width == 1 { test } else { format!("convert_int{width}({test})") }
}

/// Applies an operator as if to unsigned numbers, which are not promoted to `int` either.
fn wrapping(op: BinaryOp, scalar: Scalar, width: u8, a: &str, b: &str) -> String {
    let (operator, unsigned) = (operator(op), spell(scalar.to_unsigned(), width));
    match (scalar, width) {
        (Scalar::UInt | Scalar::ULong, _) => format!("{a} {operator} {b}"),
        (Scalar::Long, 1) => format!("(long)((ulong){a} {operator} (ulong){b})"),
        (_, 1) => format!("({scalar})((uint){a} {operator} (uint){b})"),
        _ => format!("as_{}(as_{unsigned}({a}) {operator} as_{unsigned}({b}))", spell(scalar, width)),
    }
}

impl Printer<'_, '_> {
    /// The expression for a product, or its negation, that must be written inside its sum.
    pub fn in_sum(&self, value: Value) -> Option<String> {
        let Instruction { op, operands, .. } = &self.body[value];
        match op {
            Op::Float(_, Contraction::InSum) => {
                Some(format!("({} * {})", self.name(operands[0]), self.name(operands[1])))
            }
            Op::Unary(UnaryOp::Neg)
                if matches!(self.body[operands[0]].op, Op::Float(_, Contraction::InSum)) =>
            {
                Some(format!("(-{})", self.name(operands[0])))
            }
            _ => None,
        }
    }

    pub fn arithmetic(&mut self, value: Value) -> Result<(), Refusal> {
        let Instruction { op, operands, ty, .. } = &self.body[value];
        let (&Numeric(scalar, width), Some(Numeric(from, from_width))) =
            (ty, operands.first().map(|&it| self.body[it].ty))
        else {
            return self.refuse(value, "it has an instruction that cannot be printed");
        };
        let (names, result, type_name) = (self.names(operands), self.name(value), self.unit.type_name(*ty));
        let a = &names[0];
        let expression = match *op {
            Op::Convert(rounding, _) if !self.unit.has_half() && [from, scalar].contains(&Scalar::Half) => {
                return self.convert_half(value, from, scalar, rounding);
            }
            Op::Unary(_) | Op::Float(..) | Op::Compare(_)
                if from == Scalar::Half && !self.unit.has_half() =>
            {
                return self.refuse(value, "the device has no `half` arithmetic");
            }
            Op::Unary(UnaryOp::Not) if *ty == oclair_ir::ValueType::BOOL => format!("!{a}"),
            Op::Unary(UnaryOp::Not) => format!("~{a}"),
            Op::Unary(UnaryOp::Neg) if scalar.is_float() => format!("-{a}"),
            Op::Unary(UnaryOp::Neg) => wrapping(BinaryOp::Sub, scalar, width, &self.unit.constant(0, *ty), a),
            Op::Binary(op @ (BinaryOp::Div | BinaryOp::Rem)) if !self.is_proved(value, Check::Divisor) => {
                self.checked_division(value, op, scalar, width)
            }
            Op::Binary(op) => {
                // A narrow scalar is promoted, and its count with it.
                let is_promoted_shift =
                    matches!(op, BinaryOp::Shl | BinaryOp::Shr) && width == 1 && scalar.bits() < 32;
                let b = if is_promoted_shift {
                    format!("({} & {})", names[1], scalar.bits() - 1)
                } else {
                    names[1].clone()
                };
                let may_overflow =
                    matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl);
                match may_overflow && !self.is_proved(value, Check::Overflow) {
                    true => wrapping(op, scalar, width, a, &b),
                    false => format!("{a} {} {b}", operator(op)),
                }
            }
            Op::Float(op, _) => format!("{a} {} {}", operator(op), names[1]),
            Op::Compare(comparison) => as_bools(format!("{a} {} {}", relation(comparison), names[1]), width),
            Op::Select if from_width == 1 => format!("{a} ? {} : {}", names[1], names[2]),
            Op::Select => {
                let mask = if scalar == Scalar::Bool { Scalar::Int } else { scalar.to_signed() };
                format!("select({}, {}, convert_{mask}{width}({a}))", names[2], names[1])
            }
            Op::Convert(rounding, saturates) => self.conversion(value, from, rounding, saturates),
            Op::Bitcast if from_width == 3 && width != 3 => {
                let (from, zero) = (self.unit.stored_scalar(from), self.unit.constant(0, from.into()));
                format!("as_{type_name}(({from}4)({a}, {zero}))")
            }
            Op::Bitcast if width == 3 && from_width != 3 => {
                format!("as_{}4({a}).s012", self.unit.stored_scalar(scalar))
            }
            Op::Bitcast => format!("as_{type_name}({a})"),
            Op::Compose | Op::Swizzle(_) if matches!(op, Op::Compose) || from_width == 1 => {
                let part = |&it: &Value| match self.body[it].ty {
                    Numeric(Scalar::Bool, 1) => format!("-(int){}", self.name(it)),
                    _ => self.name(it),
                };
                format!("({type_name})({})", list(operands.iter().map(part)))
            }
            Op::Swizzle(ref picks) => {
                picks.iter().fold(format!("{a}.s"), |text, pick| format!("{text}{pick:x}"))
            }
            _ => return self.refuse(value, "it has an instruction that cannot be printed"),
        };
        self.line(format!("{result} = {expression};"));
        Ok(())
    }

    /// A zero divisor gives 0, and the least number divided by -1 wraps.
    fn checked_division(&mut self, value: Value, op: BinaryOp, scalar: Scalar, width: u8) -> String {
        let (ty, operands) = (self.body[value].ty, self.names(&self.body[value].operands));
        let [zero, one, minus_one, least] = [0, 1, -1, 1 << (scalar.bits() - 1)]
            .map(|number| self.unit.constant(oclair_ir::eval::integer_bits(scalar, number), ty));
        let (a, b) = (&operands[0], &operands[1]);
        let (is_zero, any) = (format!("({b} == {zero})"), if width == 1 { "" } else { "any" });
        self.record_if(format!("{any}{is_zero}"), value, 0, "0, 0, 0, 0, 0");
        let is_bad = match scalar.is_signed() {
            true => format!("({is_zero} | (({a} == {least}) & ({b} == {minus_one})))"),
            false => is_zero.clone(),
        };
        format!("({is_zero} ? {zero} : {a}) {} ({is_bad} ? {one} : {b})", operator(op))
    }

    fn conversion(&self, value: Value, from: Scalar, rounding: Rounding, saturates: bool) -> String {
        let (ty, operand) = (self.body[value].ty, self.body[value].operands[0]);
        let (to, width, mut a) = (ty.scalar().unwrap_or(from), ty.width(), self.name(operand));
        let (name, zero) = (spell(to, width), self.unit.constant(0, self.body[operand].ty));
        let cast = |a: &str| if width == 1 { format!("({name}){a}") } else { format!("convert_{name}({a})") };
        let (is_strict, is_decisive) = (self.unit.options.is_strict, self.is_decisive[value.index()]);
        match (from, to) {
            (_, Scalar::Bool) => as_bools(format!("{a} != {zero}"), width),
            (Scalar::Bool, _) => cast(&if width == 1 { a } else { format!("-{a}") }),
            _ if to.is_float() && rounding != Rounding::Even => format!("convert_{name}_{rounding}({a})"),
            _ if to.is_float() => cast(&a),
            _ if !from.is_float() => {
                if saturates {
                    format!("convert_{name}_sat({a})")
                } else {
                    cast(&a)
                }
            }
            // A number that does not fit would give an undefined value.
            _ if saturates || is_decisive || is_strict => {
                if is_strict {
                    a = format!("(isnan({a}) ? {zero} : {a})");
                }
                match saturates || to.bits() >= 32 {
                    true => format!("convert_{name}_sat_{rounding}({a})"),
                    false => cast(&format!("convert_{}_sat_{rounding}({a})", spell(Scalar::Int, width))),
                }
            }
            _ if rounding == Rounding::Zero => cast(&a),
            _ => format!("convert_{name}_{rounding}({a})"),
        }
    }

    /// Without `half` arithmetic, only loads and stores convert.
    fn convert_half(
        &mut self,
        value: Value,
        from: Scalar,
        to: Scalar,
        rounding: Rounding,
    ) -> Result<(), Refusal> {
        let (result, a, width) =
            (self.name(value), self.name(self.body[value].operands[0]), self.body[value].ty.width());
        let (count, bits) =
            (if width == 1 { String::new() } else { width.to_string() }, spell(Scalar::UShort, width));
        // A union tells the compiler that the two types share their memory.
        let storage = format!("union {{ {bits} bits; }} storage");
        self.line(match (from, to) {
            (Scalar::Half, Scalar::Float | Scalar::Double) => format!(
                "{{ {storage} = {{ {a} }}; {result} = convert_{}(vload_half{count}(0, (private half *)&storage)); }}",
                spell(to, width)
            ),
            (Scalar::Float | Scalar::Double, Scalar::Half) => format!(
                "{{ {storage}; vstore_half{count}_{rounding}({a}, 0, (private half *)&storage); {result} = storage.bits; }}"
            ),
            _ => return self.refuse(value, "the device has no `half` arithmetic"),
        });
        Ok(())
    }

    pub fn check_finite(&mut self, value: Value, calculation: Calculation) {
        let (body, operands) = (self.body, &self.body[value].operands);
        let scalar_of = |it: Value| body[it].ty.scalar().unwrap_or(Scalar::Float);
        for at in 0..body[operands[0]].ty.width() {
            let bits = |it: Value, at| {
                format!(
                    "as_{}({})",
                    scalar_of(it).to_unsigned(),
                    component(&self.name(it), body[it].ty.width(), at)
                )
            };
            let is_finite = |it: Value, at| {
                let exponent = oclair_ir::eval::float_bits(scalar_of(it), f64::INFINITY);
                format!("(({} & {exponent:#x}ul) != {exponent:#x}ul)", bits(it, at))
            };
            let is_whole = matches!(calculation, Calculation::Geometric(_));
            let floats = operands[1..].iter().copied().filter(|&it| scalar_of(it).is_float());
            let parts = floats.flat_map(|it| {
                if is_whole { 0..body[it].ty.width() } else { at..at + 1 }.map(move |at| (it, at))
            });
            let were_finite: String = parts.map(|(it, at)| format!(" && {}", is_finite(it, at))).collect();
            let shown = operands.iter().take(if is_whole { 1 } else { 4 }).map(|&it| bits(it, at));
            let details = list(shown.chain(std::iter::repeat("0".into())).take(5));
            let test = format!("!OCLAIR_LIKELY({}){were_finite}", is_finite(operands[0], at));
            self.line(format!("if ({test}) oclair_record({}, {details});", self.site(value)));
        }
    }
}
