//! An optimiser may load a global variable before it knows that the value is needed, since that cannot fault. To LLVM, a
//! load that races only gives an undefined value. So the checkers do not see such a load. A flag follows its value
//! through arithmetic, selections and phis, and where the value is put to use, a second load shows them the access.

use oclair_ir::{
    self as ir, AddressSpace, BinaryOp, BlockId, Builtin, Function, Module, Op, Scalar, Value, ValueType,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Marks, global_at, keep, rewrite, variable_at};
use crate::builder::Builder;

/// A load on which more values depend is taken to be the source's own.
const MAX_DEPENDENTS: usize = 48;

/// How many instructions of a function are searched for barriers, for all its loads together.
const MAX_SEARCHED: usize = 1 << 20;

/// An instruction, or the terminator of a block.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum User {
    Instruction(Value),
    Terminator(BlockId),
}

/// Where the value of a load goes.
struct Flow {
    load: Value,
    /// The load, and what is computed from it.
    dependents: Vec<Value>,
    phis: Vec<VariableId>,
    /// Each user that does more than compute, with the dependent that it takes.
    uses: Vec<(User, Value)>,
}

struct Analysis<'a> {
    function: &'a Function,
    marks: &'a Marks,
    users: FxHashMap<Value, Vec<User>>,
    places: FxHashMap<User, (BlockId, usize)>,
    predecessors: FxHashMap<BlockId, Vec<BlockId>>,
    /// The loads and the stores of each phi's variable.
    phi_accesses: FxHashMap<VariableId, Vec<Value>>,
    searched: usize,
}

pub fn defer_loads(builder: &mut Builder, marks: &Marks, module: &mut Module) {
    let function = &builder.function;
    let is_candidate = |&value: &Value| match function.instructions[value].op {
        Op::Load { pointer, volatile: false, .. } => {
            global_at(function, pointer).is_some_and(|(global, offset)| {
                let (global, ty) = (&module.globals[global], function.instructions[value].ty);
                let end =
                    ty.scalar().and_then(|scalar| offset.checked_add((scalar.bytes() * ty.width()).into()));
                global.space != AddressSpace::Constant
                    && end.is_some_and(|end| end <= module.types.layout(global.ty).size)
            })
        }
        _ => false,
    };
    let loads: Vec<_> = function.instructions.ids().filter(is_candidate).collect();
    if loads.is_empty() {
        return;
    }
    let mut analysis = Analysis::of(function, marks);
    let flows: Vec<_> = loads.into_iter().filter_map(|load| analysis.speculated(load)).collect();
    let phi_accesses = analysis.phi_accesses;
    let mut added = FxHashMap::<User, Vec<Value>>::default();
    for flow in &flows {
        instrument(builder, flow, &phi_accesses, &mut module.types, &mut added);
        builder.function.speculated_loads.push(flow.load);
    }
    rewrite(builder, |builder, value| {
        added.remove(&User::Instruction(value)).into_iter().flatten().for_each(|it| keep(builder, it));
        keep(builder, value);
    });
    for block in builder.function.blocks.ids() {
        builder.function.blocks[block]
            .instructions
            .extend(added.remove(&User::Terminator(block)).into_iter().flatten());
    }
}

fn is_pure(op: &Op) -> bool {
    match op {
        Op::Binary(op, ..) => !matches!(op, BinaryOp::Div | BinaryOp::Rem),
        Op::Unary(..) | Op::Compare(..) | Op::Select { .. } | Op::Convert { .. } | Op::Bitcast(_) => true,
        _ => false,
    }
}

fn may_synchronise(op: &Op) -> bool {
    use Builtin::*;
    match op {
        Op::Builtin(WorkItem(_) | Math(_) | Integer(_) | Common(_) | Geometric(_) | Relational(_), _) => {
            false
        }
        _ => matches!(op, Op::Call(..) | Op::Builtin(..)),
    }
}

/// The variable that a load or a store names.
fn accessed_variable(function: &Function, access: Value) -> Option<VariableId> {
    let (Op::Load { pointer, .. } | Op::Store { pointer, .. }) = function.instructions[access].op else {
        return None;
    };
    variable_at(function, pointer)
}

