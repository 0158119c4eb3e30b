//! Turns MIR into the interpreter's [`Code`], for one layout of work-items.

mod allocate;
mod control;
mod instructions;
mod regions;

use oclair_ir as ir;
use oclair_mir::analysis::{Divergence, KernelTraits, LaneStrides, access_info, shared_atomics};

use crate::config::Engine;
use crate::config::limits::{LimitError, MAX_RUNNING_PRIVATE_BYTES};
use crate::error::LaunchError;
use crate::interpreter::code::Code;
use crate::interpreter::jit;
use crate::interpreter::schedule::{Schedule, Scheduling};
use crate::interpreter::specialisation::{BatchLayout, SpecialisationKey};
use oclair_mir::ssa::{Cfg, Mir};

pub fn generate(mut mir: Mir, module: &ir::Module, key: &SpecialisationKey) -> Result<Code, LaunchError> {
    let mir = &mut mir;
    let cfg = &Cfg::of(mir);
    let regions = regions::Regions::of(mir, module)?;
    let access_info = access_info(mir, cfg, &key.mir, &regions.numbers, key.checks.races);
    let schedule = match key.scheduling {
        Scheduling::Free => Schedule::default(),
        scheduling => Schedule::new(scheduling, &shared_atomics(mir, cfg)),
    };
    let layout = BatchLayout::new(key, KernelTraits::of(mir, cfg), &schedule, regions.private_bytes);
    let expands = jit::target(key.engine).is_some() && !key.mir.is_traced;
    let expanded = expands.then(|| oclair_mir::pipeline::expand_maths(mir, cfg, &key.mir)).flatten();
    let cfg = expanded.as_ref().unwrap_or(cfg);
    let divergence = oclair_mir::pipeline::vectorise(mir, cfg, &key.mir, layout.batching());
    let allocation = allocate::allocate(mir, cfg, &divergence, &layout);
    let code = Code::new(
        *key,
        layout,
        schedule,
        allocation.counts,
        regions.used,
        regions.private_bytes,
        mir.sites.clone(),
    );
    // Only the JIT makes use of strides.
    let strides =
        &jit::target(key.engine).filter(|_| !key.is_scalar).map_or_else(LaneStrides::default, |target| {
            LaneStrides::of(mir, cfg, &divergence, key.mir.local[0], target.vector_lanes as u32)
        });
    let uses_avx2 =
        matches!(key.engine, Engine::Fast | Engine::Interpreted) && crate::interpreter::lanes::has_avx2();
    let (divergence, allocation, region_numbers) = (&divergence, &allocation, regions.numbers);
    let code = instructions::Emitter {
        mir,
        cfg,
        divergence,
        allocation,
        code,
        region_numbers,
        access_info,
        strides,
        uses_avx2,
    }
    .finish();
    if code.private_bytes_per_pack() > MAX_RUNNING_PRIVATE_BYTES {
        return Err(LimitError::GroupPrivateMemory.into());
    }
    Ok(code)
}
