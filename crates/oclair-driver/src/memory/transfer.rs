//! Commands that read, write, copy, fill and migrate buffers.

use std::sync::Arc;

use oclair_api::{HostMemory, Rectangle, Result, ensure, error};
use oclair_sim::Buffer;
use opencl_sys::*;

use super::pointer::Pointer;
use super::{EventKind, Memory};
use crate::command::Command;
use crate::region::{Region, Usage, out_of_range};
use crate::transfer::Transfer;

/// Bytes of a buffer that a command may use.
pub(super) struct BufferRegion {
    pub memory: Arc<Memory>,
    pub region: Region,
}

impl BufferRegion {
    pub fn new(command: &Command, memory: Arc<Memory>, region: Region) -> Result<Self> {
        memory.check_is_buffer()?;
        command.queue.context.check_owns(&memory.context, "the buffer")?;
        region.check_within(memory.buffer.size())?;
        Ok(Self { memory, region })
    }

    pub fn in_storage(&self) -> Region {
        self.region.moved_by(self.memory.origin)
    }

    /// The transfer starts to use the bytes.
    fn begin(&self, transfer: &mut Transfer, usage: Usage) {
        let Memory { context, buffer, storage, .. } = &*self.memory;
        let kind = if usage == Usage::Read { EventKind::HostRead } else { EventKind::HostWrite };
        context.emit_rows(kind, buffer, self.region, 0);
        storage.check_transfer(self.in_storage(), usage).into_iter().for_each(|it| transfer.report(it));
        transfer.uses(buffer, self.region.ranges(), usage);
    }

    /// Reports bytes that the host has written without a map, and that the transfer is about to miss.
    fn check_host_writes(&self, transfer: &mut Transfer) {
        let finding = self.memory.storage.check_host_writes(self.in_storage(), "the source");
        finding.into_iter().for_each(|finding| transfer.report(finding));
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
    mut command: Command,
    kind: cl_command_type,
    usage: Usage,
    bytes: BufferRegion,
    host: Option<HostMemory>,
    in_host: Region,
) -> Result {
    let host = host.ok_or_else(|| error!(CL_INVALID_VALUE, "`ptr` is NULL"))?;
    match usage {
        Usage::Read => bytes.memory.flags.check_host_read(),
        Usage::Write => bytes.memory.flags.check_host_write(),
    }?;
    let is_own_array =
        host.address().wrapping_sub(bytes.memory.storage.host_address()) < bytes.memory.storage.device.size();
    let pointer = Pointer::new(&mut command, host, in_host, usage.opposite())?;
    command.uses(&bytes.memory.storage, usage);
    command.submit_transfer(kind, move |transfer| {
        bytes.begin(transfer, usage);
        if usage == Usage::Write {
            return pointer.copy_to(transfer, &bytes.memory.buffer, bytes.region);
        }
        if !is_own_array {
            bytes.check_host_writes(transfer);
        }
        pointer.copy_from(transfer, &bytes.memory.buffer, bytes.region)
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
    mut command: Command,
    kind: cl_command_type,
    from: BufferRegion,
    to: BufferRegion,
) -> Result {
    let overlap =
        Arc::ptr_eq(&from.memory.storage, &to.memory.storage) && from.in_storage().overlaps(to.in_storage());
    ensure!(!overlap, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    command.uses(&from.memory.storage, Usage::Read);
    command.uses(&to.memory.storage, Usage::Write);
    command.submit_transfer(kind, move |transfer| {
        from.begin(transfer, Usage::Read);
        from.check_host_writes(transfer);
        to.begin(transfer, Usage::Write);
        copy_rows(&from.memory.buffer, from.region, &to.memory.buffer, to.region)
    })
}

/// Copies between two regions of one shape.
pub(super) fn copy_rows(from: &Buffer, source: Region, to: &Buffer, target: Region) -> Result {
    let mut rows = source.rows().zip(target.rows());
    rows.try_for_each(|(read, written)| to.copy_from(written, from, read, target.width)).map_err(out_of_range)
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
    mut command: Command,
    kind: cl_command_type,
    bytes: BufferRegion,
    pattern: Vec<u8>,
) -> Result {
    command.uses(&bytes.memory.storage, Usage::Write);
    command.submit_transfer(kind, move |transfer| {
        bytes.begin(transfer, Usage::Write);
        bytes
            .region
            .rows()
            .try_for_each(|row| bytes.memory.buffer.fill(row, bytes.region.width, &pattern))
            .map_err(out_of_range)
    })
}

/// All devices share one memory, so there is nothing to move.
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
