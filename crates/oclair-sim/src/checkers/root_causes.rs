//! Root-cause analysis: drops the findings that are only symptoms of another, so that one defect gives one
//! finding.

use oclair_ir::{AddressSpace, Span};
use oclair_mir::Specialisation;
use oclair_mir::analysis::{DataDependence, Source};
use oclair_mir::lower::StopPoints;
use oclair_mir::ssa::{Cfg, Object};
use oclair_report::{Finding, Kind};
use rustc_hash::FxHashMap;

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
        let is_calculation = |at: usize| {
            candidates[at].finding.as_ref().is_some_and(|it| matches!(it.kind, Kind::Overflow | Kind::Nan))
        };
        let mut by_span = FxHashMap::<Span, Vec<usize>>::default();
        for (at, candidate) in candidates.iter().enumerate() {
            candidate.spans.iter().for_each(|&span| by_span.entry(span).or_default().push(at));
        }
        let explains_all = |source| match source {
            Source::Operation(span) => self.uninit_addresses.contains(&span),
            Source::Calculation(_) => false,
            Source::LocalMemory => self.has_collective_misuse,
        };
        let candidates_at = |source| match source {
            Source::Operation(span) | Source::Calculation(span) => {
                by_span.get(&span).map_or(&[][..], |it| it)
            }
            Source::LocalMemory => &[],
        };
        let slices = dependence.slices(|source| explains_all(source) || !candidates_at(source).is_empty());
        let sources = |at: usize| slices.sources(&candidates[at].spans, candidates[at].depends_on_values);
        // A warning does not fail the run, so it cannot stand for an error.
        let severity = |at: usize| candidates[at].finding.as_ref().map(|it| it.severity).unwrap_or_default();
        let explains = |cause: usize, effect: usize, source| {
            // A wrong number explains only other wrong numbers.
            let is_fit = match is_calculation(cause) && is_calculation(effect) {
                true => matches!(source, Source::Calculation(_)),
                false => matches!(source, Source::Operation(_)) && candidates[cause].corrupts,
            };
            is_fit && severity(cause) >= severity(effect)
        };
        let follows = |effect: usize, cause: usize| {
            sources(effect).any(|it| explains(cause, effect, it) && candidates_at(it).contains(&cause))
        };
        let is_explained = |effect: usize| {
            sources(effect).any(|source| {
                let mut causes = candidates_at(source).iter().filter(|&&it| explains(it, effect, source));
                explains_all(source) || causes.any(|&it| it < effect || it > effect && !follows(it, effect))
            })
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
    let mir = oclair_mir::pipeline::build(
        symboliser.module,
        symboliser.kernel,
        &specialisation,
        StopPoints::None,
        None,
    );
    mir.map(|mir| DataDependence::of(&mir, &Cfg::of(&mir))).unwrap_or_default()
}
