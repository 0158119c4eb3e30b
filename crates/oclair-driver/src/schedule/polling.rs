//! When a host that polls is told that a command has ended: as late as a right program can bear.

use std::time::Duration;

use crate::clock;

/// A flushed command seems to take this long, or this many polls.
const LATENCY: Duration = Duration::from_millis(2);
const POLLS_OF_LATENCY: u32 = 32;

/// A host that has polled this long and this often, and has enqueued nothing meanwhile, is not going to flush.
const PATIENCE: Duration = Duration::from_secs(2);
const POLLS_OF_PATIENCE: u32 = 8;

/// After this many commands or polls of new events, any driver would have made progress.
const BATCH: u64 = 256;

/// How the host has polled one command.
#[derive(Clone, Copy, Default)]
pub(super) struct Polls {
    count: u32,
    /// How many commands the context had at the first poll, and at the latest.
    enqueued: [u64; 2],
    /// When that number last changed.
    since: u64,
    pub has_shown_running: bool,
}

/// The first polls since the host last saw a command end. A host that keeps polling new events must get on too.
#[derive(Default)]
pub(super) struct FirstPolls {
    count: u64,
    since: u64,
}

pub(super) enum Answer {
    Pending,
    Ended,
    /// The host would poll for ever, unless the driver flushed the queue.
    NeedsFlush,
}

fn has_passed(time: Duration, since: u64) -> bool {
    u128::from(clock::now() - since) >= time.as_nanos()
}

impl Polls {
    /// Counts a poll, and says what to answer if the command has really ended. The context has had `enqueued`
    /// commands, and this one was `flushed` at a time, or not yet.
    pub fn next(&mut self, enqueued: u64, flushed: Option<u64>, first_polls: &mut FirstPolls) -> Answer {
        self.count = self.count.saturating_add(1);
        if self.count == 1 {
            (self.enqueued, self.since) = ([enqueued; 2], clock::now());
            return if flushed.is_some() && first_polls.are_endless() {
                Answer::Ended
            } else {
                Answer::Pending
            };
        }
        if self.enqueued[1] != enqueued {
            (self.enqueued[1], self.since) = (enqueued, clock::now());
        }
        match flushed {
            Some(at) if self.count >= POLLS_OF_LATENCY || has_passed(LATENCY, at) => Answer::Ended,
            None if enqueued - self.enqueued[0] >= BATCH => Answer::Ended,
            None if self.count >= POLLS_OF_PATIENCE && has_passed(PATIENCE, self.since) => Answer::NeedsFlush,
            _ => Answer::Pending,
        }
    }
}

impl FirstPolls {
    fn are_endless(&mut self) -> bool {
        if self.count == 0 {
            self.since = clock::now();
        }
        self.count += 1;
        self.count > BATCH && has_passed(PATIENCE, self.since)
    }
}
