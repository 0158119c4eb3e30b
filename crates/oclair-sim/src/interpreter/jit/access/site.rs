//! The steps that a unit takes from its indices to the host's addresses.

use std::mem::offset_of;

use iced_x86::Code::{Jae_rel32_64, Jne_rel32_64};
use iced_x86::Register::{EAX, EDX, RAX, RCX, RDX};

use crate::interpreter::jit::assembler::{Address, Assembler, Label, Operand};
use crate::interpreter::jit::places::{self, SPARE, UNIT_LANES, UNIT_OFFSET};
use crate::interpreter::jit::vectors::Vector;
use crate::interpreter::jit::window::Window;

/// An access in a loop over units. A lane's `k` is its index plus the window's shift.
#[derive(Clone, Copy)]
pub struct Site {
    pub window: Address,
    pub index: Vector,
    /// By how much the index rises from lane to lane, if that is known, and by how much it would in a run.
    pub step: Option<u32>,
    pub run_step: Option<u32>,
    /// The first lane's index less each lane's, in a run.
    pub falls: Address,
    pub scale: usize,
    /// For private memory: how many lanes' words lie side by side.
    pub interleaving: Option<usize>,
    /// A byte for each unit with its group, if the region may be in local memory and they differ.
    pub groups: Option<Address>,
    /// Where [`Self::locate`] puts each lane's `k`.
    pub positions: Address,
    pub give_up: Label,
}

/// A way for a unit's words to lie that needs only one address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Run,
    Same,
}

impl Site {
    /// Calls `at_once` with the address of the first lane's access if the unit fits one of the patterns, and
    /// otherwise `by_lanes`, after [`Self::locate`]. `at_once` may jump to the label that leads there.
    pub fn dispatch(
        &self,
        assembler: &mut Assembler,
        index: Operand,
        patterns: &[Pattern],
        at_once: impl Fn(&mut Assembler, Pattern, Address, Label),
        by_lanes: impl FnOnce(&mut Assembler),
    ) {
        let step_in = |pattern| match pattern {
            Pattern::Run => self.run_step,
            Pattern::Same => self.interleaving.is_none().then_some(0),
        };
        let is_possible =
            |&pattern: &Pattern| step_in(pattern).is_some_and(|step| self.step.is_none_or(|it| it == step));
        let mut patterns = patterns.iter().copied().filter(is_possible);
        let by_lanes = |assembler: &mut Assembler| {
            self.locate(assembler, index);
            by_lanes(assembler);
        };
        let Some(likeliest) = patterns.next() else { return by_lanes(assembler) };
        let done = assembler.label();
        let scattered = assembler.aside(|assembler| {
            by_lanes(assembler);
            assembler.jump(done);
        });
        let attempt = |assembler: &mut Assembler, pattern, otherwise| {
            if self.step.is_none() {
                if step_in(pattern) != Some(0) {
                    x86!(assembler, VEX_Vpxor_ymm_ymm_ymmm256, SPARE[0], SPARE[1], self.falls);
                }
                let differences = SPARE[usize::from(step_in(pattern) == Some(0))];
                x86!(assembler, VEX_Vptest_ymm_ymmm256, differences, differences);
                assembler.jump_if(Jne_rel32_64, otherwise);
            }
            let first = self.first_lane(assembler, index, pattern, scattered);
            at_once(assembler, pattern, first, scattered);
        };
        let otherwise = patterns.next().map_or(scattered, |pattern| {
            assembler.aside(|assembler| {
                attempt(assembler, pattern, scattered);
                assembler.jump(done);
            })
        });
        if self.step.is_none() {
            x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, SPARE[1], index.low_half());
            x86!(assembler, VEX_Vpsubd_ymm_ymm_ymmm256, SPARE[1], SPARE[1], index);
        }
        attempt(assembler, likeliest, otherwise);
        assembler.bind(done);
    }

    fn first_lane(
        &self,
        assembler: &mut Assembler,
        index: Operand,
        pattern: Pattern,
        if_outside: Label,
    ) -> Address {
        match index {
            Operand::Memory(_) => x86!(assembler, Mov_r32_rm32, EAX, index),
            _ => x86!(assembler, VEX_Vmovd_rm32_xmm, EAX, index.low_half()),
        }
        x86!(assembler, Add_r32_rm32, EAX, self.window.plus(offset_of!(Window, shift)));
        let count = if pattern == Pattern::Run {
            offset_of!(Window, run_count)
        } else {
            offset_of!(Window, lane_count)
        };
        x86!(assembler, Cmp_r32_rm32, EAX, self.window.plus(count));
        assembler.jump_if(Jae_rel32_64, if_outside);
        self.start(assembler);
        self.element(assembler)
    }

    /// Gives up if an active lane is outside the window. Inactive ones are brought inside.
    pub fn locate(&self, assembler: &mut Assembler, index: Operand) {
        let [position, inside] = SPARE;
        x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, position, self.window.plus(offset_of!(Window, shift)));
        x86!(assembler, VEX_Vpaddd_ymm_ymm_ymmm256, position, position, index);
        x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, inside, self.window.plus(offset_of!(Window, last)));
        x86!(assembler, VEX_Vpminud_ymm_ymm_ymmm256, inside, inside, position);
        x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, self.positions, inside);
        x86!(assembler, VEX_Vpcmpeqd_ymm_ymm_ymmm256, position, position, inside);
        x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, position);
        x86!(assembler, VEX_Andn_r32_r32_rm32, EAX, EAX, UNIT_LANES);
        assembler.jump_if(Jne_rel32_64, self.give_up);
    }

    /// Puts the unit's address for a `k` of zero in `rcx`.
    pub fn start(&self, assembler: &mut Assembler) {
        x86!(assembler, Mov_r64_rm64, RCX, self.window.plus(offset_of!(Window, start)));
        if let Some(groups) = self.groups {
            x86!(assembler, Movzx_r32_rm8, EDX, places::unit_of_mask(groups));
            x86!(assembler, Imul_r64_rm64, RDX, self.window.plus(offset_of!(Window, group_stride)));
            x86!(assembler, Add_r64_rm64, RCX, RDX);
        }
        if self.interleaving.is_some() {
            x86!(assembler, Add_r64_rm64, RCX, UNIT_OFFSET[0]);
        }
    }

    /// The address for the `k` in `eax`, after [`Self::start`]. In private memory it is the first lane's, and
    /// `rax` is not scaled in it.
    pub fn element(&self, assembler: &mut Assembler) -> Address {
        let pitch = self.bytes(self.scale);
        if matches!(pitch, 1 | 2 | 4 | 8) {
            return Address::new(RCX).indexed(RAX, pitch);
        }
        match pitch.is_power_of_two() {
            true => x86!(assembler, Shl_rm64_imm8, RAX, pitch.ilog2() as i32),
            false => x86!(assembler, Imul_r64_rm64_imm32, RAX, RAX, pitch as i32),
        }
        Address::new(RCX).indexed(RAX, 1)
    }

    /// How far apart the host has the words of one lane that lie so far apart for the kernel.
    pub fn bytes(&self, distance: usize) -> usize {
        distance * self.interleaving.unwrap_or(1)
    }
}
