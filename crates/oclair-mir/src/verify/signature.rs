//! Checks that each node's operands, result and immediates fit its operation.

use std::iter::repeat_n;

use smallvec::{SmallVec, smallvec};

use super::{Problem, Verdict, require};
use crate::ssa::ValueKind::{Bits32, Bits64, Bool, Void};
use crate::ssa::*;

type Kinds = SmallVec<[ValueKind; 8]>;

pub fn check(mir: &Mir, id: NodeId, stage: Stage) -> Verdict<Problem> {
    let node = &mir[id];
    let is_allowed = match node.op {
        Op::Get(_) | Op::Set(_) => stage < Stage::Ssa,
        Op::Uninit(_) | Op::BranchUse(_) => stage < Stage::Vector,
        Op::LiveOut | Op::Splat | Op::Address(_) => stage == Stage::Vector,
        _ => true,
    };
    require(is_allowed, Problem::WrongStage(stage))?;
    check_immediates(mir, node)?;
    let (operands, result) = signature(mir, node);
    check_kinds(mir, &node.operands, operands)?;
    require(node.kind == result, Problem::Result(node.kind))
}

pub fn check_kinds(
    mir: &Mir,
    operands: &[NodeId],
    expected: impl IntoIterator<Item = ValueKind>,
) -> Verdict<Problem> {
    let (expected, found) = (Kinds::from_iter(expected), operands.iter().map(|&operand| mir[operand].kind));
    if found.clone().eq(expected.iter().copied()) {
        return Ok(());
    }
    Err(Problem::Operands { expected: expected.into_vec(), found: found.collect() })
}

fn check_immediates(mir: &Mir, node: &Node) -> Verdict<Problem> {
    let in_range = |holds, what| require(holds, Problem::OutOfRange(what));
    let is_scalar_size = |size| matches!(size, 1 | 2 | 4 | 8);
    require(node.op.site().is_none_or(|site| mir.sites.get(site).is_some()), Problem::Missing("site"))?;
    if let Some(Access { size, count, align, .. }) = node.op.access() {
        in_range(is_scalar_size(size), "size")?;
        in_range((1..=16).contains(&count), "count")?;
        in_range(align.is_power_of_two(), "alignment")?;
    }
    match node.op {
        Op::Constant(bits) => in_range(bits <= node.kind.ones(), "value"),
        Op::Region(region) => require(mir.regions.get(region).is_some(), Problem::Missing("region")),
        Op::Printf(index) => require((index as usize) < mir.printfs.len(), Problem::Missing("printf")),
        Op::Input(Input::Argument { size, .. }) => in_range(is_scalar_size(size), "size"),
        Op::Input(Input::GlobalSize(axis) | Input::GlobalOffset(axis) | Input::GroupCount(axis))
        | Op::ImageQuery(ImageQuery::Size(axis) | ImageQuery::Pitch(axis))
        | Op::LocalId(axis)
        | Op::GroupId(axis) => in_range(axis < 3, "axis"),
        Op::Component(index) => in_range(load_of(mir, node).is_some_and(|it| index < it.count), "index"),
        Op::Atomic(access, _, ty) => in_range(access.count == 1 && access.size == ty.bytes(), "size"),
        _ => Ok(()),
    }
}

fn load_of(mir: &Mir, component: &Node) -> Option<Access> {
    mir[*component.operands.first()?].op.access()
}

