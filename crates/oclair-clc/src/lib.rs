//! The OpenCL C front end: source text in, [`oclair_ir::Module`] and diagnostics out.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! ```
//! use oclair_clc::{BuildOptions, NoIncludes, Target, build};
//!
//! let options = BuildOptions::parse("-D N=4").unwrap();
//! let built = build("a.cl", "#if N > 2\n#error too wide\n#endif", &options, &Target::default(), &mut NoIncludes);
//! assert!(built.module.is_none());
//! assert!(built.log.contains("a.cl:2:2"));
//! ```
//!
//! Each module uses only those above it:
//!
//! | Module | Contents |
//! |---|---|
//! | `limits`, `stack` | Limits on a program's size, and a stack that is deep enough for them |
//! | `options`, `target`, `device` | Build options; the language features that a device has, and how its queries tell them |
//! | `includes`, [`files`] | Where `#include` gets its text |
//! | `severity`, `warnings` | The kinds of warning, and which of them are on |
//! | `token` | Tokens and their locations |
//! | `diagnostics`, `render` | Collecting errors and warnings, and printing them |
//! | `oracle` | For tests: runs clang, to compare with |
//! | `builtins` | The signatures of the built-in functions, and overload resolution |
//! | `tree` | The typed syntax tree, and constant expressions |
//! | `sema` | The type checker, which builds the tree |
//! | `parse` | The parser, which calls the type checker for each construct |
//! | `preprocess` | Text to tokens. It runs first, but asks `sema` and `parse` about `__has_builtin` and the like |
//! | `lower` | The tree to IR |
//! | `pipeline`, [`expression`], `constants`, [`analysis`] | The entry points: for programs, for a debugger's expressions, for a program's named constants, and for an editor's questions |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

pub mod analysis;
mod builtins;
mod constants;
mod device;
mod diagnostics;
pub mod expression;
pub mod files;
mod includes;
mod limits;
mod lower;
mod options;
#[cfg(test)]
mod oracle;
mod parse;
mod pipeline;
mod preprocess;
mod render;
mod sema;
mod severity;
mod stack;
mod target;
mod token;
mod tree;
mod warnings;

pub use constants::{NamedConstant, constants};
pub use device::{CompilerInfo, TELLING_MACROS};
pub use diagnostics::{Diagnostic, Note, Place};
pub use includes::{IncludedFile, Includes, NoIncludes};
pub use options::{BuildOptions, LinkOptions, MacroOption, OptionError, Vendor, Version};
pub use pipeline::{Compilation, build, compile, link};
pub use severity::Severity;
pub use stack::on_deep_stack;
pub use target::Target;
