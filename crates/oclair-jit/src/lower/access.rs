//! Loads, stores and atomics: which way each finds its lanes' addresses.
//!
//! An access with an affine index has one address and one check. Any other has a position for each lane, unless those
//! turn out to be contiguous or equal. The interpreter runs it if an active lane is out of bounds.

use oclair_mir::ssa::Primitive::{self, *};
use oclair_mir::ssa::{self, AccessKind, NodeId, ValueKind, access_operand};

use super::Lowerer;
use super::bounds::{CheckedOffset, Extent, Window};
use super::transfer::{Addresses, Transfer};
use super::value::{Affine, Value};
use crate::abi::{Address, Region, Width};
use crate::kernel::Storage;
use crate::lir::{Label, Op, Operand, Pointer, Test, Var};
use crate::plan::{AddressParts, MAX_SCALE};

/// A longer kernel leaves the edges of its arrays to the interpreter, so that it compiles sooner.
const MAX_STEPS_WITH_FALLBACKS: usize = 2048;

pub struct Site {
    pub extent: Extent,
    index: Value,
    bias: Operand,
    /// The alignment that must still be checked of each offset, or 1.
    unproven_align: u64,
    /// Whether the lanes' indices are unlikely to follow any pattern.
    is_scattered: bool,
    pub transfer: Transfer,
    pub slow_path: Label,
    pub done: Label,
}

