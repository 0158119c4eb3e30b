//! Pure functions of up to three numbers. Each is written once, as a type that implements [`Function`].
//!
//! This crate evaluates them one value at a time, to fold constants. An engine makes its own loops over lanes
//! from the same types through a [`Visitor`], so those loops are compiled in the engine's crate, at that
//! crate's optimisation level.

use half::f16;

use super::{Intrinsic, Primitive, ValueKind};

/// Defines a [`Function`] from what looks like a closure, and passes it to the [`Visitor`] type `V` that is
/// in scope. Its types are `bool`, Rust's integers of 8 to 64 bits, `f16`, `f32` and `f64`. It cannot
/// capture, and it must not panic on any input.
///
/// - `function!(|a: u32, b: u32| -> u32 { a.min(b) })` is compiled into a loop of vector instructions, and
///   also runs on the garbage in inactive lanes. Keep it free of branches, and mark what it calls
///   `#[inline(always)]`.
/// - `function!(|x: f32| -> f32 { quick_sin(x) }, unless x.abs() > 1e4 => libm::sinf(x))` has a slow path,
///   which redoes the active lanes that the fast path cannot serve, one at a time.
/// - `function!(per_lane |x: f64| -> f64 { libm::tgamma(x) })` is called for each active lane. It costs about
///   two nanoseconds a lane more, and far less time to compile.
macro_rules! function {
    (per_lane |$($name:ident: $ty:ty),+| -> $output:ty $body:block) => {
        function!(@define per_lane, [$($name: $ty),+] -> $output, $body,)
    };
    (|$($name:ident: $ty:ty),+| -> $output:ty $body:block) => {
        function!(@define vectorised, [$($name: $ty),+] -> $output, $body,)
    };
    (|$($name:ident: $ty:ty),+| -> $output:ty $body:block, unless $test:expr => $slow:expr) => {
        function!(@define vectorised, [$($name: $ty),+] -> $output, $body, ($($name,)+), $test, $slow)
    };
    (@define $method:ident, [$($name:ident: $ty:ty),+] -> $output:ty, $body:block, $($pattern:tt, $test:expr, $slow:expr)?) => {{
        struct Defined;
        impl $crate::Function for Defined {
            type Arguments = ($($ty,)+);
            type Output = $output;

            #[inline(always)]
            fn fast_path(($($name,)+): Self::Arguments) -> $output $body

            $(
                const HAS_SLOW_PATH: bool = true;

                #[inline(always)]
                #[allow(unused_variables)]
                fn needs_slow_path($pattern: Self::Arguments) -> bool {
                    $test
                }

                #[cold]
                #[allow(unused_variables)]
                fn slow_path($pattern: Self::Arguments) -> $output {
                    $slow
                }
            )?
        }
        V::$method::<Defined>()
    }};
}

/// A [`function!`] at the width of a [`ValueKind`], in which `U`, `S` and `F` are the unsigned, signed and
/// floating-point types of that width.
macro_rules! by_width {
    ($kind:expr, $($function:tt)+) => {
        if $kind == $crate::ValueKind::Bits64 {
            #[allow(unused)]
            use {u64 as U, i64 as S, f64 as F};
            function!($($function)+)
        } else {
            #[allow(unused)]
            use {u32 as U, i32 as S, f32 as F};
            function!($($function)+)
        }
    };
}

/// A primitive or an intrinsic, at one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarFunction {
    /// With the kind of its last operand.
    Primitive(Primitive, ValueKind),
    /// With the kind of its first operand.
    Intrinsic(Intrinsic, ValueKind),
}

impl ScalarFunction {
    /// Passes its definition to `V`.
    pub fn visit<V: Visitor>(self) -> V::Output {
        match self {
            Self::Primitive(primitive, kind) => primitive.visit::<V>(kind),
            Self::Intrinsic(intrinsic, kind) => intrinsic.visit::<V>(kind),
        }
    }

    pub fn signature(self) -> &'static Signature {
        self.visit::<Signature>()
    }

    /// Applies it to the bits of its operands. It ignores those that it does not take.
    pub fn evaluate(self, bits: [u64; 3]) -> u64 {
        (self.signature().evaluate)(bits)
    }
}

/// Makes something from the definition of any [`ScalarFunction`].
pub trait Visitor {
    type Output;

    /// For a function that is worth a loop of vector instructions.
    fn vectorised<F: Function>() -> Self::Output;

    /// For a function that should be called for each active lane.
    fn per_lane<F: Function>() -> Self::Output;
}

