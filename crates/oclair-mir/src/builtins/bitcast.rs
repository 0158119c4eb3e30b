//! The `as_` functions: the same bytes, little-endian, in components of another size.

use oclair_ir::{BinaryOp, Scalar};

use super::Components;
use crate::ssa::{ScalarBuilder, TypedValue};

/// [`oclair_ir::Op::Bitcast`].
pub fn bitcast(emit: &mut dyn ScalarBuilder, value: &[TypedValue], to: Scalar, width: u8) -> Components {
    let (source, target) = (value[0].ty.to_unsigned(), to.to_unsigned());
    let mut parts: Components = value.iter().map(|component| component.retype(source)).collect();
    if parts.len() == 3 {
        parts.push(emit.bits(source, 0));
    }
    (0..u32::from(width))
        .map(|position| {
            let start = position * target.bits();
            let parts = &parts[(start / source.bits()) as usize..];
            let bits = if target.bits() > source.bits() {
                join(emit, &parts[..(target.bits() / source.bits()) as usize], target)
            } else {
                let part = shift(emit, BinaryOp::Shr, parts[0], start % source.bits());
                emit.resize(part, target)
            };
            bits.retype(to)
        })
        .collect()
}

/// Unsigned integers side by side in a larger one, the first lowest.
pub(super) fn join(emit: &mut dyn ScalarBuilder, parts: &[TypedValue], ty: Scalar) -> TypedValue {
    let mut whole = emit.resize(parts[0], ty);
    for (position, &part) in (1..).zip(&parts[1..]) {
        let wide = emit.resize(part, ty);
        let placed = shift(emit, BinaryOp::Shl, wide, position * part.ty.bits());
        whole = emit.binary(BinaryOp::Or, whole, placed);
    }
    whole
}

/// Shifts by a constant.
pub(super) fn shift(
    emit: &mut dyn ScalarBuilder,
    direction: BinaryOp,
    value: TypedValue,
    count: u32,
) -> TypedValue {
    if count == 0 {
        return value;
    }
    let count = emit.bits(value.ty, count.into());
    emit.binary(direction, value, count)
}
