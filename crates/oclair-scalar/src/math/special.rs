//! The error and gamma functions.

use std::f64::consts::{FRAC_1_PI, PI};

use super::coefficients::{ERF, ERFC, LGAMMA, STIRLING};
use super::exponential::{exp_of_wide, exp_parts, log, wide_log};
use super::real::{ByWidth, Real, Wide};
use super::trigonometric::sinpi;

/// For `|x|` up to 1.
#[inline(always)]
fn erf_near_zero<F: Real>(x: F) -> F {
    (x * x).polynomial(ERF).mul_add(x, x)
}

/// `erfc(a)` as a number and an exponent of two, for `a` from a half to where it underflows.
#[inline(always)]
fn erfc_parts<F: Real>(a: F) -> (F, F) {
    let (square, w) = (Wide::product(a, a), F::of(1.0) / (a + F::of(3.0)));
    let (q, n) = exp_parts(-square.high);
    let scaled = w * ((a - F::of(3.0)) * w).polynomial(ERFC);
    let scaled = (-square.low).mul_add(scaled, scaled);
    (q.mul_add(scaled, scaled), n)
}

#[inline(always)]
pub fn erf<F: Real>(x: F) -> F {
    // By 6 even a `double` has rounded to 1.
    let (rest, n) = erfc_parts(x.abs().at_most(6.0));
    F::select(x.abs().is_under(1.0), erf_near_zero(x), (-rest).mul_add(n.power_of_two(), F::of(1.0)))
        .copysign(x)
}

#[inline(always)]
pub fn erfc<F: Real>(x: F) -> F {
    let underflow = F::pick(ByWidth { float: 10.2, double: 27.4 });
    let (rest, n) = erfc_parts(x.abs().at_most(underflow));
    let tail = rest.unless(x.abs().is_over(underflow), F::of(0.0)).scaled(n);
    tail.unless(x.is_under(0.0), F::of(2.0) - tail)
        .unless(x.abs().is_under(0.5), F::of(1.0) - erf_near_zero(x))
}

/// From here on, Stirling's series is short.
const LARGE: f64 = 8.5;

/// For `a` below [`LARGE`], `Γ(a)` is `e^log` times or over a product, by `Γ(a + 1) = a Γ(a)` from near 2.
struct Recurrence<F: Real> {
    log: F,
    product: F,
    divides: F::Bool,
}

impl<F: Real> Recurrence<F> {
    #[inline(always)]
    fn of(a: F) -> Self {
        let n = a.rint();
        let t = a - n;
        let up = Self::factor(a, n, 1.0) * Self::factor(a, n, 2.0) * Self::factor(a, n, 3.0);
        let up = up * (Self::factor(a, n, 4.0) * Self::factor(a, n, 5.0) * Self::factor(a, n, 6.0));
        let (down, divides) = (a.unless(n.is(0.0), a.mul_add(a, a)), n.is_under(2.0));
        Self { log: t * t.polynomial(LGAMMA), product: up.unless(divides, down), divides }
    }

    #[inline(always)]
    fn factor(a: F, n: F, step: f64) -> F {
        F::select(n.is_over(step + 1.0), a - F::of(step), F::of(1.0))
    }
}

/// `ln Γ(a) - (a - ½)(ln a - 1)`.
#[inline(always)]
fn stirling<F: Real>(a: F) -> F {
    const HALF_LN_2_PI_LESS_HALF: f64 = 0.418_938_533_204_672_7;
    let w = F::of(1.0) / a;
    (w * w).polynomial(STIRLING).mul_add(w, F::of(HALF_LN_2_PI_LESS_HALF))
}

/// So near to zero, `Γ(x)` is `1 / x`.
#[inline(always)]
fn is_tiny<F: Real>(x: F) -> F::Bool {
    x.abs().is_under(0.25 / F::PRECISION)
}

#[inline(always)]
pub fn tgamma<F: Real>(x: F) -> F {
    let (a, one, is_negative) = (x.abs(), F::of(1.0), x.is_under(0.0));
    let (is_small, small) = (a.is_under(LARGE), Recurrence::of(a));
    let log_a = wide_log(a);
    let main = Wide { high: log_a.high - one, low: log_a.low }.times(a - F::of(0.5));
    let large = Wide::sum(main.high, stirling(a));
    let log = Wide {
        high: large.high.unless(is_small, small.log).times_sign_of(x),
        low: (large.low + main.low).unless(is_small, F::of(0.0)).times_sign_of(x),
    };
    let over = one.unless(is_small & !small.divides, small.product);
    let under = one.unless(small.divides, small.product);
    // `Γ(-a)` is `-π / (a sin(πa) Γ(a))`.
    let factor =
        over.unless(is_negative, under * F::of(-PI)) / under.unless(is_negative, over * a * sinpi(a));
    let gamma = exp_of_wide(log, factor);
    // Factorials are to be exact for as long as they can.
    gamma.unless(x.is_whole(), gamma.rint().unless(is_negative, F::of(f64::NAN))).unless(is_tiny(x), one / x)
}

#[inline(always)]
pub fn lgamma<F: Real>(x: F) -> F {
    let a = x.abs();
    let (is_small, small) = (a.is_under(LARGE), Recurrence::of(a));
    let logarithm = log(a.unless(is_small, small.product));
    let large = (a - F::of(0.5)).mul_add(logarithm - F::of(1.0), stirling(a));
    let of_a = large.unless(is_small, small.log + logarithm.negate_if(small.divides));
    let reflected = -log((a * sinpi(a)).abs() * F::of(FRAC_1_PI)) - of_a;
    of_a.unless(x.is_under(0.0) & !is_tiny(x), reflected.unless(x.is_whole(), F::of(f64::INFINITY)))
}

/// Zero at the poles.
#[inline(always)]
pub fn sign_of_gamma<F: Real>(x: F) -> F {
    let is_even = (x.trunc() * F::of(0.5)).is_whole();
    F::of(1.0)
        .unless(x.is_under(0.0) & is_even, F::of(-1.0))
        .unless(!x.is_over(0.0) & x.is_whole(), F::of(0.0))
}
