//! The built-in functions that touch memory or other work-items. The pure ones are in `builtins`.

use oclair_ir::{
    AtomicOp, BinaryOp, Builtin, Collective, Comparison, Layout, Participants, Scalar, SubGroupFn, ValueType,
};
use smallvec::smallvec;

use super::LowerError;
use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::ssa::*;

impl Lowerer<'_> {
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[Components],
        types: &[ValueType],
        result: ValueType,
        site: SiteId,
    ) -> Result<Components, LowerError> {
        let unsupported = || LowerError::Unsupported(format!("the built-in function `{builtin}`"));
        let scalar = result.scalar().unwrap_or(Scalar::ULong);
        let firsts =
            |arguments: &[Components]| arguments.iter().map(|argument| argument[0]).collect::<Components>();
        self.check_builtin(builtin, arguments, scalar, site);
        Ok(match builtin {
            Builtin::WorkItem(function) => {
                let value = self.work_item(function, firsts(arguments).pop()).ok_or_else(unsupported)?;
                smallvec![self.scalar().resize(value, scalar)]
            }
            Builtin::MathWithOutput(function) => {
                let (pointer, inputs) = arguments.split_last().ok_or_else(unsupported)?;
                let (value, output) = builtins::expand_with_output(self.scalar(), function, inputs);
                let align = Layout::vector(output[0].ty, output.len() as u8).align as u32;
                self.store(pointer.into(), &output, align, AccessKind::Plain, site);
                value
            }
            Builtin::Atomic(op) => {
                let mut operands = firsts(&arguments[1..]);
                if let (AtomicOp::CompareExchange, [_, _, order, _, on_failure]) = (op, &mut operands[..]) {
                    *order = self.pack_fields(*order, *on_failure, FAILURE_ORDER_SHIFT);
                    operands.pop();
                }
                let ty = result.scalar().unwrap_or(operands[0].ty);
                let access = Access {
                    site,
                    size: ty.bytes(),
                    count: 1,
                    align: ty.bytes().into(),
                    kind: AccessKind::Plain,
                };
                let operands = self.access_operands((&arguments[0]).into(), access, &operands);
                smallvec![self.builder.value(Op::Atomic(access, op, ty), ty, &operands)]
            }
            Builtin::Barrier(collective) => {
                let operand = match firsts(arguments)[..] {
                    [flags, scope] => self.pack_fields(flags, scope, CollectiveOp::SCOPE_SHIFT),
                    _ => arguments[0][0],
                };
                self.builder.effect(Op::Collective(CollectiveOp::Barrier(collective), site), &[operand]);
                smallvec![]
            }
            Builtin::Fence => {
                self.builder.effect(Op::Fence, &firsts(arguments));
                smallvec![]
            }
            Builtin::AsyncCopy { element_size } => smallvec![self.async_copy(arguments, element_size, site)],
            Builtin::WaitEvents => {
                self.wait(arguments[0][0], (&arguments[1]).into(), site);
                smallvec![]
            }
            Builtin::Printf => {
                let status = self.printf(arguments, types);
                self.check_printf(status, site);
                smallvec![status]
            }
            Builtin::Image(function, shape) => self.image(function, shape, arguments, scalar, site),
            Builtin::Group(function, Collective::WorkGroup) => {
                let mut operands = firsts(arguments);
                let each = |&value: &TypedValue| {
                    operands[0] = value;
                    self.work_group_function(function, &operands, site)
                };
                arguments[0].iter().map(each).collect()
            }
            Builtin::Group(function, Collective::SubGroup) => {
                self.uniform_sub_group_function(function, arguments, site)
            }
            Builtin::GroupArithmetic(Participants::WorkGroup, operation, reduction) => arguments[0]
                .iter()
                .map(|&value| self.work_group_arithmetic(operation, reduction, value, site))
                .collect(),
            Builtin::GroupArithmetic(participants, operation, reduction) => {
                if participants == Participants::SubGroup {
                    self.require_all(Collective::SubGroup, site);
                }
                let cluster = arguments.get(1).map(|size| self.cluster_size(size[0], site));
                arguments[0]
                    .iter()
                    .map(|&value| self.sub_group_arithmetic(operation, reduction, value, cluster))
                    .collect()
            }
            Builtin::SubGroup(SubGroupFn::IntelBlockRead | SubGroupFn::IntelBlockWrite) => {
                self.block_access(arguments, types, result, site)
            }
            Builtin::SubGroup(function) => {
                self.sub_group_function(function, arguments, site).ok_or_else(unsupported)?
            }
            Builtin::PointsInto(space) => {
                smallvec![self.builder.value(
                    Op::RegionIsIn(space),
                    Scalar::Bool,
                    &[Pointer::from(&arguments[0]).region()]
                )]
            }
            _ => builtins::expand(self.scalar(), builtin, arguments, scalar).ok_or_else(unsupported)?,
        })
    }

    /// `low | high << shift`. Constants stay constant even without the optimiser, so that checkers know them.
    fn pack_fields(&mut self, low: TypedValue, high: TypedValue, shift: u32) -> TypedValue {
        if let [Some(low), Some(high)] = [low, high].map(|it| self.builder.mir.as_constant(it.node)) {
            return self.builder.bits(Scalar::UInt, low | high << shift);
        }
        let raised = self.builder.with_constant(BinaryOp::Shl, high, shift.into());
        self.scalar().binary(BinaryOp::Or, low, raised)
    }

    /// The work-items divide the elements between them and copy them at once, so the usual checks apply.
    fn async_copy(&mut self, arguments: &[Components], element_size: u32, site: SiteId) -> TypedValue {
        let (to, from) = (Pointer::from(&arguments[0]), Pointer::from(&arguments[1]));
        let [count, to_stride, from_stride, given] = [2, 3, 4, 5].map(|position| arguments[position][0]);

        let last = self.builder.get(self.last_event, Scalar::ULong);
        let fresh = self.builder.with_constant(BinaryOp::Add, last, 1);
        self.builder.set(self.last_event, fresh.node);
        let is_given = self.builder.compare_with(Comparison::Ne, given, 0);
        let event = self.scalar().select(is_given, given, fresh);
        let size = self.builder.bits(Scalar::ULong, element_size.into());
        let operands =
            [event, self.address_of(to), self.address_of(from), count, to_stride, from_stride, size];
        self.builder.effect(Op::Collective(CollectiveOp::AsyncCopy, site), &operands);

        let first = self.local_linear_id();
        let elements = self.builder.start_loop(first, count, site);
        let [to, from] = [(to, to_stride), (from, from_stride)].map(|(pointer, stride)| {
            let stride = self.builder.with_constant(BinaryOp::Mul, stride, element_size.into());
            let distance = self.scalar().binary(BinaryOp::Mul, elements.index, stride);
            self.advance(pointer, distance)
        });
        self.copy(to, Some(from), element_size.into(), element_size, AccessKind::GroupCopy, site);
        self.builder.end_loop(elements, self.spec.group_size() as u64);
        event
    }

    fn wait(&mut self, count: TypedValue, events: Pointer, site: SiteId) {
        let wait_for = |this: &mut Self, index: TypedValue| {
            let index = this.scalar().resize(index, Scalar::ULong);
            let distance = this.builder.with_constant(BinaryOp::Mul, index, 8);
            let pointer = this.advance(events, distance);
            let event = this.load(pointer, Scalar::ULong.into(), 8, AccessKind::Plain, site);
            this.builder.effect(Op::Collective(CollectiveOp::WaitEvent, site), &event);
        };
        let zero = self.builder.bits(count.ty, 0);
        // Without a loop, the usual single event can live in a register.
        if self.builder.mir.as_constant(count.node) == Some(1) {
            return wait_for(self, zero);
        }
        let each = self.builder.start_loop(zero, count, site);
        wait_for(self, each.index);
        self.builder.end_loop(each, 1);
    }

    fn printf(&mut self, arguments: &[Components], types: &[ValueType]) -> TypedValue {
        let (mut operands, mut shapes) = (Vec::new(), Vec::new());
        for (argument, &ty) in arguments.iter().zip(types) {
            match ty {
                ValueType::Pointer => operands.push(self.address_of(argument.into())),
                _ => operands.extend(argument),
            }
            shapes.push((ty.scalar().unwrap_or(Scalar::ULong), ty.width()));
        }
        self.builder.mir.printfs.push(shapes.split_off(1));
        self.builder.value(Op::Printf(self.builder.mir.printfs.len() as u32 - 1), Scalar::Int, &operands)
    }
}
