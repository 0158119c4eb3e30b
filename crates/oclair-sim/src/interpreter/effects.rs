//! Instructions with other side effects: checks, collectives, fences, trace points and `printf`.

use std::sync::atomic::Ordering;

use oclair_mir::printf::{self, PrintfArgument};

use super::code::{CheckCode, Instruction};
use super::faults::Fault;
use super::machine::{Machine, State};
use super::mask::Mask;
use super::printf_buffer::PrintfBuffer;
use super::region::Memory;
use crate::config::limits::MAX_PRINTED_BYTES;

pub fn check(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let check = &machine.code.checks[instruction.detail as usize];
    let failing = machine.registers.where_true(check.condition, machine.active);
    if !failing.is_empty() {
        record_defects(machine, check, failing);
    }
    pc + 1
}

impl CheckCode {
    pub fn fault(&self, machine: &Machine<'_>, lane: usize) -> Fault {
        let detail = |k| self.details.get(k).map_or(0, |&source| machine.registers.get(source, lane));
        Fault::Defect(self.defect, [0, 1, 2, 3].map(detail))
    }
}

#[cold]
fn record_defects(machine: &Machine<'_>, check: &CheckCode, failing: Mask) {
    let fault = |lane| check.fault(machine, lane);
    // A defect may be in every lane, all the time, so the lanes whose faults would be merged are recorded as one.
    let distinguishing = if fault(0).is_told_apart_by_values() { &check.details[..] } else { &[] };
    for (_, lanes) in machine.registers.by_values(distinguishing, failing) {
        machine.record(check.site, lanes, fault);
    }
}

pub fn collective(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.collectives_passed = machine.collectives_passed.wrapping_add(1);
    machine.pack_observers.notify(|pack_observer| {
        pack_observer.collective(machine, &machine.code.collectives[instruction.detail as usize])
    });
    if !machine.is_only_batch {
        return machine.pause(State::AtBarrier, pc + 1);
    }
    // Lanes reconverge as early as they can, so a group that fits in one batch has already arrived.
    machine.pack_observers.notify(|pack_observer| pack_observer.barrier_complete(machine));
    pc + 1
}

pub fn fence(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let fence = &machine.code.fences[instruction.detail as usize];
    std::sync::atomic::fence(Ordering::SeqCst);
    machine.pack_observers.notify(|pack_observer| pack_observer.fence(machine, fence));
    pc + 1
}

pub fn trace(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.pack_observers.notify(|pack_observer| pack_observer.trace(machine, instruction.detail as usize));
    pc + 1
}

pub fn statement(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let (site, condition) = machine.code.statements[instruction.detail as usize];
    if machine.code.is_stepped {
        return machine.pause(State::AtStatement(site), pc + 1);
    }
    if !machine.registers.where_true(condition, machine.active).is_empty() {
        machine.pack_observers.notify(|pack_observer| pack_observer.statement(machine));
    }
    pc + 1
}

/// Marks a private region as uninitialised in the active lanes.
pub fn declare(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let shadow = machine.run.regions.shadow(machine.registers.scalar(instruction.operands[0]).get());
    match machine.memory(shadow) {
        Memory::Linear(memory) => memory.of_group(0).fill(u8::MAX),
        Memory::Interleaved(memory) if machine.active == machine.starting_lanes => {
            memory.words.range(0, memory.size.div_ceil(4) * memory.row).inspect(|rows| rows.fill(u8::MAX));
        }
        Memory::Interleaved(memory) => {
            for offset in (0..memory.size).step_by(4) {
                machine
                    .active
                    .lanes()
                    .for_each(|lane| _ = memory.words.store::<4>(memory.position(offset, lane), u64::MAX));
            }
        }
    }
    pc + 1
}

pub fn printf(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    let printf = &machine.code.printfs[instruction.detail as usize];
    let (used, mut text) = (&machine.run.printed_bytes, Vec::new());
    for lane in machine.active.lanes() {
        if used.load(Ordering::Relaxed) > MAX_PRINTED_BYTES {
            // A failure would be reported as a wrong format.
            machine.registers.set(printf.result, lane, 0);
            continue;
        }
        let bits: Vec<u64> =
            printf.operands.iter().map(|&operand| machine.registers.get(operand, lane)).collect();
        let mut rest = &bits[1..];
        let take = |&(ty, width): &(_, u8)| PrintfArgument {
            ty,
            components: rest.split_off(..usize::from(width)).unwrap_or_default(),
        };
        let arguments: Vec<_> = printf.shapes.iter().map(take).collect();
        let mut string_at = |address| machine.string_at(address, lane);
        text.clear();
        let fits = string_at(bits[0])
            .is_some_and(|format| printf::printf(&mut text, &format, &arguments, &mut string_at));
        machine.registers.set(printf.result, lane, if fits { 0 } else { u32::MAX.into() });
        let size = (text.len() + PrintfBuffer::BYTES_PER_CALL) as u64;
        if used.fetch_add(size, Ordering::Relaxed) + size > MAX_PRINTED_BYTES {
            continue;
        }

        let (group, item) = machine.code.layout.locate(machine.batch, lane);
        let order = (machine.groups.first + group as u64, machine.collectives_passed, item as u32);
        if !machine.output.borrow_mut().printed.push(order, &text) {
            machine.run.is_stopped.store(true, Ordering::Relaxed);
        }
    }
    pc + 1
}
