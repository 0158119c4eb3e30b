//! The stamps of one page of memory, and the test of a new access against them.
//!
//! A page has cells as large as its accesses allow: one for a whole chunk of lanes while they come in neat runs,
//! and one for each byte only once single bytes are accessed. Each class of access has two stamps in a cell, in
//! planes that appear only when needed. They are chosen so that whatever races with any access of the class races
//! with one of them: they come from two groups if there were two, or else from two work-items since the last
//! barrier.

use std::hint::select_unpredictable;

use super::plan::Class;
use super::shadow::Piece;
use super::stamp::{Format, Stamp, VARIED_IN_EPOCH, VARIED_IN_GROUP};
use crate::interpreter::lanes::{prefetch, vectorised};
use crate::interpreter::mask::{CHUNK, SetBits, pack};

pub const PAGE: usize = 4096;

pub struct Page {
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

/// One lane's access, as a cell sees it.
#[derive(Clone, Copy)]
pub struct Visit<'v> {
    pub class: Class,
    pub stamp: Stamp,
    pub uniform_writes: bool,
    pub is_ordered: &'v dyn Fn(Stamp, Stamp) -> bool,
}

/// Whether neither a barrier nor a work-item's own order lies between two accesses.
#[inline(always)]
fn are_concurrent<const LOCAL: bool>(format: &Format, old: Stamp, new: Stamp) -> bool {
    format.are_abreast(old, new) | (!LOCAL & (old != 0) & !format.are_of_one_group(old, new))
}

/// The two stamps of a class in a cell, once a new one is among them if it is needed there.
#[inline(always)]
fn with_stamp<const LOCAL: bool>(format: &Format, [first, second]: [Stamp; 2], new: Stamp) -> [Stamp; 2] {
    let is_second = are_concurrent::<LOCAL>(format, first, new);
    let is_needless = !LOCAL
        & (second != 0)
        & !format.are_of_one_group(first, second)
        & !format.are_of_one_group(second, new);
    [select_unpredictable(is_second, first, new), select_unpredictable(is_second & !is_needless, new, second)]
}

/// The flags that a write takes over from an earlier one, given whether it stores the same.
#[inline(always)]
fn variations<const LOCAL: bool>(format: &Format, old: Stamp, new: Stamp, is_same: bool) -> Stamp {
    const BOTH: Stamp = VARIED_IN_EPOCH | VARIED_IN_GROUP;
    let in_group = select_unpredictable(!LOCAL & format.are_of_one_group(old, new), VARIED_IN_GROUP, 0);
    select_unpredictable(is_same, old, BOTH)
        & select_unpredictable(format.are_of_one_epoch(old, new), BOTH, in_group)
}

impl Page {
    pub fn new(unit: u32, holds_runs: bool) -> Self {
        Self { unit, holds_runs, present: 0, planes: Default::default(), values: Vec::new() }
    }

    /// Whether an access by one lane covers exactly one cell.
    #[inline(always)]
    pub fn has_cell(&self, offset: usize, bytes: usize) -> bool {
        !self.holds_runs && bytes == 1 << self.unit && offset & (bytes - 1) == 0
    }

    /// Notes an aligned run of a chunk of lanes in one step, unless something calls for a closer look.
    #[inline]
    pub fn add_run<const LOCAL: bool>(
        &mut self,
        format: &Format,
        offset: usize,
        stamp: Stamp,
        class: Class,
        bytes: usize,
        value: &[u8],
    ) -> bool {
        if !self.holds_runs || bytes != 1 << self.unit {
            return false;
        }
        let cell = offset >> self.unit >> CHUNK.ilog2();
        let mut rivals = SetBits((self.present & class.rivals()).into());
        let has_rival = rivals.any(|plane| are_concurrent::<LOCAL>(format, self.stamp(plane, cell), stamp));
        let first = self.stamp(0, cell);
        let rewrites =
            class == Class::Write && if LOCAL { format.are_of_one_epoch(first, stamp) } else { first != 0 };
        if has_rival || rewrites {
            return false;
        }
        self.keep::<LOCAL>(format, cell, class, stamp);
        self.keep_value(offset, value);
        true
    }

    /// Asks the processor for what an access at an offset is likeliest to need.
    #[inline(always)]
    pub fn prefetch(&self, offset: usize) {
        [0, 2].iter().filter_map(|&plane| self.planes[plane].get(offset >> self.unit)).for_each(prefetch);
        self.values.get(offset).into_iter().for_each(prefetch);
    }

    fn cells(&self) -> usize {
        PAGE >> self.unit >> if self.holds_runs { CHUNK.ilog2() } else { 0 }
    }

