//! Copies a kernel into a [`Body`], with a copy of the callee in the place of each call. Variables stay in memory.

use std::collections::VecDeque;

use oclair_ir::{
    self as ir, AddressSpace, BinaryOp, Calculation, Function, FunctionId, GlobalId, Id, Linkage, Module,
    Terminator, Type, UnaryOp, ValueType,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expand;
use crate::body::{
    Action, BlockId, Body, Builder, Call, Contraction, Object, ObjectId, ObjectKind, Op, Operands, Origin,
    Value,
};
use crate::{Options, Refusal};

/// A vendor's compiler would take very long over more.
const MAX_INSTRUCTIONS: usize = 4_000_000;

pub fn run(module: &Module, kernel: &ir::Kernel, options: &Options) -> Result<Body, Refusal> {
    let (mut body, origin) = (Body::new(), Origin { span: kernel.span, call: None });
    let block = body.new_block(origin);
    let mut inliner = Inliner {
        module,
        options,
        builder: Builder { body: &mut body, block, origin },
        pending: VecDeque::new(),
        globals: FxHashMap::default(),
        hints: FxHashMap::default(),
    };
    let arguments =
        (0..).zip(&kernel.parameters).map(|(position, it)| inliner.parameter(position, it)).collect();
    inliner.pending.push_back(Frame {
        function: kernel.function,
        call: None,
        arguments,
        entry: block,
        exit: None,
    });
    while let Some(frame) = inliner.pending.pop_front() {
        inliner.copy_function(&frame)?;
        if inliner.builder.body.instructions.len() > MAX_INSTRUCTIONS {
            return Err(Refusal::at(
                &module.sources,
                kernel.span,
                "a kernel is too large once its calls are inlined",
            ));
        }
    }
    Ok(body)
}

/// A call whose callee is still to be copied.
struct Frame {
    function: FunctionId,
    call: Option<Id<Call>>,
    arguments: Operands,
    entry: BlockId,
    /// The block to return to, and a pointer for the result.
    exit: Option<(BlockId, Value)>,
}

/// A function's hints, to look up.
#[derive(Default)]
struct Hints {
    volatile: FxHashSet<ir::Value>,
    contractions: FxHashMap<ir::Value, Contraction>,
    aliases: FxHashMap<ir::Value, Id<String>>,
}

struct Inliner<'a> {
    module: &'a Module,
    options: &'a Options,
    builder: Builder<'a>,
    pending: VecDeque<Frame>,
    globals: FxHashMap<GlobalId, ObjectId>,
    hints: FxHashMap<FunctionId, Hints>,
}

/// The object for a variable at program scope or in local memory.
pub fn global_object(module: &Module, id: GlobalId) -> Object {
    let ir::Global { ty, align, space, .. } = module.globals[id];
    Object {
        kind: ObjectKind::Global(id),
        space,
        ty: Some(ty),
        size: Some(module.types.layout(ty).size),
        align,
    }
}

