//! The timer of the host and of every device.

use std::sync::LazyLock;
use std::time::Instant;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(crate) fn start() {
    LazyLock::force(&EPOCH);
}

/// The time in nanoseconds. It is never 0, which clients take for no time.
pub(crate) fn now() -> u64 {
    EPOCH.elapsed().as_nanos() as u64 + 1
}
