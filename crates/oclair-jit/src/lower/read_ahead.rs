//! Loads with which each lane walks through a row of its own, as in a sparse matrix. One gather of quads serves four
//! iterations, for little more than a gather of words costs.

use oclair_mir::analysis::Induction;
use oclair_mir::ssa::Primitive::{SignedLess, Sub};
use oclair_mir::ssa::{self, AccessKind, LoopId, NodeId, ValueKind, access_operand};

use super::Lowerer;
use super::access::Site;
use super::bounds::Extent;
use super::transfer::Addresses;
use super::value::Value;
use crate::kernel::Storage;
use crate::lir::{Class, Op, Pointer, QUAD_BYTES, Var};
use crate::plan::Step;

const WORD_BYTES: usize = 4;
const ITERATIONS: usize = QUAD_BYTES / WORD_BYTES;

impl Lowerer<'_> {
    /// Gives each such load of a loop that is about to start its count of the words that it has in hand.
    pub(super) fn start_reading_ahead(&mut self, id: LoopId) {
        let plan = self.plan;
        let nodes = || {
            plan.steps[plan.steps_of(id)]
                .iter()
                .filter_map(|&it| if let Step::Node(node) = it { Some(node) } else { None })
        };
        let writes = |node| matches!(self.mir[node].op, ssa::Op::Store(_) | ssa::Op::Atomic(..));
        if nodes().any(|node| writes(node) && !self.is_private(node)) {
            return;
        }
        for node in nodes() {
            if self.walks_along_row(node, id) == Some(true) {
                let in_hand = self.lir.variable(Class::Scalar);
                self.lir.copy(in_hand, 0);
                self.words_in_hand.insert(node, in_hand);
            }
        }
    }

    fn is_private(&self, access: NodeId) -> bool {
        self.plan.kernel.accesses.get(&access).is_some_and(|it| it.storage == Some(Storage::Interleaved))
    }

    /// Whether it is a gather that each iteration makes, of the words that follow those of the one before.
    fn walks_along_row(&self, node: NodeId, id: LoopId) -> Option<bool> {
        let (cfg, &ssa::Node { op, block, ref operands, .. }) = (&self.plan.kernel.cfg, &self.mir[node]);
        let (ssa::Op::Load(access), address) = (op, self.plan.address_of(node)?) else { return None };
        let is_suitable = access.bytes() == WORD_BYTES
            && access.align as usize <= WORD_BYTES
            && access.kind != AccessKind::Volatile
            && !self.is_private(node)
            && self.plan.is_scattered(address.index)
            && cfg.loops_around(block).next() == Some(id)
            && cfg.dominates(block, cfg.latch(id));
        let induction =
            is_suitable.then_some(Induction { mir: self.mir, cfg, known_bits: &self.plan.known_bits, id })?;
        let elements = induction.step(address.index)?.wrapping_add(induction.step(address.bias)?);
        let bytes =
            elements.checked_mul(address.addressing.scale)?.checked_add(induction.step(address.base)?)?;
        Some(bytes == WORD_BYTES as u64 && induction.step(operands[access_operand::REGION])? == 0)
    }

    /// Where a quad is not all inside, it makes the access in the usual way.
    pub(super) fn read_ahead(&mut self, site: &Site, in_hand: Var, leaves_subobject: Value) {
        let [ready, usual] = [(); 2].map(|()| self.lir.label());
        let (bytes, vector_bytes) = (WORD_BYTES * self.lanes(), self.vector_bytes());
        let words = self.lir.frame.allocate(ITERATIONS * bytes);
        self.lir.changes_here(in_hand);
        self.lir.assign(in_hand, Op::Scalar(Sub.at(ValueKind::Bits64)), &[in_hand.into(), 1.into()]);
        self.branch_if_any(leaves_subobject, site.slow_path);
        let is_used_up = self.lir.wide(SignedLess, in_hand, 0);
        self.lir.branch(is_used_up, false, ready);

        let outer = self.lir.start_arm();
        // The index must not wrap before the last of the words.
        let extent = Extent { bytes: QUAD_BYTES as u64, ..site.extent };
        let (positions, window) = self.positions(site, &extent, QUAD_BYTES as i64, usual);
        let inside = self.bring_inside(positions, window.count, usual);
        let start = self.lir.wide(ssa::Primitive::Add, extent.start, window.first);
        let positions = Some((self.list(inside), extent.scale));
        let quads = self.load_quads(Addresses { pointer: Pointer::new(start, 0, 1), step: 0, positions });
        for (part, columns) in quads.into_iter().enumerate() {
            for (k, column) in columns.into_iter().rev().enumerate() {
                self.lir.store_vector(WORD_BYTES, words.plus(k * bytes + part * vector_bytes), column);
            }
        }
        self.lir.copy(in_hand, ITERATIONS as u64 - 1);
        self.lir.end_arm(outer);

        self.lir.place(ready);
        let next = Pointer::element(words, in_hand, bytes);
        self.transfer(&site.transfer, Addresses::strided(next, WORD_BYTES as i64));
        let outer = self.lir.start_cold(usual);
        self.by_positions(site, true);
        self.lir.jump(site.done);
        self.lir.end_cold(outer);
    }
}