impl Inliner<'_> {
    fn address(&mut self, object: ObjectId) -> Value {
        self.builder.body.leaf(Op::Object(object), ValueType::Pointer)
    }

    fn parameter(&mut self, position: u32, parameter: &ir::KernelParameter) -> Value {
        let (types, kind) = (&self.module.types, ObjectKind::Parameter(position));
        let object = match (types[parameter.ty], types.value_type(parameter.ty)) {
            (Type::Pointer { pointee, space }, _) => {
                Object { kind, space, ty: Some(pointee), size: None, align: types.layout(pointee).align }
            }
            (_, Some(ty)) => return self.builder.body.leaf(Op::Parameter(position), ty),
            (_, None) => {
                let ir::Layout { size, align } = types.layout(parameter.ty);
                Object { kind, space: AddressSpace::Private, ty: Some(parameter.ty), size: Some(size), align }
            }
        };
        let object = self.builder.body.objects.push(object);
        self.address(object)
    }

    /// What a library does is shown at the user's call.
    fn origin(&self, frame: &Frame, span: ir::Span) -> Origin {
        let is_users = |span: &ir::Span| self.module.sources[span.file].kind == ir::SourceKind::User;
        let call = frame.call.map(|call| self.builder.body.calls[call].origin.span);
        Origin { span: [span].into_iter().chain(call).find(is_users).unwrap_or(span), call: frame.call }
    }

    fn refuse<T>(&self, reason: impl Into<String>) -> Result<T, Refusal> {
        Err(Refusal::at(&self.module.sources, self.builder.origin.span, reason))
    }

    fn copy_function(&mut self, frame: &Frame) -> Result<(), Refusal> {
        let (module, body) = (self.module, &mut *self.builder.body);
        let function = &module.functions[frame.function];
        self.hints.entry(frame.function).or_insert_with(|| Hints::of(function, body));
        let first_variable = body.objects.len();
        body.objects.extend(function.variables.iter().map(|(id, variable)| Object {
            kind: ObjectKind::Variable(frame.function, id),
            space: AddressSpace::Private,
            ty: Some(variable.ty),
            size: Some(module.types.layout(variable.ty).size),
            align: variable.align,
        }));

        // A block is copied after one that leads to it, and so after those that dominate it.
        let (mut values, mut blocks) =
            (vec![None; function.instructions.len()], vec![None; function.blocks.len()]);
        let mut pending = vec![(Function::ENTRY, frame.entry)];
        while let Some((id, copy)) = pending.pop() {
            let block = &function.blocks[id];
            self.builder.block = copy;
            for &value in &block.instructions {
                let instruction = &function.instructions[value];
                let operands: Operands =
                    instruction.op.operands().iter().filter_map(|it| values[it.index()]).collect();
                self.builder.origin = self.origin(frame, instruction.span);
                let result = self.instruction(frame, first_variable, value, &operands)?;
                result.into_iter().for_each(|result| self.check_finite(function, value, result, &operands));
                values[value.index()] = result;
            }
            self.builder.origin = self.origin(frame, block.span);
            let mut copy_of = |next: ir::BlockId| {
                *blocks[next.index()].get_or_insert_with(|| {
                    let copy = self.builder.body.new_block(self.builder.origin);
                    pending.push((next, copy));
                    copy
                })
            };
            let successors: Vec<_> = block.terminator.successors().into_iter().map(&mut copy_of).collect();
            let operand = block.terminator.operand().and_then(|it| values[it.index()]);
            self.terminate(frame, &block.terminator, operand, &successors);
        }
        for &(header, unroll) in &function.hints.unrolled {
            if let Some(&Some(copy)) = blocks.get(header.index()) {
                self.builder.body.blocks[copy].unroll = Some(unroll);
            }
        }
        Ok(())
    }

    fn terminate(
        &mut self,
        frame: &Frame,
        terminator: &Terminator,
        operand: Option<Value>,
        successors: &[BlockId],
    ) {
        match (terminator, frame.exit) {
            (Terminator::Return(_), Some((next, result))) => {
                operand.into_iter().for_each(|value| _ = self.builder.store(result, value, 1));
                self.builder.leave(None, &[next]);
            }
            (Terminator::Switch { cases, .. }, _) => {
                self.builder.leave(operand, successors);
                self.builder.body.blocks[self.builder.block].cases =
                    cases.iter().map(|case| case.0).collect();
            }
            (Terminator::Unreachable, _) => {
                self.builder.emit(Op::Unreachable, &[], ValueType::Void);
                self.builder.leave(None, &[]);
            }
            _ => self.builder.leave(operand.filter(|_| successors.len() > 1), successors),
        }
    }

    fn instruction(
        &mut self,
        frame: &Frame,
        first_variable: usize,
        value: ir::Value,
        operands: &[Value],
    ) -> Result<Option<Value>, Refusal> {
        let ir::Instruction { op, ty, .. } = &self.module.functions[frame.function].instructions[value];
        let (ty, hints, builder) = (*ty, &self.hints[&frame.function], &mut self.builder);
        let is_volatile =
            matches!(op, ir::Op::Load { volatile: true, .. }) || hints.volatile.contains(&value);
        let result = match *op {
            ir::Op::Constant(0) | ir::Op::Uninitialised => builder.body.zero(ty),
            ir::Op::Constant(bits) => builder.body.leaf(Op::Constant(bits), ty),
            ir::Op::Parameter(position) => frame.arguments[position as usize],
            ir::Op::VariableAddress(variable) => self.address(Id::new(first_variable + variable.index())),
            ir::Op::GlobalAddress(global) => self.global(global)?,
            ir::Op::Statement | ir::Op::Declare(_) => return Ok(None),
            ir::Op::Unary(op, _) => builder.emit(Op::Unary(op), operands, ty),
            ir::Op::Binary(op, ..) if ty.scalar().is_some_and(ir::Scalar::is_float) => {
                let contraction = hints.contractions.get(&value).copied().unwrap_or(Contraction::Allowed);
                builder.emit(Op::Float(op, contraction), operands, ty)
            }
            ir::Op::Binary(op, ..) => builder.emit(Op::Binary(op), operands, ty),
            ir::Op::Compare(comparison, ..) => builder.emit(Op::Compare(comparison), operands, ty),
            ir::Op::Select { .. } => builder.emit(Op::Select, operands, ty),
            ir::Op::Convert { rounding, saturate, .. } => {
                builder.emit(Op::Convert(rounding, saturate), operands, ty)
            }
            ir::Op::Bitcast(_) => builder.emit(Op::Bitcast, operands, ty),
            ir::Op::Compose(_) => builder.emit(Op::Compose, operands, ty),
            ir::Op::Swizzle(_, ref picks) => builder.emit(Op::Swizzle(picks.clone()), operands, ty),
            ir::Op::Index { stride, .. } => builder.index(operands[0], operands[1], stride),
            ir::Op::Member(_, offset) => {
                let offset = builder.long(offset.into());
                builder.index(operands[0], offset, 1)
            }
            ir::Op::Narrow(_, array) => builder.emit(Op::Narrow(array), operands, ty),
            ir::Op::Load { align, .. } => builder.load(operands[0], align, ty),
            ir::Op::Store { align, .. } => builder.store(operands[0], operands[1], align),
            ir::Op::Copy { size: 0, .. } | ir::Op::Zero { size: 0, .. } => return Ok(None),
            // It stands for the rest of a vector that is written in part, and matters only to races.
            ir::Op::Copy { to, from, .. } if to == from => return Ok(None),
            ir::Op::Copy { size, align, .. } => builder.access(Action::Copy, size, align, operands, ty),
            ir::Op::Zero { size, align, .. } => builder.access(Action::Zero, size, align, operands, ty),
            ir::Op::Call(callee, _) => return self.call(callee, operands),
            ir::Op::Builtin(builtin, _) => match self.options.is_strict {
                true => expand::strictly(builder, builtin, hints.aliases.get(&value).copied(), operands, ty)
                    .map_or_else(|| self.refuse(format!("`{builtin}` cannot be checked")), Ok)?,
                false => expand::builtin(builder, builtin, hints.aliases.get(&value).copied(), operands, ty),
            },
            ir::Op::Assembly(..) if self.options.is_strict => return self.refuse("it has inline assembly"),
            ir::Op::Assembly(ref assembly, _) => expand::assembly(builder, assembly, operands),
        };
        if is_volatile && let Op::Access(access) = &mut self.builder.body.instructions[result].op {
            access.is_volatile = true;
        }
        Ok(Some(result))
    }

    fn global(&mut self, id: GlobalId) -> Result<Value, Refusal> {
        let global = &self.module.globals[id];
        if global.linkage == Linkage::Imported {
            return self.refuse(format!("`{}` is never defined", global.name));
        }
        let objects = &mut self.builder.body.objects;
        let object = *self.globals.entry(id).or_insert_with(|| objects.push(global_object(self.module, id)));
        Ok(self.address(object))
    }

    fn call(&mut self, id: FunctionId, arguments: &[Value]) -> Result<Option<Value>, Refusal> {
        let (callee, builder) = (&self.module.functions[id], &mut self.builder);
        if callee.linkage == Linkage::Imported {
            let has_pointers =
                callee.result == ValueType::Pointer || callee.parameters.contains(&ValueType::Pointer);
            if has_pointers || self.options.is_strict {
                return self.refuse(format!("`{}` is never defined, so it cannot be checked", callee.name));
            }
            return Ok(Some(builder.emit(Op::External(id), arguments, callee.result)));
        }
        let call = Some(builder.body.calls.push(Call { callee: id, origin: builder.origin }));
        let [entry, next] = [(); 2].map(|()| builder.body.new_block(builder.origin));
        let result = expand::temporary(builder, callee.result);
        builder.leave(None, &[entry]);
        builder.block = next;
        let exit = Some((next, result));
        self.pending.push_back(Frame { function: id, call, arguments: arguments.into(), entry, exit });
        Ok((callee.result != ValueType::Void).then(|| builder.load(result, 1, callee.result)))
    }

    fn check_finite(&mut self, function: &Function, value: ir::Value, result: Value, operands: &[Value]) {
        let instruction = &function.instructions[value];
        let ty = instruction.ty.scalar().filter(|ty| self.options.checks_nan && ty.is_float());
        if let Some(calculation) = ty.and_then(|ty| Calculation::of(function, &instruction.op, ty)) {
            let numbers =
                operands.iter().copied().filter(|&it| self.builder.body[it].ty != ValueType::Pointer);
            let operands: Operands = std::iter::once(result).chain(numbers).collect();
            self.builder.emit(Op::CheckFinite(calculation), &operands, ValueType::Void);
        }
    }
}