/// The kinds of operands that a node should have, and of its result. Where its operation allows several,
/// these are the nearest to what it has.
fn signature(mir: &Mir, node: &Node) -> (Kinds, ValueKind) {
    let given = |position: usize| node.operands.get(position).map_or(Void, |&operand| mir[operand].kind);
    let any_value = |kind| if kind == Void { Bits32 } else { kind };
    let any_number = |kind| if kind == Bits64 { Bits64 } else { Bits32 };
    let pointer = |rest: &[ValueKind]| {
        let is_address = |&operand: &NodeId| matches!(mir[operand].op, Op::Address(_));
        let offset =
            |position| if node.operands.get(position).is_some_and(is_address) { Void } else { Bits64 };
        let pointer =
            [Bits32, offset(access_operand::OFFSET), Bool, Bits64, offset(access_operand::SUBOBJECT_OFFSET)];
        pointer.iter().chain(rest).copied().collect()
    };
    let kind_of = |variable| mir[mir.variables[variable].initial].kind;
    match node.op {
        Op::Constant(_) | Op::Uninit(_) | Op::Parameter => (smallvec![], any_value(node.kind)),
        Op::Input(Input::Argument { size, .. }) => (smallvec![], ValueKind::of_size(size)),
        Op::Input(_) => (smallvec![], any_number(node.kind)),
        Op::Region(_) | Op::LocalId(_) | Op::GroupId(_) => (smallvec![], Bits32),
        Op::Get(variable) => (smallvec![], kind_of(variable)),
        Op::Set(variable) => (smallvec![kind_of(variable)], Void),
        Op::Primitive(_) | Op::Intrinsic(_) => match mir.function(node.op, &node.operands) {
            Some(function) => (function.signature().operands.into(), function.signature().result),
            None => (smallvec![any_value(node.kind)], node.kind),
        },
        Op::RegionAddress => (smallvec![Bits32], Bits64),
        Op::FindRegion => (smallvec![Bits64], Bits32),
        Op::RegionIsIn(_) => (smallvec![Bits32], Bool),
        Op::ImageQuery(_) => (smallvec![Bits32], Bits32),
        Op::Load(_) => (pointer(&[]), Void),
        Op::Component(_) => {
            (smallvec![Void], load_of(mir, node).map_or(Void, |it| ValueKind::of_size(it.size)))
        }
        Op::Store(access) => {
            (pointer(&Kinds::from_elem(ValueKind::of_size(access.size), access.count.into())), Void)
        }
        Op::Atomic(_, op, ty) => {
            let rest: Kinds = repeat_n(ty.into(), op.value_count()).chain([Bits32; 2]).collect();
            (pointer(&rest), ty.into())
        }
        Op::Check(defect, _) => {
            // One to three coordinates or ids, from this position on.
            let axes = |first: usize| first..node.operands.len().clamp(first + 1, first + 3);
            let operands = match defect {
                Defect::DivisionByZero | Defect::Unreachable => smallvec![Bool],
                Defect::Dangling { .. } | Defect::Underaligned { .. } => smallvec![Bool],
                Defect::Overflow(calculation, ty) | Defect::NotFinite(calculation, ty) => {
                    let operands = calculation.operand_types(ty).into_iter().map(ValueKind::from);
                    [Bool, ty.into()].into_iter().chain(operands).collect()
                }
                Defect::UninitBranch
                | Defect::UninitCompareExchange
                | Defect::UninitAddress
                | Defect::UninitStore { .. }
                | Defect::WrongColourType => {
                    smallvec![Bool, Bits32]
                }
                Defect::Misuse(_, ty) => [Bool]
                    .into_iter()
                    .chain(repeat_n(ty.into(), node.operands.len().clamp(1, 4) - 1))
                    .collect(),
                Defect::UninitPropagated { .. } => smallvec![Bool, Bits32, Bits32],
                Defect::OutsideImage { .. } => {
                    [Bool, Bits32].into_iter().chain(axes(2).map(|_| Bits32)).collect()
                }
                Defect::NoSuchWorkItem(_) => {
                    [Bool].into_iter().chain(axes(1).map(given).map(any_number)).collect()
                }
            };
            (operands, Void)
        }
        Op::BranchUse(_) => (smallvec![any_value(given(0)), Bool], Void),
        Op::Declare => (smallvec![Bits32], Void),
        Op::Collective(op, _) => {
            let argument = if let CollectiveOp::Barrier(_) = op { Bits32 } else { Bits64 };
            let iteration_counts = repeat_n(Bits32, node.operands.len().saturating_sub(op.arguments()));
            (repeat_n(argument, op.arguments()).chain(iteration_counts).collect(), Void)
        }
        Op::SubGroup(op) => match op {
            SubGroupOp::Shuffle => (smallvec![any_value(given(0)), Bits32], given(0)),
            SubGroupOp::Ballot(_) => (smallvec![Bool], Bits32),
            SubGroupOp::Reduce(_, ty) => (smallvec![ty.into(), Bits32], ty.into()),
            SubGroupOp::InclusiveScan(_, ty) => (smallvec![ty.into()], ty.into()),
            SubGroupOp::ExclusiveScan(_, ty) => (smallvec![ty.into(); 2], ty.into()),
            SubGroupOp::Reconverge => (smallvec![], Void),
        },
        Op::Fence => (smallvec![Bits32; 3], Void),
        Op::Printf(index) => {
            let arguments =
                mir.printfs[index as usize].iter().flat_map(|&(ty, width)| repeat_n(ty.into(), width.into()));
            ([Bits64].into_iter().chain(arguments).collect(), Bits32)
        }
        Op::Statement(_) => (smallvec![Bool], Void),
        Op::Trace(_) => (smallvec![], Void),
        Op::LiveOut | Op::Splat => (smallvec![any_value(given(0))], given(0)),
        Op::Address(_) => (smallvec![Bits64, any_number(given(1)), Bits32], Void),
    }
}
