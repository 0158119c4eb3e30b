//! Barrier divergence: every work-item of a group must come to each meeting, through the same calls, in the
//! same turn of each loop, and with the same arguments.
//!
//! Inlining gives each call path its own meeting, and [`count_turns`] makes the turns part of its operands.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::{BinaryOp, Collective, Scalar, Span};
use smallvec::SmallVec;

use crate::describe::{Describer, work_item};
use crate::engine::code::MeetCode;
use crate::engine::machine::Machine;
use crate::engine::mask::Mask;
use crate::engine::observe::{Observer, Watcher};
use crate::engine::registers::Source;
use crate::engine::run::Run;
use crate::graph::{Builder, Emit, Flow, Graph, Loop, Meeting, Op, SiteId, Table, VariableId};
use oclair_report::{Finding, Kind};

/// Gives each meeting one more operand for each loop around it, outermost first: how often that has turned.
/// Runs before SSA form, on tidy loops.
pub fn count_turns(graph: &mut Graph) {
    let flow = Flow::of(graph);
    let meets: Vec<_> =
        graph.nodes_in(&flow).filter(|&node| matches!(graph[node].op, Op::Meet(..))).collect();
    let mut build = Builder { graph: std::mem::replace(graph, Graph::new()), block: Graph::PROLOGUE };
    let mut counters = Table::<Loop, Option<VariableId>>::default();
    for meet in meets {
        let block = build.graph[meet].block;
        for around in flow.loops_around(block).collect::<Vec<_>>().into_iter().rev() {
            let counter = *counters[around].get_or_insert_with(|| {
                let zero = build.bits(Scalar::UInt, 0);
                let counter = build.variable(zero.node);
                build.block = flow.preheader(around);
                build.set(counter, zero.node);
                build.block = flow.latch(around);
                let turns = build.get(counter, Scalar::UInt);
                let next = build.with_constant(BinaryOp::Add, turns, 1);
                build.set(counter, next.node);
                counter
            });
            build.block = block;
            let turns = build.get(counter, Scalar::UInt).node;
            build.graph.blocks[block].nodes.rotate_right(1);
            build.graph.nodes[meet].operands.push(turns);
        }
    }
    *graph = build.graph;
}

/// The first divergence of the lowest group at each place, and how many groups diverged there.
#[derive(Default)]
pub struct Barriers(Mutex<BTreeMap<Span, (Divergence, u64)>>);

/// Work-items of one group that came to one meeting with equal operands.
#[derive(Clone)]
struct Arrival {
    meeting: Meeting,
    site: SiteId,
    /// Its position in the code, which is the order in which a whole batch would come to the meetings.
    order: usize,
    operands: SmallVec<[u64; 8]>,
    items: Vec<usize>,
}

impl Arrival {
    fn turns(&self) -> &[u64] {
        &self.operands[self.meeting.arguments()..]
    }
}

struct Divergence {
    run: usize,
    group: [u32; 3],
    arrived: Arrival,
    /// The lowest work-item that did not come, and the meeting that it came to next.
    absent: usize,
    instead: Option<Arrival>,
}

impl Observer for Barriers {
    fn watcher<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn Watcher + 'a>> {
        let stride = run.code.layout.group_stride;
        let lanes = |group: usize| Mask::first((group + 1) * stride) - Mask::first(group * stride);
        let groups = (0..run.code.layout.groups_per_pack)
            .map(|it| Group { lanes: lanes(it), arrivals: Vec::new(), divergence: None })
            .collect();
        (run.code.layout.group_size > 1)
            .then(|| Box::new(Roll { barriers: self, groups, is_pending: false, unanimous: None }) as _)
    }
}

/// Takes the roll at each meeting.
struct Roll<'a> {
    barriers: &'a Barriers,
    groups: Vec<Group>,
    /// Whether any group has arrivals.
    is_pending: bool,
    /// While only whole batches have arrived, all alike: their arrival without its items, and the batches.
    unanimous: Option<(Arrival, Vec<usize>)>,
}

struct Group {
    /// Its lanes in a batch, and any padding.
    lanes: Mask,
    arrivals: Vec<Arrival>,
    /// Once a group has diverged, what it does next means little.
    divergence: Option<Divergence>,
}

