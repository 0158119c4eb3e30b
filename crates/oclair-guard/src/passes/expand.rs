//! Rewrites the built-in functions that take pointers, so that their accesses are ordinary ones, which get checked.

use oclair_ir::BinaryOp::{Add, Mul, Rem, Sub};
use oclair_ir::Scalar::{UInt, ULong};
use oclair_ir::{
    AddressSpace, Assembly, Builtin, Collective, Comparison, GroupFn, GroupOperation, Id, IntegerFn,
    MathOutputFn, Scalar, SubGroupFn, ValueType, WorkItemFn, fence,
};
use smallvec::smallvec;

use crate::body::{Action, Builder, Object, ObjectKind, Op, Operands, Value, bytes_of};

/// A pointer to a new private object for one value.
pub fn temporary(builder: &mut Builder<'_>, ty: ValueType) -> Value {
    let (kind, space) = (ObjectKind::Temporary, AddressSpace::Private);
    let object =
        builder.body.objects.push(Object { kind, space, ty: None, size: Some(bytes_of(ty)), align: 8 });
    builder.body.leaf(Op::Object(object), ValueType::Pointer)
}

pub fn builtin(
    builder: &mut Builder<'_>,
    builtin: Builtin,
    alias: Option<Id<String>>,
    operands: &[Value],
    ty: ValueType,
) -> Value {
    let takes_pointer = operands.first().is_some_and(|&it| builder.body[it].ty == ValueType::Pointer);
    match builtin {
        Builtin::WorkItem(WorkItemFn::LocalLinearId) => {
            let (id, _) = place_in_group(builder);
            builder.convert(id, ty)
        }
        Builtin::WorkItem(WorkItemFn::GlobalLinearId) => {
            let id = global_linear_id(builder);
            builder.convert(id, ty)
        }
        Builtin::Atomic(op) => {
            let bytes = bytes_of(if ty == ValueType::Void { builder.body[operands[1]].ty } else { ty });
            builder.access(Action::Atomic(op), bytes, bytes as u32, operands, ty)
        }
        Builtin::MathWithOutput(function) => with_output(builder, function, operands, ty),
        Builtin::AsyncCopy { element_size } => {
            group_copy(builder, operands, element_size);
            builder.body.zero(ty)
        }
        // A copy has ended when it returns, so it is left to make the other work-items' shares visible.
        Builtin::WaitEvents => {
            let flags = builder.uint(fence::LOCAL | fence::GLOBAL);
            builder.builtin(Builtin::Barrier(Collective::WorkGroup), &[flags], ty)
        }
        Builtin::SubGroup(SubGroupFn::IntelBlockRead) if takes_pointer => {
            block_read(builder, operands[0], ty)
        }
        Builtin::SubGroup(SubGroupFn::IntelBlockWrite) if takes_pointer => {
            block_write(builder, operands[0], operands[1]);
            builder.body.zero(UInt.into())
        }
        _ => builder.emit(Op::Builtin(builtin, alias), operands, ty),
    }
}

/// The same, but no function gets operands for which its result is undefined in a way that could reach memory. Gives
/// `None` for a function that cannot be made so.
pub fn strictly(
    builder: &mut Builder<'_>,
    called: Builtin,
    alias: Option<Id<String>>,
    operands: &[Value],
    ty: ValueType,
) -> Option<Value> {
    let mut operands = Operands::from(operands);
    match called {
        // A library may write these with a multiplication that must not overflow.
        Builtin::Integer(IntegerFn::Mul24 | IntegerFn::Mad24) => {
            let product = builder.binary(Mul, operands[0], operands[1]);
            return Some(operands.get(2).map_or(product, |&term| builder.binary(Add, product, term)));
        }
        Builtin::Group(GroupFn::Broadcast, group) => {
            for (axis, id) in (0..).zip(&mut operands[1..]) {
                let size = match group {
                    Collective::WorkGroup => along(builder, WorkItemFn::LocalSize, axis),
                    Collective::SubGroup => {
                        builder.builtin(Builtin::WorkItem(WorkItemFn::SubGroupSize), &[], UInt)
                    }
                };
                let unsigned = builder.convert(*id, builder.body[size].ty);
                *id = builder.binary(Rem, unsigned, size);
            }
        }
        Builtin::SubGroup(_) | Builtin::GroupArithmetic(_, GroupOperation::ClusteredReduce, _) => {
            return None;
        }
        _ => {}
    }
    Some(builtin(builder, called, alias, &operands, ty))
}

pub fn assembly(builder: &mut Builder<'_>, assembly: &Assembly, operands: &[Value]) -> Value {
    let as_number = |ty| if ty == ValueType::Pointer { ULong.into() } else { ty };
    let (outputs, inputs) = operands.split_at(assembly.outputs.len());
    let read = assembly.outputs.iter().zip(outputs).filter(|(output, _)| output.is_read_write());
    let mut values: Operands = read.map(|(output, &pointer)| builder.load(pointer, 1, output.ty)).collect();
    values.extend_from_slice(inputs);
    for value in &mut values {
        *value = builder.convert(*value, as_number(builder.body[*value].ty));
    }
    let id = builder.body.assemblies.push(assembly.clone());
    let statement = builder.emit(Op::Assembly(id), &values, ValueType::Void);
    for (position, (output, &pointer)) in assembly.outputs.iter().zip(outputs).enumerate() {
        let number = builder.emit(Op::Output(position), &[statement], as_number(output.ty));
        let value = builder.convert(number, output.ty);
        builder.store(pointer, value, 1);
    }
    statement
}

