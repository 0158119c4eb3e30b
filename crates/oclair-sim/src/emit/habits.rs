//! Finds what a kernel does that bears on how it is run.

use oclair_ir::{AddressSpace, Collective};

use super::regions::Regions;
use crate::graph::{Access, Flow, Graph, LoopId, Manner, Meeting, Node, NodeId, Op, Table};
use crate::shape::Habits;

pub fn habits(graph: &Graph, flow: &Flow, regions: &Regions) -> Habits {
    Habits {
        uses_local_memory: regions.used.iter().any(|used| used.region.space == AddressSpace::Local),
        meets: graph.nodes_in(flow).any(|node| matches!(graph[node].op, Op::Meet(..))),
        meets_in_sub_groups: graph
            .nodes_in(flow)
            .any(|node| matches!(graph[node].op, Op::Meet(Meeting::Barrier(Collective::SubGroup), _))),
        may_spin: !spinning_loops(graph, flow).is_empty(),
        private_bytes: regions.private_bytes,
    }
}

/// The loops that may be waiting for another work-item: those that look at an atomic or volatile value.
pub fn spinning_loops(graph: &Graph, flow: &Flow) -> Vec<LoopId> {
    let is_watched = |node: NodeId| match graph[node].op {
        Op::Part(_) => {
            matches!(graph[graph[node].operands[0]].op, Op::Load(Access { manner: Manner::Volatile, .. }))
        }
        op => matches!(op, Op::Atomic(..)),
    };
    let mut is_used = Table::<Node, bool>::default();
    let exits = flow.order.iter().flat_map(|&block| graph.blocks[block].exit.operands());
    for &operand in graph.nodes_in(flow).flat_map(|node| &graph[node].operands).chain(exits) {
        is_used[operand] = true;
    }
    let watching = graph.nodes_in(flow).filter(|&node| is_used[node] && is_watched(node));
    let mut loops: Vec<_> = watching.flat_map(|node| flow.loops_around(graph[node].block)).collect();
    loops.sort_unstable();
    loops.dedup();
    loops
}
