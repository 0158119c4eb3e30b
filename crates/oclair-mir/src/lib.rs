//! MIR, the mid-level IR: a kernel as scalar operations in SSA form, with its lowering, passes and analyses.
//! It knows nothing of threads, device memory or findings.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`ssa`] | The data structure, its builder and its control-flow graph |
//! | [`text`] | The text form: a printer and a parser |
//! | [`builtins`] | OpenCL's pure built-in functions as scalar operations |
//! | [`image`] | Image formats |
//! | [`printf`] | What `printf` prints |
//! | `specialisation` | The facts about a launch that MIR is specialised for |
//! | [`lower`] | IR to MIR |
//! | [`analysis`] | Analyses of MIR |
//! | `verify` | The verifier, which exists only with the `verify` feature |
//! | [`passes`] | Rewrites of MIR |
//! | [`pipeline`] | The pass manager, and the order of the passes |
//!
//! To see a kernel's MIR after each pass, run `cargo run -p oclair-mir --example passes -- kernel.cl`.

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
pub mod printf;
mod specialisation;
pub mod ssa;
pub mod text;
#[cfg(feature = "verify")]
pub mod verify;

pub use oclair_scalar as scalar;
pub use specialisation::Specialisation;
