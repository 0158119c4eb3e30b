//! The OpenCL API of the virtual device.
//!
//! This crate is internal to oclair and has no stable interface.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

pub mod reporter;
pub mod settings;
