//! The form in which a front end hands a program to the virtual device.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! A [`Module`] holds functions, each a graph of blocks of typed instructions. It follows the source
//! closely and is never optimised: every variable lives in memory, so there are no phi nodes, and every
//! access that the source makes is there. [`Op`] states what each instruction computes.

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod arena;
mod builtin;
mod display;
mod function;
mod layout;
mod link;
mod module;
mod op;
mod relocate;
mod source;
mod types;
mod verify;

pub use arena::{Arena, Id};
pub use builtin::*;
pub use function::*;
pub use layout::{Layout, RecordLayout};
pub use link::{LinkError, LinkKind, LinkProblem, link};
pub use module::*;
pub use op::*;
pub use source::{FileId, Position, SourceFile, Sources, Span};
pub use types::*;
pub use verify::{VerifyError, verify};
