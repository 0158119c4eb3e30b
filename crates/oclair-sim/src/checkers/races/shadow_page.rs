//! One page of shadow memory, and the check of a new access against it.
//!
//! A page's cells are as coarse as its accesses allow. One cell covers a whole chunk of lanes while accesses
//! are contiguous and aligned, and cells shrink to single bytes only when single bytes are accessed.
//!
//! A cell holds two epochs for each access class. Each of these eight slots is an array over the page, a
//! *plane*, allocated on first use. The two epochs are chosen so that whatever races with any access of the
//! class races with one of them: they come from two groups if there were two, or else from two work-items of
//! the latest barrier interval.

use std::hint::select_unpredictable;

use super::epoch::{Epoch, EpochFormat, VARIED_IN_GROUP, VARIED_IN_INTERVAL};
use super::shadow::ChunkAccess;
use crate::checkers::access_class::AccessClass;
use crate::interpreter::lanes::{prefetch, vectorised};
use crate::interpreter::mask::{CHUNK, SetBits, movemask};

pub const PAGE: usize = 4096;

pub struct ShadowPage {
    /// Log2 of the bytes that one lane covers in a cell.
    cell_shift: u32,
    /// Whether a cell covers a whole chunk of lanes. It then holds the first lane's epoch.
    is_chunk_granular: bool,
    /// One bit for each plane that exists.
    present: u8,
    planes: [Vec<Epoch>; 8],
    /// The bytes last written, to recognise writes of the same value.
    values: Vec<u8>,
}

/// One lane's access.
#[derive(Clone, Copy)]
pub struct LaneAccess {
    pub class: AccessClass,
    pub epoch: Epoch,
    pub uniform_writes: bool,
}

/// Whether neither a barrier nor program order orders two accesses.
#[inline(always)]
fn are_concurrent<const LOCAL: bool>(format: &EpochFormat, old: Epoch, new: Epoch) -> bool {
    format.are_concurrent_in_group(old, new) | (!LOCAL & (old != 0) & !format.are_in_same_group(old, new))
}

/// The two epochs that a cell keeps for a class, after an access at `new`.
#[inline(always)]
fn with_epoch<const LOCAL: bool>(
    format: &EpochFormat,
    [first, second]: [Epoch; 2],
    new: Epoch,
) -> [Epoch; 2] {
    let is_second = are_concurrent::<LOCAL>(format, first, new);
    let is_needless = !LOCAL
        & (second != 0)
        & !format.are_in_same_group(first, second)
        & !format.are_in_same_group(second, new);
    [select_unpredictable(is_second, first, new), select_unpredictable(is_second & !is_needless, new, second)]
}

/// The `VARIED_*` flags that a write inherits from an earlier one, given whether it stores the same value.
#[inline(always)]
fn varied_flags<const LOCAL: bool>(format: &EpochFormat, old: Epoch, new: Epoch, is_same: bool) -> Epoch {
    const BOTH: Epoch = VARIED_IN_INTERVAL | VARIED_IN_GROUP;
    let in_group = select_unpredictable(!LOCAL & format.are_in_same_group(old, new), VARIED_IN_GROUP, 0);
    select_unpredictable(is_same, old, BOTH)
        & select_unpredictable(format.are_in_same_interval(old, new), BOTH, in_group)
}

impl ShadowPage {
    pub fn new(cell_shift: u32, is_chunk_granular: bool) -> Self {
        Self { cell_shift, is_chunk_granular, present: 0, planes: Default::default(), values: Vec::new() }
    }

    /// Whether an access by one lane covers exactly one cell.
    #[inline(always)]
    pub fn has_cell(&self, offset: usize, bytes: usize) -> bool {
        !self.is_chunk_granular && bytes == 1 << self.cell_shift && offset & (bytes - 1) == 0
    }

