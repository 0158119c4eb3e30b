//! Loop fusion: consecutive instructions on lanes become one [`VectorLoop`].
//!
//! The result has three parts. The preheader does all that is the same for every vector, into scratch slots. The loop
//! does the rest. The epilogue copies the scratch slots that are still needed to their registers.
//!
//! Until a vector has passed its last check, nothing of it is written. So the interpreter can take over all the
//! instructions during the preheader, and the vectors that are left during the loop.

use std::ops::Range;

use oclair_mir::scalar::{Primitive, ScalarFunction, ValueKind};

use super::scalar::is_zero;
use super::{InstructionClass, Lowerer};
use crate::abi::{Address, LINE_BYTES};
use crate::bytecode::{Computation, Definition, Op, Register};
use crate::lir::{
    Condition, Expression, Instruction, Label, MaskOp, SideExit, Statement, Value, VectorLoop, VectorPlace,
    Width,
};

/// The processor overlaps the iterations of a short loop, which hides the latency of each one's operations.
pub(super) const MAX_OPERATIONS: usize = 32;

pub(super) struct LoopBuilder<'l, 'a> {
    pub lowerer: &'l mut Lowerer<'a>,
    /// Where the preheader leaves all the instructions to the interpreter.
    pub preheader_exit: Label,
    pub body: Vec<Statement>,
    values: usize,
    /// The latest value of each register that has been written.
    written: Vec<(Definition, Content)>,
}

#[derive(Clone, Copy)]
enum Content {
    /// The loop computes it.
    PerVector(Value),
    /// A splat or a whole mask, which the preheader has put here.
    Invariant(Address),
}

impl Lowerer<'_> {
    /// Lowers as many instructions as can share a loop, and gives the position after them.
    pub(super) fn fuse_from(&mut self, start: usize) -> usize {
        let end = self.end_of_loop(start);
        let preheader_exit = self.side_exit(SideExit::Interpret(start));
        self.pending_scalars = Some(Default::default());
        let mut builder =
            LoopBuilder { lowerer: self, preheader_exit, body: Vec::new(), values: 0, written: Vec::new() };
        (start..end).for_each(|pc| builder.instruction(pc));
        builder.finish(start..end);
        self.function.frame.free_scratch();
        end
    }

    fn end_of_loop(&self, start: usize) -> usize {
        let (mut end, mut operations, mut has_written, mut is_in_lockstep) = (start, 0, false, false);
        for (pc, instruction) in self.program.instructions.iter().enumerate().skip(start) {
            let class = self.classify(pc);
            let access = if let Op::Access(access) = &instruction.op { Some(access) } else { None };
            let writes = access.is_some_and(|access| access.writes());
            if !matches!(class, InstructionClass::Scalar | InstructionClass::Vector)
                || instruction.starts_block && pc > start
                || operations == MAX_OPERATIONS
                || has_written && matches!(instruction.op, Op::Access(_) | Op::Check(_))
                || writes && (class == InstructionClass::Scalar || is_in_lockstep)
            {
                break;
            }
            has_written |= writes;
            // Code that counts on a warp's lanes to run in lockstep says `volatile`, and gets that.
            is_in_lockstep |= access.is_some_and(|access| access.is_volatile);
            operations += usize::from(instruction.is_varying);
            end = if class == InstructionClass::Vector { pc + 1 } else { end };
        }
        end
    }
}

impl LoopBuilder<'_, '_> {
    fn instruction(&mut self, pc: usize) {
        let (definition, content) = match self.lowerer.program.instructions[pc].op {
            _ if self.lowerer.classify(pc) == InstructionClass::Scalar => {
                return self.lowerer.scalar(pc, self.preheader_exit);
            }
            Op::Compute { computation, ref operands, result } => {
                (result, self.compute(computation, operands))
            }
            Op::Splat { from, to } => {
                (to, Content::Invariant(self.splat(kind_of(to.register), self.lowerer.read(from))))
            }
            Op::Copy { from, to, is_masked } => {
                let keeps_inactive = is_masked || matches!(to.register, Register::Mask(_));
                (to, self.copy(from, keeps_inactive.then_some(to.register)))
            }
            Op::Check(condition) => return self.exit_if(condition),
            Op::Access(ref access) => return self.access(access),
            ref op => unreachable!("{op:?} cannot be in a loop"),
        };
        self.write(definition, content);
    }

