//! MIR, the mid-level IR: a kernel as scalar operations in SSA form, with its lowering, passes and analyses. It
//! knows nothing of threads, device memory or findings.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`scalar`] | The pure functions, and what each gives |
//! | [`ssa`] | The data structure, its builder and its control-flow MIR |
//! | [`builtins`] | OpenCL's pure built-in functions as scalar operations |
//! | [`image`] | Image formats |
//! | `specialisation` | What one kernel's MIR is specialised for |
//! | [`lower`] | IR to MIR |
//! | [`analysis`] | What can be known of MIR |
//! | [`passes`] | Rewrites of MIR |
//! | [`pipeline`] | The order of the passes |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
// Nearly all of it is public, for the engine. Items are documented where their names do not say enough.
#![allow(missing_docs)]

pub mod analysis;
pub mod builtins;
pub mod image;
pub mod lower;
pub mod passes;
pub mod pipeline;
pub mod scalar;
mod specialisation;
pub mod ssa;

pub use specialisation::Specialisation;
