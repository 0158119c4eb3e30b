//! Makes programs from the usual ways to synchronise. Each part of one is mostly right, and now and then too weak.
//!
//! Doing the steps one after another is always a legal schedule, so no program deadlocks.

use fastrand::Rng;

use super::program::*;

const BOTH: Spaces = Space::Global as u8 | Space::Local as u8;

pub fn program(random: &mut Rng) -> Program {
    let [groups, size] =
        *random.choice(&[[1, 40], [2, 1], [2, 6], [2, 20], [3, 5], [3, 16], [4, 2], [4, 9]]).unwrap();
    let sub_group_size = *random.choice(&[2, 4, 8, 32]).unwrap();
    let program = Program { groups, size, sub_group_size, objects: Vec::new(), steps: Vec::new() };
    // Without atomics and fences, the checker takes its other, faster way.
    let has_only_barriers = random.u8(..6) == 0;
    let mut generator =
        Generator { random, program, reach: Scope::Device, data: 0, is_legacy: false, is_mixed: false };
    for _ in 0..generator.random.u8(1..4) {
        generator.start_pattern();
        match generator.random.u8(..8) {
            _ if has_only_barriers => generator.phases(false),
            0 => generator.phases(true),
            1 | 2 => generator.lock(),
            3 | 4 => generator.tickets(),
            _ => generator.chain(),
        }
    }
    generator.program
}

struct Generator<'a> {
    random: &'a mut Rng,
    program: Program,
    /// Of the current pattern: the scope that its work-items share, the object that it protects, and its kind of atomics.
    reach: Scope,
    data: usize,
    is_legacy: bool,
    /// Whether each signal and wait picks that kind anew.
    is_mixed: bool,
}

fn only(item: usize) -> Who {
    Who(item..item + 1, 1)
}