    /// Makes its cells single lanes' of at most two to the power `unit` bytes, and gives their size.
    #[inline(always)]
    pub fn refine(&mut self, format: &Format, unit: u32) -> usize {
        if self.holds_runs || self.unit > unit {
            self.split(format, unit.min(self.unit));
        }
        1 << self.unit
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
    pub fn add<const LOCAL: bool>(
        &mut self,
        format: &Format,
        offset: usize,
        access: Visit<'_>,
        value: &[u8],
    ) -> Option<Stamp> {
        let (Visit { class, stamp: mut new, .. }, cell) = (access, offset >> self.unit);
        // The planes of atomics are rare enough to be left to the closer look.
        let mut has_rival =
            self.present & class.rivals() & (Class::AtomicWrite.bits() | Class::AtomicRead.bits()) != 0;
        for plane in 0..4 {
            has_rival |= class.rivals() >> plane & 1 != 0
                && are_concurrent::<LOCAL>(format, self.stamp(plane, cell), new);
        }
        let found = if has_rival { self.find_race::<LOCAL>(format, offset, access, value) } else { None };
        if class == Class::Write {
            let is_same = self.holds(offset, value);
            new |= variations::<LOCAL>(format, self.stamp(0, cell), new, is_same)
                | variations::<LOCAL>(format, self.stamp(1, cell), new, is_same);
            self.keep_value(offset, value);
        }
        self.keep::<LOCAL>(format, cell, class, new);
        found
    }

    #[inline(never)]
    fn find_race<const LOCAL: bool>(
        &self,
        format: &Format,
        offset: usize,
        access: Visit<'_>,
        value: &[u8],
    ) -> Option<Stamp> {
        let new = access.stamp;
        let races = |&(plane, old): &(usize, Stamp)| {
            let varied = if format.are_of_one_group(old, new) { VARIED_IN_EPOCH } else { VARIED_IN_GROUP };
            let are_writes = access.class == Class::Write && Class::Write.bits() >> plane & 1 != 0;
            let agrees =
                are_writes && !access.uniform_writes && old & varied == 0 && self.holds(offset, value);
            are_concurrent::<LOCAL>(format, old, new) && !agrees && !(access.is_ordered)(old, new)
        };
        let rivals = SetBits((self.present & access.class.rivals()).into());
        rivals.map(|plane| (plane, self.stamp(plane, offset >> self.unit))).find(races).map(|(_, old)| old)
    }

    #[inline(always)]
    fn stamp(&self, plane: usize, cell: usize) -> Stamp {
        self.planes[plane].get(cell).copied().unwrap_or(0)
    }

    /// Whether this is what was last written there.
    #[inline(always)]
    fn holds(&self, offset: usize, value: &[u8]) -> bool {
        match (self.values.get(offset..offset + value.len()), value) {
            // The usual size, without a call.
            (Some(&[a, b, c, d]), &[e, f, g, h]) => [a, b, c, d] == [e, f, g, h],
            (known, _) => known == Some(value),
        }
    }

    /// Puts a stamp among the two of its class, if it is needed there.
    #[inline(always)]
    fn keep<const LOCAL: bool>(&mut self, format: &Format, cell: usize, class: Class, new: Stamp) {
        let planes = [2 * class as usize, 2 * class as usize + 1];
        for (plane, stamp) in planes.into_iter().zip(with_stamp::<LOCAL>(
            format,
            planes.map(|plane| self.stamp(plane, cell)),
            new,
        )) {
            if stamp != 0 {
                self.plane_mut(plane)[cell] = stamp;
            }
        }
    }

    #[inline(always)]
    fn plane_mut(&mut self, plane: usize) -> &mut [Stamp] {
        if self.planes[plane].is_empty() {
            std::hint::cold_path();
            self.planes[plane] = vec![0; self.cells()];
            self.present |= 1 << plane;
        }
        &mut self.planes[plane]
    }

    /// Does what [`Self::add`] does for all the lanes of a piece with a stride at once, unless they leave the
    /// page or one has a rival. What it has done by then does no harm when it is done again.
    pub fn add_chunk<const LOCAL: bool>(
        &mut self,
        format: &Format,
        offset: usize,
        piece: Piece,
        class: Class,
        bytes: usize,
        values: &[u8],
    ) -> bool {
        let stride = usize::from(piece.stride);
        let cell = self.refine(format, (offset | stride | bytes).trailing_zeros());
        offset + (CHUNK - 1) * stride + bytes <= PAGE
            && (0..bytes >> self.unit).map(|k| k * cell).all(|at| {
                let each = values.chunks_exact(bytes).map(|value| &value[at..at + cell]);
                let is_solid = stride == cell && piece.lanes == u16::MAX;
                self.add_cells::<LOCAL>(format, offset + at, piece, class, each, is_solid.then_some(values))
            })
    }

    /// One cell for each lane. `solid` has the `values` of all, if they lie side by side.
    #[inline(always)]
    fn add_cells<'v, const LOCAL: bool>(
        &mut self,
        format: &Format,
        offset: usize,
        piece: Piece,
        class: Class,
        values: impl Iterator<Item = &'v [u8]> + Clone,
        solid: Option<&[u8]>,
    ) -> bool {
        let stride = usize::from(piece.stride);
        let (first, step, own) = (offset >> self.unit, stride >> self.unit, 2 * class as usize);
        let places = SetBits(piece.lanes).map(|lane| offset + lane * stride).zip(values);
        vectorised(
            #[inline(always)]
            || {
                let (format, mut new) = (*format, [0; CHUNK]);
                let is_in = |lanes: u16, lane: usize| u64::from(lanes) & (1 << lane) != 0;
                for (lane, stamp) in new.iter_mut().enumerate() {
                    *stamp = piece.stamp + format.item.of(lane as u64);
                }
                let mut has_rival = [false; CHUNK];
                for plane in SetBits((self.present & class.rivals()).into()) {
                    let old = self.stamps(plane, first, step);
                    for lane in 0..CHUNK {
                        has_rival[lane] |= are_concurrent::<LOCAL>(&format, old[lane], new[lane]);
                    }
                }
                if pack(has_rival) & piece.lanes != 0 {
                    return false;
                }
                let mut kept = [self.stamps(own, first, step), self.stamps(own + 1, first, step)];
                if class == Class::Write {
                    let flags = |lane: usize, is_same| {
                        variations::<LOCAL>(&format, kept[0][lane], new[lane], is_same)
                            | variations::<LOCAL>(&format, kept[1][lane], new[lane], is_same)
                    };
                    let mut rewrites = [false; CHUNK];
                    for (lane, rewrites) in rewrites.iter_mut().enumerate() {
                        *rewrites = flags(lane, false) != 0;
                    }
                    if pack(rewrites) & piece.lanes != 0 {
                        let same =
                            SetBits(piece.lanes).zip(places.clone()).fold(0, |same, (lane, (at, value))| {
                                same | u16::from(self.holds(at, value)) << lane
                            });
                        new = std::array::from_fn(|lane| new[lane] | flags(lane, is_in(same, lane)));
                    }
                    match solid {
                        Some(values) => self.keep_value(offset, values),
                        None => places.for_each(|(at, value)| self.keep_value(at, value)),
                    }
                }
                let mut seconds = 0;
                for lane in 0..CHUNK {
                    let [first, second] =
                        with_stamp::<LOCAL>(&format, [kept[0][lane], kept[1][lane]], new[lane]);
                    kept[0][lane] = select_unpredictable(is_in(piece.lanes, lane), first, kept[0][lane]);
                    kept[1][lane] = select_unpredictable(is_in(piece.lanes, lane), second, kept[1][lane]);
                    seconds |= kept[1][lane];
                }
                for (plane, stamps) in (own..).zip(&kept).take(if seconds == 0 { 1 } else { 2 }) {
                    match &mut self.plane_mut(plane)[first..=first + (CHUNK - 1) * step] {
                        cells if step == 1 => cells[..CHUNK].copy_from_slice(stamps),
                        cells => (0..CHUNK).for_each(|lane| cells[lane * step] = stamps[lane]),
                    }
                }
                true
            },
        )
    }

    /// A plane's stamps for a chunk of lanes.
    #[inline(always)]
    fn stamps(&self, plane: usize, first: usize, step: usize) -> [Stamp; CHUNK] {
        let mut stamps = [0; CHUNK];
        match self.planes[plane].get(first..=first + (CHUNK - 1) * step) {
            Some(cells) if step == 1 => stamps.copy_from_slice(&cells[..CHUNK]),
            Some(cells) => (0..CHUNK).for_each(|lane| stamps[lane] = cells[lane * step]),
            None => {}
        }
        stamps
    }

    #[inline(always)]
    fn keep_value(&mut self, offset: usize, value: &[u8]) {
        if value.is_empty() {
            return;
        }
        if self.values.is_empty() {
            std::hint::cold_path();
            self.values = vec![0; PAGE];
        }
        match (&mut self.values[offset..][..value.len()], value) {
            (known, &[a, b, c, d]) => known[..4].copy_from_slice(&[a, b, c, d]),
            (known, _) => known.copy_from_slice(value),
        }
    }
}
