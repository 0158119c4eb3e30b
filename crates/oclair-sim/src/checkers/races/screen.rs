//! A quick test that clears most accesses to local memory, so that the shadow need not see them.
//!
//! Between two barriers there is no race if each word that a work-item writes is touched by no other. So the writes
//! mark their words, and everything else only looks at the marks.

use super::Races;
use super::log::Log;
use super::plan::Class;
use super::shadow::Piece;
use super::watch::GROUP_SHIFT;
use crate::interpreter::lanes::vectorised;
use crate::interpreter::mask::{CHUNK, SetBits, pack};
use crate::interpreter::region::Storage;
use crate::interpreter::run::Run;

pub struct Screen<'a> {
    races: &'a Races<'a>,
    run: &'a Run<'a>,
    /// For each word of the pack's local memory, who has written it. It has a chunk to spare at both ends.
    marks: Vec<u32>,
    /// This plus a work-item's number is its mark. Lesser ones are from earlier tests.
    first_mark: u32,
}

/// What a pass over the log does with the marks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Claim,
    Look,
    /// Gives them a mark that is nobody's.
    Spoil,
}

impl<'a> Screen<'a> {
    pub fn new(races: &'a Races<'a>, run: &'a Run<'a>) -> Self {
        Self { races, run, marks: Vec::new(), first_mark: 0 }
    }

    /// Whether the accesses of a log, which are of these classes, cannot race with each other.
    pub fn clears(&mut self, log: &Log, classes: u8) -> bool {
        if !Class::has_rivals(classes) {
            return true;
        }
        let marks = self.races.format.item.get(u64::MAX) as u32 + 2;
        if self.marks.is_empty() || self.first_mark > u32::MAX - 2 * marks {
            let bytes = self.run.regions.local_bytes * self.run.code.layout.groups_per_pack;
            (self.marks, self.first_mark) = (vec![0; (bytes >> self.races.plan.unit) + 3 * CHUNK], 0);
        }
        self.first_mark += marks;
        let (atomics, has_reads) =
            (Class::AtomicWrite.bits() | Class::AtomicRead.bits(), classes & Class::Read.bits() != 0);
        vectorised(
            #[inline(always)]
            || {
                self.pass(log, classes & Class::Write.bits(), Pass::Claim)
                    && self.pass(log, classes & atomics, Pass::Look)
                    && (!has_reads || self.pass(log, classes & Class::AtomicWrite.bits(), Pass::Spoil))
                    && self.pass(log, classes & Class::Read.bits(), Pass::Look)
            },
        )
    }

    /// Says whether the accesses of some classes met no mark of another.
    #[inline(always)]
    fn pass(&mut self, log: &Log, classes: u8, pass: Pass) -> bool {
        let mut is_clear = true;
        for (site, piece, addresses) in log.accesses(self.races).take_while(|_| classes != 0) {
            if site.class.bits() & classes != 0 {
                is_clear &= self.visit(piece, addresses, site.bytes, pass);
            }
        }
        is_clear
    }

    #[inline(always)]
    fn visit(&mut self, piece: &Piece, addresses: &[u64], bytes: usize, pass: Pass) -> bool {
        let (region, stride) = (self.run.regions.get(piece.region.into()), usize::from(piece.stride));
        let (Storage::Local(start), Some(&first)) = (region.storage, addresses.first()) else { return false };
        // The lanes of a piece are of one group, so they all lie at one distance from their marks.
        let lowest = first.wrapping_add((piece.lanes.trailing_zeros() as usize * stride) as u64);
        let group = (lowest - region.address) >> GROUP_SHIFT;
        let origin = (CHUNK << self.races.plan.unit) + group as usize * self.run.regions.local_bytes + start;
        let position = |address: u64| {
            origin.wrapping_add(address.wrapping_sub(region.address + (group << GROUP_SHIFT)) as usize)
        };

        let (first_mark, unit) = (self.first_mark, self.races.plan.unit);
        let own = first_mark + 1 + self.races.format.item.get(piece.stamp) as u32;
        let meet = |mark: &mut u32, own: u32, is_active: bool| {
            let is_another = (*mark >= first_mark) & (*mark != own);
            if pass != Pass::Look {
                *mark = std::hint::select_unpredictable(
                    is_active,
                    if pass == Pass::Claim { own } else { first_mark },
                    *mark,
                );
            }
            is_another & (pass != Pass::Spoil)
        };
        let are_whole_words =
            bytes == 1 << unit && addresses.iter().fold(0, |bits, it| bits | it) as usize & (bytes - 1) == 0;
        if are_whole_words && stride == bytes {
            let Some(marks) = self.marks[position(first) >> unit..].first_chunk_mut::<CHUNK>() else {
                return false;
            };
            let mut clashes = [false; CHUNK];
            for lane in 0..CHUNK {
                clashes[lane] =
                    meet(&mut marks[lane], own + lane as u32, u32::from(piece.lanes) & 1 << lane != 0);
            }
            return pack(clashes) & piece.lanes == 0;
        }
        let mut has_clash = false;
        if are_whole_words && stride == 0 {
            for (lane, &address) in SetBits(piece.lanes).zip(addresses) {
                has_clash |= meet(&mut self.marks[position(address) >> unit], own + lane as u32, true);
            }
            return !has_clash;
        }
        for (k, lane) in SetBits(piece.lanes).enumerate() {
            let at =
                position(if stride > 0 { first.wrapping_add((lane * stride) as u64) } else { addresses[k] });
            for mark in &mut self.marks[at >> unit..((at + bytes - 1) >> unit) + 1] {
                has_clash |= meet(mark, own + lane as u32, true);
            }
        }
        !has_clash
    }
}
