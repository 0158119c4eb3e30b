//! Exponentials and logarithms.

use std::f64::consts::{LN_2, LOG2_E, LOG10_E};

use super::coefficients::{EXP, LN_2_PARTS, LN_10_PARTS, LOG, LOG_TAIL, LOG10_2_PARTS, TWO_THIRDS_PARTS};
use super::real::{Real, Wide};

/// `e^r - 1`, for `|r|` up to `ln(2) / 2`.
#[inline(always)]
fn expm1_near_zero<F: Real>(r: F) -> F {
    r.polynomial(EXP).mul_add(r * r, r)
}

/// Splits `e^x` into `(1 + q) 2^n`, and gives `q` and `n`.
#[inline(always)]
pub(super) fn exp_parts<F: Real>(x: F) -> (F, F) {
    let n = x.round_product(LOG2_E);
    let r = n.mul_add(-F::part(LN_2_PARTS, 1), n.mul_add(-F::part(LN_2_PARTS, 0), x));
    (expm1_near_zero(r), n)
}

/// `(1 + q) 2^n`, or else zero without the underflow that processors take very long over.
#[inline(always)]
fn scale_unless<F: Real>(vanishes: F::Bool, q: F, n: F) -> F {
    (q + F::of(1.0)).unless(vanishes, F::of(0.0)).scaled(n)
}

#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    let (q, n) = exp_parts(x.within(F::EXPONENT_LIMIT * LN_2));
    scale_unless(x.is_under(-F::EXPONENT_LIMIT * LN_2), q, n)
}

#[inline(always)]
pub fn exp2<F: Real>(x: F) -> F {
    let confined = x.within(F::EXPONENT_LIMIT);
    let n = confined.round_product(1.0);
    scale_unless(x.is_under(-F::EXPONENT_LIMIT), expm1_near_zero((confined - n) * F::of(LN_2)), n)
}

#[inline(always)]
pub fn exp10<F: Real>(x: F) -> F {
    exp_of_wide(Wide { high: F::part(LN_10_PARTS, 0), low: F::part(LN_10_PARTS, 1) }.times(x), F::of(1.0))
}

/// `factor e^x`. Before its one rounding, `e^x` is so close that it is exact if it can be.
#[inline(always)]
pub(super) fn exp_of_wide<F: Real>(x: Wide<F>, factor: F) -> F {
    // The factor may bring a result back into range.
    let limit = 1.5 * F::EXPONENT_LIMIT * LN_2;
    let (high, low) = (x.high.within(limit), F::select(x.high.abs().is_under(limit), x.low, F::of(0.0)));
    let n = high.round_product(LOG2_E);
    let r = Wide::sum(n.mul_add(-F::part(LN_2_PARTS, 0), high), n.mul_add(-F::part(LN_2_PARTS, 1), low));
    let head = Wide::sum(F::of(1.0), r.high);
    let tail = r.high.polynomial(EXP).mul_add(r.high * r.high, r.low.mul_add(head.high, head.low));
    ((head.high + tail) * factor).scaled(n)
}

/// For an `x` that is small enough for `e^x` to be finite.
#[inline(always)]
pub(super) fn expm1_in_range<F: Real>(x: F) -> F {
    let (q, n) = exp_parts(x);
    let power = n.power_of_two();
    q.mul_add(power, power - F::of(1.0))
}

#[inline(always)]
pub fn expm1<F: Real>(x: F) -> F {
    // Past -40 even a `double` has rounded to -1.
    let (q, n) = exp_parts(x.unless(x.is_under(-40.0), F::of(-40.0)).at_most((F::BIAS + 2.0) * LN_2));
    // The whole power of two may overflow where the result does not.
    let quarter = (n - F::of(2.0)).power_of_two();
    (q.mul_add(quarter, quarter - F::of(0.25)) * F::of(4.0)).unless(n.is(0.0), q).copysign(x)
}

