//! Makes the findings of a launch repeatable, where atomics decide who does what.
//!
//! Such a launch has the same schedule each time only on one thread. So if others have helped and something was found, it
//! runs again from the same memory, alone.

use std::time::Duration;

use oclair_report::{Finding, Findings, Severity};
use oclair_sim::interpreter::run::Run;

use crate::saved_memory::SavedMemory;

/// Twice the time that saving a KiB takes. A launch that is quicker than that gains nothing from a second thread.
const LEAST_TIME_PER_KIB: Duration = Duration::from_nanos(500);

/// Whether the runs' schedule depends on the number of threads in ways that a finding could show.
pub fn depends_on_threads(runs: &[Run<'_>]) -> bool {
    runs.iter().any(|run| run.code.schedule.interleaves_packs() && !run.code.schedule.is_seeded)
}

/// Saves what the runs can write. Gives `None` if they must, or had better, run on one thread instead.
pub fn save<'a>(runs: &[Run<'a>]) -> Option<SavedMemory<'a>> {
    let mut buffers = runs.iter().flat_map(|run| run.regions.all()).filter_map(|region| region.buffer);
    let writable = SavedMemory::writable(runs);
    let kibibytes = writable.iter().map(|it| it.len()).sum::<usize>() >> 10;
    let expected: Option<Duration> =
        runs.iter().map(Run::expected_time).try_fold(Duration::ZERO, |sum, it| sum.checked_add(it?));
    let is_too_short = expected.is_some_and(|it| it < LEAST_TIME_PER_KIB.mul_f64(kibibytes as f64));
    if is_too_short || runs.iter().all(|run| run.packs() == 1) || buffers.any(|it| it.is_shared_with_host()) {
        return None;
    }
    SavedMemory::of(writable).ok()
}

/// Adds what showed only on many threads, but only if the launch would otherwise seem less faulty than it is.
pub fn add_graver(alone: &mut Vec<Finding>, shared: Vec<Finding>) {
    let gravity = |findings: &[Finding]| findings.iter().map(|it| it.severity == Severity::Error).max();
    if gravity(&shared) <= gravity(alone) {
        return;
    }
    let mut findings: Findings = alone.drain(..).collect();
    for mut finding in shared {
        if !findings.contains(&finding) {
            finding.notes.push(
                "only some schedules show this, and that of one thread does not; `--explore N` tries others"
                    .into(),
            );
            findings.add(finding);
        }
    }
    *alone = findings.into_vec();
}
