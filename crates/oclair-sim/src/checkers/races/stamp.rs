//! Who made an access, where in the code, and between which barriers, in 64 bits.

use crate::config::NdRange;

/// Zero stands for no access.
pub type Stamp = u64;

/// On a write: earlier writes of its work-item, since the last barrier, stored something else.
pub const VARIED_IN_EPOCH: Stamp = 1;

/// On a write: earlier writes of its group stored something else.
pub const VARIED_IN_GROUP: Stamp = 2;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    shift: u32,
    pub mask: u64,
}

impl Field {
    #[inline(always)]
    pub fn get(self, stamp: Stamp) -> u64 {
        (stamp & self.mask) >> self.shift
    }

    #[inline(always)]
    pub fn of(self, value: u64) -> Stamp {
        value << self.shift & self.mask
    }

    /// The stamp with another value in this field, or the greatest that fits.
    #[inline(always)]
    pub fn with(self, stamp: Stamp, value: u64) -> Stamp {
        stamp & !self.mask | value.min(self.mask >> self.shift) << self.shift
    }

    /// Whether a counter has run out, so that it no longer tells times apart.
    pub fn is_spent(self, stamp: Stamp) -> bool {
        self.mask != 0 && stamp & self.mask == self.mask
    }
}

/// The fields are as wide as the launch needs, and the counters get the rest.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub site: Field,
    /// The linear id in the group. The greatest stands for the group's asynchronous copies.
    pub item: Field,
    /// When the work-item last passed a fence or a sub-group's barrier.
    pub tick: Field,
    /// How many barriers it has passed.
    pub epoch: Field,
    /// One more than the group's linear id.
    pub group: Field,
}

impl Format {
    pub fn new(range: &NdRange, sites: usize, needs_ticks: bool) -> Format {
        let bits = |greatest: u64| u64::BITS - greatest.leading_zeros();
        let [site, item, group] =
            [sites as u64, range.local.iter().product(), range.groups().iter().product()].map(bits);
        let spare = 62u32.saturating_sub(site + item + group).max(8);
        let tick = if needs_ticks { spare / 2 } else { 0 };
        let mut shift = 2;
        let [site, item, tick, epoch, group] = [site, item, tick, spare - tick, group].map(|width| {
            shift += width;
            Field { shift: shift - width, mask: ((1u64 << width) - 1) << (shift - width) }
        });
        Format { site, item, tick, epoch, group }
    }

    #[inline(always)]
    pub fn are_of_one_group(&self, a: Stamp, b: Stamp) -> bool {
        (a ^ b) & self.group.mask == 0
    }

    /// Whether two work-items of one group made the accesses between the same barriers.
    #[inline(always)]
    pub fn are_abreast(&self, a: Stamp, b: Stamp) -> bool {
        self.are_of_one_epoch(a, b) & ((a ^ b) & self.item.mask != 0)
    }

    #[inline(always)]
    pub fn are_of_one_epoch(&self, a: Stamp, b: Stamp) -> bool {
        (a ^ b) & (self.group.mask | self.epoch.mask) == 0
    }

    pub fn is_copy(&self, stamp: Stamp) -> bool {
        self.item.is_spent(stamp)
    }
}
