//! Stores and atomics for a vector of lanes, lowest lane first.

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, EDX, ESI, RAX, RDX, RSI};
use oclair_ir::AtomicOp;

use super::addressing::{Pattern, Site};
use super::arithmetic::Lanes;
use super::assembler::{Assembler, Memory, Operand};
use super::instructions::{load, store};
use super::registers::{ACTIVE_LANES, SPARE};
use super::steps::{Effect, Input, Steps, Ymm};
use super::{LANES, XMM_BYTES, YMM_BYTES};
use crate::abi::Temporary;
use crate::lir::Width;

/// Words in scratch slots, one for each lane, that go to an offset in the access.
#[derive(Clone, Copy)]
struct Column {
    words: Memory,
    size: usize,
    at: usize,
}

/// The instruction that applies an atomic to a word, if there is one.
pub fn atomic_instruction(op: AtomicOp, is_result_used: bool) -> Option<Code> {
    match (op, is_result_used) {
        (AtomicOp::Add | AtomicOp::Sub, true) => Some(Xadd_rm32_r32),
        (AtomicOp::Add | AtomicOp::Sub, false) => Some(Add_rm32_r32),
        (AtomicOp::And, false) => Some(And_rm32_r32),
        (AtomicOp::Or, false) => Some(Or_rm32_r32),
        (AtomicOp::Xor, false) => Some(Xor_rm32_r32),
        _ => None,
    }
}

impl Steps<'_> {
    pub fn store_components(&mut self, site: Site, size: usize, values: &[Lanes]) {
        self.check_bounds(site);
        let (quads, singles) = if size == 4 && site.access.interleaving.is_none() {
            values.as_chunks()
        } else {
            (&[][..], values)
        };
        let mut columns = Vec::new();
        for quad in quads {
            let (words, rows) =
                (Memory::from(self.frame.scratch(4)), self.transpose(quad.map(|lanes| lanes[0])));
            for (lane, row) in rows.into_iter().enumerate() {
                self.effect(&[Input::InRegister(row)], Effect::Writes, move |assembler, inputs| {
                    x86!(
                        assembler,
                        VEX_Vmovdqu_xmmm128_xmm,
                        words.plus(lane * XMM_BYTES),
                        inputs[0].low_half()
                    );
                    x86!(
                        assembler,
                        VEX_Vextracti128_xmmm128_ymm_imm8,
                        words.plus((lane + LANES / 2) * XMM_BYTES),
                        inputs[0],
                        1
                    );
                });
            }
            columns.push(Column { words, size: XMM_BYTES, at: columns.len() * XMM_BYTES });
        }
        for (k, lanes) in singles.iter().enumerate() {
            let words = self.spill(&lanes[..size.div_ceil(4)]);
            columns.push(Column { words, size, at: quads.len() * XMM_BYTES + k * size });
        }
        self.effect(&[], Effect::Writes, move |assembler, _| scatter(assembler, &site, &columns));
    }

    fn spill(&mut self, vectors: &[Ymm]) -> Memory {
        let slots = Memory::from(self.frame.scratch(vectors.len()));
        let inputs: Vec<_> = vectors.iter().map(|&vector| Input::InRegister(vector)).collect();
        self.effect(&inputs, Effect::Writes, move |assembler, inputs| {
            store_vectors(assembler, slots, inputs)
        });
        slots
    }

    pub fn store_word(&mut self, site: Site, size: usize, word: Lanes) {
        let (frame, vectors) = (self.frame, size.div_ceil(4));
        let column = Column { words: Memory::from(frame.scratch(vectors)), size, at: 0 };
        // The bit of each word's lane, shifted up to where a masked store looks for it.
        let shifts = [0, vectors - 1].map(|k| {
            let shifts: [u32; LANES] = std::array::from_fn(|word| 31 - ((k * LANES + word) / vectors) as u32);
            Memory::from(frame.constant(bytemuck::bytes_of(&shifts)))
        });
        let inputs = [Input::Anywhere(site.index), Input::InRegister(word[0]), Input::InRegister(word[1])];
        self.effect(&inputs, Effect::MayExit, move |assembler, inputs| {
            let values = &inputs[1..=vectors];
            let all_at_once = |assembler: &mut Assembler, _, first: Memory, scattered| {
                let done = assembler.label();
                let if_partial = match size {
                    ..4 => scattered,
                    _ => assembler.cold(|assembler| {
                        store_active_words(assembler, first, values, &shifts);
                        assembler.jump(done);
                    }),
                };
                x86!(assembler, Cmp_rm32_imm32, ACTIVE_LANES, i32::from(u8::MAX));
                assembler.jump_if(Jne_rel32_64, if_partial);
                match size {
                    ..4 => store_small_words(assembler, first, values[0], size),
                    _ => store_vectors(assembler, first, values),
                }
                assembler.bind(done);
            };
            site.dispatch(assembler, inputs[0], &[Pattern::Contiguous], all_at_once, |assembler| {
                store_vectors(assembler, column.words, values);
                scatter(assembler, &site, &[column]);
            });
        });
    }

    /// Gives the old values, which are right only if they are said to be used.
    pub fn atomic(
        &mut self,
        site: Site,
        op: AtomicOp,
        given: Ymm,
        is_result_used: bool,
        is_shared: bool,
    ) -> Ymm {
        let Some(instruction) = atomic_instruction(op, is_result_used) else {
            unreachable!("the target said that it cannot do this")
        };
        let given = if op == AtomicOp::Sub { self.negate(Width::Narrow, given) } else { given };
        self.check_bounds(site);
        let words = self.spill(&[given]);
        self.effect(&[], Effect::Writes, move |assembler, _| {
            for_each_lane(assembler, &site, |assembler, element| {
                let word = words.indexed(RSI, size_of::<u32>());
                x86!(assembler, Mov_r32_rm32, EDX, word);
                if is_shared {
                    assembler.lock();
                }
                assembler.put(instruction, &[element.into(), EDX.into()]);
                if instruction == Xadd_rm32_r32 {
                    x86!(assembler, Mov_rm32_r32, word, EDX);
                }
            });
        });
        self.value(&[], Effect::None, move |assembler, result, _| {
            x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, result, words)
        })
    }
}

