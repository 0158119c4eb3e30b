//! What is left to report when the process ends.

use std::sync::Once;

use crate::reporter::{Reporter, ledger};
use crate::settings::Settings;
use crate::{error, handle, leaks};

static WATCHING: Once = Once::new();

// An `atexit` handler would run before the destructors of C++ objects that are older than the platform, and
// take what they release for leaks. A library's finalisers run after them all.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array")]
static FINALISER: extern "C" fn() = report;

/// Says that there may be something to report. Other processes end without taking the driver's lock, which a
/// signal handler that calls `exit` may have interrupted.
pub(crate) fn watch() {
    WATCHING.call_once(|| {
        #[cfg(not(target_os = "linux"))]
        // SAFETY: the handler takes no arguments and does not unwind.
        unsafe {
            libc::atexit(report);
        }
    });
}

extern "C" fn report() {
    if WATCHING.is_completed() {
        let _ = error::contain(|| {
            let unreleased = handle::unreleased();
            unreleased.iter().for_each(|(_, object)| object.clone().context().report_leftovers());
            if Settings::global().leaks {
                Reporter::global().report(&leaks::findings(&unreleased));
            }
            ledger::close();
            Ok(())
        });
    }
}
