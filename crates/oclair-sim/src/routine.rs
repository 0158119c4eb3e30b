//! Pure functions of up to three numbers, written once and run three ways: to fold constants, on uniform
//! values, and across lanes.

use std::hash::{Hash, Hasher};

use half::f16;
use oclair_ir::Rounding;

use crate::engine::code::{Handler, Instruction, Variants};
use crate::engine::control;
use crate::engine::lanes::{self, Chunkwise};
use crate::engine::mask::CHUNK;
use crate::engine::registers::{Registers, View};
use crate::graph::Kind;

/// Makes a `&'static Routine` from what looks like a closure. Its types are `bool`, Rust's integers of 8 to
/// 64 bits, `f16`, `f32` and `f64`. It cannot capture, and it must not panic on any input.
///
/// - `routine!(|a: u32, b: u32| -> u32 { a.min(b) })` is compiled into a loop of vector instructions, and
///   also runs on the garbage in inactive lanes. Keep it free of branches, and mark what it calls
///   `#[inline(always)]`.
/// - `routine!(|x: f32| -> f32 { quick_sin(x) }, unless x.abs() > 1e4 => libm::sinf(x))` redoes the active
///   lanes that the quick way cannot serve, one at a time.
/// - `routine!(each |x: f64| -> f64 { libm::tgamma(x) })` is called for each active lane. It costs about two
///   nanoseconds a lane more, and far less time to compile.
///
/// The first form can start with `as Recipe::Sqrt,` to name a [`Recipe`] that gives the same bits.
macro_rules! routine {
    (as $recipe:expr, |$($name:ident: $ty:ty),+| -> $output:ty $body:block) => {{
        static ROUTINE: $crate::routine::Routine = $crate::routine::Routine {
            recipe: Some($recipe),
            ..*routine!(|$($name: $ty),+| -> $output $body)
        };
        &ROUTINE
    }};
    (each |$($name:ident: $ty:ty),+| -> $output:ty $body:block) => {
        routine!(@define lanewise, [$($name: $ty),+] -> $output, $body,)
    };
    (|$($name:ident: $ty:ty),+| -> $output:ty $body:block) => {
        routine!(@define chunkwise, [$($name: $ty),+] -> $output, $body,)
    };
    (|$($name:ident: $ty:ty),+| -> $output:ty $body:block, unless $test:expr => $hard:expr) => {
        routine!(@define chunkwise, [$($name: $ty),+] -> $output, $body, ($($name,)+), $test, $hard)
    };
    (@define $constructor:ident, [$($name:ident: $ty:ty),+] -> $output:ty, $body:block, $($pattern:tt, $test:expr, $hard:expr)?) => {{
        struct Defined;
        impl $crate::routine::Function for Defined {
            type Arguments = ($($ty,)+);
            type Output = $output;

            #[inline(always)]
            fn usual(($($name,)+): Self::Arguments) -> $output $body

            $(
                const HAS_HARD_CASES: bool = true;

                #[inline(always)]
                #[allow(unused_variables)]
                fn is_hard($pattern: Self::Arguments) -> bool {
                    $test
                }

                #[cold]
                #[allow(unused_variables)]
                fn hard($pattern: Self::Arguments) -> $output {
                    $hard
                }
            )?
        }
        static ROUTINE: $crate::routine::Routine =
            $crate::routine::Routine::$constructor::<Defined>(stringify!($body));
        &ROUTINE
    }};
}

/// A routine for the width of a kind or a type, in which `U`, `S` and `F` are the unsigned, signed and float types.
macro_rules! by_width {
    ($kind:expr, $($routine:tt)+) => {
        if $crate::graph::Kind::from($kind) == $crate::graph::Kind::Bits64 {
            #[allow(unused)]
            use {u64 as U, i64 as S, f64 as F};
            routine!($($routine)+)
        } else {
            #[allow(unused)]
            use {u32 as U, i32 as S, f32 as F};
            routine!($($routine)+)
        }
    };
}

/// A pure function; see [`routine!`]. Routines are equal only to themselves.
pub struct Routine {
    /// Its source text, for dumps.
    pub text: &'static str,
    pub operands: &'static [Kind],
    pub result: Kind,
    /// Whether it is cheap enough to run where its result may not be needed.
    pub is_cheap: bool,
    /// Applies it to the bits of its operands.
    pub evaluate: fn([u64; 3]) -> u64,
    pub uniform: Variants,
    /// For a test of two operands: [`control::compare_and_branch`], without and with `REPEATS`.
    pub branches: Option<[Handler; 2]>,
    pub varying: Variants,
    pub recipe: Option<Recipe>,
}