    /// The fast path for a chunk's contiguous, aligned access. Returns false if the general path is needed.
    #[inline]
    pub fn add_contiguous<const LOCAL: bool>(
        &mut self,
        format: &EpochFormat,
        offset: usize,
        epoch: Epoch,
        class: AccessClass,
        bytes: usize,
        value: &[u8],
    ) -> bool {
        if !self.is_chunk_granular || bytes != 1 << self.cell_shift {
            return false;
        }
        let cell = offset >> self.cell_shift >> CHUNK.ilog2();
        let mut conflicting = SetBits((self.present & class.conflicting()).into());
        let may_race =
            conflicting.any(|plane| are_concurrent::<LOCAL>(format, self.epoch(plane, cell), epoch));
        let first = self.epoch(0, cell);
        let rewrites = class == AccessClass::Write
            && if LOCAL { format.are_in_same_interval(first, epoch) } else { first != 0 };
        if may_race || rewrites {
            return false;
        }
        self.insert_epoch::<LOCAL>(format, cell, class, epoch);
        self.store_value(offset, value);
        true
    }

    /// Prefetches the cells that an access at `offset` is most likely to need.
    #[inline(always)]
    pub fn prefetch(&self, offset: usize) {
        [0, 2]
            .iter()
            .filter_map(|&plane| self.planes[plane].get(offset >> self.cell_shift))
            .for_each(prefetch);
        self.values.get(offset).into_iter().for_each(prefetch);
    }

    fn cells(&self) -> usize {
        PAGE >> self.cell_shift >> if self.is_chunk_granular { CHUNK.ilog2() } else { 0 }
    }

    /// Splits the cells until each covers one lane and at most `1 << cell_shift` bytes. Returns their size.
    #[inline(always)]
    pub fn refine(&mut self, format: &EpochFormat, cell_shift: u32) -> usize {
        if self.is_chunk_granular || self.cell_shift > cell_shift {
            self.split(format, cell_shift.min(self.cell_shift));
        }
        1 << self.cell_shift
    }

    #[cold]
    fn split(&mut self, format: &EpochFormat, cell_shift: u32) {
        let (lanes, copies) =
            (if self.is_chunk_granular { CHUNK as u64 } else { 1 }, 1 << (self.cell_shift - cell_shift));
        for plane in &mut self.planes {
            let of_lanes = |&first: &Epoch| {
                (0..lanes).map(move |lane| if first == 0 { 0 } else { first + format.item.of(lane) })
            };
            let mut finer = Vec::with_capacity(plane.len() * lanes as usize * copies);
            finer
                .extend(plane.iter().flat_map(of_lanes).flat_map(|epoch| std::iter::repeat_n(epoch, copies)));
            *plane = finer;
        }
        (self.cell_shift, self.is_chunk_granular) = (cell_shift, false);
    }

    /// Records an access to one cell, and returns an earlier access that it races with.
    #[inline(always)]
    pub fn add<const LOCAL: bool>(
        &mut self,
        format: &EpochFormat,
        offset: usize,
        access: LaneAccess,
        value: &[u8],
    ) -> Option<Epoch> {
        let (LaneAccess { class, epoch: mut new, .. }, cell) = (access, offset >> self.cell_shift);
        // Atomics are rare enough to be left to `find_race`.
        let mut may_race = self.present
            & class.conflicting()
            & (AccessClass::AtomicWrite.bits() | AccessClass::AtomicRead.bits())
            != 0;
        for plane in 0..4 {
            may_race |= class.conflicting() >> plane & 1 != 0
                && are_concurrent::<LOCAL>(format, self.epoch(plane, cell), new);
        }
        let found = if may_race { self.find_race::<LOCAL>(format, offset, access, value) } else { None };
        if class == AccessClass::Write {
            let is_same = self.holds(offset, value);
            new |= varied_flags::<LOCAL>(format, self.epoch(0, cell), new, is_same)
                | varied_flags::<LOCAL>(format, self.epoch(1, cell), new, is_same);
            self.store_value(offset, value);
        }
        if format.is_copy(new) {
            // Whether the group's later accesses wait for a copy is for the checker of copies to find. So a copy is kept
            // as if a barrier followed it, and does not displace the accesses that no barrier has followed.
            if format.are_in_same_interval(self.epoch(2 * class as usize, cell), new) {
                return found;
            }
            new -= format.interval.of(1);
        }
        self.insert_epoch::<LOCAL>(format, cell, class, new);
        found
    }

