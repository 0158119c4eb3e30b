//! Finds the region that a device address belongs to.

use oclair_ir::Access;
use oclair_mir::ssa::Mir;

use super::region::Region;
use crate::memory::{FIRST_LAUNCH_ADDRESS, MAX_SVM_DISTANCE, SPACING};

/// No host has objects below this, so such an address is null with an offset.
const NULL_OFFSET_LIMIT: u64 = 4 << 20;

#[derive(Clone, Copy)]
struct AddressRange {
    start: u64,
    end: u64,
    number: u32,
    is_read_or_write_only: bool,
}

pub struct AddressMap {
    /// The regions that have an address, sorted by it. Each is paired with the index of the range with the
    /// greatest end so far, which bounds the search among overlapping ranges.
    ranges: Vec<(AddressRange, usize)>,
}

impl AddressMap {
    pub fn new(regions: &[Region<'_>]) -> Self {
        let range = |(region, number): (&Region<'_>, u32)| {
            let (start, is_read_or_write_only) = (region.address, region.access != Access::ReadWrite);
            let size = region.inaccessibility().map_or(region.size, |(_, size)| size);
            (AddressRange { start, end: start.saturating_add(size as u64), number, is_read_or_write_only }, 0)
        };
        let mut ranges: Vec<_> =
            regions.iter().zip(0..).filter(|(it, _)| it.address != 0).map(range).collect();
        ranges.sort_by_key(|(range, _)| range.start);
        let mut last = 0;
        for position in 0..ranges.len() {
            if ranges[position].0.end > ranges[last].0.end {
                last = position;
            }
            ranges[position].1 = last;
        }
        Self { ranges }
    }

    /// The region that holds an address, or else the nearest one, if that is near.
    pub fn find(&self, address: u64) -> u32 {
        let (before, after) =
            self.ranges.split_at(self.ranges.partition_point(|(it, _)| it.start <= address));
        let range_at = |last: usize| self.ranges[last].0;
        let around =
            before.iter().rev().take_while(|&&(_, last)| range_at(last).end > address).map(|it| it.0);
        let neighbours = before.last().map(|&(_, last)| range_at(last)).into_iter();
        let next = after.iter().take_while(|(it, _)| it.start == after[0].0.start).map(|it| it.0);
        let distance = |range: &AddressRange| {
            range.start.saturating_sub(address).max(address.saturating_add(1).saturating_sub(range.end))
        };
        let near = if address < FIRST_LAUNCH_ADDRESS / 2 { MAX_SVM_DISTANCE } else { SPACING / 2 };
        // Views of one buffer may overlap, so the one that allows the most is taken.
        let best = (around.chain(neighbours).chain(next).filter(|range| distance(range) <= near))
            .min_by_key(|range| (distance(range), range.is_read_or_write_only, !range.end, range.number));
        let unowned =
            if (address as i64).unsigned_abs() < NULL_OFFSET_LIMIT { Mir::NULL } else { Mir::INVALID };
        best.map_or(unowned.index() as u32, |range| range.number)
    }
}
