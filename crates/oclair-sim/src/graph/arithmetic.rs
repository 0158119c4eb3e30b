//! Typed scalar arithmetic, in terms of primitives on 32 and 64 bits.

use half::f16;
use oclair_ir::{BinaryOp, Comparison, Scalar, UnaryOp};

use super::{Kind, Primitive};
use crate::routine::{Recipe, Routine};

/// A value and its type. An integer of 8 or 16 bits, or a `half`, is always extended with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub node: super::NodeId,
    pub ty: Scalar,
}

impl Number {
    /// The same bits as another type of the same size.
    pub fn retype(self, ty: Scalar) -> Number {
        Number { node: self.node, ty }
    }
}

/// Somewhere to put pure operations. The graph's builder is one, and the evaluator another.
pub trait Emit {
    /// A constant. Its bits above the type's size are zero.
    fn bits(&mut self, ty: Scalar, bits: u64) -> Number;

    fn primitive(&mut self, primitive: Primitive, operands: &[Number], ty: Scalar) -> Number;

    fn call(&mut self, routine: &'static Routine, operands: &[Number], ty: Scalar) -> Number;
}

impl dyn Emit + '_ {
    /// An integer constant, wrapped to the type.
    pub fn integer(&mut self, ty: Scalar, value: i64) -> Number {
        let bits = if ty == Scalar::Bool { 1 } else { ty.bits() };
        self.bits(ty, value as u64 & u64::MAX >> (64 - bits))
    }

