//! The common, geometric and relational functions, and shuffles.

use oclair_ir::Scalar::{Char, Double, Float, Int, Long, UChar, UShort};
use oclair_ir::{CommonFn, GeometricFn, RelationalFn};

use super::*;

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn call_with_floats(builtin: Builtin, ty: Scalar, arguments: &[&[f64]], result: Scalar) -> Vec<u64> {
    let bits: Vec<Vec<u64>> =
        arguments.iter().map(|v| v.iter().map(|&x| float_bits(ty, x)).collect()).collect();
    call(builtin, &bits.iter().map(|bits| (ty, &bits[..])).collect::<Vec<_>>(), result)
}

/// Checks that a function gives the nearest values to these, or their neighbours within `bound`.
#[track_caller]
fn check(builtin: Builtin, ty: Scalar, arguments: &[&[f64]], expected: &[f64], bound: f64) {
    let actual: Vec<f64> =
        call_with_floats(builtin, ty, arguments, ty).into_iter().map(|bits| float_value(ty, bits)).collect();
    let close = actual.iter().zip(expected).all(|(&actual, &exact)| ulps(ty, actual, exact, 0.0) <= bound);
    assert!(close && actual.len() == expected.len(), "{builtin:?} of {ty} {arguments:?} gives {actual:?}");
}

#[test]
fn common_functions_follow_their_formulas() {
    use CommonFn::*;
    for ty in FLOATS {
        let exact = |function, arguments: &[&[f64]], expected: &[f64]| {
            check(Builtin::Common(function), ty, arguments, expected, 0.0);
        };
        exact(Clamp, &[&[-5.0, 1.5, 5.0, NAN], &[1.0; 4], &[2.0; 4]], &[1.0, 1.5, 2.0, 1.0]);
        exact(Max, &[&[1.0, 4.0], &[2.0, 3.0]], &[2.0, 4.0]);
        exact(Min, &[&[1.0, 4.0], &[2.0, 3.0]], &[1.0, 3.0]);
        exact(Mix, &[&[2.0], &[10.0], &[0.25]], &[4.0]);
        exact(Step, &[&[1.0; 3], &[0.5, 1.0, NAN]], &[0.0, 1.0, 1.0]);
        exact(Smoothstep, &[&[1.0; 3], &[5.0; 3], &[0.0, 2.0, 6.0]], &[0.0, 0.15625, 1.0]);
        exact(Sign, &[&[-3.0, -0.0, 0.0, INFINITY, -NAN]], &[-1.0, -0.0, 0.0, 1.0, 0.0]);
        check(Builtin::Common(Degrees), ty, &[&[3.0]], &[3f64.to_degrees()], 2.0);
        check(Builtin::Common(Radians), ty, &[&[180.0]], &[std::f64::consts::PI], 2.0);
    }
}

#[test]
fn geometric_functions_have_their_special_cases() {
    use GeometricFn::*;
    for ty in FLOATS {
        let exact = |function, arguments: &[&[f64]], expected: &[f64]| {
            check(Builtin::Geometric(function), ty, arguments, expected, 0.5);
        };
        exact(Dot, &[&[1.0, 2.0, 3.0], &[4.0, 5.0, -6.0]], &[-4.0]);
        exact(Cross, &[&[1.0, 2.0, 3.0], &[4.0, 6.0, 5.0]], &[-8.0, 7.0, -2.0]);
        exact(Cross, &[&[1.0, 2.0, 3.0, NAN], &[4.0, 6.0, 5.0, 1.0]], &[-8.0, 7.0, -2.0, 0.0]);
        for (length, distance, normalize) in
            [(Length, Distance, Normalize), (FastLength, FastDistance, FastNormalize)]
        {
            exact(length, &[&[-3.0]], &[3.0]);
            exact(length, &[&[2.0, -3.0, 6.0]], &[7.0]);
            exact(length, &[&[0.0, -0.0]], &[0.0]);
            exact(length, &[&[1.0, -INFINITY]], &[INFINITY]);
            exact(length, &[&[1.0, NAN]], &[NAN]);
            exact(distance, &[&[1.0, 1.0], &[4.0, 5.0]], &[5.0]);
            exact(normalize, &[&[-3.0]], &[-1.0]);
            exact(normalize, &[&[0.0, -0.0]], &[0.0, -0.0]);
            exact(normalize, &[&[1.0, NAN, INFINITY]], &[NAN; 3]);
        }
        exact(Normalize, &[&[-5.0, 7.0, -INFINITY]], &[-0.0, 0.0, -1.0]);
        exact(Normalize, &[&[INFINITY; 4]], &[0.5; 4]);
    }
}

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for (ty, exponents) in [(Scalar::Half, -24..=13), (Float, -149..=125), (Double, -1074..=1021)] {
        for unit in exponents.map(|exponent| libm::scalbn(1.0, exponent)) {
            let vector = [0.0, 3.0 * unit, 0.0, -4.0 * unit];
            check(Builtin::Geometric(GeometricFn::Length), ty, &[&vector], &[5.0 * unit], 0.0);
            check(Builtin::Geometric(GeometricFn::Normalize), ty, &[&vector], &[0.0, 0.6, 0.0, -0.8], 0.5);
        }
    }
}

