//! Finds the values and blocks that are the same in every work-group, because they depend on neither memory
//! nor the group's id.

use super::sparse::{DENSE_PASSES, settle};
use crate::ssa::{Block, BlockId, Cfg, Mir, Node, NodeId, Op, SideTable, Terminator};

#[derive(Default)]
pub struct GroupInvariance {
    differing_values: SideTable<Node, bool>,
    /// The blocks that different work-items may run, or run a different number of times, in different groups.
    differing_blocks: SideTable<Block, bool>,
}

impl GroupInvariance {
    pub fn of(mir: &Mir, cfg: &Cfg) -> GroupInvariance {
        let mut invariance = GroupInvariance::default();
        let mut passes = 0;
        while invariance.propagate(mir, cfg) {
            passes += 1;
            if passes >= DENSE_PASSES {
                settle(mir, cfg, |id, position| invariance.update(mir, cfg, id, position));
            }
        }
        invariance
    }

    /// Whether the same work-items run a block in every group, and see the same in these values.
    pub fn is_invariant(&self, block: BlockId, values: &[NodeId]) -> bool {
        !self.differing_blocks[block] && !values.iter().any(|&value| self.differing_values[value])
    }

    /// Judges a node, or the parameter at a position, and says whether that found anything new.
    fn update(&mut self, mir: &Mir, cfg: &Cfg, id: NodeId, position: Option<usize>) -> bool {
        let Node { op, ref operands, block, .. } = mir[id];
        let differs = match position {
            Some(position) => (mir.passed_to(cfg, block, position).zip(cfg.predecessors(block)))
                .any(|(value, &from)| !self.is_invariant(from, &[value])),
            None => {
                let is_invariant_op = op.is_leaf() || op.is_pure() && !matches!(op, Op::GroupId(_));
                !is_invariant_op || operands.iter().any(|&it| self.differing_values[it])
            }
        };
        std::mem::replace(&mut self.differing_values[id], differs) != differs
    }

    /// Makes one pass, and says whether it found anything new that an earlier block depends on.
    fn propagate(&mut self, mir: &Mir, cfg: &Cfg) -> bool {
        let mut changed = false;
        // Work-items that diverge at a differing branch have all reconverged by this position.
        let mut reconvergence = 0;
        for (position, &block) in (0..).zip(&cfg.order) {
            let body = &mir.blocks[block];
            self.differing_blocks[block] |= position < reconvergence;
            if let Some(around) = cfg.loops_around(block).next()
                && cfg.loops[around].header == block
                && self.differing_blocks[block]
            {
                reconvergence = reconvergence.max(cfg.position(cfg.latch(around)) + 1);
            }
            for (k, &parameter) in body.parameters.iter().enumerate() {
                self.update(mir, cfg, parameter, Some(k));
            }
            body.nodes.iter().for_each(|&id| _ = self.update(mir, cfg, id, None));
            let diverges = match body.terminator {
                Terminator::Branch(condition, _) => !self.is_invariant(block, &[condition]),
                _ => self.differing_blocks[block],
            };
            if diverges && matches!(body.terminator, Terminator::Return) {
                reconvergence = u32::MAX;
            }
            for &next in body.terminator.successors() {
                if diverges {
                    reconvergence = reconvergence.max(cfg.position(next));
                }
                if cfg.position(next) <= position {
                    changed |= diverges && !std::mem::replace(&mut self.differing_blocks[next], true);
                    let mut passed = body.terminator.operands().iter().zip(&mir.blocks[next].parameters);
                    changed |= passed
                        .any(|(&value, &to)| self.differing_values[value] && !self.differing_values[to]);
                }
            }
        }
        changed
    }
}
