//! Which work-item is in each lane of a pack.

use oclair_ir::AtomicOp;

use crate::interpreter::code::AtomicCode;
use crate::interpreter::machine::Machine;
use crate::interpreter::specialisation::BatchLayout;

/// In a pack's shadow memory, the local memory of group `g` starts at `g << GROUP_SHIFT`.
pub const GROUP_SHIFT: u32 = 30;

/// A *position* counts the lanes of all the batches of a pack.
pub struct PackLanes {
    /// Which of the pack's groups is at each position.
    groups: Vec<usize>,
    batch_lanes: usize,
}

impl PackLanes {
    pub fn new(layout: &BatchLayout) -> Self {
        let groups_in = |batch| (0..layout.lanes).map(move |lane| layout.locate(batch, lane).0);
        Self { groups: (0..layout.batches_per_pack).flat_map(groups_in).collect(), batch_lanes: layout.lanes }
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    #[inline(always)]
    pub fn position(&self, machine: &Machine<'_>, lane: usize) -> usize {
        machine.batch * self.batch_lanes + lane
    }

    #[inline(always)]
    pub fn group(&self, position: usize) -> usize {
        self.groups[position]
    }
}

/// Whether an atomic that a lane has just made was a compare-and-swap that failed, and so only read.
#[inline(always)]
pub fn has_failed(machine: &Machine<'_>, atomic: &AtomicCode, lane: usize) -> bool {
    atomic.op == AtomicOp::CompareExchange
        && machine.registers.get(atomic.result, lane) != machine.registers.get(atomic.operands[0], lane)
}
