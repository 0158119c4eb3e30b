//! Jumps and branches that keep the active lanes together. The interpreter lets them diverge and reconverge.

use super::Lowerer;
use super::scalar::is_zero;
use crate::abi::{Address, Base};
use crate::bytecode::{Op, Register};
use crate::lir::{AluOp, Comparison, Condition, Instruction, Label, SideExit, Width};

impl Lowerer<'_> {
    pub(super) fn control(&mut self, pc: usize) {
        let instruction = &self.program.instructions[pc];
        let (condition, targets) = match instruction.op {
            Op::Jump(target) => return self.go_to(target, pc + 1),
            Op::BackEdge(header) => {
                self.use_fuel(pc);
                return self.push(Instruction::Jump(Label(header)));
            }
            Op::Branch { condition: Register::Mask(mask), targets } => {
                let if_divergent = self.side_exit(SideExit::Interpret(pc));
                (Condition::AllActive { mask: Address::mask(mask), if_divergent }, targets)
            }
            Op::Branch { condition, targets: [then, otherwise] } => {
                (is_zero(Address::scalar(condition.index())), [otherwise, then])
            }
            Op::CompareAndBranch { comparison, operands, result, targets, uses_fuel } => {
                if uses_fuel {
                    self.use_fuel(pc);
                }
                let result =
                    (result.last_use > instruction.time).then(|| Address::scalar(result.register.index()));
                (Condition::Computed { comparison, operands: operands.map(Address::scalar), result }, targets)
            }
            _ => unreachable!("{instruction:?} is no jump or branch"),
        };
        self.branch(condition, targets, pc + 1);
    }

    /// The interpreter uses the last of the fuel, and refuels.
    fn use_fuel(&mut self, pc: usize) {
        let (fuel, interpret) =
            (Address::new(Base::State, self.program.state.fuel), self.side_exit(SideExit::Interpret(pc)));
        self.jump_if(Condition::Compare(Comparison::Equal, Width::Narrow, fuel.into(), 1.into()), interpret);
        self.alu(AluOp::Sub, Width::Narrow, fuel, 1);
    }

    /// `next` is the position whose code follows.
    fn branch(&mut self, condition: Condition, [then, otherwise]: [usize; 2], next: usize) {
        // The jump is taken to a loop's header, or else away from the code that follows.
        let when = then != next && (otherwise >= next || then < next);
        let (far, near) = if when { (then, otherwise) } else { (otherwise, then) };
        // Diverged lanes wait only at later positions, so a backward jump need not yield to them.
        let target = match self.may_diverge && far >= next {
            true => self.cold(|this| this.go_to(far, usize::MAX)),
            false => Label(far),
        };
        self.push(Instruction::Branch { condition, when, target });
        self.go_to(near, next);
    }

    fn go_to(&mut self, target: usize, next: usize) {
        if self.may_diverge {
            let next_waiting = Address::new(Base::State, self.program.state.next_waiting).into();
            let others_first =
                Condition::Compare(Comparison::LessEqual, Width::Wide, next_waiting, (target as i32).into());
            let side_exit = self.side_exit(SideExit::Yield(target));
            self.jump_if(others_first, side_exit);
        }
        if target != next {
            self.push(Instruction::Jump(Label(target)));
        }
    }
}
