//! The operations that the formulas are made of, so that each is written once: for `float` and `double`, and both to
//! compute a value and to emit the MIR that computes the same bits.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

/// A constant that differs between `float` and `double`.
#[derive(Clone, Copy)]
pub struct ByWidth<T> {
    pub float: T,
    pub double: T,
}

/// Its coefficients, the highest power's first.
pub type Polynomial = ByWidth<&'static [f64]>;

/// A `float` or a `double`.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    type Bool: Copy
        + BitAnd<Output = Self::Bool>
        + BitOr<Output = Self::Bool>
        + BitXor<Output = Self::Bool>
        + Not<Output = Self::Bool>;

    const BITS: u32;
    /// The bits of precision.
    const DIGITS: u32 = if Self::BITS == 64 { f64::MANTISSA_DIGITS } else { f32::MANTISSA_DIGITS };
    /// The greatest exponent.
    const BIAS: f64 = ((1 << (Self::BITS - Self::DIGITS - 1)) - 1) as f64;
    /// Two to this power overflows, and its reciprocal rounds to zero.
    const EXPONENT_LIMIT: f64 = Self::BIAS + 1.0 + Self::DIGITS as f64;
    /// Two to the power of [`Self::DIGITS`].
    const PRECISION: f64 = (1u64 << Self::DIGITS) as f64;
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f64 = 0.75 * Self::PRECISION;

    fn with_bits(bits: u64) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn sqrt(self) -> Self;
    fn rint(self) -> Self;
    fn trunc(self) -> Self;

    fn is_below(self, other: Self) -> Self::Bool;
    fn is_equal(self, other: Self) -> Self::Bool;
    fn is_sign_negative(self) -> Self::Bool;
    fn select(condition: Self::Bool, then: Self, otherwise: Self) -> Self;

    // These take the bits as an unsigned integer.
    fn and(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn add_bits(self, other: Self) -> Self;
    fn sub_bits(self, other: Self) -> Self;
    fn shift_left(self, count: u32) -> Self;
    fn shift_right(self, count: u32) -> Self;

    /// The nearest to a constant.
    #[inline(always)]
    fn of(constant: f64) -> Self {
        Self::with_bits(if Self::BITS == 64 {
            constant.to_bits()
        } else {
            (constant as f32).to_bits().into()
        })
    }

    #[inline(always)]
    fn pick<T: Copy>(constant: ByWidth<T>) -> T {
        if Self::BITS == 64 { constant.double } else { constant.float }
    }

    /// One of the ever smaller parts of a constant.
    #[inline(always)]
    fn part<const N: usize>(constant: ByWidth<[f64; N]>, position: usize) -> Self {
        Self::of(Self::pick(constant)[position])
    }

    #[inline(always)]
    fn least_normal() -> Self {
        Self::with_bits(1 << (Self::DIGITS - 1))
    }

    #[inline(always)]
    fn is(self, constant: f64) -> Self::Bool {
        self.is_equal(Self::of(constant))
    }

    #[inline(always)]
    fn is_under(self, constant: f64) -> Self::Bool {
        self.is_below(Self::of(constant))
    }

    #[inline(always)]
    fn is_over(self, constant: f64) -> Self::Bool {
        Self::of(constant).is_below(self)
    }

    /// An infinity counts as whole.
    #[inline(always)]
    fn is_whole(self) -> Self::Bool {
        self.trunc().is_equal(self)
    }

    /// Whether it is neither zero, infinite nor a NaN.
    #[inline(always)]
    fn is_regular(self) -> Self::Bool {
        self.abs().is_over(0.0) & self.abs().is_under(f64::INFINITY)
    }

    /// Itself, or `value` where the condition holds.
    #[inline(always)]
    fn unless(self, condition: Self::Bool, value: Self) -> Self {
        Self::select(condition, value, self)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.and(Self::with_bits(u64::MAX >> (65 - Self::BITS)))
    }

    /// Negated if `other` has its sign bit set.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        self.xor(other.and(Self::of(-0.0)))
    }

    #[inline(always)]
    fn copysign(self, sign: Self) -> Self {
        self.abs().times_sign_of(sign)
    }

    #[inline(always)]
    fn negate_if(self, condition: Self::Bool) -> Self {
        self.unless(condition, -self)
    }

    /// This and the next keep a NaN.
    #[inline(always)]
    fn at_most(self, limit: f64) -> Self {
        self.unless(self.is_over(limit), Self::of(limit))
    }

    #[inline(always)]
    fn within(self, limit: f64) -> Self {
        self.unless(self.is_under(-limit), Self::of(-limit)).at_most(limit)
    }

    /// The whole number nearest to `self * factor`, which must be well within the precision.
    #[inline(always)]
    fn round_product(self, factor: f64) -> Self {
        self.mul_add(Self::of(factor), Self::of(Self::ROUNDER)) - Self::of(Self::ROUNDER)
    }

    /// Something whose sign is this bit of a small whole number.
    #[inline(always)]
    fn bit_as_sign(self, bit: u32) -> Self {
        (self + Self::of(Self::ROUNDER)).shift_left(Self::BITS - 1 - bit)
    }

    /// Whether a small whole number is odd.
    #[inline(always)]
    fn is_odd(self) -> Self::Bool {
        self.bit_as_sign(0).is_sign_negative()
    }

    /// Two to the power of a whole number in the normal range.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        (self + Self::of(Self::ROUNDER + Self::BIAS)).shift_left(Self::DIGITS - 1)
    }

    /// Multiplies by `2^n`, in two steps so that the result can overflow or become subnormal.
    #[inline(always)]
    fn scaled(self, n: Self) -> Self {
        let half = n.round_product(0.5);
        self * half.power_of_two() * (n - half).power_of_two()
    }

    /// A positive finite number as a factor from `least` up to twice that, and an exponent of two.
    #[inline(always)]
    fn decompose_from(self, least: f64) -> (Self, Self) {
        let (least, is_subnormal) = (Self::of(least), self.is_below(Self::least_normal()));
        let normal = self.unless(is_subnormal, self * Self::of(Self::PRECISION));
        let shifted = normal.add_bits(Self::of(1.0).sub_bits(least));
        let factor = shifted.and(Self::with_bits((1 << (Self::DIGITS - 1)) - 1)).add_bits(least);
        let offset = Self::ROUNDER + Self::BIAS;
        let offset = Self::of(offset).unless(is_subnormal, Self::of(offset + f64::from(Self::DIGITS)));
        (factor, shifted.shift_right(Self::DIGITS - 1).xor(Self::of(Self::ROUNDER)) - offset)
    }

    /// The same with a factor between √½ and √2.
    #[inline(always)]
    fn decompose(self) -> (Self, Self) {
        self.decompose_from(FRAC_1_SQRT_2)
    }

    #[inline(always)]
    fn polynomial(self, polynomial: Polynomial) -> Self {
        let coefficients = Self::pick(polynomial);
        let mut sum = Self::of(coefficients[0]);
        let mut next = 1;
        // Unlike an iterator, this leaves no debug checks in the way of unrolling.
        while next < coefficients.len() {
            sum = sum.mul_add(self, Self::of(coefficients[next]));
            next += 1;
        }
        sum
    }
}

