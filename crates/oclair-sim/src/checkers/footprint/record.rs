//! Records the footprint of a launch.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use oclair_ir::{AddressSpace, Span};
use oclair_mir::ssa::{AccessKind, Object};

use super::bytes::ByteSet;
use super::trails::Trails;
use super::{Footprint, Place, Touch};
use crate::checkers::races::Class;
use crate::diagnostics::Describer;
use crate::interpreter::access::{Index, Offsets, Pattern};
use crate::interpreter::machine::Machine;
use crate::interpreter::mask::{CHUNK, SetBits};
use crate::interpreter::observe::{AccessEvent, Observer, PackObserver};
use crate::interpreter::region::Region;
use crate::interpreter::run::Run;

/// A place in the source, what it does, and the address of the buffer that it does that to.
type Key = (Span, Class, u64);

#[derive(Default)]
pub struct Recorder(Mutex<BTreeMap<Key, Marks>>);

struct Marks {
    object: Object,
    bytes: ByteSet,
    /// Only the accesses that added to the bytes, so that loops over the same data take no room.
    trails: Trails,
}

impl Marks {
    fn new(object: Object) -> Self {
        Self { object, bytes: ByteSet::default(), trails: Trails::default() }
    }
}

fn outlives_launch(region: &Region<'_>) -> bool {
    region.space == AddressSpace::Global
        || region.space == AddressSpace::Constant && !matches!(region.object, Object::Global(_))
}

impl Observer for Recorder {
    fn wants_access(&self, run: &Run<'_>, index: usize) -> bool {
        let code = &run.code.accesses[index];
        let is_kept = |&number: &u32| outlives_launch(run.regions.get(number.into()));
        code.access.kind != AccessKind::Shadow
            && code.info.targets.as_ref().is_none_or(|all| all.iter().any(is_kept))
    }

    fn pack_observer<'a>(&'a self, _: &'a Run<'a>) -> Option<Box<dyn PackObserver + 'a>> {
        Some(Box::new(Notebook { recorder: self, marks: BTreeMap::new() }))
    }
}

struct Notebook<'a> {
    recorder: &'a Recorder,
    marks: BTreeMap<Key, Marks>,
}

impl PackObserver for Notebook<'_> {
    fn access(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let AccessEvent { code, region, .. } = access;
        if code.access.kind == AccessKind::Shadow || !outlives_launch(region) {
            return;
        }
        let key = (machine.code.sites[code.access.site].span, Class::of(code), region.address);
        let marks = self.marks.entry(key).or_insert_with(|| Marks::new(region.object));
        match code.offset.has_wide_lanes() {
            true => marks.add::<u64>(machine, access),
            false => marks.add::<u32>(machine, access),
        }
    }
}

impl Marks {
    fn add<I: Index>(&mut self, machine: &Machine<'_>, access: &AccessEvent<'_>) {
        let offsets = Offsets::<I>::new(&access.code.offset, &machine.registers);
        let (ramp, bytes) = (offsets.ramp(access.code.access.bytes()), access.code.access.bytes() as u64);
        for chunk in access.lanes.chunks() {
            let address = |lane| access.region.address + offsets.of_lane(chunk * CHUNK + lane);
            let lanes = access.lanes.0[chunk];
            let mut adds = |lane, count: u64| self.bytes.insert(address(lane)..address(lane) + count * bytes);
            let new = match offsets.pattern(chunk, ramp.as_ref()) {
                Pattern::Run(_) if lanes == u16::MAX => lanes * u16::from(adds(0, CHUNK as u64)),
                Pattern::Same(_) => SetBits(lanes).take(1).map(|lane| u16::from(adds(lane, 1)) << lane).sum(),
                _ => SetBits(lanes).map(|lane| u16::from(adds(lane, 1)) << lane).sum(),
            };
            for lane in SetBits(new) {
                let (group, item) = machine.code.layout.locate(machine.batch, chunk * CHUNK + lane);
                let number = super::number(machine.run.range, machine.group_id(group), item);
                self.trails.push(address(lane), bytes as u32, number);
            }
        }
    }
}

impl Drop for Notebook<'_> {
    fn drop(&mut self) {
        let mut all = self.recorder.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (key, own) in std::mem::take(&mut self.marks) {
            let marks = all.entry(key).or_insert_with(|| Marks::new(own.object));
            marks.bytes.absorb(own.bytes);
            marks.trails.absorb(own.trails);
        }
    }
}

impl Recorder {
    pub fn take(&self, describer: &Describer<'_>) -> Footprint {
        let touch = |((span, class, base), Marks { object, bytes, trails }): (Key, Marks)| {
            let place = Place {
                location: oclair_report::Location::new(&describer.module.sources, span, ""),
                name: describer.name(object),
                range: *describer.run.range,
                trails,
            };
            let may_be_uninit = matches!(object, Object::Parameter(position) if describer.run.code.key.mir.may_be_uninit(position));
            Touch { class, base, bytes, may_be_uninit, place: Some(place) }
        };
        let marks = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        Footprint { command: describer.kernel.name.clone(), touches: marks.into_iter().map(touch).collect() }
    }
}
