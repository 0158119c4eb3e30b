//! Bytecode to LIR: decides which instructions are compiled, fuses those on lanes, and adds the bounds checks and
//! side exits. Of the target it asks only the width of a vector and what it can compute.

mod access;
mod control;
mod fusion;
mod scalar;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use crate::abi::{Address, Base};
use crate::bytecode::{Op, Program};
use crate::frame::FrameLayout;
use crate::lir::{AluOp, Condition, Function, Instruction, Label, Operand, SideExit, Width};
use crate::target::Target;

pub fn lower(program: &Program<'_>, target: &Target) -> Function {
    let may_diverge =
        program.instructions.iter().any(|it| matches!(it.op, Op::Branch { .. }) && it.is_varying);
    let function = Function {
        hot: Vec::new(),
        cold: Vec::new(),
        // The first labels are those of the instructions. Those inside a vector loop are never placed.
        labels: program.instructions.len(),
        entries: Vec::new(),
        exits: Vec::new(),
        active: Address::new(Base::State, program.state.active),
        frame: FrameLayout::new(program.accesses, target.vector_lanes),
    };
    let mut lowerer = Lowerer { program, target, function, may_diverge, pending_scalars: None };
    lowerer.lower_all();
    lowerer.function.frame.reserve_scratch();
    lowerer.function
}

struct Lowerer<'a> {
    program: &'a Program<'a>,
    target: &'a Target,
    function: Function,
    /// Whether the program has a divergent branch, so that lanes may be waiting.
    may_diverge: bool,
    /// While a loop is fused: where the new values of scalar registers wait for its end, and their last uses.
    pending_scalars: Option<FxHashMap<u32, (Address, u32)>>,
}

/// How an instruction is compiled, if it is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InstructionClass {
    Interpreted,
    Control,
    Scalar,
    Vector,
}

impl Lowerer<'_> {
    fn lower_all(&mut self) {
        let (mut pc, mut is_reached) = (self.program.start, false);
        while let Some(instruction) = self.program.instructions.get(pc) {
            self.place(Label(pc));
            let (class, mut next) = (self.classify(pc), pc + 1);
            match class {
                InstructionClass::Interpreted if is_reached || instruction.starts_block => {
                    self.exit_here(SideExit::Interpret(pc), None)
                }
                InstructionClass::Interpreted => {}
                InstructionClass::Control => self.control(pc),
                InstructionClass::Scalar => {
                    let side_exit = self.side_exit(SideExit::Interpret(pc));
                    self.scalar(pc, side_exit);
                    next += usize::from(self.is_fused_with_check(pc));
                }
                InstructionClass::Vector => next = self.fuse_from(pc),
            }
            is_reached = class != InstructionClass::Interpreted;
            self.function.entries.extend(is_reached.then_some((pc, Label(pc))));
            pc = next;
        }
    }

    fn classify(&self, pc: usize) -> InstructionClass {
        let instruction = &self.program.instructions[pc];
        match &instruction.op {
            Op::Opaque => InstructionClass::Interpreted,
            Op::Jump(_) | Op::BackEdge(_) | Op::Branch { .. } | Op::CompareAndBranch { .. } => {
                InstructionClass::Control
            }
            Op::Compute { computation, .. }
                if !(self.target.can_compute)(computation.function, instruction.is_varying) =>
            {
                InstructionClass::Interpreted
            }
            Op::Access(access) if !self.can_compile(access, instruction.is_varying) => {
                InstructionClass::Interpreted
            }
            Op::Splat { .. } => InstructionClass::Vector,
            _ if instruction.is_varying => InstructionClass::Vector,
            _ => InstructionClass::Scalar,
        }
    }

    fn push(&mut self, instruction: Instruction) {
        self.function.hot.push(instruction);
    }

    fn new_label(&mut self) -> Label {
        self.function.labels += 1;
        Label(self.function.labels - 1)
    }

    fn place(&mut self, label: Label) {
        self.push(Instruction::Label(label));
    }

    fn alu(&mut self, op: AluOp, width: Width, to: impl Into<Operand>, operand: impl Into<Operand>) {
        self.push(Instruction::Alu { op, width, to: to.into(), operand: operand.into() });
    }

    fn jump_if(&mut self, condition: Condition, target: Label) {
        self.push(Instruction::Branch { condition, when: true, target });
    }

    fn jump_unless(&mut self, condition: Condition, target: Label) {
        self.push(Instruction::Branch { condition, when: false, target });
    }

    /// Adds a rare path, which must end with a jump or an exit, and gives its label.
    fn cold(&mut self, add: impl FnOnce(&mut Self)) -> Label {
        let (label, start) = (self.new_label(), self.function.hot.len());
        self.place(label);
        add(self);
        self.function.cold.extend(self.function.hot.drain(start..));
        label
    }

    fn exit_here(&mut self, exit: SideExit, resume: Option<Label>) {
        self.push(Instruction::Exit(self.function.exits.len()));
        self.function.exits.push((exit, resume));
    }

    /// A place to jump to in order to leave for good.
    fn side_exit(&mut self, exit: SideExit) -> Label {
        self.cold(|this| this.exit_here(exit, None))
    }
}
