//! Register allocation by priority. Each variable lives in one place for its whole interval, and those with the most
//! uses for their length choose first. The rest stay in memory, which instructions can read as an operand.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;

use super::{Class, Function, Op, Var};
use crate::abi::{Address, SCALAR_BYTES};
use crate::frame::FrameLayout;

/// How much more often than its surroundings a loop is taken to run, and a rare path.
const LOOP_WEIGHT: f64 = 8.0;
const COLD_WEIGHT: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// It is never used, or has a register of its own.
    None,
    /// Among those that the target hands out for its class.
    Register(u8),
    Memory(Address),
}

/// An instruction reads at twice its position, and writes one later.
#[derive(Clone, Copy, Default)]
struct Interval {
    start: usize,
    end: usize,
    is_used: bool,
    /// What a register would save.
    benefit: f64,
    /// Where it can be read from without being spilled.
    origin: Option<Address>,
    /// A variable whose register would save a move.
    partner: Option<Var>,
}

/// `registers` says how many there are of each class.
pub fn allocate(
    function: &Function,
    registers: [usize; Class::COUNT],
    frame: &mut FrameLayout,
) -> Vec<Location> {
    let (intervals, hot_before) = intervals(function);
    let mut locations: Vec<_> =
        function.variables.iter().map(|it| it.slot.map_or(Location::None, Location::Memory)).collect();
    let mut candidates: Vec<_> = (Var::RESERVED..locations.len())
        .filter(|&var| intervals[var].is_used && locations[var] == Location::None)
        .map(|var| {
            let Interval { start, end, benefit, origin, .. } = intervals[var];
            // What a loop carries would wait for its own store, and what is only read costs least in memory.
            let urgency = if function.variables[var].is_mutable { 2.0 } else { origin.map_or(1.0, |_| 0.25) };
            (urgency * benefit / (hot_before[end / 2] - hot_before[start / 2] + 2) as f64, var)
        })
        .collect();
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut taken = registers.map(|count| vec![BTreeMap::<usize, usize>::new(); count]);
    let mut spilled = Vec::new();
    for (priority, var) in candidates {
        let Interval { start, end, origin, partner, .. } = intervals[var];
        let class = function.variables[var].class;
        let taken = &mut taken[class as usize];
        let partner = partner.filter(|it| function.variables[it.index()].class == class);
        let preferred = partner.and_then(|partner| match locations[partner.index()] {
            Location::Register(register) => Some(usize::from(register)),
            _ => None,
        });
        let is_free = |&register: &usize| {
            priority > 0.0
                && taken[register].range(..=end).next_back().is_none_or(|(_, &until)| until < start)
        };
        match (preferred.into_iter().chain(0..taken.len()).find(is_free), origin) {
            (Some(register), _) => {
                taken[register].insert(start, end);
                locations[var] = Location::Register(register as u8);
            }
            (None, Some(origin)) => locations[var] = Location::Memory(origin),
            (None, None) => spilled.push(var),
        }
    }

    spilled.sort_by_key(|&var| intervals[var].start);
    let (mut busy, mut free) =
        (BinaryHeap::<Reverse<(usize, usize, usize)>>::new(), [const { vec![] }; Class::COUNT]);
    let (mut used_bytes, vector_bytes) = (0, 4 * function.vector_lanes);
    for var in spilled {
        let (Interval { start, end, .. }, class) = (intervals[var], function.variables[var].class);
        while let Some(&Reverse((_, class, offset))) = busy.peek().filter(|first| first.0.0 < start) {
            free[class].push(offset);
            busy.pop();
        }
        if free[class as usize].is_empty() {
            let size = if class == Class::Vector { vector_bytes } else { SCALAR_BYTES };
            free[class as usize].extend((used_bytes..used_bytes + vector_bytes).step_by(size).rev());
            used_bytes += vector_bytes;
        }
        let offset = free[class as usize].pop().unwrap_or_default();
        busy.push(Reverse((end, class as usize, offset)));
        locations[var] = Location::Memory(frame.spill_slot(offset));
    }
    locations
}

