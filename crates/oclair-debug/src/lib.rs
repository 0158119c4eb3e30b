//! The kernel debugger. It runs in the process that launches the kernel, and takes its orders from standard input
//! or from `oclair dap`. The engine's part is [`oclair_sim::debug`].
//!
//! This crate is internal to oclair and has no stable interface.

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod console;
mod dap;
mod points;
mod scope;
mod source;
mod value;

use std::sync::atomic::AtomicBool;

use oclair_report::Suppressions;
use oclair_sim::debug::Debugger;
use oclair_sim::{Argument, Buffer, Kernel, LaunchError, NdRange, Options, Outcome};

pub use dap::link::{Address, Link};

/// Who gives the debugger its orders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frontend {
    /// Standard input.
    Console,
    /// The adapter that listens there.
    Adapter(Address),
}

/// A launch, as [`Kernel::launch_among`] takes it.
#[allow(missing_docs)]
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub range: &'a NdRange,
    pub arguments: &'a [Argument],
    pub options: &'a Options,
    pub others: &'a dyn Fn() -> Vec<Buffer>,
    /// The findings not to stop at.
    pub suppressions: &'a Suppressions,
}

impl Launch<'_> {
    /// Runs the kernel to its end, under the debugger if there is one.
    pub fn run(&self, frontend: Option<&Frontend>) -> Result<Outcome, LaunchError> {
        match frontend {
            None => self.run_freely(),
            Some(Frontend::Console) => console::run(self),
            Some(Frontend::Adapter(address)) => dap::run(self, address),
        }
    }

    fn run_freely(&self) -> Result<Outcome, LaunchError> {
        self.kernel.launch_among(self.range, self.arguments, self.options, self.others)
    }

    fn run_under(&self, debugger: &mut dyn Debugger, interrupt: &AtomicBool) -> Result<Outcome, LaunchError> {
        self.kernel.debug(self.range, self.arguments, self.options, self.others, debugger, interrupt)
    }
}

/// A failure is one line for the user.
type Answer<T> = Result<T, String>;

/// A work-item's id or a size, as Oclgrind writes it.
fn triple([x, y, z]: [u64; 3]) -> String {
    format!("({x},{y},{z})")
}
