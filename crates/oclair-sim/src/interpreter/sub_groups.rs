//! Sub-group barriers.
//!
//! A sub-group lies in one batch, whose lanes reconverge as early as they can, so usually there is nothing to
//! wait for. It spans several machines only if work-items run one at a time, or its batch has split.

use rustc_hash::FxHashSet;

use super::code::Instruction;
use super::machine::{Machine, State};
use super::mask::Mask;

pub fn barrier(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.pack_observers.notify(|pack_observer| {
        pack_observer.collective(machine, &machine.code.collectives[instruction.detail as usize])
    });
    let is_spread = machine.has_split || machine.code.layout.is_scalar();
    if is_spread {
        return machine.pause(State::AtSubGroupBarrier, pc + 1);
    }
    machine.pack_observers.notify(|pack_observer| pack_observer.sub_group_barrier_complete(machine));
    pc + 1
}

/// Resumes the sub-groups that have no work-item still running, and returns whether there were any. Every
/// machine must have run until it paused.
pub fn release(machines: &mut Vec<Machine<'_>>) -> bool {
    if !machines.iter().any(|machine| machine.state == State::AtSubGroupBarrier) {
        return false;
    }
    let running = machines.iter().filter(|machine| matches!(machine.state, State::Spinning | State::Yielded));
    let awaited: FxHashSet<_> = running
        .flat_map(|machine| machine.live_lanes().lanes().map(|lane| machine.sub_group(lane)))
        .collect();
    let mut any = false;
    for index in 0..machines.len() {
        let machine = &mut machines[index];
        if machine.state != State::AtSubGroupBarrier {
            continue;
        }
        let free: Mask =
            machine.active.lanes().filter(|&lane| !awaited.contains(&machine.sub_group(lane))).collect();
        if free.is_empty() {
            continue;
        }
        let held = (free != machine.active).then(|| {
            let mut held = machine.clone();
            held.activate(machine.active - free);
            held
        });
        machine.activate(free);
        machine.pack_observers.notify(|pack_observer| pack_observer.sub_group_barrier_complete(machine));
        (machine.state, any) = (State::Ready, true);
        machines.extend(held);
    }
    any
}

impl Machine<'_> {
    /// Which of the pack's groups a lane is in, and which of that group's sub-groups.
    fn sub_group(&self, lane: usize) -> (usize, usize) {
        let (group, item) = self.code.layout.locate(self.batch, lane);
        (group, item / self.code.key.mir.sub_group_size as usize)
    }
}