    #[inline(never)]
    fn find_race<const LOCAL: bool>(
        &self,
        format: &EpochFormat,
        offset: usize,
        access: LaneAccess,
        value: &[u8],
    ) -> Option<Epoch> {
        let new = access.epoch;
        let is_race = |&(plane, old): &(usize, Epoch)| {
            let varied =
                if format.are_in_same_group(old, new) { VARIED_IN_INTERVAL } else { VARIED_IN_GROUP };
            let are_writes =
                access.class == AccessClass::Write && AccessClass::Write.bits() >> plane & 1 != 0;
            let agrees =
                are_writes && !access.uniform_writes && old & varied == 0 && self.holds(offset, value);
            // A count of barriers that has saturated may stand for more of them.
            let may_be_ordered = format.are_in_same_group(old, new) && format.interval.is_saturated(new);
            are_concurrent::<LOCAL>(format, old, new) && !agrees && !may_be_ordered
        };
        let conflicting = SetBits((self.present & access.class.conflicting()).into());
        conflicting
            .map(|plane| (plane, self.epoch(plane, offset >> self.cell_shift)))
            .find(is_race)
            .map(|(_, old)| old)
    }

    #[inline(always)]
    fn epoch(&self, plane: usize, cell: usize) -> Epoch {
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

    /// Updates the two epochs that a cell keeps for a class.
    #[inline(always)]
    fn insert_epoch<const LOCAL: bool>(
        &mut self,
        format: &EpochFormat,
        cell: usize,
        class: AccessClass,
        new: Epoch,
    ) {
        let planes = [2 * class as usize, 2 * class as usize + 1];
        for (plane, epoch) in planes.into_iter().zip(with_epoch::<LOCAL>(
            format,
            planes.map(|plane| self.epoch(plane, cell)),
            new,
        )) {
            if epoch != 0 {
                self.plane_mut(plane)[cell] = epoch;
            }
        }
    }

    #[inline(always)]
    fn plane_mut(&mut self, plane: usize) -> &mut [Epoch] {
        if self.planes[plane].is_empty() {
            std::hint::cold_path();
            self.planes[plane] = vec![0; self.cells()];
            self.present |= 1 << plane;
        }
        &mut self.planes[plane]
    }

    /// [`Self::add`] for all the lanes of a strided access at once. Returns false if they leave the page or
    /// one may race. The caller then adds them one by one, and repeating the part already done is harmless.
    pub fn add_chunk<const LOCAL: bool>(
        &mut self,
        format: &EpochFormat,
        offset: usize,
        entry: ChunkAccess,
        class: AccessClass,
        bytes: usize,
        values: &[u8],
    ) -> bool {
        let stride = usize::from(entry.stride);
        let cell = self.refine(format, (offset | stride | bytes).trailing_zeros());
        offset + (CHUNK - 1) * stride + bytes <= PAGE
            && (0..bytes >> self.cell_shift).map(|k| k * cell).all(|at| {
                let each = values.chunks_exact(bytes).map(|value| &value[at..at + cell]);
                let is_contiguous = stride == cell && entry.lanes == u16::MAX;
                self.add_cells::<LOCAL>(
                    format,
                    offset + at,
                    entry,
                    class,
                    each,
                    is_contiguous.then_some(values),
                )
            })
    }

    /// Updates one cell for each lane. `contiguous` holds all the `values`, if they are adjacent.
    #[inline(always)]
    fn add_cells<'v, const LOCAL: bool>(
        &mut self,
        format: &EpochFormat,
        offset: usize,
        entry: ChunkAccess,
        class: AccessClass,
        values: impl Iterator<Item = &'v [u8]> + Clone,
        contiguous: Option<&[u8]>,
    ) -> bool {
        let stride = usize::from(entry.stride);
        let (first, step, own) = (offset >> self.cell_shift, stride >> self.cell_shift, 2 * class as usize);
        let places = SetBits(entry.lanes).map(|lane| offset + lane * stride).zip(values);
        vectorised(
            #[inline(always)]
            || {
                let (format, mut new) = (*format, [0; CHUNK]);
                let is_in = |lanes: u16, lane: usize| u64::from(lanes) & (1 << lane) != 0;
                for (lane, epoch) in new.iter_mut().enumerate() {
                    *epoch = entry.epoch + format.item.of(lane as u64);
                }
                let mut may_race = [false; CHUNK];
                for plane in SetBits((self.present & class.conflicting()).into()) {
                    let old = self.epochs(plane, first, step);
                    for lane in 0..CHUNK {
                        may_race[lane] |= are_concurrent::<LOCAL>(&format, old[lane], new[lane]);
                    }
                }
                if movemask(may_race) & entry.lanes != 0 {
                    return false;
                }
                let mut kept = [self.epochs(own, first, step), self.epochs(own + 1, first, step)];
                if class == AccessClass::Write {
                    let flags = |lane: usize, is_same| {
                        varied_flags::<LOCAL>(&format, kept[0][lane], new[lane], is_same)
                            | varied_flags::<LOCAL>(&format, kept[1][lane], new[lane], is_same)
                    };
                    let mut rewrites = [false; CHUNK];
                    for (lane, rewrites) in rewrites.iter_mut().enumerate() {
                        *rewrites = flags(lane, false) != 0;
                    }
                    if movemask(rewrites) & entry.lanes != 0 {
                        let same =
                            SetBits(entry.lanes).zip(places.clone()).fold(0, |same, (lane, (at, value))| {
                                same | u16::from(self.holds(at, value)) << lane
                            });
                        new = std::array::from_fn(|lane| new[lane] | flags(lane, is_in(same, lane)));
                    }
                    match contiguous {
                        Some(values) => self.store_value(offset, values),
                        None => places.for_each(|(at, value)| self.store_value(at, value)),
                    }
                }
                let mut seconds = 0;
                for lane in 0..CHUNK {
                    let [first, second] =
                        with_epoch::<LOCAL>(&format, [kept[0][lane], kept[1][lane]], new[lane]);
                    kept[0][lane] = select_unpredictable(is_in(entry.lanes, lane), first, kept[0][lane]);
                    kept[1][lane] = select_unpredictable(is_in(entry.lanes, lane), second, kept[1][lane]);
                    seconds |= kept[1][lane];
                }
                for (plane, epochs) in (own..).zip(&kept).take(if seconds == 0 { 1 } else { 2 }) {
                    match &mut self.plane_mut(plane)[first..=first + (CHUNK - 1) * step] {
                        cells if step == 1 => cells[..CHUNK].copy_from_slice(epochs),
                        cells => (0..CHUNK).for_each(|lane| cells[lane * step] = epochs[lane]),
                    }
                }
                true
            },
        )
    }

    /// A plane's epochs for a chunk of lanes.
    #[inline(always)]
    fn epochs(&self, plane: usize, first: usize, step: usize) -> [Epoch; CHUNK] {
        let mut epochs = [0; CHUNK];
        match self.planes[plane].get(first..=first + (CHUNK - 1) * step) {
            Some(cells) if step == 1 => epochs.copy_from_slice(&cells[..CHUNK]),
            Some(cells) => (0..CHUNK).for_each(|lane| epochs[lane] = cells[lane * step]),
            None => {}
        }
        epochs
    }

    #[inline(always)]
    fn store_value(&mut self, offset: usize, value: &[u8]) {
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
