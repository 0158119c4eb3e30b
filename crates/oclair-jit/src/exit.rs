//! Why compiled code returns to the interpreter, and how values pass between the two.

use crate::abi::{Address, MAX_LANES, Register, Width};
use crate::frame::Source;

#[derive(Debug)]
pub enum Exit {
    /// The active lanes go to this position.
    GoTo(usize),
    /// The same, but it takes the loop's back edge at the first position, and there is no fuel for that.
    Refuel { back_edge: usize, header: usize },
    /// The lanes have diverged. Each position comes with the mask in the frame of those that go there.
    Diverge(Vec<(usize, Address)>),
    /// Compiled code resumes afterwards.
    Call(Box<Call>),
}

/// The slow path of one instruction, for the lanes of one vector.
#[derive(Debug)]
pub struct Call {
    pub purpose: Purpose,
    /// How many lanes the vector has, or zero if it is for all the batch's active lanes.
    pub lanes: usize,
    pub(crate) arguments: Vec<(Register, Argument)>,
    /// Where the operands of its LIR instruction are: a bit for each active lane, and then those of the arguments.
    pub(crate) operands: Vec<Source>,
    pub(crate) results: Results,
    pub(crate) resume: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// The interpreter runs the instruction at this position. A check may have a counter.
    Interpret { position: usize, counter: Option<Counter> },
    /// The loop with its back edge at this position has run out of fuel.
    Refuel(usize),
}

/// The `u64`s in the frame, with which compiled code counts the repeats of a defect by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    pub count: Address,
    /// How many of the [`MAX_LANES`], from the top, need no more than to be counted.
    pub silent_lanes: Address,
    /// The four values that came with the last report, if others would make another finding.
    pub details: Option<Address>,
}

/// How the value of an argument is found from the call's operands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    /// The first lane has one operand plus the constant.
    Affine { constant: u64, stride: u64 },
    /// One operand has a bit for each lane.
    Bits,
    /// So many operands have the lanes, with so many bytes each.
    Vectors { count: usize, bytes: usize },
}

/// The interpreter's results become the words of an access, each of which has [`Self::WORD_BYTES`] in the frame.
#[derive(Clone, Debug, Default)]
pub(crate) struct Results {
    pub components: Vec<(Register, Field)>,
    pub words: Vec<(Address, Field)>,
    /// Whether all lanes have the same, so that it is wanted only once.
    pub is_uniform: bool,
}

impl Results {
    pub const WORD_BYTES: usize = MAX_LANES;
}

/// Some of the bytes of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub at: usize,
    pub size: usize,
}

impl Field {
    pub fn width(self) -> Width {
        if self.size > 4 { Width::Wide } else { Width::Narrow }
    }

    pub fn overlaps(self, other: Field) -> bool {
        self.at < other.at + other.size && other.at < self.at + self.size
    }
}
