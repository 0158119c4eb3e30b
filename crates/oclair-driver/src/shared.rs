//! The driver's mutable state, all under one lock.
//!
//! The lock covers bookkeeping only: never a build, a transfer, a launch or a callback. Having just one means
//! that there is no lock order to get wrong, and that `fork` can take it, so that a child never inherits
//! state that another thread was halfway through changing.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Guards every [`Shared`], and counts the threads that sleep on [`PROGRESS`].
static LOCK: Mutex<usize> = Mutex::new(0);
static PROGRESS: Condvar = Condvar::new();
static FORKS: AtomicU32 = AtomicU32::new(0);

fn lock() -> MutexGuard<'static, usize> {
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
        let mut sleepers = lock();
        if *sleepers > 0 {
            PROGRESS.notify_all();
        }
        self.under(&mut sleepers, change)
    }

    /// Sleeps until `poll` gives something.
    pub fn wait_for<R>(&self, mut poll: impl FnMut(&mut T) -> Option<R>) -> R {
        let mut sleepers = lock();
        loop {
            if let Some(found) = self.under(&mut sleepers, &mut poll) {
                return found;
            }
            *sleepers += 1;
            sleepers = PROGRESS.wait(sleepers).unwrap_or_else(PoisonError::into_inner);
            *sleepers -= 1;
        }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    fn under<R>(&self, _held: &mut MutexGuard<'static, usize>, access: impl FnOnce(&mut T) -> R) -> R {
        // SAFETY: the only guard of `LOCK` is borrowed for as long as the reference lives.
        access(unsafe { &mut *self.0.get() })
    }
}

/// How many forks lie between the process that loaded the driver and this one.
pub(crate) fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// Has every later `fork` hold the lock. Call it once.
#[cfg(unix)]
pub(crate) fn watch_forks() {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;

    thread_local! {
        // Without a destructor, it can be reached even while its thread exits.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, usize>>>> = const { Cell::new(None) };
    }
    extern "C" fn hold() {
        HELD.set(Some(ManuallyDrop::new(lock())));
    }
    extern "C" fn let_go() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
    extern "C" fn start_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        let_go();
    }
    // SAFETY: the handlers take no arguments and do not unwind.
    unsafe { libc::pthread_atfork(Some(hold), Some(let_go), Some(start_child)) };
}
