//! The types of OpenCL C. Each is interned, with the IR type that it becomes.

use std::fmt::Write;

use oclair_ir::{
    self as ir, Access, AddressSpace, Arena, Id, ImageShape, Layout, RecordId, Scalar, ValueType,
};
use rustc_hash::FxHashMap;

use crate::token::Symbol;

/// A set of qualifiers, and of facts that a typedef passes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers(u8);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    pub const RESTRICT: Self = Self(4);
    /// Spelled as `size_t` or another pointer-sized integer, which a kernel may not take.
    pub const POINTER_SIZED: Self = Self(8);

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Only `const` and `volatile`.
    pub fn access(self) -> Self {
        Self(self.0 & Self::CONST.with(Self::VOLATILE).0)
    }
}

/// A type with its qualifiers. Those of an array's elements are kept on the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub id: Id<TypeEntry>,
    pub qualifiers: Qualifiers,
    /// `None` until a declaration or a pointer decides it.
    pub space: Option<AddressSpace>,
    /// The logarithm of the alignment that a typedef's attribute asks for.
    pub align_log2: Option<u8>,
}

/// The scalars, in the order in which [`Types`] stores them first.
pub const SCALARS: [Scalar; 12] = {
    use Scalar::*;
    [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
};

impl Ty {
    pub const VOID: Ty = Ty::plain(Id::new(SCALARS.len()));
    /// The type of an expression with an error. It converts to every type, so that errors do not cascade.
    pub const ERROR: Ty = Ty::plain(Id::new(SCALARS.len() + 1));
    pub const BOOL: Ty = Ty::scalar(Scalar::Bool);
    pub const INT: Ty = Ty::scalar(Scalar::Int);
    pub const UINT: Ty = Ty::scalar(Scalar::UInt);
    pub const LONG: Ty = Ty::scalar(Scalar::Long);
    pub const ULONG: Ty = Ty::scalar(Scalar::ULong);

    const fn plain(id: Id<TypeEntry>) -> Ty {
        Ty { id, qualifiers: Qualifiers::NONE, space: None, align_log2: None }
    }

    pub const fn scalar(scalar: Scalar) -> Ty {
        Ty::plain(Id::new(scalar as usize))
    }

    pub fn unqualified(self) -> Ty {
        Ty::plain(self.id)
    }

    pub fn with(self, qualifiers: Qualifiers) -> Ty {
        Ty { qualifiers: self.qualifiers.with(qualifiers), ..self }
    }

    pub fn in_space(self, space: AddressSpace) -> Ty {
        Ty { space: Some(space), ..self }
    }

    /// This type as a member or element of `whole`, whose qualifiers and address space it inherits.
    pub fn as_subobject_of(self, whole: Ty) -> Ty {
        Ty { space: whole.space, ..self.with(whole.qualifiers) }
    }

    pub fn is(self, other: Ty) -> bool {
        self.id == other.id
    }

    pub fn is_error(self) -> bool {
        self.is(Ty::ERROR)
    }

    pub fn is_const(self) -> bool {
        self.qualifiers.has(Qualifiers::CONST)
    }

    /// Whether it is `const`, or in constant memory.
    pub fn is_read_only(self) -> bool {
        self.is_const() || self.space == Some(AddressSpace::Constant)
    }

    pub fn is_volatile(self) -> bool {
        self.qualifiers.has(Qualifiers::VOLATILE)
    }

    /// The address space, which is private unless something says otherwise.
    pub fn space(self) -> AddressSpace {
        self.space.unwrap_or(AddressSpace::Private)
    }
}

/// What a type is, without its qualifiers. An enumeration is its underlying integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Error,
    Void,
    Numeric(Scalar, u8),
    Pointer(Ty),
    Array(Ty, Option<u64>),
    Record(RecordId),
    Function(Id<Signature>),
    Image(ImageShape, Access),
    Sampler,
    Event,
    Atomic(Scalar),
}

/// A function's parameter and result types, without qualifiers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Ty,
    pub parameters: Vec<Ty>,
}

/// A member of a struct or union.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub offset: u64,
}

/// What the type checker knows of a record beyond what the IR keeps.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub fields: Vec<Field>,
    /// For each name, the position of the field that has it, or of the anonymous record that holds it.
    pub positions: FxHashMap<Symbol, u32>,
    pub is_complete: bool,
    /// Whether a member, however deep, is `const`, which forbids assigning the whole.
    pub has_const_member: bool,
    /// The type of a member, however deep, that keeps a kernel from taking the record.
    pub non_kernel_member: Option<Ty>,
    depth: u32,
}

/// One stored type.
#[derive(Debug)]
pub struct TypeEntry {
    kind: TypeKind,
    lowered: ir::TypeId,
    /// How deeply pointers and arrays nest in it.
    depth: u32,
}

/// Every type of a unit.
#[derive(Debug)]
pub struct Types {
    entries: Arena<TypeEntry>,
    ids: FxHashMap<TypeKind, Id<TypeEntry>>,
    signatures: Arena<Signature>,
    signature_ids: FxHashMap<Signature, Id<Signature>>,
    records: Vec<Record>,
    pub lowered: ir::Types,
}

