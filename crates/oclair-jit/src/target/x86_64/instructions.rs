//! Instruction selection for all of LIR but its pure functions and its vector loops.

use iced_x86::Code::{self, *};
use oclair_mir::scalar::ValueKind;

use super::arithmetic::{AND, AND_NOT, OR, XOR};
use super::assembler::{Assembler, Memory, Operand};
use super::registers::{EXIT, SPARE, temporary};
use super::{YMM_BYTES, scalar, vector_loop};
use crate::abi::{Address, MASK_BYTES, Temporary};
use crate::lir::{self, AluOp, Comparison, Condition, Function, Instruction, MaskOp, Width};
use crate::target::Assembly;

const _: () = assert!(MASK_BYTES == YMM_BYTES, "a mask is handled as one register");

pub fn assemble(function: &Function) -> Option<Assembly> {
    let mut assembler = Assembler::new(function.labels);
    function.hot.iter().for_each(|it| instruction(&mut assembler, function, it));
    assembler.cold(|assembler| function.cold.iter().for_each(|it| instruction(assembler, function, it)));
    assembler.finish()
}

fn instruction(assembler: &mut Assembler, function: &Function, instruction: &Instruction) {
    match *instruction {
        Instruction::Label(label) => assembler.bind(label),
        Instruction::Jump(target) => assembler.jump(target),
        Instruction::Branch { condition, when, target } => {
            let jump = test(assembler, function, condition);
            assembler.jump_if(if when { jump } else { jump.negate_condition_code() }, target);
        }
        Instruction::Exit(number) => {
            x86!(assembler, Mov_r32_imm32, EXIT, number as i32);
            x86!(assembler, Retnq);
        }
        Instruction::Load { to, from, size } => load(assembler, to, from.into(), size),
        Instruction::Store { to, from, size } => store(assembler, to.into(), from, size),
        Instruction::Alu { op, width, to, operand } => alu(assembler, op, width, to, operand),
        Instruction::Compute { computation, operands, result, side_exit } => {
            scalar::compute(assembler, &function.frame, &computation, operands, result, side_exit)
        }
        Instruction::Splat { kind, from, to } => {
            let broadcast = Width::of(kind).pick([VEX_Vpbroadcastd_ymm_xmmm32, VEX_Vpbroadcastq_ymm_xmmm64]);
            assembler.put(broadcast, &[SPARE[0].into(), from.into()]);
            if kind == ValueKind::Bool {
                let zeros = function.frame.constant(&[0; YMM_BYTES]);
                x86!(assembler, VEX_Vpcmpgtd_ymm_ymm_ymmm256, SPARE[0], SPARE[0], zeros);
            }
            x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, to, SPARE[0]);
        }
        Instruction::Fill { from, to, bytes } => fill(assembler, from, to, bytes),
        Instruction::CopyMask { from, to } => fill(assembler, from, to, MASK_BYTES),
        Instruction::CombineMasks { op, operands: [a, b], result } => {
            let code = match op {
                MaskOp::And => AND,
                MaskOp::AndNot => AND_NOT,
                MaskOp::Or => OR,
                MaskOp::Xor => XOR,
            };
            x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], a);
            assembler.put(code, &[SPARE[0].into(), SPARE[0].into(), b.into()]);
            x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, result, SPARE[0]);
        }
        Instruction::Loop(ref it) => vector_loop::assemble(assembler, function, it),
    }
}

/// Reads so many bytes, with zeros above.
pub fn load(assembler: &mut Assembler, to: Temporary, from: Memory, size: usize) {
    let code = [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64][size.ilog2() as usize];
    assembler.put(code, &[temporary(to, size.max(4)).into(), from.into()]);
}

pub fn store(assembler: &mut Assembler, to: Memory, from: Temporary, size: usize) {
    let code = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][size.ilog2() as usize];
    assembler.put(code, &[to.into(), temporary(from, size).into()]);
}

fn fill(assembler: &mut Assembler, from: Address, to: Address, bytes: usize) {
    x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], from);
    (0..bytes)
        .step_by(YMM_BYTES)
        .for_each(|at| x86!(assembler, VEX_Vmovdqu_ymmm256_ymm, to.plus(at), SPARE[0]));
}

