//! From a vector's indices to the host's addresses, with the bounds check on the way.

use std::mem::offset_of;

use iced_x86::Code::{Jae_rel32_64, Jne_rel32_64};
use iced_x86::Register::{EAX, EDX, RAX, RCX, RDX};

use super::LANES;
use super::assembler::{Assembler, Memory, Operand};
use super::registers::{ACTIVE_LANES, SPARE, VECTOR_OFFSET, byte_of_vector};
use super::steps::Ymm;
use crate::bounds::BoundsWindow;
use crate::frame::FrameLayout;
use crate::lir::{AccessSite, Label};

/// An access, with the places that its code needs.
#[derive(Clone, Copy)]
pub struct Site {
    pub access: AccessSite,
    pub index: Ymm,
    /// The first lane's index less each lane's, when they are contiguous.
    contiguous_differences: Memory,
    /// Where [`Self::check_bounds`] puts each lane's position in the window.
    pub positions: Memory,
    side_exit: Label,
}

/// A way for a vector's words to lie that needs only one address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    Contiguous,
    /// All lanes have the same address.
    Broadcast,
}

impl Site {
    pub fn new(access: AccessSite, index: Ymm, side_exit: Label, frame: &FrameLayout) -> Self {
        let stride = access.contiguous_stride.unwrap_or(0);
        let differences: [u32; LANES] = std::array::from_fn(|lane| (lane as u32 * stride).wrapping_neg());
        let contiguous_differences = frame.constant(bytemuck::bytes_of(&differences)).into();
        Self { access, index, contiguous_differences, positions: frame.scratch(1).into(), side_exit }
    }

    /// Calls `all_at_once` with the address of the first lane's access if the vector fits one of the patterns, and
    /// otherwise `lane_by_lane`, after [`Self::check_bounds`]. `all_at_once` may jump to the label that leads there.
    pub fn dispatch(
        &self,
        assembler: &mut Assembler,
        index: Operand,
        patterns: &[Pattern],
        all_at_once: impl Fn(&mut Assembler, Pattern, Memory, Label),
        lane_by_lane: impl FnOnce(&mut Assembler),
    ) {
        let stride_in = |pattern| match pattern {
            Pattern::Contiguous => self.access.contiguous_stride,
            Pattern::Broadcast => self.access.interleaving.is_none().then_some(0),
        };
        let is_possible = |&pattern: &Pattern| {
            stride_in(pattern).is_some_and(|stride| self.access.stride.is_none_or(|it| it == stride))
        };
        let mut patterns = patterns.iter().copied().filter(is_possible);
        let lane_by_lane = |assembler: &mut Assembler| {
            self.check_bounds(assembler, index);
            lane_by_lane(assembler);
        };
        let Some(likeliest) = patterns.next() else { return lane_by_lane(assembler) };
        let done = assembler.label();
        let scattered = assembler.cold(|assembler| {
            lane_by_lane(assembler);
            assembler.jump(done);
        });
        let attempt = |assembler: &mut Assembler, pattern, otherwise| {
            if self.access.stride.is_none() {
                if stride_in(pattern) != Some(0) {
                    x86!(
                        assembler,
                        VEX_Vpxor_ymm_ymm_ymmm256,
                        SPARE[0],
                        SPARE[1],
                        self.contiguous_differences
                    );
                }
                let differences = SPARE[usize::from(stride_in(pattern) == Some(0))];
                x86!(assembler, VEX_Vptest_ymm_ymmm256, differences, differences);
                assembler.jump_if(Jne_rel32_64, otherwise);
            }
            let first = self.first_lane(assembler, index, pattern, scattered);
            all_at_once(assembler, pattern, first, scattered);
        };
        let otherwise = patterns.next().map_or(scattered, |pattern| {
            assembler.cold(|assembler| {
                attempt(assembler, pattern, scattered);
                assembler.jump(done);
            })
        });
        if self.access.stride.is_none() {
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
    ) -> Memory {
        match index {
            Operand::Memory(_) => x86!(assembler, Mov_r32_rm32, EAX, index),
            _ => x86!(assembler, VEX_Vmovd_rm32_xmm, EAX, index.low_half()),
        }
        x86!(assembler, Add_r32_rm32, EAX, self.access.window.plus(offset_of!(BoundsWindow, shift)));
        let count = if pattern == Pattern::Contiguous {
            offset_of!(BoundsWindow, contiguous_count)
        } else {
            offset_of!(BoundsWindow, narrow_count)
        };
        x86!(assembler, Cmp_r32_rm32, EAX, self.access.window.plus(count));
        assembler.jump_if(Jae_rel32_64, if_outside);
        self.start(assembler);
        self.element(assembler)
    }

    /// Takes the side exit if an active lane is outside the window. Inactive ones are brought inside.
    pub fn check_bounds(&self, assembler: &mut Assembler, index: Operand) {
        let [position, inside] = SPARE;
        x86!(
            assembler,
            VEX_Vpbroadcastd_ymm_xmmm32,
            position,
            self.access.window.plus(offset_of!(BoundsWindow, shift))
        );
        x86!(assembler, VEX_Vpaddd_ymm_ymm_ymmm256, position, position, index);
        x86!(
            assembler,
            VEX_Vpbroadcastd_ymm_xmmm32,
            inside,
            self.access.window.plus(offset_of!(BoundsWindow, last_position))
        );
        x86!(assembler, VEX_Vpminud_ymm_ymm_ymmm256, inside, inside, position);
        x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, self.positions, inside);
        x86!(assembler, VEX_Vpcmpeqd_ymm_ymm_ymmm256, position, position, inside);
        x86!(assembler, VEX_Vmovmskps_r32_ymm, EAX, position);
        x86!(assembler, VEX_Andn_r32_r32_rm32, EAX, EAX, ACTIVE_LANES);
        assembler.jump_if(Jne_rel32_64, self.side_exit);
    }

    /// Puts the vector's address for position zero in `rcx`.
    pub fn start(&self, assembler: &mut Assembler) {
        x86!(assembler, Mov_r64_rm64, RCX, self.access.window.plus(offset_of!(BoundsWindow, start)));
        if let Some(groups) = self.access.groups {
            x86!(assembler, Movzx_r32_rm8, EDX, byte_of_vector(groups));
            x86!(
                assembler,
                Imul_r64_rm64,
                RDX,
                self.access.window.plus(offset_of!(BoundsWindow, group_stride))
            );
            x86!(assembler, Add_r64_rm64, RCX, RDX);
        }
        if self.access.interleaving.is_some() {
            x86!(assembler, Add_r64_rm64, RCX, VECTOR_OFFSET[0]);
        }
    }

    /// The address for the position in `eax`, after [`Self::start`]. In private memory it is the first lane's, and
    /// `rax` is not scaled in it.
    pub fn element(&self, assembler: &mut Assembler) -> Memory {
        let pitch = self.access.pitch();
        if matches!(pitch, 1 | 2 | 4 | 8) {
            return Memory::new(RCX).indexed(RAX, pitch);
        }
        match pitch.is_power_of_two() {
            true => x86!(assembler, Shl_rm64_imm8, RAX, pitch.ilog2() as i32),
            false => x86!(assembler, Imul_r64_rm64_imm32, RAX, RAX, pitch as i32),
        }
        Memory::new(RCX).indexed(RAX, 1)
    }
}
