//! The `__builtin_` functions that kernels written for clang use.

use oclair_ir::{BinaryOp, Scalar};

use super::calls::Arguments;
use super::{Checker, Context, Operator, Prefix};
use crate::builtins;
use crate::token::Location;
use crate::tree::{ExprId, ExprKind, Primitive, Ty, float_bits};

/// What C's suffixes say of a function's floating-point type.
const FLOAT_SUFFIXES: [(&str, Scalar); 3] =
    [("", Scalar::Double), ("f", Scalar::Float), ("f16", Scalar::Half)];

impl Checker<'_> {
    /// The call, if `name` is such a function and takes this many arguments.
    pub(super) fn intrinsic(&mut self, name: &str, values: &[ExprId], at: Location) -> Option<ExprId> {
        let name = name.strip_prefix("__builtin_")?;
        if self.any_in_error(values) {
            return Some(self.poison(at));
        }
        Some(match (name, values) {
            ("expect", &[value, _])
            | ("expect_with_probability", &[value, _, _])
            | ("unpredictable", &[value]) => self.coerce(value, Ty::LONG, Context::Passing),
            ("assume", [_]) | ("prefetch", [_, ..]) => self.constant(0, Ty::VOID, at),
            ("assume_aligned", &[pointer, _, ..]) => pointer,
            ("unreachable" | "trap", []) => self.push(ExprKind::Unreachable, Ty::VOID, at),
            ("constant_p", &[value]) => {
                self.constant(self.unit.evaluate(value).is_some().into(), Ty::INT, at)
            }
            ("memcpy" | "memcpy_inline" | "memset", &[to, source, count]) => {
                self.set_bytes(name, [to, source, count], at)
            }
            ("shufflevector", &[first, second, ref indices @ ..]) => {
                self.shuffle_vectors(first, second, indices, at)
            }
            ("isnan" | "isinf" | "isfinite" | "isnormal" | "signbit", [_]) => {
                self.call_builtin(name, values, at)
            }
            ("abs", &[value]) => self.through_builtin("abs", &[value], Ty::INT, Ty::INT, at),
            ("labs" | "llabs", &[value]) => self.through_builtin("abs", &[value], Ty::LONG, Ty::LONG, at),
            _ => {
                return self
                    .bit_intrinsic(name, values, at)
                    .or_else(|| self.float_intrinsic(name, values, at));
            }
        })
    }

    /// Calls an OpenCL function with arguments of type `operand`.
    fn through_builtin(
        &mut self,
        name: &str,
        values: &[ExprId],
        operand: Ty,
        result: Ty,
        at: Location,
    ) -> ExprId {
        let convert = |&value: &ExprId| match self.unit.types.pointee(self.ty(value)) {
            Some(_) => value,
            None => self.coerce(value, operand, Context::Passing),
        };
        let values: Arguments = values.iter().map(convert).collect();
        let call = self.call_builtin(name, &values, at);
        self.convert(call, result)
    }

    fn bit_intrinsic(&mut self, name: &str, values: &[ExprId], at: Location) -> Option<ExprId> {
        let (stem, suffix) =
            ["clz", "ctz", "popcount", "parity", "ffs", "bitreverse", "bswap", "rotateleft", "rotateright"]
                .into_iter()
                .find_map(|stem| Some((stem, name.strip_prefix(stem)?)))?;
        let scalar = match suffix {
            "8" => Scalar::UChar,
            "s" | "16" => Scalar::UShort,
            "" | "32" => Scalar::UInt,
            "l" | "ll" | "64" => Scalar::ULong,
            _ => return None,
        };
        let ty = Ty::scalar(scalar);
        let value = self.coerce(*values.first()?, ty, Context::Passing);
        Some(match (stem, &values[1..]) {
            ("clz" | "ctz" | "popcount", []) => self.count_bits(stem, value, scalar, at),
            ("parity", []) => {
                let count = self.count_bits("popcount", value, scalar, at);
                self.with_constant(BinaryOp::And, count, 1)
            }
            ("ffs", []) => self.share(value, |this, value| {
                let zeros = this.count_bits("ctz", value, scalar, at);
                let (position, none) =
                    (this.with_constant(BinaryOp::Add, zeros, 1), this.constant(0, Ty::INT, at));
                this.conditional(value, Some(position), none, at)
            }),
            ("bswap", []) => self.reverse(value, 8, scalar),
            ("bitreverse", []) => self.reverse(value, 1, scalar),
            ("rotateleft", &[count]) => self.through_builtin("rotate", &[value, count], ty, ty, at),
            ("rotateright", &[count]) => {
                let count = self.prefix(Prefix::Minus, count, at);
                self.through_builtin("rotate", &[value, count], ty, ty, at)
            }
            _ => return None,
        })
    }

    /// Applies `op` to a value and to a constant of its type.
    fn with_constant(&mut self, op: BinaryOp, value: ExprId, bits: u64) -> ExprId {
        let (ty, at) = (self.ty(value), self.at(value));
        let constant = self.constant(bits, ty, at);
        self.apply(Primitive::Binary(op), &[value, constant], ty, at)
    }

    /// Reverses the groups of `group` bits, by swapping neighbours and then ever larger ones.
    fn reverse(&mut self, value: ExprId, group: u32, scalar: Scalar) -> ExprId {
        if group >= scalar.bits() {
            return value;
        }
        let lower_groups = (u64::MAX >> (64 - scalar.bits())) / ((1 << group) + 1);
        let swapped = self.share(value, |this, value| {
            let low = this.with_constant(BinaryOp::And, value, lower_groups);
            let high = this.with_constant(BinaryOp::Shr, value, group.into());
            let halves = [
                this.with_constant(BinaryOp::Shl, low, group.into()),
                this.with_constant(BinaryOp::And, high, lower_groups),
            ];
            this.apply(Primitive::Binary(BinaryOp::Or), &halves, this.ty(value), this.at(value))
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
            return self.through_builtin(name, &[value], ty, Ty::INT, at);
        }
        // OpenCL C 1.2 has no `ctz`, so count the bits of `~x & (x - 1)`.
        self.share(value, |this, value| {
            let below = this.with_constant(BinaryOp::Sub, value, 1);
            let clear = this.prefix(Prefix::Complement, value, at);
            let trailing = this.binary(Operator::Arithmetic(BinaryOp::And), clear, below, at);
            this.through_builtin("popcount", &[trailing], ty, Ty::INT, at)
        })
    }

    fn float_intrinsic(&mut self, name: &str, values: &[ExprId], at: Location) -> Option<ExprId> {
        FLOAT_SUFFIXES.into_iter().find_map(|(suffix, scalar)| {
            let (stem, ty) = (name.strip_suffix(suffix)?, Ty::scalar(scalar));
            Some(match (stem, values) {
                ("inf" | "huge_val", []) => self.constant(float_bits(f64::INFINITY, scalar), ty, at),
                ("nan", [_]) => self.constant(float_bits(f64::NAN, scalar), ty, at),
                ("ldexp", &[value, exponent]) => {
                    let value = self.coerce(value, ty, Context::Passing);
                    self.call_builtin(stem, &[value, exponent], at)
                }
                _ if builtins::is_builtin(stem, self.dialect) => {
                    self.through_builtin(stem, values, ty, ty, at)
                }
                _ => return None,
            })
        })
    }

    fn set_bytes(&mut self, name: &str, [to, source, count]: [ExprId; 3], at: Location) -> ExprId {
        let source = if name == "memset" {
            self.coerce(source, Ty::scalar(Scalar::UChar), Context::Passing)
        } else {
            source
        };
        let count = self.coerce(count, Ty::ULONG, Context::Passing);
        let [target, from] = [to, source].map(|pointer| self.unit.types.pointee(self.ty(pointer)));
        let Some(target) = target.filter(|_| from.is_some() || name == "memset") else {
            return self.error(at, format!("`__builtin_{name}` needs a pointer here"));
        };
        let ty = self.unit.types.pointer(Ty::VOID.in_space(target.space()));
        self.push(ExprKind::SetBytes { to, source, count }, ty, at)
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
                let component = Primitive::Swizzle([known % width].into_iter().collect());
                this.apply(component, &[vectors[usize::from(known / width)]], Ty::scalar(scalar), at)
            }
            Some(_) => this.error(this.at(index), "the index is outside both vectors"),
            None => this.poison(at),
        };
        let result = self.unit.types.numeric(scalar, indices.len() as u8);
        self.share(first, |this, first| {
            this.share(second, |this, second| {
                let parts: Arguments =
                    indices.iter().map(|&index| pick(this, [first, second], index)).collect();
                this.apply(Primitive::Compose, &parts, result, at)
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
