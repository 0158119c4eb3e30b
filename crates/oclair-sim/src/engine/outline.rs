//! What each instruction does, for those who cannot tell that from its handler.

use crate::graph::{Kind, Primitive};
use crate::routine::{Recipe, Routine};

#[derive(Clone, Copy, Debug)]
pub struct Outline {
    pub meaning: Meaning,
    /// Whether it works on lanes, and not once for all.
    pub is_varying: bool,
    pub starts_block: bool,
    /// When it reads its operands, and when its result is last read. Times rise through the code.
    pub time: u32,
    pub lasts_until: u32,
}

impl Outline {
    /// One whose result, if it has any, may be read at any time.
    pub fn new(meaning: Meaning, is_varying: bool, time: u32) -> Self {
        Self { meaning, is_varying, starts_block: false, time, lasts_until: u32::MAX }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// Only its handler knows.
    Opaque,
    Compute(Computation),
    Copy {
        kind: Kind,
        is_masked: bool,
    },
    Splat(Kind),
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
    pub operation: Operation,
    pub routine: &'static Routine,
    /// The low bits of its second operand, if that is a constant.
    pub constant_count: Option<u8>,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Primitive(Primitive),
    Recipe(Recipe),
}
