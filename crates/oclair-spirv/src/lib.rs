//! The SPIR-V front end: translates a module for the OpenCL environment to the IR.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Only what a kernel or an exported symbol reaches is translated, so a module may declare things that the
//! device lacks as long as it does not use them. Debug information is read leniently, since producers stray from
//! its grammar, and a fault in it costs only a name or a line.
//!
//! Each module uses only those above it:
//!
//! | Module | Contents |
//! |---|---|
//! | `error`, [`support`] | Why a module is refused; what is accepted |
//! | `binary`, `index` | Words and instructions; where a module defines each id |
//! | `names`, `places`, `debug` | Demangling; lines and their files; the debug instructions and their types |
//! | `reader` | The state of a translation, with its types, constants and global variables |
//! | `builder`, `passes` | Builds a function of the IR; takes out the accesses that the source did not make |
//! | `function`, `kernel` | Instructions; entry points |
//! | `module` | [`Module`], which runs the steps |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod binary;
mod builder;
mod debug;
mod error;
mod function;
mod index;
mod kernel;
mod module;
mod names;
mod passes;
mod places;
mod reader;
pub mod support;

pub use binary::is_spirv;
pub use error::Error;
pub use module::Module;
pub use reader::{Options, Specialisations};
