//! Where the selection of instructions differs for AVX-512: it has truth values in mask registers, and one instruction
//! for much that takes AVX2 several.

use iced_x86::Code::{self, *};
use oclair_mir::scalar::{Intrinsic, Primitive, ScalarFunction, ValueKind};

use super::arithmetic::{
    ADD, AND, AND_NOT, Count, NarrowAndWide, OR, SHUFFLE_QUADS, SUB, Selector, Shift, XOR, ignored_bytes,
};
use super::vector::Form;
use crate::abi::Width::{self, Narrow, Wide};
use crate::lir::{Builder, Class, Op, Operand, Pair, Var};

const SIGNED_COMPARE: NarrowAndWide =
    [EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8];
const UNSIGNED_COMPARE: NarrowAndWide =
    [EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8, EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8];
const ROTATE: NarrowAndWide = [EVEX_Vprold_zmm_k1z_zmmm512b32_imm8, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8];
const ROTATE_BY_LANES: NarrowAndWide =
    [EVEX_Vprolvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vprolvq_zmm_k1z_zmm_zmmm512b64];
const WIDE_SIGNED_RIGHT: Shift =
    Shift([EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8; 2], [EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64; 2]);

/// Any bitwise function of three vectors, by its truth table.
const TERNARY_LOGIC: Code = EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8;
/// The tables that give just one of its operands, in the order of [`Form::Ternary`].
const OPERAND_TABLES: [u8; 3] = [0xcc, 0xaa, 0xf0];

/// The instruction that does to 512 bits what one of AVX2 does to 256. Those of AVX-512 stay as they are.
pub fn twin(code: Code) -> Code {
    match code {
        VEX_Vpaddd_ymm_ymm_ymmm256 => EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpsubd_ymm_ymm_ymmm256 => EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpmulld_ymm_ymm_ymmm256 => EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpminsd_ymm_ymm_ymmm256 => EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpmaxsd_ymm_ymm_ymmm256 => EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpminud_ymm_ymm_ymmm256 => EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpmaxud_ymm_ymm_ymmm256 => EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpsllvd_ymm_ymm_ymmm256 => EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpsrlvd_ymm_ymm_ymmm256 => EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpsravd_ymm_ymm_ymmm256 => EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vunpcklps_ymm_ymm_ymmm256 => EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32,
        VEX_Vunpckhps_ymm_ymm_ymmm256 => EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpaddq_ymm_ymm_ymmm256 => EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpsubq_ymm_ymm_ymmm256 => EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpsllvq_ymm_ymm_ymmm256 => EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpsrlvq_ymm_ymm_ymmm256 => EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpmuldq_ymm_ymm_ymmm256 => EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpmuludq_ymm_ymm_ymmm256 => EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpand_ymm_ymm_ymmm256 => EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpandn_ymm_ymm_ymmm256 => EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpor_ymm_ymm_ymmm256 => EVEX_Vpord_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpxor_ymm_ymm_ymmm256 => EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32,
        VEX_Vpshufb_ymm_ymm_ymmm256 => EVEX_Vpshufb_zmm_k1z_zmm_zmmm512,
        VEX_Vshufps_ymm_ymm_ymmm256_imm8 => EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8,
        VEX_Vpslld_ymm_ymm_imm8 => EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8,
        VEX_Vpsrld_ymm_ymm_imm8 => EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8,
        VEX_Vpsrad_ymm_ymm_imm8 => EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8,
        VEX_Vpsllq_ymm_ymm_imm8 => EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8,
        VEX_Vpsrlq_ymm_ymm_imm8 => EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8,
        VEX_Vaddps_ymm_ymm_ymmm256 => EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er,
        VEX_Vsubps_ymm_ymm_ymmm256 => EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er,
        VEX_Vmulps_ymm_ymm_ymmm256 => EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er,
        VEX_Vdivps_ymm_ymm_ymmm256 => EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er,
        VEX_Vfmadd231ps_ymm_ymm_ymmm256 => EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er,
        VEX_Vminps_ymm_ymm_ymmm256 => EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae,
        VEX_Vmaxps_ymm_ymm_ymmm256 => EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae,
        VEX_Vsqrtps_ymm_ymmm256 => EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er,
        VEX_Vroundps_ymm_ymmm256_imm8 => EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae,
        VEX_Vcmpps_ymm_ymm_ymmm256_imm8 => EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
        VEX_Vblendvps_ymm_ymm_ymmm256_ymm => EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32,
        VEX_Vaddpd_ymm_ymm_ymmm256 => EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er,
        VEX_Vsubpd_ymm_ymm_ymmm256 => EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er,
        VEX_Vmulpd_ymm_ymm_ymmm256 => EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er,
        VEX_Vdivpd_ymm_ymm_ymmm256 => EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er,
        VEX_Vfmadd231pd_ymm_ymm_ymmm256 => EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
        VEX_Vminpd_ymm_ymm_ymmm256 => EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae,
        VEX_Vmaxpd_ymm_ymm_ymmm256 => EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae,
        VEX_Vsqrtpd_ymm_ymmm256 => EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er,
        VEX_Vroundpd_ymm_ymmm256_imm8 => EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
        VEX_Vcmppd_ymm_ymm_ymmm256_imm8 => EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
        VEX_Vblendvpd_ymm_ymm_ymmm256_ymm => EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
        VEX_Vpmovsxdq_ymm_xmmm128 => EVEX_Vpmovsxdq_zmm_k1z_ymmm256,
        VEX_Vpmovzxdq_ymm_xmmm128 => EVEX_Vpmovzxdq_zmm_k1z_ymmm256,
        VEX_Vcvtdq2ps_ymm_ymmm256 => EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er,
        VEX_Vcvttps2dq_ymm_ymmm256 => EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae,
        VEX_Vcvtdq2pd_ymm_xmmm128 => EVEX_Vcvtdq2pd_zmm_k1z_ymmm256b32_er,
        VEX_Vcvtps2pd_ymm_xmmm128 => EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae,
        VEX_Vcvtpd2ps_xmm_ymmm256 => EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er,
        VEX_Vcvttpd2dq_xmm_ymmm256 => EVEX_Vcvttpd2dq_ymm_k1z_zmmm512b64_sae,
        other => other,
    }
}

