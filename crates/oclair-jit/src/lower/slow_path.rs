//! Checks, and the calls that have the interpreter run an instruction that has failed.

use oclair_mir::scalar::Intrinsic;
use oclair_mir::ssa::{self, Defect, Mir, NodeId, Primitive, ValueKind};

use super::Lowerer;
use super::value::{Affine, Value};
use crate::abi::{MASK_BYTES, MAX_LANES, Register, SCALAR_BYTES, Width};
use crate::exit::{Argument, Call, Counter, Exit, Field, Purpose, Results};
use crate::frame::header;
use crate::lir::{Class, Label, Op, Operand, Packing, Var};

/// How many of a check's details go into a finding.
const MAX_DETAILS: usize = 4;

impl Lowerer<'_> {
    pub(super) fn check(&mut self, node: NodeId) {
        let ssa::Node { op: ssa::Op::Check(defect, _), ref operands, .. } = self.mir[node] else { return };
        let (condition, failed, done) = (self.value(operands[0]), self.lir.label(), self.lir.label());
        self.branch_if_any(condition, failed);
        let outer = self.lir.start_cold(failed);
        // A hash may overflow in every lane, all the time, and padding that is uninitialised may be copied as often.
        let is_any_repeat = matches!(
            defect,
            Defect::Overflow(..)
                | Defect::NotFinite(..)
                | Defect::DivisionByZero
                | Defect::Unreachable
                | Defect::Misuse(..)
                | Defect::OutsideImage { .. }
        );
        let [count, silent_lanes] = [(); 2].map(|()| self.lir.frame.allocate(SCALAR_BYTES));
        let details = (!is_any_repeat).then(|| self.lir.frame.allocate(MAX_DETAILS * SCALAR_BYTES));
        let (counter, report) = (Counter { count, silent_lanes, details }, self.lir.label());
        let arm = self.lir.start_arm();
        let failing = if condition.is_uniform { self.mask } else { self.where_true(condition) };
        for (k, &detail) in operands[1..].iter().enumerate().take(MAX_DETAILS) {
            let Some(details) = details.filter(|_| self.mir.as_constant(detail).is_none()) else { continue };
            let (value, reported) = (self.value(detail), self.lir.load(8, details.plus(k * SCALAR_BYTES)));
            let comparison = if value.kind == ValueKind::Bool { Primitive::Xor } else { Primitive::NotEqual };
            let differs = self.with_scalar(comparison, value, reported);
            let differing = self.bits(differs);
            let is_new = self.lir.narrow(Primitive::And, differing, failing);
            self.lir.branch(is_new, true, report);
        }
        self.count(counter, failing, report);
        self.lir.jump(done);
        self.lir.end_arm(arm);
        self.lir.place(report);
        self.interpret(node, Some(counter), Results::default());
        self.lir.jump(done);
        self.lir.end_cold(outer);
        self.lir.place(done);
    }

    /// Counts the failing lanes, unless the interpreter wants to see the first of them.
    fn count(&mut self, counter: Counter, failing: Operand, report: Label) {
        let popcount = oclair_mir::scalar::ScalarFunction::Intrinsic(Intrinsic::Popcount, ValueKind::Bits64);
        let mut reach = self.lir.load(8, counter.silent_lanes);
        if self.parts > 0 {
            let skipped = self.lir.compute(Class::Scalar, Op::TrailingZeros, &[failing]);
            let lane = self.lir.narrow(Primitive::Add, skipped, Var::LANE);
            reach = self.lir.narrow(Primitive::Add, reach, lane);
        }
        let is_new = self.lir.narrow(Primitive::UnsignedLess, reach, MAX_LANES as u64);
        self.lir.branch(is_new, true, report);
        let mut count = self.lir.load(8, counter.count);
        let masks: Vec<_> = match self.parts == 0 && self.plan.kernel.lanes > 1 {
            true => (0..MASK_BYTES).step_by(8).map(|at| self.lir.load(8, header!(active).plus(at))).collect(),
            false => vec![failing],
        };
        for mask in masks {
            let lanes = self.lir.apply(popcount, &[mask]);
            count = self.lir.wide(Primitive::Add, count, lanes);
        }
        self.lir.store(8, counter.count, count);
    }

    pub(super) fn call_function(&mut self, node: NodeId) {
        let (kind, is_uniform) = (self.mir[node].kind, self.plan.stride(node) == Some(0));
        let (width, staging) = (Width::of(kind), self.lir.frame.scratch(Results::WORD_BYTES));
        let field = Field { at: 0, size: width.bytes() };
        let components = vec![(self.plan.kernel.home(node), field)];
        self.interpret(node, None, Results { components, words: vec![(staging, field)], is_uniform });
        let value = if is_uniform {
            Value::scalar(kind, self.lir.load(field.size, staging))
        } else {
            let load = |this: &mut Self, _, k: usize| {
                this.lir.load_vector(Packing::Contiguous(4), staging.plus(k * this.vector_bytes()))
            };
            Value::lanes(kind, self.make_lanes(width, load))
        };
        self.define(node, value);
    }

    pub(super) fn interpret(&mut self, node: NodeId, counter: Option<Counter>, results: Results) {
        let position = self.plan.kernel.positions.nodes[node].unwrap_or_default();
        self.call(Purpose::Interpret { position, counter }, Some(node), results);
    }

    /// Passes the operands of a node, but for those of the prologue, which the interpreter has.
    pub(super) fn call(&mut self, purpose: Purpose, node: Option<NodeId>, results: Results) {
        let (kernel, mut operands, mut arguments) = (self.plan.kernel, vec![self.mask], Vec::new());
        for input in node.into_iter().flat_map(|node| kernel.inputs(node)) {
            let home = kernel.home(input);
            if self.mir[input].block == Mir::PROLOGUE || arguments.iter().any(|it: &(_, _)| it.0 == home) {
                continue;
            }
            let value = self.value(input);
            let argument = match value.affine {
                _ if matches!(home, Register::Scalar(_) | Register::Splat(..))
                    || value.is_uniform && value.kind == ValueKind::Bool =>
                {
                    let scalar = self.scalar(value);
                    operands.push(self.lir.repeat_test(scalar));
                    Argument::Affine { constant: 0, stride: 0 }
                }
                Some(Affine { root, constant, stride }) => {
                    operands.push(root.map_or(Operand::ZERO, Operand::Var));
                    Argument::Affine { constant, stride }
                }
                None if value.kind == ValueKind::Bool => {
                    operands.push(self.bits(value));
                    Argument::Bits
                }
                None => {
                    let lanes = self.vectors(value);
                    operands.extend(self.each_vector(value.width(), lanes).map(Operand::Var));
                    Argument::Vectors {
                        count: self.parts * value.width().words(),
                        bytes: self.vector_bytes(),
                    }
                }
            };
            arguments.push((home, argument));
        }
        let resume = self.lir.label();
        self.lir.effect(Op::Call(self.exits.len(), resume), &operands);
        let call =
            Call { purpose, lanes: self.lanes(), arguments, operands: Vec::new(), results, resume: resume.0 };
        self.exits.push(Exit::Call(Box::new(call)));
    }
}
