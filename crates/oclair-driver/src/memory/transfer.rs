//! Commands that read, write, copy, fill and migrate buffers.

use std::sync::Arc;

use opencl_sys::*;

use super::map::Use;
use super::region::{Rectangle, Region};
use super::{Happening, Memory};
use crate::api::client::HostMemory;
use crate::error::Result;
use crate::handle;
use crate::queue::Command;
use crate::schedule::Transfer;

/// Bytes of a buffer that a command may use.
pub(super) struct Part {
    pub memory: Arc<Memory>,
    pub region: Region,
}

impl Part {
    pub fn new(command: &Command, memory: Arc<Memory>, region: Region) -> Result<Self> {
        memory.check_is_buffer()?;
        command.queue.context.owns(&memory.context, "the buffer")?;
        region.check_within(&memory)?;
        Ok(Self { memory, region })
    }

    /// The transfer starts to use the bytes.
    fn begin(&self, transfer: &mut Transfer, usage: Use) {
        let kind = if usage == Use::Read { Happening::HostRead } else { Happening::HostWrite };
        self.memory.tell(kind, self.region, 0);
        self.memory.check_transfer(self.region, usage);
        transfer.uses(&self.memory.buffer, self.region.ranges(), usage);
    }
}

pub(crate) fn linear(
    command: Command,
    usage: Use,
    memory: Arc<Memory>,
    offset: usize,
    size: usize,
    host: Option<HostMemory>,
) -> Result {
    let part = Part::new(&command, memory, Region::linear(offset, size))?;
    let kind = if usage == Use::Read { CL_COMMAND_READ_BUFFER } else { CL_COMMAND_WRITE_BUFFER };
    with_host(command, kind, usage, part, host, Region::linear(0, size))
}

pub(crate) fn rectangular(
    command: Command,
    usage: Use,
    memory: Arc<Memory>,
    [in_buffer, in_host]: [Rectangle; 2],
    extent: Option<&[usize]>,
    host: Option<HostMemory>,
) -> Result {
    let part = Part::new(&command, memory, Region::rectangular(in_buffer, extent)?)?;
    let kind = if usage == Use::Read { CL_COMMAND_READ_BUFFER_RECT } else { CL_COMMAND_WRITE_BUFFER_RECT };
    with_host(command, kind, usage, part, host, Region::rectangular(in_host, extent)?)
}

pub(super) fn with_host(
    command: Command,
    kind: cl_command_type,
    usage: Use,
    part: Part,
    host: Option<HostMemory>,
    in_host: Region,
) -> Result {
    let host = host.ok_or_else(|| error!(CL_INVALID_VALUE, "`ptr` is NULL"))?;
    let copy = match usage {
        Use::Read => {
            part.memory.flags.check_host_read().map(|()| HostMemory::receive as fn(_, _, &_, _, _) -> _)
        }
        Use::Write => part.memory.flags.check_host_write().map(|()| HostMemory::send as _),
    }?;
    command.submit_transfer(kind, move |transfer| {
        part.begin(transfer, usage);
        let mut rows = in_host.rows().zip(part.region.rows());
        rows.try_for_each(|(at, offset)| copy(host, at, &part.memory.buffer, offset, in_host.width))
    })
}

pub(crate) fn copy(command: Command, buffers: [Arc<Memory>; 2], offsets: [usize; 2], size: usize) -> Result {
    between(command, CL_COMMAND_COPY_BUFFER, buffers, offsets.map(|offset| Region::linear(offset, size)))
}

pub(crate) fn copy_rectangle(
    command: Command,
    buffers: [Arc<Memory>; 2],
    [from, to]: [Rectangle; 2],
    extent: Option<&[usize]>,
) -> Result {
    let (from, to) = (Region::rectangular(from, extent)?, Region::rectangular(to, extent)?);
    let share_a_pitch = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
    let possible = share_a_pitch || !Arc::ptr_eq(&buffers[0], &buffers[1]);
    ensure!(possible, CL_INVALID_VALUE, "within one buffer, source and destination differ in both pitches");
    between(command, CL_COMMAND_COPY_BUFFER_RECT, buffers, [from, to])
}

fn between(
    command: Command,
    kind: cl_command_type,
    [from, to]: [Arc<Memory>; 2],
    regions: [Region; 2],
) -> Result {
    let (from, to) = (Part::new(&command, from, regions[0])?, Part::new(&command, to, regions[1])?);
    between_parts(command, kind, from, to)
}

pub(super) fn between_parts(command: Command, kind: cl_command_type, from: Part, to: Part) -> Result {
    let overlap = from.memory.shares_bytes_with(&to.memory)
        && from.region.in_parent_of(&from.memory).overlaps(to.region.in_parent_of(&to.memory));
    ensure!(!overlap, CL_MEM_COPY_OVERLAP, "source and destination overlap");
    command.submit_transfer(kind, move |transfer| {
        from.begin(transfer, Use::Read);
        to.begin(transfer, Use::Write);
        for (source, target) in from.region.rows().zip(to.region.rows()) {
            to.memory.buffer.copy_from(target, &from.memory.buffer, source, to.region.width)?;
        }
        Ok(())
    })
}

pub(crate) fn fill(
    command: Command,
    memory: Arc<Memory>,
    pattern: Option<&[u8]>,
    offset: usize,
    size: usize,
) -> Result {
    let part = Part::new(&command, memory, Region::linear(offset, size))?;
    fill_part(command, CL_COMMAND_FILL_BUFFER, part, check_pattern(pattern, offset, size)?)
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

pub(super) fn fill_part(command: Command, kind: cl_command_type, part: Part, pattern: Vec<u8>) -> Result {
    command.submit_transfer(kind, move |transfer| {
        part.begin(transfer, Use::Write);
        Ok(part
            .region
            .rows()
            .try_for_each(|row| part.memory.buffer.fill(row, part.region.width, &pattern))?)
    })
}

/// All devices share the host's memory, so there is nothing to move.
pub(crate) fn migrate(command: Command, objects: &[cl_mem], flags: cl_mem_migration_flags) -> Result {
    ensure!(!objects.is_empty(), CL_INVALID_VALUE, "there are no memory objects");
    for memory in handle::get_all::<Memory>(objects)? {
        command.queue.context.owns(&memory.context, "a memory object")?;
    }
    check_migration_flags(flags)?;
    command.submit_empty(CL_COMMAND_MIGRATE_MEM_OBJECTS)
}

pub(super) fn check_migration_flags(flags: cl_mem_migration_flags) -> Result {
    let unknown = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} are not migration flags");
    Ok(())
}
