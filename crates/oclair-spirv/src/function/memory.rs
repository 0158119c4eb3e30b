//! Pointers, loads, stores and copies.

use oclair_ir::{
    self as ir, AddressSpace, BinaryOp, Builtin, Comparison, Linkage, Scalar, Terminator, Value, ValueType,
    eval,
};
use spirv::{MemoryAccess, MemorySemantics, Op};

use super::{Body, Item, Operation, Pointer, wrap};
use crate::binary::{Id, Instruction};
use crate::builder::{Builder, align_after};
use crate::error::{Result, ensure, invalid};
use crate::passes::global_at;
use crate::reader::types::{self, Kind, Struct, Type, differ_only_in_sign};

/// A longer copy from a constant stays a copy.
const MAX_STORED_CONSTANT: u64 = 256;
/// How far back a store is searched for the load that makes it one of a bit-field.
const MAX_BIT_OPERATIONS: u32 = 6;

/// The alignment that memory operands give, and whether they are volatile.
fn access(operands: &[u32], usual: u64) -> Result<(u32, bool)> {
    let flags = MemoryAccess::from_bits_retain(operands.first().copied().unwrap_or(0));
    let given = operands.get(1).filter(|&&align| flags.contains(MemoryAccess::ALIGNED) && align != 0);
    let align = given.copied().unwrap_or(usual as u32);
    ensure!(align.is_power_of_two(), "the alignment {align} is not a power of two");
    Ok((align, flags.contains(MemoryAccess::VOLATILE)))
}

impl Body<'_, '_> {
    pub(super) fn copy_object(&mut self, operation: &Operation<'_>) -> Result<Item> {
        Ok(self.item(operation.operand(0)?)?.1)
    }

    /// The address of a new temporary.
    pub(super) fn slot(&mut self, ty: &Type) -> Value {
        let variable = self.builder.temporary(ty.stored, ty.layout.align);
        self.builder.address(variable)
    }

    /// A temporary with the bytes at an address, or with zeros.
    pub(super) fn copy_of(&mut self, from: Option<Value>, ty: &Type) -> Result<Value> {
        let slot = self.slot(ty);
        self.copy(slot, from, ty.layout.size, ty.layout.align as u32).map(|()| slot)
    }

    /// A variable stays in registers only if it is accessed with its own sign.
    fn accessed_type(&self, pointer: Value, ty: ValueType) -> ValueType {
        let ir::Op::VariableAddress(variable) = *self.builder.op(pointer) else { return ty };
        let own = self.reader.module.types.value_type(self.builder.function.variables[variable].ty);
        own.filter(|&own| differ_only_in_sign(own, ty)).unwrap_or(ty)
    }

    pub(super) fn read(&mut self, pointer: Value, ty: &Type, align: u32, volatile: bool) -> Result<Value> {
        if ty.is_aggregate() {
            let slot = self.slot(ty);
            return self
                .copy(slot, Some(pointer), ty.layout.size, align.min(ty.layout.align as u32))
                .map(|()| slot);
        }
        ensure!(ty.value_type() != ValueType::Void, "the type %{} cannot be loaded", ty.id);
        if let Some(size) = self.odd_size(pointer, ty) {
            let slot = self.copy_of(None, ty)?;
            self.copy(slot, Some(pointer), size, align.min(ty.layout.align as u32))?;
            return self.read(slot, ty, ty.layout.align as u32, false);
        }
        let ty = self.accessed_type(pointer, ty.value_type());
        Ok(self.builder.emit(ir::Op::Load { pointer, align, volatile }, ty))
    }

    /// Stores the object `id`, which must be a `ty`.
    pub(super) fn write(&mut self, pointer: Value, ty: &Type, id: Id, align: u32) -> Result {
        if let Some(size) = self.odd_size(pointer, ty) {
            return self.write_as_bytes(pointer, ty, id, size, align);
        }
        if !ty.is_aggregate() {
            let value = self.typed(id, self.accessed_type(pointer, ty.value_type()))?;
            self.builder.effect(ir::Op::Store { pointer, value, align });
            return Ok(());
        }
        match self.item(id)? {
            (own, Item::Aggregate(from)) if own.layout == ty.layout => {
                self.copy(pointer, from, ty.layout.size, align.min(ty.layout.align as u32))
            }
            _ => Err(invalid!("%{id} does not have the type %{}", ty.id)),
        }
    }

