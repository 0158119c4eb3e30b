//! The allocations of `cl_intel_unified_shared_memory`. A device allocation is like coarse-grained SVM that is never
//! mapped, and the other kinds are like fine-grained SVM.

use std::ffi::c_void;

use oclair_api::{Answer, Properties, RawHandle, Result, ensure, error};
use oclair_ir::Access;
use oclair_sim::Buffer;
use opencl_sys::*;

use crate::context::Context;
use crate::host_memory::Origin;
use crate::region::out_of_memory;
use crate::storage::Usm;

const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// The extension allows only the size of `long16`, but Intel's drivers take pages too, and programs ask for them.
const MAX_ALIGNMENT: cl_uint = 64 << 10;

pub(super) fn allocate(
    context: &Context,
    kind: cl_unified_shared_memory_type_intel,
    device: RawHandle,
    properties: &Properties<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    if kind == CL_MEM_TYPE_DEVICE_INTEL || !device.is_null() {
        context.device(device)?;
    }
    let (name, query) = match kind {
        CL_MEM_TYPE_HOST_INTEL => ("host", CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
        CL_MEM_TYPE_DEVICE_INTEL => ("device", CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
        _ => ("shared", CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
    };
    ensure!(
        context.description().capabilities(query) != 0,
        CL_INVALID_OPERATION,
        "the device has no {name} allocations"
    );
    ensure!(
        alignment.count_ones() <= 1 && alignment <= MAX_ALIGNMENT,
        CL_INVALID_VALUE,
        "the alignment {alignment} is not a power of two up to {MAX_ALIGNMENT}"
    );
    let flags = flags(kind, properties)?;
    let limit = context.description().limits.allocation;
    ensure!(
        (1..=limit).contains(&(size as u64)),
        CL_INVALID_BUFFER_SIZE,
        "the size is {size}, but must be from 1 to {limit} bytes"
    );
    let storage = if kind == CL_MEM_TYPE_DEVICE_INTEL {
        let buffer =
            Buffer::isolated(size, alignment as usize, Access::ReadWrite, false).map_err(out_of_memory)?;
        context.coarse_grained(Origin::DeviceAllocation, buffer)?
    } else {
        context.fine_grained(size, alignment, Access::ReadWrite)?
    };
    context.scheduler.note_allocation(size);
    Ok(context.add_svm(storage.with_usm(Usm { kind, device, flags })))
}

fn flags(
    kind: cl_unified_shared_memory_type_intel,
    properties: &Properties<cl_mem_properties_intel>,
) -> Result<cl_mem_alloc_flags_intel> {
    ensure!(!properties.repeats_a_name(), CL_INVALID_PROPERTY, "a property is given twice");
    let known =
        CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == CL_MEM_TYPE_SHARED_INTEL { PLACEMENTS } else { 0 };
    properties.pairs().try_fold(0, |_, (name, value)| match name {
        CL_MEM_ALLOC_FLAGS_INTEL if value & !known == 0 && value & PLACEMENTS != PLACEMENTS => Ok(value),
        _ => Err(error!(CL_INVALID_PROPERTY, "the property {name:#x} cannot be {value:#x}")),
    })
}

pub(super) fn free(context: &Context, blocking: bool, address: usize) -> Result {
    let Some(storage) = context.to_be_freed(address, true)? else { return Ok(()) };
    if blocking {
        let indirect = context.indirect_users.with(|users| users.commands().to_vec());
        storage.commands().iter().chain(&indirect).try_for_each(|command| context.wait_for_end(command))?;
    }
    let is_seen = context.scheduler.seen_by_host();
    context.free_svm(&storage, |user| blocking || user.epoch().is_some_and(&is_seen));
    Ok(())
}

pub(super) fn info(context: &Context, address: usize, name: cl_mem_info_intel, answer: Answer) -> Result {
    let found =
        context.allocations.find_svm(address).filter(|(storage, offset)| *offset < storage.device.size());
    let found =
        found.and_then(|(storage, offset)| Some((storage.usm?, address - offset, storage.device.size())));
    let unknown = Usm { kind: CL_MEM_TYPE_UNKNOWN_INTEL, device: RawHandle::NULL, flags: 0 };
    let (usm, start, size) = found.unwrap_or((unknown, 0, 0));
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => answer.uint(usm.kind),
        CL_MEM_ALLOC_BASE_PTR_INTEL => answer.pointer(std::ptr::with_exposed_provenance_mut(start)),
        CL_MEM_ALLOC_SIZE_INTEL => answer.size(size),
        CL_MEM_ALLOC_DEVICE_INTEL => answer.handle(usm.device),
        _ if cl_mem_properties_intel::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => answer.ulong(usm.flags),
        _ => answer.unknown(name),
    }
}
