//! Finds what every group of a run does alike, because it depends on neither memory nor the group's id.

use crate::graph::{Block, BlockId, Exit, Flow, Graph, Node, NodeId, Op, Table};

#[derive(Default)]
pub struct Sameness {
    differing_values: Table<Node, bool>,
    /// The blocks that different work-items may run, or run a different number of times, in different groups.
    differing_blocks: Table<Block, bool>,
}

impl Sameness {
    pub fn of(graph: &Graph, flow: &Flow) -> Sameness {
        let mut sameness = Sameness::default();
        while sameness.spread(graph, flow) {}
        sameness
    }

    /// Whether the same work-items run a block in every group, and see the same in these values.
    pub fn holds(&self, block: BlockId, values: &[NodeId]) -> bool {
        !self.differing_blocks[block] && !values.iter().any(|&value| self.differing_values[value])
    }

    /// Makes one pass, and says whether it found anything new that an earlier block depends on.
    fn spread(&mut self, graph: &Graph, flow: &Flow) -> bool {
        let mut changed = false;
        // Work-items that have parted at a differing branch are all together again at this position.
        let mut meeting = 0;
        for (position, &block) in (0..).zip(&flow.order) {
            let body = &graph.blocks[block];
            self.differing_blocks[block] |= position < meeting;
            if let Some(around) = flow.loops_around(block).next()
                && flow.loops[around].header == block
                && self.differing_blocks[block]
            {
                meeting = meeting.max(flow.position(flow.latch(around)) + 1);
            }
            for (k, &parameter) in body.parameters.iter().enumerate() {
                let differs = |&from: &BlockId| !self.holds(from, &graph.blocks[from].exit.operands()[k..=k]);
                self.differing_values[parameter] = flow.predecessors(block).iter().any(differs);
            }
            for &id in &body.nodes {
                let Node { op, ref operands, .. } = graph[id];
                let is_fixed = op.is_leaf() || op.is_pure() && !matches!(op, Op::GroupId(_));
                self.differing_values[id] = !is_fixed || operands.iter().any(|&it| self.differing_values[it]);
            }
            let is_parted = match body.exit {
                Exit::Branch(condition, _) => !self.holds(block, &[condition]),
                _ => self.differing_blocks[block],
            };
            if is_parted && matches!(body.exit, Exit::Return) {
                meeting = u32::MAX;
            }
            for &next in body.exit.successors() {
                if is_parted {
                    meeting = meeting.max(flow.position(next));
                }
                if flow.position(next) <= position {
                    changed |= is_parted && !std::mem::replace(&mut self.differing_blocks[next], true);
                    let mut passed = body.exit.operands().iter().zip(&graph.blocks[next].parameters);
                    changed |= passed
                        .any(|(&value, &to)| self.differing_values[value] && !self.differing_values[to]);
                }
            }
        }
        changed
    }
}
