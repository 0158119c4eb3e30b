//! Finds the region that a device address belongs to.

use oclair_ir::Access;
use oclair_mir::ssa::Mir;

use super::region::Region;
use crate::memory::{FIRST_LAUNCH_ADDRESS, SPACING};

/// How far outside a shared allocation a pointer still counts as its own. These lie among the host's objects,
/// so anything further is more likely a pointer to one of those, or to freed memory.
const NEAR_IN_HOST: u64 = 4096;

/// No host has objects below this, so such an address is null with an offset.
const NEAR_NULL: u64 = 4 << 20;

#[derive(Clone, Copy)]
struct Span {
    start: u64,
    end: u64,
    number: u32,
    is_restricted: bool,
}

pub struct AddressMap {
    /// The regions that have an address, sorted by it. With each goes the position of the one that ends last
    /// among it and those before it.
    spans: Vec<(Span, usize)>,
}

impl AddressMap {
    pub fn new(regions: &[Region<'_>]) -> Self {
        let span = |(region, number): (&Region<'_>, u32)| {
            let (start, is_restricted) = (region.address, region.access != Access::ReadWrite);
            (Span { start, end: start + region.size as u64, number, is_restricted }, 0)
        };
        let mut spans: Vec<_> = regions.iter().zip(0..).filter(|(it, _)| it.address != 0).map(span).collect();
        spans.sort_by_key(|(span, _)| span.start);
        let mut last = 0;
        for position in 0..spans.len() {
            if spans[position].0.end > spans[last].0.end {
                last = position;
            }
            spans[position].1 = last;
        }
        Self { spans }
    }

    /// The region that holds an address, or else the nearest one, if that is near.
    pub fn find(&self, address: u64) -> u32 {
        let (before, after) = self.spans.split_at(self.spans.partition_point(|(it, _)| it.start <= address));
        let reach = |last: usize| self.spans[last].0;
        let around = before.iter().rev().take_while(|&&(_, last)| reach(last).end > address).map(|it| it.0);
        let neighbours = before.last().map(|&(_, last)| reach(last)).into_iter();
        let next = after.iter().take_while(|(it, _)| it.start == after[0].0.start).map(|it| it.0);
        let distance = |span: &Span| {
            span.start.saturating_sub(address).max(address.saturating_add(1).saturating_sub(span.end))
        };
        let near = if address < FIRST_LAUNCH_ADDRESS / 2 { NEAR_IN_HOST } else { SPACING / 2 };
        // Views of one buffer may overlap, so the one that allows the most is taken.
        let best = (around.chain(neighbours).chain(next).filter(|span| distance(span) <= near))
            .min_by_key(|span| (distance(span), span.is_restricted, !span.end, span.number));
        let unowned = if (address as i64).unsigned_abs() < NEAR_NULL { Mir::NULL } else { Mir::INVALID };
        best.map_or(unowned.index() as u32, |span| span.number)
    }
}
