//! What a launch must satisfy for checks to be left out. The host evaluates it.

use oclair_ir::Access;

use super::formula::{Formula, FormulaId, Rule};
use super::interval::Interval;
use crate::launch::Extent;
use crate::{Argument, NdRange};

/// What must hold of the values of a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Within(Interval),
    /// They are offsets from a pointer argument, at which an access is allowed.
    Accessible {
        position: u32,
        bytes: u64,
        align: u32,
        reads: bool,
        writes: bool,
    },
}

impl Need {
    pub fn is_met(self, values: Interval, extent_of: impl FnOnce(u32) -> Option<Extent>) -> bool {
        match self {
            _ if values.is_empty() => true,
            Self::Within(allowed) => allowed.contains(values),
            Self::Accessible { position, bytes, align, reads, writes } => {
                extent_of(position).is_some_and(|extent| {
                    let is_forbidden = reads && extent.access == Access::WriteOnly
                        || writes && extent.access == Access::ReadOnly;
                    let is_inside = values.low >= -i128::from(extent.before)
                        && values.high + i128::from(bytes) <= extent.after.into();
                    is_inside && !is_forbidden && extent.address.is_multiple_of(align.into())
                })
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Conditions {
    pub(super) formulas: Vec<Formula>,
    pub(super) needs: Vec<(FormulaId, Need)>,
    /// Whether an argument's memory may change only through that argument.
    pub forbids_aliases: bool,
}

impl Conditions {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty() && !self.forbids_aliases
    }

    /// `intervals` holds those of the last launch, or nothing. Only those whose inputs differ are computed again.
    pub fn hold(
        &self,
        range: &NdRange,
        arguments: &[Argument<'_>],
        intervals: &mut Vec<Interval>,
        is_new: &mut Vec<bool>,
    ) -> bool {
        let is_first = intervals.len() != self.formulas.len();
        intervals.resize(self.formulas.len(), Interval::EMPTY);
        is_new.resize(self.formulas.len(), true);
        for (at, formula) in self.formulas.iter().enumerate() {
            is_new[at] = is_first
                || matches!(formula.rule, Rule::Input(_))
                || formula.operands.iter().any(|it| is_new[it.index()]);
            if is_new[at] {
                let interval = formula.evaluate(intervals, |input| input.in_launch(range, arguments));
                is_new[at] = std::mem::replace(&mut intervals[at], interval) != interval;
            }
        }
        let extent_of = |position: u32| arguments.get(position as usize)?.extent();
        self.needs.iter().all(|(formula, need)| need.is_met(intervals[formula.index()], extent_of))
    }
}
