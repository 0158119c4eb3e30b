//! The order of the passes.

mod manager;

use std::time::Instant;

use oclair_ir as ir;

pub use self::manager::{Pass, PassManager};
use crate::Specialisation;
use crate::analysis::{Batching, Divergence};
use crate::lower::{LowerError, StopPoints, lower};
use crate::ssa::{Cfg, Mir, Stage};

/// Each round can enable another. Real kernels reach a fixed point in two or three, and as many again for
/// each level of loops that is unrolled.
const MAX_ROUNDS: usize = 24;

/// Lowers a kernel and [optimises](PassManager::optimise) it.
pub fn build(
    module: &ir::Module,
    kernel: &ir::Kernel,
    spec: &Specialisation,
    stop_points: StopPoints<'_>,
    deadline: Option<Instant>,
) -> Result<Mir, LowerError> {
    let mut mir = lower(module, kernel, spec, stop_points, deadline)?;
    let mut passes = PassManager::new(&mut mir, spec, Stage::Lowered).with_deadline(deadline);
    passes.optimise();
    passes.status?;
    Ok(mir)
}

/// Runs [`Pass::ExpandMaths`] on what [`build`] gave, and gives the new CFG if it changed anything. What analyses have
/// found about other nodes, and about the starts of blocks, still holds.
pub fn expand_maths(mir: &mut Mir, cfg: &Cfg, spec: &Specialisation) -> Option<Cfg> {
    let changed = PassManager::new(mir, spec, Stage::Ssa).with_cfg(cfg).run(Pass::ExpandMaths);
    changed.then(|| Cfg::of(mir))
}

/// [Vectorises](PassManager::vectorise) what [`build`] gave. The blocks stay as they are, so `cfg` is still
/// valid afterwards.
pub fn vectorise(
    mir: &mut Mir,
    cfg: &Cfg,
    spec: &Specialisation,
    batching: Batching,
    deadline: Option<Instant>,
) -> Result<Divergence, LowerError> {
    PassManager::new(mir, spec, Stage::Ssa)
        .with_cfg(cfg)
        .with_batching(batching)
        .with_deadline(deadline)
        .vectorise()
}

impl PassManager<'_> {
    /// Takes lowered MIR to SSA form with canonical loops and no dead code.
    pub fn optimise(&mut self) {
        self.run(Pass::LoopSimplify);
        if self.spec.counts_iterations {
            self.run(Pass::IterationCounts);
        }
        self.run(Pass::Reconvergence);
        self.run(Pass::SsaConstruction);
        // A traced launch reports its private accesses too, so those must stay.
        self.simplify_to_fixed_point(!self.spec.is_traced);
        let has_new_tests =
            self.spec.optimises && self.spec.checks_arithmetic && self.run(Pass::OverflowChecks);
        // Instrumenting optimised code needs fewer shadows. They are then optimised in their turn.
        if self.spec.tracks_uninit {
            self.run(Pass::Uninit);
        }
        if self.spec.tracks_uninit || has_new_tests {
            self.simplify_to_fixed_point(false);
        }
        self.run(Pass::Dce);
    }

    fn simplify_to_fixed_point(&mut self, with_sroa: bool) {
        self.run(Pass::Dce);
        if !self.spec.optimises {
            return;
        }
        for _ in 0..MAX_ROUNDS {
            self.run(Pass::SimplifyCfg);
            self.run(Pass::Compact);
            let mut changed = self.run(Pass::Simplify);
            self.run(Pass::Dce);
            if with_sroa && self.run(Pass::Sroa) {
                self.run(Pass::SsaConstruction);
                changed = true;
            }
            changed |= self.run(Pass::IfConversion);
            if with_sroa && !changed && self.run(Pass::Unroll) {
                self.run(Pass::SsaConstruction);
                changed = true;
            }
            if !changed {
                break;
            }
        }
        self.run(Pass::SimplifyCfg);
    }

    /// Prepares SSA form to run on lanes, and says which values vary between them. Afterwards:
    ///
    /// - The offsets of every access are `Address` nodes, in which only the index may vary.
    /// - A uniform node or block parameter takes only uniform values.
    /// - Varying arithmetic, stored values and block parameters take varying values or `Splat`s.
    /// - Values leave a loop with a divergent exit only through `LiveOut`s.
    pub fn vectorise(mut self) -> Result<Divergence, LowerError> {
        let optimises = self.spec.optimises;
        let passes = [
            (Pass::Licm, optimises),
            (Pass::LiveOut, true),
            (Pass::AddressModes, true),
            (Pass::Dce, true),
            (Pass::StrengthReduction, optimises),
            (Pass::Splat, true),
            (Pass::Dce, true),
            (Pass::Licm, optimises),
        ];
        for (pass, _) in passes.into_iter().filter(|&(_, is_enabled)| is_enabled) {
            self.run(pass);
        }
        self.finish_vectorising()
    }
}
