//! The forms in which a vector of lanes can have a value, and the ways from one to another.

use oclair_mir::ssa::{Primitive, ValueKind};

use super::Lowerer;
use crate::abi::Width;
use crate::frame::MAX_VECTOR_BYTES;
use crate::lir::{Class, Label, Op, Operand, Pair, Var};
use crate::plan::MAX_PARTS;

/// A pair of vectors for each part.
pub type Lanes = [Pair; MAX_PARTS];

/// Lane `k` has `root + constant + k * stride`, which wraps as the value's kind does.
#[derive(Clone, Copy, Debug)]
pub struct Affine {
    pub root: Option<Var>,
    pub constant: u64,
    pub stride: u64,
}

/// It has at least one form. Those that nothing uses become dead code.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub kind: ValueKind,
    /// Whether all the vector's lanes are equal, even inactive ones.
    pub is_uniform: bool,
    pub affine: Option<Affine>,
    pub lanes: Option<Lanes>,
    /// For a truth value: a bit for each lane.
    pub bits: Option<Operand>,
}

impl Value {
    pub fn affine(kind: ValueKind, Affine { root, constant, stride }: Affine) -> Value {
        let affine = Affine { root, constant: constant & kind.ones(), stride: stride & kind.ones() };
        Value { kind, is_uniform: affine.stride == 0, affine: Some(affine), lanes: None, bits: None }
    }

    /// `first` is for the first lane.
    pub fn strided(kind: ValueKind, first: impl Into<Operand>, stride: u64) -> Value {
        let first = first.into();
        Value::affine(kind, Affine { root: first.var(), constant: first.immediate().unwrap_or(0), stride })
    }

    pub fn scalar(kind: ValueKind, scalar: impl Into<Operand>) -> Value {
        Value::strided(kind, scalar, 0)
    }

    pub fn lanes(kind: ValueKind, lanes: Lanes) -> Value {
        Value { kind, is_uniform: false, affine: None, lanes: Some(lanes), bits: None }
    }

    /// From a vector whose lanes are all equal.
    pub fn repeated(kind: ValueKind, vector: Var) -> Value {
        Value { is_uniform: true, ..Value::lanes(kind, [[vector; 2]; MAX_PARTS]) }
    }

    pub fn bits(bits: Operand) -> Value {
        Value { kind: ValueKind::Bool, is_uniform: false, affine: None, lanes: None, bits: Some(bits) }
    }

    pub fn width(&self) -> Width {
        Width::of(self.kind)
    }

    pub fn as_constant(&self) -> Option<u64> {
        self.affine.filter(|it| it.root.is_none() && it.stride == 0).map(|it| it.constant)
    }
}

