//! Evaluates a [`SymbolicValue`] for one launch, as an affine function of ids, iteration numbers and unknown values.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{Guard, Range, Relation, SymbolicValue, Term};
use crate::ssa::{Op, Primitive, ValueKind};

/// The sizes of a launch along each axis.
#[derive(Clone, Copy)]
pub struct Grid {
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub groups: [u64; 3],
}

/// Gives the bits of the terms that a launch decides: its inputs, and the properties of its images.
pub type Inputs<'a> = &'a dyn Fn(Term) -> Option<u64>;

/// The first variables: the local id along each axis, and then the group id along each.
pub const IDS: usize = 6;

/// The ids, and a few iteration numbers of loops or unknown values.
const VARIABLES: usize = IDS + 4;

/// The bound on constants and coefficients, so that no product or sum can overflow.
pub const MAX_MAGNITUDE: i128 = 1 << 60;

/// `constant + coefficients · variables`. It equals the value that it models, modulo that value's bit width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Affine {
    pub constant: i128,
    pub coefficients: [i128; VARIABLES],
}

/// The affine form of each term of a symbolic value.
pub struct AffineTerms {
    /// One for each term, if it is affine.
    terms: SmallVec<[Option<Affine>; 16]>,
    /// How many values each variable takes, from zero.
    pub extents: SmallVec<[i128; VARIABLES]>,
}

impl AffineTerms {
    pub fn of(grid: &Grid, inputs: Inputs<'_>, symbolic: &SymbolicValue) -> AffineTerms {
        let extents = grid.local.into_iter().chain(grid.groups).map(i128::from).collect();
        let mut values = AffineTerms { terms: SmallVec::new(), extents };
        for &term in &symbolic.terms {
            let value = values.evaluate(inputs, term);
            values.terms.push(value.filter(|it| {
                it.coefficients.iter().chain([&it.constant]).all(|it| it.abs() <= MAX_MAGNITUDE)
            }));
        }
        values
    }

    /// A term, if it stays in `range` for every work-item, and so never wraps.
    pub fn within(&self, term: usize, range: RangeInclusive<i128>) -> Option<Affine> {
        self.terms[term].filter(|&value| self.bounds(value).iter().all(|bound| range.contains(bound)))
    }

    /// A term, if it is the same read as signed or unsigned, even with `margin` added.
    pub fn non_negative(&self, term: usize, kind: ValueKind, margin: i128) -> Option<Affine> {
        self.within(term, 0..=i128::from(kind.ones() / 2).min(MAX_MAGNITUDE) - margin)
    }

    fn bounds(&self, value: Affine) -> [i128; 2] {
        let reaches = value.coefficients.iter().zip(&self.extents).map(|(step, extent)| step * (extent - 1));
        reaches.fold([value.constant; 2], |[low, high], reach| [low + reach.min(0), high + reach.max(0)])
    }

