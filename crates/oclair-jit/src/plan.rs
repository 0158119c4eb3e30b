//! Divides a kernel into *fragments*: runs of steps that are compiled as one function.
//!
//! A fragment has one entry, and holds whole loops where it can. Each vector of lanes runs it from start to end before
//! the next one does, so that its values stay in the processor's registers. A loop that needs the interpreter, or that
//! is better run by the whole batch one iteration at a time, is a cycle of fragments instead.

use std::ops::Range;

use oclair_ir::{AtomicOp, memory_order};
use oclair_mir::analysis::{KnownBits, LaneStrides, YieldPoint, retried_swap, spinning_loops};
use oclair_mir::scalar::{Intrinsic, ScalarFunction};
use oclair_mir::ssa::{
    Access, AccessKind, Addressing, Block, BlockId, Loop, LoopId, Node, NodeId, Op, Primitive, SideTable,
    Terminator, ValueKind, access_operand,
};

use crate::abi::{Register, Width};
use crate::kernel::{Kernel, Storage};
use crate::lir::Class;
use crate::target::Target;

/// The most of the processor's vectors that run side by side.
pub const MAX_PARTS: usize = 4;

/// The lanes that run together take whole bytes of a mask, and their bits fit a scalar of 32.
const MIN_LANES: usize = 8;
const MAX_LANES: usize = 32;

/// So few steps seldom have more values at once than fit in the registers, even with the most parts.
const MAX_LIGHT_STEPS: usize = 20;

/// A load for each lane takes about as long as so many other steps.
const STEPS_PER_GATHER: usize = 16;

/// With the lanes of private memory, this keeps the distance between two elements within 32 bits.
pub const MAX_SCALE: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Node(NodeId),
    Terminator(BlockId),
}

#[derive(Clone, Debug)]
pub struct Fragment {
    pub steps: Range<usize>,
    pub target: &'static Target,
    /// How many of the processor's vectors hold the lanes that run together. It is zero if nothing varies, and the
    /// fragment runs once for the batch.
    pub parts: usize,
}

pub struct Plan<'a> {
    pub kernel: &'a Kernel,
    target: &'static Target,
    pub known_bits: KnownBits<'a>,
    strides: LaneStrides,
    /// The most lanes for which the strides hold, and which lie in one work-group where that matters.
    max_lanes: usize,
    /// All that follows the prologue, in order.
    pub steps: Vec<Step>,
    /// The steps of each block.
    pub spans: SideTable<Block, Range<usize>>,
    /// The last step that reads each value.
    pub last_use: SideTable<Node, usize>,
    /// The loops that lie inside a fragment.
    pub is_inner: SideTable<Loop, bool>,
    /// For each lock-free loop that is a fragment of its own: its compare-and-swap.
    retried: SideTable<Loop, Option<NodeId>>,
    pub fragments: Vec<Fragment>,
}

/// The atomics of some steps. Vectors may take turns at all of them only if no order can be told from the outcome.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Atomics {
    None,
    Commuting(AtomicOp),
    Ordered,
}

impl Atomics {
    fn and(self, other: Atomics) -> Option<Atomics> {
        match (self, other) {
            (Atomics::None, only) | (only, Atomics::None) => Some(only),
            _ => (self == other && self != Atomics::Ordered).then_some(self),
        }
    }
}

/// The address of an access: `base + constant + extend(index + bias) * scale`.
pub struct AddressParts {
    pub addressing: Addressing,
    pub base: NodeId,
    pub index: NodeId,
    pub bias: NodeId,
}

