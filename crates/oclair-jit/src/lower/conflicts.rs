//! Atomics that count, as in a histogram. The lanes that share a counter make one addition for them all.

use oclair_ir::AtomicOp;
use oclair_mir::ssa::Primitive::{And, Mul, Or, Shl, UnsignedShr, Xor};
use oclair_mir::ssa::ValueKind;

use super::Lowerer;
use super::transfer::{Action, Addresses, Transfer};
use super::value::Value;
use crate::abi::Width;
use crate::lir::Operand;

impl Lowerer<'_> {
    /// It pays only where each addition must be indivisible.
    pub(super) fn merges_additions(&self, transfer: &Transfer) -> bool {
        self.target.count_repeats.is_some()
            && transfer.is_shared()
            && matches!(transfer.action, Action::Atomic { op: AtomicOp::Add | AtomicOp::Sub, .. })
            && transfer.outputs.is_empty()
            && transfer.inputs[0].1.is_uniform
    }

    pub(super) fn add_merged(&mut self, transfer: &Transfer, addresses: Addresses, positions: Value) {
        let Some(count_repeats) = self.target.count_repeats else {
            unreachable!("the target merges additions")
        };
        let (positions, active, mut repeated) = (self.vectors(positions), self.mask, Operand::ZERO);
        let counts = self.make_lanes(Width::Narrow, |this, part, _| {
            let first = this.first_lane(Width::Narrow, part) as u64;
            let own = this.lir.narrow(UnsignedShr, active, first);
            let (counts, bits) = count_repeats(&mut this.lir, positions[part][0], own);
            let raised = this.lir.narrow(Shl, bits, first);
            repeated = this.lir.narrow(Or, repeated, raised);
            counts
        });
        let (step, left_out) = (self.scalar(transfer.inputs[0].1), self.lir.narrow(And, repeated, active));
        let mut merged = transfer.clone();
        merged.inputs[0].1 = self.with_scalar(Mul, Value::lanes(ValueKind::Bits32, counts), step);
        self.mask = self.lir.narrow(Xor, active, left_out);
        self.lane_by_lane(&merged, addresses);
        self.mask = active;
    }
}