#[test]
fn tests_give_one_for_a_scalar_and_all_ones_for_a_vector() {
    use RelationalFn::*;
    for ty in FLOATS {
        let edges: Vec<f64> = float_edges(ty).into_iter().map(|bits| float_value(ty, bits)).collect();
        let least_normal = float_value(ty, 1 << fraction_bits(ty));
        for (x, y) in edges.iter().flat_map(|&x| edges.iter().map(move |&y| (x, y))) {
            let order = x.partial_cmp(&y);
            let truths = [
                (Isequal, x == y),
                (Isnotequal, x != y),
                (Isgreater, x > y),
                (Isgreaterequal, x >= y),
                (Isless, x < y),
                (Islessequal, x <= y),
                (Islessgreater, order.is_some_and(|order| order.is_ne())),
                (Isfinite, x.is_finite()),
                (Isinf, x.is_infinite()),
                (Isnan, x.is_nan()),
                (Isnormal, x.is_finite() && x.abs() >= least_normal),
                (Isordered, order.is_some()),
                (Isunordered, order.is_none()),
                (Signbit, x.is_sign_negative()),
            ];
            for (function, holds) in truths {
                let builtin = Builtin::Relational(function);
                let scalar = call_with_floats(builtin, ty, &[&[x], &[y]], Int);
                let vector = call_with_floats(builtin, ty, &[&[x; 2], &[y; 2]], ty.to_signed());
                let expected = (vec![u64::from(holds)], vec![wrap(ty, -i128::from(holds)); 2]);
                assert_eq!((scalar, vector), expected, "{function} of {ty} {x:e}, {y:e}");
            }
        }
    }
}

#[test]
fn selections_look_at_the_right_bits() {
    use RelationalFn::*;
    let run =
        |function, arguments: &[Vector<'_>], result| call(Builtin::Relational(function), arguments, result);
    assert_eq!(run(Select, &[(Float, &[1]), (Float, &[2]), (Int, &[1])], Float), [2]);
    assert_eq!(run(Select, &[(Char, &[1, 2]), (Char, &[3, 4]), (UChar, &[0x7f, 0x80])], Char), [1, 4]);
    assert_eq!(
        run(Bitselect, &[(Double, &[0x1234]), (Double, &[0xabcd]), (Double, &[0xf0f])], Double),
        [0x1b3d]
    );
    for (vector, any, all) in [([1, 0x7f], 0, 0), ([1, 0x80], 1, 0), ([0xff, 0x80], 1, 1)] {
        assert_eq!([Any, All].map(|function| run(function, &[(Char, &vector)], Int)[0]), [any, all]);
    }
}

#[test]
fn shuffles_ignore_the_high_bits_of_the_mask() {
    let (first, second): (Vector<'_>, Vector<'_>) = ((Long, &[10, 11, 12, 13]), (Long, &[14, 15, 16, 17]));
    let mask: Vector<'_> = (UShort, &[3, 0, 5, 6, 0xfff9, 2, 7, 12]);
    assert_eq!(call(Builtin::Shuffle, &[first, mask], Long), [13, 10, 11, 12, 11, 12, 13, 10]);
    assert_eq!(call(Builtin::Shuffle, &[first, second, mask], Long), [13, 10, 15, 16, 11, 12, 17, 14]);
}
