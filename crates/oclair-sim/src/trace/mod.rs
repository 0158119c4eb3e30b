//! Follows a launch in the terms of its source, for the counting tools and for users' observers.
//!
//! The code of a traced launch says when lanes start each [`TracedBlock`] of the IR. The optimiser must keep such
//! effects, and the IR itself is never optimised, so what a stretch computes is known without watching it.

mod counter;
mod observers;
mod operation;
mod relay;
mod warps;

use self::counter::Counter;
pub use self::counter::Counts;
pub use self::observers::Observers;
pub use self::operation::Operation;
use self::relay::Relay;
use crate::interpreter::code::AccessCode;
use crate::interpreter::observe::Observer;
use crate::profile::Profile;
use crate::{Counting, Kernel, NdRange, Options};
use oclair_mir::ssa::AccessKind;

/// Whether an access is the kernel's, and not a checker's.
fn is_kernels(code: &AccessCode) -> bool {
    code.access.kind != AccessKind::Shadow
}

/// The tools that follow one launch.
pub struct Tools<'a> {
    kernel: &'a Kernel,
    counter: Option<Counter>,
    relay: Relay<'a>,
}

impl<'a> Tools<'a> {
    pub fn start(kernel: &'a Kernel, range: &'a NdRange, options: &'a Options) -> Self {
        let counter = (options.counting != Counting::Off).then(Counter::default);
        Self { kernel, counter, relay: Relay::start(kernel, range, &options.observers) }
    }

    pub fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        let relay = self.relay.observers.look_inside_kernels().then_some(&self.relay as _);
        self.counter.iter().map(|counter| counter as _).chain(relay)
    }

    pub fn finish(self, counting: Counting) -> Option<Profile> {
        self.relay.finish();
        self.counter
            .map(|counter| Profile::of_launch(self.kernel, counting.warp_size(), &counter.into_counts()))
    }
}
