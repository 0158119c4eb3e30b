//! Shadow memory: the epochs of earlier accesses to each byte, in pages that are allocated on first use, and
//! the conflicts found among them.

use rustc_hash::FxHashMap;

use super::RaceChecker;
use super::conflict::{Cause, Conflict, Conflicts};
use super::epoch::{Epoch, EpochFormat};
use super::shadow_page::{LaneAccess, PAGE, ShadowPage};
use super::static_analysis::AccessSite;
use crate::checkers::access_class::AccessClass;
use crate::interpreter::mask::{CHUNK, SetBits};

/// A log entry: one access by some lanes of a chunk, all in one group.
#[derive(Clone, Copy, Debug)]
pub struct ChunkAccess {
    /// The epoch of the chunk's first lane.
    pub epoch: Epoch,
    pub region: u32,
    pub lanes: u16,
    /// The bytes between neighbouring lanes' addresses, if only the first is logged. Zero if each lane's is
    /// logged.
    pub stride: u16,
}

impl ChunkAccess {
    /// How many addresses the log holds for it.
    #[inline(always)]
    pub fn addresses(&self) -> usize {
        if self.stride > 0 { 1 } else { self.lanes.count_ones() as usize }
    }
}

/// The addresses that log entries access and the bytes that they write, lane by lane.
pub struct AccessData<'d> {
    pub addresses: &'d [u64],
    pub values: &'d [u8],
}

/// Up to this many pages fit in the cache, and need no prefetching.
const CACHED_PAGES: usize = 128;

/// `LOCAL` is for local memory, where epochs left by an earlier group are ignored.
#[derive(Default)]
pub struct ShadowMemory<const LOCAL: bool> {
    pages: Vec<ShadowPage>,
    numbers: FxHashMap<u64, usize>,
    pub conflicts: Conflicts,
}

impl<const LOCAL: bool> ShadowMemory<LOCAL> {
    /// Checks and records an entry, consuming its part of `data`.
    pub fn add(&mut self, checker: &RaceChecker<'_>, entry: ChunkAccess, data: &mut AccessData<'_>) {
        let AccessSite { class, bytes, .. } =
            checker.analysis.sites[checker.format.site.get(entry.epoch) as usize];
        let count = entry.lanes.count_ones() as usize;
        let mut addresses = data.addresses.split_off(..entry.addresses()).unwrap_or_default();
        let values = data
            .values
            .split_off(..if class == AccessClass::Write { count * bytes } else { 0 })
            .unwrap_or_default();
        let mut lane_addresses = [0; CHUNK];
        if let (1.., &[first]) = (entry.stride, addresses) {
            let (format, stride) = (&checker.format, usize::from(entry.stride));
            let offset = first as usize % PAGE;
            let fills_cell = entry.lanes == u16::MAX
                && stride == bytes
                && bytes.is_power_of_two()
                && offset.is_multiple_of(bytes * CHUNK);
            let page = self.page(first, (offset | stride | bytes).trailing_zeros(), fills_cell);
            if fills_cell && page.add_contiguous::<LOCAL>(format, offset, entry.epoch, class, bytes, values)
                || page.add_chunk::<LOCAL>(format, offset, entry, class, bytes, values)
            {
                return;
            }
            SetBits(entry.lanes)
                .zip(&mut lane_addresses)
                .for_each(|(lane, address)| *address = first.wrapping_add((lane * stride) as u64));
            addresses = &lane_addresses[..count];
        }
        if !LOCAL && entry.stride == 0 && count > 2 {
            self.prefetch(&data.addresses[..count.min(data.addresses.len())]);
        }
        let data = AccessData { addresses, values };
        // The usual cases are compiled with their class and size known.
        match (class, bytes) {
            (AccessClass::Read, 4) => self.add_lanes(checker, entry, AccessClass::Read, 4, data),
            (AccessClass::Write, 4) => self.add_lanes(checker, entry, AccessClass::Write, 4, data),
            _ => self.add_lanes(checker, entry, class, bytes, data),
        }
    }

    #[inline(always)]
    fn add_lanes(
        &mut self,
        checker: &RaceChecker<'_>,
        entry: ChunkAccess,
        class: AccessClass,
        bytes: usize,
        data: AccessData<'_>,
    ) {
        let format = checker.format;
        for (k, (lane, &address)) in SetBits(entry.lanes).zip(data.addresses).enumerate() {
            let value = if class == AccessClass::Write { &data.values[k * bytes..][..bytes] } else { &[] };
            let access = LaneAccess {
                class,
                epoch: entry.epoch + format.item.of(lane as u64),
                uniform_writes: checker.options.uniform_writes,
            };
            let offset = address as usize % PAGE;
            let page = self.page(address, (offset | bytes).trailing_zeros(), false);
            let found = match page.has_cell(offset, bytes) {
                true => page.add::<LOCAL>(&format, offset, access, value),
                false => self.add_across_cells(&format, address, bytes, access, value),
            };
            if let Some(earlier) = found {
                let conflict =
                    Conflict::new([earlier, access.epoch], Cause::Unordered, LOCAL, entry.region, address);
                self.conflicts.add_new(&format, conflict);
            }
        }
    }

    #[inline(never)]
    fn add_across_cells(
        &mut self,
        format: &EpochFormat,
        start: u64,
        bytes: usize,
        access: LaneAccess,
        value: &[u8],
    ) -> Option<Epoch> {
        let (mut done, mut found) = (0, None);
        while done < bytes {
            let address = start + done as u64;
            let offset = address as usize % PAGE;
            let cell_shift = (offset | (bytes - done).min(PAGE - offset)).trailing_zeros();
            let page = self.page(address, cell_shift, false);
            let len = page.refine(format, cell_shift);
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

    /// The page of an address. The other arguments give the cell size if the page is new.
    #[inline(always)]
    fn page(&mut self, address: u64, cell_shift: u32, is_chunk_granular: bool) -> &mut ShadowPage {
        let number = match self.numbers.get(&(address / PAGE as u64)) {
            Some(&number) => number,
            None => self.add_page(address, cell_shift, is_chunk_granular),
        };
        &mut self.pages[number]
    }

    #[cold]
    fn add_page(&mut self, address: u64, cell_shift: u32, is_chunk_granular: bool) -> usize {
        self.numbers.insert(address / PAGE as u64, self.pages.len());
        self.pages.push(ShadowPage::new(cell_shift, is_chunk_granular));
        self.pages.len() - 1
    }

    /// Prefetches the cells of the next accesses.
    fn prefetch(&self, addresses: &[u64]) {
        for &address in addresses.iter().take_while(|_| self.pages.len() > CACHED_PAGES) {
            if let Some(&number) = self.numbers.get(&(address / PAGE as u64)) {
                self.pages[number].prefetch(address as usize % PAGE);
            }
        }
    }
}
