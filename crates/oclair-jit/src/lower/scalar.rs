//! Instructions on scalar registers, which stay in memory.

use oclair_mir::scalar::{Primitive, ScalarFunction};

use super::Lowerer;
use crate::abi::{Address, SCALAR_BYTES, Temporary::A};
use crate::bytecode::{Definition, Op, Register};
use crate::lir::{Comparison, Condition, Instruction, Label, Width};

pub(super) fn is_zero(address: Address) -> Condition {
    Condition::Compare(Comparison::Equal, Width::Wide, address.into(), 0.into())
}

impl Lowerer<'_> {
    /// Jumps to `side_exit`, with nothing changed, if the interpreter must run the instruction.
    pub(super) fn scalar(&mut self, pc: usize, side_exit: Label) {
        match &self.program.instructions[pc].op {
            Op::Access(access) => self.uniform_access(access, side_exit),
            Op::Compute { computation, operands, .. } if self.is_fused_with_check(pc) => {
                let operands = [0, 1].map(|position| self.read(operands[position].index()));
                self.jump_if(
                    Condition::Computed { comparison: *computation, operands, result: None },
                    side_exit,
                );
            }
            Op::Check(_) if pc > 0 && self.is_fused_with_check(pc - 1) => {}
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

    /// Whether this is a uniform test for overflow that only the next instruction checks. The two become one
    /// branch on the processor's flags.
    pub(super) fn is_fused_with_check(&self, pc: usize) -> bool {
        use Primitive::{AddOverflows, MulOverflows, SignedLess, SubOverflows};
        let [test, check, ..] = &self.program.instructions[pc..] else { return false };
        let (Op::Compute { computation, result, .. }, &Op::Check(condition @ Register::Scalar(_))) =
            (&test.op, &check.op)
        else {
            return false;
        };
        matches!(
            computation.function,
            ScalarFunction::Primitive(AddOverflows | SubOverflows | MulOverflows | SignedLess, _)
        ) && result.register == condition
            && result.last_use <= check.time
            && !check.starts_block
            && !check.is_varying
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
