//! The extended bit operations.

use oclair_ir::BinaryOp::{Add, And, Or, Shl, Shr, Sub};
use oclair_ir::{BitFn, Comparison, Scalar, UnaryOp};

use super::Components;
use super::bitcast::shift;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: BitFn,
    arguments: &[Components],
    result: Scalar,
) -> Components {
    let bases = arguments[0].iter().map(|base| base.retype(result));
    let [_, .., offset, count] = arguments else {
        return bases.map(|base| reverse(builder, base)).collect();
    };
    let [offset, count] = [offset[0], count[0]].map(|number| builder.resize(number, result));
    if function != BitFn::BitfieldInsert {
        return bases.map(|base| extract(builder, base, offset, count)).collect();
    }
    let (ones, zero) = (builder.integer(result.to_unsigned(), -1), builder.bits(result, 0));
    let low_bits = extract(builder, ones, zero, count);
    let mask = builder.binary(Shl, low_bits, offset);
    let others = builder.unary(UnaryOp::Not, mask);
    let insert = |(base, &field)| {
        let placed = builder.binary(Shl, field, offset);
        // Unlike a form with `Xor`, this leaves the field initialised even if the base is not.
        let (kept, new) = (builder.binary(And, base, others), builder.binary(And, placed, mask));
        builder.binary(Or, kept, new)
    };
    bases.zip(&arguments[1]).map(insert).collect()
}

/// So many bits from an offset, extended as the sign of `base` says.
pub(super) fn extract(
    builder: &mut dyn ScalarBuilder,
    base: TypedValue,
    offset: TypedValue,
    count: TypedValue,
) -> TypedValue {
    let [zero, width] = [0, base.ty.bits().into()].map(|bits| builder.bits(base.ty, bits));
    let end = builder.binary(Add, offset, count);
    let [above, others] = [end, count].map(|bits| builder.binary(Sub, width, bits));
    let at_top = builder.binary(Shl, base, above);
    let field = builder.binary(Shr, at_top, others);
    let is_empty = builder.compare(Comparison::Eq, count, zero);
    builder.select(is_empty, zero, field)
}

/// Swaps neighbouring bits, then pairs, and so on up to halves.
fn reverse(builder: &mut dyn ScalarBuilder, value: TypedValue) -> TypedValue {
    let ty = value.ty.to_unsigned();
    let swap = |value, level: u32| {
        let span = 1 << level;
        let mask = builder.integer(ty, (u64::MAX / ((1 << span) + 1)) as i64);
        let (low, lowered) = (builder.binary(And, value, mask), shift(builder, Shr, value, span));
        let (raised, high) = (shift(builder, Shl, low, span), builder.binary(And, lowered, mask));
        builder.binary(Or, raised, high)
    };
    (0..ty.bits().ilog2()).fold(value.retype(ty), swap).retype(value.ty)
}
