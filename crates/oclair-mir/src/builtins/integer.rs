//! Integer functions of one component.

use oclair_ir::BinaryOp::{self, Add, And, Mul, Or, Shl, Shr, Sub, Xor};
use oclair_ir::Scalar::{Int, Long, UInt, ULong};
use oclair_ir::{IntegerFn, Scalar, UnaryOp};

use super::bitcast::{join, shift};
use super::convert::saturating_resize;
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: IntegerFn,
    operands: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    let [a, b, c] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
    let value = match function {
        IntegerFn::Abs if a.ty.is_signed() => {
            let negated = builder.unary(UnaryOp::Neg, a);
            builder.max(a, negated)
        }
        IntegerFn::Abs => a,
        IntegerFn::AbsDiff => {
            let (greater, lesser) = (builder.max(a, b), builder.min(a, b));
            builder.binary(Sub, greater, lesser)
        }
        IntegerFn::AddSat => saturating(builder, Add, a, b),
        IntegerFn::SubSat => saturating(builder, Sub, a, b),
        IntegerFn::Hadd => average(builder, And, Add, a, b),
        IntegerFn::Rhadd => average(builder, Or, Sub, a, b),
        IntegerFn::Clamp => {
            let raised = builder.max(a, b);
            builder.min(raised, c)
        }
        IntegerFn::Max => builder.max(a, b),
        IntegerFn::Min => builder.min(a, b),
        IntegerFn::Clz => leading_zeros(builder, a),
        IntegerFn::Ctz => {
            let one = builder.bits(a.ty, 1);
            let (flipped, less_one) = (builder.unary(UnaryOp::Not, a), builder.binary(Sub, a, one));
            let below_lowest_one = builder.binary(And, flipped, less_one);
            popcount(builder, below_lowest_one)
        }
        IntegerFn::Popcount => popcount(builder, a),
        IntegerFn::MulHi => mul_hi(builder, a, b),
        IntegerFn::MadHi => {
            let high = mul_hi(builder, a, b);
            builder.binary(Add, high, c)
        }
        IntegerFn::MadSat => mad_sat(builder, [a, b, c]),
        // The result is left to the implementation if an operand does not fit in 24 bits.
        IntegerFn::Mul24 => builder.binary(Mul, a, b),
        IntegerFn::Mad24 => {
            let product = builder.binary(Mul, a, b);
            builder.binary(Add, product, c)
        }
        IntegerFn::Rotate => rotate(builder, unsigned(a), unsigned(b)),
        IntegerFn::Upsample => join(builder, &[unsigned(b), unsigned(a)], result),
    };
    value.retype(result)
}

fn unsigned(a: TypedValue) -> TypedValue {
    a.retype(a.ty.to_unsigned())
}

/// Adds or subtracts.
fn saturating(builder: &mut dyn ScalarBuilder, op: BinaryOp, a: TypedValue, b: TypedValue) -> TypedValue {
    if a.ty.bits() < 32 {
        let (x, y) = (builder.resize(a, Int), builder.resize(b, Int));
        let exact = builder.binary(op, x, y);
        return saturating_resize(builder, exact, a.ty);
    }
    let intrinsic = match (op, a.ty.is_signed()) {
        (Add, true) => Intrinsic::SignedAddSat,
        (Add, false) => Intrinsic::UnsignedAddSat,
        (_, true) => Intrinsic::SignedSubSat,
        (_, false) => Intrinsic::UnsignedSubSat,
    };
    builder.call(intrinsic, &[a, b], a.ty)
}

/// Halves a sum without overflow: `a + b` is both `2 (a & b) + (a ^ b)` and `2 (a | b) - (a ^ b)`.
fn average(
    builder: &mut dyn ScalarBuilder,
    merge: BinaryOp,
    correct: BinaryOp,
    a: TypedValue,
    b: TypedValue,
) -> TypedValue {
    let (merged, differing) = (builder.binary(merge, a, b), builder.binary(Xor, a, b));
    let halved = shift(builder, Shr, differing, 1);
    builder.binary(correct, merged, halved)
}

fn leading_zeros(builder: &mut dyn ScalarBuilder, a: TypedValue) -> TypedValue {
    let count = builder.call(Intrinsic::Clz, &[a], a.ty);
    if a.ty.bits() >= 32 {
        return count;
    }
    let padding = builder.bits(a.ty, (32 - a.ty.bits()).into());
    builder.binary(Sub, count, padding)
}

fn popcount(builder: &mut dyn ScalarBuilder, a: TypedValue) -> TypedValue {
    builder.call(Intrinsic::Popcount, &[a], a.ty)
}

fn mul_hi(builder: &mut dyn ScalarBuilder, a: TypedValue, b: TypedValue) -> TypedValue {
    let intrinsic = match a.ty {
        Int => Intrinsic::IntMulHi,
        UInt => Intrinsic::UintMulHi,
        Long => Intrinsic::LongMulHi,
        ULong => Intrinsic::UlongMulHi,
        _ => {
            let (x, y) = (builder.widen(a), builder.widen(b));
            let product = builder.binary(Mul, x, y);
            let high = shift(builder, Shr, product, a.ty.bits());
            return builder.narrow(high, a.ty);
        }
    };
    builder.call(intrinsic, &[a, b], a.ty)
}

fn mad_sat(builder: &mut dyn ScalarBuilder, operands: [TypedValue; 3]) -> TypedValue {
    let ty = operands[0].ty;
    let intrinsic = match ty {
        Long => Intrinsic::LongMadSat,
        ULong => Intrinsic::UlongMadSat,
        _ => {
            let wide = if ty.bits() < 32 { Int } else { Long };
            let wide = if ty.is_signed() { wide } else { wide.to_unsigned() };
            let [a, b, c] = operands.map(|operand| builder.resize(operand, wide));
            let product = builder.binary(Mul, a, b);
            let exact = builder.binary(Add, product, c);
            return saturating_resize(builder, exact, ty);
        }
    };
    builder.call(intrinsic, &operands, ty)
}

fn rotate(builder: &mut dyn ScalarBuilder, a: TypedValue, count: TypedValue) -> TypedValue {
    if a.ty.bits() >= 32 {
        return builder.call(Intrinsic::RotateLeft, &[a, count], a.ty);
    }
    let opposite = builder.unary(UnaryOp::Neg, count);
    let (left, right) = (builder.binary(Shl, a, count), builder.binary(Shr, a, opposite));
    builder.binary(Or, left, right)
}
