//! Formulas that give an interval from a launch's arguments and sizes. One is written once for a kernel, and can then
//! be evaluated for any launch, or for all launches at once.

use oclair_ir::{BinaryOp, Comparison, Id, Scalar, WorkItemFn, eval};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::interval::{Interval, gcd};
use crate::{Argument, NdRange};

pub type FormulaId = Id<Formula>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Formula {
    pub rule: Rule,
    /// They come before it.
    pub operands: SmallVec<[FormulaId; 3]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    Constant(Interval),
    Input(Input),
    /// Arithmetic on operands of this type, without wrapping.
    Exact(BinaryOp, Scalar),
    Wrap(Scalar),
    /// 0, 1 or both.
    Compare(Comparison),
    /// The second operand if the first can be 1, with the third if it can be 0.
    Select,
    Min,
    Max,
    Union,
    Intersection,
    /// Those of the first for which the comparison with the second can hold.
    Refine(Comparison),
    /// The second, unless the first is empty: code that is not reached has no values.
    Gate,
    /// The third if the first lies within the second, and else [`Interval::ANY`].
    IfWithin,
    /// A guess at a loop variable, from its first values, a bound on all its values, and its steps. It reaches from the
    /// first values up to the bound, or down to it.
    Guess {
        is_upward: bool,
    },
    /// How many iterations a loop has done, from its counter's first values, its present values, and its steps.
    Iterations,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A number in the bytes of an argument.
    Argument { position: u32, offset: u64, ty: Scalar },
    /// The address in a pointer argument. Only whether it is null is known.
    Address(u32),
    /// With its axis.
    WorkItem(WorkItemFn, usize),
    /// What only the device knows, such as a value from memory.
    Data(Scalar),
}

impl Input {
    /// What it can be in any launch.
    pub fn in_general(self, required_local_size: Option<[u64; 3]>) -> Interval {
        let required = |axis: usize| required_local_size.map(|sizes| i128::from(sizes[axis]));
        match self {
            Self::Argument { ty, .. } | Self::Data(ty) => Interval::of_type(ty),
            Self::WorkItem(WorkItemFn::LocalId, axis) if let Some(size) = required(axis) => {
                Interval::between(0, size - 1)
            }
            Self::WorkItem(WorkItemFn::LocalSize, axis) if let Some(size) = required(axis) => {
                Interval::between(1, size)
            }
            Self::WorkItem(WorkItemFn::LocalSize | WorkItemFn::GlobalSize, _) => {
                Interval::between(1, u64::MAX.into())
            }
            Self::Address(_) | Self::WorkItem(..) => Interval::of_type(Scalar::ULong),
        }
    }

