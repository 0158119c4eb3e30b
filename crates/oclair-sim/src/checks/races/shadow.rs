//! The accesses that each byte has seen, and the test of a new one against them.
//!
//! Memory is cut into pages that appear when they are first touched. A page has cells as large as its
//! accesses allow: one for a whole chunk of lanes while they come in neat runs, and one for each byte only
//! once single bytes are accessed. Each class of access has two stamps in a cell, in planes that also appear
//! only when needed. They are chosen so that whatever races with any access of the class races with one of
//! them: they come from two groups if there were two, or else from two work-items since the last barrier.

use rustc_hash::FxHashMap;

use super::Races;
use super::plan::Class;
use super::stamp::{Format, Stamp, VARIED_IN_EPOCH, VARIED_IN_GROUP};
use crate::engine::mask::{Bits, CHUNK};

const PAGE: usize = 4096;

/// An access by one lane, or by a whole chunk of one group's lanes to neighbouring places.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub address: u64,
    /// That of the first lane.
    pub stamp: Stamp,
    pub region: u32,
    pub is_run: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub earlier: Stamp,
    pub later: Stamp,
    pub is_local: bool,
    pub region: u32,
    pub address: u64,
    /// Orders the conflicts of one group.
    pub sequence: u64,
    pub count: u64,
}

/// For each pair of sites, the first conflict of the lowest group.
#[derive(Debug, Default)]
pub struct Conflicts(FxHashMap<[u64; 2], Conflict>);

impl Conflict {
    pub fn rank(&self, format: &Format) -> (u64, bool, u64) {
        (format.group.get(self.later), self.is_local, self.sequence)
    }
}

impl Conflicts {
    pub fn add(&mut self, format: &Format, conflict: Conflict) {
        let sites = [conflict.earlier, conflict.later].map(|stamp| format.site.get(stamp));
        let known = self.0.entry(sites).or_insert(Conflict { count: 0, ..conflict });
        *known = Conflict {
            count: known.count + conflict.count,
            ..std::cmp::min_by_key(*known, conflict, |it| it.rank(format))
        };
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Conflict> {
        self.0.drain().map(|(_, conflict)| conflict)
    }
}

/// In local memory, what an earlier group left behind counts for nothing.
#[derive(Default)]
pub struct Shadow<const LOCAL: bool> {
    pages: Vec<Page>,
    numbers: FxHashMap<u64, usize>,
    /// The address and the number of the page that was used last.
    recent: Option<(u64, usize)>,
    sequence: u64,
    pub conflicts: Conflicts,
}

struct Page {
    /// A lane's share of a cell is two to this power bytes.
    unit: u32,
    /// Whether a cell holds a chunk of lanes, with the stamp of the first.
    holds_runs: bool,
    /// One bit for each plane that exists.
    present: u8,
    planes: [Vec<Stamp>; 8],
    /// What was last written.
    values: Vec<u8>,
}

impl<const LOCAL: bool> Shadow<LOCAL> {
    /// Notes an access, with the bytes that it wrote. `is_ordered` knows of orders that stamps do not show.
    #[inline]
    pub fn add(
        &mut self,
        races: &Races<'_>,
        piece: Piece,
        value: &[u8],
        is_ordered: &impl Fn(Stamp, Stamp) -> bool,
    ) {
        let site = &races.plan.sites[races.format.site.get(piece.stamp) as usize];
        let (class, bytes) = (site.class, site.bytes);
        if piece.is_run && self.add_run(&races.format, piece, class, bytes, value) {
            return;
        }
        for lane in 0..if piece.is_run { CHUNK } else { 1 } {
            let (start, later) =
                (piece.address + (lane * bytes) as u64, piece.stamp + races.format.item.of(lane as u64));
            let (mut done, mut found) = (0, None);
            while done < bytes {
                let address = start + done as u64;
                let offset = address as usize % PAGE;
                let len = (bytes - done).min(PAGE - offset);
                let value = value.get(lane * bytes + done..).unwrap_or_default();
                let page = self.page(address, (offset | len).trailing_zeros(), false);
                page.refine(&races.format, (offset | len).trailing_zeros());
                for at in (0..len).step_by(1 << page.unit) {
                    let value = value.get(at..at + (1 << page.unit)).unwrap_or_default();
                    found = found.or(page.add::<LOCAL>(races, offset + at, class, later, value, is_ordered));
                }
                done += len;
            }
            if let Some(earlier) = found {
                self.sequence += 1;
                let conflict = Conflict {
                    earlier,
                    later,
                    is_local: LOCAL,
                    region: piece.region,
                    address: start,
                    sequence: self.sequence,
                    count: 1,
                };
                self.conflicts.add(&races.format, conflict);
            }
        }
    }

    /// Notes a run in one step, if it fills a cell and nothing there calls for a closer look.
    #[inline]
    fn add_run(&mut self, format: &Format, piece: Piece, class: Class, bytes: usize, value: &[u8]) -> bool {
        let offset = piece.address as usize % PAGE;
        if !bytes.is_power_of_two() || !offset.is_multiple_of(bytes * CHUNK) {
            return false;
        }
        let page = self.page(piece.address, bytes.ilog2(), true);
        if !page.holds_runs || page.unit != bytes.ilog2() {
            return false;
        }
        let cell = offset >> page.unit >> CHUNK.ilog2();
        let rivals = Bits((page.present & class.rivals()).into());
        let has_rival = rivals
            .map(|plane| page.planes[plane][cell])
            .any(|old| are_concurrent::<LOCAL>(format, old, piece.stamp));
        let first = page.planes[0].get(cell).copied().unwrap_or(0);
        let rewrites = class == Class::Write
            && if LOCAL { format.are_of_one_epoch(first, piece.stamp) } else { first != 0 };
        if has_rival || rewrites {
            return false;
        }
        page.keep::<LOCAL>(format, cell, class, piece.stamp);
        page.keep_value(offset, value);
        true
    }

