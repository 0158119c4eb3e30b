//! The vector instructions for each pure operation. They give the same bits as the interpreter does.
//!
//! They are named by their codes in AVX2. For AVX-512, `avx512.rs` has the twin of each, and does better where it can.

use iced_x86::Code::{self, *};

use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};

use super::avx512;
use super::registers::Isa;
use super::vector::Form;
use crate::abi::Width::{self, Narrow, Wide};
use crate::frame::MAX_VECTOR_BYTES;
use crate::lir::{Builder, Class, Operand, Operands, Pair, Var};

/// An instruction for 32-bit lanes, and its twin for 64-bit ones.
pub type NarrowAndWide = [Code; 2];

pub const ADD: NarrowAndWide = [VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256];
pub const SUB: NarrowAndWide = [VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256];
const EQUAL: NarrowAndWide = [VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256];
const GREATER: NarrowAndWide = [VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256];
const FLOAT_ADD: NarrowAndWide = [VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256];
const FLOAT_SUB: NarrowAndWide = [VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256];
const FLOAT_MUL: NarrowAndWide = [VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256];
const FLOAT_DIV: NarrowAndWide = [VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256];
const FLOAT_MIN: NarrowAndWide = [VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256];
const FLOAT_MAX: NarrowAndWide = [VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256];
const FLOAT_COMPARE: NarrowAndWide = [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, VEX_Vcmppd_ymm_ymm_ymmm256_imm8];
const FUSED_MUL_ADD: NarrowAndWide = [VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256];
const SQRT: NarrowAndWide = [VEX_Vsqrtps_ymm_ymmm256, VEX_Vsqrtpd_ymm_ymmm256];
const ROUND: NarrowAndWide = [VEX_Vroundps_ymm_ymmm256_imm8, VEX_Vroundpd_ymm_ymmm256_imm8];
const BLEND: NarrowAndWide = [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm];
pub const AND: Code = VEX_Vpand_ymm_ymm_ymmm256;
pub const AND_NOT: Code = VEX_Vpandn_ymm_ymm_ymmm256;
pub const OR: Code = VEX_Vpor_ymm_ymm_ymmm256;
pub const XOR: Code = VEX_Vpxor_ymm_ymm_ymmm256;
const MUL: Code = VEX_Vpmulld_ymm_ymm_ymmm256;

/// What `vshufps` takes of each pair of words, and the order in which `vpermq` then puts its result.
const LOW_WORDS: u8 = 0b10_00_10_00;
const HIGH_WORDS: u8 = 0b11_01_11_01;
const IN_ORDER: u8 = 0b11_01_10_00;

/// The same half of a vector twice, by quarters.
const LOW_HALF: u8 = 0b01_00_01_00;
const HIGH_HALF: u8 = 0b11_10_11_10;
pub const SHUFFLE_QUADS: Code = EVEX_Vshufi32x4_zmm_k1z_zmm_zmmm512b32_imm8;

const SIGN: u64 = 1 << 31;

/// A shift by a constant, and by a count for each lane.
#[derive(Clone, Copy)]
pub struct Shift(pub NarrowAndWide, pub NarrowAndWide);

const LEFT: Shift = Shift(
    [VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8],
    [VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256],
);
const RIGHT: Shift = Shift(
    [VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8],
    [VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256],
);
/// Only for 32-bit lanes.
const SIGNED_RIGHT: Shift = Shift([VEX_Vpsrad_ymm_ymm_imm8; 2], [VEX_Vpsravd_ymm_ymm_ymmm256; 2]);

#[derive(Clone, Copy)]
pub enum Count {
    Constant(u8),
    Lanes(Var),
}

/// What [`FLOAT_COMPARE`] tests.
#[derive(Clone, Copy)]
enum Predicate {
    Equal = 0,
    Less = 1,
    LessEqual = 2,
    Unordered = 3,
    NotEqual = 4,
}

