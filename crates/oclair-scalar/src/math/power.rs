//! Powers and roots. An `int` comes as two numbers whose sum it is: its low byte, and the rest.

use super::coefficients::{INVERSE_CBRT, INVERSE_CBRT_OF_POWER};
use super::exponential::{exp_of_wide, wide_log};
use super::real::{Real, Wide};

#[inline(always)]
pub fn powr<F: Real>(x: F, y: F) -> F {
    exp_of_wide(wide_log(x).times(y), F::of(1.0))
}

#[inline(always)]
fn wide_powr<F: Real>(x: F, y: Wide<F>) -> F {
    let log = wide_log(x);
    let Wide { high, low } = log.times(y.high);
    exp_of_wide(Wide { high, low: y.low.mul_add(log.high, low) }, F::of(1.0))
}

/// With a constant exponent of 2, the rest is dropped as dead code.
#[inline(always)]
fn or_square<F: Real>(power: F, x: F, y: F) -> F {
    power.unless(y.is(2.0), x * x)
}

#[inline(always)]
pub fn pow<F: Real>(x: F, y: F) -> F {
    let is_whole = y.is_whole();
    let is_odd = is_whole & !(y * F::of(0.5)).is_whole();
    let size = powr(x.abs(), y).unless(y.is(0.0) | x.abs().is(1.0) & (is_whole | x.is(1.0)), F::of(1.0));
    let is_complex = x.is_under(0.0) & x.is_over(f64::NEG_INFINITY) & !is_whole;
    or_square(size.unless(is_odd, size.times_sign_of(x)).unless(is_complex, F::of(f64::NAN)), x, y)
}

#[inline(always)]
pub fn pown<F: Real>(x: F, rest: F, low_byte: F) -> F {
    let n = Wide::sum(rest, low_byte);
    let power = wide_powr(x.abs(), n).times_sign_of(x.and(low_byte.bit_as_sign(0)));
    or_square(power.unless(n.high.is(0.0), F::of(1.0)), x, n.high)
}

#[inline(always)]
pub fn rootn<F: Real>(x: F, rest: F, low_byte: F) -> F {
    let n = rest + low_byte;
    let high = F::of(1.0) / n;
    let root = wide_powr(x.abs(), Wide { high, low: (-high).mul_add(n, F::of(1.0)) * high });
    let has_none = n.is(0.0) | x.is_under(0.0) & !low_byte.is_odd();
    root.times_sign_of(x.and(low_byte.bit_as_sign(0))).unless(has_none, F::of(f64::NAN))
}

/// One step of Newton's method towards `a^(-1/3)`.
#[inline(always)]
fn refine_inverse_cbrt<F: Real>(w: F, a: F) -> F {
    (-(a * w)).mul_add(w * w, F::of(1.0)).mul_add(w * F::of(1.0 / 3.0), w)
}

#[inline(always)]
pub fn cbrt<F: Real>(x: F) -> F {
    let (m, n) = x.abs().decompose();
    let third = n.round_product(1.0 / 3.0);
    let left = third.mul_add(F::of(-3.0), n);
    let a = m * left.power_of_two();
    let w = refine_inverse_cbrt(m.polynomial(INVERSE_CBRT) * left.polynomial(INVERSE_CBRT_OF_POWER), a);
    let w = if F::BITS == 64 { refine_inverse_cbrt(w, a) } else { w };
    // The last step is for the root itself, and needs its exact cube.
    let root = a * (w * w);
    let square = Wide::product(root, root);
    let missing = (-square.low).mul_add(root, (-square.high).mul_add(root, a));
    let root = missing.mul_add(w * w * F::of(1.0 / 3.0), root) * third.power_of_two();
    F::select(x.is_regular(), root.times_sign_of(x), x)
}

#[inline(always)]
pub fn hypot<F: Real>(x: F, y: F) -> F {
    let (a, b) = (x.abs(), y.abs());
    let longer = a.unless(a.is_below(b), b);
    // Far from 1, the squares would overflow or lose digits.
    let (bound, shift) = ((0.4 * F::BIAS) as i32 as f64, (0.7 * F::BIAS) as i32 as f64);
    let n = F::of(0.0)
        .unless(F::of(bound).power_of_two().is_below(longer), F::of(shift))
        .unless(longer.is_below(F::of(-bound).power_of_two()), F::of(-shift));
    let factor = (-n).power_of_two();
    let length = (a * factor).mul_add(a * factor, (b * factor) * (b * factor)).sqrt() * n.power_of_two();
    length.unless(a.is(f64::INFINITY) | b.is(f64::INFINITY), F::of(f64::INFINITY))
}
