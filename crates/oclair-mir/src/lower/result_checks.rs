//! The checks on the result of a calculation: for overflow, and for a new NaN or infinity.

use oclair_ir::{self as ir, BinaryOp, Comparison, Rounding, Scalar, UnaryOp, eval};

use super::Lowerer;
use super::inline::Frame;
use crate::builtins::{Components, float};
use crate::ssa::*;

impl Lowerer<'_> {
    /// Checks each component of an instruction that has just been lowered.
    pub(super) fn check_result(&mut self, frame: &Frame<'_>, value: ir::Value) {
        let instruction = &frame.function.instructions[value];
        let Some(ty) = instruction.ty.scalar() else { return };
        let is_wanted = if ty.is_float() { self.spec.checks_nan } else { self.spec.checks_arithmetic };
        let Some(calculation) =
            is_wanted.then(|| Calculation::of(frame.function, &instruction.op, ty)).flatten()
        else {
            return;
        };
        let site = self.site(frame, instruction.span);
        let (inputs, count) = (instruction.op.operands(), calculation.operand_types(ty).len());
        for (position, &result) in frame.values[value].iter().enumerate() {
            let operands: Components = match calculation {
                Calculation::Geometric(_) => {
                    inputs.iter().flat_map(|&it| &frame.values[it]).copied().collect()
                }
                _ => inputs[..count].iter().map(|&it| frame.values[it][position]).collect(),
            };
            let (defect, holds) = match instruction.op {
                _ if ty.is_float() => {
                    (Defect::NotFinite(calculation, ty), self.is_newly_not_finite(result, &operands))
                }
                ir::Op::Convert { rounding, .. } => {
                    (Defect::Overflow(calculation, ty), self.does_not_fit(operands[0], ty, rounding))
                }
                ir::Op::Binary(op, ..) => {
                    (Defect::Overflow(calculation, ty), self.overflows(op, operands[0], operands[1], result))
                }
                _ => {
                    let zero = self.builder.bits(ty, 0);
                    (
                        Defect::Overflow(calculation, ty),
                        self.overflows(BinaryOp::Sub, zero, operands[0], result),
                    )
                }
            };
            self.builder.effect(Op::Check(defect, site), &[&[holds, result], &operands[..count]].concat());
        }
    }

    fn overflows(&mut self, op: BinaryOp, a: TypedValue, b: TypedValue, result: TypedValue) -> TypedValue {
        let test = match op {
            BinaryOp::Add => Primitive::AddOverflows,
            BinaryOp::Sub => Primitive::SubOverflows,
            BinaryOp::Mul => Primitive::MulOverflows,
            _ => {
                let is_least = self.builder.compare_with(Comparison::Eq, a, 1 << (a.ty.bits() - 1));
                let negates = self.builder.compare_with(Comparison::Eq, b, u64::MAX);
                return self.scalar().binary(BinaryOp::And, is_least, negates);
            }
        };
        if a.ty.bits() >= 32 {
            return self.builder.primitive(test, &[a, b], Scalar::Bool);
        }
        // The components of `char` and `short` vectors are not promoted.
        let [a, b, result] = [a, b, result].map(|it| self.scalar().widen(it));
        let exact = self.scalar().binary(op, a, b);
        self.scalar().compare(Comparison::Ne, exact, result)
    }

    /// Whether `value` is a NaN, or rounds to a number that the integer type `to` does not have.
    fn does_not_fit(&mut self, value: TypedValue, to: Scalar, rounding: Rounding) -> TypedValue {
        let builder = self.scalar();
        let mut x = builder.widen(value);
        if rounding != Rounding::Zero {
            x = float::round(builder, x, rounding);
        }
        let (least, greatest) = eval::integer_range(to);
        // Where `least - 1` rounds to `least`, no number lies between the two.
        let below = eval::float_value(x.ty, eval::float_bits(x.ty, least as f64 - 1.0));
        let comparison = if below < least as f64 { Comparison::Gt } else { Comparison::Ge };
        let is_high_enough = float::compare_with(builder, comparison, x, below);
        let is_low_enough =
            float::compare_with(builder, Comparison::Lt, x, (u128::from(greatest) + 1) as f64);
        let fits = builder.binary(BinaryOp::And, is_high_enough, is_low_enough);
        builder.unary(UnaryOp::Not, fits)
    }

    fn is_newly_not_finite(&mut self, result: TypedValue, operands: &[TypedValue]) -> TypedValue {
        let is_finite = self.is_finite(result);
        let mut holds = self.scalar().unary(UnaryOp::Not, is_finite);
        for &operand in operands.iter().filter(|operand| operand.ty.is_float()) {
            let is_finite = self.is_finite(operand);
            holds = self.scalar().binary(BinaryOp::And, holds, is_finite);
        }
        holds
    }

    fn is_finite(&mut self, x: TypedValue) -> TypedValue {
        let magnitude = float::fabs(self.scalar(), x);
        float::compare_with(self.scalar(), Comparison::Lt, magnitude, f64::INFINITY)
    }
}
