//! The wording of why two accesses of a launch race, and of the remedy.

use oclair_ir::fence;

/// Why two accesses race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RaceCause {
    /// Nothing orders them.
    Unordered,
    /// Both are atomic, but the scope of one leaves out the other's work-item.
    NarrowScope,
    /// A work-item reads a texel that it has written, with no fence between.
    NoImageFence,
    /// They are in different groups, and only what OpenCL C 1.2 programs count on orders them.
    LegacySynchronisation,
}

/// What the explanation of a race depends on.
#[derive(Clone, Copy, Debug)]
pub struct RaceFacts {
    /// Why the accesses race.
    pub cause: RaceCause,
    /// The [`fence`] flag of their memory.
    pub memory: u32,
    /// Whether different work-groups made them.
    pub is_between_groups: bool,
    /// Whether both write.
    pub are_writes: bool,
    /// Whether the kernel has barriers, none of which names the memory.
    pub barriers_lack_flag: bool,
    /// Whether the kernel uses the result of an atomic.
    pub waits_on_atomics: bool,
    /// Whether it has atomics of OpenCL C 1.2.
    pub has_legacy_atomics: bool,
}

impl RaceFacts {
    /// The finding's notes, and its help.
    pub fn explain(&self) -> (Vec<String>, String) {
        let flag = match self.memory {
            fence::LOCAL => "CLK_LOCAL_MEM_FENCE",
            fence::IMAGE => "CLK_IMAGE_MEM_FENCE",
            _ => "CLK_GLOBAL_MEM_FENCE",
        };
        let scope = if self.is_between_groups { "memory_scope_device" } else { "memory_scope_work_group" };
        let no_barrier =
            format!("they are in one work-group, with no `barrier({flag})` between the accesses");
        let (why, help) = match self.cause {
            RaceCause::NarrowScope => (
                "both are atomic, but the scope of one does not include the other's work-item".into(),
                format!("give both `{scope}`"),
            ),
            RaceCause::NoImageFence => (
                "a work-item does not see its own writes to an image until it passes an image fence".into(),
                format!("call `atomic_work_item_fence({flag}, memory_order_acq_rel, memory_scope_work_item)` between them"),
            ),
            RaceCause::LegacySynchronisation => (
                "they are in different work-groups; `mem_fence` and `barrier` order accesses only within a group, and \
                 `atomic_` functions without a memory order acquire nothing, so some GPUs give a stale value".into(),
                format!(
                    "call `atomic_work_item_fence({flag}, memory_order_acq_rel, memory_scope_device)` before the atomic that \
                     signals and after the one that waits, with `barrier({flag})` where a whole group takes part; in OpenCL C 1.2 \
                     on NVIDIA, the fence is `asm volatile(\"membar.gl;\")`"
                ),
            ),
            RaceCause::Unordered if self.is_between_groups => (
                "they are in different work-groups, which no barrier can order".into(),
                "use atomics for both accesses, give each group its own data, or split the kernel in two".into(),
            ),
            RaceCause::Unordered if self.are_writes => {
                (no_barrier, "use atomics, let one work-item write, or put a barrier between them".into())
            }
            RaceCause::Unordered if self.barriers_lack_flag => (
                format!("they are in one work-group, but no barrier of the kernel has `{flag}`"),
                format!("add `{flag}` to the barrier's flags"),
            ),
            RaceCause::Unordered => (no_barrier, "put a barrier between them".into()),
        };
        let mut notes = vec![why];
        if self.cause == RaceCause::Unordered && self.waits_on_atomics && self.memory != fence::IMAGE {
            notes.push(match self.has_legacy_atomics {
                true => format!("an atomic releases only the accesses before a `mem_fence({flag})` or a barrier"),
                false => format!("atomics order them only if an acquire reads what a later release wrote, both with `{scope}`"),
            });
        }
        (notes, help)
    }
}
