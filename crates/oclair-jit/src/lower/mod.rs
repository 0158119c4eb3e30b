//! A fragment to LIR. Of the target it asks only for the instructions of functions on vectors.

mod access;
mod arithmetic;
mod bounds;
mod conflicts;
mod control;
mod homes;
mod indexed;
mod read_ahead;
mod slow_path;
mod transfer;
mod value;

use std::ops::Range;

use oclair_mir::ssa::{self, Mir, NodeId, Primitive};
use rustc_hash::{FxHashMap, FxHashSet};

use self::control::Control;
use self::value::Value;
use crate::abi::Register;
use crate::exit::Exit;
use crate::frame::{FrameLayout, header};
use crate::lir::{Builder, Class, Function, Label, Op, Operand, Pointer, Var};
use crate::plan::{Fragment, Plan, Step};
use crate::target::Target;

/// What the fragments of a kernel have in common.
#[derive(Default)]
pub struct Shared {
    pub frame: FrameLayout,
    /// The first labels are the fragments' entries.
    pub labels: usize,
    pub exits: Vec<Exit>,
}

pub fn lower(plan: &Plan<'_>, number: usize, shared: &mut Shared) -> Function {
    let Fragment { ref steps, target, parts } = plan.fragments[number];
    let mut lowerer = Lowerer {
        plan,
        mir: &plan.kernel.mir,
        steps: steps.clone(),
        target,
        parts,
        lir: Builder::new(&mut shared.frame, &mut shared.labels, &plan.kernel.cfg, target.vector_lanes),
        exits: &mut shared.exits,
        values: FxHashMap::default(),
        naturals: FxHashSet::default(),
        entry_mask: 1.into(),
        mask: 1.into(),
        control: Control::default(),
        words_in_hand: FxHashMap::default(),
        deferred: Vec::new(),
        uniform_outputs: Vec::new(),
    };
    lowerer.fragment();
    lowerer.lir.finish(Label(number))
}

struct Lowerer<'a> {
    plan: &'a Plan<'a>,
    mir: &'a Mir,
    steps: Range<usize>,
    target: &'a Target,
    /// As in [`Fragment::parts`].
    parts: usize,
    lir: Builder<'a>,
    exits: &'a mut Vec<Exit>,
    /// Those that the fragment has defined.
    values: FxHashMap<NodeId, Value>,
    /// Scalars that are seldom negative.
    naturals: FxHashSet<Var>,
    /// A bit for each lane of the vector that entered the fragment, and for each that runs the current block. Neither
    /// is ever zero.
    entry_mask: Operand,
    mask: Operand,
    control: Control,
    /// For the loads that read ahead.
    words_in_hand: FxHashMap<NodeId, Var>,
    /// Values of loops, which go to their registers when the vector ends.
    deferred: Vec<NodeId>,
    /// The latest values for uniform registers. Later vectors need the old ones, so these wait for the last.
    uniform_outputs: Vec<(Register, Var)>,
}

impl Lowerer<'_> {
    /// How many lanes run together.
    fn lanes(&self) -> usize {
        self.parts * self.target.vector_lanes
    }

    /// How many bytes of a mask they take.
    fn mask_bytes(&self) -> usize {
        self.lanes() / 8
    }

    fn vector_bytes(&self) -> usize {
        4 * self.target.vector_lanes
    }

    fn all_lanes(&self) -> u64 {
        (1 << self.lanes()) - 1
    }

    fn fragment(&mut self) {
        self.find_exits();
        if self.parts == 0 {
            return self.body();
        }
        // The lowest bit of each vector that has an active lane, among those for the bytes of the mask.
        let bytes = self.mask_bytes();
        let empty = self.lir.compute(Class::Scalar, Op::IdleGroups(bytes as u8), &[]);
        let occupied = self.lir.narrow(Primitive::Xor, empty, u64::from(u32::MAX));
        let firsts = self.lir.narrow(Primitive::And, occupied, u64::from(u32::MAX / ((1 << bytes) - 1)));
        let (left, again) = (self.lir.variable(Class::Scalar), self.lir.label());
        self.lir.copy(left, firsts);

        self.lir.start_loop();
        self.lir.place(again);
        self.lir.changes_here(Var::LANE);
        let byte = self.lir.compute(Class::Scalar, Op::TrailingZeros, &[left.into()]);
        self.lir.assign(
            Var::LANE,
            Op::Scalar(Primitive::Shl.at(ssa::ValueKind::Bits32)),
            &[byte.into(), 3.into()],
        );
        self.entry_mask = self.lir.load(bytes, Pointer::element(header!(active), byte, 1));
        self.mask = self.entry_mask;
        self.body();
        self.end_vector();
        self.lir.assign(left, Op::ClearLowestBit, &[left.into()]);
        self.lir.branch(left.into(), true, again);
        self.lir.end_loop();

        self.write_uniform_outputs();
        self.leave_after_vectors();
    }

    fn body(&mut self) {
        for step in self.steps.clone() {
            let block = self.plan.block_of(step);
            if step == self.steps.start || step == self.plan.spans[block].start {
                self.start_block(block, step);
            }
            match self.plan.steps[step] {
                Step::Node(node) => self.node(node),
                Step::Terminator(block) => self.terminator(block),
            }
        }
        if let Step::Node(_) = self.plan.steps[self.steps.end - 1] {
            self.go_to(self.steps.end, self.mask);
        }
    }

    fn node(&mut self, node: NodeId) {
        let operands = &self.mir[node].operands;
        match self.mir[node].op {
            ssa::Op::Check(..) => self.check(node),
            ssa::Op::LiveOut => self.live_out(node),
            ssa::Op::Load(_) | ssa::Op::Store(_) | ssa::Op::Atomic(..) => self.access(node),
            _ if self.plan.is_called(node) => self.call_function(node),
            _ => {
                let operands: smallvec::SmallVec<[Value; 3]> =
                    operands.iter().map(|&it| self.value(it)).collect();
                let value = match self.mir.function_of(node) {
                    Some(function) => self.apply_at(node, function, &operands),
                    None => operands[0],
                };
                self.define(node, value);
            }
        }
    }
}
