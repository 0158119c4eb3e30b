//! Passes that tidy a finished function. Lowering counts on them: it makes a value in each form that may be wanted.

use super::{Function, Instruction, Op, Var};

pub fn remove_dead_code(function: &mut Function) {
    let mut is_needed = vec![false; function.variables.len()];
    is_needed[..Var::RESERVED].fill(true);
    let is_live = |instruction: &Instruction, is_needed: &[bool]| {
        instruction.result.is_none_or(|result| is_needed[result.index()]) || instruction.op.has_effect()
    };
    // The assignments to each variable form a list, from the last one back.
    let (mut last, mut previous, mut pending) = (vec![None; is_needed.len()], Vec::new(), Vec::new());
    for (position, instruction) in (0u32..).zip(&function.instructions) {
        previous.push(instruction.result.and_then(|result| last[result.index()].replace(position)));
        pending.extend(is_live(instruction, &is_needed).then_some(position));
    }
    while let Some(position) = pending.pop() {
        for var in function.instructions[position as usize].uses() {
            if !std::mem::replace(&mut is_needed[var.index()], true) {
                pending.extend(std::iter::successors(last[var.index()], |&it| previous[it as usize]));
            }
        }
    }
    function.instructions.retain(|instruction| is_live(instruction, &is_needed));
}

/// Computes a value straight into the variable that it is copied to, where nothing can tell.
pub fn coalesce_copies(function: &mut Function) {
    #[derive(Clone, Copy)]
    struct Place {
        position: usize,
        /// The last [`Op::Boundary`] before it, and the start of the innermost loop.
        boundary: usize,
        around: usize,
    }

    let Function { instructions, variables, .. } = function;
    let mut last = vec![0; variables.len()];
    for (position, instruction) in instructions.iter().enumerate() {
        instruction.uses().chain(instruction.result).for_each(|var| last[var.index()] = position);
    }
    let mut names: Vec<_> = (0..variables.len() as u32).map(Var).collect();
    let (mut latest, mut defined) = (vec![0; variables.len()], vec![None::<Place>; variables.len()]);
    let (mut boundary, mut loops) = (0, Vec::new());
    for (position, instruction) in instructions.iter().enumerate() {
        match instruction.op {
            Op::Boundary => boundary = position,
            Op::LoopStart => loops.push(position),
            Op::LoopEnd => _ = loops.pop(),
            _ => {}
        }
        let here = Place { position, boundary, around: loops.last().map_or(usize::MAX, |&start| start) };
        if let (Op::Copy, Some(to), Some(from)) = (instruction.op, instruction.result, instruction.uses().next())
            && let Some(definition) = defined[from.index()]
            && variables[to.index()].is_mutable
            && !variables[from.index()].is_mutable
            && last[from.index()] == position
            && latest[to.index()] <= definition.position
            && definition.around == here.around
            // Otherwise control may leave in between, for a place that wants the old value.
            && (definition.boundary == boundary || last[to.index()] == position)
        {
            names[from.index()] = to;
        }
        instruction.uses().chain(instruction.result).for_each(|var| latest[var.index()] = position);
        instruction.result.into_iter().for_each(|result| defined[result.index()] = Some(here));
    }
    instructions.retain_mut(|instruction| {
        instruction.result = instruction.result.map(|var| names[var.index()]);
        for operand in &mut instruction.operands {
            *operand = operand.var().map_or(*operand, |var| names[var.index()].into());
        }
        instruction.op != Op::Copy || instruction.operands[0].var() != instruction.result
    });
}
