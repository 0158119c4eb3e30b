//! The checkers, and the rule that one defect gives one finding.
//!
//! The race, barrier and copy checkers are [observers](Observer) of a launch. Memory errors and uses of
//! uninitialised values are detected by the kernel's own code, and arrive here as [`Faults`].

mod access_class;
mod async_copies;
mod barriers;
pub mod footprint;
mod image_aliases;
mod races;
mod root_causes;
mod uninit;

use std::sync::atomic::Ordering;

use oclair_ir::Misuse;
use oclair_mir::ssa::Defect;
use oclair_report::{Finding, Kind};

use self::async_copies::AsyncCopyChecker;
use self::barriers::BarrierChecker;
use self::footprint::{Footprint, FootprintRecorder};
use self::image_aliases::ImageAliasChecker;
use self::races::RaceChecker;
pub use self::races::VectorClock;
use self::root_causes::{Candidate, RootCauses};
use crate::config::Checks;
use crate::diagnostics::Symboliser;
use crate::error::LaunchError;
use crate::interpreter::faults::{AccessError, Fault, FaultRecord, Faults};
use crate::interpreter::observe::Observer;
use crate::interpreter::run::{Run, ThreadOutput};
use crate::memory::OutOfMemory;

/// With fewer packs, running the first one alone would leave the other threads idle for too long.
const MIN_PACKS_TO_SAMPLE: u64 = 8;

/// The part of a launch's options that the checkers read.
#[derive(Clone, Copy)]
pub struct CheckerOptions {
    pub checks: Checks,
    /// Whether unordered writes of one value count as a race.
    pub uniform_writes: bool,
    /// Whether the work-items of a sub-group cannot race with each other.
    pub assume_lockstep: bool,
    pub records_footprint: bool,
    pub threads: usize,
}

/// The checkers of one launch.
pub struct Checkers<'a> {
    reports_memory: bool,
    barriers: Option<BarrierChecker>,
    copies: Option<AsyncCopyChecker>,
    images: Option<ImageAliasChecker>,
    races: Option<RaceChecker<'a>>,
    recorder: Option<FootprintRecorder>,
}

