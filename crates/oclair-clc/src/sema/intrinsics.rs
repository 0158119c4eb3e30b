//! The `__builtin_` functions that kernels written for clang use.

use oclair_ir::{BinaryOp, Scalar, eval};
use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use super::calls::Arguments;
use super::overflow::checked_operation;
use super::{AssignmentContext, Operator, PrefixOperator, TypeChecker};
use crate::builtins;
use crate::target::Dialect;
use crate::token::Location;
use crate::tree::{ExprId, ExprKind, Operation, Ty};

const PREFIX: &str = "__builtin_";

/// What C's suffixes say of a function's floating-point type.
const FLOAT_SUFFIXES: [(&str, Scalar); 3] =
    [("", Scalar::Double), ("f", Scalar::Float), ("f16", Scalar::Half)];

/// A function, by what follows `__builtin_` in its name.
#[derive(Clone, Copy)]
enum Intrinsic<'a> {
    Unsuffixed(Unsuffixed),
    Bits(BitIntrinsic, Scalar),
    /// Arithmetic that reports overflow, on operands of this type or of any.
    Checked(BinaryOp, Option<Scalar>),
    Infinity(Scalar),
    Nan(Scalar),
    /// An OpenCL function under its name in C.
    Math(&'a str, Scalar),
}

/// The functions whose names have no suffix for a type.
#[derive(Clone, Copy, PartialEq, EnumString)]
#[strum(serialize_all = "snake_case")]
enum Unsuffixed {
    #[strum(serialize = "expect", serialize = "expect_with_probability", serialize = "unpredictable")]
    Expect,
    #[strum(serialize = "assume", serialize = "prefetch")]
    Hint,
    AssumeAligned,
    #[strum(serialize = "unreachable", serialize = "trap")]
    Unreachable,
    ConstantP,
    #[strum(serialize = "memcpy", serialize = "memcpy_inline")]
    Memcpy,
    Memmove,
    Memset,
    Shufflevector,
    #[strum(
        serialize = "isnan",
        serialize = "isinf",
        serialize = "isfinite",
        serialize = "isnormal",
        serialize = "signbit"
    )]
    Classify,
    Abs,
    #[strum(serialize = "labs", serialize = "llabs")]
    LongAbs,
}

/// The functions on the bits of an integer.
#[derive(Clone, Copy, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum BitIntrinsic {
    Clz,
    Ctz,
    Popcount,
    Parity,
    Ffs,
    BitReverse,
    Bswap,
    RotateLeft,
    RotateRight,
}

impl<'a> Intrinsic<'a> {
    fn named(name: &'a str, dialect: &Dialect) -> Option<Self> {
        (name.parse().ok().map(Self::Unsuffixed))
            .or_else(|| BitIntrinsic::iter().find_map(|stem| Self::on_bits(stem, name)))
            .or_else(|| checked_operation(name).map(|(op, operand)| Self::Checked(op, operand)))
            .or_else(|| Self::on_floats(name, dialect))
    }

    fn on_bits(stem: BitIntrinsic, name: &str) -> Option<Self> {
        let scalar = match name.strip_prefix(<&str>::from(stem))? {
            "8" => Scalar::UChar,
            "s" | "16" => Scalar::UShort,
            "" | "32" => Scalar::UInt,
            "l" | "ll" | "64" => Scalar::ULong,
            _ => return None,
        };
        Some(Self::Bits(stem, scalar))
    }

    fn on_floats(name: &'a str, dialect: &Dialect) -> Option<Self> {
        FLOAT_SUFFIXES.into_iter().find_map(|(suffix, scalar)| match name.strip_suffix(suffix)? {
            "inf" | "huge_val" => Some(Self::Infinity(scalar)),
            "nan" => Some(Self::Nan(scalar)),
            stem => builtins::is_builtin(stem, dialect).then_some(Self::Math(stem, scalar)),
        })
    }
}

/// Whether `name` is one of these functions.
pub fn is_intrinsic(name: &str, dialect: &Dialect) -> bool {
    name.strip_prefix(PREFIX).and_then(|name| Intrinsic::named(name, dialect)).is_some()
}

