//! Coarse-grained shared virtual memory: allocations that have one address on the host and on the device.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::callback::{Callback, SvmFreeFn};
use oclair_api::handle::Object;
use oclair_api::process::exit;
use oclair_api::{Error, HostMemory, ObjectTypes, RawHandle, Result, SvmApi, ensure, error};
use oclair_ir::Access;
use oclair_report::{Finding, Kind};
use oclair_sim::Buffer;
use opencl_sys::*;

use super::{EventKind, Flags, map, transfer};
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::host_memory::{self, HostBytes, HostCopy};
use crate::region::{Region, Usage, out_of_memory, out_of_range};
use crate::schedule::CommandState;
use crate::storage::{Mapping, Storage};
use crate::transfer::Transfer;

/// Bytes of an SVM allocation.
struct SvmRegion {
    storage: Arc<Storage>,
    region: Region,
}

/// The side of a transfer that is given as a pointer, which may lead to the host's own memory or to SVM.
pub(super) struct Pointer {
    host: HostBytes,
    svm: Option<SvmRegion>,
}

impl Pointer {
    pub fn new(command: &mut Command, host: HostMemory, region: Region, usage: Usage) -> Result<Self> {
        let svm = command.queue.context.find_svm_region(host.address(), region)?;
        svm.iter().for_each(|svm| command.uses(&svm.storage, usage));
        let host = HostBytes::new(host, region);
        command.uses_host(host, usage);
        Ok(Self { host, svm })
    }

    /// Starts to use the bytes, and gives the device's if it is the device that has them.
    fn begin(&self, transfer: &mut Transfer, usage: Usage) -> Option<(&Buffer, Region)> {
        let SvmRegion { storage, region } =
            self.svm.as_ref().filter(|it| !it.storage.is_with_host(it.region))?;
        transfer.uses(&storage.device, region.ranges(), usage);
        let mapped = storage.check_transfer(*region, usage).filter(|_| storage.has_host_copy());
        mapped.into_iter().for_each(|finding| transfer.report(finding));
        storage.check_host_writes(*region, "the pointer").into_iter().for_each(|it| transfer.report(it));
        Some((&storage.device, *region))
    }

    pub fn copy_to(&self, transfer: &mut Transfer, to: &Buffer, region: Region) -> Result {
        match self.begin(transfer, Usage::Read) {
            Some((from, own)) => transfer::copy_rows(from, own, to, region),
            None => host_memory::upload(transfer, self.host, to, region),
        }
    }

    pub fn copy_from(&self, transfer: &mut Transfer, from: &Buffer, region: Region) -> Result {
        match self.begin(transfer, Usage::Write) {
            Some((to, own)) => transfer::copy_rows(from, region, to, own),
            None => host_memory::download(transfer, from, region, self.host),
        }
    }
}

impl Context {
    /// A region at an address, if that is in an SVM allocation.
    fn find_svm_region(&self, address: usize, region: Region) -> Result<Option<SvmRegion>> {
        let Some((storage, offset)) = self.allocations.find_svm(address) else { return Ok(None) };
        let (region, all) = (region.moved_by(offset), storage.device.size());
        let span = region.span();
        ensure!(
            span.end <= all,
            CL_INVALID_VALUE,
            "{} bytes at {} do not lie in an SVM allocation of {all} bytes",
            span.len(),
            span.start
        );
        Ok(Some(SvmRegion { storage, region }))
    }

    /// The `size` bytes at an address, which must lie in one SVM allocation.
    fn svm_region(&self, address: usize, size: usize) -> Result<SvmRegion> {
        self.find_svm_region(address, Region::linear(0, size))?.ok_or_else(|| not_svm(address))
    }

    /// The free happens after the commands that `has_ended`.
    fn free_svm(&self, address: usize, has_ended: impl Fn(&CommandState) -> bool) -> Result {
        match self.allocations.find_svm(address) {
            Some((storage, 0)) => {
                self.report(storage.check_free(has_ended).into_iter().collect());
                self.allocations.remove(address as u64);
                self.emit(EventKind::Free, &storage.device, 0);
            }
            // No program frees such a pointer on purpose.
            _ if address != 0 => {
                let error =
                    error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live SVM allocation");
                return Err(error.misuse());
            }
            _ => {}
        }
        Ok(())
    }
}

