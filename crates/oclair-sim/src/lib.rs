//! The simulator: runs kernels for many work-items at a time, and reports what they do wrong.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! It has all the code whose speed matters. `oclair-launch` drives it, and `docs/architecture.md` explains each step.
//!
//! Four words are this crate's own:
//!
//! - A *batch* is up to 256 work-items that execute each instruction together, one in each lane.
//! - A *chunk* is 16 consecutive lanes of a batch, which the interpreter handles as one SIMD vector.
//! - A *pack* is what one thread runs at a time: one work-group, or several small ones that share a batch.
//! - A *run* is the work-groups of a launch that have the same size, and so the same code. Most launches have one.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | `memory` | Buffers and images, and the only code that touches their bytes |
//! | `config` | The ND-range, the choice of checks and engine, and the device's limits |
//! | `error` | Why a program or a launch is refused |
//! | `interpreter` | Runs code for batches of work-items on a pool of threads, and calls the JIT |
//! | `codegen` | MIR to the interpreter's code |
//! | `diagnostics` | Source positions, names and wording for findings |
//! | `checkers` | Finds races, barrier divergence, misused copies and uses of uninitialised values |
//! | `counter` | Counts what work-items and warps do, for profiles |
//!
//! The modules are public only for `oclair-launch` and `oclair-debug`. Others use the names at the root.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[doc(hidden)]
pub mod checkers;
#[doc(hidden)]
pub mod codegen;
mod config;
#[doc(hidden)]
pub mod counter;
#[doc(hidden)]
pub mod diagnostics;
mod error;
#[doc(hidden)]
pub mod interpreter;
#[doc(hidden)]
pub mod memory;

pub use checkers::VectorClock;
pub use checkers::footprint::{BufferAccess, Footprint};
pub use config::limits::{self, LimitError};
pub use config::{Checks, Counting, Engine, NdRange};
pub use error::{LaunchError, ProgramError};
pub use interpreter::stopwatch::{Activity, Stopwatch};
pub use memory::{Buffer, Inaccessible, MAX_SVM_DISTANCE, OutOfMemory, OutOfRange, Snapshot, image, zeros};
