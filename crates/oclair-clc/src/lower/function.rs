//! A function's variables and statements.

use oclair_ir::{
    self as ir, Arena, BinaryOp, Comparison, Op, Scalar, Span, Terminator, Value, ValueType, VariableId, eval,
};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::builder::Builder;
use super::place::{Address, Bounds, Operand};
use crate::tree::{
    Body, Case, ExprId, ExprKind, Function, Initializer, Label, Loop, ObjectId, Stmt, Storage, Switch, Ty,
    Unit,
};

/// The state of lowering one function.
pub struct FunctionLowering<'a, 'unit> {
    pub unit: &'unit Unit,
    pub module: &'a mut Lowering<'unit>,
    pub builder: Builder,
    pub variables: Arena<ir::Variable>,
    /// The variables of the blocks that are being lowered, outermost first.
    declared: Vec<VariableId>,
    slots: FxHashMap<ObjectId, Slot>,
    /// The values of the placeholders met so far.
    pub placeholders: FxHashMap<ExprId, Value>,
    /// Where a record result goes.
    result: Option<Value>,
    /// The current depth of recursion.
    pub depth: u32,
    body: &'unit Body,
}

/// The storage of an automatic object.
#[derive(Clone, Copy)]
enum Slot {
    Variable(VariableId),
    /// In the copy that the caller made.
    Argument(Value),
}

impl<'a, 'unit> FunctionLowering<'a, 'unit> {
    /// Fills in the code of `lowered`.
    pub fn run(
        module: &'a mut Lowering<'unit>,
        function: &Function,
        body: &'unit Body,
        lowered: ir::FunctionId,
    ) {
        let mut this = FunctionLowering {
            unit: module.unit,
            module,
            builder: Builder::new(body.label_count),
            variables: Arena::default(),
            declared: Vec::new(),
            slots: FxHashMap::default(),
            placeholders: FxHashMap::default(),
            result: None,
            depth: 0,
            body,
        };
        this.receive_parameters(function, lowered);
        this.statements_in_open_block(&body.statements);
        let end = body.closing_brace;
        if this.builder.is_open() {
            let result = this.module.output.functions[lowered].result;
            let value =
                (result != ValueType::Void).then(|| this.builder.emit(Op::Uninitialised, result, end));
            this.builder.terminate(Terminator::Return(value), end);
        }
        let lowered = &mut this.module.output.functions[lowered];
        lowered.hints = std::mem::take(&mut this.builder.hints);
        (lowered.instructions, lowered.blocks) = this.builder.finish(end);
        lowered.variables = this.variables;
    }

    fn receive_parameters(&mut self, function: &Function, lowered: ir::FunctionId) {
        let hidden = self.module.output.functions[lowered].parameters.len() - self.body.parameters.len();
        self.result =
            (hidden > 0).then(|| self.builder.emit(Op::Parameter(0), ValueType::Pointer, function.span));
        for (position, &id) in (hidden as u32..).zip(&self.body.parameters) {
            let (ty, span) = (self.unit.objects[id].ty, self.unit.objects[id].span);
            let value = self.builder.emit(Op::Parameter(position), self.unit.types.value_type(ty), span);
            let is_record = self.unit.types.is_aggregate(ty);
            if is_record && function.kernel.is_none() {
                self.receive_copy(id, value);
                continue;
            }
            let slot = self.object_address(id, span);
            if is_record {
                // The host's bytes may lie anywhere.
                self.copy(slot, Address { pointer: value, align: 1 }, ty, span);
            } else {
                self.store(slot, value, ty, span);
            }
        }
    }

    /// Uses the caller's copy of a record in place. A variable holds its address, for the debugger.
    fn receive_copy(&mut self, id: ObjectId, pointer: Value) {
        let object = &self.unit.objects[id];
        let pointee = self.unit.types.lower(object.ty);
        let ty = self.module.output.types.intern(ir::Type::Pointer { pointee, space: object.ty.space() });
        let variable = self.named_variable(id, ty);
        let slot = self.builder.emit(Op::VariableAddress(variable), ValueType::Pointer, object.span);
        let align = ir::Layout::POINTER.align as u32;
        self.builder.emit(Op::Store { pointer: slot, value: pointer, align }, ValueType::Void, object.span);
        self.slots.insert(id, Slot::Argument(pointer));
    }

