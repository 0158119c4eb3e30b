//! Finds the values that rise by a fixed step from each lane of a unit to the next, as ids do. An access whose
//! index is one of them knows how its lanes lie without looking.
//!
//! A step holds in a unit's inactive lanes too, since the operations that keep it write those as well.

use super::Divergence;
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, Primitive, SideTable, ValueKind};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Step {
    #[default]
    NotYetSeen,
    /// It wraps at 32 bits. Only a step of zero is tracked for other kinds.
    Fixed(u32),
    Unknown,
}

#[derive(Default)]
pub struct LaneStrides(SideTable<Node, Step>);

impl LaneStrides {
    /// Strides are found within vectors of `width` lanes, if those divide a row of `local_size` work-items.
    pub fn of(mir: &Mir, cfg: &Cfg, divergence: &Divergence, local_size: u32, width: u32) -> LaneStrides {
        let mut strides = LaneStrides(SideTable::default());
        let mut is_uninittled = local_size.is_multiple_of(width);
        while std::mem::take(&mut is_uninittled) {
            for &block in &cfg.order {
                let body = &mir.blocks[block];
                for (position, &parameter) in body.parameters.iter().enumerate() {
                    let passed = cfg
                        .predecessors(block)
                        .iter()
                        .map(|&from| mir.blocks[from].terminator.operands()[position]);
                    let step = match passed
                        .map(|value| strides.0[value])
                        .filter(|&it| it != Step::NotYetSeen)
                        .reduce(meet)
                    {
                        _ if !divergence.is_varying(parameter) => Step::Fixed(0),
                        // A masked move leaves the inactive lanes behind.
                        Some(step)
                            if !divergence.is_join(block) && mir[parameter].kind != ValueKind::Bool =>
                        {
                            step
                        }
                        _ => Step::Unknown,
                    };
                    is_uninittled |= std::mem::replace(&mut strides.0[parameter], step) != step;
                }
                for &node in &body.nodes {
                    let step =
                        if divergence.is_varying(node) { strides.of_varying(mir, node) } else { Some(0) };
                    strides.0[node] = step.map_or(Step::Unknown, Step::Fixed);
                }
            }
        }
        strides
    }

    pub fn get(&self, node: NodeId) -> Option<u32> {
        if let Step::Fixed(step) = self.0[node] { Some(step) } else { None }
    }

    fn of_varying(&self, mir: &Mir, id: NodeId) -> Option<u32> {
        let Node { op, kind, ref operands, .. } = mir[id];
        let step = |position: usize| self.get(operands[position]);
        let constant = || mir.as_constant(mir.unsplat(operands[1])).map(|bits| bits as u32);
        match (op, kind) {
            (Op::LocalId(0), _) => Some(1),
            (Op::LocalId(_) | Op::GroupId(_), _) => Some(0),
            (Op::Primitive(_), _) if (0..operands.len()).all(|position| step(position) == Some(0)) => Some(0),
            (Op::Primitive(Primitive::Add), ValueKind::Bits32) => Some(step(0)?.wrapping_add(step(1)?)),
            (Op::Primitive(Primitive::Sub), ValueKind::Bits32) => Some(step(0)?.wrapping_sub(step(1)?)),
            (Op::Primitive(Primitive::Mul), ValueKind::Bits32) => Some(step(0)?.wrapping_mul(constant()?)),
            (Op::Primitive(Primitive::Shl), ValueKind::Bits32) => Some(step(0)?.wrapping_shl(constant()?)),
            _ => None,
        }
    }
}

fn meet(a: Step, b: Step) -> Step {
    if a == b { a } else { Step::Unknown }
}
