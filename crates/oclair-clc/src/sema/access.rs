//! Naming parts of objects: `*`, `&`, `[]`, members and swizzles; and `sizeof` and the like.

use oclair_ir::{AddressSpace, RecordId, Scalar};
use smallvec::SmallVec;

use super::TypeChecker;
use crate::Version;
use crate::token::{Location, Symbol};
use crate::tree::{Expr, ExprId, ExprKind, Operation, SwizzleMask, Ty, TypeKind};
use crate::warnings::Warning;

impl TypeChecker<'_> {
    /// Whether an expression names an object, rather than a value or a part of one.
    pub(super) fn is_lvalue(&self, mut expr: ExprId) -> bool {
        loop {
            expr = match self.unit[expr].kind {
                ExprKind::Member(whole, ..)
                | ExprKind::Components(whole, _)
                | ExprKind::Element(whole, _) => whole,
                kind => return kind.is_place(),
            }
        }
    }

    pub fn dereference(&mut self, pointer: ExprId, at: Location) -> ExprId {
        let pointer = self.value(pointer);
        let ty = self.ty(pointer);
        match self.unit.types.pointee(ty) {
            Some(pointee) if pointee.is_error() => self.poison(at),
            Some(pointee) => self.push(ExprKind::Dereference(pointer), pointee, at),
            None => self.type_error(&[ty], at, format!("{} is not a pointer", self.show(ty))),
        }
    }

    pub fn address_of(&mut self, place: ExprId, at: Location) -> ExprId {
        let Expr { kind, ty, .. } = self.unit[place];
        match (kind, self.unit.types.kind(ty)) {
            (_, TypeKind::Error) => self.poison(at),
            (ExprKind::Components(..) | ExprKind::Element(..), _) => {
                self.error(at, "a vector's component has no address")
            }
            (_, TypeKind::Image(..) | TypeKind::Sampler) => {
                self.error(at, format!("{} has no address", self.show(ty)))
            }
            _ if !self.is_lvalue(place) => {
                self.error(at, format!("cannot take the address of a value of type {}", self.show(ty)))
            }
            _ => {
                let pointer = self.unit.types.pointer(ty);
                self.push(ExprKind::AddressOf(place), pointer, at)
            }
        }
    }

    pub fn subscript(&mut self, base: ExprId, index: ExprId, at: Location) -> ExprId {
        let mut index = self.value(index);
        let vector = self.unit.types.as_vector(self.ty(base));
        let mut base = if vector.is_some() { base } else { self.value(base) };
        if self.unit.types.pointee(self.ty(index)).is_some() && vector.is_none() {
            (base, index) = (index, base);
        }
        let types = [self.ty(base), self.ty(index)];
        if vector.is_none() && self.unit.types.pointee(types[0]).is_none() {
            return self.type_error(
                &types,
                at,
                format!("{} is not an array, a pointer or a vector", self.show(types[0])),
            );
        }
        if self.unit.types.as_integer(types[1]).is_none() {
            return self.type_error(
                &types,
                self.at(index),
                format!("an index must be an integer, not {}", self.show(types[1])),
            );
        }
        match vector {
            Some((scalar, width)) => self.element(base, scalar, width, index, at),
            None => {
                let pointer = self.offset(base, index, false, at);
                self.dereference(pointer, at)
            }
        }
    }

    fn element(&mut self, vector: ExprId, scalar: Scalar, width: u8, index: ExprId, at: Location) -> ExprId {
        if let Some(known) = self.literal_bits(index).filter(|&known| known < width.into()) {
            return self.components(vector, scalar, [known as u8].into_iter().collect(), at);
        }
        let is_swizzle = matches!(self.unit[vector].kind, ExprKind::Components(..));
        let vector = if is_swizzle { self.value(vector) } else { vector };
        let index = self.promote(index);
        self.push(ExprKind::Element(vector, index), Ty::scalar(scalar).as_subobject_of(self.ty(vector)), at)
    }

    /// `base.name`.
    pub fn member(&mut self, base: ExprId, name: Symbol, at: Location) -> ExprId {
        let (ty, text) = (self.ty(base), &self.symbols[name]);
        match self.unit.types.kind(ty) {
            TypeKind::Record(record) if self.unit.types.is_complete(ty) => match self
                .find_member(record, name)
            {
                Some(path) => path.into_iter().rev().fold(base, |base, (record, index)| {
                    let field = self.unit.types.record(record).fields[index as usize].ty;
                    self.push(ExprKind::Member(base, record, index), field.as_subobject_of(self.ty(base)), at)
                }),
                None => self.error(at, format!("{} has no member `{text}`", self.show(ty.unqualified()))),
            },
            TypeKind::Record(_) => {
                self.error(at, format!("{} is an incomplete type", self.show(ty.unqualified())))
            }
            TypeKind::Numeric(scalar, width @ 2..) => self.swizzle(base, scalar, width, text, at),
            TypeKind::Pointer(_) => self.error(at, format!("{} is a pointer; use `->`", self.show(ty))),
            _ => {
                self.type_error(&[ty], at, format!("{} is not a struct, a union or a vector", self.show(ty)))
            }
        }
    }

    /// The steps to a member through anonymous records, innermost first.
    pub(super) fn find_member(
        &self,
        record: RecordId,
        name: Symbol,
    ) -> Option<SmallVec<[(RecordId, u32); 2]>> {
        let known = self.unit.types.record(record);
        let index = *known.positions.get(&name)?;
        let field = known.fields[index as usize];
        let mut path = match (field.name, self.unit.types.kind(field.ty)) {
            (None, TypeKind::Record(inner)) => self.find_member(inner, name)?,
            _ => SmallVec::new(),
        };
        path.push((record, index));
        Some(path)
    }

    fn swizzle(&mut self, vector: ExprId, scalar: Scalar, width: u8, name: &str, at: Location) -> ExprId {
        let Some(selection) = parse_swizzle(name, width) else {
            return self.error(
                at,
                format!("`{name}` does not name components of {}", self.show(self.ty(vector).unqualified())),
            );
        };
        if self.dialect.version < Version::V3_0 && name.starts_with(['r', 'g', 'b', 'a']) {
            self.diagnostics.warning(
                Warning::OpenclUnsupportedRgba,
                at,
                "the component names `rgba` belong to OpenCL C 3.0",
            );
        }
        self.components(vector, scalar, selection, at)
    }

    fn components(&mut self, vector: ExprId, scalar: Scalar, selection: SwizzleMask, at: Location) -> ExprId {
        let ty = self.unit.types.numeric(scalar, selection.count());
        let repeats = matches!(self.unit[vector].kind, ExprKind::Components(_, outer) if outer.has_repeats());
        let vector = if repeats { self.value(vector) } else { vector };
        let kind = match self.unit[vector].kind {
            ExprKind::Components(whole, outer) => {
                let through = selection.readable(outer.count()).iter().map(|at| outer.get(at));
                ExprKind::Components(whole, through.collect())
            }
            kind if kind.is_place() => ExprKind::Components(vector, selection),
            _ => return self.apply(Operation::Swizzle(selection), &[vector], ty, at),
        };
        self.push(kind, ty.as_subobject_of(self.ty(vector)), at)
    }

    pub fn size_of(&mut self, ty: Ty, at: Location) -> ExprId {
        self.layout_constant(ty, self.unit.types.size(ty), at)
    }

    pub fn align_of(&mut self, ty: Ty, at: Location) -> ExprId {
        self.layout_constant(ty, self.unit.types.align(ty), at)
    }

    fn layout_constant(&mut self, ty: Ty, bytes: u64, at: Location) -> ExprId {
        if ty.is_error() || !self.unit.types.is_complete(ty) {
            return self.type_error(&[ty], at, format!("the incomplete type {} has no size", self.show(ty)));
        }
        self.constant(bytes, Ty::ULONG, at)
    }

    pub fn vec_step(&mut self, ty: Ty, at: Location) -> ExprId {
        match self.unit.types.kind(ty) {
            TypeKind::Numeric(_, width) => self.constant(width.next_power_of_two().into(), Ty::ULONG, at),
            TypeKind::Pointer(_) | TypeKind::Void => self.constant(1, Ty::ULONG, at),
            _ => self.type_error(
                &[ty],
                at,
                format!("`vec_step` takes a scalar or a vector, not {}", self.show(ty)),
            ),
        }
    }

    /// An object of type `ty` at address 0, whose members' addresses are their offsets.
    pub fn object_at_zero(&mut self, ty: Ty, at: Location) -> ExprId {
        let pointer = self.unit.types.pointer(ty.in_space(AddressSpace::Private));
        let null = self.constant(0, pointer, at);
        self.dereference(null, at)
    }

    /// The offset of a part of [`Self::object_at_zero`].
    pub fn offset_of(&mut self, part: ExprId, at: Location) -> ExprId {
        let address = self.address_of(part, at);
        let offset = self.convert(address, Ty::ULONG);
        self.unit.evaluate_integer(offset).map_or(offset, |known| self.constant(known as u64, Ty::ULONG, at))
    }
}

fn parse_swizzle(name: &str, width: u8) -> Option<SwizzleMask> {
    let half = width.div_ceil(2);
    let letters = |set: &str| {
        name.chars().map(|letter| Some(set.find(letter)? as u8)).collect::<Option<SmallVec<[u8; 16]>>>()
    };
    let chosen = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|at| 2 * at).collect()),
        "odd" => return Some((0..half).map(|at| 2 * at + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => {
                digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?
            }
            None => letters("xyzw").or_else(|| letters("rgba"))?,
        },
    };
    let is_valid = matches!(chosen.len(), 1..=4 | 8 | 16) && chosen.iter().all(|&at| at < width);
    is_valid.then(|| chosen.into_iter().collect())
}
