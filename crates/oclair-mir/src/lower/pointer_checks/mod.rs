//! The checks that depend on which object an access reaches: its lifetime, alignment and padding.
//!
//! They are added once every call is inlined, and before any variable moves to registers. A points-to
//! analysis finds the few accesses that can be affected, so the others cost nothing.

mod alignment;
mod lifetimes;
mod padding;
mod pointees;

use rustc_hash::FxHashMap;

pub use self::lifetimes::Lifetimes;
pub use self::padding::PADDING_SHADOW;
use self::pointees::Pointees;
use super::Lowerer;
use crate::ssa::*;

impl Lowerer<'_> {
    pub(super) fn check_pointers(&mut self) {
        let mir = &self.builder.mir;
        let widest = mir.nodes.values().filter_map(|node| Some(node.op.access()?.align)).max().unwrap_or(1);
        let mut padding = FxHashMap::default();
        let mut may_matter = self.lifetimes.can_any_end();
        for region in mir.regions.values() {
            may_matter |= self.declared_align(region).is_some_and(|declared| declared < widest);
            may_matter |= !self.padding_of(region, &mut padding).is_empty();
        }
        if !may_matter {
            return;
        }
        let mut pointees = Pointees::of(mir);
        self.expire_pointers(&mut pointees);
        let mut alignments = self.alignments(&pointees);
        for block in self.builder.mir.blocks.ids().filter(|&block| block != Mir::PROLOGUE) {
            self.builder.block = block;
            for id in std::mem::take(&mut self.builder.mir.blocks[block].nodes) {
                let Node { op, ref operands, .. } = self.builder.mir[id];
                if let Some(access) = op.access() {
                    let region = operands[access_operand::REGION];
                    let writes = !matches!(op, Op::Load(_) | Op::Atomic(_, oclair_ir::AtomicOp::Load, _));
                    for &target in pointees.of_node(region) {
                        self.check_lifetime(region, target, access.site, writes);
                        self.check_alignment(region, target, access, &mut alignments);
                    }
                }
                self.builder.mir.blocks[block].nodes.push(id);
                if op == Op::Component(0) {
                    self.mark_padding(id, &pointees, &mut padding);
                }
            }
        }
    }

    /// Whether a region's number is that of `target`. A constant names no region, so SROA is not hindered.
    fn is_region(&mut self, number: NodeId, target: RegionId) -> NodeId {
        if let Op::Region(region) = self.builder.mir[number].op {
            return self.builder.mir.constant(ValueKind::Bool, (region == target).into());
        }
        let target = self.builder.mir.leaf(Op::Region(target), ValueKind::Bits32);
        self.builder.node(Op::Primitive(Primitive::Equal), ValueKind::Bool, &[number, target])
    }
}
