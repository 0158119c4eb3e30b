//! Conversions: from places to values, as if by assignment, and by casts.

use oclair_ir::{AddressSpace, Comparison, Rounding, Scalar, UnaryOp};

use super::TypeChecker;
use crate::token::Location;
use crate::tree::{Expr, ExprId, ExprKind, Operation, Ty, TypeKind};
use crate::warnings::Warning;

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AssignmentContext {
    Assigning,
    Initializing,
    Passing,
    Returning,
}

impl AssignmentContext {
    fn describe(self, from: &str, to: &str) -> String {
        match self {
            Self::Assigning => format!("assigning {from} to {to}"),
            Self::Initializing => format!("initialising {to} with {from}"),
            Self::Passing => format!("passing {from} as {to}"),
            Self::Returning => format!("returning {from} as {to}"),
        }
    }
}

/// The rank of an implicit conversion, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ConversionRank {
    Exact,
    /// A pointer gains qualifiers or becomes generic.
    Qualified,
    Promoted,
    Converted,
    Splatted,
    /// Allowed with this warning.
    AllowedWithWarning(Warning, &'static str),
    Invalid(&'static str),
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

impl TypeChecker<'_> {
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
            (None, ExprKind::Dereference(pointer)) if ty.is(Ty::VOID) => self.convert_to_void(pointer, at),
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
    fn convert_to_void(&mut self, value: ExprId, at: Location) -> ExprId {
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
            (TypeKind::Error, _) | (_, TypeKind::Error) => self.poison(at),
            (_, TypeKind::Void) => self.convert_to_void(value, at),
            (TypeKind::Numeric(_, 1), TypeKind::Numeric(scalar, width @ 2..)) => {
                let element = self.convert(value, Ty::scalar(scalar));
                self.apply(Operation::Swizzle((0..width).map(|_| 0).collect()), &[element], to, at)
            }
            (_, TypeKind::Numeric(Scalar::Bool, _)) => self.nonzero(value),
            (TypeKind::Numeric(..), TypeKind::Numeric(scalar, _)) => self.conversion_node(value, scalar, to),
            (_, TypeKind::Pointer(_) | TypeKind::Event) if self.literal_bits(value) == Some(0) => {
                self.constant(0, to, at)
            }
            (TypeKind::Pointer(_), TypeKind::Numeric(..)) => {
                let address = self.conversion_node(value, Scalar::ULong, Ty::ULONG);
                self.convert(address, to)
            }
            (TypeKind::Numeric(..), TypeKind::Pointer(_)) => {
                let address = self.convert(value, Ty::ULONG);
                self.conversion_node(address, Scalar::ULong, to)
            }
            (TypeKind::Numeric(..), TypeKind::Sampler) => {
                let bits = self.convert(value, Ty::UINT);
                self.apply(Operation::Retype, &[bits], to, at)
            }
            _ => self.apply(Operation::Retype, &[value], to, at),
        }
    }

    fn conversion_node(&mut self, value: ExprId, scalar: Scalar, to: Ty) -> ExprId {
        self.apply(Operation::Convert(Rounding::of_cast_to(scalar), false), &[value], to, self.at(value))
    }

    /// A `bool` for each component of a number or a pointer.
    pub(super) fn nonzero(&mut self, value: ExprId) -> ExprId {
        let (ty, at) = (self.ty(value), self.at(value));
        if let ExprKind::Apply(Operation::Convert(..), operands) = self.unit[value].kind
            && self.ty(self.unit[operands][0]).is(Ty::BOOL)
        {
            return self.unit[operands][0];
        }
        if ty.is(Ty::BOOL) {
            return value;
        }
        let zero = self.constant(0, ty, at);
        self.compare(Comparison::Ne, value, zero, at)
    }

    /// Compares two values of one type, giving a `bool` for each component.
    pub(super) fn compare(
        &mut self,
        comparison: Comparison,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> ExprId {
        let width = self.unit.types.as_numeric(self.ty(left)).map_or(1, |(_, width)| width);
        let ty = self.unit.types.numeric(Scalar::Bool, width);
        self.apply(Operation::Compare(comparison), &[left, right], ty, at)
    }

    /// Whether C can test a value of this type for zero.
    pub(super) fn is_scalar_type(&self, ty: Ty) -> bool {
        matches!(self.unit.types.kind(ty), TypeKind::Numeric(_, 1) | TypeKind::Pointer(_))
    }

    /// The `bool` that a statement or an operator tests.
    pub fn condition(&mut self, expr: ExprId) -> ExprId {
        let value = self.value(expr);
        let ty = self.ty(value);
        if !self.is_scalar_type(ty) {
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

    pub(super) fn conversion_rank(&self, value: ExprId, to: Ty) -> ConversionRank {
        let (types, from) = (&self.unit.types, self.ty(value));
        match (types.kind(from), types.kind(to)) {
            (TypeKind::Error, _) | (_, TypeKind::Error) => ConversionRank::Exact,
            (TypeKind::Void | TypeKind::Atomic(_), _) => ConversionRank::Invalid("incompatible types"),
            _ if from.is(to) => ConversionRank::Exact,
            (TypeKind::Numeric(Scalar::Float, 1), TypeKind::Numeric(Scalar::Double, 1)) => {
                ConversionRank::Promoted
            }
            (TypeKind::Numeric(from, 1), TypeKind::Numeric(to, 1)) if promoted(from) == to => {
                ConversionRank::Promoted
            }
            (TypeKind::Numeric(_, 1), TypeKind::Numeric(_, 1))
            | (TypeKind::Pointer(_), TypeKind::Numeric(Scalar::Bool, 1)) => ConversionRank::Converted,
            (TypeKind::Numeric(_, 1), TypeKind::Numeric(..)) => ConversionRank::Splatted,
            (TypeKind::Numeric(..), TypeKind::Numeric(_, 2..)) => {
                ConversionRank::Invalid("vectors never convert implicitly")
            }
            (_, TypeKind::Pointer(_)) | (TypeKind::Numeric(..), TypeKind::Event) if self.is_null(value) => {
                ConversionRank::Converted
            }
            (TypeKind::Pointer(from), TypeKind::Pointer(to)) => self.pointer_conversion_rank(from, to),
            (TypeKind::Numeric(from, 1), TypeKind::Sampler) if from.is_integer() => ConversionRank::Converted,
            _ => ConversionRank::Invalid("incompatible types"),
        }
    }

    fn pointer_conversion_rank(&self, from: Ty, to: Ty) -> ConversionRank {
        let types = &self.unit.types;
        if !encloses(to.space(), from.space()) || self.changes_inner_space(from, to) {
            return ConversionRank::Invalid("the pointer would change its address space");
        }
        let involves_void = from.is(Ty::VOID) || to.is(Ty::VOID);
        if !involves_void && !types.compatible(from, to) {
            let unsigned = |ty| types.as_scalar(ty).filter(|it| it.is_integer()).map(Scalar::to_unsigned);
            let only_sign = unsigned(from).is_some() && unsigned(from) == unsigned(to);
            return if only_sign {
                ConversionRank::AllowedWithWarning(Warning::PointerSign, "the pointees differ in sign")
            } else {
                ConversionRank::AllowedWithWarning(
                    Warning::IncompatiblePointerTypes,
                    "incompatible pointer types",
                )
            };
        }
        if !to.qualifiers.has(from.qualifiers.access()) {
            return ConversionRank::AllowedWithWarning(
                Warning::IncompatiblePointerTypesDiscardsQualifiers,
                "qualifiers are discarded",
            );
        }
        if from.is(to) { ConversionRank::Qualified } else { ConversionRank::Converted }
    }

    fn changes_inner_space(&self, from: Ty, to: Ty) -> bool {
        match (self.unit.types.pointee(from), self.unit.types.pointee(to)) {
            (Some(from), Some(to)) => from.space != to.space || self.changes_inner_space(from, to),
            _ => false,
        }
    }

    /// Converts as if by assignment.
    pub fn coerce(&mut self, expr: ExprId, to: Ty, context: AssignmentContext) -> ExprId {
        let value = self.value(expr);
        let (from, at) = (self.ty(value), self.at(expr));
        let describe = |this: &Self, why| {
            format!("{}: {why}", context.describe(&this.show(from), &this.show(to.unqualified())))
        };
        match self.conversion_rank(value, to) {
            ConversionRank::Converted
                if context == AssignmentContext::Assigning && self.unit.types.kind(to) == TypeKind::Event =>
            {
                return self.error(at, describe(self, "only an initialiser or an argument can be 0"));
            }
            ConversionRank::Invalid(why) => return self.error(at, describe(self, why)),
            ConversionRank::AllowedWithWarning(kind, why) => {
                _ = self.diagnostics.warning(kind, at, describe(self, why))
            }
            _ => {}
        }
        self.convert_with_masks(value, to)
    }

    /// Converts, except that `true` fills a vector with -1.
    fn convert_with_masks(&mut self, mut value: ExprId, to: Ty) -> ExprId {
        if self.ty(value).is(Ty::BOOL) && self.unit.types.as_vector(to).is_some() {
            let one = self.convert(value, Ty::INT);
            value = self.apply(Operation::Unary(UnaryOp::Neg), &[one], Ty::INT, self.at(value));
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
            (_, TypeKind::Void) => true,
            (TypeKind::Pointer(a), TypeKind::Pointer(b)) if !overlap(a, b) && !self.is_null(value) => {
                let message = format!(
                    "casting {} to {} changes the pointer's address space",
                    self.show(from),
                    self.show(to.unqualified())
                );
                return self.error(at, message);
            }
            (TypeKind::Pointer(_), TypeKind::Pointer(_)) => true,
            (_, TypeKind::Record(record))
                if types.is_union(record)
                    && !from.is(to)
                    && types.record(record).fields.iter().any(|field| field.ty.is(from)) =>
            {
                return self.cast_to_union(value, to, at);
            }
            (TypeKind::Pointer(_), TypeKind::Numeric(scalar, 1))
            | (TypeKind::Numeric(scalar, 1), TypeKind::Pointer(_)) => !scalar.is_float(),
            _ => !matches!(self.conversion_rank(value, to), ConversionRank::Invalid(_)),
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
        self.set_span(converted, at)
    }

    /// Gives a constant or a conversion the span of `at`. An access or an operation keeps its own.
    pub fn set_span(&mut self, expr: ExprId, at: Location) -> ExprId {
        let node = &mut self.unit.exprs[expr];
        if matches!(
            node.kind,
            ExprKind::Constant(_) | ExprKind::Apply(Operation::Convert(..) | Operation::Retype, _)
        ) {
            node.span = at.span;
        }
        expr
    }

    /// The bytes of a value as another type of the same size.
    pub(super) fn reinterpret(&mut self, value: ExprId, to: Ty, at: Location) -> ExprId {
        let (types, from) = (&self.unit.types, self.ty(value));
        let has_bits =
            |ty| matches!(types.kind(ty), TypeKind::Numeric(..) | TypeKind::Pointer(_)) && !ty.is(Ty::BOOL);
        if !has_bits(from) || !has_bits(to) || types.size(from) != types.size(to) {
            let message = format!("cannot reinterpret {} as {}", self.show(from), self.show(to));
            return self.type_error(&[from, to], at, message);
        }
        let [source, target] =
            [from, to].map(|ty| if types.pointee(ty).is_some() { Ty::ULONG } else { ty.unqualified() });
        let value = self.convert(value, source);
        let bits =
            if source.is(target) { value } else { self.apply(Operation::Bitcast, &[value], target, at) };
        self.convert(bits, to)
    }
}
