//! The `as_` functions: the same bytes, little-endian, in components of another size.

use oclair_ir::{BinaryOp, Scalar};

use super::Components;
use crate::ssa::{ScalarBuilder, TypedValue};

/// [`oclair_ir::Op::Bitcast`].
pub fn bitcast(builder: &mut dyn ScalarBuilder, value: &[TypedValue], to: Scalar, width: u8) -> Components {
    let (source, target) = (value[0].ty.to_unsigned(), to.to_unsigned());
    let mut parts: Components = value.iter().map(|component| component.retype(source)).collect();
    if parts.len() == 3 {
        parts.push(builder.bits(source, 0));
    }
    (0..u32::from(width))
        .map(|position| {
            let start = position * target.bits();
            let parts = &parts[(start / source.bits()) as usize..];
            let bits = if target.bits() > source.bits() {
                join(builder, &parts[..(target.bits() / source.bits()) as usize], target)
            } else {
                let part = shift(builder, BinaryOp::Shr, parts[0], start % source.bits());
                builder.resize(part, target)
            };
            bits.retype(to)
        })
        .collect()
}

/// Unsigned integers side by side in a larger one, the first lowest.
pub(super) fn join(builder: &mut dyn ScalarBuilder, parts: &[TypedValue], ty: Scalar) -> TypedValue {
    let mut whole = builder.resize(parts[0], ty);
    for (position, &part) in (1..).zip(&parts[1..]) {
        let wide = builder.resize(part, ty);
        let placed = shift(builder, BinaryOp::Shl, wide, position * part.ty.bits());
        whole = builder.binary(BinaryOp::Or, whole, placed);
    }
    whole
}

/// Shifts by a constant.
pub(super) fn shift(
    builder: &mut dyn ScalarBuilder,
    direction: BinaryOp,
    value: TypedValue,
    count: u32,
) -> TypedValue {
    if count == 0 {
        return value;
    }
    let count = builder.bits(value.ty, count.into());
    builder.binary(direction, value, count)
}
