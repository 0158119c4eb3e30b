//! Finds the compare-and-swap loops that are lock-free: they repeat only because another work-item has changed the word.
//!
//! Such a loop waits for nobody. So some lanes may run it to its end while all others stand still.

use oclair_ir::AtomicOp;

use crate::ssa::{BlockId, Cfg, LoopId, Mir, Node, NodeId, Op, Primitive, Terminator, access_operand};

/// Gives the loop's only atomic, if that expects what the word has just held, and the loop ends when it succeeds.
pub fn retried_swap(mir: &Mir, cfg: &Cfg, id: LoopId) -> Option<NodeId> {
    let blocks = cfg.blocks_of(id);
    let nodes = blocks.iter().flat_map(|&block| &mir.blocks[block].nodes);
    let mut atomics = nodes.filter(|&&node| matches!(mir[node].op, Op::Atomic(..)));
    let (Some(&swap), None) = (atomics.next(), atomics.next()) else { return None };
    let Op::Atomic(_, AtomicOp::CompareExchange, _) = mir[swap].op else { return None };
    let expected = mir.unsplat(mir[swap].operands[access_operand::LEN]);
    let retry = Retry { mir, cfg, id, swap, expected };
    let is_lock_free = retry.address(swap).1.iter().all(|&it| !retry.is_inside(it))
        && retry.expects_latest_value()
        && blocks.iter().any(|&block| retry.leaves_on_success(block));
    is_lock_free.then_some(swap)
}

struct Retry<'a> {
    mir: &'a Mir,
    cfg: &'a Cfg,
    id: LoopId,
    swap: NodeId,
    expected: NodeId,
}

impl Retry<'_> {
    const MAX_DEPTH: u32 = 4;

    fn is_inside(&self, node: NodeId) -> bool {
        self.cfg.contains(self.id, self.mir[node].block)
    }

    /// The operation that gives an access's offset, with its operands and the region.
    fn address(&self, access: NodeId) -> (Op, Vec<NodeId>) {
        let operands = &self.mir[access].operands;
        let offset = &self.mir[operands[access_operand::OFFSET]];
        let inputs = match offset.op {
            Op::Address(_) => &offset.operands[..],
            _ => &operands[access_operand::OFFSET..=access_operand::OFFSET],
        };
        (
            offset.op,
            inputs
                .iter()
                .chain([&operands[access_operand::REGION]])
                .map(|&it| self.mir.unsplat(it))
                .collect(),
        )
    }

    fn expects_latest_value(&self) -> bool {
        let header = &self.mir.blocks[self.cfg.loops[self.id].header];
        let carried = header.parameters.iter().position(|&it| it == self.expected);
        let passed = self.mir.blocks[self.cfg.latch(self.id)].terminator.operands();
        self.is_latest_value(carried.map_or(self.expected, |position| passed[position]), Self::MAX_DEPTH)
    }

    /// In an iteration whose swap fails.
    fn is_latest_value(&self, node: NodeId, depth: u32) -> bool {
        let node = self.mir.unsplat(node);
        let Node { op, ref operands, .. } = self.mir[node];
        match op {
            Op::Component(0) => self.is_inside(node) && self.address(operands[0]) == self.address(self.swap),
            Op::Primitive(Primitive::Select) if depth > 0 => (self.value_on_success(operands[0], depth))
                .is_some_and(|holds| self.is_latest_value(operands[1 + usize::from(holds)], depth - 1)),
            _ => node == self.swap,
        }
    }

    fn leaves_on_success(&self, block: BlockId) -> bool {
        let Terminator::Branch(condition, targets) = self.mir.blocks[block].terminator else { return false };
        self.cfg.dominates(block, self.cfg.latch(self.id))
            && (self.value_on_success(condition, Self::MAX_DEPTH))
                .is_some_and(|holds| !self.cfg.contains(self.id, targets[usize::from(!holds)]))
    }

    /// For a truth value that tells whether the swap has succeeded.
    fn value_on_success(&self, condition: NodeId, depth: u32) -> Option<bool> {
        let (Op::Primitive(primitive), &[a, b]) = (self.mir[condition].op, &self.mir[condition].operands[..])
        else {
            return None;
        };
        let operands = [a, b].map(|it| self.mir.unsplat(it));
        let compares = operands.contains(&self.swap) && operands.contains(&self.expected);
        match primitive {
            Primitive::Equal | Primitive::FloatEqual if compares => Some(true),
            Primitive::NotEqual | Primitive::FloatNotEqual if compares => Some(false),
            Primitive::Xor if depth > 0 && self.mir.as_constant(operands[1]) == Some(1) => {
                self.value_on_success(a, depth - 1).map(|holds| !holds)
            }
            _ => None,
        }
    }
}
