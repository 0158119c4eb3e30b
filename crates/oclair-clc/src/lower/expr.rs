//! Expressions.

use oclair_ir::{BinaryOp, Comparison, Lifetime, Op, Operands, Scalar, Span, Terminator, Value, ValueType};
use smallvec::SmallVec;

use super::builder::Builder;
use super::function::FunctionLowering;
use super::place::{Address, Bounds, Operand};
use crate::builtins::{Emitter, Overload};
use crate::limits;
use crate::tree::{Constant, Expr, ExprId, ExprKind, FunctionId, Operation, Ty, TypeKind};

impl FunctionLowering<'_, '_> {
    /// Goes one level down, unless that is too deep. The caller comes back up by lowering `depth`.
    pub fn descend(&mut self, span: Span) -> bool {
        if self.depth >= 2 * limits::NESTING {
            self.module.too_deep.get_or_insert(span);
            return false;
        }
        self.depth += 1;
        true
    }

    /// Evaluates an expression for its effects.
    pub fn discard(&mut self, expr: ExprId) {
        let Expr { kind, ty, span, .. } = self.unit[expr];
        match kind {
            ExprKind::Constant(_) => {}
            ExprKind::Load(_) if self.unit.types.is_aggregate(ty) => _ = self.address(expr, Bounds::Narrow),
            _ if self.descend(span) => {
                self.evaluate(expr);
                self.depth -= 1;
            }
            _ => {}
        }
    }

    /// Evaluates an expression that is not `void`. A record gives a pointer to itself.
    pub fn value(&mut self, expr: ExprId) -> Value {
        let Expr { ty, span, .. } = self.unit[expr];
        let mut value = None;
        if self.descend(span) {
            value = self.evaluate(expr);
            self.depth -= 1;
        }
        value.unwrap_or_else(|| self.builder.emit(Op::Uninitialised, self.unit.types.value_type(ty), span))
    }

    fn value_unless_void(&mut self, expr: ExprId) -> Option<Value> {
        if self.unit[expr].ty.is(Ty::VOID) {
            self.discard(expr);
            return None;
        }
        Some(self.value(expr))
    }

