//! Folds the last steps of each offset into its access, so that `a[i]` needs no 64-bit arithmetic in lanes.

use rustc_hash::FxHashMap;

use crate::analysis::Divergence;
use crate::analysis::KnownBits;
use crate::ssa::{Addressing, BlockId, Cfg, Mir, NodeId, Op, Operands, Primitive, ValueKind, access_operand};

pub fn form_addresses(
    mir: &mut Mir,
    cfg: &Cfg,
    facts: &KnownBits<'_>,
    divergence: &mut Divergence,
    folds: bool,
) {
    for &block in &cfg.order {
        let mut former = Former { mir, facts, divergence, block, made: FxHashMap::default() };
        for id in std::mem::take(&mut former.mir.blocks[block].nodes) {
            if former.mir[id].op.access().is_some() {
                for position in [access_operand::OFFSET, access_operand::SUBOBJECT_OFFSET] {
                    former.mir.nodes[id].operands[position] =
                        former.address(former.mir[id].operands[position], folds);
                }
            }
            former.mir.blocks[block].nodes.push(id);
        }
    }
}

struct Former<'a> {
    mir: &'a mut Mir,
    facts: &'a KnownBits<'a>,
    divergence: &'a mut Divergence,
    block: BlockId,
    made: FxHashMap<(Primitive, Operands), NodeId>,
}

/// An offset on its way to the form of [`Op::Address`].
struct Sum {
    base: Option<NodeId>,
    constant: u64,
    index: NodeId,
    scale: u64,
    is_signed: bool,
}

impl Former<'_> {
    fn address(&mut self, offset: NodeId, folds: bool) -> NodeId {
        let mut sum = Sum { base: None, constant: 0, index: offset, scale: 1, is_signed: false };
        while folds && self.peel(&mut sum) {}
        let zeros = (self.facts.get(self.mir, sum.index).zeros + sum.scale.trailing_zeros() as u8).min(64);
        let (index, bias) = match self.addends(sum.index) {
            Some((index, bias)) if folds && self.mir[index].kind == ValueKind::Bits32 => (index, bias),
            _ => (sum.index, self.mir.constant(ValueKind::Bits32, 0)),
        };
        let base = sum.base.unwrap_or_else(|| self.mir.constant(ValueKind::Bits64, 0));
        let addressing =
            Addressing { constant: sum.constant, scale: sum.scale, is_signed: sum.is_signed, zeros };
        self.mir.append(self.block, Op::Address(addressing), ValueKind::Void, &[base, index, bias])
    }

    /// The operands of a sum, if the second is uniform. Of two uniform ones, the later is the likelier index.
    fn addends(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let mut addends: [NodeId; 2] = self.mir.as_primitive(node, Primitive::Add)?;
        addends.sort_unstable_by_key(|&addend| {
            (self.divergence.is_varying(addend), self.mir.as_constant(addend).is_none(), addend)
        });
        (!self.divergence.is_varying(addends[0])).then_some((addends[1], addends[0]))
    }

    /// Moves the outermost operation of the index into the rest of the sum, if that is exact.
    fn peel(&mut self, sum: &mut Sum) -> bool {
        let (mir, node) = (&*self.mir, sum.index);
        let Op::Primitive(primitive) = mir[node].op else { return false };
        let operands = &mir[node].operands;
        let is_wide = mir[node].kind == ValueKind::Bits64;
        let is_exact = || {
            is_wide
                || !sum.is_signed && self.facts.exact_max(mir, primitive, operands[0], operands[1]).is_some()
        };
        match primitive {
            Primitive::SignExtend | Primitive::ZeroExtend => {
                (sum.index, sum.is_signed) = (operands[0], primitive == Primitive::SignExtend)
            }
            Primitive::Mul if is_exact() => {
                let Some(factor) = mir.as_constant(operands[1]) else { return false };
                (sum.index, sum.scale) = (operands[0], sum.scale.wrapping_mul(factor));
            }
            // A 32-bit sum can stay as the bias, which is free. It is taken apart only to get at a product.
            Primitive::Add if is_exact() => {
                let Some((index, uniform)) = self.addends(node) else { return false };
                if !is_wide && mir.as_with_constant(index, Primitive::Mul).is_none() {
                    return false;
                }
                sum.index = index;
                self.add_to_base(sum, uniform);
            }
            _ => return false,
        }
        true
    }

    fn add_to_base(&mut self, sum: &mut Sum, mut uniform: NodeId) {
        if let Some(bits) = self.mir.as_constant(uniform) {
            sum.constant = sum.constant.wrapping_add(bits.wrapping_mul(sum.scale));
            return;
        }
        if self.mir[uniform].kind == ValueKind::Bits32 {
            uniform = self.make(Primitive::ZeroExtend, &[uniform]);
        }
        if sum.scale != 1 {
            let scale = self.mir.constant(ValueKind::Bits64, sum.scale);
            uniform = self.make(Primitive::Mul, &[uniform, scale]);
        }
        sum.base = Some(sum.base.map_or(uniform, |base| self.make(Primitive::Add, &[base, uniform])));
    }

    fn make(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let make = || self.mir.append(self.block, Op::Primitive(primitive), ValueKind::Bits64, operands);
        *self.made.entry((primitive, operands.into())).or_insert_with(make)
    }
}
