//! Value range analysis. It gives no intervals, but the formulas for them.
//!
//! An expression is taken apart at each use, so that `i = y * w + x; if (x < w) a[i]` has the benefit of the branch.

use oclair_ir::BinaryOp::{self, Add, Mul, Sub};
use oclair_ir::{AddressSpace, Builtin, Comparison, IntegerFn, Scalar, UnaryOp, WorkItemFn};
use rustc_hash::FxHashMap;

use super::facts::{Context, Facts, Mention};
use super::formula::{FormulaId, Formulas, Input, Rule};
use super::interval::Interval;
use crate::body::{Action, BlockId, Body, Cfg, Instruction, ObjectKind, Op, Value, integer_type};

/// How many instructions one question may look at, and how deep. Beyond that, a value can be anything.
const FUEL: u32 = 300;
const MAX_DEPTH: u32 = 48;

/// How many additions and branches a counter's step may be made of, one after another.
const MAX_STEP_DEPTH: u32 = 6;

/// A loop's phi to which each iteration adds.
#[derive(Clone, Copy)]
struct Counter {
    phi: Value,
    first: FormulaId,
    step: FormulaId,
    /// The sum, before it wraps.
    next: FormulaId,
}

pub struct Ranges<'a> {
    body: &'a Body,
    cfg: &'a Cfg,
    pub facts: Facts,
    pub formulas: Formulas,
    blocks_of_phis: FxHashMap<Value, BlockId>,
    /// The sums and differences that branches test, by their operands.
    tested_sums: FxHashMap<(BinaryOp, Value, Value), Vec<Value>>,
    /// All that a loop's phi can ever be.
    invariants: FxHashMap<Value, FormulaId>,
    /// A counter that no branch tests, with the one of its loop that is tested.
    followers: FxHashMap<Value, (Counter, Counter)>,
    /// For each fact, what is empty if a launch cannot get there.
    gates: Vec<FormulaId>,
    known: FxHashMap<(Value, Context), FormulaId>,
    fuel: u32,
    depth: u32,
}

