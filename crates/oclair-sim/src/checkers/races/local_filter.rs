//! A cheap filter that shows most barrier intervals to be race-free in local memory, without shadow memory.
//!
//! An interval has no race if each word that one work-item writes is accessed by no other. So writes tag
//! their words with the writer, and all other accesses only check the tags.

use super::RaceChecker;
use super::lanes::GROUP_SHIFT;
use super::log::Log;
use super::shadow::ChunkAccess;
use crate::checkers::access_class::AccessClass;
use crate::interpreter::lanes::vectorised;
use crate::interpreter::mask::{CHUNK, SetBits, movemask};
use crate::interpreter::region::Storage;
use crate::interpreter::run::Run;

pub struct LocalFilter<'a> {
    checker: &'a RaceChecker<'a>,
    run: &'a Run<'a>,
    /// The last writer of each word of the pack's local memory, padded by a chunk at both ends.
    tags: Vec<u32>,
    /// The lowest tag of the current interval; lower ones are stale. A work-item's tag is this plus one plus
    /// its id.
    first_tag: u32,
}

/// What a scan of the log does with the tags of the words that it accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TagAction {
    Claim,
    Check,
    /// Sets a tag that belongs to no work-item, so that any later check fails.
    Poison,
}

impl<'a> LocalFilter<'a> {
    pub fn new(checker: &'a RaceChecker<'a>, run: &'a Run<'a>) -> Self {
        Self { checker, run, tags: Vec::new(), first_tag: 0 }
    }

    /// Whether the accesses in a log are certain not to race with each other. `classes` is the set of their
    /// classes.
    pub fn is_race_free(&mut self, log: &Log, classes: u8) -> bool {
        if !AccessClass::has_conflict(classes) {
            return true;
        }
        let tags = self.checker.format.item.get(u64::MAX) as u32 + 2;
        if self.tags.is_empty() || self.first_tag > u32::MAX - 2 * tags {
            let bytes = self.run.regions.local_bytes * self.run.code.layout.groups_per_pack;
            (self.tags, self.first_tag) =
                (vec![0; (bytes >> self.checker.analysis.word_shift) + 3 * CHUNK], 0);
        }
        self.first_tag += tags;
        let (atomics, has_reads) = (
            AccessClass::AtomicWrite.bits() | AccessClass::AtomicRead.bits(),
            classes & AccessClass::Read.bits() != 0,
        );
        vectorised(
            #[inline(always)]
            || {
                self.scan(log, classes & AccessClass::Write.bits(), TagAction::Claim)
                    && self.scan(log, classes & atomics, TagAction::Check)
                    && (!has_reads
                        || self.scan(log, classes & AccessClass::AtomicWrite.bits(), TagAction::Poison))
                    && self.scan(log, classes & AccessClass::Read.bits(), TagAction::Check)
            },
        )
    }

    /// Returns whether the accesses of some classes found no other work-item's tag.
    #[inline(always)]
    fn scan(&mut self, log: &Log, classes: u8, action: TagAction) -> bool {
        let mut is_clear = true;
        for (site, entry, addresses) in log.accesses(self.checker).take_while(|_| classes != 0) {
            if site.class.bits() & classes != 0 {
                is_clear &= self.visit(entry, addresses, site.bytes, action);
            }
        }
        is_clear
    }

    #[inline(always)]
    fn visit(&mut self, entry: &ChunkAccess, addresses: &[u64], bytes: usize, action: TagAction) -> bool {
        let (region, stride) = (self.run.regions.get(entry.region.into()), usize::from(entry.stride));
        let (Storage::Local(start), Some(&first)) = (region.storage, addresses.first()) else { return false };
        // The lanes of an entry belong to one group, so one offset maps all their addresses to tags.
        let lowest = first.wrapping_add((entry.lanes.trailing_zeros() as usize * stride) as u64);
        let group = (lowest - region.address) >> GROUP_SHIFT;
        let origin = (CHUNK << self.checker.analysis.word_shift)
            + group as usize * self.run.regions.local_bytes
            + start;
        let position = |address: u64| {
            origin.wrapping_add(address.wrapping_sub(region.address + (group << GROUP_SHIFT)) as usize)
        };

        let (first_tag, word_shift) = (self.first_tag, self.checker.analysis.word_shift);
        let own = first_tag + 1 + self.checker.format.item.get(entry.epoch) as u32;
        let touch = |tag: &mut u32, own: u32, is_active: bool| {
            let is_another = (*tag >= first_tag) & (*tag != own);
            if action != TagAction::Check {
                *tag = std::hint::select_unpredictable(
                    is_active,
                    if action == TagAction::Claim { own } else { first_tag },
                    *tag,
                );
            }
            is_another & (action != TagAction::Poison)
        };
        let are_whole_words = bytes == 1 << word_shift
            && addresses.iter().fold(0, |bits, it| bits | it) as usize & (bytes - 1) == 0;
        if are_whole_words && stride == bytes {
            let Some(tags) = self.tags[position(first) >> word_shift..].first_chunk_mut::<CHUNK>() else {
                return false;
            };
            let mut conflicts = [false; CHUNK];
            for lane in 0..CHUNK {
                conflicts[lane] =
                    touch(&mut tags[lane], own + lane as u32, u32::from(entry.lanes) & 1 << lane != 0);
            }
            return movemask(conflicts) & entry.lanes == 0;
        }
        let mut has_conflict = false;
        if are_whole_words && stride == 0 {
            for (lane, &address) in SetBits(entry.lanes).zip(addresses) {
                has_conflict |=
                    touch(&mut self.tags[position(address) >> word_shift], own + lane as u32, true);
            }
            return !has_conflict;
        }
        for (k, lane) in SetBits(entry.lanes).enumerate() {
            let at =
                position(if stride > 0 { first.wrapping_add((lane * stride) as u64) } else { addresses[k] });
            for tag in &mut self.tags[at >> word_shift..((at + bytes - 1) >> word_shift) + 1] {
                has_conflict |= touch(tag, own + lane as u32, true);
            }
        }
        !has_conflict
    }
}
