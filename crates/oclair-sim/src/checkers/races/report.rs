//! Turns conflicts into findings. Races are one finding if they share a source location, or if they are on one object
//! and for the same reason.

use oclair_ir::Span;
use oclair_mir::ssa::{CollectiveOp, Object, Scope, SiteId};
use oclair_report::{Finding, Kind, RaceFacts, Severity};

use super::conflict::{Cause, Conflict};
use super::epoch::Epoch;
use super::lanes::GROUP_SHIFT;
use super::static_analysis::{AccessSite, memory_of};
use super::{RaceChecker, lock};
use crate::checkers::access_class::AccessClass;
use crate::checkers::root_causes::{Candidate, RootCauses};
use crate::diagnostics::{Symboliser, work_item};
use crate::interpreter::code::Action;

/// One of the two accesses of a conflict.
struct RacingAccess<'d> {
    symboliser: &'d Symboliser<'d>,
    site: SiteId,
    span: Span,
    class: AccessClass,
    verb: &'static str,
    work_item: [u64; 3],
    who: String,
}

/// The conflicts that make up one finding.
struct Race {
    finding: Finding,
    first: Conflict,
    spans: Vec<Span>,
    /// Each object that is raced on, with the cause and whether the work-items are in different groups.
    reasons: Vec<(Object, Cause, bool)>,
    widest: Scope,
    is_between_writes: bool,
}

