//! Proves that every work-item keeps to bytes of its own, as in `out[y * width + x]` or in a loop that strides by
//! the global size, so that none of those accesses need be watched.

use oclair_mir::analysis::{Guard, Relation};
use smallvec::SmallVec;

use super::affine::{Affine, HUGE, IDS, Values};
use crate::interpreter::code::AccessCode;
use crate::interpreter::run::Run;

/// The bytes from `start` up to `end`, moved by `steps · ids` and by any turns of its loops.
#[derive(Clone)]
pub struct Share {
    start: i128,
    end: i128,
    steps: [i128; IDS],
    loops: SmallVec<[Digit; 2]>,
    /// The least and the greatest of each id among the work-items that get past the guards, and then the same for
    /// their places along each axis.
    bounds: [[i128; 2]; IDS + 3],
}

/// Something that moves an access in steps, and takes so many values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Digit {
    step: i128,
    extent: i128,
}

impl Share {
    /// What an access touches, if that follows from the ids alone.
    pub fn of(run: &Run<'_>, code: &AccessCode) -> Option<Share> {
        let (formula, &[region]) = (code.info.offset.as_deref()?, &code.info.targets.as_ref()?[..]) else {
            return None;
        };
        let values = Values::of(run, formula);
        let Affine { constant, steps } = values.within(formula.value, -HUGE..=HUGE)?;
        let start = i128::from(run.regions.get(region.into()).address) + constant;
        let extent =
            |id: usize| if id < IDS { values.extents[id] } else { run.range.global[id - IDS].into() };
        let mut share = Share {
            start,
            end: start + code.access.bytes() as i128,
            steps: *steps.first_chunk()?,
            loops: SmallVec::new(),
            bounds: std::array::from_fn(|id| [0, extent(id) - 1]),
        };
        steps.iter().zip(&values.extents).skip(IDS).for_each(|(&step, &extent)| share.add_loop(step, extent));
        formula.guards.iter().for_each(|guard| _ = share.narrow(&values, guard));
        Some(share)
    }

    fn add_loop(&mut self, step: i128, extent: i128) {
        let reach = step * (extent - 1);
        // One that walks within a work-item's own stretch only makes that longer.
        if self.steps.iter().all(|&it| it == 0 || step.abs() < it.abs()) {
            (self.start, self.end) = (self.start + reach.min(0), self.end + reach.max(0));
        } else {
            (self.start, self.end) = (self.start + reach.min(0), self.end + reach.min(0));
            self.loops.push(Digit { step: step.abs(), extent });
        }
    }

    /// Takes in a guard that compares one id, or one place along an axis, with a fixed value.
    fn narrow(&mut self, values: &Values, guard: &Guard<usize>) -> Option<()> {
        let [left, right] = guard.sides.map(|side| values.natural(side, guard.kind, 0));
        let difference = left?.minus(right?);
        let steps_of = |id: usize, variable: usize| match id.checked_sub(IDS) {
            _ if values.extents.get(variable).is_none_or(|&extent| extent == 1) => 0,
            Some(axis) if variable == axis + 3 => values.extents[axis],
            axis => (variable == axis.unwrap_or(id)).into(),
        };
        let slack = i128::from(guard.relation == Relation::Less);
        for (id, [least, greatest]) in self.bounds.iter_mut().enumerate() {
            let is_id = |sign: i128| {
                difference.steps.iter().enumerate().all(|(it, &step)| step == sign * steps_of(id, it))
            };
            // The guard says that `sign * id + constant` is at most zero.
            match [1, -1].into_iter().find(|&sign| is_id(sign)) {
                _ if least == greatest => {}
                Some(sign) if guard.relation == Relation::Equal => {
                    [*least, *greatest] = [-sign * difference.constant; 2]
                }
                Some(1) => *greatest = (-difference.constant - slack).clamp(*least, *greatest),
                Some(_) => *least = (difference.constant + slack).clamp(*least, *greatest),
                None => {}
            }
        }
        Some(())
    }

    /// One that covers both, if they move alike from one work-item to the next.
    pub fn join(mut self, other: Share) -> Option<Share> {
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        for ([least, greatest], theirs) in self.bounds.iter_mut().zip(other.bounds) {
            (*least, *greatest) = (theirs[0].min(*least), theirs[1].max(*greatest));
        }
        let mut unmatched = other.loops;
        for own in &mut self.loops {
            if let Some(position) = unmatched.iter().position(|it| it.step == own.step) {
                own.extent = own.extent.max(unmatched.swap_remove(position).extent);
            }
        }
        self.loops.extend(unmatched);
        (self.steps == other.steps).then_some(self)
    }

    /// Whether no two work-items' shares overlap. Each group has local memory of its own.
    pub fn keeps_apart(&self, run: &Run<'_>, is_local: bool) -> bool {
        let extent = |id: usize| self.bounds[id][1] - self.bounds[id][0] + 1;
        let mut digits: SmallVec<[Digit; 8]> = self.loops.iter().copied().collect();
        for axis in 0..3 {
            let [local, group] =
                [axis, axis + 3].map(|id| Digit { step: self.steps[id].abs(), extent: extent(id) });
            let moves_by_place = self.steps[axis + 3] == self.steps[axis] * i128::from(run.range.local[axis]);
            if is_local {
                digits.push(local);
            } else if extent(IDS + axis) == 1 || moves_by_place && local.step != 0 {
                digits.push(Digit { extent: extent(IDS + axis), ..local });
            } else {
                digits.extend([local, group]);
            }
        }
        digits.retain(|digit| digit.extent > 1);
        digits.sort_unstable();
        // Like the digits of a number, each step must clear all that the smaller ones can reach.
        let clears = |reach, &Digit { step, extent }| (step >= reach).then_some(reach + step * (extent - 1));
        digits.iter().try_fold(self.end - self.start, clears).is_some()
    }
}
