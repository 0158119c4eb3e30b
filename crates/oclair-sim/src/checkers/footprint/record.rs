//! Records the footprint of a launch.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use oclair_ir::{AddressSpace, Module, Span, memory_scope};
use oclair_mir::ssa::Object;

use super::byte_set::ByteSet;
use super::work_item_index::WorkItemIndex;
use super::{AtomicScope, BufferAccess, Footprint, KernelSite};
use crate::checkers::access_class::AccessClass;
use crate::diagnostics::Symboliser;
use crate::interpreter::access::{Index, Offsets, Pattern};
use crate::interpreter::code::{AccessCode, Action};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, SetBits};
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;

/// A source location, its access class and scope, and the address of the buffer that it accesses.
type Key = (Span, AccessClass, AtomicScope, u64);

#[derive(Default)]
pub struct FootprintRecorder(Mutex<BTreeMap<Key, SiteAccesses>>);

struct SiteAccesses {
    object: Object,
    bytes: ByteSet,
    /// Only the accesses that touched new bytes, so that loops over the same data take no memory.
    work_items: WorkItemIndex,
}

impl SiteAccesses {
    fn new(object: Object) -> Self {
        Self { object, bytes: ByteSet::default(), work_items: WorkItemIndex::default() }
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
        Some(Box::new(PackRecorder { recorder: self, sites: BTreeMap::new() }))
    }
}

struct PackRecorder<'a> {
    recorder: &'a FootprintRecorder,
    sites: BTreeMap<Key, SiteAccesses>,
}

impl PackObserver for PackRecorder<'_> {
    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let AccessEvent { code, region, .. } = access;
        if code.is_internal() || !outlives_launch(region) {
            return;
        }
        let key =
            (machine.code.sites[code.access.site].span, AccessClass::of(code), scope(code), region.address);
        let site = self.sites.entry(key).or_insert_with(|| SiteAccesses::new(region.object));
        match code.offset.has_wide_lanes() {
            true => site.add::<u64>(machine, access),
            false => site.add::<u32>(machine, access),
        }
    }
}

impl SiteAccesses {
    fn add<I: Index>(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let offsets = Offsets::<I>::new(&access.code.offset, &machine.registers);
        let (ramp, bytes) = (offsets.ramp(access.code.access.bytes()), access.code.access.bytes() as u64);
        for chunk in access.lanes.chunks() {
            let address = |lane| access.region.address + offsets.of_lane(chunk * CHUNK + lane);
            let lanes = access.lanes.0[chunk];
            let mut adds = |lane, count: u64| self.bytes.insert(address(lane)..address(lane) + count * bytes);
            let new = match offsets.pattern(chunk, ramp.as_ref()) {
                Pattern::Contiguous(_) if lanes == u16::MAX => lanes * u16::from(adds(0, CHUNK as u64)),
                Pattern::Uniform(_) => {
                    SetBits(lanes).take(1).map(|lane| u16::from(adds(lane, 1)) << lane).sum()
                }
                _ => SetBits(lanes).map(|lane| u16::from(adds(lane, 1)) << lane).sum(),
            };
            for lane in SetBits(new) {
                let (group, item) = machine.code.layout.locate(machine.batch, chunk * CHUNK + lane);
                let number = super::number(machine.run.range, machine.group_id(group), item);
                self.work_items.push(address(lane), bytes as u32, number);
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
            SiteAccesses,
        )| {
            let site = KernelSite {
                module: module.clone(),
                span,
                name: symboliser.name(object),
                range: *symboliser.run.range,
                work_items,
            };
            let may_be_uninit = matches!(object, Object::Parameter(position) if symboliser.run.code.key.mir.may_be_uninit(position));
            let command = symboliser.kernel.name.clone();
            BufferAccess { command, class, scope, base, bytes, may_be_uninit, site: Some(site) }
        };
        let sites = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        sites.into_iter().map(access).collect()
    }
}
