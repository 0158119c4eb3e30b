//! Bounds checks. These are all that keeps compiled code inside device memory.
//!
//! They are plain LIR, so what depends only on the region and the base is computed outside the loops, and as a rule
//! once for a launch. One comparison is left for a vector whose index is affine.

use std::mem::offset_of;

use oclair_mir::ssa::Primitive::{self, *};
use oclair_mir::ssa::ValueKind;

use super::Lowerer;
use super::value::{Affine, Value};
use crate::abi::Region;
use crate::frame::{Initialiser, header};
use crate::lir::{Class, Operand, Pointer, Var};
use crate::plan::MAX_SCALE;

/// The bytes that an access may touch: `origin + extend(index) * scale`, within `0..size` from `start`.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start: Operand,
    /// It is zero if the access is not allowed.
    pub size: Operand,
    pub origin: Operand,
    pub scale: u64,
    pub is_signed: bool,
    pub bytes: u64,
}

/// The indices that are in bounds: `lowest + position` for each position below `count`.
pub struct Window {
    pub lowest: Operand,
    /// At most 2^32.
    pub count: Operand,
    /// The offset for position zero.
    pub first: Operand,
}

/// The offset `index * scale + plus`, which is in bounds if the conditions hold.
pub struct CheckedOffset {
    pub index: Operand,
    pub scale: u64,
    pub plus: i64,
    pub conditions: [Operand; 2],
}

