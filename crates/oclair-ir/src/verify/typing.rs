//! The types that each instruction takes and gives.

use smallvec::SmallVec;

use crate::ValueType::{Numeric, Pointer, Void};
use crate::{
    AtomicOp, BitFn, Builtin, Function, GroupFn, GroupOperation, ImageFn, Instruction, Layout, MathOutputFn,
    MediaFn, Module, Op, Participants, Reduction, RelationalFn, Scalar, SubGroupFn, ValueType,
};

const BOOL: ValueType = ValueType::BOOL;
const INT: ValueType = Numeric(Scalar::Int, 1);
const UINT: ValueType = Numeric(Scalar::UInt, 1);
const UINT4: ValueType = Numeric(Scalar::UInt, 4);
const ULONG: ValueType = Numeric(Scalar::ULong, 1);

fn is_float(ty: ValueType) -> bool {
    ty.scalar().is_some_and(Scalar::is_float)
}

fn is_integer(ty: ValueType) -> bool {
    ty.scalar().is_some_and(Scalar::is_integer)
}

fn is_number(ty: ValueType) -> bool {
    is_float(ty) || is_integer(ty)
}

/// Whether it is a scalar of 32 or 64 bits.
fn is_word(ty: ValueType) -> bool {
    matches!(ty, Numeric(scalar, 1) if scalar.bytes() >= 4)
}

pub(super) fn is_index(ty: ValueType) -> bool {
    is_word(ty) && is_integer(ty)
}

/// Whether `bits` can be a constant of the type.
pub(super) fn fits(bits: u64, ty: ValueType) -> bool {
    match ty {
        Void => false,
        Pointer => bits == 0,
        Numeric(Scalar::Bool, _) => bits <= 1,
        Numeric(scalar, _) => bits.unbounded_shr(scalar.bits()) == 0,
    }
}

fn size(ty: ValueType) -> Option<u64> {
    ty.scalar().map(|scalar| Layout::vector(scalar, ty.width()).size)
}

/// The instruction's operands must exist.
pub(super) fn is_well_typed(module: &Module, function: &Function, instruction: &Instruction) -> bool {
    let operands: SmallVec<[_; 6]> =
        instruction.op.operands().iter().map(|&value| function.instructions[value].ty).collect();
    let (operands, ty) = (operands.as_slice(), instruction.ty);
    let is = |expected: &[ValueType], result| operands == expected && ty == result;
    if !super::is_valid(ty) || operands.contains(&Void) {
        return false;
    }
    match &instruction.op {
        Op::Constant(bits) => fits(*bits, ty),
        Op::Uninitialised => ty != Void,
        Op::Parameter(position) => function.parameters.get(*position as usize) == Some(&ty),
        Op::VariableAddress(variable) => function.variables.get(*variable).is_some() && ty == Pointer,
        Op::GlobalAddress(global) => module.globals.get(*global).is_some() && ty == Pointer,
        Op::Statement => ty == Void,
        Op::Declare(variable) => function.variables.get(*variable).is_some() && ty == Void,
        Op::Unary(operator, _) => operands == [ty] && ty.scalar().is_some_and(|it| operator.accepts(it)),
        Op::Binary(operator, ..) => {
            operands == [ty, ty] && ty.scalar().is_some_and(|it| operator.accepts(it))
        }
        Op::Compare(..) => is(&[operands[0]; 2], Numeric(Scalar::Bool, operands[0].width())),
        Op::Select { .. } => is(&[BOOL, ty, ty], ty) || is(&[Numeric(Scalar::Bool, ty.width()), ty, ty], ty),
        Op::Convert { .. } => match (operands[0], ty) {
            (Numeric(_, from), Numeric(_, to)) => from == to,
            pair => pair == (Pointer, ULONG) || pair == (ULONG, Pointer),
        },
        Op::Bitcast(_) => is_number(operands[0]) && is_number(ty) && size(operands[0]) == size(ty),
        Op::Compose(_) => {
            let width: usize = operands.iter().map(|part| usize::from(part.width())).sum();
            ty.scalar().is_some()
                && operands.iter().all(|part| part.scalar() == ty.scalar())
                && width == ty.width().into()
        }
        Op::Swizzle(_, picks) => {
            let in_range = picks.iter().all(|&pick| pick < operands[0].width());
            ty.scalar().is_some()
                && ty.scalar() == operands[0].scalar()
                && picks.len() == ty.width().into()
                && in_range
        }
        Op::Index { .. } => is(&[Pointer, operands[1]], Pointer) && is_index(operands[1]),
        Op::Member(..) => is(&[Pointer], Pointer),
        Op::Narrow(_, array) => is(&[Pointer], Pointer) && module.inner_arrays.get(*array).is_some(),
        Op::Load { align, .. } => operands == [Pointer] && ty != Void && align.is_power_of_two(),
        Op::Store { align, .. } => is(&[Pointer, operands[1]], Void) && align.is_power_of_two(),
        Op::Copy { align, .. } => is(&[Pointer, Pointer], Void) && align.is_power_of_two(),
        Op::Zero { align, .. } => is(&[Pointer], Void) && align.is_power_of_two(),
        Op::Call(callee, _) => {
            module.functions.get(*callee).is_some_and(|callee| is(&callee.parameters, callee.result))
        }
        Op::Builtin(builtin, _) => is_builtin_call(*builtin, operands, ty),
        Op::Assembly(assembly, _) => {
            let inputs = assembly.inputs.iter().map(|input| input.ty);
            ty == Void && assembly.outputs.iter().map(|_| Pointer).chain(inputs).eq(operands.iter().copied())
        }
    }
}

