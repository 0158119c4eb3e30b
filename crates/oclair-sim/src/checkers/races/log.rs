//! Logs of accesses to global memory, which are checked in the order of their packs.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use super::firsts::Firsts;
use super::plan::Site;
use super::shadow::{Conflicts, Details, Piece, Shadow};
use super::stamp::Stamp;
use super::{Races, lock};
use crate::interpreter::run::Run;

/// A pack whose log grows past this waits for its turn, and then has it checked.
const MAX_LOG_BYTES: usize = 1 << 20;

/// Packs that have ended leave their logs behind until this much is waiting.
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Log {
    pub pieces: Vec<Piece>,
    pub addresses: Vec<u64>,
    pub values: Vec<u8>,
}

impl Log {
    /// Adds its accesses to a shadow, and forgets them.
    pub fn empty_into<const LOCAL: bool>(
        &mut self,
        shadow: &mut Shadow<LOCAL>,
        races: &Races<'_>,
        is_ordered: &dyn Fn(Stamp, Stamp) -> bool,
    ) {
        let mut details = Details { addresses: &self.addresses, values: &self.values };
        self.pieces.iter().for_each(|&piece| shadow.add(races, piece, &mut details, is_ordered));
        self.clear();
    }

    /// Each piece, with its site and its addresses.
    #[inline(always)]
    pub fn accesses<'s>(
        &'s self,
        races: &'s Races<'_>,
    ) -> impl Iterator<Item = (&'s Site, &'s Piece, &'s [u64])> {
        let mut addresses = &self.addresses[..];
        self.pieces.iter().map(move |piece| {
            let site = &races.plan.sites[races.format.site.get(piece.stamp) as usize];
            (site, piece, addresses.split_off(..piece.addresses()).unwrap_or_default())
        })
    }

    pub fn append(&mut self, other: &mut Log) {
        self.pieces.append(&mut other.pieces);
        self.addresses.append(&mut other.addresses);
        self.values.append(&mut other.values);
    }

    pub fn clear(&mut self) {
        self.pieces.clear();
        self.addresses.clear();
        self.values.clear();
    }

    fn bytes(&self) -> usize {
        size_of::<Log>()
            + size_of_val(&self.pieces[..])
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
    checked: Mutex<Checked>,
}

#[derive(Default)]
struct Checked {
    firsts: Firsts,
    /// Whether an access has not been a first, so that all now go to the shadow.
    has_begun: bool,
    shadow: Shadow<false>,
}

impl Checked {
    fn take(&mut self, races: &Races<'_>, log: &mut Log, is_ordered: &dyn Fn(Stamp, Stamp) -> bool) {
        if !self.has_begun {
            if races.plan.takes_shortcuts && self.firsts.admit(races, log) {
                return;
            }
            self.has_begun = true;
            std::mem::take(&mut self.firsts).log.empty_into(&mut self.shadow, races, is_ordered);
        }
        log.empty_into(&mut self.shadow, races, is_ordered);
    }
}

/// Packs are numbered through all the runs of a launch.
#[derive(Default)]
struct Queue {
    /// The pack whose log is checked next.
    turn: u64,
    waiting: BTreeMap<u64, Log>,
    bytes: usize,
    /// Logs that have been checked, for their memory.
    spare: Vec<Log>,
}

impl Races<'_> {
    /// Checks accesses at once.
    pub(super) fn check_now(&self, log: &mut Log, is_ordered: &dyn Fn(Stamp, Stamp) -> bool) {
        lock(&self.logs.checked).take(self, log, is_ordered);
    }

    /// Has the start of a pack's log checked, after the logs of all earlier packs.
    pub(super) fn check_in_turn(&self, run: &Run<'_>, pack: u64, log: &mut Log) {
        while self.catch_up() < pack && !run.was_stopped() {
            std::thread::sleep(Duration::from_micros(50));
        }
        self.check_now(log, &|old, new| self.is_ordered_in_group(old, new));
    }

    /// Takes the log of a pack that has ended, and gives an empty one.
    pub(super) fn hand_in(&self, run: &Run<'_>, pack: u64, log: &mut Log) {
        let mut queue = lock(&self.logs.queue);
        if queue.bytes > MAX_WAITING_BYTES {
            drop(queue);
            self.check_in_turn(run, pack, log);
            queue = lock(&self.logs.queue);
        }
        let log = std::mem::replace(log, queue.spare.pop().unwrap_or_default());
        queue.bytes += log.bytes();
        queue.waiting.insert(pack, log);
        let is_due = queue.waiting.contains_key(&queue.turn);
        drop(queue);
        if is_due {
            self.catch_up();
        }
    }

    /// Checks the logs whose turn has come, unless another thread is doing so. Gives a turn up to which all
    /// are checked or in hand.
    fn catch_up(&self) -> u64 {
        let Ok(mut checked) = self.logs.checked.try_lock() else { return 0 };
        let mut emptied = None;
        loop {
            let mut queue = lock(&self.logs.queue);
            queue.spare.extend(emptied.take());
            let turn = queue.turn;
            let Some(mut log) = queue.waiting.remove(&turn) else { return turn };
            (queue.turn, queue.bytes) = (turn + 1, queue.bytes - log.bytes());
            drop(queue);
            checked.take(self, &mut log, &|old, new| self.is_ordered_in_group(old, new));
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
        (queue.turn, queue.bytes) = (self.number_of(run, pack), 0);
    }

    fn check_waiting(&self) {
        for mut log in std::mem::take(&mut lock(&self.logs.queue).waiting).into_values() {
            self.check_now(&mut log, &|old, new| self.is_ordered_in_group(old, new));
        }
    }

    /// Checks whatever is left, and gives all that was found in global memory.
    pub(super) fn close_logs(&self) -> Conflicts {
        self.check_waiting();
        std::mem::take(&mut lock(&self.logs.checked).shadow.conflicts)
    }
}
