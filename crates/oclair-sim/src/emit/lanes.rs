//! Rewrites that suit the graph to lanes.

use super::Divergence;
use crate::graph::{BlockId, Exit, Flow, Graph, Node, NodeId, Op, Primitive, Table, place};

/// An instruction writes whole chunks, so a lane that has left a loop would lose the values that it takes
/// along. Each gets a [`Op::Keep`], which writes active lanes only.
pub fn keep_values_past_loops(graph: &mut Graph, flow: &Flow, divergence: &mut Divergence) {
    let mut kept = Table::<Node, Option<NodeId>>::default();
    for &block in &flow.order {
        let body = &graph.blocks[block];
        let used = body.nodes.iter().flat_map(|&node| &graph[node].operands).chain(body.exit.operands());
        let stale: Vec<_> =
            used.copied().filter(|&value| divergence.is_stale(graph, flow, value, block)).collect();
        for &value in &stale {
            let keep = *kept[value].get_or_insert_with(|| {
                graph.append(graph[value].block, Op::Keep, graph[value].kind, &[value])
            });
            divergence.set_varying(keep, true);
        }
        if !stale.is_empty() {
            let stale: rustc_hash::FxHashSet<_> = stale.into_iter().collect();
            graph.replace_operands(block, |value| {
                kept[value].filter(|_| stale.contains(&value)).unwrap_or(value)
            });
        }
    }
}

/// Shifts instead of multiplying by a power of two, and multiplies and adds in one pass over the lanes.
pub fn choose_cheaper_operations(graph: &mut Graph, flow: &Flow) {
    let mut uses = Table::<Node, u32>::default();
    let exits = flow.order.iter().flat_map(|&block| graph.blocks[block].exit.operands());
    graph
        .nodes_in(flow)
        .flat_map(|node| &graph[node].operands)
        .chain(exits)
        .for_each(|&operand| uses[operand] += 1);
    for id in graph.nodes_in(flow).collect::<Vec<_>>() {
        let (primitive, operands) = if let Some((a, factor)) = graph.as_with_constant(id, Primitive::Mul)
            && factor.is_power_of_two()
        {
            (Primitive::Shl, vec![a, graph.constant(graph[id].kind, factor.ilog2().into())])
        } else if let Some([a, b]) = graph.as_primitive(id, Primitive::FloatAdd) {
            let fuses = |&(product, _): &(NodeId, NodeId)| {
                uses[product] == 1 && graph[product].block == graph[id].block
            };
            let mut products = [(a, b), (b, a)].into_iter().filter(fuses);
            let Some(([x, y], z)) = products
                .find_map(|(product, z)| Some((graph.as_primitive(product, Primitive::FloatMul)?, z)))
            else {
                continue;
            };
            (Primitive::FloatMulAdd, vec![x, y, z])
        } else {
            continue;
        };
        (graph.nodes[id].op, graph.nodes[id].operands) = (Op::Primitive(primitive), operands.into());
    }
}

/// Gives each loop over lanes a [`Op::Splat`] in place of a uniform operand, so that one form of it will do.
pub fn splat_uniform_operands(graph: &mut Graph, flow: &Flow, divergence: &Divergence) {
    let mut splats = Table::<Node, Option<NodeId>>::default();
    let mut as_lanes = |graph: &mut Graph, value: NodeId, block: BlockId| {
        if divergence.is_varying(value) {
            return value;
        }
        let splat = splats[value].filter(|&splat| flow.dominates(graph[splat].block, block));
        *splats[value]
            .insert(splat.unwrap_or_else(|| graph.append(block, Op::Splat, graph[value].kind, &[value])))
    };
    for &block in &flow.order {
        for id in std::mem::take(&mut graph.blocks[block].nodes) {
            let first = match graph[id].op {
                _ if !divergence.is_varying(id) => usize::MAX,
                Op::Primitive(_) | Op::Call(_) | Op::Keep => 0,
                Op::Store(_) => place::LEN,
                _ => usize::MAX,
            };
            for position in first..graph[id].operands.len() {
                graph.nodes[id].operands[position] = as_lanes(graph, graph[id].operands[position], block);
            }
            graph.blocks[block].nodes.push(id);
        }
        if let Exit::Jump(target, mut arguments) = graph.blocks[block].exit.clone() {
            for (position, argument) in arguments.iter_mut().enumerate() {
                if divergence.is_varying(graph.blocks[target].parameters[position]) {
                    *argument = as_lanes(graph, *argument, block);
                }
            }
            graph.blocks[block].exit = Exit::Jump(target, arguments);
        }
    }
}
