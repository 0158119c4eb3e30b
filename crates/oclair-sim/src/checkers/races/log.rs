//! Access logs. Those of global memory are checked in pack order, whichever thread finishes first.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::conflict::Conflicts;
use super::first_touch::FirstTouchBitmap;
use super::shadow::{AccessData, ChunkAccess, ShadowMemory};
use super::static_analysis::AccessSite;
use super::{RaceChecker, lock};
use crate::interpreter::run::Run;

/// A pack whose log grows past this waits for all earlier packs, and then has its log checked.
const MAX_LOG_BYTES: usize = 1 << 20;

/// Finished packs queue their logs until the queue holds this much. Then they wait too.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Log {
    pub entries: Vec<ChunkAccess>,
    pub addresses: Vec<u64>,
    pub values: Vec<u8>,
}

impl Log {
    /// Moves its accesses into shadow memory, which checks them.
    pub fn drain_into<const LOCAL: bool>(
        &mut self,
        shadow: &mut ShadowMemory<LOCAL>,
        checker: &RaceChecker<'_>,
    ) {
        let mut data = AccessData { addresses: &self.addresses, values: &self.values };
        self.entries.iter().for_each(|&entry| shadow.add(checker, entry, &mut data));
        self.clear();
    }

    /// Each entry, with its site and its addresses.
    #[inline(always)]
    pub fn accesses<'s>(
        &'s self,
        checker: &'s RaceChecker<'_>,
    ) -> impl Iterator<Item = (&'s AccessSite, &'s ChunkAccess, &'s [u64])> {
        let mut addresses = &self.addresses[..];
        self.entries.iter().map(move |entry| {
            let site = &checker.analysis.sites[checker.format.site.get(entry.epoch) as usize];
            (site, entry, addresses.split_off(..entry.addresses()).unwrap_or_default())
        })
    }

    pub fn append(&mut self, other: &mut Log) {
        self.entries.append(&mut other.entries);
        self.addresses.append(&mut other.addresses);
        self.values.append(&mut other.values);
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.addresses.clear();
        self.values.clear();
    }

    fn bytes(&self) -> usize {
        size_of::<Log>()
            + size_of_val(&self.entries[..])
            + size_of_val(&self.addresses[..])
            + self.values.len()
    }

    pub fn is_long(&self) -> bool {
        self.bytes() > MAX_LOG_BYTES
    }
}

#[derive(Default)]
pub struct Logs {
    queue: Mutex<Queue>,
    checked: Mutex<GlobalState>,
}

/// What is known of the accesses to global memory that have been checked.
#[derive(Default)]
struct GlobalState {
    first_touch: FirstTouchBitmap,
    /// Whether a word has been accessed twice, so that all accesses now go to shadow memory.
    uses_shadow: bool,
    shadow: ShadowMemory<false>,
}

impl GlobalState {
    fn take(&mut self, checker: &RaceChecker<'_>, log: &mut Log) {
        if !self.uses_shadow {
            if checker.analysis.uses_fast_paths && self.first_touch.admit(checker, log) {
                return;
            }
            self.uses_shadow = true;
            std::mem::take(&mut self.first_touch).log.drain_into(&mut self.shadow, checker);
        }
        log.drain_into(&mut self.shadow, checker);
    }
}

/// The logs that wait to be checked. Packs are numbered across all the runs of a launch.
#[derive(Default)]
struct Queue {
    /// The pack whose log is checked next.
    next_pack: u64,
    waiting: BTreeMap<u64, Log>,
    bytes: usize,
    /// Emptied logs, kept to reuse their allocations.
    spare: Vec<Log>,
}

impl RaceChecker<'_> {
    /// Checks a log now, regardless of pack order.
    pub(super) fn check_now(&self, log: &mut Log) {
        lock(&self.logs.checked).take(self, log);
    }

    /// Checks a pack's log so far, after waiting for the logs of all earlier packs.
    pub(super) fn check_in_order(&self, run: &Run<'_>, pack: u64, log: &mut Log) {
        while self.catch_up() < pack && !run.was_stopped() {
            std::thread::sleep(Duration::from_micros(50));
        }
        self.check_now(log);
    }

    /// Queues the log of a finished pack, and leaves an empty one in its place.
    pub(super) fn submit(&self, run: &Run<'_>, pack: u64, log: &mut Log) {
        let mut queue = lock(&self.logs.queue);
        if queue.bytes > MAX_WAITING_BYTES {
            drop(queue);
            self.check_in_order(run, pack, log);
            queue = lock(&self.logs.queue);
        }
        let log = std::mem::replace(log, queue.spare.pop().unwrap_or_default());
        queue.bytes += log.bytes();
        queue.waiting.insert(pack, log);
        let is_due = queue.waiting.contains_key(&queue.next_pack);
        drop(queue);
        if is_due {
            self.catch_up();
        }
    }

    /// Checks the queued logs that are next in order, and returns the first pack that is still missing.
    /// Returns zero if another thread is already checking.
    fn catch_up(&self) -> u64 {
        let Ok(mut checked) = self.logs.checked.try_lock() else { return 0 };
        let mut emptied = None;
        loop {
            let mut queue = lock(&self.logs.queue);
            queue.spare.extend(emptied.take());
            let next_pack = queue.next_pack;
            let Some(mut log) = queue.waiting.remove(&next_pack) else { return next_pack };
            (queue.next_pack, queue.bytes) = (next_pack + 1, queue.bytes - log.bytes());
            drop(queue);
            checked.take(self, &mut log);
            emptied = Some(log);
        }
    }

    /// The number of a run's pack among those of the launch.
    pub(super) fn number_of(&self, run: &Run<'_>, pack: u64) -> u64 {
        self.runs[..run.number].iter().map(Run::packs).sum::<u64>() + pack
    }

    /// Stops waiting for the packs before this one. No pack is running.
    pub fn skip_to(&self, run: &Run<'_>, pack: u64) {
        self.check_waiting();
        let mut queue = lock(&self.logs.queue);
        (queue.next_pack, queue.bytes) = (self.number_of(run, pack), 0);
    }

    fn check_waiting(&self) {
        for mut log in std::mem::take(&mut lock(&self.logs.queue).waiting).into_values() {
            self.check_now(&mut log);
        }
    }

    /// Checks the remaining logs, and returns the conflicts in global memory.
    pub(super) fn close_logs(&self) -> Conflicts {
        self.check_waiting();
        std::mem::take(&mut lock(&self.logs.checked).shadow.conflicts)
    }
}
