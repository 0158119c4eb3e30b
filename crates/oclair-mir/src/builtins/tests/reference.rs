//! What each maths function should give, and how closely.

use std::f64::consts::PI;

use oclair_ir::MathFn::{self, *};
use oclair_ir::Scalar;

/// The error that the OpenCL C specification allows, in units of the last place; `None` where it sets none.
pub fn bound(function: MathFn, ty: Scalar) -> Option<f64> {
    let (of_half, of_others) = match function {
        Lgamma | Mad => return None,
        Ceil | Copysign | Fabs | Floor | Fmax | Fmin | Fmod | Ilogb | Logb | Maxmag | Minmag | Nan
        | Nextafter | Remainder | Rint | Round | Trunc => (0.0, 0.0),
        Divide | Fdim | Fma | Ldexp | Recip | Sqrt => (0.5, 0.5),
        HalfCos | HalfSin | HalfTan => (2.0, 8192.0),
        Rsqrt => (1.0, 2.0),
        Cbrt | Log1p => (2.0, 2.0),
        Exp | Exp2 | Exp10 | Expm1 | Log | Log2 | Log10 => (2.0, 3.0),
        Acos | Acosh | Asin | Asinh | Cos | Cosh | Cospi | Hypot | Sin | Sinh | Sinpi => (2.0, 4.0),
        Acospi | Asinpi | Atan | Atanh | Atanpi | Tan | Tanh => (2.0, 5.0),
        Atan2 | Atan2pi | Tanpi => (2.0, 6.0),
        Erf | Erfc | Pow | Pown | Powr | Rootn | Tgamma => (4.0, 16.0),
    };
    Some(if ty == Scalar::Half { of_half } else { of_others })
}

pub fn operand_count(function: MathFn) -> usize {
    match function {
        Fma | Mad => 3,
        Atan2 | Atan2pi | Copysign | Divide | Fdim | Fmax | Fmin | Fmod | Hypot | Maxmag | Minmag
        | Nextafter | Pow | Powr | Remainder | Ldexp | Pown | Rootn => 2,
        _ => 1,
    }
}

/// The value in `double`, from the standard library or `libm` where one has the function. The rest are `None`.
pub fn in_double(function: MathFn, [x, y, z]: [f64; 3]) -> Option<f64> {
    // Either zero may be the greater, so they are taken as equal.
    let (greater, lesser) = if x == y { (x, x) } else { (x.max(y), x.min(y)) };
    let by_magnitude = x.abs().partial_cmp(&y.abs()).filter(|order| order.is_ne());
    Some(match function {
        Acos => x.acos(),
        Acospi => x.acos() / PI,
        Asin => x.asin(),
        Asinpi => x.asin() / PI,
        Atan => x.atan(),
        Atanpi => x.atan() / PI,
        Atan2 => x.atan2(y),
        Atan2pi => x.atan2(y) / PI,
        Cbrt => x.cbrt(),
        Ceil => x.ceil(),
        Copysign => x.copysign(y),
        Cos | HalfCos => x.cos(),
        Cosh => x.cosh(),
        Divide => x / y,
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Exp => x.exp(),
        Exp2 => x.exp2(),
        Exp10 => 10f64.powf(x),
        Expm1 => x.exp_m1(),
        Fabs => x.abs(),
        Fdim if x <= y => 0.0,
        Fdim => x - y,
        Floor => x.floor(),
        Fma => x.mul_add(y, z),
        Fmax => greater,
        Fmin => lesser,
        Fmod => x % y,
        Hypot => x.hypot(y),
        Log => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Log1p => x.ln_1p(),
        Maxmag => by_magnitude.map_or(greater, |order| if order.is_gt() { x } else { y }),
        Minmag => by_magnitude.map_or(lesser, |order| if order.is_lt() { x } else { y }),
        Pow | Pown => x.powf(y),
        Recip => 1.0 / x,
        Remainder => libm::remainder(x, y),
        Rint => x.round_ties_even(),
        Round => x.round(),
        Rsqrt => 1.0 / x.sqrt(),
        Sin | HalfSin => x.sin(),
        Sinh => x.sinh(),
        Sqrt => x.sqrt(),
        Tan | HalfTan => x.tan(),
        Tanh => x.tanh(),
        Trunc => x.trunc(),
        _ => return None,
    })
}
