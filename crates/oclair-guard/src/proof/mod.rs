//! Decides which checks no launch needs, and which the host can settle before a launch.

mod alignment;
mod conditions;
mod facts;
mod formula;
mod interval;
mod ranges;

pub use conditions::Conditions;
use conditions::{Need, Use};
use facts::Context;
use formula::{FormulaId, Formulas, Input, Rule};
pub use interval::Interval;
use oclair_ir::{Access, AddressSpace, BinaryOp, Comparison, Scalar};
use ranges::Ranges;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::NdRange;
use crate::body::{BlockId, Body, Cfg, Dependence, Object, ObjectKind, Op, Place, Value, integer_type};
use crate::launch::Extent;

/// Something that can go wrong in an instruction. A number is that of one of an access's places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// The object exists, is aligned, allows the access and is large enough.
    Bounds(usize),
    /// All of that but the size.
    Object(usize),
    /// The access stays in its member array or row.
    Inner(usize),
    /// The offset is aligned.
    Alignment(usize),
    /// Only in the strict mode: were the read made twice, that would change no address, divisor or branch.
    Repeat(usize),
    /// The divisor is neither 0 nor -1.
    Divisor,
    /// Signed arithmetic does not overflow. It is never reported, but the vendor's compiler can be told.
    Overflow,
}

/// The launches for which a check is known to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proved {
    Never,
    /// Those that meet [`Proofs::conditions`].
    OnCondition,
    Always,
}

pub struct Proofs {
    proved: FxHashMap<(Value, Check), Proved>,
    pub conditions: Conditions,
    /// About how often each loop that is to be unrolled repeats, if a constant bounds its counter.
    pub trip_counts: FxHashMap<BlockId, u64>,
}

/// A check, and what would prove that it passes.
struct Goal {
    value: Value,
    check: Check,
    needs: Vec<(FormulaId, Need)>,
}

impl Proofs {
    pub fn of(body: &Body, cfg: &Cfg, required_local_size: Option<[u64; 3]>, is_strict: bool) -> Self {
        let mut finder = GoalFinder {
            body,
            ranges: Ranges::new(body, cfg),
            zeros: alignment::trailing_zeros(body, cfg),
            goals: Vec::new(),
        };
        let dependence = Dependence::of(body, cfg, &[]);
        let indices =
            dependence.slice(body.values(cfg).flat_map(|it| body.places(it)).map(|place| place.offset));
        for &block in &cfg.order {
            let context = finder.ranges.facts.in_block(block);
            body.blocks[block]
                .instructions
                .iter()
                .for_each(|&it| finder.add(it, context, indices[it.index()]));
        }
        let counters = finder.counters_of_unrolled_loops(cfg);
        let (formulas, goals) = (finder.ranges.formulas, finder.goals);
        let general = evaluate(&formulas, false, |input| input.in_general(required_local_size));
        let trials =
            TRIALS.map(|trial| evaluate(&formulas, true, |input| trial.input(input, required_local_size)));
        let verdict =
            |&(formula, need): &(FormulaId, Need)| match need.is_met(general[formula.index()], |_| None) {
                true => Proved::Always,
                false if is_promising(need, trials.each_ref().map(|it| it[formula.index()])) => {
                    Proved::OnCondition
                }
                false => Proved::Never,
            };
        let verdict_of = |goal: &Goal| goal.needs.iter().map(verdict).min().unwrap_or(Proved::Always);
        let proved: FxHashMap<_, _> =
            goals.iter().map(|goal| ((goal.value, goal.check), verdict_of(goal))).collect();

        // A launch is not worth failing over arithmetic that no conditional check depends on.
        let is_conditional =
            |proved: &FxHashMap<_, _>, goal: &Goal| proved[&(goal.value, goal.check)] == Proved::OnCondition;
        let bounded =
            goals.iter().filter(|goal| is_conditional(&proved, goal)).filter_map(|goal| match goal.check {
                Check::Bounds(place) | Check::Inner(place) => Some(body.places(goal.value)[place].offset),
                _ => None,
            });
        let matters = dependence.slice(bounded);
        let is_useful = |&(value, check): &(Value, Check), it: Proved| match check {
            Check::Overflow => it == Proved::Always || matters[value.index()],
            Check::Object(place) => it > proved[&(value, Check::Bounds(place))],
            _ => true,
        };
        let mut proved: FxHashMap<_, _> =
            proved.iter().filter(|(key, it)| is_useful(key, **it)).map(|(&key, &it)| (key, it)).collect();

        let (mut seen, mut needs) = (FxHashSet::default(), Vec::new());
        for goal in
            goals.iter().filter(|goal| proved.get(&(goal.value, goal.check)) == Some(&Proved::OnCondition))
        {
            needs.extend(goal.needs.iter().filter(|&it| verdict(it) != Proved::Always && seen.insert(*it)));
        }
        let formulas =
            formulas.extract(&general, needs.iter_mut().map(|it: &mut (FormulaId, Need)| &mut it.0));
        let repeats = if is_strict { repeatable_reads(body, cfg) } else { Vec::new() };
        let forbids_aliases = repeats.iter().any(|it| it.1 == Proved::OnCondition);
        proved.extend(repeats);
        let trip_count = |(header, counters): (BlockId, Vec<FormulaId>)| {
            Some((header, counters.iter().filter_map(|it| steps(general[it.index()])).min()?))
        };
        let trip_counts = counters.into_iter().filter_map(trip_count).collect();
        Self { proved, conditions: Conditions { formulas, needs, forbids_aliases }, trip_counts }
    }

