//! The operations that the optimiser understands. Every other pure function is opaque to it.

use oclair_ir::{BinaryOp, Comparison};

use super::typed_eval::{binary, cast, compare};
use super::{ScalarFunction, ValueKind, Visitor};

/// An operation on bits, at the width of its operands. `And`, `Or`, `Xor` and `Select` also take
/// booleans. Those that the IR has too are defined by [`oclair_ir::eval`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    SignedDiv,
    UnsignedDiv,
    SignedRem,
    UnsignedRem,
    And,
    Or,
    Xor,
    Shl,
    SignedShr,
    UnsignedShr,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    Equal,
    NotEqual,
    SignedLess,
    SignedLessEqual,
    UnsignedLess,
    UnsignedLessEqual,
    /// This and the next two test whether the exact result of signed operands does not fit.
    AddOverflows,
    SubOverflows,
    MulOverflows,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    /// `a * b + c`, rounded twice.
    FloatMulAdd,
    FloatEqual,
    FloatNotEqual,
    FloatLess,
    FloatLessEqual,
    /// Takes a boolean and two values of any kind.
    Select,
    /// From 32 bits to 64.
    SignExtend,
    /// From 32 bits to 64.
    ZeroExtend,
    /// From 64 bits to 32.
    Truncate,
}

impl Primitive {
    /// The function that it is when its last operand has this kind.
    pub fn at(self, kind: ValueKind) -> ScalarFunction {
        ScalarFunction::Primitive(self, kind)
    }