/// Checks how many operands there are, and their kinds and widths.
fn is_builtin_call(builtin: Builtin, operands: &[ValueType], ty: ValueType) -> bool {
    let is = |expected: &[ValueType], result| operands == expected && ty == result;
    let first = operands.first().copied().unwrap_or(Void);
    let all_first = |count| operands.len() == count && operands.iter().all(|&operand| operand == first);
    let componentwise = |count| {
        operands.len() == count
            && operands.iter().all(|&operand| is_number(operand) && operand.width() == ty.width())
    };
    match builtin {
        Builtin::WorkItem(_) => matches!(operands, [] | [UINT]) && matches!(ty, UINT | ULONG),
        Builtin::Math(function) => componentwise(function.arity()) && (is_float(first) || is_float(ty)),
        Builtin::MathWithOutput(MathOutputFn::Remquo) => is_float(ty) && operands == [ty, ty, Pointer],
        Builtin::MathWithOutput(_) => is_float(ty) && operands == [ty, Pointer],
        Builtin::Integer(function) => componentwise(function.arity()) && is_integer(first) && is_integer(ty),
        Builtin::Bit(function) => {
            let fields = if function == BitFn::BitReverse { 0 } else { 2 };
            let Some((values, field)) = operands.split_at_checked(function.arity() - fields) else {
                return false;
            };
            is_integer(first)
                && is_integer(ty)
                && size(first) == size(ty)
                && first.width() == ty.width()
                && values.iter().all(|&value| value == first)
                && field == &[UINT; 2][..fields]
        }
        Builtin::Media(MediaFn::Pack) => is(&[Numeric(Scalar::Float, 4)], UINT),
        Builtin::Media(MediaFn::Sad4) => is(&[UINT4, UINT4, UINT], UINT),
        Builtin::Media(function) => is_media_call(function, operands, ty),
        Builtin::Common(function) => all_first(function.arity()) && is_float(ty) && ty == first,
        Builtin::Geometric(function) => {
            all_first(function.arity()) && is_float(ty) && ty.scalar() == first.scalar()
        }
        Builtin::Relational(RelationalFn::Any | RelationalFn::All) => is(&[first], INT) && is_integer(first),
        Builtin::Relational(function) => componentwise(function.arity()) && is_number(ty),
        Builtin::Shuffle => match *operands {
            [_, mask] | [_, _, mask] => {
                let sources_agree = operands[operands.len() - 2] == first && first.scalar() == ty.scalar();
                sources_agree && is_number(ty) && is_integer(mask) && mask.width() == ty.width()
            }
            _ => false,
        },
        Builtin::Atomic(op) => {
            let operands = match (op, operands) {
                (AtomicOp::CompareExchange, [rest @ .., UINT]) => rest,
                _ => operands,
            };
            let [Pointer, values @ .., UINT, UINT] = operands else { return false };
            let value = values.first().copied().unwrap_or(ty);
            let result = if op == AtomicOp::Store { Void } else { value };
            is_word(value) && values == &[value; 2][..op.value_count()] && ty == result
        }
        Builtin::Barrier(_) => is(&[UINT], Void) || is(&[UINT; 2], Void),
        Builtin::Fence => is(&[UINT; 3], Void),
        Builtin::AsyncCopy { .. } => is(&[Pointer, Pointer, ULONG, ULONG, ULONG, ULONG], ULONG),
        Builtin::WaitEvents => is(&[INT, Pointer], Void),
        Builtin::Printf => first == Pointer && ty == INT,
        Builtin::Image(function, _) => match (function, operands) {
            (ImageFn::Read, [ULONG, Numeric(Scalar::Int, _)]) => ty.width() == 4,
            (ImageFn::Sample, [ULONG, UINT, Numeric(Scalar::Int | Scalar::Float, _)]) => ty.width() == 4,
            (ImageFn::Write, [ULONG, Numeric(Scalar::Int, _), Numeric(_, 4)]) => ty == Void,
            (ImageFn::Read | ImageFn::Sample | ImageFn::Write, _) => false,
            _ => operands == [ULONG] && is_integer(ty),
        },
        Builtin::Group(GroupFn::Broadcast, _) => {
            matches!(operands.len(), 2..=4) && first == ty && operands[1..].iter().all(|&id| is_index(id))
        }
        Builtin::Group(..) => operands == [ty] && is_number(ty),
        Builtin::GroupArithmetic(participants, operation, reduction) => {
            let accepts = match reduction {
                Reduction::Add | Reduction::Mul | Reduction::Min | Reduction::Max => is_number(ty),
                Reduction::And | Reduction::Or | Reduction::Xor => is_integer(ty),
                Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor => {
                    ty.scalar() == Some(Scalar::Int)
                }
            };
            accepts
                && match operation {
                    GroupOperation::ClusteredReduce => {
                        participants == Participants::SubGroupNonUniform && operands == [ty, UINT]
                    }
                    _ => operands == [ty],
                }
        }
        Builtin::SubGroup(function) => is_sub_group_call(function, operands, ty),
        Builtin::PointsInto(_) => is(&[Pointer], BOOL),
    }
}