    fn named_variable(&mut self, id: ObjectId, ty: ir::TypeId) -> VariableId {
        let object = &self.unit.objects[id];
        let is_reference = ty != self.unit.types.lower(object.ty);
        self.variables.push(ir::Variable {
            name: self.module.name(object.name),
            ty,
            is_parameter: object.storage == Storage::Parameter,
            is_reference,
            span: object.span,
            scope: object.scope.unwrap_or(self.body.span),
            align: if is_reference { ir::Layout::POINTER.align } else { self.unit.align_of(id) },
            lifetime: None,
        })
    }

    fn slot(&mut self, id: ObjectId) -> Slot {
        if let Some(&slot) = self.slots.get(&id) {
            return slot;
        }
        let slot = Slot::Variable(self.named_variable(id, self.unit.types.lower(self.unit.objects[id].ty)));
        self.slots.insert(id, slot);
        slot
    }

    pub fn object_address(&mut self, id: ObjectId, span: Span) -> Address {
        let object = &self.unit.objects[id];
        let align = self.unit.types.align(object.ty);
        let op = match object.storage.is_static() {
            true => Op::GlobalAddress(self.module.global(id, span)),
            false => match self.slot(id) {
                Slot::Variable(variable) => Op::VariableAddress(variable),
                Slot::Argument(pointer) => return Address { pointer, align },
            },
        };
        Address { pointer: self.builder.emit(op, ValueType::Pointer, span), align }
    }

    pub fn temporary(&mut self, ty: Ty, span: Span) -> Address {
        let lowered = self.unit.types.lower(ty);
        let variable = ir::Variable {
            name: String::new(),
            ty: lowered,
            is_parameter: false,
            is_reference: false,
            span,
            scope: span,
            align: self.unit.types.align(ty),
            lifetime: None,
        };
        let op = Op::VariableAddress(self.variables.push(variable));
        Address { pointer: self.builder.emit(op, ValueType::Pointer, span), align: self.unit.types.align(ty) }
    }

    pub fn initialize(&mut self, id: ObjectId, initializer: &Initializer) -> Address {
        let (ty, span) = (self.unit.objects[id].ty, self.unit.objects[id].span);
        let slot = self.object_address(id, span);
        self.declared.extend(self.builder.variable_at(slot.pointer));
        let is_aggregate = self.unit.types.is_aggregate(ty);
        if initializer.is_partial && is_aggregate {
            let (size, align) = (self.unit.types.size(ty), self.access_align(slot, ty));
            self.builder.emit(Op::Zero { pointer: slot.pointer, size, align }, ValueType::Void, span);
        }
        // A range of indices gives one expression to several places, and it is evaluated once.
        let mut evaluated = FxHashMap::default();
        for &(offset, expr) in &initializer.stores {
            let value = match initializer.stores.len() {
                1 => self.operand(expr),
                _ => *evaluated.entry(expr).or_insert_with(|| self.operand(expr)),
            };
            let part = if self.unit[expr].ty.is(ty) { slot } else { self.member(slot, offset, span) };
            self.write(part, value, self.unit[expr].ty, span);
        }
        slot
    }

    fn mark_statement(&mut self, span: Span) {
        self.builder.emit(Op::Statement, ValueType::Void, span);
    }

