//! Runs packs as a GPU runs work-groups: several are resident at once, and take turns.
//!
//! One thread starts alone, so that the schedule is the same each time. If a long launch has shown no defect after a
//! while, other threads may join in, each with resident packs of its own.

use std::cell::RefCell;
use std::rc::Rc;

use fastrand::Rng;

use super::{NewPack, Run, ThreadOutput};
use crate::interpreter::pack::{Pack, Progress};
use crate::memory::OutOfMemory;

/// The work-items that are resident at first, and the fewest and the most packs that they may be in.
const RESIDENT_ITEMS: usize = 2048;
const MIN_RESIDENT: usize = 4;
pub(super) const MAX_RESIDENT: usize = 1024;

/// The turns that one thread gives out before others may join in.
const TURNS_ALONE: usize = 256;

/// The most that a seed picks to be resident at first.
const MAX_SEEDED_RESIDENT: usize = 64;

/// After this many sweeps for each resident pack, with none ending, more become resident, in case they are waiting for those.
const SWEEPS_BEFORE_GROWTH: usize = 16;

/// While most packs only spin, sweeps are costly, so the others get further in each.
const TURNS_WHILE_OTHERS_WAIT: u32 = 32;

impl Run<'_> {
    /// Packs become resident in order, so a group may wait for an earlier one. `room` is how many fit in memory. Calls
    /// `on_progress` whenever other threads could start, with the number of packs that have ended.
    pub(super) fn interleave(
        &self,
        threads: u64,
        room: u64,
        output: &Rc<RefCell<ThreadOutput>>,
        new_pack: &NewPack<'_, '_>,
        on_progress: &mut dyn FnMut(u64),
    ) -> Result<(), OutOfMemory> {
        let layout = &self.code.layout;
        let mut random = self.code.schedule.is_seeded.then(|| Rng::with_seed(self.seed));
        let max_window = room.clamp(1, MAX_RESIDENT as u64) as usize;
        // Groups that draw work from a queue last until it is empty, so some are left for other threads.
        let usual =
            (RESIDENT_ITEMS / (layout.group_size * layout.groups_per_pack)).min(self.packs() as usize / 4);
        let usual = usual.max(MIN_RESIDENT);
        let usual = random.as_mut().map_or(usual, |random| random.usize(MIN_RESIDENT..=MAX_SEEDED_RESIDENT));

        let (mut turns_given, mut finished) = (0, 0);
        let (mut resident, mut idle) = (Vec::<Pack<'_>>::new(), Vec::new());
        let (mut claimed, mut window, mut sweeps, mut are_waiting) = (0..0, usual, 0, false);
        while !self.was_stopped() {
            while resident.len() < window.min(max_window) {
                if claimed.is_empty() {
                    claimed = self.claim(u64::MAX, 1);
                }
                let Some(number) = claimed.next() else { break };
                let mut pack = idle.pop().map_or_else(|| new_pack(output), Ok)?;
                pack.restart(self.groups_of(number));
                resident.push(pack);
            }
            if resident.is_empty() {
                break;
            }
            // Groups mostly wait for earlier ones, and then one sweep in order frees them all.
            let mut random = random.as_mut().filter(|_| !are_waiting);
            match &mut random {
                Some(random) => random.shuffle(&mut resident),
                None if are_waiting => resident.sort_by_key(Pack::first_group),
                None => {}
            }
            let usual_turns = if are_waiting { TURNS_WHILE_OTHERS_WAIT } else { 1 };
            let (count, mut stalled) = (resident.len(), 0);
            idle.extend(resident.extract_if(.., |pack| {
                let turns = random.as_deref_mut().map_or(usual_turns, random_turns);
                let mut progress = (0..turns).map(|_| pack.advance(&mut || {}));
                let progress = progress.find(|&it| it != Progress::Yielded);
                stalled += usize::from(progress == Some(Progress::Stalled));
                progress == Some(Progress::Done)
            }));
            are_waiting = 2 * stalled > count;
            (turns_given, finished) = (turns_given + count, finished + (count - resident.len()) as u64);
            if turns_given >= TURNS_ALONE && output.borrow().faults.distinct_count() == 0 {
                on_progress(finished);
            }
            if stalled == count && threads > 1 {
                std::thread::yield_now();
            }
            if resident.len() < count {
                (window, sweeps) = (usual.max(resident.len()), 0);
                continue;
            }
            sweeps += 1;
            if stalled == count || sweeps >= SWEEPS_BEFORE_GROWTH * window {
                (window, sweeps) = ((window + window / 4).min(max_window), 0);
            }
            // Otherwise the same pack would win every contest.
            resident.rotate_left(1);
        }
        Ok(())
    }
}

/// Mostly a few, so that groups interleave closely; sometimes none or many, so that one falls behind or runs ahead.
fn random_turns(random: &mut Rng) -> u32 {
    let most = 1 << random.u32(..5);
    random.u32(..=most)
}