impl Generator<'_> {
    fn pick<T: Copy, const N: usize>(&mut self, all: [T; N]) -> T {
        all[self.random.usize(..N)]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn add(&mut self, who: &Who, operation: Operation) {
        self.program.steps.push(Step { who: who.clone(), operation });
    }

    fn start_pattern(&mut self) {
        self.reach =
            self.pick([Scope::SubGroup, Scope::WorkGroup, Scope::Device, Scope::Device, Scope::Device]);
        self.is_legacy = self.one_in(if self.reach == Scope::Device { 2 } else { 3 });
        self.is_mixed = self.reach == Scope::Device && self.one_in(5);
        self.data = self.object(false);
    }

    fn object(&mut self, is_flag: bool) -> usize {
        let space =
            if self.reach < Scope::Device && self.random.bool() { Space::Local } else { Space::Global };
        self.program.objects.push(Object { space, is_flag });
        self.program.objects.len() - 1
    }

    fn team(&mut self) -> std::ops::Range<usize> {
        self.program.around(self.random.usize(..self.program.items()), self.reach)
    }

    /// A few work-items of the pattern's reach.
    fn few(&mut self) -> Who {
        let team = self.team();
        let period = team.len().div_ceil(self.random.usize(2..7));
        Who(team.start + self.random.usize(..period)..team.end, period)
    }

    /// A scope that is too narrow once in so many times.
    fn scope(&mut self, rarity: u8) -> Scope {
        let any = self.pick([Scope::SubGroup, Scope::WorkGroup, Scope::Device]);
        if self.one_in(rarity) { any } else { any.max(self.reach) }
    }

    fn spaces(&mut self) -> Spaces {
        let data = self.program.objects[self.data].space as u8;
        self.pick([BOTH, BOTH, BOTH, BOTH, data, data, BOTH - data])
    }

    fn atomic<const N: usize>(&mut self, flag: usize, orders: [Order; N]) -> Atomic {
        match self.is_legacy {
            true => Atomic { flag, order: Order::Legacy, scope: Scope::Device },
            false => Atomic { flag, order: self.pick(orders), scope: self.scope(16) },
        }
    }

    fn update(&mut self, flag: usize) -> Atomic {
        use Order::*;
        self.atomic(flag, [Relaxed, Relaxed, Acquire, Release, AcqRel, AcqRel, SeqCst])
    }

    /// Usually a fence of the order that is wanted, unless an atomic of the order `own` makes it needless.
    fn fence(&mut self, who: &Who, wanted: Order, own: Order) {
        let is_needed = match own {
            Order::Legacy => wanted == Order::Release || self.random.bool(),
            _ => ![wanted, Order::AcqRel, Order::SeqCst].contains(&own),
        };
        if is_needed != self.one_in(5) {
            let any = self.pick([Order::Relaxed, Order::Acquire, Order::Release, Order::Legacy]);
            let order = self.pick([wanted, wanted, wanted, Order::AcqRel, Order::SeqCst, any]);
            let order = if self.is_legacy && !self.one_in(3) { Order::Legacy } else { order };
            let scope = if order == Order::Legacy { Scope::WorkGroup } else { self.scope(4) };
            let spaces = self.spaces();
            self.add(who, Operation::Fence(spaces, order, scope));
        }
    }

    fn barrier(&mut self, of: Scope, item: usize) {
        let wider =
            if of == Scope::SubGroup { self.pick([Scope::WorkGroup, Scope::Device]) } else { Scope::Device };
        let (spaces, scope) = (self.spaces(), self.one_in(4).then_some(wider));
        let who = self.pick([of, Scope::Device]);
        self.add(&Who(self.program.around(item, who), 1), Operation::Barrier(of, spaces, scope));
    }

    fn delay(&mut self, who: &Who) {
        if self.one_in(4) {
            let delay = self.pick([Delay::Volatile, Delay::Volatile, Delay::Load, Delay::FailedSwap]);
            let everyone = Who(0..self.program.items(), 1);
            let who = if self.random.bool() { who } else { &everyone };
            self.add(who, Operation::Delay(delay));
        }
    }

    fn random_access(&mut self, scale: usize, shift: usize) -> Access {
        // An atomic read of an atomic store could synchronise without a trace in the log, so an object has only one of them.
        let atomic =
            if self.data.is_multiple_of(2) { Action::AtomicStore(self.scope(2)) } else { Action::FailedSwap };
        let [own, same] = [None, Some(200)].map(Action::Write);
        let action = self.pick([Action::Read, Action::Read, own, own, own, same, atomic]);
        let bytes = if action == atomic || !self.one_in(12) { 4 } else { self.pick([1, 2, 8]) };
        Access { object: self.data, action, bytes, scale, shift, is_repeated: self.one_in(6), ticket: None }
    }

    fn access(&mut self, who: &Who, scale: usize, shift: usize) {
        self.delay(who);
        let access = self.random_access(scale, shift);
        self.add(who, Operation::Access(access));
    }

    /// Perhaps an access by any work-item to what an item uses, which nothing is meant to order.
    fn plant(&mut self, element: usize) {
        if self.one_in(12) {
            let item = self.random.usize(..self.program.items());
            self.access(&only(item), 0, element);
        }
    }

    /// Perhaps a read of a flag that is not atomic.
    fn peek(&mut self, who: &Who, flag: usize) {
        if self.one_in(8) {
            self.flag_access(who, flag, Action::Read, None);
        }
    }

    fn flag_access(&mut self, who: &Who, flag: usize, action: Action, ticket: Option<u64>) {
        // The limits in the manual say why not.
        if !(self.is_legacy && self.program.objects[flag].space == Space::Local) {
            let access =
                Access { object: flag, action, bytes: 4, scale: 0, shift: 0, is_repeated: false, ticket };
            self.add(who, Operation::Access(access));
        }
    }

    fn signal(&mut self, flag: usize) -> (Atomic, Signal) {
        self.is_legacy ^= self.is_mixed && self.random.bool();
        let signal = self.pick([Signal::Store, Signal::Store, Signal::Exchange, Signal::Add]);
        match signal {
            Signal::Store if self.is_legacy => (self.update(flag), Signal::Exchange),
            Signal::Store => (self.atomic(flag, [Order::Relaxed, Order::Release, Order::SeqCst]), signal),
            _ => (self.update(flag), signal),
        }
    }

    fn wait(&mut self, item: usize, flag: usize, least: u64, poll: Poll) -> Order {
        self.is_legacy ^= self.is_mixed && self.random.bool();
        let poll = if self.is_legacy && poll == Poll::Load { Poll::FailedSwap } else { poll };
        let atomic = match poll {
            Poll::OrZero => self.update(flag),
            _ => self.atomic(flag, [Order::Relaxed, Order::Acquire, Order::SeqCst]),
        };
        self.add(&only(item), Operation::Wait(atomic, poll, least));
        atomic.order
    }

    /// Accesses by all, between barriers.
    fn phases(&mut self, has_sub_group_barriers: bool) {
        let items = self.program.items();
        for _ in 0..self.random.u8(2..5) {
            let of =
                if has_sub_group_barriers && self.random.bool() { Scope::SubGroup } else { Scope::WorkGroup };
            let (team, shift) = (self.team(), self.pick([0, 0, 1, items - 1]));
            let who = Who(
                team.start + usize::from(team.len() > 1 && self.random.bool())..team.end,
                self.pick([1, 1, 3]),
            );
            let mut access = self.random_access(1, shift);
            if !has_sub_group_barriers && matches!(access.action, Action::AtomicStore(_)) {
                access.action = Action::AtomicStore(Scope::Device);
            }
            if self.one_in(2) {
                self.add(&who, Operation::Delay(Delay::Volatile));
            }
            self.add(&who, Operation::Access(access));
            if has_sub_group_barriers {
                self.fence(&who, Order::Release, Order::Relaxed);
                self.delay(&who);
            }
            if !self.one_in(4) {
                let spaces = self.spaces();
                self.add(&Who(0..items, 1), Operation::Barrier(of, spaces, None));
            }
        }
    }

    /// An access to an element by a work-item or, across a barrier, by one near it; then what a release needs.
    fn produce(&mut self, item: usize, element: usize, own: Order) {
        let of =
            self.pick([Scope::WorkItem, Scope::WorkItem, Scope::WorkItem, Scope::SubGroup, Scope::WorkGroup]);
        let producer = only(self.random.usize(self.program.around(item, of)));
        self.access(&producer, 0, element);
        if of != Scope::WorkItem {
            if self.one_in(3) {
                self.fence(&producer, Order::Release, Order::Relaxed);
            }
            self.barrier(of, item);
        }
        self.fence(&only(item), Order::Release, own);
        if self.one_in(12) {
            self.access(&producer, 0, element);
        }
    }

    fn consume(&mut self, item: usize, element: usize, own: Order) {
        self.fence(&only(item), Order::Acquire, own);
        let of =
            self.pick([Scope::WorkItem, Scope::WorkItem, Scope::WorkItem, Scope::SubGroup, Scope::WorkGroup]);
        if of != Scope::WorkItem {
            self.delay(&only(item));
            self.barrier(of, item);
        }
        let consumer = only(self.random.usize(self.program.around(item, of)));
        self.access(&consumer, 0, element);
    }

    /// Data goes from work-item to work-item. Others may write the flag in between, and so end a release sequence or not.
    fn chain(&mut self) {
        let (team, hops) = (self.team(), self.pick([1, 1, 1, 2]));
        let mut from = self.random.usize(team.clone());
        for hop in 0..hops {
            let (flag, mut value, mut writer) = (self.object(true), 1, from);
            let (atomic, signal) = self.signal(flag);
            if hop == 0 || self.random.bool() {
                self.produce(from, 0, atomic.order);
            } else {
                self.fence(&only(from), Order::Release, atomic.order);
            }
            self.add(&only(from), Operation::Signal(atomic, signal, Some(value)));
            let mut has_others = false;
            for _ in 0..self.pick([0, 1, 1, 2]) {
                let next = if self.random.bool() { from } else { self.random.usize(team.clone()) };
                if next != writer {
                    self.wait(next, flag, value, Poll::Load);
                    has_others = true;
                }
                let (mut atomic, signal) = self.signal(flag);
                if atomic.order != Order::Legacy && !self.one_in(4) {
                    atomic.order = Order::Relaxed;
                }
                (value, writer) = (value + 1, next);
                self.add(&only(writer), Operation::Signal(atomic, signal, Some(value)));
            }
            self.plant(0);
            let to = self.random.usize(team.clone());
            let poll =
                self.pick([Poll::Load, Poll::FailedSwap, if has_others { Poll::Load } else { Poll::OrZero }]);
            // Unless it is held back, it is likely to see the first write too.
            if value > 1 && !self.one_in(4) {
                let gate = Atomic { flag: self.object(true), order: Order::Relaxed, scope: Scope::Device };
                self.add(&only(writer), Operation::Signal(gate, Signal::Store, Some(1)));
                self.add(&only(to), Operation::Wait(gate, Poll::Load, 1));
            }
            self.delay(&only(to));
            // One that does not wait may or may not see the signal.
            let least = if self.one_in(12) { 0 } else { value };
            let order = self.wait(to, flag, least, poll);
            if hop + 1 == hops || self.random.bool() {
                self.consume(to, 0, order);
            } else {
                self.fence(&only(to), Order::Acquire, order);
            }
            if poll != Poll::OrZero {
                self.peek(&only(to), flag);
            }
            from = to;
        }
    }

    fn lock(&mut self) {
        let (who, flag) = (self.few(), self.object(true));
        let (lock, (unlock, signal)) = (self.update(flag), self.signal(flag));
        let failure = match lock.order {
            Order::Legacy => Order::Legacy,
            Order::Relaxed | Order::Release => Order::Relaxed,
            _ => self.pick([Order::Relaxed, Order::Acquire]),
        };
        self.delay(&who);
        self.add(&who, Operation::Lock(lock, failure));
        self.fence(&who, Order::Acquire, lock.order);
        for _ in 0..self.random.u8(1..3) {
            let access = self.random_access(0, 0);
            self.add(&who, Operation::Access(access));
        }
        self.fence(&who, Order::Release, unlock.order);
        self.add(&who, Operation::Signal(unlock, signal, None));
        self.plant(0);
    }

    /// Each of a few makes an access and takes a ticket. The last, or one that waits for the last, uses one's element.
    fn tickets(&mut self) {
        let (who, flag) = (self.few(), self.object(true));
        let (takers, ticket) = (Vec::from_iter(who.items()), self.update(flag));
        let (count, mut element) = (takers.len() as u64, takers[self.random.usize(..takers.len())]);
        if self.one_in(3) {
            let group = self.program.around(element, Scope::WorkGroup);
            let producers = Who(group.clone(), 1);
            self.access(&producers, 1, 0);
            self.fence(&producers, Order::Release, Order::SeqCst);
            self.barrier(Scope::WorkGroup, element);
            element = self.random.usize(group);
        } else {
            self.access(&who, 1, 0);
        }
        self.fence(&who, Order::Release, ticket.order);
        self.delay(&who);
        self.add(&who, Operation::Ticket(ticket));
        if self.random.bool() {
            self.fence(&who, Order::Acquire, ticket.order);
            let access = Access { ticket: Some(count - 1), ..self.random_access(0, element) };
            self.add(&who, Operation::Access(access));
            if self.one_in(3) {
                self.flag_access(&who, flag, Action::Rewrite(count), access.ticket);
            }
        } else {
            let (waiter, poll) = (self.random.usize(who.0), self.pick([Poll::Load, Poll::FailedSwap]));
            let order = self.wait(waiter, flag, count, poll);
            self.consume(waiter, element, order);
            self.peek(&only(waiter), flag);
        }
        self.plant(element);
    }
}
