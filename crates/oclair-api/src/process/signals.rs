//! A closed pipe, or a limit on the size of files, raises a signal that ends a C program. The client did not
//! ask for our output, and must not die of it.

/// Runs `work` so that a write which would raise `SIGPIPE` or `SIGXFSZ` only fails.
#[cfg(unix)]
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    use nix::sys::signal::Signal::{SIGPIPE, SIGXFSZ};
    use nix::sys::signal::{SigSet, SigmaskHow};

    fn pending() -> SigSet {
        let mut set = *SigSet::empty().as_ref();
        // SAFETY: the set is initialised, before the call and after it.
        unsafe {
            libc::sigpending(&raw mut set);
            SigSet::from_sigset_t_unchecked(set)
        }
    }
    struct Restore {
        mask: nix::Result<SigSet>,
        /// These are the client's own.
        pending: SigSet,
    }
    impl Drop for Restore {
        fn drop(&mut self) {
            let now = pending();
            for signal in [SIGPIPE, SIGXFSZ] {
                if now.contains(signal) && !self.pending.contains(signal) {
                    let _ = SigSet::from(signal).wait();
                }
            }
            let _ = self.mask.and_then(|mask| mask.thread_set_mask());
        }
    }
    let mask = (SIGPIPE | SIGXFSZ).thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let _restore = Restore { mask, pending: pending() };
    work()
}

/// Runs `work`. There are no such signals here.
#[cfg(not(unix))]
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    work()
}