impl Default for Types {
    fn default() -> Self {
        Self::extending(ir::Types::default())
    }
}

impl Types {
    /// Starts from the types of a module, whose ids stay as they are. Its records have no fields yet.
    pub fn extending(lowered: ir::Types) -> Self {
        let mut types = Types {
            entries: Arena::default(),
            ids: FxHashMap::default(),
            signatures: Arena::default(),
            signature_ids: FxHashMap::default(),
            records: vec![Record::default(); lowered.records.len()],
            lowered,
        };
        for kind in SCALARS
            .map(|scalar| TypeKind::Numeric(scalar, 1))
            .into_iter()
            .chain([TypeKind::Void, TypeKind::Error])
        {
            types.intern(kind);
        }
        types
    }

    pub fn intern(&mut self, kind: TypeKind) -> Ty {
        if let Some(&id) = self.ids.get(&kind) {
            return Ty::plain(id);
        }
        let lowered = match kind {
            TypeKind::Error | TypeKind::Void | TypeKind::Function(_) => ir::Type::Void,
            TypeKind::Numeric(scalar, width) => ir::Type::Numeric(scalar, width),
            TypeKind::Atomic(scalar) => ir::Type::Numeric(scalar, 1),
            TypeKind::Pointer(to) => ir::Type::Pointer { pointee: self.lower(to), space: to.space() },
            TypeKind::Array(of, length) => {
                ir::Type::Array { element: self.lower(of), length: length.unwrap_or(0) }
            }
            TypeKind::Record(record) => ir::Type::Record(record),
            TypeKind::Image(shape, access) => ir::Type::Image(shape, access),
            TypeKind::Sampler => ir::Type::Sampler,
            TypeKind::Event => ir::Type::Event,
        };
        let depth = match kind {
            TypeKind::Pointer(inner) => self.entries[inner.id].depth + 1,
            TypeKind::Array(inner, _) => self.depth(inner) + 1,
            _ => 0,
        };
        let id = self.entries.push(TypeEntry { kind, lowered: self.lowered.intern(lowered), depth });
        self.ids.insert(kind, id);
        Ty::plain(id)
    }

    /// The type, if it has been stored.
    pub fn find(&self, kind: TypeKind) -> Option<Ty> {
        self.ids.get(&kind).copied().map(Ty::plain)
    }

    pub fn numeric(&mut self, scalar: Scalar, width: u8) -> Ty {
        if width == 1 { Ty::scalar(scalar) } else { self.intern(TypeKind::Numeric(scalar, width)) }
    }

    pub fn pointer(&mut self, to: Ty) -> Ty {
        self.intern(TypeKind::Pointer(to.in_space(to.space())))
    }

    pub fn array(&mut self, of: Ty, length: Option<u64>) -> Ty {
        let element = Ty { align_log2: of.align_log2, ..of.unqualified() };
        self.intern(TypeKind::Array(element, length)).as_subobject_of(of)
    }

    pub fn function(&mut self, signature: Signature) -> Ty {
        let signatures = &mut self.signatures;
        let id = *self.signature_ids.entry(signature).or_insert_with_key(|new| signatures.push(new.clone()));
        self.intern(TypeKind::Function(id))
    }

    /// Declares a record that has no members yet.
    pub fn new_record(&mut self, name: Option<String>, is_union: bool) -> RecordId {
        self.records.push(Record::default());
        let layout = Layout { size: 0, align: 1 };
        self.lowered.records.push(ir::Record { name, is_union, members: Vec::new(), layout })
    }

    /// Gives a declared record its members.
    pub fn complete_record(
        &mut self,
        id: RecordId,
        mut record: Record,
        members: Vec<ir::Member>,
        layout: Layout,
    ) {
        record.is_complete = true;
        for (position, field) in (0..).zip(&record.fields) {
            let anonymous = self.as_record(field.ty).filter(|_| field.name.is_none());
            let names =
                field.name.iter().chain(anonymous.into_iter().flat_map(|inner| inner.positions.keys()));
            record.positions.extend(names.map(|&name| (name, position)));
        }
        record.depth = record.fields.iter().map(|field| self.depth(field.ty) + 1).max().unwrap_or(0);
        self.records[id.index()] = record;
        self.lowered.records[id].members = members;
        self.lowered.records[id].layout = layout;
    }

    pub fn kind(&self, ty: Ty) -> TypeKind {
        self.entries[ty.id].kind
    }

    pub fn lower(&self, ty: Ty) -> ir::TypeId {
        self.entries[ty.id].lowered
    }

    /// How deep a walk over the type's parts goes.
    pub fn depth(&self, ty: Ty) -> u32 {
        self.as_record(ty).map_or(self.entries[ty.id].depth, |record| record.depth)
    }

    pub fn record(&self, id: RecordId) -> &Record {
        &self.records[id.index()]
    }

    pub fn is_union(&self, id: RecordId) -> bool {
        self.lowered.records[id].is_union
    }

    pub fn as_record(&self, ty: Ty) -> Option<&Record> {
        if let TypeKind::Record(id) = self.kind(ty) { Some(self.record(id)) } else { None }
    }