    /// Lowers a block. The objects that are declared in it end with it.
    pub fn block<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, start, entry) = (self.declared.len(), self.builder.next_value(), self.builder.position());
        let result = inside(self);
        let lifetime = ir::Lifetime { instructions: start..self.builder.next_value(), entry };
        for variable in self.declared.drain(outer..) {
            self.variables[variable].lifetime = Some(lifetime.clone());
        }
        result
    }

    fn statements(&mut self, statements: &[Stmt]) {
        self.block(|this| this.statements_in_open_block(statements));
    }

    pub fn statements_in_open_block(&mut self, statements: &[Stmt]) {
        self.depth += 1;
        for statement in statements {
            self.statement(statement);
        }
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &Stmt) {
        match *statement {
            Stmt::Expr(expr) => self.expression_statement(expr),
            Stmt::Block(ref statements) => self.statements(statements),
            Stmt::Declare(id, Some(initializer)) => {
                self.mark_statement(self.unit.objects[id].span);
                self.initialize(id, &self.unit.initializers[initializer]);
            }
            Stmt::Declare(id, None) => {
                if let Slot::Variable(variable) = self.slot(id) {
                    self.declared.push(variable);
                    self.builder.emit(Op::Declare(variable), ValueType::Void, self.unit.objects[id].span);
                }
            }
            Stmt::If(ref arms, ref otherwise) => self.if_ladder(arms, otherwise),
            Stmt::Loop(ref repeated) => self.loop_statement(repeated),
            Stmt::Switch(ref switch) => self.switch(switch),
            Stmt::Label(label, span) => self.builder.place(label, span),
            Stmt::Goto(label, span) => {
                self.mark_statement(span);
                self.builder.jump(label, span);
            }
            Stmt::Return(expr, span) => self.return_statement(expr, span),
            Stmt::Assembly(ref assembly, ref operands, span) => self.assembly(assembly, operands, span),
        }
    }

    /// The outputs pass through temporaries, so that every access of the source is an instruction of its own.
    fn assembly(&mut self, assembly: &ir::Assembly, operands: &[ExprId], span: Span) {
        self.mark_statement(span);
        let (places, inputs) = operands.split_at(assembly.outputs.len());
        let mut outputs = Vec::new();
        for (&place, output) in places.iter().zip(&assembly.outputs) {
            let (ty, span) = (self.unit[place].ty.unqualified(), self.unit[place].span);
            let (address, temporary) = (self.address(place, Bounds::Narrow), self.temporary(ty, span));
            if output.is_read_write() {
                let old = self.read_place(place, address);
                self.store(temporary, old, ty, span);
            }
            outputs.push((place, address, temporary));
        }
        let temporaries = outputs.iter().map(|(_, _, temporary)| temporary.pointer);
        let operands = temporaries.chain(inputs.iter().map(|&input| self.value(input))).collect();
        self.builder.emit(Op::Assembly(Box::new(assembly.clone()), operands), ValueType::Void, span);
        for (place, address, temporary) in outputs {
            let new = self.load(temporary, self.unit[place].ty.unqualified(), self.unit[place].span);
            self.write_place(place, address, Operand::Value(new));
        }
    }

    fn expression_statement(&mut self, expr: ExprId) {
        self.mark_statement(self.unit[expr].span);
        self.discard(expr);
    }

    fn condition_statement(&mut self, condition: ExprId, then: Label, otherwise: Label) {
        self.mark_statement(self.unit[condition].span);
        self.branch_on(condition, then, otherwise);
    }

    fn if_ladder(&mut self, arms: &[(ExprId, Vec<Stmt>)], otherwise: &[Stmt]) {
        let end = self.builder.new_label();
        let mut span = self.body.span;
        for (position, (condition, body)) in arms.iter().enumerate() {
            span = self.unit[*condition].span;
            let is_last = position + 1 == arms.len() && otherwise.is_empty();
            let then = self.builder.new_label();
            let next = if is_last { end } else { self.builder.new_label() };
            self.condition_statement(*condition, then, next);
            self.builder.join(then, span);
            self.statements(body);
            if !is_last {
                self.builder.jump(end, span);
                self.builder.join(next, span);
            }
        }
        self.statements(otherwise);
        self.builder.join(end, span);
    }

    fn loop_statement(&mut self, repeated: &Loop) {
        let &Loop { condition, tests_first, step, ref body, next, exit, unroll, span } = repeated;
        let header = self.builder.new_label();
        self.builder.place(header, span);
        let first_block = self.builder.position().map(|(block, _)| block);
        self.builder.hints.unrolled.extend(first_block.zip(unroll));
        let start = self.builder.new_label();
        match condition.filter(|_| tests_first) {
            Some(condition) => self.condition_statement(condition, start, exit),
            None => self.builder.jump(start, span),
        }
        self.builder.join(start, span);
        self.statements(body);
        self.builder.join(next, span);
        if let Some(step) = step {
            self.expression_statement(step);
        }
        match condition.filter(|_| !tests_first) {
            Some(condition) => self.condition_statement(condition, header, exit),
            None => self.builder.jump(header, span),
        }
        self.builder.join(exit, span);
    }

    fn switch(&mut self, switch: &Switch) {
        let (ty, span) = (self.unit[switch.selector].ty, self.unit[switch.selector].span);
        let scalar = self.unit.types.as_scalar(ty).unwrap_or(Scalar::Int);
        self.mark_statement(span);
        let selector = self.value(switch.selector);
        let (singles, ranges): (Vec<&Case>, _) = switch.cases.iter().partition(|case| case.low == case.high);
        for range in ranges {
            self.test_range(selector, scalar, range);
        }
        let cases = singles
            .iter()
            .map(|case| (eval::integer_bits(scalar, case.low), self.builder.target(case.label)))
            .collect();
        let default = self.builder.target(switch.default.unwrap_or(switch.exit));
        self.builder.terminate(Terminator::Switch { selector, cases, default }, span);
        self.statements(&switch.body);
        self.builder.join(switch.exit, span);
    }

    fn test_range(&mut self, selector: Value, scalar: Scalar, &Case { low, high, label, span }: &Case) {
        let [above, below] = [(Comparison::Ge, low), (Comparison::Le, high)].map(|(comparison, bound)| {
            let bound =
                self.builder.emit(Op::Constant(eval::integer_bits(scalar, bound)), scalar.into(), span);
            self.builder.emit(Op::Compare(comparison, selector, bound), ValueType::BOOL, span)
        });
        let inside = self.builder.emit(Op::Binary(BinaryOp::And, above, below), ValueType::BOOL, span);
        let outside = self.builder.new_label();
        self.builder.branch(inside, label, outside, span);
        self.builder.join(outside, span);
    }

    fn return_statement(&mut self, expr: Option<ExprId>, span: Span) {
        self.mark_statement(span);
        let value = expr.and_then(|expr| {
            let ty = self.unit[expr].ty;
            if ty.is(Ty::VOID) {
                self.discard(expr);
                return None;
            }
            let Some(pointer) = self.result else { return Some(self.value(expr)) };
            let value = self.operand(expr);
            self.write(Address { pointer, align: self.unit.types.align(ty) }, value, ty, span);
            None
        });
        self.builder.terminate(Terminator::Return(value), span);
    }

    /// Goes to `then` if a `bool` holds, and else to `otherwise`.
    pub fn branch_on(&mut self, condition: ExprId, then: Label, otherwise: Label) {
        let span = self.unit[condition].span;
        let (operands, needs_all) = match self.unit[condition].kind {
            ExprKind::Constant(bits) => {
                return self.builder.jump(if bits != 0 { then } else { otherwise }, span);
            }
            ExprKind::LogicalAnd(operands) => (&self.unit[operands], true),
            ExprKind::LogicalOr(operands) => (&self.unit[operands], false),
            _ => {
                let value = self.value(condition);
                return self.builder.branch(value, then, otherwise, span);
            }
        };
        let Some((&last, others)) = operands.split_last().filter(|_| self.descend(span)) else { return };
        for &operand in others {
            let next = self.builder.new_label();
            let (then, otherwise) = if needs_all { (next, otherwise) } else { (then, next) };
            self.branch_on(operand, then, otherwise);
            self.builder.join(next, span);
        }
        self.branch_on(last, then, otherwise);
        self.depth -= 1;
    }
}
