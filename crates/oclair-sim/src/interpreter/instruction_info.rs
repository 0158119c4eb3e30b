//! What each instruction does, for those who cannot tell that from its handler.

use oclair_mir::scalar::{ScalarFunction, ValueKind};

#[derive(Clone, Copy, Debug)]
pub struct InstructionInfo {
    pub opcode: Opcode,
    /// Whether it works on lanes, and not once for all.
    pub is_varying: bool,
    pub starts_block: bool,
    /// When it reads its operands, and when its result is last read. Times rise through the code.
    pub time: u32,
    pub lasts_until: u32,
}

impl InstructionInfo {
    /// One whose result, if it has any, may be read at any time.
    pub fn new(opcode: Opcode, is_varying: bool, time: u32) -> Self {
        Self { opcode, is_varying, starts_block: false, time, lasts_until: u32::MAX }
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
    Repeat,
    Branch,
    CompareAndBranch {
        comparison: Computation,
        repeats: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Computation {
    pub function: ScalarFunction,
    /// The low bits of its second operand, if that is a constant.
    pub constant_count: Option<u8>,
}
