//! Loads for a vector of lanes. They read for its inactive lanes too, though only inside the window.

use iced_x86::Register::{EAX, EDX};

use super::XMM_BYTES;
use super::addressing::{Pattern, Site};
use super::arithmetic::Lanes;
use super::assembler::{Assembler, Memory, Operand};
use super::instructions::load;
use super::registers::SPARE;
use super::steps::{Effect, Input, Steps, Ymm};
use crate::abi::Temporary;
use crate::lir::Component;

/// The lanes whose words fill a register: those for its low half, and those for its high half.
type Halves = [&'static [usize]; 2];

const NARROW: Halves = [&[0, 1, 2, 3], &[4, 5, 6, 7]];
const WIDE: [Halves; 2] = [[&[0, 1], &[2, 3]], [&[4, 5], &[6, 7]]];
/// For words of 16 bytes, which are then transposed.
const QUADS: [Halves; 4] = [[&[0], &[4]], [&[1], &[5]], [&[2], &[6]], [&[3], &[7]]];

impl Steps<'_> {
    pub fn load_word(&mut self, site: Site, size: usize, at: usize) -> Lanes {
        match size {
            8 => WIDE.map(|halves| self.word(site, size, at, halves)),
            _ => [self.word(site, size, at, NARROW); 2],
        }
    }

    pub fn check_bounds(&mut self, site: Site) {
        let check_bounds =
            move |assembler: &mut Assembler, inputs: &[Operand]| site.check_bounds(assembler, inputs[0]);
        self.effect(&[Input::Anywhere(site.index)], Effect::MayExit, check_bounds);
    }

    pub fn load_components(
        &mut self,
        site: Site,
        size: usize,
        bytes: usize,
        wanted: &[Component],
    ) -> Vec<Lanes> {
        self.check_bounds(site);
        let mut quads = vec![None; bytes / XMM_BYTES];
        let mut component = |component: &Component| {
            let (at, quad) = (component.at, component.at / XMM_BYTES);
            let neighbours = wanted.iter().filter(|other| other.at / XMM_BYTES == quad).count();
            if size == 8 {
                WIDE.map(|halves| self.gathered(site, size, at, halves))
            } else if size == 4 && neighbours > 1 && (quad + 1) * XMM_BYTES <= bytes {
                let components = quads[quad].get_or_insert_with(|| {
                    let rows = QUADS.map(|halves| self.gathered(site, XMM_BYTES, quad * XMM_BYTES, halves));
                    self.transpose(rows)
                });
                [components[at % XMM_BYTES / size]; 2]
            } else {
                [self.gathered(site, size, at, NARROW); 2]
            }
        };
        wanted.iter().map(&mut component).collect()
    }

    /// Words at the positions that have been checked.
    fn gathered(&mut self, site: Site, size: usize, at: usize, halves: Halves) -> Ymm {
        self.value(&[], Effect::None, move |assembler, result, _| {
            gather(assembler, &site, result, size, at, halves)
        })
    }

    /// The words of some lanes in a row, however they lie.
    fn word(&mut self, site: Site, size: usize, at: usize, halves: Halves) -> Ymm {
        self.value(&[Input::Anywhere(site.index)], Effect::MayExit, move |assembler, result, inputs| {
            let all_at_once = |assembler: &mut Assembler, pattern, first: Memory, _| {
                let first = first.plus(site.access.host_bytes(at));
                match (pattern, size) {
                    (Pattern::Contiguous, 1) => x86!(assembler, VEX_Vpmovzxbd_ymm_xmmm64, result, first),
                    (Pattern::Contiguous, 2) => x86!(assembler, VEX_Vpmovzxwd_ymm_xmmm128, result, first),
                    (Pattern::Contiguous, _) => {
                        x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, result, first.plus(halves[0][0] * size))
                    }
                    (Pattern::Broadcast, 8) => x86!(assembler, VEX_Vpbroadcastq_ymm_xmmm64, result, first),
                    (Pattern::Broadcast, 4) => x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, result, first),
                    (Pattern::Broadcast, _) => {
                        load(assembler, Temporary::B, first, size);
                        x86!(assembler, VEX_Vmovd_xmm_rm32, result.low_half(), EDX);
                        x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, result, result.low_half());
                    }
                }
            };
            let lane_by_lane = |assembler: &mut Assembler| gather(assembler, &site, result, size, at, halves);
            site.dispatch(
                assembler,
                inputs[0],
                &[Pattern::Contiguous, Pattern::Broadcast],
                all_at_once,
                lane_by_lane,
            );
        })
    }
}

/// One load for each lane. The processor's own gathers are no quicker, and on some far slower.
fn gather(assembler: &mut Assembler, site: &Site, result: Operand, size: usize, at: usize, halves: Halves) {
    let targets = [result.low_half(), Operand::from(SPARE[0]).low_half()];
    site.start(assembler);
    for (lanes, target) in halves.into_iter().zip(targets) {
        for (k, &lane) in lanes.iter().enumerate() {
            x86!(assembler, Mov_r32_rm32, EAX, site.positions.plus(lane * size_of::<u32>()));
            let beside = if site.access.interleaving.is_some() { lane * size } else { 0 };
            let word = site.element(assembler).plus(site.access.host_bytes(at) + beside);
            let k = k as i32;
            if k == 0 && size < 4 {
                x86!(assembler, VEX_Vpxor_xmm_xmm_xmmm128, target, target, target);
            }
            match (size, k) {
                (1, _) => x86!(assembler, VEX_Vpinsrb_xmm_xmm_r32m8_imm8, target, target, word, 4 * k),
                (2, _) => x86!(assembler, VEX_Vpinsrw_xmm_xmm_r32m16_imm8, target, target, word, 2 * k),
                (4, 0) => x86!(assembler, VEX_Vmovd_xmm_rm32, target, word),
                (4, _) => x86!(assembler, VEX_Vpinsrd_xmm_xmm_rm32_imm8, target, target, word, k),
                (8, 0) => x86!(assembler, VEX_Vmovq_xmm_xmmm64, target, word),
                (8, _) => x86!(assembler, VEX_Vpinsrq_xmm_xmm_rm64_imm8, target, target, word, k),
                _ => x86!(assembler, VEX_Vmovdqu_xmm_xmmm128, target, word),
            }
        }
    }
    x86!(assembler, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, result, result, targets[1], 1);
}
