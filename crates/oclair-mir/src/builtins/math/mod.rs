//! Floating-point functions of one component.
//!
//! A function is a few primitives where it can be, and otherwise an [`Intrinsic`]. `half` goes through
//! `float`.

mod output;

use oclair_ir::BinaryOp::{Add, And, Div, Mul, Or, Sub, Xor};
use oclair_ir::Comparison::{Eq, Gt, Le, Lt};
use oclair_ir::Scalar::{Double, Half};
use oclair_ir::{Comparison, MathFn, Rounding, Scalar};

pub use output::expand_with_output;

use super::Components;
use super::convert::to_nearest;
use super::float::{self, apply, compare_with, copysign, fabs, fmax, fmin, fraction_bits, is_unordered};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

/// How a function is computed.
enum Method {
    /// By other operations.
    Steps(fn(&mut dyn ScalarBuilder, &[TypedValue]) -> TypedValue),
    /// By an intrinsic, all of whose operands and whose result have the first operand's width.
    Direct(Intrinsic),
}

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: MathFn,
    operands: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    match method(function, operands[0].ty) {
        Method::Steps(steps) => steps(builder, operands),
        Method::Direct(intrinsic) => call(builder, intrinsic, operands, result),
    }
}

/// Calls an intrinsic in `float` or `double`, whatever the types of its operands and its result.
fn call(
    builder: &mut dyn ScalarBuilder,
    intrinsic: Intrinsic,
    operands: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    let ty = if operands[0].ty == Double { Double } else { Scalar::Float };
    let operands: Components = operands.iter().map(|&x| to_nearest(builder, x, ty)).collect();
    let value = builder.call(intrinsic, &operands, ty);
    if result.is_float() {
        builder.narrow(value, result)
    } else {
        builder.call(Intrinsic::TruncToInt, &[value], result)
    }
}

/// A power or a root, which takes its `int` as the low byte and the rest.
fn with_int(
    builder: &mut dyn ScalarBuilder,
    intrinsic: Intrinsic,
    x: TypedValue,
    n: TypedValue,
) -> TypedValue {
    let [rest, low_byte] = [!0xff, 0xff].map(|mask| {
        let mask = builder.integer(n.ty, mask);
        builder.binary(And, n, mask)
    });
    call(builder, intrinsic, &[x, rest, low_byte], x.ty)
}

/// The angle whose sine or cosine is `x`, from the legs of its triangle.
fn arc(builder: &mut dyn ScalarBuilder, atan2: Intrinsic, x: TypedValue, is_sine: bool) -> TypedValue {
    let leg = builder.widen(x);
    let other = apply(builder, Intrinsic::OtherLeg, &[leg]);
    call(builder, atan2, &if is_sine { [leg, other] } else { [other, leg] }, x.ty)
}

fn tanpi(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let wide = builder.widen(x);
    let [sine, cosine] = [Intrinsic::Sinpi, Intrinsic::Cospi].map(|it| apply(builder, it, &[wide]));
    let quotient = builder.binary(Div, sine, cosine);
    builder.narrow(quotient, x.ty)
}

/// Going through `float` would round twice.
fn half_fma(builder: &mut dyn ScalarBuilder, operands: &[TypedValue]) -> TypedValue {
    let operands: Components = operands.iter().map(|&x| to_nearest(builder, x, Double)).collect();
    let value = apply(builder, Intrinsic::Fma, &operands);
    to_nearest(builder, value, Half)
}

