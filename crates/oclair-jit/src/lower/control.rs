//! Jumps, branches and loops.
//!
//! A vector's lanes diverge and reconverge as the interpreter's do: they wait at their targets, and the earliest
//! target runs next. Where no lanes can be waiting on the way, a jump is only a jump.

use std::collections::BTreeSet;

use oclair_mir::ssa::{self, BlockId, LoopId, NodeId, Primitive, Terminator, ValueKind};
use rustc_hash::FxHashMap;

use super::Lowerer;
use super::value::Value;
use crate::abi::{Address, MASK_BYTES, Width};
use crate::exit::{Exit, Purpose};
use crate::frame::header;
use crate::lir::{Class, Label, Op, Operand, Pointer, Var};
use crate::plan::Step;

#[derive(Default)]
pub struct Control {
    /// By their first steps: the blocks that lanes have been sent to.
    targets: FxHashMap<usize, Target>,
    /// The steps of the fragment, after the current one, at which lanes may be waiting.
    waiting: BTreeSet<usize>,
    /// The steps outside the fragment that lanes can go to.
    exits: Vec<usize>,
    /// For each of several exits: its mask in the frame, and whether any lane has taken it.
    exit_masks: Vec<(Address, Var)>,
    end_of_vector: Option<Label>,
    /// The loops around the current step.
    loops: Vec<OpenLoop>,
    parameters: FxHashMap<NodeId, Value>,
    fuel: Option<Var>,
}

#[derive(Clone, Copy)]
struct Target {
    /// Where to go to find out whether any lanes wait here, and where if some have just been sent.
    test: Label,
    start: Label,
    /// The lanes that have been sent. It is zero again when they start.
    pending: Var,
    /// The one mask that every jump here has, if there is one.
    only_mask: Option<Operand>,
}

#[derive(Clone, Copy)]
struct OpenLoop {
    header: Label,
    /// The lanes that are still in it, if they can leave at different times.
    mask: Option<Var>,
}

