//! Removes trivial block parameters, and merges each block into a sole predecessor that jumps to it.

use crate::ssa::{Aliases, BlockId, Cfg, Mir, NodeId, Terminator};

pub fn simplify_cfg(mir: &mut Mir, cfg: &Cfg) {
    let mut aliases = Aliases::default();
    while remove_trivial_parameters(mir, cfg, &mut aliases) {}
    for &block in &cfg.order {
        mir.replace_operands(block, |operand| aliases.resolve(operand));
    }
    for &block in &cfg.order[1..] {
        while let Terminator::Jump(next, _) = mir.blocks[block].terminator
            && cfg.predecessors(next).len() == 1
        {
            let next = std::mem::take(&mut mir.blocks[next]);
            next.nodes.iter().for_each(|&node| mir.nodes[node].block = block);
            let merged = &mut mir.blocks[block];
            merged.nodes.extend(next.nodes);
            (merged.terminator, merged.site) = (next.terminator, next.site);
        }
    }
}

/// Removes the parameters that only ever get one other value, and says whether there were any.
fn remove_trivial_parameters(mir: &mut Mir, cfg: &Cfg, aliases: &mut Aliases) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
            let passed = cfg
                .predecessors(block)
                .iter()
                .map(|&from| aliases.resolve(mir.blocks[from].terminator.operands()[position]));
            if let Some(value) = unique_value(passed.filter(|&value| value != parameter)) {
                aliases.insert(parameter, value);
                changed = true;
            }
        }
        retain_parameters(mir, cfg, block, |parameter| aliases.resolve(parameter) == parameter);
    }
    changed
}

/// The value that all of `values` are, if there is one.
pub fn unique_value(mut values: impl Iterator<Item = NodeId>) -> Option<NodeId> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

/// Drops parameters of a block, and what its predecessors pass for them.
pub fn retain_parameters(mir: &mut Mir, cfg: &Cfg, block: BlockId, is_kept: impl Fn(NodeId) -> bool) {
    if mir.blocks[block].parameters.iter().all(|&parameter| is_kept(parameter)) {
        return;
    }
    let parameters = std::mem::take(&mut mir.blocks[block].parameters);
    for &from in cfg.predecessors(block) {
        if let Terminator::Jump(_, arguments) = &mut mir.blocks[from].terminator {
            let mut parameters = parameters.iter();
            arguments.retain(|_| parameters.next().is_some_and(|&parameter| is_kept(parameter)));
        }
    }
    mir.blocks[block].parameters = parameters.into_iter().filter(|&parameter| is_kept(parameter)).collect();
}