impl<'a> Plan<'a> {
    /// `is_observed` has a flag for each access that must be left to the interpreter.
    pub fn new(kernel: &'a Kernel, target: &'static Target, is_observed: &[bool]) -> Self {
        let Kernel { mir, cfg, spec, .. } = kernel;
        let known_bits = KnownBits::of(mir, cfg, spec);
        let is_one_row = kernel.group_stride.is_none() && spec.group_size() == spec.local[0] as usize;
        let row = if is_one_row { kernel.lanes } else { spec.local[0] as usize };
        let aligned = |lanes: usize| 1 << lanes.trailing_zeros();
        let (strides, max_lanes) = match aligned(row) {
            ..MIN_LANES => {
                (LaneStrides::default(), kernel.group_stride.map_or(MAX_LANES, |it| aligned(it).max(16)))
            }
            lanes => (LaneStrides::of(mir, cfg, &kernel.divergence, &known_bits), lanes),
        };
        let mut plan = Plan {
            kernel,
            target,
            known_bits,
            strides,
            max_lanes: max_lanes.min(aligned(kernel.lanes)).clamp(MIN_LANES, MAX_LANES),
            steps: Vec::new(),
            spans: SideTable::default(),
            last_use: SideTable::default(),
            is_inner: SideTable::default(),
            retried: SideTable::default(),
            fragments: Vec::new(),
        };
        for &block in &cfg.order[1..] {
            let start = plan.steps.len();
            for &node in mir.blocks[block].nodes.iter().filter(|&&it| kernel.positions.nodes[it].is_some()) {
                kernel.inputs(node).for_each(|input| plan.last_use[input] = plan.steps.len());
                plan.steps.push(Step::Node(node));
            }
            mir.blocks[block]
                .terminator
                .operands()
                .iter()
                .for_each(|&it| plan.last_use[it] = plan.steps.len());
            plan.steps.push(Step::Terminator(block));
            plan.spans[block] = start..plan.steps.len();
        }
        plan.divide(is_observed);
        plan
    }

    /// How much a value grows from each lane of a vector to the next, if that is known.
    pub fn stride(&self, node: NodeId) -> Option<u64> {
        if self.kernel.divergence.is_varying(node) { self.strides.get(node) } else { Some(0) }
    }

    /// Whether an index comes from the lanes' own data, or has their ids times something else than a constant.
    pub fn is_scattered(&self, index: NodeId) -> bool {
        self.is_scattered_within(index, 4)
    }

    fn is_scattered_within(&self, node: NodeId, depth: u32) -> bool {
        let Kernel { mir, cfg, .. } = self.kernel;
        let operands = &mir[node].operands;
        let is_id = |position: usize| self.stride(operands[position]).is_some_and(|it| it != 0);
        let is_scattered = |input| depth > 0 && self.is_scattered_within(input, depth - 1);
        match mir[node].op {
            _ if self.stride(node).is_some() => false,
            Op::Component(_) => true,
            Op::Parameter => mir.incoming_values(cfg, node).take(2).any(is_scattered),
            Op::Primitive(Primitive::Mul | Primitive::Shl) if is_id(0) => true,
            Op::Primitive(Primitive::Mul) if is_id(1) => true,
            Op::Primitive(_) => operands.iter().copied().any(is_scattered),
            _ => false,
        }
    }

    pub fn block_of(&self, step: usize) -> BlockId {
        match self.steps[step] {
            Step::Node(node) => self.kernel.mir[node].block,
            Step::Terminator(block) => block,
        }
    }

    /// Where the interpreter is when it is about to take a step.
    pub fn position(&self, step: usize) -> usize {
        match self.steps[step] {
            Step::Node(node) => self.kernel.positions.nodes[node].unwrap_or_default(),
            Step::Terminator(block) => self.kernel.positions.blocks[block].terminator,
        }
    }

    /// The position at which a fragment takes over. It has none if it stands for no instruction.
    pub fn entry_of(&self, fragment: &Fragment) -> Option<usize> {
        let (position, next) = (self.position(fragment.steps.start), fragment.steps.end);
        if next == self.steps.len() {
            return Some(position);
        }
        let block = self.block_of(next);
        let yields_first = self.spans[block].start == next && self.yields_at_start(block);
        (position + usize::from(yields_first) < self.position(next)).then_some(position)
    }

    /// The loop that a block is the header of.
    pub fn loop_at(&self, block: BlockId) -> Option<LoopId> {
        self.kernel.cfg.loops_around(block).next().filter(|&id| self.kernel.cfg.loops[id].header == block)
    }

