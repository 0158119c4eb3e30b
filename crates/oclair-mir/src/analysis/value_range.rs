//! Value range analysis: an interval for each integer, read as signed, at each place where it is used.
//!
//! Ranges start at constants, ids and small arguments. Branches narrow them in the blocks that they dominate.

use super::KnownBits;
use crate::Specialisation;
use crate::ssa::Primitive::{self, *};
use crate::ssa::{BlockId, Cfg, Input, Mir, Node, NodeId, Op, SideTable, Terminator, ValueKind};

/// A value's latest guards are those that lie close to its use. Looking at all would take quadratic time.
const MAX_GUARDS: usize = 8;

/// The most parts of one condition that are looked at.
const MAX_TERMS: usize = 16;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i128,
    pub max: i128,
}

impl Range {
    /// Every signed number of this width.
    pub fn all(kind: ValueKind) -> Range {
        let max = i128::from(kind.ones() / 2);
        Range { min: -max - 1, max }
    }

    pub fn contains(self, other: Range) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.min == self.max).then_some(self.min)
    }

    /// The results of `Add`, `Sub` or else `Mul`, before they wrap.
    pub fn exact(primitive: Primitive, a: Range, b: Range) -> Range {
        match primitive {
            Add => Range { min: a.min + b.min, max: a.max + b.max },
            Sub => Range { min: a.min - b.max, max: a.max - b.min },
            _ => {
                let [low, high] = [a.min, a.max].map(|x| Range::between(x * b.min, x * b.max));
                low.union(high)
            }
        }
    }

    fn between(a: i128, b: i128) -> Range {
        Range { min: a.min(b), max: a.max(b) }
    }

    fn union(self, other: Range) -> Range {
        Range { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Ranges that share nothing meet only in code that never runs, where any answer will do.
    fn intersect(self, other: Range) -> Range {
        let both = Range { min: self.min.max(other.min), max: self.max.min(other.max) };
        if both.min <= both.max { both } else { self }
    }

    fn magnitude(self) -> i128 {
        self.max.max(-self.min)
    }
}

pub struct ValueRanges<'a> {
    cfg: &'a Cfg,
    spec: &'a Specialisation,
    known_bits: KnownBits<'a>,
    defined: SideTable<Node, Option<Range>>,
    /// What holds of a value in all the blocks that some block dominates.
    guards: SideTable<Node, Vec<(BlockId, Range)>>,
    /// What each parameter of a loop's header gets from its back edge.
    carried: SideTable<Node, Option<Carried>>,
}

#[derive(Clone, Copy)]
struct Carried {
    range: Range,
    /// How much it changes in an iteration, if it is a counter that cannot wrap.
    step: Option<Range>,
}

impl<'a> ValueRanges<'a> {
    /// Takes MIR in SSA form with canonical loops.
    pub fn of(mir: &Mir, cfg: &'a Cfg, spec: &'a Specialisation) -> Self {
        let (defined, guards, carried) = Default::default();
        let mut ranges =
            Self { cfg, spec, known_bits: KnownBits::of(mir, cfg, spec), defined, guards, carried };
        // The first sweep assumes nothing of back edges. It is sound, so the second can use what it found.
        ranges.sweep(mir);
        if cfg.loops.ids().next().is_some() {
            ranges.guards = SideTable::default();
            ranges.sweep(mir);
        }
        ranges
    }

    /// The range of a value in the lanes that run `block`.
    pub fn at(&self, mir: &Mir, value: NodeId, block: BlockId) -> Range {
        let defined = self.defined[value].unwrap_or(Range::all(mir[value].kind));
        let guards = &self.guards[value];
        let earlier = guards.partition_point(|it| self.cfg.position(it.0) <= self.cfg.position(block));
        (guards[..earlier].iter().rev().take(MAX_GUARDS))
            .filter(|(guarded, _)| self.cfg.dominates(*guarded, block))
            .fold(defined, |range, &(_, guard)| range.intersect(guard))
    }

