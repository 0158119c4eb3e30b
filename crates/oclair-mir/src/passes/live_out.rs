//! Preserves the values that are used after a loop with a divergent exit, much as loop-closed SSA form does.
//!
//! An instruction also writes inactive lanes, so a lane that has left the loop would lose its value to later
//! iterations. Each such value gets an [`Op::LiveOut`], which writes only the active lanes.

use crate::analysis::Divergence;
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, SideTable};

pub fn insert_live_outs(mir: &mut Mir, cfg: &Cfg, divergence: &mut Divergence) {
    let mut live_outs = SideTable::<Node, Option<NodeId>>::default();
    for &block in &cfg.order {
        let body = &mir.blocks[block];
        let used = body.nodes.iter().flat_map(|&node| &mir[node].operands).chain(body.terminator.operands());
        let escaping: Vec<_> = used
            .copied()
            .filter(|&value| divergence.crosses_divergent_exit(mir, cfg, value, block))
            .collect();
        for &value in &escaping {
            let live_out = *live_outs[value]
                .get_or_insert_with(|| mir.append(mir[value].block, Op::LiveOut, mir[value].kind, &[value]));
            divergence.set_varying(live_out, true);
        }
        if !escaping.is_empty() {
            let escaping: rustc_hash::FxHashSet<_> = escaping.into_iter().collect();
            mir.replace_operands(block, |value| {
                live_outs[value].filter(|_| escaping.contains(&value)).unwrap_or(value)
            });
        }
    }
}