fn method(function: MathFn, ty: Scalar) -> Method {
    use MathFn::*;
    use Method::{Direct, Steps};
    match function {
        Fabs => Steps(|builder, x| fabs(builder, x[0])),
        Copysign => Steps(|builder, x| copysign(builder, x[0], x[1])),
        Fmax => Steps(|builder, x| fmax(builder, x[0], x[1])),
        Fmin => Steps(|builder, x| fmin(builder, x[0], x[1])),
        Maxmag => Steps(|builder, x| by_magnitude(builder, Gt, fmax, x[0], x[1])),
        Minmag => Steps(|builder, x| by_magnitude(builder, Lt, fmin, x[0], x[1])),
        Fdim => Steps(|builder, x| fdim(builder, x[0], x[1])),
        Nan => Steps(|builder, x| nan(builder, x[0])),
        Nextafter => Steps(|builder, x| nextafter(builder, x[0], x[1])),
        Ceil => Steps(|builder, x| float::round(builder, x[0], Rounding::Up)),
        Floor => Steps(|builder, x| float::round(builder, x[0], Rounding::Down)),
        Rint => Steps(|builder, x| float::round(builder, x[0], Rounding::Even)),
        Trunc => Steps(|builder, x| float::round(builder, x[0], Rounding::Zero)),
        Round => Direct(Intrinsic::Round),

        Divide => Steps(|builder, x| builder.binary(Div, x[0], x[1])),
        Recip => Steps(|builder, x| recip(builder, x[0])),
        Mad => Steps(|builder, x| mad(builder, x[0], x[1], x[2])),
        Fma if ty == Half => Steps(half_fma),
        Fma => Direct(Intrinsic::Fma),
        Sqrt => Steps(|builder, x| float::sqrt(builder, x[0])),
        Rsqrt => Direct(Intrinsic::Rsqrt),
        Cbrt => Direct(Intrinsic::Cbrt),
        Hypot => Direct(Intrinsic::Hypot),
        Fmod => Direct(Intrinsic::Fmod),
        Remainder => Direct(Intrinsic::Remainder),
        Ldexp => Direct(Intrinsic::Ldexp),
        Ilogb => Direct(Intrinsic::Ilogb),
        Logb => Direct(Intrinsic::Logb),

        Exp => Direct(Intrinsic::Exp),
        Exp2 => Direct(Intrinsic::Exp2),
        Exp10 => Direct(Intrinsic::Exp10),
        Expm1 => Direct(Intrinsic::Expm1),
        Log => Direct(Intrinsic::Log),
        Log2 => Direct(Intrinsic::Log2),
        Log10 => Direct(Intrinsic::Log10),
        Log1p => Direct(Intrinsic::Log1p),
        Pow => Direct(Intrinsic::Pow),
        Pown => Steps(|builder, x| with_int(builder, Intrinsic::Pown, x[0], x[1])),
        Powr => Direct(Intrinsic::Powr),
        Rootn => Steps(|builder, x| with_int(builder, Intrinsic::Rootn, x[0], x[1])),

        Sin | HalfSin => Direct(Intrinsic::Sin),
        Cos | HalfCos => Direct(Intrinsic::Cos),
        Tan | HalfTan => Direct(Intrinsic::Tan),
        Sinpi => Direct(Intrinsic::Sinpi),
        Cospi => Direct(Intrinsic::Cospi),
        Tanpi => Steps(|builder, x| tanpi(builder, x[0])),
        Asin => Steps(|builder, x| arc(builder, Intrinsic::Atan2, x[0], true)),
        Acos => Steps(|builder, x| arc(builder, Intrinsic::Atan2, x[0], false)),
        Atan => Steps(|builder, x| atan(builder, Intrinsic::Atan2, x[0])),
        Atan2 => Direct(Intrinsic::Atan2),
        Asinpi => Steps(|builder, x| arc(builder, Intrinsic::Atan2pi, x[0], true)),
        Acospi => Steps(|builder, x| arc(builder, Intrinsic::Atan2pi, x[0], false)),
        Atanpi => Steps(|builder, x| atan(builder, Intrinsic::Atan2pi, x[0])),
        Atan2pi => Direct(Intrinsic::Atan2pi),

        Sinh => Direct(Intrinsic::Sinh),
        Cosh => Direct(Intrinsic::Cosh),
        Tanh => Direct(Intrinsic::Tanh),
        Asinh => Direct(Intrinsic::Asinh),
        Acosh => Direct(Intrinsic::Acosh),
        Atanh => Direct(Intrinsic::Atanh),
        Erf => Direct(Intrinsic::Erf),
        Erfc => Direct(Intrinsic::Erfc),
        Lgamma => Direct(Intrinsic::Lgamma),
        Tgamma => Direct(Intrinsic::Tgamma),
    }
}

