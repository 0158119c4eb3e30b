//! Lays the blocks out in order, with the moves and jumps between them.

use super::allocate::{Class, moves_are_masked};
use super::habits::spinning_loops;
use super::instructions::Emitter;
use crate::engine::code::{Code, Handler, Instruction};
use crate::engine::outline::{Meaning, Outline};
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
        let mut bodies = Table::<Block, Vec<(Instruction, Outline)>>::default();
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
            std::mem::take(&mut bodies[block]).into_iter().for_each(|it| self.add(it));
            let is_next =
                |target| kept.get(position + 1).map(|&next| (next, false)) == Some(destination(target));
            let plain = |handler: Handler, meaning| {
                (Instruction::new(handler, Register::default(), &[]), Outline::new(meaning, false, 0))
            };
            // The instruction that ends the block, and the block whose successors are its targets.
            let (instruction, like) = match graph.blocks[block].exit {
                _ if block == Graph::PROLOGUE => (plain(control::end, Meaning::Opaque), block),
                Exit::Return => (plain(control::end, Meaning::Opaque), block),
                Exit::Jump(header, _) if flow.position(header) <= flow.position(block) => {
                    self.code.loops.push((self.code.instructions.len(), graph.blocks[header].site));
                    let spins = spinning.iter().any(|&id| flow.loops[id].header == header);
                    self.code.may_spin |= spins;
                    match self.fused_branch(header, true).filter(|_| lengths[header] == 1) {
                        _ if spins => (plain(control::spin, Meaning::Opaque), block),
                        Some(test) => (test, header),
                        None => (plain(control::repeat, Meaning::Repeat), block),
                    }
                }
                Exit::Jump(target, _) if is_next(target) => continue,
                Exit::Jump(..) => (plain(control::jump, Meaning::Jump), block),
                Exit::Branch(..) if let Some(test) = self.fused_branch(block, false) => {
                    self.code.instructions.pop();
                    self.code.outlines.pop();
                    (test, block)
                }
                Exit::Branch(condition, _) => {
                    let is_varying = self.divergence.is_varying(condition);
                    let handler =
                        if is_varying { self.choose(control::BRANCH) } else { control::uniform_branch };
                    let instruction =
                        Instruction::new(handler, Register::default(), &[self.register(condition)]);
                    ((instruction, Outline::new(Meaning::Branch, is_varying, 0)), block)
                }
            };
            exits.push((like, self.code.instructions.len()));
            self.add(instruction);
        }
        kept.iter().for_each(|&block| self.code.outlines[starts[block] as usize].starts_block = true);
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

    fn add(&mut self, (instruction, outline): (Instruction, Outline)) {
        self.code.instructions.push(instruction);
        self.code.outlines.push(outline);
    }

    /// One instruction for a block's last node and its exit, if that branches on a uniform comparison.
    fn fused_branch(&self, block: BlockId, repeats: bool) -> Option<(Instruction, Outline)> {
        let Block { nodes, exit: Exit::Branch(condition, _), .. } = &self.graph.blocks[block] else {
            return None;
        };
        let (Op::Primitive(primitive), &[a, b]) =
            (self.graph[*condition].op, &self.graph[*condition].operands[..])
        else {
            return None;
        };
        let handlers = primitive.routine(self.graph[b].kind).branches?;
        let meaning = Meaning::CompareAndBranch { comparison: self.computation(*condition)?, repeats };
        let outline = Outline::new(meaning, false, self.allocation.time(block, nodes.len()));
        let outline = Outline { lasts_until: self.allocation.lasts_until(*condition), ..outline };
        let operands = [a, b, *condition].map(|node| self.register(node));
        (nodes.last() == Some(condition) && !self.divergence.is_varying(*condition)).then(|| {
            (Instruction::new(handlers[usize::from(repeats)], Register::default(), &operands), outline)
        })
    }

    /// Passes a jump's values, in an order that reads each register before it is overwritten.
    fn moves(&self, block: BlockId) -> Vec<(Instruction, Outline)> {
        let Exit::Jump(target, arguments) = &self.graph.blocks[block].exit else { return Vec::new() };
        let is_masked = moves_are_masked(self.flow, self.divergence, block, *target);
        let exit = self.allocation.time(block, self.graph.blocks[block].nodes.len());
        let instruction = |Move { to, from, class, kind }, is_masked| {
            let handler = if class == Class::Scalar {
                moves::copy_scalar
            } else {
                self.choose(moves::copy(kind, is_masked))
            };
            (
                Instruction::new(handler, to, &[from]),
                Outline::new(Meaning::Copy { kind, is_masked }, class != Class::Scalar, exit - 1),
            )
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
        // Only the last move has read all that the exit passes.
        instructions.last_mut().into_iter().for_each(|(_, outline)| outline.time = exit);
        instructions
    }
}