pub fn has_code(function: ScalarFunction) -> bool {
    use Intrinsic::*;
    use Primitive::*;
    match function {
        ScalarFunction::Primitive(MulOverflows | SignedDiv | UnsignedDiv | SignedRem | UnsignedRem, kind)
        | ScalarFunction::Intrinsic(Clz | Popcount | TruncToUint | UnsignedAddSat | UnsignedSubSat, kind) => {
            kind == ValueKind::Bits32
        }
        ScalarFunction::Primitive(..) => true,
        ScalarFunction::Intrinsic(it, _) => matches!(
            it,
            Sqrt | Rsqrt
                | Fma
                | Fmin
                | Fmax
                | Rint
                | Floor
                | Ceil
                | Trunc
                | Round
                | RotateLeft
                | IntMulHi
                | UintMulHi
                | CharToInt
                | ShortToInt
                | IntToFloat
                | UintToFloat
                | IntToDouble
                | UintToDouble
                | FloatToDouble
                | DoubleToFloat
                | TruncToInt
                | NoZeroByteIn1
                | NoZeroByteIn2
                | NoZeroByteIn4
        ),
    }
}

/// Ones in the bytes of a word that a test for zero bytes leaves out.
pub fn ignored_bytes(intrinsic: Intrinsic) -> u64 {
    match intrinsic {
        Intrinsic::NoZeroByteIn1 => 0xffff_ff00,
        Intrinsic::NoZeroByteIn2 => 0xffff_0000,
        _ => 0,
    }
}

pub fn compute(builder: &mut Builder<'_>, function: ScalarFunction, operands: &[Pair]) -> Pair {
    Selector(builder).compute(function, operands)
}

pub fn transpose(builder: &mut Builder<'_>, [a, b, c, d]: [Var; 4]) -> [Var; 4] {
    let mut selector = Selector(builder);
    let [low, high] = [VEX_Vunpcklps_ymm_ymm_ymmm256, VEX_Vunpckhps_ymm_ymm_ymmm256]
        .map(|code| (selector.binary(code, a, b), selector.binary(code, c, d)));
    [(low, 0x44), (low, 0xee), (high, 0x44), (high, 0xee)]
        .map(|((x, y), choice)| selector.shuffle(VEX_Vshufps_ymm_ymm_ymmm256_imm8, x, y, choice))
}

pub fn pick_bytes(builder: &mut Builder<'_>, vector: Var, choice: [Option<u8>; MAX_VECTOR_BYTES]) -> Var {
    let choice = builder.constant(bytemuck::cast(choice.map(|position| position.unwrap_or(0x80))));
    Selector(builder).binary(VEX_Vpshufb_ymm_ymm_ymmm256, vector, choice)
}

pub struct Selector<'b, 'a>(pub &'b mut Builder<'a>);

impl Selector<'_, '_> {
    fn is_avx512(&self) -> bool {
        Isa::with_lanes(self.0.vector_lanes) == Isa::Avx512
    }

    pub fn compute(&mut self, function: ScalarFunction, operands: &[Pair]) -> Pair {
        use Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
        let signature = function.signature();
        let (from, to) = (Width::of(signature.operands[operands.len() - 1]), Width::of(signature.result));
        let [a, b, c] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
        match function {
            ScalarFunction::Primitive(it, ValueKind::Bool) if self.is_avx512() => {
                [self.on_masks(it, [a[0], b[0], c[0]]); 2]
            }
            ScalarFunction::Primitive(Primitive::Select, _) => self.select(to, a[0], b, c),
            ScalarFunction::Primitive(Primitive::SignExtend, _) => {
                self.widen(VEX_Vpmovsxdq_ymm_xmmm128, a[0])
            }
            ScalarFunction::Primitive(Primitive::ZeroExtend, _) => {
                self.widen(VEX_Vpmovzxdq_ymm_xmmm128, a[0])
            }
            ScalarFunction::Primitive(it @ (SignedDiv | SignedRem | UnsignedDiv | UnsignedRem), _) => {
                [self.divide(it, a[0], b[0]); 2]
            }
            ScalarFunction::Intrinsic(Intrinsic::IntToDouble, _) => self.doubles(true, a[0]),
            ScalarFunction::Intrinsic(Intrinsic::UintToDouble, _) => self.doubles(false, a[0]),
            ScalarFunction::Intrinsic(Intrinsic::FloatToDouble, _) => {
                self.widen(VEX_Vcvtps2pd_ymm_xmmm128, a[0])
            }
            ScalarFunction::Intrinsic(Intrinsic::DoubleToFloat, _) => {
                [self.narrow(VEX_Vcvtpd2ps_xmm_ymmm256, a); 2]
            }
            ScalarFunction::Intrinsic(Intrinsic::TruncToInt, _) => [self.truncate_to_int(from, a); 2],
            _ => {
                let lanes = self.by_halves(from, |this, k| {
                    let count = this
                        .0
                        .as_splat(from, b[k])
                        .map_or(Count::Lanes(b[k]), |it| Count::Constant(it as u8));
                    match function {
                        _ if this.is_avx512()
                            && let Some(it) = this.in_avx512(function, from, [a[k], b[k]], count) =>
                        {
                            it
                        }
                        ScalarFunction::Primitive(it, _) => {
                            this.primitive(it, from, [a[k], b[k], c[k]], count)
                        }
                        ScalarFunction::Intrinsic(it, _) => {
                            this.intrinsic(it, from, [a[k], b[k], c[k]], count)
                        }
                    }
                });
                match signature.result {
                    _ if from == to => lanes,
                    ValueKind::Bool => [self.narrow_truths(lanes); 2],
                    _ => [self.words(lanes, LOW_WORDS); 2],
                }
            }
        }
    }

