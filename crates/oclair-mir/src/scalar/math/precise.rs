//! The functions of `double` that OpenCL adds to C's, or defines differently.

use std::f64::consts::PI;

#[inline]
pub fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }
}

#[inline]
pub fn logb(x: f64) -> f64 {
    match x.abs() {
        0.0 => f64::NEG_INFINITY,
        size if size.is_finite() => libm::ilogb(size).into(),
        size => size,
    }
}

/// `pow` as `exp(y log x)` defines it.
#[inline]
pub fn powr(x: f64, y: f64) -> f64 {
    let log_is_infinite = x == 0.0 || x == f64::INFINITY;
    let zero_times_infinity = y == 0.0 && log_is_infinite || x == 1.0 && y.is_infinite();
    if x < 0.0 || x.is_nan() || y.is_nan() || zero_times_infinity { f64::NAN } else { libm::pow(x.abs(), y) }
}

#[inline]
pub fn rootn(x: f64, n: i32) -> f64 {
    let is_odd = n & 1 != 0;
    if n == 0 || x < 0.0 && !is_odd {
        return f64::NAN;
    }
    let n = f64::from(n);
    let exponent = 1.0 / n;
    let mut root = libm::pow(x.abs(), exponent);
    if root.is_normal() {
        // The logarithm magnifies the rounding of the exponent up to 700 times, so take that back out.
        let lost = libm::fma(-exponent, n, 1.0) / n;
        root = libm::fma(root, lost * libm::log(x.abs()), root);
    }
    if is_odd { root.copysign(x) } else { root }
}

/// Splits `|x|` exactly into whether the nearest whole number is odd, and the distance from that number.
#[inline]
fn half_turns(x: f64) -> (bool, f64) {
    let whole = libm::rint(x.abs());
    (libm::trunc(whole / 2.0) != whole / 2.0, x.abs() - whole)
}

#[inline]
pub fn sinpi(x: f64) -> f64 {
    let (is_odd, rest) = half_turns(x);
    let sine = libm::sin(PI * rest);
    // Adding zero makes every zero positive, until it takes the sign of `x`.
    (if is_odd { -sine } else { sine } + 0.0) * 1f64.copysign(x)
}

#[inline]
pub fn cospi(x: f64) -> f64 {
    let (is_odd, rest) = half_turns(x);
    let rest = rest.abs();
    let cosine = if rest < 0.25 { libm::cos(PI * rest) } else { libm::sin(PI * (0.5 - rest)) };
    (if is_odd { -cosine } else { cosine }) + 0.0
}

/// Zero at the poles.
#[inline]
pub fn sign_of_gamma(x: f64) -> i32 {
    if x <= 0.0 && x == libm::trunc(x) { 0 } else { libm::lgamma_r(x).1 }
}
