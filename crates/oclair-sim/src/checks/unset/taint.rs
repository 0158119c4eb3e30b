//! Finds the values and the regions that can ever hold something unset.

use oclair_ir::AddressSpace;

use rustc_hash::FxHashMap;

use crate::graph::*;
use crate::shape::Shape;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    #[default]
    Set,
    /// It is either set, or unset in a way that is reported if it is stored to global memory.
    Whole,
    /// It may be partly unset, or a plain copy of unset memory.
    Any,
}

/// The regions that a value can be unset from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origins {
    #[default]
    None,
    One(RegionId),
    Several,
}

impl Origins {
    fn join(self, other: Origins) -> Origins {
        match (self, other) {
            (Origins::None, only) | (only, Origins::None) => only,
            _ if self == other => self,
            _ => Origins::Several,
        }
    }
}

pub struct Taint {
    pub levels: Table<Node, Level>,
    origins: Table<Node, Origins>,
    finder: TargetFinder,
}

/// Operations that pass on only some of the unset bits of their operands.
pub fn is_bitwise(graph: &Graph, node: NodeId) -> bool {
    use Primitive::*;
    match graph[node].op {
        _ if graph[node].kind == Kind::Bool => false,
        Op::Primitive(
            And | Or | Xor | Shl | SignedShr | UnsignedShr | SignExtend | ZeroExtend | Truncate,
        ) => true,
        _ => graph.as_with_constant(node, Mul).is_some_and(|(_, factor)| factor.is_power_of_two()),
    }
}

impl Taint {
    /// Also marks the regions that need a shadow.
    pub fn of(graph: &mut Graph, flow: &Flow, shape: &Shape) -> Taint {
        for region in graph.regions.values_mut() {
            region.is_shadowed = match region.object {
                Object::Scratch(_) => false,
                _ if region.space == AddressSpace::Local => true,
                Object::Parameter(position) => shape.may_be_unset(position),
                _ => false,
            };
        }
        let mut taint =
            Taint { levels: Table::default(), origins: Table::default(), finder: TargetFinder::default() };
        // An origin is a region's number, so a variable in a register gets an empty region to name it.
        let mut names = FxHashMap::default();
        for &id in &graph.blocks[Graph::PROLOGUE].nodes {
            if let Op::Unset(object) = graph.nodes[id].op {
                let name = || graph.regions.push(Region::new(object, AddressSpace::Private, None));
                taint.origins[id] = Origins::One(*names.entry(object).or_insert_with(name));
            }
        }
        while taint.spread(graph, flow) {}
        taint
    }

    /// The only region that a value can be unset from, which then need not be tracked as the kernel runs.
    pub fn sole_origin(&self, node: NodeId) -> Option<RegionId> {
        if let Origins::One(region) = self.origins[node] { Some(region) } else { None }
    }

    /// The regions that an access can touch.
    pub fn targets(&mut self, graph: &Graph, flow: &Flow, access: NodeId) -> Vec<RegionId> {
        let targets = self.finder.of(graph, flow, graph[access].operands[place::REGION]);
        targets.as_ref().map_or_else(|| graph.regions.ids().collect(), |targets| targets.to_vec())
    }

    pub fn touches_shadow(&mut self, graph: &Graph, flow: &Flow, access: NodeId) -> bool {
        self.targets(graph, flow, access).into_iter().any(|region| graph.regions[region].is_shadowed)
    }

    fn highest(&self, nodes: impl IntoIterator<Item = NodeId>) -> Level {
        nodes.into_iter().map(|node| self.levels[node]).max().unwrap_or_default()
    }

    fn spread(&mut self, graph: &mut Graph, flow: &Flow) -> bool {
        let mut changed = false;
        for &block in &flow.order {
            for (position, &parameter) in graph.blocks[block].parameters.iter().enumerate() {
                let passed =
                    flow.predecessors(block).iter().map(|&from| graph.blocks[from].exit.operands()[position]);
                changed |= self.note(parameter, self.highest(passed.clone()), self.all_origins(passed));
            }
            for id in graph.blocks[block].nodes.clone() {
                changed |= self.shadow_targets(graph, flow, id);
                let (level, origins) = self.taint(graph, flow, id);
                changed |= self.note(id, level, origins);
            }
        }
        changed
    }

    fn all_origins(&self, nodes: impl IntoIterator<Item = NodeId>) -> Origins {
        nodes.into_iter().map(|node| self.origins[node]).fold(Origins::None, Origins::join)
    }

    /// Says whether that is news.
    fn note(&mut self, node: NodeId, level: Level, origins: Origins) -> bool {
        let before = (
            std::mem::replace(&mut self.levels[node], level),
            std::mem::replace(&mut self.origins[node], origins),
        );
        before != (level, origins)
    }

    fn taint(&mut self, graph: &Graph, flow: &Flow, id: NodeId) -> (Level, Origins) {
        let operands = graph[id].operands.iter().copied();
        let (highest, origins) = (self.highest(operands.clone()), self.all_origins(operands));
        match graph[id].op {
            Op::Unset(_) => (Level::Whole, self.origins[id]),
            Op::Load(_) | Op::Atomic(..) if self.touches_shadow(graph, flow, id) => {
                let shadowed = self
                    .targets(graph, flow, id)
                    .into_iter()
                    .filter(|&region| graph.regions[region].is_shadowed);
                (Level::Any, shadowed.map(Origins::One).fold(Origins::None, Origins::join))
            }
            op if op == super::decided() => (Level::Set, Origins::None),
            Op::Part(_) | Op::Primitive(Primitive::Select) => (highest, origins),
            _ if highest != Level::Set && is_bitwise(graph, id) => (Level::Any, origins),
            op if op.is_pure() => (highest.min(Level::Whole), origins),
            _ => (Level::Set, Origins::None),
        }
    }

    /// Gives a shadow to the regions that a node can make unset, and says whether any had none.
    fn shadow_targets(&mut self, graph: &mut Graph, flow: &Flow, id: NodeId) -> bool {
        let stored = self.highest(graph[id].operands.iter().skip(place::LEN).copied());
        let is_always_reported = match graph[id].op {
            Op::Declare => false,
            Op::Store(access) if stored != Level::Set => {
                stored == Level::Whole && access.count == 1 && access.manner == Manner::Plain
            }
            Op::Atomic(..) if stored != Level::Set => true,
            _ => return false,
        };
        let mut changed = false;
        for target in self.targets(graph, flow, id) {
            let region = &mut graph.regions[target];
            let can_hold = match (region.space, region.object) {
                (AddressSpace::Private, _) => region.ty.is_some(),
                (_, Object::Scratch(_)) => true,
                (AddressSpace::Global, Object::Parameter(_)) => !is_always_reported,
                _ => false,
            };
            changed |= can_hold && !std::mem::replace(&mut region.is_shadowed, true);
        }
        changed
    }
}