    pub fn steps_of(&self, id: LoopId) -> Range<usize> {
        self.spans[self.kernel.cfg.loops[id].header].start..self.spans[self.kernel.cfg.latch(id)].end
    }

    pub fn yields_at_start(&self, block: BlockId) -> bool {
        self.kernel.yield_points.contains(&YieldPoint::StartOf(block))
    }

    pub fn address_of(&self, access: NodeId) -> Option<AddressParts> {
        self.kernel.mir[access].op.access()?;
        let address = &self.kernel.mir[self.kernel.mir[access].operands[access_operand::OFFSET]];
        let (Op::Address(addressing), &[base, index, bias]) = (address.op, &address.operands[..]) else {
            return None;
        };
        Some(AddressParts { addressing, base, index, bias })
    }

    fn divide(&mut self, is_observed: &[bool]) {
        let Kernel { mir, cfg, .. } = self.kernel;
        let mut spins = SideTable::<Loop, bool>::default();
        for id in spinning_loops(mir, cfg) {
            self.retried[id] = retried_swap(mir, cfg, id);
            if self.retried[id].is_some() && !self.can_retry(id, is_observed) {
                self.retried[id] = None;
            }
            spins[id] = self.retried[id].is_none();
        }
        let is_compiled: Vec<_> = (self.steps.iter())
            .map(|&step| match step {
                Step::Node(node) => self.can_compile(node, is_observed),
                Step::Terminator(block) => match mir.blocks[block].terminator {
                    Terminator::Return => false,
                    _ => {
                        !cfg.loops_around(block).next().is_some_and(|id| spins[id] && cfg.latch(id) == block)
                    }
                },
            })
            .collect();
        // Inner loops come first.
        let mut holds_outer = SideTable::<Loop, bool>::default();
        for id in cfg.loops.ids() {
            self.is_inner[id] = self.retried[id].is_some()
                || !holds_outer[id]
                    && self.steps_of(id).all(|step| is_compiled[step] && !self.is_in_lockstep(step))
                    && !cfg.blocks_of(id).iter().any(|&block| self.yields_at_start(block))
                    && self.atomics(self.steps_of(id)).is_some_and(|it| it != Atomics::Ordered)
                    && !self.streams(id)
                    && !self.is_mostly_uniform(id);
            cfg.loops[id].parent.into_iter().for_each(|parent| holds_outer[parent] |= !self.is_inner[id]);
        }

        let (mut start, mut step, mut varies, mut atomics) = (0, 0, false, Atomics::None);
        let mut must_cut = false;
        while step < self.steps.len() {
            let block = self.block_of(step);
            let starts_block = self.spans[block].start == step;
            let around = self.loop_at(block).filter(|_| starts_block);
            let is_whole_loop = around.is_some_and(|id| self.is_inner[id]);
            let piece = around.filter(|_| is_whole_loop).map_or(step..step + 1, |id| self.steps_of(id));
            let piece_varies = piece.clone().any(|step| self.varies(step));
            let piece_atomics = self.atomics(piece.clone()).unwrap_or(Atomics::Ordered);
            let retries = around.is_some_and(|id| self.retried[id].is_some());
            let is_entered = || {
                let is_outside = |&from: &BlockId| self.spans[from].end <= start;
                cfg.predecessors(block).iter().any(is_outside)
                    || around.is_some() && !is_whole_loop
                    || self.yields_at_start(block)
            };
            must_cut |= !is_compiled[step]
                || starts_block && is_entered()
                || retries
                || self.is_in_lockstep(step)
                || atomics.and(piece_atomics).is_none()
                // What is uniform runs once, and not for each vector, where that costs little.
                || piece_varies != varies && (piece_varies || is_whole_loop);
            if must_cut {
                self.add_fragment(start..step, varies);
                (start, varies, atomics) = (step + usize::from(!is_compiled[step]), false, Atomics::None);
            }
            (varies, atomics) =
                (varies | piece_varies, atomics.and(piece_atomics).unwrap_or(Atomics::Ordered));
            // The interpreter counts a spin loop's iterations by when its lanes diverge.
            let ends_cycle = |id| spins[id] || cfg.latch(id) == block;
            must_cut = !is_compiled[step]
                || retries
                || self.is_in_lockstep(step)
                || !is_whole_loop
                    && self.steps[step] == Step::Terminator(block)
                    && cfg.loops_around(block).next().is_some_and(ends_cycle);
            step = piece.end;
        }
        self.add_fragment(start..step, varies);
    }

