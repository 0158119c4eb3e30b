//! Stamps: epochs as shadow memory keeps them, in 32 bits where they fit, and the rules for a cell's two stamps.
//!
//! From the lowest bits up, a stamp has the flags, site and work-item of an epoch, then its interval, its group and a
//! generation. Stamps of another generation are stale. In local memory every barrier starts a new generation, so there
//! is no interval and no group. The highest bit in which two stamps differ thus tells how they are ordered.

use std::hint::select_unpredictable as select;
use std::ops::{BitAnd, BitOr, BitXor};

use bytemuck::Pod;

use super::epoch::EpochFormat;

/// Set on a write if an earlier write in the same barrier interval stored a different value.
const VARIED_IN_INTERVAL: u64 = 1;

/// Set on a write if an earlier write of the same group stored a different value.
const VARIED_IN_GROUP: u64 = 2;

/// Wide stamps leave this many bits to generations, if intervals still get twice as many.
const GENERATION_BITS: u32 = 4;

/// Each number is the value of a field's lowest bit.
#[derive(Clone, Copy)]
pub struct StampFormat<S = u64> {
    pub item: S,
    /// Work-items must differ from this bit up to race.
    racing_item: S,
    pub interval: S,
    pub group: S,
    pub generation: S,
    pub is_wide: bool,
    /// Whether unordered writes of one value count as a race.
    uniform_writes: bool,
}

impl StampFormat {
    pub fn local(epochs: &EpochFormat, uniform_writes: bool) -> Self {
        let generation = epochs.item.mask + epochs.item.of(1);
        Self {
            item: epochs.item.of(1),
            racing_item: epochs.racing_item,
            interval: generation,
            group: generation,
            generation,
            is_wide: generation > 1 << 24,
            uniform_writes,
        }
    }

    pub fn global(epochs: &EpochFormat, uniform_writes: bool, has_intervals: bool) -> Self {
        let (local, spare) = (Self::local(epochs, uniform_writes), epochs.interval.mask.count_ones());
        let for_generations = if spare >= 3 * GENERATION_BITS { GENERATION_BITS } else { 1 };
        let group = local.interval << if has_intervals { spare - for_generations } else { 0 };
        let generation = group << epochs.group.mask.count_ones();
        Self { group, generation, is_wide: has_intervals || generation > 1 << 31, ..local }
    }

    /// Whether the count of barriers is at its maximum, so that it no longer orders accesses.
    pub fn is_saturated(&self, stamp: u64) -> bool {
        let mask = self.group - self.interval;
        mask != 0 && stamp & mask == mask
    }

    #[inline(always)]
    pub fn cut<S: Stamp>(&self) -> StampFormat<S> {
        StampFormat {
            item: S::cut(self.item),
            racing_item: S::cut(self.racing_item),
            interval: S::cut(self.interval),
            group: S::cut(self.group),
            generation: S::cut(self.generation),
            is_wide: self.is_wide,
            uniform_writes: self.uniform_writes,
        }
    }
}

pub trait Stamp:
    Pod + Ord + Into<u64> + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self>
{
    /// Only wide stamps have intervals.
    const IS_WIDE: bool = size_of::<Self>() == 8;

    fn cut(bits: u64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
}

macro_rules! stamps {
    ($($ty:ty),+) => {$(
        impl Stamp for $ty {
            #[inline(always)]
            fn cut(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )+};
}

stamps!(u32, u64);

impl<S: Stamp> StampFormat<S> {
    #[inline(always)]
    pub fn is_live(&self, old: S, new: S) -> bool {
        old ^ new < self.generation
    }

    #[inline(always)]
    pub fn are_in_same_group(&self, a: S, b: S) -> bool {
        a ^ b < self.group
    }

    #[inline(always)]
    pub fn are_in_same_interval(&self, a: S, b: S) -> bool {
        a ^ b < if S::IS_WIDE { self.interval } else { self.group }
    }

    /// Whether neither a barrier nor program order orders two accesses.
    #[inline(always)]
    pub fn are_concurrent(&self, old: S, new: S) -> bool {
        let differ_within = |low: S, end: S| (old ^ new).minus(low) < end.minus(low);
        match S::IS_WIDE {
            false => differ_within(self.racing_item, self.generation),
            true => {
                differ_within(self.racing_item, self.interval) | differ_within(self.group, self.generation)
            }
        }
    }

    /// The two stamps that a cell keeps for a class, after a new access. Whatever races with any access of the class
    /// races with one of them: they come from two work-items of the latest barrier interval, or, if barriers can order
    /// those, from two groups if there were two.
    #[inline(always)]
    pub fn kept(&self, [first, second]: [S; 2], new: S) -> [S; 2] {
        let is_second = self.are_concurrent(first, new);
        let is_needless = S::IS_WIDE
            & self.is_live(second, new)
            & !self.are_in_same_group(first, second)
            & !self.are_in_same_group(second, new);
        [select(is_second, first, new), select(is_second & !is_needless, new, second)]
    }

    /// The earlier writes that a new one must be compared with. Without intervals, a second that disagrees with the
    /// first has been reported, so the first is enough if it is concurrent.
    #[inline(always)]
    pub fn compared(&self, [first, second]: [S; 2], new: S) -> [S; 2] {
        [first, select(!S::IS_WIDE & self.are_concurrent(first, new), S::zeroed(), second)]
    }

    /// Whether two writes race, given whether the new one stores what the cell holds.
    #[inline(always)]
    pub fn do_writes_race(&self, old: S, new: S, is_same: bool) -> bool {
        let varied =
            select(self.are_in_same_group(old, new), S::cut(VARIED_IN_INTERVAL), S::cut(VARIED_IN_GROUP));
        let varied = if S::IS_WIDE { varied } else { S::cut(VARIED_IN_INTERVAL) };
        self.are_concurrent(old, new) & (!is_same | self.uniform_writes | (old & varied != S::zeroed()))
    }

    /// A write that no other can agree with.
    #[inline(always)]
    pub fn as_varied(&self, new: S) -> S {
        new | S::cut(VARIED_IN_INTERVAL | VARIED_IN_GROUP)
    }

    /// A write, with the flags that it inherits from the earlier ones.
    #[inline(always)]
    pub fn with_flags(&self, [first, second]: [S; 2], new: S, is_same: bool) -> S {
        let both = S::cut(VARIED_IN_INTERVAL | VARIED_IN_GROUP);
        let from = |old: S| {
            let in_group = select(self.are_in_same_group(old, new), S::cut(VARIED_IN_GROUP), S::zeroed());
            select(is_same, old, both) & select(self.are_in_same_interval(old, new), both, in_group)
        };
        new | from(first) | from(second)
    }
}
