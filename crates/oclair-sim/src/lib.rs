//! The virtual device: runs IR for many work-items at a time, and reports what they do wrong.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! A [`Program`] wraps a module. Its first [`Kernel::launch`] of each shape turns a kernel into one MIR
//! of scalar operations, optimises that, and emits code whose every instruction serves a whole batch of
//! work-items. `docs/architecture.md` explains each step.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod checks;
mod codegen;
pub mod debug;
mod describe;
pub mod image;
mod interpreter;
mod launch;
mod launcher;
mod limits;
mod memory;
mod options;
pub mod profile;
mod program;
mod specialisation;
mod trace;

pub use checks::footprint::{Footprint, Overlap};
pub use launch::{Argument, LaunchError, NdRange, Outcome};
pub use limits::Excess;
pub use memory::{Buffer, OutOfMemory, OutOfRange, Snapshot};
pub use options::{Checks, Counting, Engine, Options};
pub use program::{Kernel, Program, ProgramError};
pub use trace::Observers;
