//! Epochs: which work-item made an access, at which site and in which barrier interval, packed into 64 bits.
//!
//! A barrier interval is the part of a group's execution between two consecutive barriers.

use crate::config::NdRange;

/// Zero stands for no access.
pub type Epoch = u64;

/// Set on a write if an earlier write in the same barrier interval stored a different value.
pub const VARIED_IN_INTERVAL: Epoch = 1;

/// Set on a write if an earlier write of the same group stored a different value.
pub const VARIED_IN_GROUP: Epoch = 2;

#[derive(Clone, Copy, Debug)]
pub struct BitField {
    shift: u32,
    pub mask: u64,
}

impl BitField {
    #[inline(always)]
    pub fn get(self, epoch: Epoch) -> u64 {
        (epoch & self.mask) >> self.shift
    }

    #[inline(always)]
    pub fn of(self, value: u64) -> Epoch {
        value << self.shift & self.mask
    }

    /// The epoch with `value` in this field, saturating.
    #[inline(always)]
    pub fn with(self, epoch: Epoch, value: u64) -> Epoch {
        epoch & !self.mask | value.min(self.mask >> self.shift) << self.shift
    }

    /// Whether the field is at its maximum, so that it no longer orders accesses.
    pub fn is_saturated(self, epoch: Epoch) -> bool {
        self.mask != 0 && epoch & self.mask == self.mask
    }
}

/// The layout of an epoch. The ids are as wide as the launch needs, and the two counters share the other
/// bits.
#[derive(Clone, Copy, Debug)]
pub struct EpochFormat {
    pub site: BitField,
    /// The work-item's linear id in its group. The maximum stands for the group's asynchronous copies.
    pub item: BitField,
    /// The logical time of the work-item's last fence or sub-group barrier.
    pub clock: BitField,
    /// Its barrier interval: how many work-group barriers it has passed.
    pub interval: BitField,
    /// One more than the group's linear id.
    pub group: BitField,
}

impl EpochFormat {
    pub fn new(range: &NdRange, sites: usize, needs_clocks: bool) -> EpochFormat {
        let bits = |greatest: u64| u64::BITS - greatest.leading_zeros();
        let [site, item, group] =
            [sites as u64, range.local.iter().product(), range.groups().iter().product()].map(bits);
        let spare = 62u32.saturating_sub(site + item + group).max(8);
        let clock = if needs_clocks { spare / 2 } else { 0 };
        let mut shift = 2;
        let [site, item, clock, interval, group] = [site, item, clock, spare - clock, group].map(|width| {
            shift += width;
            BitField { shift: shift - width, mask: ((1u64 << width) - 1) << (shift - width) }
        });
        EpochFormat { site, item, clock, interval, group }
    }

    #[inline(always)]
    pub fn are_in_same_group(&self, a: Epoch, b: Epoch) -> bool {
        (a ^ b) & self.group.mask == 0
    }

    /// Whether different work-items of one group made the accesses in the same barrier interval.
    #[inline(always)]
    pub fn are_concurrent_in_group(&self, a: Epoch, b: Epoch) -> bool {
        self.are_in_same_interval(a, b) & ((a ^ b) & self.item.mask != 0)
    }

    #[inline(always)]
    pub fn are_in_same_interval(&self, a: Epoch, b: Epoch) -> bool {
        (a ^ b) & (self.group.mask | self.interval.mask) == 0
    }

    pub fn is_copy(&self, epoch: Epoch) -> bool {
        self.item.is_saturated(epoch)
    }
}
