//! The wording for a bad access to memory.

use oclair_ir::{AddressSpace, InnerArrayId, Module, Type, TypeId};

use super::{Wording, counted};
use crate::Kind;

/// What is wrong with an access.
#[derive(Clone, Copy, Debug)]
pub enum AccessError {
    /// Its pointer is null.
    Null,
    /// Its address belongs to no object.
    Unowned,
    /// It leaves its object.
    OutOfBounds,
    /// It leaves a member array or a row.
    OutsideInnerArray {
        /// Which one.
        array: InnerArrayId,
        /// The bytes of it that may be accessed: none if the array itself lies out of bounds.
        size: u64,
        /// Where the access starts in it.
        offset: u64,
    },
    /// Its object may not be read, or not be written.
    Forbidden,
    /// Its address is not a multiple of this.
    Misaligned(u32),
}

impl AccessError {
    /// The kind of finding that it is.
    pub fn kind(self) -> Kind {
        match self {
            Self::Null => Kind::NullPointer,
            Self::Unowned | Self::OutOfBounds | Self::OutsideInnerArray { .. } => Kind::OutOfBounds,
            Self::Forbidden => Kind::AccessFlags,
            Self::Misaligned(_) => Kind::Misaligned,
        }
    }
}

/// Such as "read of 4 bytes".
pub fn access_noun(writes: bool, bytes: u64) -> String {
    format!("{} of {}", if writes { "write" } else { "read" }, counted(bytes, "byte"))
}

/// A bad access, the object that its pointer came from, and its launch.
pub struct BadAccess<'a> {
    /// The program.
    pub module: &'a Module,
    /// What is wrong.
    pub error: AccessError,
    /// Whether it is a write.
    pub writes: bool,
    /// How many bytes it touches.
    pub bytes: u64,
    /// Where it starts in the object; without an object, its address.
    pub offset: u64,
    /// The object's name in a sentence.
    pub name: String,
    /// Whether the object is an argument of the kernel.
    pub is_parameter: bool,
    /// Where the object lives.
    pub space: AddressSpace,
    /// The type of the object's elements, or of the object if it is not an array.
    pub element: Option<TypeId>,
    /// The object's size in bytes.
    pub size: u64,
    /// The lowest work-item that made such an access.
    pub work_item: [u64; 3],
    /// How many such accesses there were.
    pub count: u64,
    /// The launch's global size.
    pub global_size: [u64; 3],
    /// The launch's local size.
    pub local_size: [u64; 3],
}

impl BadAccess<'_> {
    /// Its text.
    pub fn wording(&self) -> Wording {
        let (what, name) = (self.what(), &self.name);
        let wording = |message, label| Wording { message, label, help: None };
        match self.error {
            AccessError::Null => {
                let label = match self.is_parameter {
                    true => format!("the host passed null for {name}"),
                    false => "this pointer is null".into(),
                };
                wording(format!("{what} through a null pointer"), label)
            }
            AccessError::Unowned => {
                let label = format!("nothing lies at the address {:#x}", self.offset);
                wording(format!("{what} outside every object"), label)
            }
            AccessError::OutOfBounds => self.out_of_bounds(),
            AccessError::OutsideInnerArray { array, size, offset } => {
                self.outside_inner_array(array, size, offset)
            }
            AccessError::Forbidden if self.space == AddressSpace::Constant && self.writes => {
                wording(format!("{what} to constant memory"), format!("{name} is `constant`"))
            }
            AccessError::Forbidden => {
                let (direction, only, flag) =
                    if self.writes { ("to", "read", "READ") } else { ("from", "write", "WRITE") };
                let label = format!("{name} was created with `CL_MEM_{flag}_ONLY`");
                wording(format!("{what} {direction} the {only}-only buffer {name}"), label)
            }
            AccessError::Misaligned(align) => {
                let help = "`vloadN` and `vstoreN` need only the alignment of one element; a packed struct needs none";
                Wording {
                    message: format!("{what} at a misaligned address"),
                    label: format!(
                        "byte {} of {name}, but the address must be a multiple of {align}",
                        self.offset
                    ),
                    help: Some(help.into()),
                }
            }
        }
    }

    fn what(&self) -> String {
        access_noun(self.writes, self.bytes)
    }

    fn out_of_bounds(&self) -> Wording {
        let wording = self.index_out_of_bounds(&self.name, self.element, self.offset, self.size);
        Wording { help: self.size_help(), ..wording }
    }

    fn outside_inner_array(&self, array: InnerArrayId, size: u64, offset: u64) -> Wording {
        let Some(array) = self.module.inner_arrays.get(array) else { return self.out_of_bounds() };
        let named = if array.name.is_empty() { self.name.clone() } else { format!("`{}`", array.name) };
        match self.module.types[array.ty] {
            _ if size == 0 => Wording {
                message: format!("{} outside the array that holds {named}", self.what()),
                label: "an earlier index is out of bounds".into(),
                help: None,
            },
            Type::Array { element, .. } => {
                let name = match (array.is_row, array.name.is_empty()) {
                    (true, _) => format!("a row of {named}"),
                    (false, true) => format!("a member array of {named}"),
                    (false, false) => format!("the member {named}"),
                };
                self.index_out_of_bounds(&name, Some(element), offset, size)
            }
            _ => self.out_of_bounds(),
        }
    }

    /// The wording for an access at `offset` in an object of `size` bytes.
    fn index_out_of_bounds(&self, name: &str, element: Option<TypeId>, offset: u64, size: u64) -> Wording {
        let (what, bytes) = (self.what(), self.bytes);
        let (types, offset) = (&self.module.types, i128::from(offset.cast_signed()));
        let side = if offset < 0 { "before the start" } else { "past the end" };
        let element = element
            .filter(|&element| types[element] != Type::Void)
            .map(|element| (types.name(element), types.layout(element).size));
        let label = match element {
            Some((noun, stride))
                if stride > 0 && offset.rem_euclid(stride.into()) + i128::from(bytes) <= stride.into() =>
            {
                format!(
                    "index {}, but {name} holds {}",
                    offset.div_euclid(stride.into()),
                    counted(size / stride, &noun)
                )
            }
            _ => format!(
                "bytes {offset} to {}, but {name} holds {}",
                offset + i128::from(bytes) - 1,
                counted(size, "byte")
            ),
        };
        Wording { message: format!("{what} {side} of {name}"), label, help: None }
    }
}
