//! The functions that kernels use most, without branches or tables, so that they compile to vector
//! instructions.
//!
//! Each reduces its argument to a short interval, and evaluates a polynomial there. Every `if` chooses
//! between values that are already computed. The fused multiply-adds are needed: reductions rely on exact
//! products.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_10, LOG2_E, LOG10_E, PI};

use super::coefficients::{EXP_FOR_POW, LOG_FOR_POW};
use super::real::Real;

/// `e^r - 1`, for `|r|` up to `ln(2) / 2`.
#[inline(always)]
fn expm1_near_zero<F: Real>(r: F, coefficients: &[F]) -> F {
    r.polynomial(coefficients).mul_add(r * r, r)
}

/// Splits `e^x` into `(1 + q) 2^n`, and gives `q` and `n`.
#[inline(always)]
fn exp_parts<F: Real>(x: F) -> (F, F) {
    let n = x.round_product(F::of(LOG2_E));
    let r = n.mul_add(-F::LN_2_PARTS[1], n.mul_add(-F::LN_2_PARTS[0], x));
    (expm1_near_zero(r, F::EXP), n)
}

/// `(1 + q) 2^n`, in two steps so that it can overflow or become subnormal.
#[inline(always)]
fn scale<F: Real>(q: F, n: F) -> F {
    let half = n.round_product(F::of(0.5));
    let first = half.power_of_two();
    q.mul_add(first, first) * (n - half).power_of_two()
}

#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    let (q, n) = exp_parts(x.within(F::EXPONENT_LIMIT * LN_2));
    flush_if(x < F::of(-F::EXPONENT_LIMIT * LN_2), q, n)
}

#[inline(always)]
pub fn exp2<F: Real>(x: F) -> F {
    let confined = x.within(F::EXPONENT_LIMIT);
    let n = confined.round_product(F::of(1.0));
    flush_if(x < F::of(-F::EXPONENT_LIMIT), expm1_near_zero((confined - n) * F::of(LN_2), F::EXP), n)
}

/// Scales, or gives zero without the underflow that processors take very long over.
#[inline(always)]
fn flush_if<F: Real>(vanishes: bool, q: F, n: F) -> F {
    scale(if vanishes { F::of(-1.0) } else { q }, n)
}

#[inline(always)]
pub fn tanh<F: Real>(x: F) -> F {
    // By 20 even a `double` has rounded to 1.
    let (q, n) = exp_parts(F::of(2.0) * x.abs().within(20.0));
    let power = n.power_of_two();
    let expm1 = q.mul_add(power, power - F::of(1.0));
    (expm1 / (expm1 + F::of(2.0))).copysign(x)
}

/// `ln m`, for `m` between √½ and √2, as `2 atanh(s)` with `s = (m - 1) / (m + 1)`.
#[inline(always)]
fn log_near_one<F: Real>(m: F, coefficients: &[F]) -> F {
    let f = m - F::of(1.0);
    let s = f / (m + F::of(1.0));
    let z = s * s;
    // `2s` is `f - sf`, and `f` is exact, so the rounding of `s` only touches the smaller term.
    s.mul_add(z.polynomial(coefficients).mul_add(z, -f), f)
}

/// Splits `ln x` into `ln m + n ln 2`, and gives `ln m` and `n`. Zero, infinity and NaN show in `ln m`.
#[inline(always)]
fn log_parts<F: Real>(x: F) -> (F, F) {
    let boost = F::of(if x < F::LEAST_NORMAL { F::DIGITS.into() } else { 0.0 });
    let (m, n) = (x * boost.power_of_two()).decompose();
    (log_or_limit(x, log_near_one(m, F::LOG)), n - boost)
}

/// `usual` if `x` is positive and finite, and else its logarithm.
#[inline(always)]
fn log_or_limit<F: Real>(x: F, usual: F) -> F {
    let if_positive = if x == F::of(f64::INFINITY) { x } else { usual };
    let otherwise = if x == F::of(0.0) { F::of(f64::NEG_INFINITY) } else { F::of(f64::NAN) };
    if x > F::of(0.0) { if_positive } else { otherwise }
}

#[inline(always)]
pub fn log<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    n.mul_add(F::LN_2_PARTS[0], n.mul_add(F::LN_2_PARTS[1], log_m))
}

#[inline(always)]
pub fn log2<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    log_m.mul_add(F::of(LOG2_E), n)
}

#[inline(always)]
pub fn log10<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    n.mul_add(F::LOG10_2_PARTS[0], log_m.mul_add(F::of(LOG10_E), n * F::LOG10_2_PARTS[1]))
}

/// `2^x` as a `float`, from an exponent with more precision than a `float` has.
#[inline(always)]
fn exp2_to_float(x: f64) -> f32 {
    let x = x.within(f32::EXPONENT_LIMIT);
    let n = x.round_product(1.0);
    let power = n.power_of_two();
    expm1_near_zero((x - n) * LN_2, EXP_FOR_POW).mul_add(power, power) as f32
}

#[inline(always)]
pub fn exp10(x: f32) -> f32 {
    exp2_to_float(f64::from(x) * LOG2_10)
}

