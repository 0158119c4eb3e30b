//! Runs a launch under several schedules, each from the same memory.

use oclair_report::{Finding, Findings};

use crate::trace::Observers;
use crate::{Launch, Options, Outcome};
use oclair_sim::Counting;
use oclair_sim::LaunchError;

/// What becomes of a launch's writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Kept,
    Undone,
}

impl Launch<'_> {
    /// The launch's own seed runs last, and alone leaves its writes, its output and its profile.
    pub(super) fn explore(&self) -> Result<Outcome, LaunchError> {
        let Self { kernel, range, arguments, options, indirect_buffers } = *self;
        let mut others = Vec::new();
        let mut seen = Findings::default();
        for seed in (1..options.explore.get() as u64).map(|step| options.seed.wrapping_add(step)) {
            let options = &Options {
                seed,
                records_footprint: false,
                counting: Counting::Off,
                observers: Observers::default(),
                ..options.clone()
            };
            let outcome =
                kernel.launcher(range, arguments, options, indirect_buffers)?.launch(Writes::Undone)?;
            for finding in outcome.findings {
                if !seen.contains(&finding) {
                    seen.add(finding.clone());
                    others.push(with_seed(finding, seed));
                }
            }
        }
        let mut outcome =
            kernel.launcher(range, arguments, options, indirect_buffers)?.launch(Writes::Kept)?;
        let mut findings: Findings = outcome.findings.into_iter().collect();
        others.retain(|finding| !findings.contains(finding));
        findings.extend(others);
        outcome.findings = findings.into_vec();
        Ok(outcome)
    }
}

fn with_seed(mut finding: Finding, seed: u64) -> Finding {
    finding.notes.push(format!("only some schedules show this; `--seed {seed}` shows it again"));
    finding
}
