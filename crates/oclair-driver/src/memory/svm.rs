//! Shared virtual memory: allocations that have one address on the host and on the device.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::callback::{Callback, SvmFreeFn};
use oclair_api::handle::Object;
use oclair_api::process::exit;
use oclair_api::{Answer, HostMemory, Properties, RawHandle, Result, SvmApi, ensure, error};
use oclair_ir::Access;
use oclair_report::{Finding, Kind};
use oclair_sim::Buffer;
use opencl_sys::*;

use super::pointer::{self, SvmRegion};
use super::{EventKind, Flags, map, transfer, usm};
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::host_memory::{FineGrained, HostCopy, Origin};
use crate::region::out_of_memory;
use crate::schedule::CommandState;
use crate::storage::{Mapping, Storage};

impl Context {
    /// Storage whose bytes the host cannot simply use. `buffer` gives it its addresses.
    pub(super) fn coarse_grained(&self, origin: Origin, buffer: Buffer) -> Result<Storage> {
        if !self.checks_host() {
            return Ok(Storage::with_host(buffer, None, true));
        }
        let device = buffer.device_copy().map_err(out_of_memory)?;
        let copy = HostCopy::of_shared(origin, buffer, &device)?;
        Ok(Storage::with_host(device, Some(copy), true))
    }

    pub(super) fn fine_grained(&self, size: usize, alignment: cl_uint, access: Access) -> Result<Storage> {
        let (checks, counter) = (self.settings().launch.checks, &self.device_copies.counter);
        FineGrained::new(size, alignment as usize, access, checks, counter)
            .map(Storage::of_fine_grained)
            .map_err(out_of_memory)
    }

    /// Makes an allocation live, and gives the host's pointer to it.
    pub(super) fn add_svm(&self, storage: Storage) -> *mut c_void {
        if self.checks_host() {
            exit::enable_handlers();
        }
        let pointer = std::ptr::with_exposed_provenance_mut(storage.host_address());
        self.emit(EventKind::Allocate, &storage.device, 0);
        self.allocations.insert(Arc::new(storage));
        pointer
    }

    /// The allocation of USM, or else of SVM, that a pointer which is to be freed leads to. Null leads to none.
    pub(super) fn to_be_freed(&self, address: usize, is_usm: bool) -> Result<Option<Arc<Storage>>> {
        match self.allocations.find_svm(address) {
            Some((storage, 0)) if storage.usm.is_some() == is_usm => Ok(Some(storage)),
            _ if address == 0 => Ok(None),
            // No program frees such a pointer on purpose.
            _ => {
                let kind = if is_usm { "USM" } else { "SVM" };
                Err(error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live {kind} allocation")
                    .misuse())
            }
        }
    }

    /// The free happens after the commands that `has_ended`.
    pub(super) fn free_svm(&self, storage: &Storage, has_ended: impl Fn(&CommandState) -> bool) {
        let finding = storage.check_free(has_ended);
        // A command that runs too late would be taken for the host.
        let is_watched = finding.is_none() && storage.fine_grained.as_ref().is_some_and(|it| it.is_checked);
        self.report(finding.into_iter().collect());
        self.allocations.remove(storage.device.address());
        self.emit(EventKind::Free, &storage.device, 0);
        if storage.has_no_maps() {
            storage.fine_grained.iter().for_each(FineGrained::stop_comparing);
            self.report(self.quarantine.add(storage.host_memory().clone(), is_watched));
        }
    }
}

