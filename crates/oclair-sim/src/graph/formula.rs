//! A value as a small expression over what is known when a launch starts, and the work-item's ids.

use super::{Graph, Kind, NodeId, Op};

/// Larger expressions are seldom simple enough to be of use.
const MAX_TERMS: usize = 48;

/// Each term comes after its operands, and the last is the value.
#[derive(Clone, Debug)]
pub struct Formula(pub Vec<Term>);

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub op: Op,
    pub kind: Kind,
    /// The positions of its first and its last operand.
    pub operands: [usize; 2],
}

impl Formula {
    /// Gives `None` if the value depends on memory or on control flow.
    pub fn of(graph: &Graph, value: NodeId) -> Option<Formula> {
        let (mut formula, mut nodes) = (Formula(Vec::new()), Vec::new());
        formula.add(graph, value, &mut nodes, MAX_TERMS)?;
        Some(formula)
    }

    fn add(&mut self, graph: &Graph, id: NodeId, nodes: &mut Vec<NodeId>, depth: usize) -> Option<usize> {
        if let Some(known) = nodes.iter().position(|&node| node == id) {
            return Some(known);
        }
        let (node, depth) = (&graph[id], depth.checked_sub(1).filter(|_| nodes.len() < MAX_TERMS)?);
        let operands = match (node.op, &node.operands[..]) {
            (Op::Constant(_) | Op::Input(_) | Op::LocalId(_) | Op::GroupId(_), _) => [0; 2],
            (Op::Primitive(_), &[a]) => [self.add(graph, a, nodes, depth)?; 2],
            (Op::Primitive(_), &[a, b]) => {
                [self.add(graph, a, nodes, depth)?, self.add(graph, b, nodes, depth)?]
            }
            _ => return None,
        };
        self.0.push(Term { op: node.op, kind: node.kind, operands });
        nodes.push(id);
        Some(nodes.len() - 1)
    }
}
