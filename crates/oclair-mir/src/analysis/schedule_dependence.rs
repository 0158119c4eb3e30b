//! Finds how much the results of atomics, and so the schedule, decide of what a kernel does.

use oclair_ir::{AddressSpace, AtomicOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PointsTo;
use super::access_info::users;
use super::points_to::Targets;
use crate::ssa::{
    AccessKind, BlockId, Cfg, LoopId, Mir, Node, NodeId, Op, RegionId, SideTable, Terminator, access_operand,
};

/// What the result of an atomic decides, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    /// It is unused, or only decides how often a compare-and-swap is retried.
    #[default]
    None,
    /// It is stored, or is a slot to store in. Every schedule deals out the same slots, only to other work-items.
    Slot,
    /// It decides which work is done, or by whom.
    Work,
}

/// A place at which work-items let others run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum YieldPoint {
    Before(NodeId),
    StartOf(BlockId),
}

/// An atomic on memory that work-items share.
#[derive(Clone, Copy, Debug)]
pub struct SharedAtomic {
    pub influence: Influence,
    /// Whether it may be on global memory.
    pub is_global: bool,
    pub is_in_loop: bool,
    /// Whether it is a store in effect, such as the release of a lock.
    pub only_stores: bool,
    /// A loop that only retries or waits counts as one operation, so its atomics yield before it.
    pub yield_point: YieldPoint,
}

pub fn shared_atomics(mir: &Mir, cfg: &Cfg) -> Vec<SharedAtomic> {
    let atomics: Vec<_> = mir.nodes_in(cfg).filter(|&node| matches!(mir[node].op, Op::Atomic(..))).collect();
    if atomics.is_empty() {
        return Vec::new();
    }
    let analysis = Analysis::new(mir, cfg, &atomics);
    let describe = |&atomic: &NodeId| {
        let innermost = cfg.loops_around(mir[atomic].block).next();
        SharedAtomic {
            influence: analysis.influence(atomic),
            is_global: analysis.may_be_in(atomic, AddressSpace::Global),
            is_in_loop: innermost.is_some(),
            only_stores: analysis.users[atomic].is_empty()
                && matches!(mir[atomic].op, Op::Atomic(_, AtomicOp::Store | AtomicOp::Exchange, _)),
            yield_point: (innermost.filter(|&it| analysis.only_polls(it)))
                .map_or(YieldPoint::Before(atomic), |it| YieldPoint::StartOf(cfg.preheader(it))),
        }
    };
    atomics.iter().filter(|&&atomic| analysis.is_shared(atomic)).map(describe).collect()
}

/// The values that depend on some others, and the effects that take them.
type Slice = FxHashSet<NodeId>;

struct Analysis<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    atomics: &'a [NodeId],
    users: SideTable<Node, Vec<NodeId>>,
    /// For each access that the source makes.
    targets: FxHashMap<NodeId, Targets>,
    loads: FxHashMap<RegionId, Vec<NodeId>>,
    retry_loops: Vec<LoopId>,
}

impl<'a> Analysis<'a> {
    fn new(mir: &'a Mir, cfg: &'a Cfg, atomics: &'a [NodeId]) -> Self {
        let (mut points_to, mut targets) = (PointsTo::default(), FxHashMap::default());
        let mut loads = FxHashMap::<_, Vec<_>>::default();
        for node in mir.nodes_in(cfg).filter(|&node| mir[node].op.access().is_some() && !is_shadow(mir, node))
        {
            let regions = points_to.of(mir, cfg, mir[node].operands[access_operand::REGION]);
            if let Op::Load(_) = mir[node].op {
                regions.iter().flatten().for_each(|&region| loads.entry(region).or_default().push(node));
            }
            targets.insert(node, regions.clone());
        }
        let mut this =
            Self { mir, cfg, atomics, users: users(mir, cfg), targets, loads, retry_loops: Vec::new() };
        let loops = atomics.iter().filter_map(|&atomic| cfg.loops_around(mir[atomic].block).next());
        this.retry_loops = loops.filter(|&it| this.only_retries(it)).collect();
        this
    }

    fn regions(&self, access: NodeId) -> impl Iterator<Item = RegionId> {
        self.targets.get(&access).into_iter().flatten().flatten().copied()
    }

