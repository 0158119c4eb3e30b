//! Padding that is read as an integer, as a loop that copies a struct byte by byte does.
//!
//! Such a value may be stored anywhere, but nothing may depend on it. So it is left only partly
//! uninitialised, which needs no state beyond its shadow, however it then travels.

use std::ops::Range;
use std::rc::Rc;

use oclair_ir::{self as ir, AddressSpace, BinaryOp, Comparison, Scalar};
use rustc_hash::FxHashMap;

use super::Pointees;
use crate::lower::Lowerer;
use crate::scalar::Intrinsic;
use crate::ssa::*;

/// The bits of padding that stay uninitialised: a pattern that masks in programs are unlikely to give.
pub const PADDING_SHADOW: u64 = 0b1101_1011;

/// Each costs a comparison where the offset is not a constant. Later ones count as members.
const MAX_GAPS: usize = 64;

/// The ranges of a type's bytes that are padding.
type Gaps = Rc<[Range<u64>]>;

type Cache = FxHashMap<ir::TypeId, Gaps>;

/// It does not recurse, since types may nest deeply and the caller's stack may be small.
fn gaps(types: &ir::Types, whole: ir::TypeId, cache: &mut Cache) -> Gaps {
    let mut pending = vec![(whole, false)];
    while let Some((ty, has_parts)) = pending.pop() {
        if has_parts {
            cache.insert(ty, gaps_from_parts(types, ty, cache));
        } else if !cache.contains_key(&ty) {
            pending.push((ty, true));
            match types[ty] {
                ir::Type::Array { element, .. } => pending.push((element, false)),
                ir::Type::Record(record) => {
                    pending.extend(types.records[record].members.iter().map(|it| (it.ty, false)))
                }
                _ => {}
            }
        }
    }
    cache[&whole].clone()
}

fn gaps_from_parts(types: &ir::Types, ty: ir::TypeId, cache: &Cache) -> Gaps {
    let (size, mut found) = (types.layout(ty).size, Vec::new());
    let moved = |gap: &Range<u64>, by: u64| gap.start.saturating_add(by)..gap.end.saturating_add(by);
    match types[ty] {
        ir::Type::Numeric(scalar, 3) => found.push(3 * u64::from(scalar.bytes())..size),
        ir::Type::Array { element, length } => {
            let (inner, stride) = (&cache[&element], types.layout(element).size);
            for index in 0..length.min(MAX_GAPS as u64) {
                found.extend(inner.iter().map(|gap| moved(gap, index.saturating_mul(stride))));
            }
        }
        ir::Type::Record(record) => {
            // In a union, the padding of any member counts.
            let mut end = 0;
            for member in &types.records[record].members {
                found.push(end..member.offset);
                found.extend(cache[&member.ty].iter().map(|gap| moved(gap, member.offset)));
                end = end.max(member.offset.saturating_add(types.layout(member.ty).size));
            }
            found.push(end..size);
        }
        _ => {}
    }
    found.into_iter().filter(|gap| !gap.is_empty()).take(MAX_GAPS).collect()
}

/// The type that a region is one or many of.
fn element(types: &ir::Types, region: &Region) -> Option<ir::TypeId> {
    let inner =
        |&ty: &ir::TypeId| if let ir::Type::Array { element, .. } = types[ty] { Some(element) } else { None };
    std::iter::successors(region.ty, inner).last()
}

impl Lowerer<'_> {
    /// The padding of a region's elements, if it matters. Copies from global memory are allowed anyway.
    pub(super) fn padding_of(&self, region: &Region, cache: &mut Cache) -> Gaps {
        let matters =
            self.spec.tracks_uninit && matches!(region.space, AddressSpace::Private | AddressSpace::Local);
        let types = &self.module.types;
        element(types, region).filter(|_| matters).map(|ty| gaps(types, ty, cache)).unwrap_or_default()
    }

    /// The type of the integer that a site loads, unless its expression names a member.
    fn punned_type(&self, site: SiteId) -> Option<Scalar> {
        let instructions = &self.module.functions[self.builder.mir.sites[site].function].instructions;
        let load = instructions.get(self.lifetimes.instruction_at(site)?)?;
        let (&ir::Op::Load { pointer, .. }, ir::ValueType::Numeric(scalar, 1)) = (&load.op, load.ty) else {
            return None;
        };
        let names_member = match instructions[pointer].op {
            ir::Op::Index { pointer, .. } => matches!(instructions[pointer].op, ir::Op::Narrow(..)),
            ref op => matches!(op, ir::Op::Member(..)),
        };
        (!names_member && !scalar.is_float() && scalar != Scalar::Bool).then_some(scalar)
    }

    /// Takes the latest node of the block, which is the first component of a load.
    pub(super) fn mark_padding(&mut self, component: NodeId, pointees: &Pointees, cache: &mut Cache) {
        let mir = &self.builder.mir;
        let load = mir[component].operands[0];
        let Op::Load(access @ Access { count: 1, .. }) = mir[load].op else { return };
        let Some(scalar) = self.punned_type(access.site) else { return };
        let [number, offset] =
            [access_operand::REGION, access_operand::OFFSET].map(|k| mir[load].operands[k]);
        let (size, mut is_padding) = (u64::from(access.size), None);
        for &target in pointees.of_node(number) {
            let (types, region) = (&self.module.types, self.builder.mir.regions[target]);
            let stride = element(types, &region).map_or(1, |ty| types.layout(ty).size);
            for gap in self.padding_of(&region, cache).iter().filter(|gap| gap.end - gap.start >= size) {
                let reaches = TypedValue { node: self.is_region(number, target), ty: Scalar::Bool };
                let offset = TypedValue { node: offset, ty: Scalar::ULong };
                let within = self.builder.with_constant(BinaryOp::Rem, offset, stride);
                let distance = self.builder.with_constant(BinaryOp::Sub, within, gap.start);
                let is_inside =
                    self.builder.compare_with(Comparison::Le, distance, gap.end - gap.start - size);
                let here = self.scalar().binary(BinaryOp::And, reaches, is_inside);
                is_padding =
                    Some(is_padding.map_or(here, |other| self.scalar().binary(BinaryOp::Or, other, here)));
            }
        }
        let Some(is_padding) = is_padding else { return };

        // The component's users are to get the result, so its node becomes that, and a copy takes its place.
        let (mir, block) = (&mut self.builder.mir, self.builder.block);
        let ty = if scalar.bytes() > 4 { Scalar::ULong } else { Scalar::UInt };
        let loaded = TypedValue { node: mir.nodes.push(mir[component].clone()), ty };
        mir.blocks[block]
            .nodes
            .iter_mut()
            .rev()
            .filter(|node| **node == component)
            .take(1)
            .for_each(|node| *node = loaded.node);
        let wide = self.scalar().resize(loaded, Scalar::ULong);
        let frozen = self.scalar().call(Intrinsic::FreezeBits, &[wide], Scalar::ULong);
        let frozen = self.scalar().resize(frozen, ty);
        let kept = self.builder.with_constant(BinaryOp::And, loaded, PADDING_SHADOW);
        let rest = self.builder.with_constant(BinaryOp::And, frozen, !PADDING_SHADOW);
        let marked = self.scalar().binary(BinaryOp::Or, kept, rest);
        let mir = &mut self.builder.mir;
        mir.nodes[component].op = Op::Primitive(Primitive::Select);
        mir.nodes[component].operands = [is_padding.node, marked.node, loaded.node][..].into();
        mir.blocks[block].nodes.push(component);
    }
}
