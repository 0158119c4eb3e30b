//! Runs the built-ins through a [`ScalarBuilder`] that computes each operation at once.

mod bits;
mod convert;
mod integer;
mod math;
mod operators;
mod reference;
mod vector;

use fastrand::Rng;
use half::f16;
use oclair_ir::{Builtin, Scalar};

use super::Components;
use super::float::fraction_bits;
use crate::ssa::{Evaluator, ScalarBuilder};

const FLOATS: [Scalar; 3] = [Scalar::Half, Scalar::Float, Scalar::Double];

/// A type, and the bits of each component.
type Vector<'a> = (Scalar, &'a [u64]);

/// Gives `build` the arguments as constants, and returns the type and the bits of each number that it makes.
fn evaluate(
    arguments: &[Vector<'_>],
    build: impl FnOnce(&mut dyn ScalarBuilder, &[Components]) -> Components,
) -> Vec<(Scalar, u64)> {
    let mut evaluator = Evaluator::default();
    let arguments: Vec<Components> = arguments
        .iter()
        .map(|&(ty, components)| components.iter().map(|&bits| evaluator.bits(ty, bits)).collect())
        .collect();
    let results = build(&mut evaluator, &arguments);
    results.iter().map(|number| (number.ty, evaluator.value(*number))).collect()
}

fn call(builtin: Builtin, arguments: &[Vector<'_>], result: Scalar) -> Vec<u64> {
    evaluate(arguments, |builder, arguments| super::expand(builder, builtin, arguments, result).unwrap())
        .into_iter()
        .map(|(ty, bits)| {
            assert_eq!((ty, bits), (result, wrap(result, bits.into())), "{builtin:?}");
            bits
        })
        .collect()
}

fn wrap(ty: Scalar, value: i128) -> u64 {
    value as u64 & u64::MAX >> (64 - ty.bits())
}

fn integer_value(ty: Scalar, bits: u64) -> i128 {
    let is_negative = ty.is_signed() && bits >> (ty.bits() - 1) != 0;
    i128::from(bits) - (i128::from(is_negative) << ty.bits())
}

fn saturate(ty: Scalar, value: i128) -> u64 {
    let least = if ty.is_signed() { -1 << (ty.bits() - 1) } else { 0 };
    wrap(ty, value.clamp(least, least + (1 << ty.bits()) - 1))
}

fn float_value(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Scalar::Half => f16::from_bits(bits as u16).into(),
        Scalar::Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

fn float_bits(ty: Scalar, value: f64) -> u64 {
    evaluate(&[], |builder, _| [builder.float(ty, value)].into_iter().collect())[0].1
}

/// Tells zeros apart by their sign, and takes every NaN for the same.
fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

/// The ends of the range, the neighbours of powers of two, and random values of every length.
fn integer_sample(ty: Scalar, rng: &mut Rng) -> u64 {
    let power = |rng: &mut Rng| 1i128 << rng.u32(0..=ty.bits());
    let magnitude = match rng.u8(0..4) {
        0 => [0, 1 << (ty.bits() - 1)][rng.usize(0..2)] + rng.i128(-2..=2),
        1 => power(rng) + power(rng) + rng.i128(-2..=2),
        2 => i128::from(rng.u64(..)) % power(rng),
        _ => rng.u64(..).into(),
    };
    wrap(ty, if rng.bool() { magnitude } else { -magnitude })
}

/// The values at which floating-point functions have special cases, with both signs.
fn float_edges(ty: Scalar) -> Vec<u64> {
    let ordinary = [0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 10.0, f64::INFINITY].map(|x| float_bits(ty, x));
    let least_normal = 1 << fraction_bits(ty);
    let neighbours = ordinary.into_iter().chain([1, least_normal]).flat_map(|bits| [bits - 1, bits]);
    let all = neighbours.chain([float_bits(ty, 1.0) + 1, float_bits(ty, f64::NAN)]);
    all.flat_map(|bits| [bits, bits ^ 1 << (ty.bits() - 1)]).collect()
}

/// Any bits, a number of everyday size, a number near a multiple of π/2, or a multiple of a quarter.
fn float_sample(ty: Scalar, rng: &mut Rng) -> u64 {
    let sign = if rng.bool() { 1.0 } else { -1.0 };
    let size = rng.f64() * 2f64.powi(rng.i32(-4..=11));
    match rng.u8(0..8) {
        0 | 1 => wrap(ty, rng.u64(..).into()),
        2 => float_bits(ty, sign * (size * size).round() * std::f64::consts::FRAC_PI_2),
        3 => float_bits(ty, sign * size.round() / 4.0),
        _ => float_bits(ty, sign * size),
    }
}

/// How far `actual` is from the true value `exact + rest`, in units of the last place of `ty`. Only the same
/// value matches a true zero, infinity or NaN.
fn ulps(ty: Scalar, actual: f64, exact: f64, rest: f64) -> f64 {
    if exact == 0.0 || !exact.is_finite() || actual.is_nan() {
        return if is_same(actual, exact) { 0.0 } else { f64::INFINITY };
    }
    if actual.is_infinite() && actual == float_value(ty, float_bits(ty, exact)) {
        return 0.0;
    }
    let least_exponent = libm::ilogb(float_value(ty, 1 << fraction_bits(ty)));
    let last_place = libm::ilogb(exact).max(least_exponent) - fraction_bits(ty) as i32;
    libm::scalbn((actual - exact - rest).abs(), -last_place)
}
