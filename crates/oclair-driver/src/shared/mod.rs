//! The driver's mutable state, all under one lock.
//!
//! The lock covers bookkeeping only: never a build, a transfer, a launch or a callback. Having just one means
//! that there is no lock order to get wrong, and that `fork` can take it, so that a child never inherits
//! state that another thread was halfway through changing.

mod forks;

use std::cell::UnsafeCell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

#[cfg(unix)]
pub(crate) use self::forks::watch_forks;
pub(crate) use self::forks::{generation, holding_off_forks};

/// Guards every [`Shared`].
static LOCK: Mutex<Threads> = Mutex::new(Threads::NONE);
static PROGRESS: Condvar = Condvar::new();

/// How many threads are doing what.
struct Threads {
    /// In [`Shared::wait_for`].
    sleeping: usize,
    /// In [`holding_off_forks`].
    busy: usize,
    /// Waiting to fork.
    forking: usize,
}

impl Threads {
    const NONE: Self = Self { sleeping: 0, busy: 0, forking: 0 };
}

fn lock() -> MutexGuard<'static, Threads> {
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value under the driver's lock.
///
/// The closures that reach it must not reach another, and so must not drop an object that has a handle:
/// they return such objects for their caller to drop.
#[derive(Default)]
pub(crate) struct Shared<T>(UnsafeCell<T>);

// SAFETY: the value is reached only under `LOCK`, as with a `Mutex<T>`.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        self.under(&mut lock(), access)
    }

    /// Makes a change that a thread in [`Self::wait_for`] may be waiting for.
    pub fn announce<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut threads = lock();
        if threads.sleeping > 0 {
            PROGRESS.notify_all();
        }
        self.under(&mut threads, change)
    }

    /// Sleeps until `poll` gives something.
    pub fn wait_for<R>(&self, mut poll: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut threads = lock();
        loop {
            if let Some(found) = self.under(&mut threads, &mut poll) {
                return found;
            }
            threads.sleeping += 1;
            threads = PROGRESS.wait(threads).unwrap_or_else(PoisonError::into_inner);
            threads.sleeping -= 1;
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    fn under<R>(&self, _held: &mut MutexGuard<'static, Threads>, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the only guard of `LOCK` is borrowed for as long as the reference lives.
        access(unsafe { &mut *self.0.get() })
    }
}
