//! Points-to analysis: which regions a pointer can point into.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ssa::{Cfg, Mir, NodeId, Op, Primitive, RegionId};

/// The regions that a region's number can stand for; `None` if it can be any.
pub type Targets = Option<SmallVec<[RegionId; 2]>>;

#[derive(Default)]
pub struct PointsTo(FxHashMap<NodeId, Targets>);

impl PointsTo {
    pub fn of(&mut self, mir: &Mir, cfg: &Cfg, region: NodeId) -> &Targets {
        self.0.entry(region).or_insert_with(|| search(mir, cfg, region))
    }
}

fn search(mir: &Mir, cfg: &Cfg, region: NodeId) -> Targets {
    let (mut targets, mut seen, mut pending) = (SmallVec::new(), FxHashSet::default(), vec![region]);
    while let Some(id) = pending.pop() {
        let node = &mir[id];
        match node.op {
            _ if !seen.insert(id) => {}
            Op::Region(region) => targets.push(region),
            Op::Constant(_) | Op::Uninit(_) => {}
            Op::Parameter => pending.extend(mir.incoming_values(cfg, id)),
            Op::Primitive(Primitive::Select) => pending.extend(&node.operands[1..]),
            Op::Primitive(Primitive::Truncate | Primitive::ZeroExtend) | Op::LiveOut | Op::Splat => {
                pending.push(node.operands[0])
            }
            _ => return None,
        }
    }
    Some(targets)
}
