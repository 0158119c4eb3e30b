//! Functions of scalars. A value of 32 bits is extended with zeros.

use iced_x86::Code::{self, *};
use iced_x86::Register::{AL, EAX, EDX, RAX, RCX, RDX};
use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};

use super::assembler::{Memory, Operand};
use super::registers::{Emitter, sized};
use crate::abi::Width::{self, Narrow, Wide};
use crate::lir::{self, Class, Op, Test, Var};

/// An instruction's forms for a second operand that is a register or memory, an immediate of 8 bits, and one of 32.
/// Each has a narrow and a wide code.
type Forms = [[Code; 2]; 3];

const ADD: Forms =
    [[Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm8, Add_rm64_imm8], [Add_rm32_imm32, Add_rm64_imm32]];
const SUB: Forms =
    [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm8, Sub_rm64_imm8], [Sub_rm32_imm32, Sub_rm64_imm32]];
const AND: Forms =
    [[And_r32_rm32, And_r64_rm64], [And_rm32_imm8, And_rm64_imm8], [And_rm32_imm32, And_rm64_imm32]];
const OR: Forms = [[Or_r32_rm32, Or_r64_rm64], [Or_rm32_imm8, Or_rm64_imm8], [Or_rm32_imm32, Or_rm64_imm32]];
const XOR: Forms =
    [[Xor_r32_rm32, Xor_r64_rm64], [Xor_rm32_imm8, Xor_rm64_imm8], [Xor_rm32_imm32, Xor_rm64_imm32]];
const COMPARE: Forms =
    [[Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm8, Cmp_rm64_imm8], [Cmp_rm32_imm32, Cmp_rm64_imm32]];
const MUL: [Code; 2] = [Imul_r32_rm32, Imul_r64_rm64];

/// The instructions that act on one state of the flags.
#[derive(Clone, Copy)]
pub struct Condition {
    pub jump: Code,
    set: Code,
    select: Code,
}

impl Condition {
    fn of(primitive: Primitive) -> Self {
        let (jump, set, select) = match primitive {
            Primitive::Equal => (Je_rel32_64, Sete_rm8, Cmove_r64_rm64),
            Primitive::NotEqual => (Jne_rel32_64, Setne_rm8, Cmovne_r64_rm64),
            Primitive::SignedLess => (Jl_rel32_64, Setl_rm8, Cmovl_r64_rm64),
            Primitive::SignedLessEqual => (Jle_rel32_64, Setle_rm8, Cmovle_r64_rm64),
            Primitive::UnsignedLess => (Jb_rel32_64, Setb_rm8, Cmovb_r64_rm64),
            Primitive::UnsignedLessEqual => (Jbe_rel32_64, Setbe_rm8, Cmovbe_r64_rm64),
            _ => (Jo_rel32_64, Seto_rm8, Cmovo_r64_rm64),
        };
        Self { jump, set, select }
    }
}

pub fn has_code(function: ScalarFunction) -> bool {
    use Intrinsic::*;
    use Primitive::*;
    match function {
        ScalarFunction::Primitive(it, _) => !matches!(
            it,
            FloatAdd
                | FloatSub
                | FloatMul
                | FloatDiv
                | FloatMulAdd
                | FloatEqual
                | FloatNotEqual
                | FloatLess
                | FloatLessEqual
        ),
        ScalarFunction::Intrinsic(it, _) => matches!(
            it,
            CharToInt
                | ShortToInt
                | RotateLeft
                | Clz
                | Popcount
                | IntMulHi
                | UintMulHi
                | LongMulHi
                | UlongMulHi
        ),
    }
}

fn immediate(operand: lir::Operand, width: Width) -> Option<i32> {
    let bits = operand.immediate()?;
    width.pick([Some(bits as i32), i32::try_from(bits as i64).ok()])
}

