//! Stores and atomics for a unit of lanes. Lanes take their turns lowest first.

use iced_x86::Code::{self, *};
use iced_x86::Register::{EAX, EDX, ESI, RAX, RDX, RSI};
use oclair_ir::{AddressSpace, AtomicOp};

use super::site::{Pattern, Site};
use super::uniform::{load_word, store_word};
use super::{QUAD, is_in, single_word};
use crate::interpreter::code::{AccessCode, AtomicCode};
use crate::interpreter::jit::arithmetic::{AND, Count, LEFT, Lanes, OR, Width};
use crate::interpreter::jit::assembler::{Address, Assembler, Operand};
use crate::interpreter::jit::places::{SPARE, Slot, UNIT_LANES};
use crate::interpreter::jit::stretch::{Stretch, Value};
use crate::interpreter::jit::vectors::{Effect, Input, Vector};
use crate::interpreter::mask::UNIT;
use crate::interpreter::registers;
use oclair_mir::ssa::ValueKind;

/// Words in scratch slots, one for each lane, that go to an offset in the access.
#[derive(Clone, Copy)]
struct Column {
    words: Address,
    size: usize,
    at: usize,
}

/// The instruction that applies an atomic to a word, if there is one and it is worth it. The interpreter does
/// better when all lanes share an address.
pub fn atomic_instruction(access: &AccessCode, atomic: &AtomicCode) -> Option<Code> {
    if access.access.size != 4
        || atomic.ty.is_float()
        || matches!(access.offset.index, registers::Operand::Scalar(_))
    {
        return None;
    }
    match (atomic.op, access.info.is_used) {
        (AtomicOp::Add | AtomicOp::Sub, true) => Some(Xadd_rm32_r32),
        (AtomicOp::Add | AtomicOp::Sub, false) => Some(Add_rm32_r32),
        (AtomicOp::And, false) => Some(And_rm32_r32),
        (AtomicOp::Or, false) => Some(Or_rm32_r32),
        (AtomicOp::Xor, false) => Some(Xor_rm32_r32),
        _ => None,
    }
}

impl Stretch<'_, '_> {
    pub(super) fn store(&mut self, access: &AccessCode, site: Site) {
        let size = usize::from(access.access.size);
        let values: Vec<Lanes> =
            access.components.iter().map(|part| self.lanes(access.operand_of(part))).collect();
        if let Some(bytes) = single_word(access) {
            let word = if size < 4 { [self.packed(&values, size); 2] } else { values[0] };
            return self.store_word(site, bytes, word);
        }
        self.locate(site);
        let (quads, singles) = if size == 4 && site.interleaving.is_none() {
            values.as_chunks()
        } else {
            (&[][..], &values[..])
        };
        let mut columns = Vec::new();
        for quad in quads {
            let (words, rows) =
                (self.steps.frame.scratch(4), self.steps.transpose(quad.map(|lanes| lanes[0])));
            for (lane, row) in rows.into_iter().enumerate() {
                self.steps.effect(&[Input::InRegister(row)], Effect::Writes, move |assembler, inputs| {
                    x86!(assembler, VEX_Vmovdqu_xmmm128_xmm, words.plus(lane * QUAD), inputs[0].low_half());
                    x86!(
                        assembler,
                        VEX_Vextracti128_xmmm128_ymm_imm8,
                        words.plus((lane + UNIT / 2) * QUAD),
                        inputs[0],
                        1
                    );
                });
            }
            columns.push(Column { words, size: QUAD, at: columns.len() * QUAD });
        }
        for (k, lanes) in singles.iter().enumerate() {
            let words = self.stash(&lanes[..size.div_ceil(4)]);
            columns.push(Column { words, size, at: quads.len() * QUAD + k * size });
        }
        self.steps.effect(&[], Effect::Writes, move |assembler, _| scatter(assembler, &site, &columns));
    }

    /// Components of fewer than four bytes as one word.
    fn packed(&mut self, values: &[Lanes], size: usize) -> Vector {
        let low_bits = self.steps.splat(Width::Narrow, (1 << (8 * size)) - 1);
        let first = self.steps.commutative(AND, values[0][0], low_bits);
        values.iter().enumerate().skip(1).fold(first, |word, (k, lanes)| {
            let field = self.steps.commutative(AND, lanes[0], low_bits);
            let raised = self.steps.shift(LEFT, Width::Narrow, field, Count::Constant((8 * size * k) as u8));
            self.steps.binary(OR, word, raised)
        })
    }

    fn stash(&mut self, vectors: &[Vector]) -> Address {
        let slots = self.steps.frame.scratch(vectors.len());
        let inputs: Vec<_> = vectors.iter().map(|&vector| Input::InRegister(vector)).collect();
        self.steps.effect(&inputs, Effect::Writes, move |assembler, inputs| {
            store_vectors(assembler, slots, inputs)
        });
        slots
    }

