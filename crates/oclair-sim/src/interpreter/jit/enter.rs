//! Enters compiled code, and does what its side exits ask for.

use std::ops::Range;

use oclair_jit::abi::Pointers;
use oclair_jit::bounds::{AccessShape, HostMemory};
use oclair_jit::frame::Frame;
use oclair_jit::lir::SideExit;
use oclair_jit::{CompiledCode, Entry, bytecode};

use super::describe;
use crate::interpreter::code::{AccessCode, Code, Instruction};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::Mask;
use crate::interpreter::region::Memory;

#[derive(Debug)]
pub struct JitCode {
    /// The code's instructions, with `enter` as the handler wherever compiled code can start.
    pub instructions: Vec<Instruction>,
    compiled: CompiledCode,
}

impl JitCode {
    pub(super) fn new(code: &Code, observed: &[bool]) -> Option<Self> {
        let compiled = CompiledCode::new(&describe::program(code, observed))?;
        let mut instructions = code.instructions.clone();
        for &(position, Entry(offset)) in compiled.entries() {
            (instructions[position].handler, instructions[position].detail) = (enter, offset);
        }
        Some(Self { instructions, compiled })
    }

    pub fn new_frame(&self) -> Frame {
        self.compiled.new_frame()
    }
}

fn enter(machine: &mut Machine<'_>, instruction: &Instruction, _: usize) -> usize {
    let Some(jit) = machine.jit else { unreachable!("only compiled code has this handler") };
    let mut entry = Entry(instruction.detail);
    loop {
        let (frame, [scalars, lanes, masks]) = (machine.frame.origin(), machine.registers.files());
        let pointers = Pointers { state: std::ptr::from_mut(machine).cast(), scalars, lanes, masks, frame };
        // SAFETY: the entry is this code's, and the machine's frame and registers were made for it. The windows lie in
        // the run's regions and the machine's own memory, which outlive the frame.
        let exited = unsafe { jit.compiled.run(entry, pointers) };
        match exited.exit {
            SideExit::Interpret(pc) => return machine.interpret(*pc),
            SideExit::Yield(target) => return machine.go_to(*target),
            SideExit::RefreshBounds(access, shape) => {
                let window = *machine.frame.window(*access);
                let memory = host_memory(machine, &machine.code.accesses[*access], window.region, shape);
                *machine.frame.window(*access) = window.refreshed(shape, memory);
            }
            SideExit::FinishLoop(positions, outputs) => {
                finish_loop(machine, positions.clone(), outputs, exited.first_unfinished_lane)
            }
        }
        entry = exited.resume;
    }
}

/// The bytes of a region, if the access is allowed there and they are laid out as it was compiled for.
fn host_memory(
    machine: &Machine<'_>,
    code: &AccessCode,
    number: u64,
    shape: &AccessShape,
) -> Option<HostMemory> {
    let (region, layout) = (machine.run.regions.for_access(code, number), &machine.code.layout);
    let reads = code.action.reads() && !code.is_internal();
    if code.action.writes() && !region.allows(true) || reads && !region.allows(false) {
        return None;
    }
    let (bytes, group_stride) = match (machine.memory(region), shape.interleaving) {
        (Memory::Linear(memory), None) => {
            memory.of_group(layout.groups_per_pack as u32 - 1).range(0, region.size)?;
            (memory.of_group(0), memory.group_stride)
        }
        (Memory::Interleaved(memory), Some(lanes)) => (memory.words.range(0, region.size * lanes)?, 0),
        _ => return None,
    };
    Some(HostMemory {
        start: bytes.host_pointer().as_ptr(),
        size: region.size,
        device_address: region.address,
        group_stride,
    })
}

/// Interprets the instructions of a vector loop for the lanes from `done` on. Handlers write whole chunks and whole
/// masks, so what the lanes before that have computed is saved and restored.
#[cold]
fn finish_loop(
    machine: &mut Machine<'_>,
    positions: Range<usize>,
    outputs: &[bytecode::Register],
    done: usize,
) {
    let places =
        || outputs.iter().flat_map(|&output| (0..done).map(move |lane| (describe::operand(output), lane)));
    let saved: Vec<u64> = places().map(|(output, lane)| machine.registers.get(output, lane)).collect();
    let active = machine.active;
    machine.activate(active - Mask::first(done));
    positions.for_each(|pc| _ = machine.interpret(pc));
    machine.activate(active);
    places().zip(saved).for_each(|((output, lane), bits)| machine.registers.set(output, lane, bits));
}