    /// Calls `each` for each register that the lanes of a width take.
    fn by_halves(&mut self, width: Width, mut each: impl FnMut(&mut Self, usize) -> Var) -> Pair {
        let first = each(self, 0);
        [first, if width == Wide { each(self, 1) } else { first }]
    }

    /// An operation whose result has its operands' width.
    fn primitive(&mut self, primitive: Primitive, width: Width, [a, b, c]: [Var; 3], count: Count) -> Var {
        use Primitive::*;
        match (primitive, width) {
            (Add, _) => self.commutative(width.pick(ADD), a, b),
            (Sub, _) => self.binary(width.pick(SUB), a, b),
            (Mul, Narrow) => self.commutative(MUL, a, b),
            (Mul, Wide) => self.wide_product(a, b),
            (And, _) => self.commutative(AND, a, b),
            (Or, _) => self.commutative(OR, a, b),
            (Xor, _) => self.commutative(XOR, a, b),
            (Shl, _) => self.shift(LEFT, width, a, count),
            (UnsignedShr, _) => self.shift(RIGHT, width, a, count),
            (SignedShr, Narrow) => self.shift(SIGNED_RIGHT, width, a, count),
            (SignedShr, Wide) => {
                let zero = self.splat(width, 0);
                let sign = self.binary(width.pick(GREATER), zero, a);
                let magnitude = self.commutative(XOR, a, sign);
                let shifted = self.shift(RIGHT, width, magnitude, count);
                self.commutative(XOR, shifted, sign)
            }
            (SignedMin, Narrow) => self.commutative(VEX_Vpminsd_ymm_ymm_ymmm256, a, b),
            (SignedMax, Narrow) => self.commutative(VEX_Vpmaxsd_ymm_ymm_ymmm256, a, b),
            (UnsignedMin, Narrow) => self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, a, b),
            (UnsignedMax, Narrow) => self.commutative(VEX_Vpmaxud_ymm_ymm_ymmm256, a, b),
            (SignedMin | SignedMax | UnsignedMin | UnsignedMax, Wide) => {
                let is_less = self.less(width, matches!(primitive, SignedMin | SignedMax), a, b);
                let (then, otherwise) =
                    if matches!(primitive, SignedMin | UnsignedMin) { (a, b) } else { (b, a) };
                self.blend(width, is_less, then, otherwise)
            }
            (Equal, _) => self.commutative(width.pick(EQUAL), a, b),
            (NotEqual, _) => {
                let are_equal = self.commutative(width.pick(EQUAL), a, b);
                self.not(are_equal)
            }
            (SignedLess | UnsignedLess, _) => self.less(width, primitive == SignedLess, a, b),
            (UnsignedLessEqual, Narrow) => {
                let least = self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, a, b);
                self.commutative(width.pick(EQUAL), least, a)
            }
            (SignedLessEqual | UnsignedLessEqual, _) => {
                let is_greater = self.less(width, primitive == SignedLessEqual, b, a);
                self.not(is_greater)
            }
            (AddOverflows, _) => {
                let sum = self.commutative(width.pick(ADD), a, b);
                let [first, second] = [a, b].map(|it| self.commutative(XOR, it, sum));
                let both = self.commutative(AND, first, second);
                self.signs(width, both)
            }
            (SubOverflows, _) => {
                let difference = self.binary(width.pick(SUB), a, b);
                let [first, second] = [b, difference].map(|it| self.commutative(XOR, a, it));
                let both = self.commutative(AND, first, second);
                self.signs(width, both)
            }
            (MulOverflows, _) => {
                let wrapped = self.commutative(MUL, a, b);
                let [a, b, wrapped] = [a, b, wrapped].map(|it| self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, it));
                let product = self.commutative(FLOAT_MUL[0], a, b);
                let error = self.binary(FLOAT_SUB[0], product, wrapped);
                let (all_but_sign, limit) =
                    (self.splat(width, 0x7fff_ffff), self.float(width, 2f32.powi(30)));
                let magnitude = self.commutative(AND, error, all_but_sign);
                self.compare(width, Predicate::Less, limit, magnitude)
            }
            (FloatAdd, _) => self.commutative(width.pick(FLOAT_ADD), a, b),
            (FloatSub, _) => self.binary(width.pick(FLOAT_SUB), a, b),
            (FloatMul, _) => self.commutative(width.pick(FLOAT_MUL), a, b),
            (FloatDiv, _) => self.binary(width.pick(FLOAT_DIV), a, b),
            (FloatMulAdd, _) => {
                let product = self.commutative(width.pick(FLOAT_MUL), a, b);
                self.commutative(width.pick(FLOAT_ADD), product, c)
            }
            (FloatEqual, _) => self.compare(width, Predicate::Equal, a, b),
            (FloatNotEqual, _) => self.compare(width, Predicate::NotEqual, a, b),
            (FloatLess, _) => self.compare(width, Predicate::Less, a, b),
            (FloatLessEqual, _) => self.compare(width, Predicate::LessEqual, a, b),
            (Truncate, _) => a,
            (Select | SignExtend | ZeroExtend | SignedDiv | UnsignedDiv | SignedRem | UnsignedRem, _) => {
                unreachable!("{primitive:?} is not done register by register")
            }
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, width: Width, [a, b, c]: [Var; 3], count: Count) -> Var {
        match intrinsic {
            Intrinsic::Sqrt => self.unary(width.pick(SQRT), a),
            Intrinsic::Rsqrt => {
                let (one, root) = (self.float(width, 1.0), self.unary(width.pick(SQRT), a));
                self.binary(width.pick(FLOAT_DIV), one, root)
            }
            Intrinsic::Fma => self.instruction(Form::Fused, width.pick(FUSED_MUL_ADD), &[a, b, c], None),
            Intrinsic::Fmin | Intrinsic::Fmax => {
                // The instruction gives its last operand unless the other is plainly beyond it.
                let extreme = self.binary(
                    width.pick(if intrinsic == Intrinsic::Fmin { FLOAT_MIN } else { FLOAT_MAX }),
                    b,
                    a,
                );
                let is_nan = self.compare(width, Predicate::Unordered, a, a);
                self.blend(width, is_nan, b, extreme)
            }
            Intrinsic::Rint | Intrinsic::Floor | Intrinsic::Ceil | Intrinsic::Trunc => {
                let mode = match intrinsic {
                    Intrinsic::Rint => 0,
                    Intrinsic::Floor => 1,
                    Intrinsic::Ceil => 2,
                    _ => 3,
                };
                self.instruction(Form::Unary, width.pick(ROUND), &[a], Some(mode))
            }
            Intrinsic::Round => {
                let sign = self.splat(width, 1 << (width.bits() - 1));
                let below_half =
                    width.pick([0.5f32.next_down().to_bits().into(), 0.5f64.next_down().to_bits()]);
                let (sign, below_half) = (self.commutative(AND, a, sign), self.splat(width, below_half));
                let step = self.commutative(OR, sign, below_half);
                let moved = self.commutative(width.pick(FLOAT_ADD), a, step);
                self.intrinsic(Intrinsic::Trunc, width, [moved; 3], count)
            }
            Intrinsic::TruncToUint => {
                // The maximum gives zero for NaN, and the conversion gives the sign bit for all that is too large.
                let (zero, half, whole) = (
                    self.float(width, 0.0),
                    self.float(width, 2f32.powi(31)),
                    self.float(width, 2f32.powi(32)),
                );
                let x = self.binary(FLOAT_MAX[0], a, zero);
                let excess = self.binary(FLOAT_SUB[0], x, half);
                let [low, high] = [x, excess].map(|it| self.unary(VEX_Vcvttps2dq_ymm_ymmm256, it));
                let (high, too_large) =
                    (self.commutative(OR, low, high), self.compare(width, Predicate::LessEqual, whole, x));
                let truncated = self.blend(width, low, high, low);
                self.commutative(OR, truncated, too_large)
            }
            Intrinsic::UnsignedAddSat => {
                let room = self.not(b);
                let limited = self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, a, room);
                self.commutative(ADD[0], limited, b)
            }
            Intrinsic::UnsignedSubSat => {
                let raised = self.commutative(VEX_Vpmaxud_ymm_ymm_ymmm256, a, b);
                self.binary(SUB[0], raised, b)
            }
            Intrinsic::IntMulHi | Intrinsic::UintMulHi => {
                let is_signed = intrinsic == Intrinsic::IntMulHi;
                let code = if is_signed { VEX_Vpmuldq_ymm_ymm_ymmm256 } else { VEX_Vpmuludq_ymm_ymm_ymmm256 };
                let even = self.commutative(code, a, b);
                let [even, a, b] = [even, a, b].map(|it| self.shift(RIGHT, Wide, it, Count::Constant(32)));
                let odd = self.commutative(code, a, b);
                if self.is_avx512() {
                    return self.permute([even, odd], |word| word + word % 2 * 16);
                }
                self.shuffle(VEX_Vpblendd_ymm_ymm_ymmm256_imm8, even, odd, 0b1010_1010)
            }
            Intrinsic::Popcount => {
                let counts: [u8; MAX_VECTOR_BYTES] = std::array::from_fn(|k| (k % 16).count_ones() as u8);
                let (table, low_bits) =
                    (self.0.constant(bytemuck::cast(counts)), self.splat(width, 0x0f0f_0f0f));
                let [low, high] = [a, self.shift(RIGHT, width, a, Count::Constant(4))].map(|it| {
                    let nibbles = self.commutative(AND, it, low_bits);
                    self.binary(VEX_Vpshufb_ymm_ymm_ymmm256, table, nibbles)
                });
                let (bytes, ones) = (self.commutative(ADD[0], low, high), self.splat(width, 0x0101_0101));
                let sums = self.commutative(MUL, bytes, ones);
                self.shift(RIGHT, width, sums, Count::Constant(24))
            }
            Intrinsic::Clz => {
                // The exponent tells, once a bit is cleared so that the conversion cannot round up to the next.
                let lower = self.shift(RIGHT, width, a, Count::Constant(8));
                let sparse = self.binary(AND_NOT, lower, a);
                let float = self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, sparse);
                let exponent = self.shift(RIGHT, width, float, Count::Constant(23));
                let (greatest, all) = (self.splat(width, 127 + 31), self.splat(width, 32));
                let zeros = self.binary(VEX_Vpsubusw_ymm_ymm_ymmm256, greatest, exponent);
                self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, zeros, all)
            }
            Intrinsic::NoZeroByteIn1 | Intrinsic::NoZeroByteIn2 | Intrinsic::NoZeroByteIn4 => {
                let (ignored, zero) = (self.splat(width, ignored_bytes(intrinsic)), self.splat(width, 0));
                let bytes = self.commutative(OR, a, ignored);
                let zero_bytes = self.commutative(VEX_Vpcmpeqb_ymm_ymm_ymmm256, bytes, zero);
                self.commutative(EQUAL[0], zero_bytes, zero)
            }
            Intrinsic::IntToFloat => self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, a),
            Intrinsic::UintToFloat => {
                // Both halves convert exactly, so only their sum is rounded.
                let (low_bits, factor) = (self.splat(width, 0xffff), self.float(width, 65536.0));
                let halves =
                    [self.commutative(AND, a, low_bits), self.shift(RIGHT, width, a, Count::Constant(16))];
                let [low, high] = halves.map(|half| self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, half));
                self.primitive(Primitive::FloatMulAdd, width, [high, factor, low], count)
            }
            Intrinsic::CharToInt | Intrinsic::ShortToInt => {
                let bits = if intrinsic == Intrinsic::CharToInt { 8 } else { 16 };
                let raised = self.shift(LEFT, width, a, Count::Constant(32 - bits));
                self.shift(SIGNED_RIGHT, width, raised, Count::Constant(32 - bits))
            }
            Intrinsic::RotateLeft => {
                let opposite = match count {
                    Count::Constant(count) => Count::Constant(count.wrapping_neg()),
                    Count::Lanes(count) => Count::Lanes(self.negate(width, count)),
                };
                let (left, right) =
                    (self.shift(LEFT, width, a, count), self.shift(RIGHT, width, a, opposite));
                self.commutative(OR, left, right)
            }
            _ => {
                unreachable!("{intrinsic:?} is not done register by register")
            }
        }
    }

    /// The processor gives the least integer for all that is out of range, where we saturate, and give 0 for NaN.
    fn truncate_to_int(&mut self, width: Width, x: Pair) -> Var {
        let limit = self.float(width, 2f32.powi(31));
        let too_large =
            self.by_halves(width, |this, k| this.compare(width, Predicate::LessEqual, limit, x[k]));
        let is_nan = self.by_halves(width, |this, k| this.compare(width, Predicate::Unordered, x[k], x[k]));
        let [truncated, too_large, is_nan] = match width {
            Narrow => [self.unary(VEX_Vcvttps2dq_ymm_ymmm256, x[0]), too_large[0], is_nan[0]],
            Wide => [
                self.narrow(VEX_Vcvttpd2dq_xmm_ymmm256, x),
                self.narrow_truths(too_large),
                self.narrow_truths(is_nan),
            ],
        };
        let saturated = if self.is_avx512() {
            let greatest = self.splat(Narrow, SIGN - 1);
            self.blend(Narrow, too_large, greatest, truncated)
        } else {
            self.commutative(XOR, truncated, too_large)
        };
        self.zero_where(is_nan, saturated)
    }

    /// The truth values come straight from a comparison, so that in a vector they fill their lanes.
    fn zero_where(&mut self, truths: Var, a: Var) -> Var {
        let zero = self.splat(Narrow, 0);
        if self.is_avx512() { self.blend(Narrow, truths, zero, a) } else { self.binary(AND_NOT, truths, a) }
    }

    fn doubles(&mut self, is_signed: bool, a: Var) -> Pair {
        if is_signed {
            return self.widen(VEX_Vcvtdq2pd_ymm_xmmm128, a);
        }
        if self.is_avx512() {
            return self.widen(EVEX_Vcvtudq2pd_zmm_k1z_ymmm256b32_er, a);
        }
        let (sign, half) = (self.splat(Narrow, SIGN), self.float(Wide, 2f32.powi(31)));
        let lowered = self.commutative(XOR, a, sign);
        self.doubles(true, lowered).map(|it| self.commutative(FLOAT_ADD[1], it, half))
    }

    /// Multiplies by the reciprocal, which is computed once if the divisor does not change. It is raised by more than
    /// the rounding errors, and by too little to carry a quotient of 32 bits to the next integer.
    fn divide(&mut self, primitive: Primitive, a: Var, b: Var) -> Var {
        let is_signed = matches!(primitive, Primitive::SignedDiv | Primitive::SignedRem);
        let one = self.splat(Wide, (1.0 + 2f64.powi(-49)).to_bits());
        let [dividends, divisors] = [a, b].map(|it| self.doubles(is_signed, it));
        let quotients = self.by_halves(Wide, |this, k| {
            let reciprocal = this.binary(FLOAT_DIV[1], one, divisors[k]);
            let quotient = this.commutative(FLOAT_MUL[1], dividends[k], reciprocal);
            if is_signed {
                return quotient;
            }
            let whole = this.intrinsic(Intrinsic::Trunc, Wide, [quotient; 3], Count::Constant(0));
            let half = this.float(Wide, 2f32.powi(31));
            this.binary(FLOAT_SUB[1], whole, half)
        });
        let mut result = self.narrow(VEX_Vcvttpd2dq_xmm_ymmm256, quotients);
        if !is_signed {
            let sign = self.splat(Narrow, SIGN);
            result = self.commutative(XOR, result, sign);
        }
        if matches!(primitive, Primitive::SignedRem | Primitive::UnsignedRem) {
            let multiple = self.commutative(MUL, result, b);
            result = self.binary(SUB[0], a, multiple);
        }
        if self.0.as_splat(Narrow, b).is_some_and(|divisor| divisor != 0) {
            return result;
        }
        let zero = self.splat(Narrow, 0);
        let is_by_zero = self.compute(Primitive::Equal.at(ValueKind::Bits32), &[[b; 2], [zero; 2]]);
        self.zero_where(is_by_zero[0], result)
    }

    fn wide_product(&mut self, a: Var, b: Var) -> Var {
        let cross = |this: &mut Self, x, y| {
            let high = this.shift(RIGHT, Wide, x, Count::Constant(32));
            this.commutative(VEX_Vpmuludq_ymm_ymm_ymmm256, high, y)
        };
        let (low, mut middle) = (self.commutative(VEX_Vpmuludq_ymm_ymm_ymmm256, a, b), cross(self, a, b));
        if self.0.as_splat(Wide, b).is_none_or(|factor| factor >> 32 != 0) {
            let second = cross(self, b, a);
            middle = self.commutative(ADD[1], middle, second);
        }
        let raised = self.shift(LEFT, Wide, middle, Count::Constant(32));
        self.commutative(ADD[1], low, raised)
    }

    fn less(&mut self, width: Width, is_signed: bool, a: Var, b: Var) -> Var {
        let sign = self.splat(width, 1 << (width.bits() - 1));
        let [a, b] = [a, b].map(|it| if is_signed { it } else { self.commutative(XOR, it, sign) });
        self.binary(width.pick(GREATER), b, a)
    }

    fn compare(&mut self, width: Width, predicate: Predicate, a: Var, b: Var) -> Var {
        let class = if self.is_avx512() { Class::Mask } else { Class::Vector };
        self.giving(class, Form::Binary, width.pick(FLOAT_COMPARE), &[a, b], Some(predicate as u8))
    }

    /// Makes truth values of the lanes' sign bits.
    fn signs(&mut self, width: Width, a: Var) -> Var {
        let code = width.pick([EVEX_Vpmovd2m_kr_zmm, EVEX_Vpmovq2m_kr_zmm]);
        if self.is_avx512() { self.giving(Class::Mask, Form::FromRegister, code, &[a], None) } else { a }
    }

    /// Joins the truth values for two vectors of 64-bit lanes.
    fn narrow_truths(&mut self, truths: Pair) -> Var {
        if self.is_avx512() { self.join_masks(truths) } else { self.words(truths, HIGH_WORDS) }
    }

    /// The count is taken modulo the width.
    pub fn shift(&mut self, shift: Shift, width: Width, a: Var, count: Count) -> Var {
        match count {
            Count::Constant(count) => {
                self.instruction(Form::FromRegister, width.pick(shift.0), &[a], Some(count % width.bits()))
            }
            Count::Lanes(count) => {
                let modulus = self.splat(width, u64::from(width.bits()) - 1);
                let count = self.commutative(AND, count, modulus);
                self.binary(width.pick(shift.1), a, count)
            }
        }
    }

    fn select(&mut self, width: Width, condition: Var, then: Pair, otherwise: Pair) -> Pair {
        let masks = match width {
            Narrow => [condition; 2],
            Wide if self.is_avx512() => self.split_mask(condition),
            Wide => self
                .before_narrowing(condition)
                .unwrap_or_else(|| self.widen(VEX_Vpmovsxdq_ymm_xmmm128, condition)),
        };
        self.by_halves(width, |this, k| this.blend(width, masks[k], then[k], otherwise[k]))
    }

    /// The truth values of 64 bits that some were made from, if they were.
    fn before_narrowing(&self, truths: Var) -> Option<Pair> {
        let (order, &[Operand::Var(mixed)]) = self.0.definition(truths)? else { return None };
        let (choice, &[Operand::Var(first), Operand::Var(second)]) = self.0.definition(mixed)? else {
            return None;
        };
        (order == Form::Unary.op(VEX_Vpermq_ymm_ymmm256_imm8, Some(IN_ORDER))
            && choice == Form::Binary.op(VEX_Vshufps_ymm_ymm_ymmm256_imm8, Some(HIGH_WORDS)))
        .then_some([first, second])
    }

    pub fn blend(&mut self, width: Width, mask: Var, then: Var, otherwise: Var) -> Var {
        self.instruction(Form::Blend, width.pick(BLEND), &[otherwise, then, mask], None)
    }

    fn widen(&mut self, code: Code, a: Var) -> Pair {
        let high_half = match self.is_avx512() {
            true => self.shuffle(SHUFFLE_QUADS, a, a, HIGH_HALF),
            false => self.instruction(Form::Unary, VEX_Vpermq_ymm_ymmm256_imm8, &[a], Some(HIGH_HALF)),
        };
        [a, high_half].map(|half| self.instruction(Form::FromLowHalf, code, &[half], None))
    }

    /// `code` makes half a vector of a whole one.
    fn narrow(&mut self, code: Code, lanes: Pair) -> Var {
        let [low, high] = lanes.map(|vector| self.instruction(Form::ToLowHalf, code, &[vector], None));
        match self.is_avx512() {
            true => self.shuffle(SHUFFLE_QUADS, low, high, LOW_HALF),
            false => self.shuffle(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, low, high, 0x20),
        }
    }

    fn words(&mut self, [first, second]: Pair, choice: u8) -> Var {
        if self.is_avx512() {
            return self.permute([first, second], |word| 2 * word + usize::from(choice == HIGH_WORDS));
        }
        let mixed = self.shuffle(VEX_Vshufps_ymm_ymm_ymmm256_imm8, first, second, choice);
        self.instruction(Form::Unary, VEX_Vpermq_ymm_ymmm256_imm8, &[mixed], Some(IN_ORDER))
    }

    pub fn splat(&mut self, width: Width, bits: u64) -> Var {
        self.0.broadcast(width, bits)
    }

    fn float(&mut self, width: Width, value: f32) -> Var {
        self.splat(width, width.pick([value.to_bits().into(), f64::from(value).to_bits()]))
    }

    fn negate(&mut self, width: Width, a: Var) -> Var {
        let zero = self.splat(width, 0);
        self.binary(width.pick(SUB), zero, a)
    }

    fn not(&mut self, a: Var) -> Var {
        let ones = self.splat(Wide, u64::MAX);
        self.binary(XOR, a, ones)
    }

    pub fn instruction(&mut self, form: Form, code: Code, operands: &[Var], immediate: Option<u8>) -> Var {
        self.giving(Class::Vector, form, code, operands, immediate)
    }

    pub fn giving(
        &mut self,
        class: Class,
        form: Form,
        code: Code,
        operands: &[Var],
        immediate: Option<u8>,
    ) -> Var {
        let code = if self.is_avx512() { avx512::twin(code) } else { code };
        let operands: Operands = operands.iter().map(|&it| it.into()).collect();
        self.0.pure(class, form.op(code, immediate), &operands)
    }

    pub fn unary(&mut self, code: Code, a: Var) -> Var {
        self.instruction(Form::Unary, code, &[a], None)
    }

    pub fn binary(&mut self, code: Code, a: Var, b: Var) -> Var {
        self.instruction(Form::Binary, code, &[a, b], None)
    }

    pub fn commutative(&mut self, code: Code, a: Var, b: Var) -> Var {
        self.instruction(Form::Commutative, code, &[a, b], None)
    }

    pub fn shuffle(&mut self, code: Code, a: Var, b: Var, immediate: u8) -> Var {
        self.instruction(Form::Binary, code, &[a, b], Some(immediate))
    }
}
