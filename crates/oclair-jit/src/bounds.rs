//! The indices at which an access is in bounds, aligned and allowed, so that compiled code checks an index with a
//! single comparison.
//!
//! This is all that keeps compiled code inside device memory. It turns an index into a *position* `k` in the
//! access's [`BoundsWindow`], and touches `start + k * scale` only for `k < count`.

use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct BoundsWindow {
    /// The cache key. Compiled code sets the region and the base, then takes a side exit to have the bounds computed.
    pub region: u64,
    pub base: u64,
    /// The host's address for the lowest valid index.
    pub start: u64,
    /// The lowest valid index.
    pub lowest: u64,
    /// The number of valid indices.
    pub count: u64,
    /// How far `start` moves from one work-group of the batch to the next.
    pub group_stride: u64,
    /// The greatest valid position, clamped to the 32 bits that a lane's position has.
    pub last_position: u32,
    /// One more than `last_position`.
    pub narrow_count: u32,
    /// The number of positions at which a vector of contiguous lanes can start.
    pub contiguous_count: u32,
    /// Added to a lane's index to give its position. Compiled code sets it.
    pub shift: u32,
}

/// What a window depends on that is known at compile time. The offset is `base + constant + index * scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessShape {
    pub constant: u64,
    /// Positive, and small.
    pub scale: i64,
    /// Whether the index has 64 bits, and so can be negative.
    pub is_wide: bool,
    pub bytes: usize,
    /// The window is empty unless `base + constant` has this alignment. Compiled code checks `index * scale` itself.
    pub align: u32,
    pub is_atomic: bool,
    /// The last lane's index minus the first lane's, in a vector of contiguous lanes.
    pub contiguous_span: Option<u32>,
    /// For private memory: how many lanes' words lie side by side.
    pub interleaving: Option<usize>,
}

/// A region that the access is allowed to use, laid out as its [`AccessShape`] says.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory {
    pub start: *mut u8,
    /// The bytes that one work-item sees.
    pub size: usize,
    /// Its address on the device, which decides what is aligned.
    pub device_address: u64,
    /// The bytes from one work-group's copy to the next, or zero if they share it.
    pub group_stride: usize,
}

impl BoundsWindow {
    pub const NO_REGION: u64 = u64::MAX;

    /// The window for its region and base. It is empty wherever the interpreter should run the access.
    #[inline]
    pub fn refreshed(self, shape: &AccessShape, memory: Option<HostMemory>) -> Self {
        let empty = Self { region: self.region, base: self.base, ..Self::default() };
        memory.and_then(|memory| empty.with_bounds(shape, memory)).unwrap_or(empty)
    }

    #[inline]
    fn with_bounds(self, shape: &AccessShape, memory: HostMemory) -> Option<Self> {
        let origin = self.base.wrapping_add(shape.constant);
        if memory.device_address.wrapping_add(origin) & u64::from(shape.align - 1) != 0 {
            return None;
        }
        let (origin, scale) = (origin as i64, shape.scale);
        let lowest = origin.div_euclid(scale).checked_neg()?.max(if shape.is_wide { i64::MIN } else { 0 });
        let first = origin.checked_add(lowest.checked_mul(scale)?)? as usize;
        let count = (memory.size.checked_sub(shape.bytes)?.checked_sub(first)? / scale as usize + 1) as u64;
        let count = if shape.is_wide { count } else { count.min((1u64 << 32).checked_sub(lowest as u64)?) };
        let start = memory.start.wrapping_add(first * shape.interleaving.unwrap_or(1));
        // The host's own memory can lie at any address, and the interpreter takes a lock for an atomic on it.
        if shape.is_atomic && !start.cast::<u32>().is_aligned() {
            return None;
        }
        // All ones stands for an index that is far outside.
        let last = count.checked_sub(1)?.min(u64::from(u32::MAX) - 1) as u32;
        Some(Self {
            start: start.expose_provenance() as u64,
            lowest: lowest as u64,
            count,
            group_stride: memory.group_stride as u64,
            last_position: last,
            narrow_count: last + 1,
            contiguous_count: shape.contiguous_span.map_or(0, |span| (last + 1).saturating_sub(span)),
            ..self
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: AccessShape = AccessShape {
        constant: 0,
        scale: 4,
        is_wide: false,
        bytes: 4,
        align: 4,
        is_atomic: false,
        contiguous_span: Some(7),
        interleaving: None,
    };

    /// The window onto 100 bytes at the host's address 4,096.
    fn open(shape: AccessShape) -> BoundsWindow {
        let start = std::ptr::without_provenance_mut(4096);
        let memory = HostMemory { start, size: 100, device_address: 1 << 40, group_stride: 0 };
        BoundsWindow::default().refreshed(&shape, Some(memory))
    }

    #[test]
    fn a_window_holds_exactly_the_indices_that_are_in_bounds() {
        for (constant, is_wide) in (-120i64..120).step_by(4).flat_map(|it| [(it, false), (it, true)]) {
            let window = open(AccessShape { constant: constant as u64, is_wide, ..WORDS });
            for index in if is_wide { -60i64 } else { 0 }..60 {
                let (offset, position) = (constant + 4 * index, (index as u64).wrapping_sub(window.lowest));
                assert_eq!(position < window.count, (0..=96).contains(&offset), "{constant} + 4 * {index}");
                assert!(position >= window.count || window.start + 4 * position == 4096 + offset as u64);
            }
        }
    }

    #[test]
    fn a_contiguous_vector_must_end_inside() {
        let starts = |span| open(AccessShape { contiguous_span: Some(span), ..WORDS }).contiguous_count;
        assert_eq!([3, 7, 15, 31].map(starts), [22, 18, 10, 0]);
    }

    #[test]
    fn a_misaligned_or_forbidden_access_gets_an_empty_window() {
        assert_eq!(open(AccessShape { constant: 2, ..WORDS }).count, 0);
        assert_eq!(open(WORDS).refreshed(&WORDS, None).count, 0);
    }
}
