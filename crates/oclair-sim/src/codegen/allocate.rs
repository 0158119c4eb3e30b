//! Gives each value a register, by linear scan.
//!
//! A value owns its register from its definition to its last use in the order of the blocks, not just along
//! the paths between them: lanes that wait at a later block still need it while other lanes run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Divergence;
use crate::interpreter::mask::CHUNK;
use crate::interpreter::registers::{Register, RegisterCounts};
use crate::interpreter::specialisation::BatchLayout;
use oclair_mir::ssa::{
    Aliases, Block, BlockId, Cfg, Mir, Node, NodeId, Op, SideTable, Terminator, ValueKind,
};

pub struct Allocation {
    pub registers: SideTable<Node, Register>,
    pub counts: RegisterCounts,
    /// A register of each class that no value has, for breaking cycles of moves.
    spares: [u32; CLASSES],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Scalar,
    Mask,
    Narrow,
    Wide,
    NarrowSplat,
    WideSplat,
}

const CLASSES: usize = 6;

impl Class {
    pub fn of(mir: &Mir, divergence: &Divergence, node: NodeId) -> Class {
        match (mir[node].kind, mir[node].op == Op::Splat) {
            (_, false) if !divergence.is_varying(node) => Class::Scalar,
            (ValueKind::Bool, _) => Class::Mask,
            (ValueKind::Bits64, true) => Class::WideSplat,
            (ValueKind::Bits64, false) => Class::Wide,
            (_, true) => Class::NarrowSplat,
            (_, false) => Class::Narrow,
        }
    }

    fn register(self, index: u32) -> Register {
        Register {
            index,
            chunk_mask: if matches!(self, Class::NarrowSplat | Class::WideSplat) { 0 } else { u8::MAX },
        }
    }
}

impl Allocation {
    pub fn spare(&self, class: Class) -> Register {
        class.register(self.spares[class as usize])
    }
}

/// Each step has two times: it reads its operands at the even one, and may write at the odd one.
#[derive(Clone, Copy, Default)]
struct Interval {
    start: u32,
    end: u32,
}

pub fn allocate(mir: &Mir, cfg: &Cfg, divergence: &Divergence, layout: &BatchLayout) -> Allocation {
    let mut liveness = Liveness::of(mir, cfg);
    let coalesced = liveness.coalesce_with_parameters(mir, cfg, divergence);
    let blocks = cfg.order.iter().map(|&block| &mir.blocks[block]);
    let mut values: Vec<_> =
        blocks.flat_map(|block| block.parameters.iter().chain(&block.nodes)).copied().collect();
    values.retain(|&value| mir[value].kind != ValueKind::Void);
    values.sort_by_key(|&value| liveness.intervals[value].start);

    let chunks = layout.lanes.div_ceil(CHUNK) as u32;
    let mut counts = RegisterCounts::RESERVED;
    let mut fresh = |class: Class| {
        let (count, size) = match class {
            Class::Scalar => (&mut counts.scalars, 1),
            Class::Mask => (&mut counts.masks, 1),
            Class::Narrow => (&mut counts.lines, chunks),
            Class::Wide => (&mut counts.lines, 2 * chunks),
            Class::NarrowSplat => (&mut counts.lines, 1),
            Class::WideSplat => (&mut counts.lines, 2),
        };
        *count += size;
        *count - size
    };
    let mut free: [Vec<u32>; CLASSES] = Default::default();
    let mut busy = BinaryHeap::<Reverse<(u32, usize, u32)>>::new();
    let mut registers = SideTable::<Node, Register>::default();
    for &value in values.iter().filter(|&&value| coalesced.resolve(value) == value) {
        let Interval { start, end } = liveness.intervals[value];
        while let Some(&Reverse((_, class, index))) = busy.peek().filter(|first| first.0.0 < start) {
            free[class].push(index);
            busy.pop();
        }
        let class = Class::of(mir, divergence, value);
        // The register that was freed last is the likeliest to be in the cache.
        let index = free[class as usize].pop().unwrap_or_else(|| fresh(class));
        busy.push(Reverse((end, class as usize, index)));
        registers[value] = class.register(index);
    }
    values.iter().for_each(|&value| registers[value] = registers[coalesced.resolve(value)]);
    let spares =
        [Class::Scalar, Class::Mask, Class::Narrow, Class::Wide, Class::NarrowSplat, Class::WideSplat]
            .map(fresh);
    Allocation { registers, counts, spares }
}

