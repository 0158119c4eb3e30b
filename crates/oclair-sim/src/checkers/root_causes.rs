//! Root-cause analysis: drops the findings that are only symptoms of another, so that one defect gives one
//! finding.

use oclair_ir::{AddressSpace, Span};
use oclair_mir::Specialisation;
use oclair_mir::analysis::DataDependence;
use oclair_mir::lower::StopPoints;
use oclair_mir::ssa::{Cfg, Object};
use oclair_report::{Finding, Kind};

use crate::diagnostics::Symboliser;

/// The defects found so far that can cause other findings.
#[derive(Default)]
pub struct RootCauses {
    /// Whether a barrier or a group copy is misused, so that a group's work-items are not synchronised.
    pub has_collective_misuse: bool,
    /// The objects whose contents are unreliable because of a race or a bad access, with the accesses at
    /// fault.
    pub corrupted: Vec<(Object, [Span; 2])>,
    /// The accesses whose address is uninitialised.
    pub uninit_addresses: Vec<Span>,
}

/// A race, a bad access or a bad calculation, which is reported unless another defect explains it.
pub struct Candidate {
    /// `None` if its checker is off. It can still explain other findings.
    pub finding: Option<Finding>,
    pub spans: Vec<Span>,
    /// Whether the values produced at its locations are unreliable.
    pub corrupts: bool,
    /// Whether it depends on the values stored, as a write-write race does.
    pub depends_on_values: bool,
}

impl RootCauses {
    pub fn explain_uninit(&self, object: Object, space: AddressSpace) -> bool {
        // An access through an uninitialised address cannot be what explains that address.
        let corrupts = |(corrupted, spans): &(Object, [Span; 2])| {
            *corrupted == object && !spans.iter().any(|it| self.uninit_addresses.contains(it))
        };
        self.corrupted.iter().any(corrupts) || self.has_collective_misuse && space != AddressSpace::Private
    }

    /// The findings of the candidates whose address or divisor has no data dependence on another defect. If
    /// two depend on each other, the first is kept.
    pub fn keep_root_causes(
        &self,
        symboliser: &Symboliser<'_>,
        mut candidates: Vec<Candidate>,
    ) -> Vec<Finding> {
        candidates
            .retain(|candidate| !candidate.spans.iter().any(|span| self.uninit_addresses.contains(span)));
        let causes = candidates.len() + self.uninit_addresses.len() + usize::from(self.has_collective_misuse);
        if candidates.is_empty() || causes == 1 {
            return candidates.into_iter().filter_map(|candidate| candidate.finding).collect();
        }
        let dependence = symboliser.run.code.dependence.get_or_init(|| analyse(symboliser));
        let dependences: Vec<_> = candidates
            .iter()
            .map(|candidate| dependence.dependences(&candidate.spans, candidate.depends_on_values))
            .collect();
        let depends_on =
            |effect: usize, spans: &[Span]| spans.iter().any(|it| dependences[effect].spans.contains(it));
        // A warning does not fail the run, so it cannot stand for an error.
        let severity = |at: usize| candidates[at].finding.as_ref().map(|it| it.severity).unwrap_or_default();
        let follows = |effect: usize, cause: usize| {
            let Candidate { finding, spans, corrupts, .. } = &candidates[cause];
            let is_calculation = |it: &Finding| matches!(it.kind, Kind::Overflow | Kind::Nan);
            // A wrong number explains only other wrong numbers.
            let explains = if [finding, &candidates[effect].finding]
                .iter()
                .all(|it| it.as_ref().is_some_and(is_calculation))
            {
                spans.iter().any(|it| dependences[effect].calculations.contains(it))
            } else {
                *corrupts && depends_on(effect, spans)
            };
            explains && severity(cause) >= severity(effect)
        };
        let is_explained = |effect: usize| {
            self.has_collective_misuse && dependences[effect].has_local_memory
                || depends_on(effect, &self.uninit_addresses)
                || (0..candidates.len())
                    .any(|cause| follows(effect, cause) && (cause < effect || !follows(cause, effect)))
        };
        let explained: Vec<_> = (0..candidates.len()).map(is_explained).collect();
        candidates
            .into_iter()
            .zip(explained)
            .filter_map(|(it, is_explained)| it.finding.filter(|_| !is_explained))
            .collect()
    }
}

/// Only launches with several findings need this, so the MIR is rebuilt here instead of being kept.
fn analyse(symboliser: &Symboliser<'_>) -> DataDependence {
    let specialisation = Specialisation {
        optimises: true,
        is_traced: false,
        tracks_uninit: false,
        ..symboliser.run.code.key.mir
    };
    let mir =
        oclair_mir::pipeline::build(symboliser.module, symboliser.kernel, &specialisation, StopPoints::None);
    mir.map(|mir| DataDependence::of(&mir, &Cfg::of(&mir))).unwrap_or_default()
}
