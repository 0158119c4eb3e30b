//! Telling the threads that launch kernels apart.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::sys::lock;

/// Stands for a thread, and is never used for another. That of a thread with a name is odd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ThreadTag(pub u64);

static RUNNING: Mutex<BTreeSet<ThreadTag>> = Mutex::new(BTreeSet::new());
static ONE_ENDED: Condvar = Condvar::new();

thread_local! {
    /// Without a destructor, so that it is cheap and always there.
    static TAG: Cell<ThreadTag> = const { Cell::new(ThreadTag::NONE) };
    static END: EndOfThread = const { EndOfThread };
}

struct EndOfThread;

impl Drop for EndOfThread {
    fn drop(&mut self) {
        lock(&RUNNING).remove(&TAG.get());
        ONE_ENDED.notify_all();
    }
}

impl ThreadTag {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn current() -> Self {
        match TAG.get() {
            Self::NONE => Self::assign(),
            tag => tag,
        }
    }

    #[cold]
    fn assign() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        let tag =
            Self(NEXT.fetch_add(2, Ordering::Relaxed) + u64::from(std::thread::current().name().is_some()));
        TAG.set(tag);
        if END.try_with(|_| ()).is_ok() {
            lock(&RUNNING).insert(tag);
        }
        tag
    }

    /// Whether it was a worker that has ended. A thread with a name may be a test, which answers for itself.
    pub(super) fn is_finished_worker(self, patience: Duration) -> bool {
        self.0.is_multiple_of(2) && {
            let is_running = |running: &mut BTreeSet<Self>| running.contains(&self);
            let waited = ONE_ENDED.wait_timeout_while(lock(&RUNNING), patience, is_running);
            !is_running(&mut waited.unwrap_or_else(PoisonError::into_inner).0)
        }
    }
}

/// What a finding calls this thread, if that tells anything.
pub(crate) fn thread_name() -> Option<String> {
    std::thread::current().name().filter(|name| *name != "main").map(String::from)
}

/// Whether this thread is running the destructors of its thread-local variables.
pub(super) fn is_ending() -> bool {
    END.try_with(|_| ()).is_err()
}
