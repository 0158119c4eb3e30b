//! Reports the objects that a process never released.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_sim::report::{Finding, Kind};

use crate::reporter::Reporter;
use crate::{error, handle};

/// The most descriptions under one finding.
const NOTES: usize = 10;

static WANTED: AtomicBool = AtomicBool::new(false);

// An `atexit` handler would run before the destructors of C++ objects that are older than the platform, and
// take what they release for leaks. A library's finalisers run after them all.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".fini_array")]
static FINALISER: extern "C" fn() = at_exit;

pub(crate) fn report_at_exit() {
    WANTED.store(true, Ordering::Relaxed);
    #[cfg(not(target_os = "linux"))]
    // SAFETY: the handler takes no arguments and does not unwind.
    unsafe {
        libc::atexit(at_exit);
    }
}

extern "C" fn at_exit() {
    if WANTED.load(Ordering::Relaxed) {
        let _ = error::contain(|| {
            Reporter::global().report(&findings());
            Ok(())
        });
    }
}

/// One finding for each kind of object.
fn findings() -> Vec<Finding> {
    let mut kinds = BTreeMap::<_, BTreeMap<_, u64>>::new();
    for (kind, object) in handle::unreleased() {
        *kinds.entry(kind).or_default().entry(object.describe()).or_default() += 1;
    }
    let finding = |(kind, descriptions): (handle::Kind, BTreeMap<Option<String>, u64>)| {
        let count = descriptions.values().sum();
        let subject = if count == 1 { format!("1 {kind} was") } else { format!("{count} {kind}s were") };
        let mut finding = Finding::new(Kind::Leak, format!("{subject} never released"));
        finding.count = count;
        let notes = descriptions.into_iter().filter_map(|(description, count)| match count {
            1 => description,
            _ => Some(format!("{}, {count} times", description?)),
        });
        finding.notes = notes.take(NOTES).collect();
        finding
    };
    kinds.into_iter().map(finding).collect()
}