impl<'a> Checkers<'a> {
    pub fn new(runs: &'a [Run<'a>], options: CheckerOptions) -> Self {
        let checks = options.checks;
        let has_collectives = runs.iter().any(|run| !run.code.collectives.is_empty());
        Self {
            reports_memory: checks.memory,
            barriers: (checks.barriers && has_collectives).then(BarrierChecker::default),
            copies: (checks.barriers && has_collectives).then(AsyncCopyChecker::default),
            images: runs.first().filter(|_| checks.arithmetic).and_then(ImageAliasChecker::new),
            races: checks.races.then(|| RaceChecker::new(runs, options)).flatten(),
            recorder: options.records_footprint.then(FootprintRecorder::default),
        }
    }

    pub fn observers(&self) -> Vec<&dyn Observer> {
        let all: [Option<&dyn Observer>; 5] = [
            self.barriers.as_ref().map(|it| it as _),
            self.copies.as_ref().map(|it| it as _),
            self.images.as_ref().map(|it| it as _),
            self.races.as_ref().map(|it| it as _),
            self.recorder.as_ref().map(|it| it as _),
        ];
        all.into_iter().flatten().collect()
    }

    /// Runs all the packs of a run. If checking the first pack can spare the others their race checks on
    /// local memory, it runs first, alone.
    pub fn execute(
        &self,
        run: &Run<'_>,
        threads: usize,
        observers: &[&dyn Observer],
    ) -> Result<ThreadOutput, OutOfMemory> {
        let is_worth_sampling = |races: &&RaceChecker<'_>| {
            run.packs() >= MIN_PACKS_TO_SAMPLE && !run.code.schedule.is_seeded && races.needs_sample(run)
        };
        let Some(races) = self.races.as_ref().filter(is_worth_sampling) else {
            return run.execute(threads, observers);
        };
        run.pack_limit.store(1, Ordering::Relaxed);
        let mut output = run.execute(1, observers)?;
        races.first_pack_done(run);
        run.pack_limit.store(u64::MAX, Ordering::Relaxed);
        output.merge(run.execute(threads, observers)?);
        Ok(output)
    }

    /// Fails if a checker has had to stop the launch.
    pub fn status(&self) -> Result<(), LaunchError> {
        self.races
            .as_ref()
            .and_then(RaceChecker::failure)
            .map_or(Ok(()), |it| Err(LaunchError::ShadowMemory(it)))
    }

    /// Tells the checkers that a run continues at this pack, whether or not the earlier ones ran.
    pub fn skip_to(&self, run: &Run<'_>, pack: u64) {
        self.races.iter().for_each(|races| races.skip_to(run, pack));
    }

    pub fn footprint(
        &self,
        symbolisers: &[Symboliser<'_>],
        module: &std::sync::Arc<oclair_ir::Module>,
    ) -> Footprint {
        self.recorder
            .as_ref()
            .zip(symbolisers.first())
            .map(|(it, symboliser)| it.take(symboliser, module))
            .unwrap_or_default()
    }

    /// `symbolisers` and `faults` have one entry for each run.
    pub fn findings(self, symbolisers: &[Symboliser<'_>], faults: &[Faults]) -> Vec<Finding> {
        let mut findings = self.barriers.map(|it| it.findings(symbolisers)).unwrap_or_default();
        if findings.is_empty() {
            findings = self.copies.map(|it| it.findings(symbolisers)).unwrap_or_default();
        }
        let mut causes = RootCauses { has_collective_misuse: !findings.is_empty(), ..RootCauses::default() };
        let mut candidates = self.races.map(|it| it.candidates(symbolisers, &mut causes)).unwrap_or_default();
        findings.extend(self.images.into_iter().flat_map(|it| it.findings(symbolisers, &mut candidates)));

        let mut records: Vec<_> = records(symbolisers, faults).collect();
        // An atomic with a wrong order explains the races. A race says more than that a scope is too narrow.
        let misuse = |record: &FaultRecord| match record.fault {
            Fault::Defect(Defect::Misuse(misuse, _), _) => Some(misuse),
            _ => None,
        };
        if records.iter().any(|it| matches!(misuse(it.1), Some(Misuse::LoadOrder | Misuse::StoreOrder))) {
            candidates.clear();
        } else if !candidates.is_empty() {
            records.retain(|it| !matches!(misuse(it.1), Some(Misuse::WorkItemScope | Misuse::EmptyFence)));
        }
        records.sort_by_key(|(_, record)| ([2, 1, 0].map(|axis| record.work_item[axis]), record.sequence));
        let mut underaligned = Vec::new();
        for &(symboliser, record) in &records {
            let span = symboliser.run.code.sites[record.site].span;
            if let Fault::Defect(Defect::UninitAddress, _) = record.fault {
                causes.uninit_addresses.push(span);
            }
            if matches!(record.fault.kind(), Kind::Uninitialized | Kind::Timeout) {
                continue;
            }
            if matches!(record.fault.kind(), Kind::Overflow | Kind::Nan) {
                let (finding, spans) = (symboliser.fault(record), vec![span]);
                candidates.push(Candidate { finding, spans, corrupts: false, depends_on_values: true });
                continue;
            }
            let corrupts = match record.fault {
                Fault::Access(access) => {
                    let object = symboliser.run.regions.get(access.region.into()).object;
                    causes.corrupted.push((object, [span; 2]));
                    !matches!(access.error, AccessError::Forbidden | AccessError::Misaligned { .. })
                }
                Fault::Defect(Defect::Dangling { object, .. }, _) => {
                    causes.corrupted.push((object, [span; 2]));
                    true
                }
                Fault::Defect(Defect::Underaligned { object, .. }, _) => {
                    if underaligned.iter().all(|&(known, _)| known != object) {
                        underaligned.push((object, symboliser.fault(record)));
                    }
                    continue;
                }
                Fault::Defect(Defect::Misuse(..), _) => false,
                _ => true,
            };
            let finding =
                (self.reports_memory || misuse(record).is_some()).then(|| symboliser.fault(record)).flatten();
            candidates.push(Candidate { finding, spans: vec![span], corrupts, depends_on_values: false });
        }
        findings.extend(
            symbolisers.first().map(|it| causes.keep_root_causes(it, candidates)).unwrap_or_default(),
        );
        // An access that really is misaligned, or worse, says more than the warning would.
        underaligned
            .retain(|(object, _)| self.reports_memory && causes.corrupted.iter().all(|it| it.0 != *object));
        findings.extend(underaligned.into_iter().filter_map(|(_, finding)| finding));
        findings.extend(uninit::findings(records.into_iter(), &causes));
        findings
    }
}

/// The fault records of all runs, each with the symboliser of its run.
pub fn records<'t, 'd>(
    symbolisers: &'t [Symboliser<'d>],
    faults: &'t [Faults],
) -> impl Iterator<Item = (&'t Symboliser<'d>, &'t FaultRecord)> {
    symbolisers
        .iter()
        .zip(faults)
        .flat_map(|(symboliser, faults)| faults.records().map(move |record| (symboliser, record)))
}
