//! Traces a launch in terms of its source, for profiles and for users' observers.
//!
//! Traced code reports when lanes enter each [`TracedBlock`](oclair_mir::ssa::TracedBlock) of the IR. The
//! optimiser keeps those reports, and the IR itself is never optimised, so a block's operations can be read
//! from the IR instead of being observed one by one.

mod dispatch;
mod observers;
mod operation;
mod profile;

use oclair_ir as ir;
use oclair_report::profile::Profile;

use self::dispatch::EventDispatcher;
pub use self::observers::Observers;
use self::operation::Operation;
use oclair_sim::counter::Counter;
use oclair_sim::interpreter::observe::Observer;
use oclair_sim::{Counting, NdRange};

/// The tracers of one launch: the profile's counter, and the dispatcher of events to users' observers.
pub struct Tracers<'a> {
    module: &'a ir::Module,
    kernel: &'a ir::Kernel,
    counting: Counting,
    counter: Option<Counter>,
    dispatcher: EventDispatcher<'a>,
}

impl<'a> Tracers<'a> {
    pub fn start(
        module: &'a ir::Module,
        kernel: &'a ir::Kernel,
        range: &'a NdRange,
        counting: Counting,
        observers: &'a Observers,
    ) -> Self {
        let counter = (counting != Counting::Off).then(Counter::default);
        Self {
            module,
            kernel,
            counting,
            counter,
            dispatcher: EventDispatcher::start(module, kernel, range, observers),
        }
    }

    pub fn observers(&self) -> impl Iterator<Item = &dyn Observer> {
        let dispatcher = self.dispatcher.observers.want_kernel_events().then_some(&self.dispatcher as _);
        self.counter.iter().map(|counter| counter as _).chain(dispatcher)
    }

    pub fn finish(self) -> Option<Profile> {
        self.dispatcher.finish();
        let counts = self.counter?.into_counts();
        Some(profile::of_launch(self.module, self.kernel, self.counting.warp_size(), &counts))
    }
}
