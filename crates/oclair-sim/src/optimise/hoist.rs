//! Moves arithmetic out of the loops that do not change it, and into the prologue if no work-group does.

use crate::graph::{BlockId, Flow, Graph, NodeId, Op};

/// What the prologue computes stays in registers for good, so they must be few enough for the cache.
const MAX_VARYING_IN_PROLOGUE: usize = 24;

pub fn hoist(graph: &mut Graph, flow: &Flow, is_varying: impl Fn(NodeId) -> bool) {
    let mut varying_in_prologue =
        graph.blocks[Graph::PROLOGUE].nodes.iter().filter(|&&node| is_varying(node)).count();
    for &block in &flow.order[1..] {
        for node in std::mem::take(&mut graph.blocks[block].nodes) {
            let op = graph[node].op;
            let is_fixed = !matches!(op, Op::GroupId(_))
                && graph[node].operands.iter().all(|&operand| graph[operand].block == Graph::PROLOGUE);
            let home = if !op.is_pure() {
                block
            } else if is_fixed && (!is_varying(node) || varying_in_prologue < MAX_VARYING_IN_PROLOGUE) {
                varying_in_prologue += usize::from(is_varying(node));
                Graph::PROLOGUE
            } else {
                outside_loops(graph, flow, node)
            };
            graph.nodes[node].block = home;
            graph.blocks[home].nodes.push(node);
        }
    }
}

fn outside_loops(graph: &Graph, flow: &Flow, id: NodeId) -> BlockId {
    let node = &graph[id];
    let mut home = node.block;
    for around in flow.loops_around(node.block) {
        let is_worth_it = node.op.is_cheap() || flow.dominates(home, flow.latch(around));
        if !is_worth_it || node.operands.iter().any(|&operand| flow.holds(around, graph[operand].block)) {
            break;
        }
        home = flow.preheader(around);
    }
    home
}
