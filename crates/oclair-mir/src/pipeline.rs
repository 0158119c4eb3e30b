//! The order of the passes.

use oclair_ir as ir;

use crate::Specialisation;
use crate::analysis::{Batching, Divergence, KnownBits};
use crate::lower::{LowerError, StopPoints, lower};
use crate::passes::dead::remove_dead_nodes;
use crate::passes::hoist::hoist;
use crate::passes::{
    addressing, blocks, iteration_counts, lanes, loops, promote, select, simplify, ssa, uninit, unroll,
};
use crate::ssa::{Cfg, Mir};

/// Each round can open the way for another; real kernels settle in two or three, and as many for each level
/// of loops that is unrolled.
const MAX_ROUNDS: usize = 24;

/// Lowers a kernel, and puts it in SSA form with tidy loops and no dead nodes.
pub fn build(
    module: &ir::Module,
    kernel: &ir::Kernel,
    key: &Specialisation,
    marks: StopPoints<'_>,
) -> Result<Mir, LowerError> {
    let mut mir = lower(module, kernel, key, marks)?;
    optimise(&mut mir, module, key);
    let cfg = Cfg::of(&mir);
    remove_dead_nodes(&mut mir, &cfg);
    Ok(mir)
}

fn optimise(mir: &mut Mir, module: &ir::Module, key: &Specialisation) {
    loops::tidy(mir);
    if key.counts_iterations {
        iteration_counts::count_iterations(mir);
    }
    ssa::construct(mir, &Cfg::of(mir));
    // A traced launch shows its private accesses too.
    improve(mir, module, key, !key.is_traced, key.tracks_uninit);
    // Shadows come once there is little left to shadow, and then get the same treatment.
    if key.tracks_uninit {
        uninit::instrument(mir, key);
        improve(mir, module, key, false, false);
    }
}

fn improve(mir: &mut Mir, module: &ir::Module, key: &Specialisation, promotes: bool, awaits_shadows: bool) {
    remove_dead_nodes(mir, &Cfg::of(mir));
    if !key.optimises {
        return;
    }
    let mut room = unroll::MAX_GROWTH;
    for _ in 0..MAX_ROUNDS {
        let cfg = blocks::clean(mir);
        mir.compact(&cfg);
        let mut changed = simplify::simplify(mir, &cfg, key);
        let cfg = Cfg::of(mir);
        remove_dead_nodes(mir, &cfg);
        if promotes && promote::promote(mir, &cfg, module) {
            ssa::construct(mir, &cfg);
            changed = true;
        }
        changed |= select::form_selects(mir, &cfg, awaits_shadows);
        if promotes && !changed && unroll::unroll(mir, &Cfg::of(mir), &mut room) {
            ssa::construct(mir, &Cfg::of(mir));
            changed = true;
        }
        if !changed {
            break;
        }
    }
    blocks::clean(mir);
}

/// Prepares what [`build`] gave for running on lanes, and says which values vary between them. The blocks stay as
/// they are, so `cfg` still holds afterwards.
pub fn vectorise(mir: &mut Mir, cfg: &Cfg, key: &Specialisation, batching: Batching) -> Divergence {
    let mut divergence = Divergence::of(mir, cfg, batching);
    if key.optimises {
        hoist(mir, cfg, |node| divergence.is_varying(node));
        divergence = Divergence::of(mir, cfg, batching);
    }
    lanes::keep_values_past_loops(mir, cfg, &mut divergence);
    addressing::form_addresses(mir, cfg, &KnownBits::of(mir, cfg, key), &mut divergence, key.optimises);
    remove_dead_nodes(mir, cfg);
    if key.optimises {
        lanes::choose_cheaper_operations(mir, cfg);
    }
    lanes::splat_uniform_operands(mir, cfg, &divergence);
    remove_dead_nodes(mir, cfg);
    if key.optimises {
        hoist(mir, cfg, |node| divergence.is_varying(node));
    }
    divergence
}
