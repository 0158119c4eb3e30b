//! Tests and selections. They are built from primitives, so an uninitialised value spreads only where it matters.

use oclair_ir::BinaryOp::{self, And, Or};
use oclair_ir::Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
use oclair_ir::{RelationalFn, Scalar, UnaryOp};
use smallvec::smallvec;

use super::convert::is_nonzero;
use super::float::{compare_with, fabs, fraction_bits, is_infinite, is_unordered, sign_bit};
use super::{Components, by_component};
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    emit: &mut dyn ScalarBuilder,
    function: RelationalFn,
    arguments: &[Components],
    result: Scalar,
) -> Components {
    use RelationalFn::*;
    let is_vector = arguments[0].len() > 1;
    let each = by_component(arguments);
    let test: fn(&mut dyn ScalarBuilder, &[TypedValue]) -> TypedValue = match function {
        Any => return smallvec![combine_signs(emit, Or, &arguments[0], result)],
        All => return smallvec![combine_signs(emit, And, &arguments[0], result)],
        Bitselect => return each.map(|x| bitselect(emit, x[0], x[1], x[2])).collect(),
        Select => return each.map(|x| select(emit, x[0], x[1], x[2], is_vector)).collect(),
        Isequal => |emit, x| emit.compare(Eq, x[0], x[1]),
        Isnotequal => |emit, x| emit.compare(Ne, x[0], x[1]),
        Isgreater => |emit, x| emit.compare(Gt, x[0], x[1]),
        Isgreaterequal => |emit, x| emit.compare(Ge, x[0], x[1]),
        Isless => |emit, x| emit.compare(Lt, x[0], x[1]),
        Islessequal => |emit, x| emit.compare(Le, x[0], x[1]),
        Islessgreater => |emit, x| {
            let (less, greater) = (emit.compare(Lt, x[0], x[1]), emit.compare(Gt, x[0], x[1]));
            emit.binary(Or, less, greater)
        },
        Isfinite => |emit, x| is_finite(emit, x[0]),
        Isinf => |emit, x| is_infinite(emit, x[0]),
        Isnan => |emit, x| emit.compare(Ne, x[0], x[0]),
        Isnormal => |emit, x| is_normal(emit, x[0]),
        Isordered => |emit, x| {
            let unordered = is_unordered(emit, x[0], x[1]);
            emit.unary(UnaryOp::Not, unordered)
        },
        Isunordered => |emit, x| is_unordered(emit, x[0], x[1]),
        Signbit => |emit, x| sign_bit(emit, x[0]),
    };
    let (yes, no) = (emit.integer(result, if is_vector { -1 } else { 1 }), emit.integer(result, 0));
    each.map(|operands| {
        let holds = test(emit, &operands);
        emit.select(holds, yes, no)
    })
    .collect()
}

fn is_finite(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let magnitude = fabs(emit, x);
    compare_with(emit, Lt, magnitude, f64::INFINITY)
}

fn is_normal(emit: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let (magnitude, least_normal) = (fabs(emit, x), emit.bits(x.ty, 1 << fraction_bits(x.ty)));
    let (large_enough, finite) = (emit.compare(Ge, magnitude, least_normal), is_finite(emit, x));
    emit.binary(And, large_enough, finite)
}

fn combine_signs(
    emit: &mut dyn ScalarBuilder,
    op: BinaryOp,
    vector: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    let signs: Components = vector.iter().map(|&component| sign_bit(emit, component)).collect();
    let combined = signs[1..].iter().fold(signs[0], |so_far, &sign| emit.binary(op, so_far, sign));
    emit.resize(combined, result)
}

fn bitselect(
    emit: &mut dyn ScalarBuilder,
    if_clear: TypedValue,
    if_set: TypedValue,
    mask: TypedValue,
) -> TypedValue {
    let inverse = emit.unary(UnaryOp::Not, mask);
    let (from_clear, from_set) = (emit.binary(And, if_clear, inverse), emit.binary(And, if_set, mask));
    emit.binary(Or, from_clear, from_set)
}

fn select(
    emit: &mut dyn ScalarBuilder,
    otherwise: TypedValue,
    then: TypedValue,
    condition: TypedValue,
    is_vector: bool,
) -> TypedValue {
    let holds = if is_vector { sign_bit(emit, condition) } else { is_nonzero(emit, condition) };
    emit.select(holds, then, otherwise)
}
