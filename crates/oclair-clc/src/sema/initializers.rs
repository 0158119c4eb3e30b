//! Initialisers: which subobject each value goes to, through designators and elided braces.

use oclair_ir::{AddressSpace, Linkage, Scalar};

use super::initializer_stores::Stores;
use super::{Arguments, AssignmentContext, TypeChecker};
use crate::limits;
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, ExprKind, Initializer, Object, ObjectId, Operation, Stmt, Storage, Ty, TypeKind};
use crate::warnings::Warning;

/// One step of a designation.
#[derive(Clone, Copy)]
pub enum Designator {
    Member(Symbol, Location),
    /// An index, or GNU's range of them.
    Indices(ExprId, Option<ExprId>),
}

/// The object being initialised, or a member or element of it at any depth.
#[derive(Clone, Copy)]
pub struct Subobject {
    pub ty: Ty,
    offset: u64,
    /// Whether it is the whole object.
    is_object: bool,
}

impl Subobject {
    /// The target of excess values. They are checked and dropped.
    const DISCARDED: Subobject = Subobject { ty: Ty::ERROR, offset: 0, is_object: false };
}

/// An aggregate, and the index of its next member or element.
#[derive(Clone, Copy)]
struct AggregateCursor {
    whole: Subobject,
    next: u64,
}

/// The progress through one pair of braces.
pub struct InitializerList {
    /// The aggregate that the braces stand for, then those whose braces are elided.
    levels: Vec<AggregateCursor>,
    /// For each range in the current designation: its stride, and how many more copies it asks for.
    repeats: Vec<(u64, u64)>,
    /// The mark of the stores before the current item.
    item_start: usize,
    /// How many elements the outermost array has so far.
    length: u64,
    has_excess: bool,
}

/// An initialiser that is being parsed.
pub struct InitializerBuilder {
    pub whole: Subobject,
    stores: Stores,
    /// The end of the highest store.
    end: u64,
    /// Whether stores came out of order, and so may overlap.
    is_out_of_order: bool,
    /// The length of the whole, if it is an array that has none.
    length: u64,
}

impl InitializerBuilder {
    pub fn new(ty: Ty) -> Self {
        InitializerBuilder {
            whole: Subobject { ty, offset: 0, is_object: true },
            stores: Stores::default(),
            end: 0,
            is_out_of_order: false,
            length: 0,
        }
    }
}