pub fn count_repeats(builder: &mut Builder<'_>, numbers: Var, active: Operand) -> (Var, Operand) {
    let (bits, mask) =
        (builder.broadcast(Narrow, active), builder.pure(Class::Mask, Op::MaskFromBits, &[active]));
    let mut selector = Selector(builder);
    let [zero, one] = [0, 1].map(|it| selector.splat(Narrow, it));
    // Each lane has a bit for each earlier one with the same number.
    let conflicts = selector.unary(EVEX_Vpconflictd_zmm_k1z_zmmm512b32, numbers);
    let earlier = selector.commutative(AND, conflicts, bits);
    let [before, _] =
        selector.compute(ScalarFunction::Intrinsic(Intrinsic::Popcount, ValueKind::Bits32), &[[earlier; 2]]);
    let mut any = selector.blend(Narrow, mask, earlier, zero);
    for code in [SHUFFLE_QUADS, VEX_Vshufps_ymm_ymm_ymmm256_imm8] {
        for swap in [0b01_00_11_10, 0b10_11_00_01] {
            let swapped = selector.shuffle(code, any, any, swap);
            any = selector.commutative(OR, any, swapped);
        }
    }
    let counts = selector.commutative(ADD[0], before, one);
    (counts, builder.pure(Class::Scalar, Op::FirstLane(Narrow), &[any.into()]).into())
}

impl Selector<'_, '_> {
    /// A function of one register's lanes, if the instructions for AVX2 have no twins or are more than it takes.
    pub fn in_avx512(
        &mut self,
        function: ScalarFunction,
        width: Width,
        [a, b]: [Var; 2],
        count: Count,
    ) -> Option<Var> {
        match function {
            ScalarFunction::Primitive(it, _) => self.primitive_in_avx512(it, width, [a, b], count),
            ScalarFunction::Intrinsic(it, _) => self.intrinsic_in_avx512(it, width, a, count),
        }
    }

