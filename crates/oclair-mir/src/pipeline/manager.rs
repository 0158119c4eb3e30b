//! Runs passes one at a time: gives each its analyses, and verifies what it leaves.

use std::borrow::Cow;
use std::time::Instant;

use crate::Specialisation;
use crate::analysis::{Batching, Divergence, KnownBits};
use crate::lower::{LowerError, check_resources};
use crate::passes::*;
use crate::ssa::{Cfg, Mir, Stage};

/// A pass. It displays as the name of its module in [`passes`](crate::passes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Pass {
    LoopSimplify,
    IterationCounts,
    Reconvergence,
    SsaConstruction,
    Dce,
    SimplifyCfg,
    Compact,
    Simplify,
    Sroa,
    IfConversion,
    Unroll,
    OverflowChecks,
    Uninit,
    ExpandMaths,
    Licm,
    LiveOut,
    AddressModes,
    StrengthReduction,
    Splat,
}

impl Pass {
    /// The stage of MIR after it; `None` if it keeps the stage.
    fn next_stage(self) -> Option<Stage> {
        match self {
            Pass::LoopSimplify | Pass::Sroa | Pass::Unroll => Some(Stage::Canonical),
            Pass::SsaConstruction => Some(Stage::Ssa),
            Pass::LiveOut | Pass::AddressModes | Pass::Splat => Some(Stage::Vector),
            _ => None,
        }
    }

    /// Whether it invalidates the cached [`Cfg`].
    fn changes_cfg(self) -> bool {
        use Pass::*;
        matches!(self, LoopSimplify | SimplifyCfg | Simplify | IfConversion | Unroll | ExpandMaths)
    }
}

type Observer<'a> = &'a mut dyn FnMut(Pass, &Mir);

/// With the `verify` feature, it panics if it is given invalid MIR, or if a pass leaves some.
pub struct PassManager<'a> {
    mir: &'a mut Mir,
    pub(super) spec: &'a Specialisation,
    stage: Stage,
    batching: Batching,
    observer: Option<Observer<'a>>,
    /// Analyses are computed on demand, and kept until a pass invalidates them.
    cfg: Option<Cow<'a, Cfg>>,
    divergence: Option<Divergence>,
    unroll_budget: usize,
    /// Whether [`Pass::Uninit`] is yet to run.
    awaits_instrumentation: bool,
    deadline: Option<Instant>,
    /// An error once time or memory has run out. No pass starts after that, which leaves the MIR unfinished.
    pub(super) status: Result<(), LowerError>,
}

impl<'a> PassManager<'a> {
    pub fn new(mir: &'a mut Mir, spec: &'a Specialisation, stage: Stage) -> Self {
        let manager = Self {
            mir,
            spec,
            stage,
            batching: Batching::WithinGroup,
            observer: None,
            cfg: None,
            divergence: None,
            unroll_budget: unroll::MAX_GROWTH,
            awaits_instrumentation: spec.tracks_uninit,
            deadline: None,
            status: Ok(()),
        };
        #[cfg(feature = "verify")]
        manager.assert_valid(crate::verify::verify(manager.mir, stage), "before the first pass");
        manager
    }

    /// Saves computing a CFG that the caller already has.
    pub fn with_cfg(self, cfg: &'a Cfg) -> Self {
        Self { cfg: Some(Cow::Borrowed(cfg)), ..self }
    }

    pub fn with_batching(self, batching: Batching) -> Self {
        Self { batching, divergence: None, ..self }
    }

    pub fn with_deadline(self, deadline: Option<Instant>) -> Self {
        Self { deadline, ..self }
    }

