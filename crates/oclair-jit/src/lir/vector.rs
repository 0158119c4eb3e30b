//! Loops over the lanes of a batch, one vector at a time.

use oclair_ir::AtomicOp;
use smallvec::SmallVec;

use super::{Label, Width};
use crate::abi::Address;
use crate::bytecode::Computation;

/// Runs its body for each vector that has an active lane, lowest first. A vector has as many lanes as the target
/// says, whatever their width; how many of the processor's registers it takes is up to the target.
#[derive(Debug)]
pub struct VectorLoop {
    /// In SSA form. Only the last access can write memory, and nothing after that can take the side exit.
    pub body: Vec<Statement>,
    /// An upper bound on the values' numbers.
    pub values: usize,
    /// These happen as if all at once, after the body. They write inactive lanes too.
    pub outputs: Vec<(VectorPlace, Value)>,
    /// Where to go, with nothing of the current vector written, if the interpreter must do the rest.
    pub side_exit: Label,
}

/// A number or a truth value for each lane of the current vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(pub usize);

/// Where the current vector's lanes lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPlace {
    /// Among those of the whole batch, which start here.
    Lanes(Width, Address),
    /// Here, for every vector, and all the lanes are equal.
    Splat(Address),
    /// Among the bits of this mask.
    Mask(Address),
}

/// Each access first checks that every active lane is inside its window, and takes the side exit otherwise. A load
/// may read for inactive lanes too, but only inside the window. Stores and atomics go lowest lane first.
#[derive(Debug)]
pub enum Statement {
    Define(Value, Expression),
    /// Takes the side exit if this holds in an active lane.
    ExitIf(Value),
    /// Reads 1, 2, 4 or 8 bytes for each lane, `at` bytes from the start of the access.
    LoadWord {
        site: AccessSite,
        size: usize,
        at: usize,
        result: Value,
    },
    /// Reads some of the components of `size` bytes that an access of `bytes` has. With none, it only checks.
    LoadComponents {
        site: AccessSite,
        size: usize,
        bytes: usize,
        components: Vec<Component>,
    },
    /// Writes 1, 2, 4 or 8 bytes for each lane. The value has no bits above them.
    StoreWord {
        site: AccessSite,
        size: usize,
        value: Value,
    },
    /// Writes consecutive components of `size` bytes.
    StoreComponents {
        site: AccessSite,
        size: usize,
        values: Vec<Value>,
    },
    /// On 32-bit integers. It must be indivisible only if other threads share the memory.
    Atomic {
        site: AccessSite,
        op: AtomicOp,
        operand: Value,
        result: Option<Value>,
        is_shared: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// Bytes from the start of the access.
    pub at: usize,
    pub result: Value,
}

#[derive(Debug)]
pub enum Expression {
    Read(VectorPlace),
    /// The same 32 bits in every lane.
    Constant(u32),
    Compute(Computation, SmallVec<[Value; 3]>),
    /// From 64 unsigned bits to 32, with all ones for what does not fit.
    SaturatingTruncate(Value),
}

/// How the lanes of an access find their bytes. A lane's position is its index plus the shift of the
/// [window](crate::bounds::BoundsWindow), and its address is the window's start plus [`Self::pitch`] for each position.
#[derive(Clone, Copy, Debug)]
pub struct AccessSite {
    pub window: Address,
    /// It has 32 bits.
    pub index: Value,
    /// How much the index grows from each lane to the next, if that is known.
    pub stride: Option<u32>,
    /// The stride at which the lanes' words are contiguous, if there is one.
    pub contiguous_stride: Option<u32>,
    pub scale: usize,
    /// For private memory: how many lanes' words lie side by side. Each lane adds four bytes for each lane before it.
    pub interleaving: Option<usize>,
    /// A byte for each vector with the number of its work-group, if each group has a copy of the memory. That
    /// number times the window's group stride is added.
    pub groups: Option<Address>,
}

impl AccessSite {
    pub fn pitch(&self) -> usize {
        self.host_bytes(self.scale)
    }

    /// How far apart the host has two words of one lane that are `distance` bytes apart for the kernel.
    pub fn host_bytes(&self, distance: usize) -> usize {
        distance * self.interleaving.unwrap_or(1)
    }
}
