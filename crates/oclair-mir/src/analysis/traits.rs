//! Finds what a kernel does that bears on how it is run.

use oclair_ir::{AddressSpace, Collective};

use crate::ssa::{Access, AccessKind, Cfg, CollectiveOp, LoopId, Mir, Node, NodeId, Op, SideTable};

/// What a kernel does that bears on how its work-items can be batched.
#[derive(Clone, Copy, Debug, Default)]
pub struct KernelTraits {
    pub uses_local_memory: bool,
    /// Whether it has barriers, group copies or sub-group operations.
    pub has_collectives: bool,
    /// Whether it has barriers or other operations of sub-groups.
    pub has_sub_group_barriers: bool,
    /// Whether a loop may wait for another work-item.
    pub may_spin: bool,
}

impl KernelTraits {
    pub fn of(mir: &Mir, cfg: &Cfg) -> KernelTraits {
        let is_local = |node: NodeId| matches!(mir[node].op, Op::Region(it) if mir.regions[it].space == AddressSpace::Local);
        KernelTraits {
            uses_local_memory: mir.blocks[Mir::PROLOGUE].nodes.iter().copied().any(is_local),
            has_collectives: mir
                .nodes_in(cfg)
                .any(|node| matches!(mir[node].op, Op::Collective(..) | Op::SubGroup(_))),
            has_sub_group_barriers: mir.nodes_in(cfg).any(|node| {
                matches!(
                    mir[node].op,
                    Op::Collective(CollectiveOp::Barrier(Collective::SubGroup), _) | Op::SubGroup(_)
                )
            }),
            may_spin: !spinning_loops(mir, cfg).is_empty(),
        }
    }
}

/// The loops that may be waiting for another work-item: those that use an atomic or volatile value.
pub fn spinning_loops(mir: &Mir, cfg: &Cfg) -> Vec<LoopId> {
    let is_polled = |node: NodeId| match mir[node].op {
        Op::Component(_) => {
            matches!(mir[mir[node].operands[0]].op, Op::Load(Access { kind: AccessKind::Volatile, .. }))
        }
        op => matches!(op, Op::Atomic(..)),
    };
    let mut is_used = SideTable::<Node, bool>::default();
    let terminators = cfg.order.iter().flat_map(|&block| mir.blocks[block].terminator.operands());
    for &operand in mir.nodes_in(cfg).flat_map(|node| &mir[node].operands).chain(terminators) {
        is_used[operand] = true;
    }
    let polled = mir.nodes_in(cfg).filter(|&node| is_used[node] && is_polled(node));
    let mut loops: Vec<_> = polled.flat_map(|node| cfg.loops_around(mir[node].block)).collect();
    loops.sort_unstable();
    loops.dedup();
    loops
}