    /// The page of an address. A new one gets cells of this form.
    #[inline(always)]
    fn page(&mut self, address: u64, unit: u32, holds_runs: bool) -> &mut Page {
        let start = address - address % PAGE as u64;
        let number = match self.recent {
            Some((recent, number)) if recent == start => number,
            _ => *self.numbers.entry(start / PAGE as u64).or_insert_with(|| {
                self.pages.push(Page {
                    unit,
                    holds_runs,
                    present: 0,
                    planes: Default::default(),
                    values: Vec::new(),
                });
                self.pages.len() - 1
            }),
        };
        self.recent = Some((start, number));
        &mut self.pages[number]
    }
}

/// Whether neither a barrier nor a work-item's own order lies between two accesses.
#[inline(always)]
fn are_concurrent<const LOCAL: bool>(format: &Format, old: Stamp, new: Stamp) -> bool {
    format.are_abreast(old, new) || !LOCAL && old != 0 && !format.are_of_one_group(old, new)
}

impl Page {
    fn cells(&self) -> usize {
        PAGE >> self.unit >> if self.holds_runs { CHUNK.ilog2() } else { 0 }
    }

    /// Makes its cells single lanes' of at most two to the power `unit` bytes.
    #[inline(always)]
    fn refine(&mut self, format: &Format, unit: u32) {
        if self.holds_runs || self.unit > unit {
            self.split(format, unit.min(self.unit));
        }
    }

    #[cold]
    fn split(&mut self, format: &Format, unit: u32) {
        let (lanes, copies) = (if self.holds_runs { CHUNK as u64 } else { 1 }, 1 << (self.unit - unit));
        for plane in &mut self.planes {
            let of_lanes = |&first: &Stamp| {
                (0..lanes).map(move |lane| if first == 0 { 0 } else { first + format.item.of(lane) })
            };
            let mut finer = Vec::with_capacity(plane.len() * lanes as usize * copies);
            finer
                .extend(plane.iter().flat_map(of_lanes).flat_map(|stamp| std::iter::repeat_n(stamp, copies)));
            *plane = finer;
        }
        (self.unit, self.holds_runs) = (unit, false);
    }

    /// Notes an access to one cell, and gives one that it races with.
    #[inline(always)]
    fn add<const LOCAL: bool>(
        &mut self,
        races: &Races<'_>,
        offset: usize,
        class: Class,
        mut new: Stamp,
        value: &[u8],
        is_ordered: &impl Fn(Stamp, Stamp) -> bool,
    ) -> Option<Stamp> {
        let (format, cell) = (&races.format, offset >> self.unit);
        let differs = |page: &Page| page.values.get(offset..offset + value.len()) != Some(value);
        let mut found = None;
        for plane in Bits((self.present & class.rivals()).into()) {
            let old = self.planes[plane][cell];
            if are_concurrent::<LOCAL>(format, old, new) {
                let varied =
                    if format.are_of_one_group(old, new) { VARIED_IN_EPOCH } else { VARIED_IN_GROUP };
                let agrees = class == Class::Write
                    && plane < 2
                    && !races.uniform_writes
                    && old & varied == 0
                    && !differs(self);
                if !agrees && !is_ordered(old, new) {
                    found = Some(old);
                    break;
                }
            }
        }
        if class == Class::Write {
            for plane in Bits((self.present & Class::Write.bits()).into()) {
                let old = self.planes[plane][cell];
                let is_abreast = format.are_of_one_epoch(old, new);
                if if LOCAL { is_abreast } else { format.are_of_one_group(old, new) } {
                    let varied = if differs(self) { VARIED_IN_EPOCH | VARIED_IN_GROUP } else { old };
                    new |=
                        varied & if is_abreast { VARIED_IN_EPOCH | VARIED_IN_GROUP } else { VARIED_IN_GROUP };
                }
            }
            self.keep_value(offset, value);
        }
        self.keep::<LOCAL>(format, cell, class, new);
        found
    }

    /// Puts a stamp among the two of its class, if it is needed there.
    #[inline(always)]
    fn keep<const LOCAL: bool>(&mut self, format: &Format, cell: usize, class: Class, new: Stamp) {
        let mut plane = 2 * class as usize;
        let first = self.planes[plane].get(cell).copied().unwrap_or(0);
        if are_concurrent::<LOCAL>(format, first, new) {
            plane += 1;
            let second = self.planes[plane].get(cell).copied().unwrap_or(0);
            if !LOCAL
                && second != 0
                && !format.are_of_one_group(first, second)
                && !format.are_of_one_group(second, new)
            {
                return;
            }
        }
        if self.planes[plane].is_empty() {
            self.planes[plane] = vec![0; self.cells()];
            self.present |= 1 << plane;
        }
        self.planes[plane][cell] = new;
    }

    #[inline(always)]
    fn keep_value(&mut self, offset: usize, value: &[u8]) {
        if value.is_empty() {
            return;
        }
        self.values.resize(PAGE, 0);
        match value.first_chunk::<4>().filter(|_| value.len() == 4) {
            // The usual size, without a call.
            Some(word) => self.values[offset..offset + 4].copy_from_slice(word),
            None => self.values[offset..offset + value.len()].copy_from_slice(value),
        }
    }
}