    fn primitive_in_avx512(
        &mut self,
        primitive: Primitive,
        width: Width,
        [a, b]: [Var; 2],
        count: Count,
    ) -> Option<Var> {
        use Primitive::*;
        let mut compare = |codes, predicate| {
            self.giving(Class::Mask, Form::Binary, width.pick(codes), &[a, b], Some(predicate))
        };
        Some(match (primitive, width) {
            (Equal, _) => compare(SIGNED_COMPARE, 0),
            (SignedLess, _) => compare(SIGNED_COMPARE, 1),
            (SignedLessEqual, _) => compare(SIGNED_COMPARE, 2),
            (NotEqual, _) => compare(SIGNED_COMPARE, 4),
            (UnsignedLess, _) => compare(UNSIGNED_COMPARE, 1),
            (UnsignedLessEqual, _) => compare(UNSIGNED_COMPARE, 2),
            (And, _) => self.fuse_logic(0x88, [a, b])?,
            (Or, _) => self.fuse_logic(0xee, [a, b])?,
            (Xor, _) => self.fuse_logic(0x66, [a, b])?,
            (SignedShr, Wide) => self.shift(WIDE_SIGNED_RIGHT, width, a, count),
            (SignedMin, Wide) => self.commutative(EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64, a, b),
            (SignedMax, Wide) => self.commutative(EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64, a, b),
            (UnsignedMin, Wide) => self.commutative(EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64, a, b),
            (UnsignedMax, Wide) => self.commutative(EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64, a, b),
            _ => return None,
        })
    }

    fn intrinsic_in_avx512(
        &mut self,
        intrinsic: Intrinsic,
        width: Width,
        a: Var,
        count: Count,
    ) -> Option<Var> {
        use Intrinsic::*;
        Some(match (intrinsic, count) {
            (Clz, _) => self.unary(EVEX_Vplzcntd_zmm_k1z_zmmm512b32, a),
            (UintToFloat, _) => self.unary(EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er, a),
            (TruncToUint, _) => {
                // The maximum gives zero for NaN, and the conversion gives all ones for what is too large.
                let zero = self.splat(width, 0);
                let x = self.binary(VEX_Vmaxps_ymm_ymm_ymmm256, a, zero);
                self.unary(EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae, x)
            }
            (RotateLeft, Count::Constant(count)) => {
                self.instruction(Form::Unary, width.pick(ROTATE), &[a], Some(count % width.bits()))
            }
            (RotateLeft, Count::Lanes(count)) => self.binary(width.pick(ROTATE_BY_LANES), a, count),
            (NoZeroByteIn1 | NoZeroByteIn2 | NoZeroByteIn4, _) => {
                // Taking one from each byte sets the top bit of the lowest zero byte, and of no clear one below it.
                let (ones, tops) = (self.splat(width, 0x0101_0101), 0x8080_8080 & !ignored_bytes(intrinsic));
                let (lowered, tops) = (self.binary(SUB[0], a, ones), self.splat(width, tops));
                let newly_set = self.binary(AND_NOT, a, lowered);
                self.giving(
                    Class::Mask,
                    Form::Commutative,
                    EVEX_Vptestnmd_kr_k1_zmm_zmmm512b32,
                    &[newly_set, tops],
                    None,
                )
            }
            _ => return None,
        })
    }

    /// Logic on truth values.
    pub fn on_masks(&mut self, primitive: Primitive, [a, b, c]: [Var; 3]) -> Var {
        match primitive {
            Primitive::And => self.masks(VEX_Kandw_kr_kr_kr, a, b),
            Primitive::Or => self.masks(VEX_Korw_kr_kr_kr, a, b),
            Primitive::Xor => self.masks(VEX_Kxorw_kr_kr_kr, a, b),
            Primitive::Select => {
                let (then, otherwise) =
                    (self.masks(VEX_Kandw_kr_kr_kr, a, b), self.masks(VEX_Kandnw_kr_kr_kr, a, c));
                self.masks(VEX_Korw_kr_kr_kr, then, otherwise)
            }
            _ => unreachable!("{primitive:?} does not take truth values"),
        }
    }