impl RaceChecker<'_> {
    pub fn candidates(self, symbolisers: &[Symboliser<'_>], causes: &mut RootCauses) -> Vec<Candidate> {
        let all = [
            self.shards.as_ref().map(|it| it.finish(&self)).unwrap_or_default(),
            std::mem::take(&mut lock(&self.clocked_global).conflicts),
            std::mem::take(&mut lock(&self.local)),
        ];
        let mut conflicts: Vec<_> = all.into_iter().flat_map(|it| it.into_conflicts()).collect();
        conflicts.retain(|it| {
            !(causes.has_collective_misuse && self.format.are_in_same_group(it.earlier, it.later))
        });
        if self.analysis.synchronises() && conflicts.iter().any(|it| self.breaks_sync_variable(it)) {
            conflicts.retain(|it| self.breaks_sync_variable(it));
        }
        let is_warning = |it: &Conflict| it.cause == Cause::LegacySynchronisation;
        conflicts.sort_unstable_by_key(|it| (is_warning(it), it.rank(&self.format)));

        let mut races: Vec<Race> = Vec::new();
        for conflict in conflicts {
            let accesses = [conflict.later, conflict.earlier].map(|epoch| self.access(symbolisers, epoch));
            let object = accesses[0].symboliser.run.regions.get(conflict.region.into()).object;
            causes
                .corrupted
                .extend((!is_warning(&conflict)).then(|| (object, accesses.each_ref().map(|it| it.span))));
            let reason =
                (object, conflict.cause, !self.format.are_in_same_group(conflict.earlier, conflict.later));
            let is_linked = |race: &&mut Race| {
                race.reasons.contains(&reason)
                    || is_warning(&race.first)
                    || accesses.iter().any(|access| race.spans.contains(&access.span))
            };
            let Some(race) = races.iter_mut().find(is_linked) else {
                races.push(Race {
                    finding: self.finding(&conflict, &accesses),
                    first: conflict,
                    spans: accesses.iter().map(|access| access.span).collect(),
                    reasons: vec![reason],
                    widest: conflict.widest,
                    is_between_writes: accesses.iter().all(|access| access.class == AccessClass::Write),
                });
                continue;
            };
            // An error at the same place says all that the warning would.
            if is_warning(&conflict) != is_warning(&race.first) {
                continue;
            }
            race.finding.count += conflict.count;
            race.widest = race.widest.max(conflict.widest);
            race.reasons.extend((!race.reasons.contains(&reason)).then_some(reason));
            for access in &accesses {
                if !race.spans.contains(&access.span) {
                    race.spans.push(access.span);
                    let label = format!("also {} here", access.verb);
                    race.finding.locations.push(access.symboliser.location(access.site, label));
                }
            }
        }
        let candidate = |mut race: Race| {
            if self.format.distance(race.first.earlier, race.first.later) == Scope::SubGroup {
                race.finding.notes.push(sub_group_note(race.widest).into());
            }
            let corrupts = !is_warning(&race.first);
            Candidate {
                finding: Some(race.finding),
                spans: race.spans,
                corrupts,
                depends_on_values: race.is_between_writes,
            }
        };
        races.into_iter().map(candidate).collect()
    }

    /// Whether a lock or a flag is itself raced on, by a write that is not atomic or by an atomic of too narrow a scope.
    /// Races on the data that it guards are then only symptoms.
    fn breaks_sync_variable(&self, conflict: &Conflict) -> bool {
        let sites = [conflict.earlier, conflict.later]
            .map(|it| &self.analysis.sites[self.format.site.get(it) as usize]);
        let is_acquire = |site: &&AccessSite| {
            let code = &self.runs[site.run].code.accesses[site.index];
            matches!(code.action, Action::Atomic(_)) && code.info.is_result_used
        };
        let is_broken = match conflict.cause {
            Cause::Unordered => sites.iter().any(|site| site.class == AccessClass::Write),
            cause => cause == Cause::NarrowScope,
        };
        is_broken && sites.iter().any(is_acquire)
    }

    fn access<'d>(&self, symbolisers: &'d [Symboliser<'d>], epoch: Epoch) -> RacingAccess<'d> {
        let (format, site) = (&self.format, &self.analysis.sites[self.format.site.get(epoch) as usize]);
        let symboliser = &symbolisers[site.run];
        let (run, code) = (symboliser.run, &symboliser.run.code.accesses[site.index]);
        let (linear, [width, height, _]) = (format.group.get(epoch).saturating_sub(1), run.range.groups());
        let group = [linear % width, linear / width % height, linear / width / height].map(|id| id as u32);
        let id =
            run.global_id(group, if format.is_copy(epoch) { 0 } else { format.item.get(epoch) as usize });
        let verb = match (&code.action, site.class) {
            (Action::Atomic(_), AccessClass::AtomicRead) => "read atomically",
            (Action::Atomic(_), _) => "changed atomically",
            (Action::Store, _) => "written",
            (Action::Load, _) => "read",
        };
        let who = if format.is_copy(epoch) {
            format!("the copy of the group of {}", work_item(id))
        } else {
            work_item(id)
        };
        RacingAccess {
            symboliser,
            site: code.access.site,
            span: run.code.sites[code.access.site].span,
            class: site.class,
            verb,
            work_item: id,
            who,
        }
    }

    fn finding(&self, conflict: &Conflict, [later, earlier]: &[RacingAccess<'_>; 2]) -> Finding {
        let symboliser = later.symboliser;
        let region = symboliser.run.regions.get(conflict.region.into());
        let offset =
            (conflict.address - region.address) % if conflict.is_local { 1 << GROUP_SHIFT } else { u64::MAX };
        let writes = |access: &RacingAccess<'_>| access.class.writes();
        let sort = if writes(later) && writes(earlier) { "write-write" } else { "read-write" };
        let message = format!("{sort} race on {}", symboliser.element_name_at(region, offset));
        let label = |access: &RacingAccess<'_>| format!("{} by {}", access.verb, access.who);
        let mut finding =
            symboliser.finding(Kind::DataRace, message, later.site, label(later), later.work_item);
        finding.locations.push(earlier.symboliser.location(earlier.site, label(earlier)));
        finding.count = conflict.count;

        let (code, memory) = (symboliser.run.code, memory_of(region));
        let mut barriers =
            code.collectives.iter().filter(|it| matches!(it.op, CollectiveOp::Barrier(_))).peekable();
        let facts = RaceFacts {
            cause: conflict.cause,
            memory,
            is_between_groups: !self.format.are_in_same_group(conflict.earlier, conflict.later),
            are_writes: writes(later) && writes(earlier),
            barriers_lack_flag: barriers.peek().is_some()
                && barriers.all(|it| it.flags.is_some_and(|flags| flags & memory == 0)),
            waits_on_atomics: code
                .accesses
                .iter()
                .any(|it| matches!(it.action, Action::Atomic(_)) && it.info.is_result_used),
            has_legacy_atomics: self.analysis.synchronisation.has_legacy_atomics,
        };
        let (notes, help) = facts.explain();
        finding.notes.extend(notes);
        finding.help = Some(help);
        if conflict.cause == Cause::LegacySynchronisation {
            finding.severity = Severity::Warning;
        }
        finding
    }
}

fn sub_group_note(widest: Scope) -> &'static str {
    match widest {
        Scope::SubGroup => {
            "both are in one sub-group, which need not run in lockstep; for code that is written for warps, \
             `--assume-lockstep` accepts this"
        }
        _ => "these two are in one sub-group, but work-items of different sub-groups race here too",
    }
}
