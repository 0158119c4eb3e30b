//! The checkers beyond memory safety, and the rule that one defect gives one finding.

mod barriers;
mod copies;
mod follow_on;
pub mod footprint;
mod races;
mod uninit;

use std::sync::atomic::Ordering;

use oclair_mir::ssa::Defect;
use oclair_report::{Finding, Kind};

use self::barriers::Barriers;
use self::copies::Copies;
use self::follow_on::{Causes, Suspect};
use self::footprint::{Footprint, Recorder};
use self::races::Races;
use crate::config::Checks;
use crate::diagnostics::Describer;
use crate::interpreter::faults::{AccessError, Fault, Faults, Tally};
use crate::interpreter::observe::Observer;
use crate::interpreter::run::{Run, ThreadOutput};
use crate::memory::OutOfMemory;

/// With fewer, the other threads would wait too long for the first.
const MIN_PACKS_TO_LEARN: u64 = 8;

/// The part of a launch's options that the checkers read.
#[derive(Clone, Copy)]
pub struct CheckerOptions {
    pub checks: Checks,
    /// Whether unordered writes of one value count as a race.
    pub uniform_writes: bool,
    pub records_footprint: bool,
}

/// The checkers of one launch.
pub struct Checkers<'a> {
    reports_memory: bool,
    barriers: Option<Barriers>,
    copies: Option<Copies>,
    races: Option<Races<'a>>,
    recorder: Option<Recorder>,
}

impl<'a> Checkers<'a> {
    pub fn new(runs: &'a [Run<'a>], options: CheckerOptions) -> Self {
        let checks = options.checks;
        let meets = runs.iter().any(|run| !run.code.collectives.is_empty());
        Self {
            reports_memory: checks.memory,
            barriers: (checks.barriers && meets).then(Barriers::default),
            copies: (checks.barriers && meets).then(Copies::default),
            races: checks.races.then(|| Races::new(runs, options.uniform_writes)).flatten(),
            recorder: options.records_footprint.then(Recorder::default),
        }
    }

    pub fn observers(&self) -> Vec<&dyn Observer> {
        let all: [Option<&dyn Observer>; 4] = [
            self.barriers.as_ref().map(|it| it as _),
            self.copies.as_ref().map(|it| it as _),
            self.races.as_ref().map(|it| it as _),
            self.recorder.as_ref().map(|it| it as _),
        ];
        all.into_iter().flatten().collect()
    }

    /// Runs all the packs of a run. If the first can spare the others some checks, it runs before them.
    pub fn execute(
        &self,
        run: &Run<'_>,
        threads: usize,
        observers: &[&dyn Observer],
    ) -> Result<ThreadOutput, OutOfMemory> {
        let teaches =
            |races: &&Races<'_>| run.packs() >= MIN_PACKS_TO_LEARN && races.learns_from_first_pack(run);
        let Some(races) = self.races.as_ref().filter(teaches) else { return run.execute(threads, observers) };
        run.pack_limit.store(1, Ordering::Relaxed);
        let mut notes = run.execute(1, observers)?;
        races.learn_from_first_pack(run);
        run.pack_limit.store(u64::MAX, Ordering::Relaxed);
        notes.absorb(run.execute(threads, observers)?);
        Ok(notes)
    }

    /// Says that a run goes on from this pack, whatever became of those before.
    pub fn skip_to(&self, run: &Run<'_>, pack: u64) {
        self.races.iter().for_each(|races| races.skip_to(run, pack));
    }

    pub fn footprint(&self, describers: &[Describer<'_>]) -> Footprint {
        self.recorder
            .as_ref()
            .zip(describers.first())
            .map(|(it, describer)| it.take(describer))
            .unwrap_or_default()
    }

    /// `describers` and `faults` have one entry for each run.
    pub fn findings(self, describers: &[Describer<'_>], faults: &[Faults]) -> Vec<Finding> {
        let mut findings = self.barriers.map(|it| it.findings(describers)).unwrap_or_default();
        if findings.is_empty() {
            findings = self.copies.map(|it| it.findings(describers)).unwrap_or_default();
        }
        let mut causes = Causes { is_out_of_step: !findings.is_empty(), ..Causes::default() };
        let mut suspects = self.races.map(|it| it.suspects(describers, &mut causes)).unwrap_or_default();

        let mut tallies: Vec<_> = tallies(describers, faults).collect();
        tallies.sort_by_key(|(_, tally)| ([2, 1, 0].map(|axis| tally.work_item[axis]), tally.sequence));
        for &(describer, tally) in &tallies {
            let span = describer.run.code.sites[tally.site].span;
            if let Fault::Defect(Defect::UninitAddress, _) = tally.fault {
                causes.wild.push(span);
            }
            if matches!(tally.fault.kind(), Kind::Uninitialized | Kind::Timeout) {
                continue;
            }
            let spoils = match tally.fault {
                Fault::Access(access) => {
                    let object = describer.run.regions.get(access.region.into()).object;
                    causes.spoilt.push((object, [span; 2]));
                    !matches!(access.error, AccessError::Forbidden | AccessError::Misaligned { .. })
                }
                _ => true,
            };
            let finding = self.reports_memory.then(|| describer.fault(tally)).flatten();
            suspects.push(Suspect { finding, spans: vec![span], spoils, hangs_on_values: false });
        }
        findings.extend(describers.first().map(|it| causes.sift(it, suspects)).unwrap_or_default());
        findings.extend(uninit::findings(tallies.into_iter(), &causes));
        findings
    }
}

/// The tallies of all runs, each with the describer of its run.
pub fn tallies<'t, 'd>(
    describers: &'t [Describer<'d>],
    faults: &'t [Faults],
) -> impl Iterator<Item = (&'t Describer<'d>, &'t Tally)> {
    describers
        .iter()
        .zip(faults)
        .flat_map(|(describer, faults)| faults.tallies().map(move |tally| (describer, tally)))
}
