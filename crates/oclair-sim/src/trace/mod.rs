//! Traces a launch in terms of its source, for profiles and for users' observers.
//!
//! Traced code reports when lanes enter each [`TracedBlock`](oclair_mir::ssa::TracedBlock) of the IR. The
//! optimiser keeps those reports, and the IR itself is never optimised, so a block's operations can be read
//! from the IR instead of being observed one by one.

mod counter;
mod dispatch;
mod observers;
mod operation;
mod profile;
mod warps;

use oclair_ir as ir;
use oclair_mir::ssa::AccessKind;
use oclair_report::profile::Profile;

use self::counter::Counter;
use self::dispatch::EventDispatcher;
pub use self::observers::Observers;
use self::operation::Operation;
use crate::config::{Counting, NdRange};
use crate::interpreter::code::AccessCode;
use crate::interpreter::observe::Observer;

/// Whether the kernel's source makes this access, and not the instrumentation.
fn is_kernel_access(code: &AccessCode) -> bool {
    !matches!(code.access.kind, AccessKind::Shadow | AccessKind::Rewrite)
}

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
