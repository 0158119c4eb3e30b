//! Finds how much a value grows from each iteration of a loop to the next.

use super::KnownBits;
use crate::ssa::{Cfg, LoopId, Mir, Node, NodeId, Op, Primitive};

/// A step up to this cannot take a value from one non-negative number to another by wrapping.
const MAX_EXTENDED_STEP: u64 = 1 << 16;

pub struct Induction<'a> {
    pub mir: &'a Mir,
    pub cfg: &'a Cfg,
    pub known_bits: &'a KnownBits<'a>,
    pub id: LoopId,
}

impl Induction<'_> {
    /// If it is a constant, which wraps as the value does. It is zero for what is defined outside the loop.
    pub fn step(&self, node: NodeId) -> Option<u64> {
        self.step_within(node, 6)
    }

    fn step_within(&self, node: NodeId, depth: u32) -> Option<u64> {
        let (mir, node) = (self.mir, self.mir.unsplat(node));
        let Node { op, kind, block, ref operands, .. } = mir[node];
        if !self.cfg.contains(self.id, block) {
            return Some(0);
        }
        let step = |position: usize| self.step_within(operands[position], depth.checked_sub(1)?);
        let constant = |node| mir.as_constant(mir.unsplat(node));
        let step = match op {
            Op::Parameter if block == self.cfg.loops[self.id].header => {
                let position = mir.blocks[block].parameters.iter().position(|&it| it == node)?;
                let next = mir.blocks[self.cfg.latch(self.id)].terminator.operands()[position];
                let [same, step] = mir.as_primitive(mir.unsplat(next), Primitive::Add)?;
                constant(step).filter(|_| mir.unsplat(same) == node)?
            }
            Op::Primitive(Primitive::Add) => step(0)?.wrapping_add(step(1)?),
            Op::Primitive(Primitive::Sub) => step(0)?.wrapping_sub(step(1)?),
            Op::Primitive(it @ (Primitive::Mul | Primitive::Shl)) => {
                it.at(kind).evaluate([step(0)?, constant(operands[1])?, 0])
            }
            Op::Primitive(Primitive::Truncate) => step(0)?,
            Op::Primitive(Primitive::SignExtend | Primitive::ZeroExtend)
                if self.known_bits.is_non_negative(mir, operands[0]) =>
            {
                step(0).filter(|&step| step <= MAX_EXTENDED_STEP)?
            }
            _ => return None,
        };
        Some(step & kind.ones())
    }
}
