//! The pure functions that MIR computes with, and what each gives.
//!
//! A [`Primitive`] is one that the passes reason about. An [`Intrinsic`] is opaque to them.
//!
//! This crate is internal to oclair and has no stable interface.

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
// Items are documented where their names do not say enough.
#![allow(missing_docs)]

#[macro_use]
mod function;

mod intrinsic;
mod kind;
mod math;
mod primitive;
mod texel;
mod typed_eval;

pub use function::{Arguments, Function, Lane, NoOperand, ScalarFunction, Signature, Visitor};
pub use intrinsic::{Formula, Intrinsic};
pub use kind::ValueKind;
pub use math::Real;
pub use primitive::Primitive;
