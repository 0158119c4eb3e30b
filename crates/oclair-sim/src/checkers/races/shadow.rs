//! The accesses that each byte has seen, in pages that appear when they are first touched, and the conflicts
//! among them.

use rustc_hash::FxHashMap;

use super::Races;
use super::page::{PAGE, Page, Visit};
use super::plan::{Class, Site};
use super::stamp::{Format, Stamp};
use crate::interpreter::mask::{CHUNK, SetBits};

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

impl Piece {
    /// How many addresses it has.
    #[inline(always)]
    pub fn addresses(&self) -> usize {
        if self.stride > 0 { 1 } else { self.lanes.count_ones() as usize }
    }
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

/// The cells of so many pages stay in the cache.
const CACHED_PAGES: usize = 128;

/// In local memory, what an earlier group left behind counts for nothing.
#[derive(Default)]
pub struct Shadow<const LOCAL: bool> {
    pages: Vec<Page>,
    numbers: FxHashMap<u64, usize>,
    sequence: u64,
    pub conflicts: Conflicts,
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
        let mut addresses = details.addresses.split_off(..piece.addresses()).unwrap_or_default();
        let values = details
            .values
            .split_off(..if class == Class::Write { count * bytes } else { 0 })
            .unwrap_or_default();
        let mut spelt_out = [0; CHUNK];
        if let (1.., &[first]) = (piece.stride, addresses) {
            let (format, stride) = (&races.format, usize::from(piece.stride));
            let offset = first as usize % PAGE;
            let fills_cell = piece.lanes == u16::MAX
                && stride == bytes
                && bytes.is_power_of_two()
                && offset.is_multiple_of(bytes * CHUNK);
            let page = self.page(first, (offset | stride | bytes).trailing_zeros(), fills_cell);
            if fills_cell && page.add_run::<LOCAL>(format, offset, piece.stamp, class, bytes, values)
                || page.add_chunk::<LOCAL>(format, offset, piece, class, bytes, values)
            {
                return;
            }
            SetBits(piece.lanes)
                .zip(&mut spelt_out)
                .for_each(|(lane, address)| *address = first.wrapping_add((lane * stride) as u64));
            addresses = &spelt_out[..count];
        }
        if !LOCAL && piece.stride == 0 && count > 2 {
            self.prefetch(&details.addresses[..count.min(details.addresses.len())]);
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
        for (k, (lane, &address)) in SetBits(piece.lanes).zip(details.addresses).enumerate() {
            let value = if class == Class::Write { &details.values[k * bytes..][..bytes] } else { &[] };
            let access = Visit {
                class,
                stamp: piece.stamp + format.item.of(lane as u64),
                uniform_writes: races.uniform_writes,
                is_ordered,
            };
            let offset = address as usize % PAGE;
            let page = self.page(address, (offset | bytes).trailing_zeros(), false);
            let found = match page.has_cell(offset, bytes) {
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
            let len = page.refine(format, unit);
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

    /// The page of an address. A new one gets cells of this form.
    #[inline(always)]
    fn page(&mut self, address: u64, unit: u32, holds_runs: bool) -> &mut Page {
        let number = match self.numbers.get(&(address / PAGE as u64)) {
            Some(&number) => number,
            None => self.add_page(address, unit, holds_runs),
        };
        &mut self.pages[number]
    }

    #[cold]
    fn add_page(&mut self, address: u64, unit: u32, holds_runs: bool) -> usize {
        self.numbers.insert(address / PAGE as u64, self.pages.len());
        self.pages.push(Page::new(unit, holds_runs));
        self.pages.len() - 1
    }

    /// Asks the processor for the cells of accesses that are yet to come.
    fn prefetch(&self, addresses: &[u64]) {
        for &address in addresses.iter().take_while(|_| self.pages.len() > CACHED_PAGES) {
            if let Some(&number) = self.numbers.get(&(address / PAGE as u64)) {
                self.pages[number].prefetch(address as usize % PAGE);
            }
        }
    }
}
