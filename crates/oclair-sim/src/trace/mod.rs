//! Follows a launch in the terms of its source, for the counting tools and for users' observers.
//!
//! The code of a traced launch says when lanes start each [`TracedBlock`] of the IR. The optimiser must keep such
//! effects, and the IR itself is never optimised, so what a stretch computes is known without watching it.

mod counter;
mod observers;
mod operation;
mod profile;
mod relay;
mod warps;

use oclair_ir as ir;
use oclair_mir::ssa::AccessKind;
use oclair_report::profile::Profile;

use self::counter::Counter;
pub use self::observers::Observers;
use self::operation::Operation;
use self::relay::Relay;
use crate::config::{Counting, NdRange};
use crate::interpreter::code::AccessCode;
use crate::interpreter::observe::Observer;

/// Whether an access is the kernel's, and not a checker's.
fn is_kernels(code: &AccessCode) -> bool {
    code.access.kind != AccessKind::Shadow
}

/// The tracers of one launch: the profile's counter, and the dispatcher of events to users' observers.
pub struct Tools<'a> {
    module: &'a ir::Module,
    kernel: &'a ir::Kernel,
    counting: Counting,
    counter: Option<Counter>,
    relay: Relay<'a>,
}

impl<'a> Tools<'a> {
    pub fn start(
        module: &'a ir::Module,
        kernel: &'a ir::Kernel,
        range: &'a NdRange,
        counting: Counting,
        observers: &'a Observers,
    ) -> Self {
        let counter = (counting != Counting::Off).then(Counter::default);
        Self { module, kernel, counting, counter, relay: Relay::start(module, kernel, range, observers) }
    }

    pub fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        let relay = self.relay.observers.look_inside_kernels().then_some(&self.relay as _);
        self.counter.iter().map(|counter| counter as _).chain(relay)
    }

    pub fn finish(self) -> Option<Profile> {
        self.relay.finish();
        let counts = self.counter?.into_counts();
        Some(profile::of_launch(self.module, self.kernel, self.counting.warp_size(), &counts))
    }
}
