//! Operations on scalar registers, which stay in memory. A value of 32 bits is extended with zeros.

use iced_x86::Code::{self, *};
use iced_x86::Register::{AL, EAX, ECX, EDX, RAX, RCX, RDX};

use super::arithmetic::Width;
use super::assembler::{Address, Label};
use super::translate::Translator;
use super::vectors::{Effect, Input, Steps};
use crate::interpreter::instruction_info::{Computation, Opcode};
use oclair_mir::scalar::ScalarFunction;
use oclair_mir::ssa::{Primitive, ValueKind};

const COMPARE: [Code; 2] = [Cmp_r32_rm32, Cmp_r64_rm64];

impl Translator<'_> {
    /// Jumps to `give_up`, with nothing changed, if the interpreter must do it.
    pub fn scalar(&mut self, pc: usize, give_up: Label) {
        let (instruction, info) = (&self.code.instructions[pc], &self.code.infos[pc]);
        match info.opcode {
            Opcode::Access => self.uniform_access(&self.code.accesses[instruction.detail as usize], give_up),
            Opcode::Check => self.give_up_if(
                self.code.checks[instruction.detail as usize].condition.register().index,
                give_up,
            ),
            meaning => {
                let operands = instruction.operands.map(|operand| self.read(operand));
                let result = self.write(instruction.result, info.lasts_until);
                match meaning {
                    Opcode::Compute(computation) => self.compute(&computation, operands, result, give_up),
                    _ => self.copy(operands[0], result),
                }
            }
        }
    }

    pub fn give_up_if(&mut self, condition: u32, give_up: Label) {
        let condition = self.read(condition);
        x86!(self.assembler, Cmp_rm64_imm8, condition, 0);
        self.assembler.jump_if(Jne_rel32_64, give_up);
    }

    pub fn copy(&mut self, from: Address, to: Address) {
        x86!(self.assembler, Mov_r64_rm64, RAX, from);
        x86!(self.assembler, Mov_rm64_r64, to, RAX);
    }

    fn compute(
        &mut self,
        computation: &Computation,
        [a, b, c]: [Address; 3],
        result: Address,
        give_up: Label,
    ) {
        use Primitive::*;
        let ScalarFunction::Primitive(primitive, _) = computation.function else {
            return self.in_vector(computation, &[a, b, c], Some(result));
        };
        let width = Width::of(computation.function.signature().operands[0]);
        let (ax, cx) = width.pick([(EAX, ECX), (RAX, RCX)]);
        let assembler = &mut self.assembler;
        match primitive {
            Add | Sub | Mul | And | Or | Xor => {
                let codes = match primitive {
                    Add => [Add_r32_rm32, Add_r64_rm64],
                    Sub => [Sub_r32_rm32, Sub_r64_rm64],
                    Mul => [Imul_r32_rm32, Imul_r64_rm64],
                    And => [And_r32_rm32, And_r64_rm64],
                    Or => [Or_r32_rm32, Or_r64_rm64],
                    _ => [Xor_r32_rm32, Xor_r64_rm64],
                };
                x86!(assembler, Mov_r64_rm64, RAX, a);
                x86!(assembler, Mov_r64_rm64, RCX, b);
                assembler.put(width.pick(codes), &[ax.into(), cx.into()]);
            }
            Shl | SignedShr | UnsignedShr => {
                let codes = match primitive {
                    Shl => [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64],
                    SignedShr => [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64],
                    _ => [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64],
                };
                x86!(assembler, Mov_r64_rm64, RCX, b);
                assembler.put(width.pick(codes), &[ax.into(), a.into(), cx.into()]);
            }
            SignedMin | SignedMax | UnsignedMin | UnsignedMax => {
                let replace = match primitive {
                    SignedMin => Cmovg_r64_rm64,
                    SignedMax => Cmovl_r64_rm64,
                    UnsignedMin => Cmova_r64_rm64,
                    _ => Cmovb_r64_rm64,
                };
                x86!(assembler, Mov_r64_rm64, RAX, a);
                assembler.put(width.pick(COMPARE), &[ax.into(), b.into()]);
                assembler.put(replace, &[RAX.into(), b.into()]);
            }
            SignedDiv | SignedRem | UnsignedDiv | UnsignedRem => {
                // The processor can trap on a divisor of 0 or -1.
                x86!(assembler, Mov_r64_rm64, RAX, b);
                assembler.put(width.pick([Inc_rm32, Inc_rm64]), &[ax.into()]);
                x86!(assembler, Cmp_rm64_imm8, RAX, 1);
                assembler.jump_if(Jbe_rel32_64, give_up);
                x86!(assembler, Mov_r64_rm64, RAX, a);
                x86!(assembler, Mov_r64_rm64, RCX, b);
                if matches!(primitive, SignedDiv | SignedRem) {
                    assembler.put(width.pick([Cdq, Cqo]), &[]);
                    assembler.put(width.pick([Idiv_rm32, Idiv_rm64]), &[cx.into()]);
                } else {
                    x86!(assembler, Xor_r32_rm32, EDX, EDX);
                    assembler.put(width.pick([Div_rm32, Div_rm64]), &[cx.into()]);
                }
                if matches!(primitive, SignedRem | UnsignedRem) {
                    x86!(assembler, Mov_r64_rm64, RAX, RDX);
                }
            }
            Select => {
                x86!(assembler, Mov_r64_rm64, RAX, b);
                x86!(assembler, Cmp_rm64_imm8, a, 0);
                x86!(assembler, Cmove_r64_rm64, RAX, c);
            }
            SignExtend => x86!(assembler, Movsxd_r64_rm32, RAX, a),
            ZeroExtend | Truncate => x86!(assembler, Mov_r32_rm32, EAX, a),
            _ if computation.function.signature().result == ValueKind::Bool => {
                self.compare(computation, [a, b], Some(result));
                return;
            }
            _ => return self.in_vector(computation, &[a, b, c], Some(result)),
        }
        x86!(assembler, Mov_rm64_r64, result, RAX);
    }

    /// Gives the jump that is taken if the comparison holds.
    pub fn compare(
        &mut self,
        comparison: &Computation,
        [a, b]: [Address; 2],
        result: Option<Address>,
    ) -> Code {
        use Primitive::*;
        let (set, jump) = match comparison.function {
            ScalarFunction::Primitive(Equal, _) => (Sete_rm8, Je_rel32_64),
            ScalarFunction::Primitive(NotEqual, _) => (Setne_rm8, Jne_rel32_64),
            ScalarFunction::Primitive(SignedLess, _) => (Setl_rm8, Jl_rel32_64),
            ScalarFunction::Primitive(SignedLessEqual, _) => (Setle_rm8, Jle_rel32_64),
            ScalarFunction::Primitive(UnsignedLess, _) => (Setb_rm8, Jb_rel32_64),
            ScalarFunction::Primitive(UnsignedLessEqual, _) => (Setbe_rm8, Jbe_rel32_64),
            ScalarFunction::Primitive(logic @ (And | Or | Xor), _) => {
                let code = if logic == And {
                    And_r32_rm32
                } else if logic == Or {
                    Or_r32_rm32
                } else {
                    Xor_r32_rm32
                };
                x86!(self.assembler, Mov_r64_rm64, RAX, a);
                self.assembler.put(code, &[EAX.into(), b.into()]);
                result.into_iter().for_each(|result| x86!(self.assembler, Mov_rm64_r64, result, RAX));
                return Jne_rel32_64;
            }
            _ => {
                self.in_vector(comparison, &[a, b], result);
                return Jne_rel32_64;
            }
        };
        let width = Width::of(comparison.function.signature().operands[0]);
        x86!(self.assembler, Mov_r64_rm64, RAX, a);
        self.assembler.put(width.pick(COMPARE), &[width.pick([EAX, RAX]).into(), b.into()]);
        if let Some(result) = result {
            self.assembler.put(set, &[AL.into()]);
            x86!(self.assembler, Movzx_r32_rm8, EAX, AL);
            x86!(self.assembler, Mov_rm64_r64, result, RAX);
        }
        jump
    }

    /// Computes in the first lane of a vector. A truth value leaves the zero flag set if it is false.
    fn in_vector(&mut self, computation: &Computation, operands: &[Address], result: Option<Address>) {
        let mut steps = Steps::new(self.frame);
        let load = |&address: &Address| {
            [steps.value(&[], Effect::None, move |assembler, to, _| {
                x86!(assembler, VEX_Vmovq_xmm_xmmm64, to.low_half(), address)
            }); 2]
        };
        let operands: Vec<_> =
            operands[..computation.function.signature().operands.len()].iter().map(load).collect();
        let [value, _] = steps.compute(computation, &operands);
        let kind = computation.function.signature().result;
        steps.effect(&[Input::InRegister(value)], Effect::Writes, move |assembler, inputs| {
            let value = inputs[0].low_half();
            if kind == ValueKind::Bool {
                x86!(assembler, VEX_Vmovd_rm32_xmm, EAX, value);
                x86!(assembler, And_rm32_imm8, EAX, 1);
            } else if kind == ValueKind::Bits32 {
                x86!(assembler, VEX_Vpmovzxdq_xmm_xmmm64, value, value);
            }
            match result {
                Some(result) if kind == ValueKind::Bool => x86!(assembler, Mov_rm64_r64, result, RAX),
                Some(result) => x86!(assembler, VEX_Vmovq_xmmm64_xmm, result, value),
                None => {}
            }
        });
        steps.write(&mut self.assembler);
    }
}
