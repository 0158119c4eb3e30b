//! Rewrites that suit the MIR to lanes.

use crate::analysis::Divergence;
use crate::ssa::{BlockId, Cfg, Mir, Node, NodeId, Op, Primitive, SideTable, Terminator, access_operand};

/// An instruction writes whole chunks, so a lane that has left a loop would lose the values that it takes
/// along. Each gets a [`Op::LiveOut`], which writes active lanes only.
pub fn keep_values_past_loops(mir: &mut Mir, cfg: &Cfg, divergence: &mut Divergence) {
    let mut kept = SideTable::<Node, Option<NodeId>>::default();
    for &block in &cfg.order {
        let body = &mir.blocks[block];
        let used = body.nodes.iter().flat_map(|&node| &mir[node].operands).chain(body.terminator.operands());
        let stale: Vec<_> =
            used.copied().filter(|&value| divergence.is_stale(mir, cfg, value, block)).collect();
        for &value in &stale {
            let keep = *kept[value]
                .get_or_insert_with(|| mir.append(mir[value].block, Op::LiveOut, mir[value].kind, &[value]));
            divergence.set_varying(keep, true);
        }
        if !stale.is_empty() {
            let stale: rustc_hash::FxHashSet<_> = stale.into_iter().collect();
            mir.replace_operands(block, |value| {
                kept[value].filter(|_| stale.contains(&value)).unwrap_or(value)
            });
        }
    }
}

/// Shifts instead of multiplying by a power of two, and multiplies and adds in one pass over the lanes.
pub fn choose_cheaper_operations(mir: &mut Mir, cfg: &Cfg) {
    let mut uses = SideTable::<Node, u32>::default();
    let exits = cfg.order.iter().flat_map(|&block| mir.blocks[block].terminator.operands());
    mir.nodes_in(cfg)
        .flat_map(|node| &mir[node].operands)
        .chain(exits)
        .for_each(|&operand| uses[operand] += 1);
    for id in mir.nodes_in(cfg).collect::<Vec<_>>() {
        let (primitive, operands) = if let Some((a, factor)) = mir.as_with_constant(id, Primitive::Mul)
            && factor.is_power_of_two()
        {
            (Primitive::Shl, vec![a, mir.constant(mir[id].kind, factor.ilog2().into())])
        } else if let Some([a, b]) = mir.as_primitive(id, Primitive::FloatAdd) {
            let fuses =
                |&(product, _): &(NodeId, NodeId)| uses[product] == 1 && mir[product].block == mir[id].block;
            let mut products = [(a, b), (b, a)].into_iter().filter(fuses);
            let Some(([x, y], z)) =
                products.find_map(|(product, z)| Some((mir.as_primitive(product, Primitive::FloatMul)?, z)))
            else {
                continue;
            };
            (Primitive::FloatMulAdd, vec![x, y, z])
        } else {
            continue;
        };
        (mir.nodes[id].op, mir.nodes[id].operands) = (Op::Primitive(primitive), operands.into());
    }
}

/// Gives each loop over lanes a [`Op::Splat`] in place of a uniform operand, so that one form of it will do.
pub fn splat_uniform_operands(mir: &mut Mir, cfg: &Cfg, divergence: &Divergence) {
    let mut splats = SideTable::<Node, Option<NodeId>>::default();
    let mut as_lanes = |mir: &mut Mir, value: NodeId, block: BlockId| {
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
                mir.nodes[id].operands[position] = as_lanes(mir, mir[id].operands[position], block);
            }
            mir.blocks[block].nodes.push(id);
        }
        if let Terminator::Jump(target, mut arguments) = mir.blocks[block].terminator.clone() {
            for (position, argument) in arguments.iter_mut().enumerate() {
                if divergence.is_varying(mir.blocks[target].parameters[position]) {
                    *argument = as_lanes(mir, *argument, block);
                }
            }
            mir.blocks[block].terminator = Terminator::Jump(target, arguments);
        }
    }
}
