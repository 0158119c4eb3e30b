//! What Khronos's and Intel's extensions add to the functions of sub-groups and work-groups.

use oclair_ir::Scalar::{Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};
use oclair_ir::{
    Access, AddressSpace, Builtin, Collective, GroupFn, GroupOperation, ImageShape, Participants, Reduction,
    Scalar, SubGroupFn,
};
use strum::IntoEnumIterator;

use super::{
    ANY_WIDTH, INT, INTEGERS, INTEGERS_32_64, NUMBERS, SCALAR, T, Table, UINT, VECTOR, VOID, vector,
};
use crate::builtins::emit::Lowering;
use crate::builtins::signature::{Element, Qualifier, Spaces, Target, TypePattern, Width};

const BROADCAST: Builtin = Builtin::Group(GroupFn::Broadcast, Collective::SubGroup);
const SCANS: [GroupOperation; 3] =
    [GroupOperation::Reduce, GroupOperation::ScanInclusive, GroupOperation::ScanExclusive];
const INTEL_CHAR: &str = "cl_intel_subgroups_char";
const INTEL_SHORT: &str = "cl_intel_subgroups_short";

pub(super) fn add_to(table: &mut Table) {
    extended_types(table);
    arithmetic(table);
    SubGroupFn::iter().for_each(|function| other(table, function));
    for (suffix, scalar, widths, extension) in [
        ("", UInt, &[1, 2, 4, 8][..], "cl_intel_subgroups"),
        ("_ui", UInt, &[1, 2, 4, 8], INTEL_SHORT),
        ("_us", UShort, &[1, 2, 4, 8, 16], INTEL_SHORT),
        ("_uc", UChar, &[1, 2, 4, 8, 16], INTEL_CHAR),
        ("_ul", ULong, &[1, 2, 4, 8], "cl_intel_subgroups_long"),
    ] {
        widths.iter().for_each(|&width| blocks(table, suffix, scalar, width, extension));
    }
}

fn extended_types(table: &mut Table) {
    const NARROW: &[Scalar] = &[Char, UChar, Short, UShort];
    const EXTENSION: &str = "cl_khr_subgroup_extended_types";
    table.extension(BROADCAST, EXTENSION).over(NARROW, SCALAR, &[T, UINT], T).over(
        NUMBERS,
        VECTOR,
        &[T, UINT],
        T,
    );
    let of_intel = [(&NARROW[..2], INTEL_CHAR), (&NARROW[2..], INTEL_SHORT)];
    for (scalars, extension) in of_intel {
        let entry = table.function(format!("intel_{BROADCAST}"), Lowering::Direct(BROADCAST));
        entry.needs(extension).over(scalars, &[1, 2, 3, 4, 8], &[T, UINT], T);
    }
    for operation in SCANS {
        for reduction in [Reduction::Add, Reduction::Min, Reduction::Max] {
            let builtin = Builtin::GroupArithmetic(Participants::SubGroup, operation, reduction);
            table.extension(builtin, EXTENSION).over(NARROW, SCALAR, &[T], T);
            for (scalars, extension) in of_intel {
                table.function(format!("intel_{builtin}"), Lowering::Direct(builtin)).needs(extension).over(
                    scalars,
                    SCALAR,
                    &[T],
                    T,
                );
            }
        }
    }
}

fn arithmetic(table: &mut Table) {
    use Reduction::*;
    for reduction in Reduction::iter() {
        let (scalars, of_work_groups): (&[_], &[_]) = match reduction {
            Add | Min | Max => (NUMBERS, &[]),
            Mul => (NUMBERS, &NUMBERS[..7]),
            And | Or | Xor => (INTEGERS, INTEGERS_32_64),
            LogicalAnd | LogicalOr | LogicalXor => (&[Int], &[Int]),
        };
        let of = |participants, operation| Builtin::GroupArithmetic(participants, operation, reduction);
        for operation in SCANS {
            let builtin = of(Participants::SubGroupNonUniform, operation);
            table.extension(builtin, "cl_khr_subgroup_non_uniform_arithmetic").over(scalars, SCALAR, &[T], T);
            if !of_work_groups.is_empty() {
                let entry = table.extension(
                    of(Participants::WorkGroup, operation),
                    "cl_khr_work_group_uniform_arithmetic",
                );
                entry.when(|dialect| dialect.work_group_functions).over(of_work_groups, SCALAR, &[T], T);
            }
        }
        let clustered = of(Participants::SubGroupNonUniform, GroupOperation::ClusteredReduce);
        table.extension(clustered, "cl_khr_subgroup_clustered_reduce").over(scalars, SCALAR, &[T, UINT], T);
    }
}

