//! Runs a launch under several schedules, each from the same memory.

use oclair_mir::ssa::AccessKind;
use oclair_report::{Finding, Findings};
use rustc_hash::FxHashSet;

use crate::trace::Observers;
use crate::{Launch, Options, Outcome};
use oclair_sim::Counting;
use oclair_sim::LaunchError;
use oclair_sim::interpreter::run::Run;
use oclair_sim::memory::OutOfMemory;
use oclair_sim::memory::raw::{Block, Bytes};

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

/// A copy of the global memory that a launch can write, and of its shadow.
pub struct SavedMemory<'a>(Vec<(Bytes<'a>, Block)>);

impl<'a> SavedMemory<'a> {
    const PAGE: usize = 4096;

    /// Also keeps the runs from writing anything else.
    pub fn of(runs: &mut [Run<'a>]) -> Result<Self, OutOfMemory> {
        let (mut saved, mut seen) = (Vec::new(), FxHashSet::default());
        for run in runs {
            run.regions.confine_to_sub_buffers();
            for code in run.code.accesses.iter().filter(|code| code.action.writes()) {
                let is_target =
                    |number: &u32| code.info.targets.as_ref().is_none_or(|it| it.contains(number));
                for number in (0..run.regions.all().len() as u32).filter(is_target) {
                    let Some(bytes) =
                        run.regions.shared_bytes(number, code.access.kind == AccessKind::Shadow)
                    else {
                        continue;
                    };
                    if seen.insert((bytes.host_pointer(), bytes.len())) {
                        let copy = Block::zeroed(bytes.len() as u64)?;
                        copy.bytes().copy_from(bytes);
                        saved.push((bytes, copy));
                    }
                }
            }
        }
        Ok(Self(saved))
    }

    /// Writes only the pages that have changed, since the host's own memory need not be writable.
    pub fn restore(self) {
        let (mut now, mut before) = ([0; Self::PAGE], [0; Self::PAGE]);
        for (bytes, copy) in self.0 {
            for start in (0..bytes.len()).step_by(Self::PAGE) {
                let size = Self::PAGE.min(bytes.len() - start);
                let (now, before) = (&mut now[..size], &mut before[..size]);
                bytes.after(start).read(now);
                copy.bytes().after(start).read(before);
                if now != before {
                    bytes.after(start).write(before);
                }
            }
        }
    }
}
