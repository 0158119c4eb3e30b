//! Remainders and exponents, whose results are exact or rounded once. An integer is given as a floating-point number.

use super::real::Real;

/// Whether the remainders below do not serve these operands.
#[inline(always)]
pub fn has_huge_quotient<F: Real>(x: F, y: F) -> F::Bool {
    !(x.abs().is_below(y.abs() * F::of(F::PRECISION / 4.0)) & y.abs().is_under(f64::INFINITY))
}

#[inline(always)]
pub fn fmod<F: Real>(x: F, y: F) -> F {
    let (a, b) = (x.abs(), y.abs());
    let rest = (a / b).trunc().mul_add(-b, a);
    // The quotient may have rounded up to a whole number.
    rest.unless(rest.is_under(0.0), rest + b).times_sign_of(x)
}

/// The nearest whole quotient of the magnitudes, and what it leaves.
#[inline(always)]
fn nearest_quotient<F: Real>(x: F, y: F) -> (F, F) {
    let (a, b) = (x.abs(), y.abs());
    let quotient = (a / b).rint();
    let rest = quotient.mul_add(-b, a);
    // The quotient may have rounded to a tie.
    let step = F::select(b.is_below(rest.abs() + rest.abs()), F::of(1.0).times_sign_of(rest), F::of(0.0));
    (quotient + step, step.mul_add(-b, rest))
}

#[inline(always)]
pub fn remainder<F: Real>(x: F, y: F) -> F {
    nearest_quotient(x, y).1.times_sign_of(x)
}

/// Seven bits of the quotient, with its sign.
#[inline(always)]
pub fn remquo_quotient<F: Real>(x: F, y: F) -> F {
    let quotient = nearest_quotient(x, y).0;
    (quotient * F::of(1.0 / 128.0)).trunc().mul_add(F::of(-128.0), quotient).times_sign_of(x.xor(y))
}

#[inline(always)]
pub fn ldexp<F: Real>(x: F, n: F) -> F {
    let (m, exponent) = x.abs().decompose();
    F::select(x.is_regular(), m.scaled((exponent + n).within(F::EXPONENT_LIMIT + 1.0)).times_sign_of(x), x)
}

#[inline(always)]
pub fn frexp_mantissa<F: Real>(x: F) -> F {
    F::select(x.is_regular(), x.abs().decompose_from(0.5).0.times_sign_of(x), x)
}

#[inline(always)]
pub fn frexp_exponent<F: Real>(x: F) -> F {
    F::select(x.is_regular(), x.abs().decompose_from(0.5).1, F::of(0.0))
}

#[inline(always)]
pub fn logb<F: Real>(x: F) -> F {
    F::select(
        x.is_regular(),
        x.abs().decompose_from(1.0).1,
        x.abs().unless(x.is(0.0), F::of(f64::NEG_INFINITY)),
    )
}

/// It saturates to the right `int`.
#[inline(always)]
pub fn ilogb<F: Real>(x: F) -> F {
    F::select(x.is_equal(x), logb(x), F::of(f64::INFINITY))
}
