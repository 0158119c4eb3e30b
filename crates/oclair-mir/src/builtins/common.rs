//! OpenCL's "common" functions of one component.

use oclair_ir::BinaryOp::{Add, Div, Mul, Sub};
use oclair_ir::CommonFn;
use oclair_ir::Comparison::Lt;

use super::float::{apply, fmax, fmin, widen_all};
use crate::scalar::Intrinsic;
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(emit: &mut dyn ScalarBuilder, function: CommonFn, operands: &[TypedValue]) -> TypedValue {
    let wide = widen_all(emit, operands);
    let (x, ty) = (wide[0], wide[0].ty);
    let value = match function {
        CommonFn::Max => fmax(emit, x, wide[1]),
        CommonFn::Min => fmin(emit, x, wide[1]),
        CommonFn::Clamp => clamp(emit, x, wide[1], wide[2]),
        CommonFn::Degrees => scale(emit, x, 1f64.to_degrees()),
        CommonFn::Radians => scale(emit, x, 1f64.to_radians()),
        CommonFn::Mix => {
            let span = emit.binary(Sub, wide[1], x);
            let part = emit.binary(Mul, span, wide[2]);
            emit.binary(Add, part, x)
        }
        CommonFn::Step => {
            let is_below = emit.compare(Lt, wide[1], wide[0]);
            let (zero, one) = (emit.float(ty, 0.0), emit.float(ty, 1.0));
            emit.select(is_below, zero, one)
        }
        CommonFn::Smoothstep => smoothstep(emit, wide[0], wide[1], wide[2]),
        CommonFn::Sign => apply(emit, Intrinsic::Sign, &[x]),
    };
    emit.narrow(value, operands[0].ty)
}

fn clamp(emit: &mut dyn ScalarBuilder, x: TypedValue, least: TypedValue, greatest: TypedValue) -> TypedValue {
    let raised = fmax(emit, x, least);
    fmin(emit, raised, greatest)
}

fn scale(emit: &mut dyn ScalarBuilder, x: TypedValue, factor: f64) -> TypedValue {
    let factor = emit.float(x.ty, factor);
    emit.binary(Mul, x, factor)
}

fn smoothstep(emit: &mut dyn ScalarBuilder, start: TypedValue, end: TypedValue, x: TypedValue) -> TypedValue {
    let (travelled, span) = (emit.binary(Sub, x, start), emit.binary(Sub, end, start));
    let ratio = emit.binary(Div, travelled, span);
    apply(emit, Intrinsic::UnitSmoothstep, &[ratio])
}
