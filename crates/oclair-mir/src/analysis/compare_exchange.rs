//! Finds the plain loads that only feed a compare-and-swap on the same address, and so count as atomic.

mod confirmation;

use std::hash::BuildHasher;

use oclair_ir::{AddressSpace, AtomicOp};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::PointsTo;
use crate::ssa::{Cfg, Mir, Node, NodeId, Op, RegionId, SideTable, access_operand};

/// The set of those loads. Membership is computed on demand.
pub struct CompareExchangeLoads<'a> {
    pub mir: &'a Mir,
    pub cfg: &'a Cfg,
    pub users: &'a SideTable<Node, Vec<NodeId>>,
    pub points_to: &'a mut PointsTo,
}

/// The transitive uses of a loaded value.
#[derive(Default)]
struct Uses {
    /// The swaps that expect it.
    swaps: Vec<NodeId>,
    /// Whether it is stored where others can see it.
    escapes: bool,
}

impl CompareExchangeLoads<'_> {
    pub fn contains(&mut self, load: NodeId) -> bool {
        let mut swaps = self.uses(load, true).swaps;
        swaps.retain(|&swap| self.may_share_address(load, swap));
        if swaps.is_empty() || self.is_used_unconfirmed(load, &swaps) {
            return false;
        }
        // A value that a swap has confirmed may go anywhere: `do old = *p; while (swap(p, old, new) !=
        // old);`.
        let direct = self.uses(load, false);
        // A swap in a later iteration confirms another value than the one that was loaded before the loop.
        !direct.escapes || !direct.swaps.is_empty()
    }

    /// Follows a value through arithmetic, and perhaps also through block parameters and private memory.
    fn uses(&mut self, load: NodeId, through_merges: bool) -> Uses {
        let (mir, users) = (self.mir, self.users);
        let (mut uses, mut seen, mut pending) = (Uses::default(), FxHashSet::default(), vec![load]);
        while let Some(value) = pending.pop() {
            for &user in users[value].iter().filter(|&&user| seen.insert((value, user))) {
                match mir[user].op {
                    Op::Atomic(_, AtomicOp::CompareExchange, _)
                        if mir[user].operands[access_operand::LEN] == value =>
                    {
                        uses.swaps.push(user);
                    }
                    // The usual loop on floats goes through a union, which may have stayed in memory.
                    Op::Store(_) => match self.private_targets(user) {
                        Some(private) if through_merges => pending.extend(self.loads_of(&private)),
                        Some(private) => uses.swaps.extend(self.swaps_fed_from(&private)),
                        None => uses.escapes = true,
                    },
                    Op::Load(_) | Op::Atomic(..) => {}
                    Op::Parameter if !through_merges => {}
                    _ => pending.push(user),
                }
            }
        }
        uses
    }

    fn swaps_fed_from(&mut self, private: &[RegionId]) -> Vec<NodeId> {
        self.loads_of(private).into_iter().flat_map(|load| self.uses(load, true).swaps).collect()
    }

    fn targets(&mut self, access: NodeId) -> Option<Vec<RegionId>> {
        let region = self.mir[access].operands[access_operand::REGION];
        self.points_to.of(self.mir, self.cfg, region).as_ref().map(|all| all.to_vec())
    }

    fn private_targets(&mut self, store: NodeId) -> Option<Vec<RegionId>> {
        self.targets(store)
            .filter(|all| all.iter().all(|&it| self.mir.regions[it].space == AddressSpace::Private))
    }

    fn loads_of(&self, regions: &[RegionId]) -> Vec<NodeId> {
        let mir = self.mir;
        let is_load = |&node: &NodeId| {
            matches!(mir[node].op, Op::Load(_))
                && matches!(mir[mir[node].operands[access_operand::REGION]].op, Op::Region(it) if regions.contains(&it))
        };
        mir.nodes_in(self.cfg).filter(is_load).collect()
    }

    fn may_share_address(&mut self, load: NodeId, swap: NodeId) -> bool {
        let targets = self.targets(load).zip(self.targets(swap));
        let offsets = [load, swap].map(|access| self.mir[access].operands[access_operand::OFFSET]);
        targets.is_none_or(|(own, theirs)| own.iter().any(|it| theirs.contains(it)))
            && !differ(self.mir, offsets)
    }
}

/// Whether two values are different functions of the same unknowns. Trying a few numbers shows that, however
/// the two are spelled.
fn differ(mir: &Mir, values: [NodeId; 2]) -> bool {
    (0..8).any(|seed| {
        let [a, b] = values.map(|value| {
            let mut evaluation =
                RandomEvaluation { mir, seed, known: FxHashMap::default(), unknowns: FxHashSet::default() };
            (evaluation.value(value, 0), evaluation.unknowns)
        });
        a.0 != b.0 && a.1 == b.1
    })
}

/// Evaluates a node, with pseudo-random numbers for what is unknown.
struct RandomEvaluation<'a> {
    mir: &'a Mir,
    seed: u64,
    known: FxHashMap<NodeId, u64>,
    /// The values that were chosen at random, other than those which are fixed for a launch.
    unknowns: FxHashSet<NodeId>,
}

impl RandomEvaluation<'_> {
    const MAX_DEPTH: usize = 64;

    fn value(&mut self, id: NodeId, depth: usize) -> u64 {
        if let Some(&value) = self.known.get(&id) {
            return value;
        }
        let Node { op, kind, operands, .. } = &self.mir[id];
        let function = self.mir.function_of(id).filter(|_| depth < Self::MAX_DEPTH);
        // Small, so that no sum wraps in one spelling but not in another.
        let random = |key: u64| (FxBuildHasher.hash_one((self.seed, key)) % 61) & kind.ones();
        let value = match (*op, function) {
            (_, Some(function)) => function.evaluate(
                [0, 1, 2].map(|position| operands.get(position).map_or(0, |&it| self.value(it, depth + 1))),
            ),
            (Op::Constant(bits), _) => bits,
            (Op::Input(_) | Op::LocalId(_) | Op::GroupId(_), _) => random(FxBuildHasher.hash_one(op)),
            _ => {
                self.unknowns.insert(id);
                random(id.index() as u64)
            }
        };
        self.known.insert(id, value);
        value
    }
}
