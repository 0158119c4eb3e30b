//! Pointers, and the accesses through them.

use oclair_ir::{self as ir, BinaryOp, Comparison, Scalar, ValueType};
use smallvec::{SmallVec, smallvec};

use super::Lowerer;
use crate::builtins::Components;
use crate::ssa::*;

/// A pointer is four values. Most turn out to be constants, or unused.
#[derive(Clone, Copy)]
pub struct Pointer {
    region: TypedValue,
    offset: TypedValue,
    /// See [`Subobject`].
    subobject: TypedValue,
    subobject_offset: TypedValue,
}

impl Pointer {
    pub const TYPES: [Scalar; 4] = [Scalar::UInt, Scalar::ULong, Scalar::ULong, Scalar::ULong];

    pub fn region(self) -> TypedValue {
        self.region
    }
}

impl From<&Components> for Pointer {
    fn from(components: &Components) -> Self {
        Pointer {
            region: components[0],
            offset: components[1],
            subobject: components[2],
            subobject_offset: components[3],
        }
    }
}

impl From<Pointer> for Components {
    fn from(pointer: Pointer) -> Self {
        smallvec![pointer.region, pointer.offset, pointer.subobject, pointer.subobject_offset]
    }
}

/// Longer copies become loops.
const MAX_UNROLLED_PIECES: u64 = 8;

/// The most components that one access has.
const MAX_COUNT: u64 = 16;

