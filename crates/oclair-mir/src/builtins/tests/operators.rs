//! Lowering an operation of the IR to primitives and intrinsics must give the bits that `oclair_ir::eval`
//! does.

use oclair_ir::{BinaryOp, Comparison, Rounding, UnaryOp, eval};
use smallvec::smallvec;
use strum::IntoEnumIterator;

use super::*;
use crate::builtins::{bitcast, convert};
use crate::ssa::TypedValue;

/// Lowers an operation on scalars of type `ty`, and folds it.
fn folded<const N: usize>(
    ty: Scalar,
    operands: [u64; N],
    lower: impl FnOnce(&mut dyn ScalarBuilder, &[TypedValue]) -> TypedValue,
) -> (Scalar, u64) {
    evaluate(&[(ty, &operands)], |builder, operands| smallvec![lower(builder, &operands[0])])[0]
}

/// With both signs: the neighbours of the limits of every integer type and of every float's precision, and
/// the special floats.
fn edges(ty: Scalar) -> Vec<u64> {
    let powers = [0, 3, 4, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64].map(|exponent| 1i128 << exponent);
    let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
    let integers = near.chain([300, 65520, 0x1000_0010_0000_0001]).flat_map(|x| [x, -x]);
    let mut edges: Vec<u64> = if ty.is_float() {
        let infinity = float_bits(ty, f64::INFINITY);
        let nans = [infinity + 1, infinity | 1 << (fraction_bits(ty) - 2), wrap(ty, -1)];
        let inexact = [0.1, 1e-7, 1.0 + 0.5f64.powi(11) + 0.5f64.powi(40)].map(|x| float_bits(ty, x));
        integers.map(|x| float_bits(ty, x as f64)).chain(float_edges(ty)).chain(nans).chain(inexact).collect()
    } else {
        integers.map(|x| eval::integer_bits(ty, x)).collect()
    };
    edges.sort_unstable();
    edges.dedup();
    edges
}

fn edge_pairs(ty: Scalar) -> Vec<[u64; 2]> {
    let edges = edges(ty);
    edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).collect()
}

#[test]
fn unary_operators_lower_to_what_the_ir_defines() {
    for (ty, op) in Scalar::iter().flat_map(|ty| UnaryOp::iter().map(move |op| (ty, op))) {
        for a in edges(ty).into_iter().filter(|_| op.accepts(ty)) {
            let actual = folded(ty, [a], |builder, x| builder.unary(op, x[0]));
            assert_eq!(actual, (ty, eval::unary(op, ty, a)), "{ty}: {op} {a:#x}");
        }
    }
}

#[test]
fn binary_operators_lower_to_what_the_ir_defines() {
    for ty in Scalar::iter() {
        let is_nan = |bits| eval::compare(Comparison::Ne, ty, bits, bits);
        for [a, b] in edge_pairs(ty) {
            for op in BinaryOp::iter().filter(|op| op.accepts(ty)) {
                let actual = folded(ty, [a, b], |builder, x| builder.binary(op, x[0], x[1]));
                // Which of two NaNs wins depends on the order in which the compiler passes them.
                let is_other_nan = is_nan(a) && is_nan(b) && is_nan(actual.1);
                let expected = if is_other_nan { actual.1 } else { eval::binary(op, ty, a, b) };
                assert_eq!(actual, (ty, expected), "{ty}: {a:#x} {op} {b:#x}");
            }
        }
    }
}

#[test]
fn comparisons_lower_to_what_the_ir_defines() {
    for ty in Scalar::iter() {
        for [a, b] in edge_pairs(ty) {
            for comparison in Comparison::iter() {
                let actual = folded(ty, [a, b], |builder, x| builder.compare(comparison, x[0], x[1]));
                let expected = eval::compare(comparison, ty, a, b).into();
                assert_eq!(actual, (Scalar::Bool, expected), "{ty}: {a:#x} {comparison} {b:#x}");
            }
        }
    }
}

#[test]
fn conversions_lower_to_what_the_ir_defines() {
    let modes = || Rounding::iter().flat_map(|rounding| [(rounding, false), (rounding, true)]);
    for (from, to) in Scalar::iter().flat_map(|from| Scalar::iter().map(move |to| (from, to))) {
        for (bits, (rounding, saturate)) in
            edges(from).into_iter().flat_map(|x| modes().map(move |it| (x, it)))
        {
            let actual = folded(from, [bits], |builder, x| convert(builder, x[0], to, rounding, saturate));
            let expected = eval::convert(from, to, rounding, saturate, bits);
            assert_eq!(actual, (to, expected), "{from} {bits:#x} to {to}, {rounding}, saturate: {saturate}");
        }
    }
}

#[test]
fn bitcasts_lower_to_what_the_ir_defines() {
    let numbers = Scalar::iter().filter(|&ty| ty != Scalar::Bool);
    let types: Vec<_> = numbers.flat_map(|ty| [1, 2, 3, 4, 8, 16].map(|width| (ty, width))).collect();
    let size = |(ty, width)| oclair_ir::Layout::vector(ty, width).size;
    let mut rng = Rng::with_seed(1);
    for &(from, count) in &types {
        let components: Vec<_> = (0..count).map(|_| wrap(from, rng.u64(..).into())).collect();
        for &(to, width) in types.iter().filter(|&&target| size(target) == size((from, count))) {
            let actual = evaluate(&[(from, &components)], |builder, x| bitcast(builder, &x[0], to, width));
            let expected: Vec<_> =
                eval::bitcast(from, to, width, &components).iter().map(|&x| (to, x)).collect();
            assert_eq!(actual, expected, "{from}{count} as {to}{width}");
        }
    }
}