/// The routines that machine code can do by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recipe {
    Sqrt,
    InverseSqrt,
    FusedMulAdd,
    Fmin,
    Fmax,
    Round(Rounding),
    RotateLeft,
    /// From so many bits to 32.
    ExtendSign {
        bits: u8,
    },
    IntToFloat,
    UIntToFloat,
    IntToDouble,
    FloatToDouble,
    DoubleToFloat,
    /// From `float` or `double`, towards zero and saturating.
    ToInt,
}

impl Routine {
    pub const fn chunkwise<F: Function>(text: &'static str) -> Self {
        Self::new::<F>(text, !F::HAS_HARD_CASES, lanes::variants::<Chunkwise<F>>())
    }

    pub const fn lanewise<F: Function>(text: &'static str) -> Self {
        Self::new::<F>(text, false, lanes::lanewise::<F>())
    }

    const fn new<F: Function>(text: &'static str, is_cheap: bool, varying: Variants) -> Self {
        Self {
            text,
            operands: F::Arguments::KINDS,
            result: F::Output::KIND,
            is_cheap,
            evaluate: F::evaluate,
            uniform: lanes::variants::<lanes::Uniform<F>>(),
            branches: match (F::Output::KIND, F::Arguments::KINDS) {
                (Kind::Bool, [_, _]) => {
                    Some([control::compare_and_branch::<F, false>, control::compare_and_branch::<F, true>])
                }
                _ => None,
            },
            varying,
            recipe: None,
        }
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}

impl std::fmt::Debug for Routine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.text)
    }
}

/// The code of a [`Routine`].
pub trait Function {
    type Arguments: Arguments;
    type Output: Lane;

    const HAS_HARD_CASES: bool = false;

    fn usual(arguments: Self::Arguments) -> Self::Output;

    #[inline(always)]
    fn is_hard(_: Self::Arguments) -> bool {
        false
    }

    fn hard(arguments: Self::Arguments) -> Self::Output {
        Self::usual(arguments)
    }

    #[inline(always)]
    fn evaluate(bits: [u64; 3]) -> u64 {
        let arguments = Self::Arguments::from_bits(bits);
        if Self::is_hard(arguments) { Self::hard(arguments) } else { Self::usual(arguments) }.to_bits()
    }
}

/// A type that a lane can hold. Its bits are extended with zeros, whatever its sign.
pub trait Lane: Copy {
    const KIND: Kind;

    fn from_bits(bits: u64) -> Self;
    fn to_bits(self) -> u64;
}

macro_rules! lanes {
    ($($ty:ty: $kind:ident, |$bits:ident| $from:expr, |$value:ident| $to:expr;)+) => {$(
        impl Lane for $ty {
            const KIND: Kind = Kind::$kind;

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

lanes! {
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
    const KINDS: &'static [Kind];
    type Views<'a>: Copy;
    type Chunks;

    fn from_bits(bits: [u64; 3]) -> Self;
    fn views<'a>(registers: &'a Registers, instruction: &Instruction) -> Self::Views<'a>;
    fn chunks(views: Self::Views<'_>, chunk: usize) -> Self::Chunks;
    fn lane(chunks: &Self::Chunks, lane: usize) -> Self;
}

macro_rules! arguments {
    ($count:literal: $($ty:ident $position:tt),+) => {
        impl<$($ty: Lane),+> Arguments for ($($ty,)+) {
            const KINDS: &'static [Kind] = &[$($ty::KIND),+];
            type Views<'a> = [View<'a>; $count];
            type Chunks = ($([$ty; CHUNK],)+);

            #[inline(always)]
            fn from_bits(bits: [u64; 3]) -> Self {
                ($($ty::from_bits(bits[$position]),)+)
            }

            #[inline(always)]
            fn views<'a>(registers: &'a Registers, instruction: &Instruction) -> Self::Views<'a> {
                [$(registers.view($ty::KIND, instruction.operand($position))),+]
            }

            #[inline(always)]
            fn chunks(views: Self::Views<'_>, chunk: usize) -> Self::Chunks {
                ($(views[$position].chunk::<$ty>(chunk),)+)
            }

            #[inline(always)]
            fn lane(chunks: &Self::Chunks, lane: usize) -> Self {
                ($(chunks.$position[lane],)+)
            }
        }
    };
}

arguments!(1: A 0);
arguments!(2: A 0, B 1);
arguments!(3: A 0, B 1, C 2);
