//! The instruction set `OpenCL.std`. Most of its instructions are named after built-in functions of the IR.

use oclair_ir::{
    self as ir, Builtin, CommonFn, GeometricFn, IntegerFn, Layout, MathFn, MathOutputFn, RelationalFn,
    Rounding, Scalar, Value, ValueType,
};
use spirv::OpenclStd100Op as StdOp;
use strum::IntoEnumIterator;

use super::arithmetic::rounding;
use super::{Body, Operation};
use crate::builder::with_scalar;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::reader::types::with_sign;

/// The member of a family that has a name.
fn named<F: IntoEnumIterator + ToString>(name: &str) -> Option<F> {
    F::iter().find(|function| function.to_string() == name)
}

impl Body<'_, '_> {
    pub(super) fn opencl_std(&mut self, number: u32, call: &Operation<'_>) -> Result<Option<Value>> {
        use StdOp::*;
        let op = StdOp::from_u32(number)
            .ok_or_else(|| unsupported!("`OpenCL.std` has no instruction {number}"))?;
        let value = match op {
            prefetch => return Ok(None),
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
            | vstorea_halfn_r => return self.vector_store(op, call).map(|()| None),
            vloadn | vload_half | vload_halfn | vloada_halfn => self.vector_load(op, call),
            printf => self.printf(call),
            shuffle | shuffle2 => self.shuffle_by_mask(call, if op == shuffle { 1 } else { 2 }),
            bitselect | select => self.select_by_bits(op, call),
            fclamp => self.common(CommonFn::Clamp, call),
            fmax_common => self.common(CommonFn::Max, call),
            fmin_common => self.common(CommonFn::Min, call),
            _ => self.by_name(&format!("{op:?}"), call),
        };
        value.map(Some)
    }

    fn by_name(&mut self, name: &str, call: &Operation<'_>) -> Result<Value> {
        let unsigned = name.strip_prefix("u_").unwrap_or(name);
        let precise = name.strip_prefix("native_").or(name.strip_prefix("half_"));
        if let Some(function) = named(name) {
            self.maths(function, call)
        } else if let Some(function) = precise.and_then(named) {
            let value = self.maths(function, call)?;
            self.builder.function.hints.called_as.push((value, name.into()));
            Ok(value)
        } else if let Some(function) = named(name.strip_prefix("s_").unwrap_or(unsigned)) {
            self.integer_function(function, name.starts_with("s_"), call)
        } else if let Some(function) = named(name) {
            self.maths_with_output(function, call)
        } else if let Some(function) = named(name) {
            self.common(function, call)
        } else if let Some(function) = named(name) {
            self.geometric(function, call)
        } else {
            Err(unsupported!("the device does not have `{name}`"))
        }
    }

    /// The first operands, with scalars splatted. `types` gives the type of each.
    fn arguments(&mut self, call: &Operation<'_>, types: &[ValueType]) -> Result<Vec<Value>> {
        let argument = |(at, &ty): (usize, &ValueType)| {
            let value = self.value(call.operand(at)?)?;
            let value = if ty.width() > 1 { self.builder.splat(value, ty.width())? } else { value };
            self.builder.coerce(value, ty)
        };
        types.iter().enumerate().map(argument).collect()
    }

    fn apply(
        &mut self,
        builtin: Builtin,
        call: &Operation<'_>,
        types: &[ValueType],
        ty: ValueType,
    ) -> Result<Value> {
        let arguments = self.arguments(call, types)?;
        Ok(self.builder.builtin(builtin, &arguments, ty))
    }

    fn first_float_type(&mut self, call: &Operation<'_>) -> Result<ValueType> {
        let first = self.float(call.operand(0)?)?;
        Ok(self.builder.ty(first))
    }

    fn maths(&mut self, function: MathFn, call: &Operation<'_>) -> Result<Value> {
        let builtin = Builtin::Math(function);
        if function == MathFn::Ilogb {
            let ty = self.first_float_type(call)?;
            return self.apply(builtin, call, &[ty], with_scalar(ty, Scalar::Int));
        }
        let ty = call.float()?;
        match function {
            MathFn::Nan => {
                let code = self.integer(call.operand(0)?, false)?;
                let code = self
                    .builder
                    .cast(code, with_scalar(ty, ty.scalar().map_or(Scalar::UInt, Scalar::to_unsigned)));
                Ok(self.builder.builtin(builtin, &[code], ty))
            }
            MathFn::Ldexp | MathFn::Pown | MathFn::Rootn => {
                self.apply(builtin, call, &[ty, with_scalar(ty, Scalar::Int)], ty)
            }
            _ => self.apply(builtin, call, &[ty; 3][..function.arity()], ty),
        }
    }

    fn maths_with_output(&mut self, function: MathOutputFn, call: &Operation<'_>) -> Result<Value> {
        let (ty, skipped) = (call.float()?, usize::from(function != MathOutputFn::Remquo));
        self.apply(Builtin::MathWithOutput(function), call, &[ty, ty, ValueType::Pointer][skipped..], ty)
    }

    fn common(&mut self, function: CommonFn, call: &Operation<'_>) -> Result<Value> {
        let ty = call.float()?;
        self.apply(Builtin::Common(function), call, &[ty; 3][..function.arity()], ty)
    }

