//! OpenCL's "common" functions of one component.

use oclair_ir::BinaryOp::{Add, Div, Mul, Sub};
use oclair_ir::CommonFn;
use oclair_ir::Comparison::Lt;

use super::float::{apply, fmax, fmin, widen_all};
use crate::graph::{Emit, Number};

pub fn expand(emit: &mut dyn Emit, function: CommonFn, operands: &[Number]) -> Number {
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
        CommonFn::Sign => {
            let sign = by_width!(ty, |x: F| -> F {
                let unit = F::copysign(if x == 0.0 { 0.0 } else { 1.0 }, x);
                if x.is_nan() { 0.0 } else { unit }
            });
            apply(emit, sign, &[x])
        }
    };
    emit.narrow(value, operands[0].ty)
}

fn clamp(emit: &mut dyn Emit, x: Number, least: Number, greatest: Number) -> Number {
    let raised = fmax(emit, x, least);
    fmin(emit, raised, greatest)
}

fn scale(emit: &mut dyn Emit, x: Number, factor: f64) -> Number {
    let factor = emit.float(x.ty, factor);
    emit.binary(Mul, x, factor)
}

fn smoothstep(emit: &mut dyn Emit, start: Number, end: Number, x: Number) -> Number {
    let (travelled, span) = (emit.binary(Sub, x, start), emit.binary(Sub, end, start));
    let ratio = emit.binary(Div, travelled, span);
    let ease = by_width!(x.ty, |ratio: F| -> F {
        let t = if ratio > 0.0 { ratio.min(1.0) } else { 0.0 };
        t * t * (3.0 - 2.0 * t)
    });
    apply(emit, ease, &[ratio])
}
