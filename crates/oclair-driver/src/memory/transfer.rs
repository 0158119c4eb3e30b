//! Commands that read, write, copy, fill and migrate buffers.

use std::sync::Arc;

use oclair_api::{HostMemory, Rectangle, Result, ensure, error};
use opencl_sys::*;

use super::region::Region;
use super::{EventKind, Memory, host, out_of_range};
use crate::command::Command;
use crate::schedule::{TransferFootprint, Usage};

/// Bytes of a buffer that a command may use.
pub(super) struct BufferRegion {
    pub memory: Arc<Memory>,
    pub region: Region,
}

impl BufferRegion {
    pub fn new(command: &Command, memory: Arc<Memory>, region: Region) -> Result<Self> {
        memory.check_is_buffer()?;
        command.queue.context.check_owns(&memory.context, "the buffer")?;
        region.check_within(&memory)?;
        Ok(Self { memory, region })
    }

    /// The transfer starts to use the bytes.
    fn begin(&self, transfer: &mut TransferFootprint, usage: Usage) {
        let kind = if usage == Usage::Read { EventKind::HostRead } else { EventKind::HostWrite };
        self.memory.emit(kind, self.region, 0);
        self.memory.check_transfer(self.region, usage);
        transfer.uses(&self.memory.buffer, self.region.ranges(), usage);
    }
}

pub(super) fn linear(
    command: Command,
    usage: Usage,
    memory: Arc<Memory>,
    offset: usize,
    size: usize,
    host: Option<HostMemory>,
) -> Result {
    let bytes = BufferRegion::new(&command, memory, Region::linear(offset, size))?;
    let kind = if usage == Usage::Read { CL_COMMAND_READ_BUFFER } else { CL_COMMAND_WRITE_BUFFER };
    with_host(command, kind, usage, bytes, host, Region::linear(0, size))
}

pub(super) fn rectangular(
    command: Command,
    usage: Usage,
    memory: Arc<Memory>,
    [in_buffer, in_host]: [Rectangle; 2],
    extent: Option<&[usize]>,
    host: Option<HostMemory>,
) -> Result {
    let bytes = BufferRegion::new(&command, memory, Region::rectangular(in_buffer, extent)?)?;
    let kind = if usage == Usage::Read { CL_COMMAND_READ_BUFFER_RECT } else { CL_COMMAND_WRITE_BUFFER_RECT };
    with_host(command, kind, usage, bytes, host, Region::rectangular(in_host, extent)?)
}

pub(super) fn with_host(
    command: Command,
    kind: cl_command_type,
    usage: Usage,
    bytes: BufferRegion,
    host: Option<HostMemory>,
    in_host: Region,
) -> Result {
    let host = host.ok_or_else(|| error!(CL_INVALID_VALUE, "`ptr` is NULL"))?;
    let copy = match usage {
        Usage::Read => {
            bytes.memory.flags.check_host_read().map(|()| host::copy_to as fn(_, _, &_, _, _) -> _)
        }
        Usage::Write => bytes.memory.flags.check_host_write().map(|()| host::copy_from as _),
    }?;
    command.submit_transfer(kind, move |transfer| {
        bytes.begin(transfer, usage);
        let mut rows = in_host.rows().zip(bytes.region.rows());
        rows.try_for_each(|(at, offset)| copy(host, at, &bytes.memory.buffer, offset, in_host.width))
    })
}

pub(super) fn copy(command: Command, buffers: [Arc<Memory>; 2], offsets: [usize; 2], size: usize) -> Result {
    copy_between(command, CL_COMMAND_COPY_BUFFER, buffers, offsets.map(|offset| Region::linear(offset, size)))
}

pub(super) fn copy_rectangle(
    command: Command,
    buffers: [Arc<Memory>; 2],
    [from, to]: [Rectangle; 2],
    extent: Option<&[usize]>,
) -> Result {
    let (from, to) = (Region::rectangular(from, extent)?, Region::rectangular(to, extent)?);
    let share_a_pitch = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
    let possible = share_a_pitch || !Arc::ptr_eq(&buffers[0], &buffers[1]);
    ensure!(possible, CL_INVALID_VALUE, "within one buffer, source and destination differ in both pitches");
    copy_between(command, CL_COMMAND_COPY_BUFFER_RECT, buffers, [from, to])
}

fn copy_between(
    command: Command,
    kind: cl_command_type,
    [from, to]: [Arc<Memory>; 2],
    regions: [Region; 2],
) -> Result {
    let (from, to) =
        (BufferRegion::new(&command, from, regions[0])?, BufferRegion::new(&command, to, regions[1])?);
    copy_region(command, kind, from, to)
}

pub(super) fn copy_region(
    command: Command,
    kind: cl_command_type,
    from: BufferRegion,
    to: BufferRegion,
) -> Result {
    let overlap = from.memory.shares_bytes_with(&to.memory)
        && from.region.in_parent_of(&from.memory).overlaps(to.region.in_parent_of(&to.memory));
    ensure!(!overlap, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    command.submit_transfer(kind, move |transfer| {
        from.begin(transfer, Usage::Read);
        to.begin(transfer, Usage::Write);
        for (source, target) in from.region.rows().zip(to.region.rows()) {
            to.memory
                .buffer
                .copy_from(target, &from.memory.buffer, source, to.region.width)
                .map_err(out_of_range)?;
        }
        Ok(())
    })
}

pub(super) fn fill(
    command: Command,
    memory: Arc<Memory>,
    pattern: Option<&[u8]>,
    offset: usize,
    size: usize,
) -> Result {
    let bytes = BufferRegion::new(&command, memory, Region::linear(offset, size))?;
    fill_region(command, CL_COMMAND_FILL_BUFFER, bytes, check_pattern(pattern, offset, size)?)
}

pub(super) fn check_pattern(pattern: Option<&[u8]>, offset: usize, size: usize) -> Result<Vec<u8>> {
    let pattern = pattern.ok_or_else(|| error!(CL_INVALID_VALUE, "`pattern` is NULL"))?;
    let unit = pattern.len();
    let is_a_type = unit.is_power_of_two() && unit <= size_of::<[cl_long; 16]>();
    ensure!(is_a_type, CL_INVALID_VALUE, "the pattern has {unit} bytes, not a power of two up to 128");
    let whole = offset.is_multiple_of(unit) && size.is_multiple_of(unit);
    ensure!(
        whole,
        CL_INVALID_VALUE,
        "the offset and the size must be multiples of the pattern's {unit} bytes"
    );
    Ok(pattern.to_vec())
}

pub(super) fn fill_region(
    command: Command,
    kind: cl_command_type,
    bytes: BufferRegion,
    pattern: Vec<u8>,
) -> Result {
    command.submit_transfer(kind, move |transfer| {
        bytes.begin(transfer, Usage::Write);
        bytes
            .region
            .rows()
            .try_for_each(|row| bytes.memory.buffer.fill(row, bytes.region.width, &pattern))
            .map_err(out_of_range)
    })
}

/// All devices share the host's memory, so there is nothing to move.
pub(super) fn migrate(command: Command, objects: &[Arc<Memory>], flags: cl_mem_migration_flags) -> Result {
    ensure!(!objects.is_empty(), CL_INVALID_VALUE, "there are no memory objects");
    for memory in objects {
        command.queue.context.check_owns(&memory.context, "a memory object")?;
    }
    check_migration_flags(flags)?;
    command.submit_empty(CL_COMMAND_MIGRATE_MEM_OBJECTS)
}

pub(super) fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} are not migration flags");
    Ok(())
}
