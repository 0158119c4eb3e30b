//! Puts uses of uninitialised values into words: one finding for each origin, at its first use.

use oclair_ir::AddressSpace;
use oclair_mir::ssa::{Defect, Object};
use oclair_report::{Finding, Kind};
use rustc_hash::FxHashMap;

use crate::checkers::follow_on::Causes;
use crate::diagnostics::Describer;
use crate::interpreter::faults::{Fault, Tally};
use crate::interpreter::region::Region;

/// A use of an uninitialised value, or its being stored where that is allowed.
#[derive(Clone, Copy)]
struct Use<'d> {
    describer: &'d Describer<'d>,
    tally: &'d Tally,
    defect: Defect,
    origin: &'d Region<'d>,
}

impl Use<'_> {
    fn rank(&self) -> impl Ord + use<> {
        ([2, 1, 0].map(|axis| self.tally.work_item[axis]), self.tally.sequence)
    }
}

pub fn findings<'d>(
    tallies: impl Iterator<Item = (&'d Describer<'d>, &'d Tally)>,
    causes: &Causes,
) -> Vec<Finding> {
    let (mut uses, mut carried) = (Vec::new(), FxHashMap::<Object, Use<'_>>::default());
    for (describer, tally) in tallies.filter(|(_, tally)| tally.fault.kind() == Kind::Uninitialized) {
        let Fault::Defect(defect, regions) = tally.fault else { continue };
        let [origin, into, ..] = regions.map(|number| describer.run.regions.get(number));
        let it = Use { describer, tally, defect, origin };
        if defect != Defect::UninitPropagated {
            uses.push(it);
        } else if origin.object != into.object {
            let known = carried.entry(into.object).or_insert(it);
            *known = std::cmp::min_by_key(*known, it, Use::rank);
        }
    }
    uses.sort_by_key(Use::rank);

    let mut findings: Vec<(Object, Finding)> = Vec::new();
    for it in uses {
        // Memory keeps no origins, so the way back goes through the stores that put uninitialised values there.
        let steps =
            std::iter::successors(carried.get(&it.origin.object), |step| carried.get(&step.origin.object));
        let steps: Vec<_> = steps.take(carried.len()).collect();
        let origin = steps.last().map_or(it.origin, |step| step.origin);
        let is_plain_copy =
            it.defect == Defect::UninitStore { may_be_copy: true } && !steps.is_empty() && is_buffer(origin);
        let is_explained = steps
            .iter()
            .map(|step| step.origin)
            .chain([it.origin])
            .any(|at| causes.explain_uninit(at.object, at.space));
        if !is_plain_copy && !is_explained && findings.iter().all(|(known, _)| *known != origin.object) {
            findings.push((origin.object, finding(it, origin, &steps)));
        }
    }
    findings.into_iter().map(|(_, finding)| finding).collect()
}

fn is_buffer(region: &Region<'_>) -> bool {
    matches!(region.space, AddressSpace::Global | AddressSpace::Constant)
}

fn finding(it: Use<'_>, origin: &Region<'_>, steps: &[&Use<'_>]) -> Finding {
    let (describer, name) = (it.describer, it.describer.name(origin.object));
    let what = match it.defect {
        Defect::UninitBranch => "decides a branch",
        Defect::UninitAddress => "decides an address",
        _ => "is stored to global memory",
    };
    let position = |span| describer.position_of(span);
    let (source, note, help) = match origin.object {
        Object::Expression(span) => {
            (String::new(), format!("nothing gives it a value at {}", position(span)), None)
        }
        Object::Variable(function, variable) => {
            let declared = position(describer.module.functions[function].variables[variable].span);
            (
                format!(" from {name}"),
                format!("{name} is declared without a value at {declared}"),
                Some("give it a value on every path"),
            )
        }
        _ if is_buffer(origin) => {
            let note = format!(
                "that part of the buffer {name} was never written, or holds a copy of memory that was not"
            );
            (format!(" from {name}"), note, Some("write or fill the buffer before the launch"))
        }
        _ => {
            let note = format!(
                "local memory starts uninitialised, and no work-item of the group wrote that part of {name}"
            );
            (format!(" from {name}"), note, None)
        }
    };
    let message = format!("an uninitialised value{source} {what}");
    let mut finding =
        describer.finding(Kind::Uninitialized, message, it.tally.site, "it is used here", it.tally.work_item);
    finding.count = it.tally.count;
    finding.notes.push(note);
    let is_shared = |step: &(&&Use<'_>, &Region<'_>)| step.1.space != AddressSpace::Private;
    for (step, into) in steps
        .iter()
        .zip([it.origin].into_iter().chain(steps.iter().map(|step| step.origin)))
        .filter(is_shared)
    {
        finding.notes.push(format!(
            "it was stored in {} at {}",
            describer.name(into.object),
            step.describer.position(step.tally.site)
        ));
    }
    finding.help = help.map(str::to_owned);
    finding
}
