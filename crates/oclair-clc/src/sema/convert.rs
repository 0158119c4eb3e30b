//! Conversions: from places to values, as if by assignment, and by casts.

use oclair_ir::{AddressSpace, Comparison, Scalar, UnaryOp};

use super::Checker;
use crate::token::Location;
use crate::tree::{Expr, ExprId, ExprKind, Kind, Primitive, Ty, implicit_rounding};
use crate::warnings::Warning;

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Assigning,
    Initializing,
    Passing,
    Returning,
}

impl Context {
    fn describe(self, from: &str, to: &str) -> String {
        match self {
            Self::Assigning => format!("assigning {from} to {to}"),
            Self::Initializing => format!("initialising {to} with {from}"),
            Self::Passing => format!("passing {from} as {to}"),
            Self::Returning => format!("returning {from} as {to}"),
        }
    }
}

/// How well a value fits where a type is expected, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Exact,
    /// A pointer gains qualifiers or becomes generic.
    Qualified,
    Promoted,
    Converted,
    Splatted,
    /// Allowed with this warning.
    Doubtful(Warning, &'static str),
    Wrong(&'static str),
}

/// Whether every pointer into `inner` is also one into `outer`.
pub(super) fn encloses(outer: AddressSpace, inner: AddressSpace) -> bool {
    outer == inner || outer == AddressSpace::Generic && inner != AddressSpace::Constant
}

/// Whether a pointer into one space can also be one into the other.
pub(super) fn overlap(a: Ty, b: Ty) -> bool {
    encloses(a.space(), b.space()) || encloses(b.space(), a.space())
}

/// C's integer promotion.
pub(super) fn promoted(scalar: Scalar) -> Scalar {
    if !scalar.is_float() && scalar.bytes() < 4 { Scalar::Int } else { scalar }
}

impl Checker<'_> {
    /// Loads a place, or lets an array decay. Anything else is a value already.
    pub fn value(&mut self, expr: ExprId) -> ExprId {
        let Expr { kind, ty, .. } = self.unit[expr];
        if !kind.is_place() {
            return expr;
        }
        let at = self.at(expr);
        match (self.unit.types.element(ty), kind) {
            (Some(element), _) => {
                let pointer = self.unit.types.pointer(element);
                self.push(ExprKind::Decay(expr), pointer, at)
            }
            (None, ExprKind::Dereference(pointer)) if ty.is(Ty::VOID) => self.discarded(pointer, at),
            _ if !self.unit.types.is_complete(ty) => {
                self.error(at, format!("{} is an incomplete type", self.show(ty)))
            }
            _ if self.is_forbidden_half(ty) => {
                self.error(at, "loading a `half` needs `cl_khr_fp16`; use `vload_half`")
            }
            _ => self.push(ExprKind::Load(expr), ty.unqualified(), at),
        }
    }

    pub(super) fn is_forbidden_half(&self, ty: Ty) -> bool {
        !self.half_enabled && ty.is(Ty::scalar(Scalar::Half))
    }

    /// Evaluates a value and gives `void`.
    fn discarded(&mut self, value: ExprId, at: Location) -> ExprId {
        let nothing = self.constant(0, Ty::VOID, at);
        let items = self.unit.list(&[value, nothing]);
        self.push(ExprKind::Sequence(items), Ty::VOID, at)
    }

    /// Whether a value is 0 or `(void *)0`.
    pub(super) fn is_null(&self, value: ExprId) -> bool {
        let ty = self.ty(value);
        let is_void_pointer = self
            .unit
            .types
            .pointee(ty)
            .is_some_and(|pointee| pointee.is(Ty::VOID) && pointee.space() == self.default_space());
        self.literal_bits(value) == Some(0) && (is_void_pointer || self.unit.types.as_integer(ty).is_some())
    }

    /// Converts a value, where that is known to be allowed.
    pub(super) fn convert(&mut self, value: ExprId, to: Ty) -> ExprId {
        let (from, to, at) = (self.ty(value), to.unqualified(), self.at(value));
        if from.is(to) {
            return value;
        }
        match (self.unit.types.kind(from), self.unit.types.kind(to)) {
            (Kind::Error, _) | (_, Kind::Error) => self.poison(at),
            (_, Kind::Void) => self.discarded(value, at),
            (Kind::Numeric(_, 1), Kind::Numeric(scalar, width @ 2..)) => {
                let element = self.convert(value, Ty::scalar(scalar));
                self.apply(Primitive::Swizzle((0..width).map(|_| 0).collect()), &[element], to, at)
            }
            (_, Kind::Numeric(Scalar::Bool, _)) => self.nonzero(value),
            (Kind::Numeric(..), Kind::Numeric(scalar, _)) => self.conversion(value, scalar, to),
            (_, Kind::Pointer(_) | Kind::Event) if self.literal_bits(value) == Some(0) => {
                self.constant(0, to, at)
            }
            (Kind::Pointer(_), Kind::Numeric(..)) => {
                let address = self.conversion(value, Scalar::ULong, Ty::ULONG);
                self.convert(address, to)
            }
            (Kind::Numeric(..), Kind::Pointer(_)) => {
                let address = self.convert(value, Ty::ULONG);
                self.conversion(address, Scalar::ULong, to)
            }
            (Kind::Numeric(..), Kind::Sampler) => {
                let bits = self.convert(value, Ty::UINT);
                self.apply(Primitive::Retype, &[bits], to, at)
            }
            _ => self.apply(Primitive::Retype, &[value], to, at),
        }
    }

    fn conversion(&mut self, value: ExprId, scalar: Scalar, to: Ty) -> ExprId {
        self.apply(Primitive::Convert(implicit_rounding(scalar), false), &[value], to, self.at(value))
    }

    /// A `bool` for each component of a number or a pointer.
    pub(super) fn nonzero(&mut self, value: ExprId) -> ExprId {
        let (ty, at) = (self.ty(value), self.at(value));
        if let ExprKind::Apply(Primitive::Convert(..), operands) = self.unit[value].kind
            && self.ty(self.unit[operands][0]).is(Ty::BOOL)
        {
            return self.unit[operands][0];
        }
        if ty.is(Ty::BOOL) {
            return value;
        }
        let zero = self.constant(0, ty, at);
        self.truths(Comparison::Ne, value, zero, at)
    }

    /// Compares two values of one type, giving a `bool` for each component.
    pub(super) fn truths(
        &mut self,
        comparison: Comparison,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> ExprId {
        let width = self.unit.types.as_numeric(self.ty(left)).map_or(1, |(_, width)| width);
        let ty = self.unit.types.numeric(Scalar::Bool, width);
        self.apply(Primitive::Compare(comparison), &[left, right], ty, at)
    }

    /// Whether C can test a value of this type for zero.
    pub(super) fn is_testable(&self, ty: Ty) -> bool {
        matches!(self.unit.types.kind(ty), Kind::Numeric(_, 1) | Kind::Pointer(_))
    }

    /// The `bool` that a statement or an operator tests.
    pub fn condition(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        let ty = self.ty(value);
        if !self.is_testable(ty) {
            let message = format!("a condition must be a scalar, not {}", self.show(ty));
            return self.type_error(&[ty], self.at(expr), message);
        }
        self.nonzero(value)
    }

    /// Applies the integer promotions to a scalar value.
    pub fn promote(&mut self, value: ExprId) -> ExprId {
        match self.unit.types.as_scalar(self.ty(value)) {
            Some(scalar) => self.convert(value, Ty::scalar(promoted(scalar))),
            None => value,
        }
    }

    pub(super) fn fit(&self, value: ExprId, to: Ty) -> Fit {
        let (types, from) = (&self.unit.types, self.ty(value));
        match (types.kind(from), types.kind(to)) {
            (Kind::Error, _) | (_, Kind::Error) => Fit::Exact,
            (Kind::Void | Kind::Atomic(_), _) => Fit::Wrong("incompatible types"),
            _ if from.is(to) => Fit::Exact,
            (Kind::Numeric(Scalar::Float, 1), Kind::Numeric(Scalar::Double, 1)) => Fit::Promoted,
            (Kind::Numeric(from, 1), Kind::Numeric(to, 1)) if promoted(from) == to => Fit::Promoted,
            (Kind::Numeric(_, 1), Kind::Numeric(_, 1))
            | (Kind::Pointer(_), Kind::Numeric(Scalar::Bool, 1)) => Fit::Converted,
            (Kind::Numeric(_, 1), Kind::Numeric(..)) => Fit::Splatted,
            (Kind::Numeric(..), Kind::Numeric(_, 2..)) => Fit::Wrong("vectors never convert implicitly"),
            (_, Kind::Pointer(_)) | (Kind::Numeric(..), Kind::Event) if self.is_null(value) => Fit::Converted,
            (Kind::Pointer(from), Kind::Pointer(to)) => self.pointee_fit(from, to),
            (Kind::Numeric(from, 1), Kind::Sampler) if from.is_integer() => Fit::Converted,
            _ => Fit::Wrong("incompatible types"),
        }
    }

    fn pointee_fit(&self, from: Ty, to: Ty) -> Fit {
        let types = &self.unit.types;
        if !encloses(to.space(), from.space()) || self.changes_inner_space(from, to) {
            return Fit::Wrong("the pointer would change its address space");
        }
        let involves_void = from.is(Ty::VOID) || to.is(Ty::VOID);
        if !involves_void && !types.compatible(from, to) {
            let unsigned = |ty| types.as_scalar(ty).filter(|it| it.is_integer()).map(Scalar::to_unsigned);
            let only_sign = unsigned(from).is_some() && unsigned(from) == unsigned(to);
            return if only_sign {
                Fit::Doubtful(Warning::PointerSign, "the pointees differ in sign")
            } else {
                Fit::Doubtful(Warning::IncompatiblePointerTypes, "incompatible pointer types")
            };
        }
        if !to.qualifiers.has(from.qualifiers.access()) {
            return Fit::Doubtful(
                Warning::IncompatiblePointerTypesDiscardsQualifiers,
                "qualifiers are discarded",
            );
        }
        if from.is(to) { Fit::Qualified } else { Fit::Converted }
    }

    fn changes_inner_space(&self, from: Ty, to: Ty) -> bool {
        match (self.unit.types.pointee(from), self.unit.types.pointee(to)) {
            (Some(from), Some(to)) => from.space != to.space || self.changes_inner_space(from, to),
            _ => false,
        }
    }

    /// Converts as if by assignment.
    pub fn coerce(&mut self, expr: ExprId, to: Ty, context: Context) -> ExprId {
        let value = self.value(expr);
        let (from, at) = (self.ty(value), self.at(expr));
        let describe = |this: &Self, why| {
            format!("{}: {why}", context.describe(&this.show(from), &this.show(to.unqualified())))
        };
        match self.fit(value, to) {
            Fit::Converted if context == Context::Assigning && self.unit.types.kind(to) == Kind::Event => {
                return self.error(at, describe(self, "only an initialiser or an argument can be 0"));
            }
            Fit::Wrong(why) => return self.error(at, describe(self, why)),
            Fit::Doubtful(kind, why) => _ = self.diagnostics.warning(kind, at, describe(self, why)),
            _ => {}
        }
        self.convert_with_masks(value, to)
    }

    /// Converts, except that `true` fills a vector with -1.
    fn convert_with_masks(&mut self, mut value: ExprId, to: Ty) -> ExprId {
        if self.ty(value).is(Ty::BOOL) && self.unit.types.as_vector(to).is_some() {
            let one = self.convert(value, Ty::INT);
            value = self.apply(Primitive::Unary(UnaryOp::Neg), &[one], Ty::INT, self.at(value));
        }
        self.convert(value, to)
    }

    pub fn cast(&mut self, to: Ty, expr: ExprId, at: Location) -> ExprId {
        // `(void)x` only silences a warning, and reads nothing.
        if to.is(Ty::VOID)
            && !self.ty(expr).is_volatile()
            && matches!(self.unit[expr].kind, ExprKind::Object(_))
        {
            return self.constant(0, Ty::VOID, at);
        }
        let value = self.value(expr);
        let (types, from) = (&self.unit.types, self.ty(value));
        let allowed = match (types.kind(from), types.kind(to)) {
            (_, Kind::Void) => true,
            (Kind::Pointer(a), Kind::Pointer(b)) if !overlap(a, b) && !self.is_null(value) => {
                let message = format!(
                    "casting {} to {} changes the pointer's address space",
                    self.show(from),
                    self.show(to.unqualified())
                );
                return self.error(at, message);
            }
            (Kind::Pointer(_), Kind::Pointer(_)) => true,
            (_, Kind::Record(record))
                if types.is_union(record)
                    && !from.is(to)
                    && types.record(record).fields.iter().any(|field| field.ty.is(from)) =>
            {
                return self.union_holding(value, to, at);
            }
            (Kind::Pointer(_), Kind::Numeric(scalar, 1)) | (Kind::Numeric(scalar, 1), Kind::Pointer(_)) => {
                !scalar.is_float()
            }
            _ => !matches!(self.fit(value, to), Fit::Wrong(_)),
        };
        if !allowed {
            let are_vectors = types.as_vector(from).and(types.as_vector(to)).is_some();
            let hint = if are_vectors { "; use a `convert_` or `as_` function" } else { "" };
            return self.error(
                at,
                format!("cannot cast {} to {}{hint}", self.show(from), self.show(to.unqualified())),
            );
        }
        if self.is_forbidden_half(to) {
            return self.error(at, "casting to `half` needs `cl_khr_fp16`");
        }
        let converted = self.convert_with_masks(value, to);
        self.widen(converted, at)
    }

    /// The same expression, known to stand at `at`. An access or an operation keeps its own place.
    pub fn widen(&mut self, expr: ExprId, at: Location) -> ExprId {
        let node = &mut self.unit.exprs[expr];
        if matches!(
            node.kind,
            ExprKind::Constant(_) | ExprKind::Apply(Primitive::Convert(..) | Primitive::Retype, _)
        ) {
            node.span = at.span;
        }
        expr
    }

    /// The bytes of a value as another type of the same size.
    pub(super) fn reinterpret(&mut self, value: ExprId, to: Ty, at: Location) -> ExprId {
        let (types, from) = (&self.unit.types, self.ty(value));
        let has_bits =
            |ty| matches!(types.kind(ty), Kind::Numeric(..) | Kind::Pointer(_)) && !ty.is(Ty::BOOL);
        if !has_bits(from) || !has_bits(to) || types.size(from) != types.size(to) {
            let message = format!("cannot reinterpret {} as {}", self.show(from), self.show(to));
            return self.type_error(&[from, to], at, message);
        }
        let [source, target] =
            [from, to].map(|ty| if types.pointee(ty).is_some() { Ty::ULONG } else { ty.unqualified() });
        let value = self.convert(value, source);
        let bits =
            if source.is(target) { value } else { self.apply(Primitive::Bitcast, &[value], target, at) };
        self.convert(bits, to)
    }
}