    fn sweep(&mut self, mir: &Mir) {
        let is_number = |node: NodeId| matches!(mir[node].kind, ValueKind::Bits32 | ValueKind::Bits64);
        for &block in &self.cfg.order {
            let body = &mir.blocks[block];
            self.add_guards(mir, block);
            for (position, &parameter) in body.parameters.iter().enumerate().filter(|it| is_number(*it.1)) {
                self.defined[parameter] = self.of_parameter(mir, parameter, position);
            }
            for &node in body.nodes.iter().filter(|&&node| is_number(node)) {
                let all = Range::all(mir[node].kind);
                let range = self.of_node(mir, node).filter(|&range| all.contains(range)).unwrap_or(all);
                let max = self.known_bits.get(mir, node).max.into();
                self.defined[node] =
                    Some(if max <= all.max { range.intersect(Range { min: 0, max }) } else { range });
            }
            if let Terminator::Jump(header, ref arguments) = body.terminator
                && self.cfg.position(header) <= self.cfg.position(block)
            {
                for (&parameter, &next) in mir.blocks[header].parameters.iter().zip(arguments) {
                    let (range, step) = (self.at(mir, next, block), self.step(mir, parameter, next, block));
                    self.carried[parameter] = Some(Carried { range, step });
                }
            }
        }
    }

    fn step(&self, mir: &Mir, parameter: NodeId, next: NodeId, latch: BlockId) -> Option<Range> {
        let step = match mir.as_primitive(next, Add)? {
            [same, step] | [step, same] if same == parameter => self.at(mir, step, latch),
            _ => return None,
        };
        let sum = Range::exact(Add, self.at(mir, parameter, latch), step);
        Range::all(mir[next].kind).contains(sum).then_some(step)
    }

    fn of_parameter(&self, mir: &Mir, parameter: NodeId, position: usize) -> Option<Range> {
        let (cfg, block) = (self.cfg, mir[parameter].block);
        let entering = (cfg.predecessors(block).iter())
            .filter(|&&from| cfg.position(from) < cfg.position(block))
            .map(|&from| self.at(mir, mir.blocks[from].terminator.operands()[position], from))
            .reduce(Range::union)?;
        match cfg.latches(block).count() {
            0 => Some(entering),
            1 => {
                let Carried { range, step } = self.carried[parameter]?;
                let either = entering.union(range);
                Some(match step {
                    Some(Range { min: 0.., .. }) => Range { min: entering.min, ..either },
                    Some(Range { max: ..=0, .. }) => Range { max: entering.max, ..either },
                    _ => either,
                })
            }
            _ => None,
        }
    }

    /// The range before wrapping.
    fn of_node(&self, mir: &Mir, id: NodeId) -> Option<Range> {
        let Node { op, kind, ref operands, block } = mir[id];
        let greatest_id = |axis: u8| 1 << self.spec.id_bits[usize::from(axis)];
        match op {
            Op::Constant(bits) => {
                let value =
                    if kind == ValueKind::Bits32 { (bits as i32).into() } else { (bits as i64).into() };
                Some(Range::between(value, value))
            }
            Op::GroupId(axis) => {
                Some(Range::between(0, greatest_id(axis) / i128::from(self.spec.enqueued[usize::from(axis)])))
            }
            Op::Input(Input::GlobalSize(axis) | Input::GlobalOffset(axis) | Input::GroupCount(axis)) => {
                Some(Range::between(0, greatest_id(axis)))
            }
            Op::Input(Input::Argument { parameter, .. }) => {
                let limit = i128::from(Specialisation::SMALL_ARGUMENT);
                self.spec.is_small(parameter).then_some(Range { min: -limit, max: limit })
            }
            Op::Intrinsic(crate::scalar::Intrinsic::CharToInt) => Some(Range::between(-128, 127)),
            Op::Intrinsic(crate::scalar::Intrinsic::ShortToInt) => Some(Range::between(-32768, 32767)),
            Op::Primitive(primitive) => {
                let (first, last) =
                    (operands[usize::from(primitive == Select)], operands[operands.len() - 1]);
                let [a, b] = [first, last].map(|operand| self.at(mir, operand, block));
                of_primitive(primitive, kind, a, b)
            }
            _ => None,
        }
    }

