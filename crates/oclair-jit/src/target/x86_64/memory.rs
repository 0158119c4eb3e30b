//! Loads, stores and atomics. Their addresses have been checked.

use iced_x86::Code::*;
use iced_x86::Register::{self, AL, AX, EAX, RAX, RCX, RDX};
use oclair_ir::AtomicOp;

use super::assembler::{Memory, Operand};
use super::registers::{Emitter, SPARE, sized};
use crate::abi::{Address, Width};
use crate::frame::VECTOR_BYTES;
use crate::lir::{self, Indexing, Packing, Scattering, Var};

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

    pub fn load_vector(
        &mut self,
        packing: Packing,
        indexing: Indexing,
        result: Var,
        operands: &[lir::Operand],
    ) {
        let (from, target) = (self.address(indexing, operands), self.target(result));
        let code = match packing {
            Packing::Contiguous(1) => VEX_Vpmovzxbd_ymm_xmmm64,
            Packing::Contiguous(2) => VEX_Vpmovzxwd_ymm_xmmm128,
            Packing::Contiguous(_) => VEX_Vmovdqu_ymm_ymmm256,
            Packing::Broadcast(width) => {
                width.pick([VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64])
            }
        };
        self.code.put(code, &[target.into(), from.into()]);
        self.keep(result, target);
    }

    pub fn store_vector(&mut self, size: u8, indexing: Indexing, operands: &[lir::Operand]) {
        let (to, vector) = (self.address(indexing, operands), self.in_register(operands[2], SPARE[1]));
        if size >= 4 {
            return x86!(self.code, VEX_Vmovdqu_ymmm256_ymm, to, vector);
        }
        let packed = Operand::from(SPARE[0]).low_half();
        x86!(self.code, VEX_Vextracti128_xmmm128_ymm_imm8, packed, vector, 1);
        x86!(self.code, VEX_Vpackusdw_xmm_xmm_xmmm128, packed, Operand::from(vector).low_half(), packed);
        if size == 2 {
            return x86!(self.code, VEX_Vmovdqu_xmmm128_xmm, to, packed);
        }
        x86!(self.code, VEX_Vpackuswb_xmm_xmm_xmmm128, packed, packed, packed);
        x86!(self.code, VEX_Vmovq_xmmm64_xmm, to, packed);
    }

    pub fn store_masked(&mut self, width: Width, indexing: Indexing, operands: &[lir::Operand]) {
        let to = self.address(indexing, operands);
        let (vector, mask) =
            (self.in_register(operands[2], SPARE[0]), self.in_register(operands[3], SPARE[1]));
        let code = width.pick([VEX_Vpmaskmovd_m256_ymm_ymm, VEX_Vpmaskmovq_m256_ymm_ymm]);
        self.code.put(code, &[to.into(), mask.into(), vector.into()]);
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

    /// One load for each lane. The processor's own gathers are no quicker, and on some far slower.
    pub fn gather(&mut self, scattering: Scattering, result: Var, pointer: lir::Operand) {
        let (pointer, target) = (self.in_register(pointer, RCX), self.target(result));
        let (size, halves) = (scattering.size, [target, SPARE[0]].map(|it| Operand::from(it).low_half()));
        for (half, k, lane) in elements(scattering) {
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
                        &[halves[half], halves[half], element.into(), (4 / i32::from(size) * k).into()],
                    );
                }
                (4, 0, 0) => x86!(self.code, VEX_Vmovd_xmm_rm32, halves[0], element),
                (8, 0, 0) => x86!(self.code, VEX_Vmovq_xmm_xmmm64, halves[0], element),
                (4, ..) => {
                    x86!(self.code, VEX_Vpbroadcastd_ymm_xmmm32, SPARE[0], element);
                    x86!(
                        self.code,
                        VEX_Vpblendd_ymm_ymm_ymmm256_imm8,
                        target,
                        target,
                        SPARE[0],
                        1 << (4 * half as i32 + k)
                    );
                }
                (8, ..) => {
                    x86!(self.code, VEX_Vpbroadcastq_ymm_xmmm64, SPARE[0], element);
                    let words = 3 << (4 * half as i32 + 2 * k);
                    x86!(self.code, VEX_Vpblendd_ymm_ymm_ymmm256_imm8, target, target, SPARE[0], words);
                }
                (_, 0, _) => x86!(self.code, VEX_Vmovdqu_xmm_xmmm128, halves[0], element),
                _ => x86!(self.code, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, target, target, element, 1),
            }
        }
        if size < 4 {
            x86!(self.code, VEX_Vinserti128_ymm_ymm_xmmm128_imm8, target, target, halves[1], 1);
        }
        self.keep(result, target);
    }

    pub fn scatter(&mut self, scattering: Scattering, operands: &[lir::Operand]) {
        let (pointer, vector) = (self.in_register(operands[0], RCX), self.in_register(operands[1], SPARE[1]));
        let halves = [vector, SPARE[0]].map(|it| Operand::from(it).low_half());
        x86!(self.code, VEX_Vextracti128_xmmm128_ymm_imm8, halves[1], vector, 1);
        for (half, k, lane) in elements(scattering) {
            let (to, from) = (self.element(scattering, pointer, lane), halves[half]);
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

/// Each element's half of the vector, its position in that half, and its lane.
fn elements(Scattering { size, halves, .. }: Scattering) -> impl Iterator<Item = (usize, i32, usize)> {
    let count = VECTOR_BYTES / 2 / usize::from(size.max(4));
    (0..2).flat_map(move |half| (0..count).map(move |k| (half, k as i32, usize::from(halves[half]) + k)))
}
