//! The rules of `docs/findings.md`, with a plain vector clock for each work-item and a comparison of all pairs.

use std::collections::BTreeSet;
use std::ops::Range;

use super::program::*;
use super::trace::{Event, EventKind, FlagAccess};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Clean,
    Warning,
    Error,
}

/// For each work-item and then for each flag, the number of its latest event or write that is known of. The events of a
/// trace are numbered from 1.
type Clock = Vec<usize>;

fn join(clock: &mut Clock, other: &Clock) {
    clock.resize(clock.len().max(other.len()), 0);
    clock.iter_mut().zip(other).for_each(|(time, other)| *time = (*time).max(*other));
}

fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst)
}

fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcqRel | Order::SeqCst)
}

/// The head of a release sequence.
#[derive(Clone)]
struct Release {
    item: usize,
    scope: Scope,
    clock: Clock,
    /// The pattern of OpenCL C 1.2 has no stores, so any store ends its sequence.
    is_legacy: bool,
}

#[derive(Clone, Default)]
struct WorkItem {
    clock: Clock,
    release_fences: Vec<(Spaces, Scope, Clock)>,
    /// The releases that its reads have seen, each with the space of its flag.
    seen: Vec<(Space, Release)>,
    /// For the pattern of OpenCL C 1.2: what its next change of a flag passes on, and what its next barrier does.
    fenced: Option<Clock>,
    received: Clock,
}

/// Happens-before for one address space, with or without the pattern of OpenCL C 1.2.
struct Relation<'a> {
    program: &'a Program,
    space: Space,
    has_legacy_pattern: bool,
    items: Vec<WorkItem>,
    /// For each flag, the release sequences that its latest write is in.
    sequences: Vec<Vec<Release>>,
}

impl Relation<'_> {
    /// The clock of each event's work-item at that event.
    fn clocks(program: &Program, trace: &[Event], space: Space, has_legacy_pattern: bool) -> Vec<Clock> {
        let clock = vec![0; program.items() + program.objects.len()];
        let items = vec![WorkItem { clock, ..WorkItem::default() }; program.items()];
        let sequences = vec![Vec::new(); program.objects.len()];
        let mut relation = Relation { program, space, has_legacy_pattern, items, sequences };
        trace.iter().zip(1..).map(|(event, number)| relation.follow(event, number)).collect()
    }

    fn follow(&mut self, &Event { item, ref kind, .. }: &Event, number: usize) -> Clock {
        self.items[item].clock[item] = number;
        match *kind {
            EventKind::Access(..) => {}
            EventKind::Flag(access) => return self.flag(item, access, number),
            EventKind::Fence(spaces, order, scope) if spaces & self.space as u8 != 0 => {
                let order = if order == Order::Legacy { Order::AcqRel } else { order };
                if acquires(order) {
                    self.acquire_fence(item, spaces, scope);
                }
                if releases(order) {
                    self.release_fence(item, spaces, scope);
                }
            }
            EventKind::Fence(..) => {}
            EventKind::Barrier(ref members, spaces, scope) => self.barrier(members.clone(), spaces, scope),
        }
        self.items[item].clock.clone()
    }

    fn acquire_fence(&mut self, item: usize, spaces: Spaces, scope: Scope) {
        let WorkItem { clock, seen, .. } = &mut self.items[item];
        for (space, release) in seen {
            if spaces & *space as u8 != 0 && self.program.distance(item, release.item) <= scope {
                join(clock, &release.clock);
            }
        }
    }

    fn release_fence(&mut self, item: usize, spaces: Spaces, scope: Scope) {
        let item = &mut self.items[item];
        item.release_fences.push((spaces, scope, item.clock.clone()));
        join(item.fenced.get_or_insert_default(), &item.clock);
    }

    fn barrier(&mut self, members: Range<usize>, spaces: Spaces, scope: Option<Scope>) {
        let (is_named, scope) = (spaces & self.space as u8 != 0, scope.unwrap_or(Scope::WorkItem));
        let (mut shared, mut received, mut fenced) = (Clock::new(), Clock::new(), None);
        for item in members.clone() {
            if is_named && scope > Scope::WorkItem {
                self.acquire_fence(item, spaces, scope);
            }
            let item = &self.items[item];
            join(&mut shared, if is_named { &item.clock } else { &item.received });
            join(&mut received, &item.received);
            item.fenced.iter().for_each(|own| join(fenced.get_or_insert_default(), own));
        }
        for number in members {
            let item = &mut self.items[number];
            join(&mut item.clock, &shared);
            (item.received, item.fenced) = (received.clone(), fenced.clone());
            if is_named && scope > Scope::WorkItem {
                self.release_fence(number, spaces, scope);
            } else if is_named {
                join(item.fenced.get_or_insert_default(), &item.clock);
            }
        }
    }

    fn flag(&mut self, item: usize, access: FlagAccess, number: usize) -> Clock {
        let (program, Atomic { flag, order, scope }) = (self.program, access.atomic);
        let (space, me, sequences) =
            (program.objects[flag].space, &mut self.items[item], &mut self.sequences[flag]);
        let is_own_order = space == self.space || order == Order::SeqCst;
        let is_legacy = self.has_legacy_pattern && order == Order::Legacy;
        let includes = |release: &&Release| program.distance(item, release.item) <= scope.min(release.scope);
        let receive = |me: &mut WorkItem, sequences: &[Release]| {
            for release in sequences.iter().filter(includes).filter(|_| is_legacy && access.is_result_used) {
                join(&mut me.clock, &release.clock);
                join(&mut me.received, &release.clock);
            }
        };
        if access.reads {
            for release in sequences.iter().filter(includes) {
                if acquires(order) && is_own_order {
                    join(&mut me.clock, &release.clock);
                }
                me.seen.push((space, release.clone()));
            }
        } else {
            sequences.retain(|release| release.item == item && !release.is_legacy);
        }
        receive(me, sequences);
        let at_access = me.clock.clone();
        if access.writes {
            let own = (releases(order) && is_own_order).then_some((scope, &me.clock, false));
            let fences = me.release_fences.iter().filter(|it| it.0 & space as u8 != 0);
            let legacy = me.fenced.as_ref().filter(|_| is_legacy).map(|clock| (scope, clock, true));
            for (scope, clock, is_legacy) in
                fences.map(|it| (it.1.min(scope), &it.2, false)).chain(own).chain(legacy)
            {
                let mut clock = clock.clone();
                clock[program.items() + flag] = number;
                sequences.push(Release { item, scope, clock, is_legacy });
            }
            receive(me, sequences);
        }
        at_access
    }
}

