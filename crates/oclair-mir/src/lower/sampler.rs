//! Addressing and filtering, by the formulas of the specification. What depends on the sampler folds away
//! when that is a constant.

use oclair_ir::BinaryOp::{Add, And, Mul, Or, Sub};
use oclair_ir::Comparison::{Eq, Lt, Ne};
use oclair_ir::Scalar::{Bool, Float, Int, UInt};
use oclair_ir::{Rounding, sampler};
use smallvec::smallvec;

use super::Lowerer;
use super::image::ImageCall;
use crate::builtins::{self, Components};
use crate::scalar::Intrinsic;
use crate::ssa::{ImageQuery, ScalarBuilder, TypedValue};

/// What a sampler's bits say, as booleans.
#[derive(Clone, Copy)]
struct Modes {
    is_normalised: TypedValue,
    repeats: TypedValue,
    mirrors: TypedValue,
    /// Whether it brings every coordinate inside the image.
    stays_inside: TypedValue,
    /// Whether it defines what coordinates outside the image give.
    may_leave: TypedValue,
}

/// One of the two texels along an axis that a linear filter mixes.
#[derive(Clone, Copy)]
struct Tap {
    coordinate: TypedValue,
    is_inside: TypedValue,
    weight: TypedValue,
}

impl Lowerer<'_> {
    pub(super) fn read_without_sampler(&mut self, call: ImageCall, coordinates: &[TypedValue]) -> Components {
        let sampler = self.builder.bits(UInt, (sampler::ADDRESS_NONE | sampler::FILTER_NEAREST).into());
        self.sample(call, sampler, coordinates)
    }

    pub(super) fn sample(
        &mut self,
        call: ImageCall,
        sampler: TypedValue,
        coordinates: &[TypedValue],
    ) -> Components {
        let modes = self.modes(sampler);
        let layer = (call.axes > call.sides).then(|| self.layer(call, coordinates[call.sides]));
        let is_float = coordinates[0].ty == Float;
        let mut at = Components::from(&coordinates[..call.sides]);
        let mut positions = Components::new();
        for (axis, coordinate) in at.iter_mut().enumerate().filter(|_| is_float) {
            positions.push(self.unnormalise(call, modes, axis, *coordinate));
            *coordinate = self.round_to_int(positions[axis], Rounding::Down);
        }
        at.extend(layer);
        let is_inside = self.check_inside(call, &at, modes.may_leave, false);

        let nearest = |this: &mut Self| {
            let mut addressed = at.clone();
            (0..call.sides).for_each(|axis| addressed[axis] = this.address(call, modes, axis, at[axis]));
            let is_inside = this.scalar().binary(Or, modes.stays_inside, is_inside);
            this.texel_or_border(call, &addressed, is_inside)
        };
        // Only `read_imagef` and `read_imageh` with `float` coordinates are defined for a linear filter.
        if !is_float || call.component != Float {
            return nearest(self);
        }
        let is_linear = self.has_bits(sampler, sampler::FILTER_LINEAR);
        self.if_else(is_linear, call.site, |this| this.filter(call, modes, &positions, layer), nearest)
    }

    fn has_bits(&mut self, sampler: TypedValue, bits: u32) -> TypedValue {
        let masked = self.builder.with_constant(And, sampler, bits.into());
        self.builder.compare_with(Ne, masked, 0)
    }

    fn modes(&mut self, sampler: TypedValue) -> Modes {
        let addressing = self.builder.with_constant(And, sampler, sampler::ADDRESS_MASK.into());
        let [clamps, repeats, mirrors] =
            [sampler::ADDRESS_CLAMP_TO_EDGE, sampler::ADDRESS_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT]
                .map(|mode| self.builder.compare_with(Eq, addressing, mode.into()));
        let wraps = self.scalar().binary(Or, repeats, mirrors);
        Modes {
            is_normalised: self.has_bits(sampler, sampler::NORMALIZED_COORDS),
            repeats,
            mirrors,
            stays_inside: self.scalar().binary(Or, clamps, wraps),
            may_leave: self.has_bits(sampler, sampler::ADDRESS_MASK),
        }
    }

    fn round_to_int(&mut self, value: TypedValue, rounding: Rounding) -> TypedValue {
        builtins::convert(self.scalar(), value, Int, rounding, true)
    }

    fn side(&mut self, call: ImageCall, axis: usize) -> TypedValue {
        self.image_query(call, ImageQuery::Size(axis as u8)).retype(Int)
    }

    fn clamp_to_edge(&mut self, call: ImageCall, axis: usize, coordinate: TypedValue) -> TypedValue {
        let (size, zero) = (self.side(call, axis), self.builder.bits(Int, 0));
        let last = self.builder.with_constant(Sub, size, 1);
        let raised = self.scalar().max(coordinate, zero);
        self.scalar().min(raised, last)
    }

    fn layer(&mut self, call: ImageCall, coordinate: TypedValue) -> TypedValue {
        let layer = self.round_to_int(coordinate, Rounding::Even);
        self.clamp_to_edge(call, call.sides, layer)
    }

    /// A coordinate in texels.
    fn unnormalise(&mut self, call: ImageCall, modes: Modes, axis: usize, s: TypedValue) -> TypedValue {
        let repeated = self.builder.call(Intrinsic::FractionalPart, &[s], Float);
        let mirrored = self.builder.call(Intrinsic::MirrorCoordinate, &[s], Float);
        let wrapped = self.scalar().select(modes.mirrors, mirrored, s);
        let wrapped = self.scalar().select(modes.repeats, repeated, wrapped);
        let size = self.side(call, axis);
        let size = builtins::convert(self.scalar(), size, Float, Rounding::Even, false);
        let scaled = self.scalar().binary(Mul, wrapped, size);
        self.scalar().select(modes.is_normalised, scaled, s)
    }

    /// The texel that the sampler takes for a coordinate.
    fn address(&mut self, call: ImageCall, modes: Modes, axis: usize, coordinate: TypedValue) -> TypedValue {
        let size = self.side(call, axis);
        let wrapped = self.builder.call(Intrinsic::WrapCoordinate, &[coordinate, size], Int);
        let wrapped = self.scalar().select(modes.repeats, wrapped, coordinate);
        let clamped = self.clamp_to_edge(call, axis, wrapped);
        self.scalar().select(modes.stays_inside, clamped, coordinate)
    }

    fn taps(&mut self, call: ImageCall, modes: Modes, axis: usize, position: TypedValue) -> [Tap; 2] {
        let shifted = self.builder.call(Intrinsic::LessHalfTexel, &[position], Float);
        let fraction = self.builder.call(Intrinsic::FractionalPart, &[shifted], Float);
        let one = self.scalar().float(Float, 1.0);
        let low = self.round_to_int(shifted, Rounding::Down);
        let high = self.builder.with_constant(Add, low, 1);
        [(low, self.scalar().binary(Sub, one, fraction)), (high, fraction)].map(|(coordinate, weight)| {
            let is_inside = self.is_inside(call, axis, coordinate);
            let is_inside = self.scalar().binary(Or, modes.stays_inside, is_inside);
            Tap { coordinate: self.address(call, modes, axis, coordinate), is_inside, weight }
        })
    }

    /// A texel without weight is not read, so it cannot race, be uninitialised, or spoil the sum by being
    /// infinite.
    fn filter(
        &mut self,
        call: ImageCall,
        modes: Modes,
        positions: &[TypedValue],
        layer: Option<TypedValue>,
    ) -> Components {
        let taps: Vec<_> =
            (0..call.sides).map(|axis| self.taps(call, modes, axis, positions[axis])).collect();
        let zero = self.builder.bits(Float, 0);
        let mut sum: Components = smallvec![zero; 4];
        for corner in 0..1 << call.sides {
            let (mut at, mut is_inside) = (Components::new(), self.builder.bits(Bool, 1));
            let mut weight = self.scalar().float(Float, 1.0);
            for tap in taps.iter().enumerate().map(|(axis, pair)| pair[corner >> axis & 1]) {
                at.push(tap.coordinate);
                is_inside = self.scalar().binary(And, is_inside, tap.is_inside);
                weight = self.scalar().binary(Mul, weight, tap.weight);
            }
            at.extend(layer);
            let counts = self.scalar().compare(Lt, zero, weight);
            let is_read = self.scalar().binary(And, is_inside, counts);
            for (total, part) in sum.iter_mut().zip(self.texel_or_border(call, &at, is_read)) {
                let share = self.scalar().binary(Mul, weight, part);
                *total = self.scalar().binary(Add, share, *total);
            }
        }
        sum
    }
}
