//! How checkers and tracers observe a launch. The interpreter knows none of them by name.
//!
//! Each event covers a whole batch. An access that no observer asked for costs one test of a flag.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::code::{AccessCode, CollectiveCode, FenceCode};
use super::machine::Machine;
use super::mask::Mask;
use super::region::Region;
use super::run::{CachePadded, Run};
use super::stopwatch::{Activity, Stopwatch};

/// Observes one launch, on every thread.
pub trait Observer: Sync {
    /// Whether it wants events for the access at this index in the run's code.
    fn wants_access(&self, _run: &Run<'_>, _index: usize) -> bool {
        false
    }

    /// Whether it needs events in the very order in which they happen.
    fn needs_one_thread(&self) -> bool {
        false
    }

    /// What its time counts as.
    fn activity(&self) -> Option<Activity> {
        None
    }

    /// Whether packs that have been taking turns on one thread may go on with more, once so many work-items have started.
    fn allows_more_threads(&self, _started_items: u64) -> bool {
        true
    }

    /// A lock to hold while an atomic on global memory is made and observed, if it must see those in their order.
    fn atomic_order(&self) -> Option<&Mutex<()>> {
        None
    }

    /// The observer for one pack, which is reused for many groups, one after another.
    fn pack_observer<'a>(&'a self, run: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>>;
}

/// Receives the events of one pack's batches. Unless an event names its lanes, they are the active ones.
pub trait PackObserver {
    /// The pack starts on new groups; this is its first batch.
    fn start(&mut self, _machine: &Machine<'_>) {}

    /// Lanes pass the trace point at this index in the code.
    fn trace(&mut self, _machine: &Machine<'_>, _index: usize) {}

    /// An access has been made.
    fn access(&mut self, _machine: &Machine<'_>, _access: &AccessEvent<'_>) {}

    /// Lanes arrive at a barrier, a group copy or a wait.
    fn collective(&mut self, _machine: &Machine<'_>, _collective: &CollectiveCode) {}

    /// Every work-item that will reach the pending collectives has arrived, and they are about to resume.
    fn barrier_complete(&mut self, _machine: &Machine<'_>) {}

    /// Every work-item of the active lanes' sub-groups that will reach the pending sub-group barrier has arrived.
    fn sub_group_barrier_complete(&mut self, _machine: &Machine<'_>) {}

    /// Lanes pass a fence.
    fn fence(&mut self, _machine: &Machine<'_>, _fence: &FenceCode) {}

    /// Some lanes come to a marked statement.
    fn statement(&mut self, _machine: &Machine<'_>) {}

    /// The groups have ended, or the launch has been stopped.
    fn end(&mut self, _machine: &Machine<'_>) {}
}

pub struct AccessEvent<'e> {
    pub code: &'e AccessCode,
    pub region: &'e Region<'e>,
    /// The lanes whose access was valid. Observers never see a faulty one.
    pub lanes: Mask,
}

struct AnyPackObserver<'a> {
    observer: Box<dyn PackObserver + 'a>,
    /// Where its time goes, if that is measured.
    stopwatch: Option<(&'a Stopwatch, Activity)>,
    spent: Duration,
}

impl Drop for AnyPackObserver<'_> {
    fn drop(&mut self) {
        self.stopwatch.into_iter().for_each(|(stopwatch, activity)| stopwatch.add(activity, self.spent));
    }
}

/// The observers of one pack.
#[derive(Clone)]
pub struct PackObservers<'a> {
    all: Option<Rc<CachePadded<RefCell<Vec<AnyPackObserver<'a>>>>>>,
    /// For each access of the code, whether any wants it.
    wanted: &'a [bool],
    pub atomic_order: Option<&'a Mutex<()>>,
}

impl<'a> PackObservers<'a> {
    pub fn new(run: &'a Run<'a>, observers: &'a [&'a dyn Observer], wanted: &'a [bool]) -> Self {
        let for_pack = |observer: &&'a dyn Observer| {
            let stopwatch = run.stopwatch.zip(observer.activity());
            Some(AnyPackObserver { observer: observer.pack_observer(run)?, stopwatch, spent: Duration::ZERO })
        };
        let all: Vec<_> = observers.iter().filter_map(for_pack).collect();
        Self {
            all: (!all.is_empty()).then(|| Rc::new(CachePadded(RefCell::new(all)))),
            wanted,
            atomic_order: observers.iter().find_map(|it| it.atomic_order()),
        }
    }

    #[inline(always)]
    pub fn want_access(&self, index: usize) -> bool {
        self.wanted.get(index) == Some(&true)
    }

    #[inline]
    pub fn notify(&self, mut event: impl FnMut(&mut dyn PackObserver)) {
        if let Some(all) = &self.all {
            for AnyPackObserver { observer, stopwatch, spent } in all.0.borrow_mut().iter_mut() {
                let started = stopwatch.map(|_| Instant::now());
                event(observer.as_mut());
                if let Some(started) = started {
                    *spent += started.elapsed();
                }
            }
        }
    }
}
