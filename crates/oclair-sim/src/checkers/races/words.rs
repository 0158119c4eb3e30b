//! Puts conflicts into words: one finding for each set of places that race with each other.

use oclair_ir::{Span, fence};
use oclair_mir::ssa::{CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};

use super::plan::{Class, Site};
use super::shadow::Conflict;
use super::stamp::Stamp;
use super::watch::GROUP_SHIFT;
use super::{Races, lock};
use crate::checkers::follow_on::{Causes, Suspect};
use crate::diagnostics::{Describer, work_item};
use crate::interpreter::code::Action;

/// One of the two accesses of a conflict.
struct Party<'d> {
    describer: &'d Describer<'d>,
    site: SiteId,
    span: Span,
    class: Class,
    verb: &'static str,
    work_item: [u64; 3],
    who: String,
}

impl Races<'_> {
    pub fn suspects(self, describers: &[Describer<'_>], causes: &mut Causes) -> Vec<Suspect> {
        let mut conflicts: Vec<_> = self.close_logs().drain().chain(lock(&self.local).drain()).collect();
        conflicts.retain(|it| !(causes.is_out_of_step && self.format.are_of_one_group(it.earlier, it.later)));
        if self.plan.has_handoffs && conflicts.iter().any(|it| self.breaks_hand_off(it)) {
            conflicts.retain(|it| self.breaks_hand_off(it));
        }
        conflicts.sort_unstable_by_key(|it| it.rank(&self.format));

        let mut races: Vec<Suspect> = Vec::new();
        for conflict in conflicts {
            let parties = [conflict.later, conflict.earlier].map(|stamp| self.party(describers, stamp));
            let object = parties[0].describer.run.regions.get(conflict.region.into()).object;
            causes.spoilt.push((object, parties.each_ref().map(|party| party.span)));
            let is_linked =
                |race: &&mut Suspect| parties.iter().any(|party| race.spans.contains(&party.span));
            let Some(Suspect { finding: Some(finding), spans, .. }) = races.iter_mut().find(is_linked) else {
                races.push(Suspect {
                    finding: Some(self.finding(&conflict, &parties)),
                    spans: parties.iter().map(|party| party.span).collect(),
                    spoils: true,
                    hangs_on_values: parties.iter().all(|party| party.class == Class::Write),
                });
                continue;
            };
            finding.count += conflict.count;
            for party in &parties {
                if !spans.contains(&party.span) {
                    spans.push(party.span);
                    let label = format!("also {} here", party.verb);
                    finding.locations.push(party.describer.location(party.site, label));
                }
            }
        }
        races
    }

    /// Whether a plain write hits a lock or a flag. Then the races on the data that it guards follow from that.
    fn breaks_hand_off(&self, conflict: &Conflict) -> bool {
        let sites =
            [conflict.earlier, conflict.later].map(|it| &self.plan.sites[self.format.site.get(it) as usize]);
        let is_looked_at = |site: &&Site| {
            let code = &self.runs[site.run].code.accesses[site.index];
            matches!(code.action, Action::Atomic(_)) && code.info.is_used
        };
        sites.iter().any(|site| site.class == Class::Write) && sites.iter().any(is_looked_at)
    }

    fn party<'d>(&self, describers: &'d [Describer<'d>], stamp: Stamp) -> Party<'d> {
        let (format, site) = (&self.format, &self.plan.sites[self.format.site.get(stamp) as usize]);
        let describer = &describers[site.run];
        let (run, code) = (describer.run, &describer.run.code.accesses[site.index]);
        let (linear, [width, height, _]) = (format.group.get(stamp).saturating_sub(1), run.range.groups());
        let group = [linear % width, linear / width % height, linear / width / height].map(|id| id as u32);
        let id =
            run.global_id(group, if format.is_copy(stamp) { 0 } else { format.item.get(stamp) as usize });
        let verb = match (&code.action, site.class) {
            (Action::Atomic(_), Class::AtomicRead) => "read atomically",
            (Action::Atomic(_), _) => "changed atomically",
            (Action::Store, _) => "written",
            (Action::Load, _) => "read",
        };
        let who = if format.is_copy(stamp) {
            format!("the copy of the group of {}", work_item(id))
        } else {
            work_item(id)
        };
        Party {
            describer,
            site: code.access.site,
            span: run.code.sites[code.access.site].span,
            class: site.class,
            verb,
            work_item: id,
            who,
        }
    }

    fn finding(&self, conflict: &Conflict, [later, earlier]: &[Party<'_>; 2]) -> Finding {
        let describer = later.describer;
        let region = describer.run.regions.get(conflict.region.into());
        let offset =
            (conflict.address - region.address) % if conflict.is_local { 1 << GROUP_SHIFT } else { u64::MAX };
        let writes = |party: &Party<'_>| party.class.writes();
        let sort = if writes(later) && writes(earlier) { "write-write" } else { "read-write" };
        let message = format!("{sort} race on {}", describer.element_at(region, offset));
        let label = |party: &Party<'_>| format!("{} by {}", party.verb, party.who);
        let mut finding =
            describer.finding(Kind::DataRace, message, later.site, label(later), later.work_item);
        finding.locations.push(earlier.describer.location(earlier.site, label(earlier)));
        finding.count = conflict.count;

        let (flag, name) = if conflict.is_local {
            (fence::LOCAL, "CLK_LOCAL_MEM_FENCE")
        } else {
            (fence::GLOBAL, "CLK_GLOBAL_MEM_FENCE")
        };
        let mut barriers = describer
            .run
            .code
            .collectives
            .iter()
            .filter(|meet| matches!(meet.collective, CollectiveOp::Barrier(_)));
        let (why, help) = if !self.format.are_of_one_group(conflict.earlier, conflict.later) {
            let help =
                "use atomics for both accesses, give each group its own data, or split the kernel in two";
            ("they are in different work-groups, which no barrier can order".into(), help.into())
        } else if writes(later) && writes(earlier) {
            (
                format!("they are in one work-group, with no `barrier({name})` between the accesses"),
                "use atomics, let one work-item write, or put a barrier between them".into(),
            )
        } else if barriers.clone().count() > 0
            && barriers.all(|meet| meet.flags.is_some_and(|flags| flags & flag == 0))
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
        let has_atomics = describer
            .run
            .code
            .accesses
            .iter()
            .any(|code| matches!(code.action, Action::Atomic(_)) && code.info.is_used);
        if has_atomics {
            finding.notes.push(format!(
                "an atomic hands over only the accesses before a `mem_fence({name})` or a barrier"
            ));
        }
        finding.help = Some(help);
        finding
    }
}
