//! Keeps the driver usable in the child of a `fork`, which has none of its parent's other threads.

use std::sync::PoisonError;
use std::sync::atomic::{AtomicU32, Ordering};

use super::lock::{CHANGED, lock};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// How many forks lie between the process that loaded the driver and this one.
#[inline]
pub fn generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

/// Runs a build, a transfer or a launch. The compiler and the engine have locks of their own, which a child
/// must not inherit held, so a `fork` waits for such work.
pub fn inhibit<T>(work: impl FnOnce() -> T) -> T {
    struct Busy;
    impl Drop for Busy {
        fn drop(&mut self) {
            let mut threads = lock();
            // It is 0 in a child that this very work forked.
            threads.inhibiting_fork = threads.inhibiting_fork.saturating_sub(1);
            if threads.forking > 0 {
                CHANGED.notify_all();
            }
        }
    }
    CHANGED
        .wait_while(lock(), |threads| threads.forking > 0)
        .unwrap_or_else(PoisonError::into_inner)
        .inhibiting_fork += 1;
    let _busy = Busy;
    work()
}

/// Has every later `fork` hold the global lock.
#[cfg(unix)]
pub fn install_handlers() {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;
    use std::sync::{MutexGuard, Once};
    use std::time::Duration;

    use super::lock::Threads;

    /// A launch may never end. One that takes this long spends next to none of its time under a lock.
    const TIMEOUT: Duration = Duration::from_millis(500);

    thread_local! {
        // Without a destructor, it can be reached even while its thread exits.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Threads>>>> = const { Cell::new(None) };
    }
    extern "C" fn prepare() {
        let mut threads = lock();
        threads.forking += 1;
        let waited = CHANGED.wait_timeout_while(threads, TIMEOUT, |threads| threads.inhibiting_fork > 0);
        let (mut threads, _) = waited.unwrap_or_else(PoisonError::into_inner);
        threads.forking -= 1;
        HELD.set(Some(ManuallyDrop::new(threads)));
    }
    extern "C" fn resume_parent() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
        CHANGED.notify_all();
    }
    extern "C" fn start_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        if let Some(mut threads) = HELD.take().map(ManuallyDrop::into_inner) {
            *threads = Threads::NONE;
        }
    }
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        // SAFETY: the handlers take no arguments and do not unwind.
        unsafe { libc::pthread_atfork(Some(prepare), Some(resume_parent), Some(start_child)) };
    });
}
