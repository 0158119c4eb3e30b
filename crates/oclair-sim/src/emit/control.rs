//! Lays the blocks out in order, with the moves and jumps between them.

use super::allocate::{Class, moves_are_masked};
use super::habits::spinning_loops;
use super::instructions::{Emitter, push};
use crate::engine::code::{Code, Handler, Instruction};
use crate::engine::registers::Register;
use crate::engine::{control, moves};
use crate::graph::{Block, BlockId, Exit, Graph, Kind, Op, Table};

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
        let mut lengths = Table::<Block, usize>::default();
        let mut exits = Vec::new();
        for (position, &block) in kept.iter().enumerate() {
            starts[block] = self.code.instructions.len() as u32;
            lengths[block] = bodies[block].len();
            self.code.instructions.append(&mut bodies[block]);
            let is_next =
                |target| kept.get(position + 1).map(|&next| (next, false)) == Some(destination(target));
            let plain = |handler: Handler| Instruction::new(handler, Register::default(), &[]);
            // The instruction that ends the block, and the block whose successors are its targets.
            let (instruction, like) = match graph.blocks[block].exit {
                _ if block == Graph::PROLOGUE => (plain(control::end), block),
                Exit::Return => (plain(control::end), block),
                Exit::Jump(header, _) if flow.position(header) <= flow.position(block) => {
                    self.code.loops.push((self.code.instructions.len(), graph.blocks[header].site));
                    let spins = spinning.iter().any(|&id| flow.loops[id].header == header);
                    self.code.may_spin |= spins;
                    match self.fused_branch(header, true).filter(|_| lengths[header] == 1) {
                        _ if spins => (plain(control::spin), block),
                        Some(test) => (test, header),
                        None => (plain(control::repeat), block),
                    }
                }
                Exit::Jump(target, _) if is_next(target) => continue,
                Exit::Jump(..) => (plain(control::jump), block),
                Exit::Branch(..) if let Some(test) = self.fused_branch(block, false) => {
                    self.code.instructions.pop();
                    (test, block)
                }
                Exit::Branch(condition, _) => {
                    let handler = if self.divergence.is_varying(condition) {
                        self.choose(control::BRANCH)
                    } else {
                        control::uniform_branch
                    };
                    (Instruction::new(handler, Register::default(), &[self.register(condition)]), block)
                }
            };
            exits.push((like, push(&mut self.code.instructions, instruction)));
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

    /// One instruction for a block's last node and its exit, if that branches on a uniform comparison.
    fn fused_branch(&self, block: BlockId, repeats: bool) -> Option<Instruction> {
        let Block { nodes, exit: Exit::Branch(condition, _), .. } = &self.graph.blocks[block] else {
            return None;
        };
        let (Op::Primitive(primitive), &[a, b]) =
            (self.graph[*condition].op, &self.graph[*condition].operands[..])
        else {
            return None;
        };
        let handlers = primitive.routine(self.graph[b].kind).branches?;
        let operands = [a, b, *condition].map(|node| self.register(node));
        (nodes.last() == Some(condition) && !self.divergence.is_varying(*condition))
            .then(|| Instruction::new(handlers[usize::from(repeats)], Register::default(), &operands))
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
