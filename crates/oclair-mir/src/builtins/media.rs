//! AMD's media operations, which mostly treat a word as four bytes.

use oclair_ir::BinaryOp::{Add, And, Or, Shl, Shr, Sub};
use oclair_ir::Scalar::{Float, Int, UChar, UInt, ULong, UShort};
use oclair_ir::{Comparison, MathFn, MediaFn, Rounding, Scalar};
use smallvec::smallvec;

use super::bitcast::{join, shift};
use super::{Components, bit, bitcast, by_component, convert, math};
use crate::ssa::{ScalarBuilder, TypedValue};

pub fn expand(
    builder: &mut dyn ScalarBuilder,
    function: MediaFn,
    arguments: &[Components],
    result: Scalar,
) -> Components {
    match function {
        MediaFn::Pack => {
            let byte = |&value: &TypedValue| {
                let whole = convert(builder, value, Int, Rounding::Zero, false);
                builder.resize(whole, UChar)
            };
            let bytes: Components = arguments[0].iter().map(byte).collect();
            smallvec![join(builder, &bytes, UInt)]
        }
        MediaFn::Sad4 => {
            let pairs = arguments[0].iter().zip(&arguments[1]);
            smallvec![pairs.fold(arguments[2][0], |sum, (&a, &b)| component(
                builder,
                MediaFn::Sad,
                &[a, b, sum],
                UInt
            ))]
        }
        _ => {
            by_component(arguments).map(|operands| component(builder, function, &operands, result)).collect()
        }
    }
}

fn component(
    builder: &mut dyn ScalarBuilder,
    function: MediaFn,
    operands: &[TypedValue],
    result: Scalar,
) -> TypedValue {
    use MediaFn::*;
    let [a, b, c] = [0, 1, 2].map(|position| operands[position.min(operands.len() - 1)]);
    match function {
        Unpack0 | Unpack1 | Unpack2 | Unpack3 => {
            let byte = fields(builder, a, UChar)[function as usize - Unpack0 as usize];
            convert(builder, byte.retype(Int), Float, Rounding::Even, false)
        }
        Bitalign => align(builder, a, b, c),
        Bytealign => {
            let bits = shift(builder, Shl, c, 3);
            align(builder, a, b, bits)
        }
        Lerp => {
            let [a, b, c] = [a, b, c].map(|word| fields(builder, word, UChar));
            let average = |k: usize| {
                let (sum, rounding) = (builder.binary(Add, a[k], b[k]), masked(builder, c[k], 1));
                let rounded = builder.binary(Add, sum, rounding);
                shift(builder, Shr, rounded, 1).retype(UChar)
            };
            let bytes = [0, 1, 2, 3].map(average);
            join(builder, &bytes, UInt)
        }
        Pack | Sad4 | Sad | Msad | Sadhi | Sadw | Sadd => {
            let unit = match function {
                Sadw => UShort,
                Sadd => UInt,
                _ => UChar,
            };
            let sum = differences(builder, [a, b], unit, function == Msad);
            let sum = shift(builder, Shl, sum, if function == Sadhi { 16 } else { 0 });
            builder.binary(Add, sum, c)
        }
        Qsad | Mqsad => {
            let totals = fields(builder, c, UShort);
            let at_byte = |k: u32| {
                let window = shift(builder, Shr, a, 8 * k);
                let window = builder.resize(window, UInt);
                let sum = differences(builder, [window, b], UChar, function == Mqsad);
                let total = builder.binary(Add, sum, totals[k as usize]);
                builder.resize(total, UShort)
            };
            let sums = [0, 1, 2, 3].map(at_byte);
            join(builder, &sums, ULong)
        }
        Bfm => {
            let one = builder.bits(UInt, 1);
            let power = builder.binary(Shl, one, a);
            let ones = builder.binary(Sub, power, one);
            builder.binary(Shl, ones, b)
        }
        Bfe => {
            let [offset, count] = [b, c].map(|number| masked(builder, number, 31));
            let width = builder.bits(UInt, 32);
            let room = builder.binary(Sub, width, offset);
            let count = builder.min(count, room);
            bit::extract(builder, a, offset, count)
        }
        Min3 | Max3 => [b, c].into_iter().fold(a, |x, y| extreme(builder, function == Max3, x, y)),
        Median3 => {
            let [low, high] = [false, true].map(|is_max| extreme(builder, is_max, a, b));
            let capped = extreme(builder, false, high, c);
            extreme(builder, true, low, capped)
        }
    }
    .retype(result)
}

fn masked(builder: &mut dyn ScalarBuilder, value: TypedValue, mask: u64) -> TypedValue {
    let mask = builder.bits(value.ty, mask);
    builder.binary(And, value, mask)
}

/// The parts of a value that have the size of `unit`, each as a `uint`.
fn fields(builder: &mut dyn ScalarBuilder, value: TypedValue, unit: Scalar) -> Components {
    let parts = bitcast(builder, &[value], unit, value.ty.bytes() / unit.bytes());
    parts.into_iter().map(|part| builder.resize(part, UInt)).collect()
}

/// The low word of two that are shifted down together, by a count modulo 32.
fn align(
    builder: &mut dyn ScalarBuilder,
    high: TypedValue,
    low: TypedValue,
    count: TypedValue,
) -> TypedValue {
    let (most, raised) = (builder.bits(UInt, 31), shift(builder, Shl, high, 1));
    let rest = builder.binary(Sub, most, count);
    let (high, low) = (builder.binary(Shl, raised, rest), builder.binary(Shr, low, count));
    builder.binary(Or, high, low)
}

/// The sum of the absolute differences between the parts of two words. If it `is_masked`, a zero in the second does not
/// count.
fn differences(
    builder: &mut dyn ScalarBuilder,
    words: [TypedValue; 2],
    unit: Scalar,
    is_masked: bool,
) -> TypedValue {
    let (zero, [a, b]) = (builder.bits(UInt, 0), words.map(|word| fields(builder, word, unit)));
    a.into_iter().zip(b).fold(zero, |sum, (a, b)| {
        let (greater, lesser) = (builder.max(a, b), builder.min(a, b));
        let mut difference = builder.binary(Sub, greater, lesser);
        if is_masked {
            let is_ignored = builder.compare(Comparison::Eq, b, zero);
            difference = builder.select(is_ignored, zero, difference);
        }
        builder.binary(Add, sum, difference)
    })
}

fn extreme(builder: &mut dyn ScalarBuilder, is_max: bool, a: TypedValue, b: TypedValue) -> TypedValue {
    match (a.ty.is_float(), is_max) {
        (true, _) => math::expand(builder, if is_max { MathFn::Fmax } else { MathFn::Fmin }, &[a, b], a.ty),
        (false, true) => builder.max(a, b),
        (false, false) => builder.min(a, b),
    }
}