    /// `observer` is called after each pass, before the verifier.
    pub fn with_observer(self, observer: Observer<'a>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Runs a pass. It gives `false` if the pass reports no progress; one that does not report gives `true`.
    pub fn run(&mut self, pass: Pass) -> bool {
        if self.status.is_ok() {
            self.status = check_resources(self.mir, self.deadline);
        }
        if self.status.is_err() {
            return false;
        }
        let progressed = self.dispatch(pass);
        if progressed {
            self.stage = pass.next_stage().unwrap_or(self.stage);
        }
        // `simplify` can swap the targets of a branch without making progress.
        if pass.changes_cfg() && (progressed || pass == Pass::Simplify) {
            self.cfg = None;
        }
        // The analysis cannot tell that a `LiveOut` varies, so vector passes keep its result up to date
        // instead.
        if self.stage != Stage::Vector {
            self.divergence = None;
        }
        if let Some(observer) = &mut self.observer {
            observer(pass, self.mir);
        }
        #[cfg(feature = "verify")]
        self.assert_valid(crate::verify::verify(self.mir, self.stage), &format!("after the pass `{pass}`"));
        progressed
    }

    fn dispatch(&mut self, pass: Pass) -> bool {
        let (mir, spec, batching) = (&mut *self.mir, self.spec, self.batching);
        let cfg: &Cfg = self.cfg.get_or_insert_with(|| Cow::Owned(Cfg::of(mir)));
        let compute_divergence = |mir: &Mir| Divergence::of(mir, cfg, batching);
        match pass {
            Pass::LoopSimplify => loop_simplify::canonicalise_loops(mir, cfg),
            Pass::IterationCounts => iteration_counts::count_iterations(mir, cfg),
            Pass::Reconvergence => reconvergence::reconverge_at_latches(mir, cfg),
            Pass::SsaConstruction => ssa_construction::construct_ssa(mir, cfg),
            Pass::Dce => dce::eliminate_dead_code(mir, cfg),
            Pass::SimplifyCfg => simplify_cfg::simplify_cfg(mir, cfg),
            Pass::Compact => compact::compact(mir, cfg),
            Pass::Simplify => return simplify::simplify(mir, cfg, spec),
            Pass::Sroa => return sroa::scalarise_aggregates(mir, cfg),
            Pass::IfConversion => {
                return if_conversion::convert_branches(mir, cfg, self.awaits_instrumentation);
            }
            Pass::Unroll => return unroll::unroll(mir, cfg, &mut self.unroll_budget),
            Pass::OverflowChecks => return overflow_checks::reduce_overflow_checks(mir, cfg, spec),
            Pass::Uninit => {
                uninit::instrument(mir, cfg, spec);
                self.awaits_instrumentation = false;
            }
            Pass::ExpandMaths => return expand_maths::expand_maths(mir, cfg),
            Pass::Licm => {
                let divergence = self.divergence.get_or_insert_with(|| compute_divergence(mir));
                licm::hoist_invariants(mir, cfg, |node| divergence.is_varying(node));
            }
            Pass::LiveOut => {
                let divergence = self.divergence.get_or_insert_with(|| compute_divergence(mir));
                live_out::insert_live_outs(mir, cfg, divergence);
            }
            Pass::AddressModes => {
                let (divergence, known_bits) = (
                    self.divergence.get_or_insert_with(|| compute_divergence(mir)),
                    KnownBits::of(mir, cfg, spec),
                );
                address_modes::select_address_modes(mir, cfg, &known_bits, divergence, spec.optimises);
            }
            Pass::StrengthReduction => strength_reduction::reduce_strength(mir, cfg),
            Pass::Splat => {
                let divergence = self.divergence.get_or_insert_with(|| compute_divergence(mir));
                splat::splat_uniform_operands(mir, cfg, divergence);
            }
        }
        true
    }

    /// Gives the divergence that the vector passes have maintained.
    pub(super) fn finish_vectorising(mut self) -> Result<Divergence, LowerError> {
        self.status.clone()?;
        let divergence = self.divergence.take().unwrap_or_default();
        #[cfg(feature = "verify")]
        self.assert_valid(crate::verify::verify_vectorised(self.mir, &divergence), "after vectorising");
        Ok(divergence)
    }

    #[cfg(feature = "verify")]
    #[allow(clippy::panic, reason = "only the project's own tests enable the feature")]
    fn assert_valid(&self, result: Result<(), crate::verify::VerifyError>, when: &str) {
        if let Err(error) = result {
            panic!("invalid MIR {when}: {}", error.describe(self.mir, &crate::text::Names::default()));
        }
    }
}