    /// Records what holds in a block because a branch chose it.
    fn add_guards(&mut self, mir: &Mir, block: BlockId) {
        let &[from] = self.cfg.predecessors(block) else { return };
        let Terminator::Branch(condition, [then, _]) = mir.blocks[from].terminator else { return };
        let mut pending = vec![(condition, block == then)];
        for _ in 0..MAX_TERMS {
            let Some((condition, holds)) = pending.pop() else { break };
            let (Op::Primitive(primitive), &[a, b]) = (mir[condition].op, &mir[condition].operands[..])
            else {
                continue;
            };
            let is_signed = matches!(primitive, SignedLess | SignedLessEqual);
            match (primitive, holds) {
                (And, true) | (Or, false) => pending.extend([(b, holds), (a, holds)]),
                (Equal, true) | (NotEqual, false) => {
                    self.order(mir, block, [a, b], 0, true);
                    self.order(mir, block, [b, a], 0, true);
                }
                (SignedLess | UnsignedLess, true) => self.order(mir, block, [a, b], 1, is_signed),
                (SignedLess | UnsignedLess, false) => self.order(mir, block, [b, a], 0, is_signed),
                (SignedLessEqual | UnsignedLessEqual, true) => self.order(mir, block, [a, b], 0, is_signed),
                (SignedLessEqual | UnsignedLessEqual, false) => self.order(mir, block, [b, a], 1, is_signed),
                _ => {}
            }
        }
    }

    /// Records that `lesser + gap <= greater`.
    fn order(
        &mut self,
        mir: &Mir,
        block: BlockId,
        [lesser, greater]: [NodeId; 2],
        gap: i128,
        is_signed: bool,
    ) {
        let [mut low, high] = [lesser, greater].map(|side| self.at(mir, side, block));
        if !is_signed {
            // Read as unsigned, a negative number is above all the others.
            if high.min < 0 {
                return;
            }
            low.min = low.min.max(0);
        }
        let bounds = [
            (lesser, Range { min: low.min, max: high.max - gap }),
            (greater, Range { min: low.min + gap, max: high.max }),
        ];
        for (side, range) in bounds.into_iter().filter(|it| mir.as_constant(it.0).is_none()) {
            self.guards[side].push((block, range));
        }
    }
}

/// `a` and `b` are the ranges of the first and the last number that it takes.
fn of_primitive(primitive: Primitive, kind: ValueKind, a: Range, b: Range) -> Option<Range> {
    let are_natural = a.min >= 0 && b.min >= 0;
    let signed = match primitive {
        UnsignedDiv if are_natural => SignedDiv,
        UnsignedRem if are_natural => SignedRem,
        UnsignedMin if are_natural => SignedMin,
        UnsignedMax if are_natural => SignedMax,
        UnsignedShr if a.min >= 0 => SignedShr,
        _ => primitive,
    };
    Some(match signed {
        Add | Sub | Mul => Range::exact(primitive, a, b),
        // A zero divisor gives zero.
        SignedDiv if b.min >= 0 => Range::between(a.min.min(0) / b.min.max(1), a.max.max(0) / b.min.max(1)),
        SignedDiv => Range::between(-a.magnitude(), a.magnitude()),
        SignedRem => {
            let limit = (b.magnitude() - 1).max(0);
            Range::between(a.min.clamp(-limit, 0), a.max.clamp(0, limit))
        }
        SignedShr => match b.as_constant() {
            Some(count) => {
                let count = count.rem_euclid(kind.ones().count_ones().into());
                Range::between(a.min >> count, a.max >> count)
            }
            None => a.union(Range::between(0, 0)),
        },
        And if are_natural => Range::between(0, a.max.min(b.max)),
        And => Range::between(0, [a, b].iter().find(|it| it.min >= 0)?.max),
        SignedMin => Range::between(a.min.min(b.min), a.max.min(b.max)),
        SignedMax => Range::between(a.min.max(b.min), a.max.max(b.max)),
        Select => a.union(b),
        SignExtend | Truncate => a,
        ZeroExtend if are_natural => a,
        _ => return None,
    })
}
