//! One defect gives one finding: this leaves out those that another one explains.

use oclair_ir::{AddressSpace, Span};
use oclair_mir::Specialisation;
use oclair_mir::analysis::DataDependence;
use oclair_mir::lower::StopPoints;
use oclair_mir::ssa::{Cfg, Object};
use oclair_report::Finding;

use crate::diagnostics::Describer;

/// The defects found so far, as far as they can bring about what looks like another.
#[derive(Default)]
pub struct Causes {
    /// A barrier or a group copy is misused, so the work-items of a group are not in step.
    pub is_out_of_step: bool,
    /// The objects that are raced on or wrongly accessed, so that what is read from them means nothing, and the
    /// accesses that do it.
    pub spoilt: Vec<(Object, [Span; 2])>,
    /// The accesses whose address is uninitialised.
    pub wild: Vec<Span>,
}

/// A race, a faulty access or a division by zero.
pub struct Suspect {
    /// `None` if its checker is silenced. It can explain others all the same.
    pub finding: Option<Finding>,
    pub spans: Vec<Span>,
    /// Whether the values that come from its places mean nothing.
    pub spoils: bool,
    /// Whether it would be no defect if other values were stored there.
    pub hangs_on_values: bool,
}

impl Causes {
    pub fn explain_uninit(&self, object: Object, space: AddressSpace) -> bool {
        // An access with an uninitialised address cannot excuse that address.
        let spoils = |(spoilt, spans): &(Object, [Span; 2])| {
            *spoilt == object && !spans.iter().any(|it| self.wild.contains(it))
        };
        self.spoilt.iter().any(spoils) || self.is_out_of_step && space != AddressSpace::Private
    }

    /// The findings of the suspects whose address or divisor owes nothing to another defect. Of two that can
    /// each follow from the other, the first stays.
    pub fn sift(&self, describer: &Describer<'_>, mut suspects: Vec<Suspect>) -> Vec<Finding> {
        suspects.retain(|suspect| !suspect.spans.iter().any(|span| self.wild.contains(span)));
        let causes = suspects.len() + self.wild.len() + usize::from(self.is_out_of_step);
        if suspects.is_empty() || causes == 1 {
            return suspects.into_iter().filter_map(|suspect| suspect.finding).collect();
        }
        let dependence = describer.run.code.dependence.get_or_init(|| analyse(describer));
        let dependences: Vec<_> = suspects
            .iter()
            .map(|suspect| dependence.dependences(&suspect.spans, suspect.hangs_on_values))
            .collect();
        let owes =
            |effect: usize, spans: &[Span]| spans.iter().any(|it| dependences[effect].spans.contains(it));
        let follows =
            |effect: usize, cause: usize| suspects[cause].spoils && owes(effect, &suspects[cause].spans);
        let is_explained = |effect: usize| {
            self.is_out_of_step && dependences[effect].has_local_memory
                || owes(effect, &self.wild)
                || (0..suspects.len())
                    .any(|cause| follows(effect, cause) && (cause < effect || !follows(cause, effect)))
        };
        let explained: Vec<_> = (0..suspects.len()).map(is_explained).collect();
        suspects
            .into_iter()
            .zip(explained)
            .filter_map(|(it, is_explained)| it.finding.filter(|_| !is_explained))
            .collect()
    }
}

/// Clean launches never ask, so the MIR is made again here instead of being kept.
fn analyse(describer: &Describer<'_>) -> DataDependence {
    let plain = Specialisation {
        optimises: true,
        is_traced: false,
        tracks_uninit: false,
        ..describer.run.code.key.mir
    };
    let mir = oclair_mir::pipeline::build(describer.module, describer.kernel, &plain, StopPoints::None);
    mir.map(|mir| DataDependence::of(&mir, &Cfg::of(&mir))).unwrap_or_default()
}
