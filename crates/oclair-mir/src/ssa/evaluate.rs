//! A [`ScalarBuilder`] that evaluates operations instead of building MIR.

use oclair_ir::Scalar;

use super::{NodeId, Primitive, ScalarBuilder, TypedValue, ValueKind};
use crate::scalar::{Intrinsic, ScalarFunction};

/// Computes each operation at once.
#[derive(Default)]
pub struct Evaluator {
    values: Vec<u64>,
}

impl Evaluator {
    pub fn value(&self, number: TypedValue) -> u64 {
        self.values[number.node.index()]
    }

    fn apply(&mut self, function: ScalarFunction, operands: &[TypedValue], ty: Scalar) -> TypedValue {
        let (signature, kinds) =
            (function.signature(), operands.iter().map(|operand| ValueKind::from(operand.ty)));
        debug_assert!(kinds.eq(signature.operands.iter().copied()), "{function:?} is given {operands:?}");
        debug_assert_eq!(signature.result, ValueKind::from(ty), "{function:?}");
        let bits = [0, 1, 2].map(|position| operands.get(position).map_or(0, |&x| self.value(x)));
        self.bits(ty, function.evaluate(bits))
    }
}

impl ScalarBuilder for Evaluator {
    fn bits(&mut self, ty: Scalar, bits: u64) -> TypedValue {
        self.values.push(bits);
        TypedValue { node: NodeId::new(self.values.len() - 1), ty }
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[TypedValue], ty: Scalar) -> TypedValue {
        self.apply(primitive.at(operands[operands.len() - 1].ty.into()), operands, ty)
    }

    fn call(&mut self, intrinsic: Intrinsic, operands: &[TypedValue], ty: Scalar) -> TypedValue {
        self.apply(ScalarFunction::Intrinsic(intrinsic, operands[0].ty.into()), operands, ty)
    }
}
