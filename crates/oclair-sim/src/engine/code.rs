//! Instructions, as the engine runs them.

use super::machine::Machine;
use super::registers::Register;

/// Runs one instruction, at position `pc`, and gives the position of the next.
///
/// # Safety
/// The processor has the vector instructions that the handler was chosen for.
pub type Handler = unsafe fn(machine: &mut Machine<'_>, instruction: &Instruction, pc: usize) -> usize;

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub handler: Handler,
    pub result: u32,
    pub operands: [u32; 3],
    pub spreads: [u8; 3],
    /// A jump's target, or an index into one of the code's tables.
    pub detail: u32,
}

impl Instruction {
    #[inline(always)]
    pub fn operand(&self, position: usize) -> Register {
        Register { index: self.operands[position], spread: self.spreads[position] }
    }

    #[inline(always)]
    pub fn target(&self) -> Register {
        Register { index: self.result, spread: u8::MAX }
    }
}

/// One handler, compiled for each set of vector instructions.
#[derive(Clone, Copy, Debug)]
pub struct Variants {
    pub portable: Handler,
    pub avx2: Handler,
}
