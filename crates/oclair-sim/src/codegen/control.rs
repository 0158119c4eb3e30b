//! Lays the blocks out in order, with the moves and jumps between them.

use super::allocate::Class;
use super::instructions::Emitter;
use crate::interpreter::code::{Handler, Instruction};
use crate::interpreter::lanes::Handlers;
use crate::interpreter::registers::Register;
use crate::interpreter::{control, moves};
use oclair_mir::analysis::{CopyStep, sequence_copies, spinning_loops};
use oclair_mir::ssa::{Block, BlockId, Mir, Op, SideTable, Terminator, ValueKind};

#[derive(Clone, Copy)]
struct Move {
    to: Register,
    from: Register,
    class: Class,
    kind: ValueKind,
}

impl Emitter<'_> {
    pub fn emit(&mut self) {
        let (mir, cfg) = (self.mir, self.cfg);
        let mut bodies = SideTable::<Block, Vec<Instruction>>::default();
        for &block in &cfg.order {
            bodies[block] = self.body(block);
            bodies[block].extend(self.moves(block));
        }

        // A block that only jumps forward is left out: each stands for where it leads, and for whether lanes
        // may be waiting anywhere on the way.
        let mut leads_to = SideTable::<Block, Option<(BlockId, bool)>>::default();
        for &block in cfg.order[1..].iter().rev() {
            let onward = match mir.blocks[block].terminator {
                Terminator::Jump(target, _)
                    if bodies[block].is_empty() && cfg.position(target) > cfg.position(block) =>
                {
                    leads_to[target]
                }
                _ => None,
            };
            let (target, has_waiters) = onward.unwrap_or((block, false));
            leads_to[block] = Some((target, has_waiters || self.divergence.is_join(block)));
        }
        let destination = |block: BlockId| leads_to[block].unwrap_or((block, false));
        let kept: Vec<_> = cfg.order.iter().copied().filter(|&block| destination(block).0 == block).collect();

        let spinning = spinning_loops(mir, cfg);
        let mut starts = SideTable::<Block, u32>::default();
        let mut lengths = SideTable::<Block, usize>::default();
        let mut exits = Vec::new();
        let mut position = 0;
        for &block in &cfg.order {
            let start = self.code.instructions.len();
            self.positions.blocks[block].terminator += start;
            for &node in &mir.blocks[block].nodes {
                self.positions.nodes[node] = self.positions.nodes[node].map(|within| start + within);
            }
            if kept.get(position) != Some(&block) {
                continue;
            }
            position += 1;
            (starts[block], lengths[block]) = (start as u32, bodies[block].len());
            self.code.instructions.append(&mut bodies[block]);
            let is_next = |target| kept.get(position).map(|&next| (next, false)) == Some(destination(target));
            let plain = |handler: Handler| Instruction::new(handler, Register::default(), &[]);
            // The instruction that ends the block, and the block whose successors are its targets.
            let (instruction, like) = match mir.blocks[block].terminator {
                _ if block == Mir::PROLOGUE => (plain(control::end), block),
                Terminator::Return => (plain(control::end), block),
                Terminator::Jump(header, _) if cfg.position(header) <= cfg.position(block) => {
                    self.positions.blocks[block].back_edge = self.code.instructions.len();
                    self.code.loops.push((self.code.instructions.len(), mir.blocks[header].site));
                    let spins = spinning.iter().any(|&id| cfg.loops[id].header == header);
                    self.code.may_spin |= spins;
                    match self.fused_branch(header, true).filter(|_| lengths[header] == 1) {
                        _ if spins => (plain(control::spin), block),
                        Some(test) => (test, header),
                        None => (plain(control::repeat), block),
                    }
                }
                Terminator::Jump(target, _) if is_next(target) => continue,
                Terminator::Jump(..) => (plain(control::jump), block),
                Terminator::Branch(..) if let Some(test) = self.fused_branch(block, false) => {
                    self.code.instructions.pop();
                    (test, block)
                }
                Terminator::Branch(condition, _) => {
                    let is_varying = self.divergence.is_varying(condition);
                    let handler =
                        if is_varying { self.choose(control::BRANCH) } else { control::uniform_branch };
                    (Instruction::new(handler, Register::default(), &[self.register(condition)]), block)
                }
            };
            exits.push((like, self.code.instructions.len()));
            self.code.instructions.push(instruction);
        }
        for &block in &cfg.order {
            self.positions.blocks[block].target = starts[destination(block).0] as usize;
        }
        for (block, exit) in exits {
            let instruction = &mut self.code.instructions[exit];
            let targets =
                mir.blocks[block].terminator.successors().iter().map(|&target| starts[destination(target).0]);
            [&mut instruction.detail, &mut instruction.result]
                .into_iter()
                .zip(targets)
                .for_each(|(field, start)| *field = start);
        }
        self.code.start = kept.get(1).map_or(0, |&first| starts[first] as usize);
    }

    /// One instruction for a block's last node and its exit, if that branches on a uniform comparison.
    fn fused_branch(&self, block: BlockId, uses_fuel: bool) -> Option<Instruction> {
        let Block { nodes, terminator: Terminator::Branch(condition, _), .. } = &self.mir.blocks[block]
        else {
            return None;
        };
        let (Op::Primitive(primitive), &[a, b]) =
            (self.mir[*condition].op, &self.mir[*condition].operands[..])
        else {
            return None;
        };
        let handlers = Handlers::of(primitive.at(self.mir[b].kind)).branches?;
        let operands = [a, b, *condition].map(|node| self.register(node));
        (nodes.last() == Some(condition) && !self.divergence.is_varying(*condition))
            .then(|| Instruction::new(handlers[usize::from(uses_fuel)], Register::default(), &operands))
    }

    /// Passes a jump's values, in an order that reads each register before it is overwritten.
    fn moves(&self, block: BlockId) -> Vec<Instruction> {
        let Terminator::Jump(target, arguments) = &self.mir.blocks[block].terminator else {
            return Vec::new();
        };
        let is_masked = self.divergence.masks_arguments(self.cfg, block, *target);
        let instruction = |Move { to, from, class, kind }, is_masked| {
            let handler = if class == Class::Scalar {
                moves::copy_scalar
            } else {
                self.choose(moves::copy(kind, is_masked))
            };
            Instruction::new(handler, to, &[from])
        };
        let passed = self.mir.blocks[*target].parameters.iter().zip(arguments);
        let mut pending: Vec<_> = passed
            .map(|(&to, &from)| Move {
                to: self.register(to),
                from: self.register(from),
                class: self.class(to),
                kind: self.mir[to].kind,
            })
            .filter(|it| it.to != it.from)
            .collect();
        let mut instructions = Vec::new();
        let key = |class: Class, register: Register| (class as u8, register.index, register.chunk_mask);
        let copies = pending.iter().map(|it| (key(it.class, it.to), key(it.class, it.from)));
        for step in sequence_copies(&copies.collect::<Vec<_>>()) {
            match step {
                CopyStep::Copy(at) => instructions.push(instruction(pending[at], is_masked)),
                CopyStep::SetAside(at) => {
                    let spare = self.allocation.spare(pending[at].class);
                    instructions.push(instruction(Move { to: spare, ..pending[at] }, false));
                    pending[at].from = spare;
                }
            }
        }
        instructions
    }
}
