//! Instructions on scalar registers, which stay in memory.

use super::Lowerer;
use crate::abi::{Address, SCALAR_BYTES, Temporary::A};
use crate::bytecode::{Definition, Op};
use crate::lir::{Comparison, Condition, Instruction, Label, Width};

pub(super) fn is_zero(address: Address) -> Condition {
    Condition::Compare(Comparison::Equal, Width::Wide, address.into(), 0.into())
}

impl Lowerer<'_> {
    /// Jumps to `side_exit`, with nothing changed, if the interpreter must run the instruction.
    pub(super) fn scalar(&mut self, pc: usize, side_exit: Label) {
        match &self.program.instructions[pc].op {
            Op::Access(access) => self.uniform_access(access, side_exit),
            Op::Check(condition) => self.jump_unless(is_zero(self.read(condition.index())), side_exit),
            Op::Compute { computation, operands, result } => {
                let operands =
                    [0, 1, 2].map(|position| self.read(operands[position.min(operands.len() - 1)].index()));
                let (computation, result) = (*computation, self.write(*result));
                self.push(Instruction::Compute { computation, operands, result, side_exit });
            }
            Op::Copy { from, to, .. } => {
                let (from, to) = (self.read(from.index()), self.write(*to));
                self.copy_scalar(from, to);
            }
            op => unreachable!("{op:?} does not work on scalars"),
        }
    }

    pub(super) fn copy_scalar(&mut self, from: Address, to: Address) {
        self.push(Instruction::Load { to: A, from, size: SCALAR_BYTES });
        self.push(Instruction::Store { to, from: A, size: SCALAR_BYTES });
    }

    pub(super) fn constant(&self, scalar: u32) -> Option<u64> {
        self.program.constants.get(&scalar).copied()
    }

    /// Where a scalar register's value is.
    pub(super) fn read(&self, scalar: u32) -> Address {
        self.pending_scalars
            .as_ref()
            .and_then(|all| all.get(&scalar))
            .map_or(Address::scalar(scalar), |it| it.0)
    }

    /// Where its next value goes.
    pub(super) fn write(&mut self, Definition { register, last_use }: Definition) -> Address {
        let Some(pending) = &mut self.pending_scalars else { return Address::scalar(register.index()) };
        pending.entry(register.index()).insert_entry((self.function.frame.scratch(1), last_use)).get().0
    }
}
