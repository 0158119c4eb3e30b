//! A launch that may run under the debugger.

use std::sync::atomic::AtomicBool;

use oclair_report::Suppressions;
use oclair_sim::debug::Debugger;
use oclair_sim::{Argument, Buffer, Kernel, LaunchError, NdRange, Options, Outcome};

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
    pub(crate) fn run_freely(&self) -> Result<Outcome, LaunchError> {
        self.kernel.launch_among(self.range, self.arguments, self.options, self.others)
    }

    pub(crate) fn run_under(
        &self,
        debugger: &mut dyn Debugger,
        interrupt: &AtomicBool,
    ) -> Result<Outcome, LaunchError> {
        self.kernel.debug(self.range, self.arguments, self.options, self.others, debugger, interrupt)
    }
}
