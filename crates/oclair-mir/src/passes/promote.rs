//! Moves private records and arrays into variables, where every access to them is sound and at a known place.

use std::collections::BTreeSet;

use oclair_ir::{self as ir, AddressSpace, BinaryOp, Scalar};

use crate::ssa::*;

/// Larger objects would crowd the registers out of the cache for little gain.
const MAX_CELLS: usize = 1024;

/// The stretches that a region is cut into, so that each access covers whole ones.
#[derive(Clone, Default)]
struct Cells {
    cuts: Vec<u64>,
    variables: Vec<Option<VariableId>>,
}

/// Says whether it moved any. If so, the MIR must be put in SSA form again.
pub fn promote(mir: &mut Mir, cfg: &Cfg, module: &ir::Module) -> bool {
    let mut cells = find_cells(mir, cfg, module);
    if mir.regions.ids().all(|region| cells[region].is_none()) {
        return false;
    }
    let mut build = Builder { mir: std::mem::replace(mir, Mir::new()), block: Mir::PROLOGUE };
    let mut aliases = Aliases::default();
    for &block in &cfg.order[1..] {
        build.block = block;
        for id in std::mem::take(&mut build.mir.blocks[block].nodes) {
            let node = build.mir[id].clone();
            if let Some(region) = declared(&build.mir, &node)
                && let Some(cells) = &mut cells[region]
            {
                cells.unset(&mut build, region);
                continue;
            }
            let (access, part) = if let Op::Component(k) = node.op {
                (build.mir[node.operands[0]].clone(), Some(k))
            } else {
                (node, None)
            };
            let Some((region, offset, Access { size, .. })) =
                known_place(&build.mir, &access).filter(|place| cells[place.0].is_some())
            else {
                build.mir.blocks[block].nodes.push(id);
                continue;
            };
            let cells = cells[region].get_or_insert_default();
            let at = |k: usize| offset + k as u64 * u64::from(size);
            match part {
                Some(k) => aliases.insert(id, cells.read(&mut build, at(k.into()), size)),
                None => access.operands[access_operand::LEN..]
                    .iter()
                    .enumerate()
                    .for_each(|(k, &value)| cells.write(&mut build, at(k), size, value)),
            }
        }
    }
    *mir = build.mir;
    cfg.order.iter().for_each(|&block| mir.replace_operands(block, |operand| aliases.resolve(operand)));
    true
}

fn declared(mir: &Mir, node: &Node) -> Option<RegionId> {
    match (node.op, mir[*node.operands.first()?].op) {
        (Op::Declare, Op::Region(region)) => Some(region),
        _ => None,
    }
}

/// The region and offset of a load or a store, if they are constants and its pointer does not stray.
fn known_place(mir: &Mir, node: &Node) -> Option<(RegionId, u64, Access)> {
    let (Op::Load(access) | Op::Store(access)) = node.op else { return None };
    let Op::Region(region) = mir[node.operands[access_operand::REGION]].op else { return None };
    let offset = mir.as_constant(node.operands[access_operand::OFFSET])?;
    (mir.as_constant(node.operands[access_operand::LEAVES_SUBOBJECT])? == 0)
        .then_some((region, offset, access))
}

fn find_cells(mir: &Mir, cfg: &Cfg, module: &ir::Module) -> SideTable<Region, Option<Cells>> {
    let mut cuts = SideTable::<Region, BTreeSet<u64>>::default();
    let mut stays = SideTable::<Region, bool>::default();
    let mut pin = |operands: &[NodeId]| {
        for &operand in operands {
            if let Op::Region(region) = mir[operand].op {
                stays[region] = true;
            }
        }
    };
    for node in mir.nodes_in(cfg).map(|node| &mir[node]) {
        let is_sound = |&(region, offset, access): &(RegionId, u64, Access)| {
            let Region { space, ty, .. } = mir.regions[region];
            let size = ty.map_or(0, |ty| module.types.layout(ty).size);
            space == AddressSpace::Private
                && offset.is_multiple_of(access.align.into())
                && offset.saturating_add(access.bytes() as u64) <= size
        };
        match known_place(mir, node).filter(is_sound) {
            Some((region, offset, access)) => {
                cuts[region]
                    .extend((0..=u64::from(access.count)).map(|k| offset + k * u64::from(access.size)));
            }
            None => match declared(mir, node) {
                Some(region) => _ = cuts[region].insert(0),
                None => pin(&node.operands),
            },
        }
    }
    cfg.order.iter().for_each(|&block| pin(mir.blocks[block].terminator.operands()));

    let mut cells = SideTable::default();
    for region in
        mir.regions.ids().filter(|&region| !stays[region] && (1..=MAX_CELLS).contains(&cuts[region].len()))
    {
        cells[region] = Some(Cells {
            cuts: cuts[region].iter().copied().collect(),
            variables: vec![None; cuts[region].len()],
        });
    }
    cells
}

fn unsigned(bytes: u64) -> Scalar {
    if bytes > 4 { Scalar::ULong } else { Scalar::UInt }
}

impl Cells {
    /// For each cell of the `size` bytes at `offset`: its variable, its distance from `offset`, and its size.
    fn covered(&mut self, build: &mut Builder, offset: u64, size: u8) -> Vec<(VariableId, u64, u64)> {
        let [first, end] =
            [offset, offset + u64::from(size)].map(|at| self.cuts.partition_point(|&cut| cut < at));
        let cell = |k: usize| {
            let bytes = self.cuts[k + 1] - self.cuts[k];
            let zero = build.bits(unsigned(bytes), 0);
            (
                *self.variables[k].get_or_insert_with(|| build.variable(zero.node)),
                self.cuts[k] - offset,
                bytes,
            )
        };
        (first..end).map(cell).collect()
    }

    fn unset(&mut self, build: &mut Builder, region: RegionId) {
        let origin = Op::Uninit(build.mir.regions[region].object);
        for cut in self.cuts.clone().windows(2).filter(|cut| cut[1] - cut[0] <= 8) {
            let bytes = cut[1] - cut[0];
            let unset = build.number(origin, unsigned(bytes), &[]);
            let unset = build.with_constant(BinaryOp::And, unset, u64::MAX >> (64 - 8 * bytes));
            self.write(build, cut[0], bytes as u8, unset.node);
        }
    }

    fn read(&mut self, build: &mut Builder, offset: u64, size: u8) -> NodeId {
        let ty = unsigned(size.into());
        let mut whole = build.bits(ty, 0);
        for (variable, distance, bytes) in self.covered(build, offset, size) {
            let cell = build.get(variable, unsigned(bytes));
            let cell = build.emit().resize(cell, ty);
            let cell = build.with_constant(BinaryOp::Shl, cell, 8 * distance);
            whole = build.emit().binary(BinaryOp::Or, whole, cell);
        }
        whole.node
    }

    fn write(&mut self, build: &mut Builder, offset: u64, size: u8, value: NodeId) {
        let whole = TypedValue { node: value, ty: unsigned(size.into()) };
        for (variable, distance, bytes) in self.covered(build, offset, size) {
            let cell = build.with_constant(BinaryOp::Shr, whole, 8 * distance);
            let mut cell = build.emit().resize(cell, unsigned(bytes));
            if bytes < size.into() {
                cell = build.with_constant(BinaryOp::And, cell, (1 << (8 * bytes)) - 1);
            }
            build.set(variable, cell.node);
        }
    }
}