impl Lowerer<'_> {
    /// Makes each of a value's vectors from its part, and its position among all of them.
    pub(super) fn make_lanes(
        &mut self,
        width: Width,
        mut make: impl FnMut(&mut Self, usize, usize) -> Var,
    ) -> Lanes {
        self.make_pairs(|this, part| {
            let first = make(this, part, part * width.words());
            [first, if width == Width::Wide { make(this, part, 2 * part + 1) } else { first }]
        })
    }

    pub(super) fn make_pairs(&mut self, mut make: impl FnMut(&mut Self, usize) -> Pair) -> Lanes {
        let mut lanes = [make(self, 0); MAX_PARTS];
        (1..self.parts).for_each(|part| lanes[part] = make(self, part));
        lanes
    }

    /// A value's vectors, in the order of their lanes.
    pub(super) fn each_vector(&self, width: Width, lanes: Lanes) -> impl Iterator<Item = Var> + use<> {
        lanes.into_iter().take(self.parts).flat_map(move |pair| pair.into_iter().take(width.words()))
    }

    pub(super) fn lane_variables(&mut self, kind: ValueKind) -> Lanes {
        let class = if kind == ValueKind::Bool { self.target.truth_class() } else { Class::Vector };
        self.make_lanes(Width::of(kind), |this, _, _| this.lir.variable(class))
    }

    pub(super) fn copy_lanes(&mut self, width: Width, to: Lanes, from: Lanes) {
        self.each_vector(width, to)
            .zip(self.each_vector(width, from))
            .for_each(|(to, from)| self.lir.copy(to, from));
    }

    /// The value in the first lane. It must be affine or uniform.
    pub(super) fn scalar(&mut self, value: Value) -> Operand {
        match (value.affine, value.lanes) {
            (Some(Affine { root: None, constant, .. }), _) => constant.into(),
            (Some(Affine { root: Some(root), constant, .. }), _) => {
                self.lir.apply(Primitive::Add.at(value.kind), &[root.into(), constant.into()])
            }
            (None, Some([[vector, _], ..])) if value.kind == ValueKind::Bool => {
                let bits = self.lir.pure(Class::Scalar, Op::SignBits, &[vector.into()]);
                self.lir.narrow(Primitive::And, bits, 1)
            }
            (None, Some([[vector, _], ..])) => {
                self.lir.pure(Class::Scalar, Op::FirstLane(value.width()), &[vector.into()]).into()
            }
            (None, None) => unreachable!("a mask is not uniform"),
        }
    }

    pub(super) fn as_affine(&mut self, value: Value) -> Option<Affine> {
        value
            .affine
            .or_else(|| value.is_uniform.then(|| Value::scalar(value.kind, self.scalar(value)).affine)?)
    }

    pub(super) fn vectors(&mut self, value: Value) -> Lanes {
        if let Some(lanes) = value.lanes {
            return lanes;
        }
        let width = value.width();
        let Some(Affine { root, constant, stride }) = value.affine else {
            return self.truths(value.bits.unwrap_or(Operand::ZERO), Width::Narrow);
        };
        if stride == 0 {
            let mut scalar = self.scalar(value);
            if value.kind == ValueKind::Bool {
                scalar = self.lir.narrow(Primitive::Sub, 0, scalar);
                if self.target.truth_class() == Class::Mask {
                    return [[self.lir.pure(Class::Mask, Op::MaskFromBits, &[scalar]); 2]; MAX_PARTS];
                }
            }
            return [[self.lir.broadcast(width, scalar); 2]; MAX_PARTS];
        }
        let steps = self.make_lanes(width, |this, _, k| {
            let first = this.first_lane(width, k);
            let lane = |lane: usize| constant.wrapping_add(stride.wrapping_mul((first + lane) as u64));
            this.lir.constant(match width {
                Width::Narrow => std::array::from_fn(|it| lane(it) as u32),
                Width::Wide => bytemuck::cast::<[u64; MAX_VECTOR_BYTES / 8], _>(std::array::from_fn(lane)),
            })
        });
        let Some(root) = root else { return steps };
        let root = [self.lir.broadcast(width, root); 2];
        self.make_pairs(|this, part| {
            (this.target.compute)(&mut this.lir, Primitive::Add.at(value.kind), &[root, steps[part]])
        })
    }

    /// Where the `k`th vector of a value starts.
    pub(super) fn first_lane(&self, width: Width, k: usize) -> usize {
        k * self.target.vector_lanes / width.words()
    }

    /// Makes a bit for each lane into the truth values for each vector of a width.
    pub(super) fn truths(&mut self, bits: Operand, width: Width) -> Lanes {
        if self.target.truth_class() == Class::Mask {
            return self.make_lanes(width, |this, _, k| {
                let own = this.lir.narrow(Primitive::UnsignedShr, bits, this.first_lane(width, k) as u64);
                this.lir.pure(Class::Mask, Op::MaskFromBits, &[own])
            });
        }
        // Each lane's bit is shifted up to its sign, which is that of its last word.
        let bits = [self.lir.broadcast(Width::Narrow, bits); 2];
        self.make_lanes(width, |this, _, k| {
            let first = this.first_lane(width, k);
            let counts =
                std::array::from_fn(|word| 31usize.saturating_sub(first + word / width.words()) as u32);
            let counts = [this.lir.constant(counts); 2];
            (this.target.compute)(&mut this.lir, Primitive::Shl.at(ValueKind::Bits32), &[bits, counts])[0]
        })
    }

    /// A bit for each lane in which a truth value holds. There may be others above the vector's.
    pub(super) fn bits(&mut self, value: Value) -> Operand {
        if let Some(bits) = value.bits {
            return bits;
        }
        if value.is_uniform {
            let scalar = self.scalar(value);
            return self.lir.narrow(Primitive::Sub, 0, scalar);
        }
        let lanes = self.vectors(value);
        (0..self.parts).fold(Operand::ZERO, |bits, part| {
            let own = self.lir.pure(Class::Scalar, Op::SignBits, &[lanes[part][0].into()]);
            let raised = self.lir.narrow(Primitive::Shl, own, self.first_lane(Width::Narrow, part) as u64);
            self.lir.narrow(Primitive::Or, bits, raised)
        })
    }

    /// The active lanes in which a truth value holds.
    pub(super) fn where_true(&mut self, value: Value) -> Operand {
        let bits = self.bits(value);
        self.lir.narrow(Primitive::And, bits, self.mask)
    }

    /// Jumps if a truth value holds in any active lane.
    pub(super) fn branch_if_any(&mut self, value: Value, target: Label) {
        let condition = if value.is_uniform { self.scalar(value) } else { self.where_true(value) };
        self.lir.branch(condition, true, target);
    }

    /// `new` in the active lanes, and `old` in the others.
    pub(super) fn merge(&mut self, new: Value, old: Value) -> Lanes {
        let merged = self.apply(Primitive::Select.at(new.kind), &[Value::bits(self.mask), new, old]);
        self.vectors(merged)
    }
}