    pub fn is_function(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Function(_))
    }

    /// The signature of a function type. Any other type has that of a function in error.
    pub fn signature(&self, ty: Ty) -> &Signature {
        static UNKNOWN: Signature = Signature { result: Ty::ERROR, parameters: Vec::new() };
        if let TypeKind::Function(id) = self.kind(ty) { &self.signatures[id] } else { &UNKNOWN }
    }

    pub fn as_numeric(&self, ty: Ty) -> Option<(Scalar, u8)> {
        if let TypeKind::Numeric(scalar, width) = self.kind(ty) { Some((scalar, width)) } else { None }
    }

    pub fn as_vector(&self, ty: Ty) -> Option<(Scalar, u8)> {
        self.as_numeric(ty).filter(|&(_, width)| width > 1)
    }

    pub fn as_scalar(&self, ty: Ty) -> Option<Scalar> {
        SCALARS.get(ty.id.index()).copied()
    }

    /// The scalar, if it is an integer or `bool`.
    pub fn as_integer(&self, ty: Ty) -> Option<Scalar> {
        self.as_scalar(ty).filter(|scalar| !scalar.is_float())
    }

    pub fn pointee(&self, ty: Ty) -> Option<Ty> {
        if let TypeKind::Pointer(to) = self.kind(ty) { Some(to) } else { None }
    }

    /// An array's element, with the array's qualifiers.
    pub fn element(&self, ty: Ty) -> Option<Ty> {
        if let TypeKind::Array(of, _) = self.kind(ty) { Some(of.as_subobject_of(ty)) } else { None }
    }

    /// The type under every level of array.
    pub fn innermost(&self, mut ty: Ty) -> Ty {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    pub fn is_aggregate(&self, ty: Ty) -> bool {
        matches!(self.kind(ty), TypeKind::Array(..) | TypeKind::Record(_))
    }

    /// Whether objects of this type have a known size.
    pub fn is_complete(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) | TypeKind::Array(_, None) => false,
            TypeKind::Record(id) => self.record(id).is_complete,
            _ => true,
        }
    }

    pub fn size(&self, ty: Ty) -> u64 {
        self.lowered.layout(self.lower(ty)).size
    }

    /// The alignment that the source gives the type, with attributes on typedefs.
    pub fn align(&self, ty: Ty) -> u64 {
        match (ty.align_log2, self.kind(ty)) {
            (Some(log2), _) => 1 << log2,
            (None, TypeKind::Array(element, _)) => self.align(element),
            (None, _) => self.lowered.layout(self.lower(ty)).align,
        }
    }

    /// What a value of this type is in the IR. An aggregate is handled through a pointer.
    pub fn value_type(&self, ty: Ty) -> ValueType {
        let otherwise = if self.is_aggregate(ty) { ValueType::Pointer } else { ValueType::Void };
        self.lowered.value_type(self.lower(ty)).unwrap_or(otherwise)
    }

    /// Whether they are compatible types in C, ignoring their top-level qualifiers.
    pub fn compatible(&self, a: Ty, b: Ty) -> bool {
        a.is(b)
            || match (self.kind(a), self.kind(b)) {
                (TypeKind::Error, _) | (_, TypeKind::Error) => true,
                (TypeKind::Pointer(a), TypeKind::Pointer(b)) => {
                    a.space == b.space
                        && a.qualifiers.access() == b.qualifiers.access()
                        && self.compatible(a, b)
                }
                (TypeKind::Array(a, m), TypeKind::Array(b, n)) => {
                    (m == n || m.is_none() || n.is_none()) && self.compatible(a, b)
                }
                (TypeKind::Function(a), TypeKind::Function(b)) => {
                    let (a, b) = (&self.signatures[a], &self.signatures[b]);
                    self.compatible(a.result, b.result) && self.same_parameters(a, b)
                }
                _ => false,
            }
    }

    pub fn same_parameters(&self, a: &Signature, b: &Signature) -> bool {
        a.parameters.len() == b.parameters.len()
            && a.parameters.iter().zip(&b.parameters).all(|(&a, &b)| self.compatible(a, b))
    }

    /// The type as a message shows it, such as `const global float *`.
    pub fn show(&self, ty: Ty) -> String {
        let mut text = String::new();
        if let Some(pointee) = self.pointee(ty) {
            return self.show(pointee) + if self.pointee(pointee).is_some() { "*" } else { " *" };
        }
        for (qualifier, word) in [(Qualifiers::CONST, "const "), (Qualifiers::VOLATILE, "volatile ")] {
            text += if ty.qualifiers.has(qualifier) { word } else { "" };
        }
        if ty.space() != AddressSpace::Private {
            let _ = write!(text, "{} ", ty.space());
        }
        match self.kind(ty) {
            TypeKind::Function(_) => text + "function",
            TypeKind::Atomic(scalar) => format!("{text}atomic_{scalar}"),
            TypeKind::Image(shape, access) => format!("{text}{access} {shape}"),
            TypeKind::Array(element, None) => format!("{text}{}[]", self.show(element)),
            _ => text + &self.lowered.name(self.lower(ty)),
        }
    }
}
