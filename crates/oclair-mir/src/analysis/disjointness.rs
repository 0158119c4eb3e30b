//! The disjointness proof: shows that no two work-items access the same bytes, as in `out[y * width + x]` or
//! a grid-stride loop. Such accesses need no checking at run time.

use smallvec::SmallVec;

use super::affine::{Affine, AffineTerms, Grid, IDS, Inputs, MAX_MAGNITUDE};
use super::{Guard, Relation, SymbolicValue};
use crate::ssa::{Access, AccessKind};

/// The bytes that a work-item accesses: `start..end`, offset by `coefficients · ids` and by `loops`, which are
/// iteration numbers or unknown values.
#[derive(Clone)]
pub struct AffineRange {
    start: i128,
    end: i128,
    coefficients: [i128; IDS],
    loops: SmallVec<[Dimension; 2]>,
    /// Inclusive bounds on each local and group id, among the work-items that pass the guards. Then the same
    /// for each global id, without its offset.
    bounds: [[i128; 2]; IDS + 3],
    is_copy: bool,
}

/// A variable that takes `extent` values, and moves an access by `step` bytes for each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Dimension {
    step: i128,
    extent: i128,
}

impl AffineRange {
    /// The bytes that an access touches in the region at `address`, if its offset is affine.
    pub fn of(
        grid: &Grid,
        inputs: Inputs<'_>,
        address: u64,
        symbolic: &SymbolicValue,
        access: Access,
    ) -> Option<Self> {
        let values = AffineTerms::of(grid, inputs, symbolic);
        let Affine { constant, coefficients } =
            values.within(symbolic.value, -MAX_MAGNITUDE..=MAX_MAGNITUDE)?;
        let start = i128::from(address) + constant;
        let extent = |id: usize| if id < IDS { values.extents[id] } else { grid.global[id - IDS].into() };
        let mut range = AffineRange {
            start,
            end: start + access.bytes() as i128,
            coefficients: *coefficients.first_chunk()?,
            loops: SmallVec::new(),
            bounds: std::array::from_fn(|id| [0, extent(id) - 1]),
            is_copy: access.kind == AccessKind::GroupCopy,
        };
        coefficients
            .iter()
            .zip(&values.extents)
            .skip(IDS)
            .for_each(|(&step, &extent)| range.add_loop(step, extent));
        symbolic.guards.iter().for_each(|guard| _ = range.apply_guard(&values, guard));
        Some(range)
    }

    fn add_loop(&mut self, step: i128, extent: i128) {
        let reach = step * (extent - 1);
        if reach == 0 {
            return;
        }
        // A loop with a smaller step than any id's only widens the work-item's own range.
        if self.coefficients.iter().all(|&it| it == 0 || step.abs() < it.abs()) {
            (self.start, self.end) = (self.start + reach.min(0), self.end + reach.max(0));
        } else {
            (self.start, self.end) = (self.start + reach.min(0), self.end + reach.min(0));
            self.loops.push(Dimension { step: step.abs(), extent });
        }
    }

    /// Tightens the bounds with a guard that compares one id with a constant.
    fn apply_guard(&mut self, values: &AffineTerms, guard: &Guard<usize>) -> Option<()> {
        let [left, right] = guard.sides.map(|side| values.non_negative(side, guard.kind, 0));
        let difference = left?.minus(right?);
        let coefficient_of = |id: usize, variable: usize| match id.checked_sub(IDS) {
            _ if values.extents.get(variable).is_none_or(|&extent| extent == 1) => 0,
            Some(axis) if variable == axis + 3 => values.extents[axis],
            axis => (variable == axis.unwrap_or(id)).into(),
        };
        let slack = i128::from(guard.relation == Relation::Less);
        for (id, [least, greatest]) in self.bounds.iter_mut().enumerate() {
            let is_id = |sign: i128| {
                difference
                    .coefficients
                    .iter()
                    .enumerate()
                    .all(|(it, &step)| step == sign * coefficient_of(id, it))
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

    /// Whether no two work-items' parts of some ranges overlap. Each group has its own local memory.
    pub fn are_disjoint(mut ranges: Vec<AffineRange>, grid: &Grid, is_local: bool) -> bool {
        // The loops of one range can take in the distances between the others.
        ranges.sort_by_key(|range| range.loops.len());
        let all = ranges.pop().and_then(|last| ranges.into_iter().try_rfold(last, AffineRange::join));
        all.is_some_and(|all| all.is_disjoint(grid, is_local))
    }

    /// Whether a work-item's part of it lies apart from its part of another range with the same coefficients.
    pub fn misses(&self, other: &AffineRange) -> bool {
        self.coefficients == other.coefficients
            && self.loops.is_empty()
            && other.loops.is_empty()
            && (self.end <= other.start || other.end <= self.start)
    }

    /// A range that covers both, if they have the same coefficients. A group's copy belongs to no work-item, so it
    /// may race with any other access of the group.
    fn join(mut self, mut other: AffineRange) -> Option<AffineRange> {
        for ([least, greatest], theirs) in self.bounds.iter_mut().zip(other.bounds) {
            (*least, *greatest) = (theirs[0].min(*least), theirs[1].max(*greatest));
        }
        self.loops.sort_unstable();
        for own in self.loops.iter_mut().rev() {
            let position = other.loops.iter().position(|it| it.step == own.step);
            let extent = position.map_or(1, |position| other.loops.swap_remove(position).extent);
            // Whole steps between the two starts lengthen the loop, and do not widen the range.
            let steps = (other.start - self.start) / own.step;
            let (low, high) = (steps.min(0), own.extent.max(steps + extent));
            (self.start, self.end) = (self.start + low * own.step, self.end + low * own.step);
            (other.start, other.end) =
                (other.start - (steps - low) * own.step, other.end - (steps - low) * own.step);
            own.extent = high - low;
        }
        (self.start, self.end) = (self.start.min(other.start), self.end.max(other.end));
        self.loops.extend(other.loops);
        ((self.coefficients, self.is_copy) == (other.coefficients, other.is_copy)).then_some(self)
    }

    fn is_disjoint(&self, grid: &Grid, is_local: bool) -> bool {
        let extent = |id: usize| self.bounds[id][1] - self.bounds[id][0] + 1;
        let mut dimensions: SmallVec<[Dimension; 8]> = self.loops.iter().copied().collect();
        dimensions.sort_unstable();
        // A work-item may come to the same bytes twice, so loops that overlap are one loop.
        dimensions.dedup_by(|next, inner| {
            let overlaps = next.step % inner.step == 0 && next.step < inner.step * inner.extent;
            inner.extent += if overlaps { next.step / inner.step * (next.extent - 1) } else { 0 };
            overlaps
        });
        for axis in 0..3 {
            let [local, group] = [axis, axis + 3]
                .map(|id| Dimension { step: self.coefficients[id].abs(), extent: extent(id) });
            let follows_global_id =
                self.coefficients[axis + 3] == self.coefficients[axis] * i128::from(grid.local[axis]);
            if is_local {
                dimensions.push(local);
            } else if extent(IDS + axis) == 1 || follows_global_id && local.step != 0 {
                dimensions.push(Dimension { extent: extent(IDS + axis), ..local });
            } else {
                dimensions.extend([local, group]);
            }
        }
        dimensions.retain(|dimension| dimension.extent > 1);
        dimensions.sort_unstable();
        // As in a mixed-radix number, each step must be at least the span of all the smaller dimensions.
        let extend_past =
            |reach, &Dimension { step, extent }| (step >= reach).then_some(reach + step * (extent - 1));
        dimensions.iter().try_fold(self.end - self.start, extend_past).is_some()
    }
}
