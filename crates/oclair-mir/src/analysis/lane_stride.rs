//! Finds the values that are affine in the lane number, as ids are: they grow by a constant stride from each
//! lane of a vector to the next. An access with such an index need not test whether it is contiguous.
//!
//! A stride holds between the lanes that are active where the value is defined.

use oclair_ir::AddressSpace;

use super::sparse::{DENSE_PASSES, settle};
use super::{Divergence, KnownBits};
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, Primitive, SideTable, ValueKind, access_operand};

/// A vector of small values with such a stride stays far from wrapping.
const MAX_EXTENDED_STRIDE: u64 = 1 << 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stride {
    #[default]
    NotYetSeen,
    /// It wraps as the value does.
    Fixed(u64),
    Unknown,
}

#[derive(Default)]
pub struct LaneStrides(SideTable<Node, Stride>);

impl LaneStrides {
    /// The strides within vectors that each lie in one row of one work-group.
    pub fn of(mir: &Mir, cfg: &Cfg, divergence: &Divergence, known_bits: &KnownBits<'_>) -> LaneStrides {
        let mut strides = LaneStrides(SideTable::default());
        let mut update = |id: NodeId, position: Option<usize>| {
            let stride = match position {
                _ if !divergence.is_varying(id) => Stride::Fixed(0),
                // A masked move leaves the inactive lanes behind.
                Some(_) if divergence.is_join(mir[id].block) || mir[id].kind == ValueKind::Bool => {
                    Stride::Unknown
                }
                Some(position) => (mir.passed_to(cfg, mir[id].block, position).map(|value| strides.0[value]))
                    .filter(|&it| it != Stride::NotYetSeen)
                    .reduce(meet)
                    .unwrap_or(Stride::Unknown),
                None => strides.of_varying(mir, known_bits, id).map_or(Stride::Unknown, Stride::Fixed),
            };
            std::mem::replace(&mut strides.0[id], stride) != stride
        };
        for passes in 1.. {
            let mut changed = false;
            for body in cfg.order.iter().map(|&block| &mir.blocks[block]) {
                (0..).zip(&body.parameters).for_each(|(position, &it)| changed |= update(it, Some(position)));
                body.nodes.iter().for_each(|&node| _ = update(node, None));
            }
            if !changed {
                break;
            }
            if passes >= DENSE_PASSES {
                settle(mir, cfg, &mut update);
            }
        }
        strides
    }

    pub fn get(&self, node: NodeId) -> Option<u64> {
        if let Stride::Fixed(stride) = self.0[node] { Some(stride) } else { None }
    }

    fn of_varying(&self, mir: &Mir, known_bits: &KnownBits<'_>, id: NodeId) -> Option<u64> {
        let Node { op, kind, ref operands, .. } = mir[id];
        let stride = |position: usize| self.get(operands[position]);
        let constant = || mir.as_constant(mir.unsplat(operands[1]));
        let is_uniform = |node: &NodeId| self.get(*node) == Some(0);
        let stride = match op {
            Op::LocalId(0) => 1,
            Op::LocalId(_) | Op::GroupId(_) | Op::Splat => 0,
            Op::Primitive(_) | Op::Intrinsic(_) if operands.iter().all(is_uniform) => 0,
            Op::Component(_) => {
                let load = &mir[operands[0]].operands;
                let Op::Region(region) = mir[load[access_operand::REGION]].op else { return None };
                let offset = load[access_operand::OFFSET];
                let index =
                    if let Op::Address(_) = mir[offset].op { mir[offset].operands[1] } else { offset };
                let is_shared = mir.regions[region].space != AddressSpace::Private;
                (is_shared && is_uniform(&index)).then_some(0)?
            }
            Op::Primitive(Primitive::Add) => stride(0)?.wrapping_add(stride(1)?),
            Op::Primitive(Primitive::Sub) => stride(0)?.wrapping_sub(stride(1)?),
            Op::Primitive(Primitive::Mul) => stride(0)?.wrapping_mul(constant()?),
            Op::Primitive(Primitive::Shl) => {
                stride(0)? << (constant()? % u64::from(kind.ones().count_ones()))
            }
            Op::Primitive(Primitive::Truncate) => stride(0)?,
            Op::Primitive(Primitive::SignExtend | Primitive::ZeroExtend)
                if known_bits.is_non_negative(mir, operands[0]) =>
            {
                stride(0).filter(|&stride| stride <= MAX_EXTENDED_STRIDE)?
            }
            _ => return None,
        };
        Some(stride & kind.ones())
    }
}

fn meet(a: Stride, b: Stride) -> Stride {
    if a == b { a } else { Stride::Unknown }
}