impl Flow {
    /// If another operand decides whether `operand` matters: that `bool`, and the value at which it does.
    fn guard(&self, function: &Function, op: &Op, operand: Value) -> Option<(Value, bool)> {
        let (condition, holds) = match *op {
            Op::Select { condition, then, otherwise } if condition != operand && then != otherwise => {
                (condition, then == operand)
            }
            Op::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let other = if a == operand { b } else { a };
                (Some(other).filter(|it| !self.dependents.contains(it))?, op == BinaryOp::And)
            }
            _ => return None,
        };
        (function.instructions[condition].ty == ValueType::BOOL).then_some((condition, holds))
    }
}

impl<'a> Analysis<'a> {
    fn of(function: &'a Function, marks: &'a Marks) -> Self {
        let (users, places, predecessors, phi_accesses) = Default::default();
        let mut this = Self { function, marks, users, places, predecessors, phi_accesses, searched: 0 };
        for (id, block) in function.blocks.iter() {
            let with_operands =
                |&it: &Value| (User::Instruction(it), function.instructions[it].op.operands());
            let terminator = (User::Terminator(id), block.terminator.operand().into_iter().collect());
            let all = block.instructions.iter().map(with_operands).chain([terminator]);
            for (position, (user, operands)) in all.enumerate() {
                this.places.insert(user, (id, position));
                operands.into_iter().for_each(|operand| this.users.entry(operand).or_default().push(user));
            }
            for &access in &block.instructions {
                if let Some(phi) = accessed_variable(function, access).filter(|it| marks.phis.contains(it)) {
                    this.phi_accesses.entry(phi).or_default().push(access);
                }
            }
            for next in block.terminator.successors() {
                this.predecessors.entry(next).or_default().push(id);
            }
        }
        this
    }

    fn flow(&self, load: Value) -> Option<Flow> {
        let function = self.function;
        let (mut flow, mut at) =
            (Flow { load, dependents: vec![load], phis: Vec::new(), uses: Vec::new() }, 0);
        while let Some(&value) = flow.dependents.get(at) {
            for &user in self.users.get(&value).into_iter().flatten() {
                let instruction = if let User::Instruction(it) = user { Some(it) } else { None };
                let phi = instruction.and_then(|it| accessed_variable(function, it));
                match (instruction, phi.filter(|it| self.marks.phis.contains(it))) {
                    (Some(it), _) if flow.dependents.contains(&it) || self.marks.mirrors.contains(&it) => {}
                    (Some(it), _) if is_pure(&function.instructions[it].op) => flow.dependents.push(it),
                    (_, Some(phi)) if flow.phis.contains(&phi) => {}
                    (_, Some(phi)) => {
                        flow.phis.push(phi);
                        let is_load = |&&it: &&Value| function.instructions[it].ty != ValueType::Void;
                        flow.dependents.extend(self.phi_accesses[&phi].iter().filter(is_load));
                    }
                    _ => flow.uses.push((user, value)),
                }
                if flow.dependents.len().max(flow.uses.len()) > MAX_DEPENDENTS {
                    return None;
                }
            }
            at += 1;
        }
        Some(flow)
    }

    /// The flow of a load whose value may go unused, if the later loads are ordered as it is.
    fn speculated(&mut self, load: Value) -> Option<Flow> {
        let (flow, (home, _)) = (self.flow(load)?, *self.places.get(&User::Instruction(load))?);
        // An operand comes before its user, and a phi has none.
        let (mut in_order, mut always) = (flow.dependents.clone(), vec![load]);
        in_order.sort_unstable();
        for value in in_order {
            let op = &self.function.instructions[value].op;
            let is_needed = |it: &Value| always.contains(it) && flow.guard(self.function, op, *it).is_none();
            always.extend(op.operands().iter().any(is_needed).then_some(value));
        }
        let is_sure =
            flow.uses.iter().any(|(user, value)| self.places[user].0 == home && always.contains(value));
        (!is_sure && !self.may_synchronise_before_use(&flow, home)).then_some(flow)
    }

