//! Functions of whole vectors. Vectors of `half` are computed in `float`.

use oclair_ir::BinaryOp::{self, Add, Div, Mul, Sub};
use oclair_ir::Comparison::Eq;
use oclair_ir::GeometricFn;
use smallvec::{SmallVec, smallvec};

use super::Components;
use super::float::{apply, compare_with, fabs, sqrt, widen_all};
use crate::graph::{Emit, Number};

pub fn expand(emit: &mut dyn Emit, function: GeometricFn, arguments: &[Components]) -> Components {
    let wide: SmallVec<[Components; 2]> = arguments.iter().map(|vector| widen_all(emit, vector)).collect();
    let vector = match function {
        GeometricFn::Distance | GeometricFn::FastDistance => zip(emit, Sub, &wide[0], &wide[1]),
        _ => wide[0].clone(),
    };
    let result = match function {
        GeometricFn::Cross => cross(emit, &vector, &wide[1]),
        GeometricFn::Dot => smallvec![dot(emit, &vector, &wide[1])],
        GeometricFn::Length | GeometricFn::Distance => smallvec![length(emit, &vector)],
        GeometricFn::FastLength | GeometricFn::FastDistance => smallvec![fast_length(emit, &vector)],
        GeometricFn::Normalize => {
            let (scaled, _) = rescale(emit, &vector);
            fast_normalize(emit, &scaled)
        }
        GeometricFn::FastNormalize => fast_normalize(emit, &vector),
    };
    result.into_iter().map(|component| emit.narrow(component, arguments[0][0].ty)).collect()
}

fn zip(emit: &mut dyn Emit, op: BinaryOp, a: &[Number], b: &[Number]) -> Components {
    a.iter().zip(b).map(|(&a, &b)| emit.binary(op, a, b)).collect()
}

fn dot(emit: &mut dyn Emit, a: &[Number], b: &[Number]) -> Number {
    let products = zip(emit, Mul, a, b);
    products[1..].iter().fold(products[0], |sum, &product| emit.binary(Add, product, sum))
}

fn cross(emit: &mut dyn Emit, a: &[Number], b: &[Number]) -> Components {
    let forward = zip(emit, Mul, &[a[1], a[2], a[0]], &[b[2], b[0], b[1]]);
    let backward = zip(emit, Mul, &[a[2], a[0], a[1]], &[b[1], b[2], b[0]]);
    let mut product = zip(emit, Sub, &forward, &backward);
    if let Some(fourth) = a.get(3) {
        product.push(emit.float(fourth.ty, 0.0));
    }
    product
}

fn fast_length(emit: &mut dyn Emit, vector: &[Number]) -> Number {
    let square = dot(emit, vector, vector);
    sqrt(emit, square)
}

fn length(emit: &mut dyn Emit, vector: &[Number]) -> Number {
    if let [only] = *vector {
        return fabs(emit, only);
    }
    let (scaled, factor) = rescale(emit, vector);
    let scaled_length = fast_length(emit, &scaled);
    emit.binary(Div, scaled_length, factor)
}

/// Leaves a vector of zeros as it is.
fn fast_normalize(emit: &mut dyn Emit, vector: &[Number]) -> Components {
    let length = fast_length(emit, vector);
    let (is_zero, one) = (compare_with(emit, Eq, length, 0.0), emit.float(length.ty, 1.0));
    let divisor = emit.select(is_zero, one, length);
    vector.iter().map(|&component| emit.binary(Div, component, divisor)).collect()
}

/// Multiplies a vector by the power of two that brings its largest component near 1, so that its square
/// neither overflows nor underflows, and gives that factor too. If a component is infinite, it becomes 1 or
/// -1 and the factor is zero.
fn rescale(emit: &mut dyn Emit, vector: &[Number]) -> (Components, Number) {
    let ty = vector[0].ty;
    // The greatest power of two that is not above the largest of three, or infinity.
    let binade = by_width!(ty, |x: U, y: U, z: U| -> U {
        let exponent = F::INFINITY.to_bits();
        (x & exponent).max(y & exponent).max(z & exponent)
    });
    let reciprocal = by_width!(ty, |binade: F| -> F {
        let normal = binade.clamp(F::MIN_POSITIVE, 1.0 / F::MIN_POSITIVE);
        let inverse = F::from_bits((2 * F::to_bits(1.0)).wrapping_sub(normal.to_bits()));
        if binade == F::INFINITY { 0.0 } else { inverse }
    });
    let scale = by_width!(ty, |x: F, factor: F| -> F {
        if x.abs() == F::INFINITY { F::copysign(1.0, x) } else { x * factor }
    });
    let mut largest = vector[0];
    for pair in vector[usize::from(vector.len() > 1)..].chunks(2) {
        largest = apply(emit, binade, &[largest, pair[0], pair[pair.len() - 1]]);
    }
    let factor = apply(emit, reciprocal, &[largest]);
    (vector.iter().map(|&component| apply(emit, scale, &[component, factor])).collect(), factor)
}