impl Lowerer<'_> {
    pub(super) fn start_of(&mut self, region: RegionId) -> Pointer {
        let region = self.builder.value(Op::Region(region), Scalar::UInt, &[]);
        self.start_of_numbered(region)
    }

    pub(super) fn start_of_numbered(&mut self, region: TypedValue) -> Pointer {
        let zero = self.builder.bits(Scalar::ULong, 0);
        Pointer { region, offset: zero, subobject: zero, subobject_offset: zero }
    }

    pub(super) fn address_of(&mut self, pointer: Pointer) -> TypedValue {
        let start = self.builder.value(Op::RegionAddress, Scalar::ULong, &[pointer.region]);
        self.scalar().binary(BinaryOp::Add, start, pointer.offset)
    }

    pub(super) fn pointer_at(&mut self, address: TypedValue) -> Pointer {
        let region = self.builder.value(Op::FindRegion, Scalar::UInt, &[address]);
        let start = self.builder.value(Op::RegionAddress, Scalar::ULong, &[region]);
        let offset = self.scalar().binary(BinaryOp::Sub, address.retype(Scalar::ULong), start);
        Pointer { region, offset, ..self.start_of(Mir::NULL) }
    }

    /// Whether a pointer is known to be confined to no subobject, which saves building what would fold away.
    fn is_unconfined(&self, pointer: Pointer) -> bool {
        self.module.inner_arrays.is_empty() || self.builder.mir.as_constant(pointer.subobject.node) == Some(0)
    }

    pub(super) fn advance(&mut self, mut pointer: Pointer, distance: TypedValue) -> Pointer {
        pointer.offset = self.scalar().binary(BinaryOp::Add, pointer.offset, distance);
        if !self.is_unconfined(pointer) {
            pointer.subobject_offset =
                self.scalar().binary(BinaryOp::Add, pointer.subobject_offset, distance);
        }
        pointer
    }

    pub(super) fn advance_by(&mut self, pointer: Pointer, distance: u64) -> Pointer {
        let distance = self.builder.bits(Scalar::ULong, distance);
        self.advance(pointer, distance)
    }

    /// Confines a pointer to an inner array. If that lies outside the pointer's present subobject, none of it
    /// may be accessed.
    pub(super) fn narrow(&mut self, pointer: Pointer, array: ir::InnerArrayId) -> Pointer {
        let size = self.module.types.layout(self.module.inner_arrays[array].ty).size;
        let leaves_subobject = self.leaves_subobject(pointer, size);
        let [empty, whole] =
            [0, size].map(|size| self.builder.bits(Scalar::ULong, Subobject::pack(array, size)));
        let subobject = self.scalar().select(leaves_subobject, empty, whole);
        Pointer { subobject, subobject_offset: self.builder.bits(Scalar::ULong, 0), ..pointer }
    }

    /// Whether `size` bytes at the pointer leave its subobject.
    fn leaves_subobject(&mut self, pointer: Pointer, size: u64) -> TypedValue {
        if self.is_unconfined(pointer) {
            return self.builder.bits(Scalar::Bool, 0);
        }
        let is_confined = self.builder.compare_with(Comparison::Ne, pointer.subobject, 0);
        let room = self.builder.with_constant(BinaryOp::Shr, pointer.subobject, Subobject::ID_BITS.into());
        let starts =
            self.builder.with_constant(BinaryOp::Add, room.retype(Scalar::Long), 1u64.wrapping_sub(size));
        let zero = self.builder.bits(Scalar::Long, 0);
        let starts = self.scalar().max(starts, zero).retype(Scalar::ULong);
        let is_outside = self.scalar().compare(Comparison::Le, starts, pointer.subobject_offset);
        self.scalar().binary(BinaryOp::And, is_confined, is_outside)
    }

    /// The operands that an access starts with, and then `rest`.
    pub(super) fn access_operands(
        &mut self,
        pointer: Pointer,
        access: Access,
        rest: &[TypedValue],
    ) -> SmallVec<[TypedValue; 8]> {
        let leaves_subobject = self.leaves_subobject(pointer, access.bytes() as u64);
        let operands =
            [pointer.region, pointer.offset, leaves_subobject, pointer.subobject, pointer.subobject_offset];
        operands.iter().chain(rest).copied().collect()
    }

    pub(super) fn load(
        &mut self,
        pointer: Pointer,
        ty: ValueType,
        align: u32,
        kind: AccessKind,
        site: SiteId,
    ) -> Components {
        let stored = match ty.scalar() {
            Some(Scalar::Bool) => Scalar::UChar,
            scalar => scalar.unwrap_or(Scalar::ULong),
        };
        let access = Access { site, size: stored.bytes(), count: ty.width(), align, kind };
        let operands = self.access_operands(pointer, access, &[]);
        let load = self.builder.effect(Op::Load(access), &operands);
        let component =
            |k| TypedValue { node: self.builder.node(Op::Component(k), stored.into(), &[load]), ty: stored };
        let components: Components = (0..ty.width()).map(component).collect();
        match ty.scalar() {
            None => self.pointer_at(components[0]).into(),
            Some(Scalar::Bool) => components
                .iter()
                .map(|&component| self.builder.compare_with(Comparison::Ne, component, 0))
                .collect(),
            Some(_) => components,
        }
    }

    pub(super) fn store(
        &mut self,
        pointer: Pointer,
        value: &[TypedValue],
        align: u32,
        kind: AccessKind,
        site: SiteId,
    ) {
        let as_stored = |&component: &TypedValue| {
            if component.ty == Scalar::Bool {
                self.scalar().resize(component, Scalar::UChar)
            } else {
                component
            }
        };
        let components: Components = value.iter().map(as_stored).collect();
        let access =
            Access { site, size: components[0].ty.bytes(), count: components.len() as u8, align, kind };
        let operands = self.access_operands(pointer, access, &components);
        self.builder.effect(Op::Store(access), &operands);
    }

    /// Copies `size` bytes, or sets them to zero if there is nowhere to copy from.
    pub(super) fn copy(
        &mut self,
        to: Pointer,
        from: Option<Pointer>,
        size: u64,
        align: u32,
        kind: AccessKind,
        site: SiteId,
    ) {
        let unit = match (u64::from(align) | size).trailing_zeros() {
            0 => Scalar::UChar,
            1 => Scalar::UShort,
            _ => Scalar::UInt,
        };
        let piece = u64::from(unit.bytes()) * MAX_COUNT;
        let copy_piece = |this: &mut Self, at: TypedValue, bytes: u64| {
            let (count, align) = ((bytes / u64::from(unit.bytes())) as u8, align.min(piece as u32));
            let value = match from {
                Some(from) => {
                    let from = this.advance(from, at);
                    this.load(from, ValueType::Numeric(unit, count), align, kind, site)
                }
                None => smallvec![this.builder.bits(unit, 0); count.into()],
            };
            let to = this.advance(to, at);
            this.store(to, &value, align, kind, site);
        };
        let looped = if size / piece > MAX_UNROLLED_PIECES { size - size % piece } else { 0 };
        if looped > 0 {
            let [start, end] = [0, looped].map(|bits| self.builder.bits(Scalar::ULong, bits));
            let pieces = self.builder.start_loop(start, end, site);
            copy_piece(self, pieces.index, piece);
            self.builder.end_loop(pieces, piece);
        }
        for at in (looped..size).step_by(piece as usize) {
            let bytes = piece.min(size - at);
            let at = self.builder.bits(Scalar::ULong, at);
            copy_piece(self, at, bytes);
        }
    }
}