    /// A floating-point constant, rounded to the type.
    pub fn float(&mut self, ty: Scalar, value: f64) -> Number {
        let bits = match ty {
            Scalar::Half => f16::from_f64(value).to_bits().into(),
            Scalar::Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        self.bits(ty, bits)
    }

    pub fn unary(&mut self, op: UnaryOp, a: Number) -> Number {
        let (primitive, mask) = match op {
            UnaryOp::Not => (Primitive::Xor, -1),
            UnaryOp::Neg if a.ty.is_float() => (Primitive::Xor, 1 << (a.ty.bits() - 1)),
            UnaryOp::Neg => {
                let zero = self.bits(a.ty, 0);
                return self.binary(BinaryOp::Sub, zero, a);
            }
        };
        let mask = self.integer(a.ty, mask);
        self.primitive(primitive, &[a, mask], a.ty)
    }

    /// What [`oclair_ir::Op::Binary`] computes, without the finding for a zero divisor.
    pub fn binary(&mut self, op: BinaryOp, a: Number, mut b: Number) -> Number {
        use Primitive::*;
        let by_sign = |signed, unsigned| if a.ty.is_signed() { signed } else { unsigned };
        let by_class = |float, integer| if a.ty.is_float() { float } else { integer };
        let primitive = match op {
            BinaryOp::And => return self.primitive(And, &[a, b], a.ty),
            BinaryOp::Or => return self.primitive(Or, &[a, b], a.ty),
            BinaryOp::Xor => return self.primitive(Xor, &[a, b], a.ty),
            BinaryOp::Add => by_class(FloatAdd, Add),
            BinaryOp::Sub => by_class(FloatSub, Sub),
            BinaryOp::Mul => by_class(FloatMul, Mul),
            BinaryOp::Div => by_class(FloatDiv, by_sign(SignedDiv, UnsignedDiv)),
            BinaryOp::Rem => by_sign(SignedRem, UnsignedRem),
            BinaryOp::Shl => Shl,
            BinaryOp::Shr => by_sign(SignedShr, UnsignedShr),
        };
        if matches!(op, BinaryOp::Shl | BinaryOp::Shr) && a.ty.bits() < 32 {
            let modulus = self.bits(a.ty, u64::from(a.ty.bits()) - 1);
            b = self.primitive(And, &[b, modulus], a.ty);
        }
        if matches!(primitive, Add | Sub | Mul | Shl) {
            // The low bits of these do not depend on the high bits of their operands.
            let wide = self.primitive(primitive, &[a, b], widened(a.ty));
            return self.narrow(wide, a.ty);
        }
        self.at_full_width(primitive, a, b)
    }

    /// The lesser of two integers.
    pub fn min(&mut self, a: Number, b: Number) -> Number {
        self.at_full_width(if a.ty.is_signed() { Primitive::SignedMin } else { Primitive::UnsignedMin }, a, b)
    }

    /// The greater of two integers.
    pub fn max(&mut self, a: Number, b: Number) -> Number {
        self.at_full_width(if a.ty.is_signed() { Primitive::SignedMax } else { Primitive::UnsignedMax }, a, b)
    }

    pub fn compare(&mut self, comparison: Comparison, a: Number, b: Number) -> Number {
        use Primitive::*;
        let (a, b) = (self.widen(a), self.widen(b));
        let pick = |float, signed, unsigned| match a.ty {
            ty if ty.is_float() => float,
            ty if ty.is_signed() => signed,
            _ => unsigned,
        };
        let less = pick(FloatLess, SignedLess, UnsignedLess);
        let less_equal = pick(FloatLessEqual, SignedLessEqual, UnsignedLessEqual);
        let (primitive, operands) = match comparison {
            Comparison::Eq => (pick(FloatEqual, Equal, Equal), [a, b]),
            Comparison::Ne => (pick(FloatNotEqual, NotEqual, NotEqual), [a, b]),
            Comparison::Lt => (less, [a, b]),
            Comparison::Le => (less_equal, [a, b]),
            Comparison::Gt => (less, [b, a]),
            Comparison::Ge => (less_equal, [b, a]),
        };
        self.primitive(primitive, &operands, Scalar::Bool)
    }

    pub fn select(&mut self, condition: Number, then: Number, otherwise: Number) -> Number {
        self.primitive(Primitive::Select, &[condition, then, otherwise], then.ty)
    }

    /// An integer or a `bool` as another integer type, wrapping.
    pub fn resize(&mut self, a: Number, ty: Scalar) -> Number {
        if a.ty == Scalar::Bool {
            let (one, zero) = (self.bits(ty, 1), self.bits(ty, 0));
            return self.select(a, one, zero);
        }
        if a.ty.bytes() == ty.bytes() {
            return a.retype(ty);
        }
        let wide = if a.ty.bytes() < ty.bytes() { self.widen(a) } else { a };
        let primitive = match (Kind::from(wide.ty), Kind::from(ty)) {
            (Kind::Bits32, Kind::Bits64) if wide.ty.is_signed() => Primitive::SignExtend,
            (Kind::Bits32, Kind::Bits64) => Primitive::ZeroExtend,
            (Kind::Bits64, Kind::Bits32) => Primitive::Truncate,
            _ => return self.narrow(wide, ty),
        };
        let resized = self.primitive(primitive, &[wide], widened(ty));
        self.narrow(resized, ty)
    }

    /// The same value in 32 bits, if its type has fewer.
    pub fn widen(&mut self, a: Number) -> Number {
        let routine = match a.ty {
            Scalar::Bool => return self.resize(a, Scalar::UInt),
            Scalar::Char => routine!(as Recipe::ExtendSign { bits: 8 }, |a: i8| -> i32 { a.into() }),
            Scalar::Short => routine!(as Recipe::ExtendSign { bits: 16 }, |a: i16| -> i32 { a.into() }),
            Scalar::Half => routine!(|a: f16| -> f32 { half_to_float(a) }),
            _ => return a.retype(widened(a.ty)),
        };
        self.call(routine, &[a], widened(a.ty))
    }

    /// Undoes [`Self::widen`], wrapping an integer and rounding a `float` to the nearest `half`.
    pub fn narrow(&mut self, wide: Number, ty: Scalar) -> Number {
        if ty == Scalar::Half {
            return self.call(routine!(|a: f32| -> f16 { float_to_half(a) }), &[wide], ty);
        }
        if ty.bits() >= 32 {
            return wide.retype(ty);
        }
        let mask = self.integer(ty, -1);
        self.primitive(Primitive::And, &[wide, mask], ty)
    }

    fn at_full_width(&mut self, primitive: Primitive, a: Number, b: Number) -> Number {
        let operands = [self.widen(a), self.widen(b)];
        let wide = self.primitive(primitive, &operands, operands[0].ty);
        self.narrow(wide, a.ty)
    }
}

fn widened(ty: Scalar) -> Scalar {
    match ty {
        Scalar::Char | Scalar::Short => Scalar::Int,
        Scalar::Bool | Scalar::UChar | Scalar::UShort => Scalar::UInt,
        Scalar::Half => Scalar::Float,
        _ => ty,
    }
}

/// How many more fraction bits a `float` has than a `half`.
const HALF_SHIFT: u32 = f32::MANTISSA_DIGITS - f16::MANTISSA_DIGITS;

/// The difference between the exponent biases of `float` and `half`, in a `float`'s exponent field.
const HALF_REBIAS: u32 = (127 - 15) << 23;

/// Like [`f16::to_f32`], which branches and so cannot run across lanes.
#[inline(always)]
fn half_to_float(a: f16) -> f32 {
    let magnitude = u32::from(a.to_bits() & 0x7fff);
    let normal = (magnitude << HALF_SHIFT) + HALF_REBIAS;
    // The last place of 0.5 has the value of the least `half`.
    let subnormal = (f32::from_bits(0.5f32.to_bits() | magnitude) - 0.5).to_bits();
    let finite = if magnitude < 0x400 { subnormal } else { normal };
    let bits = if magnitude < 0x7c00 { finite } else { normal + HALF_REBIAS };
    f32::from_bits(bits | u32::from(a.to_bits() & 0x8000) << 16)
}

/// Like [`f16::from_f32`], without branches.
#[inline(always)]
fn float_to_half(a: f32) -> f16 {
    let magnitude = a.abs().to_bits();
    let to_even = (1 << (HALF_SHIFT - 1)) - 1 + (magnitude >> HALF_SHIFT & 1);
    let normal = ((magnitude + to_even).wrapping_sub(HALF_REBIAS) >> HALF_SHIFT).min(0x7c00);
    let subnormal = (a.abs() + 0.5).to_bits() & 0x7ff;
    let number = if a.abs() < const { f16::MIN_POSITIVE.to_f32_const() } { subnormal } else { normal };
    let bits = if a.is_nan() { 0x7e00 | magnitude >> HALF_SHIFT & 0x1ff } else { number };
    f16::from_bits((bits | a.to_bits() >> 16 & 0x8000) as u16)
}