impl Watcher for Roll<'_> {
    fn meet(&mut self, machine: &Machine<'_>, meet: &MeetCode) {
        let arrival = |lane: usize| Arrival {
            meeting: meet.meeting,
            site: meet.site,
            order: meet.index,
            operands: meet.operands.iter().map(|&operand| machine.registers.get(operand, lane)).collect(),
            items: Vec::new(),
        };
        if meet.meeting == Meeting::Barrier(Collective::SubGroup) {
            return self.call_sub_groups(machine, arrival);
        }
        let is_whole = machine.active == machine.starting_lanes
            && meet.operands.iter().all(|it| matches!(it, Source::Scalar(_)));
        if is_whole && !self.is_pending {
            if machine.is_alone {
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
            let agree = |&operand: &Source| {
                machine.registers.first_value(operand, lanes).is_none_or(|(_, same)| same == lanes)
            };
            let is_all_here = machine.is_alone
                && lanes == machine.starting_lanes & group.lanes
                && meet.operands.iter().all(agree);
            if !is_all_here || group.divergence.is_some() {
                lanes.lanes().for_each(|lane| {
                    group.add(arrival(lane), machine.code.layout.locate(machine.batch, lane).1)
                });
                self.is_pending |= !lanes.is_empty();
            }
        }
    }

    fn release(&mut self, machine: &Machine<'_>) {
        let layout = &machine.code.layout;
        if let Some((arrival, batches)) =
            self.unanimous.take().filter(|(_, batches)| batches.len() < layout.batches_per_pack)
        {
            self.is_pending = true;
            for batch in batches {
                machine.code.present[batch]
                    .lanes()
                    .for_each(|lane| self.groups[0].add(arrival.clone(), layout.locate(batch, lane).1));
            }
        }
        if self.is_pending {
            self.groups.iter_mut().enumerate().for_each(|(number, group)| group.call_roll(machine, number));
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

impl Roll<'_> {
    /// A sub-group lies in one batch and so arrives at once, unless work-items run one at a time or the batch
    /// has split. Then it is not checked.
    fn call_sub_groups(&mut self, machine: &Machine<'_>, arrival: impl Fn(usize) -> Arrival) {
        let (layout, width) = (&machine.code.layout, machine.code.shape.sub_group_size as usize);
        let missing = machine.starting_lanes - machine.active;
        for lane in missing.lanes().filter(|_| !machine.has_split) {
            let (number, absent) = layout.locate(machine.batch, lane);
            let first = lane - absent % width;
            let came = machine.active
                & self.groups[number].lanes
                & (Mask::first(first + width) - Mask::first(first));
            if let (Some(lane), None) = (came.lanes().next(), &self.groups[number].divergence) {
                let items = came.lanes().map(|lane| layout.locate(machine.batch, lane).1).collect();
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
        // A few different ones are enough to word the finding, however many there are.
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

    fn call_roll(&mut self, machine: &Machine<'_>, number: usize) {
        let (mut arrivals, size) = (std::mem::take(&mut self.arrivals), machine.code.layout.group_size);
        let earliest = arrivals.iter().enumerate().min_by(|(_, a), (_, b)| {
            let turns = if a.turns().len() == b.turns().len() {
                a.turns().cmp(b.turns())
            } else {
                std::cmp::Ordering::Equal
            };
            turns.then(a.order.cmp(&b.order)).then(a.items.iter().min().cmp(&b.items.iter().min()))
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

impl Barriers {
    pub fn findings(self, describers: &[Describer<'_>]) -> Vec<Finding> {
        let found = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        found
            .into_values()
            .map(|(divergence, count)| divergence.finding(&describers[divergence.run], count))
            .collect()
    }
}

impl Divergence {
    fn finding(&self, describer: &Describer<'_>, count: u64) -> Finding {
        let Divergence { group, arrived, instead, .. } = self;
        let (kind, what) = match arrived.meeting {
            Meeting::Barrier(_) => (Kind::BarrierDivergence, "barrier"),
            Meeting::Copy => (Kind::AsyncCopy, "copy"),
            Meeting::Wait => (Kind::AsyncCopy, "wait"),
        };
        let (run, absent) = (describer.run, work_item(describer.run.global_id(*group, self.absent)));
        let span = |arrival: &Arrival| run.code.sites[arrival.site].span;
        let differs = instead
            .as_ref()
            .is_some_and(|other| other.site == arrived.site && other.turns() == arrived.turns());
        let (came, whole, width) =
            (arrived.items.len(), run.code.layout.group_size, run.code.shape.sub_group_size as usize);
        let is_sub_group = arrived.meeting == Meeting::Barrier(Collective::SubGroup);
        let (team, size) = if is_sub_group {
            ("sub-group", width.min(whole - self.absent / width * width))
        } else {
            ("work-group", whole)
        };
        let (message, label) = match differs {
            true => (
                format!("the work-items of a group pass different arguments to this {what}"),
                format!("{came} of {size} work-items agree"),
            ),
            false => (
                format!("only part of a {team} reaches this {what}"),
                format!("reached by {came} of {size} work-items"),
            ),
        };
        let mut finding =
            describer.finding(kind, message, arrived.site, label, run.global_id(*group, arrived.items[0]));
        finding.count = count;
        finding.notes.push(match instead {
            _ if differs => format!("{absent} passes other arguments"),
            _ if is_sub_group => format!("{absent} does not reach it with them"),
            None => format!("{absent} ends without reaching it"),
            Some(other) if other.site == arrived.site => {
                format!("{absent} reaches it in another turn of a loop")
            }
            Some(other) if span(other) == span(arrived) => {
                format!("{absent} reaches it through other calls: {}", describer.calls(other.site).join(", "))
            }
            Some(other) => format!("{absent} goes to {} instead", describer.position(other.site)),
        });
        finding.help = Some(format!(
            "every work-item of a {team} must reach the same {what}, equally often and with the same arguments"
        ));
        finding
    }
}
