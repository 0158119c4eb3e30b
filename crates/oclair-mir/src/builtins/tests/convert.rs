use std::cmp::Ordering;

use fastrand::Rng;
use oclair_ir::Scalar::{Bool, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};
use oclair_ir::{Rounding, Scalar};
use smallvec::smallvec;
use strum::IntoEnumIterator;

use super::*;
use crate::builtins::{bitcast, convert};

fn converted(from: Scalar, bits: u64, to: Scalar, rounding: Rounding, saturate: bool) -> u64 {
    let result = evaluate(&[(from, &[bits])], |builder, x| {
        smallvec![convert(builder, x[0][0], to, rounding, saturate)]
    });
    assert_eq!(result[0].0, to);
    result[0].1
}

/// A finite magnitude, exactly, as a whole number and a power of two. Infinity counts as the next power.
fn exact_magnitude(ty: Scalar, bits: u64) -> (u128, i32) {
    if !ty.is_float() {
        return (integer_value(ty, bits).unsigned_abs(), 0);
    }
    let (places, magnitude) = (fraction_bits(ty), bits & !(1 << (ty.bits() - 1)));
    let (exponent, bias) = ((magnitude >> places).max(1), float_bits(ty, 1.0) >> places);
    ((magnitude - ((exponent - 1) << places)).into(), exponent as i32 - bias as i32 - places as i32)
}

/// Rounds by long division, without the processor's help.
fn rounded(from: Scalar, bits: u64, to: Scalar, rounding: Rounding) -> u64 {
    let is_negative = (from.is_float() || from.is_signed()) && bits >> (from.bits() - 1) != 0;
    let sign = u64::from(is_negative) << (to.bits() - 1);
    let (digits, exponent) = exact_magnitude(from, bits);
    let Some(top) = digits.checked_ilog2() else { return sign };
    let least_place = exact_magnitude(to, 1).1;
    let place = (exponent + top as i32 - fraction_bits(to) as i32).max(least_place);
    let (dividend, divisor) =
        (digits << (exponent - place).max(0), 1u128 << (place - exponent).clamp(0, 100));
    let (kept, lost) = (dividend / divisor, dividend % divisor);
    let outwards = rounding == if is_negative { Rounding::Down } else { Rounding::Up };
    let grows = match (rounding, (2 * lost).cmp(&divisor)) {
        (Rounding::Even, Ordering::Equal) => kept % 2 == 1,
        (Rounding::Even, order) => order.is_gt(),
        _ => outwards && lost != 0,
    };
    let magnitude = (((place - least_place) as u64) << fraction_bits(to)) + kept as u64 + u64::from(grows);
    let greatest = float_bits(to, f64::INFINITY) - u64::from(!outwards && rounding != Rounding::Even);
    sign | magnitude.min(greatest)
}

fn check_to_float(from: Scalar, bits: u64, to: Scalar, rounding: Rounding) {
    let actual = float_value(to, converted(from, bits, to, rounding, false));
    let expected = match from.is_float().then(|| float_value(from, bits)) {
        Some(special) if !special.is_finite() => special,
        _ => float_value(to, rounded(from, bits, to, rounding)),
    };
    assert!(is_same(actual, expected), "{from} {bits:#x} to {to}, {rounding}: {actual:e}, not {expected:e}");
}

fn check_to_integer(from: Scalar, bits: u64, to: Scalar, rounding: Rounding) {
    let value = match (from.is_float(), rounding) {
        (false, _) => integer_value(from, bits),
        (true, Rounding::Even) => float_value(from, bits).round_ties_even() as i128,
        (true, Rounding::Zero) => float_value(from, bits) as i128,
        (true, Rounding::Up) => float_value(from, bits).ceil() as i128,
        (true, Rounding::Down) => float_value(from, bits).floor() as i128,
    };
    let case = format_args!("{from} {bits:#x} to {to}, {rounding}");
    assert_eq!(converted(from, bits, to, rounding, true), saturate(to, value), "{case}, saturated");
    if !from.is_float() || integer_value(to, wrap(to, value)) == value {
        assert_eq!(converted(from, bits, to, rounding, false), wrap(to, value), "{case}");
    }
}