impl TypeChecker<'_> {
    /// Starts the braces of an array or a record.
    pub fn open_braces(&mut self, builder: &mut InitializerBuilder, whole: Subobject) -> InitializerList {
        self.remove_stores(builder, whole);
        let levels = vec![AggregateCursor { whole, next: 0 }];
        InitializerList {
            levels,
            repeats: Vec::new(),
            item_start: builder.stores.mark(),
            length: 0,
            has_excess: false,
        }
    }

    pub fn close_braces(&mut self, builder: &mut InitializerBuilder, braces: &InitializerList) {
        if braces.levels[0].whole.is_object {
            builder.length = builder.length.max(braces.length);
        }
    }

    /// Drops the stores into a subobject that is initialised again.
    fn remove_stores(&mut self, builder: &mut InitializerBuilder, subobject: Subobject) {
        if subobject.offset < builder.end {
            builder.stores.remove(subobject.offset..subobject.offset + self.unit.types.size(subobject.ty));
            builder.is_out_of_order = true;
        }
    }

    fn subobject_at(&self, AggregateCursor { whole, next }: AggregateCursor) -> Option<Subobject> {
        let (ty, offset) = match self.unit.types.kind(whole.ty) {
            TypeKind::Array(element, length) if length.is_none_or(|length| next < length) => {
                (element, next.saturating_mul(self.unit.types.size(element)).min(limits::TYPE_BYTES))
            }
            TypeKind::Record(record) => {
                let field = self.unit.types.record(record).fields.get(next as usize)?;
                // A flexible member takes values only if nothing follows its record.
                let has_room = self.unit.types.is_complete(field.ty) || whole.is_object;
                (has_room.then_some(field.ty)?, field.offset)
            }
            _ => return None,
        };
        Some(Subobject { ty, offset: whole.offset + offset, is_object: false })
    }

    fn advance(&self, level: &mut AggregateCursor) {
        let types = &self.unit.types;
        let is_union = matches!(types.kind(level.whole.ty), TypeKind::Record(id) if types.is_union(id));
        level.next = if is_union { u64::MAX } else { level.next.saturating_add(1) };
    }

    /// The subobject that the next value or pair of braces is for.
    pub fn next_subobject(&mut self, braces: &mut InitializerList, at: Location) -> Subobject {
        while let Some(&level) = braces.levels.last() {
            if let Some(subobject) = self.subobject_at(level) {
                return subobject;
            }
            let [.., outer, _] = &mut braces.levels[..] else { break };
            self.advance(outer);
            braces.levels.pop();
        }
        let whole = braces.levels[0].whole.ty;
        if !std::mem::replace(&mut braces.has_excess, true) && !whole.is_error() {
            self.diagnostics.warning(
                Warning::ExcessInitializers,
                at,
                format!("excess values in the initialiser of {}", self.show(whole)),
            );
        }
        Subobject::DISCARDED
    }

    /// Moves to the subobject that a designation names.
    pub fn designate(
        &mut self,
        braces: &mut InitializerList,
        designators: &[Designator],
        at: Location,
    ) -> Subobject {
        let mut subobject = braces.levels[0].whole;
        let outermost = std::mem::take(&mut braces.levels)[0];
        for &designator in designators {
            let Some(inner) = self.apply_designator(braces, subobject, designator, at) else {
                (braces.levels, braces.has_excess) =
                    (vec![AggregateCursor { next: u64::MAX, ..outermost }], true);
                return Subobject::DISCARDED;
            };
            subobject = inner;
        }
        subobject
    }

    fn apply_designator(
        &mut self,
        braces: &mut InitializerList,
        mut whole: Subobject,
        designator: Designator,
        at: Location,
    ) -> Option<Subobject> {
        let steps = match (designator, self.unit.types.kind(whole.ty)) {
            (_, TypeKind::Error) => return None,
            (Designator::Member(name, at), TypeKind::Record(record)) => {
                self.index_member(whole.ty, name, at, Ty::ERROR);
                self.find_member(record, name)
                    .map(|path| path.iter().rev().map(|step| step.1.into()).collect())
            }
            (Designator::Indices(first, last), TypeKind::Array(element, _)) => {
                let first = self.integer_constant(first, "the index")?;
                let last = last.map_or(Some(first), |last| self.integer_constant(last, "the index"))?;
                let is_valid = 0 <= first && first <= last && last < limits::VARIABLE_BYTES.into();
                is_valid.then(|| {
                    braces.repeats.push((self.unit.types.size(element), (last - first) as u64));
                    vec![last as u64]
                })
            }
            _ => None,
        };
        let outer = whole.ty;
        let subobject = steps.and_then(|steps: Vec<u64>| {
            for next in steps {
                braces.levels.push(AggregateCursor { whole, next });
                whole = self.subobject_at(AggregateCursor { whole, next })?;
            }
            Some(whole)
        });
        if subobject.is_none() {
            self.diagnostics.error(at, format!("this designator names no part of {}", self.show(outer)));
        }
        subobject
    }

    /// Descends into `subobject` until the value can initialise it, as if the elided braces were there.
    pub fn elide_braces(
        &mut self,
        braces: &mut InitializerList,
        mut subobject: Subobject,
        expr: ExprId,
    ) -> Subobject {
        while self.unit.types.is_aggregate(subobject.ty) && !self.initializes_whole(subobject.ty, expr) {
            let level = AggregateCursor { whole: subobject, next: 0 };
            let Some(first) = self.subobject_at(level) else { break };
            braces.levels.push(level);
            subobject = first;
        }
        subobject
    }

    fn initializes_whole(&self, ty: Ty, expr: ExprId) -> bool {
        let from = self.ty(expr);
        from.is_error()
            || from.is(ty) && self.unit.types.as_record(ty).is_some()
            || self.string_for(ty, expr).is_some()
    }

    /// The bytes of `expr`, if it is a string and `ty` an array of characters.
    fn string_for(&self, ty: Ty, expr: ExprId) -> Option<&[u8]> {
        let is_text = |ty| {
            self.unit
                .types
                .element(ty)
                .and_then(|it| self.unit.types.as_scalar(it))
                .is_some_and(|it| matches!(it, Scalar::Char | Scalar::UChar))
        };
        let ExprKind::Object(id) = self.unit[expr].kind else { return None };
        let object = &self.unit.objects[id];
        object
            .data
            .as_ref()
            .filter(|_| object.name.is_none() && is_text(ty) && is_text(object.ty))
            .map(|data| &data.bytes[..])
    }

    /// Whether `expr` is a string for the whole of an array whose braces have just opened.
    pub fn is_braced_string(&self, braces: &InitializerList, expr: ExprId) -> bool {
        matches!(braces.levels[..], [AggregateCursor { whole, next: 0 }] if self.string_for(whole.ty, expr).is_some())
    }

    /// Moves past the subobject that has just been initialised, after copying it over any range.
    pub fn end_item(
        &mut self,
        builder: &mut InitializerBuilder,
        braces: &mut InitializerList,
        subobject: Subobject,
        at: Location,
    ) {
        for (stride, copies) in braces.repeats.drain(..).rev().filter(|repeat| repeat.1 > 0) {
            let item = builder.stores.since(braces.item_start);
            self.repeated_values =
                self.repeated_values.saturating_add((item.len() as u64).saturating_mul(copies));
            if self.repeated_values > limits::REPEATED_VALUES {
                let message =
                    format!("ranges repeat more than the limit of {} values", limits::REPEATED_VALUES);
                return self.diagnostics.fatal(at, message);
            }
            let copy = |(offset, value): (u64, ExprId)| {
                (1..=copies).map(move |back| (offset.saturating_sub(back.saturating_mul(stride)), value))
            };
            item.into_iter().flat_map(copy).for_each(|store| builder.stores.push(store));
            builder.is_out_of_order = true;
        }
        braces.item_start = builder.stores.mark();
        if !subobject.ty.is_error() {
            braces.length = braces.length.max(braces.levels[0].next.saturating_add(1));
        }
        if let Some(level) = braces.levels.last_mut() {
            self.advance(level);
        }
    }

    /// Initialises a subobject with one expression.
    pub fn initialize_subobject(
        &mut self,
        builder: &mut InitializerBuilder,
        subobject: Subobject,
        expr: ExprId,
    ) {
        if let Some(bytes) = self.string_for(subobject.ty, expr).map(<[u8]>::to_vec) {
            return self.initialize_with_string(builder, subobject, &bytes, self.at(expr));
        }
        let value = match self.unit.types.kind(subobject.ty) {
            TypeKind::Error => return,
            TypeKind::Array(..) => {
                self.type_error(&[self.ty(expr)], self.at(expr), "an array's initialiser needs braces".into())
            }
            TypeKind::Atomic(scalar) => {
                self.coerce(expr, Ty::scalar(scalar), AssignmentContext::Initializing)
            }
            _ => self.coerce(expr, subobject.ty, AssignmentContext::Initializing),
        };
        builder.is_out_of_order |= subobject.offset < builder.end;
        builder.end = builder.end.max(subobject.offset + self.unit.types.size(subobject.ty));
        builder.stores.push((subobject.offset, value));
    }

    fn initialize_with_string(
        &mut self,
        builder: &mut InitializerBuilder,
        subobject: Subobject,
        bytes: &[u8],
        at: Location,
    ) {
        let TypeKind::Array(element, length) = self.unit.types.kind(subobject.ty) else { return };
        let length = length.unwrap_or(bytes.len() as u64);
        if length + 1 < bytes.len() as u64 {
            self.diagnostics.warning(Warning::ExcessInitializers, at, "the string is longer than the array");
        }
        self.remove_stores(builder, subobject);
        if subobject.is_object {
            builder.length = length;
        }
        for (offset, &byte) in (subobject.offset..subobject.offset + length).zip(bytes) {
            let value = self.constant(byte.into(), element, at);
            self.initialize_subobject(builder, Subobject { ty: element, offset, is_object: false }, value);
        }
    }

    /// The value of a scalar or a vector from the items in its braces.
    pub fn braced_value(&mut self, ty: Ty, items: &[ExprId], at: Location) -> ExprId {
        match (self.unit.types.as_vector(ty), items) {
            (Some(_), []) => self.constant(0, ty.unqualified(), at),
            (Some(_), _) => self.compose(ty, items, at),
            (None, []) => self.type_error(&[ty], at, "a scalar's initialiser cannot be empty".into()),
            (None, &[first, ref excess @ ..]) => {
                if let Some(&second) = excess.first() {
                    self.diagnostics.warning(
                        Warning::ExcessInitializers,
                        self.at(second),
                        format!("excess values in the initialiser of {}", self.show(ty)),
                    );
                }
                first
            }
        }
    }

    /// A vector from scalars and shorter vectors.
    pub fn compose(&mut self, ty: Ty, items: &[ExprId], at: Location) -> ExprId {
        let (scalar, width) = self.unit.types.as_numeric(ty).unwrap_or((Scalar::Int, 1));
        let mut count = 0;
        let convert = |&item: &ExprId| {
            let width = self.unit.types.as_numeric(self.ty(item)).map_or(1, |(_, width)| width);
            count += usize::from(width);
            let ty = self.unit.types.numeric(scalar, width);
            self.coerce(item, ty, AssignmentContext::Initializing)
        };
        let parts: Arguments = items.iter().map(convert).collect();
        match parts[..] {
            _ if self.any_in_error(&parts) => self.poison(at),
            _ if count != usize::from(width) => self
                .error(at, format!("{} needs {width} components, not {count}", self.show(ty.unqualified()))),
            [whole] => whole,
            _ => self.apply(Operation::Compose, &parts, ty.unqualified(), at),
        }
    }

    /// The finished initialiser of an object. An array without a length gets one.
    pub(super) fn finish_initializer(
        &mut self,
        id: ObjectId,
        builder: InitializerBuilder,
        at: Location,
    ) -> Initializer {
        let mut ty = self.unit.objects[id].ty;
        if let (TypeKind::Array(_, None), Some(element)) =
            (self.unit.types.kind(ty), self.unit.types.element(ty))
        {
            ty = self.sized_array_of(element, Some(builder.length), at);
            self.unit.objects[id].ty = ty;
        }
        let stores = builder.stores.since(0);
        let sizes = stores.iter().map(|store| self.unit.types.size(self.ty(store.1)));
        let covered = sizes.fold(0, u64::saturating_add);
        let is_partial = builder.is_out_of_order || covered < self.unit.types.size(ty);
        Initializer { stores, is_partial }
    }

    /// GNU's cast to a union from the type of one of its members.
    pub(super) fn cast_to_union(&mut self, value: ExprId, union: Ty, at: Location) -> ExprId {
        let mut builder = InitializerBuilder::new(union.unqualified());
        builder.stores.push((0, value));
        let literal = self.compound_literal(builder, at);
        self.value(literal)
    }

    /// `(type){...}`.
    pub fn compound_literal(&mut self, builder: InitializerBuilder, at: Location) -> ExprId {
        let ty = builder.whole.ty;
        let (space, storage) = match (self.function, ty.space) {
            (Some(_), None | Some(AddressSpace::Private)) => (AddressSpace::Private, Storage::Automatic),
            (None, None) if self.dialect.program_scope_variables => {
                (AddressSpace::Global, Storage::Static(Linkage::Internal))
            }
            (None, space) => (space.unwrap_or(AddressSpace::Constant), Storage::Static(Linkage::Internal)),
            _ => return self.error(at, "a compound literal in a function cannot have an address space"),
        };
        let ty = ty.in_space(space);
        let id = self.unit.objects.push(Object::unnamed(ty, at.span, storage));
        let kind = match self.define_variable(id, Some(builder), at) {
            Some(Stmt::Declare(_, Some(initializer))) => ExprKind::CompoundLiteral(id, initializer),
            _ => ExprKind::Object(id),
        };
        self.push(kind, self.unit.objects[id].ty, at)
    }
}
