//! Tests and selections. They are built from primitives, so an uninitialised value spreads only where it
//! matters.

use oclair_ir::BinaryOp::{self, And, Or};
use oclair_ir::Comparison::{Eq, Ge, Gt, Le, Lt, Ne};
use oclair_ir::{RelationalFn, Scalar, UnaryOp};
use smallvec::smallvec;

use super::convert::is_nonzero;
use super::float::{compare_with, fabs, fraction_bits, is_infinite, is_unordered, sign_bit};
use super::{Components, by_component};
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: RelationalFn,
    arguments: &[Components],
    result: Scalar,
) -> Components {
    use RelationalFn::*;
    let is_vector = arguments[0].len() > 1;
    let each = by_component(arguments);
    let test: fn(&mut dyn ScalarBuilder, &[TypedValue]) -> TypedValue = match function {
        Any => return smallvec![combine_signs(builder, Or, &arguments[0], result)],
        All => return smallvec![combine_signs(builder, And, &arguments[0], result)],
        Bitselect => return each.map(|x| bitselect(builder, x[0], x[1], x[2])).collect(),
        Select => return each.map(|x| select(builder, x[0], x[1], x[2], is_vector)).collect(),
        Isequal => |builder, x| builder.compare(Eq, x[0], x[1]),
        Isnotequal => |builder, x| builder.compare(Ne, x[0], x[1]),
        Isgreater => |builder, x| builder.compare(Gt, x[0], x[1]),
        Isgreaterequal => |builder, x| builder.compare(Ge, x[0], x[1]),
        Isless => |builder, x| builder.compare(Lt, x[0], x[1]),
        Islessequal => |builder, x| builder.compare(Le, x[0], x[1]),
        Islessgreater => |builder, x| {
            let (less, greater) = (builder.compare(Lt, x[0], x[1]), builder.compare(Gt, x[0], x[1]));
            builder.binary(Or, less, greater)
        },
        Isfinite => |builder, x| is_finite(builder, x[0]),
        Isinf => |builder, x| is_infinite(builder, x[0]),
        Isnan => |builder, x| builder.compare(Ne, x[0], x[0]),
        Isnormal => |builder, x| is_normal(builder, x[0]),
        Isordered => |builder, x| {
            let unordered = is_unordered(builder, x[0], x[1]);
            builder.unary(UnaryOp::Not, unordered)
        },
        Isunordered => |builder, x| is_unordered(builder, x[0], x[1]),
        Signbit => |builder, x| sign_bit(builder, x[0]),
    };
    let (yes, no) = (builder.integer(result, if is_vector { -1 } else { 1 }), builder.integer(result, 0));
    each.map(|operands| {
        let holds = test(builder, &operands);
        builder.select(holds, yes, no)
    })
    .collect()
}

fn is_finite(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let magnitude = fabs(builder, x);
    compare_with(builder, Lt, magnitude, f64::INFINITY)
}

fn is_normal(builder: &mut dyn ScalarBuilder, x: TypedValue) -> TypedValue {
    let (magnitude, least_normal) = (fabs(builder, x), builder.bits(x.ty, 1 << fraction_bits(x.ty)));
    let (large_enough, finite) = (builder.compare(Ge, magnitude, least_normal), is_finite(builder, x));
    builder.binary(And, large_enough, finite)
}

fn combine_signs(
    builder: &mut dyn ScalarBuilder,
    op: BinaryOp,
    vector: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    let signs: Components = vector.iter().map(|&component| sign_bit(builder, component)).collect();
    let combined = signs[1..].iter().fold(signs[0], |so_far, &sign| builder.binary(op, so_far, sign));
    builder.resize(combined, result)
}

fn bitselect(
    builder: &mut dyn ScalarBuilder,
    if_clear: TypedValue,
    if_set: TypedValue,
    mask: TypedValue,
) -> TypedValue {
    let inverse = builder.unary(UnaryOp::Not, mask);
    let (from_clear, from_set) = (builder.binary(And, if_clear, inverse), builder.binary(And, if_set, mask));
    builder.binary(Or, from_clear, from_set)
}

fn select(
    builder: &mut dyn ScalarBuilder,
    otherwise: TypedValue,
    then: TypedValue,
    condition: TypedValue,
    is_vector: bool,
) -> TypedValue {
    let holds = if is_vector { sign_bit(builder, condition) } else { is_nonzero(builder, condition) };
    builder.select(holds, then, otherwise)
}
