//! Maps, and the check that no command uses bytes while the host has them.
//!
//! A map hands out the buffer's own bytes, so on this device a forgotten unmap does no harm. On one with its
//! own memory it loses data, which is why it is a finding.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use oclair_api::process::Locked;
use oclair_api::{RawHandle, Result, ensure, error};
use oclair_report::{Finding, Kind};
use opencl_sys::*;

use super::region::Region;
use super::transfer::BufferRegion;
use super::{EventKind, Memory, out_of_range};
use crate::command::Command;
use crate::schedule::Usage;

impl Usage {
    /// The `flags` of an observer's event for a map.
    pub(super) fn flags(self) -> u32 {
        (self == Usage::Write).into()
    }

    pub(super) fn of_map(flags: cl_map_flags) -> Result<Self> {
        let known = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
        ensure!(known, CL_INVALID_VALUE, "{flags:#x} are not map flags that go together");
        Ok(if flags == CL_MAP_READ { Usage::Read } else { Usage::Write })
    }
}

/// The maps of a buffer and its sub-buffers, from the call that asks for each to the end of its unmap.
#[derive(Default)]
pub(super) struct Mappings(Locked<Vec<Arc<Mapping>>>);

struct Mapping {
    /// The object that it was made through.
    owner: RawHandle,
    /// Its bytes, in the whole buffer.
    region: Region,
    /// The same bytes, in the object that it was made through.
    own_region: Region,
    usage: Usage,
    /// Whether the map command has run.
    is_active: AtomicBool,
    /// Whether an unmap has been enqueued.
    is_closing: AtomicBool,
}

impl Mappings {
    fn remove(&self, mapping: &Arc<Mapping>) {
        self.0.with(|all| all.retain(|other| !Arc::ptr_eq(other, mapping)));
    }

    /// The maps in force over any byte of `region`.
    fn over(&self, region: Region) -> Vec<Arc<Mapping>> {
        let is_active = |mapping: &&Arc<Mapping>| mapping.is_active.load(Ordering::Relaxed);
        let mut active: Vec<_> = self.0.with(|all| all.iter().filter(is_active).cloned().collect());
        active.retain(|mapping| region.overlaps(mapping.region));
        active
    }
}

impl Mapping {
    fn is_open_through(&self, memory: &Memory) -> bool {
        self.owner == memory.handle.raw() && !self.is_closing.load(Ordering::Relaxed)
    }

    fn finding(&self, what_happens: &str) -> Finding {
        let mut finding =
            Finding::new(Kind::ApiMisuse, format!("{what_happens} while it is mapped for {}", self.usage));
        finding.notes.push(format!("bytes {:?} of the buffer are mapped", self.region.span()));
        finding.help = Some("call `clEnqueueUnmapMemObject` first, and order this command after it".into());
        finding
    }
}

pub(super) fn map(
    command: Command,
    memory: Arc<Memory>,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
) -> Result<*mut c_void> {
    let bytes = BufferRegion::new(&command, memory, Region::linear(offset, size))?;
    ensure!(size != 0, CL_INVALID_VALUE, "the size is 0");
    map_region(command, CL_COMMAND_MAP_BUFFER, bytes, flags)
}

pub(super) fn map_region(
    command: Command,
    kind: cl_command_type,
    BufferRegion { memory, region }: BufferRegion,
    flags: cl_map_flags,
) -> Result<*mut c_void> {
    let usage = Usage::of_map(flags)?;
    if flags & CL_MAP_READ != 0 {
        memory.flags.check_host_read()?;
    }
    if flags & !CL_MAP_READ != 0 {
        memory.flags.check_host_write()?;
    }
    let mapping = Arc::new(Mapping {
        owner: memory.handle.raw(),
        region: region.in_parent_of(&memory),
        own_region: region,
        usage,
        is_active: false.into(),
        is_closing: false.into(),
    });
    let (mapped, opened) = (memory.clone(), mapping.clone());
    command.submit_transfer(kind, move |transfer| {
        transfer.uses(&mapped.buffer, region.ranges(), usage);
        opened.is_active.store(true, Ordering::Relaxed);
        mapped.emit(EventKind::Map, region, usage.flags());
        if opened.usage == Usage::Write {
            region
                .rows()
                .try_for_each(|row| mapped.buffer.mark_written(row, region.width))
                .map_err(out_of_range)?;
        }
        Ok(())
    })?;
    memory.mappings.0.with(|all| all.push(mapping));
    Ok(memory.buffer.host_pointer().as_ptr().wrapping_add(region.span().start).cast())
}

