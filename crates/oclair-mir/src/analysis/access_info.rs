//! What the checkers need to know about each access to tell which others it can conflict with.

use std::cell::LazyCell;
use std::sync::Arc;

use oclair_ir::{AddressSpace, AtomicOp, Collective, fence};
use rustc_hash::FxHashMap;

use super::compare_exchange::CompareExchangeLoads;
use super::copies::{accesses_during_copies, leading_copies};
use super::group_invariance::GroupInvariance;
use super::locks::lock_uses;
use super::{KnownBits, LockUse, PointsTo, SymbolicValue, ValueRanges};
use crate::Specialisation;
use crate::ssa::{
    Access, AccessKind, Block, Cfg, CollectiveOp, Mir, Node, NodeId, Op, Region, RegionId, SideTable,
    Terminator, access_operand,
};
use smallvec::SmallVec;

/// What is known statically about one access.
#[derive(Clone, Debug)]
pub struct AccessInfo {
    /// The numbers of the regions that it can touch; `None` if it can touch any.
    pub targets: Option<SmallVec<[u32; 2]>>,
    /// Whether its region is a constant, so that `targets` has just that one.
    pub has_constant_region: bool,
    /// Its offset in terms of the launch and the work-item's ids, if it has such a form and races are checked.
    pub offset: Option<Arc<SymbolicValue>>,
    /// How many low bits of its offset are known to be zero, if races are checked.
    pub offset_zeros: u8,
    /// A barrier on local memory lies between any two accesses of a group that are in different intervals.
    pub barrier_interval: u32,
    /// Whether the same work-items make it, at the same offsets and between the same barriers, in every
    /// group.
    pub is_group_invariant: bool,
    /// Whether what it stores may differ between groups.
    pub stores_group_values: bool,
    /// Whether it is part of a group's copy, and only copies can have touched local memory since the last barrier.
    pub is_leading_copy: bool,
    /// Whether a copy that its work-item has started may not have been waited for.
    pub may_precede_wait: bool,
    /// For a load and a later store of the same bytes by the same work-items, with no synchronisation between: the load.
    pub update: Option<NodeId>,
    /// The lock that it operates on or is guarded by, if races are checked.
    pub lock: Option<LockUse>,
    /// Whether it is a load of the value that a compare-and-swap then expects.
    pub feeds_compare_exchange: bool,
    /// For an atomic: whether its result is used.
    pub is_result_used: bool,
}

pub fn access_info(
    mir: &Mir,
    cfg: &Cfg,
    spec: &Specialisation,
    region_numbers: &SideTable<Region, u32>,
    checks_races: bool,
) -> FxHashMap<NodeId, AccessInfo> {
    let mut points_to = PointsTo::default();
    let users = users(mir, cfg);
    let barrier_intervals = barrier_intervals(mir, cfg, &mut points_to);
    let has_exchange =
        mir.nodes_in(cfg).any(|node| matches!(mir[node].op, Op::Atomic(_, AtomicOp::CompareExchange, _)));
    let collectives =
        || mir.nodes_in(cfg).map(|node| &mir[node]).filter(|node| matches!(node.op, Op::Collective(..)));
    let uses_local_memory = mir.regions.values().any(|region| region.space == AddressSpace::Local);
    let invariance = (checks_races && uses_local_memory).then(|| GroupInvariance::of(mir, cfg));
    let invariance =
        invariance.filter(|it| collectives().all(|node| it.is_invariant(node.block, &node.operands[..1])));
    let (ranges, known_bits) =
        (LazyCell::new(|| ValueRanges::of(mir, cfg, spec)), LazyCell::new(|| KnownBits::of(mir, cfg, spec)));
    let leading_copies = leading_copies(mir, cfg, &mut points_to);
    let during_copies = accesses_during_copies(mir, cfg);
    let updates = if checks_races { updates(mir, cfg) } else { FxHashMap::default() };
    let may_lock =
        checks_races && spec.optimises && mir.nodes_in(cfg).any(|it| matches!(mir[it].op, Op::Atomic(..)));
    let mut locks = if may_lock { lock_uses(mir, cfg, &ranges) } else { FxHashMap::default() };
    let mut all = FxHashMap::default();
    for id in mir.nodes_in(cfg).filter(|&node| mir[node].op.access().is_some()) {
        let Node { op, operands, .. } = &mir[id];
        let targets = points_to.of(mir, cfg, operands[access_operand::REGION]);
        let is_shared = |&region: &RegionId| mir.regions[region].space != AddressSpace::Private;
        let may_race = checks_races
            && targets.as_ref().is_none_or(|all| all.iter().any(is_shared))
            && op.access().is_some_and(|it| it.kind != AccessKind::Shadow);
        let offset = operands[access_operand::OFFSET];
        let info = AccessInfo {
            targets: targets.as_ref().map(|all| all.iter().map(|&it| region_numbers[it]).collect()),
            has_constant_region: matches!(mir[operands[access_operand::REGION]].op, Op::Region(_)),
            offset_zeros: if may_race { known_bits.get(mir, offset).zeros } else { 0 },
            offset: (may_race && targets.is_some() && spec.optimises)
                .then(|| SymbolicValue::of(mir, cfg, &ranges, offset, mir[id].block))
                .flatten()
                .map(Arc::new),
            barrier_interval: barrier_intervals[id],
            is_group_invariant: invariance.as_ref().is_some_and(|it| {
                it.is_invariant(mir[id].block, &operands[..=access_operand::LEAVES_SUBOBJECT])
            }),
            stores_group_values: matches!(op, Op::Store(_))
                && invariance
                    .as_ref()
                    .is_none_or(|it| !it.is_invariant(mir[id].block, &operands[access_operand::LEN..])),
            is_leading_copy: spec.optimises && leading_copies.contains(&id),
            may_precede_wait: !spec.optimises || during_copies.contains(&id),
            update: updates.get(&id).copied(),
            lock: locks.remove(&id),
            feeds_compare_exchange: has_exchange
                && matches!(op, Op::Load(_))
                && CompareExchangeLoads { mir, cfg, users: &users, points_to: &mut points_to }.contains(id),
            is_result_used: !users[id].is_empty(),
        };
        all.insert(id, info);
    }
    all
}

