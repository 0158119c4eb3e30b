//! Finds the values that are affine in the lane number, as ids are: they grow by a constant stride from each
//! lane of a vector to the next. An access with such an index need not test whether it is contiguous.
//!
//! A stride holds in inactive lanes too, since the operations that preserve it write those as well.

use super::Divergence;
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, Primitive, SideTable, ValueKind};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stride {
    #[default]
    NotYetSeen,
    /// It wraps at 32 bits. Only a stride of zero is tracked for other kinds.
    Fixed(u32),
    Unknown,
}

#[derive(Default)]
pub struct LaneStrides(SideTable<Node, Stride>);

impl LaneStrides {
    /// Strides are found within vectors of `width` lanes, if those divide a row of `local_size` work-items.
    pub fn of(mir: &Mir, cfg: &Cfg, divergence: &Divergence, local_size: u32, width: u32) -> LaneStrides {
        let mut strides = LaneStrides(SideTable::default());
        let mut changed = local_size.is_multiple_of(width);
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let body = &mir.blocks[block];
                for (position, &parameter) in body.parameters.iter().enumerate() {
                    let passed = cfg
                        .predecessors(block)
                        .iter()
                        .map(|&from| mir.blocks[from].terminator.operands()[position]);
                    let stride = match passed
                        .map(|value| strides.0[value])
                        .filter(|&it| it != Stride::NotYetSeen)
                        .reduce(meet)
                    {
                        _ if !divergence.is_varying(parameter) => Stride::Fixed(0),
                        // A masked move leaves the inactive lanes behind.
                        Some(stride)
                            if !divergence.is_join(block) && mir[parameter].kind != ValueKind::Bool =>
                        {
                            stride
                        }
                        _ => Stride::Unknown,
                    };
                    changed |= std::mem::replace(&mut strides.0[parameter], stride) != stride;
                }
                for &node in &body.nodes {
                    let stride =
                        if divergence.is_varying(node) { strides.of_varying(mir, node) } else { Some(0) };
                    strides.0[node] = stride.map_or(Stride::Unknown, Stride::Fixed);
                }
            }
        }
        strides
    }

    pub fn get(&self, node: NodeId) -> Option<u32> {
        if let Stride::Fixed(stride) = self.0[node] { Some(stride) } else { None }
    }

    fn of_varying(&self, mir: &Mir, id: NodeId) -> Option<u32> {
        let Node { op, kind, ref operands, .. } = mir[id];
        let stride = |position: usize| self.get(operands[position]);
        let constant = || mir.as_constant(mir.unsplat(operands[1])).map(|bits| bits as u32);
        match (op, kind) {
            (Op::LocalId(0), _) => Some(1),
            (Op::LocalId(_) | Op::GroupId(_), _) => Some(0),
            (Op::Primitive(_), _) if (0..operands.len()).all(|position| stride(position) == Some(0)) => {
                Some(0)
            }
            (Op::Primitive(Primitive::Add), ValueKind::Bits32) => Some(stride(0)?.wrapping_add(stride(1)?)),
            (Op::Primitive(Primitive::Sub), ValueKind::Bits32) => Some(stride(0)?.wrapping_sub(stride(1)?)),
            (Op::Primitive(Primitive::Mul), ValueKind::Bits32) => Some(stride(0)?.wrapping_mul(constant()?)),
            (Op::Primitive(Primitive::Shl), ValueKind::Bits32) => Some(stride(0)?.wrapping_shl(constant()?)),
            _ => None,
        }
    }
}

fn meet(a: Stride, b: Stride) -> Stride {
    if a == b { a } else { Stride::Unknown }
}
