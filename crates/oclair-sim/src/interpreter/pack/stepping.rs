//! Runs a pack a statement at a time. Its code is stepped, so it is one group with a machine for each work-item.

use oclair_mir::ssa::SiteId;

use super::Pack;
use crate::interpreter::machine::{Machine, State};
use crate::interpreter::sub_groups;

/// What a stepped group can do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// Run this work-item.
    Item(usize),
    /// Nothing for now: those that have not ended go round loops that may be waiting.
    Spinning,
    Done,
}

impl<'a> Pack<'a> {
    pub fn machines(&self) -> &[Machine<'a>] {
        &self.machines
    }

    /// Prefers `current`, then those after it. Once all are at a barrier, `leader` is the first to leave.
    pub fn turn(&mut self, mut current: usize, leader: usize) -> Turn {
        loop {
            let mut order = (current..self.machines.len()).chain(0..current);
            if let Some(item) = order.find(|&item| self.machines[item].state == State::Ready) {
                return Turn::Item(item);
            }
            current = leader;
            if sub_groups::release(&mut self.machines) {
                continue;
            }
            let any = |state| self.machines.iter().any(|machine| machine.state == state);
            if any(State::Spinning) {
                self.wake(State::Spinning);
                return Turn::Spinning;
            }
            if !any(State::AtBarrier) {
                self.notify(|pack_observer, machine| pack_observer.end(machine));
                return Turn::Done;
            }
            self.release();
        }
    }

    /// Runs a work-item for a while, and gives the statement that it has come to, if that is what stopped it.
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