    /// Stores the first bytes of a value as those of an aggregate are stored, which may be uninitialised.
    fn write_as_bytes(&mut self, pointer: Value, ty: &Type, id: Id, size: u64, align: u32) -> Result {
        let slot = self.slot(ty);
        self.write(slot, ty, id, ty.layout.align as u32)?;
        self.copy(pointer, Some(slot), size, align.min(ty.layout.align as u32))
    }

    pub(super) fn load(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let source = operation.operand(0)?;
        if let (_, Item::Input(input, component)) = self.item(source)? {
            return self.load_input(input, component, operation.numeric(false)?);
        }
        let (align, volatile) = access(operation.operands_from(1), operation.ty.layout.align)?;
        let (_, pointer) = self.pointer(source)?;
        self.read(pointer.confined, &operation.ty, align, volatile)
    }

    pub(super) fn store(&mut self, it: Instruction<'_>) -> Result {
        let ((pointer_type, pointer), id) = (self.pointer(it.word(0)?)?, it.word(1)?);
        let (ty, item) = self.item(id)?;
        let (align, is_volatile) = access(it.rest(2), ty.layout.align)?;
        let Kind::Pointer(space, _) = pointer_type.kind else {
            return Err(invalid!("it stores through no pointer"));
        };
        // An optimiser splits the copy of a struct into stores of its members, which may have no value yet. So may the
        // neighbours of a bit-field.
        let keeps = |must_clear| matches!(item, Item::Value(value) if self.keeps_bits(value, pointer.confined, must_clear, MAX_BIT_OPERATIONS));
        let is_part_of_record = match pointer.is_in_record {
            true => self.is_optimised && self.is_one_of_several || keeps(false),
            // A struct of only bit-fields has become an integer.
            false => self.is_optimised && keeps(true),
        };
        if is_part_of_record
            && space != AddressSpace::Private
            && ty.value_type().width() == 1
            && ty.odd_bits.is_none()
        {
            return self.write_as_bytes(pointer.confined, &ty, id, ty.layout.size, align);
        }
        self.write(pointer.confined, &ty, id, align)?;
        let store = self.builder.function.blocks[self.builder.block].instructions.last();
        self.builder.function.hints.volatile_stores.extend(store.filter(|_| is_volatile));
        Ok(())
    }

    /// Whether a value is what was loaded from `place` with some bits set or cleared, and if `must_clear` with a
    /// constant mask among those.
    fn keeps_bits(&self, value: Value, place: Value, must_clear: bool, steps: u32) -> bool {
        match *self.builder.op(value) {
            ir::Op::Load { pointer, .. } => pointer == place && !must_clear,
            ir::Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if steps > 0 => {
                let clears = op == BinaryOp::And && self.builder.as_constant(b).is_some();
                [a, b].into_iter().any(|it| self.keeps_bits(it, place, must_clear && !clears, steps - 1))
            }
            _ => false,
        }
    }

    /// Copies bytes, or with no source sets them to zero. Those of a small constant are stored one by one, so that
    /// they can be folded.
    pub(super) fn copy(&mut self, to: Value, from: Option<Value>, size: u64, align: u32) -> Result {
        let known = from.map_or(Ok(Some(Vec::new())), |from| self.constant_bytes(from, size))?;
        match (from, known) {
            _ if size == 0 => {}
            (Some(from), None) => self.builder.effect(ir::Op::Copy { to, from, size, align }),
            (_, Some(mut bytes)) if bytes.iter().any(|&byte| byte != 0) => {
                let fits = |it: &Scalar| align_after(align, size) >= it.bytes().into();
                let unit = [Scalar::UInt, Scalar::UShort].into_iter().find(fits).unwrap_or(Scalar::UChar);
                bytes.resize(size as usize, 0);
                for (chunk, at) in bytes.chunks(unit.bytes().into()).zip((0..).step_by(unit.bytes().into())) {
                    let value = self.builder.constant(eval::from_le_bytes(unit, 1, chunk)[0], unit);
                    let pointer = self.builder.member(to, at);
                    self.builder.effect(ir::Op::Store { pointer, value, align: unit.bytes().into() });
                }
            }
            _ => self.builder.effect(ir::Op::Zero { pointer: to, size, align }),
        }
        Ok(())
    }

