//! Initialisers: which part of an object each value goes to, through designators and elided braces.

use oclair_ir::{AddressSpace, Linkage, Scalar};

use super::stores::Stores;
use super::{Arguments, Checker, Context};
use crate::limits;
use crate::token::{Location, Symbol};
use crate::tree::{ExprId, ExprKind, Initializer, Kind, Object, ObjectId, Primitive, Stmt, Storage, Ty};
use crate::warnings::Warning;

/// One step of a designation.
#[derive(Clone, Copy)]
pub enum Designator {
    Member(Symbol),
    /// An index, or GNU's range of them.
    Indices(ExprId, Option<ExprId>),
}

/// A part of the object being initialised.
#[derive(Clone, Copy)]
pub struct Part {
    pub ty: Ty,
    offset: u64,
    /// Whether it is the whole object.
    is_object: bool,
}

impl Part {
    /// Where values go that have no place. They are checked and dropped.
    const NOWHERE: Part = Part { ty: Ty::ERROR, offset: 0, is_object: false };
}

/// An aggregate, and which of its parts comes next.
#[derive(Clone, Copy)]
struct Level {
    whole: Part,
    next: u64,
}

/// The progress through one pair of braces.
pub struct Braces {
    /// The aggregate that the braces stand for, then those whose braces are elided.
    levels: Vec<Level>,
    /// For each range in the current designation: its stride, and how many more copies it asks for.
    repeats: Vec<(u64, u64)>,
    /// The mark of the stores before the current item.
    item_start: usize,
    /// How many elements the outermost array has so far.
    length: u64,
    has_excess: bool,
}

/// An initialiser while it is read.
pub struct Filling {
    pub whole: Part,
    stores: Stores,
    /// The end of the highest store.
    end: u64,
    /// Whether stores came out of order, and so may overlap.
    went_back: bool,
    /// The length of the whole, if it is an array that has none.
    length: u64,
}

impl Filling {
    pub fn new(ty: Ty) -> Self {
        Filling {
            whole: Part { ty, offset: 0, is_object: true },
            stores: Stores::default(),
            end: 0,
            went_back: false,
            length: 0,
        }
    }
}

