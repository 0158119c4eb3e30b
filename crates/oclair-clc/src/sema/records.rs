//! Structs, unions and enumerations.

use oclair_ir::{self as ir, Layout, RecordId, RecordLayout, Scalar, eval};
use rustc_hash::FxHashSet;

use super::{Attributes, Binding, Tag, TypeChecker};
use crate::limits;
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, Field, Record, Ty, TypeKind};

/// A member as it is declared.
pub struct Member {
    pub name: Option<Symbol>,
    pub ty: Ty,
    pub attributes: Attributes,
    pub at: Location,
}

/// An enumeration while it is read.
pub struct EnumBuilder {
    values: Vec<(Symbol, i128, Location)>,
    /// The type after a `:`.
    base: Option<Scalar>,
}

impl TypeChecker<'_> {
    /// The record that a tag names. One that `declares` hides the tags of outer scopes.
    pub fn record_named(
        &mut self,
        tag: Option<Symbol>,
        is_union: bool,
        declares: bool,
        at: Location,
    ) -> RecordId {
        let tags = &self.scopes.tags;
        match tag.and_then(|tag| if declares { Some(tags.local(tag)?.entity) } else { tags.get(tag) }) {
            Some(Tag::Record(record)) if self.unit.types.is_union(record) == is_union => return record,
            Some(_) => _ = self.diagnostics.error(at, "this tag was declared as another kind of type"),
            None => {}
        }
        let record = self.unit.types.new_record(tag.map(|tag| self.symbols[tag].into()), is_union);
        if let Some(tag) = tag {
            self.scopes.tags.bind(tag, Tag::Record(record), Some(at.span));
        }
        record
    }

    /// `packing` comes from `#pragma pack`, and caps even an alignment that a member asks for.
    pub fn define_record(
        &mut self,
        id: RecordId,
        members: &[Member],
        attributes: &Attributes,
        packing: Option<u8>,
        at: Location,
    ) {
        if self.unit.types.record(id).is_complete {
            let ty = self.unit.types.intern(TypeKind::Record(id));
            self.diagnostics.error(at, format!("redefinition of {}", self.show(ty)));
            return;
        }
        let is_union = self.unit.types.is_union(id);
        let (mut layout, mut record, mut lowered) =
            (RecordLayout::new(is_union), Record::default(), Vec::new());
        let mut names = FxHashSet::default();
        for (position, member) in members.iter().enumerate() {
            let ty = self.member_type(member, !is_union && position > 0 && position + 1 == members.len());
            self.check_unique(member.name, ty, &mut names, member.at);
            let types = &self.unit.types;
            let natural = if attributes.packed || member.attributes.packed { 1 } else { types.align(ty) };
            let offset = layout.place(Layout {
                size: types.size(ty),
                align: natural
                    .max(member.attributes.align.unwrap_or(1))
                    .min(packing.map_or(u64::MAX, u64::from)),
            });
            record.fields.push(Field { name: member.name, ty, offset });
            record.has_const_member |=
                ty.is_const() || types.as_record(ty).is_some_and(|inner| inner.has_const_member);
            record.non_kernel_member = record.non_kernel_member.or(self.non_kernel_type(ty));
            lowered.push(ir::Member {
                name: member.name.map(|name| self.symbols[name].into()),
                ty: types.lower(ty),
                offset,
            });
        }
        let layout = layout.finish(attributes.align.unwrap_or(1));
        if layout.size > limits::TYPE_BYTES {
            self.diagnostics.fatal(at, "this type is too large");
            return;
        }
        self.unit.types.complete_record(id, record, lowered, layout);
    }

    fn member_type(&mut self, &Member { ty, at, .. }: &Member, may_be_flexible: bool) -> Ty {
        let (types, inner) = (&self.unit.types, self.unit.types.innermost(ty));
        let problem = match (types.kind(ty), types.kind(inner)) {
            (TypeKind::Array(_, None), _) if !may_be_flexible => {
                "a flexible array must come last in a struct, after another member".into()
            }
            (_, TypeKind::Image(..) | TypeKind::Sampler | TypeKind::Event) => {
                format!("a member cannot have the type {}", self.show(inner))
            }
            _ if !types.is_complete(inner) => {
                format!("a member cannot have the incomplete type {}", self.show(ty))
            }
            _ if ty.space.is_some() => "a member cannot have an address space".into(),
            _ => return if self.is_too_deep(ty, at) { Ty::ERROR } else { ty },
        };
        self.bad_type(at, problem)
    }

    /// Adds the names that a member brings into its record.
    fn check_unique(&mut self, name: Option<Symbol>, ty: Ty, names: &mut FxHashSet<Symbol>, at: Location) {
        match name {
            Some(name) if !names.insert(name) => {
                _ = self.diagnostics.error(at, format!("duplicate member `{}`", &self.symbols[name]))
            }
            Some(_) => {}
            None => {
                for field in
                    self.unit.types.as_record(ty).map(|inner| inner.fields.clone()).unwrap_or_default()
                {
                    self.check_unique(field.name, field.ty, names, at);
                }
            }
        }
    }

    /// The type that `enum tag` names where it is not defined.
    pub fn enum_named(&mut self, tag: Symbol, at: Location) -> Ty {
        match self.scopes.tags.get(tag) {
            Some(Tag::Enum(ty)) => ty.unwrap_or(Ty::UINT),
            Some(Tag::Record(_)) => self.bad_type(at, "this tag was declared as another kind of type"),
            None => {
                self.scopes.tags.bind(tag, Tag::Enum(None), Some(at.span));
                Ty::UINT
            }
        }
    }

    pub fn begin_enum(&mut self, base: Option<Ty>, at: Location) -> EnumBuilder {
        let scalar = base.and_then(|ty| self.unit.types.as_integer(ty));
        if let (Some(ty), None) = (base, scalar) {
            self.type_error(&[ty], at, "an enumeration's type must be an integer".into());
        }
        EnumBuilder { values: Vec::new(), base: scalar }
    }

    pub fn add_enumerator(
        &mut self,
        list: &mut EnumBuilder,
        name: Symbol,
        value: Option<ExprId>,
        at: Location,
    ) {
        let given = value.and_then(|value| self.integer_constant(value, "an enumerator's value"));
        let known = given.unwrap_or(list.values.last().map_or(0, |previous| previous.1 + 1));
        let written = value.and_then(|value| self.unit.types.as_integer(self.ty(value)));
        let scalar = [Scalar::Int]
            .into_iter()
            .chain(written)
            .chain([Scalar::Long])
            .find(|&it| can_represent(it, known));
        let scalar = list.base.or(scalar).unwrap_or(Scalar::ULong);
        if list.base.is_some() && !can_represent(scalar, known) {
            self.diagnostics.error(at, format!("`{scalar}` cannot hold {known}"));
        }
        self.bind_new(name, Binding::Enumerator(eval::integer_bits(scalar, known), Ty::scalar(scalar)), at);
        list.values.push((name, known, at));
    }

    /// Chooses the smallest type that holds every value, and gives it to those that no `int` holds.
    pub fn define_enum(
        &mut self,
        tag: Option<Symbol>,
        list: &EnumBuilder,
        is_packed: bool,
        at: Location,
    ) -> Ty {
        use Scalar::*;
        let mut candidates = [UChar, Char, UShort, Short, UInt, Int, ULong]
            .into_iter()
            .filter(|it| is_packed || it.bytes() >= 4);
        let scalar = list
            .base
            .or_else(|| candidates.find(|&it| list.values.iter().all(|entry| can_represent(it, entry.1))))
            .unwrap_or(Long);
        let ty = Ty::scalar(scalar);
        if self.scopes.depth() == 0 {
            let values =
                list.values.iter().map(|&(name, value, _)| (name, scalar, eval::integer_bits(scalar, value)));
            self.unit.enumerators.extend(values);
        }
        for &(name, value, at) in list.values.iter().filter(|entry| !can_represent(Int, entry.1)) {
            self.scopes.names.bind(
                name,
                Binding::Enumerator(eval::integer_bits(scalar, value), ty),
                Some(at.span),
            );
        }
        if let Some(tag) = tag {
            if let Some(earlier) =
                self.scopes.tags.local(tag).filter(|it| !matches!(it.entity, Tag::Enum(None)))
            {
                self.report_conflict(at, format!("redefinition of `{}`", &self.symbols[tag]), earlier.span);
            }
            self.scopes.tags.bind(tag, Tag::Enum(Some(ty)), Some(at.span));
        }
        ty
    }
}

fn can_represent(scalar: Scalar, value: i128) -> bool {
    eval::integer_value(scalar, eval::integer_bits(scalar, value)) == value
}
