//! Unary, binary and assignment operators.

use oclair_ir::{AddressSpace, BinaryOp, Comparison, Scalar, UnaryOp};

use super::convert::{overlap, promoted};
use super::{AssignmentContext, TypeChecker};
use crate::token::Location;
use crate::tree::{Expr, ExprId, ExprKind, Operation, Ty, TypeKind};
use crate::warnings::Warning;

/// A binary operator that evaluates both sides.
#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Arithmetic(BinaryOp),
    Compare(Comparison),
}

/// `+`, `-`, `~` and `!` before an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixOperator {
    Plus,
    Minus,
    Complement,
    Not,
}

/// The scalar that the other converts to: floats outrank integers, then size decides, then being unsigned.
pub(super) fn higher_rank(a: Scalar, b: Scalar) -> Scalar {
    // The variants are declared in that order.
    a.max(b)
}

impl TypeChecker<'_> {
    pub fn prefix(&mut self, prefix: PrefixOperator, operand: ExprId, at: Location) -> ExprId {
        let value = self.value(operand);
        let ty = self.ty(value);
        let op = match (prefix, self.unit.types.kind(ty)) {
            (PrefixOperator::Not, TypeKind::Numeric(_, 1) | TypeKind::Pointer(_)) => {
                let truth = self.nonzero(value);
                let opposite = self.apply(Operation::Unary(UnaryOp::Not), &[truth], Ty::BOOL, at);
                return self.truth_value(opposite, ty);
            }
            (PrefixOperator::Not, TypeKind::Numeric(..)) => {
                let zero = self.constant(0, ty, at);
                let truths = self.compare(Comparison::Eq, value, zero, at);
                return self.truth_value(truths, ty);
            }
            (PrefixOperator::Plus, TypeKind::Numeric(..)) => return self.promote(value),
            (PrefixOperator::Minus, TypeKind::Numeric(..)) => UnaryOp::Neg,
            (PrefixOperator::Complement, TypeKind::Numeric(scalar, _)) if !scalar.is_float() => UnaryOp::Not,
            _ => return self.type_error(&[ty], at, format!("invalid operand of type {}", self.show(ty))),
        };
        let value = self.promote(value);
        self.apply(Operation::Unary(op), &[value], self.ty(value), at)
    }

    /// What a test of `operand` values gives: an `int` 0 or 1, or for a vector 0 or -1 in each component.
    fn truth_value(&mut self, truths: ExprId, operand: Ty) -> ExprId {
        let Some((scalar, width)) = self.unit.types.as_vector(operand) else {
            return self.convert(truths, Ty::INT);
        };
        let ty = self.unit.types.numeric(scalar.to_signed(), width);
        let ones = self.convert(truths, ty);
        self.apply(Operation::Unary(UnaryOp::Neg), &[ones], ty, self.at(truths))
    }

    fn invalid_operands(&mut self, left: ExprId, right: ExprId, why: &str, at: Location) -> ExprId {
        let (left, right) = (self.ty(left), self.ty(right));
        self.type_error(
            &[left, right],
            at,
            format!("invalid operands {} and {}{why}", self.show(left), self.show(right)),
        )
    }

    /// Brings two numbers to one type, by C's usual conversions or OpenCL's rule for vectors.
    pub(super) fn usual_arithmetic_conversions(
        &mut self,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> Result<[ExprId; 2], ExprId> {
        let (a, b) = (self.ty(left), self.ty(right));
        let common = match self.unit.types.as_numeric(a).zip(self.unit.types.as_numeric(b)) {
            Some(((a, 1), (b, 1))) => Ok(Ty::scalar(higher_rank(promoted(a), promoted(b)))),
            Some(_) if a.is(b) => Ok(a),
            Some(((element, _), (scalar, 1))) if higher_rank(element, scalar) == element => Ok(a),
            Some(((scalar, 1), (element, _))) if higher_rank(element, scalar) == element => Ok(b),
            Some(((_, 2..), (_, 2..))) => Err(": vectors never convert implicitly"),
            Some(_) => Err(": the scalar has a greater rank than the vector's components"),
            None => Err(""),
        };
        match common {
            Ok(ty) => Ok([left, right].map(|operand| self.convert(operand, ty))),
            Err(why) => Err(self.invalid_operands(left, right, why, at)),
        }
    }

    pub fn binary(&mut self, operator: Operator, left: ExprId, right: ExprId, at: Location) -> ExprId {
        let (left, right) = (self.value(left), self.value(right));
        let result = match operator {
            Operator::Arithmetic(op) => self.arithmetic(op, left, right, at),
            Operator::Compare(comparison) => self.comparison(comparison, left, right, at),
        };
        result.unwrap_or_else(|error| error)
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> Result<ExprId, ExprId> {
        use BinaryOp::*;
        let [a, b] = [left, right].map(|operand| self.unit.types.kind(self.ty(operand)));
        let is_integer = |kind| matches!(kind, TypeKind::Numeric(scalar, _) if !Scalar::is_float(scalar));
        let operands = match (op, a, b) {
            (Add | Sub, TypeKind::Pointer(_), TypeKind::Numeric(_, 1)) if is_integer(b) => {
                return Ok(self.offset(left, right, op == Sub, at));
            }
            (Add, TypeKind::Numeric(_, 1), TypeKind::Pointer(_)) if is_integer(a) => {
                return Ok(self.offset(right, left, false, at));
            }
            (Sub, TypeKind::Pointer(a), TypeKind::Pointer(b))
                if self.unit.types.compatible(a, b) && overlap(a, b) =>
            {
                return self.difference(left, right, a, at);
            }
            (Rem | And | Or | Xor | Shl | Shr, ..) if !is_integer(a) || !is_integer(b) => {
                return Err(self.invalid_operands(left, right, "", at));
            }
            (Shl | Shr, TypeKind::Numeric(_, width), TypeKind::Numeric(_, counts)) => {
                if counts != 1 && counts != width {
                    return Err(self.invalid_operands(left, right, ": the numbers of components differ", at));
                }
                let left = self.promote(left);
                [left, self.convert(right, self.ty(left))]
            }
            _ => self.usual_arithmetic_conversions(left, right, at)?,
        };
        let is_scalar_integer = self.unit.types.as_integer(self.ty(operands[1])).is_some();
        if matches!(op, Div | Rem) && is_scalar_integer && self.literal_bits(operands[1]) == Some(0) {
            self.warn_if_reached(Warning::DivisionByZero, at, "division by zero is undefined");
        }
        Ok(self.apply(Operation::Binary(op), &operands, self.ty(operands[0]), at))
    }

    /// The size by which a pointer steps. `void` counts as a byte.
    fn stride(&mut self, pointee: Ty, at: Location) -> i64 {
        if !pointee.is(Ty::VOID) && !self.unit.types.is_complete(pointee) {
            self.diagnostics
                .error(at, format!("arithmetic on a pointer to the incomplete type {}", self.show(pointee)));
        }
        self.unit.types.size(pointee) as i64
    }

    pub(super) fn offset(&mut self, pointer: ExprId, index: ExprId, backwards: bool, at: Location) -> ExprId {
        let ty = self.ty(pointer);
        let stride = self.stride(self.unit.types.pointee(ty).unwrap_or(Ty::ERROR), at);
        let index = self.promote(index);
        self.apply(Operation::Offset(if backwards { -stride } else { stride }), &[pointer, index], ty, at)
    }

    fn difference(
        &mut self,
        left: ExprId,
        right: ExprId,
        pointee: Ty,
        at: Location,
    ) -> Result<ExprId, ExprId> {
        let [left, right] = [left, right].map(|pointer| self.convert(pointer, Ty::LONG));
        let bytes = self.arithmetic(BinaryOp::Sub, left, right, at)?;
        let stride = self.stride(pointee, at).max(1);
        let stride = self.constant(stride as u64, Ty::LONG, at);
        self.arithmetic(BinaryOp::Div, bytes, stride, at)
    }

    fn comparison(
        &mut self,
        comparison: Comparison,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> Result<ExprId, ExprId> {
        let [left, right] = match [left, right].map(|operand| self.unit.types.pointee(self.ty(operand))) {
            [None, None] => self.usual_arithmetic_conversions(left, right, at)?,
            _ => self.pointer_conversions(left, right, at)?,
        };
        let truths = self.compare(comparison, left, right, at);
        Ok(self.truth_value(truths, self.ty(left)))
    }

    /// Brings two operands, at least one of them a pointer, to the pointer type that can hold both.
    pub(super) fn pointer_conversions(
        &mut self,
        left: ExprId,
        right: ExprId,
        at: Location,
    ) -> Result<[ExprId; 2], ExprId> {
        let (types, a, b) = (&self.unit.types, self.ty(left), self.ty(right));
        let (common, is_doubtful) = match (types.pointee(a), types.pointee(b)) {
            (Some(_), _) if self.is_null(right) => (a, false),
            (_, Some(_)) if self.is_null(left) => (b, false),
            (Some(_), None) if types.as_integer(b).is_some() => (a, true),
            (None, Some(_)) if types.as_integer(a).is_some() => (b, true),
            (Some(a), Some(b)) if overlap(a, b) => {
                let agree = types.compatible(a, b);
                let space = if a.space == b.space { a.space() } else { AddressSpace::Generic };
                let pointee = if agree { a } else { Ty::VOID.with(a.qualifiers) }.with(b.qualifiers);
                (
                    self.unit.types.pointer(pointee.in_space(space)),
                    !agree && !a.is(Ty::VOID) && !b.is(Ty::VOID),
                )
            }
            (Some(_), Some(_)) => {
                return Err(self.invalid_operands(left, right, ": their address spaces differ", at));
            }
            _ => return Err(self.invalid_operands(left, right, "", at)),
        };
        if is_doubtful {
            let are_pointers = [a, b].iter().all(|&ty| self.unit.types.pointee(ty).is_some());
            let kind = if are_pointers {
                Warning::CompareDistinctPointerTypes
            } else {
                Warning::PointerIntegerCompare
            };
            self.diagnostics.warning(
                kind,
                at,
                format!("mismatched operands {} and {}", self.show(a), self.show(b)),
            );
        }
        Ok([left, right].map(|operand| self.convert(operand, common)))
    }

    /// A chain of `&&` if `needs_all`, and else of `||`.
    pub fn logical(&mut self, needs_all: bool, operands: &[ExprId], at: Location) -> ExprId {
        let first_vector =
            operands.iter().position(|&operand| self.unit.types.as_vector(self.ty(operand)).is_some());
        let (scalars, rest) = operands.split_at(first_vector.unwrap_or(operands.len()).max(1));
        let first =
            if let [only] = scalars { self.value(*only) } else { self.short_circuit(needs_all, scalars, at) };
        let op = if needs_all { BinaryOp::And } else { BinaryOp::Or };
        rest.iter().fold(first, |left, &right| {
            let right = self.value(right);
            self.usual_arithmetic_conversions(left, right, at).map_or_else(
                |error| error,
                |both| {
                    let truths = both.map(|operand| self.nonzero(operand));
                    let combined = self.apply(Operation::Binary(op), &truths, self.ty(truths[0]), at);
                    self.truth_value(combined, self.ty(both[0]))
                },
            )
        })
    }

    fn short_circuit(&mut self, needs_all: bool, operands: &[ExprId], at: Location) -> ExprId {
        let mut tests: Vec<_> = operands.iter().map(|&operand| self.condition(operand)).collect();
        if tests.iter().any(|&test| self.ty(test).is_error()) {
            return self.poison(at);
        }
        let neutral = u64::from(needs_all);
        tests.retain(|&test| self.literal_bits(test) != Some(neutral));
        let truth = match tests[..] {
            [] => self.constant(neutral, Ty::BOOL, at),
            [first, ..] if tests.len() == 1 || self.literal_bits(first).is_some() => first,
            _ => {
                let tests = self.unit.list(&tests);
                self.push(
                    if needs_all { ExprKind::LogicalAnd(tests) } else { ExprKind::LogicalOr(tests) },
                    Ty::BOOL,
                    at,
                )
            }
        };
        self.convert(truth, Ty::INT)
    }

    /// The comma operator.
    pub fn sequence(&mut self, items: &[ExprId], at: Location) -> ExprId {
        let values: Vec<_> = items.iter().map(|&item| self.value(item)).collect();
        let ty = values.last().map_or(Ty::VOID, |&last| self.ty(last));
        let values = self.unit.list(&values);
        self.push(ExprKind::Sequence(values), ty, at)
    }

    /// Why `target` cannot be written.
    fn why_not_assignable(&self, target: ExprId) -> Option<String> {
        let Expr { kind, ty, .. } = self.unit[target];
        let types = &self.unit.types;
        Some(match (kind, types.kind(ty)) {
            _ if !self.is_lvalue(target) => "this expression is not assignable".into(),
            (_, TypeKind::Atomic(_)) => "an atomic object is written only by the atomic functions".into(),
            (_, TypeKind::Array(..) | TypeKind::Image(..) | TypeKind::Sampler) => {
                format!("{} is not assignable", self.show(ty))
            }
            _ if ty.is_read_only() => format!("cannot assign to the read-only type {}", self.show(ty)),
            _ if !types.is_complete(ty) => format!("cannot assign to the incomplete type {}", self.show(ty)),
            (_, TypeKind::Record(id)) if types.record(id).has_const_member => {
                format!("{} has a const member", self.show(ty))
            }
            (ExprKind::Components(_, chosen), _) if chosen.has_repeats() => {
                "a swizzle that repeats a component is not assignable".into()
            }
            _ if self.is_forbidden_half(ty) => {
                "storing a `half` needs `cl_khr_fp16`; use `vstore_half`".into()
            }
            _ => return None,
        })
    }

    pub(super) fn check_writable(&mut self, target: ExprId) -> Result<Ty, ExprId> {
        let ty = self.ty(target);
        match self.why_not_assignable(target) {
            Some(message) => Err(self.type_error(&[ty], self.at(target), message)),
            None => Ok(ty.unqualified()),
        }
    }

    /// `=`, or with an operator `+=` and the like.
    pub fn assign(&mut self, op: Option<BinaryOp>, target: ExprId, value: ExprId, at: Location) -> ExprId {
        let Some(op) = op else {
            return self.check_writable(target).map_or_else(
                |error| error,
                |ty| {
                    let value = self.coerce(value, ty, AssignmentContext::Assigning);
                    self.push(ExprKind::Assign { target, value }, ty, at)
                },
            );
        };
        // The right side goes first, so that a call in it cannot come between the read and the write.
        let value = self.value(value);
        self.evaluate_once(value, |this, value| this.update(op, target, value, false, at))
    }

    /// `++` or `--`.
    pub fn step(&mut self, op: BinaryOp, target: ExprId, is_postfix: bool, at: Location) -> ExprId {
        let ty = self.ty(target);
        let one = match self.unit.types.as_vector(ty) {
            Some((scalar, _)) if scalar.is_float() => {
                return self.error(at, format!("cannot increment or decrement {}", self.show(ty)));
            }
            Some(_) => self.constant(1, ty.unqualified(), at),
            None => self.constant(1, Ty::INT, at),
        };
        self.update(op, target, one, is_postfix, at)
    }

    fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        operand: ExprId,
        is_postfix: bool,
        at: Location,
    ) -> ExprId {
        let ty = match self.check_writable(target) {
            Ok(ty) => ty,
            Err(error) => return error,
        };
        let old = self.push(ExprKind::Placeholder, ty, self.at(target));
        let result = self.binary(Operator::Arithmetic(op), old, operand, at);
        let new = self.coerce(result, ty, AssignmentContext::Assigning);
        self.push(ExprKind::Update { target, old, new, is_postfix }, ty, at)
    }
}
