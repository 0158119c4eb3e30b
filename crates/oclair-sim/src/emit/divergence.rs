//! Finds the values that are the same in every lane that computes them, and where lanes part and meet.

use std::collections::BTreeMap;

use oclair_ir::AddressSpace;
use smallvec::SmallVec;

use crate::graph::{Block, BlockId, Exit, Flow, Graph, Loop, LoopId, Node, NodeId, Op, Table, place};
use crate::shape::Layout;

#[derive(Default)]
pub struct Divergence {
    varying: Table<Node, bool>,
    /// For a region's number: whether lanes may see different bytes at one offset.
    per_lane_memory: Table<Node, bool>,
    joins: Table<Block, bool>,
    parts: Table<Block, bool>,
    ragged: Table<Loop, bool>,
}

impl Divergence {
    pub fn of(graph: &Graph, flow: &Flow, layout: &Layout) -> Divergence {
        let mut divergence = Divergence::default();
        if !layout.is_scalar() {
            let reach = Reach::of(graph, flow);
            while divergence.spread(graph, flow, &reach, layout) {}
        }
        divergence
    }

    /// Whether a value may differ between lanes; for an access, whether it is made lane by lane.
    pub fn is_varying(&self, node: NodeId) -> bool {
        self.varying[node]
    }

    pub fn set_varying(&mut self, node: NodeId, is_varying: bool) {
        self.varying[node] = is_varying;
    }

    /// Whether lanes that parted may arrive at this block by different ways.
    pub fn is_join(&self, block: BlockId) -> bool {
        self.joins[block]
    }

    /// Whether lanes leave, at different times, a loop that lies between a value and its use in `block`.
    pub fn is_stale(&self, graph: &Graph, flow: &Flow, value: NodeId, block: BlockId) -> bool {
        flow.loops_between(graph[value].block, block).any(|left| self.ragged[left])
    }

    /// Makes one pass, and says whether it found anything new.
    fn spread(&mut self, graph: &Graph, flow: &Flow, reach: &Reach, layout: &Layout) -> bool {
        let mut changed = false;
        for &block in &flow.order {
            let varies =
                |this: &Self, value, block| this.varying[value] || this.is_stale(graph, flow, value, block);
            let mut note = |this: &mut Self, node: NodeId, varying: bool, per_lane: bool| {
                changed |= std::mem::replace(&mut this.varying[node], varying) != varying;
                changed |= std::mem::replace(&mut this.per_lane_memory[node], per_lane) != per_lane;
            };
            for (position, &parameter) in graph.blocks[block].parameters.iter().enumerate() {
                let mut passed = flow
                    .predecessors(block)
                    .iter()
                    .map(|&from| (graph.blocks[from].exit.operands()[position], from));
                let varying =
                    self.joins[block] || passed.clone().any(|(value, from)| varies(self, value, from));
                let per_lane = passed.any(|(value, _)| self.per_lane_memory[value]);
                note(self, parameter, varying, per_lane);
            }
            for &id in &graph.blocks[block].nodes {
                let Node { op, operands, .. } = &graph[id];
                let varying = match op {
                    Op::LocalId(_) | Op::Atomic(..) | Op::Printf(_) => true,
                    Op::GroupId(_) => layout.is_shared(),
                    Op::Load(_) | Op::Store(_) if self.per_lane_memory[operands[place::REGION]] => true,
                    _ => operands.iter().any(|&operand| varies(self, operand, block)),
                };
                let per_lane = match *op {
                    Op::Region(region) => match graph.regions[region].space {
                        AddressSpace::Local => layout.is_shared(),
                        space => space == AddressSpace::Private,
                    },
                    Op::FindRegion => true,
                    Op::Primitive(_) => operands.iter().any(|&operand| self.per_lane_memory[operand]),
                    _ => false,
                };
                note(self, id, varying, per_lane);
            }
            if let Exit::Branch(condition, targets) = graph.blocks[block].exit
                && !self.parts[block]
                && varies(self, condition, block)
            {
                self.parts[block] = true;
                self.follow_parting(graph, flow, reach, targets.map(|target| (block, target)).into());
                changed = true;
            }
        }
        changed
    }

    /// Follows lanes that take these edges at one time, until they have all met again.
    fn follow_parting(&mut self, graph: &Graph, flow: &Flow, reach: &Reach, edges: Vec<(BlockId, BlockId)>) {
        let mut partings = vec![edges];
        while let Some(edges) = partings.pop() {
            let Some(&(origin, _)) = edges.first() else { continue };
            // For each block that lanes are waiting at, by position: where their way began.
            let mut ways = BTreeMap::new();
            let mut arrivals: Vec<_> = edges.iter().map(|&(_, to)| (to, to)).collect();
            let mut departures = edges;
            loop {
                let left = departures.drain(..).flat_map(|(from, to)| flow.loops_between(from, to));
                for left in left.filter(|&left| flow.holds(left, origin)) {
                    if !std::mem::replace(&mut self.ragged[left], true) {
                        partings.push(exits(graph, flow, left));
                    }
                }
                for (to, way) in arrivals.drain(..) {
                    if *ways.entry(flow.position(to)).or_insert(way) != way {
                        self.joins[to] = true;
                        ways.insert(flow.position(to), to);
                    }
                }
                let Some((position, way)) = ways.pop_first().filter(|_| !ways.is_empty()) else { break };
                // No other way leads into the blocks that this one dominates, so they need no visit.
                let block = flow.order[position as usize];
                departures.push((block, flow.order[reach.last[block] as usize]));
                let onward = reach.frontiers[block].iter().filter(|&&to| flow.position(to) > position);
                arrivals.extend(onward.map(|&to| (to, way)));
            }
        }
    }
}

/// Where lanes can get from a block, until they leave those that it dominates.
struct Reach {
    frontiers: Table<Block, SmallVec<[BlockId; 2]>>,
    /// The latest position.
    last: Table<Block, u32>,
}

impl Reach {
    fn of(graph: &Graph, flow: &Flow) -> Reach {
        let mut last = Table::<Block, u32>::default();
        for &block in flow.order.iter().rev() {
            let near = graph.blocks[block].exit.successors().iter().chain([&block]);
            last[block] = near.map(|&it| flow.position(it)).fold(last[block], u32::max);
            if let Some(dominator) = flow.dominator(block) {
                last[dominator] = last[dominator].max(last[block]);
            }
        }
        Reach { frontiers: flow.frontiers(), last }
    }
}

fn exits(graph: &Graph, flow: &Flow, id: LoopId) -> Vec<(BlockId, BlockId)> {
    let edges = flow
        .blocks_of(id)
        .iter()
        .flat_map(|&from| graph.blocks[from].exit.successors().iter().map(move |&to| (from, to)));
    edges.filter(|&(_, to)| !flow.holds(id, to)).collect()
}
