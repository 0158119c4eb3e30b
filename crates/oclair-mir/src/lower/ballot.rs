//! Ballots: masks with a bit for each work-item of a sub-group, in four words.

use oclair_ir::BinaryOp::{Add, And, Shl, Shr, Sub, Xor};
use oclair_ir::Comparison::{Eq, Lt, Ne};
use oclair_ir::Scalar::{Int, UInt, ULong};
use oclair_ir::{Builtin, IntegerFn, SubGroupFn};
use smallvec::smallvec;

use super::Lowerer;
use crate::builtins::{self, Components};
use crate::ssa::*;

impl Lowerer<'_> {
    pub(super) fn ballot_function(
        &mut self,
        function: SubGroupFn,
        arguments: &[Components],
        site: SiteId,
    ) -> Option<Components> {
        use SubGroupFn::*;
        let (lane, most) = (self.lane(), self.builder.bits(UInt, self.max_sub_group_size()));
        let (zero, next) = (self.builder.bits(UInt, 0), self.builder.with_constant(Add, lane, 1));
        // The bits that it gives, or looks at.
        let (start, end) = match function {
            EqMask => (lane, next),
            GeMask => (lane, most),
            GtMask => (next, most),
            LeMask | BallotInclusiveScan => (zero, next),
            LtMask | BallotExclusiveScan => (zero, lane),
            _ => (zero, most),
        };
        let words = 0..self.max_sub_group_size().div_ceil(32) as u8;
        let masks: Components = words.clone().map(|word| self.bits_between(start, end, word)).collect();
        let masked = |this: &mut Self| -> Components {
            masks
                .iter()
                .zip(&arguments[0])
                .map(|(&mask, &word)| this.scalar().binary(And, word, mask))
                .collect()
        };
        let padded = |words: Components| words.into_iter().chain([zero; 4]).take(4).collect();
        let result = match function {
            EqMask | GeMask | GtMask | LeMask | LtMask => return Some(padded(masks)),
            Ballot => {
                let holds = self.builder.compare_with(Ne, arguments[0][0], 0);
                let ballot =
                    |word| self.builder.value(Op::SubGroup(SubGroupOp::Ballot(word)), UInt, &[holds]);
                return Some(padded(words.map(ballot).collect()));
            }
            InverseBallot => {
                let ballot: Components = arguments[0][..masks.len()]
                    .iter()
                    .map(|&word| self.require_uniform(word, site))
                    .collect();
                self.bit_of(&ballot, lane)
            }
            BallotBitExtract => {
                let bit = self.bit_of(&arguments[0][..masks.len()], arguments[1][0]);
                let is_inside = self.scalar().compare(Lt, arguments[1][0], most);
                self.undefined_unless(is_inside, bit, site)
            }
            BallotBitCount | BallotInclusiveScan | BallotExclusiveScan => {
                let words = masked(self);
                let counts =
                    builtins::expand(self.scalar(), Builtin::Integer(IntegerFn::Popcount), &[words], UInt)?;
                counts.into_iter().reduce(|a, b| self.scalar().binary(Add, a, b))?
            }
            BallotFindLsb | BallotFindMsb => {
                let words = masked(self);
                self.find_bit(words, function == BallotFindLsb, site)?
            }
            _ => return None,
        };
        Some(smallvec![result])
    }

    /// One word of the mask of the bits from `start` to just before `end`.
    fn bits_between(&mut self, start: TypedValue, end: TypedValue, word: u8) -> TypedValue {
        let [low, high] = [word, word + 1].map(|word| self.builder.bits(UInt, 32 * u64::from(word)));
        let [before_start, before_end] = [start, end].map(|bound| {
            let raised = self.scalar().max(bound, low);
            let clamped = self.scalar().min(raised, high);
            let count = self.scalar().binary(Sub, clamped, low);
            let (one, count) = (self.builder.bits(ULong, 1), self.scalar().resize(count, ULong));
            let power = self.scalar().binary(Shl, one, count);
            let power = self.scalar().resize(power, UInt);
            self.builder.with_constant(Sub, power, 1)
        });
        self.scalar().binary(Xor, before_start, before_end)
    }

    /// 0 or 1, as an `int`.
    fn bit_of(&mut self, words: &[TypedValue], index: TypedValue) -> TypedValue {
        let (mut chosen, position) = (words[0], self.builder.with_constant(Shr, index, 5));
        for (number, &word) in (1..).zip(&words[1..]) {
            let is_this = self.builder.compare_with(Eq, position, number);
            chosen = self.scalar().select(is_this, word, chosen);
        }
        let shifted = self.scalar().binary(Shr, chosen, index);
        self.builder.with_constant(And, shifted, 1).retype(Int)
    }

    /// The number of the lowest or the highest bit that is set, which is undefined if none is.
    fn find_bit(&mut self, words: Components, is_lowest: bool, site: SiteId) -> Option<TypedValue> {
        let count = Builtin::Integer(if is_lowest { IntegerFn::Ctz } else { IntegerFn::Clz });
        let zeros = builtins::expand(self.scalar(), count, std::slice::from_ref(&words), UInt)?;
        let mut order = Vec::from_iter(0..words.len());
        if is_lowest {
            order.reverse();
        }
        let mut found = self.uninit(UInt.into(), Object::Expression(self.builder.mir.sites[site].span))[0];
        for word in order {
            // Counted from the top, a bit's number is 31 less its leading zeros.
            let within = self.builder.with_constant(Xor, zeros[word], if is_lowest { 0 } else { 31 });
            let number = self.builder.with_constant(Add, within, 32 * word as u64);
            let has_any = self.builder.compare_with(Ne, words[word], 0);
            found = self.scalar().select(has_any, number, found);
        }
        Some(found)
    }
}
