//! The extended bit operations and the media operations, against models that go a bit or a byte at a time.

use fastrand::Rng;
use oclair_ir::Scalar::*;
use oclair_ir::{BitFn, Builtin, MediaFn, Scalar};
use strum::IntoEnumIterator;

use super::{call, integer_sample, wrap};

#[test]
fn bit_fields_of_every_place_and_size() {
    let mut rng = Rng::with_seed(1);
    for ty in [Char, UChar, Short, UShort, Int, UInt, Long, ULong] {
        let from_bits =
            |bit: &dyn Fn(u64) -> u64| vec![(0..ty.bits().into()).map(|at| (bit(at) & 1) << at).sum::<u64>()];
        let size = u64::from(ty.bits());
        for (offset, count) in
            (0..=size).flat_map(|offset| (0..=size - offset).map(move |count| (offset, count)))
        {
            let [base, new] = [(); 2].map(|()| wrap(ty, rng.u64(..).into()));
            let operands = [(ty, &[base][..]), (ty, &[new]), (UInt, &[offset]), (UInt, &[count])];
            let field = [operands[0], operands[2], operands[3]];
            let inserted = from_bits(&|at| {
                if (offset..offset + count).contains(&at) { new >> (at - offset) } else { base >> at }
            });
            assert_eq!(call(Builtin::Bit(BitFn::BitfieldInsert), &operands, ty), inserted);
            let unsigned = from_bits(&|at| if at < count { base >> (offset + at) } else { 0 });
            assert_eq!(
                call(Builtin::Bit(BitFn::BitfieldExtractUnsigned), &field, ty.to_unsigned()),
                unsigned
            );
            let signed = from_bits(&|at| if count == 0 { 0 } else { base >> (offset + at.min(count - 1)) });
            assert_eq!(call(Builtin::Bit(BitFn::BitfieldExtractSigned), &field, ty.to_signed()), signed);
            assert_eq!(
                call(Builtin::Bit(BitFn::BitReverse), &operands[..1], ty),
                from_bits(&|at| base >> (size - 1 - at))
            );
        }
    }
}

fn expected(function: MediaFn, [a, b, c]: [u64; 3]) -> u64 {
    use MediaFn::*;
    let byte = |word: u64, k: u64| word >> (8 * k) & 255;
    let sad = |a, is_masked: bool| {
        (0..4)
            .filter(|&k| !is_masked || byte(b, k) != 0)
            .map(|k| byte(a, k).abs_diff(byte(b, k)))
            .sum::<u64>()
    };
    let mut sorted = [a, b, c];
    sorted.sort_unstable();
    match function {
        Unpack0 | Unpack1 | Unpack2 | Unpack3 => {
            (byte(a, function as u64 - Unpack0 as u64) as f32).to_bits().into()
        }
        Bitalign => (a << 32 | b) >> (c & 31),
        Bytealign => (a << 32 | b) >> ((c & 3) * 8),
        Lerp => (0..4).map(|k| ((byte(a, k) + byte(b, k) + (byte(c, k) & 1)) / 2) << (8 * k)).sum(),
        Sad | Msad => c + sad(a, function == Msad),
        Sadhi => c + (sad(a, false) << 16),
        Sadw => c + (a >> 16).abs_diff(b >> 16) + (a & 0xffff).abs_diff(b & 0xffff),
        Sadd => c + a.abs_diff(b),
        Qsad | Mqsad => (0..4)
            .map(|k| {
                ((c >> (16 * k)).wrapping_add(sad(a >> (8 * k), function == Mqsad)) & 0xffff) << (16 * k)
            })
            .sum(),
        Bfm => ((1 << (a & 31)) - 1) << (b & 31),
        Bfe => a >> (b & 31) & ((1 << (c & 31)) - 1),
        Min3 => sorted[0],
        Median3 => sorted[1],
        Max3 => sorted[2],
        Pack | Sad4 => unreachable!(),
    }
}

#[test]
fn media_operations_on_words() {
    use MediaFn::*;
    let mut rng = Rng::with_seed(2);
    for function in MediaFn::iter().filter(|function| !matches!(function, Pack | Sad4)) {
        let (types, result): ([Scalar; 3], _) = match function {
            Qsad | Mqsad => ([ULong, UInt, ULong], ULong),
            Unpack0 | Unpack1 | Unpack2 | Unpack3 => ([UInt; 3], Float),
            _ => ([UInt; 3], UInt),
        };
        for _ in 0..300 {
            let bits = types.map(|ty| integer_sample(ty, &mut rng));
            let operands: Vec<_> = (0..function.arity()).map(|k| (types[k], &bits[k..=k])).collect();
            let wanted = wrap(result, expected(function, bits).into());
            assert_eq!(call(Builtin::Media(function), &operands, result), [wanted], "{function} {bits:x?}");
        }
    }
}

#[test]
fn media_operations_on_other_types() {
    let floats = [1.9f32, 255.0, 0.0, 258.0].map(|value| u64::from(value.to_bits()));
    assert_eq!(call(Builtin::Media(MediaFn::Pack), &[(Float, &floats)], UInt), [0x0200_ff01]);
    let three = [0, 1, 2].map(|k| (Float, &floats[k..=k]));
    assert_eq!(call(Builtin::Media(MediaFn::Median3), &three, Float), [floats[0]]);
    let sad4 = [(UInt, &[0x0100, 2, 0, 9 << 24][..]), (UInt, &[0, 5, 7, 0]), (UInt, &[100])];
    assert_eq!(call(Builtin::Media(MediaFn::Sad4), &sad4, UInt), [120]);
    let fields = [(Int, &[0xb0, 0x8000_0000][..]), (UInt, &[4, 28]), (UInt, &[4, 8])];
    assert_eq!(call(Builtin::Media(MediaFn::Bfe), &fields, Int), [0xffff_fffb, 0xffff_fff8]);
}
