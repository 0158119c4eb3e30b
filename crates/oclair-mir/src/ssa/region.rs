//! Regions: the objects in memory that pointers point into.

use oclair_ir::{self as ir, AddressSpace, Span};

/// An object that pointers can point into.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub object: Object,
    pub space: AddressSpace,
    /// Its type; for a pointer parameter, that of one element.
    pub ty: Option<ir::TypeId>,
    /// The size of `ty` in bytes, or zero.
    pub type_size: u64,
    /// Whether it has a shadow that says which of its bits are uninitialised.
    pub is_shadowed: bool,
}

impl Region {
    pub fn new(object: Object, space: AddressSpace) -> Self {
        Self { object, space, ty: None, type_size: 0, is_shadowed: false }
    }

    pub fn with_type(self, ty: ir::TypeId, types: &ir::Types) -> Self {
        Self { ty: Some(ty), type_size: types.layout(ty).size, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    /// What a null pointer points into.
    Null,
    /// What an address outside every object points into.
    Invalid,
    Parameter(u32),
    Global(ir::GlobalId),
    Variable(ir::FunctionId, ir::VariableId),
    /// Only as the origin of an uninitialised value: a function that ended without one, or a component that a
    /// vector does not have.
    Expression(Span),
    /// Local memory that a built-in function needs, of so many bytes.
    Scratch(u64),
    /// The buffer at this address, which is reached only through a pointer that was loaded from memory.
    Indirect(u64),
}