/// Each variable's interval, and how many instructions that are not cold precede each position.
fn intervals(function: &Function) -> (Vec<Interval>, Vec<usize>) {
    struct Loop {
        start: usize,
        end: usize,
        parent: Option<usize>,
    }

    let mut intervals = vec![Interval::default(); function.variables.len()];
    let (mut loops, mut innermost, mut loop_at) = (Vec::<Loop>::new(), None, Vec::new());
    let (mut weights, mut cold_depth, mut hot_before) = (vec![1.0], 0, vec![0]);
    let mut writes = FxHashMap::<Address, Vec<usize>>::default();
    for (position, instruction) in function.instructions.iter().enumerate() {
        let (time, weight): (_, f64) = (2 * position, weights[weights.len() - 1]);
        loop_at.push(innermost);
        hot_before.push(hot_before[position] + usize::from(cold_depth == 0));
        match instruction.op {
            Op::LoopStart => {
                loops.push(Loop { start: time, end: time, parent: innermost.replace(loops.len()) });
                weights.push((weight * LOOP_WEIGHT).min(1e100));
            }
            Op::LoopEnd => {
                innermost.into_iter().for_each(|it| loops[it].end = time);
                innermost = innermost.and_then(|it| loops[it].parent);
                weights.pop();
            }
            Op::ColdStart => {
                cold_depth += 1;
                weights.push(weight * COLD_WEIGHT);
            }
            Op::ColdEnd => {
                cold_depth -= 1;
                weights.pop();
            }
            Op::Write(address) => writes.entry(address).or_default().push(time),
            _ => {}
        }
        for (var, time) in
            instruction.uses().map(|it| (it, time)).chain(instruction.result.map(|it| (it, time + 1)))
        {
            let interval = &mut intervals[var.index()];
            if !std::mem::replace(&mut interval.is_used, true) {
                interval.start = time;
            }
            (interval.end, interval.benefit) = (time, interval.benefit + weight);
        }
        let Some(result) = instruction.result else { continue };
        match (instruction.op, instruction.uses().next()) {
            (Op::Read(address), _) if !function.variables[result.index()].is_mutable => {
                // In memory it needs no instruction, and in a register it needs one.
                intervals[result.index()].origin = Some(address);
                intervals[result.index()].benefit -= 2.0 * weight;
            }
            (Op::Copy | Op::Scalar(_), Some(first)) => {
                intervals[result.index()].partner = Some(first);
                intervals[first.index()].partner.get_or_insert(result);
            }
            // An instruction with three operands may overwrite the last.
            (Op::Vector(_), _) if let Some(last) = instruction.uses().nth(2) => {
                intervals[result.index()].partner = Some(last);
                intervals[last.index()].partner.get_or_insert(result);
            }
            _ => {}
        }
    }
    for (interval, variable) in intervals.iter_mut().zip(&function.variables).filter(|it| it.0.is_used) {
        let Interval { start, end, .. } = *interval;
        let around = |time: usize| {
            std::iter::successors(loop_at[time / 2].map(|it| &loops[it]), |it| it.parent.map(|it| &loops[it]))
        };
        interval.end = around(end).take_while(|it| it.start > start).last().map_or(end, |it| it.end);
        if variable.is_mutable {
            interval.start = around(start).take_while(|it| it.end < end).last().map_or(start, |it| it.start);
        }
        let overwrites = interval.origin.and_then(|origin| writes.get(&origin));
        if overwrites.is_some_and(|times| {
            times.get(times.partition_point(|&time| time < start)).is_some_and(|&time| time < interval.end)
        }) {
            (interval.origin, interval.benefit) = (None, interval.benefit.max(0.0) + 1.0);
        }
    }
    (intervals, hot_before)
}
