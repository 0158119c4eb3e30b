//! Unrolls short counted loops that index private arrays, so that those can move into registers.

use oclair_ir::AddressSpace;
use rustc_hash::FxHashMap;

use crate::graph::*;

const MAX_TURNS: usize = 64;

/// The most nodes that one loop may become, and that all of a kernel's loops may add.
const MAX_UNROLLED: usize = 6_000;
pub const MAX_GROWTH: usize = 600_000;

/// Says whether it unrolled any. If so, the graph must be put in SSA form again. `room` is the growth that is left.
pub fn unroll(graph: &mut Graph, flow: &Flow, room: &mut usize) -> bool {
    let mut has_inner = Table::<Loop, bool>::default();
    flow.loops.values().filter_map(|it| it.parent).for_each(|parent| has_inner[parent] = true);
    let mut chosen = Vec::new();
    for id in flow.loops.ids().filter(|&id| !has_inner[id] && is_worth_it(graph, flow, id)) {
        let size: usize = flow.blocks_of(id).iter().map(|&block| graph.blocks[block].nodes.len() + 1).sum();
        if let Some(turns) = turns(graph, flow, id).filter(|turns| turns * size <= MAX_UNROLLED.min(*room)) {
            *room -= turns * size;
            chosen.push((id, turns));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    pass_results_in_variables(graph, flow, &chosen);
    chosen.into_iter().for_each(|(id, turns)| peel(graph, flow, id, turns));
    true
}

fn is_worth_it(graph: &Graph, flow: &Flow, id: LoopId) -> bool {
    let nodes =
        || flow.blocks_of(id).iter().flat_map(|&block| &graph.blocks[block].nodes).map(|&node| &graph[node]);
    let walks_private_array = |node: &Node| {
        node.op.access().is_some()
            && matches!(graph[node.operands[place::REGION]].op, Op::Region(region) if graph.regions[region].space == AddressSpace::Private)
            && flow.holds(id, graph[node.operands[place::OFFSET]].block)
    };
    nodes().any(walks_private_array) && !nodes().any(|node| matches!(node.op, Op::Meet(..)))
}

/// How often the loop goes round at most, if its header tests only values that start as constants.
fn turns(graph: &Graph, flow: &Flow, id: LoopId) -> Option<usize> {
    let header = &graph.blocks[flow.loops[id].header];
    let Exit::Branch(condition, [then, otherwise]) = header.exit else { return None };
    let passed = |from: BlockId, known: &FxHashMap<NodeId, u64>| -> FxHashMap<NodeId, u64> {
        let arguments = header.parameters.iter().zip(graph.blocks[from].exit.operands());
        arguments
            .filter_map(|(&parameter, &argument)| Some((parameter, evaluate(graph, argument, known, 6)?)))
            .collect()
    };
    let mut known = passed(flow.preheader(id), &FxHashMap::default());
    for turns in 0..=MAX_TURNS {
        if !flow.holds(id, if evaluate(graph, condition, &known, 6)? != 0 { then } else { otherwise }) {
            return Some(turns);
        }
        known = passed(flow.latch(id), &known);
    }
    None
}

fn evaluate(graph: &Graph, node: NodeId, known: &FxHashMap<NodeId, u64>, depth: u32) -> Option<u64> {
    let Node { op, operands, .. } = &graph[node];
    let (Op::Primitive(primitive), 1..) = (op, depth) else {
        return graph.as_constant(node).or(known.get(&node).copied());
    };
    let mut bits = [0; 3];
    for (bits, &operand) in bits.iter_mut().zip(operands) {
        *bits = evaluate(graph, operand, known, depth - 1)?;
    }
    Some((primitive.routine(graph[*operands.last()?].kind).evaluate)(bits))
}

/// What is used after a loop will have a definition in each copy of it.
fn pass_results_in_variables(graph: &mut Graph, flow: &Flow, chosen: &[(LoopId, usize)]) {
    let mut loops = Table::<Block, Option<LoopId>>::default();
    chosen.iter().for_each(|&(id, _)| flow.blocks_of(id).iter().for_each(|&block| loops[block] = Some(id)));
    let mut variables = Table::<Node, Option<VariableId>>::default();
    for &block in &flow.order {
        let body = &graph.blocks[block];
        let used = body.nodes.iter().flat_map(|&node| &graph[node].operands).chain(body.exit.operands());
        let results: Vec<_> = used
            .copied()
            .filter(|&value| loops[graph[value].block].is_some_and(|id| !flow.holds(id, block)))
            .collect();
        let mut gets = FxHashMap::default();
        for value in results {
            let Node { kind, block: home, .. } = graph[value];
            let variable = *variables[value].get_or_insert_with(|| {
                let initial = graph.constant(kind, 0);
                let variable = graph.variables.push(Variable { initial });
                graph.append(home, Op::Set(variable), Kind::Void, &[value]);
                variable
            });
            gets.entry(value).or_insert_with(|| graph.append(block, Op::Get(variable), kind, &[]));
        }
        graph.blocks[block].nodes.rotate_right(gets.len());
        if !gets.is_empty() {
            graph.replace_operands(block, |value| gets.get(&value).copied().unwrap_or(value));
        }
    }
}

/// Puts a copy of the loop before it for each turn, and one for the last test. Folding then finds that the loop
/// itself is never reached.
fn peel(graph: &mut Graph, flow: &Flow, id: LoopId, turns: usize) {
    let (blocks, header) = (flow.blocks_of(id), flow.loops[id].header);
    // The target of a branch can have no other predecessor, so each way out gets a block of its own.
    let mut doors = Vec::new();
    for &block in blocks {
        if let Exit::Branch(condition, targets) = graph.blocks[block].exit {
            let mut door_to = |target| {
                doors.push(graph.blocks.push(Block { exit: Exit::jump(target), ..Block::default() }));
                doors[doors.len() - 1]
            };
            let targets = targets.map(|target| if flow.holds(id, target) { target } else { door_to(target) });
            graph.blocks[block].exit = Exit::Branch(condition, targets);
        }
    }
    let mut entering = flow.preheader(id);
    for _ in 0..=turns {
        let copies: FxHashMap<_, _> =
            blocks.iter().chain(&doors).map(|&block| (block, graph.add_block())).collect();
        let mut values = FxHashMap::<NodeId, NodeId>::default();
        for &block in blocks.iter().chain(&doors) {
            let (Block { parameters, nodes, mut exit, site }, copy) =
                (graph.blocks[block].clone(), copies[&block]);
            values.extend(
                parameters
                    .into_iter()
                    .map(|parameter| (parameter, graph.add_parameter(copy, graph[parameter].kind))),
            );
            for node in nodes {
                let Node { op, kind, operands, .. } = graph[node].clone();
                values.insert(node, graph.append(copy, op, kind, &operands));
            }
            for target in exit.successors_mut().iter_mut().filter(|target| **target != header) {
                *target = copies.get(target).copied().unwrap_or(*target);
            }
            (graph.blocks[copy].exit, graph.blocks[copy].site) = (exit, site);
            graph.replace_operands(copy, |value| values.get(&value).copied().unwrap_or(value));
        }
        graph.blocks[entering].exit.successors_mut()[0] = copies[&header];
        entering = copies[&flow.latch(id)];
    }
}
