//! Appends instructions to a function of the IR.

use oclair_ir::{
    BinaryOp, Block, BlockId, Builtin, Comparison, Function, Instruction, Op, Rounding, Scalar, Span,
    Terminator, TypeId, UnaryOp, Value, ValueType, Variable, VariableId, eval,
};
use smallvec::{SmallVec, smallvec};

use crate::error::{Result, ensure, invalid};
use crate::reader::types::{differ_only_in_sign, with_sign};

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    /// Where new instructions come from.
    pub span: Span,
}

/// The alignment that is left after moving by `offset` bytes.
pub fn align_after(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

/// A type of another scalar, with the same width.
pub fn with_scalar(ty: ValueType, scalar: Scalar) -> ValueType {
    ValueType::Numeric(scalar, ty.width())
}

impl Builder {
    /// Starts the entry block.
    pub fn new(function: Function) -> Self {
        let mut builder = Self { span: function.span, function, block: Function::ENTRY };
        builder.add_block();
        builder
    }

    pub fn add_block(&mut self) -> BlockId {
        let block = Block { instructions: Vec::new(), terminator: Terminator::Unreachable, span: self.span };
        self.function.blocks.push(block)
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        let block = &mut self.function.blocks[self.block];
        (block.terminator, block.span) = (terminator, self.span);
    }

    /// Ends the block with a branch to two new ones.
    pub fn branch(&mut self, condition: Value) -> [BlockId; 2] {
        let [then, otherwise] = [(); 2].map(|()| self.add_block());
        self.terminate(Terminator::Branch { condition, then, otherwise });
        [then, otherwise]
    }

    pub fn emit(&mut self, op: Op, ty: ValueType) -> Value {
        let value = self.function.instructions.push(Instruction { op, ty, span: self.span });
        self.function.blocks[self.block].instructions.push(value);
        value
    }

    pub fn effect(&mut self, op: Op) {
        self.emit(op, ValueType::Void);
    }

    pub fn ty(&self, value: Value) -> ValueType {
        self.function.instructions[value].ty
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.function.instructions[value].op
    }

    pub fn temporary(&mut self, ty: TypeId, align: u64) -> VariableId {
        self.function.variables.push(Variable {
            name: String::new(),
            ty,
            is_parameter: false,
            is_reference: false,
            span: self.span,
            scope: self.span,
            align,
            lifetime: None,
        })
    }

    pub fn address(&mut self, variable: VariableId) -> Value {
        self.emit(Op::VariableAddress(variable), ValueType::Pointer)
    }

    pub fn get(&mut self, variable: VariableId, ty: impl Into<ValueType>) -> Value {
        let pointer = self.address(variable);
        self.emit(Op::Load { pointer, align: 1, volatile: false }, ty.into())
    }

    pub fn set(&mut self, variable: VariableId, value: Value) {
        let pointer = self.address(variable);
        self.effect(Op::Store { pointer, value, align: 1 });
    }

    pub fn constant(&mut self, bits: u64, ty: impl Into<ValueType>) -> Value {
        self.emit(Op::Constant(bits), ty.into())
    }

    pub fn uint(&mut self, value: u32) -> Value {
        self.constant(value.into(), Scalar::UInt)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = *self.op(value) { Some(bits) } else { None }
    }

    pub fn builtin(&mut self, builtin: Builtin, operands: &[Value], ty: impl Into<ValueType>) -> Value {
        self.emit(Op::Builtin(builtin, operands.into()), ty.into())
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.emit(Op::Unary(UnaryOp::Not, a), self.ty(a))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, a, b), self.ty(a))
    }

    pub fn binary_with(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.constant(bits, self.ty(a));
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(comparison, a, b), with_scalar(self.ty(a), Scalar::Bool))
    }

    pub fn compare_with(&mut self, comparison: Comparison, a: Value, bits: u64) -> Value {
        let b = self.constant(bits, self.ty(a));
        self.compare(comparison, a, b)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(Op::Select { condition, then, otherwise }, self.ty(then))
    }

    /// Converts as a cast does.
    pub fn cast(&mut self, value: Value, to: impl Into<ValueType>) -> Value {
        let (from, to) = (self.ty(value), to.into());
        match (from, to, self.op(value)) {
            _ if from == to => value,
            (ValueType::Numeric(from, _), ValueType::Numeric(scalar, _), &Op::Constant(bits))
                if from.is_integer() && scalar.is_integer() =>
            {
                self.constant(eval::convert(from, scalar, Rounding::Zero, false, bits), to)
            }
            (.., &Op::Convert { value: original, saturate: false, .. })
                if self.ty(original) == to && differ_only_in_sign(from, to) =>
            {
                original
            }
            _ => {
                let rounding = to.scalar().map_or(Rounding::Zero, Rounding::of_cast_to);
                self.emit(Op::Convert { value, rounding, saturate: false }, to)
            }
        }
    }

    /// A value as a type that SPIR-V does not tell from its own.
    pub fn coerce(&mut self, value: Value, to: impl Into<ValueType>) -> Result<Value> {
        let (from, to) = (self.ty(value), to.into());
        let [found, expected] = [from, to].map(|ty| with_sign(ty, false));
        ensure!(found == expected, "an operand is a `{found}` where a `{expected}` belongs");
        Ok(self.cast(value, to))
    }

    pub fn resigned(&mut self, value: Value, is_signed: bool) -> Value {
        self.cast(value, with_sign(self.ty(value), is_signed))
    }

    pub fn swizzle(&mut self, vector: Value, picks: &[u8]) -> Result<Value> {
        let ty = self.ty(vector);
        let scalar = ty.scalar().filter(|_| picks.iter().all(|&pick| pick < ty.width()));
        let Some(scalar) = scalar else {
            return Err(invalid!("a `{ty}` lacks one of the components {picks:?}"));
        };
        Ok(match (self.op(vector), picks) {
            _ if picks.iter().copied().eq(0..ty.width()) => vector,
            (Op::Compose(parts), &[pick]) if parts.len() == ty.width().into() => parts[usize::from(pick)],
            _ => self.emit(Op::Swizzle(vector, picks.into()), ValueType::Numeric(scalar, picks.len() as u8)),
        })
    }

    pub fn components(&mut self, vector: Value) -> Result<SmallVec<[Value; 4]>> {
        (0..self.ty(vector).width().max(1)).map(|pick| self.swizzle(vector, &[pick])).collect()
    }

    /// A scalar as a vector, and a vector as it is.
    pub fn splat(&mut self, value: Value, width: u8) -> Result<Value> {
        let picks: SmallVec<[u8; 16]> = smallvec![0; width.into()];
        if self.ty(value).width() == 1 { self.swizzle(value, &picks) } else { Ok(value) }
    }

    pub fn compose(&mut self, parts: &[Value], ty: ValueType) -> Result<Value> {
        let width: usize = parts.iter().map(|&part| usize::from(self.ty(part).width())).sum();
        let Some(scalar) = ty.scalar().filter(|_| width == ty.width().into()) else {
            return Err(invalid!("{width} components do not make a `{ty}`"));
        };
        let parts = parts.iter().map(|&part| self.coerce(part, with_scalar(self.ty(part), scalar)));
        let parts: SmallVec<_> = parts.collect::<Result<_>>()?;
        Ok(if let [only] = parts[..] { only } else { self.emit(Op::Compose(parts), ty) })
    }

    pub fn member(&mut self, pointer: Value, offset: u64) -> Value {
        self.emit(Op::Member(pointer, offset), ValueType::Pointer)
    }

    pub fn index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        self.emit(Op::Index { pointer, index, stride: stride as i64 }, ValueType::Pointer)
    }

    /// `then` unless a `uint` is zero. A constant chooses at once.
    pub fn choose(&mut self, flag: Value, then: Value, otherwise: Value) -> Value {
        match self.as_constant(flag) {
            Some(0) => otherwise,
            Some(_) => then,
            None => {
                let is_set = self.compare_with(Comparison::Ne, flag, 0);
                self.select(is_set, then, otherwise)
            }
        }
    }

    /// What a table has for the masked bits of a `uint`. A constant gives a constant, which the checkers need.
    pub fn look_up(&mut self, key: Value, mask: u32, table: &[(u32, u32)], otherwise: u32) -> Value {
        if let Some(bits) = self.as_constant(key) {
            let row = table.iter().find(|row| row.0 == bits as u32 & mask);
            return self.uint(row.map_or(otherwise, |row| row.1));
        }
        let (key, otherwise) = (self.binary_with(BinaryOp::And, key, mask.into()), self.uint(otherwise));
        table.iter().fold(otherwise, |otherwise, &(case, result)| {
            let (matches, result) = (self.compare_with(Comparison::Eq, key, case.into()), self.uint(result));
            self.select(matches, result, otherwise)
        })
    }
}
