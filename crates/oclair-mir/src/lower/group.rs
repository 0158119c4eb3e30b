//! The functions that combine a value from every work-item of a work-group or a sub-group.
//!
//! Each work-item stores its value in scratch local memory. Between two barriers the group's first work-item
//! combines them in the order of their ids, so the result does not depend on how the group is run.

use oclair_ir::BinaryOp::{Add, And, Div, Mul, Or, Rem, Sub, Xor};
use oclair_ir::Comparison::{Eq, Ge, Ne};
use oclair_ir::Scalar::{Bool, UInt, ULong};
use oclair_ir::{
    AddressSpace, Builtin, Collective, GroupFn, GroupOperation, MathFn, Misuse, Reduction, Scalar, UnaryOp,
    WorkItemFn,
};
use smallvec::smallvec;

use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::ssa::*;

/// A call of a collective function.
#[derive(Clone, Copy)]
struct GroupCall {
    collective: Collective,
    ty: Scalar,
    /// The linear local id of the group's first work-item.
    first: TypedValue,
    size: TypedValue,
    /// A slot for each work-item's value, and as many for results. With both, no call overwrites what a slow
    /// work-item has yet to read from the call before.
    values: Pointer,
    results: Pointer,
    site: SiteId,
}

/// What a piece of scratch memory holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scratch {
    /// Values and results of so many bytes.
    Values(u8),
    /// The source that each work-item names in a broadcast.
    Sources,
}

