//! Wraps each uniform operand of a varying operation in an [`Op::Splat`], so that the engine needs only the
//! all-vector form of each operation.

use crate::analysis::Divergence;
use crate::ssa::{BlockId, Cfg, Mir, Node, NodeId, Op, SideTable, Terminator, access_operand};

pub fn splat_uniform_operands(mir: &mut Mir, cfg: &Cfg, divergence: &Divergence) {
    let mut splats = SideTable::<Node, Option<NodeId>>::default();
    let mut as_vector = |mir: &mut Mir, value: NodeId, block: BlockId| {
        if divergence.is_varying(value) {
            return value;
        }
        let splat = splats[value].filter(|&splat| cfg.dominates(mir[splat].block, block));
        *splats[value]
            .insert(splat.unwrap_or_else(|| mir.append(block, Op::Splat, mir[value].kind, &[value])))
    };
    for &block in &cfg.order {
        for id in std::mem::take(&mut mir.blocks[block].nodes) {
            let first = match mir[id].op {
                _ if !divergence.is_varying(id) => usize::MAX,
                Op::Primitive(_) | Op::Intrinsic(_) | Op::LiveOut => 0,
                Op::Store(_) => access_operand::LEN,
                _ => usize::MAX,
            };
            for position in first..mir[id].operands.len() {
                mir.nodes[id].operands[position] = as_vector(mir, mir[id].operands[position], block);
            }
            mir.blocks[block].nodes.push(id);
        }
        if let Terminator::Jump(target, mut arguments) = mir.blocks[block].terminator.clone() {
            for (position, argument) in arguments.iter_mut().enumerate() {
                if divergence.is_varying(mir.blocks[target].parameters[position]) {
                    *argument = as_vector(mir, *argument, block);
                }
            }
            mir.blocks[block].terminator = Terminator::Jump(target, arguments);
        }
    }
}