impl Checker<'_> {
    /// Starts the braces of an array or a record.
    pub fn open_braces(&mut self, filling: &mut Filling, whole: Part) -> Braces {
        self.forget(filling, whole);
        let levels = vec![Level { whole, next: 0 }];
        Braces {
            levels,
            repeats: Vec::new(),
            item_start: filling.stores.mark(),
            length: 0,
            has_excess: false,
        }
    }

    pub fn close_braces(&mut self, filling: &mut Filling, braces: &Braces) {
        if braces.levels[0].whole.is_object {
            filling.length = filling.length.max(braces.length);
        }
    }

    /// Drops the stores into a part that is initialised again.
    fn forget(&mut self, filling: &mut Filling, part: Part) {
        if part.offset < filling.end {
            filling.stores.remove(part.offset..part.offset + self.unit.types.size(part.ty));
            filling.went_back = true;
        }
    }

    fn part_at(&self, Level { whole, next }: Level) -> Option<Part> {
        let (ty, offset) = match self.unit.types.kind(whole.ty) {
            Kind::Array(element, length) if length.is_none_or(|length| next < length) => {
                (element, next.saturating_mul(self.unit.types.size(element)).min(limits::TYPE_BYTES))
            }
            Kind::Record(record) => {
                let field = self.unit.types.record(record).fields.get(next as usize)?;
                // A flexible member takes values only if nothing follows its record.
                let has_room = self.unit.types.is_complete(field.ty) || whole.is_object;
                (has_room.then_some(field.ty)?, field.offset)
            }
            _ => return None,
        };
        Some(Part { ty, offset: whole.offset + offset, is_object: false })
    }

    fn advance(&self, level: &mut Level) {
        let is_union =
            matches!(self.unit.types.kind(level.whole.ty), Kind::Record(id) if self.unit.types.is_union(id));
        level.next = if is_union { u64::MAX } else { level.next.saturating_add(1) };
    }

    /// The part that the next value or pair of braces is for.
    pub fn next_part(&mut self, braces: &mut Braces, at: Location) -> Part {
        while let Some(&level) = braces.levels.last() {
            if let Some(part) = self.part_at(level) {
                return part;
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
        Part::NOWHERE
    }

    /// Moves to the part that a designation names.
    pub fn designate(&mut self, braces: &mut Braces, designators: &[Designator], at: Location) -> Part {
        let mut part = braces.levels[0].whole;
        let outermost = std::mem::take(&mut braces.levels)[0];
        for &designator in designators {
            let Some(inner) = self.follow(braces, part, designator, at) else {
                (braces.levels, braces.has_excess) = (vec![Level { next: u64::MAX, ..outermost }], true);
                return Part::NOWHERE;
            };
            part = inner;
        }
        part
    }

    fn follow(
        &mut self,
        braces: &mut Braces,
        mut whole: Part,
        designator: Designator,
        at: Location,
    ) -> Option<Part> {
        let steps = match (designator, self.unit.types.kind(whole.ty)) {
            (_, Kind::Error) => return None,
            (Designator::Member(name), Kind::Record(record)) => self
                .find_member(record, name)
                .map(|path| path.iter().rev().map(|step| step.1.into()).collect()),
            (Designator::Indices(first, last), Kind::Array(element, _)) => {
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
        let part = steps.and_then(|steps: Vec<u64>| {
            for next in steps {
                braces.levels.push(Level { whole, next });
                whole = self.part_at(Level { whole, next })?;
            }
            Some(whole)
        });
        if part.is_none() {
            self.diagnostics.error(at, format!("this designator names no part of {}", self.show(outer)));
        }
        part
    }

    /// Goes into `part` until a value fits, as if braces stood around it.
    pub fn elide_braces(&mut self, braces: &mut Braces, mut part: Part, expr: ExprId) -> Part {
        while self.unit.types.is_aggregate(part.ty) && !self.fills_whole(part.ty, expr) {
            let level = Level { whole: part, next: 0 };
            let Some(first) = self.part_at(level) else { break };
            braces.levels.push(level);
            part = first;
        }
        part
    }

    fn fills_whole(&self, ty: Ty, expr: ExprId) -> bool {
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
    pub fn is_braced_string(&self, braces: &Braces, expr: ExprId) -> bool {
        matches!(braces.levels[..], [Level { whole, next: 0 }] if self.string_for(whole.ty, expr).is_some())
    }

    /// Moves past the part that has just been filled, after copying it over any range.
    pub fn end_item(&mut self, filling: &mut Filling, braces: &mut Braces, part: Part, at: Location) {
        for (stride, copies) in braces.repeats.drain(..).rev().filter(|repeat| repeat.1 > 0) {
            let item = filling.stores.since(braces.item_start);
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
            item.into_iter().flat_map(copy).for_each(|store| filling.stores.push(store));
            filling.went_back = true;
        }
        braces.item_start = filling.stores.mark();
        if !part.ty.is_error() {
            braces.length = braces.length.max(braces.levels[0].next.saturating_add(1));
        }
        if let Some(level) = braces.levels.last_mut() {
            self.advance(level);
        }
    }

    /// Initialises a part with one expression.
    pub fn fill(&mut self, filling: &mut Filling, part: Part, expr: ExprId) {
        if let Some(bytes) = self.string_for(part.ty, expr).map(<[u8]>::to_vec) {
            return self.fill_string(filling, part, &bytes, self.at(expr));
        }
        let value = match self.unit.types.kind(part.ty) {
            Kind::Error => return,
            Kind::Array(..) => {
                self.type_error(&[self.ty(expr)], self.at(expr), "an array's initialiser needs braces".into())
            }
            Kind::Atomic(scalar) => self.coerce(expr, Ty::scalar(scalar), Context::Initializing),
            _ => self.coerce(expr, part.ty, Context::Initializing),
        };
        filling.went_back |= part.offset < filling.end;
        filling.end = filling.end.max(part.offset + self.unit.types.size(part.ty));
        filling.stores.push((part.offset, value));
    }

    fn fill_string(&mut self, filling: &mut Filling, part: Part, bytes: &[u8], at: Location) {
        let Kind::Array(element, length) = self.unit.types.kind(part.ty) else { return };
        let length = length.unwrap_or(bytes.len() as u64);
        if length + 1 < bytes.len() as u64 {
            self.diagnostics.warning(Warning::ExcessInitializers, at, "the string is longer than the array");
        }
        self.forget(filling, part);
        if part.is_object {
            filling.length = length;
        }
        for (offset, &byte) in (part.offset..part.offset + length).zip(bytes) {
            let value = self.constant(byte.into(), element, at);
            self.fill(filling, Part { ty: element, offset, is_object: false }, value);
        }
    }

    /// The value of a scalar or a vector from what stands in its braces.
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
            self.coerce(item, ty, Context::Initializing)
        };
        let parts: Arguments = items.iter().map(convert).collect();
        match parts[..] {
            _ if self.any_in_error(&parts) => self.poison(at),
            _ if count != usize::from(width) => self
                .error(at, format!("{} needs {width} components, not {count}", self.show(ty.unqualified()))),
            [whole] => whole,
            _ => self.apply(Primitive::Compose, &parts, ty.unqualified(), at),
        }
    }

    /// The finished initialiser of an object. An array without a length gets one.
    pub(super) fn finish_filling(&mut self, id: ObjectId, filling: Filling, at: Location) -> Initializer {
        let mut ty = self.unit.objects[id].ty;
        if let (Kind::Array(_, None), Some(element)) = (self.unit.types.kind(ty), self.unit.types.element(ty))
        {
            ty = self.sized_array_of(element, Some(filling.length), at);
            self.unit.objects[id].ty = ty;
        }
        let stores = filling.stores.since(0);
        let sizes = stores.iter().map(|store| self.unit.types.size(self.ty(store.1)));
        let covered = sizes.fold(0, u64::saturating_add);
        let is_partial = filling.went_back || covered < self.unit.types.size(ty);
        Initializer { stores, is_partial }
    }

    /// GNU's cast to a union from the type of one of its members.
    pub(super) fn union_holding(&mut self, value: ExprId, union: Ty, at: Location) -> ExprId {
        let mut filling = Filling::new(union.unqualified());
        filling.stores.push((0, value));
        let literal = self.compound_literal(filling, at);
        self.value(literal)
    }

    /// `(type){...}`.
    pub fn compound_literal(&mut self, filling: Filling, at: Location) -> ExprId {
        let ty = filling.whole.ty;
        let (space, storage) = match (self.function, ty.space) {
            (Some(_), None | Some(AddressSpace::Private)) => (AddressSpace::Private, Storage::Automatic),
            (None, None) if self.dialect.program_scope_variables => {
                (AddressSpace::Global, Storage::Static(Linkage::Internal))
            }
            (None, space) => (space.unwrap_or(AddressSpace::Constant), Storage::Static(Linkage::Internal)),
            _ => return self.error(at, "a compound literal in a function cannot have an address space"),
        };
        let ty = ty.in_space(space);
        let id = self.unit.objects.push(Object {
            name: None,
            ty,
            span: at.span,
            scope: None,
            storage,
            data: None,
        });
        let kind = match self.define_variable(id, Some(filling), at) {
            Some(Stmt::Declare(_, Some(initializer))) => ExprKind::Literal(id, initializer),
            _ => ExprKind::Object(id),
        };
        self.push(kind, self.unit.objects[id].ty, at)
    }
}
