//! Which places in the source a value can come from, so that a finding that follows from another is left out.
//!
//! Values are followed through variables and through private and local memory, but not through branches.

use oclair_ir::{AddressSpace, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::describe::Describer;
use crate::flatten::{Marks, flatten};
use crate::graph::Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
use crate::graph::{
    Defect, Flow, Graph, Kind, Node, NodeId, Op, Region, RegionId, Table, TargetFinder, place,
};
use crate::shape::Shape;
use crate::{Checks, Engine};

#[derive(Debug, Default)]
pub struct Lineage {
    steps: Table<Node, Step>,
    /// The stores and atomics that can write each private or local region.
    writers: Table<Region, Vec<NodeId>>,
    /// For each place, the values that decide whether it is at fault: addresses and divisors.
    deciders: FxHashMap<Span, Vec<NodeId>>,
    /// For each place, the values that are stored there.
    stored: FxHashMap<Span, Vec<NodeId>>,
}

#[derive(Clone, Debug, Default)]
struct Step {
    inputs: Vec<NodeId>,
    /// The place of an access or a division.
    span: Option<Span>,
    /// The private and local regions that it can read.
    reads: Vec<RegionId>,
    reads_local: bool,
}

/// What an address or a divisor can come from.
#[derive(Default)]
pub struct Ancestry {
    pub spans: FxHashSet<Span>,
    pub has_local_memory: bool,
}

impl Lineage {
    /// Clean launches never ask, so the graph is made again here instead of being kept.
    pub fn of(describer: &Describer<'_>) -> Lineage {
        let shape = describer.run.code.shape;
        let shape = Shape {
            engine: Engine::Fast,
            is_traced: false,
            checks: Checks { uninitialized: false, ..shape.checks },
            ..shape
        };
        let Ok(mut graph) = flatten(describer.module, describer.kernel, &shape, Marks::None) else {
            return Lineage::default();
        };
        crate::optimise::optimise(&mut graph, describer.module, &shape);
        Self::trace(&graph, &Flow::of(&graph))
    }

    fn trace(graph: &Graph, flow: &Flow) -> Lineage {
        let (mut lineage, mut finder) = (Lineage::default(), TargetFinder::default());
        let mut divisions = Table::<Node, Option<Span>>::default();
        for &block in &flow.order {
            for (position, &parameter) in graph.blocks[block].parameters.iter().enumerate() {
                let passed = |&from| graph.blocks[from].exit.operands()[position];
                lineage.steps[parameter].inputs = flow.predecessors(block).iter().map(passed).collect();
            }
        }
        for id in graph.nodes_in(flow) {
            let Node { op, operands, .. } = &graph[id];
            lineage.steps[id].inputs.extend(operands);
            if let Some(access) = op.access() {
                let targets = finder.of(graph, flow, operands[place::REGION]).iter().flatten().copied();
                lineage.add_access(graph, id, graph.sites[access.site].span, targets);
            } else if let Op::Check(Defect::DivisionByZero, site) = *op {
                let span = graph.sites[site].span;
                lineage.deciders.entry(span).or_default().push(operands[0]);
                compared(graph, operands[0]).into_iter().for_each(|divisor| divisions[divisor] = Some(span));
            }
        }
        for id in graph.nodes_in(flow) {
            if let Op::Primitive(SignedDiv | UnsignedDiv | SignedRem | UnsignedRem) = graph[id].op {
                lineage.steps[id].span = divisions[graph[id].operands[1]];
            }
        }
        lineage
    }

    fn add_access(&mut self, graph: &Graph, id: NodeId, span: Span, targets: impl Iterator<Item = RegionId>) {
        let Node { op, operands, .. } = &graph[id];
        self.deciders.entry(span).or_default().extend(&operands[..=place::STRAYS]);
        self.stored.entry(span).or_default().extend(&operands[place::LEN..]);
        self.steps[id].span = Some(span);
        for target in targets {
            let space = graph.regions[target].space;
            if !matches!(space, AddressSpace::Private | AddressSpace::Local) {
                continue;
            }
            if !matches!(op, Op::Load(_)) {
                self.writers[target].push(id);
            }
            if !matches!(op, Op::Store(_)) {
                self.steps[id].reads.push(target);
                self.steps[id].reads_local |= space == AddressSpace::Local;
            }
        }
    }

    /// What the addresses and divisors at some places can come from, and perhaps the stored values.
    pub fn ancestry(&self, spans: &[Span], with_values: bool) -> Ancestry {
        let at =
            |span| self.deciders.get(span).into_iter().chain(self.stored.get(span).filter(|_| with_values));
        let mut pending: Vec<_> = spans.iter().flat_map(at).flatten().copied().collect();
        let (mut ancestry, mut seen, mut regions) =
            (Ancestry::default(), FxHashSet::default(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                let step = &self.steps[node];
                ancestry.spans.extend(step.span);
                ancestry.has_local_memory |= step.reads_local;
                pending.extend(&step.inputs);
                let news = step.reads.iter().filter(|&&region| regions.insert(region));
                pending.extend(news.flat_map(|&region| &self.writers[region]));
            }
        }
        ancestry
    }
}

/// The numbers that a truth value is made from.
fn compared(graph: &Graph, condition: NodeId) -> Vec<NodeId> {
    match graph[condition].kind {
        Kind::Bool => {
            graph[condition].operands.iter().flat_map(|&operand| compared(graph, operand)).collect()
        }
        _ => graph.as_constant(condition).is_none().then_some(condition).into_iter().collect(),
    }
}