    fn may_be_in(&self, access: NodeId, space: AddressSpace) -> bool {
        matches!(self.targets.get(&access), Some(None))
            || self.regions(access).any(|region| self.mir.regions[region].space == space)
    }

    fn is_shared(&self, access: NodeId) -> bool {
        self.may_be_in(access, AddressSpace::Global) || self.may_be_in(access, AddressSpace::Local)
    }

    /// OpenCL C 1.2 has no atomic load, so programs add zero instead.
    fn only_reads(&self, node: NodeId) -> bool {
        match self.mir[node].op {
            Op::Atomic(_, AtomicOp::Add | AtomicOp::Or, _) => {
                self.mir.as_constant(self.mir[node].operands[access_operand::LEN]) == Some(0)
            }
            op => matches!(op, Op::Load(_) | Op::Atomic(_, AtomicOp::Load, _)),
        }
    }

    fn address(&self, access: NodeId) -> &[NodeId] {
        &self.mir[access].operands[..=access_operand::OFFSET]
    }

    fn nodes_of(&self, id: LoopId) -> impl Iterator<Item = NodeId> {
        let blocks = self.cfg.blocks_of(id).iter().map(|&block| &self.mir.blocks[block]);
        blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes)).copied()
    }

    /// Follows values through private and local memory too, into the loads from `start` on.
    fn slice(&self, sources: impl IntoIterator<Item = NodeId>, start: BlockId) -> Slice {
        let (mir, cfg) = (self.mir, self.cfg);
        let (mut slice, mut pending) = (Slice::default(), Vec::from_iter(sources));
        let mut stored = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if is_shadow(mir, node) || !slice.insert(node) {
                continue;
            }
            pending.extend(&self.users[node]);
            if let Op::Store(_) = mir[node].op {
                let regions = (self.regions(node))
                    .filter(|&it| mir.regions[it].space != AddressSpace::Global && stored.insert(it));
                let loads = regions.filter_map(|region| self.loads.get(&region)).flatten();
                pending.extend(loads.filter(|&&load| cfg.position(mir[load].block) >= cfg.position(start)));
            }
        }
        slice
    }

    /// The blocks that branch on a value of a slice.
    fn branches(&self, slice: &Slice) -> impl Iterator<Item = BlockId> {
        self.cfg.order.iter().copied().filter(|&block| {
            matches!(self.mir.blocks[block].terminator, Terminator::Branch(it, _) if slice.contains(&it))
        })
    }

    /// Whether all that others can see of a loop is that it tries the same atomics again and again.
    fn only_polls(&self, id: LoopId) -> bool {
        let carried = &self.mir.blocks[self.cfg.loops[id].header].parameters;
        let changes = |node: &NodeId| match self.mir[*node].op {
            Op::Store(_) | Op::Atomic(..) => true,
            _ => carried.contains(node),
        };
        let varying = self.slice(self.nodes_of(id).filter(changes), self.cfg.loops[id].header);
        self.nodes_of(id).all(|node| match self.mir[node].op {
            Op::Atomic(_, AtomicOp::Add | AtomicOp::Sub, _) if !self.only_reads(node) => false,
            Op::Atomic(..) => !self.address(node).iter().any(|it| varying.contains(it)),
            Op::Store(_) => !self.is_shared(node),
            Op::Collective(..) | Op::SubGroup(_) | Op::Printf(_) => false,
            _ => true,
        })
    }

    /// Whether a loop updates a word by compare-and-swap, and what follows cannot tell how that went.
    fn only_retries(&self, id: LoopId) -> bool {
        let (mir, cfg) = (self.mir, self.cfg);
        let operations = || {
            self.nodes_of(id).filter_map(|node| match mir[node].op {
                Op::Atomic(_, op, _) if !self.only_reads(node) => {
                    Some((op, mir[node].operands[access_operand::LEN]))
                }
                _ => None,
            })
        };
        // One that expects a constant is taking a lock.
        let updates = |(op, expected)| op == AtomicOp::CompareExchange && mir.as_constant(expected).is_none();
        if operations().next().is_none() || !operations().all(updates) || !self.only_polls(id) {
            return false;
        }
        let targets = cfg.blocks_of(id).iter().flat_map(|&block| mir.blocks[block].terminator.successors());
        let exits: FxHashSet<_> =
            targets.filter(|&&block| !cfg.contains(id, block)).map(|&block| self.past_empty(block)).collect();
        let slice = self.slice(self.nodes_of(id), cfg.loops[id].header);
        exits.len() == 1 && self.stays_within(&slice, &[id])
    }

    /// Where a block leads, if it only jumps forward.
    fn past_empty(&self, mut block: BlockId) -> BlockId {
        while let Terminator::Jump(next, arguments) = &self.mir.blocks[block].terminator
            && self.mir.blocks[block].nodes.iter().all(|&it| matches!(self.mir[it].op, Op::Trace(_)))
            && arguments.is_empty()
            && self.cfg.position(*next) > self.cfg.position(block)
        {
            block = *next;
        }
        block
    }

    /// Whether a slice decides no branch and no write to shared memory outside some loops.
    fn stays_within(&self, slice: &Slice, loops: &[LoopId]) -> bool {
        let is_inside = |block| loops.iter().any(|&id| self.cfg.contains(id, block));
        let is_seen = |node: NodeId| match self.mir[node].op {
            _ if self.only_reads(node) => self.address(node).iter().any(|it| slice.contains(it)),
            Op::Store(_) => self.is_shared(node),
            op => matches!(op, Op::Atomic(..) | Op::Collective(..) | Op::Printf(_)),
        };
        self.branches(slice).all(is_inside)
            && slice.iter().all(|&node| is_inside(self.mir[node].block) || !is_seen(node))
    }

    fn influence(&self, atomic: NodeId) -> Influence {
        let Node { op, block, .. } = self.mir[atomic];
        if self.users[atomic].is_empty() || self.retry_loops.iter().any(|&id| self.cfg.contains(id, block)) {
            return Influence::None;
        }
        let slice = &self.slice([atomic], Mir::PROLOGUE);
        if self.only_reads(atomic) && self.stays_within(slice, &self.retry_loops) {
            return Influence::None;
        }
        let deals_slots = matches!(op, Op::Atomic(_, AtomicOp::Add | AtomicOp::Sub, _))
            && self.atomics.iter().all(|&other| other == atomic || !self.may_share_word(atomic, other));
        let is_harmless = |&node: &NodeId| match self.mir[node].op {
            op if op.access().is_none() || !self.address(node).iter().any(|it| slice.contains(it)) => true,
            op => deals_slots && matches!(op, Op::Store(_)),
        };
        let are_guards =
            self.branches(slice).all(|block| deals_slots && self.only_guards_stores(block, slice));
        if are_guards && slice.iter().all(is_harmless) { Influence::Slot } else { Influence::Work }
    }

    fn may_share_word(&self, a: NodeId, b: NodeId) -> bool {
        let offsets = [a, b].map(|it| self.mir.as_constant(self.mir[it].operands[access_operand::OFFSET]));
        self.regions(a).any(|region| self.regions(b).any(|other| region == other))
            && !matches!(offsets, [Some(a), Some(b)] if a != b)
    }

    /// Whether a branch on a slot only decides between filling it and noting that there is no room.
    fn only_guards_stores(&self, branch: BlockId, slot: &Slice) -> bool {
        let (mir, cfg) = (self.mir, self.cfg);
        let is_harmless = |&node: &NodeId| match mir[node].op {
            Op::Store(_) | Op::Atomic(..) if self.is_shared(node) => {
                let sets_flag =
                    mir[node].operands[access_operand::LEN..].iter().all(|&it| mir.as_constant(it).is_some())
                        && self.regions(node).all(|region| !self.loads.contains_key(&region));
                self.users[node].is_empty()
                    && (sets_flag || self.address(node).iter().any(|it| slot.contains(it)))
            }
            op => !matches!(op, Op::Collective(..)),
        };
        mir.blocks[branch].terminator.successors().iter().all(|&arm| {
            let mut guarded = cfg
                .order
                .iter()
                .filter(|&&block| cfg.predecessors(arm).len() == 1 && cfg.dominates(arm, block));
            cfg.loops_between(branch, arm).next().is_none()
                && guarded.all(|&block| mir.blocks[block].nodes.iter().all(is_harmless))
        })
    }
}

fn is_shadow(mir: &Mir, node: NodeId) -> bool {
    mir[node].op.access().is_some_and(|access| access.kind == AccessKind::Shadow)
}
