//! The accesses that each byte has seen, and the test of a new one against them.
//!
//! Memory is cut into pages that appear when they are first touched. A page has cells as large as its
//! accesses allow: one for a whole chunk of lanes while they come in neat runs, and one for each byte only
//! once single bytes are accessed. Each class of access has two stamps in a cell, in planes that also appear
//! only when needed. They are chosen so that whatever races with any access of the class races with one of
//! them: they come from two groups if there were two, or else from two work-items since the last barrier.

use std::hint::select_unpredictable;

use rustc_hash::FxHashMap;

use super::Races;
use super::plan::{Class, Site};
use super::stamp::{Format, Stamp, VARIED_IN_EPOCH, VARIED_IN_GROUP};
use crate::engine::lanes::vectorised;
use crate::engine::mask::{Bits, CHUNK, pack};

const PAGE: usize = 4096;

/// An access by some of a chunk of one group's lanes, or by a single lane.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// That of the chunk's first lane.
    pub stamp: Stamp,
    pub region: u32,
    pub lanes: u16,
    /// The bytes from each lane's address to the next one's, so that the first lane's is enough; or else zero.
    pub stride: u16,
}

/// The addresses that pieces access and the bytes that they write, lane after lane.
pub struct Details<'d> {
    pub addresses: &'d [u64],
    pub values: &'d [u8],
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
    /// Notes an access, taking its share of `details`. `is_ordered` knows of orders that stamps do not show.
    pub fn add(
        &mut self,
        races: &Races<'_>,
        piece: Piece,
        details: &mut Details<'_>,
        is_ordered: &dyn Fn(Stamp, Stamp) -> bool,
    ) {
        let Site { class, bytes, .. } = races.plan.sites[races.format.site.get(piece.stamp) as usize];
        let count = piece.lanes.count_ones() as usize;
        let mut addresses =
            details.addresses.split_off(..if piece.stride > 0 { 1 } else { count }).unwrap_or_default();
        let values = details
            .values
            .split_off(..if class == Class::Write { count * bytes } else { 0 })
            .unwrap_or_default();
        let mut spelt_out = [0; CHUNK];
        if let (1.., &[first]) = (piece.stride, addresses) {
            let (format, stride) = (&races.format, usize::from(piece.stride));
            let is_run = piece.lanes == u16::MAX && stride == bytes;
            if is_run && self.add_run(format, first, piece.stamp, class, bytes, values)
                || self
                    .page(first, (first as usize | stride | bytes).trailing_zeros(), false)
                    .add_chunk::<LOCAL>(format, first as usize % PAGE, piece, class, bytes, values)
            {
                return;
            }
            Bits(piece.lanes)
                .zip(&mut spelt_out)
                .for_each(|(lane, address)| *address = first.wrapping_add((lane * stride) as u64));
            addresses = &spelt_out[..count];
        }
        let details = Details { addresses, values };
        // The usual cases are compiled with their class and size known.
        match (class, bytes) {
            (Class::Read, 4) => self.add_lanes(races, piece, Class::Read, 4, details, is_ordered),
            (Class::Write, 4) => self.add_lanes(races, piece, Class::Write, 4, details, is_ordered),
            _ => self.add_lanes(races, piece, class, bytes, details, is_ordered),
        }
    }

    #[inline(always)]
    fn add_lanes(
        &mut self,
        races: &Races<'_>,
        piece: Piece,
        class: Class,
        bytes: usize,
        details: Details<'_>,
        is_ordered: &dyn Fn(Stamp, Stamp) -> bool,
    ) {
        let format = races.format;
        for (k, (lane, &address)) in Bits(piece.lanes).zip(details.addresses).enumerate() {
            let value = if class == Class::Write { &details.values[k * bytes..][..bytes] } else { &[] };
            let access = Visit {
                class,
                stamp: piece.stamp + format.item.of(lane as u64),
                uniform_writes: races.uniform_writes,
                is_ordered,
            };
            let offset = address as usize % PAGE;
            let page = self.page(address, (offset | bytes).trailing_zeros(), false);
            let found = match !page.holds_runs && bytes == 1 << page.unit && offset & (bytes - 1) == 0 {
                true => page.add::<LOCAL>(&format, offset, access, value),
                false => self.add_across_cells(&format, address, bytes, access, value),
            };
            if let Some(earlier) = found {
                self.sequence += 1;
                let (later, region, sequence) = (access.stamp, piece.region, self.sequence);
                self.conflicts.add(
                    &format,
                    Conflict { earlier, later, is_local: LOCAL, region, address, sequence, count: 1 },
                );
            }
        }
    }

    #[inline(never)]
    fn add_across_cells(
        &mut self,
        format: &Format,
        start: u64,
        bytes: usize,
        access: Visit<'_>,
        value: &[u8],
    ) -> Option<Stamp> {
        let (mut done, mut found) = (0, None);
        while done < bytes {
            let address = start + done as u64;
            let offset = address as usize % PAGE;
            let unit = (offset | (bytes - done).min(PAGE - offset)).trailing_zeros();
            let page = self.page(address, unit, false);
            page.refine(format, unit);
            let len = 1 << page.unit;
            found = found.or(page.add::<LOCAL>(
                format,
                offset,
                access,
                value.get(done..done + len).unwrap_or_default(),
            ));
            done += len;
        }
        found
    }

    /// Notes a run in one step, if it fills a cell and nothing there calls for a closer look.
    #[inline]
    fn add_run(
        &mut self,
        format: &Format,
        address: u64,
        stamp: Stamp,
        class: Class,
        bytes: usize,
        value: &[u8],
    ) -> bool {
        let offset = address as usize % PAGE;
        if !bytes.is_power_of_two() || !offset.is_multiple_of(bytes * CHUNK) {
            return false;
        }
        let page = self.page(address, bytes.ilog2(), true);
        if !page.holds_runs || page.unit != bytes.ilog2() {
            return false;
        }
        let cell = offset >> page.unit >> CHUNK.ilog2();
        let rivals = Bits((page.present & class.rivals()).into());
        let has_rival = rivals
            .map(|plane| page.planes[plane][cell])
            .any(|old| are_concurrent::<LOCAL>(format, old, stamp));
        let first = page.stamp(0, cell);
        let rewrites =
            class == Class::Write && if LOCAL { format.are_of_one_epoch(first, stamp) } else { first != 0 };
        if has_rival || rewrites {
            return false;
        }
        page.keep::<LOCAL>(format, cell, class, stamp);
        page.keep_value(offset, value);
        true
    }

    /// The page of an address. A new one gets cells of this form.
    #[inline(always)]
    fn page(&mut self, address: u64, unit: u32, holds_runs: bool) -> &mut Page {
        let start = address - address % PAGE as u64;
        let number = match self.recent {
            Some((recent, number)) if recent == start => number,
            _ => self.find_page(start, unit, holds_runs),
        };
        &mut self.pages[number]
    }

    #[inline(never)]
    fn find_page(&mut self, start: u64, unit: u32, holds_runs: bool) -> usize {
        let number = *self.numbers.entry(start / PAGE as u64).or_insert_with(|| {
            self.pages.push(Page {
                unit,
                holds_runs,
                present: 0,
                planes: Default::default(),
                values: Vec::new(),
            });
            self.pages.len() - 1
        });
        self.recent = Some((start, number));
        number
    }
}

