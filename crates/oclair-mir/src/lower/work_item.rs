//! The work-item functions, in terms of the local id, the group id and the launch's shape.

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
                WorkDim => Some(self.build.bits(Scalar::UInt, self.key.dimensions.into())),
                LocalLinearId => Some(self.local_linear_id()),
                GlobalLinearId => Some(self.global_linear_id()),
                _ => self.sub_group_query(function),
            };
        };
        let is_size = matches!(function, GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups);
        let mut value = self.build.bits(Scalar::ULong, is_size.into());
        let known = self.build.mir.as_constant(dimension.node);
        for axis in
            (0..self.key.dimensions as u8).filter(|&axis| known.is_none_or(|known| known == u64::from(axis)))
        {
            let is_chosen = self.build.compare_with(Comparison::Eq, dimension, axis.into());
            let along = self.along(function, axis)?;
            value = if known.is_some() { along } else { self.emit().select(is_chosen, along, value) };
        }
        Some(value)
    }

    fn along(&mut self, function: WorkItemFn, axis: u8) -> Option<TypedValue> {
        let narrow = match function {
            WorkItemFn::GlobalSize => self.input(Input::GlobalSize(axis)),
            WorkItemFn::NumGroups => self.input(Input::GroupCount(axis)),
            WorkItemFn::GlobalOffset => self.offset(axis),
            WorkItemFn::LocalSize => self.build.bits(Scalar::UInt, self.key.local[usize::from(axis)].into()),
            WorkItemFn::EnqueuedLocalSize => {
                self.build.bits(Scalar::UInt, self.key.enqueued[usize::from(axis)].into())
            }
            WorkItemFn::LocalId => self.local_id(axis),
            WorkItemFn::GroupId => self.build.number(Op::GroupId(axis), Scalar::UInt, &[]),
            WorkItemFn::GlobalId => {
                let offset = self.offset(axis);
                self.position(axis, offset)
            }
            _ => return None,
        };
        Some(self.emit().resize(narrow, Scalar::ULong))
    }

    /// The type that global ids are worked out in: 32-bit lanes are twice as quick.
    fn id_type(&self) -> Scalar {
        if self.key.has_small_ids { Scalar::UInt } else { Scalar::ULong }
    }

    fn input(&mut self, input: Input) -> TypedValue {
        self.build.number(Op::Input(input), self.id_type(), &[])
    }

    fn offset(&mut self, axis: u8) -> TypedValue {
        if self.key.has_offset {
            self.input(Input::GlobalOffset(axis))
        } else {
            self.build.bits(self.id_type(), 0)
        }
    }

    fn local_id(&mut self, axis: u8) -> TypedValue {
        let op = if self.key.local[usize::from(axis)] == 1 { Op::Constant(0) } else { Op::LocalId(axis) };
        self.build.number(op, Scalar::UInt, &[])
    }

    /// The work-item's place along an axis, counted from `origin`.
    fn position(&mut self, axis: u8, origin: TypedValue) -> TypedValue {
        let ty = self.id_type();
        let (group, local) = (self.build.number(Op::GroupId(axis), Scalar::UInt, &[]), self.local_id(axis));
        let [group, local] = [group, local].map(|id| self.emit().resize(id, ty));
        let start =
            self.build.with_constant(BinaryOp::Mul, group, self.key.enqueued[usize::from(axis)].into());
        let start = self.emit().binary(BinaryOp::Add, start, origin);
        self.build.primitive(Primitive::Add, &[local, start], ty)
    }

    pub(super) fn local_linear_id(&mut self) -> TypedValue {
        let mut linear = self.build.bits(Scalar::UInt, 0);
        for axis in (0..3).rev() {
            let rows =
                self.build.with_constant(BinaryOp::Mul, linear, self.key.local[usize::from(axis)].into());
            let id = self.local_id(axis);
            linear = self.emit().binary(BinaryOp::Add, rows, id);
        }
        self.emit().resize(linear, Scalar::ULong)
    }

    fn global_linear_id(&mut self) -> TypedValue {
        let mut linear = self.build.bits(Scalar::ULong, 0);
        for axis in (0..self.key.dimensions as u8).rev() {
            let origin = self.build.bits(self.id_type(), 0);
            let parts = [self.input(Input::GlobalSize(axis)), self.position(axis, origin)];
            let [size, position] = parts.map(|part| self.emit().resize(part, Scalar::ULong));
            let rows = self.emit().binary(BinaryOp::Mul, linear, size);
            linear = self.emit().binary(BinaryOp::Add, rows, position);
        }
        linear
    }
}
