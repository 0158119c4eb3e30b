//! The vector instructions for each pure operation. They give the same bits as the interpreter does.

use iced_x86::Code::{self, *};

use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};

use super::LANES;
use super::registers::SPARE;
use super::steps::Input::{Anywhere, InRegister, LowHalf};
use super::steps::{Effect, Steps, Ymm};
use crate::bytecode::Computation;
use crate::lir::Width;

/// A vector's lanes. Those of 64 bits take two registers, and the others have one register twice. A truth value is
/// all ones or all zeros.
pub type Lanes = [Ymm; 2];

/// An instruction for 32-bit lanes, and its twin for 64-bit ones.
type NarrowAndWide = [Code; 2];

const ADD: NarrowAndWide = [VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256];
const SUB: NarrowAndWide = [VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256];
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
pub const AND: Code = VEX_Vpand_ymm_ymm_ymmm256;
pub const AND_NOT: Code = VEX_Vpandn_ymm_ymm_ymmm256;
pub const OR: Code = VEX_Vpor_ymm_ymm_ymmm256;
pub const XOR: Code = VEX_Vpxor_ymm_ymm_ymmm256;
const MUL: Code = VEX_Vpmulld_ymm_ymm_ymmm256;

/// A shift by a constant, and by a count for each lane.
#[derive(Clone, Copy)]
struct Shift(NarrowAndWide, NarrowAndWide);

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
enum Count {
    Constant(u8),
    Lanes(Ymm),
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

/// The interpreter divides the integers of many lanes as fast as compiled code would.
pub fn can_compute(function: ScalarFunction, is_varying: bool) -> bool {
    use Intrinsic::*;
    use Primitive::*;
    match function {
        ScalarFunction::Primitive(MulOverflows, ValueKind::Bits64) => !is_varying,
        ScalarFunction::Primitive(it, _) => {
            !is_varying || !matches!(it, SignedDiv | UnsignedDiv | SignedRem | UnsignedRem)
        }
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
                | RotateLeft
                | CharToInt
                | ShortToInt
                | IntToFloat
                | UintToFloat
                | IntToDouble
                | FloatToDouble
                | DoubleToFloat
                | TruncToInt
        ),
    }
}

