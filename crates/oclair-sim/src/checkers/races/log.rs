//! Access logs: what the lanes of a batch did, as stamps and cells of shadow memory.
//!
//! Cells are dealt out to the [shards](super::shards) in stripes, and each shard has its own log.

use oclair_mir::ssa::ValueKind;

use super::lanes::Part;
use crate::interpreter::access::{Index, Offsets};
use crate::interpreter::code::AccessCode;
use crate::interpreter::lanes::vectorised;
use crate::interpreter::mask::{CHUNK, CHUNKS, Mask, movemask};
use crate::interpreter::registers::Registers;

/// The cells in a stripe.
pub const STRIPE: u32 = 1024;

/// An aligned access to many cells is logged and checked so many at a time.
pub const QUAD: usize = 4;

/// Which of `1 << bits` shards a log or a shadow belongs to.
#[derive(Clone, Copy, Default)]
pub struct Shard {
    pub number: u32,
    pub bits: u32,
}

impl Shard {
    /// The shard of a target's cell, and the cell's position among those of that shard.
    #[inline(always)]
    fn locate(bits: u32, cell: u32) -> (u32, u32) {
        ((cell / STRIPE) & ((1 << bits) - 1), ((cell >> bits) & !(STRIPE - 1)) | (cell % STRIPE))
    }

    /// The target's cell at a position.
    pub fn cell_at(self, position: u32) -> u64 {
        (((position / STRIPE) << self.bits | self.number) * STRIPE + position % STRIPE).into()
    }
}

/// One access by some lanes of a batch.
#[derive(Clone, Copy)]
pub struct Event {
    /// Its place among the events of its pack.
    pub sequence: u64,
    pub site: u32,
    pub region: u32,
    pub target: u32,
    /// The cells that each lane accesses: 1, or a [`QUAD`].
    pub width: u8,
    /// Where its part of the log's `chunks` ends.
    pub end: u32,
}

/// An access to a cell, or to the quad that starts there, by each of some lanes of a [`Part`].
#[derive(Clone, Copy)]
pub struct ChunkAccess {
    pub cells: [u32; CHUNK],
    /// That of the first lane, even if it is not among them.
    pub stamp: u64,
    /// Where the log has what the chunk stores.
    pub values: u32,
    pub lanes: u16,
    /// Whether the cells of all 16 lanes follow each other.
    pub is_contiguous: bool,
    /// How many lanes between the outermost two are left out, because they do the same.
    pub repeats: u8,
}

#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    pub chunks: Vec<ChunkAccess>,
    pub values: Vec<u8>,
}

impl Log {
    pub fn clear(&mut self) {
        self.events.clear();
        self.chunks.clear();
        self.values.clear();
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.events[..]) + size_of_val(&self.chunks[..]) + self.values.len()
    }

    /// Makes an event of what has been added since the last, if anything has.
    #[inline(always)]
    pub fn close(&mut self, event: Event) {
        let end = self.chunks.len() as u32;
        if end > self.events.last().map_or(0, |it| it.end) {
            self.events.push(Event { end, ..event });
        }
    }
}

/// How to log one access of a batch.
pub struct Recording<'r> {
    pub registers: &'r Registers,
    pub code: &'r AccessCode,
    pub bytes: usize,
    pub has_values: bool,
    /// Whether it only reads, so that lanes which are left out need not be counted.
    pub is_read: bool,
    /// For each group of the pack, the stamp of its first work-item, without the site.
    pub stamps: &'r [u64],
    pub site: u64,
    /// From one work-item's stamp to the next one's.
    pub step: u64,
    /// The region's offset in its target, the cells from one group's copy of that to the next, and log2 of the bytes
    /// in a *piece*, which is a cell or a quad.
    pub origin: u64,
    pub group_stride: u32,
    pub shift: u32,
    pub is_quad: bool,
    /// Whether a part has several groups.
    pub has_mixed_parts: bool,
}

/// Which of some lanes have a value.
#[inline(always)]
fn having<T: Copy + Eq>(values: &[T; CHUNK], value: T, lanes: u16) -> u16 {
    let mut has_it = [false; CHUNK];
    for lane in 0..CHUNK {
        has_it[lane] = values[lane] == value;
    }
    movemask(has_it) & lanes
}

