//! The functions that combine a value from every work-item of a work-group.
//!
//! Each work-item stores its value in scratch local memory. Between two barriers the group's first work-item
//! combines them in the order of their ids, so the result does not depend on how the group is run.

use oclair_ir::BinaryOp::{Add, And, Mul, Or, Xor};
use oclair_ir::Comparison::{Eq, Ge, Ne};
use oclair_ir::Scalar::{Bool, UInt, ULong};
use oclair_ir::{
    AddressSpace, Builtin, Collective, GroupFn, GroupOperation, MathFn, Misuse, Reduction, Scalar, UnaryOp,
};
use smallvec::smallvec;

use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::ssa::*;

/// A call of a collective function.
#[derive(Clone, Copy)]
struct GroupCall {
    ty: Scalar,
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
    pub(super) fn work_group_function(
        &mut self,
        function: GroupFn,
        arguments: &[TypedValue],
        site: SiteId,
    ) -> TypedValue {
        let reduction = match function {
            GroupFn::All => Reduction::LogicalAnd,
            GroupFn::Any => Reduction::LogicalOr,
            GroupFn::Broadcast => {
                let call = self.publish(arguments[0], site);
                return self.broadcast(call, &arguments[1..]);
            }
        };
        self.work_group_arithmetic(GroupOperation::Reduce, reduction, arguments[0], site)
    }

    pub(super) fn work_group_arithmetic(
        &mut self,
        operation: GroupOperation,
        reduction: Reduction,
        value: TypedValue,
        site: SiteId,
    ) -> TypedValue {
        let value = self.operand_of(reduction, value);
        let (call, own) = (self.publish(value, site), self.linear_id());
        let (is_scan, is_exclusive) =
            (operation != GroupOperation::Reduce, operation == GroupOperation::ScanExclusive);

        self.barrier(call);
        let first = self.builder.bits(UInt, 0);
        let leads = self.scalar().compare(Eq, own, first);
        let lead = |this: &mut Self| {
            this.accumulate(call, reduction, is_scan.then_some(is_exclusive));
            smallvec![]
        };
        self.if_else(leads, site, lead, |_| smallvec![]);
        self.barrier(call);
        self.load_slot(call, call.results, if is_scan { own } else { first })
    }

    /// A logical reduction takes 0 or 1, and is then a bitwise one.
    pub(super) fn operand_of(&mut self, reduction: Reduction, value: TypedValue) -> TypedValue {
        if !matches!(reduction, Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor) {
            return value;
        }
        let holds = self.builder.compare_with(Ne, value, 0);
        self.scalar().resize(holds, value.ty)
    }

    pub(super) fn linear_id(&mut self) -> TypedValue {
        let linear = self.local_linear_id();
        self.scalar().resize(linear, UInt)
    }

    /// Starts a call by storing this work-item's value.
    fn publish(&mut self, value: TypedValue, site: SiteId) -> GroupCall {
        let (ty, size) = (value.ty, self.builder.bits(UInt, self.spec.group_size() as u64));
        let bytes = self.spec.group_size() as u64 * u64::from(ty.bytes());
        let values = self.scratch(Scratch::Values(ty.bytes()), 2 * bytes);
        let call = GroupCall { ty, size, values, results: self.advance_by(values, bytes), site };
        let own = self.linear_id();
        self.store_slot(call, values, own, value);
        call
    }

    fn scratch(&mut self, contents: Scratch, bytes: u64) -> Pointer {
        let region = Region::new(Object::Scratch(bytes), AddressSpace::Local);
        let regions = &mut self.builder.mir.regions;
        let region = *self.scratch.entry(contents).or_insert_with(|| regions.push(region));
        self.start_of(region)
    }

    /// A barrier that orders none of the kernel's own accesses.
    pub(super) fn require_all(&mut self, group: Collective, site: SiteId) {
        let operands = [self.builder.bits(UInt, 0)];
        self.builder.effect(Op::Collective(CollectiveOp::Barrier(group), site), &operands);
    }

    fn barrier(&mut self, call: GroupCall) {
        self.require_all(Collective::WorkGroup, call.site);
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
            let side = match ids.len() {
                1 => call.size,
                _ => self.builder.bits(UInt, self.spec.local[axis].into()),
            };
            let wide_side = self.scalar().resize(side, id.ty);
            let is_past = self.scalar().compare(Ge, id, wide_side);
            is_outside = self.scalar().binary(Or, is_outside, is_past);
            let (rows, id) = (self.scalar().binary(Mul, source, side), self.scalar().resize(id, UInt));
            source = self.scalar().binary(Add, rows, id);
        }
        let defect = Defect::NoSuchWorkItem(Collective::WorkGroup);
        self.builder.effect(Op::Check(defect, call.site), &[&[is_outside], ids].concat());
        let first = self.builder.bits(UInt, 0);
        let slot = self.scalar().select(is_outside, first, source);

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
        let call = GroupCall { ty: UInt, values: self.scratch(Scratch::Sources, bytes), ..call };
        let own = self.linear_id();
        self.store_slot(call, call.values, own, source);
        call
    }

    fn check_source(&mut self, sources: GroupCall, source: TypedValue, is_outside: TypedValue) {
        let first = self.builder.bits(UInt, 0);
        let of_first = self.load_slot(sources, sources.values, first);
        self.compare_sources(source, of_first, sources.size, is_outside, sources.site);
    }

    /// Reports a broadcast whose source is not that of the group's first work-item. One outside the group has been
    /// reported already.
    pub(super) fn compare_sources(
        &mut self,
        source: TypedValue,
        of_first: TypedValue,
        size: TypedValue,
        is_outside: TypedValue,
        site: SiteId,
    ) {
        let is_first_outside = self.scalar().compare(Ge, of_first, size);
        let is_reported = self.scalar().binary(Or, is_outside, is_first_outside);
        let (differs, is_new) =
            (self.scalar().compare(Ne, source, of_first), self.scalar().unary(UnaryOp::Not, is_reported));
        let operands = [self.scalar().binary(And, differs, is_new), source, of_first];
        self.builder.effect(Op::Check(Defect::Misuse(Misuse::BroadcastSources, UInt), site), &operands);
    }

    /// What the first work-item does. A scan, which may be exclusive, leaves a result in every slot, and a
    /// reduction one in the first.
    fn accumulate(&mut self, call: GroupCall, reduction: Reduction, scan: Option<bool>) {
        let (GroupCall { ty, size, values, results, site }, first) = (call, self.builder.bits(UInt, 0));
        let identity = self.identity(reduction, ty);
        let (total, start) = (self.builder.variable(identity.node), self.load_slot(call, values, first));
        self.builder.set(total, start.node);
        if let Some(is_exclusive) = scan {
            self.store_slot(call, results, first, if is_exclusive { identity } else { start });
        }
        let one = self.builder.bits(UInt, 1);
        let others = self.builder.start_loop(one, size, site);
        let item = others.index;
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

    pub(super) fn identity(&mut self, reduction: Reduction, ty: Scalar) -> TypedValue {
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
