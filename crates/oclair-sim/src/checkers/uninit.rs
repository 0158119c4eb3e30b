//! Turns uses of uninitialised values into findings: one for each origin, at its first use.

use oclair_ir::{self as ir, AddressSpace, Builtin, SubGroupFn};
use oclair_mir::ssa::{Defect, Object};
use oclair_report::{Finding, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checkers::root_causes::RootCauses;
use crate::diagnostics::Symboliser;
use crate::interpreter::faults::{Fault, FaultRecord};
use crate::interpreter::region::Region;

/// A use of an uninitialised value, or a permitted store of one.
#[derive(Clone, Copy)]
struct Use<'d> {
    symboliser: &'d Symboliser<'d>,
    record: &'d FaultRecord,
    defect: Defect,
    origin: &'d Region<'d>,
}

impl Use<'_> {
    fn rank(&self) -> impl Ord + use<> {
        ([2, 1, 0].map(|axis| self.record.work_item[axis]), self.record.sequence)
    }
}

pub fn findings<'d>(
    records: impl Iterator<Item = (&'d Symboliser<'d>, &'d FaultRecord)>,
    causes: &RootCauses,
) -> Vec<Finding> {
    let (mut uses, mut stores) = (Vec::new(), FxHashMap::<Object, Use<'_>>::default());
    let mut holds_results = FxHashSet::default();
    for (symboliser, record) in records.filter(|(_, record)| record.fault.kind() == Kind::Uninitialized) {
        let Fault::Defect(defect, regions) = record.fault else { continue };
        let [origin, into, ..] = regions.map(|number| symboliser.run.regions.get(number));
        let it = Use { symboliser, record, defect, origin };
        let Defect::UninitPropagated { is_computed } = defect else {
            uses.push(it);
            continue;
        };
        holds_results.extend(is_computed.then_some(into.object));
        if origin.object != into.object {
            let known = stores.entry(into.object).or_insert(it);
            *known = std::cmp::min_by_key(*known, it, Use::rank);
        }
    }
    uses.sort_by_key(Use::rank);

    let mut findings: Vec<(Object, Finding)> = Vec::new();
    for it in uses {
        // Shadow memory keeps no origins, so follow the stores of uninitialised values back to the first.
        let steps =
            std::iter::successors(stores.get(&it.origin.object), |step| stores.get(&step.origin.object));
        let steps: Vec<_> = steps.take(stores.len()).collect();
        let origin = steps.last().map_or(it.origin, |step| step.origin);
        let mut passed = steps.iter().map(|step| step.origin).chain([it.origin]);
        let is_plain_copy = it.defect == Defect::UninitStore { may_be_copy: true }
            && !steps.is_empty()
            && is_buffer(origin)
            && !passed.clone().any(|at| holds_results.contains(&at.object));
        let is_explained = passed.any(|at| causes.explain_uninit(at.object, at.space));
        if !is_plain_copy && !is_explained && findings.iter().all(|(known, _)| *known != origin.object) {
            findings.push((origin.object, finding(it, origin, &steps)));
        }
    }
    findings.into_iter().map(|(_, finding)| finding).collect()
}

fn sub_group_function_at(module: &ir::Module, span: ir::Span) -> Option<SubGroupFn> {
    let mut instructions = module.functions.values().flat_map(|function| function.instructions.values());
    instructions.find_map(|instruction| match instruction.op {
        ir::Op::Builtin(Builtin::SubGroup(function), _) if instruction.span == span => Some(function),
        _ => None,
    })
}

fn is_buffer(region: &Region<'_>) -> bool {
    matches!(region.space, AddressSpace::Global | AddressSpace::Constant)
}

fn finding(it: Use<'_>, origin: &Region<'_>, steps: &[&Use<'_>]) -> Finding {
    let (symboliser, name) = (it.symboliser, it.symboliser.name(origin.object));
    let what = match it.defect {
        Defect::UninitBranch => "decides a branch",
        Defect::UninitCompareExchange => "decides a compare-and-swap",
        Defect::UninitAddress => "decides an address",
        _ => "is stored to global memory",
    };
    let position = |span| symboliser.position_of(span);
    let (source, note, help) = match origin.object {
        Object::Expression(span) if let Some(function) = sub_group_function_at(symboliser.module, span) => {
            let (name, cause) = (
                Builtin::SubGroup(function),
                match function {
                    SubGroupFn::BallotFindLsb | SubGroupFn::BallotFindMsb => "the ballot has no bit set",
                    SubGroupFn::BallotBitExtract => "the index is outside the sub-group",
                    SubGroupFn::IntelBlockRead => {
                        "it reads beside a row of texels that do not have 4 bytes, or they have more"
                    }
                    _ => "the work-item that it reads from is inactive, or outside the sub-group",
                },
            );
            (
                format!(" from `{name}`"),
                format!("the result at {} is undefined, since {cause}", position(span)),
                None,
            )
        }
        Object::Expression(span) => {
            (String::new(), format!("nothing gives it a value at {}", position(span)), None)
        }
        Object::Variable(function, variable) => {
            let declared = position(symboliser.module.functions[function].variables[variable].span);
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
    let mut finding = symboliser.finding(
        Kind::Uninitialized,
        message,
        it.record.site,
        "it is used here",
        it.record.work_item,
    );
    finding.count = it.record.count;
    finding.notes.push(note);
    let is_shared = |step: &(&&Use<'_>, &Region<'_>)| step.1.space != AddressSpace::Private;
    for (step, into) in steps
        .iter()
        .zip([it.origin].into_iter().chain(steps.iter().map(|step| step.origin)))
        .filter(is_shared)
    {
        finding.notes.push(format!(
            "it was stored in {} at {}",
            symboliser.name(into.object),
            step.symboliser.position(step.record.site)
        ));
    }
    finding.help = help.map(str::to_owned);
    finding
}