#[derive(Default)]
struct Liveness {
    intervals: SideTable<Node, Interval>,
    /// For a parameter of a loop's header: when the loop last reads it.
    last_read: SideTable<Node, u32>,
    /// When each block's first step and its exit read their operands.
    blocks: SideTable<Block, Interval>,
}

impl Liveness {
    fn of(mir: &Mir, cfg: &Cfg) -> Liveness {
        let mut liveness = Liveness::default();
        let mut time = 0;
        for &block in &cfg.order {
            let start = time + 2;
            time = start + 2 * mir.blocks[block].nodes.len() as u32;
            liveness.blocks[block] = Interval { start, end: time };
        }
        for &block in &cfg.order {
            let (body, Interval { start, end }) = (&mir.blocks[block], liveness.blocks[block]);
            let arrivals = cfg.predecessors(block).iter().map(|&from| liveness.blocks[from].end + 1);
            let written =
                Interval { start: arrivals.clone().min().unwrap_or(0), end: arrivals.max().unwrap_or(0) };
            body.parameters.iter().for_each(|&parameter| liveness.intervals[parameter] = written);
            for (&id, time) in body.nodes.iter().zip((start..).step_by(2)) {
                // Only simple loops read each chunk of their operands before they write it.
                let start = match mir[id].op {
                    Op::Primitive(_) | Op::Intrinsic(_) => time + 1,
                    Op::Component(_) => liveness.intervals[mir[id].operands[0]].start,
                    _ => time,
                };
                let lives_forever = block == Mir::PROLOGUE;
                liveness.intervals[id] = if lives_forever {
                    Interval { start: 0, end: u32::MAX }
                } else {
                    Interval { start, end: time + 1 }
                };
                mir[id].operands.iter().for_each(|&operand| liveness.read(mir, cfg, operand, block, time));
            }
            body.terminator
                .operands()
                .iter()
                .for_each(|&operand| liveness.read(mir, cfg, operand, block, end));
        }
        liveness
    }

    fn read(&mut self, mir: &Mir, cfg: &Cfg, value: NodeId, block: BlockId, time: u32) {
        let node = &mir[value];
        if let Op::Address(_) = node.op {
            return node.operands.iter().for_each(|&operand| self.read(mir, cfg, operand, block, time));
        }
        let until = cfg
            .loops_between(block, node.block)
            .last()
            .map_or(time, |around| self.blocks[cfg.latch(around)].end + 1);
        let left = cfg.loops_between(node.block, block).last();
        let interval = &mut self.intervals[value];
        interval.end = interval.end.max(until);
        match left {
            Some(left) if node.op == Op::LiveOut => {
                interval.start = interval.start.min(self.blocks[cfg.loops[left].header].start - 1)
            }
            Some(_) => {}
            None => self.last_read[value] = self.last_read[value].max(until),
        }
    }

    /// Coalescing: lets a value be computed straight into the parameter that it is passed for, which saves a move.
    fn coalesce_with_parameters(&mut self, mir: &Mir, cfg: &Cfg, divergence: &Divergence) -> Aliases {
        let mut coalesced = Aliases::default();
        for &block in &cfg.order {
            let Terminator::Jump(target, arguments) = &mir.blocks[block].terminator else { continue };
            if divergence.masks_arguments(cfg, block, *target) {
                continue;
            }
            let exit = self.blocks[block].end;
            let goes_back = cfg.position(*target) <= cfg.position(block);
            for (&argument, &parameter) in arguments.iter().zip(&mir.blocks[*target].parameters) {
                let (own, theirs, home) =
                    (self.intervals[argument], self.intervals[parameter], mir[argument].block);
                let is_free = coalesced.resolve(argument) == argument
                    && !matches!(mir[argument].op, Op::Parameter | Op::LiveOut)
                    && Class::of(mir, divergence, argument) == Class::of(mir, divergence, parameter);
                let fits = if goes_back {
                    // Lanes that leave the loop after the new value is computed may still want the old one.
                    let is_in_time =
                        self.last_read[parameter] < own.start && (home == block || theirs.end <= exit + 1);
                    is_in_time && cfg.loops_around(home).next() == cfg.loops_around(block).next()
                } else {
                    home == block && own.end <= exit
                };
                if is_free && fits {
                    coalesced.insert(argument, parameter);
                    self.intervals[parameter] =
                        Interval { start: own.start.min(theirs.start), end: own.end.max(theirs.end) };
                }
            }
        }
        coalesced
    }
}
