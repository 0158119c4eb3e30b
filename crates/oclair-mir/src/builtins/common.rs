//! OpenCL's "common" functions of one component.

use oclair_ir::BinaryOp::{Add, Div, Mul, Sub};
use oclair_ir::CommonFn;
use oclair_ir::Comparison::Lt;

use super::float::{apply, fmax, fmin, widen_all};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(builder: &mut dyn ScalarBuilder, function: CommonFn, operands: &[TypedValue]) -> TypedValue {
    let wide = widen_all(builder, operands);
    let (x, ty) = (wide[0], wide[0].ty);
    let value = match function {
        CommonFn::Max => fmax(builder, x, wide[1]),
        CommonFn::Min => fmin(builder, x, wide[1]),
        CommonFn::Clamp => clamp(builder, x, wide[1], wide[2]),
        CommonFn::Degrees => scale(builder, x, 1f64.to_degrees()),
        CommonFn::Radians => scale(builder, x, 1f64.to_radians()),
        CommonFn::Mix => {
            let span = builder.binary(Sub, wide[1], x);
            let part = builder.binary(Mul, span, wide[2]);
            builder.binary(Add, part, x)
        }
        CommonFn::Step => {
            let is_below = builder.compare(Lt, wide[1], wide[0]);
            let (zero, one) = (builder.float(ty, 0.0), builder.float(ty, 1.0));
            builder.select(is_below, zero, one)
        }
        CommonFn::Smoothstep => smoothstep(builder, wide[0], wide[1], wide[2]),
        CommonFn::Sign => apply(builder, Intrinsic::Sign, &[x]),
    };
    builder.narrow(value, operands[0].ty)
}

fn clamp(
    builder: &mut dyn ScalarBuilder,
    x: TypedValue,
    least: TypedValue,
    greatest: TypedValue,
) -> TypedValue {
    let raised = fmax(builder, x, least);
    fmin(builder, raised, greatest)
}

fn scale(builder: &mut dyn ScalarBuilder, x: TypedValue, factor: f64) -> TypedValue {
    let factor = builder.float(x.ty, factor);
    builder.binary(Mul, x, factor)
}

fn smoothstep(
    builder: &mut dyn ScalarBuilder,
    start: TypedValue,
    end: TypedValue,
    x: TypedValue,
) -> TypedValue {
    let (travelled, span) = (builder.binary(Sub, x, start), builder.binary(Sub, end, start));
    let ratio = builder.binary(Div, travelled, span);
    apply(builder, Intrinsic::UnitSmoothstep, &[ratio])
}