    pub fn new_value(&mut self) -> Value {
        self.values += 1;
        Value(self.values - 1)
    }

    pub fn define(&mut self, expression: Expression) -> Value {
        let value = self.new_value();
        self.body.push(Statement::Define(value, expression));
        value
    }

    pub fn apply(&mut self, primitive: Primitive, kind: ValueKind, operands: &[Value]) -> Value {
        let computation = Computation { function: primitive.at(kind), constant_shift: None };
        self.define(Expression::Compute(computation, operands.into()))
    }

    /// On 32 bits.
    pub fn apply_with_constant(&mut self, primitive: Primitive, a: Value, constant: u32) -> Value {
        let computation =
            Computation { function: primitive.at(ValueKind::Bits32), constant_shift: Some(constant as u8) };
        let operands = [a, self.define(Expression::Constant(constant))];
        self.define(Expression::Compute(computation, operands[..].into()))
    }

    fn compute(&mut self, computation: Computation, operands: &[Register]) -> Content {
        let masks: Option<Vec<_>> = operands.iter().map(|&operand| self.whole_mask(operand)).collect();
        let (op, a, b) = match (computation.function, masks.as_deref()) {
            (ScalarFunction::Primitive(Primitive::And, _), Some(&[a, b])) => (MaskOp::And, a, b),
            (ScalarFunction::Primitive(Primitive::Or, _), Some(&[a, b])) => (MaskOp::Or, a, b),
            (ScalarFunction::Primitive(Primitive::Xor, _), Some(&[a, b])) => (MaskOp::Xor, a, b),
            (ScalarFunction::Primitive(Primitive::Select, _), Some(&[condition, a, b])) => {
                return self.select_masks(condition, a, b);
            }
            _ => {
                let operands = operands.iter().map(|&operand| self.read(operand)).collect();
                return Content::PerVector(self.define(Expression::Compute(computation, operands)));
            }
        };
        Content::Invariant(self.combine_masks(op, a, b))
    }

    /// `old` is for the inactive lanes, if those matter.
    fn copy(&mut self, new: Register, old: Option<Register>) -> Content {
        let active = self.lowerer.function.active;
        if let (Some(new), Some(old)) = (self.whole_mask(new), old.and_then(|old| self.whole_mask(old))) {
            return self.select_masks(active, new, old);
        }
        let new = self.read(new);
        let Some(old) = old else { return Content::PerVector(new) };
        let operands = [self.define(Expression::Read(VectorPlace::Mask(active))), new, self.read(old)];
        Content::PerVector(self.apply(Primitive::Select, kind_of(old), &operands))
    }

    fn select_masks(&mut self, condition: Address, then: Address, otherwise: Address) -> Content {
        let [then, otherwise] = [(MaskOp::And, then), (MaskOp::AndNot, otherwise)]
            .map(|(op, it)| self.combine_masks(op, condition, it));
        Content::Invariant(self.combine_masks(MaskOp::Or, then, otherwise))
    }

    fn combine_masks(&mut self, op: MaskOp, a: Address, b: Address) -> Address {
        let result = self.lowerer.function.frame.scratch(1);
        self.lowerer.push(Instruction::CombineMasks { op, operands: [a, b], result });
        result
    }

    /// Has the preheader fill a slot with copies of the scalar at an address.
    pub fn splat(&mut self, kind: ValueKind, from: Address) -> Address {
        let to = self.lowerer.function.frame.scratch(1);
        self.lowerer.push(Instruction::Splat { kind, from, to });
        to
    }

    fn latest(&self, register: Register) -> Option<usize> {
        let place = |it: Register| (it.index(), matches!(it, Register::Mask(_)));
        self.written.iter().position(|(it, _)| place(it.register) == place(register))
    }

    fn write(&mut self, definition: Definition, content: Content) {
        if let Some(position) = self.latest(definition.register) {
            self.written.remove(position);
        }
        self.written.push((definition, content));
    }

