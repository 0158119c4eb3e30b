//! The kernel debugger. It runs in the process that launches the kernel, and is controlled from standard input
//! or by `oclair dap`.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | `error` | The result type |
//! | `stepping` | Runs a launch statement by statement, and runs ahead to the next breakpoint |
//! | `source` | Matches a user's files, lines and functions to a program's statements |
//! | `value` | Shows values, and lists their members and elements |
//! | `scope` | Looks up names, and evaluates expressions |
//! | `breakpoints` | The table of breakpoints and watches |
//! | `shell` | The commands, such as `break` and `print` |
//! | `console` | The front end on standard input and output |
//! | [`protocol`] | The messages of the Debug Adapter Protocol (DAP) |
//! | [`link`] | The connection between `oclair dap` and the debuggee |
//! | `dap_session` | The front end that serves `oclair dap` during one launch |
//! | `hook` | [`Hook`], which plugs one of the front ends into a launch |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod breakpoints;
mod console;
mod dap_session;
mod error;
mod hook;
pub mod link;
pub mod protocol;
mod scope;
mod shell;
mod source;
mod stepping;
mod value;

pub use hook::{Frontend, Hook};
