use std::hint::black_box;

use ::half::f16;
use strum::IntoEnumIterator;

use super::*;
use crate::Scalar::{Bool, Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};
use crate::{BinaryOp, Comparison, UnaryOp};

fn integer_types() -> impl Iterator<Item = Scalar> {
    Scalar::iter().filter(|ty| ty.is_integer())
}

/// The values at and beside each power of two, with both signs, and a few irregular ones.
fn integer_edges(ty: Scalar) -> Vec<u64> {
    let powers = [0, 1, 3, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63].map(|exponent| 1i128 << exponent);
    let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
    let values = near.chain([65519, 65520, 0xdead_beef, 0x1000_0010_0000_0001, 0x1234_5678_9abc_def1]);
    let mut edges: Vec<_> = values.flat_map(|x| [x, -x]).map(|x| integer_bits(ty, x)).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}

#[test]
fn integer_operators_agree_with_exact_arithmetic() {
    for ty in integer_types() {
        let edges = integer_edges(ty);
        for (&a, &b) in edges.iter().flat_map(|a| edges.iter().map(move |b| (a, b))) {
            let (x, y, count) = (integer_value(ty, a), integer_value(ty, b), b % u64::from(ty.bits()));
            for op in BinaryOp::iter() {
                let exact = match op {
                    BinaryOp::Add => x + y,
                    BinaryOp::Sub => x - y,
                    BinaryOp::Mul => x.wrapping_mul(y),
                    BinaryOp::Div => x.checked_div(y).unwrap_or(0),
                    BinaryOp::Rem => x.checked_rem(y).unwrap_or(0),
                    BinaryOp::And => x & y,
                    BinaryOp::Or => x | y,
                    BinaryOp::Xor => x ^ y,
                    BinaryOp::Shl => x << count,
                    BinaryOp::Shr => x >> count,
                };
                assert_eq!(binary(op, ty, a, b), integer_bits(ty, exact), "{ty}: {x} {op} {y}");
            }
            let results: Vec<_> = Comparison::iter().map(|it| compare(it, ty, a, b)).collect();
            assert_eq!(results, [x == y, x != y, x < y, x <= y, x > y, x >= y], "{ty}: {x}, {y}");
            assert_eq!(unary(UnaryOp::Neg, ty, a), integer_bits(ty, -x), "{ty}: -{x}");
            assert_eq!(unary(UnaryOp::Not, ty, a), integer_bits(ty, !x), "{ty}: ~{x}");
        }
    }
}

#[test]
fn undefined_integer_operations_have_fixed_results() {
    for ty in [Char, Short, Int, Long] {
        let (least, minus_one) = (1 << (ty.bits() - 1), integer_bits(ty, -1));
        assert_eq!(binary(BinaryOp::Div, ty, least, minus_one), least, "{ty}");
        assert_eq!(binary(BinaryOp::Rem, ty, least, minus_one), 0, "{ty}");
        assert_eq!([BinaryOp::Div, BinaryOp::Rem].map(|op| binary(op, ty, 7, 0)), [0, 0], "{ty}");
        assert_eq!(binary(BinaryOp::Shl, ty, 1, u64::from(ty.bits()) + 1), 2, "{ty}");
        assert_eq!(binary(BinaryOp::Shl, ty, 1, minus_one), least, "{ty}");
    }
}

#[test]
fn booleans_stay_zero_or_one() {
    assert_eq!([0, 1].map(|a| unary(UnaryOp::Not, Bool, a)), [1, 0]);
    assert_eq!([BinaryOp::And, BinaryOp::Or, BinaryOp::Xor].map(|op| binary(op, Bool, 1, 1)), [1, 1, 0]);
    let to_bool = |from, bits| convert(from, Bool, Rounding::Zero, false, bits);
    assert_eq!([0, 0x100, 1 << 63].map(|bits| to_bool(Long, bits)), [0, 1, 1]);
    assert_eq!([-0.0, 0.25, f64::NAN].map(|x| to_bool(Half, float_bits(Half, x))), [0, 1, 1]);
}

