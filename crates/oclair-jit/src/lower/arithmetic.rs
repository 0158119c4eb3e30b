//! Pure functions of values. Those of uniform and affine values are computed once for all the lanes.

use oclair_mir::scalar::{Intrinsic, ScalarFunction};
use oclair_mir::ssa::{NodeId, Primitive, ValueKind};
use smallvec::SmallVec;

use super::Lowerer;
use super::value::{Affine, Value};
use crate::lir::{Operand, Operands, Pair};

/// For a floating-point number that is a power of two, and not near the ends of the range.
fn exact_reciprocal(kind: ValueKind, bits: u64) -> Option<u64> {
    let (divisor, reciprocal) = match kind {
        ValueKind::Bits64 => (f64::from_bits(bits), f64::from_bits(bits).recip().to_bits()),
        _ => (f32::from_bits(bits as u32).into(), f32::from_bits(bits as u32).recip().to_bits().into()),
    };
    let is_power_of_two = divisor.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
    (is_power_of_two && (1e-30..1e30).contains(&divisor.abs())).then_some(reciprocal)
}

impl Lowerer<'_> {
    /// Like [`Self::apply`], with what the analyses know of a node.
    pub(super) fn apply_at(&mut self, node: NodeId, function: ScalarFunction, operands: &[Value]) -> Value {
        match (function, self.plan.stride(node)) {
            // The active lanes are small and not negative, but the first lane may lie before them.
            (
                ScalarFunction::Primitive(Primitive::SignExtend | Primitive::ZeroExtend, kind),
                Some(stride @ 1..),
            ) => {
                let first = self.scalar(operands[0]);
                Value::strided(
                    ValueKind::Bits64,
                    self.lir.apply(Primitive::SignExtend.at(kind), &[first]),
                    stride,
                )
            }
            (ScalarFunction::Intrinsic(Intrinsic::UintToFloat, kind), _)
                if self.plan.known_bits.is_non_negative(self.mir, self.mir[node].operands[0]) =>
            {
                self.apply(ScalarFunction::Intrinsic(Intrinsic::IntToFloat, kind), operands)
            }
            (ScalarFunction::Primitive(Primitive::FloatDiv, kind), _)
                if let Some(reciprocal) =
                    operands[1].as_constant().and_then(|it| exact_reciprocal(kind, it)) =>
            {
                self.with_scalar(Primitive::FloatMul, operands[0], reciprocal)
            }
            _ => self.apply(function, operands),
        }
    }

    pub(super) fn binary(&mut self, primitive: Primitive, a: Value, b: Value) -> Value {
        self.apply(primitive.at(a.kind), &[a, b])
    }

    pub(super) fn with_scalar(&mut self, primitive: Primitive, a: Value, b: impl Into<Operand>) -> Value {
        let b = b.into();
        match (primitive, b) {
            (Primitive::Add | Primitive::Sub | Primitive::Shl | Primitive::UnsignedShr, Operand::ZERO)
            | (Primitive::Mul, Operand::Immediate(1)) => a,
            (Primitive::Mul, Operand::Immediate(factor)) if factor.is_power_of_two() => {
                self.with_scalar(Primitive::Shl, a, u64::from(factor.ilog2()))
            }
            _ => self.binary(primitive, a, Value::scalar(a.kind, b)),
        }
    }

    /// Cuts a number down to 32 bits, or extends it with zeros to 64.
    pub(super) fn resize(&mut self, value: Value, kind: ValueKind) -> Value {
        let primitive = if kind == ValueKind::Bits64 { Primitive::ZeroExtend } else { Primitive::Truncate };
        if value.kind == kind { value } else { self.apply(primitive.at(value.kind), &[value]) }
    }

    pub(super) fn apply(&mut self, function: ScalarFunction, operands: &[Value]) -> Value {
        use Primitive::{And, Or, Xor};
        match (function, operands) {
            (ScalarFunction::Intrinsic(Intrinsic::Freeze | Intrinsic::FreezeBits, _), _) => {
                return operands[0];
            }
            (ScalarFunction::Primitive(logic @ (And | Or | Xor), ValueKind::Bool), &[a, b])
                if a.bits.is_some() || b.bits.is_some() =>
            {
                let (a, b) = (self.bits(a), self.bits(b));
                return Value::bits(self.lir.narrow(logic, a, b));
            }
            (ScalarFunction::Primitive(primitive, kind), _) => {
                if let Some(value) = self.apply_to_affine(primitive, kind, operands) {
                    return value;
                }
            }
            _ => {}
        }
        if operands.iter().all(|it| it.is_uniform) {
            return self.apply_to_uniform(function, operands);
        }
        let lanes: SmallVec<[_; 3]> = operands.iter().map(|&it| self.vectors(it)).collect();
        let result = self.make_pairs(|this, part| {
            let pairs: SmallVec<[Pair; 3]> = lanes.iter().map(|it| it[part]).collect();
            (this.target.compute)(&mut this.lir, function, &pairs)
        });
        Value::lanes(function.signature().result, result)
    }

    /// Floating-point numbers live in vectors, so logic on them is offered in that form too.
    fn apply_to_uniform(&mut self, function: ScalarFunction, operands: &[Value]) -> Value {
        use Primitive::{And, Or, Select, Xor};
        let kind = function.signature().result;
        let in_vector = |this: &mut Self| {
            let pairs: SmallVec<[Pair; 3]> = operands.iter().map(|&it| this.vectors(it)[0]).collect();
            Value::repeated(kind, (this.target.compute)(&mut this.lir, function, &pairs)[0])
        };
        if !(self.target.has_scalar_code)(function) {
            return in_vector(self);
        }
        let scalars: Operands = operands.iter().map(|&it| self.scalar(it)).collect();
        let value = Value::scalar(kind, self.lir.apply(function, &scalars));
        let data = match function {
            ScalarFunction::Primitive(And | Or | Xor, _) => operands,
            ScalarFunction::Primitive(Select, _) => &operands[1..],
            _ => &[],
        };
        let is_in_vectors = data.iter().any(|it| it.lanes.is_some())
            && data.iter().all(|it| it.lanes.is_some() || it.as_constant().is_some());
        if is_in_vectors { Value { lanes: in_vector(self).lanes, ..value } } else { value }
    }

    fn apply_to_affine(
        &mut self,
        primitive: Primitive,
        kind: ValueKind,
        operands: &[Value],
    ) -> Option<Value> {
        use Primitive::{Add, Mul, Shl, Sub, Truncate};
        let is_linear = match primitive {
            Add | Sub | Truncate => true,
            Mul | Shl => operands[1].as_constant().is_some(),
            _ => false,
        };
        if !is_linear || !operands.iter().all(|it| it.is_uniform || it.affine.is_some()) {
            return None;
        }
        let (a, b) = (self.as_affine(operands[0])?, self.as_affine(operands[operands.len() - 1])?);
        let function = primitive.at(kind);
        let root = |it: Affine| it.root.map_or(Operand::ZERO, Operand::Var);
        let (second_root, second_stride) = if matches!(primitive, Mul | Shl) {
            (b.constant.into(), b.constant)
        } else {
            (root(b), b.stride)
        };
        let root = self.lir.apply(function, &[root(a), second_root][..operands.len()]).var();
        if primitive != Sub && [a, b].iter().flat_map(|it| it.root).all(|it| self.naturals.contains(&it)) {
            self.naturals.extend(root);
        }
        let affine = Affine {
            root,
            constant: function.evaluate([a.constant, b.constant, 0]),
            stride: function.evaluate([a.stride, second_stride, 0]),
        };
        Some(Value::affine(function.signature().result, affine))
    }
}
