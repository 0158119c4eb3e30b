//! What can be passed to a kernel.

use std::fmt;
use std::marker::PhantomData;

use smallvec::SmallVec;

use crate::image::{Image, Sampler, Shape};
use crate::memory::{UntypedBuffer, byte_size};
use crate::plural::counted;
use crate::queue::Tracker;
use crate::sys::{RawHandle, debug_with};
use crate::{Access, Array, Buffer, BufferOptions, Element, ElementType, Result, Svm, Writable};

/// The argument for a `const global T *` or a `constant T *`: a [`Buffer`], a view, an [`Array`], an [`Svm`],
/// [`InPlace`] or [`Null`].
#[diagnostic::on_unimplemented(
    message = "the kernel reads `{T}` elements here, and `{Self}` does not hold those",
    label = "expected a buffer of `{T}`"
)]
pub trait Input<T>: sealed::Memory {}

/// The argument for a `global T *`: any [`Input`] but a [`View`](crate::View).
#[diagnostic::on_unimplemented(
    message = "the kernel writes `{T}` elements here, and `{Self}` does not take those",
    label = "expected a writable buffer of `{T}`"
)]
pub trait Output<T>: Input<T> {}

pub(super) mod sealed {
    use super::*;

    pub trait Memory {
        /// Gets ready for a kernel. `writes` is only true for a caller that has this exclusively.
        fn bind(&self, writes: bool) -> Result<Binding<'_>>;

        fn extent(&self) -> Extent;

        /// Whether another argument may write to it.
        fn has_alias(&self) -> bool {
            false
        }
    }

    /// What a kernel may reach through an argument.
    #[derive(Clone, Copy, Debug)]
    pub enum Extent {
        /// `host_address` is that of its start, if it lives in the user's memory.
        Buffer {
            bytes: usize,
            options: BufferOptions,
            host_address: Option<usize>,
        },
        Svm {
            bytes: usize,
            address: usize,
        },
        Image,
        Null,
    }

    #[derive(Debug)]
    pub enum Binding<'a> {
        Object(RawHandle, &'a Tracker),
        Svm(RawHandle, &'a Tracker),
        Null,
    }
}

use sealed::{Binding, Extent, Memory};

impl<T: Element, A: Access> Memory for Buffer<T, A> {
    #[inline]
    fn bind(&self, _: bool) -> Result<Binding<'_>> {
        Ok(Binding::Object(self.untyped.handle()?, self.untyped.tracker()))
    }

    fn extent(&self) -> Extent {
        let UntypedBuffer { allocation, offset, bytes: bytes @ 1.., .. } = &self.untyped else {
            return Extent::Null;
        };
        let host_address = (allocation.host_address != 0).then(|| allocation.host_address + offset);
        Extent::Buffer { bytes: *bytes, options: allocation.options, host_address }
    }
}

impl<T: Element> Memory for Array<T> {
    fn bind(&self, writes: bool) -> Result<Binding<'_>> {
        let untyped = self.untyped_for_kernel(writes)?;
        Ok(Binding::Object(untyped.handle()?, untyped.tracker()))
    }

    fn extent(&self) -> Extent {
        self.buffer.extent()
    }
}

impl<T: Element> Memory for Svm<T> {
    fn bind(&self, _: bool) -> Result<Binding<'_>> {
        Ok(if self.is_empty() {
            Binding::Null
        } else {
            Binding::Svm(self.as_raw(), &self.allocation.tracker)
        })
    }

    fn extent(&self) -> Extent {
        if self.is_empty() {
            Extent::Null
        } else {
            Extent::Svm { bytes: byte_size::<T>(self.len()), address: self.as_raw().addr() }
        }
    }
}

impl<S: Shape> Memory for Image<S> {
    fn bind(&self, _: bool) -> Result<Binding<'_>> {
        Ok(Binding::Object(self.as_raw(), &self.memory.tracker))
    }

    fn extent(&self) -> Extent {
        Extent::Image
    }
}

/// A null pointer, for an optional parameter.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl Memory for Null {
    fn bind(&self, _: bool) -> Result<Binding<'_>> {
        Ok(Binding::Null)
    }

    fn extent(&self) -> Extent {
        Extent::Null
    }
}

/// One buffer as several arguments of a launch, made by [`in_place`]. Copy it as often as needed.
#[derive(Clone, Copy)]
pub struct InPlace<'a, T> {
    /// Neither `Send` nor `Sync`, so its copies never write from two threads.
    memory: &'a dyn Memory,
    elements: PhantomData<T>,
}

/// Lets one buffer be both an input and an output of a kernel, as in `x = x + y`.
///
/// ```
/// # #[cfg(all(feature = "macros", feature = "sim"))] {
/// oclair::kernels!(mod math = {
///     kernel void twice(const global int *from, global int *to) {
///         to[get_global_id(0)] = 2 * from[get_global_id(0)];
///     }
/// });
///
/// let device = oclair::VirtualDevice::new()?;
/// let mut numbers = device.buffer_from(&[1, 2, 3])?;
/// let (from, mut to) = oclair::in_place(&mut numbers);
/// math::load_virtual(&device)?.twice(3, &from, &mut to)?;
/// assert_eq!(numbers.to_vec()?, [2, 4, 6]);
/// # }
/// # oclair::Result::<()>::Ok(())
/// ```
pub fn in_place<T: Element>(memory: &mut impl Output<T>) -> (InPlace<'_, T>, InPlace<'_, T>) {
    let both = InPlace { memory, elements: PhantomData };
    (both, both)
}

