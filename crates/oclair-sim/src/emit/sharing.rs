//! What observers need to know of each access to tell which others it can meet.

use std::sync::Arc;

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use rustc_hash::FxHashMap;

use super::exchange::Exchanges;
use super::sameness::Sameness;
use crate::engine::code::Sharing;
use crate::graph::{
    Block, Exit, Flow, Formula, Graph, Manner, Meeting, Node, NodeId, Op, Region, RegionId, Table,
    TargetFinder, place,
};

pub fn analyse(
    graph: &Graph,
    flow: &Flow,
    region_numbers: &Table<Region, u32>,
    checks_races: bool,
) -> FxHashMap<NodeId, Sharing> {
    let mut finder = TargetFinder::default();
    let users = users(graph, flow);
    let stretches = stretches(graph, flow);
    let has_exchange = graph
        .nodes_in(flow)
        .any(|node| matches!(graph[node].op, Op::Atomic(_, AtomicOp::CompareExchange, _)));
    let meetings =
        || graph.nodes_in(flow).map(|node| &graph[node]).filter(|node| matches!(node.op, Op::Meet(..)));
    let uses_local_memory = graph.regions.values().any(|region| region.space == AddressSpace::Local);
    let sameness = (checks_races && uses_local_memory).then(|| Sameness::of(graph, flow));
    let sameness = sameness.filter(|it| meetings().all(|node| it.holds(node.block, &node.operands[..1])));
    let mut all = FxHashMap::default();
    for id in graph.nodes_in(flow).filter(|&node| graph[node].op.access().is_some()) {
        let Node { op, operands, .. } = &graph[id];
        let targets = finder.of(graph, flow, operands[place::REGION]);
        let is_seen_by_others = |&region: &RegionId| {
            matches!(graph.regions[region].space, AddressSpace::Global | AddressSpace::Local)
        };
        // A group's copy belongs to no work-item, so its offset says nothing of who keeps to which bytes.
        let can_keep_apart = checks_races
            && targets.iter().flatten().any(is_seen_by_others)
            && op.access().is_some_and(|it| !matches!(it.manner, Manner::Shadow | Manner::GroupCopy));
        let sharing = Sharing {
            targets: targets.as_ref().map(|all| all.iter().map(|&it| region_numbers[it]).collect()),
            is_fixed: matches!(graph[operands[place::REGION]].op, Op::Region(_)),
            offset: can_keep_apart
                .then(|| Formula::of(graph, flow, operands[place::OFFSET], graph[id].block))
                .flatten()
                .map(Arc::new),
            stretch: stretches[id],
            is_same_in_each_group: sameness
                .as_ref()
                .is_some_and(|it| it.holds(graph[id].block, &operands[..=place::STRAYS])),
            feeds_exchange: has_exchange
                && matches!(op, Op::Load(_))
                && Exchanges { graph, flow, users: &users, finder: &mut finder }.are_fed_by(id),
            is_used: !users[id].is_empty(),
            is_relaxed: matches!(op, Op::Atomic(..))
                && graph.as_constant(operands[operands.len() - 2]) == Some(0),
        };
        all.insert(id, sharing);
    }
    all
}

/// For each value, the nodes and parameters that take it. A branch counts as the value itself.
fn users(graph: &Graph, flow: &Flow) -> Table<Node, Vec<NodeId>> {
    let mut users = Table::<Node, Vec<NodeId>>::default();
    if !graph.nodes_in(flow).any(|node| matches!(graph[node].op, Op::Atomic(..))) {
        return users;
    }
    for block in flow.order.iter().map(|&block| &graph.blocks[block]) {
        for &node in &block.nodes {
            graph[node].operands.iter().for_each(|&operand| users[operand].push(node));
        }
        match &block.exit {
            Exit::Jump(target, arguments) => {
                arguments.iter().zip(&graph.blocks[*target].parameters).for_each(|(&a, &p)| users[a].push(p))
            }
            Exit::Branch(condition, _) => users[*condition].push(*condition),
            Exit::Return => {}
        }
    }
    users
}

/// Numbers the stretches of code between barriers on local memory. Two nodes are in one stretch if a chain
/// of edges, taken either way, joins them without passing such a barrier.
fn stretches(graph: &Graph, flow: &Flow) -> Table<Node, u32> {
    let divides = |node: &Node| match node.op {
        Op::Meet(Meeting::Barrier(Collective::WorkGroup), _) => {
            graph.as_constant(node.operands[0]).is_some_and(|flags| flags as u32 & fence::LOCAL != 0)
        }
        _ => false,
    };
    let mut numbers = Table::<Node, u32>::default();
    let mut ends = Table::<Block, [usize; 2]>::default();
    let mut count = 0;
    for &block in &flow.order {
        let first = count;
        for &node in &graph.blocks[block].nodes {
            count += usize::from(divides(&graph[node]));
            numbers[node] = count as u32;
        }
        ends[block] = [first, count];
        count += 1;
    }
    let mut parents: Vec<usize> = (0..count).collect();
    for &block in &flow.order {
        for &next in graph.blocks[block].exit.successors() {
            let [a, b] = [ends[block][1], ends[next][0]].map(|stretch| root(&mut parents, stretch));
            parents[b] = a;
        }
    }
    graph.nodes_in(flow).for_each(|node| numbers[node] = root(&mut parents, numbers[node] as usize) as u32);
    numbers
}

fn root(parents: &mut [usize], mut stretch: usize) -> usize {
    while parents[stretch] != stretch {
        parents[stretch] = parents[parents[stretch]];
        stretch = parents[stretch];
    }
    stretch
}