    fn may_synchronise_before_use(&mut self, flow: &Flow, home: BlockId) -> bool {
        let blocks = &self.function.blocks;
        let (mut unvisited, mut pending) = (FxHashSet::default(), vec![home]);
        while let Some(block) = pending.pop().filter(|_| self.searched < MAX_SEARCHED) {
            self.searched += 1 + blocks[block].instructions.len();
            pending.extend(
                unvisited.insert(block).then(|| blocks[block].terminator.successors()).into_iter().flatten(),
            );
        }
        // Backwards from the uses, through the blocks that the load reaches.
        let mut pending: Vec<_> = flow.uses.iter().map(|(user, _)| self.places[user]).collect();
        while let Some((block, end)) = pending.pop().filter(|_| self.searched < MAX_SEARCHED) {
            let before = &blocks[block].instructions[..end];
            let load_at = before.iter().position(|&it| it == flow.load);
            if before[load_at.unwrap_or(0)..]
                .iter()
                .any(|&it| may_synchronise(&self.function.instructions[it].op))
            {
                return true;
            }
            let earlier = self.predecessors.get(&block).into_iter().flatten();
            let earlier = earlier.filter(|it| load_at.is_none() && unvisited.remove(it));
            pending.extend(earlier.map(|&it| (it, blocks[it].instructions.len())));
        }
        self.searched >= MAX_SEARCHED
    }
}

/// Adds the flags and the second loads, each before the user that it is for.
fn instrument(
    builder: &mut Builder,
    flow: &Flow,
    phi_accesses: &FxHashMap<VariableId, Vec<Value>>,
    types: &mut ir::Types,
    added: &mut FxHashMap<User, Vec<Value>>,
) {
    let ir::Instruction { op: Op::Load { pointer, align, .. }, ty, span } =
        builder.function.instructions[flow.load]
    else {
        return;
    };
    let Some(((global, offset), scalar)) = global_at(&builder.function, pointer).zip(ty.scalar()) else {
        return;
    };
    builder.span = span;
    let boolean = types.intern(ir::Type::Numeric(Scalar::Bool, 1));
    let flags: FxHashMap<_, _> =
        flow.dependents.iter().map(|&it| (it, builder.temporary(boolean, 1))).collect();
    let phi_flags: FxHashMap<_, _> =
        flow.phis.iter().map(|&it| (it, builder.temporary(boolean, 1))).collect();
    let get = |builder: &mut Builder, flag: Option<&VariableId>| match flag {
        Some(&flag) => builder.get(flag, ValueType::BOOL),
        None => builder.constant(0, Scalar::Bool),
    };
    let mut before = |builder: &mut Builder, user: User, emit: &dyn Fn(&mut Builder)| {
        let start = builder.function.blocks[builder.block].instructions.len();
        emit(builder);
        added
            .entry(user)
            .or_default()
            .extend(builder.function.blocks[builder.block].instructions.drain(start..));
    };

    for &value in &flow.dependents {
        before(builder, User::Instruction(value), &|builder| {
            let (op, phi) = (builder.op(value).clone(), accessed_variable(&builder.function, value));
            let mut flag = match phi {
                Some(phi) => get(builder, phi_flags.get(&phi)),
                None => builder.constant((value == flow.load).into(), Scalar::Bool),
            };
            for operand in op.operands().into_iter().filter(|it| flags.contains_key(it)) {
                let mut own = get(builder, flags.get(&operand));
                if let Some((condition, holds)) = flow.guard(&builder.function, &op, operand) {
                    let matters = if holds { condition } else { builder.not(condition) };
                    own = builder.binary(BinaryOp::And, own, matters);
                }
                flag = builder.binary(BinaryOp::Or, flag, own);
            }
            builder.set(flags[&value], flag);
        });
    }
    for (phi, &store) in flow.phis.iter().flat_map(|phi| phi_accesses[phi].iter().map(move |it| (phi, it))) {
        if let Op::Store { value, .. } = *builder.op(store) {
            before(builder, User::Instruction(store), &|builder| {
                let flag = get(builder, flags.get(&value));
                builder.set(phi_flags[phi], flag);
            });
        }
    }
    // A value that is not needed is read from here, which takes no branch.
    let unshared = builder.temporary(types.intern(ir::Type::Numeric(scalar, ty.width())), align.into());
    for &(user, value) in &flow.uses {
        before(builder, user, &|builder| {
            let (is_needed, start) = (
                get(builder, flags.get(&value)),
                builder.emit(Op::GlobalAddress(global), ValueType::Pointer),
            );
            let (shared, unshared) = (builder.member(start, offset), builder.address(unshared));
            let pointer = builder.select(is_needed, shared, unshared);
            builder.emit(Op::Load { pointer, align, volatile: false }, ty);
        });
    }
}
