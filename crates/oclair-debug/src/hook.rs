//! Plugs the debugger into launches.

use oclair_report::Suppressions;
use oclair_sim::{DebugHook, Launch, LaunchError, Outcome};

use crate::link::Address;
use crate::{console, dap_session};

/// What controls the debugger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frontend {
    /// Standard input.
    Console,
    /// The adapter that listens there.
    Adapter(Address),
}

/// The debugger, as [`oclair_sim::Options::debugger`] takes it.
#[derive(Debug)]
pub struct Hook {
    /// What controls it.
    pub frontend: Frontend,
    /// The findings not to stop at.
    pub suppressions: Suppressions,
}

impl DebugHook for Hook {
    fn run(&self, launch: &Launch<'_>) -> Result<Outcome, LaunchError> {
        match &self.frontend {
            Frontend::Console => console::run(launch, &self.suppressions),
            Frontend::Adapter(address) => dap_session::run(launch, &self.suppressions, address),
        }
    }
}
