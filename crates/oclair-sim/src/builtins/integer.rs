//! Integer functions of one component.

use oclair_ir::BinaryOp::{self, Add, And, Mul, Or, Shl, Shr, Sub, Xor};
use oclair_ir::Scalar::{Int, Long, UInt, ULong};
use oclair_ir::{IntegerFn, Scalar, UnaryOp};

use super::bitcast::{join, shift};
use super::convert::saturating_resize;
use crate::graph::{Emit, Number};
use crate::routine::Recipe;

pub fn expand(emit: &mut dyn Emit, function: IntegerFn, operands: &[Number], result: Scalar) -> Number {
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

fn unsigned(a: Number) -> Number {
    a.retype(a.ty.to_unsigned())
}

/// Adds or subtracts.
fn saturating(emit: &mut dyn Emit, op: BinaryOp, a: Number, b: Number) -> Number {
    if a.ty.bits() < 32 {
        let (x, y) = (emit.resize(a, Int), emit.resize(b, Int));
        let exact = emit.binary(op, x, y);
        return saturating_resize(emit, exact, a.ty);
    }
    let routine = match (op, a.ty.is_signed()) {
        (Add, true) => by_width!(a.ty, |a: S, b: S| -> S { a.saturating_add(b) }),
        (Add, false) => by_width!(a.ty, |a: U, b: U| -> U { a.saturating_add(b) }),
        (_, true) => by_width!(a.ty, |a: S, b: S| -> S { a.saturating_sub(b) }),
        (_, false) => by_width!(a.ty, |a: U, b: U| -> U { a.saturating_sub(b) }),
    };
    emit.call(routine, &[a, b], a.ty)
}

/// Halves a sum without overflow: `a + b` is both `2 (a & b) + (a ^ b)` and `2 (a | b) - (a ^ b)`.
fn average(emit: &mut dyn Emit, merge: BinaryOp, correct: BinaryOp, a: Number, b: Number) -> Number {
    let (merged, differing) = (emit.binary(merge, a, b), emit.binary(Xor, a, b));
    let halved = shift(emit, Shr, differing, 1);
    emit.binary(correct, merged, halved)
}

fn leading_zeros(emit: &mut dyn Emit, a: Number) -> Number {
    let count = emit.call(by_width!(a.ty, |a: U| -> U { a.leading_zeros() as _ }), &[a], a.ty);
    if a.ty.bits() >= 32 {
        return count;
    }
    let padding = emit.bits(a.ty, (32 - a.ty.bits()).into());
    emit.binary(Sub, count, padding)
}

fn popcount(emit: &mut dyn Emit, a: Number) -> Number {
    emit.call(by_width!(a.ty, |a: U| -> U { a.count_ones() as _ }), &[a], a.ty)
}

fn mul_hi(emit: &mut dyn Emit, a: Number, b: Number) -> Number {
    let routine = match a.ty {
        Int => routine!(|a: i32, b: i32| -> i32 { (i64::from(a).wrapping_mul(b.into()) >> 32) as i32 }),
        UInt => routine!(|a: u32, b: u32| -> u32 { (u64::from(a).wrapping_mul(b.into()) >> 32) as u32 }),
        Long => routine!(|a: i64, b: i64| -> i64 { (i128::from(a).wrapping_mul(b.into()) >> 64) as i64 }),
        ULong => routine!(|a: u64, b: u64| -> u64 { (u128::from(a).wrapping_mul(b.into()) >> 64) as u64 }),
        _ => {
            let (x, y) = (emit.widen(a), emit.widen(b));
            let product = emit.binary(Mul, x, y);
            let high = shift(emit, Shr, product, a.ty.bits());
            return emit.narrow(high, a.ty);
        }
    };
    emit.call(routine, &[a, b], a.ty)
}

fn mad_sat(emit: &mut dyn Emit, operands: [Number; 3]) -> Number {
    let ty = operands[0].ty;
    let routine = match ty {
        Long => routine!(each |a: i64, b: i64, c: i64| -> i64 {
            (i128::from(a) * i128::from(b) + i128::from(c)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
        }),
        ULong => routine!(each |a: u64, b: u64, c: u64| -> u64 { a.saturating_mul(b).saturating_add(c) }),
        _ => {
            let wide = if ty.bits() < 32 { Int } else { Long };
            let wide = if ty.is_signed() { wide } else { wide.to_unsigned() };
            let [a, b, c] = operands.map(|operand| emit.resize(operand, wide));
            let product = emit.binary(Mul, a, b);
            let exact = emit.binary(Add, product, c);
            return saturating_resize(emit, exact, ty);
        }
    };
    emit.call(routine, &operands, ty)
}

fn rotate(emit: &mut dyn Emit, a: Number, count: Number) -> Number {
    if a.ty.bits() >= 32 {
        let routine =
            by_width!(a.ty, as Recipe::RotateLeft, |a: U, count: U| -> U { a.rotate_left(count as _) });
        return emit.call(routine, &[a, count], a.ty);
    }
    let opposite = emit.unary(UnaryOp::Neg, count);
    let (left, right) = (emit.binary(Shl, a, count), emit.binary(Shr, a, opposite));
    emit.binary(Or, left, right)
}
