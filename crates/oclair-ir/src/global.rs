//! Objects that outlive a call.

use crate::{AddressSpace, Id, Linkage, Span, TypeId};

/// Names a global in its module.
pub type GlobalId = Id<Global>;

/// An object in constant, global or local memory.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name in the source; empty for a literal.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// The alignment that its declaration promises.
    pub align: u64,
    /// `Constant`, `Global` or `Local`.
    pub space: AddressSpace,
    /// Who can refer to it.
    pub linkage: Linkage,
    /// The leading bytes of its initial value, little-endian; the rest are zero. Local memory has none, and
    /// starts uninitialised.
    pub bytes: Vec<u8>,
    /// Pointers among those bytes.
    pub relocations: Vec<Relocation>,
    /// Where it is declared.
    pub span: Span,
    /// The part of the source that can see it, if it is declared inside a function.
    pub scope: Option<Span>,
}

/// A pointer in a global's initial value.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// Where the pointer lies in the global.
    pub at: u64,
    /// What it points into.
    pub target: GlobalId,
    /// How many bytes from the target's start.
    pub offset: i64,
}
