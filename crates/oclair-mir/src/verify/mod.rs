//! Checks the invariants that the passes and the code generator rely on, in time about linear in the MIR's
//! size.
//!
//! Only reachable blocks count, since passes leave unreachable ones behind in any state.

mod error;
mod signature;
mod structure;
mod vector;

pub use self::error::{Problem, VerifyError};
use crate::analysis::Divergence;
use crate::ssa::{BlockId, Cfg, Mir, NodeId, Stage};

type Verdict<E = VerifyError> = Result<(), E>;

/// Finds the first way in which MIR breaks the invariants of a stage.
pub fn verify(mir: &Mir, stage: Stage) -> Result<(), VerifyError> {
    verified_cfg(mir, stage).map(drop)
}

/// Verifies [`Stage::Vector`], and the promises that the pipeline makes about vectorised MIR.
pub fn verify_vectorised(mir: &Mir, divergence: &Divergence) -> Result<(), VerifyError> {
    vector::check(mir, &verified_cfg(mir, Stage::Vector)?, divergence)
}

/// Each step relies on those before it to index the arenas freely.
fn verified_cfg(mir: &Mir, stage: Stage) -> Result<Cfg, VerifyError> {
    structure::check_targets(mir)?;
    let cfg = Cfg::of(mir);
    structure::check(mir, &cfg, stage)?;
    for node in mir.nodes_in(&cfg) {
        signature::check(mir, node, stage).map_err(at_node(mir, node))?;
    }
    Ok(cfg)
}

fn require(holds: bool, problem: Problem) -> Verdict<Problem> {
    if holds { Ok(()) } else { Err(problem) }
}

fn at_node(mir: &Mir, node: NodeId) -> impl FnOnce(Problem) -> VerifyError {
    move |problem| VerifyError { block: mir[node].block, node: Some(node), problem }
}

fn at_block(block: BlockId) -> impl FnOnce(Problem) -> VerifyError {
    move |problem| VerifyError { block, node: None, problem }
}
