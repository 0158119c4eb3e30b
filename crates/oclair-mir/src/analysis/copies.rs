//! Where a kernel's asynchronous copies stand among its other accesses.

use oclair_ir::AddressSpace;
use rustc_hash::FxHashSet;

use super::PointsTo;
use super::access_info::is_local_barrier;
use crate::ssa::{
    AccessKind, Block, Cfg, CollectiveOp, Mir, NodeId, Op, RegionId, SideTable, access_operand,
};

/// The accesses of copies to which no other access to local memory leads without passing a barrier.
pub fn leading_copies(mir: &Mir, cfg: &Cfg, points_to: &mut PointsTo) -> FxHashSet<NodeId> {
    let kind = |node: NodeId| mir[node].op.access().map(|it| it.kind);
    let mut copies: FxHashSet<_> =
        mir.nodes_in(cfg).filter(|&it| kind(it) == Some(AccessKind::GroupCopy)).collect();
    if copies.is_empty() {
        return copies;
    }
    let is_local = |&region: &RegionId| mir.regions[region].space == AddressSpace::Local;
    // Each block is visited once as if it followed a barrier, and again if it can follow an access.
    let mut pending: Vec<_> = cfg.order.iter().map(|&block| (block, false)).collect();
    let mut follows_access = SideTable::<Block, bool>::default();
    while let Some((block, mut is_touched)) = pending.pop() {
        for &node in &mir.blocks[block].nodes {
            match kind(node) {
                None => is_touched &= !is_local_barrier(mir, node),
                Some(AccessKind::GroupCopy) if is_touched => _ = copies.remove(&node),
                Some(AccessKind::GroupCopy | AccessKind::Shadow) => {}
                Some(_) => {
                    let targets = points_to.of(mir, cfg, mir[node].operands[access_operand::REGION]);
                    is_touched |= targets.as_ref().is_none_or(|all| all.iter().any(is_local));
                }
            }
        }
        for &next in mir.blocks[block].terminator.successors() {
            if is_touched && !std::mem::replace(&mut follows_access[next], true) {
                pending.push((next, true));
            }
        }
    }
    copies
}

/// The accesses that a work-item may make between starting a copy and waiting for it.
pub fn accesses_during_copies(mir: &Mir, cfg: &Cfg) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    for copy in
        mir.nodes_in(cfg).filter(|&it| matches!(mir[it].op, Op::Collective(CollectiveOp::AsyncCopy, _)))
    {
        // Once its event is computed anew, no wait is known to be for this copy.
        let (event, block) = (mir[copy].operands[0], mir[copy].block);
        let after = mir.blocks[block].nodes.iter().position(|&it| it == copy).map_or(0, |it| it + 1);
        let (mut pending, mut seen) = (vec![(block, after, Some(event))], FxHashSet::default());
        'paths: while let Some((block, start, mut event)) = pending.pop() {
            for &node in &mir.blocks[block].nodes[start..] {
                match mir[node].op {
                    Op::Collective(CollectiveOp::WaitEvent, _) if Some(mir[node].operands[0]) == event => {
                        continue 'paths;
                    }
                    op if op.access().is_some() => _ = found.insert(node),
                    _ => event = event.filter(|&it| it != node),
                }
            }
            for &next in mir.blocks[block].terminator.successors() {
                let event = event.filter(|it| !mir.blocks[next].parameters.contains(it));
                pending.extend(seen.insert((next, event)).then_some((next, 0, event)));
            }
        }
    }
    found
}