fn store_vectors(assembler: &mut Assembler, to: Memory, vectors: &[Operand]) {
    for (k, &vector) in vectors.iter().enumerate() {
        x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, to.plus(k * YMM_BYTES), vector);
    }
}

fn store_active_words(assembler: &mut Assembler, to: Memory, vectors: &[Operand], shifts: &[Memory]) {
    let [mask, lanes] = SPARE.map(Operand::from);
    x86!(assembler, VEX_Vmovd_xmm_rm32, lanes.low_half(), ACTIVE_LANES);
    x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, lanes, lanes.low_half());
    for (k, (&vector, &shifts)) in vectors.iter().zip(shifts).enumerate() {
        x86!(assembler, VEX_Vpsllvd_ymm_ymm_ymmm256, mask, lanes, shifts);
        x86!(assembler, VEX_Vpmaskmovd_m256_ymm_ymm, to.plus(k * YMM_BYTES), mask, vector);
    }
}

/// The words have no bits above their size, so packing them saturates nothing.
fn store_small_words(assembler: &mut Assembler, to: Memory, words: Operand, size: usize) {
    let packed = Operand::from(SPARE[0]).low_half();
    x86!(assembler, VEX_Vextracti128_xmmm128_ymm_imm8, packed, words, 1);
    x86!(assembler, VEX_Vpackusdw_xmm_xmm_xmmm128, packed, words.low_half(), packed);
    if size == 2 {
        return x86!(assembler, VEX_Vmovdqu_xmmm128_xmm, to, packed);
    }
    x86!(assembler, VEX_Vpackuswb_xmm_xmm_xmmm128, packed, packed, packed);
    x86!(assembler, VEX_Vmovq_xmmm64_xmm, to, packed);
}

fn scatter(assembler: &mut Assembler, site: &Site, columns: &[Column]) {
    for_each_lane(assembler, site, |assembler, element| {
        for &Column { words, size, at } in columns {
            let to = element.plus(site.access.host_bytes(at));
            if size == XMM_BYTES {
                let quad = Operand::from(SPARE[0]).low_half();
                x86!(assembler, Lea_r32_m, EDX, Memory::new(RSI).indexed(RSI, 1));
                x86!(assembler, VEX_Vmovdqu_xmm_xmmm128, quad, words.indexed(RDX, XMM_BYTES / 2));
                x86!(assembler, VEX_Vmovdqu_xmmm128_xmm, to, quad);
            } else {
                load(assembler, Temporary::B, words.indexed(RSI, size.max(4)), size.max(4));
                store(assembler, to, Temporary::B, size);
            }
        }
    });
}

/// Visits the checked address of each active lane, whose number is in `rsi`. It uses up [`ACTIVE_LANES`], which
/// nothing needs after a write.
fn for_each_lane(assembler: &mut Assembler, site: &Site, visit: impl FnOnce(&mut Assembler, Memory)) {
    site.start(assembler);
    let again = assembler.here();
    x86!(assembler, Tzcnt_r32_rm32, ESI, ACTIVE_LANES);
    x86!(assembler, Mov_r32_rm32, EAX, site.positions.indexed(RSI, size_of::<u32>()));
    let element = site.element(assembler);
    if site.access.interleaving.is_some() {
        x86!(assembler, Lea_r64_m, RAX, Memory::new(RAX).indexed(RSI, size_of::<u32>()));
    }
    visit(assembler, element);
    x86!(assembler, VEX_Blsr_r32_rm32, ACTIVE_LANES, ACTIVE_LANES);
    assembler.jump_if(Jne_rel32_64, again);
}
