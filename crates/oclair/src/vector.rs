//! OpenCL's vector types, with the size and alignment that they have on a device.
//!
//! ```
//! use oclair::vector::{Float3, Uchar4};
//!
//! let v = Float3::from([1.0, 2.0, 3.0]) * 2.0 + Float3::splat(1.0);
//! assert_eq!(*v, [3.0, 5.0, 7.0]);
//! assert_eq!((size_of::<Float3>(), align_of::<Float3>()), (16, 16));
//! assert_eq!(Uchar4::splat(255) + 1, Uchar4::splat(0)); // integers wrap, as in a kernel
//! assert_eq!(Uchar4::splat(1) << 9, Uchar4::splat(2)); // and so do the counts of shifts
//! ```

use std::fmt;
use std::ops::*;

use bytemuck::{Pod, Zeroable};
use half::f16;

use crate::{Element, ElementType};

/// `N` numbers that a kernel sees as one, such as a `float4`. It dereferences to `[T; N]`, and its operators
/// work on each component as they do in a kernel.
///
/// # Panics
/// Dividing an integer by zero panics, as it does in the rest of Rust.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Vector<T: Component<N>, const N: usize>(T::Storage);

/// The numbers that OpenCL has vectors of `N` of.
pub trait Component<const N: usize>: Element + PartialEq + fmt::Debug + private::Arithmetic {
    #[doc(hidden)]
    type Storage: Pod + Send + Sync;
    #[doc(hidden)]
    const NAME: &'static str;
}

mod private {
    /// Arithmetic as a device does it, where integers wrap.
    pub trait Arithmetic: Sized {
        fn plus(self, other: Self) -> Self;
        fn minus(self, other: Self) -> Self;
        fn times(self, other: Self) -> Self;
        fn over(self, other: Self) -> Self;
        fn remainder(self, other: Self) -> Self;
        fn negated(self) -> Self;
    }

    /// Shifts as a device does them, by the count modulo the width.
    pub trait Shift {
        fn left(self, count: Self) -> Self;
        fn right(self, count: Self) -> Self;
    }

    /// Selects the storage of `BYTES` bytes, aligned to its size.
    #[derive(Debug)]
    pub struct Size<const BYTES: usize>;

    pub trait Aligned {
        type Storage;
    }

    macro_rules! storage {
        ($($name:ident $bytes:literal)+) => {$(
            #[derive(Clone, Copy, Debug)]
            #[repr(C, align($bytes))]
            pub struct $name([u8; $bytes]);

            // SAFETY: these are plain bytes, and as many as the alignment, so there is no padding.
            unsafe impl bytemuck::Zeroable for $name {}
            // SAFETY: as above.
            unsafe impl bytemuck::Pod for $name {}

            impl Aligned for Size<$bytes> {
                type Storage = $name;
            }
        )+};
    }

    storage!(Bytes2 2 Bytes4 4 Bytes8 8 Bytes16 16 Bytes32 32 Bytes64 64 Bytes128 128);
}

macro_rules! vectors {
    ($($type:ty, $name:literal, $kind:ident: $v2:ident $v3:ident $v4:ident $v8:ident $v16:ident;)+) => {$(
        vectors!(@$kind $type);
        vectors!(@widths $type, $name, $v2 2 2, $v3 3 4, $v4 4 4, $v8 8 8, $v16 16 16);
    )+};
    (@widths $type:ty, $name:literal, $($alias:ident $width:literal $room:literal),+) => {$(
        #[doc = concat!("`", $name, $width, "`.")]
        pub type $alias = Vector<$type, $width>;

        impl Component<$width> for $type {
            type Storage = <private::Size<{ size_of::<$type>() * $room }> as private::Aligned>::Storage;
            const NAME: &'static str = concat!($name, $width);
        }
    )+};
    (@integer $type:ty) => {
        vectors!(@arithmetic $type, wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_neg);

        impl private::Shift for $type {
            #[inline] fn left(self, count: Self) -> Self { self.wrapping_shl(count as u32) }
            #[inline] fn right(self, count: Self) -> Self { self.wrapping_shr(count as u32) }
        }
    };
    (@float $type:ty) => { vectors!(@arithmetic $type, add sub mul div rem neg); };
    (@arithmetic $type:ty, $add:ident $sub:ident $mul:ident $div:ident $rem:ident $neg:ident) => {
        impl private::Arithmetic for $type {
            #[inline] fn plus(self, other: Self) -> Self { self.$add(other) }
            #[inline] fn minus(self, other: Self) -> Self { self.$sub(other) }
            #[inline] fn times(self, other: Self) -> Self { self.$mul(other) }
            #[inline] fn over(self, other: Self) -> Self { self.$div(other) }
            #[inline] fn remainder(self, other: Self) -> Self { self.$rem(other) }
            #[inline] fn negated(self) -> Self { self.$neg() }
        }
    };
}

