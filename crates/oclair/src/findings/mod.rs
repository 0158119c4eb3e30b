//! Findings, and which call gets each.
//!
//! Tests may share a device, and each must fail for its own kernels alone. So a finding waits for a call on the
//! thread that launched its kernel, or on one that has taken that thread's work over.

#[cfg(feature = "guard")]
mod fault_buffers;
mod report;
mod thread;
mod unclaimed;

use std::sync::Mutex;
use std::time::Duration;

#[cfg(feature = "guard")]
pub(crate) use fault_buffers::FaultBuffers;
pub use report::{Finding, Location, Report, Severity};
pub(crate) use thread::{ThreadTag, thread_name};
pub(crate) use unclaimed::{fail_for_unclaimed, watch_until_exit};

use crate::sys::lock;

/// `std::thread::scope` returns a moment before its threads have ended.
const SCOPE_LAG: Duration = Duration::from_millis(100);

/// The findings of a context that no call has returned yet.
#[derive(Default)]
pub(crate) struct PendingFindings(Mutex<State>);

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    /// Each thread that has used what another's kernel wrote, with that other. It lasts until the first one waits.
    heirs: Vec<(ThreadTag, ThreadTag)>,
}

struct Entry {
    launcher: ThreadTag,
    finding: Finding,
    /// How long a call waits for the launching thread to end. Only the first does.
    patience: Duration,
}

impl PendingFindings {
    /// Has the next wait of this thread take the findings of `launcher` too.
    #[cold]
    pub fn inherit(&self, launcher: ThreadTag) {
        let (pair, heirs) = ((ThreadTag::current(), launcher), &mut lock(&self.0).heirs);
        if !heirs.contains(&pair) {
            heirs.push(pair);
        }
    }

    /// Adds what `collect` finds, and takes the findings that are this thread's to return. It runs `collect` under the
    /// lock, so that no thread misses a finding that another has collected and not yet added.
    pub fn exchange(&self, collect: impl FnOnce() -> Vec<(ThreadTag, Finding)>) -> Option<Report> {
        let (own, state) = (ThreadTag::current(), &mut *lock(&self.0));
        state.add(collect());
        let inherited: Vec<_> =
            state.heirs.extract_if(.., |(heir, _)| *heir == own).map(|pair| pair.1).collect();
        let mut waited = false;
        let is_own = |Entry { launcher, patience, .. }: &mut Entry| {
            *launcher == own || inherited.contains(launcher) || {
                let patience = if waited { Duration::ZERO } else { *patience };
                waited |= !patience.is_zero();
                launcher.is_finished_worker(patience)
            }
        };
        let report = Report::of(state.entries.extract_if(.., is_own).map(|entry| entry.finding));
        state.entries.iter_mut().for_each(|entry| entry.patience = Duration::ZERO);
        report
    }

    /// Takes every finding, with those of `last`.
    pub fn take_all(&self, last: Vec<(ThreadTag, Finding)>) -> Option<Report> {
        let mut state = lock(&self.0);
        state.add(last);
        Report::of(state.entries.drain(..).map(|entry| entry.finding))
    }
}

impl State {
    /// A thread that never waits must not gather repeats without end.
    fn add(&mut self, findings: Vec<(ThreadTag, Finding)>) {
        for (launcher, finding) in findings {
            match self.entries.iter_mut().find(|it| it.launcher == launcher && finding.repeats(&it.finding)) {
                Some(known) => known.finding.count = known.finding.count.saturating_add(finding.count),
                None => self.entries.push(Entry { launcher, finding, patience: SCOPE_LAG }),
            }
        }
    }
}
