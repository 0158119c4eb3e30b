//! The JIT's input: a kernel's MIR, and what the interpreter has made of it.

use oclair_mir::Specialisation;
use oclair_mir::analysis::{Divergence, YieldPoint};
use oclair_mir::ssa::{Block, Cfg, Mir, Node, NodeId, Op, Region, SideTable, ValueKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::{Register, Width};

pub struct Kernel {
    /// It is vectorised.
    pub mir: Mir,
    pub cfg: Cfg,
    pub divergence: Divergence,
    pub spec: Specialisation,
    /// The lanes of a batch.
    pub lanes: usize,
    /// The lanes from the start of one work-group to the next, if a batch has several.
    pub group_stride: Option<usize>,
    /// Whether each write must come after all the lanes' earlier accesses, and before their later ones.
    pub assumes_lockstep: bool,
    pub region_numbers: SideTable<Region, u32>,
    /// The index of each value's register in its file.
    pub registers: SideTable<Node, u32>,
    pub positions: Positions,
    pub accesses: FxHashMap<NodeId, AccessFacts>,
    pub yield_points: FxHashSet<YieldPoint>,
}

/// Where the parts of the MIR lie among the interpreter's instructions.
#[derive(Default)]
pub struct Positions {
    /// The first instruction of each node that has any.
    pub nodes: SideTable<Node, Option<usize>>,
    pub blocks: SideTable<Block, BlockPositions>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockPositions {
    /// Where a jump to it goes. That is further on if the block only jumps forward, and was left out.
    pub target: usize,
    /// Where the code for its terminator starts, or would.
    pub terminator: usize,
    /// Its last instruction, if it is a latch.
    pub back_edge: usize,
}

#[derive(Clone, Debug)]
pub struct AccessFacts {
    /// Its position among the kernel's accesses.
    pub index: usize,
    /// `None` if it may reach memory of either layout.
    pub storage: Option<Storage>,
    /// For an atomic: whether its result is used.
    pub is_result_used: bool,
    /// For a load: the components that are used, in order, each with its number.
    pub components: Vec<(u8, NodeId)>,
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
    /// Private memory: each 32-bit word has a copy for each lane of the batch, side by side.
    Interleaved,
}

impl Kernel {
    /// Where the interpreter keeps a value.
    pub fn home(&self, node: NodeId) -> Register {
        let (Node { op, kind, .. }, index) = (&self.mir[node], self.registers[node]);
        match (*kind, *op == Op::Splat) {
            (_, false) if !self.divergence.is_varying(node) => Register::Scalar(index),
            (ValueKind::Bool, _) => Register::Mask(index),
            (kind, true) => Register::Splat(Width::of(kind), index),
            (kind, false) => Register::Lanes(Width::of(kind), index),
        }
    }

    /// The values that a node reads: its operands, with those of an address in its place.
    pub fn inputs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.mir[node].operands.iter().flat_map(|operand| match self.mir[*operand].op {
            Op::Address(_) => self.mir[*operand].operands.iter().copied(),
            _ => std::slice::from_ref(operand).iter().copied(),
        })
    }
}
