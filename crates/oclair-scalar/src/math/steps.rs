//! Steps of the common and the geometric functions.

use super::real::Real;

#[inline(always)]
pub fn sign<F: Real>(x: F) -> F {
    F::select(x.abs().is_over(0.0), F::of(1.0).times_sign_of(x), F::of(0.0).unless(x.is(0.0), x))
}

#[inline(always)]
pub fn unit_smoothstep<F: Real>(x: F) -> F {
    let t = F::select(x.is_over(0.0), x.at_most(1.0), F::of(0.0));
    t * t * (F::of(3.0) - F::of(2.0) * t)
}

#[inline(always)]
pub fn largest_binade<F: Real>(x: F, y: F, z: F) -> F {
    let exponent = F::of(f64::INFINITY);
    let (x, y, z) = (x.and(exponent), y.and(exponent), z.and(exponent));
    let larger = x.unless(x.is_below(y), y);
    larger.unless(larger.is_below(z), z)
}

#[inline(always)]
pub fn binade_reciprocal<F: Real>(binade: F) -> F {
    let twice_the_bias = F::of(1.0).add_bits(F::of(1.0));
    let (least, greatest) = (F::least_normal(), twice_the_bias.sub_bits(F::least_normal()));
    let normal = binade.unless(binade.is_below(least), least).unless(greatest.is_below(binade), greatest);
    twice_the_bias.sub_bits(normal).unless(binade.is(f64::INFINITY), F::of(0.0))
}

#[inline(always)]
pub fn scale_finite<F: Real>(x: F, factor: F) -> F {
    (x * factor).unless(x.abs().is(f64::INFINITY), F::of(1.0).times_sign_of(x))
}
