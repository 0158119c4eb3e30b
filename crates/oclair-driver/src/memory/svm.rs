//! Coarse-grained shared virtual memory: allocations that have one address on the host and on the device.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_api::callback::{Callback, SvmFreeFn};
use oclair_api::handle::Object;
use oclair_api::{Error, HostMemory, ObjectTypes, Result, SvmApi, ensure, error};
use oclair_ir::Access;
use oclair_sim::Buffer;
use opencl_sys::*;

use super::{EventKind, Flags, host, out_of_memory, out_of_range, transfer};
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::schedule::Usage;
use crate::settings::Settings;

impl Context {
    /// The `size` bytes at an address, which must lie in one SVM allocation.
    fn svm_bytes(&self, address: usize, size: usize) -> Result<Buffer> {
        self.allocations.svm_view(address, size, Access::ReadWrite)?.ok_or_else(|| not_svm(address))
    }

    fn free_svm(&self, address: usize) -> Result {
        match self.allocations.find_svm(address) {
            Some((buffer, 0)) => {
                self.allocations.remove(address as u64);
                self.emit(EventKind::Free, &buffer, 0);
            }
            // No program frees such a pointer on purpose.
            _ if address != 0 => {
                let error =
                    error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live SVM allocation");
                return Err(error.use_after_release());
            }
            _ => {}
        }
        Ok(())
    }
}

fn not_svm(address: usize) -> Error {
    error!(CL_INVALID_VALUE, "{address:#x} is not in an SVM allocation of the context")
}

/// `clSetKernelExecInfo`. A kernel can reach every allocation, so there is nothing to keep.
pub(crate) fn check_exec_info(context: &Context, name: cl_kernel_exec_info, value: Option<&[u8]>) -> Result {
    match (name, value) {
        (CL_KERNEL_EXEC_INFO_SVM_PTRS, Some(bytes)) if bytes.len().is_multiple_of(size_of::<usize>()) => {
            let mut addresses = bytes.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned::<usize>);
            let stray =
                addresses.find(|&address| address != 0 && context.allocations.find_svm(address).is_none());
            stray.map_or(Ok(()), |address| Err(not_svm(address)))
        }
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some([0, 0, 0, 0])) => Ok(()),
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
        let limit = Settings::global().device.limits.allocation;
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
        let pointer = buffer.host_pointer().as_ptr().cast();
        context.emit(EventKind::Allocate, &buffer, 0);
        context.allocations.insert(buffer);
        Ok(pointer)
    }

    fn svm_free(context: Arc<Context>, address: usize) -> Result {
        context.free_svm(address)
    }

    fn enqueue_svm_free(
        command: Command,
        addresses: Vec<usize>,
        callback: Option<Callback<SvmFreeFn>>,
    ) -> Result {
        let queue = command.queue.clone();
        command.submit(CL_COMMAND_SVM_FREE, move |_| {
            let Some(callback) = &callback else {
                return addresses.iter().try_for_each(|&address| queue.context.free_svm(address));
            };
            callback.call(queue.handle().raw(), &addresses);
            Ok(())
        })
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
        let [to, from] =
            [to, from].map(|side| host::as_buffer(side, &command.queue.context, size, Access::ReadWrite));
        let (to, from) = (to?, from?);
        let context = command.queue.context.clone();
        command.blocking(blocking).submit_transfer(CL_COMMAND_SVM_MEMCPY, move |transfer| {
            transfer.uses_all(&from, Usage::Read);
            transfer.uses_all(&to, Usage::Write);
            for (kind, side) in [(EventKind::HostRead, &from), (EventKind::HostWrite, &to)] {
                if context.allocations.find_svm(side.host_pointer().addr().get()).is_some() {
                    context.emit(kind, side, 0);
                }
            }
            to.copy_from(0, &from, 0, size).map_err(out_of_range)
        })
    }

    fn svm_fill(command: Command, address: usize, pattern: Option<&[u8]>, size: usize) -> Result {
        let buffer = command.queue.context.svm_bytes(address, size)?;
        let pattern = transfer::check_pattern(pattern, address, size)?;
        let context = command.queue.context.clone();
        command.submit_transfer(CL_COMMAND_SVM_MEMFILL, move |transfer| {
            transfer.uses_all(&buffer, Usage::Write);
            context.emit(EventKind::HostWrite, &buffer, 0);
            buffer.fill(0, size, &pattern).map_err(out_of_range)
        })
    }

    fn svm_map(command: Command, blocking: bool, flags: cl_map_flags, address: usize, size: usize) -> Result {
        ensure!(size != 0, CL_INVALID_VALUE, "the size is 0");
        let (buffer, usage) = (command.queue.context.svm_bytes(address, size)?, Usage::of_map(flags)?);
        let context = command.queue.context.clone();
        command.blocking(blocking).submit_transfer(CL_COMMAND_SVM_MAP, move |transfer| {
            transfer.uses_all(&buffer, usage);
            context.emit(EventKind::Map, &buffer, usage.flags());
            buffer.mark_written(0, if usage == Usage::Write { size } else { 0 }).map_err(out_of_range)
        })
    }

    fn svm_unmap(command: Command, address: usize) -> Result {
        let context = command.queue.context.clone();
        let start = context.svm_bytes(address, 0)?;
        command.submit(CL_COMMAND_SVM_UNMAP, move |_| {
            context.emit(EventKind::Unmap, &start, 0);
            Ok(())
        })
    }

    fn svm_migrate(
        command: Command,
        addresses: Vec<usize>,
        sizes: Option<&[usize]>,
        flags: cl_mem_migration_flags,
    ) -> Result {
        ensure!(!addresses.is_empty(), CL_INVALID_VALUE, "there are no pointers");
        for (position, &address) in addresses.iter().enumerate() {
            command.queue.context.svm_bytes(address, sizes.map_or(0, |sizes| sizes[position]))?;
        }
        transfer::check_migration_flags(flags)?;
        command.submit_empty(CL_COMMAND_SVM_MIGRATE_MEM)
    }
}