/// For the functions that work on each component.
fn is_media_call(function: MediaFn, operands: &[ValueType], ty: ValueType) -> bool {
    use {MediaFn::*, Scalar::*};
    let Numeric(result, width) = ty else { return false };
    let takes = |scalars: &[Scalar]| {
        scalars.iter().map(|&scalar| Numeric(scalar, width)).eq(operands.iter().copied())
    };
    match (function, result) {
        (Unpack0 | Unpack1 | Unpack2 | Unpack3, _) => result == Float && takes(&[UInt]),
        (Qsad | Mqsad, _) => result == ULong && takes(&[ULong, UInt, ULong]),
        (Bfe, Int) => takes(&[Int, UInt, UInt]),
        (Median3 | Min3 | Max3, Int | Float) | (_, UInt) => takes(&[result; 3][..function.arity()]),
        _ => false,
    }
}

fn is_sub_group_call(function: SubGroupFn, operands: &[ValueType], ty: ValueType) -> bool {
    use SubGroupFn::*;
    const COORDINATES: ValueType = Numeric(Scalar::Int, 2);
    let is = |expected: &[ValueType], result| operands == expected && ty == result;
    let moves = |expected: &[ValueType]| operands == expected && ty.scalar().is_some();
    match function {
        Elect => is(&[], INT),
        NonUniformAll | NonUniformAny => is(&[INT], INT),
        NonUniformAllEqual => matches!(operands, [Numeric(..)]) && ty == INT,
        Ballot => is(&[INT], UINT4),
        InverseBallot => is(&[UINT4], INT),
        BallotBitExtract => is(&[UINT4, UINT], INT),
        BallotBitCount | BallotInclusiveScan | BallotExclusiveScan | BallotFindLsb | BallotFindMsb => {
            is(&[UINT4], UINT)
        }
        EqMask | GeMask | GtMask | LeMask | LtMask => is(&[], UINT4),
        BroadcastFirst => moves(&[ty]),
        NonUniformBroadcast | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown | IntelShuffle
        | IntelShuffleXor => moves(&[ty, UINT]),
        Rotate => moves(&[ty, INT]),
        ClusteredRotate => moves(&[ty, INT, UINT]),
        IntelShuffleUp | IntelShuffleDown => moves(&[ty, ty, UINT]),
        IntelBlockRead => matches!(operands, [Pointer] | [ULONG, COORDINATES]) && is_integer(ty),
        IntelBlockWrite => {
            ty == Void
                && matches!(*operands, [Pointer, data] | [ULONG, COORDINATES, data] if is_integer(data))
        }
    }
}
