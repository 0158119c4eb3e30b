//! Pure functions of scalars. A value of 32 bits is extended with zeros.

use iced_x86::Code::{self, *};
use iced_x86::Register::{AL, EAX, ECX, EDX, RAX, RCX, RDX};
use oclair_mir::scalar::{Primitive, ScalarFunction, ValueKind};

use super::assembler::Assembler;
use super::steps::{Effect, Input, Steps};
use crate::abi::Address;
use crate::bytecode::Computation;
use crate::frame::FrameLayout;
use crate::lir::{Label, Width};

const COMPARE: [Code; 2] = [Cmp_r32_rm32, Cmp_r64_rm64];

pub fn compute(
    assembler: &mut Assembler,
    frame: &FrameLayout,
    computation: &Computation,
    [a, b, c]: [Address; 3],
    result: Address,
    side_exit: Label,
) {
    use Primitive::*;
    let ScalarFunction::Primitive(primitive, _) = computation.function else {
        return in_vector(assembler, frame, computation, &[a, b, c], Some(result));
    };
    let width = Width::of(computation.function.signature().operands[0]);
    let (ax, cx) = width.pick([(EAX, ECX), (RAX, RCX)]);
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
            assembler.jump_if(Jbe_rel32_64, side_exit);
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
            compare(assembler, frame, computation, [a, b], Some(result));
            return;
        }
        _ => return in_vector(assembler, frame, computation, &[a, b, c], Some(result)),
    }
    x86!(assembler, Mov_rm64_r64, result, RAX);
}

/// Gives the jump that is taken if the comparison holds.
pub fn compare(
    assembler: &mut Assembler,
    frame: &FrameLayout,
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
        ScalarFunction::Primitive(AddOverflows | SubOverflows | MulOverflows, _) => (Seto_rm8, Jo_rel32_64),
        ScalarFunction::Primitive(logic @ (And | Or | Xor), _) => {
            let code = if logic == And {
                And_r32_rm32
            } else if logic == Or {
                Or_r32_rm32
            } else {
                Xor_r32_rm32
            };
            x86!(assembler, Mov_r64_rm64, RAX, a);
            assembler.put(code, &[EAX.into(), b.into()]);
            result.into_iter().for_each(|result| x86!(assembler, Mov_rm64_r64, result, RAX));
            return Jne_rel32_64;
        }
        _ => {
            in_vector(assembler, frame, comparison, &[a, b], result);
            return Jne_rel32_64;
        }
    };
    let width = Width::of(comparison.function.signature().operands[0]);
    let codes = match comparison.function {
        ScalarFunction::Primitive(AddOverflows, _) => [Add_r32_rm32, Add_r64_rm64],
        ScalarFunction::Primitive(MulOverflows, _) => [Imul_r32_rm32, Imul_r64_rm64],
        _ => COMPARE,
    };
    x86!(assembler, Mov_r64_rm64, RAX, a);
    assembler.put(width.pick(codes), &[width.pick([EAX, RAX]).into(), b.into()]);
    if let Some(result) = result {
        assembler.put(set, &[AL.into()]);
        x86!(assembler, Movzx_r32_rm8, EAX, AL);
        x86!(assembler, Mov_rm64_r64, result, RAX);
    }
    jump
}

/// Computes in the first lane of a vector. A truth value leaves the zero flag set if it is false.
fn in_vector(
    assembler: &mut Assembler,
    frame: &FrameLayout,
    computation: &Computation,
    operands: &[Address],
    result: Option<Address>,
) {
    let mut steps = Steps::new(frame);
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
    steps.write(assembler);
}
