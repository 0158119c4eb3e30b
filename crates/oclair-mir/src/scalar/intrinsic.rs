//! The pure functions that the passes treat as opaque: one row each, with its name and its definition.

use std::f64::consts::PI;

use half::f16;
use oclair_ir::{Scalar, eval};

use super::math::{elementary, precise};
use super::texel::{from_srgb, quantise, to_srgb};
use super::typed_eval::cast;
use super::{ValueKind, Visitor};

macro_rules! intrinsics {
    (|$kind:ident| $($(#[$doc:meta])* $name:ident => $definition:expr,)+) => {
        /// A pure function that the passes can fold, share and move, but know nothing else of. Those that
        /// take several widths follow their first operand's. Most are the OpenCL built-ins of the same name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
        #[strum(serialize_all = "snake_case")]
        pub enum Intrinsic {
            $($(#[$doc])* $name,)+
        }

        impl Intrinsic {
            pub(super) fn visit<V: Visitor>(self, $kind: ValueKind) -> V::Output {
                match self {
                    $(Self::$name => $definition,)+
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

/// A function of `double` only, which is called for each lane.
macro_rules! double {
    (|$($name:ident),+| $body:expr) => {
        function!(per_lane |$($name: f64),+| -> f64 { $body })
    };
}

/// A function that is vectorised for `float`, and called for each lane for `double`.
macro_rules! float_or_double {
    ($kind:expr, |$($name:ident),+| $float:expr, $double:expr) => {
        if $kind == ValueKind::Bits64 {
            double!(|$($name),+| $double)
        } else {
            function!(|$($name: f32),+| -> f32 { $float })
        }
    };
}

/// A function of an angle, which leaves the reduction of huge angles to `libm`.
macro_rules! periodic {
    ($kind:expr, $name:ident) => {
        by_width!($kind,
            |x: F| -> F { elementary::$name(x) },
            unless elementary::is_huge_angle(x) => libm::$name(x as _) as _
        )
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
    Cbrt => float_or_double!(kind, |x| elementary::powr(x.abs(), 1.0 / 3.0).copysign(x), libm::cbrt(x)),
    Hypot => float_or_double!(kind, |x, y| elementary::hypot(x, y), libm::hypot(x, y)),

    // Remainders and exponents.
    Fmod => match kind {
        ValueKind::Bits64 => double!(|x, y| libm::fmod(x, y)),
        _ => function!(
            |x: f32, y: f32| -> f32 { elementary::fmod(x, y) },
            unless !elementary::has_small_quotient(x, y) => libm::fmodf(x, y)
        ),
    },
    Remainder => double!(|x, y| libm::remainder(x, y)),
    /// Seven bits of the quotient, with its sign.
    RemquoQuotient => function!(per_lane |x: f64, y: f64| -> i32 { libm::remquo(x, y).1 % 128 }),
    Ldexp => match kind {
        ValueKind::Bits64 => function!(per_lane |x: f64, n: i32| -> f64 { libm::scalbn(x, n) }),
        _ => function!(|x: f32, n: i32| -> f32 { elementary::ldexp(x, n) }),
    },
    FrexpMantissa => double!(|x| libm::frexp(x).0),
    FrexpExponent => function!(per_lane |x: f64| -> i32 { libm::frexp(x).1 }),
    Ilogb => function!(per_lane |x: f64| -> i32 { precise::ilogb(x) }),
    Logb => double!(|x| precise::logb(x)),

    // Powers and logarithms.
    Exp => float!(kind, |x| elementary::exp(x)),
    Exp2 => float!(kind, |x| elementary::exp2(x)),
    Exp10 => float_or_double!(kind, |x| elementary::exp10(x), libm::pow(10.0, x)),
    Expm1 => double!(|x| libm::expm1(x)),
    Log => float!(kind, |x| elementary::log(x)),
    Log2 => float!(kind, |x| elementary::log2(x)),
    Log10 => float!(kind, |x| elementary::log10(x)),
    Log1p => double!(|x| libm::log1p(x)),
    Pow => float_or_double!(kind, |x, y| elementary::pow(x, y), libm::pow(x, y)),
    Pown => match kind {
        ValueKind::Bits64 => function!(per_lane |x: f64, n: i32| -> f64 { libm::pow(x, n.into()) }),
        _ => function!(|x: f32, n: i32| -> f32 { elementary::pown(x, n) }),
    },
    Powr => float_or_double!(kind, |x, y| elementary::powr(x, y.into()), precise::powr(x, y)),
    Rootn => function!(per_lane |x: f64, n: i32| -> f64 { precise::rootn(x, n) }),

    // Trigonometric, hyperbolic and special functions.
    Sin => periodic!(kind, sin),
    Cos => periodic!(kind, cos),
    Tan => periodic!(kind, tan),
    Sinpi => double!(|x| precise::sinpi(x)),
    Cospi => double!(|x| precise::cospi(x)),
    Tanpi => double!(|x| precise::sinpi(x) / precise::cospi(x)),
    Asin => float_or_double!(kind, |x| elementary::atan2(x, elementary::other_leg(x)), libm::asin(x)),
    Acos => float_or_double!(kind, |x| elementary::atan2(elementary::other_leg(x), x), libm::acos(x)),
    Atan2 => float!(kind, |y, x| elementary::atan2(y, x)),
    Asinpi => double!(|x| libm::asin(x) / PI),
    Acospi => double!(|x| libm::acos(x) / PI),
    Atanpi => double!(|x| libm::atan(x) / PI),
    Atan2pi => double!(|y, x| libm::atan2(y, x) / PI),
    Sinh => double!(|x| libm::sinh(x)),
    Cosh => double!(|x| libm::cosh(x)),
    Tanh => float!(kind, |x| elementary::tanh(x)),
    Asinh => double!(|x| libm::asinh(x)),
    Acosh => double!(|x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    Atanh => double!(|x| libm::atanh(x)),
    Erf => double!(|x| libm::erf(x)),
    Erfc => double!(|x| libm::erfc(x)),
    Lgamma => double!(|x| libm::lgamma(x)),
    Tgamma => double!(|x| libm::tgamma(x)),
    SignOfGamma => function!(per_lane |x: f64| -> i32 { precise::sign_of_gamma(x) }),

    // Steps of the common and the geometric functions.
    Sign => float!(kind, |x| {
        let unit = F::copysign(if x == 0.0 { 0.0 } else { 1.0 }, x);
        if x.is_nan() { 0.0 } else { unit }
    }),
    /// `smoothstep(0, 1, x)`.
    UnitSmoothstep => float!(kind, |x| {
        let t = if x > 0.0 { x.min(1.0) } else { 0.0 };
        t * t * (3.0 - 2.0 * t)
    }),
    /// The greatest power of two that is not above the largest of three magnitudes, or infinity.
    LargestBinade => by_width!(kind, |x: U, y: U, z: U| -> U {
        let exponent = F::INFINITY.to_bits();
        (x & exponent).max(y & exponent).max(z & exponent)
    }),
    /// The reciprocal of a power of two, kept normal. It is zero for infinity.
    BinadeReciprocal => float!(kind, |binade| {
        let normal = binade.clamp(F::MIN_POSITIVE, 1.0 / F::MIN_POSITIVE);
        let inverse = F::from_bits((2 * F::to_bits(1.0)).wrapping_sub(normal.to_bits()));
        if binade == F::INFINITY { 0.0 } else { inverse }
    }),
    /// A product, except that an infinite first operand gives 1 or -1.
    ScaleFinite => float!(kind, |x, factor| {
        if x.abs() == F::INFINITY { F::copysign(1.0, x) } else { x * factor }
    }),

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
}

#[inline(always)]
fn has_no_zero_byte(word: u32) -> bool {
    word.wrapping_sub(0x0101_0101) & !word & 0x8080_8080 == 0
}