impl<'a> Ranges<'a> {
    pub fn new(body: &'a Body, cfg: &'a Cfg) -> Self {
        let phis =
            |block| body.blocks[block].instructions.iter().copied().filter(|&it| body[it].op == Op::Phi);
        let mut ranges = Self {
            body,
            cfg,
            facts: Facts::of(body, cfg),
            formulas: Formulas::default(),
            blocks_of_phis: cfg
                .order
                .iter()
                .flat_map(|&block| phis(block).map(move |phi| (phi, block)))
                .collect(),
            tested_sums: FxHashMap::default(),
            invariants: FxHashMap::default(),
            followers: FxHashMap::default(),
            gates: Vec::new(),
            known: FxHashMap::default(),
            fuel: 0,
            depth: 0,
        };
        for value in body.values(cfg).filter(|&value| ranges.facts.is_mentioned(value)) {
            if let (&Op::Binary(op @ (Add | Sub)), &[a, b]) = (&body[value].op, &body[value].operands[..]) {
                ranges.tested_sums.entry((op, a, b)).or_default().push(value);
            }
        }
        ranges.find_gates();
        for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(block)) {
            ranges
                .solve_loop(header, phis(header).filter(|&it| integer_type(body[it].ty).is_some()).collect());
        }
        ranges.known.clear();
        ranges
    }

    /// The range of an integer in a context.
    pub fn of(&mut self, value: Value, context: Context) -> FormulaId {
        self.fuel = FUEL;
        self.range(value, context)
    }

    /// The same for the result of arithmetic, before it wraps.
    pub fn exact(&mut self, op: BinaryOp, value: Value, context: Context) -> FormulaId {
        let [a, b] = [0, 1].map(|at| self.of(self.body[value].operands[at], context));
        self.formulas.add(Rule::Exact(op, self.type_of(value)), &[a, b])
    }

    /// Makes a formula empty for the launches that cannot get to a context.
    pub fn gated(&mut self, context: Context, formula: FormulaId) -> FormulaId {
        match context.and_then(|fact| self.gates.get(fact.index())) {
            Some(&gate) if !self.formulas.list[gate.index()].operands.is_empty() => {
                self.formulas.add(Rule::Gate, &[gate, formula])
            }
            _ => formula,
        }
    }

    /// Only comparisons of arguments, sizes and ids are worth the host's time.
    fn find_gates(&mut self) {
        let body = self.body;
        let mut is_simple: Vec<_> = body.instructions.values().map(|it| it.op.is_leaf()).collect();
        for value in body.values(self.cfg) {
            let is_arithmetic = body[value].op.is_pure() && body[value].op != Op::Phi
                || matches!(body[value].op, Op::Binary(_));
            let has_simple_operands = body[value].operands.iter().all(|it| is_simple[it.index()]);
            is_simple[value.index()] = is_arithmetic && has_simple_operands || self.argument(value).is_some();
        }
        let open = self.number(0);
        for id in self.facts.all.ids() {
            let fact = self.facts.all[id];
            let mut gate = fact.before.map_or(open, |before| self.gates[before.index()]);
            if is_simple[fact.left.index()] && is_simple[fact.right.index()] {
                let sides = [fact.left, fact.right].map(|side| self.of(side, fact.before));
                let own = self.formulas.add(Rule::Refine(fact.comparison), &sides);
                gate = self.gated(fact.before, own);
            }
            self.gates.push(gate);
        }
    }

    fn solve_loop(&mut self, header: BlockId, mut phis: Vec<Value>) {
        // The phis that the loop tests come first, since they bound the others.
        phis.sort_by_key(|&phi| !self.is_tested(phi));
        let mut leader = None;
        for phi in phis {
            match (self.solve_phi(header, phi), leader) {
                (Some(counter), None) if self.is_tested(phi) => leader = Some(counter),
                (Some(counter), Some(leader)) => _ = self.followers.insert(phi, (counter, leader)),
                _ => {}
            }
        }
    }

    fn is_tested(&self, phi: Value) -> bool {
        let is_step = |&&it: &&Value| self.body[it].operands.contains(&phi);
        self.facts.is_mentioned(phi)
            || self.body[phi].operands.iter().filter(is_step).any(|&it| self.facts.is_mentioned(it))
    }

    /// A guess holds by induction if it has the first values, and an iteration that starts in it stays in it.
    fn solve_phi(&mut self, header: BlockId, phi: Value) -> Option<Counter> {
        self.known.clear();
        let (ty, group) = (self.type_of(phi), self.with_partners(header, phi));
        let [first, later] = [false, true].map(|from_inside| self.incoming(header, &group, from_inside));
        let mut invariant = self.formulas.add(Rule::Union, &[first, later]);
        let step = self.step(header, phi);
        let spacing = step.map_or(self.number(1), |(step, _)| step);
        let guess = |is_upward| self.formulas.add(Rule::Guess { is_upward }, &[first, later, spacing]);
        let mut guesses = [true, false].map(guess).to_vec();
        if step.is_none() {
            // As in `buffer = 1 - buffer`.
            let second = self.supposing(header, &group, first);
            guesses.push(self.formulas.add(Rule::Union, &[first, second]));
        }
        for guess in guesses {
            let next = self.supposing(header, &group, guess);
            let all = self.formulas.add(Rule::Union, &[first, next]);
            let proved = self.formulas.add(Rule::IfWithin, &[next, guess, all]);
            invariant = self.formulas.add(Rule::Intersection, &[invariant, proved]);
        }
        self.invariants.insert(phi, invariant);
        self.known.clear();
        let (step, context) = step?;
        let present = self.of(phi, context);
        Some(Counter { phi, first, step, next: self.formulas.add(Rule::Exact(Add, ty), &[present, step]) })
    }

    /// What an iteration gives some phis that start it within a guess.
    fn supposing(&mut self, header: BlockId, phis: &[Value], guess: FormulaId) -> FormulaId {
        let known: Vec<_> = phis.iter().map(|&phi| (phi, self.invariants.insert(phi, guess))).collect();
        self.known.clear();
        let next = self.incoming(header, phis, true);
        for (phi, invariant) in known {
            match invariant {
                Some(invariant) => self.invariants.insert(phi, invariant),
                None => self.invariants.remove(&phi),
            };
        }
        next
    }

    /// What each iteration adds to a phi, if there is one way round the loop, and the context in which it does.
    fn step(&mut self, header: BlockId, phi: Value) -> Option<(FormulaId, Context)> {
        let mut back = self.edges(header, phi, true);
        let (Some((next, context)), None) = (back.next(), back.next()) else { return None };
        Some((self.distance(phi, next, context, MAX_STEP_DEPTH)?, context))
    }

    /// `to - from`, if `to` is made by adding to `from`, perhaps under conditions.
    fn distance(&mut self, from: Value, to: Value, context: Context, depth: u32) -> Option<FormulaId> {
        let (body, ty) = (self.body, self.type_of(from));
        if to == from {
            return Some(self.number(0));
        }
        let depth = depth.checked_sub(1)?;
        match (&body[to].op, &body[to].operands[..]) {
            (&Op::Binary(op @ (Add | Sub)), &[a, b]) => {
                let (a, b) = if op == Add && b == from { (b, a) } else { (a, b) };
                let operands = [self.distance(from, a, context, depth)?, self.of(b, context)];
                Some(self.formulas.add(Rule::Exact(op, ty), &operands))
            }
            (Op::Phi, &[_, _]) if !self.cfg.is_loop_header(self.blocks_of_phis[&to]) => {
                let edges = self.edges(self.blocks_of_phis[&to], to, false);
                let each = edges.map(|(value, context)| self.distance(from, value, context, depth));
                let both: Vec<_> = each.collect::<Option<_>>()?;
                Some(self.formulas.add(Rule::Union, &both))
            }
            _ => None,
        }
    }

    /// A phi's operands on the back edges of a loop, or else on the other edges, each with its context.
    fn edges(&self, block: BlockId, phi: Value, are_back: bool) -> std::vec::IntoIter<(Value, Context)> {
        let all = self.body[phi].operands.iter().zip(&self.cfg.predecessors[block.index()]);
        let chosen = all.filter(|&(_, &from)| self.cfg.is_back_edge(from, block) == are_back);
        Vec::from_iter(chosen.map(|(&value, &from)| (value, self.facts.on_edge(from, block)))).into_iter()
    }

    /// A phi, and those of its loop whose values it takes, as when two pointers are swapped.
    fn with_partners(&self, header: BlockId, phi: Value) -> Vec<Value> {
        let (mut group, mut next) = (vec![phi], 0);
        while let Some(&member) = group.get(next) {
            for (value, _) in self.edges(header, member, true) {
                if self.blocks_of_phis.get(&value) == Some(&header) && !group.contains(&value) {
                    group.push(value);
                }
            }
            next += 1;
        }
        group
    }

    /// What some phis of a loop get from the loop itself, or else from outside.
    fn incoming(&mut self, header: BlockId, phis: &[Value], from_inside: bool) -> FormulaId {
        self.fuel = FUEL;
        self.merge(header, phis, from_inside)
    }

    fn merge(&mut self, block: BlockId, phis: &[Value], over_back_edges: bool) -> FormulaId {
        let mut all = None;
        for (value, context) in
            Vec::from_iter(phis.iter().flat_map(|&phi| self.edges(block, phi, over_back_edges)))
        {
            let mut range = self.range(value, context);
            if !self.cfg.is_loop_header(block) {
                range = self.gated(context, range);
            }
            all = Some(all.map_or(range, |all| self.formulas.add(Rule::Union, &[all, range])));
        }
        all.unwrap_or_else(|| self.formulas.constant(Interval::EMPTY))
    }

    fn type_of(&self, value: Value) -> Scalar {
        self.body[value].ty.scalar().unwrap_or(Scalar::ULong)
    }

    fn number(&mut self, value: i128) -> FormulaId {
        self.formulas.constant(Interval::exactly(value))
    }

    fn range(&mut self, value: Value, context: Context) -> FormulaId {
        if let Some(constant) = self.body.as_integer(value) {
            return self.number(constant);
        } else if let Some(&known) = self.known.get(&(value, context)) {
            return known;
        }
        let ty = self.type_of(value);
        if self.fuel == 0 || self.depth == MAX_DEPTH {
            return self.formulas.input(Input::Data(ty));
        }
        (self.fuel, self.depth) = (self.fuel - 1, self.depth + 1);
        let mut range =
            self.definition(value, context).unwrap_or_else(|| self.formulas.input(Input::Data(ty)));
        for mention in Vec::from_iter(self.facts.about(value, context)) {
            range = self.refine(value, range, mention);
        }
        self.depth -= 1;
        if self.fuel > 0 {
            self.known.insert((value, context), range);
        }
        range
    }

    fn refine(&mut self, value: Value, range: FormulaId, mention: Mention) -> FormulaId {
        let bound = self.range(mention.other, self.facts.all[mention.fact].before);
        let refine = Rule::Refine(mention.comparison);
        if mention.subject == value {
            return self.formulas.add(refine, &[range, bound]);
        }
        let (subject, from, to) =
            (&self.body[mention.subject], self.type_of(value), self.type_of(mention.subject));
        let [own_type, subject_type] = [from, to].map(|ty| self.formulas.constant(Interval::of_type(ty)));
        let formulas = &mut self.formulas;
        let implied = match subject.op {
            Op::Binary(op) => {
                let amount = formulas
                    .constant(Interval::exactly(self.body.as_integer(subject.operands[1]).unwrap_or(0)));
                let exact = formulas.add(Rule::Exact(op, to), &[range, amount]);
                let refined = formulas.add(refine, &[exact, bound]);
                let undone =
                    formulas.add(Rule::Exact(if op == Add { Sub } else { Add }, to), &[refined, amount]);
                formulas.add(Rule::IfWithin, &[exact, subject_type, undone])
            }
            _ if to == Scalar::Bool => return range,
            _ => {
                let converted = formulas.add(Rule::Wrap(to), &[range]);
                let refined = formulas.add(refine, &[converted, bound]);
                // A conversion that keeps every bit can be undone, and one that drops some only if they were not needed.
                let tested =
                    if to.bits() >= from.bits() { [refined, own_type] } else { [range, subject_type] };
                formulas.add(Rule::IfWithin, &[tested[0], tested[1], refined])
            }
        };
        formulas.add(Rule::Intersection, &[range, implied])
    }

    /// The input that a value is, if it is an integer from an argument.
    fn argument(&self, value: Value) -> Option<Input> {
        let (body, ty) = (self.body, integer_type(self.body[value].ty).filter(|&ty| ty != Scalar::Bool)?);
        let (position, offset) = match body[value].op {
            Op::Parameter(position) => (position, 0),
            Op::Swizzle(ref picks) if let Op::Parameter(position) = body[body[value].operands[0]].op => {
                (position, u64::from(picks[0] * ty.bytes()))
            }
            Op::Access(access) if matches!(access.action, Action::Load | Action::Reload) => {
                let place = body.places(value)[0];
                let &[object] = &body.targets[place.targets][..] else { return None };
                let (object, offset) =
                    (body.objects[object], u64::try_from(body.as_integer(place.offset)?).ok()?);
                let ObjectKind::Parameter(position) = object.kind else { return None };
                (object.space == AddressSpace::Private).then_some((position, offset))?
            }
            _ => return None,
        };
        Some(Input::Argument { position, offset, ty })
    }

    /// The range of a value by what computes it. For a vector, that covers each component.
    fn definition(&mut self, value: Value, context: Context) -> Option<FormulaId> {
        if let Some(input) = self.argument(value) {
            return Some(self.formulas.input(input));
        }
        let (body, ty) = (self.body, self.type_of(value));
        let Instruction { op, operands, .. } = &body[value];
        let is_integer = |&it: &Value| body[it].ty.scalar().is_some_and(|ty| !ty.is_float());
        let mut operand = |at: usize| self.range(operands[at], context);
        let exact = match *op {
            Op::Phi => return self.phi(value, context),
            _ if !operands.iter().all(is_integer) => return None,
            Op::Swizzle(_) => return Some(operand(0)),
            Op::Compare(comparison) => {
                let sides = [operand(0), operand(1)];
                return Some(self.formulas.add(Rule::Compare(comparison), &sides));
            }
            Op::Select => {
                let all = [operand(0), operand(1), operand(2)];
                return Some(self.formulas.add(Rule::Select, &all));
            }
            Op::Convert(..) if ty == Scalar::Bool => {
                let sides = [operand(0), self.number(0)];
                return Some(self.formulas.add(Rule::Compare(Comparison::Ne), &sides));
            }
            Op::Convert(_, false) => operand(0),
            Op::Bitcast if body[operands[0]].ty.width() == 1 && body[value].ty.width() == 1 => operand(0),
            Op::Unary(op) => {
                let minuend = if op == UnaryOp::Neg {
                    0
                } else if ty == Scalar::Bool {
                    1
                } else {
                    -1
                };
                let subtrahend = operand(0);
                let minuend = self.number(minuend);
                self.formulas.add(Rule::Exact(Sub, ty), &[minuend, subtrahend])
            }
            Op::Binary(op) => {
                let sides = [operand(0), operand(1)];
                let exact = self.formulas.add(Rule::Exact(op, ty), &sides);
                let exact =
                    if op == Sub { self.difference(exact, operands[0], operands[1], context) } else { exact };
                let Some(other) = self.regrouped(op, operands[0], operands[1], context) else {
                    return Some(self.formulas.add(Rule::Wrap(ty), &[exact]));
                };
                let both = [exact, other].map(|it| self.formulas.add(Rule::Wrap(ty), &[it]));
                return Some(self.formulas.add(Rule::Intersection, &both));
            }
            Op::Base(targets) if let [object] = body.targets[targets][..] => {
                let ObjectKind::Parameter(position) = body.objects[object].kind else { return None };
                let is_real = body.objects[object].space == AddressSpace::Global;
                return is_real.then(|| self.formulas.input(Input::Address(position)));
            }
            Op::Builtin(Builtin::WorkItem(function), _) => {
                let axis =
                    if function == WorkItemFn::WorkDim { 0 } else { body.as_integer(*operands.first()?)? };
                self.formulas
                    .input(Input::WorkItem(function, usize::try_from(axis).ok().filter(|&it| it < 3)?))
            }
            Op::Builtin(Builtin::Integer(function), _) => {
                let all: Vec<_> = (0..operands.len()).map(operand).collect();
                self.integer_function(function, self.type_of(operands[0]), &all)?
            }
            _ => return None,
        };
        Some(self.formulas.add(Rule::Wrap(ty), &[exact]))
    }

    /// `row + x + dx` as `row + (x + dx)`, if a branch has tested that sum.
    fn regrouped(&mut self, op: BinaryOp, left: Value, dx: Value, context: Context) -> Option<FormulaId> {
        let (Op::Binary(Add), &[a, b]) = (&self.body[left].op, &self.body[left].operands[..]) else {
            return None;
        };
        let tested = |x: Value| {
            let mut sums = self.tested_sums.get(&(op, x, dx))?.iter().copied();
            sums.find(|&sum| self.facts.about(sum, context).next().is_some())
        };
        let (row, sum) = tested(b).map(|sum| (a, sum)).or_else(|| Some((b, tested(a)?)))?;
        let operands = [row, sum].map(|it| self.range(it, context));
        Some(self.formulas.add(Rule::Exact(Add, self.type_of(sum)), &operands))
    }

    /// A comparison of two values gives the sign of their difference.
    fn difference(&mut self, mut exact: FormulaId, a: Value, b: Value, context: Context) -> FormulaId {
        let zero = self.number(0);
        for mention in self.facts.about(a, context).filter(|it| (it.subject, it.other) == (a, b)) {
            exact = self.formulas.add(Rule::Refine(mention.comparison), &[exact, zero]);
        }
        exact
    }

    fn phi(&mut self, phi: Value, context: Context) -> Option<FormulaId> {
        let block = self.blocks_of_phis[&phi];
        if !self.cfg.is_loop_header(block) {
            return Some(self.merge(block, &[phi], false));
        }
        let invariant = *self.invariants.get(&phi)?;
        let Some(&(own, leader)) = self.followers.get(&phi) else { return Some(invariant) };
        let (ty, present) = (self.type_of(phi), self.range(leader.phi, context));
        let leader_type = self.formulas.constant(Interval::of_type(self.type_of(leader.phi)));
        let formulas = &mut self.formulas;
        let iterations = formulas.add(Rule::Iterations, &[leader.first, present, leader.step]);
        let iterations = formulas.add(Rule::IfWithin, &[leader.next, leader_type, iterations]);
        // A loop that never repeats has no steps.
        let zero = formulas.constant(Interval::exactly(0));
        let step = formulas.add(Rule::Union, &[own.step, zero]);
        let distance = formulas.add(Rule::Exact(Mul, ty), &[iterations, step]);
        let sum = formulas.add(Rule::Exact(Add, ty), &[own.first, distance]);
        let wrapped = formulas.add(Rule::Wrap(ty), &[sum]);
        Some(formulas.add(Rule::Intersection, &[wrapped, invariant]))
    }

    fn integer_function(
        &mut self,
        function: IntegerFn,
        ty: Scalar,
        operands: &[FormulaId],
    ) -> Option<FormulaId> {
        let (zero, formulas) = (self.number(0), &mut self.formulas);
        Some(match function {
            IntegerFn::Min => formulas.add(Rule::Min, operands),
            IntegerFn::Max => formulas.add(Rule::Max, operands),
            // The result is not defined unless the limits are in order.
            IntegerFn::Clamp => {
                let raised = formulas.add(Rule::Max, &operands[..2]);
                let clamped = formulas.add(Rule::Min, &[raised, operands[2]]);
                let is_reversed = formulas.add(Rule::Compare(Comparison::Gt), &operands[1..]);
                formulas.add(Rule::IfWithin, &[is_reversed, zero, clamped])
            }
            IntegerFn::Abs => {
                let negated = formulas.add(Rule::Exact(Sub, ty), &[zero, operands[0]]);
                let either = formulas.add(Rule::Union, &[negated, operands[0]]);
                formulas.add(Rule::Refine(Comparison::Ge), &[either, zero])
            }
            IntegerFn::Mul24 | IntegerFn::Mad24 => {
                let least = if ty.is_signed() { -1 << 23 } else { 0 };
                let allowed = formulas.constant(Interval::between(least, least + (1 << 24) - 1));
                let mut result = formulas.add(Rule::Exact(Mul, ty), &operands[..2]);
                if let Some(&term) = operands.get(2) {
                    result = formulas.add(Rule::Exact(Add, ty), &[result, term]);
                }
                operands[..2]
                    .iter()
                    .fold(result, |result, &factor| formulas.add(Rule::IfWithin, &[factor, allowed, result]))
            }
            _ => return None,
        })
    }
}