#[test]
fn a_nan_is_unordered() {
    for ty in [Half, Float, Double] {
        let nan = float_bits(ty, f64::NAN);
        let holding: Vec<_> = Comparison::iter().filter(|&it| compare(it, ty, nan, nan)).collect();
        assert_eq!(holding, [Comparison::Ne], "{ty}");
        assert!(compare(Comparison::Eq, ty, 0, float_bits(ty, -0.0)), "{ty}");
    }
}

#[test]
fn a_nan_from_arithmetic_is_the_processors() {
    let divide = |a: u32, b: u32| binary(BinaryOp::Div, Float, black_box(a).into(), black_box(b).into());
    let native = |a: u32, b: u32| (black_box(f32::from_bits(a)) / black_box(f32::from_bits(b))).to_bits();
    for (a, b) in [(0, 0), (0x7fc0_1234, 1), (1, 0xff80_0001)] {
        assert_eq!(divide(a, b), native(a, b).into(), "{a:#x} / {b:#x}");
    }
    assert_eq!(unary(UnaryOp::Neg, Float, 0x7f80_0001), 0xff80_0001);
}

#[test]
fn a_converted_nan_keeps_its_sign_and_payload() {
    for rounding in Rounding::iter() {
        let converted = |from, to, bits| convert(from, to, rounding, false, bits);
        assert_eq!(converted(Half, Float, 0xfd55), 0xffaa_a000);
        assert_eq!(converted(Float, Half, 0xffaa_a000), 0xff55);
        assert_eq!(converted(Float, Half, 0x7f80_0001), 0x7e00);
        assert_eq!(converted(Float, Float, 0x7f80_0001), 0x7f80_0001);
    }
}

#[test]
fn half_conversions_agree_with_the_half_crate() {
    for bits in (0..=u16::MAX).filter(|&bits| !f16::from_bits(bits).is_nan()) {
        let wide = f16::from_bits(bits).to_f32().to_bits();
        assert_eq!(convert(Half, Float, Rounding::Even, false, bits.into()), wide.into());
        for beside in [0, 0xfff, 0x1000, 0x1001].map(|low| wide | low) {
            let expected = f16::from_f32(f32::from_bits(beside)).to_bits();
            assert_eq!(convert(Float, Half, Rounding::Even, false, beside.into()), expected.into());
        }
    }
}

#[test]
fn half_results_are_rounded_once() {
    // As a `float`, this would be exactly between two halves, and round to the even one.
    let above_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40);
    assert_eq!(float_bits(Half, above_tie), 0x3c01);
    let halves = || (0..0x7c00).step_by(211);
    for (a, b) in halves().flat_map(|a| halves().skip(1).map(move |b| (a, b))) {
        let (x, y) = (float_value(Half, a), float_value(Half, b));
        let results = [BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Div];
        let expected = [x + y, x - y, x * y, x / y].map(|exact| float_bits(Half, exact));
        assert_eq!(results.map(|op| binary(op, Half, a, b)), expected, "{x}, {y}");
    }
}

#[test]
fn integers_round_to_the_float_on_the_requested_side() {
    for (from, to) in integer_types().flat_map(|from| [Half, Float, Double].map(|to| (from, to))) {
        for bits in integer_edges(from) {
            let (exact, case) = (integer_value(from, bits), format!("{from} {bits:#x} to {to}"));
            let [even, zero, up, down] = [Rounding::Even, Rounding::Zero, Rounding::Up, Rounding::Down]
                .map(|rounding| convert(from, to, rounding, false, bits));
            let nearest = if to == Float { (exact as f32).into() } else { exact as f64 };
            assert_eq!(even, float_bits(to, nearest), "{case}");
            assert_eq!(zero, if exact < 0 { up } else { down }, "{case}");
            let (below, above) = (float_value(to, down) as i128, float_value(to, up) as i128);
            let are_neighbours = below < exact && exact < above && up.abs_diff(down) == 1;
            assert!(are_neighbours || below == exact && above == exact, "{case}");
        }
    }
}

