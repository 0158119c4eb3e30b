//! Finds the values that are the same in every lane that computes them, and where lanes part and meet.

use std::collections::BTreeMap;

use oclair_ir::AddressSpace;
use smallvec::SmallVec;

use crate::ssa::{
    Block, BlockId, Cfg, Loop, LoopId, Mir, Node, NodeId, Op, SideTable, Terminator, access_operand,
};

/// Which work-items run together as the lanes of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    /// None do, so every value is uniform.
    Scalar,
    /// Only work-items of one group.
    WithinGroup,
    /// Those of several groups.
    AcrossGroups,
}

#[derive(Default)]
pub struct Divergence {
    varying: SideTable<Node, bool>,
    /// For a region's number: whether lanes may see different bytes at one offset.
    per_lane_memory: SideTable<Node, bool>,
    joins: SideTable<Block, bool>,
    parts: SideTable<Block, bool>,
    ragged: SideTable<Loop, bool>,
}

impl Divergence {
    pub fn of(mir: &Mir, cfg: &Cfg, batching: Batching) -> Divergence {
        let mut divergence = Divergence::default();
        if batching != Batching::Scalar {
            let reach = Reach::of(mir, cfg);
            while divergence.spread(mir, cfg, &reach, batching) {}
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
    pub fn is_stale(&self, mir: &Mir, cfg: &Cfg, value: NodeId, block: BlockId) -> bool {
        cfg.loops_between(mir[value].block, block).any(|left| self.ragged[left])
    }

    /// Makes one pass, and says whether it found anything new.
    fn spread(&mut self, mir: &Mir, cfg: &Cfg, reach: &Reach, batching: Batching) -> bool {
        let mut changed = false;
        for &block in &cfg.order {
            let varies =
                |this: &Self, value, block| this.varying[value] || this.is_stale(mir, cfg, value, block);
            let mut note = |this: &mut Self, node: NodeId, varying: bool, per_lane: bool| {
                changed |= std::mem::replace(&mut this.varying[node], varying) != varying;
                changed |= std::mem::replace(&mut this.per_lane_memory[node], per_lane) != per_lane;
            };
            for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
                let mut passed = cfg
                    .predecessors(block)
                    .iter()
                    .map(|&from| (mir.blocks[from].terminator.operands()[position], from));
                let varying =
                    self.joins[block] || passed.clone().any(|(value, from)| varies(self, value, from));
                let per_lane = passed.any(|(value, _)| self.per_lane_memory[value]);
                note(self, parameter, varying, per_lane);
            }
            for &id in &mir.blocks[block].nodes {
                let Node { op, operands, .. } = &mir[id];
                let varying = match op {
                    Op::LocalId(_) | Op::Atomic(..) | Op::Printf(_) => true,
                    Op::GroupId(_) => batching == Batching::AcrossGroups,
                    Op::Load(_) | Op::Store(_) if self.per_lane_memory[operands[access_operand::REGION]] => {
                        true
                    }
                    _ => operands.iter().any(|&operand| varies(self, operand, block)),
                };
                let per_lane = match *op {
                    Op::Region(region) => match mir.regions[region].space {
                        AddressSpace::Local => batching == Batching::AcrossGroups,
                        space => space == AddressSpace::Private,
                    },
                    Op::FindRegion => true,
                    Op::Primitive(_) => operands.iter().any(|&operand| self.per_lane_memory[operand]),
                    _ => false,
                };
                note(self, id, varying, per_lane);
            }
            if let Terminator::Branch(condition, targets) = mir.blocks[block].terminator
                && !self.parts[block]
                && varies(self, condition, block)
            {
                self.parts[block] = true;
                self.follow_parting(mir, cfg, reach, targets.map(|target| (block, target)).into());
                changed = true;
            }
        }
        changed
    }

    /// Follows lanes that take these edges at one time, until they have all met again.
    fn follow_parting(&mut self, mir: &Mir, cfg: &Cfg, reach: &Reach, edges: Vec<(BlockId, BlockId)>) {
        let mut partings = vec![edges];
        while let Some(edges) = partings.pop() {
            let Some(&(origin, _)) = edges.first() else { continue };
            // For each block that lanes are waiting at, by position: where their way began.
            let mut ways = BTreeMap::new();
            let mut arrivals: Vec<_> = edges.iter().map(|&(_, to)| (to, to)).collect();
            let mut departures = edges;
            loop {
                let left = departures.drain(..).flat_map(|(from, to)| cfg.loops_between(from, to));
                for left in left.filter(|&left| cfg.holds(left, origin)) {
                    if !std::mem::replace(&mut self.ragged[left], true) {
                        partings.push(exits(mir, cfg, left));
                    }
                }
                for (to, way) in arrivals.drain(..) {
                    if *ways.entry(cfg.position(to)).or_insert(way) != way {
                        self.joins[to] = true;
                        ways.insert(cfg.position(to), to);
                    }
                }
                let Some((position, way)) = ways.pop_first().filter(|_| !ways.is_empty()) else { break };
                // No other way leads into the blocks that this one dominates, so they need no visit.
                let block = cfg.order[position as usize];
                departures.push((block, cfg.order[reach.last[block] as usize]));
                let onward = reach.frontiers[block].iter().filter(|&&to| cfg.position(to) > position);
                arrivals.extend(onward.map(|&to| (to, way)));
            }
        }
    }
}

/// Where lanes can get from a block, until they leave those that it dominates.
struct Reach {
    frontiers: SideTable<Block, SmallVec<[BlockId; 2]>>,
    /// The latest position.
    last: SideTable<Block, u32>,
}

impl Reach {
    fn of(mir: &Mir, cfg: &Cfg) -> Reach {
        let mut last = SideTable::<Block, u32>::default();
        for &block in cfg.order.iter().rev() {
            let near = mir.blocks[block].terminator.successors().iter().chain([&block]);
            last[block] = near.map(|&it| cfg.position(it)).fold(last[block], u32::max);
            if let Some(dominator) = cfg.dominator(block) {
                last[dominator] = last[dominator].max(last[block]);
            }
        }
        Reach { frontiers: cfg.frontiers(), last }
    }
}

fn exits(mir: &Mir, cfg: &Cfg, id: LoopId) -> Vec<(BlockId, BlockId)> {
    let edges = cfg
        .blocks_of(id)
        .iter()
        .flat_map(|&from| mir.blocks[from].terminator.successors().iter().map(move |&to| (from, to)));
    edges.filter(|&(_, to)| !cfg.holds(id, to)).collect()
}
