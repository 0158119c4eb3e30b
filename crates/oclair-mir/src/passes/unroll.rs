//! Unrolls short counted loops: those that index private arrays, so that SROA can replace those, and small ones
//! that only read memory, whose offsets then become constants.

use oclair_ir::AddressSpace;
use rustc_hash::FxHashMap;

use crate::lower::BYTES_PER_NODE;
use crate::ssa::*;

const MAX_TRIP_COUNT: usize = 64;

/// The most nodes that one loop may become, and that all of a kernel's loops may add.
const MAX_UNROLLED: usize = 6_000;
const MAX_UNROLLED_READS: usize = 600;
pub const MAX_GROWTH: usize = 600_000;

/// Says whether it unrolled any. If so, SSA form must be constructed again. `budget` is the growth left.
pub fn unroll(mir: &mut Mir, cfg: &Cfg, budget: &mut usize) -> bool {
    let mut has_inner = SideTable::<Loop, bool>::default();
    cfg.loops.values().filter_map(|it| it.parent).for_each(|parent| has_inner[parent] = true);
    let (mut chosen, old_budget) = (Vec::new(), *budget);
    for id in cfg.loops.ids().filter(|&id| !has_inner[id]) {
        let Some(limit) = size_limit(mir, cfg, id) else { continue };
        let work = |block: BlockId| mir.blocks[block].nodes.iter().filter(|&&it| !mir[it].op.checks_result());
        let size: usize = cfg.blocks_of(id).iter().map(|&block| work(block).count() + 1).sum();
        if let Some(trips) = max_trip_count(mir, cfg, id).filter(|trips| trips * size <= limit.min(*budget)) {
            *budget -= trips * size;
            chosen.push((id, trips));
        }
    }
    if chosen.is_empty() || oclair_ir::check_headroom((old_budget - *budget) * BYTES_PER_NODE).is_err() {
        return false;
    }
    pass_results_in_variables(mir, cfg, &chosen);
    chosen.into_iter().for_each(|(id, trips)| peel(mir, cfg, id, trips));
    true
}

/// How large a loop may become, if unrolling it gains anything.
fn size_limit(mir: &Mir, cfg: &Cfg, id: LoopId) -> Option<usize> {
    let nodes =
        || cfg.blocks_of(id).iter().flat_map(|&block| &mir.blocks[block].nodes).map(|&node| &mir[node]);
    let indexes_private_array = |node: &Node| {
        node.op.access().is_some()
            && matches!(mir[node.operands[access_operand::REGION]].op, Op::Region(region) if mir.regions[region].space == AddressSpace::Private)
            && cfg.contains(id, mir[node.operands[access_operand::OFFSET]].block)
    };
    let reads = |node: &Node| matches!(node.op, Op::Load(Access { kind: AccessKind::Plain, .. }));
    let only_reads = || {
        let is_harmless =
            |node: &Node| matches!(node.op, Op::Check(..) | Op::BranchUse(_)) || !node.op.has_effect();
        nodes().any(reads) && nodes().all(|node| reads(node) || is_harmless(node))
    };
    if nodes().any(|node| matches!(node.op, Op::Collective(..))) {
        None
    } else if nodes().any(indexes_private_array) {
        Some(MAX_UNROLLED)
    } else {
        only_reads().then_some(MAX_UNROLLED_READS)
    }
}

/// The most iterations that the loop makes, if its header tests only values that start as constants.
fn max_trip_count(mir: &Mir, cfg: &Cfg, id: LoopId) -> Option<usize> {
    let header = &mir.blocks[cfg.loops[id].header];
    let Terminator::Branch(condition, [then, otherwise]) = header.terminator else { return None };
    let passed = |from: BlockId, known: &FxHashMap<NodeId, u64>| -> FxHashMap<NodeId, u64> {
        let arguments = header.parameters.iter().zip(mir.blocks[from].terminator.operands());
        arguments
            .filter_map(|(&parameter, &argument)| Some((parameter, evaluate(mir, argument, known, 6)?)))
            .collect()
    };
    let mut known = passed(cfg.preheader(id), &FxHashMap::default());
    for trips in 0..=MAX_TRIP_COUNT {
        if !cfg.contains(id, if evaluate(mir, condition, &known, 6)? != 0 { then } else { otherwise }) {
            return Some(trips);
        }
        known = passed(cfg.latch(id), &known);
    }
    None
}

