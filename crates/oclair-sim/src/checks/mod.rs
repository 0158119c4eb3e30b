//! The checkers beyond memory safety, and the rule that one defect gives one finding.

pub mod barriers;
mod copies;
mod races;
pub mod unset;

use oclair_ir::{AddressSpace, Span};

use self::barriers::Barriers;
use self::copies::Copies;
use self::races::Races;
use crate::Options;
use crate::describe::Describer;
use crate::engine::faults::{Fault, Faults, Tally};
use crate::engine::observe::Observer;
use crate::engine::run::Run;
use crate::graph::{Defect, Object};
use crate::report::{Finding, Kind};

/// The checkers of one launch.
pub struct Checkers<'a> {
    reports_memory: bool,
    barriers: Option<Barriers>,
    copies: Option<Copies>,
    races: Option<Races<'a>>,
}

/// The defects found so far, as far as they can bring about what looks like another.
#[derive(Default)]
pub struct Causes {
    /// A barrier or a group copy is misused, so the work-items of a group are not in step.
    pub is_out_of_step: bool,
    /// The objects that are raced on or wrongly accessed, so that what is read from them means nothing.
    pub spoilt: Vec<Object>,
}

impl Causes {
    pub fn explain_unset(&self, object: Object, space: AddressSpace) -> bool {
        self.spoilt.contains(&object) || self.is_out_of_step && space != AddressSpace::Private
    }
}

impl<'a> Checkers<'a> {
    pub fn new(runs: &'a [Run<'a>], options: &Options) -> Self {
        let checks = options.checks;
        let meets = runs.iter().any(|run| !run.code.meets.is_empty());
        Self {
            reports_memory: checks.memory,
            barriers: (checks.barriers && meets).then(Barriers::default),
            copies: (checks.barriers && meets).then(Copies::default),
            races: checks.races.then(|| Races::new(runs, options.uniform_writes)).flatten(),
        }
    }

    pub fn observers(&self) -> Vec<&dyn Observer> {
        let all: [Option<&dyn Observer>; 3] = [
            self.barriers.as_ref().map(|it| it as _),
            self.copies.as_ref().map(|it| it as _),
            self.races.as_ref().map(|it| it as _),
        ];
        all.into_iter().flatten().collect()
    }

    /// Says that a run goes on from this pack, whatever became of those before.
    pub fn skip_to(&self, run: &Run<'_>, pack: u64) {
        self.races.iter().for_each(|races| races.skip_to(run, pack));
    }

    /// `describers` and `faults` have one entry for each run.
    pub fn findings(self, describers: &[Describer<'_>], faults: &[Faults]) -> Vec<Finding> {
        let mut findings = self.barriers.map(|it| it.findings(describers)).unwrap_or_default();
        if findings.is_empty() {
            findings = self.copies.map(|it| it.findings(describers)).unwrap_or_default();
        }
        let mut causes = Causes { is_out_of_step: !findings.is_empty(), spoilt: Vec::new() };
        findings.extend(self.races.map(|it| it.findings(describers, &mut causes)).unwrap_or_default());

        let tallies = || {
            describers
                .iter()
                .zip(faults)
                .flat_map(|(describer, faults)| faults.tallies().map(move |tally| (describer, tally)))
        };
        let span = |describer: &Describer<'_>, tally: &Tally| describer.run.code.sites[tally.site].span;
        let has_unset_address =
            |(_, tally): &(_, &Tally)| matches!(tally.fault, Fault::Defect(Defect::UnsetAddress, _));
        let wild: Vec<Span> =
            tallies().filter(has_unset_address).map(|(describer, tally)| span(describer, tally)).collect();
        for (describer, tally) in
            tallies().filter(|(_, tally)| !matches!(tally.fault.kind(), Kind::Uninitialized | Kind::Timeout))
        {
            if let Fault::Access(access) = tally.fault {
                if wild.contains(&span(describer, tally)) {
                    continue;
                }
                causes.spoilt.push(describer.run.regions.get(access.region.into()).object);
            }
            findings.extend(self.reports_memory.then(|| describer.fault(tally)).flatten());
        }
        findings.extend(unset::findings(tallies(), &causes));
        findings
    }
}