/// What a [`ScalarFunction`] takes and gives.
#[derive(Debug)]
pub struct Signature {
    pub operands: &'static [ValueKind],
    pub result: ValueKind,
    /// Whether it is vectorised and has no slow path.
    pub is_branch_free: bool,
    evaluate: fn([u64; 3]) -> u64,
}

impl Signature {
    const fn of<F: Function>(is_branch_free: bool) -> Self {
        Self { operands: F::Arguments::KINDS, result: F::Output::KIND, is_branch_free, evaluate: F::evaluate }
    }
}

impl Visitor for Signature {
    type Output = &'static Signature;

    fn vectorised<F: Function>() -> Self::Output {
        &const { Signature::of::<F>(!F::HAS_SLOW_PATH) }
    }

    fn per_lane<F: Function>() -> Self::Output {
        &const { Signature::of::<F>(false) }
    }
}

/// The definition of a [`ScalarFunction`].
pub trait Function {
    type Arguments: Arguments;
    type Output: Lane;

    const HAS_SLOW_PATH: bool = false;

    fn fast_path(arguments: Self::Arguments) -> Self::Output;

    #[inline(always)]
    fn needs_slow_path(_: Self::Arguments) -> bool {
        false
    }

    fn slow_path(arguments: Self::Arguments) -> Self::Output {
        Self::fast_path(arguments)
    }

    #[inline(always)]
    fn evaluate([a, b, c]: [u64; 3]) -> u64 {
        let arguments = Self::Arguments::new(Lane::from_bits(a), Lane::from_bits(b), Lane::from_bits(c));
        if Self::needs_slow_path(arguments) { Self::slow_path(arguments) } else { Self::fast_path(arguments) }
            .to_bits()
    }
}

/// A type that a lane can hold. Its bits are extended with zeros, whatever its sign.
pub trait Lane: Copy {
    const KIND: ValueKind;

    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! lanes {
    ($($ty:ty: $kind:ident, |$bits:pat_param| $from:expr, |$value:pat_param| $to:expr;)+) => {$(
        impl Lane for $ty {
            const KIND: ValueKind = ValueKind::$kind;

            #[inline(always)]
            fn from_bits($bits: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )+};
}

/// Stands for an operand that a function does not take.
#[derive(Clone, Copy)]
pub struct NoOperand;

lanes! {
    NoOperand: Void, |_| NoOperand, |_| 0;
    bool: Bool, |bits| bits != 0, |value| value.into();
    u8: Bits32, |bits| bits as u8, |value| value.into();
    i8: Bits32, |bits| bits as i8, |value| value.cast_unsigned().into();
    u16: Bits32, |bits| bits as u16, |value| value.into();
    i16: Bits32, |bits| bits as i16, |value| value.cast_unsigned().into();
    u32: Bits32, |bits| bits as u32, |value| value.into();
    i32: Bits32, |bits| bits as i32, |value| value.cast_unsigned().into();
    u64: Bits64, |bits| bits, |value| value;
    i64: Bits64, |bits| bits as i64, |value| value.cast_unsigned();
    f16: Bits32, |bits| f16::from_bits(bits as u16), |value| f16::to_bits(value).into();
    f32: Bits32, |bits| f32::from_bits(bits as u32), |value| f32::to_bits(value).into();
    f64: Bits64, |bits| f64::from_bits(bits), |value| f64::to_bits(value);
}

/// A tuple of one to three [`Lane`]s.
pub trait Arguments: Copy {
    const KINDS: &'static [ValueKind];
    type First: Lane;
    type Second: Lane;
    type Third: Lane;

    fn new(first: Self::First, second: Self::Second, third: Self::Third) -> Self;
}

macro_rules! arguments {
    (($($ty:ident $name:ident),+), $second:ty, $third:ty, |$a:pat_param, $b:pat_param, $c:pat_param|) => {
        impl<$($ty: Lane),+> Arguments for ($($ty,)+) {
            const KINDS: &'static [ValueKind] = &[$($ty::KIND),+];
            type First = A;
            type Second = $second;
            type Third = $third;

            #[inline(always)]
            fn new($a: A, $b: $second, $c: $third) -> Self {
                ($($name,)+)
            }
        }
    };
}

arguments!((A a), NoOperand, NoOperand, |a, _, _|);
arguments!((A a, B b), B, NoOperand, |a, b, _|);
arguments!((A a, B b, C c), B, C, |a, b, c|);
