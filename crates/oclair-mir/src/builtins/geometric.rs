//! Functions of whole vectors. Vectors of `half` are computed in `float`.

use oclair_ir::BinaryOp::{self, Add, Div, Mul, Sub};
use oclair_ir::Comparison::Eq;
use oclair_ir::GeometricFn;
use smallvec::{SmallVec, smallvec};

use super::Components;
use super::float::{apply, compare_with, fabs, sqrt, widen_all};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: GeometricFn,
    arguments: &[Components],
) -> Components {
    let wide: SmallVec<[Components; 2]> = arguments.iter().map(|vector| widen_all(builder, vector)).collect();
    let vector = match function {
        GeometricFn::Distance | GeometricFn::FastDistance => zip(builder, Sub, &wide[0], &wide[1]),
        _ => wide[0].clone(),
    };
    let result = match function {
        GeometricFn::Cross => cross(builder, &vector, &wide[1]),
        GeometricFn::Dot => smallvec![dot(builder, &vector, &wide[1])],
        GeometricFn::Length | GeometricFn::Distance => smallvec![length(builder, &vector)],
        GeometricFn::FastLength | GeometricFn::FastDistance => smallvec![fast_length(builder, &vector)],
        GeometricFn::Normalize => {
            let (scaled, _) = rescale(builder, &vector);
            fast_normalize(builder, &scaled)
        }
        GeometricFn::FastNormalize => fast_normalize(builder, &vector),
    };
    result.into_iter().map(|component| builder.narrow(component, arguments[0][0].ty)).collect()
}

fn zip(builder: &mut dyn ScalarBuilder, op: BinaryOp, a: &[TypedValue], b: &[TypedValue]) -> Components {
    a.iter().zip(b).map(|(&a, &b)| builder.binary(op, a, b)).collect()
}

fn dot(builder: &mut dyn ScalarBuilder, a: &[TypedValue], b: &[TypedValue]) -> TypedValue {
    let products = zip(builder, Mul, a, b);
    products[1..].iter().fold(products[0], |sum, &product| builder.binary(Add, product, sum))
}

fn cross(builder: &mut dyn ScalarBuilder, a: &[TypedValue], b: &[TypedValue]) -> Components {
    let forward = zip(builder, Mul, &[a[1], a[2], a[0]], &[b[2], b[0], b[1]]);
    let backward = zip(builder, Mul, &[a[2], a[0], a[1]], &[b[1], b[2], b[0]]);
    let mut product = zip(builder, Sub, &forward, &backward);
    if let Some(fourth) = a.get(3) {
        product.push(builder.float(fourth.ty, 0.0));
    }
    product
}

fn fast_length(builder: &mut dyn ScalarBuilder, vector: &[TypedValue]) -> TypedValue {
    let square = dot(builder, vector, vector);
    sqrt(builder, square)
}

fn length(builder: &mut dyn ScalarBuilder, vector: &[TypedValue]) -> TypedValue {
    if let [only] = *vector {
        return fabs(builder, only);
    }
    let (scaled, factor) = rescale(builder, vector);
    let scaled_length = fast_length(builder, &scaled);
    builder.binary(Div, scaled_length, factor)
}

/// Leaves a vector of zeros as it is.
fn fast_normalize(builder: &mut dyn ScalarBuilder, vector: &[TypedValue]) -> Components {
    let length = fast_length(builder, vector);
    let (is_zero, one) = (compare_with(builder, Eq, length, 0.0), builder.float(length.ty, 1.0));
    let divisor = builder.select(is_zero, one, length);
    vector.iter().map(|&component| builder.binary(Div, component, divisor)).collect()
}

/// Multiplies a vector by the power of two that brings its largest component near 1, so that its square
/// neither overflows nor underflows, and gives that factor too. If a component is infinite, it becomes 1 or
/// -1 and the factor is zero.
fn rescale(builder: &mut dyn ScalarBuilder, vector: &[TypedValue]) -> (Components, TypedValue) {
    let mut largest = vector[0];
    for pair in vector[usize::from(vector.len() > 1)..].chunks(2) {
        largest = apply(builder, Intrinsic::LargestBinade, &[largest, pair[0], pair[pair.len() - 1]]);
    }
    let factor = apply(builder, Intrinsic::BinadeReciprocal, &[largest]);
    (
        vector
            .iter()
            .map(|&component| apply(builder, Intrinsic::ScaleFinite, &[component, factor]))
            .collect(),
        factor,
    )
}
