//! Checks an expression among the types and objects of a module that is already built.

use oclair_ir as ir;

use super::scope::Tag;
use super::{Binding, Checker};
use crate::diagnostics::Diagnostics;
use crate::expression::{Purpose, Visible};
use crate::target::Dialect;
use crate::token::{Location, Symbol, Symbols};
use crate::tree::{
    Body, ExprId, ExprKind, Field, Function, Kind, Object, ObjectId, Record, Signature, Stmt, Storage, Ty,
    Types, Unit,
};

impl<'a> Checker<'a> {
    /// A checker that knows the records of a module, and what each of the module's types is to it.
    pub fn over(
        lowered: &ir::Types,
        symbols: &'a Symbols,
        dialect: &'a Dialect<'a>,
        diagnostics: &'a mut Diagnostics,
    ) -> (Self, Vec<Ty>) {
        let mut unit = Unit::default();
        unit.types = Types::over(lowered.clone());
        let mut sema = Checker::within(unit, symbols, dialect, diagnostics);
        (sema.half_enabled, sema.double_enabled) = (true, true);
        let mut raised: Vec<Ty> = Vec::new();
        for &ty in lowered.all().values() {
            let types = &mut sema.unit.types;
            raised.push(match ty {
                ir::Type::Void => Ty::VOID,
                ir::Type::Numeric(scalar, width) => types.numeric(scalar, width),
                ir::Type::Pointer { pointee, space } => {
                    types.pointer(raised[pointee.index()].in_space(space))
                }
                ir::Type::Array { element, length } => types.array(raised[element.index()], Some(length)),
                ir::Type::Record(record) => types.intern(Kind::Record(record)),
                ir::Type::Image(shape, access) => types.intern(Kind::Image(shape, access)),
                ir::Type::Sampler => types.intern(Kind::Sampler),
                ir::Type::Event => types.intern(Kind::Event),
            });
        }
        lowered.records.iter().for_each(|(id, record)| sema.raise_record(id, record, &raised));
        (sema, raised)
    }

    /// The module does not say whether a name was a tag or a typedef, so it serves as both.
    fn raise_record(&mut self, id: ir::RecordId, record: &ir::Record, raised: &[Ty]) {
        let symbol = |name: &Option<String>| self.symbols.get(name.as_ref()?);
        let field = |member: &ir::Member| Field {
            name: symbol(&member.name),
            ty: raised[member.ty.index()],
            offset: member.offset,
        };
        let mut known = Record::default();
        known.fields = record.members.iter().map(field).collect();
        self.unit.types.complete_record(id, known, record.members.clone(), record.layout);
        if let Some(name) = symbol(&record.name) {
            self.scopes.tags.bind(name, Tag::Record(id), None);
            self.scopes.names.bind(name, Binding::Typedef(self.unit.types.intern(Kind::Record(id))), None);
        }
    }

    /// Makes a name stand for what a new parameter points to.
    pub fn declare_reference(&mut self, object: Visible<'_>, raised: &[Ty], at: Location) -> ObjectId {
        let ty = self.unit.types.pointer(raised[object.ty.index()].in_space(object.space));
        let parameter =
            Object { name: None, ty, span: at.span, scope: None, storage: Storage::Parameter, data: None };
        let id = self.unit.objects.push(parameter);
        if let Some(name) = self.symbols.get(object.name) {
            self.scopes.names.bind(name, Binding::Reference(id), None);
        }
        id
    }

    /// Defines a function that evaluates `expr`. Gives the expression's type, and whether the function returns
    /// its address.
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
