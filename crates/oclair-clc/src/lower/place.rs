//! Addresses, loads and stores.

use oclair_ir::{AddressSpace, Op, RecordId, Scalar, Span, Value, ValueType};
use smallvec::SmallVec;

use super::function::FunctionLowering;
use crate::tree::{Expr, ExprId, ExprKind, Operation, SwizzleMask, Ty, TypeKind};

/// A pointer, with the alignment that the source promises for it.
#[derive(Clone, Copy)]
pub struct Address {
    pub pointer: Value,
    pub align: u64,
}

/// An evaluated expression of any type.
#[derive(Clone, Copy)]
pub enum Operand {
    Value(Value),
    /// A record or array that is still to be copied, and the expression that names it.
    Aggregate(Address, Span),
}

/// Whether an inner array that decays narrows the bounds of its pointer. Under `&` it does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Narrow,
    Keep,
}

/// The alignment that is left after moving by `offset` bytes, or by any multiple of that.
fn align_after(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

impl FunctionLowering<'_, '_> {
    /// Where an expression's object lies. A value that has none is put in a temporary.
    pub fn address(&mut self, expr: ExprId, bounds: Bounds) -> Address {
        let Expr { kind, ty, span, .. } = self.unit[expr];
        if !self.descend(span) {
            return self.temporary(ty, span);
        }
        let address = match kind {
            ExprKind::Object(id) => self.object_address(id, span),
            ExprKind::CompoundLiteral(id, initializer) => {
                self.initialize(id, &self.unit.initializers[initializer])
            }
            ExprKind::Dereference(pointer) => self.pointer(pointer, bounds),
            ExprKind::Member(base, record, index) => {
                let base = self.address(base, bounds);
                self.member(base, self.unit.types.record(record).fields[index as usize].offset, span)
            }
            ExprKind::Element(vector, index) => {
                let vector = self.address(vector, bounds);
                self.index(vector, index, self.unit.types.size(ty) as i64, span)
            }
            ExprKind::Components(vector, _) => self.address(vector, bounds),
            ExprKind::Load(place) if self.unit.types.is_aggregate(ty) => self.address(place, bounds),
            _ if self.unit.types.is_aggregate(ty) => {
                Address { pointer: self.value(expr), align: self.unit.types.align(ty) }
            }
            _ => self.spill(expr),
        };
        self.depth -= 1;
        address
    }

    /// Evaluates an expression into a temporary of its own.
    pub fn spill(&mut self, expr: ExprId) -> Address {
        let Expr { ty, span, .. } = self.unit[expr];
        let value = self.operand(expr);
        let slot = self.temporary(ty, span);
        self.write(slot, value, ty, span);
        slot
    }

    /// Evaluates a pointer, keeping what its expression says about alignment.
    pub fn pointer(&mut self, expr: ExprId, bounds: Bounds) -> Address {
        let Expr { kind, ty, span, .. } = self.unit[expr];
        let align = self.unit.types.pointee(ty).map_or(1, |pointee| self.unit.types.align(pointee));
        if !self.descend(span) {
            return self.temporary(ty, span);
        }
        let address = match kind {
            ExprKind::Decay(array) => self.decay(array, bounds),
            ExprKind::AddressOf(place) => self.address(place, Bounds::Keep),
            ExprKind::Apply(Operation::Offset(stride), operands) => {
                let base = self.pointer(self.unit[operands][0], bounds);
                self.index(base, self.unit[operands][1], stride, span)
            }
            ExprKind::Apply(Operation::Retype, operands) => {
                Address { align, ..self.pointer(self.unit[operands][0], bounds) }
            }
            _ => Address { pointer: self.value(expr), align },
        };
        self.depth -= 1;
        address
    }

    pub fn member(&mut self, base: Address, offset: u64, span: Span) -> Address {
        let pointer = self.builder.emit(Op::Member(base.pointer, offset), ValueType::Pointer, span);
        Address { pointer, align: align_after(base.align, offset) }
    }

    fn index(&mut self, base: Address, index: ExprId, stride: i64, span: Span) -> Address {
        let op = Op::Index { pointer: base.pointer, index: self.value(index), stride };
        let align = align_after(base.align, stride.unsigned_abs());
        Address { pointer: self.builder.emit(op, ValueType::Pointer, span), align }
    }

    fn decay(&mut self, array: ExprId, bounds: Bounds) -> Address {
        let address = self.address(array, bounds);
        let Expr { kind, ty, span, .. } = self.unit[array];
        let is_row = match kind {
            _ if bounds == Bounds::Keep || !self.unit.types.is_complete(ty) => return address,
            ExprKind::Member(_, record, index) if self.narrows_bounds(record, index as usize) => false,
            ExprKind::Dereference(_) => true,
            _ => return address,
        };
        let inner = self.module.inner_array(array, is_row);
        let pointer = self.builder.emit(Op::Narrow(address.pointer, inner), ValueType::Pointer, span);
        Address { pointer, ..address }
    }

    /// Whether pointers into a member array keep to its length. Those of a union overlay other members, and
    /// a trailing `x[1]` is the old spelling of a flexible member.
    fn narrows_bounds(&self, record: RecordId, index: usize) -> bool {
        let fields = &self.unit.types.record(record).fields;
        let is_short =
            matches!(self.unit.types.kind(fields[index].ty), TypeKind::Array(_, None | Some(0 | 1)));
        !(self.unit.types.is_union(record) || is_short && index + 1 == fields.len())
    }

    /// The alignment that an access of `ty` at `address` requires.
    pub fn access_align(&self, address: Address, ty: Ty) -> u32 {
        address.align.min(self.unit.types.align(ty.unqualified())) as u32
    }

    pub fn load(&mut self, address: Address, ty: Ty, span: Span) -> Value {
        let align = self.access_align(address, ty);
        let op = Op::Load { pointer: address.pointer, align, volatile: ty.is_volatile() };
        self.builder.emit(op, self.unit.types.value_type(ty), span)
    }

    pub fn store(&mut self, address: Address, value: Value, ty: Ty, span: Span) {
        let op = Op::Store { pointer: address.pointer, value, align: self.access_align(address, ty) };
        let store = self.builder.emit(op, ValueType::Void, span);
        self.builder.hints.volatile_stores.extend(ty.is_volatile().then_some(store));
    }

    pub fn copy(&mut self, to: Address, from: Address, ty: Ty, span: Span) {
        let align = self.access_align(to, ty).min(self.access_align(from, ty));
        let op = Op::Copy { to: to.pointer, from: from.pointer, size: self.unit.types.size(ty), align };
        self.builder.emit(op, ValueType::Void, span);
    }

    pub fn operand(&mut self, expr: ExprId) -> Operand {
        match self.unit.types.is_aggregate(self.unit[expr].ty) {
            true => Operand::Aggregate(self.address(expr, Bounds::Narrow), self.unit[expr].span),
            false => Operand::Value(self.value(expr)),
        }
    }

    pub fn write(&mut self, to: Address, operand: Operand, ty: Ty, span: Span) {
        match operand {
            Operand::Value(value) => self.store(to, value, ty, span),
            // One instruction makes both accesses, so it underlines both.
            Operand::Aggregate(from, source) => self.copy(to, from, ty, span.to(source)),
        }
    }

    /// Reads `place`, whose address is known.
    pub fn read_place(&mut self, place: ExprId, address: Address) -> Value {
        let Expr { kind, ty, span, .. } = self.unit[place];
        let ExprKind::Components(vector, selection) = kind else { return self.load(address, ty, span) };
        let (result, whole) = (self.unit.types.value_type(ty), self.unit[vector].ty);
        let selection = selection.readable(self.unit.types.value_type(whole).width());
        if self.is_unshared(vector) {
            let value = self.load(address, whole, span);
            return self.builder.emit(Op::Swizzle(value, selection.iter().collect()), result, span);
        }
        let mut loaded = [None; 16];
        let mut load = |at: u8| {
            *loaded[usize::from(at)].get_or_insert_with(|| {
                let (pointer, align, scalar) = self.component(address, whole, at, span);
                self.builder.emit(
                    Op::Load { pointer, align, volatile: ty.is_volatile() },
                    scalar.into(),
                    span,
                )
            })
        };
        match selection.iter().map(&mut load).collect::<SmallVec<_>>() {
            one if one.len() == 1 => one[0],
            several => self.builder.emit(Op::Compose(several), result, span),
        }
    }

    /// Writes `place`, whose address is known.
    pub fn write_place(&mut self, place: ExprId, address: Address, operand: Operand) {
        let Expr { kind, ty, span, .. } = self.unit[place];
        match (kind, operand) {
            (ExprKind::Components(vector, selection), Operand::Value(value)) => {
                self.write_components(address, self.unit[vector].ty, selection, value, span);
                if selection.count() > 1
                    && self.unit[vector].ty.space() != AddressSpace::Private
                    && !self.is_unshared(vector)
                {
                    self.rewrite_other_components(address, self.unit[vector].ty, selection, span);
                }
            }
            _ => self.write(address, operand, ty, span),
        }
    }

    fn write_components(
        &mut self,
        address: Address,
        whole: Ty,
        selection: SwizzleMask,
        all: Value,
        span: Span,
    ) {
        let width = self.unit.types.value_type(whole).width();
        for (from, to) in (0..).zip(selection.iter()).filter(|&(_, to)| to < width) {
            let (pointer, align, scalar) = self.component(address, whole, to, span);
            let value = match selection.count() {
                1 => all,
                _ => self.builder.emit(Op::Swizzle(all, SmallVec::from_slice(&[from])), scalar.into(), span),
            };
            let store = self.builder.emit(Op::Store { pointer, value, align }, ValueType::Void, span);
            self.builder.hints.volatile_stores.extend(whole.is_volatile().then_some(store));
        }
    }

    /// GPU compilers make a store to several components a load and a store of the whole vector.
    fn rewrite_other_components(&mut self, address: Address, whole: Ty, written: SwizzleMask, span: Span) {
        let width = self.unit.types.value_type(whole).width();
        let others: Vec<u8> = (0..width).filter(|&at| written.iter().all(|to| to != at)).collect();
        for run in others.chunk_by(|&at, &next| at + 1 == next) {
            let (pointer, align, scalar) = self.component(address, whole, run[0], span);
            let size = run.len() as u64 * u64::from(scalar.bytes());
            self.builder.emit(Op::Copy { to: pointer, from: pointer, size, align }, ValueType::Void, span);
        }
    }

    /// A component's address, alignment and type. Its alignment follows from the whole vector's.
    fn component(&mut self, vector: Address, whole: Ty, at: u8, span: Span) -> (Value, u32, Scalar) {
        let scalar = self.unit.types.value_type(whole).scalar().unwrap_or(Scalar::Int);
        let vector = Address { align: self.access_align(vector, whole).into(), ..vector };
        let address = self.member(vector, u64::from(at * scalar.bytes()), span);
        (address.pointer, address.align as u32, scalar)
    }

    /// Whether `place` is named without a pointer, in memory that no other work-item writes.
    fn is_unshared(&self, mut place: ExprId) -> bool {
        loop {
            place = match self.unit[place].kind {
                ExprKind::Member(inner, ..) | ExprKind::Dereference(inner) | ExprKind::Decay(inner) => inner,
                ExprKind::Apply(Operation::Offset(_), operands) => self.unit[operands][0],
                ExprKind::Object(_) | ExprKind::CompoundLiteral(..) => {
                    return matches!(
                        self.unit[place].ty.space(),
                        AddressSpace::Private | AddressSpace::Constant
                    );
                }
                _ => return false,
            }
        }
    }
}
