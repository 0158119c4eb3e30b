//! The work-item functions, in terms of the local id, the group id and the launch's sizes.

use oclair_ir::{BinaryOp, Comparison, Scalar, WorkItemFn};

use super::Lowerer;
use crate::ssa::{Input, Op, Primitive, ScalarBuilder, TypedValue};

impl Lowerer<'_> {
    pub(super) fn work_item(
        &mut self,
        function: WorkItemFn,
        dimension: Option<TypedValue>,
    ) -> Option<TypedValue> {
        use WorkItemFn::*;
        let Some(dimension) = dimension else {
            return match function {
                WorkDim => Some(self.builder.bits(Scalar::UInt, self.spec.dimensions.into())),
                LocalLinearId => Some(self.local_linear_id()),
                GlobalLinearId => Some(self.global_linear_id()),
                _ => self.sub_group_query(function),
            };
        };
        let is_size = matches!(function, GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups);
        let mut value = self.builder.bits(Scalar::ULong, is_size.into());
        let known = self.builder.mir.as_constant(dimension.node);
        for axis in
            (0..self.spec.dimensions as u8).filter(|&axis| known.is_none_or(|known| known == u64::from(axis)))
        {
            let is_chosen = self.builder.compare_with(Comparison::Eq, dimension, axis.into());
            let along = self.along(function, axis)?;
            value = if known.is_some() { along } else { self.scalar().select(is_chosen, along, value) };
        }
        Some(value)
    }

    fn along(&mut self, function: WorkItemFn, axis: u8) -> Option<TypedValue> {
        let narrow = match function {
            WorkItemFn::GlobalSize => self.input(Input::GlobalSize(axis)),
            WorkItemFn::NumGroups => self.input(Input::GroupCount(axis)),
            WorkItemFn::GlobalOffset => self.offset(axis),
            WorkItemFn::LocalSize => {
                self.builder.bits(Scalar::UInt, self.spec.local[usize::from(axis)].into())
            }
            WorkItemFn::EnqueuedLocalSize => {
                self.builder.bits(Scalar::UInt, self.spec.enqueued[usize::from(axis)].into())
            }
            WorkItemFn::LocalId => self.local_id(axis),
            WorkItemFn::GroupId => self.builder.value(Op::GroupId(axis), Scalar::UInt, &[]),
            WorkItemFn::GlobalId => {
                let offset = self.offset(axis);
                self.position(axis, offset)
            }
            _ => return None,
        };
        Some(self.scalar().resize(narrow, Scalar::ULong))
    }

    /// The type that global ids are computed in: 32-bit lanes are twice as quick.
    fn id_type(&self) -> Scalar {
        if self.spec.has_small_ids { Scalar::UInt } else { Scalar::ULong }
    }

    fn input(&mut self, input: Input) -> TypedValue {
        self.builder.value(Op::Input(input), self.id_type(), &[])
    }

    fn offset(&mut self, axis: u8) -> TypedValue {
        if self.spec.has_offset {
            self.input(Input::GlobalOffset(axis))
        } else {
            self.builder.bits(self.id_type(), 0)
        }
    }

    fn local_id(&mut self, axis: u8) -> TypedValue {
        let op = if self.spec.local[usize::from(axis)] == 1 { Op::Constant(0) } else { Op::LocalId(axis) };
        self.builder.value(op, Scalar::UInt, &[])
    }

    /// The work-item's place along an axis, counted from `origin`.
    fn position(&mut self, axis: u8, origin: TypedValue) -> TypedValue {
        let ty = self.id_type();
        let (group, local) = (self.builder.value(Op::GroupId(axis), Scalar::UInt, &[]), self.local_id(axis));
        let [group, local] = [group, local].map(|id| self.scalar().resize(id, ty));
        let start =
            self.builder.with_constant(BinaryOp::Mul, group, self.spec.enqueued[usize::from(axis)].into());
        let start = self.scalar().binary(BinaryOp::Add, start, origin);
        self.builder.primitive(Primitive::Add, &[local, start], ty)
    }

    pub(super) fn local_linear_id(&mut self) -> TypedValue {
        let mut linear = self.builder.bits(Scalar::UInt, 0);
        for axis in (0..3).rev() {
            let rows =
                self.builder.with_constant(BinaryOp::Mul, linear, self.spec.local[usize::from(axis)].into());
            let id = self.local_id(axis);
            linear = self.scalar().binary(BinaryOp::Add, rows, id);
        }
        self.scalar().resize(linear, Scalar::ULong)
    }

    fn global_linear_id(&mut self) -> TypedValue {
        let mut linear = self.builder.bits(Scalar::ULong, 0);
        for axis in (0..self.spec.dimensions as u8).rev() {
            let origin = self.builder.bits(self.id_type(), 0);
            let parts = [self.input(Input::GlobalSize(axis)), self.position(axis, origin)];
            let [size, position] = parts.map(|part| self.scalar().resize(part, Scalar::ULong));
            let rows = self.scalar().binary(BinaryOp::Mul, linear, size);
            linear = self.scalar().binary(BinaryOp::Add, rows, position);
        }
        linear
    }
}