    fn geometric(&mut self, function: GeometricFn, call: &Operation<'_>) -> Result<Value> {
        use GeometricFn::*;
        let ty = self.first_float_type(call)?;
        ensure!(function != Cross || matches!(ty.width(), 3 | 4), "`cross` takes three or four components");
        let is_vector = matches!(function, Cross | Normalize | FastNormalize);
        let result = if is_vector { ty } else { ty.scalar().map_or(ty, ValueType::from) };
        self.apply(Builtin::Geometric(function), call, &[ty; 2][..function.arity()], result)
    }

    fn integer_function(
        &mut self,
        function: IntegerFn,
        is_signed: bool,
        call: &Operation<'_>,
    ) -> Result<Value> {
        let (builtin, ty) = (Builtin::Integer(function), call.integer(is_signed)?);
        let bits = ty.scalar().map_or(0, Scalar::bits);
        match function {
            IntegerFn::Upsample => {
                let high = self.integer(call.operand(0)?, is_signed)?;
                let half = self.builder.ty(high);
                ensure!(
                    half.scalar().map(|it| 2 * it.bits()) == Some(bits),
                    "`upsample` must double the size"
                );
                self.apply(builtin, call, &[half, with_sign(half, false)], ty)
            }
            IntegerFn::Mad24 | IntegerFn::Mul24 if bits != 32 => Err(invalid!("`{function}` takes 32 bits")),
            IntegerFn::Abs | IntegerFn::AbsDiff => {
                self.apply(builtin, call, &[ty; 2][..function.arity()], with_sign(ty, false))
            }
            _ => self.apply(builtin, call, &[ty; 3][..function.arity()], ty),
        }
    }

    fn select_by_bits(&mut self, op: StdOp, call: &Operation<'_>) -> Result<Value> {
        let ty = call.numeric(false)?;
        let (function, last) = match op {
            StdOp::select => {
                (RelationalFn::Select, with_scalar(ty, ty.scalar().map_or(Scalar::Int, Scalar::to_signed)))
            }
            _ => (RelationalFn::Bitselect, ty),
        };
        self.apply(Builtin::Relational(function), call, &[ty, ty, last], ty)
    }

    fn shuffle_by_mask(&mut self, call: &Operation<'_>, sources: usize) -> Result<Value> {
        let (ty, first) = (call.numeric(false)?, self.value(call.operand(0)?)?);
        let scalar = ty.scalar().unwrap_or(Scalar::UInt);
        let source = with_scalar(self.builder.ty(first), scalar);
        ensure!(source.width().is_power_of_two(), "`shuffle` takes 2, 4, 8 or 16 components");
        self.apply(
            Builtin::Shuffle,
            call,
            &[source, source, with_scalar(ty, scalar.to_unsigned())][2 - sources..],
            ty,
        )
    }

    /// The address, the alignment and the type in memory of a vector access, whose offset is the operand `at`.
    fn vector_place(
        &mut self,
        op: StdOp,
        call: &Operation<'_>,
        at: usize,
        ty: ValueType,
    ) -> Result<(Value, u32, ValueType)> {
        use StdOp::*;
        let scalar = ty.scalar().ok_or_else(|| invalid!("the data is not a vector"))?;
        let is_plain = matches!(op, vloadn | vstoren);
        ensure!(is_plain || scalar.is_float(), "the data is not of floats");
        let scalar = if is_plain { scalar } else { Scalar::Half };
        let layout = match op {
            vloada_halfn | vstorea_halfn | vstorea_halfn_r => Layout::vector(scalar, ty.width()),
            _ => Layout::vector(scalar, 1).repeat(ty.width().into()),
        };
        let (offset, (_, start)) =
            (self.integer_as(call.operand(at)?, Scalar::ULong)?, self.pointer(call.operand(at + 1)?)?);
        Ok((
            self.builder.index(start.address, offset, layout.size),
            layout.align as u32,
            with_scalar(ty, scalar),
        ))
    }

    fn vector_load(&mut self, op: StdOp, call: &Operation<'_>) -> Result<Value> {
        let ty = call.numeric(false)?;
        let (pointer, align, stored) = self.vector_place(op, call, 0, ty)?;
        let value = self.builder.emit(ir::Op::Load { pointer, align, volatile: false }, stored);
        self.marks.whole_accesses.insert(value);
        Ok(self.builder.cast(value, ty))
    }

    fn vector_store(&mut self, op: StdOp, call: &Operation<'_>) -> Result {
        let mut value = self.value(call.operand(0)?)?;
        let (pointer, align, stored) = self.vector_place(op, call, 1, self.builder.ty(value))?;
        if stored != self.builder.ty(value) {
            let rounding =
                call.operands_from(3).first().map_or(Ok(Rounding::Even), |&mode| rounding(mode))?;
            value = self.builder.emit(ir::Op::Convert { value, rounding, saturate: false }, stored);
        }
        self.builder.effect(ir::Op::Store { pointer, value, align });
        Ok(())
    }

    fn printf(&mut self, call: &Operation<'_>) -> Result<Value> {
        let mut operands = vec![self.pointer(call.operand(0)?)?.1.address];
        for &id in call.operands_from(1) {
            let value = self.value(id)?;
            operands.push(match self.builder.ty(value) {
                ValueType::Numeric(scalar, 1) if scalar.is_float() => {
                    self.builder.cast(value, Scalar::Double)
                }
                ValueType::Numeric(scalar, 1) if scalar.bytes() < 4 => self.builder.cast(value, Scalar::Int),
                _ => value,
            });
        }
        Ok(self.builder.builtin(Builtin::Printf, &operands, Scalar::Int))
    }
}
