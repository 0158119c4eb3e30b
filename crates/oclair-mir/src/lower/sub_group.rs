//! The functions of sub-groups, as [`SubGroupOp`]s. A result that the specification leaves undefined counts as
//! uninitialised, since programs rightly compute such results in the work-items that do not use them.

use oclair_ir::BinaryOp::{Add, And, Div, Or, Rem, Sub, Xor};
use oclair_ir::Comparison::{Eq, Ge, Lt, Ne};
use oclair_ir::Scalar::{Bool, Int, UInt};
use oclair_ir::{Collective, GroupFn, GroupOperation, Misuse, Reduction, SubGroupFn, WorkItemFn};
use smallvec::smallvec;

use super::Lowerer;
use crate::builtins::Components;
use crate::ssa::*;

impl Lowerer<'_> {
    pub(super) fn sub_group_query(&mut self, function: WorkItemFn) -> Option<TypedValue> {
        let width = u64::from(self.spec.sub_group_size);
        let constant = match function {
            WorkItemFn::MaxSubGroupSize => self.max_sub_group_size(),
            WorkItemFn::NumSubGroups => (self.spec.group_size() as u64).div_ceil(width),
            WorkItemFn::EnqueuedNumSubGroups => self.enqueued_size().div_ceil(width),
            WorkItemFn::SubGroupSize => return Some(self.own_sub_group_size()),
            WorkItemFn::SubGroupId => {
                let linear = self.linear_id();
                return Some(self.builder.with_constant(Div, linear, width));
            }
            WorkItemFn::SubGroupLocalId => return Some(self.lane()),
            _ => return None,
        };
        Some(self.builder.bits(UInt, constant))
    }

    fn enqueued_size(&self) -> u64 {
        self.spec.enqueued.iter().product::<u32>().into()
    }

    pub(super) fn max_sub_group_size(&self) -> u64 {
        self.enqueued_size().min(self.spec.sub_group_size.into())
    }

    /// The work-item's id in its sub-group.
    pub(super) fn lane(&mut self) -> TypedValue {
        let linear = self.linear_id();
        self.builder.with_constant(Rem, linear, self.spec.sub_group_size.into())
    }

    pub(super) fn own_sub_group_size(&mut self) -> TypedValue {
        let (whole, width) = (self.spec.group_size() as u64, u64::from(self.spec.sub_group_size));
        let [all, full] = [whole, width.min(whole)].map(|bits| self.builder.bits(UInt, bits));
        if whole <= width || whole.is_multiple_of(width) {
            return full;
        }
        let linear = self.linear_id();
        let first = self.builder.with_constant(And, linear, !(width - 1));
        let left = self.scalar().binary(Sub, all, first);
        self.scalar().min(left, full)
    }

    pub(super) fn uniform_sub_group_function(
        &mut self,
        function: GroupFn,
        arguments: &[Components],
        site: SiteId,
    ) -> Components {
        self.require_all(Collective::SubGroup, site);
        let reduction = match function {
            GroupFn::All => Reduction::LogicalAnd,
            GroupFn::Any => Reduction::LogicalOr,
            GroupFn::Broadcast => return self.sub_group_broadcast(&arguments[0], arguments[1][0], site),
        };
        smallvec![self.reduce(reduction, arguments[0][0])]
    }

    fn sub_group_broadcast(&mut self, value: &Components, id: TypedValue, site: SiteId) -> Components {
        let (size, zero) = (self.own_sub_group_size(), self.builder.bits(UInt, 0));
        let (id, source) = (id.retype(id.ty.to_unsigned()), self.scalar().resize(id, UInt));
        let wide_size = self.scalar().resize(size, id.ty);
        let is_outside = self.scalar().compare(Ge, id, wide_size);
        self.builder.effect(Op::Check(Defect::NoSuchWorkItem(Collective::SubGroup), site), &[is_outside, id]);
        if self.may_differ(source) {
            let of_first = self.of_first_active(source);
            self.compare_sources(source, of_first, size, is_outside, site);
        }
        let source = self.scalar().select(is_outside, zero, source);
        value.iter().map(|&component| self.read_lane(component, source)).collect()
    }

    /// Only a clustered reduction has a `cluster` size.
    pub(super) fn sub_group_arithmetic(
        &mut self,
        operation: GroupOperation,
        reduction: Reduction,
        value: TypedValue,
        cluster: Option<TypedValue>,
    ) -> TypedValue {
        let operand = self.operand_of(reduction, value);
        let wide = self.scalar().widen(operand);
        let (op, second) = match operation {
            GroupOperation::Reduce | GroupOperation::ClusteredReduce => {
                let whole = self.builder.bits(UInt, self.spec.sub_group_size.into());
                (SubGroupOp::Reduce(reduction, wide.ty), cluster.or(Some(whole)))
            }
            GroupOperation::ScanInclusive => (SubGroupOp::InclusiveScan(reduction, wide.ty), None),
            GroupOperation::ScanExclusive => {
                let identity = self.identity(reduction, value.ty);
                (SubGroupOp::ExclusiveScan(reduction, wide.ty), Some(self.scalar().widen(identity)))
            }
        };
        let operands: Components = [wide].into_iter().chain(second).collect();
        let result = self.builder.value(Op::SubGroup(op), wide.ty, &operands);
        self.scalar().narrow(result, value.ty)
    }

    fn reduce(&mut self, reduction: Reduction, value: TypedValue) -> TypedValue {
        self.sub_group_arithmetic(GroupOperation::Reduce, reduction, value, None)
    }

    /// Checks a cluster size, and gives it back.
    pub(super) fn cluster_size(&mut self, size: TypedValue, site: SiteId) -> TypedValue {
        let width = self.builder.bits(UInt, self.spec.sub_group_size.into());
        let below = self.builder.with_constant(Sub, size, 1);
        let other_bits = self.scalar().binary(And, size, below);
        let (is_uneven, is_too_large) =
            (self.builder.compare_with(Ne, other_bits, 0), self.scalar().compare(Ge, below, width));
        let is_wrong = self.scalar().binary(Or, is_uneven, is_too_large);
        self.report_misuse(Misuse::ClusterSize, is_wrong, &[size, width], site);
        size
    }

    pub(super) fn sub_group_function(
        &mut self,
        function: SubGroupFn,
        arguments: &[Components],
        site: SiteId,
    ) -> Option<Components> {
        use SubGroupFn::*;
        let (lane, most) = (self.lane(), self.max_sub_group_size());
        let argument = |position: usize| arguments[position][0];
        let source = match function {
            Elect => {
                let first = self.reduce(Reduction::Min, lane);
                let is_first = self.scalar().compare(Eq, lane, first);
                return Some(smallvec![self.scalar().resize(is_first, Int)]);
            }
            NonUniformAll => return Some(smallvec![self.reduce(Reduction::LogicalAnd, argument(0))]),
            NonUniformAny => return Some(smallvec![self.reduce(Reduction::LogicalOr, argument(0))]),
            NonUniformAllEqual => {
                let mut agrees = self.builder.bits(Bool, 1);
                for &component in &arguments[0] {
                    let first = self.of_first_active(component);
                    let is_equal = self.scalar().compare(Eq, component, first);
                    agrees = self.scalar().binary(And, agrees, is_equal);
                }
                let agrees = self.scalar().resize(agrees, Int);
                return Some(smallvec![self.reduce(Reduction::And, agrees)]);
            }
            BroadcastFirst => return Some(arguments[0].iter().map(|&it| self.of_first_active(it)).collect()),
            NonUniformBroadcast => self.require_uniform(argument(1), site),
            Shuffle | IntelShuffle => argument(1),
            ShuffleXor | IntelShuffleXor => self.scalar().binary(Xor, lane, argument(1)),
            ShuffleUp | ShuffleDown => {
                // A huge distance must not wrap round to a work-item.
                let limit = self.builder.bits(UInt, most);
                let distance = self.scalar().min(argument(1), limit);
                self.scalar().binary(if function == ShuffleUp { Sub } else { Add }, lane, distance)
            }
            Rotate => {
                let distance = self.require_uniform(argument(1), site);
                let signed = self.builder.with_constant(Rem, distance, most);
                let forward = self.builder.with_constant(Add, signed.retype(UInt), most);
                let moved = self.scalar().binary(Add, lane, forward);
                self.builder.with_constant(Rem, moved, most)
            }
            ClusteredRotate => {
                let (distance, size) =
                    (self.require_uniform(argument(1), site), self.cluster_size(argument(2), site));
                let (within, moved) = (
                    self.builder.with_constant(Sub, size, 1),
                    self.scalar().binary(Add, lane, distance.retype(UInt)),
                );
                let changed = self.scalar().binary(Xor, lane, moved);
                let changed = self.scalar().binary(And, changed, within);
                self.scalar().binary(Xor, lane, changed)
            }
            IntelShuffleUp | IntelShuffleDown => {
                return Some(self.shuffle_two(
                    function == IntelShuffleUp,
                    [&arguments[0], &arguments[1]],
                    argument(2),
                    site,
                ));
            }
            _ => return self.ballot_function(function, arguments, site),
        };
        Some(self.shuffle(&arguments[0], source, site))
    }

    /// Intel's relative shuffles pick from two sub-groups' worth of values, side by side.
    fn shuffle_two(
        &mut self,
        is_up: bool,
        halves: [&Components; 2],
        distance: TypedValue,
        site: SiteId,
    ) -> Components {
        let (lane, most) = (self.lane(), self.max_sub_group_size());
        let limit = self.builder.bits(UInt, 2 * most);
        let distance = self.scalar().min(distance, limit);
        let start = self.builder.with_constant(Add, lane, if is_up { most } else { 0 });
        let position = self.scalar().binary(if is_up { Sub } else { Add }, start, distance);
        let (is_low, in_high) =
            (self.builder.compare_with(Lt, position, most), self.builder.with_constant(Sub, position, most));
        let source = self.scalar().select(is_low, position, in_high);
        let pick = |(&low, &high)| {
            let [low, high] = [low, high].map(|value| self.read_lane(value, source));
            self.scalar().select(is_low, low, high)
        };
        let picked = halves[0].iter().zip(halves[1]).map(pick).collect();
        self.undefined_unless_active(picked, source, site)
    }

    fn shuffle(&mut self, value: &Components, source: TypedValue, site: SiteId) -> Components {
        let moved = value.iter().map(|&component| self.read_lane(component, source)).collect();
        self.undefined_unless_active(moved, source, site)
    }

    fn read_lane(&mut self, value: TypedValue, source: TypedValue) -> TypedValue {
        self.builder.value(Op::SubGroup(SubGroupOp::Shuffle), value.ty, &[value, source])
    }

    fn of_first_active(&mut self, value: TypedValue) -> TypedValue {
        let lane = self.lane();
        let first = self.reduce(Reduction::Min, lane);
        self.read_lane(value, first)
    }

    fn undefined_unless_active(&mut self, value: Components, source: TypedValue, site: SiteId) -> Components {
        if !self.spec.tracks_uninit {
            return value;
        }
        let yes = self.builder.bits(Bool, 1);
        let is_active = self.read_lane(yes, source);
        value.into_iter().map(|component| self.undefined_unless(is_active, component, site)).collect()
    }

    /// A value, or else a zero that counts as uninitialised.
    pub(super) fn undefined_unless(
        &mut self,
        is_defined: TypedValue,
        value: TypedValue,
        site: SiteId,
    ) -> TypedValue {
        let undefined = self.uninit(value.ty.into(), Object::Expression(self.builder.mir.sites[site].span));
        self.scalar().select(is_defined, value, undefined[0])
    }

    fn may_differ(&self, value: TypedValue) -> bool {
        self.spec.checks_arithmetic && self.builder.mir.as_constant(value.node).is_none()
    }

    /// Checks that a value is the same in all active work-items, and gives it back.
    pub(super) fn require_uniform(&mut self, value: TypedValue, site: SiteId) -> TypedValue {
        if self.may_differ(value) {
            let first = self.of_first_active(value);
            let differs = self.scalar().compare(Ne, value, first);
            self.report_misuse(Misuse::NonUniformArgument, differs, &[value, first], site);
        }
        value
    }
}
