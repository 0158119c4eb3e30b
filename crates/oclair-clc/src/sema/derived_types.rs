//! Types that are made from others: qualified ones, pointers, arrays and vectors.

use oclair_ir::{AddressSpace, Scalar};

use super::TypeChecker;
use crate::limits;
use crate::token::Location;
use crate::tree::{ExprId, Qualifiers, Ty, TypeKind};

impl TypeChecker<'_> {
    /// Reports a type that cannot be made.
    pub fn bad_type(&mut self, at: Location, message: impl Into<String>) -> Ty {
        self.diagnostics.error(at, message);
        Ty::ERROR
    }

    pub(super) fn is_too_deep(&mut self, ty: Ty, at: Location) -> bool {
        let is_too_deep = self.unit.types.depth(ty) >= limits::TYPE_DEPTH;
        if is_too_deep {
            self.diagnostics.fatal(at, format!("types nest more than {} deep", limits::TYPE_DEPTH));
        }
        is_too_deep
    }

    /// Adds qualifiers and an address space that are written beside a type.
    pub fn qualify(
        &mut self,
        ty: Ty,
        qualifiers: Qualifiers,
        space: Option<AddressSpace>,
        at: Location,
    ) -> Ty {
        if ty.is_error() {
            return ty;
        }
        if ty.space.zip(space).is_some_and(|(old, new)| old != new) {
            return self.bad_type(at, "a type can have only one address space");
        }
        if qualifiers.has(Qualifiers::RESTRICT)
            && self.unit.types.pointee(self.unit.types.innermost(ty)).is_none()
        {
            return self.bad_type(at, format!("`restrict` needs a pointer, not {}", self.show(ty)));
        }
        Ty { space: ty.space.or(space), ..ty.with(qualifiers) }
    }

    pub fn pointer_to(&mut self, pointee: Ty, at: Location) -> Ty {
        match self.unit.types.kind(pointee) {
            TypeKind::Function(_) => self.bad_type(at, "OpenCL C has no pointers to functions"),
            TypeKind::Image(..) | TypeKind::Sampler => {
                self.bad_type(at, format!("there are no pointers to {}", self.show(pointee)))
            }
            _ if pointee.is_error() || self.is_too_deep(pointee, at) => Ty::ERROR,
            _ => self.unit.types.pointer(pointee.in_space(pointee.space.unwrap_or(self.default_space()))),
        }
    }

    pub fn array_of(&mut self, element: Ty, length: Option<ExprId>, at: Location) -> Ty {
        let length = match length.map(|length| self.array_length(length)) {
            Some(None) => return Ty::ERROR,
            length => length.flatten(),
        };
        self.sized_array_of(element, length, at)
    }

    pub(super) fn sized_array_of(&mut self, element: Ty, length: Option<u64>, at: Location) -> Ty {
        let types = &self.unit.types;
        if !types.is_complete(element)
            || matches!(types.kind(element), TypeKind::Image(..) | TypeKind::Sampler)
        {
            return self.bad_type(at, format!("there are no arrays of {}", self.show(element)));
        }
        if types.size(element).max(1).saturating_mul(length.unwrap_or(0)) > limits::TYPE_BYTES {
            return self.bad_type(at, "this array is too large");
        }
        if element.is_error() || self.is_too_deep(element, at) {
            Ty::ERROR
        } else {
            self.unit.types.array(element, length)
        }
    }

    fn array_length(&mut self, expr: ExprId) -> Option<u64> {
        let value = self.value(expr);
        let ty = self.ty(value);
        let problem = match self.unit.evaluate_integer(value).map(u64::try_from) {
            Some(Ok(length)) => return Some(length),
            Some(Err(_)) => "an array's length cannot be negative",
            None if self.unit.types.as_integer(ty).is_some() => "OpenCL C has no variable length arrays",
            None => "an array's length must be an integer",
        };
        self.type_error(&[ty], self.at(expr), problem.into());
        None
    }

    /// `ext_vector_type`.
    pub fn vector_of(&mut self, element: Ty, width: u64, at: Location) -> Ty {
        match (self.unit.types.as_scalar(element), width) {
            _ if element.is_error() => element,
            (None | Some(Scalar::Bool), _) => {
                self.bad_type(at, format!("there are no vectors of {}", self.show(element)))
            }
            (Some(scalar), 2..=4 | 8 | 16) => {
                self.unit.types.numeric(scalar, width as u8).as_subobject_of(element)
            }
            _ => self.bad_type(at, "a vector has 2, 3, 4, 8 or 16 components"),
        }
    }
}
