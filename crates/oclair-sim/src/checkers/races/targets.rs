//! Targets: the ranges of memory that have a shadow, and the size of their cells.

use oclair_ir::AddressSpace;

use super::log::QUAD;
use crate::interpreter::code::AccessCode;
use crate::interpreter::region::Region;
use crate::interpreter::registers::Operand;
use crate::interpreter::run::Run;

/// Log2 of the largest cell.
const MAX_SHIFT: u32 = 4;

/// Regions that overlap, or one region of local memory.
#[derive(Clone, Copy)]
pub struct Target {
    pub address: u64,
    end: u64,
    /// Log2 of the bytes in a cell. Every access covers whole cells.
    pub shift: u32,
    /// Log2 of the smallest step of an index, if that is smaller.
    step_shift: u32,
}

/// Log2 of the largest cells of which an access covers only whole ones.
#[inline]
fn largest_shift(code: &AccessCode, region: &Region<'_>) -> u32 {
    let zeros = u32::from(code.info.offset_zeros)
        .min(region.address.trailing_zeros())
        .max(code.access.align.trailing_zeros());
    zeros.min(code.access.bytes().trailing_zeros()).min(MAX_SHIFT)
}

impl Target {
    /// Whether an access covers only whole, aligned [quads](QUAD) of its cells.
    #[inline]
    pub fn is_in_quads(&self, code: &AccessCode, region: &Region<'_>) -> bool {
        largest_shift(code, region) >= self.shift + QUAD.ilog2()
    }

    /// Whether logs can compute its cells in 32 bits.
    pub fn is_small(&self) -> bool {
        (self.end - self.address) >> self.step_shift <= u32::MAX.into()
    }

    pub fn cells(&self) -> u64 {
        (self.end - self.address).div_ceil(1 << self.shift)
    }
}

/// Those of global memory and those of local memory, each in the order of their addresses.
pub struct Targets {
    pub all: [Vec<Target>; 2],
    /// For each run and each of its regions, the position of its target among those of its address space.
    numbers: Vec<Vec<u32>>,
}

impl Targets {
    /// Takes each access that can race, with each region that it can touch.
    pub fn new<'a>(
        runs: &[Run<'_>],
        accesses: impl Iterator<Item = (&'a AccessCode, &'a Region<'a>)>,
    ) -> Self {
        let space = |region: &Region<'_>| usize::from(region.space == AddressSpace::Local);
        let mut all = <[Vec<Target>; 2]>::default();
        for (code, region) in accesses {
            let shift = largest_shift(code, region);
            let (address, end) =
                (region.address >> MAX_SHIFT << MAX_SHIFT, region.address + region.size as u64);
            let is_indexed = matches!(code.offset.index, Operand::Lanes(..));
            let step_shift = if is_indexed { shift.min(code.offset.scale.trailing_zeros()) } else { shift };
            all[space(region)].push(Target { address, end, shift, step_shift });
        }
        for targets in &mut all {
            targets.sort_unstable_by_key(|it| it.address);
            targets.dedup_by(|next, known| {
                let overlaps = next.address < known.end;
                if overlaps {
                    (known.end, known.shift) = (known.end.max(next.end), known.shift.min(next.shift));
                    known.step_shift = known.step_shift.min(next.step_shift);
                }
                overlaps
            });
        }
        let number =
            |region: &Region<'_>| all[space(region)].partition_point(|it| it.end <= region.address) as u32;
        let numbers = runs.iter().map(|run| run.regions.all().iter().map(number).collect()).collect();
        Self { all, numbers }
    }

    /// The target of a region that an access which can race has touched.
    #[inline(always)]
    pub fn number_of(&self, run: &Run<'_>, region: u32) -> u32 {
        self.numbers[run.number][region as usize]
    }
}
