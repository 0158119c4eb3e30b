//! Sub-group barriers and operations.
//!
//! A sub-group lies in one batch, whose lanes reconverge as early as they can, so usually there is nothing to
//! wait for. It spans several machines only if work-items run one at a time, or its batch has split. Those pause, and
//! the work-items at the earliest position go on together, just as lanes would.

use std::collections::BTreeMap;

use oclair_ir::{BinaryOp, Comparison, Reduction, Scalar, eval};
use oclair_mir::ssa::SubGroupOp;
use rustc_hash::FxHashMap;

use super::code::{Instruction, SubGroupCode};
use super::machine::{Machine, State};
use super::mask::{LANES, Mask};
use super::registers::Registers;

/// An active work-item: its id in its sub-group, and where its values are.
type Member<'r> = (usize, &'r Registers, usize);

pub fn barrier(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.pack_observers.notify(|pack_observer| {
        pack_observer.collective(machine, &machine.code.collectives[instruction.detail as usize])
    });
    if machine.is_spread() {
        return machine.pause(State::AtSubGroupBarrier, pc + 1);
    }
    machine.pack_observers.notify(|pack_observer| pack_observer.sub_group_barrier_complete(machine));
    pc + 1
}

pub fn operation(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    if machine.is_spread() {
        return machine.pause(State::AtSubGroupOperation(instruction.detail), pc + 1);
    }
    let (code, layout) =
        (&machine.code.sub_group_operations[instruction.detail as usize], &machine.code.layout);
    let width = machine.code.key.mir.sub_group_size as usize;
    let (mut rest, mut table) = (if code.result.is_some() { machine.active } else { Mask::NONE }, [0; LANES]);
    while let Some(lane) = rest.lanes().next() {
        let (_, item) = layout.locate(machine.batch, lane);
        let (first, start) = (lane - item % width, item - item % width);
        let lanes = rest & Mask::first(first + width.min(layout.group_size - start));
        rest = rest - lanes;
        evaluate(
            code,
            || lanes.lanes().map(|lane| (lane - first, &machine.registers, lane)),
            &mut table[..width],
        );
    }
    pc + 1
}

/// Gives each member its result. `members` lists them in the order of their ids, and `table` has room for every id.
#[inline(always)]
fn evaluate<'r, I: Iterator<Item = Member<'r>>>(
    code: &SubGroupCode,
    members: impl Fn() -> I,
    table: &mut [u64],
) {
    let Some(result) = code.result else { return };
    let operand = |(_, registers, lane): Member<'_>, k: usize| registers.get(code.operands[k], lane);
    let give = |(_, registers, lane): Member<'_>, bits| registers.set(result, lane, bits);
    match code.op {
        SubGroupOp::Shuffle => {
            table.fill(0);
            members().for_each(|member| table[member.0] = operand(member, 0));
            members().for_each(|member| {
                give(member, table.get(operand(member, 1) as usize).copied().unwrap_or(0))
            });
        }
        SubGroupOp::Ballot(word) => {
            let voters = members().filter(|member| member.0 / 32 == usize::from(word));
            let mask = voters.fold(0, |mask, member| mask | operand(member, 0) << (member.0 % 32));
            members().for_each(|member| give(member, mask));
        }
        SubGroupOp::Reduce(reduction, ty) => {
            let Some(first) = members().next() else { return };
            let shift = operand(first, 1).max(1).ilog2();
            let mut last = None;
            for member in members() {
                let (cluster, value) = (member.0 >> shift, operand(member, 0));
                let continues = last.replace(cluster) == Some(cluster);
                table[cluster] =
                    if continues { combine(reduction, ty, table[cluster], value) } else { value };
            }
            members().for_each(|member| give(member, table[member.0 >> shift]));
        }
        SubGroupOp::InclusiveScan(reduction, ty) | SubGroupOp::ExclusiveScan(reduction, ty) => {
            let mut total = None;
            for member in members() {
                let value = operand(member, 0);
                let after = total.map_or(value, |total| combine(reduction, ty, total, value));
                let before = total.replace(after);
                give(
                    member,
                    match code.op {
                        SubGroupOp::InclusiveScan(..) => after,
                        _ => before.unwrap_or_else(|| operand(member, 1)),
                    },
                );
            }
        }
        SubGroupOp::Reconverge => {}
    }
}