impl Lowerer<'_> {
    pub(super) fn access(&mut self, node: NodeId) {
        let Some(site) = self.site(node) else {
            unreachable!("the plan has only accesses that can be compiled")
        };
        let leaves_subobject = self.value(self.mir[node].operands[access_operand::LEAVES_SUBOBJECT]);
        let lanes = self.lanes().max(1) as u64;
        let stride = site.index.affine.map(|it| match site.index.width() {
            Width::Narrow => i64::from(it.stride as i32),
            Width::Wide => it.stride as i64,
        });
        let stride = stride.filter(|&stride| {
            let step = stride.unsigned_abs().saturating_mul(site.extent.scale);
            match site.transfer.storage {
                _ if site.transfer.is_uniform => true,
                _ if site.transfer.is_atomic() => false,
                Storage::Interleaved => stride == 0,
                Storage::Linear { .. } => step <= MAX_SCALE && step.is_multiple_of(site.unproven_align),
            }
        });
        if let Some(stride) = stride {
            let index = self.with_scalar(Add, site.index, site.bias);
            let least = self.with_scalar(Add, index, (stride.min(0) as u64).wrapping_mul(lanes - 1));
            let offset = self.check_affine(&site.extent, least, stride.unsigned_abs() * (lanes - 1));
            let addresses = self.affine_addresses(&site, &offset, stride);
            // Only inactive lanes may be outside, as at the edge of an array.
            let has_fallback = stride != 0 && self.plan.steps.len() <= MAX_STEPS_WITH_FALLBACKS;
            let general = self.lir.label();
            let outer = self.lir.start_arm();
            self.branch_if_any(leaves_subobject, site.slow_path);
            for condition in offset.conditions {
                self.lir.branch(condition, false, if has_fallback { general } else { site.slow_path });
            }
            if site.unproven_align > 1 {
                let distance = self.lir.narrow(Mul, offset.index, offset.scale & u64::from(u32::MAX));
                let low = self.lir.narrow(Add, distance, u64::from(offset.plus as u32));
                let excess = self.lir.narrow(And, low, site.unproven_align - 1);
                self.lir.branch(excess, true, site.slow_path);
            }
            self.transfer(&site.transfer, addresses);
            self.lir.end_arm(outer);
            if has_fallback {
                let outer = self.lir.start_cold(general);
                self.by_positions(&site, false);
                self.lir.jump(site.done);
                self.lir.end_cold(outer);
            }
        } else {
            let outer = self.lir.start_arm();
            if let Some(&in_hand) = self.words_in_hand.get(&node) {
                self.read_ahead(&site, in_hand, leaves_subobject);
            } else {
                self.branch_if_any(leaves_subobject, site.slow_path);
                self.by_positions(&site, true);
            }
            self.lir.end_arm(outer);
        }
        let outer = self.lir.start_cold(site.slow_path);
        self.interpret_access(node, &site.transfer);
        self.lir.jump(site.done);
        self.lir.end_cold(outer);
        self.lir.place(site.done);
        self.define_results(&site.transfer);
    }

    fn site(&mut self, node: NodeId) -> Option<Site> {
        let (op, storage) = (self.mir[node].op, self.plan.kernel.accesses.get(&node)?.storage?);
        let (access, AddressParts { addressing, base, index: index_node, bias }) =
            (op.access()?, self.plan.address_of(node)?);
        let (is_interleaved, is_atomic) =
            (storage == Storage::Interleaved, matches!(op, ssa::Op::Atomic(..)));
        let needs_words = is_atomic || is_interleaved && access.size >= 4;
        let align = u64::from(access.align.max(if needs_words { 4 } else { 1 }));
        let is_internal = matches!(access.kind, AccessKind::Shadow | AccessKind::Rewrite);
        let obstacles = [
            (Region::NOT_READABLE, !matches!(op, ssa::Op::Store(_)) && !is_internal),
            (Region::NOT_WRITABLE, !matches!(op, ssa::Op::Load(_))),
            (if is_interleaved { Region::IS_LINEAR } else { Region::IS_INTERLEAVED }, true),
            (Region::IS_MISALIGNED_ON_HOST, is_atomic),
        ];
        let obstacles = obstacles.iter().filter(|it| it.1).fold(align - 1, |all, it| all | it.0);
        let number = self.scalar_of(self.mir[node].operands[access_operand::REGION]);
        let is_per_group = matches!(storage, Storage::Linear { is_per_group: true, .. });
        let (mut start, size) =
            self.region(number, access.kind == AccessKind::Shadow, obstacles, is_per_group);
        if is_interleaved {
            let beside = self.lir.wide(Shl, Var::LANE, 2);
            start = self.lir.wide(Add, start, beside);
        }
        let zeros = (self.plan.known_bits.get(self.mir, base).zeros.min(addressing.zeros))
            .min(addressing.constant.trailing_zeros() as u8);
        let base = self.scalar_of(base);
        let mut index = self.value(index_node);
        index.affine = self.as_affine(index);
        Some(Site {
            extent: Extent {
                start,
                size,
                origin: self.lir.wide(Add, base, addressing.constant),
                scale: addressing.scale,
                is_signed: addressing.is_signed,
                bytes: access.bytes() as u64,
            },
            index,
            bias: if index.kind == ValueKind::Bits32 { self.scalar_of(bias) } else { Operand::ZERO },
            unproven_align: if u32::from(zeros) < align.ilog2() { align } else { 1 },
            is_scattered: !is_interleaved && self.plan.is_scattered(index_node),
            transfer: self.prepare_transfer(node, access, storage, index.is_uniform),
            slow_path: self.lir.label(),
            done: self.lir.label(),
        })
    }

    /// `offset` is for the least index.
    fn affine_addresses(&mut self, site: &Site, offset: &CheckedOffset, stride: i64) -> Addresses {
        let CheckedOffset { index, scale, plus, .. } = *offset;
        let start = site.extent.start;
        if site.transfer.storage != Storage::Interleaved {
            let step = stride * site.extent.scale as i64;
            let before_first = -step.min(0) * (self.lanes().max(1) as i64 - 1);
            return Addresses::strided(Pointer::new(start, index, scale).plus(plus).plus(before_first), step);
        }
        let lanes = self.plan.kernel.lanes as u64;
        let pointer = if site.extent.bytes >= 4 {
            Pointer::new(start, index, scale * lanes).plus(plus.wrapping_mul(lanes as i64))
        } else {
            let index = Value::scalar(ValueKind::Bits64, index);
            let distance = self.with_scalar(Mul, index, scale);
            let offset = self.with_scalar(Add, distance, plus as u64);
            let interleaved = self.interleave(offset);
            Pointer::new(start, self.scalar(interleaved), 1)
        };
        Addresses::strided(pointer, 4)
    }

    /// Where the first lane has the byte at an offset in private memory.
    fn interleave(&mut self, offset: Value) -> Value {
        let (word, within) = (self.with_scalar(UnsignedShr, offset, 2), self.with_scalar(And, offset, 3));
        let row = self.with_scalar(Mul, word, 4 * self.plan.kernel.lanes as u64);
        self.binary(Add, row, within)
    }

    /// Gives each lane its position in a window, which stays `margin` below where an index of 32 bits would wrap.
    pub(super) fn positions(
        &mut self,
        site: &Site,
        extent: &Extent,
        margin: i64,
        misaligned: Label,
    ) -> (Value, Window) {
        let is_narrow = site.index.kind == ValueKind::Bits32;
        // If the origin moves and the index does not, a wide index is better cut down before the loop.
        let is_cut_down = !is_narrow && extent.origin.var().is_some() && extent.scale >= 4;
        let domain = match is_cut_down {
            true => Some((i64::from(i32::MIN) + 1, 1 << 31)),
            false => is_narrow.then(|| Self::domain(extent)),
        };
        let window = self.window(extent, domain.map(|(least, end)| (least, end - margin)));
        if site.unproven_align > 1 {
            let (index, low) = (self.resize(site.index, ValueKind::Bits32), u64::from(u32::MAX));
            let biased = self.with_scalar(Add, index, site.bias);
            let (distance, origin) =
                (self.with_scalar(Mul, biased, extent.scale), self.lir.wide(And, extent.origin, low));
            let offset = self.with_scalar(Add, distance, origin);
            let excess = self.with_scalar(And, offset, site.unproven_align - 1);
            let is_misaligned = self.with_scalar(NotEqual, excess, 0);
            self.branch_if_any(is_misaligned, misaligned);
        }
        let positions = if domain.is_some() {
            let index = if is_narrow { site.index } else { self.cut_down(site.index, 1 << 31, 1 << 31) };
            let lowest = self.truncate(window.lowest);
            let shift = self.lir.narrow(Sub, site.bias, lowest);
            self.with_scalar(Add, index, shift)
        } else {
            let wide = self.with_scalar(Sub, site.index, window.lowest);
            self.cut_down(wide, 0, u32::MAX.into())
        };
        (Value::lanes(ValueKind::Bits32, self.vectors(positions)), window)
    }

    /// Jumps if an active lane's position is not below the count. Inactive lanes are brought inside, so that a load can
    /// read for all.
    pub(super) fn bring_inside(&mut self, positions: Value, count: Operand, outside: Label) -> Value {
        let is_empty = self.lir.wide(Equal, count, 0);
        self.lir.branch(is_empty, true, outside);
        let last = self.lir.wide(Sub, count, 1);
        let last = self.truncate(last);
        let inside = self.with_scalar(UnsignedMin, positions, last);
        let is_inside = self.binary(Equal, inside, positions);
        let valid = self.where_true(is_inside);
        let has_fault = self.lir.narrow(NotEqual, valid, self.mask);
        self.lir.branch(has_fault, true, outside);
        inside
    }

    /// Puts positions in the frame.
    pub(super) fn list(&mut self, positions: Value) -> Address {
        let list = self.lir.frame.scratch(4 * self.lanes());
        self.stage(positions, list);
        list
    }

    /// An access with a position for each lane. If it is not `hot`, short code matters more than speed.
    pub(super) fn by_positions(&mut self, site: &Site, is_hot: bool) {
        let extent = &site.extent;
        let (positions, window) = self.positions(site, extent, 0, site.slow_path);
        let is_interleaved = site.transfer.storage == Storage::Interleaved;
        let spread = if is_interleaved { self.plan.kernel.lanes as u64 } else { 1 };
        let first = self.lir.wide(Mul, window.first, spread);
        let (start, pitch) = (self.lir.wide(Add, extent.start, first), extent.scale * spread);
        let is_whole = !is_interleaved || extent.bytes >= 4;
        if is_hot
            && is_whole
            && !site.is_scattered
            && !site.transfer.is_atomic()
            && site.index.affine.is_none()
        {
            let contiguous = extent.bytes.is_multiple_of(extent.scale).then(|| extent.bytes / extent.scale);
            let strides = match is_interleaved {
                true => [Some(0), None],
                false => [contiguous, site.transfer.is_load().then_some(0)],
            };
            for stride in strides.into_iter().flatten() {
                let step = if is_interleaved { 4 } else { stride * extent.scale };
                self.try_stride(site, positions, window.count, stride, |at| {
                    Addresses::strided(Pointer::new(start, at, pitch), step as i64)
                });
            }
        }

        let reach = self.indexed_reach(&site.transfer, pitch).filter(|_| is_hot);
        let count = reach.map_or(window.count, |reach| self.lir.wide(UnsignedMin, window.count, reach));
        let mut inside = self.bring_inside(positions, count, site.slow_path);
        if reach.is_some() {
            return self.transfer_indexed(&site.transfer, start, positions, pitch);
        }
        let (mut start, mut pitch) = (start, pitch);
        if !is_whole {
            let (distance, first) =
                (self.with_scalar(Mul, inside, extent.scale), self.truncate(window.first));
            let offsets = self.with_scalar(Add, distance, first);
            (inside, start, pitch) = (self.interleave(offsets), extent.start, 1);
        }
        let list = self.list(inside);
        let step = if is_interleaved { 4 } else { 0 };
        let addresses =
            Addresses { pointer: Pointer::new(start, 0, 1), step, positions: Some((list, pitch)) };
        if is_hot && self.merges_additions(&site.transfer) {
            self.add_merged(&site.transfer, addresses, inside)
        } else if is_hot {
            self.transfer(&site.transfer, addresses)
        } else {
            self.lane_by_lane(&site.transfer, addresses)
        }
    }

    /// The low half of a wide value that fits 32 bits once it is `raised`, and else a number that is never inside.
    fn cut_down(&mut self, wide: Value, raised: u64, outside: u64) -> Value {
        let unsigned = self.with_scalar(Add, wide, raised);
        let high = self.with_scalar(UnsignedShr, unsigned, 32);
        let [low, high] = [wide, high].map(|it| self.resize(it, ValueKind::Bits32));
        let fits = self.with_scalar(Equal, high, 0);
        self.apply(Select.at(ValueKind::Bits32), &[fits, low, Value::scalar(ValueKind::Bits32, outside)])
    }

    fn truncate(&mut self, wide: Operand) -> Operand {
        self.lir.apply(Primitive::Truncate.at(ValueKind::Bits64), &[wide])
    }

    /// Makes the access and jumps past it, if the lanes' positions have a stride and are all inside.
    fn try_stride(
        &mut self,
        site: &Site,
        positions: Value,
        count: Operand,
        stride: u64,
        addresses: impl Fn(Operand) -> Addresses,
    ) {
        let first = self.scalar(positions);
        let expected = Value::affine(positions.kind, Affine { root: first.var(), constant: 0, stride });
        let differences = self.binary(Xor, positions, expected);
        let differences = self.vectors(differences);
        let any = (1..self.parts).fold(differences[0], |any, part| {
            (self.target.compute)(&mut self.lir, Or.at(positions.kind), &[any, differences[part]])
        });
        let (outer, otherwise) = (self.lir.start_arm(), self.lir.label());
        self.lir.effect(
            Op::Branch { test: Test::AnyBits, when: true, target: otherwise },
            &any.map(Operand::Var),
        );
        let limit = self.saturating_sub(count, stride * (self.lanes() as u64 - 1));
        let is_inside = self.lir.wide(UnsignedLess, first, limit);
        self.lir.branch(is_inside, false, otherwise);
        self.transfer(&site.transfer, addresses(first));
        self.lir.jump(site.done);
        self.lir.end_arm(outer);
        self.lir.place(otherwise);
    }
}
