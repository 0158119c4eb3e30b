//! The client's threads, and the driver's own.

use std::io;
use std::ops::Range;
use std::time::Duration;

/// Starts a thread that takes none of the client's signals.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // It runs the client's code, which may need as much stack as a thread of the C library has.
    let builder = std::thread::Builder::new().name(name.into()).stack_size(8 << 20);
    #[cfg(unix)]
    let mask = {
        use nix::sys::signal::Signal::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
        let mut blocked = nix::sys::signal::SigSet::all();
        [SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP].into_iter().for_each(|own| blocked.remove(own));
        blocked.thread_swap_mask(nix::sys::signal::SigmaskHow::SIG_BLOCK)?
    };
    let started = builder.spawn(work);
    #[cfg(unix)]
    mask.thread_set_mask()?;
    started.map(drop)
}

/// Whether this is the process's first thread. Only Linux tells.
pub fn is_main() -> bool {
    #[cfg(target_os = "linux")]
    return current_id().cast_unsigned() == std::process::id();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Older versions of glibc have no `gettid`.
#[cfg(target_os = "linux")]
fn current_id() -> libc::pid_t {
    // SAFETY: the call has no precondition.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

/// A thread whose progress another can watch.
pub struct Watched {
    #[cfg(target_os = "linux")]
    id: libc::pid_t,
    #[cfg(target_os = "linux")]
    clock: libc::clockid_t,
}

#[cfg(target_os = "linux")]
impl Watched {
    /// The calling thread.
    pub fn current() -> Self {
        let mut clock = libc::CLOCK_MONOTONIC;
        // SAFETY: the thread is alive, and `clock` has room for the answer.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
        Self { id: current_id(), clock }
    }

    /// The processor time that it has used, or zero once it has ended.
    pub fn processor_time(&self) -> Duration {
        let mut time = libc::timespec::default();
        // SAFETY: `time` has room for the answer, and a stale clock only makes the call fail.
        unsafe { libc::clock_gettime(self.clock, &raw mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    /// Whether it runs, or waits only for a processor or a page.
    pub fn is_runnable(&self) -> bool {
        let status = std::fs::read(format!("/proc/self/task/{}/stat", self.id)).unwrap_or_default();
        // The state follows the thread's name, which is in brackets.
        matches!(status.rsplit(|&byte| byte == b')').next(), Some([b' ', b'R' | b'D', ..]))
    }
}

/// Elsewhere every thread seems to sleep.
#[cfg(not(target_os = "linux"))]
#[allow(missing_docs)]
impl Watched {
    pub fn current() -> Self {
        Self {}
    }

    pub fn processor_time(&self) -> Duration {
        Duration::ZERO
    }

    pub fn is_runnable(&self) -> bool {
        false
    }
}

/// The addresses of the calling thread's stack, or none if they are not known.
pub fn stack() -> Range<usize> {
    #[cfg(target_os = "linux")]
    // SAFETY: the attributes are used only once the first call has initialised them.
    unsafe {
        let (mut attributes, mut start, mut size) =
            (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
            return start.addr()..start.addr() + size;
        }
    }
    0..0
}
