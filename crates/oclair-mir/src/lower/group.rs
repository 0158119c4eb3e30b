//! The functions that combine a value from every work-item of a work-group or a sub-group.
//!
//! Each work-item leaves its value in hidden local memory. Between two meetings the group's first work-item
//! combines them in the order of their ids, so the result does not depend on how the group is run.

use oclair_ir::BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Sub};
use oclair_ir::Comparison::{Eq, Ge, Ne};
use oclair_ir::Scalar::{Bool, UInt, ULong};
use oclair_ir::{AddressSpace, Builtin, Collective, GroupFn, MathFn, Scalar, WorkItemFn};
use smallvec::smallvec;

use super::{Lowerer, Pointer};
use crate::builtins::{self, Components};
use crate::ssa::*;

/// A call of a collective function.
#[derive(Clone, Copy)]
struct Gathering {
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

#[derive(Clone, Copy)]
enum Combination {
    Add,
    Min,
    Max,
}

impl Lowerer<'_> {
    pub(super) fn sub_group_query(&mut self, function: WorkItemFn) -> Option<TypedValue> {
        let width = u64::from(self.key.sub_group_size);
        let (size, enqueued) =
            (self.key.group_size() as u64, u64::from(self.key.enqueued.iter().product::<u32>()));
        let linear = self.linear_id();
        let constant = match function {
            WorkItemFn::MaxSubGroupSize => width.min(enqueued),
            WorkItemFn::NumSubGroups => size.div_ceil(width),
            WorkItemFn::EnqueuedNumSubGroups => enqueued.div_ceil(width),
            WorkItemFn::SubGroupSize => return Some(self.extent(Collective::SubGroup).1),
            WorkItemFn::SubGroupId => return Some(self.build.with_constant(Div, linear, width)),
            WorkItemFn::SubGroupLocalId => return Some(self.build.with_constant(Rem, linear, width)),
            _ => return None,
        };
        Some(self.build.bits(UInt, constant))
    }

    pub(super) fn group_function(
        &mut self,
        function: GroupFn,
        collective: Collective,
        arguments: &[TypedValue],
        site: SiteId,
    ) -> TypedValue {
        use GroupFn::*;
        let mut value = arguments[0];
        if matches!(function, All | Any) {
            let holds = self.build.compare_with(Ne, value, 0);
            value = self.emit().resize(holds, value.ty);
        }
        let gathering = self.gathering(collective, value.ty, site);
        let own = self.linear_id();
        self.put(gathering, gathering.values, own, value);
        let combination = match function {
            Broadcast => return self.broadcast(gathering, &arguments[1..]),
            ReduceAdd | ScanInclusiveAdd | ScanExclusiveAdd => Combination::Add,
            All | ReduceMin | ScanInclusiveMin | ScanExclusiveMin => Combination::Min,
            Any | ReduceMax | ScanInclusiveMax | ScanExclusiveMax => Combination::Max,
        };
        let is_exclusive = matches!(function, ScanExclusiveAdd | ScanExclusiveMin | ScanExclusiveMax);
        let is_scan =
            is_exclusive || matches!(function, ScanInclusiveAdd | ScanInclusiveMin | ScanInclusiveMax);

        self.meet(gathering, None);
        let leads = self.emit().compare(Eq, own, gathering.first);
        let lead = |this: &mut Self| {
            this.accumulate(gathering, combination, is_scan.then_some(is_exclusive));
            smallvec![]
        };
        self.either(leads, site, lead, |_| smallvec![]);
        self.meet(gathering, None);
        self.take(gathering, gathering.results, if is_scan { own } else { gathering.first })
    }

    fn linear_id(&mut self) -> TypedValue {
        let linear = self.local_linear_id();
        self.emit().resize(linear, UInt)
    }

    /// The linear local id of the first work-item of this one's group, and the group's size.
    fn extent(&mut self, collective: Collective) -> (TypedValue, TypedValue) {
        let (whole, width) = (self.key.group_size() as u64, u64::from(self.key.sub_group_size));
        let [zero, all, full] = [0, whole, width].map(|bits| self.build.bits(UInt, bits));
        if collective == Collective::WorkGroup || whole <= width {
            return (zero, all);
        }
        let linear = self.linear_id();
        let first = self.build.with_constant(And, linear, !(width - 1));
        let left = self.emit().binary(Sub, all, first);
        (first, if whole.is_multiple_of(width) { full } else { self.emit().min(left, full) })
    }

    /// Sub-groups may be in different calls at once, so calls share memory only if their slots coincide.
    fn gathering(&mut self, collective: Collective, ty: Scalar, site: SiteId) -> Gathering {
        let bytes = self.key.group_size() as u64 * u64::from(ty.bytes());
        let region = Region::new(Object::Scratch(2 * bytes), AddressSpace::Local, None);
        let regions = &mut self.build.mir.regions;
        let region = *self.scratch.entry((collective, ty.bytes())).or_insert_with(|| regions.push(region));
        let (values, (first, size)) = (self.start_of(region), self.extent(collective));
        Gathering { collective, ty, first, size, values, results: self.advance_by(values, bytes), site }
    }

