//! The source-level intermediate representation (IR), which a front end hands to the virtual device.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! A [`Module`] holds functions, each a control-flow graph of typed instructions. It follows the source
//! closely and is never optimised: every variable lives in memory, so there are no phi nodes, and every
//! access that the source makes is there. [`Op`] states what each instruction computes.
//!
//! Each module uses only those above it:
//!
//! | Module | Contents |
//! |---|---|
//! | `headroom` | The test for memory that is about to run out, which every stage uses |
//! | `arena`, `source` | Typed indices; source files and spans |
//! | `scalar`, `layout`, `types` | Types, with their sizes and alignments |
//! | `operator`, [`eval`] | The operators on scalars, and the evaluator that defines their results |
//! | `builtin`, `misuse` | The built-in functions, and the conditions that a call can break |
//! | `assembly` | Inline assembly |
//! | `linkage`, `global`, `function`, `module` | Globals, functions with their instructions, and programs |
//! | `calculation` | The operations whose results can overflow or stop being finite |
//! | `display`, `verify`, `link` | The printer, the verifier and the linker |

#![deny(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod arena;
mod assembly;
mod builtin;
mod calculation;
mod display;
pub mod eval;
mod function;
mod global;
mod headroom;
mod layout;
mod link;
mod linkage;
mod misuse;
mod module;
mod operator;
mod scalar;
mod source;
mod types;
mod verify;

pub use arena::{Arena, Id};
pub use assembly::{Assembly, AssemblyOperand};
pub use builtin::{
    AtomicOp, BitFn, Builtin, Collective, CommonFn, GeometricFn, GroupFn, GroupOperation, ImageFn, IntegerFn,
    MathFn, MathOutputFn, MediaFn, Participants, Reduction, RelationalFn, SubGroupFn, WorkItemFn, fence,
    memory_order, memory_scope, sampler,
};
pub use calculation::Calculation;
pub use function::{
    Block, BlockId, Function, FunctionId, Hints, Instruction, Lifetime, Op, Operands, Terminator, Unroll,
    Value, Variable, VariableId,
};
pub use global::{Global, GlobalId, Relocation};
pub use headroom::{LEAST_HEADROOM, OutOfMemory, check_headroom};
pub use layout::{Layout, RecordLayout};
pub use link::{LinkError, LinkKind, LinkProblem, link};
pub use linkage::Linkage;
pub use misuse::Misuse;
pub use module::{Kernel, KernelParameter, Module};
pub use operator::{BinaryOp, Comparison, Rounding, UnaryOp};
pub use scalar::Scalar;
pub use source::{
    Excerpt, FileId, FindExcerpts, LineDirective, Position, PresumedPlace, SourceFile, SourceKind, Sources,
    Span,
};
pub use types::{
    Access, AddressSpace, ImageShape, InnerArray, InnerArrayId, Member, Record, RecordId, Type, TypeId,
    Types, ValueType,
};
pub use verify::{VerifyError, verify};