    /// Whether a lock-free loop can be compiled whole.
    fn can_retry(&self, id: LoopId, is_observed: &[bool]) -> bool {
        let kernel = self.kernel;
        let is_plain = |&block: &BlockId| {
            kernel.cfg.loops_around(block).next() == Some(id) && !self.yields_at_start(block)
        };
        !kernel.assumes_lockstep
            && kernel.cfg.blocks_of(id).iter().all(is_plain)
            && self.steps_of(id).all(|step| match self.steps[step] {
                Step::Node(node) => self.can_compile(node, is_observed),
                Step::Terminator(_) => true,
            })
    }

    /// The compare-and-swap of the lock-free loop that a block is in.
    fn retried_in(&self, block: BlockId) -> Option<NodeId> {
        self.retried[self.kernel.cfg.loops_around(block).next()?]
    }

    fn add_fragment(&mut self, steps: Range<usize>, varies: bool) {
        if steps.is_empty() {
            return;
        }
        // Of the lanes that retry on one word, only one succeeds in each iteration.
        let max_lanes =
            if self.retried_in(self.block_of(steps.start)).is_some() { MIN_LANES } else { self.max_lanes };
        let is_wide =
            varies && max_lanes >= self.target.vector_lanes && !self.mostly_moves_lanes(steps.clone());
        let target = if is_wide { self.target } else { self.target.narrowest() };
        let parts = if varies {
            self.parts_for(steps.clone(), target).min(max_lanes / target.vector_lanes)
        } else {
            0
        };
        self.fragments.push(Fragment { steps, target, parts });
    }

    /// Whether most of the time goes to a load or a store for each lane, which wide vectors only slow down.
    fn mostly_moves_lanes(&self, steps: Range<usize>) -> bool {
        let moves_lanes = |&step: &usize| {
            let Step::Node(node) = self.steps[step] else { return false };
            let (Op::Load(access) | Op::Store(access)) = self.kernel.mir[node].op else { return false };
            (!self.target.has_gathers || access.bytes() < 4)
                && self.address_of(node).is_some_and(|it| self.is_scattered(it.index))
        };
        steps.clone().filter(moves_lanes).count() * STEPS_PER_GATHER > steps.len()
    }

    /// More parts hide the latency of a loop's chain of operations, and share its scalar work, for as long as the
    /// values that it carries fit in registers. But lanes that leave a loop early then idle for longer.
    fn parts_for(&self, steps: Range<usize>, target: &Target) -> usize {
        let Kernel { mir, divergence, .. } = self.kernel;
        let gathers = |step| match self.steps[step] {
            Step::Node(node) => self.address_of(node).is_some_and(|it| self.stride(it.index).is_none()),
            Step::Terminator(_) => false,
        };
        let is_light = |mut steps: Range<usize>| steps.len() <= MAX_LIGHT_STEPS && !steps.any(gathers);
        let headers = steps.clone().filter_map(|step| match self.steps[step] {
            Step::Terminator(block) => Some((block, self.loop_at(block).filter(|&id| self.is_inner[id])?)),
            Step::Node(_) => None,
        });
        let parts = headers.map(|(header, id)| {
            let vectors = mir.blocks[header].parameters.iter().filter(|&&it| self.stride(it).is_none());
            match vectors.map(|&it| Width::of(mir[it].kind).words()).sum() {
                0..=2usize if !divergence.has_divergent_exit(id) && is_light(self.steps_of(id)) => 4,
                carried if 2 * carried < target.registers[Class::Vector as usize] => 2,
                _ => 1,
            }
        });
        parts.min().unwrap_or(if is_light(steps) { 4 } else { 2 })
    }

