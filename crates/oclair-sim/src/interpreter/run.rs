//! Runs: executes a sub-grid of equally sized work-groups, on many threads if it is long enough.

mod interleave;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use oclair_mir::analysis::Influence;

use super::code::Code;
use super::faults::Faults;
use super::machine::GroupRange;
use super::observe::{Observer, PackObservers};
use super::pack::{Pack, Progress};
use super::printf_buffer::PrintfBuffer;
use super::region::Regions;
use super::worker_pool;
use crate::config::NdRange;
use crate::config::limits::MAX_RUNNING_PRIVATE_BYTES;
use crate::memory::OutOfMemory;

/// The most packs that one thread keeps waiting while it starts later ones.
const MAX_STALLED: usize = 256;

/// Without loops, so few work-items end too soon to gain much from threads.
const MAX_ITEMS_IN_ORDER: u64 = 1 << 14;

/// A run with less than this left to do is over before other threads have woken.
const WORTH_SHARING: Duration = Duration::from_micros(100);

/// A thread takes at least this much work at a time, since the counter must travel between cores.
const LEAST_CLAIM: Duration = Duration::from_micros(5);

/// Keeps a value that threads write off the cache lines that they read.
#[derive(Default)]
#[repr(align(128))]
pub struct CachePadded<T>(pub T);

type NewPack<'f, 'a> = dyn Fn(&Rc<RefCell<ThreadOutput>>) -> Result<Pack<'a>, OutOfMemory> + Sync + 'f;

pub struct Run<'a> {
    /// Its position among the runs of its launch.
    pub number: usize,
    pub code: &'a Code,
    pub range: &'a NdRange,
    pub regions: Regions<'a>,
    pub presets: Vec<(u32, u64)>,
    pub first_group: [u32; 3],
    pub group_counts: [u32; 3],
    /// Picks the schedule, if the code has a seeded one.
    pub seed: u64,
    pub deadline: Option<Instant>,
    pub stopwatch: Option<&'a super::stopwatch::Stopwatch>,
    /// Shared by the runs of a launch.
    pub is_stopped: &'a AtomicBool,
    /// How much of `printf`'s buffer the launch has asked for so far.
    pub printed_bytes: AtomicU64,
    /// Packs are taken in order, so a group may wait for an earlier one.
    pub next_pack: CachePadded<AtomicU64>,
    /// No pack from this one on is taken.
    pub pack_limit: AtomicU64,
    /// Whether other threads have been called to help.
    pub was_shared: AtomicBool,
}

/// The faults and the `printf` output of one thread.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct ThreadOutput {
    pub faults: Faults,
    pub printed: PrintfBuffer,
}

impl ThreadOutput {
    fn is_empty(&self) -> bool {
        self.faults.distinct_count() == 0 && self.printed.is_empty()
    }

    pub fn merge(&mut self, other: ThreadOutput) {
        self.faults.merge(other.faults);
        self.printed.append(other.printed);
    }
}

