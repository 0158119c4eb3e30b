//! Dead-code elimination: removes the nodes and parameters that no effect and no branch depends on.

use super::simplify_cfg::retain_parameters;
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, SideTable, Terminator};

pub fn eliminate_dead_code(mir: &mut Mir, cfg: &Cfg) {
    let mut is_live = SideTable::<Node, bool>::default();
    let mut position = SideTable::<Node, u32>::default();
    for block in cfg.order.iter().map(|&block| &mir.blocks[block]) {
        block.parameters.iter().zip(0..).for_each(|(&parameter, k)| position[parameter] = k);
    }
    // Going forward, what an effect depends on has just been read, and so is still in the cache.
    let mut pending = Vec::new();
    let mut keep = |root: NodeId| {
        pending.push(root);
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut is_live[node], true) {
                continue;
            }
            pending.extend(&mir[node].operands);
            if mir[node].op == Op::Parameter {
                let passed = |&from| mir.blocks[from].terminator.operands()[position[node] as usize];
                pending.extend(cfg.predecessors(mir[node].block).iter().map(passed));
            }
        }
    };
    for block in cfg.order.iter().map(|&block| &mir.blocks[block]) {
        block.nodes.iter().copied().filter(|&node| mir[node].op.has_effect()).for_each(&mut keep);
        if let Terminator::Branch(condition, _) = block.terminator {
            keep(condition);
        }
    }
    for &block in &cfg.order {
        mir.blocks[block].nodes.retain(|&node| is_live[node]);
        retain_parameters(mir, cfg, block, |parameter| is_live[parameter]);
    }
    mir.retain_leaves(|leaf| is_live[leaf]);
}