impl Lowerer<'_> {
    fn first_step(&self, block: BlockId) -> usize {
        self.plan.spans[block].start
    }

    fn is_inside(&self, step: usize) -> bool {
        self.steps.start < step && step < self.steps.end
    }

    fn inner_loop_at(&self, block: BlockId) -> Option<LoopId> {
        self.plan.loop_at(block).filter(|&id| self.plan.is_inner[id])
    }

    pub(super) fn find_exits(&mut self) {
        let mut exits = BTreeSet::new();
        for step in self.steps.clone() {
            let Step::Terminator(block) = self.plan.steps[step] else { continue };
            for &target in self.mir.blocks[block].terminator.successors() {
                let first = self.first_step(target);
                if first <= step && self.inner_loop_at(target).is_some() {
                    self.control.fuel.get_or_insert_with(|| self.lir.variable(Class::Scalar));
                } else if !self.is_inside(first) {
                    exits.insert(first);
                }
            }
        }
        if let Step::Node(_) = self.plan.steps[self.steps.end - 1] {
            exits.insert(self.steps.end);
        }
        self.control.exits = exits.into_iter().collect();
        self.control.end_of_vector = Some(self.lir.label());
        if let Some(fuel) = self.control.fuel {
            let left = self.lir.load(8, header!(fuel));
            self.lir.copy(fuel, left);
        }
        if self.parts > 0 && self.control.exits.len() > 1 {
            let bytes = (MASK_BYTES * self.control.exits.len()).next_multiple_of(self.vector_bytes());
            let (masks, zeros) = (self.lir.frame.allocate(bytes), self.lir.broadcast(Width::Narrow, 0));
            (0..bytes)
                .step_by(self.vector_bytes())
                .for_each(|at| self.lir.store_vector(4, masks.plus(at), zeros));
            for k in 0..self.control.exits.len() {
                let (mask, is_taken) = (masks.plus(k * MASK_BYTES), self.lir.variable(Class::Scalar));
                self.lir.copy(is_taken, 0);
                self.control.exit_masks.push((mask, is_taken));
            }
        }
    }

    fn target(&mut self, step: usize, mask: Option<Operand>) -> Target {
        let target = self.control.targets.entry(step).or_insert_with(|| {
            let pending = self.lir.variable(Class::Scalar);
            self.lir.at_start(Some(pending), Op::Copy, &[Operand::ZERO]);
            Target { test: self.lir.label(), start: self.lir.label(), pending, only_mask: mask }
        });
        target.only_mask = target.only_mask.filter(|&only| mask.is_none_or(|mask| mask == only));
        *target
    }

    fn send(&mut self, step: usize, mask: Operand) -> Target {
        let target = self.target(step, Some(mask));
        self.lir.assign(
            target.pending,
            Op::Scalar(Primitive::Or.at(ValueKind::Bits32)),
            &[target.pending.into(), mask],
        );
        target
    }

    /// Lets some lanes, or none, wait at a step.
    fn park(&mut self, step: usize, mask: Operand) {
        self.send(step, mask);
        self.control.waiting.extend(self.is_inside(step).then_some(step));
    }

    /// Where to go when no lanes are running.
    fn next_waiting(&mut self) -> Label {
        match self.control.waiting.first() {
            Some(&step) => self.target(step, None).test,
            None => self.control.end_of_vector.unwrap_or_else(|| self.lir.label()),
        }
    }

    /// Whether the lanes that go to a step are sure to run next.
    fn runs_next(&self, step: usize) -> bool {
        self.is_inside(step) && self.control.waiting.first().is_none_or(|&first| step < first)
    }

    /// Sends all the running lanes to a step.
    pub(super) fn go_to(&mut self, step: usize, mask: Operand) {
        let label = if self.runs_next(step) {
            self.send(step, mask).start
        } else if self.parts == 0 {
            return self.leave(step);
        } else {
            self.park(step, mask);
            self.next_waiting()
        };
        self.lir.jump(label);
    }

    pub(super) fn start_block(&mut self, block: BlockId, step: usize) {
        let parameters = &self.mir.blocks[block].parameters;
        let around = self.inner_loop_at(block);
        if step > self.steps.start {
            let (target, may_wait) = (self.target(step, None), self.control.waiting.remove(&step));
            if may_wait {
                self.lir.place(target.test);
                let next = self.next_waiting();
                self.lir.branch(target.pending.into(), false, next);
            }
            self.lir.place(target.start);
            self.mask = target.only_mask.filter(|_| !may_wait).unwrap_or_else(|| {
                let mask = self.lir.compute(Class::Scalar, Op::Copy, &[target.pending.into()]);
                self.lir.copy(target.pending, 0);
                mask.into()
            });
        }
        self.lir.start_block(Some(block));
        if step == self.steps.start {
            if around.is_none() {
                return;
            }
            let homes: Vec<_> = parameters.iter().map(|&parameter| self.value(parameter)).collect();
            self.assign_parameters(block, &homes, false);
        }
        if let Some(id) = around {
            self.start_loop(id);
        }
        for &parameter in parameters {
            let value = self.parameter(parameter);
            self.variables_of(value).for_each(|var| self.lir.changes_here(var));
            self.define(parameter, value);
        }
    }

    fn start_loop(&mut self, id: LoopId) {
        let kernel = self.plan.kernel;
        let diverges = self.parts > 0 && kernel.divergence.has_divergent_exit(id);
        let mask = diverges.then(|| self.lir.variable(Class::Scalar));
        if let Some(mask) = mask {
            self.lir.copy(mask, self.mask);
            self.mask = mask.into();
            // Lanes may be waiting at its exits since earlier iterations.
            let targets =
                kernel.cfg.blocks_of(id).iter().flat_map(|&it| self.mir.blocks[it].terminator.successors());
            for &target in targets.filter(|&&target| !kernel.cfg.contains(id, target)) {
                let step = self.first_step(target);
                self.control.waiting.extend(self.is_inside(step).then_some(step));
            }
        }
        self.start_reading_ahead(id);
        let header = self.lir.label();
        self.lir.start_loop();
        self.lir.place(header);
        mask.into_iter().for_each(|mask| self.lir.changes_here(mask));
        self.control.loops.push(OpenLoop { header, mask });
    }

    fn end_loop(&mut self, latch: BlockId) {
        let (Some(OpenLoop { header, mask }), Some(fuel)) = (self.control.loops.pop(), self.control.fuel)
        else {
            unreachable!("a loop ends in the fragment that it starts in")
        };
        if let Some(mask) = mask {
            self.lir.copy(mask, self.mask);
            self.mask = mask.into();
        }
        self.lir.assign(fuel, Op::Scalar(Primitive::Sub.at(ValueKind::Bits32)), &[fuel.into(), 1.into()]);
        self.lir.branch(fuel.into(), true, header);
        let empty = self.lir.label();
        self.lir.jump(empty);
        let outer = self.lir.start_cold(empty);
        self.call(
            Purpose::Refuel(self.plan.kernel.positions.blocks[latch].back_edge),
            None,
            Default::default(),
        );
        let full = self.lir.load(8, header!(fuel));
        self.lir.copy(fuel, full);
        self.lir.jump(header);
        self.lir.end_cold(outer);
        self.lir.end_loop();
    }

    /// The variables that hold a block's parameter.
    fn parameter(&mut self, node: NodeId) -> Value {
        if let Some(&value) = self.control.parameters.get(&node) {
            return value;
        }
        let kind = self.mir[node].kind;
        let value = match self.plan.stride(node) {
            Some(0) if self.is_float(node, 3) => Value::repeated(kind, self.lir.variable(Class::Vector)),
            Some(stride) => Value::strided(kind, self.lir.variable(Class::Scalar), stride),
            None => Value::lanes(kind, self.lane_variables(kind)),
        };
        self.control.parameters.insert(node, value);
        value
    }

    /// Whether a uniform value comes from an operation that is done in vectors.
    fn is_float(&self, node: NodeId, depth: u32) -> bool {
        let from = |input| depth > 0 && self.is_float(input, depth - 1);
        let ssa::Node { op, kind, ref operands, .. } = self.mir[node];
        match op {
            _ if kind == ValueKind::Bool => false,
            ssa::Op::Parameter => self.mir.incoming_values(&self.plan.kernel.cfg, node).take(4).any(from),
            ssa::Op::Primitive(Primitive::Select | Primitive::And | Primitive::Xor) => {
                operands.iter().copied().any(from)
            }
            ssa::Op::Intrinsic(oclair_mir::scalar::Intrinsic::TruncToInt) => false,
            _ => self.mir.function_of(node).is_some_and(|it| !(self.target.has_scalar_code)(it)),
        }
    }

    fn variables_of(&self, value: Value) -> impl Iterator<Item = Var> + use<> {
        let lanes = value.lanes.map(|lanes| match value.is_uniform {
            true => vec![lanes[0][0]],
            false => self.each_vector(value.width(), lanes).collect(),
        });
        value.affine.and_then(|it| it.root).into_iter().chain(lanes.into_iter().flatten())
    }

    fn assign_parameters(&mut self, block: BlockId, arguments: &[Value], is_masked: bool) {
        let mut copies: Vec<(Var, Operand)> = Vec::new();
        for (&parameter, &argument) in self.mir.blocks[block].parameters.iter().zip(arguments) {
            let to = self.parameter(parameter);
            let sources: Vec<Operand> = match to.lanes {
                None => vec![self.scalar(argument)],
                Some(_) if to.is_uniform => vec![self.vectors(argument)[0][0].into()],
                Some(_) => {
                    let lanes = if is_masked {
                        self.variables_of(to).for_each(|var| self.lir.changes_here(var));
                        self.merge(argument, to)
                    } else {
                        self.vectors(argument)
                    };
                    self.each_vector(to.width(), lanes).map(Operand::Var).collect()
                }
            };
            copies.extend(self.variables_of(to).zip(sources).filter(|&(to, from)| from != to.into()));
        }
        // They happen as if all at once.
        let overwritten: rustc_hash::FxHashSet<_> = copies.iter().map(|it| it.0).collect();
        for (_, from) in &mut copies {
            if let Some(var) = from.var().filter(|var| overwritten.contains(var)) {
                *from = self.lir.compute(self.lir.class(var), Op::Copy, &[*from]).into();
            }
        }
        copies.into_iter().for_each(|(to, from)| self.lir.copy(to, from));
    }

    pub(super) fn terminator(&mut self, block: BlockId) {
        match self.mir.blocks[block].terminator {
            Terminator::Jump(target, ref arguments) => self.jump(block, target, arguments),
            Terminator::Branch(condition, targets) => {
                let (condition, [then, otherwise]) =
                    (self.value(condition), targets.map(|it| self.first_step(it)));
                let (near, far, far_if) = (then.min(otherwise), then.max(otherwise), then > otherwise);
                if condition.is_uniform {
                    self.uniform_branch(condition, near, far, far_if);
                } else {
                    self.divergent_branch(condition, near, far, far_if);
                }
            }
            Terminator::Return => unreachable!("the interpreter ends a batch"),
        }
    }

    fn jump(&mut self, block: BlockId, target: BlockId, arguments: &[NodeId]) {
        let (kernel, step) = (self.plan.kernel, self.first_step(target));
        let is_masked = kernel.divergence.masks_arguments(&kernel.cfg, block, target);
        let repeats = step <= self.first_step(block) && self.inner_loop_at(target).is_some();
        if repeats || self.is_inside(step) {
            let arguments: Vec<_> = arguments.iter().map(|&argument| self.value(argument)).collect();
            self.assign_parameters(target, &arguments, is_masked);
        } else {
            let mut writes = Vec::new();
            for (&parameter, &argument) in self.mir.blocks[target].parameters.iter().zip(arguments) {
                let home = kernel.home(parameter);
                if home != kernel.home(argument) || self.values.contains_key(&argument) {
                    let value = self.value(argument);
                    writes.push((home, self.ready_for(home, value)));
                }
            }
            writes.into_iter().for_each(|(home, value)| self.write_home(home, value, is_masked));
        }
        if repeats { self.end_loop(block) } else { self.go_to(step, self.mask) }
    }

    fn uniform_branch(&mut self, condition: Value, near: usize, far: usize, far_if: bool) {
        let condition = self.scalar(condition);
        if self.runs_next(far) {
            // The target of a branch has no other predecessor, so its mask is this one.
            let label = self.target(far, Some(self.mask)).start;
            self.lir.branch(condition, far_if, label);
        } else {
            let label = self.lir.label();
            self.lir.branch(condition, far_if, label);
            let outer = self.lir.start_cold(label);
            self.go_to(far, self.mask);
            self.lir.end_cold(outer);
        }
        self.go_to(near, self.mask);
    }

    fn divergent_branch(&mut self, condition: Value, near: usize, far: usize, far_if: bool) {
        let taken = self.where_true(condition);
        let rest = self.lir.narrow(Primitive::Xor, self.mask, taken);
        let (near_lanes, far_lanes) = if far_if { (rest, taken) } else { (taken, rest) };
        self.park(far, far_lanes);
        if self.runs_next(near) {
            let next = self.next_waiting();
            self.lir.branch(near_lanes, false, next);
        }
        self.go_to(near, near_lanes);
    }

    /// Notes which way the vector's lanes have left.
    pub(super) fn end_vector(&mut self) {
        let end = self.next_waiting();
        self.lir.place(end);
        self.lir.start_block(None);
        self.write_deferred();
        for (step, (mask, is_taken)) in
            self.control.exits.clone().into_iter().zip(self.control.exit_masks.clone())
        {
            let (pending, byte) = (self.target(step, None).pending, self.mask_byte());
            self.lir.store(self.mask_bytes(), Pointer::element(mask, byte, 1), pending);
            self.lir.assign(
                is_taken,
                Op::Scalar(Primitive::Or.at(ValueKind::Bits32)),
                &[is_taken.into(), pending.into()],
            );
            self.lir.copy(pending, 0);
        }
    }

    pub(super) fn leave_after_vectors(&mut self) {
        let (exits, masks) = (self.control.exits.clone(), self.control.exit_masks.clone());
        if masks.is_empty() {
            // A fragment with no exit loops until the launch is stopped.
            return self.leave(exits.first().copied().unwrap_or(self.steps.start));
        }
        let counts = masks.iter().map(|it| self.lir.narrow(Primitive::NotEqual, it.1, 0)).collect::<Vec<_>>();
        let count =
            counts.into_iter().fold(Operand::ZERO, |sum, one| self.lir.narrow(Primitive::Add, sum, one));
        let (has_diverged, diverged) = (self.lir.narrow(Primitive::NotEqual, count, 1), self.lir.label());
        self.lir.branch(has_diverged, true, diverged);
        for (&step, &(_, is_taken)) in exits.iter().zip(&masks) {
            let next = self.lir.label();
            self.lir.branch(is_taken.into(), false, next);
            self.leave(step);
            self.lir.place(next);
        }
        self.lir.place(diverged);
        self.save_fuel();
        self.exit(Exit::Diverge(
            exits.iter().zip(masks).map(|(&step, it)| (self.position_for(step), it.0)).collect(),
        ));
    }

    fn save_fuel(&mut self) {
        self.control.fuel.into_iter().for_each(|fuel| self.lir.store(8, header!(fuel), fuel));
    }

    /// Where the interpreter would send lanes that go to a step.
    fn position_for(&self, step: usize) -> usize {
        let block = self.plan.block_of(step);
        match step == self.first_step(block) {
            true => self.plan.kernel.positions.blocks[block].target,
            false => self.plan.position(step),
        }
    }

    /// Sends all the batch's active lanes to a step outside the fragment.
    fn leave(&mut self, step: usize) {
        let (block, position, outer) =
            (self.plan.block_of(step), self.position_for(step), self.lir.start_arm());
        let starts_block = step == self.first_step(block);
        let next = self.plan.fragments.binary_search_by_key(&step, |it| it.steps.start).ok();
        let next = next.filter(|_| !(starts_block && self.plan.yields_at_start(block)));
        self.save_fuel();
        if step <= self.steps.start {
            let fuel = self.lir.load(8, header!(fuel));
            let left = self.lir.narrow(Primitive::Sub, fuel, 1);
            let back_edge =
                self.plan.kernel.positions.blocks[self.plan.block_of(self.steps.end - 1)].back_edge;
            self.exit_unless(left, Exit::Refuel { back_edge, header: position });
            self.lir.store(8, header!(fuel), left);
        } else if next.is_some() && starts_block && self.plan.kernel.lanes > 1 {
            let next_waiting = self.lir.load(8, header!(next_waiting));
            let runs_next = self.lir.wide(Primitive::UnsignedLess, position as u64, next_waiting);
            self.exit_unless(runs_next, Exit::GoTo(position));
        }
        match next {
            Some(number) => self.lir.jump(Label(number)),
            None => self.exit(Exit::GoTo(position)),
        }
        self.lir.end_arm(outer);
    }

    fn exit(&mut self, exit: Exit) {
        self.lir.effect(Op::Exit(self.exits.len()), &[]);
        self.exits.push(exit);
    }

    fn exit_unless(&mut self, condition: Operand, exit: Exit) {
        let label = self.lir.label();
        self.lir.branch(condition, false, label);
        let outer = self.lir.start_cold(label);
        self.exit(exit);
        self.lir.end_cold(outer);
    }
}
