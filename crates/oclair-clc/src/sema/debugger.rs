//! Checks a debugger's expression against the types and objects of a module that is already built.

use oclair_ir as ir;

use super::scope::Tag;
use super::{Binding, TypeChecker};
use crate::diagnostics::Diagnostics;
use crate::target::Dialect;
use crate::token::{Location, Symbol, Symbols};
use crate::tree::{
    Body, ExprId, ExprKind, Field, Function, Object, ObjectId, Record, Signature, Stmt, Storage, Ty,
    TypeKind, Types, Unit,
};

/// An object that an expression may name.
#[derive(Clone, Copy, Debug)]
pub struct VisibleObject<'a> {
    /// Its name. It hides earlier objects of that name.
    pub name: &'a str,
    /// Its type in the module.
    pub ty: ir::TypeId,
    /// Where it lives.
    pub space: ir::AddressSpace,
}

/// What an expression is evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Its value; or its address, if it has one.
    Value,
    /// Whether it is true, as a `bool`.
    Condition,
    /// What it changes.
    Effect,
}

impl<'a> TypeChecker<'a> {
    /// A type checker that knows a module's records, and the C type for each of the module's types.
    pub fn for_module(
        lowered: &ir::Types,
        symbols: &'a Symbols,
        dialect: &'a Dialect<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> (Self, Vec<Ty>) {
        let mut unit = Unit::default();
        unit.types = Types::extending(lowered.clone());
        let mut sema = TypeChecker::with_unit(unit, symbols, dialect, diagnostics);
        (sema.half_enabled, sema.double_enabled) = (true, true);
        let mut imported: Vec<Ty> = Vec::new();
        for &ty in lowered.all().values() {
            let types = &mut sema.unit.types;
            imported.push(match ty {
                ir::Type::Void => Ty::VOID,
                ir::Type::Numeric(scalar, width) => types.numeric(scalar, width),
                ir::Type::Pointer { pointee, space } => {
                    types.pointer(imported[pointee.index()].in_space(space))
                }
                ir::Type::Array { element, length } => types.array(imported[element.index()], Some(length)),
                ir::Type::Record(record) => types.intern(TypeKind::Record(record)),
                ir::Type::Image(shape, access) => types.intern(TypeKind::Image(shape, access)),
                ir::Type::Sampler => types.intern(TypeKind::Sampler),
                ir::Type::Event => types.intern(TypeKind::Event),
            });
        }
        lowered.records.iter().for_each(|(id, record)| sema.import_record(id, record, &imported));
        (sema, imported)
    }

    /// The module does not say whether a name was a tag or a typedef, so it serves as both.
    fn import_record(&mut self, id: ir::RecordId, record: &ir::Record, imported: &[Ty]) {
        let symbol = |name: &Option<String>| self.symbols.get(name.as_ref()?);
        let field = |member: &ir::Member| Field {
            name: symbol(&member.name),
            ty: imported[member.ty.index()],
            offset: member.offset,
        };
        let mut known = Record::default();
        known.fields = record.members.iter().map(field).collect();
        self.unit.types.complete_record(id, known, record.members.clone(), record.layout);
        if let Some(name) = symbol(&record.name) {
            self.scopes.tags.bind(name, Tag::Record(id), None);
            self.scopes.names.bind(
                name,
                Binding::Typedef(self.unit.types.intern(TypeKind::Record(id))),
                None,
            );
        }
    }

    /// Makes a name stand for what a new parameter points to.
    pub fn declare_reference(
        &mut self,
        object: VisibleObject<'_>,
        imported: &[Ty],
        at: Location,
    ) -> ObjectId {
        let ty = self.unit.types.pointer(imported[object.ty.index()].in_space(object.space));
        let parameter = Object::unnamed(ty, at.span, Storage::Parameter);
        let id = self.unit.objects.push(parameter);
        if let Some(name) = self.symbols.get(object.name) {
            self.scopes.names.bind(name, Binding::Reference(id), None);
        }
        id
    }

    /// Defines a function that evaluates `expr`. Returns the expression's type, and whether the function
    /// returns its address.
    pub fn define_expression(
        &mut self,
        name: Symbol,
        parameters: Vec<ObjectId>,
        expr: ExprId,
        purpose: Purpose,
    ) -> (ir::TypeId, bool) {
        let (at, ty) = (self.at(expr), self.ty(expr));
        let is_place = purpose == Purpose::Value
            && matches!(self.unit[expr].kind, ExprKind::Dereference(_) | ExprKind::Member(..));
        let value = match purpose {
            _ if is_place => {
                let pointer = self.unit.types.pointer(ty);
                self.push(ExprKind::AddressOf(expr), pointer, at)
            }
            Purpose::Value if self.unit.types.is_aggregate(ty) => {
                self.error(at, format!("this {} is not in memory", self.show(ty)))
            }
            Purpose::Value => self.value(expr),
            Purpose::Condition => self.condition(expr),
            Purpose::Effect => self.cast(Ty::VOID, expr, at),
        };
        let signature = Signature {
            result: self.ty(value).unqualified(),
            parameters: parameters.iter().map(|&id| self.unit.objects[id].ty).collect(),
        };
        let (span, statements) = (at.span, vec![Stmt::Return(Some(value), at.span)]);
        self.unit.functions.push(Function {
            name,
            ty: self.unit.types.function(signature),
            span,
            is_static: false,
            is_inline: false,
            is_external: true,
            is_overloadable: false,
            overloads: None,
            kernel: None,
            body: Some(Body { parameters, statements, label_count: 0, span, closing_brace: span }),
        });
        (self.unit.types.lower(if is_place { ty } else { self.ty(value) }), is_place)
    }
}
