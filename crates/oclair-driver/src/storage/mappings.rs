//! The maps of an allocation, and the check that no command uses bytes while the host has them. Regions are
//! counted from the start of the allocation.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::{RawHandle, Result, ensure};
use oclair_report::{Finding, Kind};
use opencl_sys::*;

use super::Storage;
use crate::region::{Region, Usage, out_of_range};
use crate::transfer::Transfer;

pub(crate) struct Mapping {
    /// The object that it was made through, or null for shared virtual memory.
    owner: RawHandle,
    pub region: Region,
    pub usage: Usage,
    /// Whether the host gets the device's bytes.
    fetches: bool,
    /// Whether the map command has run.
    is_active: AtomicBool,
    /// Whether an unmap has been enqueued.
    is_closing: AtomicBool,
    /// Whether that has started.
    is_unmapping: AtomicBool,
}

impl Mapping {
    pub fn new(owner: RawHandle, region: Region, flags: cl_map_flags) -> Result<Arc<Self>> {
        let fetches = flags != CL_MAP_WRITE_INVALIDATE_REGION;
        let known = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || !fetches;
        ensure!(known, CL_INVALID_VALUE, "{flags:#x} are not map flags that go together");
        let usage = if flags == CL_MAP_READ { Usage::Read } else { Usage::Write };
        Ok(Arc::new(Self {
            owner,
            region,
            usage,
            fetches,
            is_active: false.into(),
            is_closing: false.into(),
            is_unmapping: false.into(),
        }))
    }

    fn is_open_through(&self, owner: RawHandle) -> bool {
        self.owner == owner && !self.is_closing.load(Ordering::Relaxed)
    }

    fn finding(&self, what_happens: &str) -> Finding {
        let mut finding =
            Finding::new(Kind::ApiMisuse, format!("{what_happens} while it is mapped for {}", self.usage));
        finding.notes.push(format!("bytes {:?} of the buffer are mapped", self.region.span()));
        let unmap = if self.owner.is_null() { "clEnqueueSVMUnmap" } else { "clEnqueueUnmapMemObject" };
        finding.help = Some(format!("call `{unmap}` first, and order this command after it"));
        finding
    }
}

impl Storage {
    pub fn add_mapping(&self, mapping: Arc<Mapping>) {
        self.mappings.with(|all| all.push(mapping));
    }

    pub fn remove_mapping(&self, mapping: &Arc<Mapping>) {
        self.mappings.with(|all| all.retain(|other| !Arc::ptr_eq(other, mapping)));
    }

    /// Finds the map that starts at one of the host's addresses, for an unmap.
    pub fn close_mapping(&self, owner: RawHandle, address: usize) -> Option<Arc<Mapping>> {
        let start = address.wrapping_sub(self.host_address());
        self.mappings.with(|all| {
            let open = all.iter().filter(|it| it.is_open_through(owner) && it.region.span().start == start);
            // One that has not run may wait for this unmap, or have failed.
            let mapping = open.min_by_key(|it| !it.is_active.load(Ordering::Relaxed))?;
            mapping.is_closing.store(true, Ordering::Relaxed);
            Some(mapping.clone())
        })
    }

    pub fn map_count(&self, owner: RawHandle) -> usize {
        self.mappings.with(|all| all.iter().filter(|mapping| mapping.is_open_through(owner)).count())
    }

    pub fn forget_mappings(&self, owner: RawHandle) {
        let open: Vec<_> = self.mappings.with(|all| all.extract_if(.., |it| it.owner == owner).collect());
        // What the host wrote there was allowed, although it is lost now.
        for mapping in open.iter().filter(|it| it.usage == Usage::Write) {
            self.check_host_writes(mapping.region, "");
        }
    }

    /// The maps in force that pass a test.
    fn active(&self, is_wanted: impl Fn(&Mapping) -> bool) -> Vec<Arc<Mapping>> {
        let is_wanted = |it: &&Arc<Mapping>| it.is_active.load(Ordering::Relaxed) && is_wanted(it);
        self.mappings.with(|all| all.iter().filter(is_wanted).cloned().collect())
    }

    /// The regions of the maps in force, or for [`Usage::Write`] only of those for writing.
    pub(super) fn other_maps(&self, usage: Usage, own: Option<&Mapping>) -> Vec<Region> {
        let is_own = |it: &Mapping| own.is_some_and(|own| std::ptr::eq(own, it));
        let all = self.active(|it| (usage == Usage::Read || it.usage == usage) && !is_own(it));
        all.iter().map(|mapping| mapping.region).collect()
    }

