//! Barrier divergence. Every work-item of a group must reach each collective (a barrier, a group copy or a
//! wait) through the same calls, in the same loop iteration and with the same arguments.
//!
//! Inlining gives each call path its own collective, and a pass appends the iteration numbers to its
//! operands.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::{Collective, Span};
use oclair_mir::ssa::{CollectiveOp, SiteId};
use oclair_report::{Finding, Kind};
use smallvec::SmallVec;

use crate::diagnostics::{Symboliser, work_item};
use crate::interpreter::code::CollectiveCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::Mask;
use crate::interpreter::observe::{Observer, PackObserver};
use crate::interpreter::registers::Operand;
use crate::interpreter::run::Run;
use crate::interpreter::stopwatch::Activity;

/// For each source location: the first divergence of the lowest group, and how many groups diverged there.
#[derive(Default)]
pub struct BarrierChecker(Mutex<BTreeMap<Span, (Divergence, u64)>>);

/// The work-items of one group that reached one collective with equal operands.
#[derive(Clone)]
struct Arrival {
    op: CollectiveOp,
    site: SiteId,
    /// The collective's index in the code, which is the order in which a converged batch would reach them.
    order: usize,
    operands: SmallVec<[u64; 8]>,
    items: Vec<usize>,
}

impl Arrival {
    fn iterations(&self) -> &[u64] {
        &self.operands[self.op.arguments()..]
    }
}

struct Divergence {
    run: usize,
    group: [u32; 3],
    arrived: Arrival,
    /// The lowest work-item that did not arrive, and the collective that it reached next.
    absent: usize,
    instead: Option<Arrival>,
}

impl Observer for BarrierChecker {
    fn activity(&self) -> Option<Activity> {
        Some(Activity::Barriers)
    }

    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        let stride = run.code.layout.group_stride;
        let lanes = |group: usize| Mask::first((group + 1) * stride) - Mask::first(group * stride);
        let groups = (0..run.code.layout.groups_per_pack)
            .map(|it| Group { lanes: lanes(it), arrivals: Vec::new(), divergence: None })
            .collect();
        (run.code.layout.group_size > 1).then(|| {
            Box::new(ArrivalTracker { barriers: self, groups, is_pending: false, unanimous: None }) as _
        })
    }
}

/// Tracks which work-items of a pack arrive at each collective.
struct ArrivalTracker<'a> {
    barriers: &'a BarrierChecker,
    groups: Vec<Group>,
    /// Whether any group has arrivals.
    is_pending: bool,
    /// The fast path, while only whole batches have arrived, all alike: their arrival without items, and the
    /// batches.
    unanimous: Option<(Arrival, Vec<usize>)>,
}

struct Group {
    /// Its lanes in a batch, and any padding.
    lanes: Mask,
    arrivals: Vec<Arrival>,
    /// Only the first divergence counts, since later ones follow from it.
    divergence: Option<Divergence>,
}