    fn varies(&self, step: usize) -> bool {
        let Kernel { mir, divergence, .. } = self.kernel;
        match self.steps[step] {
            Step::Node(node) => {
                divergence.is_varying(node) || matches!(self.kernel.home(node), Register::Mask(_))
            }
            Step::Terminator(block) => match mir.blocks[block].terminator {
                Terminator::Jump(target, _) => {
                    mir.blocks[target].parameters.iter().any(|&it| divergence.is_varying(it))
                }
                Terminator::Branch(condition, _) => divergence.is_varying(condition),
                Terminator::Return => false,
            },
        }
    }

    /// Whether all the batch's lanes must take a step together. Code that counts on a warp's lanes to run in lockstep
    /// says `volatile`, or the launch says so for it.
    fn is_in_lockstep(&self, step: usize) -> bool {
        let (kernel, Step::Node(node)) = (self.kernel, self.steps[step]) else { return false };
        let is_private =
            || kernel.accesses.get(&node).is_some_and(|it| it.storage == Some(Storage::Interleaved));
        kernel.lanes > 1
            && match kernel.mir[node].op {
                Op::Load(access) | Op::Store(access) if access.kind == AccessKind::Volatile => true,
                Op::Store(_) | Op::Atomic(..) => kernel.assumes_lockstep && !is_private(),
                _ => false,
            }
    }

    fn atomics(&self, mut steps: Range<usize>) -> Option<Atomics> {
        steps.try_fold(Atomics::None, |all, step| {
            let Step::Node(node) = self.steps[step] else { return Some(all) };
            let Op::Atomic(_, op, _) = self.kernel.mir[node].op else { return Some(all) };
            let is_result_used = self.kernel.accesses.get(&node).is_none_or(|it| it.is_result_used);
            all.and(match op {
                _ if is_result_used => Atomics::Ordered,
                AtomicOp::Add | AtomicOp::Sub => Atomics::Commuting(AtomicOp::Add),
                AtomicOp::And | AtomicOp::Or | AtomicOp::Xor | AtomicOp::Min | AtomicOp::Max => {
                    Atomics::Commuting(op)
                }
                _ => Atomics::Ordered,
            })
        })
    }

    /// Whether each vector would repeat more of a loop's work than it has of its own.
    fn is_mostly_uniform(&self, id: LoopId) -> bool {
        let varying = self.steps_of(id).filter(|&step| self.varies(step)).count();
        varying > 0
            && self.kernel.lanes > 2 * MAX_LANES
            && self.steps_of(id).len() > MAX_LIGHT_STEPS + 5 * varying
    }

    /// Whether a loop moves a row of work-items through shared memory, as a grid-stride loop does. The whole batch
    /// reads that in order, where one vector would leap ahead.
    fn streams(&self, id: LoopId) -> bool {
        let Kernel { mir, cfg, accesses, .. } = self.kernel;
        self.steps_of(id).any(|step| {
            let Step::Node(node) = self.steps[step] else { return false };
            let Some(Storage::Linear { is_shared: true, .. }) = accesses.get(&node).and_then(|it| it.storage) else {
                return false;
            };
            self.address_of(node).is_some_and(|AddressParts { index, .. }| {
                let is_counter = mir[index].op == Op::Parameter && mir[index].block == cfg.loops[id].header;
                let has_short_steps = || {
                    let mut next = mir.incoming_values(cfg, index).map(|it| &mir[it].operands);
                    next.any(|sum| {
                        matches!(sum[..], [same, step] if same == index
                            && mir.as_constant(mir.unsplat(step)).is_some_and(|it| (it as i32).unsigned_abs() < 16))
                    })
                };
                is_counter && self.stride(index) == Some(1) && !has_short_steps()
            })
        })
    }

