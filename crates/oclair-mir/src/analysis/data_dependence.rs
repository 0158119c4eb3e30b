//! Which places in the source a value depends on, so that a finding that another one caused can be left out.
//!
//! Values are followed through variables and through private and local memory, but not through branches.

use std::collections::VecDeque;

use oclair_ir::{AddressSpace, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PointsTo;
use crate::ssa::Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
use crate::ssa::{Cfg, Defect, Mir, Node, NodeId, Op, RegionId, SideTable, ValueKind, access_operand};

#[derive(Debug, Default)]
pub struct DataDependence {
    /// After the MIR's nodes comes one for each region, whose inputs are the accesses that can write it.
    nodes: SideTable<Node, NodeInfo>,
    len: usize,
    /// For each place, the values that decide whether it is at fault: addresses and divisors.
    fault_operands: FxHashMap<Span, Vec<NodeId>>,
    /// For each place, the values that are stored there, or that a checked calculation takes.
    stored: FxHashMap<Span, Vec<NodeId>>,
}

#[derive(Clone, Debug, Default)]
struct NodeInfo {
    inputs: Vec<NodeId>,
    sources: Vec<Source>,
}

/// Something that a value can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An access or a division.
    Operation(Span),
    /// A calculation whose result is checked.
    Calculation(Span),
    LocalMemory,
}

/// Backward slices, without the values that lead to no source of interest.
pub struct Slices<'a> {
    dependence: &'a DataDependence,
    is_kept: SideTable<Node, bool>,
}

impl DataDependence {
    pub fn of(mir: &Mir, cfg: &Cfg) -> DataDependence {
        let mut dependence = DataDependence { len: mir.nodes.len() + mir.regions.len(), ..Self::default() };
        let mut points_to = PointsTo::default();
        let mut divisions = SideTable::<Node, Option<Span>>::default();
        for &block in &cfg.order {
            for (position, &parameter) in mir.blocks[block].parameters.iter().enumerate() {
                let passed = |&from| mir.blocks[from].terminator.operands()[position];
                dependence.nodes[parameter].inputs = cfg.predecessors(block).iter().map(passed).collect();
            }
        }
        for id in mir.nodes_in(cfg) {
            let Node { op, operands, .. } = &mir[id];
            dependence.nodes[id].inputs.extend(operands);
            if let Some(access) = op.access() {
                let targets =
                    points_to.of(mir, cfg, operands[access_operand::REGION]).iter().flatten().copied();
                dependence.add_access(mir, id, mir.sites[access.site].span, targets);
            } else if let Op::Check(Defect::Misuse(..), site) = *op {
                dependence.fault_operands.entry(mir.sites[site].span).or_default().push(operands[0]);
            } else if let Op::Check(Defect::DivisionByZero, site) = *op {
                let span = mir.sites[site].span;
                dependence.fault_operands.entry(span).or_default().push(operands[0]);
                compared(mir, operands[0]).into_iter().for_each(|divisor| divisions[divisor] = Some(span));
            } else if let Op::Check(Defect::Overflow(..) | Defect::NotFinite(..), site) = *op {
                let span = mir.sites[site].span;
                dependence.stored.entry(span).or_default().extend(&operands[2..]);
                if !mir[operands[1]].op.is_leaf() {
                    dependence.nodes[operands[1]].sources.push(Source::Calculation(span));
                }
            }
        }
        for id in mir.nodes_in(cfg) {
            if let Op::Primitive(SignedDiv | UnsignedDiv | SignedRem | UnsignedRem) = mir[id].op {
                dependence.nodes[id].sources.extend(divisions[mir[id].operands[1]].map(Source::Operation));
            }
        }
        dependence
    }

    fn add_access(&mut self, mir: &Mir, id: NodeId, span: Span, targets: impl Iterator<Item = RegionId>) {
        let Node { op, operands, .. } = &mir[id];
        self.fault_operands.entry(span).or_default().extend(&operands[..=access_operand::LEAVES_SUBOBJECT]);
        self.stored.entry(span).or_default().extend(&operands[access_operand::LEN..]);
        self.nodes[id].sources.push(Source::Operation(span));
        for target in targets {
            let space = mir.regions[target].space;
            if !matches!(space, AddressSpace::Private | AddressSpace::Local) {
                continue;
            }
            let region = NodeId::new(mir.nodes.len() + target.index());
            if !matches!(op, Op::Load(_)) {
                self.nodes[region].inputs.push(id);
            }
            if !matches!(op, Op::Store(_)) {
                self.nodes[id].inputs.push(region);
                self.nodes[id].sources.extend((space == AddressSpace::Local).then_some(Source::LocalMemory));
            }
        }
    }

    pub fn slices(&self, is_of_interest: impl Fn(Source) -> bool) -> Slices<'_> {
        let (mut users, mut pending) = (SideTable::<Node, Vec<NodeId>>::default(), Vec::new());
        for node in (0..self.len).map(NodeId::new) {
            self.nodes[node].inputs.iter().for_each(|&input| users[input].push(node));
            pending.extend(self.nodes[node].sources.iter().any(|&it| is_of_interest(it)).then_some(node));
        }
        let mut is_kept = SideTable::default();
        while let Some(node) = pending.pop() {
            is_kept[node] = true;
            pending.append(&mut users[node]);
        }
        Slices { dependence: self, is_kept }
    }
}

impl Slices<'_> {
    /// What the addresses and divisors at some places depend on, nearest first; with `with_values`, the stored
    /// values too.
    pub fn sources(&self, spans: &[Span], with_values: bool) -> impl Iterator<Item = Source> {
        let DataDependence { nodes, fault_operands, stored, .. } = self.dependence;
        let at = |span| fault_operands.get(span).into_iter().chain(stored.get(span).filter(|_| with_values));
        let mut pending: VecDeque<_> = spans.iter().flat_map(at).flatten().copied().collect();
        let mut seen = FxHashSet::default();
        let visited = std::iter::from_fn(move || {
            let node =
                std::iter::from_fn(|| pending.pop_front()).find(|&it| self.is_kept[it] && seen.insert(it))?;
            pending.extend(&nodes[node].inputs);
            Some(&nodes[node].sources)
        });
        visited.flatten().copied()
    }
}

/// The numbers that a condition compares.
fn compared(mir: &Mir, condition: NodeId) -> Vec<NodeId> {
    match mir[condition].kind {
        ValueKind::Bool => {
            mir[condition].operands.iter().flat_map(|&operand| compared(mir, operand)).collect()
        }
        _ => mir.as_constant(condition).is_none().then_some(condition).into_iter().collect(),
    }
}
