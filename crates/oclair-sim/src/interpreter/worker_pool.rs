//! Decides how many threads a run is worth, from how long its first packs take.

use std::time::{Duration, Instant};

/// About what it takes to start a thread and to wait for its end.
const THREAD_COST: Duration = Duration::from_micros(30);

pub struct WorkerPool {
    packs: u64,
    max_size: u64,
    /// The threads so far, the caller's included.
    size: u64,
    start: Option<Instant>,
}

impl WorkerPool {
    pub fn new(packs: u64, max_size: u64) -> Self {
        Self { packs, max_size, size: 1, start: None }
    }

    /// How many more threads to start, now that the first has finished so many packs. The first call starts the clock.
    pub fn threads_to_add(&mut self, finished: u64) -> u64 {
        if self.size >= self.max_size {
            return 0;
        }
        let elapsed = self.start.get_or_insert_with(Instant::now).elapsed();
        let left = elapsed.div_duration_f64(THREAD_COST) * self.packs.saturating_sub(finished) as f64
            / finished.max(1) as f64;
        // One thread starts all the others, so each extra thread costs it the same time but saves less.
        let wanted = (left.sqrt() as u64).clamp(self.size, self.max_size);
        wanted - std::mem::replace(&mut self.size, wanted)
    }
}