    /// The leading bytes at an address in a constant, if they are few or all zero.
    fn constant_bytes(&mut self, address: Value, size: u64) -> Result<Option<Vec<u8>>> {
        let Some((global, start)) = global_at(&self.builder.function, address) else { return Ok(None) };
        self.reader.initialise_globals()?;
        let (types, global) = (&self.reader.module.types, &self.reader.module.globals[global]);
        let is_known = (global.space, global.linkage) == (AddressSpace::Constant, Linkage::Internal)
            && global.relocations.is_empty()
            && start.checked_add(size).is_some_and(|end| end <= types.layout(global.ty).size);
        let bytes = global.bytes.iter().skip(start as usize).take(size as usize).copied();
        let is_short = || size <= MAX_STORED_CONSTANT || bytes.clone().all(|byte| byte == 0);
        Ok((is_known && is_short()).then(|| bytes.take(MAX_STORED_CONSTANT as usize).collect()))
    }

    pub(super) fn copy_memory(&mut self, op: Op, it: Instruction<'_>) -> Result {
        let ((to_type, to), (from_type, from)) = (self.pointer(it.word(0)?)?, self.pointer(it.word(1)?)?);
        let (size, operands, usual) = if op == Op::CopyMemory {
            let ty = self.reader.pointee(&to_type).or_else(|_| self.reader.pointee(&from_type))?;
            (self.builder.constant(ty.layout.size, Scalar::ULong), it.rest(2), ty.layout.align)
        } else {
            (self.integer_as(it.word(2)?, Scalar::ULong)?, it.rest(3), 1)
        };
        // The source may have operands of its own. Each flag above `Nontemporal` has an id.
        let flags = operands.first().copied().unwrap_or(0);
        let words = 1 + (flags & !(MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL).bits()).count_ones();
        let (of_target, of_source) = operands.split_at((words as usize).min(operands.len()));
        let align = access(of_target, usual)?.0;
        let align = align.min(if of_source.is_empty() { align } else { access(of_source, usual)?.0 });
        // To the source this is the store of a number, which must have a value.
        let number = [to.number, from.number, self.number_at(&to_type), self.number_at(&from_type)]
            .into_iter()
            .flatten()
            .next();
        match self.builder.as_constant(size) {
            Some(size)
                if let Some(ty @ ValueType::Numeric(scalar, width)) = number
                    && size == u64::from(scalar.bytes() * width)
                    && width != 3 =>
            {
                let value =
                    self.builder.emit(ir::Op::Load { pointer: from.address, align, volatile: false }, ty);
                self.builder.effect(ir::Op::Store { pointer: to.address, value, align });
                Ok(())
            }
            Some(size) => self.copy(to.address, Some(from.address), size, align),
            None => {
                self.copy_in_loop(to.address, from.address, size);
                Ok(())
            }
        }
    }

    /// The [number](Struct::number) that a type of pointer leads to.
    fn number_at(&mut self, pointer: &Type) -> Option<ValueType> {
        let Kind::Struct(Struct { number, .. }) = self.reader.pointee(pointer).ok()?.kind else {
            return None;
        };
        number
    }

    fn copy_in_loop(&mut self, to: Value, from: Value, size: Value) {
        let counter_type = self.reader.module.types.intern(ir::Type::Numeric(Scalar::ULong, 1));
        let builder = &mut self.builder;
        let (counter, zero) = (builder.temporary(counter_type, 8), builder.constant(0, Scalar::ULong));
        let head = builder.add_block();
        builder.set(counter, zero);
        builder.terminate(Terminator::Jump(head));
        builder.block = head;
        let at = builder.get(counter, Scalar::ULong);
        let goes_on = builder.compare(Comparison::Lt, at, size);
        let [body, after] = builder.branch(goes_on);
        builder.block = body;
        let [to, from] = [to, from].map(|start| builder.index(start, at, 1));
        builder.effect(ir::Op::Copy { to, from, size: 1, align: 1 });
        let value = builder.binary_with(BinaryOp::Add, at, 1);
        builder.set(counter, value);
        builder.terminate(Terminator::Jump(head));
        builder.block = after;
    }