impl TypeChecker<'_> {
    /// The call, if `name` is such a function.
    pub(super) fn intrinsic(&mut self, name: &str, values: &[ExprId], at: Location) -> Option<ExprId> {
        let name = name.strip_prefix(PREFIX)?;
        let intrinsic = Intrinsic::named(name, self.dialect)?;
        if self.any_in_error(values) {
            return Some(self.poison(at));
        }
        let mut float =
            |value, scalar| self.constant(eval::float_bits(scalar, value), Ty::scalar(scalar), at);
        let call = match (intrinsic, values) {
            (Intrinsic::Infinity(scalar), []) => Some(float(f64::INFINITY, scalar)),
            (Intrinsic::Nan(scalar), [_]) => Some(float(f64::NAN, scalar)),
            (Intrinsic::Unsuffixed(function), _) => self.unsuffixed_intrinsic(function, name, values, at),
            (Intrinsic::Bits(stem, scalar), _) => self.bit_intrinsic(stem, scalar, values, at),
            (Intrinsic::Checked(op, operand), &[a, b, result]) => {
                Some(self.checked_arithmetic(op, operand, [a, b, result], at))
            }
            (Intrinsic::Math(stem @ "ldexp", scalar), &[value, exponent]) => {
                let value = self.coerce(value, Ty::scalar(scalar), AssignmentContext::Passing);
                Some(self.call_builtin(stem, &[value, exponent], at))
            }
            (Intrinsic::Math(stem, scalar), _) => {
                Some(self.call_builtin_as(stem, values, Ty::scalar(scalar), Ty::scalar(scalar), at))
            }
            _ => None,
        };
        Some(
            call.unwrap_or_else(|| self.error(at, format!("wrong number of arguments for `{PREFIX}{name}`"))),
        )
    }

    fn unsuffixed_intrinsic(
        &mut self,
        function: Unsuffixed,
        name: &str,
        values: &[ExprId],
        at: Location,
    ) -> Option<ExprId> {
        Some(match (function, values) {
            (Unsuffixed::Expect, &[value, ..]) => self.coerce(value, Ty::LONG, AssignmentContext::Passing),
            (Unsuffixed::Hint, [_, ..]) => self.constant(0, Ty::VOID, at),
            (Unsuffixed::AssumeAligned, &[pointer, _, ..]) => pointer,
            (Unsuffixed::Unreachable, []) => self.push(ExprKind::Unreachable, Ty::VOID, at),
            (Unsuffixed::ConstantP, &[value]) => {
                self.constant(self.unit.evaluate(value).is_some().into(), Ty::INT, at)
            }
            (Unsuffixed::Memcpy | Unsuffixed::Memmove | Unsuffixed::Memset, &[to, source, count]) => {
                self.mem_intrinsic(function, [to, source, count], at)
            }
            (Unsuffixed::Shufflevector, &[first, second, ref indices @ ..]) => {
                self.shuffle_vectors(first, second, indices, at)
            }
            (Unsuffixed::Classify, [_]) => self.call_builtin(name, values, at),
            (Unsuffixed::Abs, [_]) => self.call_builtin_as("abs", values, Ty::INT, Ty::INT, at),
            (Unsuffixed::LongAbs, [_]) => self.call_builtin_as("abs", values, Ty::LONG, Ty::LONG, at),
            _ => return None,
        })
    }

    /// Calls an OpenCL function with arguments of type `operand`.
    fn call_builtin_as(
        &mut self,
        name: &str,
        values: &[ExprId],
        operand: Ty,
        result: Ty,
        at: Location,
    ) -> ExprId {
        let convert = |&value: &ExprId| match self.unit.types.pointee(self.ty(value)) {
            Some(_) => value,
            None => self.coerce(value, operand, AssignmentContext::Passing),
        };
        let values: Arguments = values.iter().map(convert).collect();
        let call = self.call_builtin(name, &values, at);
        self.convert(call, result)
    }

    fn bit_intrinsic(
        &mut self,
        stem: BitIntrinsic,
        scalar: Scalar,
        values: &[ExprId],
        at: Location,
    ) -> Option<ExprId> {
        let ty = Ty::scalar(scalar);
        let value = self.coerce(*values.first()?, ty, AssignmentContext::Passing);
        Some(match (stem, &values[1..]) {
            (BitIntrinsic::Clz | BitIntrinsic::Ctz | BitIntrinsic::Popcount, []) => {
                self.count_bits(stem.into(), value, scalar, at)
            }
            (BitIntrinsic::Parity, []) => {
                let count = self.count_bits("popcount", value, scalar, at);
                self.with_constant(BinaryOp::And, count, 1)
            }
            (BitIntrinsic::Ffs, []) => self.evaluate_once(value, |this, value| {
                let zeros = this.count_bits("ctz", value, scalar, at);
                let (position, none) =
                    (this.with_constant(BinaryOp::Add, zeros, 1), this.constant(0, Ty::INT, at));
                this.conditional(value, Some(position), none, at)
            }),
            (BitIntrinsic::Bswap, []) => self.reverse(value, 8, scalar),
            (BitIntrinsic::BitReverse, []) => self.reverse(value, 1, scalar),
            (BitIntrinsic::RotateLeft, &[count]) => {
                self.call_builtin_as("rotate", &[value, count], ty, ty, at)
            }
            (BitIntrinsic::RotateRight, &[count]) => {
                let count = self.prefix(PrefixOperator::Minus, count, at);
                self.call_builtin_as("rotate", &[value, count], ty, ty, at)
            }
            _ => return None,
        })
    }

    /// Applies `op` to a value and to a constant of its type.
    fn with_constant(&mut self, op: BinaryOp, value: ExprId, bits: u64) -> ExprId {
        let (ty, at) = (self.ty(value), self.at(value));
        let constant = self.constant(bits, ty, at);
        self.apply(Operation::Binary(op), &[value, constant], ty, at)
    }

    /// Reverses the groups of `group` bits, by swapping neighbours and then ever larger ones.
    fn reverse(&mut self, value: ExprId, group: u32, scalar: Scalar) -> ExprId {
        if group >= scalar.bits() {
            return value;
        }
        let lower_groups = (u64::MAX >> (64 - scalar.bits())) / ((1 << group) + 1);
        let swapped = self.evaluate_once(value, |this, value| {
            let low = this.with_constant(BinaryOp::And, value, lower_groups);
            let high = this.with_constant(BinaryOp::Shr, value, group.into());
            let halves = [
                this.with_constant(BinaryOp::Shl, low, group.into()),
                this.with_constant(BinaryOp::And, high, lower_groups),
            ];
            this.apply(Operation::Binary(BinaryOp::Or), &halves, this.ty(value), this.at(value))
        });
        self.reverse(swapped, 2 * group, scalar)
    }

    fn count_bits(&mut self, name: &str, value: ExprId, scalar: Scalar, at: Location) -> ExprId {
        let ty = Ty::scalar(scalar);
        if let Some(bits) = self.literal_bits(value) {
            let count = match name {
                "clz" => bits.leading_zeros() - (64 - scalar.bits()),
                "ctz" => bits.trailing_zeros().min(scalar.bits()),
                _ => bits.count_ones(),
            };
            return self.constant(count.into(), Ty::INT, at);
        }
        if name != "ctz" {
            return self.call_builtin_as(name, &[value], ty, Ty::INT, at);
        }
        // OpenCL C 1.2 has no `ctz`, so count the bits of `~x & (x - 1)`.
        self.evaluate_once(value, |this, value| {
            let below = this.with_constant(BinaryOp::Sub, value, 1);
            let clear = this.prefix(PrefixOperator::Complement, value, at);
            let trailing = this.binary(Operator::Arithmetic(BinaryOp::And), clear, below, at);
            this.call_builtin_as("popcount", &[trailing], ty, Ty::INT, at)
        })
    }

    fn mem_intrinsic(
        &mut self,
        function: Unsuffixed,
        [to, source, count]: [ExprId; 3],
        at: Location,
    ) -> ExprId {
        let source = if function == Unsuffixed::Memset {
            self.coerce(source, Ty::scalar(Scalar::UChar), AssignmentContext::Passing)
        } else {
            source
        };
        let count = self.coerce(count, Ty::ULONG, AssignmentContext::Passing);
        let [target, from] = [to, source].map(|pointer| self.unit.types.pointee(self.ty(pointer)));
        let Some(target) = target.filter(|_| from.is_some() || function == Unsuffixed::Memset) else {
            return self.error(at, "this function needs a pointer here");
        };
        let ty = self.unit.types.pointer(Ty::VOID.in_space(target.space()));
        self.push(
            ExprKind::MemIntrinsic { to, source, count, may_overlap: function == Unsuffixed::Memmove },
            ty,
            at,
        )
    }

    fn shuffle_vectors(&mut self, first: ExprId, second: ExprId, indices: &[ExprId], at: Location) -> ExprId {
        let ty = self.ty(first);
        let is_valid = ty.is(self.ty(second)) && matches!(indices.len(), 2..=4 | 8 | 16);
        let Some((scalar, width)) = self.unit.types.as_vector(ty).filter(|_| is_valid) else {
            return self.error(
                at,
                "`__builtin_shufflevector` takes two vectors of one type, and 2, 3, 4, 8 or 16 indices",
            );
        };
        let pick = |this: &mut Self, vectors: [ExprId; 2], index: ExprId| match this
            .integer_constant(index, "the index")
        {
            Some(known) if (-1..i128::from(2 * width)).contains(&known) => {
                let known = known.max(0) as u8;
                let component = Operation::Swizzle([known % width].into_iter().collect());
                this.apply(component, &[vectors[usize::from(known / width)]], Ty::scalar(scalar), at)
            }
            Some(_) => this.error(this.at(index), "the index is outside both vectors"),
            None => this.poison(at),
        };
        let result = self.unit.types.numeric(scalar, indices.len() as u8);
        self.evaluate_once(first, |this, first| {
            this.evaluate_once(second, |this, second| {
                let parts: Arguments =
                    indices.iter().map(|&index| pick(this, [first, second], index)).collect();
                this.apply(Operation::Compose, &parts, result, at)
            })
        })
    }

    /// `__builtin_astype`.
    pub fn as_type(&mut self, expr: ExprId, to: Ty, at: Location) -> ExprId {
        let value = self.value(expr);
        self.reinterpret(value, to, at)
    }

    /// `__builtin_convertvector`.
    pub fn convert_vector(&mut self, expr: ExprId, to: Ty, at: Location) -> ExprId {
        let value = self.value(expr);
        let from = self.ty(value);
        match [from, to].map(|ty| self.unit.types.as_vector(ty)) {
            [Some((_, a)), Some((_, b))] if a == b => self.convert(value, to),
            _ => self.type_error(
                &[from, to],
                at,
                format!("cannot convert {} to {}", self.show(from), self.show(to)),
            ),
        }
    }
}
