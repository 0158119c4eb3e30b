//! Which regions a pointer can lead to.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Flow, Graph, NodeId, Op, Primitive, RegionId};

/// The regions that a region's number can stand for; `None` if it can be any.
pub type Targets = Option<SmallVec<[RegionId; 2]>>;

#[derive(Default)]
pub struct TargetFinder(FxHashMap<NodeId, Targets>);

impl TargetFinder {
    pub fn of(&mut self, graph: &Graph, flow: &Flow, region: NodeId) -> &Targets {
        self.0.entry(region).or_insert_with(|| search(graph, flow, region))
    }
}

fn search(graph: &Graph, flow: &Flow, region: NodeId) -> Targets {
    let (mut targets, mut seen, mut pending) = (SmallVec::new(), FxHashSet::default(), vec![region]);
    while let Some(id) = pending.pop() {
        let node = &graph[id];
        match node.op {
            _ if !seen.insert(id) => {}
            Op::Region(region) => targets.push(region),
            Op::Constant(_) | Op::Unset(_) => {}
            Op::Parameter => pending.extend(graph.passed_for(flow, id)),
            Op::Primitive(Primitive::Select) => pending.extend(&node.operands[1..]),
            Op::Primitive(Primitive::Truncate | Primitive::ZeroExtend) | Op::Keep | Op::Splat => {
                pending.push(node.operands[0])
            }
            _ => return None,
        }
    }
    Some(targets)
}
