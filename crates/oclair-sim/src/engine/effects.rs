//! Instructions that act on more than registers and memory: checks, meetings and `printf`.

use super::code::Instruction;
use super::faults::Fault;
use super::machine::{Machine, State};
use super::run::Printed;
use crate::builtins::{self, PrintfArgument};

pub fn check(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let check = &machine.code.checks[instruction.detail as usize];
    let failing = machine.registers.where_true(check.condition, machine.active);
    if !failing.is_empty() {
        for lane in failing.lanes() {
            let detail = |k| check.details.get(k).map_or(0, |&source| machine.registers.get(source, lane));
            machine.record(check.site, lane, Fault::Defect(check.defect, [0, 1, 2, 3].map(detail)));
        }
    }
    pc + 1
}

pub fn meet(machine: &mut Machine<'_>, _: &Instruction, pc: usize) -> usize {
    machine.meetings = machine.meetings.wrapping_add(1);
    // Lanes meet as early as they can, so a group that is all in one batch is already here.
    if machine.is_alone { pc + 1 } else { machine.pause(State::Meeting, pc + 1) }
}

pub fn printf(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let printf = &machine.code.printfs[instruction.detail as usize];
    for lane in machine.active.lanes() {
        let bits: Vec<u64> =
            printf.operands.iter().map(|&operand| machine.registers.get(operand, lane)).collect();
        let mut rest = &bits[1..];
        let take = |&(ty, width): &(_, u8)| PrintfArgument {
            ty,
            components: rest.split_off(..usize::from(width)).unwrap_or_default(),
        };
        let arguments: Vec<_> = printf.shapes.iter().map(take).collect();
        let mut string_at = |address| machine.string_at(address, lane);
        let mut text = Vec::new();
        let fits = string_at(bits[0])
            .is_some_and(|format| builtins::printf(&mut text, &format, &arguments, &mut string_at));
        machine.registers.set(printf.result, lane, if fits { 0 } else { u32::MAX.into() });

        let (group, item) = machine.code.layout.locate(machine.batch, lane);
        let order = (machine.groups.first + group as u64, machine.meetings, item);
        machine.notes.borrow_mut().printed.push(Printed { order, text });
    }
    pc + 1
}
