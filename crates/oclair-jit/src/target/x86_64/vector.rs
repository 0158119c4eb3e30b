//! Encodes the vector instructions that have been selected, and moves between vectors and scalars.

use iced_x86::Code::{self, *};
use iced_x86::Register::{RAX, YMM0};

use super::assembler::{Operand, xmm};
use super::registers::{Emitter, Isa, SPARE_MASKS, sized};
use crate::abi::Width;
use crate::frame::header;
use crate::lir::{self, Op, Var, VectorOp};

/// Which operands an instruction takes. Unless it says otherwise, the last may be in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Unary,
    /// Its one operand must be in a register.
    FromRegister,
    FromLowHalf,
    ToLowHalf,
    Binary,
    Commutative,
    /// Takes the lanes for false, those for true, and the truth values.
    Blend,
    /// Takes two factors and an addend, which it overwrites.
    Fused,
    /// It overwrites its last operand, which the instruction names first.
    Ternary,
    /// Takes two mask registers.
    Masks,
}

impl Form {
    const ALL: [Form; 10] = {
        use Form::*;
        [Unary, FromRegister, FromLowHalf, ToLowHalf, Binary, Commutative, Blend, Fused, Ternary, Masks]
    };

    pub fn op(self, code: Code, immediate: Option<u8>) -> Op {
        Op::Vector(VectorOp { code: code as u16, form: self as u8, immediate })
    }
}

impl Emitter<'_> {
    pub fn vector_instruction(&mut self, op: VectorOp, result: Var, operands: &[lir::Operand]) {
        let code = Code::try_from(usize::from(op.code)).unwrap_or(INVALID);
        let (form, mut target) = (Form::ALL[usize::from(op.form)], self.target(result));
        let (mut a, mut b) = (operands[0], operands[operands.len().min(2) - 1]);
        if matches!(form, Form::Commutative | Form::Fused) && self.register_of(a).is_none() {
            (a, b) = (b, a);
        }
        let to = Operand::from(target);
        let mut all: smallvec::SmallVec<[Operand; 4]> = match form {
            Form::Unary => [to, self.vector(a)][..].into(),
            Form::FromRegister => [to, self.fetch(a, 0).into()][..].into(),
            Form::FromLowHalf => [to, self.vector(a).low_half()][..].into(),
            Form::ToLowHalf => [to.low_half(), self.vector(a)][..].into(),
            Form::Binary | Form::Commutative => [to, self.fetch(a, 0).into(), self.vector(b)][..].into(),
            Form::Masks => [to, self.fetch(a, 0).into(), self.fetch(b, 1).into()][..].into(),
            Form::Blend => {
                let (otherwise, mask) = (self.fetch(a, 0), self.fetch(operands[2], 1));
                if self.isa == Isa::Avx512 {
                    self.code.put_masked(code, &[to, otherwise.into(), self.vector(b)], mask);
                    return self.keep(result, target);
                }
                [to, otherwise.into(), self.vector(b), mask.into()][..].into()
            }
            Form::Fused | Form::Ternary => {
                if [a, b].iter().any(|&it| self.register_of(it) == Some(target)) {
                    target = self.isa.spare(1);
                }
                self.move_to(target, operands[2]);
                [target.into(), self.fetch(a, 0).into(), self.vector(b)][..].into()
            }
        };
        all.extend(op.immediate.map(|it| i32::from(it).into()));
        self.code.put(code, &all);
        self.keep(result, target);
    }

    pub fn broadcast(&mut self, width: Width, result: Var, scalar: lir::Operand) {
        let (target, mut from) = (self.target(result), self.scalar(scalar, width, RAX));
        let code = match (from, self.isa) {
            (Operand::Register(_), Isa::Avx512) => {
                width.pick([EVEX_Vpbroadcastd_zmm_k1z_r32, EVEX_Vpbroadcastq_zmm_k1z_r64])
            }
            (Operand::Register(_), Isa::Avx2) => {
                self.code
                    .put(width.pick([VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64]), &[xmm(target).into(), from]);
                from = xmm(target).into();
                self.isa.broadcast(width)
            }
            _ => self.isa.broadcast(width),
        };
        self.code.put(code, &[target.into(), from]);
        self.keep(result, target);
    }

    pub fn first_lane(&mut self, width: Width, result: Var, vector: lir::Operand) {
        let (codes, from) = match self.vector(vector) {
            Operand::Register(register) => {
                let codes =
                    [[VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm], [EVEX_Vmovd_rm32_xmm, EVEX_Vmovq_rm64_xmm]];
                (self.isa.pick(codes), xmm(register).into())
            }
            memory => ([Mov_r32_rm32, Mov_r64_rm64], memory),
        };
        let target = self.target(result);
        self.code.put(width.pick(codes), &[sized(target, width).into(), from]);
        self.keep(result, target);
    }

    pub fn sign_bits(&mut self, result: Var, truths: lir::Operand) {
        let (target, truths) = (self.target(result), self.fetch(truths, 0));
        let code = self.isa.pick([VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr]);
        self.code.put(code, &[sized(target, Width::Narrow).into(), truths.into()]);
        self.keep(result, target);
    }

    pub fn mask_from_bits(&mut self, result: Var, bits: lir::Operand) {
        let (target, bits) = (self.target(result), self.scalar(bits, Width::Narrow, RAX));
        let code = if let Operand::Register(_) = bits { VEX_Kmovw_kr_r32 } else { VEX_Kmovw_kr_km16 };
        self.code.put(code, &[target.into(), bits]);
        self.keep(result, target);
    }

    pub fn idle_groups(&mut self, bytes: u8, result: Var) {
        let codes =
            [VEX_Vpcmpeqb_ymm_ymm_ymmm256, VEX_Vpcmpeqw_ymm_ymm_ymmm256, VEX_Vpcmpeqd_ymm_ymm_ymmm256];
        let (target, spare) = (self.target(result), YMM0);
        x86!(self.code, VEX_Vpxor_ymm_ymm_ymmm256, spare, spare, spare);
        self.code.put(codes[bytes.ilog2() as usize], &[spare.into(), spare.into(), header!(active).into()]);
        x86!(self.code, VEX_Vpmovmskb_r32_ymm, sized(target, Width::Narrow), spare);
        self.keep(result, target);
    }

    /// Sets the zero flag if they have no bit in common.
    pub fn test_vectors(&mut self, a: lir::Operand, b: lir::Operand) {
        let (a, b, common) = (self.fetch(a, 0), self.vector(b), SPARE_MASKS[0]);
        if self.isa == Isa::Avx2 {
            return x86!(self.code, VEX_Vptest_ymm_ymmm256, a, b);
        }
        x86!(self.code, EVEX_Vptestmd_kr_k1_zmm_zmmm512b32, common, a, b);
        x86!(self.code, VEX_Kortestw_kr_kr, common, common);
    }
}

impl Isa {
    /// From memory.
    pub fn broadcast(self, width: Width) -> Code {
        width.pick(self.pick([
            [VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64],
            [EVEX_Vpbroadcastd_zmm_k1z_xmmm32, EVEX_Vpbroadcastq_zmm_k1z_xmmm64],
        ]))
    }
}
