//! Encodes the vector instructions that have been selected, and moves between vectors and scalars.

use iced_x86::Code::{self, *};
use iced_x86::Register::RAX;

use super::assembler::Operand;
use super::registers::{Emitter, SPARE, sized};
use crate::abi::Width;
use crate::lir::{self, Op, Var, VectorOp};

/// Which operands an instruction takes. Unless it says otherwise, the last may be in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Unary,
    /// Its one operand must be in a register.
    Shift,
    FromLowHalf,
    ToLowHalf,
    Binary,
    Commutative,
    /// Takes the lanes for false, those for true, and the truth values.
    Blend,
    /// Takes two factors and an addend, which it overwrites.
    Fused,
}

impl Form {
    const ALL: [Form; 8] = {
        use Form::*;
        [Unary, Shift, FromLowHalf, ToLowHalf, Binary, Commutative, Blend, Fused]
    };

    pub fn op(self, code: Code, immediate: Option<u8>) -> Op {
        Op::Vector(VectorOp { code: code as u16, form: self as u8, immediate })
    }
}

impl Emitter<'_> {
    pub fn vector_instruction(&mut self, op: VectorOp, result: Var, operands: &[lir::Operand]) {
        let code = Code::try_from(usize::from(op.code)).unwrap_or(INVALID);
        let (form, target) = (Form::ALL[usize::from(op.form)], self.target(result));
        let (mut a, mut b) = (operands[0], operands[operands.len().min(2) - 1]);
        if matches!(form, Form::Commutative | Form::Fused) && self.register_of(a).is_none() {
            (a, b) = (b, a);
        }
        let to = Operand::from(target);
        let mut all: smallvec::SmallVec<[Operand; 4]> = match form {
            Form::Unary => [to, self.vector(a)][..].into(),
            Form::Shift => [to, self.in_register(a, SPARE[0]).into()][..].into(),
            Form::FromLowHalf => [to, self.vector(a).low_half()][..].into(),
            Form::ToLowHalf => [to.low_half(), self.vector(a)][..].into(),
            Form::Binary | Form::Commutative => {
                [to, self.in_register(a, SPARE[0]).into(), self.vector(b)][..].into()
            }
            Form::Blend => {
                let (otherwise, mask) =
                    (self.in_register(a, SPARE[0]), self.in_register(operands[2], SPARE[1]));
                [to, otherwise.into(), self.vector(b), mask.into()][..].into()
            }
            Form::Fused => {
                let is_factor = [a, b].iter().any(|&it| self.register_of(it) == Some(target));
                let sum = if is_factor { SPARE[1] } else { target };
                self.move_to(sum, operands[2]);
                let first = self.in_register(a, SPARE[0]);
                self.code.put(code, &[sum.into(), first.into(), self.vector(b)]);
                return self.keep(result, sum);
            }
        };
        all.extend(op.immediate.map(|it| i32::from(it).into()));
        self.code.put(code, &all);
        self.keep(result, target);
    }

    pub fn broadcast(&mut self, width: Width, result: Var, scalar: lir::Operand) {
        let (target, mut from) = (self.target(result), self.scalar(scalar, width, RAX));
        if let Operand::Register(_) = from {
            let low = Operand::from(target).low_half();
            self.code.put(width.pick([VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64]), &[low, from]);
            from = low;
        }
        self.code.put(
            width.pick([VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64]),
            &[target.into(), from],
        );
        self.keep(result, target);
    }

    /// An operation that makes a scalar of a vector.
    pub fn extract(&mut self, op: Op, result: Var, vector: lir::Operand) {
        let target = self.target(result);
        let narrow = sized(target, Width::Narrow);
        match (op, self.vector(vector)) {
            (Op::FirstLane(width), memory @ Operand::Memory(_)) => self
                .code
                .put(width.pick([Mov_r32_rm32, Mov_r64_rm64]), &[sized(target, width).into(), memory]),
            (Op::FirstLane(width), register) => self.code.put(
                width.pick([VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm]),
                &[sized(target, width).into(), register.low_half()],
            ),
            (Op::ZeroGroups(bytes), vector) => {
                let codes = [
                    VEX_Vpcmpeqb_ymm_ymm_ymmm256,
                    VEX_Vpcmpeqw_ymm_ymm_ymmm256,
                    VEX_Vpcmpeqd_ymm_ymm_ymmm256,
                ];
                x86!(self.code, VEX_Vpxor_ymm_ymm_ymmm256, SPARE[0], SPARE[0], SPARE[0]);
                self.code.put(codes[bytes.ilog2() as usize], &[SPARE[0].into(), SPARE[0].into(), vector]);
                x86!(self.code, VEX_Vpmovmskb_r32_ymm, narrow, SPARE[0]);
            }
            _ => {
                let vector = self.in_register(vector, SPARE[0]);
                x86!(self.code, VEX_Vmovmskps_r32_ymm, narrow, vector);
            }
        }
        self.keep(result, target);
    }
}