/// What an event does to memory.
struct Touch {
    index: usize,
    item: usize,
    object: usize,
    bytes: Range<usize>,
    writes: bool,
    /// The scope of an atomic.
    scope: Option<Scope>,
    /// The byte that a write stores, if it is not atomic.
    value: Option<u8>,
}

impl Touch {
    fn overlaps(&self, other: &Touch) -> bool {
        self.object == other.object
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

fn touch((index, event): (usize, &Event)) -> Option<Touch> {
    let (object, bytes, writes, scope, value) = match event.kind.clone() {
        EventKind::Flag(it) => (it.atomic.flag, 0..4, it.writes, Some(it.atomic.scope), None),
        EventKind::Access(object, bytes, action) => match action {
            Action::Read => (object, bytes, false, None, None),
            Action::Write(value) => (object, bytes, true, None, value),
            Action::Rewrite(_) => (object, bytes, true, None, None),
            Action::AtomicStore(scope) => (object, bytes, true, Some(scope), None),
            Action::FailedSwap => (object, bytes, false, Some(Scope::Device), None),
        },
        EventKind::Fence(..) | EventKind::Barrier(..) => return None,
    };
    Some(Touch { index, item: event.item, object, bytes, writes, scope, value })
}

/// Two steps that race, the lower first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Race {
    pub steps: [usize; 2],
    pub verdict: Verdict,
    /// Whether both write the same value.
    pub is_uniform: bool,
    /// Whether it is a warning that the limits in the manual allow to be missed.
    pub is_optional: bool,
}

pub fn races(program: &Program, trace: &[Event]) -> BTreeSet<Race> {
    let mut races = BTreeSet::new();
    for space in [Space::Global, Space::Local] {
        let [strict, legacy] = [false, true].map(|legacy| Relation::clocks(program, trace, space, legacy));
        let touches: Vec<_> = trace
            .iter()
            .enumerate()
            .filter_map(touch)
            .filter(|it| program.objects[it.object].space == space)
            .collect();
        let is_before = |clocks: &[Clock], a: &Touch, b: &Touch| clocks[b.index][a.item] > a.index;
        for (a, b) in touches.iter().enumerate().flat_map(|(k, b)| touches[..k].iter().map(move |a| (a, b))) {
            let distance = program.distance(a.item, b.item);
            let are_inclusive = a.scope.zip(b.scope).is_some_and(|(a, b)| distance <= a.min(b));
            let are_apart = !a.overlaps(b) || space == Space::Local && distance == Scope::Device;
            let is_earlier_write =
                a.writes && a.scope.is_some() && legacy[b.index][program.items() + a.object] > a.index;
            if are_apart || !(a.writes || b.writes) || are_inclusive || is_earlier_write {
                continue;
            }
            let verdict = match [&strict, &legacy].map(|clocks| is_before(clocks, a, b)) {
                [true, _] => continue,
                [false, true] if distance < Scope::Device => continue,
                [false, true] => Verdict::Warning,
                [false, false] => Verdict::Error,
            };
            let is_overwrite = |c: &Touch| {
                let is_accepted =
                    is_before(&legacy, a, c) && program.distance(a.item, c.item) < Scope::Device;
                c.writes && c.scope.is_none() && c.overlaps(a) && is_accepted && is_before(&strict, c, b)
            };
            let steps = [trace[a.index].step, trace[b.index].step];
            races.insert(Race {
                steps: [steps[0].min(steps[1]), steps[0].max(steps[1])],
                verdict,
                is_uniform: a.value.is_some() && a.value == b.value,
                is_optional: verdict == Verdict::Warning && touches.iter().any(is_overwrite),
            });
        }
    }
    races
}
