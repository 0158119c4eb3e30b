//! The extended bit operations, and AMD's media operations.

use oclair_ir::Scalar::{Float, Int, UInt, ULong};
use oclair_ir::{BitFn, Builtin, MediaFn, Scalar};
use strum::IntoEnumIterator;

use super::{ANY_WIDTH, INTEGERS, INTEGERS_32, T, Table, UINT, vector};
use crate::builtins::signature::{Element, TypePattern, Width};

pub(super) fn add_to(table: &mut Table) {
    for function in BitFn::iter() {
        let (parameters, element) = match function {
            BitFn::BitfieldInsert => (&[T, T, UINT, UINT][..], Element::Same),
            BitFn::BitfieldExtractSigned => (&[T, UINT, UINT][..], Element::Signed),
            BitFn::BitfieldExtractUnsigned => (&[T, UINT, UINT][..], Element::Unsigned),
            BitFn::BitReverse => (&[T][..], Element::Same),
        };
        let entry = table.extension(Builtin::Bit(function), "cl_khr_extended_bit_ops");
        entry.over(INTEGERS, ANY_WIDTH, parameters, TypePattern::Number(element, Width::Same));
    }
    MediaFn::iter().for_each(|function| media(table, function));
}

fn media(table: &mut Table, function: MediaFn) {
    use MediaFn::*;
    const fn of(scalar: Scalar) -> TypePattern {
        TypePattern::Number(Element::Is(scalar), Width::Same)
    }
    let is_first = matches!(
        function,
        Pack | Unpack0 | Unpack1 | Unpack2 | Unpack3 | Bitalign | Bytealign | Lerp | Sad | Sad4 | Sadhi
    );
    let entry = table
        .extension(Builtin::Media(function), if is_first { "cl_amd_media_ops" } else { "cl_amd_media_ops2" });
    match function {
        Pack => entry.takes(&[vector(Float, 4)], UINT),
        Sad4 => entry.takes(&[vector(UInt, 4), vector(UInt, 4), UINT], UINT),
        Unpack0 | Unpack1 | Unpack2 | Unpack3 => entry.over(&[UInt], ANY_WIDTH, &[T], of(Float)),
        Qsad | Mqsad => entry.over(&[ULong], ANY_WIDTH, &[T, of(UInt), T], T),
        Bfe => entry.over(INTEGERS_32, ANY_WIDTH, &[T, of(UInt), of(UInt)], T),
        Median3 | Min3 | Max3 => entry.over(&[Float, Int, UInt], ANY_WIDTH, &[T; 3], T),
        _ => entry.over(&[UInt], ANY_WIDTH, &[T; 3][..function.arity()], T),
    };
}
