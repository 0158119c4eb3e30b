//! Moves arithmetic out of the loops that do not change it, and into the prologue if no work-group does.

use crate::ssa::{BlockId, Cfg, Mir, NodeId, Op};

/// What the prologue computes stays in registers for good, so they must be few enough for the cache.
const MAX_VARYING_IN_PROLOGUE: usize = 24;

pub fn hoist(mir: &mut Mir, cfg: &Cfg, is_varying: impl Fn(NodeId) -> bool) {
    let mut varying_in_prologue =
        mir.blocks[Mir::PROLOGUE].nodes.iter().filter(|&&node| is_varying(node)).count();
    for &block in &cfg.order[1..] {
        for node in std::mem::take(&mut mir.blocks[block].nodes) {
            let op = mir[node].op;
            let is_fixed = !matches!(op, Op::GroupId(_))
                && mir[node].operands.iter().all(|&operand| mir[operand].block == Mir::PROLOGUE);
            let home = if !op.is_pure() {
                block
            } else if is_fixed && (!is_varying(node) || varying_in_prologue < MAX_VARYING_IN_PROLOGUE) {
                varying_in_prologue += usize::from(is_varying(node));
                Mir::PROLOGUE
            } else {
                outside_loops(mir, cfg, node)
            };
            mir.nodes[node].block = home;
            mir.blocks[home].nodes.push(node);
        }
    }
}

fn outside_loops(mir: &Mir, cfg: &Cfg, id: NodeId) -> BlockId {
    let node = &mir[id];
    let mut home = node.block;
    for around in cfg.loops_around(node.block) {
        let is_worth_it = mir.is_cheap(id) || cfg.dominates(home, cfg.latch(around));
        if !is_worth_it || node.operands.iter().any(|&operand| cfg.holds(around, mir[operand].block)) {
            break;
        }
        home = cfg.preheader(around);
    }
    home
}
