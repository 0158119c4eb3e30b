//! Removes trivial block parameters, and merges each block into a sole predecessor that jumps to it.

use crate::analysis::sparse::{DENSE_PASSES, settle};
use crate::ssa::{Aliases, BlockId, Cfg, Mir, NodeId, Terminator};

pub fn simplify_cfg(mir: &mut Mir, cfg: &Cfg) {
    let mut aliases = Aliases::default();
    let mut passes = 0;
    while remove_trivial_parameters(mir, cfg, &mut aliases) {
        passes += 1;
        if passes >= DENSE_PASSES {
            settle(mir, cfg, |id, position| {
                position.is_some_and(|it| alias_if_trivial(mir, cfg, &mut aliases, id, it))
            });
        }
    }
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
            changed |= alias_if_trivial(mir, cfg, aliases, parameter, position);
        }
        retain_parameters(mir, cfg, block, |parameter| aliases.resolve(parameter) == parameter);
    }
    changed
}

fn alias_if_trivial(mir: &Mir, cfg: &Cfg, aliases: &mut Aliases, parameter: NodeId, position: usize) -> bool {
    let passed = mir.passed_to(cfg, mir[parameter].block, position).map(|value| aliases.resolve(value));
    let value = unique_value(passed.filter(|&value| value != parameter));
    let value = value.filter(|_| aliases.resolve(parameter) == parameter);
    value.inspect(|&value| aliases.insert(parameter, value)).is_some()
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
