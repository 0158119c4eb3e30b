//! Loads for a unit of lanes. They read for its inactive lanes too, though only inside the window.

use iced_x86::Register::{EAX, EDX};

use super::site::{Pattern, Site};
use super::uniform::load_word;
use super::{QUAD, single_word};
use crate::interpreter::code::{AccessCode, AccessComponent};
use crate::interpreter::jit::arithmetic::{AND, Count, Lanes, RIGHT, Width};
use crate::interpreter::jit::assembler::{Address, Assembler, Operand};
use crate::interpreter::jit::places::SPARE;
use crate::interpreter::jit::stretch::{Stretch, Value};
use crate::interpreter::jit::vectors::{Effect, Input, Vector};
use oclair_mir::ssa::ValueKind;

/// The lanes whose words fill a vector: those for its low half, and those for its high half.
type Halves = [&'static [usize]; 2];

const NARROW: Halves = [&[0, 1, 2, 3], &[4, 5, 6, 7]];
const WIDE: [Halves; 2] = [[&[0, 1], &[2, 3]], [&[4, 5], &[6, 7]]];
/// For words of 16 bytes, which are then transposed.
const QUADS: [Halves; 4] = [[&[0], &[4]], [&[1], &[5]], [&[2], &[6]], [&[3], &[7]]];

impl Stretch<'_, '_> {
    pub(super) fn load(&mut self, access: &AccessCode, site: Site) {
        let size = usize::from(access.access.size);
        let values: Vec<Lanes> = match single_word(access) {
            _ if access.components.is_empty() => return self.locate(site),
            _ if site.interleaving.is_some() => access
                .components
                .iter()
                .map(|part| [self.word(site, size, part.at as usize, NARROW); 2])
                .collect(),
            Some(8) => vec![WIDE.map(|halves| self.word(site, 8, 0, halves))],
            Some(bytes) => {
                let word = self.word(site, bytes, 0, NARROW);
                access
                    .components
                    .iter()
                    .map(|part| [self.field(word, bytes, part.at as usize, size); 2])
                    .collect()
            }
            None => self.components(access, site),
        };
        for (part, lanes) in access.components.iter().zip(values) {
            self.set(
                ValueKind::of_size(access.access.size),
                part.register,
                Value::ByUnit(lanes),
                part.lasts_until,
            );
        }
    }

    pub(super) fn locate(&mut self, site: Site) {
        let locate = move |assembler: &mut Assembler, inputs: &[Operand]| site.locate(assembler, inputs[0]);
        self.steps.effect(&[Input::Anywhere(site.index)], Effect::MayGiveUp, locate);
    }

    /// The `size` bytes at an offset in a word.
    fn field(&mut self, mut word: Vector, word_size: usize, at: usize, size: usize) -> Vector {
        if at > 0 {
            word = self.steps.shift(RIGHT, Width::Narrow, word, Count::Constant(8 * at as u8));
        }
        if at + size == word_size {
            return word;
        }
        let low_bits = self.steps.splat(Width::Narrow, (1 << (8 * size)) - 1);
        self.steps.binary(AND, word, low_bits)
    }

    fn components(&mut self, access: &AccessCode, site: Site) -> Vec<Lanes> {
        let size = usize::from(access.access.size);
        self.locate(site);
        let mut quads = vec![None; access.access.bytes() / QUAD];
        let mut component = |part: &AccessComponent| {
            let (at, quad) = (part.at as usize, part.at as usize / QUAD);
            let neighbours =
                access.components.iter().filter(|other| other.at as usize / QUAD == quad).count();
            if size == 8 {
                WIDE.map(|halves| self.gathered(site, size, at, halves))
            } else if size == 4 && neighbours > 1 && (quad + 1) * QUAD <= access.access.bytes() {
                let components = quads[quad].get_or_insert_with(|| {
                    let rows = QUADS.map(|halves| self.gathered(site, QUAD, quad * QUAD, halves));
                    self.steps.transpose(rows)
                });
                [components[at % QUAD / size]; 2]
            } else {
                [self.gathered(site, size, at, NARROW); 2]
            }
        };
        access.components.iter().map(&mut component).collect()
    }

    /// Words at the positions that have been located.
    fn gathered(&mut self, site: Site, size: usize, at: usize, halves: Halves) -> Vector {
        self.steps.value(&[], Effect::None, move |assembler, result, _| {
            gather(assembler, &site, result, size, at, halves)
        })
    }

    /// The words of some lanes in a row, however they lie.
    fn word(&mut self, site: Site, size: usize, at: usize, halves: Halves) -> Vector {
        self.steps.value(
            &[Input::Anywhere(site.index)],
            Effect::MayGiveUp,
            move |assembler, result, inputs| {
                let at_once = |assembler: &mut Assembler, pattern, first: Address, _| {
                    let first = first.plus(site.bytes(at));
                    match (pattern, size) {
                        (Pattern::Run, 1) => x86!(assembler, VEX_Vpmovzxbd_ymm_xmmm64, result, first),
                        (Pattern::Run, 2) => x86!(assembler, VEX_Vpmovzxwd_ymm_xmmm128, result, first),
                        (Pattern::Run, _) => {
                            x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, result, first.plus(halves[0][0] * size))
                        }
                        (Pattern::Same, 8) => x86!(assembler, VEX_Vpbroadcastq_ymm_xmmm64, result, first),
                        (Pattern::Same, 4) => x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, result, first),
                        (Pattern::Same, _) => {
                            assembler.put(load_word(size).0, &[EDX.into(), first.into()]);
                            x86!(assembler, VEX_Vmovd_xmm_rm32, result.low_half(), EDX);
                            x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, result, result.low_half());
                        }
                    }
                };
                let by_lanes = |assembler: &mut Assembler| gather(assembler, &site, result, size, at, halves);
                site.dispatch(assembler, inputs[0], &[Pattern::Run, Pattern::Same], at_once, by_lanes);
            },
        )
    }
}

/// One load for each lane. The processor's own gathers are no quicker, and on some far slower.
fn gather(assembler: &mut Assembler, site: &Site, result: Operand, size: usize, at: usize, halves: Halves) {
    let targets = [result.low_half(), Operand::from(SPARE[0]).low_half()];
    site.start(assembler);
    for (lanes, target) in halves.into_iter().zip(targets) {
        for (k, &lane) in lanes.iter().enumerate() {
            x86!(assembler, Mov_r32_rm32, EAX, site.positions.plus(lane * size_of::<u32>()));
            let beside = if site.interleaving.is_some() { lane * size } else { 0 };
            let word = site.element(assembler).plus(site.bytes(at) + beside);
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