    fn evaluate(&mut self, inputs: Inputs<'_>, term: Term) -> Option<Affine> {
        match term {
            Term::Leaf(Op::Constant(bits), kind) => Some(Affine::constant(bits, kind)),
            Term::Leaf(Op::Input(_), kind) => Some(Affine::constant(inputs(term)?, kind)),
            Term::Image(..) => Some(Affine::constant(inputs(term)?, ValueKind::Bits32)),
            Term::Leaf(Op::LocalId(axis), _) => Some(self.variable(axis.into())),
            Term::Leaf(Op::GroupId(axis), _) => Some(self.variable(usize::from(axis) + 3)),
            Term::Unknown(Range { min, max })
                if self.extents.len() < VARIABLES && max - min <= MAX_MAGNITUDE =>
            {
                self.extents.push(max - min + 1);
                Some(Affine { constant: min, ..self.variable(self.extents.len() - 1) })
            }
            Term::Leaf(..) | Term::Unknown(_) => None,
            Term::Apply(primitive, kind, operands) => self.apply(primitive, kind, operands),
            Term::Iterations { kind, start, step, relation, limits } => {
                let step = self.terms[step]?
                    .as_constant()
                    .filter(|&step| step > 0 && self.extents.len() < VARIABLES)?;
                // With room for one more step, the counter cannot wrap before the test fails.
                let start = self.non_negative(start, kind, 0)?;
                let [first, second] = limits
                    .map(|limit| Some(self.bounds(self.non_negative(limit, kind, step)?.minus(start))[1]));
                let span = first?.min(second?) - i128::from(relation == Relation::Less);
                self.extents.push(span.max(0) / step + 1);
                Some(self.variable(self.extents.len() - 1))
            }
            Term::Countdown { .. } if self.extents.len() == VARIABLES => None,
            Term::Countdown {
                test: Guard { relation, kind, is_signed, sides: [limit, start] },
                step,
                has_passed,
            } => {
                let (greatest, step) = (i128::from(kind.ones() / 2).min(MAX_MAGNITUDE), i128::from(step));
                let (least, slack) =
                    (if is_signed { -greatest } else { 0 }, i128::from(relation == Relation::Less));
                // With room for one more step, it cannot wrap before the test fails.
                let mut lowest = self.within(limit, least + (step - slack).max(0)..=greatest)?;
                lowest.constant += slack - if has_passed { 0 } else { step };
                let [low, high] = self.bounds(self.within(start, least..=greatest)?.minus(lowest));
                // If it fails the first test, it may lie even lower.
                let low = if has_passed { 0 } else { low.min(0) };
                lowest.constant += low;
                self.extents.push((high - low).max(0) + 1);
                Some(lowest.minus(self.variable(self.extents.len() - 1).times(-1)))
            }
        }
    }

    fn variable(&self, which: usize) -> Affine {
        Affine {
            constant: 0,
            coefficients: std::array::from_fn(|it| (it == which && self.extents[it] > 1).into()),
        }
    }

    fn apply(&self, primitive: Primitive, kind: ValueKind, operands: [usize; 2]) -> Option<Affine> {
        let (a, b) = (self.terms[operands[0]]?, self.terms[operands[1]]?);
        match (primitive, a.as_constant(), b.as_constant()) {
            (_, Some(a), Some(b)) => {
                let function = primitive.at(kind);
                Some(Affine::constant(
                    function.evaluate([a, b, b].map(|it| it as u64 & kind.ones())),
                    function.signature().result,
                ))
            }
            (Primitive::Add, ..) => Some(a.minus(b.times(-1))),
            (Primitive::Sub, ..) => Some(a.minus(b)),
            (Primitive::Mul, _, Some(factor)) => Some(a.times(factor)),
            (Primitive::Mul, Some(factor), _) => Some(b.times(factor)),
            (Primitive::Truncate, ..) => Some(a),
            (Primitive::SignExtend, ..) => self.within(operands[0], i32::MIN.into()..=i32::MAX.into()),
            (Primitive::ZeroExtend, ..) => self.within(operands[0], 0..=u32::MAX.into()),
            _ => None,
        }
    }
}

impl Affine {
    fn constant(bits: u64, kind: ValueKind) -> Affine {
        let constant = if kind == ValueKind::Bits64 { (bits as i64).into() } else { (bits as i32).into() };
        Affine { constant, coefficients: [0; VARIABLES] }
    }

    fn as_constant(self) -> Option<i128> {
        (self.coefficients == [0; VARIABLES]).then_some(self.constant)
    }

    pub fn minus(self, other: Affine) -> Affine {
        Affine {
            constant: self.constant - other.constant,
            coefficients: std::array::from_fn(|it| self.coefficients[it] - other.coefficients[it]),
        }
    }

    pub fn times(self, factor: i128) -> Affine {
        Affine { constant: self.constant * factor, coefficients: self.coefficients.map(|step| step * factor) }
    }
}
