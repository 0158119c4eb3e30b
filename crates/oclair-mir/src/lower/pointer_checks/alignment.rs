//! Accesses that need more alignment than their object is declared to have. Every object is well aligned
//! here, but another device may put it anywhere that its declaration allows.

use oclair_ir::{self as ir, AddressSpace, BinaryOp, Scalar};

use super::Pointees;
use crate::lower::Lowerer;
use crate::ssa::Primitive::{
    And, Or, Shl, SignedDiv, SignedRem, SignedShr, Truncate, UnsignedDiv, UnsignedRem, UnsignedShr,
};
use crate::ssa::*;

#[derive(Clone, Copy, Default)]
pub struct Alignment {
    /// `None` if any access is allowed.
    declared: Option<u32>,
    /// Whether the work-item has made such an access. Only its first counts, which keeps the kernel fast.
    is_reported: Option<VariableId>,
}

impl Lowerer<'_> {
    /// The alignment of a region on any device, unless that is enough for every type.
    pub(super) fn declared_align(&self, region: &Region) -> Option<u32> {
        let align = match region.object {
            Object::Variable(function, id) => self.module.functions[function].variables[id].align,
            Object::Global(id) => self.module.globals[id].align,
            // Programs widely rely on other local arguments being aligned for any type.
            Object::Parameter(_) if region.space == AddressSpace::Local => {
                match self.module.types[region.ty?] {
                    ir::Type::Numeric(Scalar::Char | Scalar::UChar, 1) => 1,
                    _ => return None,
                }
            }
            _ => return None,
        };
        align.try_into().ok()
    }

    pub(super) fn alignments(&self, pointees: &Pointees) -> SideTable<Region, Alignment> {
        let mir = &self.builder.mir;
        let mut alignments = SideTable::<Region, Alignment>::default();
        mir.regions.iter().for_each(|(id, region)| alignments[id].declared = self.declared_align(region));
        // A kernel that works on the bits of an address is taken to test or to round it.
        for node in mir.nodes.values() {
            if let Op::Primitive(
                And | Or | Shl | SignedShr | UnsignedShr | SignedDiv | UnsignedDiv | SignedRem | UnsignedRem
                | Truncate,
            ) = node.op
            {
                pointees
                    .of_node(node.operands[0])
                    .iter()
                    .for_each(|&region| alignments[region].declared = None);
            }
        }
        alignments
    }

    pub(super) fn check_alignment(
        &mut self,
        number: NodeId,
        target: RegionId,
        access: Access,
        alignments: &mut SideTable<Region, Alignment>,
    ) {
        let Some(declared) = alignments[target].declared.filter(|&declared| declared < access.align) else {
            return;
        };
        let flag = *alignments[target].is_reported.get_or_insert_with(|| self.zeroed_variable(Scalar::Bool));
        let reaches = TypedValue { node: self.is_region(number, target), ty: Scalar::Bool };
        let before = self.builder.get(flag, Scalar::Bool);
        let after = self.scalar().binary(BinaryOp::Or, before, reaches);
        self.builder.set(flag, after.node);
        let is_first = self.scalar().binary(BinaryOp::Xor, before, after);
        let object = self.builder.mir.regions[target].object;
        let defect = Defect::Underaligned { object, declared, needed: access.align };
        self.builder.effect(Op::Check(defect, access.site), &[is_first]);
    }
}
