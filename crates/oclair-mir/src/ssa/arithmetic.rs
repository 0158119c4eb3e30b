//! Lowers the IR's operators, as [`eval`] defines them for every type, to primitives on 32 and 64 bits.

use oclair_ir::{BinaryOp, Comparison, Scalar, UnaryOp, eval};

use super::{Primitive, ValueKind};
use crate::scalar::Intrinsic;

/// A value and its type. An integer of 8 or 16 bits, or a `half`, is always extended with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypedValue {
    pub node: super::NodeId,
    pub ty: Scalar,
}

impl TypedValue {
    /// The same bits as another type of the same size.
    pub fn retype(self, ty: Scalar) -> TypedValue {
        TypedValue { node: self.node, ty }
    }
}

/// Takes pure operations: `Builder` adds them to MIR, and `Evaluator` computes them at once.
pub trait ScalarBuilder {
    /// A constant. Its bits above the type's size are zero.
    fn bits(&mut self, ty: Scalar, bits: u64) -> TypedValue;

    fn primitive(&mut self, primitive: Primitive, operands: &[TypedValue], ty: Scalar) -> TypedValue;

    fn call(&mut self, intrinsic: Intrinsic, operands: &[TypedValue], ty: Scalar) -> TypedValue;
}

impl dyn ScalarBuilder + '_ {
    /// An integer constant, wrapped to the type.
    pub fn integer(&mut self, ty: Scalar, value: i64) -> TypedValue {
        self.bits(ty, eval::integer_bits(ty, value.into()))
    }

    /// A floating-point constant, rounded to the type.
    pub fn float(&mut self, ty: Scalar, value: f64) -> TypedValue {
        self.bits(ty, eval::float_bits(ty, value))
    }

    pub fn unary(&mut self, op: UnaryOp, a: TypedValue) -> TypedValue {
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
    pub fn binary(&mut self, op: BinaryOp, a: TypedValue, mut b: TypedValue) -> TypedValue {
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
    pub fn min(&mut self, a: TypedValue, b: TypedValue) -> TypedValue {
        self.at_full_width(if a.ty.is_signed() { Primitive::SignedMin } else { Primitive::UnsignedMin }, a, b)
    }

    /// The greater of two integers.
    pub fn max(&mut self, a: TypedValue, b: TypedValue) -> TypedValue {
        self.at_full_width(if a.ty.is_signed() { Primitive::SignedMax } else { Primitive::UnsignedMax }, a, b)
    }

    pub fn compare(&mut self, comparison: Comparison, a: TypedValue, b: TypedValue) -> TypedValue {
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

    pub fn select(&mut self, condition: TypedValue, then: TypedValue, otherwise: TypedValue) -> TypedValue {
        self.primitive(Primitive::Select, &[condition, then, otherwise], then.ty)
    }

    /// An integer or a `bool` as another integer type, wrapping.
    pub fn resize(&mut self, a: TypedValue, ty: Scalar) -> TypedValue {
        if a.ty == Scalar::Bool {
            let (one, zero) = (self.bits(ty, 1), self.bits(ty, 0));
            return self.select(a, one, zero);
        }
        if a.ty.bytes() == ty.bytes() {
            return a.retype(ty);
        }
        let wide = if a.ty.bytes() < ty.bytes() { self.widen(a) } else { a };
        let primitive = match (ValueKind::from(wide.ty), ValueKind::from(ty)) {
            (ValueKind::Bits32, ValueKind::Bits64) if wide.ty.is_signed() => Primitive::SignExtend,
            (ValueKind::Bits32, ValueKind::Bits64) => Primitive::ZeroExtend,
            (ValueKind::Bits64, ValueKind::Bits32) => Primitive::Truncate,
            _ => return self.narrow(wide, ty),
        };
        let resized = self.primitive(primitive, &[wide], widened(ty));
        self.narrow(resized, ty)
    }

    /// The same value in 32 bits, if its type has fewer.
    pub fn widen(&mut self, a: TypedValue) -> TypedValue {
        let intrinsic = match a.ty {
            Scalar::Bool => return self.resize(a, Scalar::UInt),
            Scalar::Char => Intrinsic::CharToInt,
            Scalar::Short => Intrinsic::ShortToInt,
            Scalar::Half => Intrinsic::HalfToFloat,
            _ => return a.retype(widened(a.ty)),
        };
        self.call(intrinsic, &[a], widened(a.ty))
    }

    /// Undoes `widen`, wrapping an integer and rounding a `float` to the nearest `half`.
    pub fn narrow(&mut self, wide: TypedValue, ty: Scalar) -> TypedValue {
        if ty == Scalar::Half {
            return self.call(Intrinsic::FloatToHalf, &[wide], ty);
        }
        if ty.bits() >= 32 {
            return wide.retype(ty);
        }
        let mask = self.integer(ty, -1);
        self.primitive(Primitive::And, &[wide, mask], ty)
    }

    fn at_full_width(&mut self, primitive: Primitive, a: TypedValue, b: TypedValue) -> TypedValue {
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
