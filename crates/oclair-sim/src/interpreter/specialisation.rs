//! What a kernel's code is specialised for, and how work-items are laid out in batches.

use oclair_mir::Specialisation;
use oclair_mir::analysis::{Batching, KernelTraits};

use super::mask::{CHUNK, LANES, Mask};
use super::schedule::{Schedule, Scheduling};
use crate::config::{Checks, Engine};

/// All the facts about a launch that its code depends on. Launches with equal keys share their code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpecialisationKey {
    /// Those that its MIR depends on.
    pub mir: Specialisation,
    /// Whether work-items run one at a time, so that every value is uniform.
    pub is_scalar: bool,
    /// Whether there are few work-items, and each is a group of its own.
    pub are_tasks: bool,
    /// Whether there are enough groups for several to share a batch without idling a core.
    pub has_many_groups: bool,
    /// The number of consecutive work-items that must share a batch. It is a power of two, and at most [`LANES`].
    pub warp_size: u32,
    /// Whether the kernel counts on the work-items of a sub-group to run in lockstep.
    pub assumes_lockstep: bool,
    pub engine: Engine,
    pub checks: Checks,
    pub scheduling: Scheduling,
}

/// How work-items map to lanes. A pack is what a thread runs at a time: one group in one or more batches, or
/// several small groups in one batch.
#[derive(Clone, Copy, Debug)]
pub struct BatchLayout {
    /// The lanes of a batch: 1, or a whole number of chunks.
    pub lanes: usize,
    pub group_size: usize,
    /// The lanes from the start of one group of a batch to the next.
    pub group_stride: usize,
    pub groups_per_pack: usize,
    pub batches_per_pack: usize,
}

impl BatchLayout {
    /// Batches shrink to keep their private memory within this, and so within the caches.
    const PRIVATE_BYTES_PER_BATCH: u64 = 1 << 20;

    pub fn new(
        key: &SpecialisationKey,
        traits: KernelTraits,
        schedule: &Schedule,
        private_bytes: u64,
    ) -> BatchLayout {
        let group_size = key.mir.group_size();
        if key.is_scalar {
            return BatchLayout {
                lanes: 1,
                group_size,
                group_stride: group_size,
                groups_per_pack: 1,
                batches_per_pack: group_size,
            };
        }
        let max_by_memory = (Self::PRIVATE_BYTES_PER_BATCH / private_bytes.max(1)).min(LANES as u64);
        // A sub-group that lies in one batch need not pause at its barriers.
        let has_whole_sub_groups = traits.has_sub_group_barriers || schedule.is_seeded;
        let unit = if has_whole_sub_groups { CHUNK.max(key.mir.sub_group_size as usize) } else { CHUNK };
        let unit = unit.max(key.warp_size as usize);
        // A seed picks the order of the batches, so each holds as little as it can.
        let max_lanes = if schedule.is_seeded { unit } else { (max_by_memory as usize / unit).max(1) * unit };
        // A chunk of lanes must lie in one group's local memory.
        let padded = group_size.next_multiple_of(CHUNK);
        let stride = if traits.uses_local_memory { padded } else { group_size };
        // Packs that take turns have one thread, and their schedule must not depend on the number of cores.
        let has_many_groups = key.has_many_groups || schedule.interleaves_packs();
        // A batch that splits can no longer tell when each of several groups is at a barrier.
        let may_share = (has_many_groups || stride < CHUNK)
            && !schedule.is_seeded
            && !(traits.has_collectives && traits.may_spin);
        if may_share && stride * 2 <= max_lanes {
            let groups_per_pack = max_lanes / stride;
            let lanes = (groups_per_pack * stride).next_multiple_of(CHUNK);
            return BatchLayout {
                lanes,
                group_size,
                group_stride: stride,
                groups_per_pack,
                batches_per_pack: 1,
            };
        }
        let batches_per_pack = group_size.div_ceil(max_lanes);
        let lanes = group_size.div_ceil(batches_per_pack).next_multiple_of(unit);
        BatchLayout {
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

    pub fn batching(&self) -> Batching {
        match (self.is_scalar(), self.has_several_groups()) {
            (true, _) => Batching::Scalar,
            (false, false) => Batching::WithinGroup,
            (false, true) => Batching::AcrossGroups,
        }
    }

    pub fn has_several_groups(&self) -> bool {
        self.groups_per_pack > 1
    }

    /// Which of its pack's groups a lane is in, and its linear position in that group.
    #[inline]
    pub fn locate(&self, batch: usize, lane: usize) -> (usize, usize) {
        if self.has_several_groups() {
            (lane / self.group_stride, lane % self.group_stride)
        } else {
            (0, batch * self.lanes + lane)
        }
    }

    /// The lanes of a batch that hold work-items when the pack is full.
    pub fn occupied_lanes(&self, batch: usize) -> Mask {
        let holds_item = |&lane: &usize| {
            let (group, item) = self.locate(batch, lane);
            group < self.groups_per_pack && item < self.group_size
        };
        (0..self.lanes).filter(holds_item).collect()
    }
}