/// [`AccessInfo::update`] of each access that has one.
fn updates(mir: &Mir, cfg: &Cfg) -> FxHashMap<NodeId, NodeId> {
    let mut updates = FxHashMap::default();
    for &block in &cfg.order {
        let mut loads = FxHashMap::default();
        for &id in &mir.blocks[block].nodes {
            let place =
                |access: Access| (&mir[id].operands[..access_operand::LEN], access.bytes(), access.align);
            match mir[id].op {
                op if op
                    .access()
                    .is_some_and(|it| matches!(it.kind, AccessKind::Shadow | AccessKind::GroupCopy)) => {}
                Op::Load(access) if !matches!(access.kind, AccessKind::Rewrite | AccessKind::Speculated) => {
                    _ = loads.insert(place(access), id)
                }
                Op::Store(access) => updates
                    .extend(loads.remove(&place(access)).into_iter().flat_map(|it| [(it, it), (id, it)])),
                Op::Atomic(..) | Op::Collective(..) | Op::Fence => loads = FxHashMap::default(),
                _ => {}
            }
        }
    }
    updates
}

/// For each value, the nodes and parameters that take it. A branch counts as the value itself.
pub(super) fn users(mir: &Mir, cfg: &Cfg) -> SideTable<Node, Vec<NodeId>> {
    let mut users = SideTable::<Node, Vec<NodeId>>::default();
    if !mir.nodes_in(cfg).any(|node| matches!(mir[node].op, Op::Atomic(..))) {
        return users;
    }
    for block in cfg.order.iter().map(|&block| &mir.blocks[block]) {
        for &node in &block.nodes {
            mir[node].operands.iter().for_each(|&operand| users[operand].push(node));
        }
        match &block.terminator {
            Terminator::Jump(target, arguments) => {
                arguments.iter().zip(&mir.blocks[*target].parameters).for_each(|(&a, &p)| users[a].push(p))
            }
            Terminator::Branch(condition, _) => users[*condition].push(*condition),
            Terminator::Return => {}
        }
    }
    users
}

pub(super) fn is_local_barrier(mir: &Mir, node: NodeId) -> bool {
    matches!(mir[node].op, Op::Collective(CollectiveOp::Barrier(Collective::WorkGroup), _))
        && mir.as_constant(mir[node].operands[0]).is_some_and(|flags| flags as u32 & fence::LOCAL != 0)
}

/// Numbers the intervals between barriers on local memory. Two nodes are in one interval if a chain
/// of edges, taken either way, joins them without passing such a barrier. An edge counts only if it can lead to
/// an access to local memory before the next barrier, so an early `return` joins nothing.
fn barrier_intervals(mir: &Mir, cfg: &Cfg, points_to: &mut PointsTo) -> SideTable<Node, u32> {
    let mut numbers = SideTable::<Node, u32>::default();
    let mut ends = SideTable::<Block, [usize; 2]>::default();
    let mut count = 0;
    for &block in &cfg.order {
        let first = count;
        for &node in &mir.blocks[block].nodes {
            count += usize::from(is_local_barrier(mir, node));
            numbers[node] = count as u32;
        }
        ends[block] = [first, count];
        count += 1;
    }
    let is_local = |&region: &RegionId| mir.regions[region].space == AddressSpace::Local;
    let mut leads_to_access = vec![false; count];
    for id in mir.nodes_in(cfg).filter(|&node| mir[node].op.access().is_some()) {
        let targets = points_to.of(mir, cfg, mir[id].operands[access_operand::REGION]);
        leads_to_access[numbers[id] as usize] |= targets.as_ref().is_none_or(|all| all.iter().any(is_local));
    }
    let mut parents: Vec<usize> = (0..count).collect();
    let mut pending: Vec<_> = cfg.order.iter().copied().filter(|&it| leads_to_access[ends[it][0]]).collect();
    while let Some(next) = pending.pop() {
        for &block in cfg.predecessors(next) {
            let [first, last] = ends[block];
            let [a, b] = [last, ends[next][0]].map(|interval| find_root(&mut parents, interval));
            parents[b] = a;
            if first == last && !std::mem::replace(&mut leads_to_access[first], true) {
                pending.push(block);
            }
        }
    }
    mir.nodes_in(cfg).for_each(|node| numbers[node] = find_root(&mut parents, numbers[node] as usize) as u32);
    numbers
}

fn find_root(parents: &mut [usize], mut interval: usize) -> usize {
    while parents[interval] != interval {
        parents[interval] = parents[parents[interval]];
        interval = parents[interval];
    }
    interval
}
