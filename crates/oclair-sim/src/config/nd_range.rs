//! The index space of a launch.

/// The work-items of a launch. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// How many dimensions are used: 1, 2 or 3.
    pub dimensions: u32,
    /// The global id of the first work-item.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group. Where it does not divide `global`, the last group is smaller.
    pub local: [u64; 3],
}

impl NdRange {
    /// The most work-items that a group can hold.
    pub const MAX_GROUP_SIZE: u64 = 1 << 16;

    /// The number of work-groups in each dimension.
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis].max(1)))
    }
}
