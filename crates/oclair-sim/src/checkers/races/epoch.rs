//! Epochs: which work-item made an access, at which site and in which barrier interval, packed into 64 bits.
//!
//! A barrier interval is the part of a group's execution between two consecutive barriers.

use oclair_mir::ssa::Scope;

use crate::config::NdRange;

/// Zero stands for no access.
pub type Epoch = u64;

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

/// The layout of an epoch. The ids are as wide as the launch needs, and the counter gets the other bits.
#[derive(Clone, Copy, Debug)]
pub struct EpochFormat {
    pub site: BitField,
    /// The work-item's linear id in its group. The maximum stands for the group's asynchronous copies.
    pub item: BitField,
    /// Its barrier interval, counted from 1. With vector clocks, it is the group's logical time instead.
    pub interval: BitField,
    /// One more than the group's linear id.
    pub group: BitField,
    /// The bits of `item` that tell sub-groups apart.
    sub_group: BitField,
    /// The lowest bit of `item` in which two work-items can differ and race.
    pub racing_item: u64,
}

impl EpochFormat {
    pub fn new(range: &NdRange, sites: usize, sub_group_size: u32, assume_lockstep: bool) -> EpochFormat {
        let bits = |greatest: u64| u64::BITS - greatest.leading_zeros();
        // Copies get a sub-group of their own.
        let items = range.local.iter().product::<u64>().next_multiple_of(sub_group_size.into());
        let [site, item, group] = [sites as u64, items, range.groups().iter().product()].map(bits);
        let spare = 62u32.saturating_sub(site + item + group).max(8);
        // The lowest two bits are for the flags of stamps.
        let mut shift = 2;
        let [site, item, interval, group] = [site, item, spare, group].map(|width| {
            shift += width;
            BitField { shift: shift - width, mask: ((1u64 << width) - 1) << (shift - width) }
        });
        let shift = item.shift + sub_group_size.ilog2();
        let sub_group = BitField { shift, mask: item.mask >> shift << shift };
        let racing_item = 1 << if assume_lockstep { shift } else { item.shift };
        EpochFormat { site, item, interval, group, sub_group, racing_item }
    }

    /// The number of the work-item's sub-group in its group.
    pub fn sub_group(&self, epoch: Epoch) -> u64 {
        self.sub_group.get(epoch)
    }

    /// The narrowest scope that has the work-items of both accesses.
    #[inline(always)]
    pub fn distance(&self, a: Epoch, b: Epoch) -> Scope {
        match a ^ b {
            differing if differing & self.group.mask != 0 => Scope::Device,
            differing if differing & self.sub_group.mask != 0 => Scope::WorkGroup,
            differing if differing & self.item.mask != 0 => Scope::SubGroup,
            _ => Scope::WorkItem,
        }
    }

    #[inline(always)]
    pub fn are_in_same_group(&self, a: Epoch, b: Epoch) -> bool {
        (a ^ b) & self.group.mask == 0
    }

    pub fn is_copy(&self, epoch: Epoch) -> bool {
        self.item.is_saturated(epoch)
    }
}