/// One lane's access, as a cell sees it.
#[derive(Clone, Copy)]
struct Visit<'v> {
    class: Class,
    stamp: Stamp,
    uniform_writes: bool,
    is_ordered: &'v dyn Fn(Stamp, Stamp) -> bool,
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
        let rivals = Bits((self.present & access.class.rivals()).into());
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
    fn add_chunk<const LOCAL: bool>(
        &mut self,
        format: &Format,
        offset: usize,
        piece: Piece,
        class: Class,
        bytes: usize,
        values: &[u8],
    ) -> bool {
        let stride = usize::from(piece.stride);
        self.refine(format, (offset | stride | bytes).trailing_zeros());
        let cell = 1 << self.unit;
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
        let places = Bits(piece.lanes).map(|lane| offset + lane * stride).zip(values);
        vectorised(
            #[inline(always)]
            || {
                let (format, mut new) = (*format, [0; CHUNK]);
                let is_in = |lanes: u16, lane: usize| u64::from(lanes) & (1 << lane) != 0;
                for (lane, stamp) in new.iter_mut().enumerate() {
                    *stamp = piece.stamp + format.item.of(lane as u64);
                }
                let mut has_rival = [false; CHUNK];
                for plane in Bits((self.present & class.rivals()).into()) {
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
                            Bits(piece.lanes).zip(places.clone()).fold(0, |same, (lane, (at, value))| {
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
