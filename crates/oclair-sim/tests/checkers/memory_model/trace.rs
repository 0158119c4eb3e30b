//! Rebuilds, from a launch's log, a sequence of events in which each read of a flag sees what it saw in the launch.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::program::*;

#[derive(Clone)]
pub struct Event {
    pub item: usize,
    pub step: usize,
    pub kind: EventKind,
}

#[derive(Clone)]
pub enum EventKind {
    /// Of some bytes of an object.
    Access(usize, Range<usize>, Action),
    Flag(FlagAccess),
    Fence(Spaces, Order, Scope),
    /// One event for all the work-items that pass it.
    Barrier(Range<usize>, Spaces, Option<Scope>),
}

#[derive(Clone, Copy)]
pub struct FlagAccess {
    pub atomic: Atomic,
    pub reads: bool,
    pub writes: bool,
    pub is_result_used: bool,
    /// The flag's value before it, and whether it adds one to that.
    value: u64,
    raises: bool,
}

fn events_of(program: &Program, item: usize, log: &[[u64; 2]]) -> VecDeque<Event> {
    let (mut events, mut last_read) = (VecDeque::new(), 0);
    for (step, Step { who, operation }) in program.steps.iter().enumerate() {
        if !who.items().any(|it| it == item) {
            continue;
        }
        let mut add = |kind| events.push_back(Event { item, step, kind });
        let [seen, last] = log[step * program.items() + item];
        let earlier = (0..64).filter(|value| seen >> value & 1 == 1);
        let read = |atomic, value| FlagAccess {
            atomic,
            reads: true,
            writes: false,
            is_result_used: true,
            value,
            raises: false,
        };
        let raise = |atomic, value| FlagAccess { writes: true, raises: true, ..read(atomic, value) };
        match *operation {
            Operation::Access(access) if access.ticket.is_none_or(|ticket| ticket == last_read) => {
                let start = (item * access.scale + access.shift) % program.items() * access.bytes;
                let action = match access.action {
                    Action::Write(None) => Action::Write(Some(item as u8)),
                    action => action,
                };
                add(EventKind::Access(access.object, start..start + access.bytes, action));
            }
            Operation::Access(_) | Operation::Delay(_) => {}
            Operation::Fence(spaces, order, scope) => add(EventKind::Fence(spaces, order, scope)),
            Operation::Barrier(of, spaces, scope) => {
                add(EventKind::Barrier(program.around(item, of), spaces, scope))
            }
            Operation::Signal(atomic, signal, value) => add(EventKind::Flag(FlagAccess {
                reads: signal != Signal::Store,
                is_result_used: false,
                ..raise(atomic, value.unwrap_or(last_read + 2) - 1)
            })),
            Operation::Wait(atomic, poll, _) => earlier.chain([last]).for_each(|value| {
                add(EventKind::Flag(FlagAccess { writes: poll == Poll::OrZero, ..read(atomic, value) }))
            }),
            Operation::Ticket(atomic) => {
                add(EventKind::Flag(raise(atomic, last)));
                last_read = last;
            }
            Operation::Lock(atomic, order) => {
                earlier.for_each(|value| add(EventKind::Flag(read(Atomic { order, ..atomic }, value))));
                add(EventKind::Flag(raise(atomic, last)));
                last_read = last;
            }
        }
    }
    events
}

/// `None` if there is no such sequence, in which case the device's atomics or barriers are wrong.
pub fn trace(program: &Program, log: &[[u64; 2]]) -> Option<Vec<Event>> {
    let mut queues: Vec<_> = (0..program.items()).map(|item| events_of(program, item, log)).collect();
    // A flag keeps a value until all that read the value have done so.
    let mut readers = HashMap::<_, usize>::new();
    for event in queues.iter().flatten() {
        if let EventKind::Flag(access) = event.kind {
            *readers.entry((access.atomic.flag, access.value)).or_default() += 1;
        }
    }
    let (mut values, mut trace) = (vec![0; program.objects.len()], Vec::new());
    while queues.iter().any(|queue| !queue.is_empty()) {
        let length = trace.len();
        for item in 0..queues.len() {
            while let Some(event) = queues[item].front().cloned() {
                let mut members = item..item + 1;
                match &event.kind {
                    EventKind::Flag(FlagAccess { atomic, value, raises, .. }) => {
                        let readers = readers.get_mut(&(atomic.flag, *value))?;
                        if values[atomic.flag] != *value || *raises && *readers > 1 {
                            break;
                        }
                        *readers -= 1;
                        values[atomic.flag] += u64::from(*raises);
                    }
                    EventKind::Barrier(all, ..) => members = all.clone(),
                    EventKind::Access(..) | EventKind::Fence(..) => {}
                }
                if !queues[members.clone()]
                    .iter()
                    .all(|it| it.front().is_some_and(|it| it.step == event.step))
                {
                    break;
                }
                queues[members].iter_mut().for_each(|queue| _ = queue.pop_front());
                trace.push(event);
            }
        }
        if trace.len() == length {
            return None;
        }
    }
    Some(trace)
}
