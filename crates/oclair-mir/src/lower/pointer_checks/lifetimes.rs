//! Dangling pointers.
//!
//! With every call inlined, the place of an access tells which variables exist, however control got there.
//! That leaves a block that is entered again. There, pointers to its variables are redirected to twin
//! regions, which share their memory but never exist.

use std::ops::Range;

use oclair_ir as ir;

use super::Pointees;
use crate::lower::Lowerer;
use crate::lower::inline::Frame;
use crate::lower::variable::Storage;
use crate::ssa::*;

/// Some instructions of one inlined call, with all that they call.
#[derive(Clone)]
struct Extent {
    caller: Option<SiteId>,
    instructions: Range<usize>,
}

/// A place where a variable becomes a new object.
struct Entry {
    region: RegionId,
    block: BlockId,
    position: usize,
}

#[derive(Default)]
pub struct Lifetimes {
    /// For each site, the instruction of its function that it belongs to.
    instructions: Vec<ir::Value>,
    /// Where each region exists, if that is not everywhere.
    regions: SideTable<Region, Option<Extent>>,
    entries: Vec<Entry>,
    /// The region's number in each pointer variable that lives in registers.
    pointers: Vec<(VariableId, Extent)>,
    can_any_end: bool,
}

impl Lifetimes {
    /// Attributes the sites that are new to an instruction.
    pub fn note_sites(&mut self, mir: &Mir, instruction: ir::Value) {
        self.instructions.resize(mir.sites.len(), instruction);
    }

    /// Takes a variable that has just been given its storage.
    pub fn note_variable(&mut self, types: &ir::Types, frame: &Frame<'_>, id: ir::VariableId) {
        let ir::Variable { lifetime, ty, name, .. } = &frame.function.variables[id];
        let instructions = lifetime
            .as_ref()
            .map_or(0..usize::MAX, |it| it.instructions.start.index()..it.instructions.end.index());
        let extent = Extent { caller: frame.call.caller, instructions };
        match &frame.storage[id] {
            Storage::Memory(region) if lifetime.is_some() || extent.caller.is_some() => {
                self.regions[*region] = Some(extent);
                self.can_any_end = true;
            }
            Storage::Registers(components)
                if !name.is_empty() && matches!(types[*ty], ir::Type::Pointer { .. }) =>
            {
                self.pointers.push((components[0], extent));
            }
            _ => {}
        }
    }

    pub(super) fn can_any_end(&self) -> bool {
        self.can_any_end
    }

    pub(super) fn instruction_at(&self, site: SiteId) -> Option<ir::Value> {
        self.instructions.get(site.index()).copied()
    }

    /// Whether `inner` lies in `outer`.
    fn encloses(&self, mir: &Mir, outer: &Extent, inner: &Extent) -> bool {
        if inner.caller == outer.caller {
            return outer.instructions.start <= inner.instructions.start
                && inner.instructions.end <= outer.instructions.end;
        }
        inner.caller.is_some_and(|site| self.contains(mir, outer, site))
    }

    fn contains(&self, mir: &Mir, extent: &Extent, site: SiteId) -> bool {
        std::iter::successors(Some(site), |&site| mir.sites[site].caller)
            .find(|&site| mir.sites[site].caller == extent.caller)
            .and_then(|site| self.instruction_at(site))
            .is_some_and(|instruction| extent.instructions.contains(&instruction.index()))
    }
}

impl Lowerer<'_> {
    /// Notes the variables that become new objects at a position in a block of the IR.
    pub(in crate::lower) fn note_entries(
        &mut self,
        frame: &mut Frame<'_>,
        block: ir::BlockId,
        position: usize,
    ) {
        let info = frame.info.clone();
        for &(_, variable) in info.entries[block].iter().filter(|entry| entry.0 == position) {
            let is_kernels_own =
                frame.call.caller.is_none() && frame.function.variables[variable].lifetime.is_none();
            if !is_kernels_own && let Storage::Memory(region) = self.storage(frame, variable) {
                let block = self.builder.block;
                let position = self.builder.mir.blocks[block].nodes.len();
                self.lifetimes.entries.push(Entry { region, block, position });
            }
        }
    }

    /// Where a variable becomes a new object, redirects the pointer variables that still lead to the old one.
    pub(super) fn expire_pointers(&mut self, pointees: &mut Pointees) {
        let (lifetimes, mir) = (&self.lifetimes, &self.builder.mir);
        let mut outliving = SideTable::<Region, Vec<VariableId>>::default();
        for (pointer, extent) in &lifetimes.pointers {
            for &region in pointees.of_variable(*pointer) {
                if lifetimes.regions[region].as_ref().is_some_and(|own| !lifetimes.encloses(mir, own, extent))
                {
                    outliving[region].push(*pointer);
                }
            }
        }
        // Backwards, so that what is inserted moves no position that is still to come.
        for Entry { region, block, position } in std::mem::take(&mut self.lifetimes.entries).into_iter().rev()
        {
            if outliving[region].is_empty() {
                continue;
            }
            let mir = &mut self.builder.mir;
            let twin = mir.regions.push(mir.regions[region]);
            self.lifetimes.regions[twin] = Some(Extent { caller: None, instructions: 0..0 });
            let expired = mir.leaf(Op::Region(twin), ValueKind::Bits32);
            let rest = mir.blocks[block].nodes.split_off(position);
            self.builder.block = block;
            for &pointer in &outliving[region] {
                let old = self.builder.node(Op::Get(pointer), ValueKind::Bits32, &[]);
                let operands = [self.is_region(old, region), expired, old];
                let new = self.builder.node(Op::Primitive(Primitive::Select), ValueKind::Bits32, &operands);
                self.builder.set(pointer, new);
                pointees.add(pointer, twin);
            }
            self.builder.mir.blocks[block].nodes.extend(rest);
        }
    }

    /// Checks that an access does not reach `target`, if that does not exist there.
    pub(super) fn check_lifetime(&mut self, number: NodeId, target: RegionId, site: SiteId, writes: bool) {
        let (lifetimes, mir) = (&self.lifetimes, &self.builder.mir);
        if lifetimes.regions[target].as_ref().is_some_and(|extent| !lifetimes.contains(mir, extent, site)) {
            let defect = Defect::Dangling { object: mir.regions[target].object, writes };
            let reaches = self.is_region(number, target);
            self.builder.node(Op::Check(defect, site), ValueKind::Void, &[reaches]);
        }
    }
}
