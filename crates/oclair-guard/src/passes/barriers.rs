//! Makes sure that a whole group reaches each barrier. Compilers count on that, and may run every work-item down the
//! path that one of them chose, past conditions that were to keep its accesses in bounds.

use oclair_ir::{AddressSpace, Builtin, GroupFn, ImageFn, Module, Participants, WorkItemFn};

use crate::Refusal;
use crate::body::{Action, BlockId, Body, Builder, Cfg, Op, Value, post_dominators};

/// Refuses a barrier behind a branch that can differ between work-items. Where it can differ only if memory changes
/// under the group, they all follow the first.
pub fn make_convergent(module: &Module, body: &mut Body, cfg: &Cfg) -> Result<(), Refusal> {
    if !body.values(cfg).any(|value| is_collective(&body[value].op)) {
        return Ok(());
    }
    let joins = post_dominators(body, cfg);
    if let Some(&block) = branches_around_barriers(body, cfg, &joins, differs).first() {
        let reason = "a barrier or a group function is behind a condition that can differ between work-items";
        return Err(Refusal::at(&module.sources, body.blocks[block].origin.span, reason));
    }
    let may_differ = |body: &Body, value: Value| match body[value].op {
        Op::Access(_) | Op::Builtin(Builtin::Image(ImageFn::Read | ImageFn::Sample, _), _) => true,
        _ => differs(body, value),
    };
    for block in branches_around_barriers(body, cfg, &joins, may_differ) {
        let (origin, Some(selector)) = (body.blocks[block].origin, body.blocks[block].selector) else {
            continue;
        };
        let ty = body[selector].ty;
        body.blocks[block].selector = Some(Builder { body, block, origin }.emit(Op::Agree, &[selector], ty));
    }
    Ok(())
}

pub fn is_collective(op: &Op) -> bool {
    match op {
        Op::Builtin(Builtin::GroupArithmetic(participants, ..), _) => {
            *participants != Participants::SubGroupNonUniform
        }
        _ => matches!(op, Op::Builtin(Builtin::Barrier(_) | Builtin::Group(..), _)),
    }
}

/// Whether work-items get different results from the same operands, even without a race.
fn differs(body: &Body, value: Value) -> bool {
    use oclair_ir::{Collective, GroupOperation};
    match body[value].op {
        Op::Builtin(Builtin::WorkItem(function), _) => {
            use WorkItemFn::*;
            matches!(function, GlobalId | LocalId | SubGroupId | SubGroupLocalId | SubGroupSize)
        }
        Op::Builtin(Builtin::Group(_, Collective::WorkGroup), _) => false,
        Op::Builtin(Builtin::GroupArithmetic(Participants::WorkGroup, GroupOperation::Reduce, _), _) => false,
        Op::Builtin(
            Builtin::Group(..) | Builtin::GroupArithmetic(..) | Builtin::SubGroup(_) | Builtin::Printf,
            _,
        ) => true,
        Op::Access(access) => matches!(access.action, Action::Atomic(op) if op != oclair_ir::AtomicOp::Load),
        _ => false,
    }
}

/// The operands whose differences between work-items show in the result.
fn telling_operands(body: &Body, value: Value) -> &[Value] {
    match body[value].op {
        Op::Builtin(Builtin::Group(GroupFn::Broadcast, _), _) => &body[value].operands[1..],
        ref op if is_collective(op) => &[],
        _ => &body[value].operands,
    }
}

/// The branches that decide whether a barrier is reached, and that depend on a value for which `is_source` holds.
fn branches_around_barriers(
    body: &Body,
    cfg: &Cfg,
    joins: &[Option<BlockId>],
    is_source: impl Fn(&Body, Value) -> bool,
) -> Vec<BlockId> {
    let (mut diverges, mut holds_divergent) =
        (vec![false; body.instructions.len()], vec![false; body.objects.len()]);
    let (mut is_followed, mut found) = (vec![false; body.blocks.len()], Vec::new());
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in &cfg.order {
            for &value in &body.blocks[block].instructions {
                let places = body.places(value);
                let private = |writes: bool| {
                    let objects = places
                        .iter()
                        .filter(move |it| it.writes == writes)
                        .flat_map(|it| &body.targets[it.targets]);
                    objects
                        .filter(|&&it| body.objects[it].space == AddressSpace::Private)
                        .map(|it| it.index())
                };
                let inherits = telling_operands(body, value).iter().any(|it| diverges[it.index()]);
                if is_source(body, value) || inherits || private(false).any(|it| holds_divergent[it]) {
                    has_changed |= !std::mem::replace(&mut diverges[value.index()], true);
                }
                for object in private(true).filter(|_| diverges[value.index()]) {
                    has_changed |= !std::mem::replace(&mut holds_divergent[object], true);
                }
            }
            if body.blocks[block].selector.is_some_and(|it| diverges[it.index()])
                && !is_followed[block.index()]
            {
                (is_followed[block.index()], has_changed) = (true, true);
                let controlled = controlled_values(body, block, joins[block.index()]);
                found.extend(controlled.iter().any(|&it| is_collective(&body[it].op)).then_some(block));
                controlled.into_iter().for_each(|value| diverges[value.index()] = true);
            }
        }
    }
    found
}

/// The instructions between a branch and the block where its paths join, with the phis of that.
fn controlled_values(body: &Body, branch: BlockId, join: Option<BlockId>) -> Vec<Value> {
    let (mut values, mut pending) = (Vec::new(), body.blocks[branch].successors.to_vec());
    let mut seen = rustc_hash::FxHashSet::default();
    while let Some(block) = pending.pop() {
        let instructions = body.blocks[block].instructions.iter().copied();
        match seen.insert(block) {
            true if Some(block) == join => values.extend(instructions.filter(|&it| body[it].op == Op::Phi)),
            true => {
                values.extend(instructions);
                pending.extend(&body.blocks[block].successors);
            }
            false => {}
        }
    }
    values
}
