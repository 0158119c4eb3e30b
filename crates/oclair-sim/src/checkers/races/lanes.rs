//! Which work-item is in each lane of a pack.

use oclair_ir::AtomicOp;

use crate::interpreter::code::AtomicCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, CHUNKS, Mask};
use crate::interpreter::specialisation::BatchLayout;

/// For the vector clocks, the local memory of group `g` starts at `g << GROUP_SHIFT`.
pub const GROUP_SHIFT: u32 = 30;

/// A *position* counts the lanes of all the batches of a pack.
pub struct PackLanes {
    layout: BatchLayout,
    /// For each batch.
    parts: Vec<Vec<Part>>,
}

/// The lanes of a chunk that are in one group, or all of them if their stamps [rise evenly](Part::of_whole_chunks).
#[derive(Clone, Copy)]
pub struct Part {
    pub chunk: usize,
    /// Which of the pack's groups it is.
    pub group: usize,
    /// The work-item that the chunk's first lane would hold. It wraps if the group starts later.
    pub first_item: u64,
    pub lanes: u16,
}

impl Part {
    /// One for each chunk of a batch whose groups are smaller than a chunk, and divide it evenly.
    pub fn of_whole_chunks(layout: &BatchLayout) -> Vec<Part> {
        let part = |chunk| Part {
            chunk,
            group: chunk * CHUNK / layout.group_stride,
            first_item: 0,
            lanes: u16::MAX,
        };
        (0..layout.lanes / CHUNK).map(part).collect()
    }
}

impl PackLanes {
    pub fn new(layout: &BatchLayout) -> Self {
        let parts_of = |batch: usize| {
            let (mut parts, mut lane) = (Vec::new(), 0);
            while lane < layout.lanes {
                let ((group, item), start) = (layout.locate(batch, lane), lane % CHUNK);
                let end = (start + layout.group_stride - item).min(CHUNK);
                let (first_item, lanes) =
                    ((item as u64).wrapping_sub(start as u64), (1u32 << end) - (1 << start));
                if group < layout.groups_per_pack {
                    parts.push(Part { chunk: lane / CHUNK, group, first_item, lanes: lanes as u16 });
                }
                lane += end - start;
            }
            parts
        };
        Self { layout: *layout, parts: (0..layout.batches_per_pack).map(parts_of).collect() }
    }

    pub fn len(&self) -> usize {
        self.layout.lanes * self.layout.batches_per_pack
    }

    #[inline(always)]
    pub fn position(&self, machine: &Machine<'_>, lane: usize) -> usize {
        machine.batch * self.layout.lanes + lane
    }

    /// Which of the pack's groups is at a position, and which of its work-items.
    #[inline(always)]
    pub fn locate(&self, position: usize) -> (usize, usize) {
        self.layout.locate(0, position)
    }

    #[inline(always)]
    pub fn parts(&self, batch: usize) -> &[Part] {
        &self.parts[batch]
    }

    /// Visits each group that has some of the lanes.
    pub fn for_each_group(&self, batch: usize, lanes: Mask, mut visit: impl FnMut(usize)) {
        if !self.layout.has_several_groups() {
            return visit(0);
        }
        let mut last = usize::MAX;
        for part in self.parts[batch].iter().filter(|part| part.lanes & lanes.0[part.chunk % CHUNKS] != 0) {
            if std::mem::replace(&mut last, part.group) != part.group {
                visit(part.group);
            }
        }
    }
}

/// Whether an atomic that a lane has just made was a compare-and-swap that failed, and so only read.
#[inline(always)]
pub fn has_failed(machine: &Machine<'_>, atomic: &AtomicCode, lane: usize) -> bool {
    atomic.op == AtomicOp::CompareExchange
        && machine.registers.get(atomic.result, lane) != machine.registers.get(atomic.operands[0], lane)
}
