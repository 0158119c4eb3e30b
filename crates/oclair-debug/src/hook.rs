//! Plugs the debugger into launches.

use oclair_launch::{DebugHook, Launch, Outcome};
use oclair_report::{Finding, Suppressions};
use oclair_sim::LaunchError;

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

/// The debugger, as [`oclair_launch::Options::debugger`] takes it.
#[derive(Debug)]
pub struct Hook {
    /// What controls it.
    pub frontend: Frontend,
    /// The findings not to stop at.
    pub suppressions: Suppressions,
    /// Whether to stop at warnings too.
    pub deny_warnings: bool,
}

impl DebugHook for Hook {
    fn run(&self, launch: &Launch<'_>) -> Result<Outcome, LaunchError> {
        let stops_at = &|finding: &Finding| {
            finding.severity.fails(self.deny_warnings) && !self.suppressions.cover(finding)
        };
        match &self.frontend {
            Frontend::Console => console::run(launch, stops_at),
            Frontend::Adapter(address) => dap_session::run(launch, stops_at, address),
        }
    }
}