impl Emitter<'_> {
    pub fn scalar_function(&mut self, function: ScalarFunction, result: Var, operands: &[lir::Operand]) {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let register = match function {
            ScalarFunction::Primitive(primitive, kind) => self.primitive(primitive, kind, result, a, b),
            ScalarFunction::Intrinsic(intrinsic, kind) => {
                self.intrinsic(intrinsic, Width::of(kind), result, a, b)
            }
        };
        self.keep(result, register);
    }

    /// Gives the register that has the result.
    fn primitive(
        &mut self,
        primitive: Primitive,
        kind: ValueKind,
        result: Var,
        a: lir::Operand,
        b: lir::Operand,
    ) -> iced_x86::Register {
        use Primitive::*;
        let (width, target) = (Width::of(kind), self.target(result));
        let swaps = primitive.is_commutative() && self.register_of(b) == Some(target);
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        let to = sized(target, width);
        match (primitive, self.register_of(a), self.register_of(b), immediate(b, width)) {
            (Add, Some(base), _, Some(offset)) if base != target => {
                let sum = Memory::with_offset(base, offset.into());
                self.code.put(width.pick([Lea_r32_m, Lea_r64_m]), &[to.into(), sum.into()]);
            }
            (Add, Some(base), Some(index), _) if base != target => {
                let sum = Memory::new(base).indexed(index, 1);
                self.code.put(width.pick([Lea_r32_m, Lea_r64_m]), &[to.into(), sum.into()]);
            }
            (Mul, _, _, Some(factor)) => {
                let a = self.scalar(a, width, RAX);
                self.code.put(
                    width.pick([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32]),
                    &[to.into(), a, factor.into()],
                );
            }
            (Add | Sub | And | Or | Xor | Mul, first, second, _) => {
                let target = if second == Some(target) && first != second { RAX } else { target };
                self.move_to(target, a);
                let forms = match primitive {
                    Add => ADD,
                    Sub => SUB,
                    And => AND,
                    Or => OR,
                    Xor => XOR,
                    _ => [MUL; 3],
                };
                self.two_operands(forms, width, sized(target, width).into(), b);
                return target;
            }
            (Shl | SignedShr | UnsignedShr, ..) => {
                let (by_constant, by_register) = match primitive {
                    Shl => ([Shl_rm32_imm8, Shl_rm64_imm8], [VEX_Shlx_r32_rm32_r32, VEX_Shlx_r64_rm64_r64]),
                    SignedShr => {
                        ([Sar_rm32_imm8, Sar_rm64_imm8], [VEX_Sarx_r32_rm32_r32, VEX_Sarx_r64_rm64_r64])
                    }
                    _ => ([Shr_rm32_imm8, Shr_rm64_imm8], [VEX_Shrx_r32_rm32_r32, VEX_Shrx_r64_rm64_r64]),
                };
                if let Some(count) = b.immediate() {
                    self.move_to(target, a);
                    let count = (count % u64::from(width.bits())) as i32;
                    self.code.put(width.pick(by_constant), &[to.into(), count.into()]);
                } else {
                    let (a, count) = (self.scalar(a, width, RAX), sized(self.in_register(b, RCX), width));
                    self.code.put(width.pick(by_register), &[to.into(), a, count.into()]);
                }
            }
            (SignedMin | SignedMax | UnsignedMin | UnsignedMax, ..) => {
                let less = if matches!(primitive, SignedMin | SignedMax) { SignedLess } else { UnsignedLess };
                let [then, otherwise] =
                    if matches!(primitive, SignedMin | UnsignedMin) { [a, b] } else { [b, a] };
                let condition = self.test(Test::Holds(less.at(kind)), a, b);
                self.choose(condition, target, then, otherwise);
            }
            (SignedDiv | SignedRem | UnsignedDiv | UnsignedRem, ..) => {
                return self.divide(primitive, width, a, b);
            }
            (SignExtend, ..) => {
                let a = self.scalar(a, Narrow, RAX);
                x86!(self.code, Movsxd_r64_rm32, target, a);
            }
            (Truncate | ZeroExtend, ..) => {
                let a = self.scalar(a, Narrow, RAX);
                x86!(self.code, Mov_r32_rm32, sized(target, Narrow), a);
            }
            _ => {
                let condition = self.test(Test::Holds(primitive.at(kind)), a, b);
                self.code.put(condition.set, &[AL.into()]);
                x86!(self.code, Movzx_r32_rm8, sized(target, Narrow), AL);
            }
        }
        target
    }

    /// The processor traps on a divisor of 0, and may on -1. Then the product is our quotient, and nothing remains.
    fn divide(
        &mut self,
        primitive: Primitive,
        width: Width,
        a: lir::Operand,
        b: lir::Operand,
    ) -> iced_x86::Register {
        let is_signed = matches!(primitive, Primitive::SignedDiv | Primitive::SignedRem);
        let ([ax, cx, dx], done) = ([RAX, RCX, RDX].map(|it| sized(it, width)), self.code.label());
        let special = self.code.cold(|code| {
            code.put(width.pick(MUL), &[ax.into(), cx.into()]);
            x86!(code, Xor_r32_rm32, EDX, EDX);
            code.jump(done);
        });
        self.move_to(RAX, a);
        self.move_to(RCX, b);
        let raised = Memory::with_offset(RCX, is_signed.into());
        self.code.put(width.pick([Lea_r32_m, Lea_r64_m]), &[dx.into(), raised.into()]);
        x86!(self.code, Cmp_rm64_imm8, RDX, i32::from(is_signed));
        self.code.jump_if(Jbe_rel32_64, special);
        if is_signed {
            self.code.put(width.pick([Cdq, Cqo]), &[]);
            self.code.put(width.pick([Idiv_rm32, Idiv_rm64]), &[cx.into()]);
        } else {
            x86!(self.code, Xor_r32_rm32, EDX, EDX);
            self.code.put(width.pick([Div_rm32, Div_rm64]), &[cx.into()]);
        }
        self.code.bind(done);
        if matches!(primitive, Primitive::SignedRem | Primitive::UnsignedRem) { RDX } else { RAX }
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        width: Width,
        result: Var,
        a: lir::Operand,
        b: lir::Operand,
    ) -> iced_x86::Register {
        use Intrinsic::*;
        let target = self.target(result);
        let to = Operand::from(sized(target, width));
        match (intrinsic, b.immediate()) {
            (Clz | Popcount, _) => {
                let codes = match intrinsic {
                    Clz => [Lzcnt_r32_rm32, Lzcnt_r64_rm64],
                    _ => [Popcnt_r32_rm32, Popcnt_r64_rm64],
                };
                let a = self.scalar(a, width, RAX);
                self.code.put(width.pick(codes), &[to, a]);
            }
            (CharToInt, _) => {
                self.move_to(RAX, a);
                x86!(self.code, Movsx_r32_rm8, to, AL);
            }
            (ShortToInt, _) => {
                self.move_to(RAX, a);
                x86!(self.code, Movsx_r32_rm16, to, iced_x86::Register::AX);
            }
            (RotateLeft, Some(count)) => {
                let (a, count) = (self.scalar(a, width, RAX), count.wrapping_neg() % u64::from(width.bits()));
                let code = width.pick([VEX_Rorx_r32_rm32_imm8, VEX_Rorx_r64_rm64_imm8]);
                self.code.put(code, &[to, a, (count as i32).into()]);
            }
            (RotateLeft, None) => {
                self.move_to(RCX, b);
                self.move_to(target, a);
                self.code.put(width.pick([Rol_rm32_CL, Rol_rm64_CL]), &[to, iced_x86::Register::CL.into()]);
            }
            _ => {
                let is_signed = matches!(intrinsic, IntMulHi | LongMulHi);
                let codes = if is_signed { [Imul_rm32, Imul_rm64] } else { [Mul_rm32, Mul_rm64] };
                self.move_to(RAX, a);
                let b = self.scalar(b, width, RCX);
                self.code.put(width.pick(codes), &[b]);
                return RDX;
            }
        }
        target
    }

    fn two_operands(&mut self, forms: Forms, width: Width, a: Operand, b: lir::Operand) {
        let (form, b) = match immediate(b, width) {
            Some(value) => (forms[if i8::try_from(value).is_ok() { 1 } else { 2 }], value.into()),
            None => (forms[0], self.scalar(b, width, RCX)),
        };
        self.code.put(width.pick(form), &[a, b]);
    }

    /// Sets the flags, and says which state of them means that the test holds.
    pub fn test(&mut self, test: Test, a: lir::Operand, b: lir::Operand) -> Condition {
        let Test::Holds(ScalarFunction::Primitive(primitive, kind)) = test else {
            if self.class(a) == Class::Vector {
                self.test_vectors(a, b);
            } else if a == b && self.register_of(a).is_none() {
                let a = self.scalar(a, Narrow, RAX);
                x86!(self.code, Cmp_rm32_imm8, a, 0);
            } else if let Some(bits) = immediate(b, Narrow) {
                let a = self.scalar(a, Narrow, RAX);
                x86!(self.code, Test_rm32_imm32, a, bits);
            } else {
                let (a, b) = if self.register_of(a).is_some() { (b, a) } else { (a, b) };
                let (a, b) = (self.scalar(a, Narrow, RAX), sized(self.in_register(b, RCX), Narrow));
                x86!(self.code, Test_rm32_r32, a, b);
            }
            return Condition::of(Primitive::NotEqual);
        };
        let width = Width::of(kind);
        match primitive {
            Primitive::AddOverflows => {
                self.move_to(RAX, a);
                self.two_operands(ADD, width, sized(RAX, width).into(), b);
            }
            Primitive::MulOverflows => {
                self.move_to(RAX, a);
                let b = self.scalar(b, width, RCX);
                self.code.put(width.pick(MUL), &[width.pick([EAX, RAX]).into(), b]);
            }
            _ => {
                let a = match immediate(b, width) {
                    Some(_) => self.scalar(a, width, RAX),
                    None => sized(self.in_register(a, RAX), width).into(),
                };
                self.two_operands(COMPARE, width, a, b);
            }
        }
        Condition::of(primitive)
    }

    pub fn select(&mut self, test: Test, result: Var, operands: &[lir::Operand]) {
        let (condition, target) = (self.test(test, operands[0], operands[1]), self.target(result));
        self.choose(condition, target, operands[2], operands[3]);
        self.keep(result, target);
    }

    fn choose(
        &mut self,
        condition: Condition,
        to: iced_x86::Register,
        then: lir::Operand,
        otherwise: lir::Operand,
    ) {
        let (code, first, second) = match self.register_of(then) == Some(to) {
            true => (condition.select.negate_condition_code(), then, otherwise),
            false => (condition.select, otherwise, then),
        };
        self.move_to(to, first);
        let second = self.scalar(second, Wide, RCX);
        self.code.put(code, &[to.into(), second]);
    }

    pub fn lowest_bit(&mut self, op: Op, result: Var, operand: lir::Operand) {
        let (target, operand) = (self.target(result), self.scalar(operand, Narrow, RAX));
        let code = if op == Op::TrailingZeros { Tzcnt_r32_rm32 } else { VEX_Blsr_r32_rm32 };
        self.code.put(code, &[sized(target, Narrow).into(), operand]);
        self.keep(result, target);
    }
}