    /// An index, which is signed, in 32 or 64 bits.
    fn index_operand(&mut self, id: Id) -> Result<Value> {
        let index = self.integer(id, true)?;
        let is_narrow = matches!(self.builder.ty(index), ValueType::Numeric(Scalar::Char | Scalar::Short, 1));
        Ok(if is_narrow { self.builder.cast(index, Scalar::Int) } else { index })
    }

    pub(super) fn access_chain(&mut self, operation: &Operation<'_>) -> Result<Item> {
        use Op::*;
        let is_typed = matches!(
            operation.op,
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain
        );
        let has_element = matches!(
            operation.op,
            PtrAccessChain
                | InBoundsPtrAccessChain
                | UntypedPtrAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR
        );
        let base = operation.operand(usize::from(!is_typed))?;
        let (base_type, item) = self.item(base)?;
        let mut ty =
            if is_typed { self.reader.pointee(&base_type)? } else { self.reader.ty(operation.operand(0)?)? };
        let indices = operation.operands_from(1 + usize::from(!is_typed));
        if let Item::Input(input, component) = item
            && let Some(component) = self.input_component(input, component, &ty, has_element, indices)?
        {
            return Ok(Item::Input(input, Some(component)));
        }
        let (_, mut pointer) = self.pointer(base)?;
        pointer.number = None;
        for (at, &id) in indices.iter().enumerate() {
            let index = self.index_operand(id)?;
            let constant = self.builder.as_constant(index);
            match &ty.kind {
                _ if at == 0 && has_element => {
                    if constant != Some(0) {
                        let moved = self.builder.index(pointer.address, index, ty.layout.size);
                        // Without types on pointers, a member is so many bytes on.
                        let is_member = constant.is_some() && ty.layout.size == 1;
                        pointer =
                            Pointer { is_in_record: pointer.is_in_record || is_member, ..Pointer::to(moved) };
                    }
                    pointer.is_in_record |= matches!(ty.kind, Kind::Struct(_));
                    if indices.len() == 1 {
                        pointer.inner_array = Some((Default::default(), true));
                    }
                }
                Kind::Struct(record) => {
                    let position =
                        constant.ok_or_else(|| invalid!("the index %{id} of a member is not constant"))?;
                    let (member, offset) = ty.part(position)?;
                    self.advance(&mut pointer, |builder, start| builder.member(start, offset));
                    // A trailing `x[1]` is the old spelling of a flexible member.
                    let is_last = position as usize + 1 == record.members.len();
                    let is_open = record.is_union || is_last && matches!(member.kind, Kind::Array(_, 0 | 1));
                    let name = self.reader.types.member_names.get(&(ty.id, offset));
                    pointer.inner_array = (!is_open).then(|| (name.cloned().unwrap_or_default(), false));
                    pointer.is_in_record = true;
                    ty = member;
                }
                Kind::Array(element, length) => {
                    let inner = pointer.inner_array.take();
                    // Constant folding may have flattened the subscripts of a global.
                    let is_folded =
                        constant.is_some() && global_at(&self.builder.function, pointer.address).is_some();
                    if let Some((name, is_row)) =
                        inner.clone().filter(|_| !self.is_optimised && !is_folded && *length > 0)
                    {
                        let array = self.reader.inner_array(name, is_row, ty.stored);
                        pointer.confined =
                            self.builder.emit(ir::Op::Narrow(pointer.confined, array), ValueType::Pointer);
                    }
                    self.advance(&mut pointer, |builder, start| {
                        builder.index(start, index, element.layout.size)
                    });
                    pointer.inner_array = Some((inner.unwrap_or_default().0, true));
                    ty = element.clone();
                }
                &Kind::Numeric(scalar, _) if at + 1 == indices.len() => {
                    self.advance(&mut pointer, |builder, start| {
                        builder.index(start, index, scalar.bytes().into())
                    });
                }
                _ => return Err(invalid!("the type %{} has no parts to index", ty.id)),
            }
        }
        Ok(Item::Pointer(pointer))
    }

