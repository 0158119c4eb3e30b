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
    /// They are offsets from a pointer argument, at which an access of so many bytes is allowed.
    Accessible(Use, u64),
    /// Unless there are none, a pointer argument allows an access wherever that is in bounds, and nothing lies before it.
    Usable(Use),
}

/// How a pointer argument is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub position: u32,
    pub align: u32,
    pub reads: bool,
    pub writes: bool,
}

impl Use {
    fn is_allowed(self, Extent { access, address, .. }: Extent) -> bool {
        let is_forbidden =
            self.reads && access == Access::WriteOnly || self.writes && access == Access::ReadOnly;
        !is_forbidden && address.is_multiple_of(self.align.into())
    }
}

impl Need {
    pub fn is_met(self, values: Interval, extent_of: impl FnOnce(u32) -> Option<Extent>) -> bool {
        match self {
            _ if values.is_empty() => true,
            Self::Within(allowed) => allowed.contains(values),
            Self::Accessible(how, bytes) => extent_of(how.position).is_some_and(|extent| {
                let is_inside = values.low >= -i128::from(extent.before)
                    && values.high + i128::from(bytes) <= extent.after.into();
                is_inside && how.is_allowed(extent)
            }),
            Self::Usable(how) => {
                extent_of(how.position).is_some_and(|extent| extent.before == 0 && how.is_allowed(extent))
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