impl Lowerer<'_> {
    /// Where a region starts for the current vector, and its size if it has none of some obstacles.
    pub(super) fn region(
        &mut self,
        number: Operand,
        is_shadow: bool,
        obstacles: u64,
        is_per_group: bool,
    ) -> (Operand, Operand) {
        let mut field = |offset: usize| match number {
            Operand::Immediate(number) => {
                let initialiser =
                    Initialiser::Region { number: number as usize, is_shadow, field: offset / 8 };
                self.lir.initialised(Class::Scalar, initialiser).into()
            }
            number => {
                let [table, last] =
                    [header!(regions), header!(last_region)].map(|it| self.lir.slot(Class::Scalar, it));
                let row = Pointer::new(
                    table,
                    self.lir.wide(UnsignedMin, number, last),
                    size_of::<[Region; 2]>() as u64,
                );
                self.lir.load_invariant(
                    8,
                    row.plus((usize::from(is_shadow) * size_of::<Region>() + offset) as i64),
                )
            }
        };
        let [mut start, size, present] =
            [offset_of!(Region, start), offset_of!(Region, size), offset_of!(Region, obstacles)]
                .map(&mut field);
        if let Some(lanes) = self.plan.kernel.group_stride.filter(|_| is_per_group && self.parts > 0) {
            let group_stride = field(offset_of!(Region, group_stride));
            let group = match lanes.is_power_of_two() {
                true => self.lir.narrow(UnsignedDiv, Var::LANE, lanes as u64),
                // This is exact for numbers as small as lanes are.
                false => {
                    let product = self.lir.narrow(Mul, Var::LANE, (1u64 << 16).div_ceil(lanes as u64));
                    self.lir.narrow(UnsignedShr, product, 16)
                }
            };
            let distance = self.lir.wide(Mul, group, group_stride);
            start = self.lir.wide(Add, start, distance);
        }
        let found = self.lir.wide(And, present, obstacles);
        let is_allowed = self.lir.wide(Equal, found, 0);
        (start, self.lir.apply(Select.at(ValueKind::Bits64), &[is_allowed, size, Operand::ZERO]))
    }

    /// `a - b`, or zero if that would be negative.
    pub(super) fn saturating_sub(&mut self, a: Operand, b: impl Into<Operand>) -> Operand {
        let b = b.into();
        let raised = self.lir.wide(UnsignedMax, a, b);
        self.lir.wide(Sub, raised, b)
    }

    /// The scale is positive and small. An index of 32 bits lies in `least..end`.
    pub(super) fn window(&mut self, extent: &Extent, domain: Option<(i64, i64)>) -> Window {
        let Extent { origin, scale, .. } = *extent;
        let quotient = if scale.is_power_of_two() {
            self.lir.wide(SignedShr, origin, u64::from(scale.ilog2()))
        } else {
            let truncated = self.lir.wide(SignedDiv, origin, scale);
            let remainder = self.lir.wide(SignedRem, origin, scale);
            let borrow = self.lir.wide(SignedShr, remainder, 63);
            self.lir.wide(Add, truncated, borrow)
        };
        let mut lowest = self.lir.wide(Sub, 0, quotient);
        let mut most = Operand::from(u64::from(u32::MAX));
        if let Some((least, end)) = domain {
            let raised = self.lir.wide(SignedMax, lowest, least as u64);
            lowest = self.lir.wide(SignedMin, raised, end as u64);
            most = self.lir.wide(Sub, end as u64, lowest);
        }
        let distance = self.lir.wide(Mul, lowest, scale);
        let first = self.lir.wide(Add, origin, distance);
        // A negative offset is huge here, and leaves no room.
        let starts = self.saturating_sub(extent.size, extent.bytes - 1);
        let room = self.saturating_sub(starts, first);
        let rounded = self.lir.wide(Add, room, scale - 1);
        let count = self.lir.wide(UnsignedDiv, rounded, scale);
        Window { lowest, count: self.lir.wide(UnsignedMin, count, most), first }
    }

    pub(super) fn domain(extent: &Extent) -> (i64, i64) {
        if extent.is_signed { (-1 << 31, 1 << 31) } else { (0, 1 << 32) }
    }

    /// The offset for the least index of a vector, whose greatest is `span` more.
    pub(super) fn check_affine(&mut self, extent: &Extent, least: Value, span: u64) -> CheckedOffset {
        let (scale, holds) = (extent.scale, Operand::from(1));
        let is_simple = (1..=MAX_SCALE).contains(&scale) && extent.origin.immediate().is_some();
        if let (true, ValueKind::Bits32, Some(Affine { root, constant, .. })) =
            (is_simple, least.kind, least.affine)
        {
            let (start, end) = Self::domain(extent);
            // A natural root is the position, but for a constant that only moves the limit and the address.
            let is_natural = root.is_none_or(|root| self.naturals.contains(&root)) && constant < 1 << 20;
            let window = self.window(extent, Some((if is_natural { 0 } else { start }, end)));
            if let (Some(lowest), Some(first)) = (window.lowest.immediate(), window.first.immediate()) {
                let (root, shift) =
                    (root.map_or(Operand::ZERO, Operand::Var), constant.wrapping_sub(lowest) as u32);
                let (position, skipped) = match is_natural && shift < 1 << 20 {
                    true => (root, u64::from(shift)),
                    false => (self.lir.narrow(Add, root, u64::from(shift)), 0),
                };
                let limit = self.saturating_sub(window.count, span + skipped);
                let conditions = [self.lir.wide(UnsignedLess, position, limit), holds];
                return CheckedOffset {
                    index: position,
                    scale,
                    plus: first.wrapping_add(skipped * scale) as i64,
                    conditions,
                };
            }
        }
        let mut index = self.scalar(least);
        let mut does_not_wrap = holds;
        if least.kind == ValueKind::Bits32 {
            let less: Primitive = if extent.is_signed { SignedLess } else { UnsignedLess };
            if span > 0 {
                does_not_wrap = self.lir.narrow(less, index, Self::domain(extent).1 as u64 - span);
            }
            if extent.is_signed {
                index = self.lir.apply(SignExtend.at(ValueKind::Bits32), &[index]);
            }
        }
        let distance = self.lir.wide(Mul, index, scale);
        let offset = self.lir.wide(Add, distance, extent.origin);
        let limit = self.saturating_sub(extent.size, extent.bytes - 1 + span * scale);
        let conditions = [self.lir.wide(UnsignedLess, offset, limit), does_not_wrap];
        CheckedOffset { index: offset, scale: 1, plus: 0, conditions }
    }
}
