//! Strided intervals: the integers `low`, `low + stride` and so on, up to `high`. Each operation gives a superset of
//! its true results.

use oclair_ir::{BinaryOp, Comparison, Scalar, eval};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
    /// 0 unless there are several numbers.
    pub stride: u64,
}

/// Far beyond every type, and small enough to add.
const HUGE: i128 = 1 << 100;

pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a }
}

/// The greatest common divisor, or 1 if that is too large to find.
fn gcd_wide(a: u64, b: i128) -> u64 {
    u64::try_from(b.unsigned_abs()).map_or(1, |b| gcd(b, a))
}

impl Interval {
    pub const EMPTY: Self = Self { low: 1, high: 0, stride: 0 };
    /// No type holds it, so it stands for a result that is not known.
    pub const ANY: Self = Self { low: -HUGE, high: HUGE, stride: 1 };

    pub fn exactly(value: i128) -> Self {
        Self { low: value, high: value, stride: 0 }
    }

    pub fn between(low: i128, high: i128) -> Self {
        Self::strided(low, high, 1)
    }

    /// `high` is rounded down to the stride.
    pub fn strided(low: i128, high: i128, stride: u64) -> Self {
        if low > high {
            return Self::EMPTY;
        } else if low < -HUGE || high > HUGE {
            return Self::ANY;
        }
        let high = if stride > 1 { high - (high - low) % i128::from(stride) } else { high };
        Self { low, high, stride: if low == high { 0 } else { stride.max(1) } }
    }

    pub fn of_type(ty: Scalar) -> Self {
        let (least, greatest) = eval::integer_range(ty);
        Self { low: least.into(), high: greatest.into(), stride: 1 }
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// What each of its numbers is a multiple of.
    pub fn common_factor(self) -> u64 {
        gcd_wide(self.stride, self.low)
    }

    pub fn contains(self, other: Self) -> bool {
        let is_on_stride = || {
            other.stride.is_multiple_of(self.stride) && (other.low - self.low) % i128::from(self.stride) == 0
        };
        other.is_empty()
            || self.low <= other.low && other.high <= self.high && (self.stride <= 1 || is_on_stride())
    }

    pub fn union(self, other: Self) -> Self {
        if self.is_empty() || other.is_empty() {
            return if self.is_empty() { other } else { self };
        }
        let stride = gcd_wide(gcd(self.stride, other.stride), self.low - other.low);
        Self::strided(self.low.min(other.low), self.high.max(other.high), stride)
    }

    /// Its numbers from `low` to `high`.
    pub fn clip(self, low: i128, high: i128) -> Self {
        let short = low - self.low;
        let skipped = match self.stride {
            _ if short <= 0 => 0,
            0 | 1 => short,
            stride => short + (-short).rem_euclid(stride.into()),
        };
        Self::strided(self.low + skipped, self.high.min(high), self.stride)
    }

    pub fn intersection(self, other: Self) -> Self {
        let (sparser, denser) = if other.stride > self.stride { (other, self) } else { (self, other) };
        if denser.is_empty() { Self::EMPTY } else { sparser.clip(denser.low, denser.high) }
    }

    /// What its numbers become in a type, modulo that type's size.
    pub fn wrapped(self, ty: Scalar) -> Self {
        let all = Self::of_type(ty);
        if all.contains(self) {
            return self;
        }
        let shift = eval::integer_value(ty, eval::integer_bits(ty, self.low)) - self.low;
        let shifted = Self { low: self.low + shift, high: self.high + shift, ..self };
        if all.contains(shifted) { shifted } else { all }
    }

    /// Its numbers for which the comparison with one of `other` can hold.
    pub fn refined(self, comparison: Comparison, other: Self) -> Self {
        match (comparison, other.as_constant()) {
            _ if other.is_empty() => Self::EMPTY,
            (Comparison::Eq, _) => self.intersection(other),
            (Comparison::Ne, Some(not)) if not == self.low => self.clip(not + 1, HUGE),
            (Comparison::Ne, Some(not)) if not == self.high => self.clip(-HUGE, not - 1),
            (Comparison::Ne, _) => self,
            (Comparison::Lt, _) => self.clip(-HUGE, other.high - 1),
            (Comparison::Le, _) => self.clip(-HUGE, other.high),
            (Comparison::Gt, _) => self.clip(other.low + 1, HUGE),
            (Comparison::Ge, _) => self.clip(other.low, HUGE),
        }
    }

    pub fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// The results on operands of type `ty`, before they wrap.
    pub fn binary(op: BinaryOp, ty: Scalar, a: Self, b: Self) -> Self {
        if a.is_empty() || b.is_empty() {
            return Self::EMPTY;
        }
        let last_bit = i128::from(ty.bits()) - 1;
        let count = || if Self::between(0, last_bit).contains(b) { b } else { Self::between(0, last_bit) };
        match (op, a.as_constant().zip(b.as_constant())) {
            (BinaryOp::Add, _) => a.plus(b),
            (BinaryOp::Sub, _) => a.plus(b.negated()),
            (BinaryOp::Mul, _) => a.times(b),
            (_, Some((a, b))) => {
                let [a, b] = [a, b].map(|value| eval::integer_bits(ty, value));
                Self::exactly(eval::integer_value(ty, eval::binary(op, ty, a, b)))
            }
            (BinaryOp::Div, _) => a.quotient(b),
            (BinaryOp::Rem, _) => a.remainder(b),
            (BinaryOp::Shl, _) => {
                a.times(Self::strided(1 << count().low, 1 << count().high, 1 << count().low))
            }
            (BinaryOp::Shr, _) => match count().as_constant() {
                Some(count) if a.common_factor().is_multiple_of(1 << count) => {
                    a.quotient(Self::exactly(1 << count))
                }
                _ => a.at_corners(count(), 1, |a, count| Some(a >> count)),
            },
            (BinaryOp::And, _) => {
                let zeros =
                    a.common_factor().trailing_zeros().max(b.common_factor().trailing_zeros()).min(63);
                let limit = [a, b].into_iter().filter(|it| it.low >= 0).map(|it| it.high).min();
                limit.map_or(Self::ANY, |limit| Self::strided(0, limit, 1 << zeros))
            }
            (BinaryOp::Or | BinaryOp::Xor, _) if a.low >= 0 && b.low >= 0 => {
                let ones = (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
                Self::between(
                    if op == BinaryOp::Or { a.low.max(b.low) } else { 0 },
                    ones.min(a.high + b.high),
                )
            }
            (BinaryOp::Or | BinaryOp::Xor, _) => Self::ANY,
        }
    }

    fn plus(self, other: Self) -> Self {
        Self::strided(self.low + other.low, self.high + other.high, gcd(self.stride, other.stride))
    }

    fn times(self, other: Self) -> Self {
        let products = [(self.stride, other.common_factor()), (other.stride, self.common_factor())];
        let [a, b] = products.map(|(stride, factor)| stride.checked_mul(factor).unwrap_or(1));
        self.at_corners(other, gcd(a, b), i128::checked_mul)
    }

    /// For a function that is monotonic in each operand.
    fn at_corners(self, other: Self, stride: u64, function: impl Fn(i128, i128) -> Option<i128>) -> Self {
        let (mut low, mut high) = (i128::MAX, i128::MIN);
        for (a, b) in
            [(self.low, other.low), (self.low, other.high), (self.high, other.low), (self.high, other.high)]
        {
            let Some(corner) = function(a, b) else { return Self::ANY };
            (low, high) = (low.min(corner), high.max(corner));
        }
        Self::strided(low, high, stride)
    }

    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }

    /// A zero divisor gives 0.
    fn quotient(self, divisor: Self) -> Self {
        if divisor.low <= 0 {
            let is_natural = self.low >= 0 && divisor.low == 0;
            return Self::between(if is_natural { 0 } else { -self.magnitude() }, self.magnitude());
        }
        let exact =
            divisor.as_constant().map(|it| it as u64).filter(|&it| self.common_factor().is_multiple_of(it));
        self.at_corners(divisor, exact.map_or(1, |divisor| self.stride / divisor), i128::checked_div)
    }

    fn remainder(self, divisor: Self) -> Self {
        let most = (divisor.magnitude() - 1).max(0);
        match self.low >= 0 {
            true if self.high < divisor.low => self,
            true => Self::strided(0, self.high.min(most), gcd(self.common_factor(), divisor.common_factor())),
            false => Self::between(self.low.max(-most), self.high.clamp(0, most)),
        }
    }
}

#[cfg(test)]
mod tests {
    use BinaryOp::*;