    /// Whether the host has all of a region in a copy of its own.
    pub fn is_with_host(&self, region: Region) -> bool {
        self.has_host_copy() && region.without(&self.other_maps(Usage::Read, None)).is_empty()
    }

    pub fn run_map(&self, transfer: &mut Transfer, mapping: &Mapping) -> Result {
        let &Mapping { region, usage, fetches, .. } = mapping;
        transfer.uses(&self.device, region.ranges(), usage);
        mapping.is_active.store(true, Ordering::Relaxed);
        if let Some(copy) = self.host_copy() {
            let others = |usage| self.other_maps(usage, Some(mapping));
            if let Some(other) =
                others(Usage::Write).into_iter().find(|it| usage == Usage::Write && it.overlaps(region))
            {
                transfer.report(overlapping_maps(region, other));
            }
            copy.map(transfer, region, fetches, &others);
        }
        let mut written = region.rows().filter(|_| usage == Usage::Write);
        written.try_for_each(|row| self.device.mark_written(row, region.width)).map_err(out_of_range)
    }

    pub fn run_unmap(&self, transfer: &mut Transfer, mapping: &Arc<Mapping>) -> Result {
        let &Mapping { region, usage, .. } = &**mapping;
        if usage == Usage::Write {
            transfer.uses(&self.device, region.ranges(), usage);
        }
        let copy = self.host_copy().filter(|_| mapping.is_active.load(Ordering::Relaxed));
        mapping.is_unmapping.store(true, Ordering::SeqCst);
        let outcome = copy.map_or(Ok(()), |copy| {
            copy.unmap(transfer, region, usage, &|usage| self.other_maps(usage, Some(mapping)))
        });
        self.remove_mapping(mapping);
        outcome
    }

    /// The finding for a transfer that uses mapped bytes, unless it and the host both only read.
    pub fn check_transfer(&self, region: Region, usage: Usage) -> Option<Finding> {
        let mapped = self
            .active(|it| (usage == Usage::Write || it.usage == Usage::Write) && it.region.overlaps(region));
        let verb = if usage == Usage::Read { "reads" } else { "writes" };
        mapped.first().map(|mapping| mapping.finding(&format!("a transfer {verb} a buffer")))
    }

    /// The maps over an argument as a kernel is about to get it. It is `given` some bytes, and can `reach` more.
    pub fn snapshot_maps(&self, given: Region, reach: Region) -> impl Iterator<Item = MapSnapshot<'_>> {
        let maps = self.active(|it| it.region.overlaps(reach));
        maps.into_iter().map(move |mapping| {
            let is_given = mapping.usage == Usage::Write && mapping.region.overlaps(given);
            let mut snapshot = MapSnapshot { storage: self, reach, mapping, before: None };
            snapshot.before = (!is_given).then(|| snapshot.bytes()).flatten();
            snapshot
        })
    }
}

fn overlapping_maps(own: Region, other: Region) -> Finding {
    let mut finding = Finding::new(Kind::ApiMisuse, "two maps for writing overlap");
    finding.notes.push(format!("bytes {:?} are mapped while bytes {:?} still are", own.span(), other.span()));
    finding.help = Some("unmap the first before mapping the second".into());
    finding
}

/// A map over a kernel's argument, before the kernel runs. Unless the kernel is given bytes that are mapped for
/// writing, the map is at fault only if its bytes change.
pub(crate) struct MapSnapshot<'a> {
    storage: &'a Storage,
    reach: Region,
    mapping: Arc<Mapping>,
    before: Option<Vec<u8>>,
}

impl MapSnapshot<'_> {
    /// The bytes of the argument that the host has mapped.
    fn bytes(&self) -> Option<Vec<u8>> {
        let region = self.mapping.region;
        let (mut bytes, reach) = (Vec::new(), self.reach.span());
        for row in region.ranges() {
            let [start, end] = [row.start, row.end].map(|at| at.clamp(reach.start, reach.end));
            let known = bytes.len();
            bytes.try_reserve(end - start).ok()?;
            bytes.resize(known + end - start, 0);
            self.storage.device.read(start, &mut bytes[known..]).ok()?;
        }
        Some(bytes)
    }

    /// What was wrong with passing the buffer for `parameter`, now that the kernel has run.
    pub fn check(&self, parameter: &str) -> Option<Finding> {
        let verb = match self.before {
            None => "is given",
            // Another thread's unmap changes the bytes too.
            Some(_) if self.bytes() != self.before && !self.mapping.is_unmapping.load(Ordering::SeqCst) => {
                "writes"
            }
            Some(_) => return None,
        };
        Some(self.mapping.finding(&format!("the kernel {verb} {parameter}")))
    }
}
