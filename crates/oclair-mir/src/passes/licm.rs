//! Loop-invariant code motion. What is the same in every work-group moves all the way to the prologue.

use crate::ssa::{BlockId, Cfg, Mir, NodeId, Op};

/// What the prologue computes stays in registers throughout, so they must be few enough for the cache.
const MAX_VARYING_IN_PROLOGUE: usize = 24;

pub fn hoist_invariants(mir: &mut Mir, cfg: &Cfg, is_varying: impl Fn(NodeId) -> bool) {
    let mut varying_in_prologue =
        mir.blocks[Mir::PROLOGUE].nodes.iter().filter(|&&node| is_varying(node)).count();
    for &block in &cfg.order[1..] {
        for node in std::mem::take(&mut mir.blocks[block].nodes) {
            let op = mir[node].op;
            let is_launch_invariant = !matches!(op, Op::GroupId(_))
                && mir[node].operands.iter().all(|&operand| mir[operand].block == Mir::PROLOGUE);
            let target = if !op.is_pure() {
                block
            } else if is_launch_invariant
                && (!is_varying(node) || varying_in_prologue < MAX_VARYING_IN_PROLOGUE)
            {
                varying_in_prologue += usize::from(is_varying(node));
                Mir::PROLOGUE
            } else {
                hoist_target(mir, cfg, node)
            };
            mir.nodes[node].block = target;
            mir.blocks[target].nodes.push(node);
        }
    }
}

fn hoist_target(mir: &Mir, cfg: &Cfg, id: NodeId) -> BlockId {
    let node = &mir[id];
    let mut target = node.block;
    for around in cfg.loops_around(node.block) {
        let is_profitable = mir.is_cheap(id) || cfg.dominates(target, cfg.latch(around));
        if !is_profitable || node.operands.iter().any(|&operand| cfg.contains(around, mir[operand].block)) {
            break;
        }
        target = cfg.preheader(around);
    }
    target
}
