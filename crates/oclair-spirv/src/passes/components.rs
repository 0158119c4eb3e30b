//! LLVM reads a component of a vector by loading all of it, writes one by loading and storing all of it, and accesses
//! three components as four. Work-items that share a vector would seem to race, so only the components that the source
//! names are accessed here. What then has no use is dropped.

use oclair_ir::{BlockId, Builtin, Function, Instruction, Op, Scalar, Value, ValueType, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Marks, keep, rewrite, variable_at};
use crate::builder::{Builder, align_after};
use crate::reader::types::differ_only_in_sign;

/// The most loads that a block passes on, which keeps the time linear.
const MAX_INHERITED: usize = 16;

/// A bit for each component.
type Mask = u32;

fn all(ty: ValueType) -> Mask {
    (1 << ty.width().max(1)) - 1
}

/// The first component and the width of each access that it takes to cover a mask.
fn runs(mut mask: Mask) -> impl Iterator<Item = (u8, u8)> {
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros())?;
        let width = [8, 4, 3, 2, 1].into_iter().find(|&it| it <= (mask >> first).trailing_ones())?;
        mask &= !0 << (first + width);
        Some((first as u8, width as u8))
    })
}

pub fn narrow_accesses(builder: &mut Builder, marks: &Marks) {
    let function = &builder.function;
    let operands = function.instructions.values().flat_map(|it| it.op.operands());
    let had_uses: FxHashSet<_> = operands.filter(|&it| function.instructions[it].ty.width() > 1).collect();
    let is_divisible = |function: &Function, value: Value| {
        let Op::Load { pointer, .. } = function.instructions[value].op else { return false };
        had_uses.contains(&value)
            && !marks.whole_accesses.contains(&value)
            && variable_at(function, pointer).is_none()
    };
    narrow_stores(builder, marks);
    let needed = needed_components(&builder.function);
    rewrite(builder, |builder, value| {
        let (mask, function) = (needed[value.index()], &builder.function);
        let is_divisible = is_divisible(function, value);
        if mask == 0 && (is_divisible || is_removable(function, value)) {
            return;
        }
        if is_divisible && mask != all(builder.ty(value)) {
            narrow_load(builder, value, mask);
        } else if let Op::Compose(mut parts) = builder.op(value).clone() {
            for part in parts.iter_mut().filter(|part| needed[part.index()] == 0) {
                *part = builder.constant(0, builder.ty(*part));
            }
            builder.function.instructions[value].op = Op::Compose(parts);
        }
        keep(builder, value);
    });
}

/// The operand of an instruction that only changes a sign.
fn resigned(function: &Function, Instruction { op, ty, .. }: &Instruction) -> Option<Value> {
    let &Op::Convert { value, saturate: false, .. } = op else { return None };
    differ_only_in_sign(function.instructions[value].ty, *ty).then_some(value)
}

/// Whether it is one of the instructions that the translation makes in case they are needed.
fn is_removable(function: &Function, value: Value) -> bool {
    let instruction = &function.instructions[value];
    resigned(function, instruction).is_some()
        || matches!(
            instruction.op,
            Op::Constant(_)
                | Op::Swizzle(..)
                | Op::Compose(_)
                | Op::Index { .. }
                | Op::Member(..)
                | Op::Narrow(..)
                | Op::GlobalAddress(_)
                | Op::VariableAddress(_)
                | Op::Builtin(Builtin::WorkItem(_), _)
        )
}

/// The value and the component that a component is an unchanged copy of, if it is one.
fn copied_from(function: &Function, value: Value, mut component: u8) -> Option<(Value, u8)> {
    let instruction = &function.instructions[value];
    match &instruction.op {
        Op::Swizzle(source, picks) => Some((*source, *picks.get(usize::from(component))?)),
        Op::Compose(parts) => parts.iter().find_map(|&part| {
            let found = (part, component);
            let is_here = component < function.instructions[part].ty.width();
            component = component.saturating_sub(function.instructions[part].ty.width());
            is_here.then_some(found)
        }),
        _ => Some((resigned(function, instruction)?, component)),
    }
}

