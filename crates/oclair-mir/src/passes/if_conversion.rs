//! If-conversion: replaces a branch around a little arithmetic by both sides and a select, which needs no
//! masks.

use crate::scalar::Intrinsic;
use crate::ssa::{Cfg, Mir, Op, Primitive, Terminator, ValueKind};

/// The most operations and selects that cost less than diverging and reconverging.
const MAX_COST: usize = 8;

/// Says whether it replaced any. `freezes_conditions` is for MIR that the `uninit` pass has yet to
/// instrument.
pub fn convert_branches(mir: &mut Mir, cfg: &Cfg, freezes_conditions: bool) -> bool {
    let mut changed = false;
    for &block in &cfg.order {
        let Terminator::Branch(condition, sides) = mir.blocks[block].terminator else { continue };
        let [then, otherwise] = sides.map(|side| &mir.blocks[side]);
        let (Terminator::Jump(target, if_true), Terminator::Jump(other, if_false)) =
            (&then.terminator, &otherwise.terminator)
        else {
            continue;
        };
        let nodes = then.nodes.iter().chain(&otherwise.nodes);
        let is_free = |op: Op| matches!(op, Op::BranchUse(_)) || op.checks_result();
        let work = nodes.clone().filter(|&&node| !is_free(mir[node].op));
        let cost = work.clone().count() + if_true.iter().zip(if_false).filter(|(a, b)| a != b).count();
        if target != other || cost > MAX_COST || !work.clone().all(|&node| mir.is_cheap(node)) {
            continue;
        }
        let (target, nodes): (_, Vec<_>) = (*target, nodes.copied().collect());
        let choices: Vec<_> = if_true.iter().copied().zip(if_false.iter().copied()).collect();
        let frozen = |mir: &mut Mir| match freezes_conditions {
            true => mir.append(block, Op::Intrinsic(Intrinsic::Freeze), ValueKind::Bool, &[condition]),
            false => condition,
        };
        for node in nodes {
            // A nested branch or a check still counts only in the lanes that would have reached it.
            let guarded = match mir[node].op {
                Op::BranchUse(_) => Some((1, condition)),
                Op::Check(..) => Some((0, frozen(mir))),
                _ => None,
            };
            if let Some((position, condition)) = guarded {
                let (guard, never) = (mir[node].operands[position], mir.constant(ValueKind::Bool, 0));
                let guards = if mir[node].block == sides[0] {
                    [condition, guard, never]
                } else {
                    [condition, never, guard]
                };
                mir.nodes[node].operands[position] =
                    mir.append(block, Op::Primitive(Primitive::Select), ValueKind::Bool, &guards);
            }
            mir.nodes[node].block = block;
            mir.blocks[block].nodes.push(node);
        }
        let condition = frozen(mir);
        let choose = |(a, b)| {
            if a == b {
                a
            } else {
                mir.append(block, Op::Primitive(Primitive::Select), mir[a].kind, &[condition, a, b])
            }
        };
        let arguments = choices.into_iter().map(choose).collect();
        mir.blocks[block].terminator = Terminator::Jump(target, arguments);
        changed = true;
    }
    changed
}
