//! The host's copy of an allocation: its `CL_MEM_USE_HOST_PTR` array, its shared virtual memory, or the target of
//! its maps. Bytes pass between that and the device's copy only when a region is mapped or unmapped.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use oclair_api::Result;
use oclair_api::process::Locked;
use oclair_ir::Access;
use oclair_report::Finding;
use oclair_sim::Buffer;

use super::faults::{self, Fault};
use super::in_flight::{Effect, InFlight};
use super::{HostBytes, with_in_flight};
use crate::interval_index::{IntervalIndex, Key};
use crate::region::{Region, Usage, out_of_memory};
use crate::transfer::Transfer;

static ALL: Locked<IntervalIndex<Weak<HostCopy>>> = Locked::new(IntervalIndex::new());
static HAS_BEEN_ANY: AtomicBool = AtomicBool::new(false);
/// Orders the creations and the uses of copies.
static TICKS: AtomicU64 = AtomicU64::new(1);

/// Up to this size, bytes are compared at each use by a kernel. Comparing more would slow short launches down.
const ALWAYS_COMPARED: usize = 64 << 10;

/// What the host finds behind a map's pointer when that has no defined contents.
const POISON: u8 = 0xa5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    HostPointer,
    SharedVirtualMemory,
    /// The addresses of USM's device memory, which the host must never use.
    DeviceAllocation,
    Map,
}

pub(crate) struct HostCopy {
    origin: Origin,
    bytes: HostBytes,
    /// The memory of `bytes`, unless that is the client's.
    owner: Option<Buffer>,
    device: Buffer,
    /// What `bytes` hold, unless the host has written where it must not.
    expected: Buffer,
    /// The span of all that the host has been given.
    exposed: Locked<Option<Range<usize>>>,
    key: OnceLock<Key>,
    launches: AtomicU64,
    /// When it was created, and when a command last used or changed the device's copy.
    created: u64,
    used: AtomicU64,
    written: AtomicU64,
}

/// Gives the regions of the other maps that are for at least some usage. The host may do as it likes in those for
/// writing. It is called while no map can be delivered.
pub(crate) type OtherMaps<'a> = &'a dyn Fn(Usage) -> Vec<Region>;

impl Drop for HostCopy {
    fn drop(&mut self) {
        self.key.get().map(|&key| ALL.with(|all| all.remove(key)));
    }
}

impl HostCopy {
    /// Fills the `extent` of a new buffer from the client's array.
    pub fn of_array(array: HostBytes, extent: Region, device: &Buffer) -> Result<Arc<Self>> {
        let copy = Self::new(Origin::HostPointer, array, None, device)?;
        array.copy_to(device, extent)?;
        array.copy_to(&copy.expected, extent)?;
        Ok(copy)
    }

    pub fn of_shared(origin: Origin, host: Buffer, device: &Buffer) -> Result<Arc<Self>> {
        Self::new(origin, HostBytes::of(&host), Some(host), device)
    }

    pub fn for_maps(device: &Buffer) -> Result<Arc<Self>> {
        let host = Buffer::shared(device.size(), 0, Access::ReadWrite).map_err(out_of_memory)?;
        Self::new(Origin::Map, HostBytes::of(&host), Some(host), device)
    }

