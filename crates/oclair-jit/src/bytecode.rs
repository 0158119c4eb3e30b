//! The JIT's input: the interpreter's instructions, with their registers already allocated.

use oclair_ir::AtomicOp;
use oclair_mir::scalar::{ScalarFunction, ValueKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::abi::StateLayout;

pub struct Program<'a> {
    pub instructions: Vec<Instruction>,
    /// The first instruction to compile. Those before it run too seldom to be worth it.
    pub start: usize,
    /// The scalar registers that hold a constant.
    pub constants: FxHashMap<u32, u64>,
    /// An upper bound on [`Access::index`].
    pub accesses: usize,
    /// Which of the batch's work-groups each lane is in.
    pub lane_groups: &'a [u32],
    pub state: StateLayout,
}

/// One of the interpreter's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Register {
    /// A uniform value.
    Scalar(u32),
    /// A truth value for each lane.
    Mask(u32),
    /// A number for each lane, starting at this cache line.
    Lanes(ValueKind, u32),
    /// A uniform number that is repeated as if for each lane, starting at this cache line.
    Splat(ValueKind, u32),
}

impl Register {
    /// Its index in its register file.
    pub fn index(self) -> u32 {
        let (Self::Scalar(index) | Self::Mask(index) | Self::Lanes(_, index) | Self::Splat(_, index)) = self;
        index
    }
}

/// A register that an instruction writes.
#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub register: Register,
    /// The [time](Instruction::time) at which this value is last read.
    pub last_use: u32,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    /// Whether it works on lanes, and not once for all of them.
    pub is_varying: bool,
    pub starts_block: bool,
    /// When it reads its operands. Times rise through the program.
    pub time: u32,
}

/// Targets are positions among the instructions. A branch takes the first if its condition holds.
#[derive(Clone, Debug)]
pub enum Op {
    /// Only the interpreter can run it.
    Opaque,
    Compute {
        computation: Computation,
        operands: SmallVec<[Register; 3]>,
        result: Definition,
    },
    /// Unless it is masked, it may write inactive lanes too.
    Copy {
        from: Register,
        to: Definition,
        is_masked: bool,
    },
    /// Repeats a scalar register over a splat or a mask.
    Splat {
        from: u32,
        to: Definition,
    },
    /// The interpreter reports a defect if this holds in an active lane.
    Check(Register),
    Access(Box<Access>),
    Jump(usize),
    /// Jumps back to a loop's header, which uses fuel.
    BackEdge(usize),
    Branch {
        condition: Register,
        targets: [usize; 2],
    },
    /// Branches on a comparison of two scalar registers.
    CompareAndBranch {
        comparison: Computation,
        operands: [u32; 2],
        result: Definition,
        targets: [usize; 2],
        uses_fuel: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Computation {
    pub function: ScalarFunction,
    /// The low bits of its second operand, if that is a constant. Shifts and rotations make use of it.
    pub constant_shift: Option<u8>,
}

/// A load, a store or an atomic, of `count` components that have `size` bytes each.
#[derive(Clone, Debug)]
pub struct Access {
    /// Tells it from the others in a [side exit](crate::lir::SideExit::RefreshBounds).
    pub index: usize,
    pub action: Action,
    pub size: usize,
    pub count: usize,
    pub align: u32,
    pub is_volatile: bool,
    pub storage: Storage,
    /// The number of the memory region.
    pub region: Register,
    pub offset: Offset,
    /// The interpreter must run it if this holds in an active lane.
    pub is_faulty: Option<Register>,
}

impl Access {
    pub fn bytes(&self) -> usize {
        self.size * self.count
    }

    pub fn writes(&self) -> bool {
        !matches!(self.action, Action::Load(_))
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    /// The components that are used, each with its distance in bytes from the start.
    Load(Vec<(usize, Definition)>),
    Store(Vec<Register>),
    /// On integers. It has a result only if that is used.
    Atomic {
        op: AtomicOp,
        operand: Register,
        result: Option<Definition>,
    },
}

/// How the memory that an access can reach is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Linear {
        /// Whether each work-group of the batch may have a copy of its own.
        is_per_group: bool,
        /// Whether other threads may use it.
        is_shared: bool,
    },
    /// Private memory: each 32-bit word has `lanes` consecutive copies, one for each lane.
    Interleaved { lanes: usize },
}

/// Bytes from the start of a region: `base + constant + (index + bias + sign_flip) * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Offset {
    /// A scalar register.
    pub base: u32,
    pub constant: u64,
    pub index: Register,
    /// Whether the index has 64 bits. Otherwise its sum with the bias wraps at 32.
    pub is_wide: bool,
    /// A scalar register.
    pub bias: u32,
    /// The sign bit, for a signed index of 32 bits, which this makes unsigned. Otherwise zero.
    pub sign_flip: u32,
    pub scale: u64,
    /// The part that the index adds is a multiple of two to this power.
    pub trailing_zeros: u8,
    /// How much the index grows from each lane of a vector to the next, if that is known.
    pub stride: Option<u32>,
}
