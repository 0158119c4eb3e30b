//! Runs code that is written for a graph, without one.

use oclair_ir::Scalar;

use super::{Emit, Kind, NodeId, Number, Primitive};
use crate::routine::Routine;

/// Computes each operation at once.
#[derive(Default)]
pub struct Evaluator {
    values: Vec<u64>,
}

impl Evaluator {
    pub fn value(&self, number: Number) -> u64 {
        self.values[number.node.index()]
    }
}

impl Emit for Evaluator {
    fn bits(&mut self, ty: Scalar, bits: u64) -> Number {
        self.values.push(bits);
        Number { node: NodeId::new(self.values.len() - 1), ty }
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[Number], ty: Scalar) -> Number {
        self.call(primitive.routine(operands[operands.len() - 1].ty.into()), operands, ty)
    }

    fn call(&mut self, routine: &'static Routine, operands: &[Number], ty: Scalar) -> Number {
        let kinds = operands.iter().map(|operand| Kind::from(operand.ty));
        debug_assert!(kinds.eq(routine.operands.iter().copied()), "{routine:?} is given {operands:?}");
        debug_assert_eq!(routine.result, Kind::from(ty), "{routine:?}");
        let bits = [0, 1, 2].map(|position| operands.get(position).map_or(0, |&x| self.value(x)));
        self.bits(ty, (routine.evaluate)(bits))
    }
}
