//! Integers whose width is that of no scalar. Each result is cut to its width when it is defined, so most
//! instructions work on the wider scalar as they are.

use oclair_ir::{self as ir, BinaryOp, Scalar, Value};
use spirv::{Op, OpenclStd100Op as StdOp};

use super::{Body, Operation};
use crate::binary::Id;
use crate::error::{Result, unsupported};
use crate::reader::types::Type;

impl Operation<'_> {
    /// Refuses the instructions whose result depends on the width in other ways.
    pub(super) fn check_odd_integer(&self) -> Result {
        let Some(bits) = self.ty.odd_bits else { return Ok(()) };
        let is_supported = match self.op {
            Op::ExtInst => matches!(
                StdOp::from_u32(self.operand(1)?),
                Some(
                    StdOp::s_abs
                        | StdOp::s_max
                        | StdOp::s_min
                        | StdOp::u_max
                        | StdOp::u_min
                        | StdOp::popcount
                )
            ),
            Op::BitReverse | Op::SatConvertSToU | Op::SatConvertUToS => false,
            op => !format!("{op:?}").starts_with("Atomic"),
        };
        if is_supported {
            Ok(())
        } else {
            Err(unsupported!("the device cannot do this on integers of {bits} bits"))
        }
    }
}

impl Body<'_, '_> {
    /// Extends the sign of the operand `id`, if `value` takes it as signed.
    pub(super) fn extend_odd_integer(&mut self, id: Id, value: Value) -> Result<Value> {
        let scalar = self.builder.ty(value).scalar().filter(|it| it.is_integer() && it.is_signed());
        let bits = match self.items.get(&id) {
            Some((ty, _)) => ty.odd_bits,
            None => self.reader.constant(id)?.0.odd_bits,
        };
        let Some(spare) = scalar.map(Scalar::bits).zip(bits).and_then(|(all, own)| all.checked_sub(own))
        else {
            return Ok(value);
        };
        let unsigned = self.builder.resigned(value, false);
        let raised = self.builder.binary_with(BinaryOp::Shl, unsigned, spare.into());
        let signed = self.builder.resigned(raised, true);
        Ok(self.builder.binary_with(BinaryOp::Shr, signed, spare.into()))
    }

    /// The bytes that an access touches, if they are fewer than its scalar has. A variable has room for them all.
    pub(super) fn odd_size(&self, pointer: Value, ty: &Type) -> Option<u64> {
        let own_size =
            |variable| self.reader.module.types.layout(self.builder.function.variables[variable].ty).size;
        let is_whole = matches!(*self.builder.op(pointer), ir::Op::VariableAddress(it) if own_size(it) == ty.layout.size);
        ty.odd_bits.map(|bits| bits.div_ceil(8).into()).filter(|&size| size < ty.layout.size && !is_whole)
    }
}
