//! The types that the algorithms compute with, and how their kernels spell them.

use half::f16;

use crate::Element;
use crate::vector::{Component, Vector};

/// A [`Scalar`] or a [vector](crate::vector) of them.
pub trait Number: Element + sealed::Described {}

/// An integer of 8 to 64 bits, or a [`Float`].
pub trait Scalar: Number {}

/// [`f16`](crate::f16), `f32` or `f64`.
pub trait Float: Scalar {}

/// How a reduction or a scan combines numbers. Vectors are combined component by component.
///
/// Integers wrap round. `f16` is combined as `f32`, and rounded at the end. [`Min`](Self::Min) and
/// [`Max`](Self::Max) ignore NaNs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// Addition, starting from 0.
    Sum,
    /// Multiplication, starting from 1.
    Product,
    /// The least, starting from the type's largest value or from infinity.
    Min,
    /// The greatest, starting from the type's smallest value or from minus infinity.
    Max,
}

pub(super) mod sealed {
    pub trait Described {
        const TYPE: NumberType;
    }

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Class {
        Unsigned,
        Signed,
        Float,
    }

    #[derive(Clone, Copy, Debug)]
    pub struct NumberType {
        pub class: Class,
        /// The size of one component.
        pub bytes: usize,
        /// The number of components.
        pub width: usize,
    }
}

pub(super) use sealed::{Class, NumberType};

macro_rules! scalars {
    ($($class:ident: $($type:ty),+;)+) => {$($(
        impl sealed::Described for $type {
            const TYPE: NumberType = NumberType { class: Class::$class, bytes: size_of::<$type>(), width: 1 };
        }
        impl Number for $type {}
        impl Scalar for $type {}
    )+)+};
}

scalars! {
    Unsigned: u8, u16, u32, u64;
    Signed: i8, i16, i32, i64;
    Float: f16, f32, f64;
}

impl Float for f16 {}
impl Float for f32 {}
impl Float for f64 {}

impl<T: Scalar + Component<N>, const N: usize> sealed::Described for Vector<T, N> {
    const TYPE: NumberType = NumberType { width: N, ..NumberType::of::<T>() };
}

impl<T: Scalar + Component<N>, const N: usize> Number for Vector<T, N> {}

impl NumberType {
    pub(super) const fn of<T: Number>() -> Self {
        <T as sealed::Described>::TYPE
    }

    pub(super) fn unsigned(bytes: usize) -> Self {
        Self { class: Class::Unsigned, bytes, width: 1 }
    }

    /// The name of a component in OpenCL C.
    pub(super) fn scalar(self) -> &'static str {
        let names = match self.class {
            Class::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Class::Signed => ["char", "short", "int", "long"],
            Class::Float => ["", "half", "float", "double"],
        };
        names[self.bytes.ilog2() as usize]
    }

    /// The size of a value, in which a vector of three has the room of four.
    pub(super) fn size(self) -> usize {
        self.bytes * self.width.next_power_of_two()
    }

    /// The type that values are combined in. Signed overflow is undefined in C, so sums and products are unsigned.
    pub(super) fn widened(self, operation: Operation) -> Self {
        let wraps = self.class == Class::Signed && matches!(operation, Operation::Sum | Operation::Product);
        Self { class: if wraps { Class::Unsigned } else { self.class }, bytes: self.bytes.max(4), ..self }
    }

    /// All the bits of a component.
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes)
    }

    pub(super) fn top_bit(self) -> u64 {
        1 << (8 * self.bytes - 1)
    }

    /// The operation and its identity, in OpenCL C.
    pub(super) fn spell(self, operation: Operation) -> (&'static str, String) {
        let largest_signed = self.mask() >> 1;
        match (operation, self.class) {
            (Operation::Sum, _) => ("add", "0".into()),
            (Operation::Product, _) => ("multiply", "1".into()),
            (Operation::Min, Class::Float) => ("fmin", "INFINITY".into()),
            (Operation::Max, Class::Float) => ("fmax", "-INFINITY".into()),
            (Operation::Min, Class::Unsigned) => ("min", format!("{}ul", self.mask())),
            (Operation::Max, Class::Unsigned) => ("max", "0".into()),
            (Operation::Min, Class::Signed) => ("min", format!("{largest_signed}l")),
            (Operation::Max, Class::Signed) => ("max", format!("-{largest_signed}l - 1")),
        }
    }
}
