//! What each instruction does, for the JIT, which cannot tell that from its handler.

use oclair_jit::bytecode::Computation;
use oclair_mir::scalar::ValueKind;

#[derive(Clone, Copy, Debug)]
pub struct InstructionInfo {
    pub opcode: Opcode,
    /// Whether it works on lanes, and not once for all.
    pub is_varying: bool,
    pub starts_block: bool,
    /// When it reads its operands, and when its result is last read. Times rise through the code.
    pub time: u32,
    pub last_use: u32,
}

impl InstructionInfo {
    /// One whose result, if it has any, may be read at any time.
    pub fn new(opcode: Opcode, is_varying: bool, time: u32) -> Self {
        Self { opcode, is_varying, starts_block: false, time, last_use: u32::MAX }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Opcode {
    /// Only its handler knows.
    Opaque,
    Compute(Computation),
    Copy {
        kind: ValueKind,
        is_masked: bool,
    },
    Splat(ValueKind),
    Access,
    Check,
    Jump,
    BackEdge,
    Branch,
    CompareAndBranch {
        comparison: Computation,
        uses_fuel: bool,
    },
}
