//! Which places in the source a value depends on, so that a finding that another one caused can be left out.
//!
//! Values are followed through variables and through private and local memory, but not through branches.

use oclair_ir::{AddressSpace, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::PointsTo;
use crate::ssa::Primitive::{SignedDiv, SignedRem, UnsignedDiv, UnsignedRem};
use crate::ssa::{
    Cfg, Defect, Mir, Node, NodeId, Op, Region, RegionId, SideTable, ValueKind, access_operand,
};

#[derive(Debug, Default)]
pub struct DataDependence {
    nodes: SideTable<Node, NodeInfo>,
    /// The stores and atomics that can write each private or local region.
    writers: SideTable<Region, Vec<NodeId>>,
    /// For each place, the values that decide whether it is at fault: addresses and divisors.
    fault_operands: FxHashMap<Span, Vec<NodeId>>,
    /// For each place, the values that are stored there, or that a checked calculation takes.
    stored: FxHashMap<Span, Vec<NodeId>>,
}

#[derive(Clone, Debug, Default)]
struct NodeInfo {
    inputs: Vec<NodeId>,
    /// The place of an access or a division.
    span: Option<Span>,
    /// The places of the checked calculations that give it.
    calculated_at: Vec<Span>,
    /// The private and local regions that it can read.
    reads: Vec<RegionId>,
    reads_local: bool,
}

/// The backward slice of an address or a divisor.
#[derive(Default)]
pub struct Dependences {
    pub spans: FxHashSet<Span>,
    /// The places of the checked calculations in it.
    pub calculations: FxHashSet<Span>,
    pub has_local_memory: bool,
}

impl DataDependence {
    pub fn of(mir: &Mir, cfg: &Cfg) -> DataDependence {
        let (mut dependence, mut points_to) = (DataDependence::default(), PointsTo::default());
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
                    dependence.nodes[operands[1]].calculated_at.push(span);
                }
            }
        }
        for id in mir.nodes_in(cfg) {
            if let Op::Primitive(SignedDiv | UnsignedDiv | SignedRem | UnsignedRem) = mir[id].op {
                dependence.nodes[id].span = divisions[mir[id].operands[1]];
            }
        }
        dependence
    }

    fn add_access(&mut self, mir: &Mir, id: NodeId, span: Span, targets: impl Iterator<Item = RegionId>) {
        let Node { op, operands, .. } = &mir[id];
        self.fault_operands.entry(span).or_default().extend(&operands[..=access_operand::LEAVES_SUBOBJECT]);
        self.stored.entry(span).or_default().extend(&operands[access_operand::LEN..]);
        self.nodes[id].span = Some(span);
        for target in targets {
            let space = mir.regions[target].space;
            if !matches!(space, AddressSpace::Private | AddressSpace::Local) {
                continue;
            }
            if !matches!(op, Op::Load(_)) {
                self.writers[target].push(id);
            }
            if !matches!(op, Op::Store(_)) {
                self.nodes[id].reads.push(target);
                self.nodes[id].reads_local |= space == AddressSpace::Local;
            }
        }
    }

    /// What the addresses and divisors at some places depend on; with `with_values`, the stored values too.
    pub fn dependences(&self, spans: &[Span], with_values: bool) -> Dependences {
        let at = |span| {
            self.fault_operands.get(span).into_iter().chain(self.stored.get(span).filter(|_| with_values))
        };
        let mut pending: Vec<_> = spans.iter().flat_map(at).flatten().copied().collect();
        let (mut dependences, mut seen, mut regions) =
            (Dependences::default(), FxHashSet::default(), FxHashSet::default());
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                let info = &self.nodes[node];
                dependences.spans.extend(info.span);
                dependences.calculations.extend(&info.calculated_at);
                dependences.has_local_memory |= info.reads_local;
                pending.extend(&info.inputs);
                let unseen = info.reads.iter().filter(|&&region| regions.insert(region));
                pending.extend(unseen.flat_map(|&region| &self.writers[region]));
            }
        }
        dependences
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