/// The sum of two numbers, of which the second is far smaller. It has up to twice the precision.
#[derive(Clone, Copy)]
pub struct Wide<F> {
    pub high: F,
    pub low: F,
}

impl<F: Real> Wide<F> {
    /// The exact sum, if `a` is the greater in magnitude.
    #[inline(always)]
    pub fn sum(a: F, b: F) -> Self {
        let high = a + b;
        Self { high, low: (a - high) + b }
    }

    #[inline(always)]
    pub fn product(a: F, b: F) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    #[inline(always)]
    pub fn times(self, factor: F) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }
}

macro_rules! always_inline {
    ($($function:item)+) => { $(#[inline(always)] $function)+ };
}

macro_rules! real {
    ($float:ident, $bits:ident) => {
        impl Real for $float {
            type Bool = bool;

            const BITS: u32 = $bits::BITS;

            always_inline! {
                fn with_bits(bits: u64) -> Self { Self::from_bits(bits as $bits) }
                fn mul_add(self, factor: Self, addend: Self) -> Self { self.mul_add(factor, addend) }
                fn sqrt(self) -> Self { self.sqrt() }
                fn rint(self) -> Self { self.round_ties_even() }
                fn trunc(self) -> Self { self.trunc() }
                fn is_below(self, other: Self) -> bool { self < other }
                fn is_equal(self, other: Self) -> bool { self == other }
                fn is_sign_negative(self) -> bool { self.is_sign_negative() }
                fn select(condition: bool, then: Self, otherwise: Self) -> Self { if condition { then } else { otherwise } }
                fn and(self, other: Self) -> Self { Self::from_bits(self.to_bits() & other.to_bits()) }
                fn xor(self, other: Self) -> Self { Self::from_bits(self.to_bits() ^ other.to_bits()) }
                fn add_bits(self, other: Self) -> Self { Self::from_bits(self.to_bits().wrapping_add(other.to_bits())) }
                fn sub_bits(self, other: Self) -> Self { Self::from_bits(self.to_bits().wrapping_sub(other.to_bits())) }
                fn shift_left(self, count: u32) -> Self { Self::from_bits(self.to_bits().wrapping_shl(count)) }
                fn shift_right(self, count: u32) -> Self { Self::from_bits(self.to_bits().wrapping_shr(count)) }
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);
