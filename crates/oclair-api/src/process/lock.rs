//! The global lock, which guards all of a driver's mutable state.
//!
//! The lock covers bookkeeping only: never a build, a transfer, a launch or a callback. Having just one means
//! that there is no lock order to get wrong, and that `fork` can take it, so that a child never inherits
//! state that another thread was halfway through changing.

use std::cell::UnsafeCell;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Guards every [`Locked`].
static LOCK: Mutex<Threads> = Mutex::new(Threads::NONE);
pub(super) static CHANGED: Condvar = Condvar::new();

/// How many threads are doing what.
pub(super) struct Threads {
    /// In [`Locked::wait_for`].
    sleeping: usize,
    /// In [`inhibit`](super::fork::inhibit).
    pub inhibiting_fork: usize,
    /// Waiting to fork.
    pub forking: usize,
}

impl Threads {
    pub const NONE: Self = Self { sleeping: 0, inhibiting_fork: 0, forking: 0 };
}

#[inline]
pub(super) fn lock() -> MutexGuard<'static, Threads> {
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value under the global lock.
///
/// The lock is not reentrant. So a closure must not access another `Locked`, or drop an object that has a handle:
/// it returns such objects for its caller to drop.
#[derive(Default)]
pub struct Locked<T>(UnsafeCell<T>);

// SAFETY: the value is reached only under `LOCK`, as with a `Mutex<T>`.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    /// Puts a value under the lock.
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Accesses the value while holding the lock.
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        self.with_guard(&mut lock(), access)
    }

    /// Makes a change that a thread in [`Self::wait_for`] may be waiting for.
    pub fn with_and_notify<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let mut threads = lock();
        if threads.sleeping > 0 {
            CHANGED.notify_all();
        }
        self.with_guard(&mut threads, change)
    }

    /// Sleeps until `poll` gives something.
    pub fn wait_for<R>(&self, mut poll: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut threads = lock();
        loop {
            if let Some(found) = self.with_guard(&mut threads, &mut poll) {
                return found;
            }
            threads.sleeping += 1;
            threads = CHANGED.wait(threads).unwrap_or_else(PoisonError::into_inner);
            threads.sleeping -= 1;
        }
    }

    /// The value, which needs no lock while it is borrowed exclusively.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    fn with_guard<R>(&self, _held: &mut MutexGuard<'static, Threads>, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the only guard of `LOCK` is borrowed for as long as the reference lives.
        access(unsafe { &mut *self.0.get() })
    }
}
