//! The parts of vectors, arrays and structs, and selection.

use std::rc::Rc;

use oclair_ir::{self as ir, Comparison, Scalar, Value, ValueType};
use spirv::Op;

use super::{Body, Operation};
use crate::builder::{align_after, with_scalar};
use crate::error::{Result, ensure, invalid};
use crate::reader::types::Type;

/// Follows literal indices through aggregates. Gives the part, its offset, and the index that is left for a vector.
fn part_at(whole: Rc<Type>, indices: &[u32]) -> Result<(Rc<Type>, u64, Option<u8>)> {
    let (mut ty, mut offset) = (whole, 0u64);
    for (at, &index) in indices.iter().enumerate() {
        if at + 1 == indices.len() && !ty.is_aggregate() {
            ensure!(index < ty.value_type().width().into(), "the type %{} has no component {index}", ty.id);
            return Ok((ty, offset, Some(index as u8)));
        }
        let (part, distance) = ty.part(index.into())?;
        (ty, offset) = (part, offset.saturating_add(distance));
    }
    Ok((ty, offset, None))
}

/// The offset and the alignment of a part, or of a component of it.
fn place(whole: &Type, (part, offset, component): &(Rc<Type>, u64, Option<u8>)) -> (u64, u32) {
    let size = part.value_type().scalar().map_or(0, Scalar::bytes);
    let offset = offset.saturating_add((component.unwrap_or(0) * size).into());
    (offset, align_after(whole.layout.align as u32, offset))
}

impl Body<'_, '_> {
    pub(super) fn construct(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (ty, parts) = (&operation.ty, operation.operands_from(0));
        if !ty.is_aggregate() {
            let parts = parts.iter().map(|&part| self.value(part)).collect::<Result<Vec<_>>>()?;
            return self.builder.compose(&parts, operation.numeric(false)?);
        }
        let slot = self.slot(ty);
        for (&id, position) in parts.iter().zip(0..) {
            let (part, offset) = ty.part(position)?;
            let pointer = self.builder.member(slot, offset);
            self.write(pointer, &part, id, align_after(ty.layout.align as u32, offset))?;
        }
        Ok(slot)
    }

    pub(super) fn extract(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let id = operation.operand(0)?;
        let ((ty, _), whole) = (self.item(id)?, self.value(id)?);
        let part = part_at(ty.clone(), operation.operands_from(1))?;
        if !ty.is_aggregate() {
            return self.builder.swizzle(whole, &[part.2.unwrap_or(0)]);
        }
        ensure!(part.2.is_some() || part.0.layout == operation.ty.layout, "the part has another type");
        let (offset, align) = place(&ty, &part);
        let pointer = self.builder.member(whole, offset);
        // In a packed struct, a part is less aligned than its type promises.
        if operation.ty.is_aggregate() && u64::from(align) >= operation.ty.layout.align {
            return Ok(pointer);
        }
        self.read(pointer, &operation.ty, align, false)
    }

    pub(super) fn insert(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (object, whole, ty) = (operation.operand(0)?, operation.operand(1)?, &operation.ty);
        let part = part_at(ty.clone(), operation.operands_from(2))?;
        if !ty.is_aggregate() {
            let (vector, object) = (self.typed(whole, operation.numeric(false)?)?, self.value(object)?);
            let mut components = self.builder.components(vector)?;
            components[usize::from(part.2.unwrap_or(0))] = object;
            return self.builder.compose(&components, ty.value_type());
        }
        let slot = self.slot(ty);
        self.write(slot, ty, whole, ty.layout.align as u32)?;
        let (offset, align) = place(ty, &part);
        let pointer = self.builder.member(slot, offset);
        let stored = if part.2.is_some() { self.item(object)?.0 } else { part.0 };
        self.write(pointer, &stored, object, align).map(|()| slot)
    }

    pub(super) fn component_at(&mut self, vector: Value, index: Value) -> Result<Value> {
        let components = self.builder.components(vector)?;
        Ok(components.iter().zip(0..).skip(1).fold(components[0], |chosen, (&component, at)| {
            let is_this = self.builder.compare_with(Comparison::Eq, index, at);
            self.builder.select(is_this, component, chosen)
        }))
    }

    pub(super) fn vector_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (ty, vector) = (operation.numeric(false)?, self.value(operation.operand(0)?)?);
        let scalar = ty.scalar().unwrap_or(Scalar::UInt);
        let vector = self.builder.coerce(vector, with_scalar(self.builder.ty(vector), scalar))?;
        match operation.op {
            Op::VectorExtractDynamic => {
                let index = self.integer_as(operation.operand(1)?, Scalar::UInt)?;
                self.component_at(vector, index)
            }
            Op::VectorInsertDynamic => {
                let object = self.typed(operation.operand(1)?, scalar)?;
                let index = self.integer_as(operation.operand(2)?, Scalar::UInt)?;
                let mut components = self.builder.components(vector)?;
                for (component, at) in components.iter_mut().zip(0..) {
                    let is_this = self.builder.compare_with(Comparison::Eq, index, at);
                    *component = self.builder.select(is_this, object, *component);
                }
                self.builder.compose(&components, ty)
            }
            _ => self.shuffle(operation, vector),
        }
    }

    fn shuffle(&mut self, operation: &Operation<'_>, first: Value) -> Result<Value> {
        const UNDEFINED: u32 = u32::MAX;
        let (ty, picks) = (operation.numeric(false)?, operation.operands_from(2));
        ensure!(picks.len() == ty.width().into(), "{} components do not make a `{ty}`", picks.len());
        let count = u32::from(self.builder.ty(first).width());
        if picks.iter().all(|&pick| pick < count) {
            return self.builder.swizzle(first, &Vec::from_iter(picks.iter().map(|&pick| pick as u8)));
        }
        let second = self.value(operation.operand(1)?)?;
        let undefined = self.builder.constant(0, ty.scalar().unwrap_or(Scalar::UInt));
        self.marks.undefined.insert(undefined);
        let component = |&pick: &u32| match pick.checked_sub(count) {
            _ if pick == UNDEFINED => Ok(undefined),
            None => self.builder.swizzle(first, &[pick as u8]),
            Some(pick) => self.builder.swizzle(second, &[pick.min(u8::MAX.into()) as u8]),
        };
        let components = picks.iter().map(component).collect::<Result<Vec<_>>>()?;
        let vector = self.builder.compose(&components, ty)?;
        self.marks.shuffles.insert(vector);
        Ok(vector)
    }

    pub(super) fn select(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let (ty, condition) = (operation.ty.value_type(), self.value(operation.operand(0)?)?);
        let (then, otherwise) =
            (self.typed(operation.operand(1)?, ty)?, self.typed(operation.operand(2)?, ty)?);
        let own = self.builder.ty(condition);
        if own != ValueType::BOOL && own != with_scalar(ty, Scalar::Bool) {
            return Err(invalid!("the condition is a `{own}`"));
        }
        Ok(self.builder.emit(ir::Op::Select { condition, then, otherwise }, ty))
    }
}
