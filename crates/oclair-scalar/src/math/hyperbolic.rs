//! The hyperbolic functions and their inverses.

use std::f64::consts::LN_2;

use super::exponential::{exp_parts, expm1_in_range, log1p};
use super::real::Real;

/// From here on, `e^-x` is lost beside `e^x` even in a `double`.
const FAR: f64 = 20.0;

/// `e^x / 2` as `(1 + q) 2^n`, for an `x` that is not negative.
#[inline(always)]
fn half_exp_parts<F: Real>(x: F) -> (F, F) {
    let (q, n) = exp_parts(x.at_most(F::EXPONENT_LIMIT * LN_2));
    (q, n - F::of(1.0))
}

#[inline(always)]
pub fn sinh<F: Real>(x: F) -> F {
    let (q, n) = half_exp_parts(x.abs());
    let power = (n + F::of(1.0)).power_of_two();
    let expm1 = q.mul_add(power, power - F::of(1.0));
    let near = (expm1 + expm1 / (expm1 + F::of(1.0))) * F::of(0.5);
    F::select(x.abs().is_under(FAR), near, (q + F::of(1.0)).scaled(n)).times_sign_of(x)
}

#[inline(always)]
pub fn cosh<F: Real>(x: F) -> F {
    let (q, n) = half_exp_parts(x.abs());
    let half = (q + F::of(1.0)).scaled(n);
    half + F::of(0.25) / half
}

#[inline(always)]
pub fn tanh<F: Real>(x: F) -> F {
    let expm1 = expm1_in_range(F::of(2.0) * x.abs().at_most(FAR));
    (expm1 / (expm1 + F::of(2.0))).times_sign_of(x)
}

/// `ln(1 + near)` or, where `x` is so large that its square would be lost or overflow, `ln 2x`.
#[inline(always)]
fn log_of_sum<F: Real>(x: F, near: F) -> F {
    let is_large = x.is_over(F::PRECISION);
    log1p(near.unless(is_large, x)) + F::select(is_large, F::of(LN_2), F::of(0.0))
}

#[inline(always)]
pub fn asinh<F: Real>(x: F) -> F {
    let (a, one) = (x.abs(), F::of(1.0));
    log_of_sum(a, a.mul_add(a / (one + a.mul_add(a, one).sqrt()), a)).times_sign_of(x)
}

#[inline(always)]
pub fn acosh<F: Real>(x: F) -> F {
    let t = x - F::of(1.0);
    log_of_sum(x, t + t.mul_add(t, t + t).sqrt()).unless(x.is_under(1.0), F::of(f64::NAN))
}

#[inline(always)]
pub fn atanh<F: Real>(x: F) -> F {
    let a = x.abs();
    (F::of(0.5) * log1p((a + a) / (F::of(1.0) - a))).times_sign_of(x)
}