    fn evaluate(&mut self, expr: ExprId) -> Option<Value> {
        let Expr { kind, ty, span, .. } = self.unit[expr];
        Some(match kind {
            ExprKind::Constant(bits) => {
                self.builder.emit(Op::Constant(bits), self.unit.types.value_type(ty), span)
            }
            ExprKind::Load(_) if self.unit.types.is_aggregate(ty) => self.spill(expr).pointer,
            ExprKind::Load(place) => self.load_place(expr, place),
            ExprKind::Decay(_) | ExprKind::AddressOf(_) | ExprKind::Apply(Operation::Offset(_), _) => {
                self.pointer(expr, Bounds::Narrow).pointer
            }
            ExprKind::Apply(..) => self.operator_chain(expr),
            ExprKind::LogicalAnd(_) | ExprKind::LogicalOr(_) => self.logical_value(expr),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, [then, otherwise], ty, span)?
            }
            ExprKind::Sequence(items) => {
                let (&last, others) = self.unit[items].split_last()?;
                others.iter().for_each(|&item| self.discard(item));
                self.value_unless_void(last)?
            }
            ExprKind::Assign { target, value } => self.assign(target, value),
            ExprKind::Update { target, old, new, is_postfix } => {
                let address = self.address(target, Bounds::Narrow);
                let before = self.read_place(target, address);
                self.placeholders.insert(old, before);
                let after = self.value(new);
                self.write_place(target, address, Operand::Value(after));
                if is_postfix { before } else { after }
            }
            ExprKind::Let { placeholder, value, body } => {
                let value = self.value(value);
                self.placeholders.insert(placeholder, value);
                self.value_unless_void(body)?
            }
            ExprKind::Placeholder => *self.placeholders.get(&expr)?,
            ExprKind::Call(function, arguments) => self.call(function, &self.unit[arguments], ty, span),
            ExprKind::Builtin { overload, arguments, is_atomic } => {
                self.builtin(&self.unit.overloads[overload], &self.unit[arguments], is_atomic, span)?
            }
            ExprKind::StatementExpr(block, result) => {
                let inside = |this: &mut Self| {
                    this.statements_in_open_block(&this.unit.blocks[block]);
                    this.value_unless_void(result)
                };
                // A record is copied out later, perhaps from one of the block's own objects.
                if self.unit.types.is_aggregate(ty) { inside(self) } else { self.block(inside) }?
            }
            ExprKind::MemIntrinsic { to, source, count, may_overlap } => {
                self.mem_intrinsic([to, source, count], may_overlap, span)
            }
            ExprKind::Unreachable => {
                self.builder.terminate(Terminator::Unreachable, span);
                return None;
            }
            ExprKind::Error => return None,
            ExprKind::Object(_)
            | ExprKind::Dereference(_)
            | ExprKind::Member(..)
            | ExprKind::Components(..)
            | ExprKind::Element(..)
            | ExprKind::CompoundLiteral(..) => self.address(expr, Bounds::Narrow).pointer,
        })
    }

    fn load_place(&mut self, load: ExprId, place: ExprId) -> Value {
        let Expr { ty, span, .. } = self.unit[load];
        // A constant sampler is a name for its bits, not memory.
        if self.unit.types.kind(ty) == TypeKind::Sampler
            && let Some(Constant::Number(bits)) = self.unit.evaluate(load)
        {
            return self.builder.emit(Op::Constant(bits[0]), self.unit.types.value_type(ty), span);
        }
        let address = self.address(place, Bounds::Narrow);
        self.read_place(place, address)
    }

    /// Applies operators from the innermost first operand outwards, so that `a + b + c + ...` needs no stack.
    fn operator_chain(&mut self, mut expr: ExprId) -> Value {
        let mut pending = SmallVec::<[_; 8]>::new();
        let mut first = loop {
            match self.unit[expr].kind {
                ExprKind::Apply(operation, operands) if !matches!(operation, Operation::Offset(_)) => {
                    let operands = &self.unit[operands];
                    pending.push((operation, &operands[1..], expr));
                    expr = operands[0];
                }
                _ => break self.value(expr),
            }
        };
        for &(operation, others, expr) in pending.iter().rev() {
            let operands =
                std::iter::once(first).chain(others.iter().map(|&other| self.value(other))).collect();
            first = self.apply(operation, operands, expr);
        }
        first
    }

    fn builtin(
        &mut self,
        overload: &Overload,
        arguments: &[ExprId],
        is_atomic: bool,
        span: Span,
    ) -> Option<Value> {
        let lower = |(position, &argument)| match position {
            0 if is_atomic => self.atomic_target(argument),
            _ => self.value(argument),
        };
        let arguments: Operands = arguments.iter().enumerate().map(lower).collect();
        let value =
            overload.emit(&arguments, self.module.target, &mut CallSite { builder: &mut self.builder, span });
        self.builder.hints.called_as.extend(value.zip(overload.alias.clone()));
        value
    }

    /// `&s.bins[i]` given to an atomic function accesses that element only, so its bounds are narrowed.
    fn atomic_target(&mut self, mut pointer: ExprId) -> Value {
        while let ExprKind::Apply(Operation::Retype, operands) = self.unit[pointer].kind {
            pointer = self.unit[operands][0];
        }
        match self.unit[pointer].kind {
            ExprKind::AddressOf(place) => self.address(place, Bounds::Narrow).pointer,
            _ => self.value(pointer),
        }
    }

    fn apply(&mut self, operation: Operation, operands: Operands, expr: ExprId) -> Value {
        let op = match operation {
            Operation::Unary(op) => Op::Unary(op, operands[0]),
            Operation::Binary(op) => Op::Binary(op, operands[0], operands[1]),
            Operation::Compare(op) => Op::Compare(op, operands[0], operands[1]),
            Operation::Select => {
                Op::Select { condition: operands[0], then: operands[1], otherwise: operands[2] }
            }
            Operation::Convert(rounding, saturate) => Op::Convert { value: operands[0], rounding, saturate },
            Operation::Bitcast => Op::Bitcast(operands[0]),
            Operation::Compose => Op::Compose(operands),
            Operation::Swizzle(selection) => {
                let width = self.builder.type_of(operands[0]).width();
                Op::Swizzle(operands[0], selection.readable(width).iter().collect())
            }
            Operation::Offset(stride) => Op::Index { pointer: operands[0], index: operands[1], stride },
            Operation::Retype => return operands[0],
        };
        let ty = self.unit.types.value_type(self.unit[expr].ty);
        let value = self.builder.emit(op, ty, self.unit[expr].span);
        if ty.scalar().is_some_and(Scalar::is_float) && !self.unit.allows_contraction(Some(expr)) {
            self.builder.hints.uncontracted.push(value);
        }
        value
    }

    /// The value of `&&` or `||`.
    fn logical_value(&mut self, condition: ExprId) -> Value {
        let span = self.unit[condition].span;
        let result = self.temporary(Ty::BOOL, span);
        self.if_else(condition, span, |this, arm| {
            let value = this.builder.emit(Op::Constant((arm == 0).into()), ValueType::BOOL, span);
            this.store(result, value, Ty::BOOL, span);
        });
        self.load(result, Ty::BOOL, span)
    }

    fn conditional(&mut self, condition: ExprId, arms: [ExprId; 2], ty: Ty, span: Span) -> Option<Value> {
        if ty.is(Ty::VOID) {
            self.if_else(condition, span, |this, arm| this.discard(arms[arm]));
            return None;
        }
        let result = self.temporary(ty, span);
        self.if_else(condition, span, |this, arm| {
            let value = this.operand(arms[arm]);
            this.write(result, value, ty, this.unit[arms[arm]].span);
        });
        Some(if self.unit.types.is_aggregate(ty) { result.pointer } else { self.load(result, ty, span) })
    }

    /// Runs arm 0 if `condition` holds, and else arm 1.
    fn if_else(&mut self, condition: ExprId, span: Span, mut lower_arm: impl FnMut(&mut Self, usize)) {
        let [then, otherwise, end] = [(); 3].map(|()| self.builder.new_label());
        self.branch_on(condition, then, otherwise);
        for (arm, label) in [then, otherwise].into_iter().enumerate() {
            self.builder.join(label, span);
            lower_arm(self, arm);
            self.builder.jump(end, span);
        }
        self.builder.join(end, span);
    }

    /// `memcpy`, `memmove` and `memset`: one instruction where there is one, and else a loop over bytes.
    fn mem_intrinsic(&mut self, [to, source, count]: [ExprId; 3], may_overlap: bool, span: Span) -> Value {
        let copies = self.unit.types.pointee(self.unit[source].ty).is_some();
        let zeroes = matches!(self.unit[source].kind, ExprKind::Constant(0));
        let [to, source] = [to, source].map(|operand| self.value(operand));
        let op = match self.unit[count].kind {
            ExprKind::Constant(size) if copies && !may_overlap => {
                Op::Copy { to, from: source, size, align: 1 }
            }
            ExprKind::Constant(size) if zeroes => Op::Zero { pointer: to, size, align: 1 },
            _ => {
                let upwards = may_overlap.then(|| {
                    self.builder.emit(Op::Compare(Comparison::Lt, to, source), ValueType::BOOL, span)
                });
                self.byte_loop(count, upwards, span, |this, index| {
                    let [to, from] = [to, source].map(|pointer| Op::Index { pointer, index, stride: 1 });
                    let mut byte_at =
                        |op| Address { pointer: this.builder.emit(op, ValueType::Pointer, span), align: 1 };
                    let (to, from, byte) =
                        (byte_at(to), copies.then(|| byte_at(from)), Ty::scalar(Scalar::UChar));
                    let value = from.map_or(source, |from| this.load(from, byte, span));
                    this.store(to, value, byte, span);
                });
                return to;
            }
        };
        self.builder.emit(op, ValueType::Void, span);
        to
    }

    /// Runs `body` with each `ulong` below `count`, from the highest down unless `upwards` holds.
    fn byte_loop(
        &mut self,
        count: ExprId,
        upwards: Option<Value>,
        span: Span,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let counter = self.spill(count);
        let mirror = upwards.map(|condition| (condition, self.load(counter, Ty::ULONG, span)));
        let [header, start, exit] = [(); 3].map(|()| self.builder.new_label());
        self.builder.place(header, span);
        let left = self.load(counter, Ty::ULONG, span);
        let one = self.builder.emit(Op::Constant(1), Scalar::ULong.into(), span);
        let goes_on = self.builder.emit(Op::Compare(Comparison::Ge, left, one), ValueType::BOOL, span);
        self.builder.branch(goes_on, start, exit, span);
        self.builder.place(start, span);
        let index = self.builder.emit(Op::Binary(BinaryOp::Sub, left, one), Scalar::ULong.into(), span);
        self.store(counter, index, Ty::ULONG, span);
        let index = mirror.map_or(index, |(condition, count)| {
            let then = self.builder.emit(Op::Binary(BinaryOp::Sub, count, left), Scalar::ULong.into(), span);
            self.builder.emit(Op::Select { condition, then, otherwise: index }, Scalar::ULong.into(), span)
        });
        body(self, index);
        self.builder.jump(header, span);
        self.builder.place(exit, span);
    }

    fn assign(&mut self, target: ExprId, value: ExprId) -> Value {
        let operand = self.operand(value);
        let address = self.address(target, Bounds::Narrow);
        self.write_place(target, address, operand);
        match operand {
            Operand::Value(value) | Operand::Aggregate(Address { pointer: value, .. }, _) => value,
        }
    }

    fn call(&mut self, function: FunctionId, arguments: &[ExprId], ty: Ty, span: Span) -> Value {
        let result = self.unit.types.is_aggregate(ty).then(|| self.temporary(ty, span).pointer);
        let mut operands: Operands = result.into_iter().collect();
        let (start, mut copies) = (self.builder.next_value(), Vec::new());
        for &argument in arguments {
            let is_record = self.unit.types.is_aggregate(self.unit[argument].ty);
            let operand = if is_record { self.spill(argument).pointer } else { self.value(argument) };
            copies.extend(self.builder.variable_at(operand).filter(|_| is_record));
            operands.push(operand);
        }
        let callee = self.module.function(function, span);
        let returned = self.module.output.functions[callee].result;
        let value = self.builder.emit(Op::Call(callee, operands), returned, span);
        // The copy of a record is the callee's parameter, and so ends with the call.
        for copy in copies {
            let instructions = start..self.builder.next_value();
            self.variables[copy].lifetime = Some(Lifetime { instructions, entry: None });
        }
        result.unwrap_or(value)
    }
}

/// Where the instructions of a built-in function go.
struct CallSite<'a> {
    builder: &'a mut Builder,
    span: Span,
}

impl Emitter for CallSite<'_> {
    fn emit(&mut self, op: Op, ty: ValueType) -> Value {
        self.builder.emit(op, ty, self.span)
    }

    fn emit_if(&mut self, condition: Value, op: Op) {
        let (then, end) = (self.builder.new_label(), self.builder.new_label());
        self.builder.branch(condition, then, end, self.span);
        self.builder.place(then, self.span);
        self.emit(op, ValueType::Void);
        self.builder.place(end, self.span);
    }
}