// These loops index on purpose, so that they become vector instructions.
#[allow(clippy::needless_range_loop)]
impl Recording<'_> {
    /// There is one log for each shard.
    pub fn add(&self, parts: &[Part], lanes: &Mask, logs: &mut [Log]) {
        // Each case is a function of its own, whose loop can keep its values in registers.
        macro_rules! add {
            ($index:ty, $has_values:literal) => {
                for k in 0..(self.bytes >> self.shift) as u32 {
                    vectorised(
                        #[inline(always)]
                        || self.add_cells::<$index, $has_values>(parts, lanes, k, logs),
                    )
                }
            };
        }
        match (self.code.offset.has_wide_lanes(), self.has_values) {
            (false, false) => add!(u32, false),
            (false, true) => add!(u32, true),
            (true, false) => add!(u64, false),
            (true, true) => add!(u64, true),
        }
    }

    /// Adds the `k`th piece of each lane's access.
    #[inline(always)]
    fn add_cells<I: Index, const HAS_VALUES: bool>(
        &self,
        parts: &[Part],
        active: &Mask,
        k: u32,
        logs: &mut [Log],
    ) {
        let offsets = Offsets::<I>::new(&self.code.offset, self.registers);
        let origin = self.origin + u64::from(k << self.shift);
        let widening = if self.is_quad { QUAD.ilog2() } else { 0 };
        for part in parts {
            let lanes = active.0[part.chunk % CHUNKS] & part.lanes;
            if lanes == 0 {
                continue;
            }
            let mut cells = offsets.in_units(part.chunk, origin, self.shift);
            let (lowest, mut starts) = (lanes.trailing_zeros() as usize % CHUNK, [0; CHUNK]);
            for lane in 0..CHUNK {
                cells[lane] = (cells[lane] << widening).wrapping_add(part.group as u32 * self.group_stride);
                starts[lane] = cells[lane].wrapping_sub(lane as u32);
            }
            let stamp =
                (self.stamps[part.group] | self.site).wrapping_add(part.first_item.wrapping_mul(self.step));
            let mut access = ChunkAccess { cells, stamp, values: 0, lanes, is_contiguous: false, repeats: 0 };
            let (first, inner) = (cells[lowest], lanes & !(1 << lowest | 1 << lanes.ilog2()));
            let start = first.wrapping_sub(lowest as u32);
            if inner == 0 {
                // So few are quickest one by one.
            } else if having(&starts, start, lanes) == lanes
                && !self.is_quad
                && start % STRIPE <= STRIPE - CHUNK as u32
            {
                access.is_contiguous = true;
                for lane in 0..CHUNK {
                    access.cells[lane] = start + lane as u32;
                }
            } else if having(&cells, first, lanes) == lanes
                && !self.has_mixed_parts
                && (!HAS_VALUES || self.stores_one_value(part.chunk, lanes))
            {
                // The outermost two lanes reveal any race that more would.
                (access.lanes, access.repeats) =
                    (lanes & !inner, if self.is_read { 0 } else { inner.count_ones() as u8 });
            }
            if let [log] = logs {
                self.push::<HAS_VALUES>(log, &access, part.chunk, k);
                continue;
            }
            let (mut rest, mut shards) = (access.lanes, [0; CHUNK]);
            for lane in 0..CHUNK {
                (shards[lane], access.cells[lane]) =
                    Shard::locate(logs.len().trailing_zeros(), access.cells[lane]);
            }
            while rest != 0 {
                let shard = shards[rest.trailing_zeros() as usize % CHUNK];
                access.lanes = having(&shards, shard, rest);
                rest &= !access.lanes;
                self.push::<HAS_VALUES>(&mut logs[shard as usize], &access, part.chunk, k);
            }
        }
    }

    #[inline(always)]
    fn push<const HAS_VALUES: bool>(&self, log: &mut Log, access: &ChunkAccess, chunk: usize, k: u32) {
        log.chunks.push(ChunkAccess { values: log.values.len() as u32, ..*access });
        match (self.code.access.size, self.shift) {
            _ if !HAS_VALUES => {}
            (4, 2) if self.code.is_varying => {
                let view = self.registers.view(ValueKind::Bits32, self.code.components[k as usize].register);
                log.values.extend_from_slice(bytemuck::cast_slice(&view.chunk::<u32>(chunk)));
            }
            _ => vectorised(
                #[inline(always)]
                || self.push_values(&mut log.values, chunk, k),
            ),
        }
    }

    /// What each lane of a chunk stores in a component.
    #[inline(always)]
    fn stored(&self, component: usize, chunk: usize) -> [u64; CHUNK] {
        let register = self.code.components[component].register;
        match self.code.access.size {
            _ if !self.code.is_varying => [self.registers.scalar(register.index).get(); CHUNK],
            8 => self.registers.view(ValueKind::Bits64, register).chunk(chunk),
            _ => self.registers.view(ValueKind::Bits32, register).chunk(chunk),
        }
    }

    #[inline(always)]
    fn stores_one_value(&self, chunk: usize, lanes: u16) -> bool {
        let mut agreeing = lanes;
        for component in 0..self.code.components.len() {
            let values = self.stored(component, chunk);
            agreeing = having(&values, values[lanes.trailing_zeros() as usize % CHUNK], agreeing);
        }
        agreeing == lanes
    }

    /// Adds what each lane of a chunk stores in its `k`th piece.
    #[inline(always)]
    fn push_values(&self, values: &mut Vec<u8>, chunk: usize, k: u32) {
        let (size, cell, mut halves) =
            (usize::from(self.code.access.size), 1usize << self.shift, [[0; CHUNK]; 2]);
        let mut within = 0;
        while within < cell {
            let at = k as usize * cell + within;
            let stored = self.stored(at >> size.ilog2(), chunk);
            for lane in 0..CHUNK {
                let bits = (stored[lane] & (u64::MAX >> (64 - 8 * size))) >> (8 * (at & (size - 1)));
                halves[within / 8 % 2][lane] |= bits << (8 * (within % 8));
            }
            within += size;
        }
        macro_rules! push_as {
            ($ty:ty, $value:expr) => {{
                let mut cells: [$ty; CHUNK] = [0; CHUNK];
                for lane in 0..CHUNK {
                    cells[lane] = $value(lane) as $ty;
                }
                values.extend_from_slice(bytemuck::cast_slice(&cells))
            }};
        }
        let low = |lane: usize| halves[0][lane];
        match self.shift {
            0 => push_as!(u8, low),
            1 => push_as!(u16, low),
            2 => push_as!(u32, low),
            3 => values.extend_from_slice(bytemuck::cast_slice(&halves[0])),
            _ => push_as!(u128, |lane: usize| u128::from(low(lane)) | u128::from(halves[1][lane]) << 64),
        }
    }
}
