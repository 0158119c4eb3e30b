//! Folds the last steps of each offset into its access, so that `a[i]` needs no 64-bit arithmetic in lanes.

use rustc_hash::FxHashMap;

use super::Divergence;
use crate::graph::{Addressing, BlockId, Flow, Graph, Kind, NodeId, Op, Operands, Primitive, place};
use crate::optimise::Facts;

pub fn form_addresses(
    graph: &mut Graph,
    flow: &Flow,
    facts: &Facts<'_>,
    divergence: &mut Divergence,
    folds: bool,
) {
    for &block in &flow.order {
        let mut former = Former { graph, facts, divergence, block, made: FxHashMap::default() };
        for id in std::mem::take(&mut former.graph.blocks[block].nodes) {
            if former.graph[id].op.access().is_some() {
                for position in [place::OFFSET, place::WINDOW_OFFSET] {
                    former.graph.nodes[id].operands[position] =
                        former.address(former.graph[id].operands[position], folds);
                }
            }
            former.graph.blocks[block].nodes.push(id);
        }
    }
}

struct Former<'a> {
    graph: &'a mut Graph,
    facts: &'a Facts<'a>,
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
        let zeros = (self.facts.get(self.graph, sum.index).zeros + sum.scale.trailing_zeros() as u8).min(64);
        let (index, bias) = match self.addends(sum.index) {
            Some((index, bias)) if folds && self.graph[index].kind == Kind::Bits32 => (index, bias),
            _ => (sum.index, self.graph.constant(Kind::Bits32, 0)),
        };
        let base = sum.base.unwrap_or_else(|| self.graph.constant(Kind::Bits64, 0));
        let addressing =
            Addressing { constant: sum.constant, scale: sum.scale, is_signed: sum.is_signed, zeros };
        self.graph.append(self.block, Op::Address(addressing), Kind::Void, &[base, index, bias])
    }

    /// The operands of a sum, if the second is uniform. Of two uniform ones, the later is the likelier index.
    fn addends(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        let mut addends: [NodeId; 2] = self.graph.as_primitive(node, Primitive::Add)?;
        addends.sort_unstable_by_key(|&addend| {
            (self.divergence.is_varying(addend), self.graph.as_constant(addend).is_none(), addend)
        });
        (!self.divergence.is_varying(addends[0])).then_some((addends[1], addends[0]))
    }

    /// Moves the outermost operation of the index into the rest of the sum, if that is exact.
    fn peel(&mut self, sum: &mut Sum) -> bool {
        let (graph, node) = (&*self.graph, sum.index);
        let Op::Primitive(primitive) = graph[node].op else { return false };
        let operands = &graph[node].operands;
        let is_wide = graph[node].kind == Kind::Bits64;
        let is_exact = || {
            is_wide
                || !sum.is_signed
                    && self.facts.exact_max(graph, primitive, operands[0], operands[1]).is_some()
        };
        match primitive {
            Primitive::SignExtend | Primitive::ZeroExtend => {
                (sum.index, sum.is_signed) = (operands[0], primitive == Primitive::SignExtend)
            }
            Primitive::Mul if is_exact() => {
                let Some(factor) = graph.as_constant(operands[1]) else { return false };
                (sum.index, sum.scale) = (operands[0], sum.scale.wrapping_mul(factor));
            }
            // A 32-bit sum can stay as the bias, which is free. It is taken apart only to get at a product.
            Primitive::Add if is_exact() => {
                let Some((index, uniform)) = self.addends(node) else { return false };
                if !is_wide && graph.as_with_constant(index, Primitive::Mul).is_none() {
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
        if let Some(bits) = self.graph.as_constant(uniform) {
            sum.constant = sum.constant.wrapping_add(bits.wrapping_mul(sum.scale));
            return;
        }
        if self.graph[uniform].kind == Kind::Bits32 {
            uniform = self.make(Primitive::ZeroExtend, &[uniform]);
        }
        if sum.scale != 1 {
            let scale = self.graph.constant(Kind::Bits64, sum.scale);
            uniform = self.make(Primitive::Mul, &[uniform, scale]);
        }
        sum.base = Some(sum.base.map_or(uniform, |base| self.make(Primitive::Add, &[base, uniform])));
    }

    fn make(&mut self, primitive: Primitive, operands: &[NodeId]) -> NodeId {
        let make = || self.graph.append(self.block, Op::Primitive(primitive), Kind::Bits64, operands);
        *self.made.entry((primitive, operands.into())).or_insert_with(make)
    }
}
