//! `__builtin_add_overflow` and the like. The exact result is worked out in two 64-bit words.

use oclair_ir::{BinaryOp, Comparison, Scalar};

use super::{AssignmentContext, Operator, TypeChecker};
use crate::token::Location;
use crate::tree::{ExprId, Ty};

/// An integer of 128 bits, as two `ulong`s.
#[derive(Clone, Copy)]
struct Int128 {
    low: ExprId,
    high: ExprId,
}

/// The operation that a name such as `umull_overflow` stands for, and the type of its operands unless it
/// takes any.
pub(super) fn checked_operation(name: &str) -> Option<(BinaryOp, Option<Scalar>)> {
    let name = name.strip_suffix("_overflow")?;
    let operations = [("add", BinaryOp::Add), ("sub", BinaryOp::Sub), ("mul", BinaryOp::Mul)];
    let (op, affixes) = operations.into_iter().find_map(|(stem, op)| Some((op, name.split_once(stem)?)))?;
    let scalar = match affixes {
        ("", "") => None,
        ("s", "") => Some(Scalar::Int),
        ("u", "") => Some(Scalar::UInt),
        ("s", "l" | "ll") => Some(Scalar::Long),
        ("u", "l" | "ll") => Some(Scalar::ULong),
        _ => return None,
    };
    Some((op, scalar))
}

impl TypeChecker<'_> {
    /// Stores `a op b` through `pointer`, and returns whether that changed its value.
    pub(super) fn checked_arithmetic(
        &mut self,
        op: BinaryOp,
        operand: Option<Scalar>,
        [a, b, pointer]: [ExprId; 3],
        at: Location,
    ) -> ExprId {
        let [a, b] = [a, b].map(|value| {
            operand.map_or(value, |it| self.coerce(value, Ty::scalar(it), AssignmentContext::Passing))
        });
        let is_integer = |ty| self.unit.types.as_integer(ty).is_some();
        let result = self.unit.types.pointee(self.ty(pointer)).filter(|&ty| is_integer(ty));
        let Some(result) = result.filter(|_| is_integer(self.ty(a)) && is_integer(self.ty(b))) else {
            return self.error(at, "this function takes two integers and a pointer to an integer");
        };
        self.evaluate_once(a, |this, a| {
            this.evaluate_once(b, |this, b| {
                let [a, b] = [a, b].map(|value| this.extend_to_128_bits(value, at));
                let exact = this.wide_arithmetic(op, a, b, at);
                let narrow = this.convert(exact.low, result.unqualified());
                let (target, kept) = (this.dereference(pointer, at), this.extend_to_128_bits(narrow, at));
                let store = this.assign(None, target, narrow, at);
                let differences = [(kept.low, exact.low), (kept.high, exact.high)]
                    .map(|(kept, exact)| this.word(BinaryOp::Xor, kept, exact, at));
                let difference = this.word(BinaryOp::Or, differences[0], differences[1], at);
                let overflows = this.convert(difference, Ty::BOOL);
                this.sequence(&[store, overflows], at)
            })
        })
    }

    fn word(&mut self, op: BinaryOp, a: ExprId, b: ExprId, at: Location) -> ExprId {
        self.binary(Operator::Arithmetic(op), a, b, at)
    }

    fn extend_to_128_bits(&mut self, value: ExprId, at: Location) -> Int128 {
        let (zero, wide_zero) = (self.constant(0, Ty::INT, at), self.constant(0, Ty::ULONG, at));
        let is_negative = self.binary(Operator::Compare(Comparison::Lt), value, zero, at);
        Int128 {
            low: self.convert(value, Ty::ULONG),
            high: self.word(BinaryOp::Sub, wide_zero, is_negative, at),
        }
    }

    fn wide_arithmetic(&mut self, op: BinaryOp, a: Int128, b: Int128, at: Location) -> Int128 {
        let low = self.word(op, a.low, b.low, at);
        let high = if op == BinaryOp::Mul {
            let carry = self.call_builtin("mul_hi", &[a.low, b.low], at);
            [(a.high, b.low), (a.low, b.high)].into_iter().fold(carry, |sum, (left, right)| {
                let product = self.word(op, left, right, at);
                self.word(BinaryOp::Add, sum, product, at)
            })
        } else {
            let (less, more) = if op == BinaryOp::Add { (low, a.low) } else { (a.low, b.low) };
            let carry = self.binary(Operator::Compare(Comparison::Lt), less, more, at);
            let without_carry = self.word(op, a.high, b.high, at);
            self.word(op, without_carry, carry, at)
        };
        Int128 { low, high }
    }
}