impl Run<'_> {
    pub fn execute(&self, threads: usize, observers: &[&dyn Observer]) -> Result<ThreadOutput, OutOfMemory> {
        let code = self.code;
        let wanted = self.wanted_by(observers);
        let jit = code.jit_cache.get(code, &wanted);
        let new_pack = &|output: &_| {
            Pack::new(self, jit.as_deref(), output, &PackObservers::new(self, observers, &wanted))
        };
        let needs_one_thread =
            self.deals_slots_in_order() || observers.iter().any(|it| it.needs_one_thread());
        let (schedule, room) =
            (&code.schedule, MAX_RUNNING_PRIVATE_BYTES / code.private_bytes_per_pack().max(1));
        let threads = if needs_one_thread || schedule.is_seeded { 1 } else { threads };
        let max_by_memory =
            if schedule.interleaves_packs() { room / interleave::MAX_RESIDENT as u64 } else { room };
        let threads = (threads as u64).min(self.packs()).min(max_by_memory).max(1);
        let allows_more_threads = || {
            let items = code.layout.group_size * code.layout.groups_per_pack;
            let started = self.next_pack.0.load(Ordering::Relaxed) * items as u64;
            !schedule.interleaves_packs() || observers.iter().all(|it| it.allows_more_threads(started))
        };
        let lead = |call_workers: &dyn Fn()| {
            let mut has_called = threads == 1;
            let mut call_if_worth = |left: f64| {
                if !has_called && left > WORTH_SHARING.as_secs_f64() && allows_more_threads() {
                    has_called = true;
                    self.was_shared.store(true, Ordering::Relaxed);
                    call_workers();
                }
            };
            // Workers take a while to wake, so they are called at once if the last run needed them.
            if !schedule.interleaves_packs() {
                call_if_worth(self.expected_time().unwrap_or_default().as_secs_f64());
            }
            let (mut start, mut latest) = (None, (Duration::ZERO, 0));
            let began = (self.packs() > 1).then(Instant::now);
            let output = self.work(threads, room, new_pack, &mut |finished| {
                if threads > 1 {
                    latest = (start.get_or_insert_with(Instant::now).elapsed(), finished);
                    let each = latest.0.as_secs_f64() / finished.max(1) as f64;
                    call_if_worth(each * (self.packs() - finished) as f64);
                }
            });
            if let Some(began) = began.filter(|_| !self.was_shared.load(Ordering::Relaxed)) {
                latest = (began.elapsed(), self.next_pack.0.load(Ordering::Relaxed).min(self.packs()));
            }
            if let Some(each) = (latest.0.as_nanos() as u64).checked_div(latest.1) {
                code.pack_time.store(each, Ordering::Relaxed);
            }
            output
        };
        if threads == 1 {
            return lead(&|| {});
        }
        let work = || {
            Some(self.work(threads, room, new_pack, &mut |_| {}))
                .filter(|it| !it.as_ref().is_ok_and(ThreadOutput::is_empty))
        };
        let (own, others) = worker_pool::share(threads - 1, work, lead);
        let mut output = own?;
        for theirs in others {
            output.merge(theirs?);
        }
        Ok(output)
    }

    /// How long it would take on one thread, if it is like the last run of its code.
    pub fn expected_time(&self) -> Option<Duration> {
        let each = self.code.pack_time.load(Ordering::Relaxed);
        (each > 0).then(|| Duration::from_nanos(each.saturating_mul(self.packs())))
    }

    /// Whether it costs next to nothing to give each work-item the same slot every time.
    fn deals_slots_in_order(&self) -> bool {
        self.code.schedule.global_influence == Influence::Slot
            && self.code.loops.is_empty()
            && self.groups() * self.code.layout.group_size as u64 <= MAX_ITEMS_IN_ORDER
    }

    /// For each access of the code, whether any observer wants its events.
    pub fn wanted_by(&self, observers: &[&dyn Observer]) -> Vec<bool> {
        let is_wanted = |index| observers.iter().any(|observer| observer.wants_access(self, index));
        (0..if observers.is_empty() { 0 } else { self.code.accesses.len() }).map(is_wanted).collect()
    }

    /// One thread's work. Calls `on_progress` now and then, with the number of packs that this thread has
    /// run.
    fn work(
        &self,
        threads: u64,
        room: u64,
        new_pack: &NewPack<'_, '_>,
        on_progress: &mut dyn FnMut(u64),
    ) -> Result<ThreadOutput, OutOfMemory> {
        let output = Rc::default();
        let result = match self.code.schedule.interleaves_packs() {
            true => self.interleave(threads, room, &output, new_pack, on_progress),
            false => self.work_through_packs(threads, &output, new_pack, on_progress),
        };
        result.map(|()| output.take()).inspect_err(|_| self.is_stopped.store(true, Ordering::Relaxed))
    }

    fn work_through_packs(
        &self,
        threads: u64,
        output: &Rc<RefCell<ThreadOutput>>,
        new_pack: &NewPack<'_, '_>,
        on_progress: &mut dyn FnMut(u64),
    ) -> Result<(), OutOfMemory> {
        let (mut claimed, mut idle, mut stalled) = (0..0, None, VecDeque::new());
        let (mut finished, start) = (0u64, (threads > 1).then(Instant::now));
        while !self.was_stopped() {
            if claimed.is_empty() && stalled.len() < MAX_STALLED {
                let least = start.map_or(1, |start| {
                    (LEAST_CLAIM.div_duration_f64(start.elapsed()) * finished as f64) as u64
                });
                claimed = self.claim(threads, least);
            }
            if let Some(number) = claimed.next() {
                let mut pack = idle.take().map_or_else(|| new_pack(output), Ok)?;
                pack.restart(self.groups_of(number));
                if finished & finished.wrapping_sub(1) == 0 || finished.is_multiple_of(64) {
                    on_progress(finished);
                }
                match pack.advance(&mut || on_progress(finished)) {
                    Progress::Done => idle = Some(pack),
                    Progress::Stalled | Progress::Yielded => stalled.push_back(pack),
                }
                finished += 1;
            } else if stalled.is_empty() {
                on_progress(finished);
                break;
            }
            if !stalled.is_empty() {
                std::thread::yield_now();
                stalled.retain_mut(|pack| pack.advance(&mut || on_progress(finished)) != Progress::Done);
            }
        }
        Ok(())
    }

    /// Takes several packs at a time while many are left, so that threads seldom touch the counter.
    fn claim(&self, threads: u64, least: u64) -> Range<u64> {
        let end = self.packs().min(self.pack_limit.load(Ordering::Relaxed));
        let left = end.saturating_sub(self.next_pack.0.load(Ordering::Relaxed));
        if left == 0 || self.is_out_of_time() {
            return 0..0;
        }
        let count = if self.code.may_spin { 1 } else { (left / 8 / threads).max(least).clamp(1, 64) };
        let first = self.next_pack.0.fetch_add(count, Ordering::Relaxed);
        first..(first + count).min(end)
    }

    pub fn is_out_of_time(&self) -> bool {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.is_stopped.store(true, Ordering::Relaxed);
        }
        self.was_stopped()
    }

    pub fn was_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub fn groups(&self) -> u64 {
        self.group_counts.iter().map(|&count| u64::from(count)).product()
    }

    pub fn packs(&self) -> u64 {
        self.groups().div_ceil(self.code.layout.groups_per_pack as u64)
    }

    pub fn groups_of(&self, pack: u64) -> GroupRange {
        let per_pack = self.code.layout.groups_per_pack as u64;
        let first = pack * per_pack;
        GroupRange {
            first,
            first_id: self.id_within(first),
            count: per_pack.min(self.groups() - first) as usize,
        }
    }

    /// The id, counted from the first group, of the group at a linear position.
    pub fn id_within(&self, linear: u64) -> [u32; 3] {
        let [x, y, _] = self.group_counts.map(u64::from);
        if linear < x {
            [linear as u32, 0, 0]
        } else {
            [linear % x, linear / x % y, linear / x / y].map(|id| id as u32)
        }
    }

    /// [`Self::id_within`] of the next group.
    pub fn id_after(&self, [x, y, z]: [u32; 3]) -> [u32; 3] {
        match self.group_counts {
            [width, ..] if x + 1 < width => [x + 1, y, z],
            [_, height, _] if y + 1 < height => [0, y + 1, z],
            _ => [0, 0, z + 1],
        }
    }

    /// The global id of the work-item at a linear position in a group.
    pub fn global_id(&self, group: [u32; 3], item: usize) -> [u64; 3] {
        let local = self.code.key.mir.local_id(item);
        [0, 1, 2].map(|axis| {
            self.range.offset[axis] + u64::from(group[axis]) * self.range.local[axis] + u64::from(local[axis])
        })
    }
}
