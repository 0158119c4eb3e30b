//! Values that enter and leave a fragment, which they do through their *homes*: the interpreter's registers.
//!
//! A home is read no later, and written no sooner, than the interpreter would. So it cannot hold another value then.

use oclair_mir::ssa::{self, Mir, NodeId, Primitive, ValueKind};

use super::Lowerer;
use super::value::{Affine, Value};
use crate::abi::{Address, LINE_BYTES, MASK_BYTES, Register, Width};
use crate::frame::header;
use crate::lir::{Class, Op, Operand, Packing, Pointer, Var};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, node: NodeId) -> Value {
        self.values.get(&node).copied().unwrap_or_else(|| {
            let value = self.read_home(node);
            self.note_sign(node, value);
            value
        })
    }

    pub(super) fn scalar_of(&mut self, node: NodeId) -> Operand {
        let value = self.value(node);
        self.scalar(value)
    }

    fn note_sign(&mut self, node: NodeId, value: Value) {
        if let Some(Affine { root: Some(root), constant: 0, .. }) = value.affine
            && self.plan.known_bits.is_non_negative(self.mir, node)
        {
            self.naturals.insert(root);
        }
    }

    fn read_home(&mut self, node: NodeId) -> Value {
        let (kernel, kind, source) = (self.plan.kernel, self.mir[node].kind, self.mir.unsplat(node));
        let is_invariant = self.mir[source].block == Mir::PROLOGUE;
        match (self.mir[source].op, kernel.home(if is_invariant { source } else { node })) {
            (ssa::Op::Constant(bits), _) => Value::scalar(kind, bits),
            (ssa::Op::Region(region), _) => Value::scalar(kind, u64::from(kernel.region_numbers[region])),
            (_, Register::Scalar(index)) if is_invariant => {
                Value::scalar(kind, self.lir.slot(Class::Scalar, Address::scalar(index)))
            }
            (_, Register::Scalar(index)) => {
                Value::scalar(kind, self.lir.read(Class::Scalar, Address::scalar(index)))
            }
            (_, Register::Splat(width, line)) => Value {
                lanes: Value::repeated(kind, self.lir.read(Class::Vector, Address::splat(line))).lanes,
                ..Value::scalar(kind, self.lir.load_invariant(width.bytes(), Address::splat(line)))
            },
            (_, Register::Mask(index)) => {
                let pointer = self.mask_pointer(index);
                let bits = self.lir.load_invariant(self.mask_bytes(), pointer);
                if self.plan.stride(node) != Some(0) {
                    return Value::bits(bits);
                }
                let holding = self.lir.narrow(Primitive::And, bits, self.entry_mask);
                Value::scalar(kind, self.lir.narrow(Primitive::NotEqual, holding, 0))
            }
            (_, Register::Lanes(width, line)) => {
                let address = Address::lanes(width, line);
                let lanes = self.make_lanes(width, |this, _, k| {
                    this.lir.read(Class::Vector, address.plus(k * this.vector_bytes()))
                });
                let Some(stride) = self.plan.stride(node) else { return Value::lanes(kind, lanes) };
                // Only the prologue is sure to have run for the first lane.
                let skipped = match is_invariant {
                    true => Operand::ZERO,
                    false => self.lir.pure(Class::Scalar, Op::TrailingZeros, &[self.entry_mask]).into(),
                };
                let lane = self.lir.narrow(Primitive::Add, Var::LANE, skipped);
                let own =
                    self.lir.load_invariant(width.bytes(), Pointer::element(address, lane, width.bytes()));
                let excess = self.lir.apply(Primitive::Mul.at(kind), &[skipped, stride.into()]);
                let first = self.lir.apply(Primitive::Sub.at(kind), &[own, excess]);
                Value { lanes: (stride != 0).then_some(lanes), ..Value::strided(kind, first, stride) }
            }
        }
    }

    /// The current vector's bits in a mask register.
    fn mask_pointer(&mut self, index: u32) -> Pointer {
        let (masks, byte) = (self.lir.slot(Class::Scalar, header!(masks)), self.mask_byte());
        Pointer::new(masks, byte, 1).plus(i64::from(index) * MASK_BYTES as i64)
    }

    pub(super) fn mask_byte(&mut self) -> Operand {
        self.lir.narrow(Primitive::UnsignedShr, Var::LANE, 3)
    }

    fn is_output(&self, node: NodeId) -> bool {
        self.plan.last_use[node] >= self.steps.end
    }

    pub(super) fn define(&mut self, node: NodeId, value: Value) {
        self.values.insert(node, value);
        self.note_sign(node, value);
        if !self.is_output(node) {
            return;
        }
        let home = self.plan.kernel.home(node);
        let around = self.plan.kernel.cfg.loops_around(self.mir[node].block).next();
        if matches!(home, Register::Lanes(..) | Register::Mask(_))
            && around.is_some_and(|id| self.plan.is_inner[id])
        {
            self.deferred.push(node);
        } else {
            self.write_home(home, value, false);
        }
    }

    pub(super) fn live_out(&mut self, node: NodeId) {
        let (kind, new) = (self.mir[node].kind, self.value(self.mir[node].operands[0]));
        let kept = self.lane_variables(kind);
        let merged = self.merge(new, Value::lanes(kind, kept));
        self.copy_lanes(new.width(), kept, merged);
        let mut around = self.plan.kernel.cfg.loops_around(self.mir[node].block);
        let outlives_cycle = (around.find(|&id| !self.plan.is_inner[id]))
            .is_some_and(|id| self.plan.last_use[node] >= self.plan.steps_of(id).end);
        if outlives_cycle {
            // Its home has the lanes that left in the fragment's earlier runs.
            self.values.insert(node, Value::lanes(kind, kept));
            self.write_home(self.plan.kernel.home(node), new, true);
        } else {
            self.define(node, Value::lanes(kind, kept));
        }
    }

    /// A value in the form that [`Self::write_home`] takes, so that writing it reads no home.
    pub(super) fn ready_for(&mut self, home: Register, value: Value) -> Value {
        match home {
            Register::Scalar(_) | Register::Splat(..) => Value::scalar(value.kind, self.scalar(value)),
            Register::Mask(_) => Value::bits(self.bits(value)),
            Register::Lanes(..) => Value::lanes(value.kind, self.vectors(value)),
        }
    }

    /// Unless it is masked, it writes inactive lanes too.
    pub(super) fn write_home(&mut self, home: Register, value: Value, is_masked: bool) {
        match home {
            Register::Scalar(_) | Register::Splat(..) => {
                let scalar = self.scalar(value);
                if self.parts == 0 {
                    return self.write_uniform(home, scalar);
                }
                let output = self.uniform_output(home);
                self.lir.copy(output, scalar);
            }
            Register::Mask(index) => {
                let (pointer, mut bits) = (self.mask_pointer(index), self.bits(value));
                if is_masked {
                    let old = self.lir.load(self.mask_bytes(), pointer);
                    let differing = self.lir.narrow(Primitive::Xor, old, bits);
                    let changing = self.lir.narrow(Primitive::And, differing, self.mask);
                    bits = self.lir.narrow(Primitive::Xor, old, changing);
                }
                self.lir.store(self.mask_bytes(), pointer, bits);
            }
            Register::Lanes(width, line) => {
                let bytes = self.vector_bytes();
                let address = |k| Address::lanes(width, line).plus(k * bytes);
                let lanes = if is_masked {
                    let old = self.make_lanes(width, |this, _, k| {
                        this.lir.load_vector(Packing::Contiguous(4), address(k))
                    });
                    self.merge(value, Value::lanes(value.kind, old))
                } else {
                    self.vectors(value)
                };
                for (k, vector) in self.each_vector(width, lanes).enumerate() {
                    self.lir.effect(Op::Write(address(k)), &[vector.into()]);
                }
            }
        }
    }

    /// It starts with what the register holds, in case no vector assigns it.
    fn uniform_output(&mut self, home: Register) -> Var {
        if let Some(&(_, output)) = self.uniform_outputs.iter().rev().find(|it| it.0 == home) {
            return output;
        }
        let (output, (size, address)) = (
            self.lir.variable(Class::Scalar),
            match home {
                Register::Splat(width, line) => (width.bytes(), Address::splat(line)),
                Register::Scalar(index) | Register::Mask(index) | Register::Lanes(_, index) => {
                    (Width::of(ValueKind::Bits64).bytes(), Address::scalar(index))
                }
            },
        );
        let (indexing, operands) = self.lir.indexing(address.into());
        self.lir.at_start(Some(output), Op::Load(size as u8, indexing), &operands);
        self.uniform_outputs.push((home, output));
        output
    }

    fn write_uniform(&mut self, home: Register, scalar: Operand) {
        match home {
            Register::Splat(width, line) => {
                let vector = self.lir.broadcast(width, scalar);
                for at in (0..LINE_BYTES * width.words()).step_by(self.vector_bytes()) {
                    self.lir.effect(Op::Write(Address::splat(line).plus(at)), &[vector.into()]);
                }
            }
            Register::Scalar(index) => self.lir.effect(Op::Write(Address::scalar(index)), &[scalar]),
            Register::Mask(_) | Register::Lanes(..) => unreachable!("{home:?} is not uniform"),
        }
    }

    pub(super) fn write_deferred(&mut self) {
        for node in std::mem::take(&mut self.deferred) {
            let value = self.value(node);
            self.write_home(self.plan.kernel.home(node), value, false);
        }
    }

    pub(super) fn write_uniform_outputs(&mut self) {
        for (home, output) in std::mem::take(&mut self.uniform_outputs) {
            self.write_uniform(home, output.into());
        }
    }
}
