//! Jumps and branches that keep the active lanes together. The interpreter parts them and lets them meet.

use iced_x86::Code::{self, *};

use super::assembler::Label;
use super::places::{self, SPARE};
use super::run::SideExit;
use super::translate::Translator;
use crate::interpreter::instruction_info::Opcode;

impl Translator<'_> {
    pub fn control(&mut self, pc: usize) {
        let (instruction, info) = (&self.code.instructions[pc], &self.code.infos[pc]);
        let ([a, b, result], target) = (instruction.operands, instruction.detail as usize);
        let interpret = self.exit(SideExit::Interpret(pc), None);
        let is_true = match info.opcode {
            Opcode::Repeat => {
                self.burn_fuel(interpret);
                return self.assembler.jump(self.labels[target]);
            }
            Opcode::CompareAndBranch { comparison, repeats } => {
                if repeats {
                    self.burn_fuel(interpret);
                }
                let is_kept = info.lasts_until > info.time;
                self.compare(&comparison, [a, b].map(places::scalar), is_kept.then(|| places::scalar(result)))
            }
            Opcode::Branch if info.is_varying => {
                x86!(self.assembler, VEX_Vmovdqu_ymm_ymmm256, SPARE[0], places::mask(a));
                // This clears the zero flag if any active lane has the bit, and sets the carry if all have.
                x86!(self.assembler, VEX_Vptest_ymm_ymmm256, SPARE[0], places::active());
                self.assembler.jump_if(Ja_rel32_64, interpret);
                Jb_rel32_64
            }
            Opcode::Branch => {
                x86!(self.assembler, Cmp_rm64_imm8, places::scalar(a), 0);
                Jne_rel32_64
            }
            _ => return self.go_to(target, pc + 1),
        };
        self.branch(is_true, [target, instruction.result as usize], pc + 1);
    }

    fn burn_fuel(&mut self, when_winded: Label) {
        x86!(self.assembler, Cmp_rm32_imm8, places::fuel(), 1);
        self.assembler.jump_if(Je_rel32_64, when_winded);
        x86!(self.assembler, Sub_rm32_imm8, places::fuel(), 1);
    }

    /// `next` is the position whose code follows.
    fn branch(&mut self, mut condition: Code, [mut far, mut near]: [usize; 2], next: usize) {
        if far == next {
            (condition, far, near) = (opposite(condition), near, far);
        }
        let mut label = self.labels[far];
        // Lanes wait only at later positions, so nobody is overtaken on the way back.
        if self.may_part && far >= next {
            let (yield_to_waiting, onward) = (self.exit(SideExit::GiveWay(far), None), label);
            label = self.assembler.aside(|assembler| {
                x86!(assembler, Cmp_rm64_imm32, places::next_waiting(), far as i32);
                assembler.jump_if(Jbe_rel32_64, yield_to_waiting);
                assembler.jump(onward);
            });
        }
        self.assembler.jump_if(condition, label);
        self.go_to(near, next);
    }

    fn go_to(&mut self, target: usize, next: usize) {
        if self.may_part {
            let yield_to_waiting = self.exit(SideExit::GiveWay(target), None);
            x86!(self.assembler, Cmp_rm64_imm32, places::next_waiting(), target as i32);
            self.assembler.jump_if(Jbe_rel32_64, yield_to_waiting);
        }
        if target != next {
            self.assembler.jump(self.labels[target]);
        }
    }
}

/// The jump that is taken when this one is not.
fn opposite(jump: Code) -> Code {
    match jump {
        Je_rel32_64 => Jne_rel32_64,
        Jl_rel32_64 => Jge_rel32_64,
        Jle_rel32_64 => Jg_rel32_64,
        Jb_rel32_64 => Jae_rel32_64,
        Jbe_rel32_64 => Ja_rel32_64,
        Jne_rel32_64 => Je_rel32_64,
        _ => unreachable!("no comparison ends in {jump:?}"),
    }
}