vectors! {
    i8, "char", integer: Char2 Char3 Char4 Char8 Char16;
    u8, "uchar", integer: Uchar2 Uchar3 Uchar4 Uchar8 Uchar16;
    i16, "short", integer: Short2 Short3 Short4 Short8 Short16;
    u16, "ushort", integer: Ushort2 Ushort3 Ushort4 Ushort8 Ushort16;
    i32, "int", integer: Int2 Int3 Int4 Int8 Int16;
    u32, "uint", integer: Uint2 Uint3 Uint4 Uint8 Uint16;
    i64, "long", integer: Long2 Long3 Long4 Long8 Long16;
    u64, "ulong", integer: Ulong2 Ulong3 Ulong4 Ulong8 Ulong16;
    f16, "half", float: Half2 Half3 Half4 Half8 Half16;
    f32, "float", float: Float2 Float3 Float4 Float8 Float16;
    f64, "double", float: Double2 Double3 Double4 Double8 Double16;
}

// SAFETY: a vector is a transparent wrapper of its storage, which is `Pod`.
unsafe impl<T: Component<N>, const N: usize> Zeroable for Vector<T, N> {}
// SAFETY: as above.
unsafe impl<T: Component<N>, const N: usize> Pod for Vector<T, N> {}

impl<T: Component<N>, const N: usize> Element for Vector<T, N> {
    const TYPE: ElementType = ElementType::built_in::<Self>(T::NAME);
}

impl<T: Component<N>, const N: usize> Vector<T, N> {
    /// A vector with this value in every component.
    pub fn splat(value: T) -> Self {
        [value; N].into()
    }

    fn zip(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        std::array::from_fn(|i| combine(self[i], other[i])).into()
    }
}

impl<T: Component<N>, const N: usize> Deref for Vector<T, N> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        bytemuck::from_bytes(&bytemuck::bytes_of(self)[..size_of::<[T; N]>()])
    }
}

impl<T: Component<N>, const N: usize> DerefMut for Vector<T, N> {
    fn deref_mut(&mut self) -> &mut [T; N] {
        bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(self)[..size_of::<[T; N]>()])
    }
}

impl<T: Component<N>, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(components: [T; N]) -> Self {
        let mut vector = Self::zeroed();
        *vector = components;
        vector
    }
}

impl<T: Component<N>, const N: usize> From<Vector<T, N>> for [T; N] {
    fn from(vector: Vector<T, N>) -> Self {
        *vector
    }
}

impl<T: Component<N>, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl<T: Component<N>, const N: usize> PartialEq for Vector<T, N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Component<N> + Eq, const N: usize> Eq for Vector<T, N> {}

impl<T: Component<N>, const N: usize> fmt::Debug for Vector<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assign_trait:ident $assign:ident: $each:ident $(of $bound:path)?;)+) => {$(
        impl<T: Component<N> + $trait<Output = T> $(+ $bound)?, const N: usize> $trait for Vector<T, N> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.zip(other, T::$each)
            }
        }

        impl<T: Component<N> + $trait<Output = T> $(+ $bound)?, const N: usize> $trait<T> for Vector<T, N> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.zip(Self::splat(other), T::$each)
            }
        }

        impl<T: Component<N>, const N: usize, Other> $assign_trait<Other> for Vector<T, N>
        where
            Self: $trait<Other, Output = Self>,
        {
            fn $assign(&mut self, other: Other) {
                *self = $trait::$method(*self, other);
            }
        }
    )+};
}

operators! {
    Add add, AddAssign add_assign: plus;
    Sub sub, SubAssign sub_assign: minus;
    Mul mul, MulAssign mul_assign: times;
    Div div, DivAssign div_assign: over;
    Rem rem, RemAssign rem_assign: remainder;
    BitAnd bitand, BitAndAssign bitand_assign: bitand;
    BitOr bitor, BitOrAssign bitor_assign: bitor;
    BitXor bitxor, BitXorAssign bitxor_assign: bitxor;
    Shl shl, ShlAssign shl_assign: left of private::Shift;
    Shr shr, ShrAssign shr_assign: right of private::Shift;
}

impl<T: Component<N> + Neg, const N: usize> Neg for Vector<T, N> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(T::negated).into()
    }
}

impl<T: Component<N> + Not<Output = T>, const N: usize> Not for Vector<T, N> {
    type Output = Self;

    fn not(self) -> Self {
        self.map(T::not).into()
    }
}