    pub fn write_value(&mut self, definition: Definition, value: Value) {
        self.write(definition, Content::PerVector(value));
    }

    /// Where a mask is, if it is known for every vector before the loop.
    fn whole_mask(&self, register: Register) -> Option<Address> {
        let Register::Mask(index) = register else { return None };
        match self.latest(register).map(|position| self.written[position].1) {
            Some(Content::PerVector(_)) => None,
            Some(Content::Invariant(address)) => Some(address),
            None => Some(Address::mask(index)),
        }
    }

    /// The current vector's lanes of a register. A scalar one must have 32 bits.
    pub fn read(&mut self, register: Register) -> Value {
        let place = match (register, self.latest(register).map(|position| self.written[position].1)) {
            (Register::Scalar(index), _) => {
                VectorPlace::Splat(self.splat(ValueKind::Bits32, self.lowerer.read(index)))
            }
            (_, Some(Content::PerVector(value))) => return value,
            (Register::Mask(_), Some(Content::Invariant(slot))) => VectorPlace::Mask(slot),
            (_, Some(Content::Invariant(slot))) => VectorPlace::Splat(slot),
            (_, None) => home_of(register),
        };
        self.define(Expression::Read(place))
    }

    /// Leaves it to the interpreter if a condition holds in an active lane.
    pub fn exit_if(&mut self, condition: Register) {
        if let Register::Scalar(index) = condition {
            self.lowerer.jump_unless(is_zero(self.lowerer.read(index)), self.preheader_exit);
        } else if let Some(mask) = self.whole_mask(condition) {
            self.lowerer.jump_if(Condition::AnyActive(mask), self.preheader_exit);
        } else {
            let holds = self.read(condition);
            self.body.push(Statement::ExitIf(holds));
        }
    }

    fn finish(self, positions: Range<usize>) {
        let Self { lowerer, body, values, mut written, .. } = self;
        let now = lowerer.program.instructions[positions.end - 1].time;
        written.retain(|(it, _)| it.last_use > now);
        let (registers, outputs): (Vec<_>, Vec<_>) = (written.iter())
            .filter_map(|&(Definition { register, .. }, content)| match content {
                Content::PerVector(value) => Some((register, (home_of(register), value))),
                Content::Invariant(_) => None,
            })
            .unzip();
        if !outputs.is_empty() || body.iter().any(|it| !matches!(it, Statement::Define(..))) {
            let epilogue = lowerer.new_label();
            let side_exit =
                lowerer.cold(|it| it.exit_here(SideExit::FinishLoop(positions, registers), Some(epilogue)));
            lowerer.push(Instruction::Loop(VectorLoop { body, values, outputs, side_exit }));
            lowerer.place(epilogue);
        }
        for (Definition { register, .. }, content) in written {
            let Content::Invariant(from) = content else { continue };
            lowerer.push(match register {
                Register::Mask(index) => Instruction::CopyMask { from, to: Address::mask(index) },
                _ => {
                    let bytes = LINE_BYTES * Width::of(kind_of(register)).words();
                    Instruction::Fill { from, to: Address::line(register.index()), bytes }
                }
            });
        }
        for (scalar, (slot, last_use)) in lowerer.pending_scalars.take().unwrap_or_default() {
            if last_use > now {
                lowerer.copy_scalar(slot, Address::scalar(scalar));
            }
        }
    }
}

/// The kind of a register that has lanes.
fn kind_of(register: Register) -> ValueKind {
    match register {
        Register::Lanes(kind, _) | Register::Splat(kind, _) => kind,
        Register::Mask(_) => ValueKind::Bool,
        Register::Scalar(_) => unreachable!("a scalar register has no lanes"),
    }
}

/// Where the interpreter keeps a register that has lanes.
fn home_of(register: Register) -> VectorPlace {
    match register {
        Register::Mask(index) => VectorPlace::Mask(Address::mask(index)),
        Register::Splat(_, line) => VectorPlace::Splat(Address::line(line)),
        _ => VectorPlace::Lanes(Width::of(kind_of(register)), Address::line(register.index())),
    }
}
