//! Address mode selection: folds the last operations of each offset into an [`Op::Address`], so that `a[i]`
//! needs no 64-bit arithmetic in lanes.

use rustc_hash::FxHashMap;

use crate::analysis::{Divergence, KnownBits};
use crate::ssa::{Addressing, BlockId, Cfg, Mir, NodeId, Op, Operands, Primitive, ValueKind, access_operand};

/// Without `folds`, each offset becomes the index of a trivial address.
pub fn select_address_modes(
    mir: &mut Mir,
    cfg: &Cfg,
    known_bits: &KnownBits<'_>,
    divergence: &Divergence,
    folds: bool,
) {
    for &block in &cfg.order {
        let mut matcher =
            AddressMatcher { mir, known_bits, divergence, block, available: FxHashMap::default() };
        for id in std::mem::take(&mut matcher.mir.blocks[block].nodes) {
            if matcher.mir[id].op.access().is_some() {
                for position in [access_operand::OFFSET, access_operand::SUBOBJECT_OFFSET] {
                    matcher.mir.nodes[id].operands[position] =
                        matcher.address(matcher.mir[id].operands[position], folds);
                }
            }
            matcher.mir.blocks[block].nodes.push(id);
        }
    }
}

struct AddressMatcher<'a> {
    mir: &'a mut Mir,
    known_bits: &'a KnownBits<'a>,
    divergence: &'a Divergence,
    block: BlockId,
    available: FxHashMap<(Primitive, Operands), NodeId>,
}

/// An offset on its way to the form of [`Op::Address`].
struct AddressMode {
    base: Option<NodeId>,
    constant: u64,
    index: NodeId,
    scale: u64,
    is_signed: bool,
}

impl AddressMatcher<'_> {
    fn address(&mut self, offset: NodeId, folds: bool) -> NodeId {
        let mut mode = AddressMode { base: None, constant: 0, index: offset, scale: 1, is_signed: false };
        while folds && self.match_outermost(&mut mode) {}
        let zeros =
            (self.known_bits.get(self.mir, mode.index).zeros + mode.scale.trailing_zeros() as u8).min(64);
        let (index, bias) = match self.addends(mode.index) {
            Some((index, bias)) if folds && self.mir[index].kind == ValueKind::Bits32 => (index, bias),
            _ => (mode.index, self.mir.constant(ValueKind::Bits32, 0)),
        };
        let base = mode.base.unwrap_or_else(|| self.mir.constant(ValueKind::Bits64, 0));
        let addressing =
            Addressing { constant: mode.constant, scale: mode.scale, is_signed: mode.is_signed, zeros };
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

    /// Moves the outermost operation of the index into the address mode, if that is exact.
    fn match_outermost(&mut self, mode: &mut AddressMode) -> bool {
        let (mir, node) = (&*self.mir, mode.index);
        let Op::Primitive(primitive) = mir[node].op else { return false };
        let operands = &mir[node].operands;
        let is_wide = mir[node].kind == ValueKind::Bits64;
        let is_exact = || {
            is_wide
                || !mode.is_signed
                    && self.known_bits.exact_max(mir, primitive, operands[0], operands[1]).is_some()
        };
        match primitive {
            Primitive::SignExtend | Primitive::ZeroExtend => {
                (mode.index, mode.is_signed) = (operands[0], primitive == Primitive::SignExtend)
            }
            Primitive::Mul if is_exact() => {
                let Some(factor) = mir.as_constant(operands[1]) else { return false };
                (mode.index, mode.scale) = (operands[0], mode.scale.wrapping_mul(factor));
            }
            // A 32-bit sum can stay as the bias, which is free. It is taken apart only to get at a product.
            Primitive::Add if is_exact() => {
                let Some((index, uniform)) = self.addends(node) else { return false };
                if !is_wide && mir.as_with_constant(index, Primitive::Mul).is_none() {
                    return false;
                }
                mode.index = index;
                self.add_to_base(mode, uniform);
            }
            _ => return false,
        }
        true
    }

    fn add_to_base(&mut self, mode: &mut AddressMode, mut uniform: NodeId) {
        if let Some(bits) = self.mir.as_constant(uniform) {
            mode.constant = mode.constant.wrapping_add(bits.wrapping_mul(mode.scale));
            return;
        }
        if self.mir[uniform].kind == ValueKind::Bits32 {
            uniform = self.make(Primitive::ZeroExtend, &[uniform]);
        }
        if mode.scale != 1 {
            let scale = self.mir.constant(ValueKind::Bits64, mode.scale);
            uniform = self.make(Primitive::Mul, &[uniform, scale]);
        }
        mode.base = Some(mode.base.map_or(uniform, |base| self.make(Primitive::Add, &[base, uniform])));
    }

    fn make(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let make = || self.mir.append(self.block, Op::Primitive(primitive), ValueKind::Bits64, operands);
        *self.available.entry((primitive, operands.into())).or_insert_with(make)
    }
}
