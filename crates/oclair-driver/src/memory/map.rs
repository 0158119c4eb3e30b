//! Commands that map and unmap.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::{Result, ensure, error};
use opencl_sys::*;

use super::transfer::BufferRegion;
use super::{EventKind, Memory};
use crate::command::Command;
use crate::region::{Region, Usage};
use crate::storage::{Mapping, Storage};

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
    bytes: BufferRegion,
    flags: cl_map_flags,
) -> Result<*mut c_void> {
    let (region, memory) = (bytes.in_storage(), bytes.memory);
    let mapping = Mapping::new(memory.handle.raw(), region, flags)?;
    if flags & CL_MAP_READ != 0 {
        memory.flags.check_host_read()?;
    }
    if flags & !CL_MAP_READ != 0 {
        memory.flags.check_host_write()?;
    }
    let storage = memory.storage.clone();
    storage.expose(memory.context.checks_host())?;
    submit_map(command, kind, &storage, mapping, Some(memory))?;
    Ok(std::ptr::with_exposed_provenance_mut(storage.host_address() + region.span().start))
}

pub(super) fn unmap(command: Command, memory: Arc<Memory>, address: usize) -> Result {
    command.queue.context.check_owns(&memory.context, "the buffer")?;
    let mapping = memory.storage.close_mapping(memory.handle.raw(), address);
    let mapping =
        mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "`mapped_ptr` is not a map of this buffer"))?;
    submit_unmap(command, CL_COMMAND_UNMAP_MEM_OBJECT, memory.storage.clone(), mapping, Some(memory))
}

/// The command keeps `owner` alive.
pub(super) fn submit_map(
    mut command: Command,
    kind: cl_command_type,
    storage: &Arc<Storage>,
    mapping: Arc<Mapping>,
    owner: Option<Arc<Memory>>,
) -> Result {
    command.uses(storage, mapping.usage);
    let (context, mapped, opened) = (command.queue.context.clone(), storage.clone(), mapping.clone());
    // Other threads must know of it before the host can write through it.
    storage.add_mapping(mapping.clone());
    let submitted = command.submit_transfer(kind, move |transfer| {
        let _ = &owner;
        context.emit_rows(
            EventKind::Map,
            &mapped.device,
            opened.region,
            (opened.usage == Usage::Write).into(),
        );
        mapped.run_map(transfer, &opened)
    });
    submitted.inspect_err(|_| storage.remove_mapping(&mapping))
}

/// The command keeps `owner` alive.
pub(super) fn submit_unmap(
    mut command: Command,
    kind: cl_command_type,
    storage: Arc<Storage>,
    mapping: Arc<Mapping>,
    owner: Option<Arc<Memory>>,
) -> Result {
    let context = command.queue.context.clone();
    command.keeps_busy(&storage);
    command.submit_transfer(kind, move |transfer| {
        let _ = &owner;
        storage.run_unmap(transfer, &mapping)?;
        context.emit_rows(
            EventKind::Unmap,
            &storage.device,
            mapping.region,
            (mapping.usage == Usage::Write).into(),
        );
        Ok(())
    })
}
