//! Appends instructions to a block.

use oclair_ir::{BinaryOp, Builtin, Comparison, Rounding, Scalar, ValueType};

use super::{Access, Action, BlockId, Body, Instruction, Op, Origin, Value, bytes_of};

pub struct Builder<'a> {
    pub body: &'a mut Body,
    pub block: BlockId,
    pub origin: Origin,
}

impl Builder<'_> {
    pub fn emit(&mut self, op: Op, operands: &[Value], ty: ValueType) -> Value {
        let value = self.body.instructions.push(Instruction {
            op,
            operands: operands.into(),
            ty,
            origin: self.origin,
        });
        self.body.blocks[self.block].instructions.push(value);
        value
    }

    pub fn long(&mut self, value: i128) -> Value {
        self.body.integer(Scalar::Long, value)
    }

    pub fn uint(&mut self, value: u32) -> Value {
        self.body.integer(Scalar::UInt, value.into())
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), &[a, b], self.body[a].ty)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(comparison), &[a, b], ValueType::BOOL)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(Op::Select, &[condition, then, otherwise], self.body[then].ty)
    }

    pub fn convert(&mut self, value: Value, to: impl Into<ValueType>) -> Value {
        self.emit(Op::Convert(Rounding::Zero, false), &[value], to.into())
    }

    pub fn builtin(&mut self, builtin: Builtin, operands: &[Value], ty: impl Into<ValueType>) -> Value {
        self.emit(Op::Builtin(builtin, None), operands, ty.into())
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: i64) -> Value {
        self.emit(Op::Index(stride), &[pointer, index], ValueType::Pointer)
    }

    pub fn access(
        &mut self,
        action: Action,
        bytes: u64,
        align: u32,
        operands: &[Value],
        ty: ValueType,
    ) -> Value {
        // No type of OpenCL C needs more, and no buffer is sure to have more.
        let align = align.min(128);
        self.emit(
            Op::Access(Access { action, bytes, align, is_volatile: false, targets: [None; 2] }),
            operands,
            ty,
        )
    }

    pub fn load(&mut self, pointer: Value, align: u32, ty: ValueType) -> Value {
        self.access(Action::Load, bytes_of(ty), align, &[pointer], ty)
    }

    pub fn store(&mut self, pointer: Value, value: Value, align: u32) -> Value {
        self.access(Action::Store, bytes_of(self.body[value].ty), align, &[pointer, value], ValueType::Void)
    }

    /// Ends the block.
    pub fn leave(&mut self, selector: Option<Value>, successors: &[BlockId]) {
        let block = &mut self.body.blocks[self.block];
        (block.selector, block.successors, block.origin) = (selector, successors.into(), self.origin);
    }
}
