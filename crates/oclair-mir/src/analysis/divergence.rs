//! Divergence analysis: which values are uniform across lanes, and where lanes diverge and reconverge.

use std::collections::BTreeMap;

use oclair_ir::AddressSpace;
use smallvec::SmallVec;

use super::sparse::{DENSE_PASSES, settle};
use crate::ssa::{
    Block, BlockId, Cfg, Loop, LoopId, Mir, Node, NodeId, Op, SideTable, Terminator, access_operand,
};

/// Which work-items run together as the lanes of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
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
    divergent_branches: SideTable<Block, bool>,
    has_divergent_exit: SideTable<Loop, bool>,
    /// How many more blocks the search for joins may visit.
    budget: usize,
}

/// Where many cases of a `switch` fall into each other, each branch's lanes pass all the later ones. Past this many
/// visits, and so many more for each block, lanes are taken to reconverge wherever they could.
const BUDGET: usize = 50_000;
const BUDGET_PER_BLOCK: usize = 16;

/// The same holds past this many passes, each of which has found another divergent branch.
const MAX_PASSES: usize = 64;

impl Divergence {
    pub fn of(mir: &Mir, cfg: &Cfg, batching: Batching) -> Divergence {
        let budget = BUDGET + BUDGET_PER_BLOCK * cfg.order.len();
        let mut divergence = Divergence { budget, ..Divergence::default() };
        if batching != Batching::Scalar {
            let regions = DominatedRegions::of(mir, cfg);
            let mut passes = 0;
            while divergence.propagate(mir, cfg, &regions, batching) {
                passes += 1;
                if passes == MAX_PASSES {
                    divergence.assume_joins_everywhere(cfg);
                }
                if passes >= DENSE_PASSES {
                    settle(mir, cfg, |id, position| divergence.update(mir, cfg, batching, id, position));
                }
            }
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

    /// Whether divergent lanes may reconverge at this block.
    pub fn is_join(&self, block: BlockId) -> bool {
        self.joins[block]
    }

    /// Whether the arguments of the jump from `from` must spare lanes that have already arrived at `target`.
    pub fn masks_arguments(&self, cfg: &Cfg, from: BlockId, target: BlockId) -> bool {
        self.is_join(target)
            && cfg.predecessors(target).iter().any(|&other| cfg.position(other) < cfg.position(from))
    }

    /// Whether lanes may leave a loop in different iterations, or by different exits.
    pub fn has_divergent_exit(&self, id: LoopId) -> bool {
        self.has_divergent_exit[id]
    }

    /// Temporal divergence: whether a value is defined in a loop that lanes leave in different iterations,
    /// and `block` is outside that loop.
    pub fn crosses_divergent_exit(&self, mir: &Mir, cfg: &Cfg, value: NodeId, block: BlockId) -> bool {
        cfg.loops_between(mir[value].block, block).any(|left| self.has_divergent_exit[left])
    }

    /// Makes one pass, and says whether it found anything new.
    fn propagate(&mut self, mir: &Mir, cfg: &Cfg, regions: &DominatedRegions, batching: Batching) -> bool {
        let mut changed = false;
        for &block in &cfg.order {
            for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
                changed |= self.update(mir, cfg, batching, parameter, Some(position));
            }
            for &id in &mir.blocks[block].nodes {
                changed |= self.update(mir, cfg, batching, id, None);
            }
            if let Terminator::Branch(condition, targets) = mir.blocks[block].terminator
                && !self.divergent_branches[block]
                && self.budget > 0
                && self.varies_in(mir, cfg, condition, block)
            {
                self.divergent_branches[block] = true;
                self.find_joins(mir, cfg, regions, targets.map(|target| (block, target)).into());
                changed = true;
            }
        }
        changed
    }

    fn varies_in(&self, mir: &Mir, cfg: &Cfg, value: NodeId, block: BlockId) -> bool {
        self.varying[value] || self.crosses_divergent_exit(mir, cfg, value, block)
    }

    /// Judges a node, or the parameter at a position, and says whether that found anything new.
    fn update(
        &mut self,
        mir: &Mir,
        cfg: &Cfg,
        batching: Batching,
        id: NodeId,
        position: Option<usize>,
    ) -> bool {
        let Node { op, ref operands, block, .. } = mir[id];
        let (varying, per_lane) = if let Some(position) = position {
            let mut passed = mir.passed_to(cfg, block, position);
            let varies = |(value, &from)| self.varies_in(mir, cfg, value, from);
            let varying = self.joins[block] || passed.clone().zip(cfg.predecessors(block)).any(varies);
            (varying, passed.any(|value| self.per_lane_memory[value]))
        } else {
            let varying = match op {
                Op::LocalId(_) | Op::Atomic(..) | Op::SubGroup(_) | Op::Printf(_) => true,
                Op::GroupId(_) => batching == Batching::AcrossGroups,
                Op::Load(_) | Op::Store(_) if self.per_lane_memory[operands[access_operand::REGION]] => true,
                _ => operands.iter().any(|&operand| self.varies_in(mir, cfg, operand, block)),
            };
            let per_lane = match op {
                Op::Region(region) => match mir.regions[region].space {
                    AddressSpace::Local => batching == Batching::AcrossGroups,
                    space => space == AddressSpace::Private,
                },
                Op::FindRegion => true,
                Op::Primitive(_) => operands.iter().any(|&operand| self.per_lane_memory[operand]),
                _ => false,
            };
            (varying, per_lane)
        };
        (std::mem::replace(&mut self.varying[id], varying) != varying)
            | (std::mem::replace(&mut self.per_lane_memory[id], per_lane) != per_lane)
    }

    fn assume_joins_everywhere(&mut self, cfg: &Cfg) {
        self.budget = 0;
        for &block in &cfg.order {
            self.joins[block] |= cfg.predecessors(block).len() - cfg.latches(block).count() > 1;
        }
        cfg.loops.ids().for_each(|id| self.has_divergent_exit[id] = true);
    }

    /// Follows lanes that diverge along these edges until they have all reconverged.
    fn find_joins(
        &mut self,
        mir: &Mir,
        cfg: &Cfg,
        regions: &DominatedRegions,
        edges: Vec<(BlockId, BlockId)>,
    ) {
        let mut worklist = vec![edges];
        while let Some(edges) = worklist.pop() {
            let Some(&(origin, _)) = edges.first() else { continue };
            // For each block that lanes are waiting at, by position: where their path began.
            let mut paths = BTreeMap::new();
            let mut arrivals: Vec<_> = edges.iter().map(|&(_, to)| (to, to)).collect();
            let mut departures = edges;
            loop {
                let left = departures.drain(..).flat_map(|(from, to)| cfg.loops_between(from, to));
                for left in left.filter(|&left| cfg.contains(left, origin)) {
                    if !std::mem::replace(&mut self.has_divergent_exit[left], true) {
                        worklist.push(exits(mir, cfg, left));
                    }
                }
                for (to, path) in arrivals.drain(..) {
                    if *paths.entry(cfg.position(to)).or_insert(path) != path {
                        self.joins[to] = true;
                        paths.insert(cfg.position(to), to);
                    }
                }
                let Some((position, path)) = paths.pop_first().filter(|_| !paths.is_empty()) else { break };
                self.budget -= 1;
                if self.budget == 0 {
                    return self.assume_joins_everywhere(cfg);
                }
                // No other path leads into the blocks that this one dominates, so they need no visit.
                let block = cfg.order[position as usize];
                departures.push((block, cfg.order[regions.last[block] as usize]));
                let onward = regions.frontiers[block].iter().filter(|&&to| cfg.position(to) > position);
                arrivals.extend(onward.map(|&to| (to, path)));
            }
        }
    }
}

/// For each block, where control can go on leaving the blocks that it dominates.
struct DominatedRegions {
    frontiers: SideTable<Block, SmallVec<[BlockId; 2]>>,
    /// The latest position among those blocks and their successors.
    last: SideTable<Block, u32>,
}

impl DominatedRegions {
    fn of(mir: &Mir, cfg: &Cfg) -> DominatedRegions {
        let mut last = SideTable::<Block, u32>::default();
        for &block in cfg.order.iter().rev() {
            let near = mir.blocks[block].terminator.successors().iter().chain([&block]);
            last[block] = near.map(|&it| cfg.position(it)).fold(last[block], u32::max);
            if let Some(dominator) = cfg.dominator(block) {
                last[dominator] = last[dominator].max(last[block]);
            }
        }
        DominatedRegions { frontiers: cfg.frontiers(), last }
    }
}

fn exits(mir: &Mir, cfg: &Cfg, id: LoopId) -> Vec<(BlockId, BlockId)> {
    let edges = cfg
        .blocks_of(id)
        .iter()
        .flat_map(|&from| mir.blocks[from].terminator.successors().iter().map(move |&to| (from, to)));
    edges.filter(|&(_, to)| !cfg.contains(id, to)).collect()
}