impl SvmApi for VirtualDriver {
    fn svm_allocate(
        context: Arc<Context>,
        flags: cl_svm_mem_flags,
        size: usize,
        alignment: cl_uint,
    ) -> Result<*mut c_void> {
        let has_fine_grain = context.description().capabilities(CL_DEVICE_SVM_CAPABILITIES)
            & CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            != 0;
        let access = if has_fine_grain { flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER } else { flags };
        let others = access & !(CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
        ensure!(
            others == 0,
            CL_INVALID_VALUE,
            "{others:#x} are not flags of the kinds of SVM that the device has"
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
        let access = Flags::new(access)?.access();
        Ok(context.add_svm(match flags & CL_MEM_SVM_FINE_GRAIN_BUFFER {
            0 => {
                let buffer = Buffer::shared(size, alignment as usize, access).map_err(out_of_memory)?;
                context.coarse_grained(Origin::SharedVirtualMemory, buffer)?
            }
            _ => context.fine_grained(size, alignment, access)?,
        }))
    }

    fn svm_free(context: Arc<Context>, address: usize) -> Result {
        let (storage, is_seen) = (context.to_be_freed(address, false)?, context.scheduler.seen_by_host());
        storage.inspect(|storage| context.free_svm(storage, |user| user.epoch().is_some_and(&is_seen)));
        Ok(())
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
                for &address in &addresses {
                    queue
                        .context
                        .to_be_freed(address, false)?
                        .inspect(|storage| queue.context.free_svm(storage, has_ended));
                }
                Ok(())
            }),
        }
    }

    fn svm_copy(
        command: Command,
        blocking: bool,
        to: Option<HostMemory>,
        from: Option<HostMemory>,
        size: usize,
    ) -> Result {
        pointer::copy(command.blocking(blocking), CL_COMMAND_SVM_MEMCPY, to, from, size)
    }

    fn svm_fill(command: Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        pointer::fill(command, CL_COMMAND_SVM_MEMFILL, address, pattern, size)
    }

    fn svm_map(command: Command, blocking: bool, flags: cl_map_flags, address: usize, size: usize) -> Result {
        ensure!(size != 0, CL_INVALID_VALUE, "the size is 0");
        let SvmRegion { storage, region } = command.queue.context.svm_region(address, size)?;
        let mapping = Mapping::new(RawHandle::NULL, region, flags)?;
        if storage.has_no_maps() {
            return command.blocking(blocking).submit_empty(CL_COMMAND_SVM_MAP);
        }
        map::submit_map(command.blocking(blocking), CL_COMMAND_SVM_MAP, &storage, mapping, None)
    }

    fn svm_unmap(command: Command, address: usize) -> Result {
        let storage = command.queue.context.svm_region(address, 0)?.storage;
        if let Some(mapping) = storage.close_mapping(RawHandle::NULL, address) {
            return map::submit_unmap(command, CL_COMMAND_SVM_UNMAP, storage, mapping, None);
        }
        if storage.has_host_copy() && !storage.has_no_maps() {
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

    fn usm_allocate(
        context: Arc<Context>,
        kind: cl_unified_shared_memory_type_intel,
        device: RawHandle,
        properties: Properties<cl_mem_properties_intel>,
        size: usize,
        alignment: cl_uint,
    ) -> Result<*mut c_void> {
        usm::allocate(&context, kind, device, &properties, size, alignment)
    }

    fn usm_free(context: Arc<Context>, blocking: bool, address: usize) -> Result {
        usm::free(&context, blocking, address)
    }

    fn usm_info(context: Arc<Context>, address: usize, name: cl_mem_info_intel, answer: Answer) -> Result {
        usm::info(&context, address, name, answer)
    }

    fn usm_copy(
        command: Command,
        blocking: bool,
        to: Option<HostMemory>,
        from: Option<HostMemory>,
        size: usize,
    ) -> Result {
        pointer::copy(command.blocking(blocking), CL_COMMAND_MEMCPY_INTEL, to, from, size)
    }

    fn usm_fill(command: Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        pointer::fill(command, CL_COMMAND_MEMFILL_INTEL, address, pattern, size)
    }

    /// It is only a hint, and may name any memory.
    fn usm_migrate(command: Command, _: usize, _: usize, flags: cl_mem_migration_flags) -> Result {
        transfer::check_migration_flags(flags)?;
        command.submit_empty(CL_COMMAND_MIGRATEMEM_INTEL)
    }

    /// Advice that a device does not know is ignored, and this one knows none.
    fn usm_advise(command: Command, _: usize, _: usize, _: cl_mem_advice_intel) -> Result {
        command.submit_empty(CL_COMMAND_MEMADVISE_INTEL)
    }
}