#[test]
fn floats_narrow_in_the_requested_direction() {
    let narrowed = |to, x: f64| {
        [Rounding::Even, Rounding::Zero, Rounding::Up, Rounding::Down]
            .map(|rounding| convert(Double, to, rounding, false, x.to_bits()))
    };
    assert_eq!(narrowed(Half, 1.0), [0x3c00; 4]);
    assert_eq!(narrowed(Half, -1.0 - 1e-12), [0xbc00, 0xbc00, 0xbc00, 0xbc01]);
    assert_eq!(narrowed(Half, 1e300), [0x7c00, 0x7bff, 0x7c00, 0x7bff]);
    assert_eq!(narrowed(Half, f64::NEG_INFINITY), [0xfc00; 4]);
    assert_eq!(narrowed(Float, 1e-300), [0, 0, 1, 0]);
    assert_eq!(narrowed(Float, -1e-300), [1 << 31, 1 << 31, 1 << 31, 1 << 31 | 1]);
}

#[test]
fn floats_round_to_integers_in_the_requested_direction() {
    for from in [Half, Float, Double] {
        let rounded = |x| -> Vec<_> {
            let to_int = |rounding| convert(from, Int, rounding, false, float_bits(from, x));
            Rounding::iter().map(|rounding| integer_value(Int, to_int(rounding))).collect()
        };
        assert_eq!(rounded(2.5), [2, 2, 3, 2], "{from}");
        assert_eq!(rounded(-3.5), [-4, -3, -3, -4], "{from}");
    }
}

#[test]
fn floats_out_of_range_clamp_to_at_least_32_bits() {
    let converted = |x, to, saturate| {
        integer_value(to, convert(Float, to, Rounding::Zero, saturate, float_bits(Float, x)))
    };
    for to in integer_types() {
        let (least, greatest) = integer_range(to);
        let clamped = [least.into(), greatest.into(), 0];
        let extremes = |saturate| [-1e30, 1e30, f64::NAN].map(|x| converted(x, to, saturate));
        assert_eq!(extremes(true), clamped, "{to}");
        assert_eq!(extremes(false) == clamped, to.bits() >= 32 || !to.is_signed(), "{to}");
    }
    assert_eq!(converted(300.0, UChar, false), 44);
    assert_eq!(converted(-1.0, UShort, false), 65535);
    assert_eq!(converted(-1.0, UInt, false), 0);
    assert_eq!(converted(1e30, Char, false), -1);
}

#[test]
fn integers_wrap_unless_they_saturate() {
    let converted = |from, to, x| {
        [false, true]
            .map(|saturate| convert(from, to, Rounding::Zero, saturate, integer_bits(from, x)))
            .map(|bits| integer_value(to, bits))
    };
    assert_eq!(converted(Int, UChar, 300), [44, 255]);
    assert_eq!(converted(Char, ULong, -1), [u64::MAX.into(), 0]);
    assert_eq!(converted(ULong, Long, 1 << 63), [i64::MIN.into(), i64::MAX.into()]);
    assert_eq!(converted(Short, Long, -5), [-5, -5]);
}

#[test]
fn a_bitcast_is_little_endian_and_pads_with_zeros() {
    assert_eq!(bitcast(Int, UShort, 2, &[0x8899_aabb])[..], [0xaabb, 0x8899]);
    assert_eq!(bitcast(UChar, UInt, 1, &[1, 2, 3])[..], [0x03_0201]);
    assert_eq!(bitcast(Long, Half, 3, &[0x4_0003_0002_0001])[..], [1, 2, 3]);
}
