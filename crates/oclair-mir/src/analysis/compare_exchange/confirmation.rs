//! Finds uses of a loaded value on paths where no compare-and-swap has succeeded with it.

use oclair_ir::AtomicOp;
use rustc_hash::FxHashSet;

use super::CompareExchangeLoads;
use crate::ssa::{AccessKind, BlockId, NodeId, Op, Primitive, Terminator, access_operand};

impl CompareExchangeLoads<'_> {
    /// Whether the value of `load` has a lasting effect on shared memory before one of `swaps` confirms it.
    pub(super) fn is_used_unconfirmed(&mut self, load: NodeId, swaps: &[NodeId]) -> bool {
        let (mir, users) = (self.mir, self.users);
        let outcomes = self.outcomes(swaps);
        let unconfirmed = self.unconfirmed_from(mir[load].block, swaps, &outcomes);
        // A value that is chosen by the outcome, as in `found == old ? old : -1`, counts as confirmed.
        let computed_from_outcome = self.derived(swaps, |op| op != Op::Parameter);
        let (mut seen, mut pending) = (FxHashSet::default(), vec![load]);
        while let Some(value) = pending.pop() {
            for &user in &users[value] {
                let node = &mir[user];
                if !unconfirmed.contains(&node.block) || computed_from_outcome.contains(&user) {
                    continue;
                }
                let is_address = || node.operands[..=access_operand::OFFSET].contains(&value);
                let next = match node.op {
                    Op::Parameter => {
                        let mut edges = self.arguments(user);
                        let arrives = edges.any(|(from, it)| it == value && unconfirmed.contains(&from));
                        arrives.then_some(user).into_iter().collect()
                    }
                    Op::Store(access) if access.kind == AccessKind::Shadow => Vec::new(),
                    Op::Store(_) => match self.private_targets(user) {
                        Some(private) => self.loads_of(&private),
                        // A retry overwrites what it stored, as in `node->next = head`.
                        None if is_address() || self.may_end(node.block, swaps, &outcomes) => return true,
                        None => Vec::new(),
                    },
                    Op::Atomic(_, AtomicOp::Load, _) => vec![user],
                    Op::Atomic(_, AtomicOp::CompareExchange, _) => Vec::new(),
                    Op::Atomic(..) => return true,
                    _ => vec![user],
                };
                pending.extend(next.into_iter().filter(|&it| seen.insert(it)));
            }
        }
        false
    }

    /// The values that may tell whether a swap succeeded: its result, flags, and what is computed from them.
    fn outcomes(&mut self, swaps: &[NodeId]) -> FxHashSet<NodeId> {
        let mir = self.mir;
        let mut roots = swaps.to_vec();
        // A flag such as `done` gets its constants from the branch on the result, which data flow does not show.
        let is_flag = |&parameter: &NodeId| {
            self.arguments(parameter).all(|(_, it)| matches!(mir[it].op, Op::Constant(_) | Op::Parameter))
        };
        roots.extend(
            self.cfg.order.iter().flat_map(|&it| &mir.blocks[it].parameters).copied().filter(is_flag),
        );
        // So does whatever has been through private memory.
        for load in mir.nodes_in(self.cfg).filter(|&it| matches!(mir[it].op, Op::Load(_))) {
            roots.extend(self.private_targets(load).map(|_| load));
        }
        self.derived(&roots, |_| true)
    }

    /// `roots`, and the values that are computed from them by operations that pass a test.
    fn derived(&self, roots: &[NodeId], passes: impl Fn(Op) -> bool) -> FxHashSet<NodeId> {
        let (mut all, mut pending) = (roots.iter().copied().collect::<FxHashSet<_>>(), roots.to_vec());
        while let Some(value) = pending.pop() {
            let is_value = |&user: &NodeId| !self.mir[user].op.has_effect() && passes(self.mir[user].op);
            pending.extend(self.users[value].iter().copied().filter(is_value).filter(|&it| all.insert(it)));
        }
        all
    }

    /// What each predecessor passes for a block parameter.
    fn arguments(&self, parameter: NodeId) -> impl Iterator<Item = (BlockId, NodeId)> {
        let (mir, block) = (self.mir, self.mir[parameter].block);
        let position = mir.blocks[block].parameters.iter().position(|&it| it == parameter);
        self.cfg.predecessors(block).iter().filter_map(move |&from| match &mir.blocks[from].terminator {
            Terminator::Jump(_, arguments) => Some((from, arguments[position?])),
            _ => None,
        })
    }

    /// The blocks that can certainly be reached from `start` with no swap succeeding.
    fn unconfirmed_from(
        &self,
        start: BlockId,
        swaps: &[NodeId],
        outcomes: &FxHashSet<NodeId>,
    ) -> FxHashSet<BlockId> {
        let (mut reached, mut pending) = (FxHashSet::from_iter([start]), vec![start]);
        while let Some(block) = pending.pop() {
            let terminator = &self.mir.blocks[block].terminator;
            let next = match terminator {
                Terminator::Branch(condition, targets) if outcomes.contains(condition) => {
                    let test = &self.mir[*condition];
                    // Only a comparison with the expected value itself shows which edge is the failure.
                    let compares = |&swap: &NodeId| {
                        [swap, self.mir[swap].operands[access_operand::LEN]]
                            .iter()
                            .all(|it| test.operands.contains(it))
                    };
                    match (test.op, swaps.iter().any(compares)) {
                        (Op::Primitive(Primitive::Equal), true) => &targets[1..],
                        (Op::Primitive(Primitive::NotEqual), true) => &targets[..1],
                        _ => &[],
                    }
                }
                _ => terminator.successors(),
            };
            pending.extend(next.iter().copied().filter(|&it| reached.insert(it)));
        }
        reached
    }

    /// Whether the kernel can end after `block` with no swap succeeding.
    fn may_end(&self, block: BlockId, swaps: &[NodeId], outcomes: &FxHashSet<NodeId>) -> bool {
        let mut reached = self.unconfirmed_from(block, swaps, outcomes).into_iter();
        reached.any(|it| matches!(self.mir.blocks[it].terminator, Terminator::Return))
    }
}
