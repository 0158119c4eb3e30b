//! Tests oclair with generated kernels: its engines against each other, and against another implementation.
//!
//! `docs/testing.md` says how to run it.

mod engines;
mod generate;
mod peer;

pub use engines::{Results, agree};
pub use generate::{Case, Mode};
pub use peer::{Built, Peer};
