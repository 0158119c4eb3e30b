//! The trigonometric functions and their inverses, in radians and in half turns.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, PI};

use super::coefficients::{ATAN, COS, FRAC_PI_2_PARTS, SIN};
use super::real::Real;

/// Whether three parts of π/2 are too few to reduce this angle.
#[inline(always)]
pub fn is_huge_angle<F: Real>(x: F) -> F::Bool {
    x.abs().is_over(F::PRECISION / 128.0)
}

/// An angle as whole quarter turns, and the sine and the cosine of the rest.
#[derive(Clone, Copy)]
struct Angle<F> {
    turns: F,
    sine: F,
    cosine: F,
}

impl<F: Real> Angle<F> {
    #[inline(always)]
    fn new(turns: F, r: F) -> Self {
        let z = r * r;
        Self {
            turns,
            sine: z.polynomial(SIN).mul_add(z * r, r),
            cosine: z.polynomial(COS).mul_add(z, F::of(1.0)),
        }
    }

    #[inline(always)]
    fn of_radians(x: F) -> Self {
        let n = x.round_product(FRAC_2_PI);
        let r = n.mul_add(-F::part(FRAC_PI_2_PARTS, 0), x);
        Self::new(n, n.mul_add(-F::part(FRAC_PI_2_PARTS, 2), n.mul_add(-F::part(FRAC_PI_2_PARTS, 1), r)))
    }

    /// This reduction is exact for every number.
    #[inline(always)]
    fn of_half_turns(x: F) -> Self {
        let x = (x * F::of(0.5)).rint().mul_add(F::of(-2.0), x);
        let n = x.round_product(2.0);
        Self::new(n, n.mul_add(F::of(-0.5), x) * F::of(PI))
    }

    #[inline(always)]
    fn sin(self) -> F {
        F::select(self.turns.is_odd(), self.cosine, self.sine).times_sign_of(self.turns.bit_as_sign(1))
    }

    #[inline(always)]
    fn cos(self) -> F {
        F::select(self.turns.is_odd(), -self.sine, self.cosine).times_sign_of(self.turns.bit_as_sign(1))
    }
}

#[inline(always)]
pub fn sin<F: Real>(x: F) -> F {
    Angle::of_radians(x.abs()).sin().times_sign_of(x)
}

#[inline(always)]
pub fn cos<F: Real>(x: F) -> F {
    Angle::of_radians(x.abs()).cos()
}

#[inline(always)]
pub fn tan<F: Real>(x: F) -> F {
    let Angle { turns, sine, cosine } = Angle::of_radians(x.abs());
    (sine.unless(turns.is_odd(), -cosine) / cosine.unless(turns.is_odd(), sine)).times_sign_of(x)
}

#[inline(always)]
pub fn sinpi<F: Real>(x: F) -> F {
    // Adding zero makes every zero positive.
    (Angle::of_half_turns(x.abs()).sin() + F::of(0.0)).times_sign_of(x)
}

#[inline(always)]
pub fn cospi<F: Real>(x: F) -> F {
    Angle::of_half_turns(x.abs()).cos() + F::of(0.0)
}

/// The angle between a point and the nearer axis, whether that is the y axis, and whether it is on a diagonal.
#[inline(always)]
fn in_octant<F: Real>(y: F, x: F) -> (F, F::Bool, F::Bool) {
    let is_steep = x.abs().is_below(y.abs());
    let (short, long) = (y.abs().unless(is_steep, x.abs()), x.abs().unless(is_steep, y.abs()));
    // Two zeros or two infinities have no quotient.
    let t = (short / long).unless(short.is_equal(long), F::of(1.0).unless(long.is(0.0), long));
    let z = t * t;
    (z.polynomial(ATAN).mul_add(z * t, t), is_steep, t.is(1.0))
}

#[inline(always)]
pub fn atan2<F: Real>(y: F, x: F) -> F {
    let (angle, is_steep, _) = in_octant(y, x);
    // A right angle in two parts, since the nearest `float` to it is a third of a unit off.
    let head = f64::from(std::f32::consts::FRAC_PI_2);
    let angle = angle.unless(is_steep, F::of(head) + (F::of(FRAC_PI_2 - head) - angle));
    angle.unless(x.is_sign_negative(), F::of(PI) - angle).times_sign_of(y)
}

#[inline(always)]
pub fn atan2pi<F: Real>(y: F, x: F) -> F {
    let (angle, is_steep, is_diagonal) = in_octant(y, x);
    let angle = (angle * F::of(FRAC_1_PI)).unless(is_diagonal, F::of(0.25));
    let angle = angle.unless(is_steep, F::of(0.5) - angle);
    angle.unless(x.is_sign_negative(), F::of(1.0) - angle).times_sign_of(y)
}

#[inline(always)]
pub fn other_leg<F: Real>(x: F) -> F {
    x.mul_add(-x, F::of(1.0)).sqrt()
}
