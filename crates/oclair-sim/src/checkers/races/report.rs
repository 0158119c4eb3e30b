//! Turns conflicts into findings: one for each set of source locations that race with each other.

use oclair_ir::{Span, fence};
use oclair_mir::ssa::{CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};

use super::epoch::Epoch;
use super::observer::GROUP_SHIFT;
use super::shadow::Conflict;
use super::static_analysis::AccessSite;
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

impl RaceChecker<'_> {
    pub fn candidates(self, symbolisers: &[Symboliser<'_>], causes: &mut RootCauses) -> Vec<Candidate> {
        let mut conflicts: Vec<_> = self.close_logs().drain().chain(lock(&self.local).drain()).collect();
        conflicts.retain(|it| {
            !(causes.has_collective_misuse && self.format.are_in_same_group(it.earlier, it.later))
        });
        if self.analysis.has_release_acquire && conflicts.iter().any(|it| self.overwrites_sync_variable(it)) {
            conflicts.retain(|it| self.overwrites_sync_variable(it));
        }
        conflicts.sort_unstable_by_key(|it| it.rank(&self.format));

        let mut candidates: Vec<Candidate> = Vec::new();
        for conflict in conflicts {
            let accesses = [conflict.later, conflict.earlier].map(|epoch| self.access(symbolisers, epoch));
            let object = accesses[0].symboliser.run.regions.get(conflict.region.into()).object;
            causes.corrupted.push((object, accesses.each_ref().map(|access| access.span)));
            let is_linked =
                |race: &&mut Candidate| accesses.iter().any(|access| race.spans.contains(&access.span));
            let Some(Candidate { finding: Some(finding), spans, .. }) = candidates.iter_mut().find(is_linked)
            else {
                candidates.push(Candidate {
                    finding: Some(self.finding(&conflict, &accesses)),
                    spans: accesses.iter().map(|access| access.span).collect(),
                    corrupts: true,
                    depends_on_values: accesses.iter().all(|access| access.class == AccessClass::Write),
                });
                continue;
            };
            finding.count += conflict.count;
            for access in &accesses {
                if !spans.contains(&access.span) {
                    spans.push(access.span);
                    let label = format!("also {} here", access.verb);
                    finding.locations.push(access.symboliser.location(access.site, label));
                }
            }
        }
        candidates
    }

    /// Whether a non-atomic write races with a lock or a flag. Races on the data that it guards are then only
    /// symptoms.
    fn overwrites_sync_variable(&self, conflict: &Conflict) -> bool {
        let sites = [conflict.earlier, conflict.later]
            .map(|it| &self.analysis.sites[self.format.site.get(it) as usize]);
        let is_acquire = |site: &&AccessSite| {
            let code = &self.runs[site.run].code.accesses[site.index];
            matches!(code.action, Action::Atomic(_)) && code.info.is_result_used
        };
        sites.iter().any(|site| site.class == AccessClass::Write) && sites.iter().any(is_acquire)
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

        let (flag, name) = if conflict.is_local {
            (fence::LOCAL, "CLK_LOCAL_MEM_FENCE")
        } else {
            (fence::GLOBAL, "CLK_GLOBAL_MEM_FENCE")
        };
        let mut barriers = symboliser
            .run
            .code
            .collectives
            .iter()
            .filter(|collective| matches!(collective.op, CollectiveOp::Barrier(_)));
        let (why, help) = if !self.format.are_in_same_group(conflict.earlier, conflict.later) {
            let help =
                "use atomics for both accesses, give each group its own data, or split the kernel in two";
            ("they are in different work-groups, which no barrier can order".into(), help.into())
        } else if writes(later) && writes(earlier) {
            (
                format!("they are in one work-group, with no `barrier({name})` between the accesses"),
                "use atomics, let one work-item write, or put a barrier between them".into(),
            )
        } else if barriers.clone().count() > 0
            && barriers.all(|collective| collective.flags.is_some_and(|flags| flags & flag == 0))
        {
            (
                format!("they are in one work-group, but no barrier of the kernel has `{name}`"),
                format!("add `{name}` to the barrier's flags"),
            )
        } else {
            (
                format!("they are in one work-group, with no `barrier({name})` between the accesses"),
                "put a barrier between them".into(),
            )
        };
        finding.notes.push(why);
        let has_atomics = symboliser
            .run
            .code
            .accesses
            .iter()
            .any(|code| matches!(code.action, Action::Atomic(_)) && code.info.is_result_used);
        if has_atomics {
            finding.notes.push(format!(
                "an atomic releases only the accesses before a `mem_fence({name})` or a barrier"
            ));
        }
        finding.help = Some(help);
        finding
    }
}
