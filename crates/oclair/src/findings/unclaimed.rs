//! Findings that no call has returned, which must not let a test pass.

use std::io::Write;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::{Report, thread};
use crate::context::Context;
use crate::queue::CALLBACKS;
use crate::sys::lock;

static CONTEXTS: Mutex<Vec<Weak<Context>>> = Mutex::new(Vec::new());
/// The process that has set the handler. A forked child must not answer for its parent's kernels.
static PROCESS: OnceLock<u32> = OnceLock::new();

fn describe(report: &Report) -> String {
    format!("a kernel has findings that no call waited for:\n\n{report}\n")
}

/// For a context that is being dropped. It panics where that fails a test, and only prints where a panic would abort.
#[allow(clippy::panic, reason = "a destructor has no other way to fail")]
pub(crate) fn fail_for_unclaimed(report: &Report) {
    if std::thread::panicking() || thread::is_ending() || CALLBACKS.is_current() {
        return print(report);
    }
    panic!("{}", describe(report));
}

fn print(report: &Report) {
    let _ = writeln!(std::io::stderr(), "{}", describe(report));
}

/// Looks for the findings of a context when the process exits, since one in a `static` is never dropped.
pub(crate) fn watch_until_exit(context: &Arc<Context>) {
    PROCESS.get_or_init(|| {
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe { libc::atexit(at_exit) };
        std::process::id()
    });
    let mut contexts = lock(&CONTEXTS);
    contexts.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(context));
    contexts.push(Arc::downgrade(context));
}

extern "C" fn at_exit() {
    if PROCESS.get() != Some(&std::process::id()) {
        return;
    }
    let contexts = std::mem::take(&mut *lock(&CONTEXTS));
    // Another thread may drop its handle meanwhile, and the last one would wait for the device.
    for context in contexts.iter().filter_map(Weak::upgrade).map(std::mem::ManuallyDrop::new) {
        if let Some(report) = context.findings.take_all(context.new_findings()) {
            print(&report);
        }
    }
}
