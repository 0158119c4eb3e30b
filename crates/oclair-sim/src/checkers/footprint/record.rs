//! Records the footprint of a launch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use oclair_ir::{AddressSpace, Module, Span, memory_scope};
use oclair_mir::ssa::Object;
use rustc_hash::FxHashMap;

use super::byte_set::{Bitmap, ByteSet};
use super::work_item_index::WorkItemIndex;
use super::{AtomicScope, BufferAccess, Footprint, KernelSite};
use crate::checkers::access_class::AccessClass;
use crate::diagnostics::Symboliser;
use crate::interpreter::access::{Index, Offsets, Pattern};
use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::lanes::vectorised;
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, SetBits};
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;

/// A source location, its access class and scope, and the address of the buffer that it accesses.
type Key = (Span, AccessClass, AtomicScope, u64);

#[derive(Default)]
pub struct FootprintRecorder(Mutex<BTreeMap<Key, SiteAccesses<ByteSet>>>);

struct SiteAccesses<Bytes> {
    object: Object,
    bytes: Bytes,
    /// Only the accesses that touched new bytes, so that loops over the same data take no memory.
    work_items: WorkItemIndex,
}

impl<Bytes: Default> SiteAccesses<Bytes> {
    fn new(object: Object) -> Self {
        Self { object, bytes: Bytes::default(), work_items: WorkItemIndex::default() }
    }
}

fn outlives_launch(region: &Region<'_>) -> bool {
    region.space == AddressSpace::Global
        || region.space == AddressSpace::Constant && !matches!(region.object, Object::Global(_))
}

/// A scope that is only known at run time is taken to be wide enough.
fn scope(code: &AccessCode) -> AtomicScope {
    let Action::Atomic(atomic) = &code.action else { return AtomicScope::AllDevices };
    match atomic.scope.constant {
        Some(memory_scope::ALL_DEVICES) | None => AtomicScope::AllDevices,
        Some(memory_scope::DEVICE) => AtomicScope::Device,
        Some(_) => AtomicScope::WithinLaunch,
    }
}

impl Observer for FootprintRecorder {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        let code = &run.code.accesses[index];
        let is_recorded = |&number: &u32| outlives_launch(run.regions.get(number.into()));
        !code.is_internal() && code.info.targets.as_ref().is_none_or(|all| all.iter().any(is_recorded))
    }

    fn pack_observer<'a>(&'a self, _: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(PackRecorder { recorder: self, sites: FxHashMap::default(), first_items: Vec::new() }))
    }
}

struct PackRecorder<'a> {
    recorder: &'a FootprintRecorder,
    sites: FxHashMap<Key, SiteAccesses<Bitmap>>,
    /// For each group of the pack: the number of its first work-item, less that one's position in the pack.
    first_items: Vec<u64>,
}

impl PackObserver for PackRecorder<'_> {
    fn start(&mut self, machine: &Machine<'_>) {
        let first_item = |group: usize| {
            let position = (group * machine.code.layout.group_stride) as u64;
            super::number(machine.run.range, machine.group_id(group), 0).wrapping_sub(position)
        };
        self.first_items.clear();
        self.first_items.extend(
            (0..machine.code.layout.groups_per_pack).map(|it| first_item(it.min(machine.groups.count - 1))),
        );
    }

    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let AccessEvent { code, region, .. } = access;
        if code.is_internal() || !outlives_launch(region) {
            return;
        }
        let key =
            (machine.code.sites[code.access.site].span, AccessClass::of(code), scope(code), region.address);
        let site = self.sites.entry(key).or_insert_with(|| SiteAccesses::new(region.object));
        vectorised(
            #[inline(always)]
            || match code.offset.has_wide_lanes() {
                true => site.add::<u64>(machine, access, &self.first_items),
                false => site.add::<u32>(machine, access, &self.first_items),
            },
        )
    }
}

impl SiteAccesses<Bitmap> {
    #[inline(always)]
    fn add<I: Index>(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>, first_items: &[u64]) {
        let offsets = Offsets::<I>::new(&access.code.offset, &machine.registers);
        let (ramp, bytes) = (offsets.ramp(access.code.access.bytes()), access.code.access.bytes() as u32);
        for chunk in access.lanes.chunks() {
            let (groups, mut lanes) = (&machine.code.lane_groups[chunk], access.lanes.0[chunk]);
            let address = |lane| access.region.address + offsets.of_lane(chunk * CHUNK + lane);
            let first = machine.batch * machine.code.layout.lanes + chunk * CHUNK;
            let item = |lane: usize| first_items[groups[lane] as usize].wrapping_add((first + lane) as u64);
            let (lowest, count) = (lanes.trailing_zeros() as usize, lanes.count_ones());
            match offsets.pattern(chunk, ramp.as_ref()) {
                Pattern::Contiguous(_)
                    if lanes.ilog2() + 1 == lowest as u32 + count && groups[0] == groups[CHUNK - 1] =>
                {
                    if self.bytes.insert(address(lowest), (count * bytes).into()) {
                        self.work_items.push_contiguous(address(lowest), bytes, item(lowest), count);
                    }
                    continue;
                }
                Pattern::Uniform(_) => lanes = 1 << lowest,
                _ => {}
            }
            for lane in SetBits(lanes) {
                if self.bytes.insert(address(lane), bytes.into()) {
                    self.work_items.push(address(lane), bytes, item(lane));
                }
            }
        }
    }
}

impl Drop for PackRecorder<'_> {
    fn drop(&mut self) {
        let mut all = self.recorder.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (key, own) in std::mem::take(&mut self.sites) {
            let site = all.entry(key).or_insert_with(|| SiteAccesses::new(own.object));
            site.bytes.merge(own.bytes);
            site.work_items.merge(own.work_items);
        }
    }
}

impl FootprintRecorder {
    pub fn take(&self, symboliser: &Symboliser<'_>, module: &Arc<Module>) -> Footprint {
        let access = |((span, class, scope, base), SiteAccesses { object, bytes, work_items }): (
            Key,
            SiteAccesses<ByteSet>,
        )| {
            let site = KernelSite {
                module: module.clone(),
                span,
                name: symboliser.name(object),
                range: *symboliser.run.range,
                work_items,
            };
            let specialisation = &symboliser.run.code.key.mir;
            let may_be_uninit = match object {
                Object::Parameter(position) => specialisation.may_be_uninit(position),
                Object::Indirect(_) => specialisation.has_uninit_indirect_buffers,
                _ => false,
            };
            let command = symboliser.kernel.name.clone();
            BufferAccess { command, class, scope, base, bytes, may_be_uninit, site: Some(site) }
        };
        let sites = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        sites.into_iter().map(access).collect()
    }
}