fn mad(builder: &mut dyn ScalarBuilder, a: TypedValue, b: TypedValue, c: TypedValue) -> TypedValue {
    let product = builder.binary(Mul, a, b);
    builder.binary(Add, product, c)
}

fn recip(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let one = builder.float(x.ty, 1.0);
    builder.binary(Div, one, x)
}

fn atan(builder: &mut dyn ScalarBuilder, atan2: Intrinsic, x: TypedValue) -> TypedValue {
    let one = builder.float(x.ty, 1.0);
    call(builder, atan2, &[x, one], x.ty)
}

fn fdim(builder: &mut dyn ScalarBuilder, x: TypedValue, y: TypedValue) -> TypedValue {
    let (is_not_above, difference) = (builder.compare(Le, x, y), builder.binary(Sub, x, y));
    let zero = builder.float(x.ty, 0.0);
    builder.select(is_not_above, zero, difference)
}

/// The number whose magnitude wins the comparison, or else what `break_tie` gives.
fn by_magnitude(
    builder: &mut dyn ScalarBuilder,
    comparison: Comparison,
    break_tie: fn(&mut dyn ScalarBuilder, TypedValue, TypedValue) -> TypedValue,
    x: TypedValue,
    y: TypedValue,
) -> TypedValue {
    let (x_size, y_size) = (fabs(builder, x), fabs(builder, y));
    let (x_wins, y_wins) =
        (builder.compare(comparison, x_size, y_size), builder.compare(comparison, y_size, x_size));
    let tie = break_tie(builder, x, y);
    let unless_x = builder.select(y_wins, y, tie);
    builder.select(x_wins, x, unless_x)
}

/// A quiet NaN with as much of `code` as fits in its fraction.
fn nan(builder: &mut dyn ScalarBuilder, code: TypedValue) -> TypedValue {
    let ty = match code.ty.bytes() {
        2 => Half,
        4 => Scalar::Float,
        _ => Double,
    };
    let payload_mask = (1 << (fraction_bits(ty) - 1)) - 1;
    let (mask, quiet) = (builder.bits(ty, payload_mask), builder.integer(ty, !payload_mask as i64));
    let (payload, positive) = (builder.binary(And, code.retype(ty), mask), fabs(builder, quiet));
    builder.binary(Or, payload, positive)
}

/// Numbers of one sign are ordered as their bits are, so a neighbour's bits differ by one.
fn nextafter(builder: &mut dyn ScalarBuilder, x: TypedValue, target: TypedValue) -> TypedValue {
    let bits = x.retype(x.ty.to_signed());
    let (is_upward, is_negative) = (builder.compare(Lt, x, target), compare_with(builder, Lt, x, 0.0));
    let grows = builder.binary(Xor, is_upward, is_negative);
    let (one, minus_one) = (builder.integer(bits.ty, 1), builder.integer(bits.ty, -1));
    let step = builder.select(grows, one, minus_one);
    let neighbour = builder.binary(Add, bits, step).retype(x.ty);
    let exceptions = [
        (compare_with(builder, Eq, x, 0.0), copysign(builder, one.retype(x.ty), target)),
        (builder.compare(Eq, x, target), target),
        (is_unordered(builder, x, target), builder.binary(Add, x, target)),
    ];
    exceptions
        .into_iter()
        .fold(neighbour, |otherwise, (applies, value)| builder.select(applies, value, otherwise))
}
