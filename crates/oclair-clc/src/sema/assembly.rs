//! The operands of inline assembly. Which constraints and instructions exist is left to the device.

use oclair_ir::{Assembly, ValueType, eval};

use super::TypeChecker;
use crate::token::Location;
use crate::tree::ExprId;

impl TypeChecker<'_> {
    /// The place of an output, or the value of an input.
    pub fn assembly_operand(&mut self, expr: ExprId, constraint: &str, is_output: bool) -> ExprId {
        let expr = match is_output {
            true => self.check_writable(expr).err().unwrap_or(expr),
            false => self.value(expr),
        };
        let (ty, at) = (self.ty(expr), self.at(expr));
        if self.unit.types.is_aggregate(ty) || self.unit.types.value_type(ty) == ValueType::Void {
            return self.type_error(&[ty], at, format!("{} cannot be an operand of `asm`", self.show(ty)));
        }
        // It may also become a constant only when the device's compiler has inlined its function.
        match (constraint, self.unit.types.as_integer(ty), self.unit.evaluate_integer(expr)) {
            ("n" | "i", Some(scalar), Some(value)) => {
                self.constant(eval::integer_bits(scalar, value), ty, at)
            }
            _ => expr,
        }
    }

    /// Checks that the operands that the text and the constraints refer to exist.
    pub fn check_assembly(&mut self, assembly: &Assembly, at: Location) {
        let operands = || assembly.outputs.iter().chain(&assembly.inputs);
        for input in &assembly.inputs {
            let is_tied = input.constraint.starts_with(|c: char| c.is_ascii_digit() || c == '[');
            if is_tied && assembly.tied_output(input).is_none() {
                self.error(at, format!("the constraint `{}` in `asm` names no output", input.constraint));
            }
        }
        // An output that is also read has a second number, after the inputs.
        let count = operands().count() + assembly.outputs.iter().filter(|it| it.is_read_write()).count();
        let text = if assembly.is_extended { assembly.text.replace("%%", "") } else { String::new() };
        for escape in text.split('%').skip(1) {
            let digits = &escape[..escape.find(|c: char| !c.is_ascii_digit()).unwrap_or(escape.len())];
            let missing = match escape.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                Some((name, _)) if operands().all(|operand| operand.name.as_deref() != Some(name)) => {
                    format!("[{name}]")
                }
                None if !digits.is_empty() && !digits.parse().is_ok_and(|number: usize| number < count) => {
                    digits.into()
                }
                _ => continue,
            };
            self.error(at, format!("this `asm` has no operand `%{missing}`"));
        }
    }
}
