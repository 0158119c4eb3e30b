//! A whole program, or one unit of it before linking.

use strum::Display;

use crate::{AddressSpace, Arena, Function, FunctionId, Id, Sources, Span, TypeId, Types};

/// A compiled program.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The text that every [`Span`] points into.
    pub sources: Sources,
    /// Types of variables and parameters.
    pub types: Types,
    /// Objects that outlive a call: constants, strings, `local` and program-scope variables.
    pub globals: Arena<Global>,
    /// Functions, kernels included.
    pub functions: Arena<Function>,
    /// The entry points, in source order.
    pub kernels: Vec<Kernel>,
    /// The arrays that [`Op::Narrow`](crate::Op::Narrow) confines pointers to.
    pub inner_arrays: Arena<InnerArray>,
}

/// Who can refer to a function or a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Linkage {
    /// Defined here, for this unit alone.
    Internal,
    /// Defined here, for every unit.
    Exported,
    /// Defined here and perhaps in other units too; any of the definitions will do.
    Inline,
    /// Used here, and defined in another unit. Linking leaves none of these.
    Imported,
}

/// Names a global in its [`Module`].
pub type GlobalId = Id<Global>;

/// An object in constant, global or local memory.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name in the source; empty for a literal.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// `Constant`, `Global` or `Local`.
    pub space: AddressSpace,
    /// Who can refer to it.
    pub linkage: Linkage,
    /// Its first bytes, little-endian; the rest are zero. Local memory has none, and starts unset.
    pub bytes: Vec<u8>,
    /// Pointers among those bytes.
    pub relocations: Vec<Relocation>,
    /// Where it is declared.
    pub span: Span,
    /// The part of the source that can see it, if it is declared inside a function.
    pub scope: Option<Span>,
}

/// A pointer in a global's first value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where the pointer lies in the global.
    pub at: u64,
    /// What it points into.
    pub target: GlobalId,
    /// How many bytes from the target's start.
    pub offset: i64,
}

/// Names an inner array in its [`Module`].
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

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The name that the host asks for.
    pub name: String,
    /// Its code, which takes one parameter for each of `parameters`. For a record passed by value, that is
    /// a pointer to bytes that the function must copy and not write.
    pub function: FunctionId,
    /// What the host passes.
    pub parameters: Vec<KernelParameter>,
    /// The local size that it must be launched with.
    pub required_local_size: Option<[u64; 3]>,
    /// Its attributes as `CL_KERNEL_ATTRIBUTES` lists them, such as `work_group_size_hint(1,1,1)`.
    pub attributes: Vec<String>,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// Where the whole definition stands, from its first specifier to its closing brace.
    pub span: Span,
}

/// One parameter of a [`Kernel`].
#[derive(Clone, Debug)]
pub struct KernelParameter {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// Its type as `CL_KERNEL_ARG_TYPE_NAME` spells it: typedefs kept, no qualifiers, such as `real4*`.
    pub type_name: String,
    /// Whether it points to `const` data.
    pub is_const: bool,
    /// Whether it points to `volatile` data.
    pub is_volatile: bool,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
    /// Where it is declared.
    pub span: Span,
}