    pub(super) fn visit<V: Visitor>(self, kind: ValueKind) -> V::Output {
        use Primitive::*;
        match (self, kind) {
            (And, ValueKind::Bool) => {
                function!(per_lane |a: bool, b: bool| -> bool { binary(BinaryOp::And, a, b) })
            }
            (Or, ValueKind::Bool) => {
                function!(per_lane |a: bool, b: bool| -> bool { binary(BinaryOp::Or, a, b) })
            }
            (Xor, ValueKind::Bool) => {
                function!(per_lane |a: bool, b: bool| -> bool { binary(BinaryOp::Xor, a, b) })
            }
            (Select, ValueKind::Bool) => {
                function!(per_lane |c: bool, a: bool, b: bool| -> bool { if c { a } else { b } })
            }
            (Add, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Add, a, b) }),
            (Sub, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Sub, a, b) }),
            (Mul, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Mul, a, b) }),
            (SignedDiv, _) => by_width!(kind, |a: S, b: S| -> S { binary(BinaryOp::Div, a, b) }),
            (UnsignedDiv, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Div, a, b) }),
            (SignedRem, _) => by_width!(kind, |a: S, b: S| -> S { binary(BinaryOp::Rem, a, b) }),
            (UnsignedRem, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Rem, a, b) }),
            (And, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::And, a, b) }),
            (Or, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Or, a, b) }),
            (Xor, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Xor, a, b) }),
            (Shl, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Shl, a, b) }),
            (SignedShr, _) => by_width!(kind, |a: S, b: S| -> S { binary(BinaryOp::Shr, a, b) }),
            (UnsignedShr, _) => by_width!(kind, |a: U, b: U| -> U { binary(BinaryOp::Shr, a, b) }),
            (SignedMin, _) => by_width!(kind, |a: S, b: S| -> S { a.min(b) }),
            (SignedMax, _) => by_width!(kind, |a: S, b: S| -> S { a.max(b) }),
            (UnsignedMin, _) => by_width!(kind, |a: U, b: U| -> U { a.min(b) }),
            (UnsignedMax, _) => by_width!(kind, |a: U, b: U| -> U { a.max(b) }),
            (Equal, _) => by_width!(kind, |a: U, b: U| -> bool { compare(Comparison::Eq, a, b) }),
            (NotEqual, _) => by_width!(kind, |a: U, b: U| -> bool { compare(Comparison::Ne, a, b) }),
            (SignedLess, _) => by_width!(kind, |a: S, b: S| -> bool { compare(Comparison::Lt, a, b) }),
            (SignedLessEqual, _) => by_width!(kind, |a: S, b: S| -> bool { compare(Comparison::Le, a, b) }),
            (UnsignedLess, _) => by_width!(kind, |a: U, b: U| -> bool { compare(Comparison::Lt, a, b) }),
            (UnsignedLessEqual, _) => by_width!(kind, |a: U, b: U| -> bool { compare(Comparison::Le, a, b) }),
            (AddOverflows, _) => by_width!(kind, |a: S, b: S| -> bool { (a.wrapping_add(b) < a) != (b < 0) }),
            (SubOverflows, _) => by_width!(kind, |a: S, b: S| -> bool { (a.wrapping_sub(b) > a) != (b < 0) }),
            (MulOverflows, ValueKind::Bits64) => {
                function!(|a: i64, b: i64| -> bool { a.overflowing_mul(b).1 })
            }
            // Wrapping moves a product by 2^32 or more, and rounding moves one that fits by far less.
            (MulOverflows, _) => function!(|a: i32, b: i32| -> bool {
                (a as f32 * b as f32 - a.wrapping_mul(b) as f32).abs() > (1 << 30) as f32
            }),
            (FloatAdd, _) => by_width!(kind, |a: F, b: F| -> F { binary(BinaryOp::Add, a, b) }),
            (FloatSub, _) => by_width!(kind, |a: F, b: F| -> F { binary(BinaryOp::Sub, a, b) }),
            (FloatMul, _) => by_width!(kind, |a: F, b: F| -> F { binary(BinaryOp::Mul, a, b) }),
            (FloatDiv, _) => by_width!(kind, |a: F, b: F| -> F { binary(BinaryOp::Div, a, b) }),
            (FloatMulAdd, _) => by_width!(kind, |a: F, b: F, c: F| -> F {
                binary(BinaryOp::Add, binary(BinaryOp::Mul, a, b), c)
            }),
            (FloatEqual, _) => by_width!(kind, |a: F, b: F| -> bool { compare(Comparison::Eq, a, b) }),
            (FloatNotEqual, _) => by_width!(kind, |a: F, b: F| -> bool { compare(Comparison::Ne, a, b) }),
            (FloatLess, _) => by_width!(kind, |a: F, b: F| -> bool { compare(Comparison::Lt, a, b) }),
            (FloatLessEqual, _) => by_width!(kind, |a: F, b: F| -> bool { compare(Comparison::Le, a, b) }),
            (Select, _) => {
                by_width!(kind, |c: bool, a: U, b: U| -> U { std::hint::select_unpredictable(c, a, b) })
            }
            (SignExtend, _) => function!(|a: i32| -> i64 { cast(a) }),
            (ZeroExtend, _) => function!(|a: u32| -> u64 { cast(a) }),
            (Truncate, _) => function!(|a: u64| -> u32 { cast(a) }),
        }
    }

    /// The operation whose overflow it tests.
    pub fn tested_for_overflow(self) -> Option<Primitive> {
        match self {
            Self::AddOverflows => Some(Self::Add),
            Self::SubOverflows => Some(Self::Sub),
            Self::MulOverflows => Some(Self::Mul),
            _ => None,
        }
    }

    pub fn is_commutative(self) -> bool {
        use Primitive::*;
        matches!(
            self.tested_for_overflow().unwrap_or(self),
            Add | Mul | And | Or | Xor | SignedMin | SignedMax | UnsignedMin | UnsignedMax | Equal | NotEqual
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn division_through_doubles_is_exact() {
        let edges = [0u32, 1, 2, 3, 7, 255, 65535, 65536, 0x7fff_fffe, 0x7fff_ffff, 0x8000_0000, 0xdead_beef];
        let values: Vec<u32> =
            edges.iter().flat_map(|&x| [x, !x, x.wrapping_neg(), x.wrapping_mul(2_654_435_761)]).collect();
        for (&a, &b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let run = |op: Primitive| op.at(ValueKind::Bits32).evaluate([a.into(), b.into(), 0]) as u32;
            let (x, y) = (a as i32, b as i32);
            assert_eq!(run(Primitive::UnsignedDiv), a.checked_div(b).unwrap_or(0), "{a} / {b}");
            assert_eq!(run(Primitive::UnsignedRem), a.checked_rem(b).unwrap_or(0), "{a} % {b}");
            assert_eq!(
                run(Primitive::SignedDiv) as i32,
                if y == 0 { 0 } else { x.wrapping_div(y) },
                "{x} / {y}"
            );
            assert_eq!(run(Primitive::SignedRem) as i32, x.checked_rem(y).unwrap_or(0), "{x} % {y}");
        }
    }
}