#[inline(always)]
pub fn powr(x: f32, y: f64) -> f32 {
    let (m, n) = f64::from(x).decompose();
    exp2_to_float(y * log_or_limit(x.into(), log_near_one(m, LOG_FOR_POW).mul_add(LOG2_E, n)))
}

#[inline(always)]
pub fn pown(x: f32, n: i32) -> f32 {
    let power = powr(x.abs(), n.into()).negate_if(x.is_sign_negative() & (n & 1 != 0));
    if n == 0 { 1.0 } else { power }
}

#[inline(always)]
pub fn pow(x: f32, y: f32) -> f32 {
    let is_whole = y.trunc() == y;
    let is_odd = is_whole & ((y * 0.5).trunc() != y * 0.5);
    let size = powr(x.abs(), y.into());
    let is_one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & is_whole);
    let power = if is_one { 1.0 } else { size }.negate_if(x.is_sign_negative() & is_odd);
    if (x < 0.0) & (x > f32::NEG_INFINITY) & !is_whole { f32::NAN } else { power }
}

/// Whether three parts of π/2 are too few to reduce this angle.
#[inline(always)]
pub fn is_huge_angle<F: Real>(x: F) -> bool {
    x.abs() > F::of((1u64 << (F::DIGITS - 7)) as f64)
}

/// Takes whole quarter turns off `|x|`. Gives the sine and the cosine of the rest, and how many turns.
#[inline(always)]
fn quarter_turns<F: Real>(x: F) -> (F, F, F) {
    let n = x.abs().round_product(F::of(FRAC_2_PI));
    let [high, middle, low] = F::FRAC_PI_2_PARTS;
    let r = n.mul_add(-low, n.mul_add(-middle, n.mul_add(-high, x.abs())));
    let z = r * r;
    (z.polynomial(F::SIN).mul_add(z * r, r), z.polynomial(F::COS).mul_add(z, F::of(1.0)), n)
}

#[inline(always)]
pub fn sin<F: Real>(x: F) -> F {
    let (sine, cosine, n) = quarter_turns(x);
    if n.has_bit(0) { cosine } else { sine }.negate_if(n.has_bit(1) ^ x.is_sign_negative())
}

#[inline(always)]
pub fn cos<F: Real>(x: F) -> F {
    let (sine, cosine, n) = quarter_turns(x);
    if n.has_bit(0) { -sine } else { cosine }.negate_if(n.has_bit(1))
}

#[inline(always)]
pub fn tan<F: Real>(x: F) -> F {
    let (sine, cosine, n) = quarter_turns(x);
    let (rise, run) = if n.has_bit(0) { (-cosine, sine) } else { (sine, cosine) };
    (rise / run).negate_if(x.is_sign_negative())
}

#[inline(always)]
pub fn atan2<F: Real>(y: F, x: F) -> F {
    let is_steep = y.abs() > x.abs();
    let (short, long) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // Two zeros or two infinities have no quotient.
    let (quotient, if_equal) = (short / long, if long == F::of(0.0) { long } else { F::of(1.0) });
    let t = if short == long { if_equal } else { quotient };
    let z = t * t;
    let in_octant = z.polynomial(F::ATAN).mul_add(z * t, t);
    // A right angle in two parts, since the nearest `float` to it is a third of a unit off.
    let head = f64::from(std::f32::consts::FRAC_PI_2);
    let in_quadrant = if is_steep { F::of(head) + (F::of(FRAC_PI_2 - head) - in_octant) } else { in_octant };
    if x.is_sign_negative() { F::of(PI) - in_quadrant } else { in_quadrant }.copysign(y)
}

/// The other leg of a right triangle whose hypotenuse is 1.
#[inline(always)]
pub fn other_leg(x: f32) -> f32 {
    x.mul_add(-x, 1.0).sqrt()
}

#[inline(always)]
pub fn hypot(x: f32, y: f32) -> f32 {
    let (a, b) = (f64::from(x), f64::from(y));
    let length = a.mul_add(a, b * b).sqrt() as f32;
    if (x.abs() == f32::INFINITY) | (y.abs() == f32::INFINITY) { f32::INFINITY } else { length }
}

#[inline(always)]
pub fn ldexp(x: f32, n: i32) -> f32 {
    // No `float` survives a larger shift, and `double` has the range for this one.
    (f64::from(x) * f64::from(n.clamp(-300, 300)).power_of_two()) as f32
}

/// Whether [`fmod`] serves these operands.
#[inline(always)]
pub fn has_small_quotient(x: f32, y: f32) -> bool {
    (x.abs() < y.abs() * (1 << f32::MANTISSA_DIGITS) as f32) & (y.abs() < f32::INFINITY)
}

/// In `double`, a small quotient never rounds up to a whole number, and the rest is exact.
#[inline(always)]
pub fn fmod(x: f32, y: f32) -> f32 {
    let (a, b) = (f64::from(x), f64::from(y));
    ((a / b).trunc().mul_add(-b, a) as f32).copysign(x)
}
