//! Lays the blocks out in order, with the moves and jumps between them.

use super::allocate::{Class, moves_are_masked};
use super::habits::spinning_loops;
use super::instructions::{Emitter, push};
use crate::engine::code::{Code, Handler, Instruction};
use crate::engine::registers::Register;
use crate::engine::{control, moves};
use crate::graph::{Block, BlockId, Exit, Graph, Kind, Table};

#[derive(Clone, Copy)]
struct Move {
    to: Register,
    from: Register,
    class: Class,
    kind: Kind,
}

impl Move {
    fn overwrites_source_of(&self, other: &Move) -> bool {
        self.class == other.class && self.to == other.from
    }
}

impl Emitter<'_> {
    pub fn finish(mut self) -> Code {
        let (graph, flow) = (self.graph, self.flow);
        let mut bodies = Table::<Block, Vec<Instruction>>::default();
        for &block in &flow.order {
            bodies[block] = self.body(block);
            bodies[block].extend(self.moves(block));
        }

        // A block that only jumps forward is left out: each stands for where it leads, and for whether lanes
        // may be waiting anywhere on the way.
        let mut leads_to = Table::<Block, Option<(BlockId, bool)>>::default();
        for &block in flow.order[1..].iter().rev() {
            let onward = match graph.blocks[block].exit {
                Exit::Jump(target, _)
                    if bodies[block].is_empty() && flow.position(target) > flow.position(block) =>
                {
                    leads_to[target]
                }
                _ => None,
            };
            let (target, has_waiters) = onward.unwrap_or((block, false));
            leads_to[block] = Some((target, has_waiters || self.divergence.is_join(block)));
        }
        let destination = |block: BlockId| leads_to[block].unwrap_or((block, false));
        let kept: Vec<_> =
            flow.order.iter().copied().filter(|&block| destination(block).0 == block).collect();

        let spinning = spinning_loops(graph, flow);
        let mut starts = Table::<Block, u32>::default();
        let mut exits = Vec::new();
        for (position, &block) in kept.iter().enumerate() {
            starts[block] = self.code.instructions.len() as u32;
            self.code.instructions.append(&mut bodies[block]);
            let mut operands = Vec::new();
            let handler: Handler = match graph.blocks[block].exit {
                _ if block == Graph::PROLOGUE => control::end,
                Exit::Return => control::end,
                Exit::Jump(target, _) if flow.position(target) <= flow.position(block) => {
                    operands.push(Register::numbered(push(&mut self.code.loops, graph.blocks[target].site)));
                    let spins = spinning.iter().any(|&id| flow.loops[id].header == target);
                    self.code.may_spin |= spins;
                    if spins { control::spin } else { control::repeat }
                }
                Exit::Jump(target, _)
                    if kept.get(position + 1).map(|&next| (next, false)) == Some(destination(target)) =>
                {
                    continue;
                }
                Exit::Jump(..) => control::jump,
                Exit::Branch(condition, _) => {
                    operands.push(self.register(condition));
                    if self.divergence.is_varying(condition) {
                        self.choose(control::BRANCH)
                    } else {
                        control::uniform_branch
                    }
                }
            };
            exits.push((
                block,
                push(&mut self.code.instructions, Instruction::new(handler, Register::default(), &operands)),
            ));
        }
        for (block, exit) in exits {
            let instruction = &mut self.code.instructions[exit];
            let targets =
                graph.blocks[block].exit.successors().iter().map(|&target| starts[destination(target).0]);
            [&mut instruction.detail, &mut instruction.result]
                .into_iter()
                .zip(targets)
                .for_each(|(field, start)| *field = start);
        }
        self.code.start = kept.get(1).map_or(0, |&first| starts[first] as usize);
        self.code
    }

    /// Passes a jump's values, in an order that reads each register before it is overwritten.
    fn moves(&self, block: BlockId) -> Vec<Instruction> {
        let Exit::Jump(target, arguments) = &self.graph.blocks[block].exit else { return Vec::new() };
        let is_masked = moves_are_masked(self.flow, self.divergence, block, *target);
        let instruction = |Move { to, from, class, kind }, is_masked| {
            let handler = if class == Class::Scalar {
                moves::copy_scalar
            } else {
                self.choose(moves::copy(kind, is_masked))
            };
            Instruction::new(handler, to, &[from])
        };
        let passed = self.graph.blocks[*target].parameters.iter().zip(arguments);
        let mut pending: Vec<_> = passed
            .map(|(&to, &from)| Move {
                to: self.register(to),
                from: self.register(from),
                class: self.class(to),
                kind: self.graph[to].kind,
            })
            .filter(|it| it.to != it.from)
            .collect();
        let mut instructions = Vec::new();
        while let Some(&first) = pending.first() {
            match pending.iter().rposition(|it| !pending.iter().any(|other| it.overwrites_source_of(other))) {
                Some(ready) => instructions.push(instruction(pending.swap_remove(ready), is_masked)),
                None => {
                    let spare = self.allocation.spare(first.class);
                    instructions.push(instruction(Move { to: spare, from: first.to, ..first }, false));
                    pending
                        .iter_mut()
                        .filter(|other| first.overwrites_source_of(other))
                        .for_each(|other| other.from = spare);
                }
            }
        }
        instructions
    }
}