    fn can_compile(&self, node: NodeId, is_observed: &[bool]) -> bool {
        let kernel = self.kernel;
        match kernel.mir[node].op {
            _ if kernel.yield_points.contains(&YieldPoint::Before(node)) => false,
            Op::Splat | Op::LiveOut | Op::Check(..) => true,
            Op::Intrinsic(Intrinsic::Freeze | Intrinsic::FreezeBits) => true,
            Op::Load(access) | Op::Store(access) | Op::Atomic(access, ..) => {
                kernel.accesses.get(&node).is_some_and(|facts| {
                    is_observed.get(facts.index) != Some(&true)
                        && facts.storage.is_some_and(|storage| self.can_compile_access(node, access, storage))
                })
            }
            _ => self.has_code(node) || self.is_called(node),
        }
    }

    fn has_code(&self, node: NodeId) -> bool {
        self.kernel.mir.function_of(node).is_some_and(|function: ScalarFunction| {
            let is_uniform = self.kernel.mir[node].operands.iter().all(|&it| self.stride(it) == Some(0));
            (self.target.has_vector_code)(function) || is_uniform && (self.target.has_scalar_code)(function)
        })
    }

    /// Whether compiled code has the interpreter compute a function. That suits a slow one that a branch leads to, as
    /// for the sine of a huge angle, and keeps the loop around it whole.
    pub fn is_called(&self, node: NodeId) -> bool {
        let Kernel { mir, cfg, .. } = self.kernel;
        let is_slow = |it: ScalarFunction| !it.signature().is_branch_free;
        let branches = |from: BlockId| matches!(mir.blocks[from].terminator, Terminator::Branch(..));
        mir.function_of(node).is_some_and(is_slow)
            && mir[node].kind != ValueKind::Bool
            && !self.has_code(node)
            && matches!(cfg.predecessors(mir[node].block), &[from] if branches(from))
            && mir.blocks[mir[node].block].nodes.iter().all(|&it| it == node || mir[it].op == Op::Splat)
    }

    fn can_compile_access(&self, node: NodeId, access: Access, storage: Storage) -> bool {
        let Kernel { mir, divergence, accesses, .. } = self.kernel;
        let (operands, Some(address)) = (&mir[node].operands, self.address_of(node)) else { return false };
        let has_simple_words = match (mir[node].op, storage) {
            (Op::Atomic(_, AtomicOp::CompareExchange, _), Storage::Linear { .. }) => {
                self.retried_in(mir[node].block) == Some(node)
                    && divergence.is_varying(node)
                    && access.size >= 4
            }
            (Op::Atomic(_, op, ty), Storage::Linear { is_shared, .. }) => {
                let order = mir.as_constant(operands[operands.len() - 2]).map(|it| it as u32);
                let has_instruction = match op {
                    AtomicOp::Add | AtomicOp::Sub => true,
                    AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => {
                        !is_shared || !accesses[&node].is_result_used
                    }
                    AtomicOp::Min | AtomicOp::Max => !is_shared,
                    _ => false,
                };
                // The interpreter does better when all lanes share an address.
                has_instruction
                    && (divergence.is_varying(address.index) || !is_shared && divergence.is_varying(node))
                    && matches!(order, Some(memory_order::RELAXED | memory_order::LEGACY))
                    && ValueKind::from(ty) == ValueKind::Bits32
                    && access.size == 4
                    && !ty.is_float()
            }
            (Op::Atomic(..), Storage::Interleaved) => false,
            (_, Storage::Interleaved) => {
                let (bytes, align) = (access.bytes(), access.align as usize);
                access.size >= 4 || align >= 4 && bytes.is_multiple_of(4) || bytes <= 2 && align >= bytes
            }
            _ => true,
        };
        let has_small_scale = (1..=MAX_SCALE).contains(&address.addressing.scale);
        has_simple_words
            && !divergence.is_varying(operands[access_operand::REGION])
            && (has_small_scale || !divergence.is_varying(node))
    }
}