/// Splits `ln x` into `f + st + n ln 2`, and gives those four. With `x = m 2^n`, `ln m` is `2 atanh(s)`.
#[inline(always)]
fn log_terms<F: Real>(x: F) -> [F; 4] {
    let (m, n) = x.decompose();
    let f = m - F::of(1.0);
    let s = f / (m + F::of(1.0));
    let z = s * s;
    // `2s` is `f - sf`, and `f` is exact, so the rounding of `s` only touches the smaller term.
    [f, s, z.polynomial(LOG).mul_add(z, -f), n]
}

/// Splits `ln x` into `ln m + n ln 2`, and gives `ln m` and `n`. Zero, infinity and NaN show in `ln m`.
#[inline(always)]
fn log_parts<F: Real>(x: F) -> (F, F) {
    let [f, s, t, n] = log_terms(x);
    (log_or_limit(x, s.mul_add(t, f)), n)
}

/// `usual` if `x` is positive and finite, and else its logarithm.
#[inline(always)]
fn log_or_limit<F: Real>(x: F, usual: F) -> F {
    let otherwise = F::of(f64::NAN).unless(x.is(0.0), F::of(f64::NEG_INFINITY));
    F::select(x.is_over(0.0), usual.unless(x.is(f64::INFINITY), x), otherwise)
}

#[inline(always)]
pub fn log<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    n.mul_add(F::part(LN_2_PARTS, 0), n.mul_add(F::part(LN_2_PARTS, 1), log_m))
}

#[inline(always)]
pub fn log2<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    log_m.mul_add(F::of(LOG2_E), n)
}

#[inline(always)]
pub fn log10<F: Real>(x: F) -> F {
    let (log_m, n) = log_parts(x);
    n.mul_add(F::part(LOG10_2_PARTS, 0), log_m.mul_add(F::of(LOG10_E), n * F::part(LOG10_2_PARTS, 1)))
}

#[inline(always)]
pub fn log1p<F: Real>(x: F) -> F {
    let sum = x + F::of(1.0);
    let [f, s, t, n] = log_terms(sum);
    // What the sum has lost, times the logarithm's slope.
    let lost = (x - (sum - F::of(1.0))) / sum;
    let log_m = f + s.mul_add(t, n.mul_add(F::part(LN_2_PARTS, 1), lost));
    log_or_limit(sum, n.mul_add(F::part(LN_2_PARTS, 0), log_m)).copysign(x)
}

/// `ln x`, with the 11 further bits that raising to a power can use up.
#[inline(always)]
pub(super) fn wide_log<F: Real>(x: F) -> Wide<F> {
    let (one, two, two_thirds) = (F::of(1.0), F::of(2.0), F::part(TWO_THIRDS_PARTS, 0));
    let (m, n) = x.decompose();
    let (f, divisor) = (m - one, m + one);
    let inverse = one / divisor;
    let s = f * inverse;
    let s_low = (-s).mul_add(m - (divisor - one), (-s).mul_add(divisor, f)) * inverse;

    // `2 atanh(s)` is `2s + ⅔s³ + ...`, and its slope is `2 (1 + s² + ...)`.
    let square = Wide::product(s, s);
    let (z, cube) = (square.high, square.times(s));
    let second = cube.times(two_thirds);
    let rest = z.polynomial(LOG_TAIL).mul_add(z, F::part(TWO_THIRDS_PARTS, 1));
    let log_m = Wide::sum(two * s, second.high);
    let small = s_low.mul_add(z.mul_add(z, z).mul_add(two, two), second.low) + log_m.low;

    let high = n.mul_add(F::part(LN_2_PARTS, 0), log_m.high);
    let lost = n.mul_add(F::part(LN_2_PARTS, 0), -high) + log_m.high;
    let sum = Wide::sum(high, cube.high.mul_add(rest, n.mul_add(F::part(LN_2_PARTS, 1), small + lost)));
    Wide { high: log_or_limit(x, sum.high), low: sum.low }
}
