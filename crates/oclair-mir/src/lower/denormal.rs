//! `-cl-denorms-are-zero`, as arithmetic on bits, so that the host's floating-point mode stays as it is.

use oclair_ir::{self as ir, BinaryOp, Comparison, Scalar};

use super::Lowerer;
use super::inline::Frame;
use crate::builtins::Components;
use crate::ssa::TypedValue;

const SIGN: u64 = 0x8000_0000;
const EXPONENT: u64 = 0x7f80_0000;

impl Frame<'_> {
    /// Whether an operator on `operand` takes denormals as zero.
    pub(super) fn flushes(&self, operand: ir::Value) -> bool {
        self.function.flushes_denormals
            && self.function.instructions[operand].ty.scalar() == Some(Scalar::Float)
    }
}

impl Lowerer<'_> {
    /// The `float`s, with a zero of the same sign for each denormal.
    pub(super) fn flushed(&mut self, value: &[TypedValue]) -> Components {
        let flush = |component: &TypedValue| {
            let bits = component.retype(Scalar::UInt);
            let [sign, exponent] =
                [SIGN, EXPONENT].map(|mask| self.builder.with_constant(BinaryOp::And, bits, mask));
            let is_tiny = self.builder.compare_with(Comparison::Eq, exponent, 0);
            self.scalar().select(is_tiny, sign, bits).retype(Scalar::Float)
        };
        value.iter().map(flush).collect()
    }
}
