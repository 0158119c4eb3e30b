use fastrand::Rng;
use oclair_ir::Scalar::{Double, Float, Half, Int};
use oclair_ir::{MathFn, MathOutputFn};
use strum::IntoEnumIterator;

use super::reference::{bound, in_double, operand_count};
use super::*;
use crate::builtins::expand_with_output;

fn takes_int(function: MathFn) -> bool {
    matches!(function, MathFn::Ldexp | MathFn::Pown | MathFn::Rootn)
}

fn bits_of(ty: Scalar, value: f64) -> u64 {
    if ty == Int { wrap(ty, value as i128) } else { float_bits(ty, value) }
}

fn value_of(ty: Scalar, bits: u64) -> f64 {
    if ty == Int { integer_value(ty, bits) as f64 } else { float_value(ty, bits) }
}

fn compute(function: MathFn, ty: Scalar, [x, y, z]: [f64; 3]) -> f64 {
    let second = if takes_int(function) { Int } else { ty };
    let result = if function == MathFn::Ilogb { Int } else { ty };
    let arguments: [Vector<'_>; 3] =
        [(ty, &[bits_of(ty, x)]), (second, &[bits_of(second, y)]), (ty, &[bits_of(ty, z)])];
    value_of(result, call(Builtin::Math(function), &arguments[..operand_count(function)], result)[0])
}

fn compute_with_output(function: MathOutputFn, ty: Scalar, operands: &[f64]) -> Vec<f64> {
    let bits: Vec<[u64; 1]> = operands.iter().map(|&x| [float_bits(ty, x)]).collect();
    let arguments: Vec<Vector<'_>> = bits.iter().map(|bits| (ty, &bits[..])).collect();
    let results = evaluate(&arguments, |builder, arguments| {
        let (result, stored) = expand_with_output(builder, function, arguments);
        result.into_iter().chain(stored).collect()
    });
    results.into_iter().map(|(ty, bits)| value_of(ty, bits)).collect()
}

/// Every pair of edge values, and random ones.
fn operand_samples(function: MathFn, ty: Scalar) -> Vec<[f64; 3]> {
    let mut rng = Rng::with_seed(3);
    let edges = float_edges(ty);
    let seconds = if operand_count(function) > 1 { &edges[..] } else { &[0] };
    let mut samples: Vec<[u64; 3]> =
        edges.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y, x])).collect();
    samples.extend((0..10_000).map(|_| [(); 3].map(|()| float_sample(ty, &mut rng))));
    // The standard library treats a signalling NaN differently, and OpenCL need not.
    let value = |bits| Some(float_value(ty, bits)).filter(|x| !x.is_nan()).unwrap_or(f64::NAN);
    let values = samples.into_iter().map(|bits| bits.map(value));
    values.map(|[x, y, z]| [x, if takes_int(function) { (y as i32).into() } else { y }, z]).collect()
}

