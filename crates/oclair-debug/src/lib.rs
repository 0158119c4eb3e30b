//! The kernel debugger. It runs in the process that launches the kernel, and is controlled from standard input
//! or by `oclair dap`. The engine's part is [`oclair_sim::debug`].
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | `error` | The result type |
//! | `source` | Matches a user's files, lines and functions to a program's statements |
//! | `value` | Shows values, and lists their members and elements |
//! | `scope` | Looks up names, and evaluates expressions |
//! | `breakpoints` | The table of breakpoints and watches |
//! | `shell` | The commands, such as `break` and `print` |
//! | `console` | The front end on standard input and output |
//! | [`protocol`] | The messages of the Debug Adapter Protocol (DAP) |
//! | [`link`] | The connection between `oclair dap` and the debuggee |
//! | `dap_session` | The front end that serves `oclair dap` during one launch |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod breakpoints;
mod console;
mod dap_session;
mod error;
mod launch;
pub mod link;
pub mod protocol;
mod scope;
mod shell;
mod source;
mod value;

use oclair_sim::{LaunchError, Outcome};

pub use launch::Launch;

/// What controls the debugger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frontend {
    /// Standard input.
    Console,
    /// The adapter that listens there.
    Adapter(link::Address),
}

impl Launch<'_> {
    /// Runs the kernel to its end, under the debugger if there is one.
    pub fn run(&self, frontend: Option<&Frontend>) -> Result<Outcome, LaunchError> {
        match frontend {
            None => self.run_freely(),
            Some(Frontend::Console) => console::run(self),
            Some(Frontend::Adapter(address)) => dap_session::run(self, address),
        }
    }
}
