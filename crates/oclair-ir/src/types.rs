//! Two kinds of type: [`ValueType`] for what instructions compute, and [`Type`] for what memory holds.

use std::fmt;
use std::ops::Index;

use rustc_hash::FxHashMap;
use strum::{Display, EnumIter};

use crate::{Arena, Id, Layout, Scalar};

/// Which memory an object lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
#[strum(serialize_all = "lowercase")]
pub enum AddressSpace {
    /// One copy for each work-item.
    Private,
    /// Shared by every work-item.
    Global,
    /// Shared, and never written by a kernel.
    Constant,
    /// One copy for each work-group.
    Local,
    /// Only for pointers: private, global or local, known when the kernel runs.
    Generic,
}

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter)]
#[allow(missing_docs)]
pub enum ImageShape {
    #[strum(to_string = "image1d_t")]
    D1,
    #[strum(to_string = "image1d_buffer_t")]
    D1Buffer,
    #[strum(to_string = "image1d_array_t")]
    D1Array,
    #[strum(to_string = "image2d_t")]
    D2,
    #[strum(to_string = "image2d_array_t")]
    D2Array,
    #[strum(to_string = "image3d_t")]
    D3,
}

impl ImageShape {
    /// How many coordinates name a texel, and how many of them are not the layer of an array.
    pub fn axes(self) -> (usize, usize) {
        match self {
            Self::D1 | Self::D1Buffer => (1, 1),
            Self::D1Array => (2, 1),
            Self::D2 => (2, 2),
            Self::D2Array => (3, 2),
            Self::D3 => (3, 3),
        }
    }
}

/// What a kernel may do with a buffer or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs)]
pub enum Access {
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

/// The type of an instruction's result.
///
/// Handles are plain numbers: an image and an event are a `ulong`, and a sampler is a `uint` that holds
/// the bits of the `sampler` constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    /// No result.
    Void,
    /// A scalar if the width is 1, else a vector of 2, 3, 4, 8 or 16 components.
    Numeric(Scalar, u8),
    /// A pointer into any address space. It carries its provenance: the object that it was derived from.
    Pointer,
}

impl ValueType {
    /// The type of a condition.
    pub const BOOL: ValueType = ValueType::Numeric(Scalar::Bool, 1);

    /// The type of each component, unless this is void or a pointer.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Numeric(scalar, _) => Some(scalar),
            Self::Void | Self::Pointer => None,
        }
    }

    /// The number of components.
    pub fn width(self) -> u8 {
        match self {
            Self::Void => 0,
            Self::Numeric(_, width) => width,
            Self::Pointer => 1,
        }
    }
}

impl From<Scalar> for ValueType {
    fn from(scalar: Scalar) -> Self {
        Self::Numeric(scalar, 1)
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Numeric(scalar, 1) => write!(f, "{scalar}"),
            Self::Numeric(scalar, width) => write!(f, "{scalar}{width}"),
            Self::Pointer => f.write_str("pointer"),
        }
    }
}

/// Names a type in [`Types`]. Equal ids mean equal types.
pub type TypeId = Id<Type>;

/// Names a struct or union in [`Types`].
pub type RecordId = Id<Record>;

/// The type of a variable or a parameter, as findings, the debugger and host bindings see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// What a `void *` points to.
    Void,
    /// A scalar if the width is 1, else a vector. An enumeration is its underlying integer.
    Numeric(Scalar, u8),
    /// A pointer.
    Pointer {
        /// What it points to.
        pointee: TypeId,
        /// Where that lives.
        space: AddressSpace,
    },
    /// An array.
    Array {
        /// The type of each element.
        element: TypeId,
        /// How many there are; 0 for a flexible member.
        length: u64,
    },
    /// A struct or union.
    Record(RecordId),
    /// An image handle.
    Image(ImageShape, Access),
    /// A sampler.
    Sampler,
    /// The handle of an asynchronous copy.
    Event,
}

/// A struct or union.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its tag, or else the first typedef that names it.
    pub name: Option<String>,
    /// Whether it is a union.
    pub is_union: bool,
    /// Its members in order; none if it was never defined.
    pub members: Vec<Member>,
    /// Its size and alignment.
    pub layout: Layout,
}

/// One member of a [`Record`].
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// `None` for an anonymous struct or union.
    pub name: Option<String>,
    /// Its type.
    pub ty: TypeId,
    /// Its distance from the start of the record, in bytes.
    pub offset: u64,
}

/// Names an inner array in its module.
pub type InnerArrayId = Id<InnerArray>;

/// An array inside another object: a member, or a row of an array of arrays.
#[derive(Clone, Debug)]
pub struct InnerArray {
    /// The member's name, or for a row the name of what it is a row of. It may be empty.
    pub name: String,
    /// Whether it is a row.
    pub is_row: bool,
    /// Its type, an array.
    pub ty: TypeId,
}

/// A module's types, interned.
#[derive(Clone, Debug, Default)]
pub struct Types {
    types: Arena<Type>,
    ids: FxHashMap<Type, TypeId>,
    /// Records are told apart by identity, and may be filled in after a pointer to them is made.
    pub records: Arena<Record>,
}

impl Types {
    /// The id of `ty`.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with(|| self.types.push(ty))
    }

    /// Every type. The types that one refers to come before it.
    pub fn all(&self) -> &Arena<Type> {
        &self.types
    }

    /// The size and alignment of a type. `void` counts as one byte.
    pub fn layout(&self, ty: TypeId) -> Layout {
        match self[ty] {
            Type::Void => Layout::vector(Scalar::UChar, 1),
            Type::Numeric(scalar, width) => Layout::vector(scalar, width),
            Type::Pointer { .. } | Type::Image(..) | Type::Event => Layout::POINTER,
            Type::Sampler => Layout::vector(Scalar::UInt, 1),
            Type::Array { element, length } => self.layout(element).repeat(length),
            Type::Record(record) => self.records[record].layout,
        }
    }

    /// What loading a whole `ty` gives, or `None` for `void`, arrays and records.
    pub fn value_type(&self, ty: TypeId) -> Option<ValueType> {
        match self[ty] {
            Type::Numeric(scalar, width) => Some(ValueType::Numeric(scalar, width)),
            Type::Pointer { .. } => Some(ValueType::Pointer),
            Type::Image(..) | Type::Event => Some(Scalar::ULong.into()),
            Type::Sampler => Some(Scalar::UInt.into()),
            Type::Void | Type::Array { .. } | Type::Record(_) => None,
        }
    }

    /// A short name for messages, such as `float4`, `Node` or `int[4][8]`.
    pub fn name(&self, ty: TypeId) -> String {
        match self[ty] {
            Type::Void => "void".into(),
            Type::Numeric(scalar, width) => ValueType::Numeric(scalar, width).to_string(),
            Type::Pointer { pointee, space } => format!("{space} {}*", self.name(pointee)),
            Type::Array { element, length } => {
                let mut name = self.name(element);
                name.insert_str(name.find('[').unwrap_or(name.len()), &format!("[{length}]"));
                name
            }
            Type::Record(record) => {
                let Record { name, is_union, .. } = &self.records[record];
                name.clone().unwrap_or_else(|| if *is_union { "union" } else { "struct" }.into())
            }
            Type::Image(shape, _) => shape.to_string(),
            Type::Sampler => "sampler_t".into(),
            Type::Event => "event_t".into(),
        }
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}
