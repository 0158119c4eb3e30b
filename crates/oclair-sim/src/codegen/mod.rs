//! Turns MIR into the interpreter's [`Code`], for one layout of work-items.

mod allocate;
mod control;
mod instructions;
mod regions;

use std::time::Instant;

use oclair_ir as ir;
use oclair_jit::kernel::Kernel;
use oclair_mir::analysis::{AccessInfo, Divergence, KernelTraits, Term, access_info, shared_atomics};
use oclair_mir::lower::check_resources;
use rustc_hash::FxHashMap;

use crate::config::Engine;
use crate::config::limits::{LimitError, MAX_RUNNING_PRIVATE_BYTES};
use crate::error::LaunchError;
use crate::interpreter::code::Code;
use crate::interpreter::jit::{self, JitCache};
use crate::interpreter::schedule::{Schedule, Scheduling};
use crate::interpreter::specialisation::{BatchLayout, SpecialisationKey};
use oclair_mir::ssa::{Cfg, Mir, Node, NodeId, Op, SideTable, access_operand};

pub fn generate(
    mut owned_mir: Mir,
    module: &ir::Module,
    key: &SpecialisationKey,
    deadline: Option<Instant>,
) -> Result<Code, LaunchError> {
    check_resources(&owned_mir, deadline)?;
    let (original_cfg, mir) = (Cfg::of(&owned_mir), &mut owned_mir);
    let cfg = &original_cfg;
    let regions = regions::Regions::of(mir, module)?;
    let access_info = access_info(mir, cfg, &key.mir, &regions.numbers, key.checks.races);
    check_resources(mir, deadline)?;
    let schedule = match key.scheduling {
        Scheduling::Free => Schedule::default(),
        scheduling => Schedule::new(scheduling, &shared_atomics(mir, cfg)),
    };
    let is_scalar = key.is_scalar || key.are_tasks && suits_scalar_code(mir, cfg, key, &access_info);
    let key = &SpecialisationKey { is_scalar, ..*key };
    let layout = BatchLayout::new(key, KernelTraits::of(mir, cfg), &schedule, regions.private_bytes);
    let expands = jit::target(key.engine).is_some() && !key.mir.is_traced;
    let expanded = expands.then(|| oclair_mir::pipeline::expand_maths(mir, cfg, &key.mir)).flatten();
    let cfg = expanded.as_ref().unwrap_or(cfg);
    let divergence = oclair_mir::pipeline::vectorise(mir, cfg, &key.mir, layout.batching(), deadline)?;
    read_group_ids_first(mir, cfg);
    check_resources(mir, deadline)?;
    let allocation = allocate::allocate(mir, cfg, &divergence, &layout);
    check_resources(mir, deadline)?;
    let code = Code::new(
        *key,
        layout,
        schedule,
        allocation.counts,
        regions.used,
        regions.private_bytes,
        mir.sites.clone(),
    );
    let uses_avx2 = matches!(key.engine, Engine::Fast | Engine::Avx2 | Engine::Interpreted)
        && crate::interpreter::lanes::has_avx2();
    let (positions, access_facts) = Default::default();
    let mut emitter = instructions::Emitter {
        mir,
        cfg,
        divergence: &divergence,
        allocation: &allocation,
        code,
        region_numbers: &regions.numbers,
        access_info,
        uses_avx2,
        positions,
        access_facts,
    };
    emitter.emit();
    let instructions::Emitter { mut code, positions, access_facts: accesses, .. } = emitter;
    if code.private_bytes_per_pack() > MAX_RUNNING_PRIVATE_BYTES {
        return Err(LimitError::GroupPrivateMemory.into());
    }
    if jit::compiles(&code) {
        let mut registers = SideTable::default();
        mir.nodes.ids().for_each(|node| registers[node] = allocation.registers[node].index);
        code.jit_cache = JitCache::new(Kernel {
            mir: owned_mir,
            cfg: expanded.unwrap_or(original_cfg),
            divergence,
            spec: key.mir,
            lanes: layout.lanes,
            group_stride: layout.has_several_groups().then_some(layout.group_stride),
            assumes_lockstep: key.assumes_lockstep,
            region_numbers: regions.numbers,
            registers,
            positions,
            accesses,
            yield_points: code.schedule.yield_points.clone(),
        });
    }
    Ok(code)
}

/// Lanes that each walk through memory of their own only gather and scatter, which is slower than taking turns. But
/// they share the cost of arithmetic, and of the race checker's events for writes that it cannot prove disjoint.
fn suits_scalar_code(
    mir: &Mir,
    cfg: &Cfg,
    key: &SpecialisationKey,
    infos: &FxHashMap<NodeId, AccessInfo>,
) -> bool {
    const OPERATIONS_PER_GATHER: usize = 16;
    let (mut gathers, mut operations) = (0, 0);
    for id in mir.nodes_in(cfg).filter(|&node| cfg.loops_around(mir[node].block).next().is_some()) {
        let Node { op, ref operands, .. } = mir[id];
        let is_private = |node: NodeId| matches!(mir[node].op, Op::Region(it) if mir.regions[it].space == ir::AddressSpace::Private);
        match op {
            Op::Load(_) | Op::Store(_) if !is_private(operands[access_operand::REGION]) => gathers += 1,
            Op::Intrinsic(it) if it.has_formula() => operations += OPERATIONS_PER_GATHER,
            _ => operations += usize::from(!op.checks_result()),
        }
        let may_race =
            key.checks.races && matches!(op, Op::Store(_)) && !is_private(operands[access_operand::REGION]);
        let offset = infos.get(&id).and_then(|info| info.offset.as_ref());
        if may_race && offset.is_none_or(|it| it.terms.iter().any(|term| matches!(term, Term::Unknown(_)))) {
            return false;
        }
    }
    gathers * OPERATIONS_PER_GATHER > operations
}

/// Only the interpreter knows the groups' ids. At the very start, they do not cut compiled code in two.
fn read_group_ids_first(mir: &mut Mir, cfg: &Cfg) {
    let Some(&first) = cfg.order.get(1) else { return };
    let ids: Vec<_> = mir.nodes_in(cfg).filter(|&node| matches!(mir[node].op, Op::GroupId(_))).collect();
    for &block in &cfg.order {
        mir.blocks[block].nodes.retain(|&node| !matches!(mir.nodes[node].op, Op::GroupId(_)));
    }
    ids.iter().for_each(|&node| mir.nodes[node].block = first);
    mir.blocks[first].nodes.splice(..0, ids);
}
