//! The operations that the optimiser understands. Every other pure function is opaque to it.

use super::{ScalarFunction, ValueKind, Visitor};

/// An operation on bits, at the width of its operands. `And`, `Or`, `Xor` and `Select` also take truth
/// values. Shifts take their count modulo the width, and dividing by zero gives zero.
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
    /// Takes a truth value and two values of any kind.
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
            (And, ValueKind::Bool) => function!(per_lane |a: bool, b: bool| -> bool { a & b }),
            (Or, ValueKind::Bool) => function!(per_lane |a: bool, b: bool| -> bool { a | b }),
            (Xor, ValueKind::Bool) => function!(per_lane |a: bool, b: bool| -> bool { a ^ b }),
            (Select, ValueKind::Bool) => {
                function!(per_lane |c: bool, a: bool, b: bool| -> bool { if c { a } else { b } })
            }
            (SignedDiv, ValueKind::Bits32) => function!(|a: i32, b: i32| -> i32 {
                quotient(a.unsigned_abs(), b.unsigned_abs(), a ^ b) as i32
            }),
            (UnsignedDiv, ValueKind::Bits32) => function!(|a: u32, b: u32| -> u32 { quotient(a, b, 0) }),
            (SignedRem, ValueKind::Bits32) => function!(|a: i32, b: i32| -> u32 {
                remainder(a as u32, b as u32, quotient(a.unsigned_abs(), b.unsigned_abs(), a ^ b))
            }),
            (UnsignedRem, ValueKind::Bits32) => {
                function!(|a: u32, b: u32| -> u32 { remainder(a, b, quotient(a, b, 0)) })
            }
            (SignedDiv, _) => {
                function!(|a: i64, b: i64| -> i64 { if b == 0 { 0 } else { a.wrapping_div(b) } })
            }
            (UnsignedDiv, _) => function!(|a: u64, b: u64| -> u64 { a.checked_div(b).unwrap_or(0) }),
            (SignedRem, _) => function!(|a: i64, b: i64| -> i64 { a.checked_rem(b).unwrap_or(0) }),
            (UnsignedRem, _) => function!(|a: u64, b: u64| -> u64 { a.checked_rem(b).unwrap_or(0) }),
            (Add, _) => by_width!(kind, |a: U, b: U| -> U { a.wrapping_add(b) }),
            (Sub, _) => by_width!(kind, |a: U, b: U| -> U { a.wrapping_sub(b) }),
            (Mul, _) => by_width!(kind, |a: U, b: U| -> U { a.wrapping_mul(b) }),
            (And, _) => by_width!(kind, |a: U, b: U| -> U { a & b }),
            (Or, _) => by_width!(kind, |a: U, b: U| -> U { a | b }),
            (Xor, _) => by_width!(kind, |a: U, b: U| -> U { a ^ b }),
            (Shl, _) => by_width!(kind, |a: U, b: U| -> U { a.wrapping_shl(b as _) }),
            (SignedShr, _) => by_width!(kind, |a: S, b: U| -> S { a.wrapping_shr(b as _) }),
            (UnsignedShr, _) => by_width!(kind, |a: U, b: U| -> U { a.wrapping_shr(b as _) }),
            (SignedMin, _) => by_width!(kind, |a: S, b: S| -> S { a.min(b) }),
            (SignedMax, _) => by_width!(kind, |a: S, b: S| -> S { a.max(b) }),
            (UnsignedMin, _) => by_width!(kind, |a: U, b: U| -> U { a.min(b) }),
            (UnsignedMax, _) => by_width!(kind, |a: U, b: U| -> U { a.max(b) }),
            (Equal, _) => by_width!(kind, |a: U, b: U| -> bool { a == b }),
            (NotEqual, _) => by_width!(kind, |a: U, b: U| -> bool { a != b }),
            (SignedLess, _) => by_width!(kind, |a: S, b: S| -> bool { a < b }),
            (SignedLessEqual, _) => by_width!(kind, |a: S, b: S| -> bool { a <= b }),
            (UnsignedLess, _) => by_width!(kind, |a: U, b: U| -> bool { a < b }),
            (UnsignedLessEqual, _) => by_width!(kind, |a: U, b: U| -> bool { a <= b }),
            (FloatAdd, _) => by_width!(kind, |a: F, b: F| -> F { a + b }),
            (FloatSub, _) => by_width!(kind, |a: F, b: F| -> F { a - b }),
            (FloatMul, _) => by_width!(kind, |a: F, b: F| -> F { a * b }),
            (FloatDiv, _) => by_width!(kind, |a: F, b: F| -> F { a / b }),
            (FloatMulAdd, _) => by_width!(kind, |a: F, b: F, c: F| -> F { a * b + c }),
            (FloatEqual, _) => by_width!(kind, |a: F, b: F| -> bool { a == b }),
            (FloatNotEqual, _) => by_width!(kind, |a: F, b: F| -> bool { a != b }),
            (FloatLess, _) => by_width!(kind, |a: F, b: F| -> bool { a < b }),
            (FloatLessEqual, _) => by_width!(kind, |a: F, b: F| -> bool { a <= b }),
            (Select, _) => {
                by_width!(kind, |c: bool, a: U, b: U| -> U { std::hint::select_unpredictable(c, a, b) })
            }
            (SignExtend, _) => function!(|a: i32| -> i64 { a.into() }),
            (ZeroExtend, _) => function!(|a: u32| -> u64 { a.into() }),
            (Truncate, _) => function!(|a: u64| -> u32 { a as u32 }),
        }
    }

    pub fn is_commutative(self) -> bool {
        use Primitive::*;
        matches!(
            self,
            Add | Mul | And | Or | Xor | SignedMin | SignedMax | UnsignedMin | UnsignedMax | Equal | NotEqual
        )
    }
}

/// `a / b`, negated if `sign` is negative. Processors have no vector instruction to divide integers, but
/// doubles hold these exactly.
#[inline(always)]
fn quotient(a: u32, b: u32, sign: i32) -> u32 {
    // Adding 2^52 rounds to an integer, and leaves it in the low bits.
    const TO_INTEGER: f64 = (1u64 << 52) as f64;
    // This is less than half away from the quotient rounded down, and never by a tie.
    let centred = (f64::from(a) + 0.5) / f64::from(b) - 0.5;
    let magnitude = (centred + 1.5 * TO_INTEGER).to_bits() as u32;
    let signed = if sign < 0 { magnitude.wrapping_neg() } else { magnitude };
    if b == 0 { 0 } else { signed }
}

#[inline(always)]
fn remainder(a: u32, b: u32, quotient: u32) -> u32 {
    if b == 0 { 0 } else { a.wrapping_sub(quotient.wrapping_mul(b)) }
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