fn samples(ty: Scalar) -> Vec<u64> {
    let mut rng = Rng::with_seed(2);
    if ty.bits() == 8 {
        return (0..256).collect();
    }
    if !ty.is_float() {
        return (0..4000).map(|_| integer_sample(ty, &mut rng)).collect();
    }
    let mut samples = float_edges(ty);
    for _ in 0..1000 {
        samples.extend([float_sample(ty, &mut rng), float_bits(ty, integer_sample(Long, &mut rng) as f64)]);
        samples.push(float_bits(ty, integer_sample(ULong, &mut rng) as f64));
        samples.push(float_bits(ty, integer_sample(UInt, &mut rng) as f64 / 2.0));
    }
    samples
}

#[test]
fn every_pair_of_types_converts_in_every_rounding() {
    let numbers = || Scalar::iter().filter(|&ty| ty != Bool);
    for from in numbers() {
        for bits in samples(from) {
            for (to, rounding) in numbers().flat_map(|to| Rounding::iter().map(move |mode| (to, mode))) {
                let check = if to.is_float() { check_to_float } else { check_to_integer };
                check(from, bits, to, rounding);
            }
        }
    }
}

#[test]
fn every_half_widens_exactly() {
    (0..1 << 16).for_each(|bits| check_to_float(Half, bits, Float, Rounding::Even));
}

#[test]
fn numbers_at_and_beside_every_tie_between_halves_are_rounded_once() {
    for lower in 0..0x7c00 {
        let tie = (float_value(Half, lower) + float_value(Half, lower + 1).min(65536.0)) / 2.0;
        for from in [Float, Double] {
            let bits = float_bits(from, tie);
            (bits - 1..=bits + 1).for_each(|bits| check_to_float(from, bits, Half, Rounding::Even));
        }
    }
}

#[test]
fn truth_values_are_zero_or_one() {
    for ty in Scalar::iter().filter(|&ty| ty != Bool) {
        let one = if ty.is_float() { float_bits(ty, 1.0) } else { 1 };
        let top = 1 << (ty.bits() - 1);
        assert_eq!([0, 1].map(|bit| converted(Bool, bit, ty, Rounding::Even, false)), [0, one], "{ty}");
        let truths = [0, 1, top - 1, top].map(|bits| converted(ty, bits, Bool, Rounding::Zero, false));
        assert_eq!(truths, [0, 1, 1, u64::from(!ty.is_float())], "{ty}");
    }
}

#[test]
fn bitcasts_keep_the_bytes() {
    let cases: [(Vector<'_>, Vector<'_>); 7] = [
        ((Float, &[0xbf80_0000]), (Int, &[0xbf80_0000])),
        ((Int, &[0x8899_aabb]), (Scalar::Char, &[0xbb, 0xaa, 0x99, 0x88])),
        ((Short, &[0x8001, 0x8002, 0x8003, 0x8004]), (Double, &[0x8004_8003_8002_8001])),
        ((Long, &[0x8004_8003_8002_8001]), (Half, &[0x8001, 0x8002, 0x8003])),
        ((UChar, &[1, 2, 3]), (UShort, &[0x201, 3])),
        ((Int, &[1, 2, 3]), (Float, &[1, 2, 3, 0])),
        ((UInt, &[1, 2, 3, 4, 5, 6, 7, 8]), (ULong, &[0x2_0000_0001, 0x4_0000_0003, 0x6_0000_0005])),
    ];
    for (value, (to, bits)) in cases {
        let actual = evaluate(&[value], |builder, x| bitcast(builder, &x[0], to, bits.len() as u8));
        assert_eq!(actual, bits.iter().map(|&bits| (to, bits)).collect::<Vec<_>>(), "{value:x?}");
    }
}
