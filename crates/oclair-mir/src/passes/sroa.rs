//! Scalar replacement of aggregates: turns a private record or array into variables, if every access to it is
//! in bounds, aligned and at a constant offset.

use std::collections::BTreeSet;

use oclair_ir::{AddressSpace, BinaryOp, Scalar};

use crate::ssa::*;

/// Larger objects would crowd the registers out of the cache for little gain.
const MAX_SLICES: usize = 1024;

/// The slices that a region is cut into, so that each access covers whole ones.
#[derive(Clone, Default)]
struct Slices {
    cuts: Vec<u64>,
    variables: Vec<Option<VariableId>>,
}

/// Says whether it replaced any. If so, SSA form must be constructed again.
pub fn scalarise_aggregates(mir: &mut Mir, cfg: &Cfg) -> bool {
    let mut slices = find_slices(mir, cfg);
    if mir.regions.ids().all(|region| slices[region].is_none()) {
        return false;
    }
    let mut builder = Builder { mir: std::mem::take(mir), block: Mir::PROLOGUE };
    let mut aliases = Aliases::default();
    for &block in &cfg.order[1..] {
        builder.block = block;
        for id in std::mem::take(&mut builder.mir.blocks[block].nodes) {
            let node = builder.mir[id].clone();
            if let Some(region) = declared(&builder.mir, &node)
                && let Some(slices) = &mut slices[region]
            {
                slices.make_uninit(&mut builder, region);
                continue;
            }
            let (access, component) = if let Op::Component(k) = node.op {
                (builder.mir[node.operands[0]].clone(), Some(k))
            } else {
                (node, None)
            };
            let Some((region, offset, Access { size, .. })) =
                constant_address(&builder.mir, &access).filter(|address| slices[address.0].is_some())
            else {
                builder.mir.blocks[block].nodes.push(id);
                continue;
            };
            let slices = slices[region].get_or_insert_default();
            let at = |k: usize| offset + k as u64 * u64::from(size);
            match component {
                Some(k) => aliases.insert(id, slices.read(&mut builder, at(k.into()), size)),
                None => access.operands[access_operand::LEN..]
                    .iter()
                    .enumerate()
                    .for_each(|(k, &value)| slices.write(&mut builder, at(k), size, value)),
            }
        }
    }
    *mir = builder.mir;
    cfg.order.iter().for_each(|&block| mir.replace_operands(block, |operand| aliases.resolve(operand)));
    true
}

fn declared(mir: &Mir, node: &Node) -> Option<RegionId> {
    match (node.op, mir[*node.operands.first()?].op) {
        (Op::Declare, Op::Region(region)) => Some(region),
        _ => None,
    }
}

/// The region and offset of a load or a store, if they are constants and it stays in its subobject.
fn constant_address(mir: &Mir, node: &Node) -> Option<(RegionId, u64, Access)> {
    let (Op::Load(access) | Op::Store(access)) = node.op else { return None };
    let Op::Region(region) = mir[node.operands[access_operand::REGION]].op else { return None };
    let offset = mir.as_constant(node.operands[access_operand::OFFSET])?;
    (mir.as_constant(node.operands[access_operand::LEAVES_SUBOBJECT])? == 0)
        .then_some((region, offset, access))
}

fn find_slices(mir: &Mir, cfg: &Cfg) -> SideTable<Region, Option<Slices>> {
    let mut cuts = SideTable::<Region, BTreeSet<u64>>::default();
    let mut escapes = SideTable::<Region, bool>::default();
    let mut escape = |operands: &[NodeId]| {
        for &operand in operands {
            if let Op::Region(region) = mir[operand].op {
                escapes[region] = true;
            }
        }
    };
    for node in mir.nodes_in(cfg).map(|node| &mir[node]) {
        let is_valid = |&(region, offset, access): &(RegionId, u64, Access)| {
            let Region { space, type_size, .. } = mir.regions[region];
            space == AddressSpace::Private
                && offset.is_multiple_of(access.align.into())
                && offset.saturating_add(access.bytes() as u64) <= type_size
        };
        match constant_address(mir, node).filter(is_valid) {
            Some((region, offset, access)) => {
                cuts[region]
                    .extend((0..=u64::from(access.count)).map(|k| offset + k * u64::from(access.size)));
            }
            None => match declared(mir, node) {
                Some(region) => _ = cuts[region].insert(0),
                None => escape(&node.operands),
            },
        }
    }
    cfg.order.iter().for_each(|&block| escape(mir.blocks[block].terminator.operands()));

    let mut slices = SideTable::default();
    for region in
        mir.regions.ids().filter(|&region| !escapes[region] && (1..=MAX_SLICES).contains(&cuts[region].len()))
    {
        slices[region] = Some(Slices {
            cuts: cuts[region].iter().copied().collect(),
            variables: vec![None; cuts[region].len()],
        });
    }
    slices
}

fn unsigned(bytes: u64) -> Scalar {
    if bytes > 4 { Scalar::ULong } else { Scalar::UInt }
}

impl Slices {
    /// For each slice of the `size` bytes at `offset`: its variable, its distance from `offset`, and its
    /// size.
    fn covered(&mut self, builder: &mut Builder, offset: u64, size: u8) -> Vec<(VariableId, u64, u64)> {
        let [first, end] =
            [offset, offset + u64::from(size)].map(|at| self.cuts.partition_point(|&cut| cut < at));
        let slice = |k: usize| {
            let bytes = self.cuts[k + 1] - self.cuts[k];
            let zero = builder.bits(unsigned(bytes), 0);
            (
                *self.variables[k].get_or_insert_with(|| builder.variable(zero.node)),
                self.cuts[k] - offset,
                bytes,
            )
        };
        (first..end).map(slice).collect()
    }

    fn make_uninit(&mut self, builder: &mut Builder, region: RegionId) {
        let origin = Op::Uninit(builder.mir.regions[region].object);
        for cut in self.cuts.clone().windows(2).filter(|cut| cut[1] - cut[0] <= 8) {
            let bytes = cut[1] - cut[0];
            let uninit = builder.value(origin, unsigned(bytes), &[]);
            let uninit = builder.with_constant(BinaryOp::And, uninit, u64::MAX >> (64 - 8 * bytes));
            self.write(builder, cut[0], bytes as u8, uninit.node);
        }
    }

    fn read(&mut self, builder: &mut Builder, offset: u64, size: u8) -> NodeId {
        let ty = unsigned(size.into());
        let mut whole = builder.bits(ty, 0);
        for (variable, distance, bytes) in self.covered(builder, offset, size) {
            let slice = builder.get(variable, unsigned(bytes));
            let slice = builder.scalar().resize(slice, ty);
            let slice = builder.with_constant(BinaryOp::Shl, slice, 8 * distance);
            whole = builder.scalar().binary(BinaryOp::Or, whole, slice);
        }
        whole.node
    }

    fn write(&mut self, builder: &mut Builder, offset: u64, size: u8, value: NodeId) {
        let whole = TypedValue { node: value, ty: unsigned(size.into()) };
        for (variable, distance, bytes) in self.covered(builder, offset, size) {
            let slice = builder.with_constant(BinaryOp::Shr, whole, 8 * distance);
            let mut slice = builder.scalar().resize(slice, unsigned(bytes));
            if bytes < size.into() {
                slice = builder.with_constant(BinaryOp::And, slice, (1 << (8 * bytes)) - 1);
            }
            builder.set(variable, slice.node);
        }
    }
}
