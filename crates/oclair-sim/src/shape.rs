//! What a kernel's code is specialised for, and how work-items are laid out in batches.

use crate::engine::mask::{CHUNK, LANES, Mask};
use crate::image::FormatSet;
use crate::{Checks, Engine};

/// The facts about a launch that its code depends on. Launches of one shape share their code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub dimensions: u32,
    /// The size of the groups that this code runs. It is less than `enqueued` at a ragged edge.
    pub local: [u32; 3],
    pub enqueued: [u32; 3],
    /// Whether every global id and size fits an `int`.
    pub has_small_ids: bool,
    pub has_offset: bool,
    /// Whether work-items run one at a time, so that every value is uniform.
    pub is_scalar: bool,
    /// Whether there are enough groups for several to share a batch without idling a core.
    pub has_many_groups: bool,
    /// Whether an argument points into the middle of a buffer.
    pub has_inner_pointers: bool,
    pub image_formats: FormatSet,
    /// A power of two, and at most [`LANES`].
    pub sub_group_size: u32,
    /// Whether the code leaves [traces](crate::trace) of the source.
    pub is_traced: bool,
    /// So many consecutive work-items must share a batch. It is a power of two, and at most [`LANES`].
    pub warp_size: u32,
    pub engine: Engine,
    pub checks: Checks,
    /// One bit for each parameter whose buffer has unset bytes. The last stands for all later ones too.
    pub unset_parameters: u64,
}

impl Shape {
    pub fn parameter_bit(position: usize) -> u64 {
        1 << position.min(63)
    }

    pub fn may_be_unset(&self, parameter: u32) -> bool {
        self.unset_parameters & Self::parameter_bit(parameter as usize) != 0
    }

    pub fn group_size(&self) -> usize {
        self.local.iter().map(|&size| size as usize).product()
    }

    /// The local id of the work-item at a linear position in its group.
    pub fn local_id(&self, linear: usize) -> [u32; 3] {
        let ([x, y, _], linear) = (self.local, linear as u32);
        [linear % x, linear / x % y, linear / x / y]
    }
}

/// What a kernel does that bears on its [`Layout`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Habits {
    pub uses_local_memory: bool,
    /// Whether it has barriers or group copies.
    pub meets: bool,
    pub meets_in_sub_groups: bool,
    /// Whether a loop may wait for another work-item.
    pub may_spin: bool,
    pub private_bytes: u64,
}

/// How work-items map to lanes. A pack is what a thread runs at a time: one group in one or more batches, or
/// several small groups in one batch.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The lanes of a batch: 1, or a whole number of chunks.
    pub lanes: usize,
    pub group_size: usize,
    /// The lanes from the start of one group of a batch to the next.
    pub group_stride: usize,
    pub groups_per_pack: usize,
    pub batches_per_pack: usize,
}

impl Layout {
    /// Batches shrink to keep their private memory within this, and so within the caches.
    const PRIVATE_BYTES_PER_BATCH: u64 = 1 << 20;

    pub fn new(shape: &Shape, habits: Habits) -> Layout {
        let group_size = shape.group_size();
        if shape.is_scalar {
            return Layout {
                lanes: 1,
                group_size,
                group_stride: group_size,
                groups_per_pack: 1,
                batches_per_pack: group_size,
            };
        }
        let affordable = (Self::PRIVATE_BYTES_PER_BATCH / habits.private_bytes.max(1)).min(LANES as u64);
        // A sub-group that lies in one batch need not stop to meet.
        let unit = if habits.meets_in_sub_groups { CHUNK.max(shape.sub_group_size as usize) } else { CHUNK };
        let unit = unit.max(shape.warp_size as usize);
        let most = (affordable as usize / unit).max(1) * unit;
        // A chunk of lanes must lie in one group's local memory.
        let padded = group_size.next_multiple_of(CHUNK);
        let stride = if habits.uses_local_memory { padded } else { group_size };
        // A batch that splits can no longer tell when each of several groups is at a barrier.
        let may_share = (shape.has_many_groups || stride < CHUNK) && !(habits.meets && habits.may_spin);
        if may_share && stride * 2 <= most {
            let groups_per_pack = most / stride;
            let lanes = (groups_per_pack * stride).next_multiple_of(CHUNK);
            return Layout { lanes, group_size, group_stride: stride, groups_per_pack, batches_per_pack: 1 };
        }
        let batches_per_pack = group_size.div_ceil(most);
        let lanes = group_size.div_ceil(batches_per_pack).next_multiple_of(unit);
        Layout {
            lanes,
            group_size,
            group_stride: lanes * batches_per_pack,
            groups_per_pack: 1,
            batches_per_pack,
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.lanes == 1
    }

    pub fn is_shared(&self) -> bool {
        self.groups_per_pack > 1
    }

    /// Which of its pack's groups a lane is in, and its linear position in that group.
    #[inline]
    pub fn locate(&self, batch: usize, lane: usize) -> (usize, usize) {
        if self.is_shared() {
            (lane / self.group_stride, lane % self.group_stride)
        } else {
            (0, batch * self.lanes + lane)
        }
    }

    /// The lanes of a batch that hold work-items when the pack is full.
    pub fn present(&self, batch: usize) -> Mask {
        let holds_item = |&lane: &usize| {
            let (group, item) = self.locate(batch, lane);
            group < self.groups_per_pack && item < self.group_size
        };
        (0..self.lanes).filter(holds_item).collect()
    }
}