    pub fn get(&self, value: Value, check: Check) -> Proved {
        self.proved.get(&(value, check)).copied().unwrap_or(Proved::Never)
    }
}

/// How many steps a counter takes through these values, unless they are a flag's or those of a whole type.
fn steps(values: Interval) -> Option<u64> {
    let steps = (values.high - values.low).checked_div(values.stride.into())?;
    u64::try_from(steps).ok().filter(|steps| (2..1 << 15).contains(steps))
}

/// Nothing races with a read from an argument that the kernel never writes, unless that has an alias.
fn repeatable_reads(body: &Body, cfg: &Cfg) -> Vec<((Value, Check), Proved)> {
    let places = || {
        body.values(cfg)
            .flat_map(|value| body.places(value).into_iter().enumerate().map(move |it| (value, it)))
    };
    let written = places()
        .map(|(_, (_, place))| place)
        .filter(|place| place.writes)
        .flat_map(|place| &body.targets[place.targets]);
    let (written, is_decisive) = (FxHashSet::from_iter(written), Dependence::decisive_values(body, cfg));
    let is_stable = |id| match body.objects[id] {
        Object { space: AddressSpace::Private, .. }
        | Object { space: AddressSpace::Constant, size: Some(_), .. } => Proved::Always,
        Object { kind: ObjectKind::Parameter(_), .. } if !written.contains(&id) => Proved::OnCondition,
        object if object.is_nothing() => Proved::Always,
        _ => Proved::Never,
    };
    let verdict = |(value, (index, place)): (Value, (usize, Place))| {
        let objects = body.targets[place.targets].iter().filter(|_| is_decisive[value.index()]);
        ((value, Check::Repeat(index)), objects.map(|&id| is_stable(id)).min().unwrap_or(Proved::Always))
    };
    places().filter(|(_, (_, place))| place.reads).map(verdict).collect()
}

fn evaluate(formulas: &Formulas, opens_gates: bool, input: impl Fn(Input) -> Interval) -> Vec<Interval> {
    let mut intervals = Vec::<Interval>::with_capacity(formulas.list.len());
    for formula in &formulas.list {
        intervals.push(match formula.rule {
            Rule::Gate if opens_gates => intervals[formula.operands[1].index()],
            _ => formula.evaluate(&intervals, &input),
        });
    }
    intervals
}

/// A made-up launch, in which every integer argument and global size is the same. One condition that a launch fails
/// brings back every check, so a check is left to the host only if such launches suggest that right ones will pass.
#[derive(Clone, Copy)]
struct Trial {
    size: u64,
    local_size: u64,
    /// Whether an argument is any number up to the size.
    is_loose: bool,
}

const TRIALS: [Trial; 4] = [
    Trial { size: 2, local_size: 1, is_loose: false },
    Trial { size: 64, local_size: 8, is_loose: false },
    Trial { size: 1024, local_size: 16, is_loose: false },
    Trial { size: 8, local_size: 2, is_loose: true },
];

/// An offset that depends on a value from memory goes beyond this.
const TRIAL_BUFFER_BYTES: u64 = 1 << 28;

impl Trial {
    fn input(self, input: Input, required_local_size: Option<[u64; 3]>) -> Interval {
        let local = required_local_size.unwrap_or([self.local_size; 3]);
        let size = local.into_iter().fold(self.size, u64::max);
        let global = local.map(|local| size.checked_next_multiple_of(local).unwrap_or(size));
        match input {
            Input::Argument { ty, .. } => {
                let most = i128::from(size).min(Interval::of_type(ty).high);
                Interval::between(if self.is_loose { 1 } else { most }, most)
            }
            // Even a byte from memory may be meant for a smaller table.
            Input::Data(ty) if ty.is_integer() && ty.bits() < 32 => Interval::of_type(Scalar::Int),
            _ => input.in_launch(&NdRange { dimensions: 3, offset: [0; 3], global, local: Some(local) }, &[]),
        }
    }
}

