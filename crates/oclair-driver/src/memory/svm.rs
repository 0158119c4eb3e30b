//! Coarse-grained shared virtual memory: allocations that have one address on the host and on the device.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Arc;

use oclair_ir::Access;
use oclair_sim::Buffer;
use opencl_sys::*;

use super::map::Use;
use super::{Flags, Happening, transfer};
use crate::api::callback::{Callback, SvmFreeFn};
use crate::api::client::HostMemory;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::handle::Object;
use crate::queue::Command;
use crate::settings::Settings;
use crate::shared::Shared;

/// A context's live allocations, shared or not, by their addresses on the device. A pointer that a kernel
/// loads from memory may lead to any of them.
#[derive(Default)]
pub(crate) struct Allocations(Shared<BTreeMap<u64, Buffer>>);

impl Allocations {
    pub fn all(&self) -> Vec<Buffer> {
        self.0.with(|all| all.values().cloned().collect())
    }

    pub(super) fn insert(&self, buffer: Buffer) {
        self.0.with(|all| all.insert(buffer.address(), buffer));
    }

    pub(super) fn remove(&self, address: u64) -> Option<Buffer> {
        self.0.with(|all| all.remove(&address))
    }

    /// The shared allocation that a host address is in, or just past, and its offset there.
    pub fn find(&self, address: usize) -> Option<(Buffer, usize)> {
        let buffer = self.0.with(|all| all.range(..=address as u64).next_back().map(|(_, it)| it.clone()))?;
        let offset = address.wrapping_sub(buffer.host_pointer().addr().get());
        (offset <= buffer.size()).then_some((buffer, offset))
    }

    /// The `size` bytes at a host address, if that is in a shared allocation.
    pub fn view(&self, address: usize, size: usize, access: Access) -> Result<Option<Buffer>> {
        let view = |(buffer, offset): (Buffer, usize)| {
            buffer.view(offset, size, access).map_err(|_| {
                let all = buffer.size();
                error!(
                    CL_INVALID_VALUE,
                    "{size} bytes at {offset} do not lie in an SVM allocation of {all} bytes"
                )
            })
        };
        self.find(address).map(view).transpose()
    }

    fn shared(&self, pointer: *const c_void, size: usize) -> Result<Buffer> {
        self.view(pointer.addr(), size, Access::ReadWrite)?.ok_or_else(|| not_shared(pointer.addr()))
    }
}

impl Context {
    fn free_shared(&self, address: usize) -> Result {
        match self.allocations.find(address) {
            Some((buffer, 0)) => {
                self.allocations.remove(address as u64);
                self.tell(Happening::Free, &buffer, 0);
            }
            // No program frees such a pointer on purpose.
            _ if address != 0 => {
                let error =
                    error!(CL_INVALID_VALUE, "{address:#x} is not the start of a live SVM allocation");
                return Err(Error { after_release: true, ..error });
            }
            _ => {}
        }
        Ok(())
    }
}

fn not_shared(address: usize) -> Error {
    error!(CL_INVALID_VALUE, "{address:#x} is not in an SVM allocation of the context")
}

pub(crate) fn allocate(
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
    let limit = Settings::global().limits.global_memory;
    ensure!(
        (1..=limit).contains(&(size as u64)),
        CL_INVALID_VALUE,
        "the size is {size}, but must be from 1 to {limit} bytes"
    );
    ensure!(alignment.count_ones() <= 1, CL_INVALID_VALUE, "the alignment {alignment} is not a power of two");
    let buffer = Buffer::shared(size, alignment as usize, Flags::new(flags)?.access())?;
    let pointer = buffer.host_pointer().as_ptr().cast();
    context.tell(Happening::Allocate, &buffer, 0);
    context.allocations.insert(buffer);
    Ok(pointer)
}

pub(crate) fn free(context: Arc<Context>, pointer: *mut c_void) -> Result {
    context.free_shared(pointer.addr())
}

pub(crate) fn enqueue_free(
    command: Command,
    pointers: &[*mut c_void],
    callback: Option<Callback<SvmFreeFn>>,
) -> Result {
    let queue = command.queue.clone();
    let addresses: Vec<_> = pointers.iter().map(|pointer| pointer.expose_provenance()).collect();
    command.submit(CL_COMMAND_SVM_FREE, move |_| {
        let Some(callback) = &callback else {
            return addresses.iter().try_for_each(|&address| queue.context.free_shared(address));
        };
        let mut pointers: Vec<_> =
            addresses.iter().copied().map(std::ptr::with_exposed_provenance_mut).collect();
        callback.call(queue.handle().raw(), &mut pointers);
        Ok(())
    })
}