    fn new(origin: Origin, bytes: HostBytes, owner: Option<Buffer>, device: &Buffer) -> Result<Arc<Self>> {
        let copy = Arc::new(Self {
            origin,
            bytes,
            owner,
            device: device.clone(),
            expected: Buffer::shared(device.size(), 0, Access::ReadWrite).map_err(out_of_memory)?,
            exposed: Locked::new((origin != Origin::Map).then(|| 0..device.size())),
            key: OnceLock::new(),
            launches: AtomicU64::new(0),
            created: TICKS.fetch_add(1, Ordering::Relaxed),
            used: AtomicU64::new(0),
            written: AtomicU64::new(0),
        });
        HAS_BEEN_ANY.store(true, Ordering::Relaxed);
        copy.key.get_or_init(|| ALL.with(|all| all.insert(bytes.span(), Arc::downgrade(&copy))));
        Ok(copy)
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    pub fn owner(&self) -> Option<&Buffer> {
        self.owner.as_ref()
    }

    /// The address of its first byte.
    pub fn start(&self) -> usize {
        self.bytes.start()
    }

    /// Runs a map. Unless `fetches`, the contents of the region become undefined.
    pub fn map(self: &Arc<Self>, transfer: &mut Transfer, region: Region, fetches: bool, others: OtherMaps) {
        let (bytes, span) = (self.bytes.part(region), region.span());
        self.exposed.with(|all| {
            *all =
                Some(all.take().map_or(span.clone(), |all| all.start.min(span.start)..all.end.max(span.end)));
        });
        let change = with_in_flight(transfer, |in_flight, transfer| {
            // Under another map, the host's bytes stay what they are.
            let is_new = !others(Usage::Read).iter().any(|other| other.overlaps(region));
            in_flight.make_way(transfer, bytes, |theirs| is_new && !matches!(theirs, Effect::Map { .. }));
            let ranges = region.without(&others(Usage::Write));
            let change = self.take_change(&ranges);
            if !fetches && is_new {
                self.poison(&ranges);
            }
            if transfer.is_asynchronous {
                in_flight.add(transfer, bytes, Effect::Map { copy: self.clone(), ranges, fetches });
            } else if fetches && bytes.is_mapped() {
                self.fetch(&ranges);
            }
            change
        });
        if let Some(offset) = change.filter(|_| fetches || self.origin != Origin::HostPointer) {
            transfer.report(faults::written_without_a_map(self.origin, "the mapped region", offset));
        }
    }

    pub fn unmap(&self, transfer: &mut Transfer, region: Region, usage: Usage, others: OtherMaps) -> Result {
        let bytes = self.bytes.part(region);
        let change = with_in_flight(transfer, |in_flight, transfer| {
            in_flight.complete_maps(bytes);
            let mut change = None;
            match usage {
                Usage::Read => change = self.take_change(&region.without(&others(Usage::Write))),
                Usage::Write if bytes.is_mapped() => {
                    in_flight.read(transfer, bytes, &self.device, region)?;
                    accept(bytes);
                }
                Usage::Write => {
                    in_flight.faults.push(Fault::Changed(transfer.call.clone(), Usage::Read, bytes))
                }
            }
            if self.origin == Origin::Map {
                let lost = region.without(&others(Usage::Read));
                lost.iter().for_each(|range| in_flight.make_way(transfer, self.part(range).0, |_| true));
                self.poison(&lost);
            }
            Result::Ok(change)
        })?;
        change.inspect(|&offset| transfer.report(faults::written_through_a_read_map(offset)));
        Ok(())
    }

    /// The finding if the host has written to a region without a map. `what` names the region.
    pub fn check(&self, region: Region, what: &str, others: OtherMaps) -> Option<Finding> {
        let exposed = self.exposed.with(|exposed| exposed.clone())?;
        let _no_delivery = InFlight::lock();
        let mut ranges = region.without(&others(Usage::Write));
        ranges.iter_mut().for_each(|it| *it = it.start.max(exposed.start)..it.end.min(exposed.end));
        ranges.retain(|range| !range.is_empty());
        self.take_change(&ranges).map(|offset| faults::written_without_a_map(self.origin, what, offset))
    }

    /// Whether to [`check`](Self::check) a region for a launch. A large one is compared ever more rarely: a stray
    /// write stays there to be found by a later launch or map.
    pub fn is_check_due(&self, region: Region) -> bool {
        (self.launches.fetch_add(1, Ordering::Relaxed) + 1).is_power_of_two()
            || region.size() <= ALWAYS_COMPARED
    }

    /// Notes that a command is enqueued to use the device's copy. It is a finding if another buffer over the same
    /// array is in use too, and one of the two is changed.
    pub fn note_use(self: &Arc<Self>, usage: Usage) -> Option<Finding> {
        if self.origin != Origin::HostPointer {
            return None;
        }
        let now = TICKS.fetch_add(1, Ordering::Relaxed);
        self.used.store(now, Ordering::Relaxed);
        if usage == Usage::Write {
            self.written.store(now, Ordering::Relaxed);
        }
        let clashes = |other: &Arc<Self>| {
            let last = if usage == Usage::Write { &other.used } else { &other.written };
            !Arc::ptr_eq(self, other) && last.load(Ordering::Relaxed) > self.created
        };
        let other = overlapping(self.bytes).into_iter().find(clashes)?;
        Some(faults::two_buffers_over_one_array([self.bytes, other.bytes]))
    }

    /// The first offset in some ranges at which the host has written. It will not be found again.
    pub(super) fn take_change(&self, ranges: &[Range<usize>]) -> Option<usize> {
        let span = ranges.first()?.start..ranges.last()?.end;
        if self.origin == Origin::HostPointer && !self.part(&span).0.is_mapped() {
            return Some(span.start);
        }
        let mut parts = ranges.iter().map(|range| self.part(range));
        let offset =
            parts.clone().find_map(|(bytes, region)| bytes.first_difference(&self.expected, region))?;
        _ = parts.try_for_each(|(bytes, region)| bytes.copy_to(&self.expected, region));
        Some(offset)
    }

    /// Spoils ranges that the host must not read. Its own arrays, and SVM, keep their old bytes.
    fn poison(&self, ranges: &[Range<usize>]) {
        for (bytes, _) in ranges.iter().filter(|_| self.origin == Origin::Map).map(|range| self.part(range)) {
            bytes.fill(POISON);
            accept(bytes);
        }
    }

    /// Copies ranges from the device.
    pub(super) fn fetch(&self, ranges: &[Range<usize>]) {
        for (bytes, region) in ranges.iter().map(|range| self.part(range)) {
            _ = bytes.copy_from(&self.device, region);
            accept(bytes);
        }
    }

    fn part(&self, range: &Range<usize>) -> (HostBytes, Region) {
        let region = Region::linear(range.start, range.len());
        (self.bytes.part(region), region)
    }
}

pub(super) fn overlapping(bytes: HostBytes) -> Vec<Arc<HostCopy>> {
    if !HAS_BEEN_ANY.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let mut near: Vec<_> =
        ALL.with(|all| all.overlapping(bytes.span()).filter_map(|it| it.1.upgrade()).collect());
    near.retain(|copy| copy.bytes.overlaps(bytes));
    near
}

/// Takes what some bytes hold as rightly there, since a transfer has used them. Programs stage their transfers in
/// maps of either kind, and may update a buffer from its own array.
pub(super) fn accept(bytes: HostBytes) {
    for copy in overlapping(bytes) {
        let offset = |address: usize| address.saturating_sub(copy.start()).min(copy.expected.size());
        for row in bytes.ranges() {
            let (bytes, region) = copy.part(&(offset(row.start)..offset(row.end)));
            _ = bytes.copy_to(&copy.expected, region);
        }
    }
}
