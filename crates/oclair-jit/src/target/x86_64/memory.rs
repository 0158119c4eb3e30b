//! Loads, stores and atomics. Their addresses have been checked.

use iced_x86::Code::*;
use iced_x86::Register::{self, AL, AX, EAX, RAX, RCX, RDX, XMM0, YMM0};
use oclair_ir::AtomicOp;

use super::assembler::{Memory, xmm, ymm};
use super::registers::{Emitter, Isa, SPARE_MASKS, sized};
use crate::abi::{Address, Width};
use crate::lir::{self, Class, Indexing, Packing, QUAD_BYTES, Scattering, Var};

/// AVX-512's stores of 1, 2, 4 and 8 bytes for each lane.
const STORES: [iced_x86::Code; 4] = [
    EVEX_Vpmovdb_xmmm128_k1z_zmm,
    EVEX_Vpmovdw_ymmm256_k1z_zmm,
    EVEX_Vmovdqu32_zmmm512_k1z_zmm,
    EVEX_Vmovdqu64_zmmm512_k1z_zmm,
];

impl Emitter<'_> {
    /// It leaves `rax` free.
    fn address(&mut self, Indexing { scale, offset }: Indexing, operands: &[lir::Operand]) -> Memory {
        let memory = Memory::with_offset(self.in_register(operands[0], RCX), offset);
        match operands[1] {
            lir::Operand::ZERO => memory,
            index => memory.indexed(self.in_register(index, RDX), scale.into()),
        }
    }

    pub fn load(&mut self, size: u8, indexing: Indexing, result: Var, operands: &[lir::Operand]) {
        let (from, target) = (self.address(indexing, operands), self.target(result));
        let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][size.ilog2() as usize];
        let width = if size == 8 { Width::Wide } else { Width::Narrow };
        self.code.put(code, &[sized(target, width).into(), from.into()]);
        self.keep(result, target);
    }

    pub fn store(&mut self, size: u8, indexing: Indexing, operands: &[lir::Operand]) {
        let (to, value) = (self.address(indexing, operands), operands[2]);
        if size < 4 {
            self.move_to(RAX, value);
        }
        let (code, from) = match size {
            1 => (Mov_rm8_r8, AL),
            2 => (Mov_rm16_r16, AX),
            4 => (Mov_rm32_r32, sized(self.in_register(value, RAX), Width::Narrow)),
            _ => (Mov_rm64_r64, self.in_register(value, RAX)),
        };
        self.code.put(code, &[to.into(), from.into()]);
    }

    pub fn atomic(
        &mut self,
        op: AtomicOp,
        indexing: Indexing,
        result: Option<Var>,
        operands: &[lir::Operand],
    ) {
        let word = self.address(indexing, operands);
        self.move_to(RAX, operands[2]);
        let code = match op {
            AtomicOp::And => And_rm32_r32,
            AtomicOp::Or => Or_rm32_r32,
            AtomicOp::Xor => Xor_rm32_r32,
            _ if result.is_some() => Xadd_rm32_r32,
            _ => Add_rm32_r32,
        };
        self.code.lock();
        self.code.put(code, &[word.into(), EAX.into()]);
        result.into_iter().for_each(|result| self.keep(result, RAX));
    }

    pub fn compare_exchange(
        &mut self,
        width: Width,
        indexing: Indexing,
        result: Var,
        operands: &[lir::Operand],
    ) {
        let (word, done) = (self.address(indexing, operands), self.code.label());
        x86!(self.code, Lea_r64_m, RCX, word);
        let word = Memory::new(RCX);
        // One that is bound to fail only reads, which is quicker and leaves the cache line shared.
        self.code.put(width.pick([Mov_r32_rm32, Mov_r64_rm64]), &[sized(RAX, width).into(), word.into()]);
        let expected = self.scalar(operands[2], width, RDX);
        self.code.put(width.pick([Cmp_r32_rm32, Cmp_r64_rm64]), &[sized(RAX, width).into(), expected]);
        self.code.jump_if(Jne_rel32_64, done);
        let new = sized(self.in_register(operands[3], RDX), width);
        self.code.lock();
        self.code.put(width.pick([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64]), &[word.into(), new.into()]);
        self.code.bind(done);
        self.keep(result, RAX);
    }

    pub fn load_vector(
        &mut self,
        packing: Packing,
        indexing: Indexing,
        result: Var,
        operands: &[lir::Operand],
    ) {
        let (from, target) = (self.address(indexing, operands), self.target(result));
        let code = match packing {
            Packing::Contiguous(1) => {
                self.isa.pick([VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128])
            }
            Packing::Contiguous(2) => {
                self.isa.pick([VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256])
            }
            Packing::Contiguous(_) => self.isa.load(Class::Vector),
            Packing::Broadcast(width) => self.isa.broadcast(width),
        };
        self.code.put(code, &[target.into(), from.into()]);
        self.keep(result, target);
    }

    pub fn store_vector(&mut self, size: u8, indexing: Indexing, operands: &[lir::Operand]) {
        let (to, vector) = (self.address(indexing, operands), self.fetch(operands[2], 1));
        if size >= 4 {
            return self.write(to.into(), vector, Class::Vector);
        }
        if self.isa == Isa::Avx512 {
            return self.code.put(STORES[size.ilog2() as usize], &[to.into(), vector.into()]);
        }
        let packed = XMM0;
        x86!(self.code, VEX_Vextracti128_xmmm128_ymm_imm8, packed, vector, 1);
        x86!(self.code, VEX_Vpackusdw_xmm_xmm_xmmm128, packed, xmm(vector), packed);
        if size == 2 {
            return x86!(self.code, VEX_Vmovdqu_xmmm128_xmm, to, packed);
        }
        x86!(self.code, VEX_Vpackuswb_xmm_xmm_xmmm128, packed, packed, packed);
        x86!(self.code, VEX_Vmovq_xmmm64_xmm, to, packed);
    }

    /// Intel's processors do not forward the high half of a store of 512 bits to smaller loads.
    pub fn stage(&mut self, to: Address, vector: lir::Operand) {
        let vector = self.fetch(vector, 0);
        if self.isa == Isa::Avx2 {
            return self.write(to.into(), vector, Class::Vector);
        }
        x86!(self.code, EVEX_Vmovdqu32_ymmm256_k1z_ymm, to, ymm(vector));
        x86!(self.code, EVEX_Vextracti64x4_ymmm256_k1z_zmm_imm8, to.plus(2 * QUAD_BYTES), vector, 1);
    }

    pub fn store_masked(&mut self, size: u8, indexing: Indexing, operands: &[lir::Operand]) {
        let to = self.address(indexing, operands);
        let (vector, mask) = (self.fetch(operands[2], 0), self.fetch(operands[3], 1));
        match (self.isa, size) {
            (Isa::Avx512, _) => {
                self.code.put_masked(STORES[size.ilog2() as usize], &[to.into(), vector.into()], mask)
            }
            (Isa::Avx2, 8) => x86!(self.code, VEX_Vpmaskmovq_m256_ymm_ymm, to, mask, vector),
            (Isa::Avx2, _) => x86!(self.code, VEX_Vpmaskmovd_m256_ymm_ymm, to, mask, vector),
        }
    }

    /// An address for each lane. It also copies the last operand to the spare mask, since the instruction clears that.
    fn addresses(&mut self, indexing: Indexing, operands: &[lir::Operand]) -> (Memory, Register) {
        let (base, indices) = (self.in_register(operands[0], RCX), self.fetch(operands[1], 0));
        self.move_to(SPARE_MASKS[1], operands[operands.len() - 1]);
        (Memory::with_offset(base, indexing.offset).indexed(indices, indexing.scale.into()), SPARE_MASKS[1])
    }

    pub fn load_indexed(&mut self, width: Width, indexing: Indexing, result: Var, operands: &[lir::Operand]) {
        let ((from, mask), mut target) = (self.addresses(indexing, operands), self.target(result));
        // The instruction traps if they are the same.
        if self.register_of(operands[1]) == Some(target) {
            target = self.isa.spare(1);
        }
        x86!(self.code, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, target, target, target);
        let code = width.pick([EVEX_Vpgatherdd_zmm_k1_vm32z, EVEX_Vpgatherqq_zmm_k1_vm64z]);
        self.code.put_masked(code, &[target.into(), from.into()], mask);
        self.keep(result, target);
    }

    pub fn store_indexed(&mut self, width: Width, indexing: Indexing, operands: &[lir::Operand]) {
        let ((to, mask), vector) = (self.addresses(indexing, operands), self.fetch(operands[2], 1));
        let code = width.pick([EVEX_Vpscatterdd_vm32z_k1_zmm, EVEX_Vpscatterqq_vm64z_k1_zmm]);
        self.code.put_masked(code, &[to.into(), vector.into()], mask);
    }

    /// The address of one lane's element, which uses `rax`.
    fn element(&mut self, scattering: Scattering, pointer: Register, lane: usize) -> Memory {
        let Scattering { offset, step, positions, pitch, .. } = scattering;
        let memory = Memory::with_offset(pointer, i64::from(offset) + lane as i64 * i64::from(step));
        if pitch == 0 {
            return memory;
        }
        x86!(self.code, Mov_r32_rm32, EAX, Address::in_frame(positions.into()).plus(lane * size_of::<u32>()));
        match pitch {
            1 | 2 | 4 | 8 => return memory.indexed(RAX, pitch as usize),
            _ if pitch.count_ones() == 1 => x86!(self.code, Shl_rm64_imm8, RAX, pitch.ilog2() as i32),
            _ => x86!(self.code, Imul_r64_rm64_imm32, RAX, RAX, pitch),
        }
        memory.indexed(RAX, 1)
    }

    /// One load for each lane.
    pub fn gather(&mut self, scattering: Scattering, result: Var, pointer: lir::Operand) {
        let (pointer, target) = (self.in_register(pointer, RCX), self.target(result));
        let [first, second, third, fourth] = scattering.quads;
        match self.isa {
            Isa::Avx2 => self.gather_256(scattering, [first, second], pointer, target),
            Isa::Avx512 if usize::from(scattering.size) == QUAD_BYTES => {
                let element = self.element(scattering, pointer, first.into());
                x86!(self.code, EVEX_Vbroadcasti32x4_zmm_k1z_m128, target, element);
                for (quad, lane) in [(1, second), (2, third), (3, fourth)] {
                    let element = self.element(scattering, pointer, lane.into());
                    x86!(
                        self.code,
                        EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8,
                        target,
                        target,
                        element,
                        quad
                    );
                }
            }
            Isa::Avx512 => {
                let [low, high] = [1, 2].map(|number| self.isa.spare(number));
                self.gather_256(scattering, [first, second], pointer, ymm(low));
                self.gather_256(scattering, [third, fourth], pointer, ymm(high));
                x86!(self.code, EVEX_Vinserti64x4_zmm_k1z_zmm_ymmm256_imm8, target, low, ymm(high), 1);
            }
        }
        self.keep(result, target);
    }

    /// Fills two quads. It uses the first spare vector.
    fn gather_256(&mut self, scattering: Scattering, quads: [u8; 2], pointer: Register, target: Register) {
        let (size, halves) = (scattering.size, [xmm(target), XMM0]);
        for (half, k, lane) in elements(size, &quads) {
            let element = self.element(scattering, pointer, lane);
            match (size, half, k) {
                (1 | 2, ..) => {
                    if k == 0 {
                        x86!(self.code, VEX_Vpxor_xmm_xmm_xmmm128, halves[half], halves[half], halves[half]);
                    }
                    let code = [VEX_Vpinsrb_xmm_xmm_r32m8_imm8, VEX_Vpinsrw_xmm_xmm_r32m16_imm8]
                        [usize::from(size) - 1];
                    self.code.put(
                        code,
                        &[
                            halves[half].into(),
                            halves[half].into(),
                            element.into(),
                            (4 / i32::from(size) * k).into(),
                        ],
                    );
                }
                (4, 0, 0) => x86!(self.code, VEX_Vmovd_xmm_rm32, halves[0], element),
                (8, 0, 0) => x86!(self.code, VEX_Vmovq_xmm_xmmm64, halves[0], element),
                (4, ..) => {
                    x86!(self.code, VEX_Vpbroadcastd_ymm_xmmm32, YMM0, element);
                    x86!(
                        self.code,
                        VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                        target,
                        target,
                        YMM0,
                        1 << (4 * half as i32 + k)
                    );
                }
                (8, ..) => {
                    x86!(self.code, VEX_Vpbroadcastq_ymm_xmmm64, YMM0, element);
                    let words = 3 << (4 * half as i32 + 2 * k);
                    x86!(self.code, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, target, target, YMM0, words);
                }
                (_, 0, _) => x86!(self.code, VEX_Vmovdqu_xmm_xmmm128, halves[0], element),
                _ => x86!(self.code, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, target, target, element, 1),
            }
        }
        if size < 4 {
            x86!(self.code, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, target, target, halves[1], 1);
        }
    }

    pub fn scatter(&mut self, scattering: Scattering, operands: &[lir::Operand]) {
        let (pointer, vector) = (self.in_register(operands[0], RCX), self.fetch(operands[1], 1));
        let extract =
            self.isa.pick([VEX_Vextracti128_xmmm128_ymm_imm8, EVEX_Vextracti32x4_xmmm128_k1z_zmm_imm8]);
        let quads = &scattering.quads[..self.isa.vector_lanes() / 4];
        for (quad, k, lane) in elements(scattering.size, quads) {
            // AVX2's instructions name only the first 16 registers.
            let from = if quad == 0 && xmm(vector) < XMM0 + 16 { xmm(vector) } else { XMM0 };
            if k == 0 && from == XMM0 {
                self.code.put(extract, &[from.into(), vector.into(), (quad as i32).into()]);
            }
            let to = self.element(scattering, pointer, lane);
            match (scattering.size, k) {
                (1, _) => x86!(self.code, VEX_Vpextrb_r32m8_xmm_imm8, to, from, 4 * k),
                (2, _) => x86!(self.code, VEX_Vpextrw_r32m16_xmm_imm8, to, from, 2 * k),
                (4, 0) => x86!(self.code, VEX_Vmovd_rm32_xmm, to, from),
                (4, _) => x86!(self.code, VEX_Vpextrd_rm32_xmm_imm8, to, from, k),
                (8, 0) => x86!(self.code, VEX_Vmovq_xmmm64_xmm, to, from),
                (8, _) => x86!(self.code, VEX_Vmovhps_m64_xmm, to, from),
                _ => x86!(self.code, VEX_Vmovdqu_xmmm128_xmm, to, from),
            }
        }
    }
}

/// Each element's quad, its position in that quad, and its lane. `quads` has the first lane of each.
fn elements(size: u8, quads: &[u8]) -> impl Iterator<Item = (usize, i32, usize)> {
    let count = QUAD_BYTES / usize::from(size.max(4));
    (quads.iter().enumerate())
        .flat_map(move |(quad, &first)| (0..count).map(move |k| (quad, k as i32, usize::from(first) + k)))
}