    use super::*;

    /// Intervals of `char` or `uchar`, with all their numbers.
    fn samples(ty: Scalar) -> Vec<(Interval, Vec<i128>)> {
        let all = Interval::of_type(ty);
        let starts = [-128, -9, -4, -1, 0, 1, 2, 6, 8, 120, 250];
        let shapes = [(0, 1), (1, 1), (5, 1), (8, 2), (12, 4), (9, 3), (200, 50)];
        let each = starts
            .iter()
            .flat_map(|&low| shapes.map(|(span, stride)| Interval::strided(low, low + span, stride)));
        let numbers = |it: Interval| (it.low..=it.high).step_by(it.stride.max(1) as usize).collect();
        each.filter(|&it| all.contains(it)).map(|it| (it, numbers(it))).collect()
    }

    #[test]
    fn each_operation_covers_every_true_result() {
        let comparisons =
            [Comparison::Eq, Comparison::Ne, Comparison::Lt, Comparison::Le, Comparison::Gt, Comparison::Ge];
        for ty in [Scalar::Char, Scalar::UChar] {
            let samples = samples(ty);
            for ((a, xs), (b, ys)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
                let results = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr];
                let results = results.map(|op| (op, Interval::binary(op, ty, *a, *b).wrapped(ty)));
                let refined = comparisons.map(|it| (it, a.refined(it, *b)));
                for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    let [p, q] = [x, y].map(|it| eval::integer_bits(ty, it));
                    for (op, result) in results {
                        let truth = Interval::exactly(eval::integer_value(ty, eval::binary(op, ty, p, q)));
                        assert!(
                            result.contains(truth),
                            "{x} {op} {y} is not in {result:?}, from {a:?} and {b:?}"
                        );
                    }
                    for (comparison, kept) in refined.into_iter().filter(|it| eval::compare(it.0, ty, p, q)) {
                        assert!(
                            kept.contains(Interval::exactly(x)),
                            "{x} {comparison} {y}, from {a:?} and {b:?}"
                        );
                    }
                    assert!([x, y].iter().all(|&it| a.union(*b).contains(Interval::exactly(it))));
                }
            }
        }
    }
}