/// A NaN is the least or the greatest only among NaNs.
#[inline(always)]
fn combine(reduction: Reduction, ty: Scalar, a: u64, b: u64) -> u64 {
    let pick = |comparison| {
        let is_better = eval::compare(comparison, ty, b, a) || eval::compare(Comparison::Ne, ty, a, a);
        if is_better { b } else { a }
    };
    match reduction {
        Reduction::Add => eval::binary(BinaryOp::Add, ty, a, b),
        Reduction::Mul => eval::binary(BinaryOp::Mul, ty, a, b),
        Reduction::Min => pick(Comparison::Lt),
        Reduction::Max => pick(Comparison::Gt),
        Reduction::And | Reduction::LogicalAnd => a & b,
        Reduction::Or | Reduction::LogicalOr => a | b,
        Reduction::Xor | Reduction::LogicalXor => a ^ b,
    }
}

/// In each sub-group that has no work-item still running, resumes those that wait at the earliest position. Returns
/// whether there were any. Every machine must have run until it paused.
pub fn release(machines: &mut Vec<Machine<'_>>) -> bool {
    if !machines.iter().any(Machine::awaits_sub_group) {
        return false;
    }
    // A running work-item may yet come to any position.
    let mut earliest = FxHashMap::default();
    for machine in machines.iter() {
        let position = match machine.state {
            State::Spinning | State::Yielded => None,
            _ if machine.awaits_sub_group() => Some(machine.position()),
            _ => continue,
        };
        for lane in machine.live_lanes().lanes() {
            let known = earliest.entry(machine.place(lane).0).or_insert(position);
            *known = position.min(*known);
        }
    }
    let is_free = |machine: &Machine<'_>, lane| {
        machine.awaits_sub_group() && earliest.get(&machine.place(lane).0) == Some(&Some(machine.position()))
    };
    let free: Vec<Mask> =
        machines.iter().map(|it| it.active.lanes().filter(|&lane| is_free(it, lane)).collect()).collect();

    let mut operations = BTreeMap::<_, Vec<Member<'_>>>::new();
    for (machine, lanes) in machines.iter().zip(&free) {
        let State::AtSubGroupOperation(number) = machine.state else { continue };
        for lane in lanes.lanes() {
            let (sub_group, id) = machine.place(lane);
            operations.entry((sub_group, number)).or_default().push((id, &machine.registers, lane));
        }
    }
    let (code, mut table) = (machines[0].code, [0; LANES]);
    for ((_, number), mut members) in operations {
        members.sort_by_key(|member| member.0);
        let table = &mut table[..code.key.mir.sub_group_size as usize];
        evaluate(&code.sub_group_operations[number as usize], || members.iter().copied(), table);
    }

    for (index, &free) in free.iter().enumerate().filter(|(_, lanes)| !lanes.is_empty()) {
        let machine = &mut machines[index];
        let held = (free != machine.active).then(|| {
            let mut held = machine.clone();
            held.activate(machine.active - free);
            held
        });
        machine.activate(free);
        if std::mem::replace(&mut machine.state, State::Ready) == State::AtSubGroupBarrier {
            machine.pack_observers.notify(|pack_observer| pack_observer.sub_group_barrier_complete(machine));
        }
        machines.extend(held);
    }
    free.iter().any(|lanes| !lanes.is_empty())
}

impl Machine<'_> {
    fn is_spread(&self) -> bool {
        self.has_split || self.code.layout.is_scalar()
    }

    fn awaits_sub_group(&self) -> bool {
        matches!(self.state, State::AtSubGroupBarrier | State::AtSubGroupOperation(_))
    }

    /// Which of the pack's groups a lane is in and which of that group's sub-groups, and its id there.
    fn place(&self, lane: usize) -> ((usize, usize), usize) {
        let ((group, item), width) =
            (self.code.layout.locate(self.batch, lane), self.code.key.mir.sub_group_size as usize);
        ((group, item / width), item % width)
    }
}