impl Steps<'_> {
    pub fn compute(&mut self, computation: &Computation, operands: &[Lanes]) -> Lanes {
        let kinds = computation.function.signature().operands;
        let (from, to) =
            (Width::of(kinds[kinds.len() - 1]), Width::of(computation.function.signature().result));
        let [a, b, c] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
        match computation.function {
            ScalarFunction::Primitive(Primitive::Select, _) => self.select(to, a[0], b, c),
            ScalarFunction::Primitive(Primitive::SignExtend, _) => {
                self.widen(VEX_Vpmovsxdq_ymm_xmmm128, a[0])
            }
            ScalarFunction::Primitive(Primitive::ZeroExtend, _) => {
                self.widen(VEX_Vpmovzxdq_ymm_xmmm128, a[0])
            }
            ScalarFunction::Intrinsic(Intrinsic::IntToDouble, _) => {
                self.widen(VEX_Vcvtdq2pd_ymm_xmmm128, a[0])
            }
            ScalarFunction::Intrinsic(Intrinsic::FloatToDouble, _) => {
                self.widen(VEX_Vcvtps2pd_ymm_xmmm128, a[0])
            }
            ScalarFunction::Intrinsic(Intrinsic::DoubleToFloat, _) => {
                [self.narrow(VEX_Vcvtpd2ps_xmm_ymmm256, a); 2]
            }
            ScalarFunction::Intrinsic(Intrinsic::TruncToInt, _) => [self.truncate_to_int(from, a); 2],
            operation => {
                let lanes = self.by_halves(from, |steps, k| {
                    let count = computation.constant_shift.map_or(Count::Lanes(b[k]), Count::Constant);
                    match operation {
                        ScalarFunction::Primitive(it, _) => {
                            steps.primitive(it, from, [a[k], b[k], c[k]], count)
                        }
                        ScalarFunction::Intrinsic(it, _) => {
                            steps.intrinsic(it, from, [a[k], b[k], c[k]], count)
                        }
                    }
                });
                if from == to { lanes } else { [self.low_words(lanes); 2] }
            }
        }
    }

    /// Calls `each` for each register that the lanes of a width take.
    pub fn by_halves(&mut self, width: Width, mut each: impl FnMut(&mut Self, usize) -> Ymm) -> Lanes {
        let first = each(self, 0);
        [first, if width == Width::Wide { each(self, 1) } else { first }]
    }

    /// An operation whose result has its operands' width.
    fn primitive(&mut self, primitive: Primitive, width: Width, [a, b, c]: [Ymm; 3], count: Count) -> Ymm {
        use Primitive::*;
        match (primitive, width) {
            (Add, _) => self.commutative(width.pick(ADD), a, b),
            (Sub, _) => self.binary(width.pick(SUB), a, b),
            (Mul, Width::Narrow) => self.commutative(MUL, a, b),
            (Mul, Width::Wide) => self.wide_product(a, b),
            (And, _) => self.commutative(AND, a, b),
            (Or, _) => self.commutative(OR, a, b),
            (Xor, _) => self.commutative(XOR, a, b),
            (Shl, _) => self.shift(LEFT, width, a, count),
            (UnsignedShr, _) => self.shift(RIGHT, width, a, count),
            (SignedShr, Width::Narrow) => self.shift(SIGNED_RIGHT, width, a, count),
            (SignedShr, Width::Wide) => {
                let zero = self.splat(width, 0);
                let sign = self.binary(width.pick(GREATER), zero, a);
                let magnitude = self.commutative(XOR, a, sign);
                let shifted = self.shift(RIGHT, width, magnitude, count);
                self.commutative(XOR, shifted, sign)
            }
            (SignedMin, Width::Narrow) => self.commutative(VEX_Vpminsd_ymm_ymm_ymmm256, a, b),
            (SignedMax, Width::Narrow) => self.commutative(VEX_Vpmaxsd_ymm_ymm_ymmm256, a, b),
            (UnsignedMin, Width::Narrow) => self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, a, b),
            (UnsignedMax, Width::Narrow) => self.commutative(VEX_Vpmaxud_ymm_ymm_ymmm256, a, b),
            (SignedMin | SignedMax | UnsignedMin | UnsignedMax, Width::Wide) => {
                let is_less = self.less(width, matches!(primitive, SignedMin | SignedMax), a, b);
                let (then, otherwise) =
                    if matches!(primitive, SignedMin | UnsignedMin) { (a, b) } else { (b, a) };
                self.blend(is_less, then, otherwise)
            }
            (Equal, _) => self.commutative(width.pick(EQUAL), a, b),
            (NotEqual, _) => {
                let are_equal = self.commutative(width.pick(EQUAL), a, b);
                self.not(are_equal)
            }
            (SignedLess | UnsignedLess, _) => self.less(width, primitive == SignedLess, a, b),
            (UnsignedLessEqual, Width::Narrow) => {
                let least = self.commutative(VEX_Vpminud_ymm_ymm_ymmm256, a, b);
                self.commutative(width.pick(EQUAL), least, a)
            }
            (SignedLessEqual | UnsignedLessEqual, _) => {
                let is_greater = self.less(width, primitive == SignedLessEqual, b, a);
                self.not(is_greater)
            }
            (AddOverflows | SubOverflows, _) => {
                let (lesser, greater) = match primitive {
                    AddOverflows => (self.commutative(width.pick(ADD), a, b), a),
                    _ => (a, self.binary(width.pick(SUB), a, b)),
                };
                let zero = self.splat(width, 0);
                let [has_moved, is_negative] =
                    [(greater, lesser), (zero, b)].map(|(x, y)| self.binary(width.pick(GREATER), x, y));
                self.commutative(XOR, has_moved, is_negative)
            }
            (MulOverflows, _) => {
                let wrapped = self.commutative(MUL, a, b);
                let [a, b, wrapped] = [a, b, wrapped].map(|it| self.unary(VEX_Vcvtdq2ps_ymm_ymmm256, it));
                let product = self.commutative(FLOAT_MUL[0], a, b);
                let error = self.binary(FLOAT_SUB[0], product, wrapped);
                let (all_but_sign, limit) =
                    (self.splat(width, 0x7fff_ffff), self.float(width, 2f32.powi(30)));
                let magnitude = self.commutative(AND, error, all_but_sign);
                self.binary(GREATER[0], magnitude, limit)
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

    fn intrinsic(&mut self, intrinsic: Intrinsic, width: Width, [a, b, c]: [Ymm; 3], count: Count) -> Ymm {
        match intrinsic {
            Intrinsic::Sqrt => self.unary(width.pick(SQRT), a),
            Intrinsic::Rsqrt => {
                let (one, root) = (self.float(width, 1.0), self.unary(width.pick(SQRT), a));
                self.binary(width.pick(FLOAT_DIV), one, root)
            }
            Intrinsic::Fma => self.value(
                &[InRegister(a), Anywhere(b), Anywhere(c)],
                Effect::None,
                move |code, result, inputs| {
                    x86!(code, VEX_Vmovaps_ymm_ymmm256, SPARE[0], inputs[2]);
                    code.put(width.pick(FUSED_MUL_ADD), &[SPARE[0].into(), inputs[0], inputs[1]]);
                    x86!(code, VEX_Vmovaps_ymm_ymmm256, result, SPARE[0]);
                },
            ),
            Intrinsic::Fmin | Intrinsic::Fmax => {
                // The instruction gives its last operand unless the other is plainly beyond it.
                let extreme = self.binary(
                    width.pick(if intrinsic == Intrinsic::Fmin { FLOAT_MIN } else { FLOAT_MAX }),
                    b,
                    a,
                );
                let is_nan = self.compare(width, Predicate::Unordered, a, a);
                self.blend(is_nan, b, extreme)
            }
            Intrinsic::Rint | Intrinsic::Floor | Intrinsic::Ceil | Intrinsic::Trunc => {
                let mode = match intrinsic {
                    Intrinsic::Rint => 0,
                    Intrinsic::Floor => 1,
                    Intrinsic::Ceil => 2,
                    _ => 3,
                };
                self.instruction(width.pick(ROUND), &[Anywhere(a)], Some(mode))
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
    fn truncate_to_int(&mut self, width: Width, x: Lanes) -> Ymm {
        let limit = self.float(width, 2f32.powi(31));
        let too_large =
            self.by_halves(width, |steps, k| steps.compare(width, Predicate::LessEqual, limit, x[k]));
        let is_nan = self.by_halves(width, |steps, k| steps.compare(width, Predicate::Unordered, x[k], x[k]));
        let [truncated, too_large, is_nan] = match width {
            Width::Narrow => [self.unary(VEX_Vcvttps2dq_ymm_ymmm256, x[0]), too_large[0], is_nan[0]],
            Width::Wide => [
                self.narrow(VEX_Vcvttpd2dq_xmm_ymmm256, x),
                self.low_words(too_large),
                self.low_words(is_nan),
            ],
        };
        let saturated = self.commutative(XOR, truncated, too_large);
        self.binary(AND_NOT, is_nan, saturated)
    }

    fn wide_product(&mut self, a: Ymm, b: Ymm) -> Ymm {
        let [a_high, b_high] = [a, b].map(|it| self.shift(RIGHT, Width::Wide, it, Count::Constant(32)));
        let [low, first, second] = [(a, b), (a_high, b), (a, b_high)]
            .map(|(x, y)| self.commutative(VEX_Vpmuludq_ymm_ymm_ymmm256, x, y));
        let middle = self.commutative(ADD[1], first, second);
        let raised = self.shift(LEFT, Width::Wide, middle, Count::Constant(32));
        self.commutative(ADD[1], low, raised)
    }

    fn less(&mut self, width: Width, is_signed: bool, a: Ymm, b: Ymm) -> Ymm {
        let sign = self.splat(width, 1 << (width.bits() - 1));
        let [a, b] = [a, b].map(|it| if is_signed { it } else { self.commutative(XOR, it, sign) });
        self.binary(width.pick(GREATER), b, a)
    }

    fn compare(&mut self, width: Width, predicate: Predicate, a: Ymm, b: Ymm) -> Ymm {
        self.shuffle(width.pick(FLOAT_COMPARE), a, b, predicate as u8)
    }

    /// The count is taken modulo the width.
    fn shift(&mut self, shift: Shift, width: Width, a: Ymm, count: Count) -> Ymm {
        match count {
            Count::Constant(count) => {
                self.instruction(width.pick(shift.0), &[InRegister(a)], Some(count % width.bits()))
            }
            Count::Lanes(count) => {
                let modulus = self.splat(width, u64::from(width.bits()) - 1);
                let count = self.commutative(AND, count, modulus);
                self.binary(width.pick(shift.1), a, count)
            }
        }
    }

    fn select(&mut self, width: Width, condition: Ymm, then: Lanes, otherwise: Lanes) -> Lanes {
        let masks = if width == Width::Wide {
            self.widen(VEX_Vpmovsxdq_ymm_xmmm128, condition)
        } else {
            [condition; 2]
        };
        self.by_halves(width, |steps, k| steps.blend(masks[k], then[k], otherwise[k]))
    }

    fn blend(&mut self, mask: Ymm, then: Ymm, otherwise: Ymm) -> Ymm {
        let inputs = [InRegister(otherwise), Anywhere(then), InRegister(mask)];
        self.instruction(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &inputs, None)
    }

    /// The truth values for the bits of the byte that `byte` starts with.
    pub fn spread_bits(&mut self, byte: Ymm) -> Ymm {
        let bits = self.constant(std::array::from_fn(|lane| 1 << lane));
        let bytes = self.instruction(VEX_Vpbroadcastb_ymm_xmmm8, &[LowHalf(byte)], None);
        let own = self.binary(AND, bytes, bits);
        self.binary(EQUAL[0], own, bits)
    }

    fn widen(&mut self, code: Code, a: Ymm) -> Lanes {
        let high_half = self.instruction(VEX_Vpermq_ymm_ymmm256_imm8, &[Anywhere(a)], Some(0b11_10_11_10));
        [a, high_half].map(|half| self.instruction(code, &[LowHalf(half)], None))
    }

    /// `code` makes half a vector of a whole one.
    fn narrow(&mut self, code: Code, lanes: Lanes) -> Ymm {
        let [low, high] = lanes.map(|vector| {
            self.value(&[Anywhere(vector)], Effect::None, move |assembler, result, inputs| {
                assembler.put(code, &[result.low_half(), inputs[0]])
            })
        });
        self.shuffle(VEX_Vperm2f128_ymm_ymm_ymmm256_imm8, low, high, 0x20)
    }

    /// From 64 unsigned bits to 32, with all ones for what does not fit.
    pub fn saturating_truncate(&mut self, lanes: Lanes) -> Ymm {
        let (low, high, zero) = (self.low_words(lanes), self.high_words(lanes), self.splat(Width::Narrow, 0));
        let fits = self.binary(EQUAL[0], high, zero);
        let is_large = self.not(fits);
        self.binary(OR, low, is_large)
    }

    fn low_words(&mut self, lanes: Lanes) -> Ymm {
        self.words(lanes, 0b10_00_10_00)
    }

    fn high_words(&mut self, lanes: Lanes) -> Ymm {
        self.words(lanes, 0b11_01_11_01)
    }

    fn words(&mut self, [first, second]: Lanes, choice: u8) -> Ymm {
        let mixed = self.shuffle(VEX_Vshufps_ymm_ymm_ymmm256_imm8, first, second, choice);
        self.instruction(VEX_Vpermq_ymm_ymmm256_imm8, &[Anywhere(mixed)], Some(0b11_01_10_00))
    }

    /// Transposes the 4 x 4 words in the low halves of four vectors, and those in their high halves.
    pub fn transpose(&mut self, [a, b, c, d]: [Ymm; 4]) -> [Ymm; 4] {
        let [low, high] = [VEX_Vunpcklps_ymm_ymm_ymmm256, VEX_Vunpckhps_ymm_ymm_ymmm256]
            .map(|code| (self.binary(code, a, b), self.binary(code, c, d)));
        [(low, 0x44), (low, 0xee), (high, 0x44), (high, 0xee)]
            .map(|((x, y), choice)| self.shuffle(VEX_Vshufps_ymm_ymm_ymmm256_imm8, x, y, choice))
    }

    pub fn splat(&mut self, width: Width, bits: u64) -> Ymm {
        self.constant(width.pick([[bits as u32; LANES], bytemuck::cast([bits; LANES / 2])]))
    }

    fn float(&mut self, width: Width, value: f32) -> Ymm {
        self.splat(width, width.pick([value.to_bits().into(), f64::from(value).to_bits()]))
    }

    pub fn negate(&mut self, width: Width, a: Ymm) -> Ymm {
        let zero = self.splat(width, 0);
        self.binary(width.pick(SUB), zero, a)
    }

    fn not(&mut self, a: Ymm) -> Ymm {
        let ones = self.splat(Width::Wide, u64::MAX);
        self.binary(XOR, a, ones)
    }

    fn unary(&mut self, code: Code, a: Ymm) -> Ymm {
        self.instruction(code, &[Anywhere(a)], None)
    }

    fn binary(&mut self, code: Code, a: Ymm, b: Ymm) -> Ymm {
        self.instruction(code, &[InRegister(a), Anywhere(b)], None)
    }

    /// Only the last operand can be read straight from memory.
    fn commutative(&mut self, code: Code, a: Ymm, b: Ymm) -> Ymm {
        if self.is_in_memory(a) && !self.is_in_memory(b) {
            self.binary(code, b, a)
        } else {
            self.binary(code, a, b)
        }
    }

    fn shuffle(&mut self, code: Code, a: Ymm, b: Ymm, immediate: u8) -> Ymm {
        self.instruction(code, &[InRegister(a), Anywhere(b)], Some(immediate))
    }
}
