//! Measures where the time of a launch goes.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// A part of a launch that can be timed by itself. The other checks are part of the kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Compiling the kernel to bytecode.
    Compiling,
    /// The observers of the `races` checker.
    Races,
    /// The observers of the `barriers` checker.
    Barriers,
}

/// The time of each [`Activity`], summed over threads.
#[derive(Debug, Default)]
pub struct Stopwatch([AtomicU64; 3]);

impl Stopwatch {
    /// What an activity has taken so far.
    pub fn read(&self, activity: Activity) -> Duration {
        Duration::from_nanos(self.0[activity as usize].load(Ordering::Relaxed))
    }

    pub(crate) fn add(&self, activity: Activity, time: Duration) {
        self.0[activity as usize].fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }

    /// Does some work, and times it if there is a stopwatch.
    pub fn time<T>(stopwatch: Option<&Self>, activity: Activity, work: impl FnOnce() -> T) -> T {
        let started = stopwatch.map(|stopwatch| (stopwatch, Instant::now()));
        let result = work();
        started.into_iter().for_each(|(stopwatch, started)| stopwatch.add(activity, started.elapsed()));
        result
    }
}

/// Each is its own.
impl PartialEq for Stopwatch {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
