//! The JIT compiler: turns a kernel's MIR into machine code. It knows neither the checkers nor the C API.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! The kernel is divided into *fragments*, between the instructions that only the interpreter can run. Each vector of
//! lanes runs a fragment from start to end, loops and divergent branches included, in the processor's registers. Values
//! pass from one fragment to the next in the interpreter's registers.
//!
//! Compiled code handles only the fault-free case. For an access or a check that fails, it has the interpreter run that
//! one instruction, and then goes on. So faults have one implementation.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`abi`] | Where compiled code finds the interpreter's registers and memory |
//! | [`kernel`] | The input: the MIR, and where the interpreter has its values and instructions |
//! | [`frame`] | Compiled code's own memory: constants, bounds and spilled values |
//! | [`exit`] | Why compiled code returns to the interpreter |
//! | [`lir`] | The low-level IR, with its builder and register allocator |
//! | [`target`] | LIR to machine code, with a folder for each architecture |
//! | [`plan`] | Which steps make a fragment |
//! | `lower` | A fragment to LIR |
//! | `compiled` | Executable memory, and entering it |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
// Items are documented where their names do not say enough.
#![allow(missing_docs)]

pub mod abi;
mod compiled;
pub mod exit;
pub mod frame;
pub mod kernel;
pub mod lir;
mod lower;
pub mod plan;
pub mod target;

pub use compiled::{CompiledCode, Entry, Suspended};