    /// Applies a step to both forms of a pointer.
    fn advance(&mut self, pointer: &mut Pointer, step: impl Fn(&mut Builder, Value) -> Value) {
        let address = step(&mut self.builder, pointer.address);
        let is_confined = pointer.confined != pointer.address;
        pointer.confined = if is_confined { step(&mut self.builder, pointer.confined) } else { address };
        pointer.address = address;
    }

    pub(super) fn bitcast(&mut self, operation: &Operation<'_>) -> Result<Item> {
        let (id, to) = (operation.operand(0)?, operation.ty.value_type());
        let (ty, item) = self.item(id)?;
        match (item, &operation.ty.kind) {
            (input @ Item::Input(..), Kind::Pointer(..)) => return Ok(input),
            (Item::Pointer(pointer), Kind::Pointer(..)) => {
                let is_record = self.reader.pointee(&ty).is_ok_and(|it| matches!(it.kind, Kind::Struct(_)));
                let is_in_record = is_record || pointer.is_in_record;
                let number = pointer.number.or_else(|| self.number_at(&ty));
                return Ok(Item::Pointer(Pointer { is_in_record, number, ..Pointer::to(pointer.address) }));
            }
            _ => ensure!(!ty.is_aggregate() && !operation.ty.is_aggregate(), "it casts an aggregate"),
        }
        let mut value = self.value(id)?;
        let as_number = |ty: ValueType| if ty == ValueType::Pointer { Scalar::ULong.into() } else { ty };
        value = self.builder.cast(value, as_number(self.builder.ty(value)));
        if !differ_only_in_sign(self.builder.ty(value), as_number(to)) {
            ensure!(ty.layout.size == operation.ty.layout.size, "the two types differ in size");
            value = self.builder.emit(ir::Op::Bitcast(value), as_number(to));
        }
        let unsigned = self.builder.resigned(value, false);
        Ok(wrap(&operation.ty, self.builder.cast(unsigned, to)))
    }

    fn address_as_number(&mut self, id: Id) -> Result<Value> {
        let (_, pointer) = self.pointer(id)?;
        Ok(self.builder.cast(pointer.address, Scalar::ULong))
    }

    fn points_into(&mut self, pointer: Value, space: AddressSpace) -> Value {
        self.builder.builtin(Builtin::PointsInto(space), &[pointer], ValueType::BOOL)
    }

    pub(super) fn pointer_operation(&mut self, operation: &Operation<'_>) -> Result<Value> {
        let first = operation.operand(0)?;
        if operation.op == Op::ConvertUToPtr {
            let address = self.integer_as(first, Scalar::ULong)?;
            return Ok(self.builder.cast(address, ValueType::Pointer));
        }
        let (ty, Pointer { address, .. }) = self.pointer(first)?;
        let number = match operation.op {
            Op::GenericCastToPtrExplicit => {
                let is_there = self.points_into(address, types::address_space(operation.operand(1)?)?);
                let null = self.builder.constant(0, ValueType::Pointer);
                return Ok(self.builder.select(is_there, address, null));
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let comparison = if operation.op == Op::PtrEqual { Comparison::Eq } else { Comparison::Ne };
                let (_, other) = self.pointer(operation.operand(1)?)?;
                return Ok(self.builder.compare(comparison, address, other.address));
            }
            Op::GenericPtrMemSemantics => {
                let is_local = self.points_into(address, AddressSpace::Local);
                let [local, global] =
                    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|memory| self.builder.uint(memory.bits()));
                self.builder.select(is_local, local, global)
            }
            Op::PtrDiff => {
                let (a, b) = (self.address_as_number(first)?, self.address_as_number(operation.operand(1)?)?);
                let bytes = self.builder.binary(BinaryOp::Sub, a, b);
                let (bytes, size) = (self.builder.resigned(bytes, true), self.reader.pointee(&ty));
                self.builder.binary_with(BinaryOp::Div, bytes, size.map_or(1, |it| it.layout.size.max(1)))
            }
            Op::SizeOf => self.builder.constant(self.reader.pointee(&ty)?.layout.size, Scalar::ULong),
            _ => self.address_as_number(first)?,
        };
        Ok(self.builder.cast(number, operation.integer(false)?))
    }
}