impl PackObserver for ArrivalTracker<'_> {
    fn collective(&mut self, machine: &Machine<'_>, collective: &CollectiveCode) {
        let arrival = |lane: usize| Arrival {
            op: collective.op,
            site: collective.site,
            order: collective.index,
            operands: collective
                .operands
                .iter()
                .map(|&operand| machine.registers.get(operand, lane))
                .collect(),
            items: Vec::new(),
        };
        if collective.op == CollectiveOp::Barrier(Collective::SubGroup) {
            return self.check_sub_groups(machine, arrival);
        }
        let is_whole = machine.active == machine.starting_lanes
            && collective.operands.iter().all(|it| matches!(it, Operand::Scalar(_)));
        if is_whole && !self.is_pending {
            if machine.is_only_batch {
                return;
            }
            let own = arrival(0);
            let (known, batches) = self.unanimous.get_or_insert_with(|| (own.clone(), Vec::new()));
            if (known.order, &known.operands) == (own.order, &own.operands) {
                return batches.push(machine.batch);
            }
        }
        for group in &mut self.groups {
            let lanes = machine.active & group.lanes;
            let agree = |&operand: &Operand| {
                machine.registers.first_value(operand, lanes).is_none_or(|(_, same)| same == lanes)
            };
            let is_all_here = machine.is_only_batch
                && lanes == machine.starting_lanes & group.lanes
                && collective.operands.iter().all(agree);
            if !is_all_here || group.divergence.is_some() {
                lanes.lanes().for_each(|lane| {
                    group.add(arrival(lane), machine.code.layout.locate(machine.batch, lane).1)
                });
                self.is_pending |= !lanes.is_empty();
            }
        }
    }

    fn barrier_complete(&mut self, machine: &Machine<'_>) {
        let layout = &machine.code.layout;
        if let Some((arrival, batches)) =
            self.unanimous.take().filter(|(_, batches)| batches.len() < layout.batches_per_pack)
        {
            self.is_pending = true;
            for batch in batches {
                machine.code.occupied_lanes[batch]
                    .lanes()
                    .for_each(|lane| self.groups[0].add(arrival.clone(), layout.locate(batch, lane).1));
            }
        }
        if self.is_pending {
            self.groups
                .iter_mut()
                .enumerate()
                .for_each(|(number, group)| group.check_arrivals(machine, number));
            self.is_pending = self.groups.iter().any(|group| group.divergence.is_some());
        }
    }

    fn end(&mut self, machine: &Machine<'_>) {
        if !std::mem::take(&mut self.is_pending) {
            return;
        }
        let mut found = self.barriers.0.lock().unwrap_or_else(PoisonError::into_inner);
        for divergence in self.groups.iter_mut().filter_map(|group| group.divergence.take()) {
            let span = machine.code.sites[divergence.arrived.site].span;
            let (lowest, count) = match found.remove(&span) {
                Some((known, count)) => (
                    std::cmp::min_by_key(known, divergence, |it| [2, 1, 0].map(|axis| it.group[axis])),
                    count,
                ),
                None => (divergence, 0),
            };
            found.insert(span, (lowest, count + 1));
        }
    }
}

impl ArrivalTracker<'_> {
    /// A sub-group lies in one batch and so arrives at once, unless work-items run one at a time or the batch
    /// has split. Then it is not checked.
    fn check_sub_groups(&mut self, machine: &Machine<'_>, arrival: impl Fn(usize) -> Arrival) {
        let (layout, width) = (&machine.code.layout, machine.code.key.mir.sub_group_size as usize);
        let missing = machine.starting_lanes - machine.active;
        for lane in missing.lanes().filter(|_| !machine.has_split) {
            let (number, absent) = layout.locate(machine.batch, lane);
            let first = lane - absent % width;
            let present = machine.active
                & self.groups[number].lanes
                & (Mask::first(first + width) - Mask::first(first));
            if let (Some(lane), None) = (present.lanes().next(), &self.groups[number].divergence) {
                let items = present.lanes().map(|lane| layout.locate(machine.batch, lane).1).collect();
                let (run, group, arrived) =
                    (machine.run.number, machine.group_id(number), Arrival { items, ..arrival(lane) });
                self.groups[number].divergence =
                    Some(Divergence { run, group, arrived, absent, instead: None });
                self.is_pending = true;
            }
        }
    }
}

impl Group {
    fn add(&mut self, mut arrival: Arrival, item: usize) {
        // A few distinct arrivals are enough to describe the divergence.
        const MAX_KINDS: usize = 8;
        let kinds = self.arrivals.len();
        match self
            .arrivals
            .iter_mut()
            .find(|known| (known.order, &known.operands) == (arrival.order, &arrival.operands))
        {
            Some(known) => known.items.push(item),
            None if kinds < MAX_KINDS || self.divergence.as_ref().is_some_and(|it| it.absent == item) => {
                arrival.items.push(item);
                self.arrivals.push(arrival);
            }
            None => {}
        }
    }

