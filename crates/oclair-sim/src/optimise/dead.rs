//! Removes the nodes and parameters that no effect and no branch depends on.

use super::blocks::retain_parameters;
use crate::graph::{Exit, Flow, Graph, Node, NodeId, Op, Table};

pub fn remove_dead_nodes(graph: &mut Graph, flow: &Flow) {
    let mut is_live = Table::<Node, bool>::default();
    let mut position = Table::<Node, u32>::default();
    for block in flow.order.iter().map(|&block| &graph.blocks[block]) {
        block.parameters.iter().zip(0..).for_each(|(&parameter, k)| position[parameter] = k);
    }
    // Going forward, what an effect depends on has just been read, and so is still in the cache.
    let mut pending = Vec::new();
    let mut keep = |root: NodeId| {
        pending.push(root);
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut is_live[node], true) {
                continue;
            }
            pending.extend(&graph[node].operands);
            if graph[node].op == Op::Parameter {
                let passed = |&from| graph.blocks[from].exit.operands()[position[node] as usize];
                pending.extend(flow.predecessors(graph[node].block).iter().map(passed));
            }
        }
    };
    for block in flow.order.iter().map(|&block| &graph.blocks[block]) {
        block.nodes.iter().copied().filter(|&node| graph[node].op.has_effect()).for_each(&mut keep);
        if let Exit::Branch(condition, _) = block.exit {
            keep(condition);
        }
    }
    for &block in &flow.order {
        graph.blocks[block].nodes.retain(|&node| is_live[node]);
        retain_parameters(graph, flow, block, |parameter| is_live[parameter]);
    }
    graph.retain_leaves(|leaf| is_live[leaf]);
}
