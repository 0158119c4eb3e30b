//! Integer functions of one component.

use oclair_ir::BinaryOp::{self, Add, And, Mul, Or, Shl, Shr, Sub, Xor};
use oclair_ir::Scalar::{Int, Long, UInt, ULong};
use oclair_ir::{IntegerFn, Scalar, UnaryOp};

use super::bitcast::{join, shift};
use super::convert::saturating_resize;
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    emit: &mut dyn ScalarBuilder,
    function: IntegerFn,
    operands: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    let [a, b, c] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
    let value = match function {
        IntegerFn::Abs if a.ty.is_signed() => {
            let negated = emit.unary(UnaryOp::Neg, a);
            emit.max(a, negated)
        }
        IntegerFn::Abs => a,
        IntegerFn::AbsDiff => {
            let (greater, lesser) = (emit.max(a, b), emit.min(a, b));
            emit.binary(Sub, greater, lesser)
        }
        IntegerFn::AddSat => saturating(emit, Add, a, b),
        IntegerFn::SubSat => saturating(emit, Sub, a, b),
        IntegerFn::Hadd => average(emit, And, Add, a, b),
        IntegerFn::Rhadd => average(emit, Or, Sub, a, b),
        IntegerFn::Clamp => {
            let raised = emit.max(a, b);
            emit.min(raised, c)
        }
        IntegerFn::Max => emit.max(a, b),
        IntegerFn::Min => emit.min(a, b),
        IntegerFn::Clz => leading_zeros(emit, a),
        IntegerFn::Ctz => {
            let one = emit.bits(a.ty, 1);
            let (flipped, less_one) = (emit.unary(UnaryOp::Not, a), emit.binary(Sub, a, one));
            let below_lowest_one = emit.binary(And, flipped, less_one);
            popcount(emit, below_lowest_one)
        }
        IntegerFn::Popcount => popcount(emit, a),
        IntegerFn::MulHi => mul_hi(emit, a, b),
        IntegerFn::MadHi => {
            let high = mul_hi(emit, a, b);
            emit.binary(Add, high, c)
        }
        IntegerFn::MadSat => mad_sat(emit, [a, b, c]),
        // The result is left to the implementation if an operand does not fit in 24 bits.
        IntegerFn::Mul24 => emit.binary(Mul, a, b),
        IntegerFn::Mad24 => {
            let product = emit.binary(Mul, a, b);
            emit.binary(Add, product, c)
        }
        IntegerFn::Rotate => rotate(emit, unsigned(a), unsigned(b)),
        IntegerFn::Upsample => join(emit, &[unsigned(b), unsigned(a)], result),
    };
    value.retype(result)
}

fn unsigned(a: TypedValue) -> TypedValue {
    a.retype(a.ty.to_unsigned())
}

/// Adds or subtracts.
fn saturating(emit: &mut dyn ScalarBuilder, op: BinaryOp, a: TypedValue, b: TypedValue) -> TypedValue {
    if a.ty.bits() < 32 {
        let (x, y) = (emit.resize(a, Int), emit.resize(b, Int));
        let exact = emit.binary(op, x, y);
        return saturating_resize(emit, exact, a.ty);
    }
    let intrinsic = match (op, a.ty.is_signed()) {
        (Add, true) => Intrinsic::SignedAddSat,
        (Add, false) => Intrinsic::UnsignedAddSat,
        (_, true) => Intrinsic::SignedSubSat,
        (_, false) => Intrinsic::UnsignedSubSat,
    };
    emit.call(intrinsic, &[a, b], a.ty)
}

/// Halves a sum without overflow: `a + b` is both `2 (a & b) + (a ^ b)` and `2 (a | b) - (a ^ b)`.
fn average(
    emit: &mut dyn ScalarBuilder,
    merge: BinaryOp,
    correct: BinaryOp,
    a: TypedValue,
    b: TypedValue,
) -> TypedValue {
    let (merged, differing) = (emit.binary(merge, a, b), emit.binary(Xor, a, b));
    let halved = shift(emit, Shr, differing, 1);
    emit.binary(correct, merged, halved)
}

fn leading_zeros(emit: &mut dyn ScalarBuilder, a: TypedValue) -> TypedValue {
    let count = emit.call(Intrinsic::Clz, &[a], a.ty);
    if a.ty.bits() >= 32 {
        return count;
    }
    let padding = emit.bits(a.ty, (32 - a.ty.bits()).into());
    emit.binary(Sub, count, padding)
}

fn popcount(emit: &mut dyn ScalarBuilder, a: TypedValue) -> TypedValue {
    emit.call(Intrinsic::Popcount, &[a], a.ty)
}

fn mul_hi(emit: &mut dyn ScalarBuilder, a: TypedValue, b: TypedValue) -> TypedValue {
    let intrinsic = match a.ty {
        Int => Intrinsic::IntMulHi,
        UInt => Intrinsic::UintMulHi,
        Long => Intrinsic::LongMulHi,
        ULong => Intrinsic::UlongMulHi,
        _ => {
            let (x, y) = (emit.widen(a), emit.widen(b));
            let product = emit.binary(Mul, x, y);
            let high = shift(emit, Shr, product, a.ty.bits());
            return emit.narrow(high, a.ty);
        }
    };
    emit.call(intrinsic, &[a, b], a.ty)
}

fn mad_sat(emit: &mut dyn ScalarBuilder, operands: [TypedValue; 3]) -> TypedValue {
    let ty = operands[0].ty;
    let intrinsic = match ty {
        Long => Intrinsic::LongMadSat,
        ULong => Intrinsic::UlongMadSat,
        _ => {
            let wide = if ty.bits() < 32 { Int } else { Long };
            let wide = if ty.is_signed() { wide } else { wide.to_unsigned() };
            let [a, b, c] = operands.map(|operand| emit.resize(operand, wide));
            let product = emit.binary(Mul, a, b);
            let exact = emit.binary(Add, product, c);
            return saturating_resize(emit, exact, ty);
        }
    };
    emit.call(intrinsic, &operands, ty)
}

fn rotate(emit: &mut dyn ScalarBuilder, a: TypedValue, count: TypedValue) -> TypedValue {
    if a.ty.bits() >= 32 {
        return emit.call(Intrinsic::RotateLeft, &[a, count], a.ty);
    }
    let opposite = emit.unary(UnaryOp::Neg, count);
    let (left, right) = (emit.binary(Shl, a, count), emit.binary(Shr, a, opposite));
    emit.binary(Or, left, right)
}