fn evaluate(mir: &Mir, node: NodeId, known: &FxHashMap<NodeId, u64>, depth: u32) -> Option<u64> {
    let Node { op, operands, .. } = &mir[node];
    let (Op::Primitive(primitive), 1..) = (op, depth) else {
        return mir.as_constant(node).or(known.get(&node).copied());
    };
    let mut bits = [0; 3];
    for (bits, &operand) in bits.iter_mut().zip(operands) {
        *bits = evaluate(mir, operand, known, depth - 1)?;
    }
    Some(primitive.at(mir[*operands.last()?].kind).evaluate(bits))
}

/// What is used after a loop will have a definition in each copy of it.
fn pass_results_in_variables(mir: &mut Mir, cfg: &Cfg, chosen: &[(LoopId, usize)]) {
    let mut loops = SideTable::<Block, Option<LoopId>>::default();
    chosen.iter().for_each(|&(id, _)| cfg.blocks_of(id).iter().for_each(|&block| loops[block] = Some(id)));
    let mut variables = SideTable::<Node, Option<VariableId>>::default();
    for &block in &cfg.order {
        let body = &mir.blocks[block];
        let used = body.nodes.iter().flat_map(|&node| &mir[node].operands).chain(body.terminator.operands());
        let results: Vec<_> = used
            .copied()
            .filter(|&value| loops[mir[value].block].is_some_and(|id| !cfg.contains(id, block)))
            .collect();
        let mut gets = FxHashMap::default();
        for value in results {
            let Node { kind, block: defined_in, .. } = mir[value];
            let variable = *variables[value].get_or_insert_with(|| {
                let initial = mir.constant(kind, 0);
                let variable = mir.variables.push(Variable { initial });
                mir.append(defined_in, Op::Set(variable), ValueKind::Void, &[value]);
                variable
            });
            gets.entry(value).or_insert_with(|| mir.append(block, Op::Get(variable), kind, &[]));
        }
        mir.blocks[block].nodes.rotate_right(gets.len());
        if !gets.is_empty() {
            mir.replace_operands(block, |value| gets.get(&value).copied().unwrap_or(value));
        }
    }
}

/// Puts a copy of the loop before it for each iteration, and one for the last test. Folding then finds that
/// the loop itself is never reached.
fn peel(mir: &mut Mir, cfg: &Cfg, id: LoopId, trips: usize) {
    let (blocks, header) = (cfg.blocks_of(id), cfg.loops[id].header);
    // The target of a branch can have no other predecessor, so each exit edge gets a block of its own.
    let mut exits = Vec::new();
    for &block in blocks {
        if let Terminator::Branch(condition, targets) = mir.blocks[block].terminator {
            let mut exit_to = |target| {
                exits.push(
                    mir.blocks.push(Block { terminator: Terminator::jump(target), ..Block::default() }),
                );
                exits[exits.len() - 1]
            };
            let targets =
                targets.map(|target| if cfg.contains(id, target) { target } else { exit_to(target) });
            mir.blocks[block].terminator = Terminator::Branch(condition, targets);
        }
    }
    let mut entering = cfg.preheader(id);
    for _ in 0..=trips {
        let copies: FxHashMap<_, _> =
            blocks.iter().chain(&exits).map(|&block| (block, mir.add_block())).collect();
        let mut values = FxHashMap::<NodeId, NodeId>::default();
        for &block in blocks.iter().chain(&exits) {
            let (Block { parameters, nodes, mut terminator, site }, copy) =
                (mir.blocks[block].clone(), copies[&block]);
            values.extend(
                parameters
                    .into_iter()
                    .map(|parameter| (parameter, mir.add_parameter(copy, mir[parameter].kind))),
            );
            for node in nodes {
                let Node { op, kind, operands, .. } = mir[node].clone();
                values.insert(node, mir.append(copy, op, kind, &operands));
            }
            for target in terminator.successors_mut().iter_mut().filter(|target| **target != header) {
                *target = copies.get(target).copied().unwrap_or(*target);
            }
            (mir.blocks[copy].terminator, mir.blocks[copy].site) = (terminator, site);
            mir.replace_operands(copy, |value| values.get(&value).copied().unwrap_or(value));
        }
        mir.blocks[entering].terminator.successors_mut()[0] = copies[&header];
        entering = copies[&cfg.latch(id)];
    }
}
