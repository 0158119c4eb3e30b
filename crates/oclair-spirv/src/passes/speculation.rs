//! An optimiser may load a global variable before it knows that the value is needed, since that cannot fault. It could
//! race with a write that the source's own load never meets. So such a load is made where its value is used, and only
//! if the selections on the way there choose it.

use oclair_ir::{self as ir, AddressSpace, BinaryOp, BlockId, Builtin, Function, Module, Op, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Marks, global_at, keep, rewrite};
use crate::builder::Builder;

/// Optimisers speculate only a few instructions. The limit also bounds the copies that are made of them.
const MAX_MOVED: usize = 8;

/// How many instructions are searched for writes between a load and a use.
const MAX_SEARCHED: usize = 4096;

/// An instruction, or the terminator of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum User {
    Instruction(Value),
    Terminator(BlockId),
}

struct Analysis<'a> {
    function: &'a Function,
    marks: &'a Marks,
    users: FxHashMap<Value, Vec<User>>,
    places: FxHashMap<User, (BlockId, usize)>,
    predecessors: FxHashMap<BlockId, Vec<BlockId>>,
}

pub fn sink_loads(builder: &mut Builder, marks: &Marks, module: &mut Module) {
    let function = &builder.function;
    let space = |value: Value| match function.instructions[value].op {
        Op::Load { pointer, volatile: false, .. } if function.instructions[value].ty.scalar().is_some() => {
            Some(module.globals[global_at(function, pointer)?.0].space)
                .filter(|&it| it != AddressSpace::Constant)
        }
        _ => None,
    };
    let loads: Vec<_> =
        function.instructions.ids().filter_map(|value| Some((value, space(value)?))).collect();
    if loads.is_empty() {
        return;
    }
    let (analysis, mut moved) = (Analysis::of(function, marks), FxHashSet::default());
    for (load, space) in loads {
        let dependents = analysis.movable(load, space).unwrap_or_default();
        if dependents.iter().all(|it| !moved.contains(it)) {
            moved.extend(dependents);
        }
    }
    let mut copier = Copier { moved: &moved, types: &mut module.types };
    rewrite(builder, |builder, value| {
        let is_stale = marks.mirrors.contains(&value)
            && builder.op(value).operands().iter().any(|it| moved.contains(it));
        if !moved.contains(&value) && !is_stale {
            let mut op = builder.op(value).clone();
            op.for_each_operand(|operand| *operand = copier.copy(builder, *operand, None));
            builder.function.instructions[value].op = op;
            keep(builder, value);
        }
    });
    for block in builder.function.blocks.ids() {
        builder.block = block;
        let mut terminator = builder.function.blocks[block].terminator.clone();
        if let ir::Terminator::Branch { condition: value, .. }
        | ir::Terminator::Switch { selector: value, .. }
        | ir::Terminator::Return(Some(value)) = &mut terminator
        {
            *value = copier.copy(builder, *value, None);
        }
        builder.function.blocks[block].terminator = terminator;
    }
}

fn is_pure(op: &Op) -> bool {
    match op {
        Op::Binary(op, ..) => !matches!(op, BinaryOp::Div | BinaryOp::Rem),
        Op::Unary(..) | Op::Compare(..) | Op::Select { .. } | Op::Convert { .. } | Op::Bitcast(_) => true,
        _ => false,
    }
}

/// If another operand decides whether `operand` matters: that `bool`, and the value at which it does.
fn guard(function: &Function, op: &Op, operand: Value) -> Option<(Value, bool)> {
    let (condition, holds) = match *op {
        Op::Select { condition, then, otherwise } if condition != operand && then != otherwise => {
            (condition, then == operand)
        }
        Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if a != b => {
            (if a == operand { b } else { a }, op == BinaryOp::And)
        }
        _ => return None,
    };
    (function.instructions[condition].ty == Scalar::Bool.into()).then_some((condition, holds))
}

impl<'a> Analysis<'a> {
    fn of(function: &'a Function, marks: &'a Marks) -> Self {
        let (users, places, predecessors) = Default::default();
        let mut this = Self { function, marks, users, places, predecessors };
        for (id, block) in function.blocks.iter() {
            let instructions = block
                .instructions
                .iter()
                .map(|&it| (User::Instruction(it), function.instructions[it].op.operands()));
            let terminator = (User::Terminator(id), block.terminator.operand().into_iter().collect());
            for (position, (user, operands)) in instructions.chain([terminator]).enumerate() {
                this.places.insert(user, (id, position));
                operands.into_iter().for_each(|operand| this.users.entry(operand).or_default().push(user));
            }
            block
                .terminator
                .successors()
                .into_iter()
                .for_each(|next| this.predecessors.entry(next).or_default().push(id));
        }
        this
    }

