//! Keeps the work-items of a sub-group in one iteration of each loop that has sub-group operations.
//!
//! Lanes of a batch do that by themselves. Work-items that run apart are brought together at the earliest operation
//! that any of them waits at, which is right only if none is an iteration ahead.

use crate::ssa::{Cfg, Loop, Mir, Op, SideTable, SubGroupOp, ValueKind};

/// Runs on canonical loops.
pub fn reconverge_at_latches(mir: &mut Mir, cfg: &Cfg) {
    let mut is_marked = SideTable::<Loop, bool>::default();
    for node in mir.nodes_in(cfg).filter(|&node| matches!(mir[node].op, Op::SubGroup(_))) {
        cfg.loops_around(mir[node].block).for_each(|around| is_marked[around] = true);
    }
    for id in cfg.loops.ids().filter(|&id| is_marked[id]) {
        mir.append(cfg.latch(id), Op::SubGroup(SubGroupOp::Reconverge), ValueKind::Void, &[]);
    }
}
