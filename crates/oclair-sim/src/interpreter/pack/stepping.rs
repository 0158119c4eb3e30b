//! Runs a pack a statement at a time. Its code is stepped, so it is one group with a machine for each work-item.

use oclair_mir::ssa::SiteId;

use super::Pack;
use crate::interpreter::machine::{Machine, State};
use crate::interpreter::sub_groups;

/// What a stepped group can do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextStep {
    /// Run this work-item.
    Item(usize),
    /// Nothing for now: the unfinished work-items are all in what may be spin-waits.
    Spinning,
    Done,
}

impl<'a> Pack<'a> {
    pub fn machines(&self) -> &[Machine<'a>] {
        &self.machines
    }

    /// Prefers `current`, then those after it. Once all are at a barrier, `leader` is the first to leave.
    pub fn next_step(&mut self, mut current: usize, leader: usize) -> NextStep {
        loop {
            let mut order = (current..self.machines.len()).chain(0..current);
            if let Some(item) = order.find(|&item| self.machines[item].state == State::Ready) {
                return NextStep::Item(item);
            }
            current = leader;
            if sub_groups::release(&mut self.machines) {
                continue;
            }
            let any = |state| self.machines.iter().any(|machine| machine.state == state);
            if any(State::Spinning) {
                self.wake(State::Spinning);
                return NextStep::Spinning;
            }
            if !any(State::AtBarrier) {
                self.notify(|pack_observer, machine| pack_observer.end(machine));
                return NextStep::Done;
            }
            self.complete_barrier();
        }
    }

    /// Runs a work-item until it pauses. Returns the statement that it has reached, if that is why it paused.
    pub fn step(&mut self, item: usize) -> Option<SiteId> {
        let machine = &mut self.machines[item];
        machine.resume();
        let site = match machine.state {
            State::AtStatement(site) => Some(site),
            State::OutOfFuel(_) => None,
            _ => return None,
        };
        machine.state = State::Ready;
        site
    }
}
