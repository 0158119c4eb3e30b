//! [`oclair_ir::eval`] on Rust's own types, which the definitions of scalar functions are written in. The
//! operator and the types are constants there, so each call inlines to just that operation.

use half::f16;
use oclair_ir::{BinaryOp, Comparison, Rounding, Scalar, eval};

use super::Lane;

/// The Rust type for one of the IR's scalar types.
pub trait IrScalar: Lane {
    const TYPE: Scalar;
}

macro_rules! ir_scalars {
    ($($ty:ty: $scalar:ident),+) => {$(
        impl IrScalar for $ty {
            const TYPE: Scalar = Scalar::$scalar;
        }
    )+};
}

ir_scalars! {
    bool: Bool, i8: Char, i16: Short, i32: Int, u32: UInt, i64: Long, u64: ULong, f16: Half, f32: Float, f64: Double
}

#[inline(always)]
pub fn binary<T: IrScalar>(op: BinaryOp, a: T, b: T) -> T {
    T::from_bits(eval::binary(op, T::TYPE, a.to_bits(), b.to_bits()))
}

#[inline(always)]
pub fn compare<T: IrScalar>(comparison: Comparison, a: T, b: T) -> bool {
    eval::compare(comparison, T::TYPE, a.to_bits(), b.to_bits())
}

/// Converts as a C cast does: to the nearest float, or towards zero to an integer.
#[inline(always)]
pub fn cast<From: IrScalar, To: IrScalar>(a: From) -> To {
    let rounding = const { Rounding::of_cast_to(To::TYPE) };
    To::from_bits(eval::convert(From::TYPE, To::TYPE, rounding, false, a.to_bits()))
}