fn with_output(
    builder: &mut Builder<'_>,
    function: MathOutputFn,
    operands: &[Value],
    ty: ValueType,
) -> Value {
    let (inputs, pointer) = operands.split_at(operands.len() - 1);
    let result = builder.builtin(Builtin::MathWithOutput(function), inputs, ty);
    let output_type = match function {
        MathOutputFn::Fract | MathOutputFn::Modf | MathOutputFn::Sincos => ty,
        MathOutputFn::Frexp | MathOutputFn::LgammaR | MathOutputFn::Remquo => {
            ValueType::Numeric(Scalar::Int, ty.width())
        }
    };
    let output = builder.emit(Op::Output(0), &[result], output_type);
    builder.store(pointer[0], output, bytes_of(output_type).next_power_of_two() as u32);
    result
}

fn along(builder: &mut Builder<'_>, function: WorkItemFn, axis: u32) -> Value {
    let axis = builder.uint(axis);
    builder.builtin(Builtin::WorkItem(function), &[axis], ULong)
}

/// The work-item's linear id in its group, and the group's size.
fn place_in_group(builder: &mut Builder<'_>) -> (Value, Value) {
    let (mut id, mut count) =
        (along(builder, WorkItemFn::LocalId, 2), along(builder, WorkItemFn::LocalSize, 2));
    for axis in [1, 0] {
        let [own, size] = [WorkItemFn::LocalId, WorkItemFn::LocalSize].map(|it| along(builder, it, axis));
        let before = builder.binary(Mul, id, size);
        (id, count) = (builder.binary(Add, before, own), builder.binary(Mul, count, size));
    }
    (id, count)
}

fn global_linear_id(builder: &mut Builder<'_>) -> Value {
    let mut id = builder.body.zero(ULong.into());
    for axis in [2, 1, 0] {
        let functions = [WorkItemFn::GlobalId, WorkItemFn::GlobalOffset, WorkItemFn::GlobalSize];
        let [own, offset, size] = functions.map(|it| along(builder, it, axis));
        let (before, own) = (builder.binary(Mul, id, size), builder.binary(Sub, own, offset));
        id = builder.binary(Add, before, own);
    }
    id
}

/// Each work-item copies its share of the elements, as on the virtual device.
fn group_copy(builder: &mut Builder<'_>, operands: &[Value], element_size: u32) {
    let ((first, step), counter) = (place_in_group(builder), temporary(builder, ULong.into()));
    builder.store(counter, first, 1);
    let [header, start, exit] = [(); 3].map(|()| builder.body.new_block(builder.origin));
    builder.leave(None, &[header]);

    builder.block = header;
    let index = builder.load(counter, 1, ULong.into());
    let goes_on = builder.compare(Comparison::Lt, index, operands[2]);
    builder.leave(Some(goes_on), &[start, exit]);

    builder.block = start;
    let places = [0, 1].map(|side| {
        let element = builder.binary(Mul, index, operands[3 + side]);
        builder.index(operands[side], element, element_size.into())
    });
    builder.access(Action::Copy, element_size.into(), element_size, &places, ValueType::Void);
    let next = builder.binary(Add, index, step);
    builder.store(counter, next, 1);
    builder.leave(None, &[header]);
    builder.block = exit;
}

/// Where each component of a sub-group's block lies for this work-item.
fn block_elements(builder: &mut Builder<'_>, block: Value, ty: ValueType) -> (ValueType, Operands) {
    let element = ValueType::from(ty.scalar().unwrap_or(UInt));
    let functions = [WorkItemFn::SubGroupLocalId, WorkItemFn::MaxSubGroupSize];
    let [mut index, step] = functions.map(|it| builder.builtin(Builtin::WorkItem(it), &[], UInt));
    let mut pointers = Operands::new();
    for _ in 0..ty.width() {
        pointers.push(builder.index(block, index, bytes_of(element) as i64));
        index = builder.binary(Add, index, step);
    }
    (element, pointers)
}

fn block_read(builder: &mut Builder<'_>, block: Value, ty: ValueType) -> Value {
    let (element, pointers) = block_elements(builder, block, ty);
    let parts: Operands =
        pointers.iter().map(|&it| builder.load(it, bytes_of(element) as u32, element)).collect();
    builder.emit(Op::Compose, &parts, ty)
}

fn block_write(builder: &mut Builder<'_>, block: Value, data: Value) {
    let (element, pointers) = block_elements(builder, block, builder.body[data].ty);
    for (component, pointer) in (0..).zip(pointers) {
        let part = builder.emit(Op::Swizzle(smallvec![component]), &[data], element);
        builder.store(pointer, part, bytes_of(element) as u32);
    }
}