fn operand_of(operand: lir::Operand, width: Width) -> Operand {
    match operand {
        lir::Operand::Temporary(it) => temporary(it, 4 * width.words()).into(),
        lir::Operand::Memory(address) => address.into(),
        lir::Operand::Immediate(value) => value.into(),
    }
}

/// An instruction's forms for a second operand that is a register or memory, an immediate of 8 bits, and one of 32.
/// Each has a narrow and a wide code.
type Forms = [[Code; 2]; 3];

const MOVE: Forms =
    [[Mov_r32_rm32, Mov_r64_rm64], [Mov_rm32_imm32, Mov_rm64_imm32], [Mov_rm32_imm32, Mov_rm64_imm32]];
const ADD: Forms =
    [[Add_r32_rm32, Add_r64_rm64], [Add_rm32_imm8, Add_rm64_imm8], [Add_rm32_imm32, Add_rm64_imm32]];
const SUB: Forms =
    [[Sub_r32_rm32, Sub_r64_rm64], [Sub_rm32_imm8, Sub_rm64_imm8], [Sub_rm32_imm32, Sub_rm64_imm32]];
const COMPARE: Forms =
    [[Cmp_r32_rm32, Cmp_r64_rm64], [Cmp_rm32_imm8, Cmp_rm64_imm8], [Cmp_rm32_imm32, Cmp_rm64_imm32]];

fn two_operands(assembler: &mut Assembler, forms: Forms, width: Width, a: lir::Operand, b: lir::Operand) {
    let form = match b {
        lir::Operand::Immediate(value) if i8::try_from(value).is_ok() => forms[1],
        lir::Operand::Immediate(_) => forms[2],
        _ => forms[0],
    };
    assembler.put(width.pick(form), &[operand_of(a, width), operand_of(b, width)]);
}

fn alu(assembler: &mut Assembler, op: AluOp, width: Width, to: lir::Operand, operand: lir::Operand) {
    let result = operand_of(to, width);
    match (op, operand) {
        (AluOp::Move, _) => two_operands(assembler, MOVE, width, to, operand),
        (AluOp::Add, _) => two_operands(assembler, ADD, width, to, operand),
        (AluOp::Sub, _) => two_operands(assembler, SUB, width, to, operand),
        (AluOp::Mul, lir::Operand::Immediate(factor @ 1..)) if factor.count_ones() == 1 => assembler
            .put(width.pick([Shl_rm32_imm8, Shl_rm64_imm8]), &[result, (factor.ilog2() as i32).into()]),
        (AluOp::Mul, _) => assembler.put(
            width.pick([Imul_r32_rm32_imm32, Imul_r64_rm64_imm32]),
            &[result, result, operand_of(operand, width)],
        ),
        (AluOp::SignExtend, _) => {
            x86!(assembler, Movsxd_r64_rm32, result, operand_of(operand, Width::Narrow))
        }
    }
}

/// Sets the flags, and gives the jump that is taken if the condition holds.
fn test(assembler: &mut Assembler, function: &Function, condition: Condition) -> Code {
    // This clears the zero flag if any active lane is in the mask, and sets the carry if all are.
    let test_mask = |assembler: &mut Assembler, mask: Address| {
        x86!(assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], mask);
        x86!(assembler, VEX_Vptest_ymm_ymmm256, SPARE[0], function.active);
    };
    match condition {
        Condition::Compare(comparison, width, a, b) => {
            two_operands(assembler, COMPARE, width, a, b);
            match comparison {
                Comparison::Equal => Je_rel32_64,
                Comparison::Less => Jb_rel32_64,
                Comparison::LessEqual => Jbe_rel32_64,
            }
        }
        Condition::AnyBits(value, bits) => {
            x86!(assembler, Test_rm32_imm32, temporary(value, 4), bits as i32);
            Jne_rel32_64
        }
        Condition::Computed { comparison, operands, result } => {
            scalar::compare(assembler, &function.frame, &comparison, operands, result)
        }
        Condition::AnyActive(mask) => {
            test_mask(assembler, mask);
            Jne_rel32_64
        }
        Condition::AllActive { mask, if_divergent } => {
            test_mask(assembler, mask);
            assembler.jump_if(Ja_rel32_64, if_divergent);
            Jb_rel32_64
        }
    }
}
