//! The virtual device: runs IR for many work-items at a time, and reports what they do wrong.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! A [`Program`] wraps a module. Its first [`Kernel::launch`] of each shape turns a kernel into one graph
//! of scalar operations, optimises that, and emits code whose every instruction serves a whole batch of
//! work-items. `docs/architecture.md` explains each step.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[macro_use]
mod routine;

mod builtins;
mod checks;
pub mod debug;
mod describe;
mod emit;
mod engine;
mod flatten;
mod graph;
pub mod image;
mod launch;
mod launcher;
mod limits;
mod memory;
mod native;
mod optimise;
mod options;
pub mod profile;
mod program;
mod shape;
mod trace;

pub use checks::footprint::{Footprint, Overlap};
pub use launch::{Argument, LaunchError, NdRange, Outcome};
pub use limits::Excess;
pub use memory::{Buffer, OutOfMemory, OutOfRange, Snapshot};
pub use options::{Checks, Counting, Engine, Options};
pub use program::{Kernel, Program, ProgramError};
pub use trace::Observers;