fn other(table: &mut Table, function: SubGroupFn) {
    use SubGroupFn::*;
    const BALLOT: TypePattern = vector(UInt, 4);
    let extension = match function {
        Elect | NonUniformAll | NonUniformAny | NonUniformAllEqual => "cl_khr_subgroup_non_uniform_vote",
        Shuffle | ShuffleXor => "cl_khr_subgroup_shuffle",
        ShuffleUp | ShuffleDown => "cl_khr_subgroup_shuffle_relative",
        Rotate | ClusteredRotate => "cl_khr_subgroup_rotate",
        IntelShuffle | IntelShuffleXor | IntelShuffleUp | IntelShuffleDown => "cl_intel_subgroups",
        IntelBlockRead | IntelBlockWrite => return,
        _ => "cl_khr_subgroup_ballot",
    };
    let entry = table.extension(Builtin::SubGroup(function), extension);
    match function {
        Elect => entry.takes(&[], INT),
        NonUniformAll | NonUniformAny => entry.takes(&[INT], INT),
        NonUniformAllEqual => entry.over(NUMBERS, SCALAR, &[T], INT),
        NonUniformBroadcast => entry.over(NUMBERS, ANY_WIDTH, &[T, UINT], T),
        BroadcastFirst => entry.over(NUMBERS, SCALAR, &[T], T),
        Ballot => entry.takes(&[INT], BALLOT),
        InverseBallot => entry.takes(&[BALLOT], INT),
        BallotBitExtract => entry.takes(&[BALLOT, UINT], INT),
        BallotBitCount | BallotInclusiveScan | BallotExclusiveScan | BallotFindLsb | BallotFindMsb => {
            entry.takes(&[BALLOT], UINT)
        }
        EqMask | GeMask | GtMask | LeMask | LtMask => entry.takes(&[], BALLOT),
        Shuffle | ShuffleXor | ShuffleUp | ShuffleDown => entry.over(NUMBERS, SCALAR, &[T, UINT], T),
        Rotate => entry.over(NUMBERS, SCALAR, &[T, INT], T),
        ClusteredRotate => entry.over(NUMBERS, SCALAR, &[T, INT, UINT], T),
        IntelShuffle | IntelShuffleXor | IntelShuffleUp | IntelShuffleDown | IntelBlockRead
        | IntelBlockWrite => {
            let parameters = &[T, T, UINT][usize::from(matches!(function, IntelShuffle | IntelShuffleXor))..];
            (entry.over(&[Float, Int, UInt], ANY_WIDTH, parameters, T))
                .over(&[Long, ULong, Half, Double], SCALAR, parameters, T)
                .needs(INTEL_SHORT)
                .over(&[Short, UShort], ANY_WIDTH, parameters, T)
                .needs(INTEL_CHAR)
                .over(&[Char, UChar], ANY_WIDTH, parameters, T)
        }
    };
}

fn blocks(table: &mut Table, suffix: &str, scalar: Scalar, width: u8, extension: &'static str) {
    const COORDINATES: TypePattern = vector(Int, 2);
    let data = vector(scalar, width);
    let count = if width == 1 { String::new() } else { width.to_string() };
    for (function, qualifier, accesses, rest, result) in [
        (SubGroupFn::IntelBlockRead, Qualifier::Const, &[Access::ReadOnly, Access::ReadWrite], &[][..], data),
        (
            SubGroupFn::IntelBlockWrite,
            Qualifier::Plain,
            &[Access::WriteOnly, Access::ReadWrite],
            &[data],
            VOID,
        ),
    ] {
        let pointer = |space| {
            TypePattern::Pointer(
                Spaces::Only(space),
                qualifier,
                Target::Number(Element::Is(scalar), Width::Is(1)),
            )
        };
        let (builtin, image) = (Builtin::SubGroup(function), TypePattern::Image(&[ImageShape::D2], accesses));
        (table.function(format!("{builtin}{suffix}{count}"), Lowering::Direct(builtin)).needs(extension))
            .takes(&[&[pointer(AddressSpace::Global)], rest].concat(), result)
            .takes(&[&[image, COORDINATES], rest].concat(), result)
            .needs("cl_intel_subgroup_local_block_io")
            .takes(&[&[pointer(AddressSpace::Local)], rest].concat(), result);
    }
}
