//! Floating-point functions of one component.
//!
//! A function is a few primitives where it can be. Otherwise it is a routine: from [`elementary`] if kernels
//! use it often, so that it runs across lanes, and else from [`precise`], for one `double` at a time. `half`
//! goes through `float`.

mod coefficients;
mod elementary;
mod output;
mod precise;
mod real;

use std::f64::consts::PI;

use oclair_ir::BinaryOp::{Add, And, Div, Mul, Or, Sub, Xor};
use oclair_ir::Comparison::{Eq, Gt, Le, Lt};
use oclair_ir::Scalar::{Double, Half};
use oclair_ir::{Comparison, MathFn, Rounding, Scalar};

pub use output::expand_with_output;

use super::Components;
use super::convert::to_nearest;
use super::float::{self, apply, compare_with, copysign, fabs, fmax, fmin, fraction_bits, is_unordered};
use crate::graph::{Emit, Number};
use crate::routine::{Recipe, Routine};

/// How a function is computed.
enum Method {
    /// By other operations.
    Steps(fn(&mut dyn Emit, &[Number]) -> Number),
    /// By a routine of the operands' width.
    Direct(&'static Routine),
    /// By a routine of `double`, whatever the operands' type.
    InDouble(&'static Routine),
}

pub fn expand(emit: &mut dyn Emit, function: MathFn, operands: &[Number], result: Scalar) -> Number {
    match method(function, operands[0].ty) {
        Method::Steps(steps) => steps(emit, operands),
        Method::Direct(routine) => apply(emit, routine, operands),
        Method::InDouble(routine) => in_double(emit, routine, operands, result),
    }
}

/// Calls a routine whose floating-point operands and result are `double`.
fn in_double(emit: &mut dyn Emit, routine: &'static Routine, operands: &[Number], result: Scalar) -> Number {
    let promoted = |ty: Scalar| if ty.is_float() { Double } else { ty };
    let operands: Components = operands.iter().map(|&x| to_nearest(emit, x, promoted(x.ty))).collect();
    let value = emit.call(routine, &operands, promoted(result));
    to_nearest(emit, value, result)
}

/// A function of `double` that is called for each lane.
macro_rules! rare {
    (|$($name:ident),+| $body:expr) => {
        Method::InDouble(routine!(each |$($name: f64),+| -> f64 { $body }))
    };
}

/// A function from [`elementary`] that serves both widths.
macro_rules! common {
    ($ty:expr, |$($name:ident),+| $body:expr) => {
        Method::Direct(by_width!($ty, |$($name: F),+| -> F { $body }))
    };
}

/// A function of an angle, which leaves the reduction of huge angles to `libm`.
macro_rules! periodic {
    ($ty:expr, $name:ident) => {
        Method::Direct(by_width!($ty,
            |x: F| -> F { elementary::$name(x) },
            unless elementary::is_huge_angle(x) => libm::$name(x as _) as _
        ))
    };
}

fn method(function: MathFn, ty: Scalar) -> Method {
    use MathFn::*;
    use Method::{Direct, InDouble, Steps};
    let is_double = ty == Double;
    match function {
        Fabs => Steps(|emit, x| fabs(emit, x[0])),
        Copysign => Steps(|emit, x| copysign(emit, x[0], x[1])),
        Fmax => Steps(|emit, x| fmax(emit, x[0], x[1])),
        Fmin => Steps(|emit, x| fmin(emit, x[0], x[1])),
        Maxmag => Steps(|emit, x| by_magnitude(emit, Gt, fmax, x[0], x[1])),
        Minmag => Steps(|emit, x| by_magnitude(emit, Lt, fmin, x[0], x[1])),
        Fdim => Steps(|emit, x| fdim(emit, x[0], x[1])),
        Nan => Steps(|emit, x| nan(emit, x[0])),
        Nextafter => Steps(|emit, x| nextafter(emit, x[0], x[1])),
        Ceil => Steps(|emit, x| float::round(emit, x[0], Rounding::Up)),
        Floor => Steps(|emit, x| float::round(emit, x[0], Rounding::Down)),
        Rint => Steps(|emit, x| float::round(emit, x[0], Rounding::Even)),
        Trunc => Steps(|emit, x| float::round(emit, x[0], Rounding::Zero)),
        Round => common!(ty, |x| (x + F::copysign(F::next_down(0.5), x)).trunc()),

        Divide => Steps(|emit, x| emit.binary(Div, x[0], x[1])),
        Recip => Steps(|emit, x| recip(emit, x[0])),
        Mad => Steps(|emit, x| mad(emit, x[0], x[1], x[2])),
        // Going through `float` would round twice.
        Fma if ty == Half => InDouble(fma(Double)),
        Fma => Direct(fma(ty)),
        Sqrt => Steps(|emit, x| float::sqrt(emit, x[0])),
        Rsqrt => Direct(by_width!(ty, as Recipe::InverseSqrt, |x: F| -> F { 1.0 / x.sqrt() })),
        Cbrt if is_double => rare!(|x| libm::cbrt(x)),
        Cbrt => Direct(routine!(|x: f32| -> f32 { elementary::powr(x.abs(), 1.0 / 3.0).copysign(x) })),
        Hypot if is_double => rare!(|x, y| libm::hypot(x, y)),
        Hypot => Direct(routine!(|x: f32, y: f32| -> f32 { elementary::hypot(x, y) })),
        Fmod if is_double => rare!(|x, y| libm::fmod(x, y)),
        Fmod => Direct(routine!(
            |x: f32, y: f32| -> f32 { elementary::fmod(x, y) },
            unless !elementary::has_small_quotient(x, y) => libm::fmodf(x, y)
        )),
        Remainder => rare!(|x, y| libm::remainder(x, y)),
        Ldexp if is_double => InDouble(routine!(each |x: f64, n: i32| -> f64 { libm::scalbn(x, n) })),
        Ldexp => Direct(routine!(|x: f32, n: i32| -> f32 { elementary::ldexp(x, n) })),
        Ilogb => InDouble(routine!(each |x: f64| -> i32 { precise::ilogb(x) })),
        Logb => rare!(|x| precise::logb(x)),

        Exp => common!(ty, |x| elementary::exp(x)),
        Exp2 => common!(ty, |x| elementary::exp2(x)),
        Exp10 if is_double => rare!(|x| libm::pow(10.0, x)),
        Exp10 => Direct(routine!(|x: f32| -> f32 { elementary::exp10(x) })),
        Expm1 => rare!(|x| libm::expm1(x)),
        Log => common!(ty, |x| elementary::log(x)),
        Log2 => common!(ty, |x| elementary::log2(x)),
        Log10 => common!(ty, |x| elementary::log10(x)),
        Log1p => rare!(|x| libm::log1p(x)),
        Pow if is_double => rare!(|x, y| libm::pow(x, y)),
        Pow => Direct(routine!(|x: f32, y: f32| -> f32 { elementary::pow(x, y) })),
        Pown if is_double => InDouble(routine!(each |x: f64, n: i32| -> f64 { libm::pow(x, n.into()) })),
        Pown => Direct(routine!(|x: f32, n: i32| -> f32 { elementary::pown(x, n) })),
        Powr if is_double => rare!(|x, y| precise::powr(x, y)),
        Powr => Direct(routine!(|x: f32, y: f32| -> f32 { elementary::powr(x, y.into()) })),
        Rootn => InDouble(routine!(each |x: f64, n: i32| -> f64 { precise::rootn(x, n) })),

        Sin => periodic!(ty, sin),
        Cos => periodic!(ty, cos),
        Tan => periodic!(ty, tan),
        Sinpi => rare!(|x| precise::sinpi(x)),
        Cospi => rare!(|x| precise::cospi(x)),
        Tanpi => rare!(|x| precise::sinpi(x) / precise::cospi(x)),
        Asin if is_double => rare!(|x| libm::asin(x)),
        Asin => Direct(routine!(|x: f32| -> f32 { elementary::atan2(x, elementary::other_leg(x)) })),
        Acos if is_double => rare!(|x| libm::acos(x)),
        Acos => Direct(routine!(|x: f32| -> f32 { elementary::atan2(elementary::other_leg(x), x) })),
        Atan => Steps(|emit, x| atan(emit, x[0])),
        Atan2 => common!(ty, |y, x| elementary::atan2(y, x)),
        Asinpi => rare!(|x| libm::asin(x) / PI),
        Acospi => rare!(|x| libm::acos(x) / PI),
        Atanpi => rare!(|x| libm::atan(x) / PI),
        Atan2pi => rare!(|y, x| libm::atan2(y, x) / PI),

        Sinh => rare!(|x| libm::sinh(x)),
        Cosh => rare!(|x| libm::cosh(x)),
        Tanh => common!(ty, |x| elementary::tanh(x)),
        Asinh => rare!(|x| libm::asinh(x)),
        Acosh => rare!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
        Atanh => rare!(|x| libm::atanh(x)),
        Erf => rare!(|x| libm::erf(x)),
        Erfc => rare!(|x| libm::erfc(x)),
        Lgamma => rare!(|x| libm::lgamma(x)),
        Tgamma => rare!(|x| libm::tgamma(x)),
    }
}

fn fma(ty: Scalar) -> &'static Routine {
    by_width!(ty, as Recipe::FusedMulAdd, |a: F, b: F, c: F| -> F { a.mul_add(b, c) })
}

fn mad(emit: &mut dyn Emit, a: Number, b: Number, c: Number) -> Number {
    let product = emit.binary(Mul, a, b);
    emit.binary(Add, product, c)
}

fn recip(emit: &mut dyn Emit, x: Number) -> Number {
    let one = emit.float(x.ty, 1.0);
    emit.binary(Div, one, x)
}

fn atan(emit: &mut dyn Emit, x: Number) -> Number {
    let one = emit.float(x.ty, 1.0);
    expand(emit, MathFn::Atan2, &[x, one], x.ty)
}

fn fdim(emit: &mut dyn Emit, x: Number, y: Number) -> Number {
    let (is_not_above, difference) = (emit.compare(Le, x, y), emit.binary(Sub, x, y));
    let zero = emit.float(x.ty, 0.0);
    emit.select(is_not_above, zero, difference)
}

/// The number whose magnitude wins the comparison, or else what `break_tie` gives.
fn by_magnitude(
    emit: &mut dyn Emit,
    comparison: Comparison,
    break_tie: fn(&mut dyn Emit, Number, Number) -> Number,
    x: Number,
    y: Number,
) -> Number {
    let (x_size, y_size) = (fabs(emit, x), fabs(emit, y));
    let (x_wins, y_wins) =
        (emit.compare(comparison, x_size, y_size), emit.compare(comparison, y_size, x_size));
    let tie = break_tie(emit, x, y);
    let unless_x = emit.select(y_wins, y, tie);
    emit.select(x_wins, x, unless_x)
}

/// A quiet NaN with as much of `code` as fits in its fraction.
fn nan(emit: &mut dyn Emit, code: Number) -> Number {
    let ty = match code.ty.bytes() {
        2 => Half,
        4 => Scalar::Float,
        _ => Double,
    };
    let payload_mask = (1 << (fraction_bits(ty) - 1)) - 1;
    let (mask, quiet) = (emit.bits(ty, payload_mask), emit.integer(ty, !payload_mask as i64));
    let (payload, positive) = (emit.binary(And, code.retype(ty), mask), fabs(emit, quiet));
    emit.binary(Or, payload, positive)
}

/// Numbers of one sign are ordered as their bits are, so a neighbour's bits differ by one.
fn nextafter(emit: &mut dyn Emit, x: Number, target: Number) -> Number {
    let bits = x.retype(x.ty.to_signed());
    let (rises, is_negative) = (emit.compare(Lt, x, target), compare_with(emit, Lt, x, 0.0));
    let grows = emit.binary(Xor, rises, is_negative);
    let (one, minus_one) = (emit.integer(bits.ty, 1), emit.integer(bits.ty, -1));
    let step = emit.select(grows, one, minus_one);
    let neighbour = emit.binary(Add, bits, step).retype(x.ty);
    let exceptions = [
        (compare_with(emit, Eq, x, 0.0), copysign(emit, one.retype(x.ty), target)),
        (emit.compare(Eq, x, target), target),
        (is_unordered(emit, x, target), emit.binary(Add, x, target)),
    ];
    exceptions
        .into_iter()
        .fold(neighbour, |otherwise, (applies, value)| emit.select(applies, value, otherwise))
}
