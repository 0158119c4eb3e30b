//! The pure functions that the passes treat as opaque: one row each, with its name and its definition.

use half::f16;
use oclair_ir::{Scalar, eval};

use super::math::{Real, exact, exponential, hyperbolic, power, special, steps, trigonometric};
use super::texel::{from_srgb, quantise, to_srgb};
use super::typed_eval::cast;
use super::{ValueKind, Visitor};

/// What a formula gives.
pub struct Formula<F: Real> {
    pub value: F,
    /// Where this holds the value is wrong, and the intrinsic itself must be called.
    pub needs_slow_path: Option<F::Bool>,
}

/// The rows in `formulas` are functions of `float` or `double` that are written in terms of [`Real`].
macro_rules! intrinsics {
    (
        |$kind:ident| $($(#[$doc:meta])* $name:ident => $definition:expr,)+
        @formulas
        $($(#[$formula_doc:meta])* $formula:ident($($x:ident),+) => $value:expr $(; unless $test:expr => $slow:expr)?,)+
    ) => {
        /// A pure function that the passes can fold, share and move, but know nothing else of. Those that
        /// take several widths follow their first operand's. Most are the OpenCL built-ins of the same name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
        #[strum(serialize_all = "snake_case")]
        pub enum Intrinsic {
            $($(#[$doc])* $name,)+
            $($(#[$formula_doc])* $formula,)+
        }

        impl Intrinsic {
            pub(super) fn visit<V: Visitor>(self, $kind: ValueKind) -> V::Output {
                match self {
                    $(Self::$name => $definition,)+
                    $(Self::$formula => by_width!($kind, |$($x: F),+| -> F { $value } $(, unless $test => $slow)?),)+
                }
            }

            pub fn has_formula(self) -> bool {
                matches!(self, $(Self::$formula)|+)
            }

            /// Applies its formula, if it has one that takes so many operands.
            pub fn formula<F: Real>(self, operands: &[F]) -> Option<Formula<F>> {
                match (self, operands) {
                    $((Self::$formula, &[$($x),+]) => {
                        Some(Formula { value: $value, needs_slow_path: None$(.or(Some($test)))? })
                    })+
                    _ => None,
                }
            }
        }
    };
}

/// A vectorised function of `float` or `double`.
macro_rules! float {
    ($kind:expr, |$($name:ident),+| $body:expr) => {
        by_width!($kind, |$($name: F),+| -> F { $body })
    };
}

intrinsics! {
    |kind|

    // Conversions. Those to an integer truncate and saturate, and the others round to the nearest.
    CharToInt => function!(|a: i8| -> i32 { cast(a) }),
    ShortToInt => function!(|a: i16| -> i32 { cast(a) }),
    HalfToFloat => function!(|a: f16| -> f32 { cast(a) }),
    FloatToHalf => function!(|a: f32| -> f16 { cast(a) }),
    FloatToDouble => function!(|x: f32| -> f64 { cast(x) }),
    DoubleToFloat => function!(|x: f64| -> f32 { cast(x) }),
    IntToFloat => function!(|a: i32| -> f32 { cast(a) }),
    UintToFloat => function!(|a: u32| -> f32 { cast(a) }),
    IntToDouble => function!(|a: i32| -> f64 { cast(a) }),
    UintToDouble => function!(|a: u32| -> f64 { cast(a) }),
    LongToDouble => function!(|a: i64| -> f64 { cast(a) }),
    UlongToDouble => function!(|a: u64| -> f64 { cast(a) }),
    TruncToInt => by_width!(kind, |x: F| -> i32 { cast(x) }),
    TruncToUint => by_width!(kind, |x: F| -> u32 { cast(x) }),
    TruncToLong => by_width!(kind, |x: F| -> i64 { cast(x) }),
    TruncToUlong => by_width!(kind, |x: F| -> u64 { cast(x) }),
    /// Rounds to odd, as the first of two conversions.
    DoubleToOddFloat => function!(|x: f64| -> f32 { eval::double_to_odd_float(x) }),
    LongToOddDouble => function!(|a: i64| -> f64 { eval::long_to_odd_double(Scalar::Long, a as u64) }),
    UlongToOddDouble => function!(|a: u64| -> f64 { eval::long_to_odd_double(Scalar::ULong, a) }),
    /// A `double` less the 64-bit integer that it was rounded from. That is small, so it is right even where
    /// 2^63 or 2^64 wraps.
    RoundingError => function!(per_lane |nearest: f64, a: u64| -> f64 {
        (nearest as i128 as u64).wrapping_sub(a) as i64 as f64
    }),

    // Integers.
    SignedAddSat => by_width!(kind, |a: S, b: S| -> S { a.saturating_add(b) }),
    UnsignedAddSat => by_width!(kind, |a: U, b: U| -> U { a.saturating_add(b) }),
    SignedSubSat => by_width!(kind, |a: S, b: S| -> S { a.saturating_sub(b) }),
    UnsignedSubSat => by_width!(kind, |a: U, b: U| -> U { a.saturating_sub(b) }),
    LongMadSat => function!(per_lane |a: i64, b: i64, c: i64| -> i64 {
        (i128::from(a) * i128::from(b) + i128::from(c)).clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }),
    UlongMadSat => function!(per_lane |a: u64, b: u64, c: u64| -> u64 { a.saturating_mul(b).saturating_add(c) }),
    IntMulHi => function!(|a: i32, b: i32| -> i32 { (i64::from(a).wrapping_mul(b.into()) >> 32) as i32 }),
    UintMulHi => function!(|a: u32, b: u32| -> u32 { (u64::from(a).wrapping_mul(b.into()) >> 32) as u32 }),
    LongMulHi => function!(|a: i64, b: i64| -> i64 { (i128::from(a).wrapping_mul(b.into()) >> 64) as i64 }),
    UlongMulHi => function!(|a: u64, b: u64| -> u64 { (u128::from(a).wrapping_mul(b.into()) >> 64) as u64 }),
    Clz => by_width!(kind, |a: U| -> U { a.leading_zeros() as _ }),
    Popcount => by_width!(kind, |a: U| -> U { a.count_ones() as _ }),
    RotateLeft => by_width!(kind, |a: U, count: U| -> U { a.rotate_left(count as _) }),

    // Floating point: rounding, extremes and roots.
    Rint => float!(kind, |x| x.round_ties_even()),
    Trunc => float!(kind, |x| x.trunc()),
    Ceil => float!(kind, |x| x.ceil()),
    Floor => float!(kind, |x| x.floor()),
    Round => float!(kind, |x| (x + F::copysign(F::next_down(0.5), x)).trunc()),
    Fmax => float!(kind, |x, y| if (x < y) | x.is_nan() { y } else { x }),
    Fmin => float!(kind, |x, y| if (y < x) | x.is_nan() { y } else { x }),
    Fma => float!(kind, |a, b, c| a.mul_add(b, c)),
    Sqrt => float!(kind, |x| x.sqrt()),
    Rsqrt => float!(kind, |x| 1.0 / x.sqrt()),

    // Images: their channels, and a sampler's coordinates.
    NormalisedToFloat => function!(|field: i32, greatest: f32| -> f32 { (field as f32 / greatest).max(-1.0) }),
    FloatToNormalised => function!(|x: f32, least: f32, greatest: f32| -> u32 { quantise(x, least, greatest) }),
    SrgbToFloat => function!(per_lane |field: u8| -> f32 { from_srgb(field) }),
    FloatToSrgb => function!(per_lane |x: f32| -> u8 { to_srgb(x) }),
    FractionalPart => function!(|s: f32| -> f32 { s - s.floor() }),
    MirrorCoordinate => function!(|s: f32| -> f32 { (s - 2.0 * (0.5 * s).round_ties_even()).abs() }),
    /// Brings a texel's index back inside, if it is less than a side's length outside.
    WrapCoordinate => function!(|i: i32, size: i32| -> i32 {
        i.wrapping_add(if i < 0 { size } else { 0 }).wrapping_sub(if i >= size { size } else { 0 })
    }),
    /// The bound is far outside any image, and keeps filter weights finite and coordinates from wrapping.
    LessHalfTexel => function!(|u: f32| -> f32 { if u.is_nan() { 0.0 } else { (u - 0.5).clamp(-1e9, 1e9) } }),

    // The shadows of uninitialised values.
    /// Gives a branch's condition as a value that counts as initialised. An uninitialised condition is
    /// reported at its branch, so a select that has replaced the branch must not pass it on.
    Freeze => function!(|condition: bool| -> bool { condition }),
    /// The same for a number.
    FreezeBits => function!(|bits: u64| -> u64 { bits }),
    NoZeroByteIn1 => function!(|bits: u8| -> bool { bits != 0 }),
    NoZeroByteIn2 => function!(|bits: u32| -> bool { has_no_zero_byte(bits | 0xffff_0000) }),
    NoZeroByteIn4 => function!(|bits: u32| -> bool { has_no_zero_byte(bits) }),
    NoZeroByteIn8 => function!(|bits: u64| -> bool {
        has_no_zero_byte(bits as u32) & has_no_zero_byte((bits >> 32) as u32)
    }),

    @formulas

    // Remainders and exponents. Their integers are floating-point numbers too.
    Fmod(x, y) => exact::fmod(x, y); unless exact::has_huge_quotient(x, y) => libm::fmod(x as _, y as _) as _,
    Remainder(x, y) => exact::remainder(x, y);
        unless exact::has_huge_quotient(x, y) => libm::remainder(x as _, y as _) as _,
    /// Seven bits of the quotient, with its sign.
    RemquoQuotient(x, y) => exact::remquo_quotient(x, y);
        unless exact::has_huge_quotient(x, y) => (libm::remquo(x as _, y as _).1 % 128) as _,
    Ldexp(x, n) => exact::ldexp(x, n),
    FrexpMantissa(x) => exact::frexp_mantissa(x),
    FrexpExponent(x) => exact::frexp_exponent(x),
    Ilogb(x) => exact::ilogb(x),
    Logb(x) => exact::logb(x),

    // Powers and logarithms.
    Exp(x) => exponential::exp(x),
    Exp2(x) => exponential::exp2(x),
    Exp10(x) => exponential::exp10(x),
    Expm1(x) => exponential::expm1(x),
    Log(x) => exponential::log(x),
    Log2(x) => exponential::log2(x),
    Log10(x) => exponential::log10(x),
    Log1p(x) => exponential::log1p(x),
    Pow(x, y) => power::pow(x, y),
    Powr(x, y) => power::powr(x, y),
    /// This and the next take their `int` in two parts, since a `float` cannot hold it.
    Pown(x, rest, low_byte) => power::pown(x, rest, low_byte),
    Rootn(x, rest, low_byte) => power::rootn(x, rest, low_byte),
    Cbrt(x) => power::cbrt(x),
    Hypot(x, y) => power::hypot(x, y),

    // Trigonometric, hyperbolic and special functions.
    Sin(x) => trigonometric::sin(x); unless trigonometric::is_huge_angle(x) => libm::sin(x as _) as _,
    Cos(x) => trigonometric::cos(x); unless trigonometric::is_huge_angle(x) => libm::cos(x as _) as _,
    Tan(x) => trigonometric::tan(x); unless trigonometric::is_huge_angle(x) => libm::tan(x as _) as _,
    Sinpi(x) => trigonometric::sinpi(x),
    Cospi(x) => trigonometric::cospi(x),
    Atan2(y, x) => trigonometric::atan2(y, x),
    Atan2pi(y, x) => trigonometric::atan2pi(y, x),
    /// The other leg of a right triangle whose hypotenuse is 1.
    OtherLeg(x) => trigonometric::other_leg(x),
    Sinh(x) => hyperbolic::sinh(x),
    Cosh(x) => hyperbolic::cosh(x),
    Tanh(x) => hyperbolic::tanh(x),
    Asinh(x) => hyperbolic::asinh(x),
    Acosh(x) => hyperbolic::acosh(x),
    Atanh(x) => hyperbolic::atanh(x),
    Erf(x) => special::erf(x),
    Erfc(x) => special::erfc(x),
    Lgamma(x) => special::lgamma(x),
    Tgamma(x) => special::tgamma(x),
    SignOfGamma(x) => special::sign_of_gamma(x),

    // Steps of the common and the geometric functions.
    Sign(x) => steps::sign(x),
    /// `smoothstep(0, 1, x)`.
    UnitSmoothstep(x) => steps::unit_smoothstep(x),
    /// The greatest power of two that is not above the largest of three magnitudes, or infinity.
    LargestBinade(x, y, z) => steps::largest_binade(x, y, z),
    /// The reciprocal of a power of two, kept normal. It is zero for infinity.
    BinadeReciprocal(binade) => steps::binade_reciprocal(binade),
    /// A product, except that an infinite first operand gives 1 or -1.
    ScaleFinite(x, factor) => steps::scale_finite(x, factor),
}

#[inline(always)]
fn has_no_zero_byte(word: u32) -> bool {
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 == 0
}
