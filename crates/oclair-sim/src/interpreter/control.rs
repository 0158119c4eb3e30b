//! Jumps and branches. Divergent lanes wait at their targets, and the lowest target always runs next, so
//! lanes reconverge as early as they can.

use oclair_mir::scalar::Function;

use super::code::{Instruction, Variants};
use super::lanes::{HandlerBody, variants};
use super::machine::{Machine, State};
use crate::memory::raw::Isa;

/// After this many iterations with no lane leaving, a loop is assumed to be a spin-wait, and yields.
const SPINS_BEFORE_YIELD: u32 = 16;

pub fn end(machine: &mut Machine<'_>, _: &Instruction, _: usize) -> usize {
    machine.resume_waiting()
}

pub fn jump(machine: &mut Machine<'_>, instruction: &Instruction, _: usize) -> usize {
    machine.go_to(instruction.detail as usize)
}

/// A loop's back edge. Its lanes have reconverged by now, as this is its last block.
pub fn repeat(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.fuel -= 1;
    if machine.fuel == 0 { machine.refuel(pc) } else { instruction.detail as usize }
}

/// A uniform comparison, whose result goes to the third operand, and the branch on it. With `REPEATS`, it is a
/// copy of a loop's header that stands in the place of [`repeat`].
pub fn compare_and_branch<F: Function, const REPEATS: bool>(
    machine: &mut Machine<'_>,
    instruction: &Instruction,
    pc: usize,
) -> usize {
    if REPEATS {
        machine.fuel -= 1;
        if machine.fuel == 0 {
            return machine.refuel(pc);
        }
    }
    let ([a, b, result], registers) = (instruction.operands, &machine.registers);
    let holds = F::evaluate([registers.scalar(a).get(), registers.scalar(b).get(), 0]);
    registers.scalar(result).set(holds);
    branch_on(holds != 0, machine, instruction)
}

/// Like [`repeat`], for a loop that may be waiting for another work-item.
pub fn spin(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize {
    machine.spins += 1;
    if machine.spins < SPINS_BEFORE_YIELD {
        return repeat(machine, instruction, pc);
    }
    machine.spins = 0;
    machine.pause(State::Spinning, pc)
}

/// Lets other batches and packs run before an atomic.
pub fn yield_turn(machine: &mut Machine<'_>, _: &Instruction, pc: usize) -> usize {
    machine.pause(State::Yielded, pc + 1)
}

pub fn uniform_branch(machine: &mut Machine<'_>, instruction: &Instruction, _: usize) -> usize {
    let holds = machine.registers.scalar(instruction.operands[0]).get() != 0;
    branch_on(holds, machine, instruction)
}

/// Goes one way with every active lane.
#[inline(always)]
pub fn branch_on(holds: bool, machine: &mut Machine<'_>, instruction: &Instruction) -> usize {
    // A real branch, which the processor can predict, instead of a conditional move that it must wait for.
    if holds {
        machine.go_to(instruction.detail as usize)
    } else {
        std::hint::cold_path();
        machine.go_to(instruction.result as usize)
    }
}

pub const BRANCH: Variants = variants::<Branch>();

struct Branch;

impl HandlerBody for Branch {
    #[inline(always)]
    fn run(_: impl Isa, machine: &mut Machine<'_>, instruction: &Instruction, _: usize) -> usize {
        let taken = machine.active & machine.registers.mask(instruction.operands[0]);
        if taken == machine.active || taken.is_empty() {
            return branch_on(taken == machine.active, machine, instruction);
        }
        let mut targets =
            [(instruction.detail as usize, taken), (instruction.result as usize, machine.active - taken)];
        if targets[0].0 > targets[1].0 {
            targets.swap(0, 1);
        }
        machine.park(targets[1].0, targets[1].1);
        machine.activate(targets[0].1);
        machine.spins = 0;
        machine.go_to(targets[0].0)
    }
}