    fn masks(&mut self, code: Code, a: Var, b: Var) -> Var {
        self.giving(Class::Mask, Form::Masks, code, &[a, b], None)
    }

    /// From the masks for two vectors of 64-bit lanes.
    pub fn join_masks(&mut self, [low, high]: Pair) -> Var {
        self.masks(VEX_Kunpckbw_kr_kr_kr, high, low)
    }

    /// The opposite. An instruction ignores the bits above its lanes.
    pub fn split_mask(&mut self, mask: Var) -> Pair {
        match self.0.definition(mask) {
            Some((op, &[Operand::Var(high), Operand::Var(low)]))
                if op == Form::Masks.op(VEX_Kunpckbw_kr_kr_kr, None) =>
            {
                [low, high]
            }
            _ => [
                mask,
                self.giving(Class::Mask, Form::FromRegister, VEX_Kshiftrw_kr_kr_imm8, &[mask], Some(8)),
            ],
        }
    }

    /// Gives each word the one at a position among those of two vectors.
    pub fn permute(&mut self, [first, second]: Pair, position: impl Fn(usize) -> usize) -> Var {
        let positions = self.0.constant(std::array::from_fn(|word| position(word) as u32));
        self.instruction(
            Form::Ternary,
            EVEX_Vpermt2d_zmm_k1z_zmm_zmmm512b32,
            &[positions, second, first],
            None,
        )
    }

    /// One instruction for a bitwise function of two vectors and for those that give them, if they come from no more
    /// than three. In its table, the first operand is the middle bit and the second is the lowest.
    fn fuse_logic(&mut self, table: u8, operands: [Var; 2]) -> Option<Var> {
        let definitions = operands.map(|it| self.as_logic(it));
        let own = operands.map(|it| (OPERAND_TABLES[0], [it; 3]));
        let choices = [definitions, [definitions[0], Some(own[1])], [Some(own[0]), definitions[1]]];
        let is_ones = |var| self.0.as_splat(Wide, var) == Some(u64::MAX);
        let (inner, inputs) = choices.into_iter().find_map(|[a, b]| {
            let inner = [a?, b?];
            let mut inputs: Vec<_> = inner.iter().flat_map(|it| it.1).filter(|&it| !is_ones(it)).collect();
            // The last is overwritten, and the newest is the likeliest not to be needed again.
            inputs.sort_by_key(|&it| (self.0.as_splat(Narrow, it).is_none(), it.0));
            inputs.dedup();
            match inputs[..] {
                [old, new] => Some((inner, [old, old, new])),
                [oldest, old, new] => Some((inner, [old, oldest, new])),
                _ => None,
            }
        })?;
        let table_of = |var| inputs.iter().position(|&it| it == var).map_or(u8::MAX, |k| OPERAND_TABLES[k]);
        let [a, b] = inner.map(|(table, operands)| compose(table, operands.map(table_of)));
        Some(self.instruction(Form::Ternary, TERNARY_LOGIC, &inputs, Some(compose(table, [a, b, b]))))
    }

    /// The table and the operands of the bitwise function that gives a vector, if one does.
    fn as_logic(&self, vector: Var) -> Option<(u8, [Var; 3])> {
        let (Op::Vector(op), operands) = self.0.definition(vector)? else { return None };
        let is = |code| op.code == twin(code) as u16;
        let table = match op.immediate {
            Some(table) if is(TERNARY_LOGIC) => table,
            _ => [(AND, 0x88), (OR, 0xee), (XOR, 0x66)].into_iter().find(|it| is(it.0))?.1,
        };
        Some((table, [operands[0].var()?, operands[1].var()?, operands[operands.len() - 1].var()?]))
    }
}

/// The table of a bitwise function of three others.
fn compose(table: u8, [middle, low, high]: [u8; 3]) -> u8 {
    (0..8).fold(0, |all, row| {
        let bit = |table: u8| table >> row & 1;
        all | (table >> (bit(high) << 2 | bit(middle) << 1 | bit(low)) & 1) << row
    })
}
