//! SSA construction: turns variables into values and block parameters, by dominance frontiers (Cytron et al.,
//! 1991).

use smallvec::SmallVec;

use crate::ssa::{
    Aliases, Block, BlockId, Cfg, Mir, NodeId, Op, SideTable, Terminator, Variable, VariableId,
};

pub fn construct_ssa(mir: &mut Mir, cfg: &Cfg) {
    let parameters = place_parameters(mir, cfg);
    let mut current = SideTable::<Variable, Option<NodeId>>::default();
    let mut aliases = Aliases::default();
    // What to put back on leaving each block of the dominator tree.
    let mut undo: Vec<(BlockId, VariableId, Option<NodeId>)> = Vec::new();
    for block in cfg.dominator_preorder() {
        while let Some((_, variable, before)) = undo.pop_if(|(set_in, ..)| !cfg.dominates(*set_in, block)) {
            current[variable] = before;
        }
        for &(variable, parameter) in &parameters[block] {
            undo.push((block, variable, current[variable].replace(parameter)));
        }
        let mut nodes = std::mem::take(&mut mir.blocks[block].nodes);
        nodes.retain(|&node| {
            match mir[node].op {
                Op::Get(variable) => {
                    aliases.insert(node, current[variable].unwrap_or(mir.variables[variable].initial))
                }
                Op::Set(variable) => {
                    undo.push((
                        block,
                        variable,
                        current[variable].replace(aliases.resolve(mir[node].operands[0])),
                    ));
                }
                _ => return true,
            }
            false
        });
        mir.blocks[block].nodes = nodes;
        mir.replace_operands(block, |operand| aliases.resolve(operand));
        if let Terminator::Jump(target, arguments) = &mut mir.blocks[block].terminator {
            let value = |&(variable, _): &(VariableId, _)| {
                current[variable].unwrap_or(mir.variables[variable].initial)
            };
            arguments.extend(parameters[*target].iter().map(value));
        }
    }
}

/// Adds a parameter wherever two definitions of a variable merge, and says which.
fn place_parameters(mir: &mut Mir, cfg: &Cfg) -> SideTable<Block, Vec<(VariableId, NodeId)>> {
    let mut set_in = SideTable::<Variable, SmallVec<[BlockId; 2]>>::default();
    let mut crosses_blocks = SideTable::<Variable, bool>::default();
    for &block in &cfg.order {
        for &node in &mir.blocks[block].nodes {
            match mir[node].op {
                Op::Get(variable) => crosses_blocks[variable] |= set_in[variable].last() != Some(&block),
                Op::Set(variable) if set_in[variable].last() != Some(&block) => set_in[variable].push(block),
                _ => {}
            }
        }
    }

    let frontiers = cfg.frontiers();
    let mut parameters = SideTable::<Block, Vec<(VariableId, NodeId)>>::default();
    for variable in mir.variables.ids().filter(|&variable| crosses_blocks[variable]) {
        let kind = mir[mir.variables[variable].initial].kind;
        let mut pending = std::mem::take(&mut set_in[variable]);
        while let Some(block) = pending.pop() {
            for &frontier in &frontiers[block] {
                if parameters[frontier].last().is_none_or(|&(last, _)| last != variable) {
                    parameters[frontier].push((variable, mir.add_parameter(frontier, kind)));
                    pending.push(frontier);
                }
            }
        }
    }
    parameters
}