impl Hints {
    fn of(function: &Function, body: &mut Body) -> Self {
        let ir::Hints { volatile_stores, uncontracted, called_as, .. } = &function.hints;
        let mut contractions =
            FxHashMap::from_iter(uncontracted.iter().map(|&it| (it, Contraction::Forbidden)));
        let mut uses = vec![0u32; function.instructions.len()];
        function.instructions.values().flat_map(|it| it.op.operands()).for_each(|it| uses[it.index()] += 1);
        // Variables live in memory, so an operand that is a product was written in the same expression.
        for instruction in function.instructions.values() {
            let ir::Op::Binary(BinaryOp::Add | BinaryOp::Sub, a, b) = instruction.op else { continue };
            for term in [a, b].into_iter().filter(|term| uses[term.index()] == 1) {
                let term = match function.instructions[term].op {
                    ir::Op::Unary(UnaryOp::Neg, negated) if uses[negated.index()] == 1 => negated,
                    _ => term,
                };
                if let ir::Op::Binary(BinaryOp::Mul, ..) = function.instructions[term].op {
                    contractions.entry(term).or_insert(Contraction::InSum);
                }
            }
        }
        let aliases =
            called_as.iter().map(|(value, name)| (*value, body.aliases.push(name.clone()))).collect();
        Self { volatile: volatile_stores.iter().copied().collect(), contractions, aliases }
    }
}
