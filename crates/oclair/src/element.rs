//! The types that buffers hold and kernels take.

use crate::plural::counted;
use bytemuck::Pod;
use half::f16;

/// Plain data that a buffer can hold and a kernel can take by value.
///
/// The numbers, [`f16`](crate::f16), the [vectors](crate::vector) and the structs that `kernels!` writes have
/// it. For a struct of your own, derive [`Pod`]. Listing its members lets
/// [`Kernel::launch`](crate::Kernel::launch) compare them with the device's; otherwise only the size is compared.
///
/// ```
/// use oclair::{Element, ElementType, Member};
///
/// #[repr(C)]
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// struct Point { x: f32, y: f32 }
///
/// impl Element for Point {
///     const TYPE: ElementType =
///         ElementType::record::<Self>(&[Member::of::<f32>("x", 0), Member::of::<f32>("y", 4)]);
/// }
/// ```
pub trait Element: Pod + Send + Sync {
    /// This type as OpenCL C sees it.
    const TYPE: ElementType = ElementType::record::<Self>(&[]);
}

/// An [`Element`] type as OpenCL C sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ElementType {
    /// The name of a scalar or a vector.
    pub(crate) built_in: Option<&'static str>,
    pub(crate) size: usize,
    pub(crate) members: &'static [Member],
    /// The elements of an array.
    pub(crate) element: Option<&'static ElementType>,
}

/// One member of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub(crate) name: &'static str,
    pub(crate) offset: usize,
    pub(crate) ty: ElementType,
}

impl ElementType {
    /// A struct with the size of `T`, which has at least these members.
    pub const fn record<T>(members: &'static [Member]) -> Self {
        Self { built_in: None, size: size_of::<T>(), members, element: None }
    }

    pub(crate) const fn built_in<T>(name: &'static str) -> Self {
        Self { built_in: Some(name), ..Self::record::<T>(&[]) }
    }

    pub(crate) fn describe(&self) -> String {
        self.built_in
            .map_or_else(|| format!("a struct of {}", counted(self.size, "byte")), |name| format!("`{name}`"))
    }
}

impl Member {
    /// A member with the size of `T` and this name in OpenCL C, `offset` bytes into the struct.
    pub const fn new<T>(name: &'static str, offset: usize) -> Self {
        Self { name, offset, ty: ElementType::record::<T>(&[]) }
    }

    /// Like [`new`](Self::new), for a member that has to have the type `T`, and not just its size.
    pub const fn of<T: Element>(name: &'static str, offset: usize) -> Self {
        Self { name, offset, ty: T::TYPE }
    }
}

macro_rules! scalars {
    ($($type:ty: $name:literal),+) => {
        $(impl Element for $type {
            const TYPE: ElementType = ElementType::built_in::<Self>($name);
        })+

        /// Whether OpenCL C has a scalar or a vector of this name.
        pub(crate) fn is_built_in(name: &str) -> bool {
            let mut widths = [$($name),+].into_iter().filter_map(|scalar| name.strip_prefix(scalar));
            widths.any(|width| matches!(width, "" | "2" | "3" | "4" | "8" | "16"))
        }
    };
}

scalars! {
    i8: "char", u8: "uchar", i16: "short", u16: "ushort", i32: "int", u32: "uint", i64: "long", u64: "ulong",
    f16: "half", f32: "float", f64: "double"
}

impl<T: Element, const N: usize> Element for [T; N] {
    const TYPE: ElementType = ElementType { element: Some(&T::TYPE), ..ElementType::record::<Self>(&[]) };
}