fn is_promising(need: Need, [trials @ .., loose]: [Interval; TRIALS.len()]) -> bool {
    let buffer = Extent { before: 0, after: TRIAL_BUFFER_BYTES, access: Access::ReadWrite, address: 0 };
    let reached = || trials.into_iter().filter(|values| !values.is_empty());
    // As behind `i >= low && i < high`, which equal arguments never pass.
    if reached().next().is_none() {
        let is_small = loose.magnitude() < TRIAL_BUFFER_BYTES.into();
        return is_small && need.is_met(loose.clip(0, loose.high), |_| Some(buffer));
    }
    // As for `a[i - j]` where `j <= i`: intervals do not know how two values are related.
    let is_too_low = |values: Interval| {
        let least = if let Need::Within(allowed) = need { allowed.low } else { 0 };
        values.low < least && values.magnitude() < TRIAL_BUFFER_BYTES.into()
    };
    reached().any(|values| need.is_met(values, |_| Some(buffer))) && !reached().any(is_too_low)
}

struct GoalFinder<'a> {
    body: &'a Body,
    ranges: Ranges<'a>,
    zeros: Vec<u32>,
    goals: Vec<Goal>,
}

impl GoalFinder<'_> {
    fn add(&mut self, value: Value, context: Context, is_in_index: bool) {
        let (body, zero) = (self.body, Need::Within(Interval::exactly(0)));
        let signed = integer_type(body[value].ty).filter(|ty| ty.is_signed() && ty.bits() >= 32);
        match body[value].op {
            Op::Access(access) => {
                for (index, place) in body.places(value).into_iter().enumerate() {
                    let (offset, leaves) =
                        (self.ranges.of(place.offset, context), self.ranges.of(place.leaves_inner, context));
                    let bounds = self.bounds(place, access.bytes, access.align);
                    self.goal(
                        value,
                        Check::Bounds(index),
                        context,
                        bounds.iter().map(|&need| (offset, need)),
                    );
                    let anything = self.ranges.formulas.constant(Interval::exactly(0));
                    let without_size = bounds.into_iter().filter_map(|need| match need {
                        Need::Accessible(how, _) => Some((anything, Need::Usable(how))),
                        _ => (need == Need::Within(Interval::EMPTY)).then_some((anything, need)),
                    });
                    self.goal(value, Check::Object(index), context, without_size);
                    self.goal(value, Check::Inner(index), context, [(leaves, zero)]);
                    let is_aligned = self.zeros[place.offset.index()] >= access.align.trailing_zeros();
                    let aligned = Need::Within(Interval::strided(
                        i64::MIN.into(),
                        i64::MAX.into(),
                        access.align.into(),
                    ));
                    self.goal(
                        value,
                        Check::Alignment(index),
                        context,
                        (!is_aligned).then_some((offset, aligned)),
                    );
                }
            }
            Op::Binary(BinaryOp::Div | BinaryOp::Rem) => {
                let divisor = self.ranges.of(body[value].operands[1], context);
                let bad = self.ranges.formulas.constant(Interval::between(-1, 0));
                let is_bad = self.ranges.formulas.add(Rule::Compare(Comparison::Eq), &[divisor, bad]);
                self.goal(value, Check::Divisor, context, [(is_bad, zero)]);
            }
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))
                if is_in_index && let Some(ty) = signed =>
            {
                let exact = self.ranges.exact(op, value, context);
                self.goal(value, Check::Overflow, context, [(exact, Need::Within(Interval::of_type(ty)))]);
            }
            _ => {}
        }
    }

    /// The ranges of each such loop's integer phis.
    fn counters_of_unrolled_loops(&mut self, cfg: &Cfg) -> Vec<(BlockId, Vec<FormulaId>)> {
        let body = self.body;
        let counters = |&header: &BlockId| {
            let context = self.ranges.facts.in_block(header);
            let is_counter = |&&it: &&Value| body[it].op == Op::Phi && integer_type(body[it].ty).is_some();
            let phis = body.blocks[header].instructions.iter().filter(is_counter);
            (header, phis.map(|&phi| self.ranges.of(phi, context)).collect())
        };
        cfg.order.iter().filter(|&&block| body.blocks[block].unroll.is_some()).map(counters).collect()
    }

    fn goal(
        &mut self,
        value: Value,
        check: Check,
        context: Context,
        needs: impl IntoIterator<Item = (FormulaId, Need)>,
    ) {
        let needs =
            needs.into_iter().map(|(formula, need)| (self.ranges.gated(context, formula), need)).collect();
        self.goals.push(Goal { value, check, needs });
    }

    /// What the offset of a place must satisfy, for each object that it may be in.
    fn bounds(&self, Place { targets, reads, writes, .. }: Place, bytes: u64, align: u32) -> Vec<Need> {
        let need = |&object| {
            let object: Object = self.body.objects[object];
            match (object.kind, object.size) {
                _ if writes && object.space == AddressSpace::Constant => Need::Within(Interval::EMPTY),
                (_, Some(size)) => Need::Within(Interval::between(0, i128::from(size) - i128::from(bytes))),
                (ObjectKind::Parameter(position), None) => {
                    Need::Accessible(Use { position, align, reads, writes }, bytes)
                }
                (_, None) => Need::Within(Interval::EMPTY),
            }
        };
        self.body.targets[targets].iter().map(need).collect()
    }
}