impl<T> Memory for InPlace<'_, T> {
    fn bind(&self, writes: bool) -> Result<Binding<'_>> {
        self.memory.bind(writes)
    }

    fn extent(&self) -> Extent {
        self.memory.extent()
    }

    fn has_alias(&self) -> bool {
        true
    }
}

debug_with!([T] InPlace<'_, T>, "InPlace", |_this| {});

/// The argument for a `local T *`: room for a number of elements in each work-group.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    bytes: usize,
    elements: PhantomData<T>,
}

impl<T: Element> Local<T> {
    /// Room for `len` elements.
    pub fn new(len: usize) -> Self {
        Self { bytes: byte_size::<T>(len), elements: PhantomData }
    }
}

/// One argument of [`Kernel::launch`](crate::Kernel::launch), usually made by [`args!`](crate::args).
///
/// It converts from an [`Element`], a [`Local`], a `&`[`Sampler`], and from `&` or `&mut` of an [`Image`] or of
/// any [`Input`].
pub struct Arg<'a>(pub(super) Value<'a>);

pub(super) enum Value<'a> {
    Bytes(SmallVec<[u8; 16]>, &'static ElementType),
    Borrowed(&'a [u8]),
    Local(usize, &'static ElementType),
    Memory { memory: &'a dyn Memory, writes: bool, contents: Contents },
    Sampler(&'a Sampler),
}

#[derive(Clone, Copy)]
pub(super) enum Contents {
    Elements(&'static ElementType),
    /// The name of the image's type.
    Pixels(&'static str),
    Anything,
}

/// The arguments of [`Kernel::launch`](crate::Kernel::launch), as in `args![&a, &mut b, 2.0f32]`.
#[macro_export]
macro_rules! args {
    ($($argument:expr),* $(,)?) => { &[$($crate::Arg::from($argument)),*] };
}

/// These serve the code that `kernels!` writes, whose types have been checked.
#[doc(hidden)]
impl<'a> Arg<'a> {
    #[inline]
    pub fn input<T>(memory: &'a impl Input<T>) -> Self {
        Self(Value::Memory { memory, writes: false, contents: Contents::Anything })
    }

    #[inline]
    pub fn output<T>(memory: &'a mut impl Output<T>) -> Self {
        Self(Value::Memory { memory, writes: true, contents: Contents::Anything })
    }

    #[inline]
    pub fn value<T: Element>(value: &'a T) -> Self {
        Self(Value::Borrowed(bytemuck::bytes_of(value)))
    }
}

fn type_of<T: Element>() -> &'static ElementType {
    const { &T::TYPE }
}

impl<T: Element> From<T> for Arg<'_> {
    fn from(value: T) -> Self {
        Self(Value::Bytes(bytemuck::bytes_of(&value).into(), type_of::<T>()))
    }
}

impl<T: Element> From<Local<T>> for Arg<'_> {
    fn from(local: Local<T>) -> Self {
        Self(Value::Local(local.bytes, type_of::<T>()))
    }
}

impl<'a> From<&'a Sampler> for Arg<'a> {
    fn from(sampler: &'a Sampler) -> Self {
        Self(Value::Sampler(sampler))
    }
}

macro_rules! memory_args {
    ($([$($read:tt)*] [$($write:tt)*] $type:ty => $contents:expr;)+) => {$(
        impl<'a, $($read)*> From<&'a $type> for Arg<'a> {
            fn from(memory: &'a $type) -> Self {
                Self(Value::Memory { memory, writes: false, contents: $contents })
            }
        }

        impl<'a, $($write)*> From<&'a mut $type> for Arg<'a> {
            fn from(memory: &'a mut $type) -> Self {
                Self(Value::Memory { memory, writes: true, contents: $contents })
            }
        }
    )+};
}

memory_args! {
    [T: Element, A: Access] [T: Element, A: Writable] Buffer<T, A> => Contents::Elements(type_of::<T>());
    [T: Element] [T: Element] Array<T> => Contents::Elements(type_of::<T>());
    [T: Element] [T: Element] Svm<T> => Contents::Elements(type_of::<T>());
    ['b, T: Element] ['b, T: Element] InPlace<'b, T> => Contents::Elements(type_of::<T>());
    [S: Shape] [S: Shape] Image<S> => Contents::Pixels(Image::<S>::type_name());
    [] [] Null => Contents::Anything;
}

impl<T: Element, A: Access> Input<T> for Buffer<T, A> {}
impl<T: Element, A: Writable> Output<T> for Buffer<T, A> {}
impl<T: Element> Input<T> for Array<T> {}
impl<T: Element> Output<T> for Array<T> {}
impl<T: Element> Input<T> for Svm<T> {}
impl<T: Element> Output<T> for Svm<T> {}
impl<T: Element> Input<T> for InPlace<'_, T> {}
impl<T: Element> Output<T> for InPlace<'_, T> {}
impl<T: Element> Input<T> for Null {}
impl<T: Element> Output<T> for Null {}

/// Says what the argument is, as in "a buffer of `float`".
impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::Bytes(_, element) => write!(f, "{} by value", element.describe()),
            Value::Borrowed(bytes) => write!(f, "{} by value", counted(bytes.len(), "byte")),
            Value::Local(_, element) => write!(f, "local memory of {}", element.describe()),
            Value::Memory { contents: Contents::Elements(element), .. } => {
                write!(f, "a buffer of {}", element.describe())
            }
            Value::Memory { contents: Contents::Pixels(name), .. } => write!(f, "an `{name}`"),
            Value::Memory { contents: Contents::Anything, .. } => f.write_str("a pointer"),
            Value::Sampler(_) => f.write_str("a sampler"),
        }
    }
}
