//! The data structure: a kernel as scalar operations, with calls inlined and vectors and pointers split up.
//!
//! Blocks have parameters instead of phi nodes. Only jumps pass arguments, since the target of a branch has
//! no other predecessor. The first block is the prologue: it runs once, and every work-group uses its values.

mod aliases;
mod arithmetic;
mod block;
mod builder;
mod cfg;
mod evaluate;
mod memory_model;
mod mir;
mod op;
mod patterns;
mod region;
mod side_table;
mod stage;
mod trace_point;

use oclair_ir::Id;
use smallvec::SmallVec;

pub use aliases::Aliases;
pub use arithmetic::{ScalarBuilder, TypedValue};
pub use block::{Block, Terminator};
pub use builder::Builder;
pub use cfg::{Cfg, Loop, LoopId, reverse_postorder};
pub use evaluate::Evaluator;
pub use memory_model::{Order, Scope};
pub use mir::{Mir, Node, Site, Variable};
pub use oclair_ir::Calculation;
pub use op::*;
pub use region::{Object, Region};
pub use side_table::SideTable;
pub use stage::Stage;
pub use trace_point::{TracePoint, TracedBlock};

pub use crate::scalar::{Primitive, ValueKind};

pub type NodeId = Id<Node>;
pub type BlockId = Id<Block>;
pub type VariableId = Id<Variable>;
pub type RegionId = Id<Region>;
pub type SiteId = Id<Site>;
pub type Operands = SmallVec<[NodeId; 4]>;