    fn store_word(&mut self, site: Site, size: usize, word: Lanes) {
        let (frame, vectors) = (self.steps.frame, size.div_ceil(4));
        let column = Column { words: frame.scratch(vectors), size, at: 0 };
        // The bit of each word's lane, shifted up to where a masked store looks for it.
        let shifts =
            |k: usize| frame.constant(std::array::from_fn(|word| 31 - ((k * UNIT + word) / vectors) as u32));
        let shifts = [0, vectors - 1].map(shifts);
        let inputs = [Input::Anywhere(site.index), Input::InRegister(word[0]), Input::InRegister(word[1])];
        self.steps.effect(&inputs, Effect::MayGiveUp, move |assembler, inputs| {
            let values = &inputs[1..=vectors];
            let at_once = |assembler: &mut Assembler, _, first: Address, scattered| {
                let done = assembler.label();
                let if_partial = match size {
                    ..4 => scattered,
                    _ => assembler.aside(|assembler| {
                        store_active_words(assembler, first, values, &shifts);
                        assembler.jump(done);
                    }),
                };
                x86!(assembler, Cmp_rm32_imm32, UNIT_LANES, i32::from(u8::MAX));
                assembler.jump_if(Jne_rel32_64, if_partial);
                match size {
                    ..4 => store_small_words(assembler, first, values[0], size),
                    _ => store_vectors(assembler, first, values),
                }
                assembler.bind(done);
            };
            site.dispatch(assembler, inputs[0], &[Pattern::Run], at_once, |assembler| {
                store_vectors(assembler, column.words, values);
                scatter(assembler, &site, &[column]);
            });
        });
    }

    pub(super) fn atomic(&mut self, access: &AccessCode, atomic: &AtomicCode, site: Site, lasts_until: u32) {
        let Some(instruction) = atomic_instruction(access, atomic) else {
            unreachable!("it was found to be possible")
        };
        let [given, _] = self.lanes(atomic.operands[0]);
        let given = if atomic.op == AtomicOp::Sub { self.steps.negate(Width::Narrow, given) } else { given };
        self.locate(site);
        let words = self.stash(&[given]);
        // No other thread can see local memory.
        let is_shared = !is_in(self.translator.code, access, AddressSpace::Local);
        self.steps.effect(&[], Effect::Writes, move |assembler, _| {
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
        if access.info.is_used {
            let load = move |assembler: &mut Assembler, result: Operand, _: &[Operand]| {
                x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, result, words)
            };
            let old = self.steps.value(&[], Effect::None, load);
            self.set(ValueKind::Bits32, atomic.result.register(), Value::ByUnit([old; 2]), lasts_until);
        }
    }
}

fn store_vectors(assembler: &mut Assembler, to: Address, vectors: &[Operand]) {
    for (k, &vector) in vectors.iter().enumerate() {
        x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, to.plus(k * size_of::<Slot>()), vector);
    }
}

fn store_active_words(assembler: &mut Assembler, to: Address, vectors: &[Operand], shifts: &[Address]) {
    let [mask, lanes] = SPARE.map(Operand::from);
    x86!(assembler, VEX_Vmovd_xmm_rm32, lanes.low_half(), UNIT_LANES);
    x86!(assembler, VEX_Vpbroadcastd_ymm_xmmm32, lanes, lanes.low_half());
    for (k, (&vector, &shifts)) in vectors.iter().zip(shifts).enumerate() {
        x86!(assembler, VEX_Vpsllvd_ymm_ymm_ymmm256, mask, lanes, shifts);
        x86!(assembler, VEX_Vpmaskmovd_m256_ymm_ymm, to.plus(k * size_of::<Slot>()), mask, vector);
    }
}

/// The words have no bits above their size, so packing them saturates nothing.
fn store_small_words(assembler: &mut Assembler, to: Address, words: Operand, size: usize) {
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
            let to = element.plus(site.bytes(at));
            if size == QUAD {
                let quad = Operand::from(SPARE[0]).low_half();
                x86!(assembler, Lea_r32_m, EDX, Address::new(RSI).indexed(RSI, 1));
                x86!(assembler, VEX_Vmovdqu_xmm_xmmm128, quad, words.indexed(RDX, QUAD / 2));
                x86!(assembler, VEX_Vmovdqu_xmmm128_xmm, to, quad);
            } else {
                let ((load, loaded), (store, stored)) = (load_word(size.max(4)), store_word(size));
                assembler.put(load, &[loaded.into(), words.indexed(RSI, size.max(4)).into()]);
                assembler.put(store, &[to.into(), stored.into()]);
            }
        }
    });
}

/// Visits the located address of each active lane, whose number is in `rsi`. It uses up [`UNIT_LANES`], which
/// nothing needs after a write.
fn for_each_lane(assembler: &mut Assembler, site: &Site, visit: impl FnOnce(&mut Assembler, Address)) {
    site.start(assembler);
    let again = assembler.here();
    x86!(assembler, Tzcnt_r32_rm32, ESI, UNIT_LANES);
    x86!(assembler, Mov_r32_rm32, EAX, site.positions.indexed(RSI, size_of::<u32>()));
    let element = site.element(assembler);
    if site.interleaving.is_some() {
        x86!(assembler, Lea_r64_m, RAX, Address::new(RAX).indexed(RSI, size_of::<u32>()));
    }
    visit(assembler, element);
    x86!(assembler, VEX_Blsr_r32_rm32, UNIT_LANES, UNIT_LANES);
    assembler.jump_if(Jne_rel32_64, again);
}
