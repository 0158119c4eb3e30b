//! The JIT compiler: turns the interpreter's bytecode into machine code. It knows neither the checkers nor the C API.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Uniform operations and branches become a few instructions each. Consecutive operations on lanes are fused into
//! one loop over vectors, whose values stay in the processor's registers.
//!
//! Compiled code handles only the common, fault-free case, and calls nothing. For all else it takes a *side exit*,
//! and the interpreter goes on in the same registers. So faults, observers and divergence have one implementation.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`abi`] | Where compiled code finds the interpreter's state |
//! | [`bytecode`] | The input: what each of the interpreter's instructions does |
//! | [`bounds`] | The range of indices at which an access needs no further check |
//! | [`frame`] | Compiled code's own memory: constants, those ranges and scratch space |
//! | [`lir`] | The low-level IR, which is the same for every target and every vector width |
//! | [`target`] | LIR to machine code, with a folder for each architecture |
//! | [`lower`] | Bytecode to LIR |
//! | `compiled` | Executable memory, and entering it |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
// Items are documented where their names do not say enough.
#![allow(missing_docs)]

pub mod abi;
pub mod bounds;
pub mod bytecode;
mod compiled;
pub mod frame;
pub mod lir;
pub mod lower;
pub mod target;

pub use compiled::{CompiledCode, Entry, Exited};
