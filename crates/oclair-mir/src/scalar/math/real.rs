//! What the elementary functions need of `f32` and `f64`, so that each is written once for both.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::coefficients::Coefficients;

pub trait Real:
    Coefficients
    + Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The bits of precision.
    const DIGITS: u32;
    /// The least positive normal number.
    const LEAST_NORMAL: Self;
    /// Two to this power overflows, and its reciprocal rounds to zero.
    const EXPONENT_LIMIT: f64;

    /// The nearest to a constant.
    fn of(constant: f64) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn is_sign_negative(self) -> bool;

    /// The whole number nearest to `self * factor`, which must be well within the precision.
    fn round_product(self, factor: Self) -> Self;
    /// Whether a small whole number has this bit set.
    fn has_bit(self, bit: u32) -> bool;
    /// Two to the power of a whole number in the normal range.
    fn power_of_two(self) -> Self;
    /// A positive normal number as a factor between √½ and √2, and an exponent of two.
    fn decompose(self) -> (Self, Self);

    /// Evaluates a polynomial whose coefficients start with the highest power's.
    #[inline(always)]
    fn polynomial(self, coefficients: &[Self]) -> Self {
        let mut sum = coefficients[0];
        let mut next = 1;
        // Unlike an iterator, this leaves no debug checks in the way of unrolling.
        while next < coefficients.len() {
            sum = sum.mul_add(self, coefficients[next]);
            next += 1;
        }
        sum
    }

    /// Confines a number to `-limit..=limit`, and keeps a NaN.
    #[inline(always)]
    fn within(self, limit: f64) -> Self {
        let raised = if self < Self::of(-limit) { Self::of(-limit) } else { self };
        if raised > Self::of(limit) { Self::of(limit) } else { raised }
    }

    #[inline(always)]
    fn negate_if(self, condition: bool) -> Self {
        if condition { -self } else { self }
    }
}

macro_rules! real {
    ($float:ident, $bits:ty) => {
        const _: () = {
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const BIAS: $float = ($float::MAX_EXP - 1) as $float;
            /// Adding this rounds to a whole number, and leaves that in the low bits.
            const ROUNDER: $float = (3u64 << (FRACTION_BITS - 1)) as $float;

            impl Real for $float {
                const DIGITS: u32 = $float::MANTISSA_DIGITS;
                const LEAST_NORMAL: Self = $float::MIN_POSITIVE;
                const EXPONENT_LIMIT: f64 = ($float::MAX_EXP as u32 + Self::MANTISSA_DIGITS) as f64;

                #[inline(always)]
                fn of(constant: f64) -> Self {
                    constant as _
                }

                #[inline(always)]
                fn abs(self) -> Self {
                    self.abs()
                }

                #[inline(always)]
                fn copysign(self, sign: Self) -> Self {
                    self.copysign(sign)
                }

                #[inline(always)]
                fn mul_add(self, factor: Self, addend: Self) -> Self {
                    self.mul_add(factor, addend)
                }

                #[inline(always)]
                fn is_sign_negative(self) -> bool {
                    self.is_sign_negative()
                }

                #[inline(always)]
                fn round_product(self, factor: Self) -> Self {
                    self.mul_add(factor, ROUNDER) - ROUNDER
                }

                #[inline(always)]
                fn has_bit(self, bit: u32) -> bool {
                    (self + ROUNDER).to_bits() & 1 << bit != 0
                }

                #[inline(always)]
                fn power_of_two(self) -> Self {
                    Self::from_bits((self + (ROUNDER + BIAS)).to_bits() << FRACTION_BITS)
                }

                #[inline(always)]
                fn decompose(self) -> (Self, Self) {
                    const LEAST: $bits = std::$float::consts::FRAC_1_SQRT_2.to_bits();
                    let shifted = self.to_bits().wrapping_add($float::to_bits(1.0) - LEAST);
                    let factor = Self::from_bits((shifted & ((1 << FRACTION_BITS) - 1)) + LEAST);
                    (factor, Self::from_bits(ROUNDER.to_bits() | shifted >> FRACTION_BITS) - (ROUNDER + BIAS))
                }
            }
        };
    };
}

real!(f32, u32);
real!(f64, u64);