    pub fn in_launch(self, range: &NdRange, arguments: &[Argument<'_>]) -> Interval {
        let known = match self {
            Self::Argument { position, offset, ty } => match arguments.get(position as usize) {
                Some(Argument::Value(bytes)) => {
                    (bytes.get(offset as usize..offset as usize + usize::from(ty.bytes()))).map(|bytes| {
                        Interval::exactly(eval::integer_value(ty, eval::from_le_bytes(ty, 1, bytes)[0]))
                    })
                }
                _ => None,
            },
            Self::Address(position) => arguments.get(position as usize).map(|argument| match argument {
                Argument::Null => Interval::exactly(0),
                _ => Interval::of_type(Scalar::ULong),
            }),
            Self::WorkItem(function, axis) => work_item(function, axis, range),
            Self::Data(_) => None,
        };
        known.unwrap_or_else(|| self.in_general(None))
    }
}

fn work_item(function: WorkItemFn, axis: usize, range: &NdRange) -> Option<Interval> {
    let (offset, global) = (i128::from(range.offset[axis]), i128::from(range.global[axis].max(1)));
    let local = range.local.map(|sizes| i128::from(sizes[axis].max(1)));
    let (least, greatest) = local.map_or((1, global), |local| (local, local));
    let groups = |size: i128| (global + size - 1) / size;
    let interval = match function {
        WorkItemFn::WorkDim => Interval::exactly(range.dimensions.into()),
        WorkItemFn::GlobalSize => Interval::exactly(global),
        WorkItemFn::GlobalOffset => Interval::exactly(offset),
        WorkItemFn::GlobalId => Interval::between(offset, offset + global - 1),
        // The last group may be smaller.
        WorkItemFn::LocalSize => Interval::between((global - 1) % least + 1, greatest),
        WorkItemFn::EnqueuedLocalSize => Interval::exactly(local?),
        WorkItemFn::LocalId => Interval::between(0, greatest - 1),
        WorkItemFn::NumGroups => Interval::between(groups(greatest), groups(least)),
        WorkItemFn::GroupId => Interval::between(0, groups(least) - 1),
        _ => return None,
    };
    Some(interval.wrapped(Scalar::ULong))
}

impl Formula {
    /// `earlier` has the intervals of the formulas before it.
    pub fn evaluate(&self, earlier: &[Interval], input: impl FnOnce(Input) -> Interval) -> Interval {
        let operand = |at: usize| self.operands.get(at).map_or(Interval::EMPTY, |it| earlier[it.index()]);
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let can_be = |interval: Interval, value| interval.contains(Interval::exactly(value));
        let only_if = |holds: bool, interval| if holds { interval } else { Interval::EMPTY };
        match self.rule {
            Rule::Constant(interval) => interval,
            Rule::Input(it) => input(it),
            Rule::Union => a.union(b),
            Rule::IfWithin => {
                if b.contains(a) {
                    c
                } else {
                    Interval::ANY
                }
            }
            _ if a.is_empty() => Interval::EMPTY,
            Rule::Exact(op, ty) => Interval::binary(op, ty, a, b),
            Rule::Wrap(ty) => a.wrapped(ty),
            Rule::Select => only_if(can_be(a, 1), b).union(only_if(can_be(a, 0), c)),
            Rule::Guess { is_upward } => {
                let (bound, stride) = (a.union(b), gcd(a.stride, c.common_factor()));
                match is_upward {
                    true => Interval::strided(a.low, bound.high, stride),
                    false => Interval::strided(-a.high, -bound.low, stride).negated(),
                }
            }
            _ if b.is_empty() => Interval::EMPTY,
            Rule::Compare(comparison) => {
                let is_possible = |comparison| !a.refined(comparison, b).is_empty();
                Interval::between((!is_possible(opposite(comparison))).into(), is_possible(comparison).into())
            }
            Rule::Min => a.union(b).clip(a.low.min(b.low), a.high.min(b.high)),
            Rule::Max => a.union(b).clip(a.low.max(b.low), a.high.max(b.high)),
            Rule::Intersection => a.intersection(b),
            Rule::Refine(comparison) => a.refined(comparison, b),
            Rule::Gate => b,
            Rule::Iterations if c.is_empty() => Interval::exactly(0),
            Rule::Iterations if c.low > 0 => Interval::between(0, (b.high - a.low).max(0) / c.low),
            Rule::Iterations if c.high < 0 => Interval::between(0, (a.high - b.low).max(0) / -c.high),
            Rule::Iterations => Interval::ANY,
        }
    }
}

/// What holds of two integers when `comparison` does not.
pub fn opposite(comparison: Comparison) -> Comparison {
    use Comparison::*;
    match comparison {
        Eq => Ne,
        Ne => Eq,
        Lt => Ge,
        Le => Gt,
        Gt => Le,
        Ge => Lt,
    }
}

/// Formulas, each of which is there once.
#[derive(Debug, Default)]
pub struct Formulas {
    pub list: Vec<Formula>,
    ids: FxHashMap<Formula, FormulaId>,
}

impl Formulas {
    pub fn add(&mut self, rule: Rule, operands: &[FormulaId]) -> FormulaId {
        *self.ids.entry(Formula { rule, operands: operands.into() }).or_insert_with_key(|formula| {
            self.list.push(formula.clone());
            Id::new(self.list.len() - 1)
        })
    }

    pub fn constant(&mut self, interval: Interval) -> FormulaId {
        self.add(Rule::Constant(interval), &[])
    }

    pub fn input(&mut self, input: Input) -> FormulaId {
        self.add(Rule::Input(input), &[])
    }

    /// A copy of what `roots` need, in which all that no launch changes is a constant. `general` has the intervals for
    /// all launches at once. The roots are renamed.
    pub fn extract<'a>(
        &self,
        general: &[Interval],
        roots: impl Iterator<Item = &'a mut FormulaId>,
    ) -> Vec<Formula> {
        let (roots, mut varies) = (Vec::from_iter(roots), Vec::<bool>::with_capacity(self.list.len()));
        for formula in &self.list {
            let is_input = matches!(formula.rule, Rule::Input(input) if !matches!(input, Input::Data(_)));
            varies.push(is_input || formula.operands.iter().any(|it| varies[it.index()]));
        }
        let mut is_needed = vec![false; self.list.len()];
        roots.iter().for_each(|root| is_needed[root.index()] = true);
        for (at, formula) in self.list.iter().enumerate().rev() {
            if is_needed[at] && varies[at] {
                formula.operands.iter().for_each(|operand| is_needed[operand.index()] = true);
            }
        }
        let (mut copy, mut renamed) = (Self::default(), vec![Id::new(0); self.list.len()]);
        for (at, formula) in self.list.iter().enumerate().filter(|&(at, _)| is_needed[at]) {
            let operands: SmallVec<[_; 3]> = formula.operands.iter().map(|it| renamed[it.index()]).collect();
            renamed[at] =
                if varies[at] { copy.add(formula.rule, &operands) } else { copy.constant(general[at]) };
        }
        roots.into_iter().for_each(|root| *root = renamed[root.index()]);
        copy.list
    }
}