fn not_svm(address: usize) -> Error {
    error!(CL_INVALID_VALUE, "{address:#x} is not in an SVM allocation of the context")
}

/// `clSetKernelExecInfo`. It gives the pointers that the kernel is said to follow, if that is what is set.
pub(crate) fn exec_info(
    context: &Context,
    name: cl_kernel_exec_info,
    value: Option<&[u8]>,
) -> Result<Option<Vec<usize>>> {
    match (name, value) {
        (CL_KERNEL_EXEC_INFO_SVM_PTRS, Some(bytes)) if bytes.len().is_multiple_of(size_of::<usize>()) => {
            let addresses: Vec<usize> =
                bytes.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned).collect();
            let is_stray =
                |&&address: &&usize| address != 0 && context.allocations.find_svm(address).is_none();
            addresses
                .iter()
                .find(is_stray)
                .copied()
                .map_or(Ok(Some(addresses)), |address| Err(not_svm(address)))
        }
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some([0, 0, 0, 0])) => Ok(None),
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some([_, _, _, _])) => {
            VirtualDriver::unsupported("fine-grained SVM")
        }
        _ => Err(error!(CL_INVALID_VALUE, "{name:#x} is not a `param_name` that takes this value")),
    }
}

impl SvmApi for VirtualDriver {
    fn svm_allocate(
        context: Arc<Context>,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> Result<*mut c_void> {
        let others = flags & !(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
        ensure!(
            others == 0,
            CL_INVALID_VALUE,
            "{others:#x} are not flags of coarse-grained SVM, the only kind here"
        );
        let limit = context.description().limits.allocation;
        ensure!(
            (1..=limit).contains(&(size as u64)),
            CL_INVALID_VALUE,
            "the size is {size}, but must be from 1 to {limit} bytes"
        );
        ensure!(
            alignment.count_ones() <= 1,
            CL_INVALID_VALUE,
            "the alignment {alignment} is not a power of two"
        );
        let buffer =
            Buffer::shared(size, alignment as usize, Flags::new(flags)?.access()).map_err(out_of_memory)?;
        let storage = if context.checks_host() {
            let device = buffer.device_copy().map_err(out_of_memory)?;
            let copy = HostCopy::of_shared(buffer, &device)?;
            exit::enable_handlers();
            Storage::with_host(device, Some(copy), true)
        } else {
            Storage::with_host(buffer, None, true)
        };
        let pointer = std::ptr::with_exposed_provenance_mut(storage.host_address());
        context.emit(EventKind::Allocate, &storage.device, 0);
        context.allocations.insert(Arc::new(storage));
        Ok(pointer)
    }

    fn svm_free(context: Arc<Context>, address: usize) -> Result {
        let is_seen = context.scheduler.seen_by_host();
        context.free_svm(address, |user| user.epoch().is_some_and(&is_seen))
    }

    fn enqueue_svm_free(
        command: Command,
        addresses: Vec<usize>,
        callback: Option<Callback<SvmFreeFn>>,
    ) -> Result {
        let queue = command.queue.clone();
        match callback {
            Some(callback) => command.submit_host_code(CL_COMMAND_SVM_FREE, move || {
                callback.call(queue.handle().raw(), &addresses)
            }),
            None => command.submit(CL_COMMAND_SVM_FREE, move |order| {
                let has_ended = |user: &CommandState| user.epoch().is_some_and(|it| order.happens_after(it));
                addresses.iter().try_for_each(|&address| queue.context.free_svm(address, has_ended))
            }),
        }
    }

    /// Either side may be the host's own memory.
    fn svm_copy(
        command: Command,
        blocking: bool,
        to: Option<HostMemory>,
        from: Option<HostMemory>,
        size: usize,
    ) -> Result {
        let (to, from) = to.zip(from).ok_or_else(|| error!(CL_INVALID_VALUE, "a pointer is NULL"))?;
        ensure!(
            to.address().abs_diff(from.address()) >= size,
            CL_MEM_COPY_OVERLAP,
            "source and destination overlap"
        );
        let (whole, context) = (Region::linear(0, size), command.queue.context.clone());
        let mut command = command.blocking(blocking);
        let to = Pointer::new(&mut command, to, whole, Usage::Write)?;
        let from = Pointer::new(&mut command, from, whole, Usage::Read)?;
        command.submit_transfer(CL_COMMAND_SVM_MEMCPY, move |transfer| {
            for (kind, side) in [(EventKind::HostRead, &from), (EventKind::HostWrite, &to)] {
                side.svm.iter().for_each(|svm| context.emit_rows(kind, &svm.storage.device, svm.region, 0));
            }
            if let Some((buffer, region)) = from.begin(transfer, Usage::Read) {
                return to.copy_from(transfer, buffer, region);
            }
            if let Some((buffer, region)) = to.begin(transfer, Usage::Write) {
                return host_memory::upload(transfer, from.host, buffer, region);
            }
            let staging = Buffer::new(size as u64, Access::ReadWrite).map_err(out_of_memory)?;
            host_memory::upload(transfer, from.host, &staging, whole)?;
            host_memory::download(transfer, &staging, whole, to.host)
        })
    }

    fn svm_fill(mut command: Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        let context = command.queue.context.clone();
        let SvmRegion { storage, region } = context.svm_region(address, size)?;
        let pattern = transfer::check_pattern(pattern, address, size)?;
        command.uses(&storage, Usage::Write);
        command.submit_transfer(CL_COMMAND_SVM_MEMFILL, move |transfer| {
            transfer.uses(&storage.device, region.ranges(), Usage::Write);
            let mapped = storage.check_transfer(region, Usage::Write).filter(|_| storage.has_host_copy());
            mapped.into_iter().for_each(|finding| transfer.report(finding));
            context.emit_rows(EventKind::HostWrite, &storage.device, region, 0);
            storage.device.fill(region.span().start, size, &pattern).map_err(out_of_range)
        })
    }

    fn svm_map(command: Command, blocking: bool, flags: cl_map_flags, address: usize, size: usize) -> Result {
        ensure!(size != 0, CL_INVALID_VALUE, "the size is 0");
        let SvmRegion { storage, region } = command.queue.context.svm_region(address, size)?;
        let mapping = Mapping::new(RawHandle::NULL, region, flags)?;
        map::submit_map(command.blocking(blocking), CL_COMMAND_SVM_MAP, &storage, mapping, None)
    }

    fn svm_unmap(command: Command, address: usize) -> Result {
        let storage = command.queue.context.svm_region(address, 0)?.storage;
        if let Some(mapping) = storage.close_mapping(RawHandle::NULL, address) {
            return map::submit_unmap(command, CL_COMMAND_SVM_UNMAP, storage, mapping, None);
        }
        if storage.has_host_copy() {
            let message = "`clEnqueueSVMUnmap` is given a pointer at which no map starts";
            command.queue.context.report(vec![Finding::new(Kind::ApiMisuse, message)]);
        }
        command.submit_empty(CL_COMMAND_SVM_UNMAP)
    }

    fn svm_migrate(
        command: Command,
        addresses: Vec<usize>,
        sizes: Option<&[usize]>,
        flags: cl_mem_migration_flags,
    ) -> Result {
        ensure!(!addresses.is_empty(), CL_INVALID_VALUE, "there are no pointers");
        for (position, &address) in addresses.iter().enumerate() {
            command.queue.context.svm_region(address, sizes.map_or(0, |sizes| sizes[position]))?;
        }
        transfer::check_migration_flags(flags)?;
        command.submit_empty(CL_COMMAND_SVM_MIGRATE_MEM)
    }
}
