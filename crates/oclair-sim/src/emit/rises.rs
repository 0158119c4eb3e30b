//! Finds the values that rise by a fixed step from each lane of a unit to the next, as ids do. An access whose
//! index is one of them knows how its lanes lie without looking.
//!
//! A step holds in a unit's inactive lanes too, since the operations that keep it write those as well.

use super::Divergence;
use crate::engine::mask::UNIT;
use crate::graph::{Flow, Graph, Kind, Node, NodeId, Op, Primitive, Table};
use crate::shape::Shape;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Step {
    #[default]
    NotYetSeen,
    /// It wraps at 32 bits. Only a step of zero is tracked for other kinds.
    Fixed(u32),
    Unknown,
}

pub struct Rises(Table<Node, Step>);

impl Rises {
    pub fn of(graph: &Graph, flow: &Flow, divergence: &Divergence, shape: &Shape) -> Rises {
        let mut rises = Rises(Table::default());
        let mut is_unsettled = !shape.is_scalar && (shape.local[0] as usize).is_multiple_of(UNIT);
        while std::mem::take(&mut is_unsettled) {
            for &block in &flow.order {
                let body = &graph.blocks[block];
                for (position, &parameter) in body.parameters.iter().enumerate() {
                    let passed = flow
                        .predecessors(block)
                        .iter()
                        .map(|&from| graph.blocks[from].exit.operands()[position]);
                    let step = match passed
                        .map(|value| rises.0[value])
                        .filter(|&it| it != Step::NotYetSeen)
                        .reduce(meet)
                    {
                        _ if !divergence.is_varying(parameter) => Step::Fixed(0),
                        // A masked move leaves the inactive lanes behind.
                        Some(step) if !divergence.is_join(block) && graph[parameter].kind != Kind::Bool => {
                            step
                        }
                        _ => Step::Unknown,
                    };
                    is_unsettled |= std::mem::replace(&mut rises.0[parameter], step) != step;
                }
                for &node in &body.nodes {
                    let step =
                        if divergence.is_varying(node) { rises.of_varying(graph, node) } else { Some(0) };
                    rises.0[node] = step.map_or(Step::Unknown, Step::Fixed);
                }
            }
        }
        rises
    }

    pub fn get(&self, node: NodeId) -> Option<u32> {
        if let Step::Fixed(step) = self.0[node] { Some(step) } else { None }
    }

    fn of_varying(&self, graph: &Graph, id: NodeId) -> Option<u32> {
        let Node { op, kind, ref operands, .. } = graph[id];
        let step = |position: usize| self.get(operands[position]);
        let constant = || graph.as_constant(graph.unsplat(operands[1])).map(|bits| bits as u32);
        match (op, kind) {
            (Op::LocalId(0), _) => Some(1),
            (Op::LocalId(_) | Op::GroupId(_), _) => Some(0),
            (Op::Primitive(_), _) if (0..operands.len()).all(|position| step(position) == Some(0)) => Some(0),
            (Op::Primitive(Primitive::Add), Kind::Bits32) => Some(step(0)?.wrapping_add(step(1)?)),
            (Op::Primitive(Primitive::Sub), Kind::Bits32) => Some(step(0)?.wrapping_sub(step(1)?)),
            (Op::Primitive(Primitive::Mul), Kind::Bits32) => Some(step(0)?.wrapping_mul(constant()?)),
            (Op::Primitive(Primitive::Shl), Kind::Bits32) => Some(step(0)?.wrapping_shl(constant()?)),
            _ => None,
        }
    }
}

fn meet(a: Step, b: Step) -> Step {
    if a == b { a } else { Step::Unknown }
}