    fn check_arrivals(&mut self, machine: &Machine<'_>, number: usize) {
        let (mut arrivals, size) = (std::mem::take(&mut self.arrivals), machine.code.layout.group_size);
        let earliest = arrivals.iter().enumerate().min_by(|(_, a), (_, b)| {
            let iterations = if a.iterations().len() == b.iterations().len() {
                a.iterations().cmp(b.iterations())
            } else {
                std::cmp::Ordering::Equal
            };
            iterations.then(a.order.cmp(&b.order)).then(a.items.iter().min().cmp(&b.items.iter().min()))
        });
        if let Some((position, _)) =
            earliest.filter(|(_, arrival)| self.divergence.is_none() && arrival.items.len() < size)
        {
            let mut arrived = arrivals.swap_remove(position);
            arrived.items.sort_unstable();
            let absent =
                arrived.items.iter().zip(0..).take_while(|&(&item, position)| item == position).count();
            self.divergence = Some(Divergence {
                run: machine.run.number,
                group: machine.group_id(number),
                arrived,
                absent,
                instead: None,
            });
        }
        if let Some(divergence) = self.divergence.as_mut().filter(|it| it.instead.is_none()) {
            divergence.instead =
                arrivals.into_iter().find(|arrival| arrival.items.contains(&divergence.absent));
        }
    }
}

impl BarrierChecker {
    pub fn findings(self, symbolisers: &[Symboliser<'_>]) -> Vec<Finding> {
        let found = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        found
            .into_values()
            .map(|(divergence, count)| divergence.finding(&symbolisers[divergence.run], count))
            .collect()
    }
}

impl Divergence {
    fn finding(&self, symboliser: &Symboliser<'_>, count: u64) -> Finding {
        let Divergence { group, arrived, instead, .. } = self;
        let (kind, what) = match arrived.op {
            CollectiveOp::Barrier(_) => (Kind::BarrierDivergence, "barrier"),
            CollectiveOp::AsyncCopy => (Kind::AsyncCopy, "copy"),
            CollectiveOp::WaitEvent => (Kind::AsyncCopy, "wait"),
        };
        let (run, absent) = (symboliser.run, work_item(symboliser.run.global_id(*group, self.absent)));
        let span = |arrival: &Arrival| run.code.sites[arrival.site].span;
        let differs = instead
            .as_ref()
            .is_some_and(|other| other.site == arrived.site && other.iterations() == arrived.iterations());
        let (present, whole, width) =
            (arrived.items.len(), run.code.layout.group_size, run.code.key.mir.sub_group_size as usize);
        let is_sub_group = arrived.op == CollectiveOp::Barrier(Collective::SubGroup);
        let (scope, size) = if is_sub_group {
            ("sub-group", width.min(whole - self.absent / width * width))
        } else {
            ("work-group", whole)
        };
        let (message, label) = match differs {
            true => (
                format!("the work-items of a group pass different arguments to this {what}"),
                format!("{present} of {size} work-items agree"),
            ),
            false => (
                format!("only part of a {scope} reaches this {what}"),
                format!("reached by {present} of {size} work-items"),
            ),
        };
        let mut finding =
            symboliser.finding(kind, message, arrived.site, label, run.global_id(*group, arrived.items[0]));
        finding.count = count;
        finding.notes.push(match instead {
            _ if differs => format!("{absent} passes other arguments"),
            _ if is_sub_group => format!("{absent} does not reach it with them"),
            None => format!("{absent} ends without reaching it"),
            Some(other) if other.site == arrived.site => {
                format!("{absent} reaches it in another iteration of a loop")
            }
            Some(other) if span(other) == span(arrived) => {
                format!(
                    "{absent} reaches it through other calls: {}",
                    symboliser.calls(other.site).join(", ")
                )
            }
            Some(other) => format!("{absent} goes to {} instead", symboliser.position(other.site)),
        });
        finding.help = Some(format!(
            "every work-item of a {scope} must reach the same {what}, equally often and with the same arguments"
        ));
        finding
    }
}