impl Lowerer<'_> {
    pub(super) fn sub_group_query(&mut self, function: WorkItemFn) -> Option<TypedValue> {
        let width = u64::from(self.spec.sub_group_size);
        let (size, enqueued) =
            (self.spec.group_size() as u64, u64::from(self.spec.enqueued.iter().product::<u32>()));
        let linear = self.linear_id();
        let constant = match function {
            WorkItemFn::MaxSubGroupSize => width.min(enqueued),
            WorkItemFn::NumSubGroups => size.div_ceil(width),
            WorkItemFn::EnqueuedNumSubGroups => enqueued.div_ceil(width),
            WorkItemFn::SubGroupSize => return Some(self.extent(Collective::SubGroup).1),
            WorkItemFn::SubGroupId => return Some(self.builder.with_constant(Div, linear, width)),
            WorkItemFn::SubGroupLocalId => return Some(self.builder.with_constant(Rem, linear, width)),
            _ => return None,
        };
        Some(self.builder.bits(UInt, constant))
    }

    pub(super) fn group_function(
        &mut self,
        function: GroupFn,
        collective: Collective,
        arguments: &[TypedValue],
        site: SiteId,
    ) -> TypedValue {
        let reduction = match function {
            GroupFn::All => Reduction::LogicalAnd,
            GroupFn::Any => Reduction::LogicalOr,
            GroupFn::Broadcast => {
                let call = self.publish(collective, arguments[0], site);
                return self.broadcast(call, &arguments[1..]);
            }
        };
        self.group_arithmetic(collective, GroupOperation::Reduce, reduction, arguments[0], site)
    }

    /// Starts a call by storing this work-item's value.
    fn publish(&mut self, collective: Collective, value: TypedValue, site: SiteId) -> GroupCall {
        let call = self.group_call(collective, value.ty, site);
        let own = self.linear_id();
        self.store_slot(call, call.values, own, value);
        call
    }

    pub(super) fn group_arithmetic(
        &mut self,
        collective: Collective,
        operation: GroupOperation,
        reduction: Reduction,
        mut value: TypedValue,
        site: SiteId,
    ) -> TypedValue {
        if matches!(reduction, Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor) {
            let holds = self.builder.compare_with(Ne, value, 0);
            value = self.scalar().resize(holds, value.ty);
        }
        let (call, own) = (self.publish(collective, value, site), self.linear_id());
        let (is_scan, is_exclusive) =
            (operation != GroupOperation::Reduce, operation == GroupOperation::ScanExclusive);

        self.barrier(call);
        let leads = self.scalar().compare(Eq, own, call.first);
        let lead = |this: &mut Self| {
            this.accumulate(call, reduction, is_scan.then_some(is_exclusive));
            smallvec![]
        };
        self.if_else(leads, site, lead, |_| smallvec![]);
        self.barrier(call);
        self.load_slot(call, call.results, if is_scan { own } else { call.first })
    }

    fn linear_id(&mut self) -> TypedValue {
        let linear = self.local_linear_id();
        self.scalar().resize(linear, UInt)
    }

    /// The linear local id of the first work-item of this one's group, and the group's size.
    fn extent(&mut self, collective: Collective) -> (TypedValue, TypedValue) {
        let (whole, width) = (self.spec.group_size() as u64, u64::from(self.spec.sub_group_size));
        let [zero, all, full] = [0, whole, width].map(|bits| self.builder.bits(UInt, bits));
        if collective == Collective::WorkGroup || whole <= width {
            return (zero, all);
        }
        let linear = self.linear_id();
        let first = self.builder.with_constant(And, linear, !(width - 1));
        let left = self.scalar().binary(Sub, all, first);
        (first, if whole.is_multiple_of(width) { full } else { self.scalar().min(left, full) })
    }

    /// Sub-groups may be in different calls at once, so calls share memory only if their slots coincide.
    fn group_call(&mut self, collective: Collective, ty: Scalar, site: SiteId) -> GroupCall {
        let bytes = self.spec.group_size() as u64 * u64::from(ty.bytes());
        let values = self.scratch(collective, Scratch::Values(ty.bytes()), 2 * bytes);
        let (first, size) = self.extent(collective);
        GroupCall { collective, ty, first, size, values, results: self.advance_by(values, bytes), site }
    }

    fn scratch(&mut self, collective: Collective, contents: Scratch, bytes: u64) -> Pointer {
        let region = Region::new(Object::Scratch(bytes), AddressSpace::Local);
        let regions = &mut self.builder.mir.regions;
        let region = *self.scratch.entry((collective, contents)).or_insert_with(|| regions.push(region));
        self.start_of(region)
    }

    /// A barrier that orders none of the kernel's own accesses.
    fn barrier(&mut self, call: GroupCall) {
        let operands = [self.builder.bits(UInt, 0)];
        self.builder.effect(Op::Collective(CollectiveOp::Barrier(call.collective), call.site), &operands);
    }

    fn slot(&mut self, call: GroupCall, slots: Pointer, item: TypedValue) -> Pointer {
        let item = self.scalar().resize(item, ULong);
        let distance = self.builder.with_constant(Mul, item, call.ty.bytes().into());
        self.advance(slots, distance)
    }

    fn store_slot(&mut self, call: GroupCall, slots: Pointer, item: TypedValue, value: TypedValue) {
        let slot = self.slot(call, slots, item);
        self.store(slot, &[value], 1, AccessKind::Plain, call.site);
    }

    fn load_slot(&mut self, call: GroupCall, slots: Pointer, item: TypedValue) -> TypedValue {
        let slot = self.slot(call, slots, item);
        self.load(slot, call.ty.into(), 1, AccessKind::Plain, call.site)[0]
    }

    fn broadcast(&mut self, call: GroupCall, ids: &[TypedValue]) -> TypedValue {
        let (mut source, mut is_outside) = (self.builder.bits(UInt, 0), self.builder.bits(Bool, 0));
        for (axis, &id) in ids.iter().enumerate().rev() {
            let side = match (call.collective, ids.len()) {
                (Collective::SubGroup, _) | (_, 1) => call.size,
                _ => self.builder.bits(UInt, self.spec.local[axis].into()),
            };
            let wide_side = self.scalar().resize(side, id.ty);
            let is_past = self.scalar().compare(Ge, id, wide_side);
            is_outside = self.scalar().binary(Or, is_outside, is_past);
            let (rows, id) = (self.scalar().binary(Mul, source, side), self.scalar().resize(id, UInt));
            source = self.scalar().binary(Add, rows, id);
        }
        let defect = Defect::NoSuchWorkItem(call.collective);
        self.builder.effect(Op::Check(defect, call.site), &[&[is_outside], ids].concat());
        let slot = self.scalar().binary(Add, call.first, source);
        let slot = self.scalar().select(is_outside, call.first, slot);

        let may_differ = ids.iter().any(|id| self.builder.mir.as_constant(id.node).is_none());
        let sources = (self.spec.checks_arithmetic && may_differ).then(|| self.publish_source(call, source));
        self.barrier(call);
        if let Some(sources) = sources {
            self.check_source(sources, source, is_outside);
        }
        let value = self.load_slot(call, call.values, slot);
        self.barrier(call);
        value
    }

    /// Stores the source that this work-item names, and gives the call with the sources as its values.
    fn publish_source(&mut self, call: GroupCall, source: TypedValue) -> GroupCall {
        let bytes = self.spec.group_size() as u64 * u64::from(UInt.bytes());
        let call =
            GroupCall { ty: UInt, values: self.scratch(call.collective, Scratch::Sources, bytes), ..call };
        let own = self.linear_id();
        self.store_slot(call, call.values, own, source);
        call
    }

    /// A source outside the group has been reported already.
    fn check_source(&mut self, sources: GroupCall, source: TypedValue, is_outside: TypedValue) {
        let of_first = self.load_slot(sources, sources.values, sources.first);
        let is_first_outside = self.scalar().compare(Ge, of_first, sources.size);
        let is_reported = self.scalar().binary(Or, is_outside, is_first_outside);
        let (differs, is_new) =
            (self.scalar().compare(Ne, source, of_first), self.scalar().unary(UnaryOp::Not, is_reported));
        let operands = [self.scalar().binary(And, differs, is_new), source, of_first];
        self.builder
            .effect(Op::Check(Defect::Misuse(Misuse::BroadcastSources, UInt), sources.site), &operands);
    }

    /// What the first work-item does. A scan, which may be exclusive, leaves a result in every slot, and a
    /// reduction one in the first.
    fn accumulate(&mut self, call: GroupCall, reduction: Reduction, scan: Option<bool>) {
        let GroupCall { ty, first, size, values, results, site, .. } = call;
        let identity = self.identity(reduction, ty);
        let (total, start) = (self.builder.variable(identity.node), self.load_slot(call, values, first));
        self.builder.set(total, start.node);
        if let Some(is_exclusive) = scan {
            self.store_slot(call, results, first, if is_exclusive { identity } else { start });
        }
        let one = self.builder.bits(UInt, 1);
        let others = self.builder.start_loop(one, size, site);
        let item = self.scalar().binary(Add, first, others.index);
        let (before, value) = (self.builder.get(total, ty), self.load_slot(call, values, item));
        let after = self.combine(reduction, before, value);
        self.builder.set(total, after.node);
        if let Some(is_exclusive) = scan {
            self.store_slot(call, results, item, if is_exclusive { before } else { after });
        }
        self.builder.end_loop(others, 1);
        if scan.is_none() {
            let total = self.builder.get(total, ty);
            self.store_slot(call, results, first, total);
        }
    }

    fn identity(&mut self, reduction: Reduction, ty: Scalar) -> TypedValue {
        let greatest = if ty.is_signed() { i64::MAX >> (64 - ty.bits()) } else { -1 };
        match reduction {
            Reduction::Add
            | Reduction::Or
            | Reduction::Xor
            | Reduction::LogicalOr
            | Reduction::LogicalXor => self.builder.bits(ty, 0),
            Reduction::Mul if ty.is_float() => self.scalar().float(ty, 1.0),
            Reduction::Mul | Reduction::LogicalAnd => self.builder.bits(ty, 1),
            Reduction::And => self.scalar().integer(ty, -1),
            Reduction::Min if ty.is_float() => self.scalar().float(ty, f64::INFINITY),
            Reduction::Max if ty.is_float() => self.scalar().float(ty, f64::NEG_INFINITY),
            Reduction::Min => self.scalar().integer(ty, greatest),
            Reduction::Max => self.scalar().integer(ty, !greatest),
        }
    }

    fn combine(&mut self, reduction: Reduction, a: TypedValue, b: TypedValue) -> TypedValue {
        let function = match reduction {
            Reduction::Add => return self.scalar().binary(Add, a, b),
            Reduction::Mul => return self.scalar().binary(Mul, a, b),
            Reduction::And | Reduction::LogicalAnd => return self.scalar().binary(And, a, b),
            Reduction::Or | Reduction::LogicalOr => return self.scalar().binary(Or, a, b),
            Reduction::Xor | Reduction::LogicalXor => return self.scalar().binary(Xor, a, b),
            Reduction::Min if !a.ty.is_float() => return self.scalar().min(a, b),
            Reduction::Max if !a.ty.is_float() => return self.scalar().max(a, b),
            Reduction::Min => MathFn::Fmin,
            Reduction::Max => MathFn::Fmax,
        };
        let operands: [Components; 2] = [smallvec![a], smallvec![b]];
        builtins::expand(self.scalar(), Builtin::Math(function), &operands, a.ty)
            .map_or(a, |result| result[0])
    }
}