    /// Meets the group, which must agree on `agreed`. It orders none of the kernel's own accesses.
    fn meet(&mut self, gathering: Gathering, agreed: Option<TypedValue>) {
        let agreed = agreed.unwrap_or_else(|| self.build.bits(UInt, 0));
        let operands = [self.build.with_constant(Shl, agreed, CollectiveOp::FENCE_BITS)];
        self.build
            .effect(Op::Collective(CollectiveOp::Barrier(gathering.collective), gathering.site), &operands);
    }

    fn slot(&mut self, gathering: Gathering, slots: Pointer, item: TypedValue) -> Pointer {
        let item = self.emit().resize(item, ULong);
        let distance = self.build.with_constant(Mul, item, gathering.ty.bytes().into());
        self.advance(slots, distance)
    }

    fn put(&mut self, gathering: Gathering, slots: Pointer, item: TypedValue, value: TypedValue) {
        let slot = self.slot(gathering, slots, item);
        self.store(slot, &[value], 1, AccessKind::Plain, gathering.site);
    }

    fn take(&mut self, gathering: Gathering, slots: Pointer, item: TypedValue) -> TypedValue {
        let slot = self.slot(gathering, slots, item);
        self.load(slot, gathering.ty.into(), 1, AccessKind::Plain, gathering.site)[0]
    }

    fn broadcast(&mut self, gathering: Gathering, ids: &[TypedValue]) -> TypedValue {
        let (mut source, mut is_outside) = (self.build.bits(UInt, 0), self.build.bits(Bool, 0));
        for (axis, &id) in ids.iter().enumerate().rev() {
            let side = match (gathering.collective, ids.len()) {
                (Collective::SubGroup, _) | (_, 1) => gathering.size,
                _ => self.build.bits(UInt, self.key.local[axis].into()),
            };
            let wide_side = self.emit().resize(side, id.ty);
            let is_past = self.emit().compare(Ge, id, wide_side);
            is_outside = self.emit().binary(Or, is_outside, is_past);
            let (rows, id) = (self.emit().binary(Mul, source, side), self.emit().resize(id, UInt));
            source = self.emit().binary(Add, rows, id);
        }
        let defect = Defect::NoSuchWorkItem(gathering.collective);
        self.build.effect(Op::Check(defect, gathering.site), &[&[is_outside], ids].concat());
        let source = self.emit().binary(Add, gathering.first, source);
        let source = self.emit().select(is_outside, gathering.first, source);

        self.meet(gathering, Some(source));
        let value = self.take(gathering, gathering.values, source);
        self.meet(gathering, None);
        value
    }

    /// The first work-item's part. A scan, which may be exclusive, leaves a result in every slot, and a
    /// reduction one in the first.
    fn accumulate(&mut self, gathering: Gathering, combination: Combination, scan: Option<bool>) {
        let Gathering { ty, first, size, values, results, site, .. } = gathering;
        let identity = self.identity(combination, ty);
        let (total, start) = (self.build.variable(identity.node), self.take(gathering, values, first));
        self.build.set(total, start.node);
        if let Some(is_exclusive) = scan {
            self.put(gathering, results, first, if is_exclusive { identity } else { start });
        }
        let one = self.build.bits(UInt, 1);
        let others = self.build.start_loop(one, size, site);
        let item = self.emit().binary(Add, first, others.index);
        let (before, value) = (self.build.get(total, ty), self.take(gathering, values, item));
        let after = self.combine(combination, before, value);
        self.build.set(total, after.node);
        if let Some(is_exclusive) = scan {
            self.put(gathering, results, item, if is_exclusive { before } else { after });
        }
        self.build.end_loop(others, 1);
        if scan.is_none() {
            let total = self.build.get(total, ty);
            self.put(gathering, results, first, total);
        }
    }

    fn identity(&mut self, combination: Combination, ty: Scalar) -> TypedValue {
        let greatest = if ty.is_signed() { i64::MAX >> (64 - ty.bits()) } else { -1 };
        match combination {
            Combination::Add => self.build.bits(ty, 0),
            Combination::Min if ty.is_float() => self.emit().float(ty, f64::INFINITY),
            Combination::Max if ty.is_float() => self.emit().float(ty, f64::NEG_INFINITY),
            Combination::Min => self.emit().integer(ty, greatest),
            Combination::Max => self.emit().integer(ty, !greatest),
        }
    }

    fn combine(&mut self, combination: Combination, a: TypedValue, b: TypedValue) -> TypedValue {
        let function = match combination {
            Combination::Add => return self.emit().binary(Add, a, b),
            Combination::Min if !a.ty.is_float() => return self.emit().min(a, b),
            Combination::Max if !a.ty.is_float() => return self.emit().max(a, b),
            Combination::Min => MathFn::Fmin,
            Combination::Max => MathFn::Fmax,
        };
        let operands: [Components; 2] = [smallvec![a], smallvec![b]];
        builtins::expand(self.emit(), Builtin::Math(function), &operands, a.ty).map_or(a, |result| result[0])
    }
}
