//! Work for the end of the process.

use std::cell::OnceCell;
use std::sync::Once;

use super::Locked;

static HANDLERS: Locked<Vec<fn()>> = Locked::new(Vec::new());
static ENABLED: Once = Once::new();

// An `atexit` handler would run before the destructors of C++ objects that are older than the platform, and
// take what they release for leaks. A library's finalisers run after them all.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array")]
static FINALISER: extern "C" fn() = run_handlers;

/// Has `handler` run when the process exits, if [`enable_handlers`] has been called by then.
pub fn add_handler(handler: fn()) {
    HANDLERS.with(|handlers| handlers.push(handler));
}

/// Says that the handlers may have something to do. Other processes exit without taking the global lock, which
/// a signal handler that calls `exit` may have interrupted.
pub fn enable_handlers() {
    ENABLED.call_once(|| {
        #[cfg(not(target_os = "linux"))]
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe {
            libc::atexit(run_handlers);
        }
    });
}

/// Has `handler` run when the process exits, before what the client has set up until now is torn down.
pub fn add_early_handler(handler: extern "C" fn()) {
    // SAFETY: the handler takes no arguments and cannot unwind.
    unsafe { libc::atexit(handler) };
}

/// If this is the main thread, has `handler` run when it exits, before any handler of `atexit`. Only the first call counts.
#[inline]
pub fn add_main_thread_handler(handler: extern "C" fn()) {
    /// `exit` destroys its own thread's variables first.
    struct AtThreadExit(extern "C" fn());

    impl Drop for AtThreadExit {
        fn drop(&mut self) {
            if super::thread::is_main() {
                (self.0)();
            }
        }
    }

    thread_local!(static HANDLER: OnceCell<AtThreadExit> = const { OnceCell::new() });
    _ = HANDLER.try_with(|slot| _ = slot.get_or_init(|| AtThreadExit(handler)));
}

extern "C" fn run_handlers() {
    if ENABLED.is_completed() {
        for handler in HANDLERS.with(std::mem::take) {
            let _ = std::panic::catch_unwind(handler);
        }
    }
}
