//! Tests oclair with generated kernels: its engines against each other, and against another implementation. Tests
//! its readers with damaged inputs.
//!
//! `docs/testing.md` says how to run it.

mod clang;
mod engines;
mod generate;
mod guarded;
mod mutate;
mod peer;

pub use clang::{compile_to_spirv, has_clang, load_spirv};
pub use engines::{Results, agree, front_ends_agree};
pub use generate::{Case, Mode};
pub use guarded::guard_agrees;
pub use mutate::{Campaign, Reach, files};
pub use peer::{Built, Peer};
