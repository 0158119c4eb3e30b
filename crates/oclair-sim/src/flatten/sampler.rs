//! Addressing and filtering, by the formulas of the specification. What depends on the sampler folds away
//! when that is a constant.

use oclair_ir::BinaryOp::{Add, And, Mul, Or, Sub};
use oclair_ir::Comparison::{Eq, Lt, Ne};
use oclair_ir::Scalar::{Bool, Float, Int, UInt};
use oclair_ir::{Rounding, sampler};
use smallvec::smallvec;

use super::Flattener;
use super::image::ImageCall;
use crate::builtins::{self, Components};
use crate::graph::{Emit, ImageFact, Number};

/// What a sampler's bits say, as truth values.
#[derive(Clone, Copy)]
struct Modes {
    is_normalised: Number,
    repeats: Number,
    mirrors: Number,
    /// Whether it brings every coordinate inside the image.
    stays_inside: Number,
    /// Whether it defines what coordinates outside the image give.
    may_leave: Number,
}

/// One of the two texels along an axis that a linear filter mixes.
#[derive(Clone, Copy)]
struct Tap {
    coordinate: Number,
    is_inside: Number,
    weight: Number,
}

impl Flattener<'_> {
    pub(super) fn read_without_sampler(&mut self, call: ImageCall, coordinates: &[Number]) -> Components {
        let sampler = self.build.bits(UInt, (sampler::ADDRESS_NONE | sampler::FILTER_NEAREST).into());
        self.sample(call, sampler, coordinates)
    }

    pub(super) fn sample(&mut self, call: ImageCall, sampler: Number, coordinates: &[Number]) -> Components {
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
            let is_inside = this.emit().binary(Or, modes.stays_inside, is_inside);
            this.texel_or_border(call, &addressed, is_inside)
        };
        // Only `read_imagef` and `read_imageh` with `float` coordinates are defined for a linear filter.
        if !is_float || call.component != Float {
            return nearest(self);
        }
        let is_linear = self.has_bits(sampler, sampler::FILTER_LINEAR);
        self.either(is_linear, call.site, |this| this.filter(call, modes, &positions, layer), nearest)
    }

    fn has_bits(&mut self, sampler: Number, bits: u32) -> Number {
        let masked = self.build.with_constant(And, sampler, bits.into());
        self.build.compare_with(Ne, masked, 0)
    }

    fn modes(&mut self, sampler: Number) -> Modes {
        let addressing = self.build.with_constant(And, sampler, sampler::ADDRESS_MASK.into());
        let [clamps, repeats, mirrors] =
            [sampler::ADDRESS_CLAMP_TO_EDGE, sampler::ADDRESS_REPEAT, sampler::ADDRESS_MIRRORED_REPEAT]
                .map(|mode| self.build.compare_with(Eq, addressing, mode.into()));
        let wraps = self.emit().binary(Or, repeats, mirrors);
        Modes {
            is_normalised: self.has_bits(sampler, sampler::NORMALIZED_COORDS),
            repeats,
            mirrors,
            stays_inside: self.emit().binary(Or, clamps, wraps),
            may_leave: self.has_bits(sampler, sampler::ADDRESS_MASK),
        }
    }

    fn round_to_int(&mut self, value: Number, rounding: Rounding) -> Number {
        builtins::convert(self.emit(), value, Int, rounding, true)
    }

    fn side(&mut self, call: ImageCall, axis: usize) -> Number {
        self.fact(call, ImageFact::Size(axis as u8)).retype(Int)
    }

    fn clamp_to_edge(&mut self, call: ImageCall, axis: usize, coordinate: Number) -> Number {
        let (size, zero) = (self.side(call, axis), self.build.bits(Int, 0));
        let last = self.build.with_constant(Sub, size, 1);
        let raised = self.emit().max(coordinate, zero);
        self.emit().min(raised, last)
    }

    fn layer(&mut self, call: ImageCall, coordinate: Number) -> Number {
        let layer = self.round_to_int(coordinate, Rounding::Even);
        self.clamp_to_edge(call, call.sides, layer)
    }

    /// A coordinate in texels.
    fn unnormalise(&mut self, call: ImageCall, modes: Modes, axis: usize, s: Number) -> Number {
        let repeated = self.build.call(routine!(|s: f32| -> f32 { s - s.floor() }), &[s], Float);
        let mirror = routine!(|s: f32| -> f32 { (s - 2.0 * (0.5 * s).round_ties_even()).abs() });
        let mirrored = self.build.call(mirror, &[s], Float);
        let wrapped = self.emit().select(modes.mirrors, mirrored, s);
        let wrapped = self.emit().select(modes.repeats, repeated, wrapped);
        let size = self.side(call, axis);
        let size = builtins::convert(self.emit(), size, Float, Rounding::Even, false);
        let scaled = self.emit().binary(Mul, wrapped, size);
        self.emit().select(modes.is_normalised, scaled, s)
    }

    /// The texel that the sampler takes for a coordinate.
    fn address(&mut self, call: ImageCall, modes: Modes, axis: usize, coordinate: Number) -> Number {
        let wrap = routine!(|i: i32, size: i32| -> i32 {
            i.wrapping_add(if i < 0 { size } else { 0 }).wrapping_sub(if i >= size { size } else { 0 })
        });
        let size = self.side(call, axis);
        let wrapped = self.build.call(wrap, &[coordinate, size], Int);
        let wrapped = self.emit().select(modes.repeats, wrapped, coordinate);
        let clamped = self.clamp_to_edge(call, axis, wrapped);
        self.emit().select(modes.stays_inside, clamped, coordinate)
    }

    fn taps(&mut self, call: ImageCall, modes: Modes, axis: usize, position: Number) -> [Tap; 2] {
        // The bound is far outside any image, and keeps the weights finite and the coordinates from wrapping.
        let shift = routine!(|u: f32| -> f32 { if u.is_nan() { 0.0 } else { (u - 0.5).clamp(-1e9, 1e9) } });
        let shifted = self.build.call(shift, &[position], Float);
        let fraction = self.build.call(routine!(|u: f32| -> f32 { u - u.floor() }), &[shifted], Float);
        let one = self.emit().float(Float, 1.0);
        let low = self.round_to_int(shifted, Rounding::Down);
        let high = self.build.with_constant(Add, low, 1);
        [(low, self.emit().binary(Sub, one, fraction)), (high, fraction)].map(|(coordinate, weight)| {
            let is_inside = self.is_inside(call, axis, coordinate);
            let is_inside = self.emit().binary(Or, modes.stays_inside, is_inside);
            Tap { coordinate: self.address(call, modes, axis, coordinate), is_inside, weight }
        })
    }

    /// A texel without weight is not read, so it cannot race, be unset, or spoil the sum by being infinite.
    fn filter(
        &mut self,
        call: ImageCall,
        modes: Modes,
        positions: &[Number],
        layer: Option<Number>,
    ) -> Components {
        let taps: Vec<_> =
            (0..call.sides).map(|axis| self.taps(call, modes, axis, positions[axis])).collect();
        let zero = self.build.bits(Float, 0);
        let mut sum: Components = smallvec![zero; 4];
        for corner in 0..1 << call.sides {
            let (mut at, mut is_inside) = (Components::new(), self.build.bits(Bool, 1));
            let mut weight = self.emit().float(Float, 1.0);
            for tap in taps.iter().enumerate().map(|(axis, pair)| pair[corner >> axis & 1]) {
                at.push(tap.coordinate);
                is_inside = self.emit().binary(And, is_inside, tap.is_inside);
                weight = self.emit().binary(Mul, weight, tap.weight);
            }
            at.extend(layer);
            let counts = self.emit().compare(Lt, zero, weight);
            let is_read = self.emit().binary(And, is_inside, counts);
            for (total, part) in sum.iter_mut().zip(self.texel_or_border(call, &at, is_read)) {
                let share = self.emit().binary(Mul, weight, part);
                *total = self.emit().binary(Add, share, *total);
            }
        }
        sum
    }
}