    /// A load and what is computed from it, if its value may go unused and they can all be moved to their uses.
    fn movable(&self, load: Value, space: AddressSpace) -> Option<Vec<Value>> {
        let (mut dependents, mut uses) = (vec![load], Vec::new());
        let mut at = 0;
        while let Some(&value) = dependents.get(at) {
            for &user in self.users.get(&value).into_iter().flatten() {
                match user {
                    User::Instruction(it) if dependents.contains(&it) || self.marks.mirrors.contains(&it) => {
                    }
                    User::Instruction(it) if is_pure(&self.function.instructions[it].op) => {
                        dependents.push(it)
                    }
                    _ => uses.push((user, value)),
                }
                if dependents.len().max(uses.len()) > MAX_MOVED {
                    return None;
                }
            }
            at += 1;
        }
        let home = self.places.get(&User::Instruction(load))?.0;
        let is_sure = |&(user, value): &(User, Value)| {
            self.places[&user].0 == home && self.always_needs(value, load, &dependents)
        };
        let can_move = !uses.is_empty()
            && !uses.iter().any(is_sure)
            && uses.iter().all(|&(user, _)| self.is_unchanged(load, space, user));
        can_move.then_some(dependents)
    }

    fn always_needs(&self, value: Value, load: Value, dependents: &[Value]) -> bool {
        let op = &self.function.instructions[value].op;
        let is_guarded =
            |operand| guard(self.function, op, operand).is_some_and(|it| !dependents.contains(&it.0));
        let needs = |&it: &Value| {
            dependents.contains(&it) && !is_guarded(it) && self.always_needs(it, load, dependents)
        };
        value == load || op.operands().iter().any(needs)
    }

    /// Whether nothing between a load and a use can write the variable, or synchronise with one that does.
    fn is_unchanged(&self, load: Value, space: AddressSpace, user: User) -> bool {
        let (mut pending, mut seen, mut searched) = (vec![self.places[&user]], FxHashSet::default(), 0);
        while let Some((block, end)) = pending.pop() {
            let before = self.function.blocks[block].instructions[..end].iter().rev();
            let mut reaches_start = true;
            for &value in before {
                searched += 1;
                if value == load {
                    reaches_start = false;
                    break;
                } else if searched > MAX_SEARCHED || self.may_change(value, space) {
                    return false;
                }
            }
            let unseen = self
                .predecessors
                .get(&block)
                .into_iter()
                .flatten()
                .filter(|&&it| reaches_start && seen.insert(it));
            pending.extend(unseen.map(|&it| (it, self.function.blocks[it].instructions.len())));
        }
        true
    }

    fn may_change(&self, value: Value, space: AddressSpace) -> bool {
        use Builtin::*;
        match self.function.instructions[value].op {
            Op::Store { pointer, .. } | Op::Copy { to: pointer, .. } | Op::Zero { pointer, .. } => {
                let is_private = matches!(self.function.instructions[pointer].op, Op::VariableAddress(_));
                !is_private
                    && self
                        .marks
                        .spaces
                        .get(&value)
                        .is_none_or(|&it| it == space || it == AddressSpace::Generic)
            }
            Op::Builtin(WorkItem(_) | Math(_) | Integer(_) | Common(_) | Geometric(_) | Relational(_), _) => {
                false
            }
            ref op => matches!(op, Op::Call(..) | Op::Builtin(..)),
        }
    }
}

struct Copier<'a> {
    moved: &'a FxHashSet<Value>,
    types: &'a mut ir::Types,
}

impl Copier<'_> {
    /// Computes a value here, if it has been moved. A load reads a private zero unless `is_needed` holds.
    fn copy(&mut self, builder: &mut Builder, value: Value, is_needed: Option<Value>) -> Value {
        if !self.moved.contains(&value) {
            return value;
        }
        let ir::Instruction { op: original, ty, span } = builder.function.instructions[value].clone();
        let mut op = original.clone();
        builder.span = span;
        if let (Op::Load { pointer, align, .. }, Some(is_needed), Some(scalar)) =
            (&mut op, is_needed, ty.scalar())
        {
            let unshared =
                builder.temporary(self.types.intern(ir::Type::Numeric(scalar, ty.width())), (*align).into());
            let (unshared, zero) = (builder.address(unshared), builder.constant(0, ty));
            builder.effect(Op::Store { pointer: unshared, value: zero, align: 1 });
            *pointer = builder.select(is_needed, *pointer, unshared);
        }
        op.for_each_operand(|operand| {
            let own = guard(&builder.function, &original, *operand);
            let own = own.filter(|it| self.moved.contains(operand) && !self.moved.contains(&it.0));
            let own = own.map(|(condition, holds)| if holds { condition } else { builder.not(condition) });
            let both = own.into_iter().chain(is_needed).reduce(|a, b| builder.binary(BinaryOp::And, a, b));
            *operand = self.copy(builder, *operand, both);
        });
        builder.span = span;
        builder.emit(op, ty)
    }
}