/// Where the standard library lacks a function, the smaller types are compared with our `double`, which the
/// two tables check.
#[test]
fn functions_are_within_their_bounds_of_a_wider_result() {
    let mut faults = Vec::new();
    for function in MathFn::iter().filter(|function| !matches!(function, MathFn::Nan | MathFn::Nextafter)) {
        for ty in FLOATS {
            let errors = operand_samples(function, ty).into_iter().map(|operands| {
                let exact =
                    in_double(function, operands).unwrap_or_else(|| compute(function, Double, operands));
                (ulps(ty, compute(function, ty, operands), exact, 0.0), operands)
            });
            let (error, operands) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            if bound(function, ty).is_some_and(|bound| error > bound) {
                faults.push(format!("{function} of {ty} {operands:?} is {error} ulp out"));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The lines of a table: a function's name, its operands, `=`, and its results.
fn rows(table: &str) -> impl Iterator<Item = (&str, Vec<f64>, Vec<f64>)> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(|line| {
        let numbers = |text: &str| text.split_whitespace().map(|word| word.parse().unwrap()).collect();
        let (name, rest) = line.split_once(' ').unwrap();
        let (operands, results) = rest.split_once('=').unwrap();
        (name, numbers(operands), numbers(results))
    })
}

fn named<T: IntoEnumIterator + ToString>(name: &str) -> Option<T> {
    T::iter().find(|function| function.to_string() == name)
}

fn padded(operands: &[f64]) -> [f64; 3] {
    [0, 1, 2].map(|position| operands.get(position).copied().unwrap_or(0.0))
}

#[test]
fn double_functions_are_within_their_bounds_of_the_true_value() {
    for (name, operands, exact) in rows(include_str!("true_values.txt")) {
        let function = named(name).unwrap();
        let error = ulps(Double, compute(function, Double, padded(&operands)), exact[0], exact[1]);
        assert!(error <= bound(function, Double).unwrap_or(16.0), "{name} {operands:?} is {error} ulp out");
    }
}

#[test]
fn special_cases_are_exact() {
    for (name, operands, expected) in rows(include_str!("special_cases.txt")) {
        for ty in FLOATS {
            let actual = match named(name) {
                Some(function) => vec![compute(function, ty, padded(&operands))],
                None => compute_with_output(named(name).unwrap(), ty, &operands),
            };
            let agree =
                actual.len() == expected.len() && actual.iter().zip(&expected).all(|(&a, &b)| is_same(a, b));
            assert!(agree, "{name} of {ty} {operands:?} gives {actual:?}, not {expected:?}");
        }
    }
}

#[test]
fn functions_with_two_results_put_the_number_back_together() {
    for ty in FLOATS {
        for [x, y, _] in operand_samples(MathFn::Remainder, ty) {
            let [fract, frexp, modf] = [MathOutputFn::Fract, MathOutputFn::Frexp, MathOutputFn::Modf]
                .map(|function| compute_with_output(function, ty, &[x]));
            assert!(is_same(libm::scalbn(frexp[0], frexp[1] as i32), x), "frexp of {ty} {x:e}");
            assert!(is_same(modf[0] + modf[1], x) && is_same(modf[1], x.trunc()), "modf of {ty} {x:e}");
            assert!(
                x.is_nan() || (0.0..1.0).contains(&fract[0]) && fract[1] == x.floor(),
                "fract of {ty} {x:e}"
            );
            let remquo = compute_with_output(MathOutputFn::Remquo, ty, &[x, y]);
            if (x / y).abs() < 1e9 && x.abs() < 1e300 {
                assert_eq!(remquo[1], ((x - remquo[0]) / y).round() % 128.0, "remquo of {ty} {x:e}, {y:e}");
            }
        }
    }
}

#[test]
fn nextafter_takes_the_least_step() {
    for [x, y, _] in operand_samples(MathFn::Nextafter, Float) {
        let expected = libm::nextafterf(x as f32, y as f32).into();
        assert!(is_same(compute(MathFn::Nextafter, Float, [x, y, 0.0]), expected), "{x:e} to {y:e}");
    }
    assert_eq!(compute(MathFn::Nextafter, Double, [-0.0, 1.0, 0.0]), f64::from_bits(1));
    assert_eq!(compute(MathFn::Nextafter, Half, [f64::INFINITY, 0.0, 0.0]), 65504.0);
}

#[test]
fn nan_is_quiet_and_carries_its_code() {
    for (ty, quiet) in [(Half, 0x7e00), (Float, 0x7fc0_0000), (Double, 0x7ff8 << 48)] {
        let codes = [0, 5, wrap(ty, -1)];
        let actual = call(Builtin::Math(MathFn::Nan), &[(ty.to_unsigned(), &codes)], ty);
        assert_eq!(actual, [quiet, quiet | 5, wrap(ty, -1) >> 1]);
    }
}

/// The specification does not ask for this, but kernels count digits with `(int)log10(x)`.
#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    for ty in [Float, Double] {
        for (base, exp, log) in [(2.0, MathFn::Exp2, MathFn::Log2), (10.0, MathFn::Exp10, MathFn::Log10)] {
            for (n, power) in (0..=10).map(|n| (f64::from(n), f64::powi(base, n))) {
                assert_eq!(compute(exp, ty, [n, 0.0, 0.0]), power, "{exp} of {ty}");
                assert_eq!(compute(MathFn::Pow, ty, [base, n, 0.0]), power, "pow of {ty}");
                assert_eq!(compute(log, ty, [power, 0.0, 0.0]), n, "{log} of {ty}");
            }
        }
    }
}

/// Nor for this, but kernels convert such results to integers.
#[test]
fn small_whole_powers_roots_and_factorials_are_exact() {
    for (ty, limit) in [(Float, 1 << 24), (Double, 1u64 << 53)] {
        for (base, n) in (2..100u64).flat_map(|base| (1..53).map(move |n| (base, n))) {
            let Some(power) = base.checked_pow(n).filter(|&power| power < limit) else { continue };
            let (base, n, power) = (base as f64, f64::from(n), power as f64);
            assert_eq!(compute(MathFn::Pow, ty, [base, n, 0.0]), power, "pow of {ty}");
            assert_eq!(compute(MathFn::Pown, ty, [base, n, 0.0]), power, "pown of {ty}");
            assert_eq!(compute(MathFn::Rootn, ty, [power, n, 0.0]), base, "rootn of {ty}");
            assert!(n != 3.0 || compute(MathFn::Cbrt, ty, [power, 0.0, 0.0]) == base, "cbrt of {ty} {power}");
        }
        for n in 1..=12 {
            let factorial = (1..n).map(f64::from).product::<f64>();
            assert_eq!(compute(MathFn::Tgamma, ty, [n.into(), 0.0, 0.0]), factorial, "tgamma of {ty}");
        }
    }
}