pub(super) fn unmap(command: Command, memory: Arc<Memory>, address: usize) -> Result {
    command.queue.context.check_owns(&memory.context, "the buffer")?;
    let start = address.wrapping_sub(memory.buffer.host_pointer().addr().get()).wrapping_add(memory.origin);
    let mapping = memory.mappings.0.with(|all| {
        let mapping = all.iter().find(|it| it.is_open_through(&memory) && it.region.span().start == start)?;
        mapping.is_closing.store(true, Ordering::Relaxed);
        Some(mapping.clone())
    });
    let mapping =
        mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "`mapped_ptr` is not a map of this buffer"))?;
    command.submit_transfer(CL_COMMAND_UNMAP_MEM_OBJECT, move |transfer| {
        // This is when a device with its own memory takes in what the host wrote.
        if mapping.usage == Usage::Write {
            let own = |range: Range<usize>| range.start - memory.origin..range.end - memory.origin;
            transfer.uses(&memory.buffer, mapping.region.ranges().map(own), Usage::Write);
        }
        memory.mappings.remove(&mapping);
        memory.emit(EventKind::Unmap, mapping.own_region, mapping.usage.flags());
        Ok(())
    })
}

impl Memory {
    pub(super) fn map_count(&self) -> cl_uint {
        self.mappings.0.with(|all| all.iter().filter(|mapping| mapping.is_open_through(self)).count())
            as cl_uint
    }

    pub(super) fn forget_mappings(&self) {
        self.mappings.0.with(|all| all.retain(|mapping| mapping.owner != self.handle.raw()));
    }

    /// Reports a transfer that uses mapped bytes, unless it and the host both only read.
    pub(super) fn check_transfer(&self, region: Region, usage: Usage) {
        let mapped = self.mappings.over(region.in_parent_of(self));
        if let Some(mapping) = mapped.iter().find(|it| usage == Usage::Write || it.usage == Usage::Write) {
            let verb = if usage == Usage::Read { "reads" } else { "writes" };
            self.context.report(vec![mapping.finding(&format!("a transfer {verb} a buffer"))]);
        }
    }

    /// The maps over this buffer as a kernel is about to get it.
    pub fn snapshot_maps(&self) -> impl Iterator<Item = MapSnapshot<'_>> {
        let whole = Region::linear(0, self.buffer.size()).in_parent_of(self);
        self.mappings.over(whole).into_iter().map(|mapping| {
            let before = self.bytes_under(&mapping);
            MapSnapshot { memory: self, mapping, before }
        })
    }

    /// The bytes of this buffer that the host has mapped for reading.
    fn bytes_under(&self, mapping: &Mapping) -> Option<Vec<u8>> {
        let region = Some(mapping.region).filter(|_| mapping.usage == Usage::Read)?;
        let mut bytes = Vec::new();
        for row in region.rows() {
            let [start, end] =
                [row, row + region.width].map(|at| at.saturating_sub(self.origin).min(self.buffer.size()));
            let known = bytes.len();
            bytes.resize(known + end - start, 0);
            self.buffer.read(start, &mut bytes[known..]).ok()?;
        }
        Some(bytes)
    }
}

/// A map over a kernel's argument, before the kernel runs. A kernel may read what is mapped for reading, so such
/// a map is at fault only if its bytes change.
pub(crate) struct MapSnapshot<'a> {
    memory: &'a Memory,
    mapping: Arc<Mapping>,
    before: Option<Vec<u8>>,
}

impl MapSnapshot<'_> {
    /// What was wrong with passing the buffer for `parameter`, now that the kernel has run.
    pub fn check(&self, parameter: &str) -> Option<Finding> {
        let verb = match self.mapping.usage {
            Usage::Write => "is given",
            Usage::Read if self.memory.bytes_under(&self.mapping) != self.before => "writes",
            Usage::Read => return None,
        };
        Some(self.mapping.finding(&format!("the kernel {verb} `{parameter}`")))
    }
}