/// Either side may be the host's own memory.
pub(crate) fn copy(
    command: Command,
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
    let [to, from] = [to, from].map(|side| side.into_buffer(&command.queue.context, size, Access::ReadWrite));
    let (to, from) = (to?, from?);
    let context = command.queue.context.clone();
    command.submit_transfer(CL_COMMAND_SVM_MEMCPY, move |transfer| {
        transfer.uses_all(&from, Use::Read);
        transfer.uses_all(&to, Use::Write);
        for (kind, side) in [(Happening::HostRead, &from), (Happening::HostWrite, &to)] {
            if context.allocations.find(side.host_pointer().addr().get()).is_some() {
                context.tell(kind, side, 0);
            }
        }
        Ok(to.copy_from(0, &from, 0, size)?)
    })
}

pub(crate) fn fill(command: Command, pointer: *mut c_void, pattern: Option<&[u8]>, size: usize) -> Result {
    let buffer = command.queue.context.allocations.shared(pointer, size)?;
    let pattern = transfer::check_pattern(pattern, pointer.addr(), size)?;
    let context = command.queue.context.clone();
    command.submit_transfer(CL_COMMAND_SVM_MEMFILL, move |transfer| {
        transfer.uses_all(&buffer, Use::Write);
        context.tell(Happening::HostWrite, &buffer, 0);
        Ok(buffer.fill(0, size, &pattern)?)
    })
}

pub(crate) fn map(command: Command, flags: cl_map_flags, pointer: *mut c_void, size: usize) -> Result {
    ensure!(size != 0, CL_INVALID_VALUE, "the size is 0");
    let (buffer, usage) = (command.queue.context.allocations.shared(pointer, size)?, Use::of_map(flags)?);
    let context = command.queue.context.clone();
    command.submit_transfer(CL_COMMAND_SVM_MAP, move |transfer| {
        transfer.uses_all(&buffer, usage);
        context.tell(Happening::Map, &buffer, usage.flags());
        Ok(buffer.mark_written(0, if usage == Use::Write { size } else { 0 })?)
    })
}

pub(crate) fn unmap(command: Command, pointer: *mut c_void) -> Result {
    let context = command.queue.context.clone();
    let start = context.allocations.shared(pointer, 0)?;
    command.submit(CL_COMMAND_SVM_UNMAP, move |_| {
        context.tell(Happening::Unmap, &start, 0);
        Ok(())
    })
}

pub(crate) fn migrate(
    command: Command,
    pointers: &[*const c_void],
    sizes: Option<&[usize]>,
    flags: cl_mem_migration_flags,
) -> Result {
    ensure!(!pointers.is_empty(), CL_INVALID_VALUE, "there are no pointers");
    for (position, &pointer) in pointers.iter().enumerate() {
        command.queue.context.allocations.shared(pointer, sizes.map_or(0, |sizes| sizes[position]))?;
    }
    transfer::check_migration_flags(flags)?;
    command.submit_empty(CL_COMMAND_SVM_MIGRATE_MEM)
}

/// `clSetKernelExecInfo`. A kernel can reach every allocation, so there is nothing to keep.
pub(crate) fn check_exec_info(
    context: Arc<Context>,
    name: cl_kernel_exec_info,
    value: Option<&[u8]>,
    size: usize,
) -> Result {
    match (name, value.or((size == 0).then_some(&[]))) {
        (CL_KERNEL_EXEC_INFO_SVM_PTRS, Some(bytes)) if size.is_multiple_of(size_of::<usize>()) => {
            let mut addresses = bytes.chunks(size_of::<usize>()).map(bytemuck::pod_read_unaligned::<usize>);
            let stray =
                addresses.find(|&address| address != 0 && context.allocations.find(address).is_none());
            stray.map_or(Ok(()), |address| Err(not_shared(address)))
        }
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some([0, 0, 0, 0])) => Ok(()),
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, Some([_, _, _, _])) => {
            crate::absent::refuse("fine-grained SVM")
        }
        _ => Err(error!(CL_INVALID_VALUE, "{name:#x} is not a `param_name` that takes this value")),
    }
}
