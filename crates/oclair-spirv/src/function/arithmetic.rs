//! Arithmetic, comparisons and conversions.

use oclair_ir::{
    self as ir, BinaryOp, BitFn, Builtin, Comparison, GeometricFn, IntegerFn, MathFn, RelationalFn, Rounding,
    Scalar, UnaryOp, Value, ValueType,
};
use spirv::{Decoration, FPRoundingMode, Op};

use super::{Body, Operation};
use crate::builder::with_scalar;
use crate::error::{Result, ensure, invalid};
use crate::reader::types::with_sign;

pub fn rounding(mode: u32) -> Result<Rounding> {
    Ok(match FPRoundingMode::from_u32(mode).ok_or_else(|| invalid!("there is no rounding mode {mode}"))? {
        FPRoundingMode::RTE => Rounding::Even,
        FPRoundingMode::RTZ => Rounding::Zero,
        FPRoundingMode::RTP => Rounding::Up,
        FPRoundingMode::RTN => Rounding::Down,
    })
}

impl Body<'_, '_> {
    pub(super) fn integer_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        // The IR checks signed arithmetic for overflow. After an optimiser, an overflow may never be looked at.
        let must_not_wrap =
            !self.is_optimised && self.reader.index.has(operation.id, Decoration::NoSignedWrap);
        let (op, is_signed) = match operation.op {
            Op::IAdd => (BinaryOp::Add, must_not_wrap),
            Op::ISub => (BinaryOp::Sub, must_not_wrap),
            Op::IMul => (BinaryOp::Mul, must_not_wrap),
            Op::UDiv | Op::SDiv => (BinaryOp::Div, operation.op == Op::SDiv),
            Op::UMod | Op::SRem | Op::SMod => (BinaryOp::Rem, operation.op != Op::UMod),
            Op::ShiftLeftLogical => (BinaryOp::Shl, false),
            Op::ShiftRightLogical => (BinaryOp::Shr, false),
            Op::ShiftRightArithmetic => (BinaryOp::Shr, true),
            Op::BitwiseAnd => (BinaryOp::And, false),
            Op::BitwiseOr => (BinaryOp::Or, false),
            Op::BitwiseXor => (BinaryOp::Xor, false),
            Op::SNegate | Op::Not => {
                let ty = operation.integer(must_not_wrap)?;
                let [a] = self.all_typed(operation, ty)?;
                let op = if operation.op == Op::Not { UnaryOp::Not } else { UnaryOp::Neg };
                return Ok(self.builder.emit(ir::Op::Unary(op, a), ty));
            }
            _ => return self.bit_operation(operation),
        };
        let ty = operation.integer(is_signed)?;
        let (a, mut b) =
            (self.typed(operation.operand(0)?, ty)?, self.integer(operation.operand(1)?, is_signed)?);
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) && self.builder.ty(b).width() == ty.width() {
            b = self.builder.cast(b, ty);
        }
        let b = self.builder.coerce(b, ty)?;
        let result = self.builder.binary(op, a, b);
        Ok(if operation.op == Op::SMod { self.with_sign_of(result, b) } else { result })
    }

    /// Turns a remainder with the sign of the dividend into one with the sign of the divisor.
    fn with_sign_of(&mut self, remainder: Value, divisor: Value) -> Value {
        let builder = &mut self.builder;
        let [is_negative, should_be] =
            [remainder, divisor].map(|it| builder.compare_with(Comparison::Lt, it, 0));
        let differs = builder.binary(BinaryOp::Xor, is_negative, should_be);
        let is_inexact = builder.compare_with(Comparison::Ne, remainder, 0);
        let (is_wrong, zero) =
            (builder.binary(BinaryOp::And, differs, is_inexact), builder.constant(0, builder.ty(divisor)));
        let step = builder.select(is_wrong, divisor, zero);
        builder.binary(BinaryOp::Add, remainder, step)
    }

    fn bit_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let ty = operation.integer(operation.op == Op::BitFieldSExtract)?;
        let (function, values) = match operation.op {
            Op::BitFieldInsert => (BitFn::BitfieldInsert, 2),
            Op::BitFieldSExtract => (BitFn::BitfieldExtractSigned, 1),
            Op::BitFieldUExtract => (BitFn::BitfieldExtractUnsigned, 1),
            Op::BitReverse => (BitFn::BitReverse, 1),
            _ => {
                let a = self.integer(operation.operand(0)?, false)?;
                let count =
                    self.builder.builtin(Builtin::Integer(IntegerFn::Popcount), &[a], self.builder.ty(a));
                return Ok(self.builder.cast(count, ty));
            }
        };
        let operand = |at| match operation.operand(at)? {
            id if at < values => self.typed(id, ty),
            id => self.integer_as(id, Scalar::UInt),
        };
        let operands = (0..function.arity()).map(operand).collect::<Result<Vec<_>>>()?;
        Ok(self.builder.builtin(Builtin::Bit(function), &operands, ty))
    }

    /// The operations that give a struct of a low and a high part.
    pub(super) fn wide_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let parts = [operation.ty.part(0)?, operation.ty.part(1)?];
        let ty = parts[0].0.value_type();
        let is_pair = ty == parts[1].0.value_type() && ty.scalar().is_some_and(Scalar::is_integer);
        ensure!(is_pair, "the result is not two integers");
        let [a, b] = self.all_typed(operation, ty)?;
        let builder = &mut self.builder;
        let (low, high) = match operation.op {
            Op::IAddCarry => {
                let sum = builder.binary(BinaryOp::Add, a, b);
                (sum, builder.compare(Comparison::Lt, sum, a))
            }
            Op::ISubBorrow => (builder.binary(BinaryOp::Sub, a, b), builder.compare(Comparison::Lt, a, b)),
            _ => {
                let factors = [a, b].map(|it| builder.resigned(it, operation.op == Op::SMulExtended));
                let high =
                    builder.builtin(Builtin::Integer(IntegerFn::MulHi), &factors, builder.ty(factors[0]));
                (builder.binary(BinaryOp::Mul, a, b), high)
            }
        };
        let slot = self.slot(&operation.ty);
        for (value, (_, offset)) in [low, high].into_iter().zip(parts) {
            let (pointer, value) = (self.builder.member(slot, offset), self.builder.cast(value, ty));
            self.builder.effect(ir::Op::Store { pointer, value, align: 1 });
        }
        Ok(slot)
    }

    pub(super) fn integer_dot(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let signs = match operation.op {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::UDot | Op::UDotAccSat => [false, false],
            _ => [true, false],
        };
        let ty = operation.integer(false)?;
        let mut factors = Vec::new();
        for (at, is_signed) in signs.into_iter().enumerate() {
            let mut factor = self.integer(operation.operand(at)?, is_signed)?;
            if self.builder.ty(factor).width() == 1 {
                let bytes = with_sign(ValueType::Numeric(Scalar::UChar, 4), is_signed);
                factor = self.builder.emit(ir::Op::Bitcast(factor), bytes);
            }
            let wide = with_scalar(self.builder.ty(factor), ty.scalar().unwrap_or(Scalar::UInt));
            factors.push(self.builder.cast(factor, wide));
        }
        let products = self.builder.binary(BinaryOp::Mul, factors[0], factors[1]);
        let sum = self.fold(BinaryOp::Add, products)?;
        if matches!(operation.op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let ty = with_sign(ty, signs[0]);
        let terms = [self.builder.coerce(sum, ty)?, self.typed(operation.operand(2)?, ty)?];
        Ok(self.builder.builtin(Builtin::Integer(IntegerFn::AddSat), &terms, ty))
    }

    /// Combines the components of a vector.
    pub(super) fn fold(&mut self, op: BinaryOp, vector: Value) -> Result<Value> {
        let components = self.builder.components(vector)?;
        Ok(components[1..].iter().fold(components[0], |a, &b| self.builder.binary(op, a, b)))
    }

    pub(super) fn float_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (ty, first) = (operation.float()?, self.float(operation.operand(0)?)?);
        if operation.op == Op::Dot {
            let operands: [_; 2] = self.all_typed(operation, self.builder.ty(first))?;
            return Ok(self.builder.builtin(Builtin::Geometric(GeometricFn::Dot), &operands, ty));
        }
        let a = self.builder.coerce(first, ty)?;
        if operation.op == Op::FNegate {
            return Ok(self.builder.emit(ir::Op::Unary(UnaryOp::Neg, a), ty));
        }
        let b = self.float(operation.operand(1)?)?;
        let b = if operation.op == Op::VectorTimesScalar { self.builder.splat(b, ty.width())? } else { b };
        let b = self.builder.coerce(b, ty)?;
        let op = match operation.op {
            Op::FAdd => BinaryOp::Add,
            Op::FSub => BinaryOp::Sub,
            Op::FDiv => BinaryOp::Div,
            Op::FMul | Op::VectorTimesScalar => BinaryOp::Mul,
            Op::FmaKHR => {
                let c = self.typed(operation.operand(2)?, ty)?;
                return Ok(self.builder.builtin(Builtin::Math(MathFn::Fma), &[a, b, c], ty));
            }
            _ => {
                let remainder = self.builder.builtin(Builtin::Math(MathFn::Fmod), &[a, b], ty);
                return Ok(if operation.op == Op::FMod {
                    self.with_sign_of(remainder, b)
                } else {
                    remainder
                });
            }
        };
        let result = self.builder.binary(op, a, b);
        self.builder
            .function
            .hints
            .uncontracted
            .extend(self.reader.index.forbids_contraction.then_some(result));
        Ok(result)
    }

    pub(super) fn logical(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let a = self.value(operation.operand(0)?)?;
        let ty = self.builder.ty(a);
        ensure!(ty.scalar() == Some(Scalar::Bool), "an operand is a `{ty}` where a `bool` belongs");
        let op = match operation.op {
            Op::Any => return self.fold(BinaryOp::Or, a),
            Op::All => return self.fold(BinaryOp::And, a),
            Op::LogicalNot => return Ok(self.builder.not(a)),
            Op::LogicalOr => BinaryOp::Or,
            Op::LogicalAnd => BinaryOp::And,
            _ => BinaryOp::Xor,
        };
        let b = self.typed(operation.operand(1)?, ty)?;
        let result = self.builder.binary(op, a, b);
        Ok(if operation.op == Op::LogicalEqual { self.builder.not(result) } else { result })
    }

    pub(super) fn compare_integers(&mut self, operation: &Operation<'_>) -> Result<Value> {
        use Op::*;
        let comparison = match operation.op {
            IEqual => Comparison::Eq,
            INotEqual => Comparison::Ne,
            UGreaterThan | SGreaterThan => Comparison::Gt,
            UGreaterThanEqual | SGreaterThanEqual => Comparison::Ge,
            ULessThan | SLessThan => Comparison::Lt,
            _ => Comparison::Le,
        };
        let is_signed = matches!(operation.op, SGreaterThan | SGreaterThanEqual | SLessThan | SLessThanEqual);
        let a = self.integer(operation.operand(0)?, is_signed)?;
        let b = self.typed(operation.operand(1)?, self.builder.ty(a))?;
        Ok(self.builder.compare(comparison, a, b))
    }

    pub(super) fn test_floats(&mut self, operation: &Operation<'_>) -> Result<Value> {
        use Op::*;
        enum Test {
            Operator(Comparison),
            Function(RelationalFn),
        }
        let (test, is_inverted) = match operation.op {
            FOrdEqual => (Test::Operator(Comparison::Eq), false),
            FUnordNotEqual => (Test::Operator(Comparison::Ne), false),
            FOrdLessThan | FUnordGreaterThanEqual => {
                (Test::Operator(Comparison::Lt), operation.op != FOrdLessThan)
            }
            FOrdGreaterThan | FUnordLessThanEqual => {
                (Test::Operator(Comparison::Gt), operation.op != FOrdGreaterThan)
            }
            FOrdLessThanEqual | FUnordGreaterThan => {
                (Test::Operator(Comparison::Le), operation.op == FUnordGreaterThan)
            }
            FOrdGreaterThanEqual | FUnordLessThan => {
                (Test::Operator(Comparison::Ge), operation.op == FUnordLessThan)
            }
            FOrdNotEqual | LessOrGreater | FUnordEqual => {
                (Test::Function(RelationalFn::Islessgreater), operation.op == FUnordEqual)
            }
            Ordered => (Test::Function(RelationalFn::Isordered), false),
            Unordered => (Test::Function(RelationalFn::Isunordered), false),
            IsNan => (Test::Function(RelationalFn::Isnan), false),
            IsInf => (Test::Function(RelationalFn::Isinf), false),
            IsFinite => (Test::Function(RelationalFn::Isfinite), false),
            IsNormal => (Test::Function(RelationalFn::Isnormal), false),
            _ => (Test::Function(RelationalFn::Signbit), false),
        };
        let a = self.float(operation.operand(0)?)?;
        let ty = self.builder.ty(a);
        let holds = match test {
            Test::Operator(comparison) => {
                let b = self.typed(operation.operand(1)?, ty)?;
                self.builder.compare(comparison, a, b)
            }
            Test::Function(function) => {
                let b = (function.arity() == 2).then(|| self.typed(operation.operand(1)?, ty)).transpose()?;
                let mask = ty.scalar().filter(|_| ty.width() > 1).map_or(Scalar::Int, Scalar::to_signed);
                let operands = Vec::from_iter([a].into_iter().chain(b));
                let mask =
                    self.builder.builtin(Builtin::Relational(function), &operands, with_scalar(ty, mask));
                self.builder.compare_with(Comparison::Ne, mask, 0)
            }
        };
        Ok(if is_inverted { self.builder.not(holds) } else { holds })
    }

    pub(super) fn convert(&mut self, operation: &Operation<'_>) -> Result<Value> {
        use Op::*;
        let (op, id, index) = (operation.op, operation.operand(0)?, self.reader.index);
        let is_from_float = matches!(op, ConvertFToU | ConvertFToS | FConvert | QuantizeToF16);
        let is_from_signed = matches!(op, ConvertSToF | SConvert | SatConvertSToU);
        let value = if is_from_float { self.float(id)? } else { self.integer(id, is_from_signed)? };
        let ty = match op {
            ConvertSToF | ConvertUToF | FConvert | QuantizeToF16 => operation.float()?,
            _ => operation.integer(matches!(op, ConvertFToS | SConvert | SatConvertUToS))?,
        };
        ensure!(ty.width() == self.builder.ty(value).width(), "it changes the number of components");
        let scalar = ty.scalar().unwrap_or(Scalar::Int);
        let given = index.decoration(operation.id, Decoration::FPRoundingMode);
        let rounding = given.map_or(Ok(Rounding::of_cast_to(scalar)), rounding)?;
        let saturate = matches!(op, SatConvertSToU | SatConvertUToS)
            || scalar.is_integer() && index.has(operation.id, Decoration::SaturatedConversion);
        Ok(match op {
            QuantizeToF16 => {
                let half = self.builder.cast(value, with_scalar(ty, Scalar::Half));
                self.builder.cast(half, ty)
            }
            // This gives the same, and is not checked: an optimiser may convert a number that nothing looks at.
            ConvertFToU | ConvertFToS if self.is_optimised && !saturate => {
                let wide = if scalar.bytes() < 4 { with_scalar(ty, Scalar::Int) } else { ty };
                let clamped = self.builder.emit(ir::Op::Convert { value, rounding, saturate: true }, wide);
                self.builder.cast(clamped, ty)
            }
            _ if given.is_none() && !saturate => self.builder.cast(value, ty),
            _ => self.builder.emit(ir::Op::Convert { value, rounding, saturate }, ty),
        })
    }
}
