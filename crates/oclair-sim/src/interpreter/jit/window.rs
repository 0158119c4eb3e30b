//! The indices at which an access is sound, so that machine code checks one with a single comparison.
//!
//! This is all that keeps machine code inside device memory: it touches `start + k * pitch` only for `k < count`.

use bytemuck::{Pod, Zeroable};

use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::UNIT;
use crate::interpreter::region::Memory;

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    /// The region and the base that the rest is for. Machine code sets these, and asks for the rest.
    pub region: u64,
    pub base: u64,
    /// The host's address for the lowest sound index.
    pub start: u64,
    pub lowest: u64,
    pub count: u64,
    /// How far `start` moves from one group of the batch to the next.
    pub group_stride: u64,
    /// For lanes, which count in 32 bits: the greatest `k`, how many there are, and how many can start a run.
    pub last: u32,
    pub lane_count: u32,
    pub run_count: u32,
    /// What turns a lane's index into its `k`. Machine code sets this too.
    pub shift: u32,
}

/// How an access turns an index into an offset: `base + constant + index * scale`.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub constant: u64,
    /// Positive, and small.
    pub scale: i64,
    /// Whether the index has 64 bits, and so can be negative.
    pub is_wide: bool,
    /// The window sees to it that `base + constant` has this alignment. The index's part is not its concern.
    pub align: u32,
    /// By how much the index rises from lane to lane when they lie side by side in memory.
    pub run_step: Option<u32>,
    pub is_interleaved: bool,
}

impl Window {
    pub const NO_REGION: u64 = u64::MAX;

    /// The window for its region and base. It is empty wherever the interpreter should have a look.
    pub fn refreshed(self, machine: &Machine<'_>, code: &AccessCode, geometry: &Geometry) -> Window {
        let empty = Window { region: self.region, base: self.base, ..Window::default() };
        empty.opened(machine, code, geometry).unwrap_or(empty)
    }

    fn opened(self, machine: &Machine<'_>, code: &AccessCode, geometry: &Geometry) -> Option<Window> {
        let region = machine.run.regions.for_access(code, self.region);
        let origin = self.base.wrapping_add(geometry.constant);
        let is_allowed =
            (region.allows(true) || !code.action.writes()) && (region.allows(false) || !code.action.reads());
        if !is_allowed || region.address.wrapping_add(origin) & u64::from(geometry.align - 1) != 0 {
            return None;
        }
        let (origin, scale) = (origin as i64, geometry.scale);
        let lowest = origin.div_euclid(scale).checked_neg()?.max(if geometry.is_wide { i64::MIN } else { 0 });
        let first = origin.checked_add(lowest.checked_mul(scale)?)? as usize;
        let count =
            (region.size.checked_sub(code.access.bytes())?.checked_sub(first)? / scale as usize + 1) as u64;
        let count =
            if geometry.is_wide { count } else { count.min((1u64 << 32).checked_sub(lowest as u64)?) };
        let (start, group_stride) = match (machine.memory(region), geometry.is_interleaved) {
            (Memory::Linear(memory), false) => {
                let last_group = machine.code.layout.groups_per_pack as u32 - 1;
                memory.of_group(last_group).range(0, region.size)?;
                (memory.of_group(0).after(first), memory.group_stride)
            }
            (Memory::Interleaved(memory), true) => {
                let lanes = machine.code.layout.lanes;
                (memory.words.range(0, region.size * lanes)?.after(first * lanes), 0)
            }
            _ => return None,
        };
        let start = start.host_pointer().as_ptr();
        // The host's own memory can lie at any address, and the interpreter takes a lock for an atomic on it.
        if matches!(code.action, Action::Atomic(_)) && !start.cast::<u32>().is_aligned() {
            return None;
        }
        // All ones stands for an index that is far outside.
        let last = count.checked_sub(1)?.min(u64::from(u32::MAX) - 1) as u32;
        Some(Window {
            start: start.expose_provenance() as u64,
            lowest: lowest as u64,
            count,
            group_stride: group_stride as u64,
            last,
            lane_count: last + 1,
            run_count: geometry
                .run_step
                .map_or(0, |step| (last + 1).saturating_sub(step * (UNIT as u32 - 1))),
            ..self
        })
    }
}
