use fastrand::Rng;
use oclair_ir::{Builtin, IntegerFn, Scalar};
use strum::IntoEnumIterator;

use super::{call, integer_sample, integer_value, saturate, wrap};

fn expected(function: IntegerFn, ty: Scalar, result: Scalar, bits: [u64; 3]) -> u64 {
    let [a, b, c] = bits.map(|bits| integer_value(ty, bits));
    let size = ty.bits();
    // Only the product of two `ulong` can wrap, and its bits are still right.
    let high = a.wrapping_mul(b) >> size;
    let value = match function {
        IntegerFn::AddSat => return saturate(ty, a + b),
        IntegerFn::SubSat => return saturate(ty, a - b),
        IntegerFn::MadSat => return saturate(ty, a.saturating_mul(b).saturating_add(c)),
        IntegerFn::Abs => a.abs(),
        IntegerFn::AbsDiff => (a - b).abs(),
        IntegerFn::Hadd => (a + b) >> 1,
        IntegerFn::Rhadd => (a + b + 1) >> 1,
        IntegerFn::Clamp => a.max(b).min(c),
        IntegerFn::Max => a.max(b),
        IntegerFn::Min => a.min(b),
        IntegerFn::Clz => (bits[0].leading_zeros() - (64 - size)).into(),
        IntegerFn::Ctz => bits[0].trailing_zeros().min(size).into(),
        IntegerFn::Popcount => bits[0].count_ones().into(),
        IntegerFn::MulHi => high,
        IntegerFn::MadHi => high + c,
        IntegerFn::Mul24 => a * b,
        IntegerFn::Mad24 => a * b + c,
        IntegerFn::Rotate => {
            let shifted = i128::from(bits[0]) << b.rem_euclid(size.into());
            shifted | shifted >> size
        }
        IntegerFn::Upsample => a << size | i128::from(bits[1]),
    };
    wrap(result, value)
}

fn result_type(function: IntegerFn, ty: Scalar) -> Option<Scalar> {
    match function {
        IntegerFn::Abs | IntegerFn::AbsDiff => Some(ty.to_unsigned()),
        IntegerFn::Mul24 | IntegerFn::Mad24 => (ty.bits() == 32).then_some(ty),
        IntegerFn::Upsample => Scalar::iter().find(|wide| {
            wide.is_integer() && wide.bits() == 2 * ty.bits() && wide.is_signed() == ty.is_signed()
        }),
        _ => Some(ty),
    }
}

#[test]
fn integer_functions_agree_with_wide_arithmetic() {
    let mut rng = Rng::with_seed(1);
    for ty in Scalar::iter().filter(|ty| ty.is_integer()) {
        for function in IntegerFn::iter() {
            let Some(result) = result_type(function, ty) else { continue };
            for _ in 0..2000 {
                let bits @ [a, b, c] = [(); 3].map(|()| integer_sample(ty, &mut rng));
                let actual = call(Builtin::Integer(function), &[(ty, &[a]), (ty, &[b]), (ty, &[c])], result);
                assert_eq!(actual, [expected(function, ty, result, bits)], "{function} of {ty} {bits:x?}");
            }
        }
    }
}
