//! Proves that every work-item keeps to bytes of its own, as in `out[y * width + x]`, so that none of those
//! accesses need be watched.

use smallvec::SmallVec;

use crate::engine::code::{AccessCode, Preset};
use crate::engine::run::Run;
use crate::graph::{Formula, Kind, Op, Primitive};

/// The local id along each axis, and then the group id.
const IDS: usize = 6;

/// `constant + steps · ids`. It agrees with a value in as many bits as the value has.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Affine {
    constant: i128,
    steps: [i128; IDS],
}

/// The bytes from `start + steps · ids` up to `end + steps · ids`.
#[derive(Clone, Copy)]
pub struct Share {
    start: i128,
    end: i128,
    steps: [i128; IDS],
}

/// How many values each id takes.
fn extents(run: &Run<'_>) -> [i128; IDS] {
    let (local, groups) = (run.range.local, run.range.groups());
    std::array::from_fn(|id| if id < 3 { local[id] } else { groups[id - 3] }.into())
}

impl Share {
    /// What an access touches, if that follows from the ids alone.
    pub fn of(run: &Run<'_>, code: &AccessCode) -> Option<Share> {
        let (formula, &[region]) = (code.sharing.offset.as_ref()?, &code.sharing.targets.as_ref()?[..])
        else {
            return None;
        };
        let Affine { constant, steps } = evaluate(run, formula)?.within(run, -(1 << 62), 1 << 62)?;
        let start = i128::from(run.regions.get(region.into()).address) + constant;
        Some(Share { start, end: start + code.access.bytes() as i128, steps })
    }

    /// One that covers both, if they move alike from one work-item to the next.
    pub fn join(self, other: Share) -> Option<Share> {
        (self.steps == other.steps).then_some(Share {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            ..self
        })
    }

    /// Whether no two work-items' shares overlap. Each group has local memory of its own.
    pub fn keeps_apart(self, run: &Run<'_>, is_local: bool) -> bool {
        let ids =
            self.steps.map(i128::abs).into_iter().zip(extents(run)).take(if is_local { 3 } else { IDS });
        let mut ids: SmallVec<[_; IDS]> = ids.filter(|&(_, extent)| extent > 1).collect();
        ids.sort_unstable();
        // Like the digits of a number, each step must clear all that the smaller ones can reach.
        ids.into_iter()
            .try_fold(self.end - self.start, |reach, (step, extent)| {
                (step >= reach).then_some(reach + step * (extent - 1))
            })
            .is_some()
    }
}

fn evaluate(run: &Run<'_>, formula: &Formula) -> Option<Affine> {
    let mut values: SmallVec<[Affine; 16]> = SmallVec::new();
    for term in &formula.0 {
        let id = |id: usize| Affine {
            constant: 0,
            steps: std::array::from_fn(|other| (other == id && extents(run)[id] > 1).into()),
        };
        let value = match term.op {
            Op::Constant(bits) => Affine::constant(bits, term.kind),
            Op::Input(input) => {
                let position = run
                    .code
                    .presets
                    .iter()
                    .position(|&(_, preset)| matches!(preset, Preset::Input(it) if it == input))?;
                Affine::constant(run.presets[position].1, term.kind)
            }
            Op::LocalId(axis) => id(axis.into()),
            Op::GroupId(axis) => id(usize::from(axis) + 3),
            Op::Primitive(primitive) => {
                let kind = formula.0[term.operands[1]].kind;
                apply(run, primitive, term.operands.map(|operand| values[operand]), kind)?
            }
            _ => return None,
        };
        // With everything this small, no product or sum can overflow.
        values.push(
            Some(value)
                .filter(|value| value.steps.iter().chain([&value.constant]).all(|it| it.abs() < 1 << 63))?,
        );
    }
    values.pop()
}

fn apply(run: &Run<'_>, primitive: Primitive, [a, b]: [Affine; 2], kind: Kind) -> Option<Affine> {
    let [is_a_fixed, is_b_fixed] = [a, b].map(|it| it.steps == [0; IDS]);
    match primitive {
        _ if is_a_fixed && is_b_fixed => {
            let routine = primitive.routine(kind);
            Some(Affine::constant((routine.evaluate)([a, b, b].map(|it| it.constant as u64)), routine.result))
        }
        Primitive::Add => Some(a.plus(b)),
        Primitive::Sub => Some(a.plus(b.times(-1))),
        Primitive::Mul if is_b_fixed => Some(a.times(b.constant)),
        Primitive::Mul if is_a_fixed => Some(b.times(a.constant)),
        Primitive::Truncate => Some(a),
        Primitive::SignExtend => a.within(run, i32::MIN.into(), i32::MAX.into()),
        Primitive::ZeroExtend => a.within(run, 0, u32::MAX.into()),
        _ => None,
    }
}

impl Affine {
    fn constant(bits: u64, kind: Kind) -> Affine {
        Affine {
            constant: if kind == Kind::Bits64 { (bits as i64).into() } else { (bits as i32).into() },
            steps: [0; IDS],
        }
    }

    fn plus(self, other: Affine) -> Affine {
        Affine {
            constant: self.constant + other.constant,
            steps: std::array::from_fn(|id| self.steps[id] + other.steps[id]),
        }
    }

    fn times(self, factor: i128) -> Affine {
        Affine { constant: self.constant * factor, steps: self.steps.map(|step| step * factor) }
    }

    /// Itself, if it stays in a range for every work-item, and so equals the value outright.
    fn within(self, run: &Run<'_>, least: i128, most: i128) -> Option<Affine> {
        let reaches = self.steps.into_iter().zip(extents(run)).map(|(step, extent)| step * (extent - 1));
        let (low, high) = reaches.fold((self.constant, self.constant), |(low, high), reach| {
            (low + reach.min(0), high + reach.max(0))
        });
        (least <= low && high <= most).then_some(self)
    }
}