/// Leaves out of each store the components that are undefined or were just loaded from there.
fn narrow_stores(builder: &mut Builder, marks: &Marks) {
    // For each block, the loads of vectors since the latest write, with their pointers.
    let mut loads = FxHashMap::<BlockId, FxHashMap<Value, Value>>::default();
    let mut sole_predecessors = FxHashMap::default();
    for (id, block) in builder.function.blocks.iter() {
        for next in block.terminator.successors() {
            sole_predecessors.entry(next).and_modify(|it| *it = None).or_insert(Some(id));
        }
    }
    let aliased = aliased_variables(&builder.function);
    rewrite(builder, |builder, store| {
        let (function, block) = (&builder.function, builder.block);
        let inherited = || {
            sole_predecessors
                .get(&block)
                .and_then(|&from| loads.get(&from?))
                .filter(|it| it.len() <= MAX_INHERITED)
        };
        let start = if loads.contains_key(&block) { None } else { inherited().cloned() };
        let fresh = loads.entry(block).or_insert(start.unwrap_or_default());
        let (pointer, value, align) = match function.instructions[store].op {
            Op::Store { pointer, .. } if let Some(variable) = variable_at(function, pointer) => {
                if aliased.contains(&variable) {
                    fresh.clear();
                }
                return keep(builder, store);
            }
            Op::Store { pointer, value, align } => (pointer, value, align),
            Op::Load { pointer, .. } if builder.ty(store).width() > 1 => {
                fresh.insert(store, pointer);
                return keep(builder, store);
            }
            Op::Copy { .. } | Op::Zero { .. } | Op::Call(..) | Op::Builtin(..) => {
                fresh.clear();
                return keep(builder, store);
            }
            _ => return keep(builder, store),
        };
        let (ty, mut unchanged, mut undefined) = (builder.ty(value), 0, 0);
        for component in (0..ty.width()).filter(|_| ty.width() > 1) {
            let step = |&(value, at): &(Value, u8)| copied_from(function, value, at);
            let (source, at) =
                std::iter::successors(Some((value, component)), step).take(256).last().unwrap_or((value, 0));
            unchanged |= Mask::from(at == component && fresh.get(&source) == Some(&pointer)) << component;
            undefined |= Mask::from(marks.undefined.contains(&source)) << component;
        }
        fresh.clear();
        let (Some(scalar), written @ 1..) = (ty.scalar(), all(ty) & !unchanged & !undefined) else {
            return keep(builder, store);
        };
        if written == all(ty) {
            return keep(builder, store);
        }
        for (first, width) in runs(written) {
            let (pointer, align) = component_place(builder, pointer, align, scalar, first);
            let value = builder.emit(
                Op::Swizzle(value, (first..first + width).collect()),
                ValueType::Numeric(scalar, width),
            );
            builder.effect(Op::Store { pointer, value, align });
        }
        // As in the OpenCL C front end, `v.xy = a` also rewrites the other components.
        for (first, width) in
            runs(unchanged).filter(|_| marks.shuffles.contains(&value) && written.count_ones() > 1)
        {
            let (pointer, align) = component_place(builder, pointer, align, scalar, first);
            builder.effect(Op::Copy {
                to: pointer,
                from: pointer,
                size: (width * scalar.bytes()).into(),
                align,
            });
        }
    });
}

/// The variables whose address is used for more than to load and store them.
fn aliased_variables(function: &Function) -> FxHashSet<VariableId> {
    let passed_on = function.instructions.values().flat_map(|it| match it.op {
        Op::Load { .. } => Default::default(),
        Op::Store { value, .. } => [value][..].into(),
        ref op => op.operands(),
    });
    passed_on.filter_map(|value| variable_at(function, value)).collect()
}

fn component_place(builder: &mut Builder, vector: Value, align: u32, scalar: Scalar, at: u8) -> (Value, u32) {
    let offset = u64::from(at * scalar.bytes());
    (if at == 0 { vector } else { builder.member(vector, offset) }, align_after(align, offset))
}

/// For each value, the components that something which stays depends on.
fn needed_components(function: &Function) -> Vec<Mask> {
    let mut needed = vec![0; function.instructions.len()];
    let whole = |value: Value| all(function.instructions[value].ty);
    for operand in function.blocks.values().filter_map(|block| block.terminator.operand()) {
        needed[operand.index()] = whole(operand);
    }
    let listed = function.blocks.values().flat_map(|block| &block.instructions);
    let roots = listed.filter(|&&it| !is_removable(function, it));
    let mut pending: Vec<_> =
        roots.copied().chain(function.instructions.ids().filter(|it| needed[it.index()] != 0)).collect();
    while let Some(value) = pending.pop() {
        let mask = needed[value.index()];
        let mut need = |operand: Value, components: Mask| {
            if components & !needed[operand.index()] != 0 {
                needed[operand.index()] |= components;
                pending.push(operand);
            }
        };
        if copied_from(function, value, 0).is_some() {
            let sources =
                (0..16).filter(|at| mask >> at & 1 != 0).filter_map(|at| copied_from(function, value, at));
            sources.for_each(|(source, at)| need(source, 1 << at.min(15)));
        } else {
            function.instructions[value].op.operands().into_iter().for_each(|it| need(it, whole(it)));
        }
    }
    needed
}

/// Turns a load into a vector of the needed components, with zeros for the others.
fn narrow_load(builder: &mut Builder, load: Value, needed: Mask) {
    let (&Op::Load { pointer, align, volatile }, ValueType::Numeric(scalar, count)) =
        (builder.op(load), builder.ty(load))
    else {
        return;
    };
    let (zero, mut parts, mut next) = (builder.constant(0, scalar), Vec::new(), 0);
    for (first, width) in runs(needed) {
        parts.extend((next..first).map(|_| zero));
        let (pointer, align) = component_place(builder, pointer, align, scalar, first);
        parts.push(builder.emit(Op::Load { pointer, align, volatile }, ValueType::Numeric(scalar, width)));
        next = first + width;
    }
    parts.extend((next..count).map(|_| zero));
    builder.function.instructions[load].op = Op::Compose(parts.into());
}
