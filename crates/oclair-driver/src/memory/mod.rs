//! Memory objects: buffers, sub-buffers and images.

mod flags;
mod graphics;
mod image;
mod map;
mod pointer;
mod svm;
mod transfer;
mod usm;

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_api::callback::{Callback, Destructors, ObjectFn};
use oclair_api::handle::{Handle, Kind, Object};
use oclair_api::{Answer, BufferApi, HostMemory, Properties, Rectangle, Result, ensure, error};
use oclair_observe::Kind as EventKind;
use oclair_sim::Buffer;
use opencl_sys::*;

use self::flags::Flags;
use self::image::Image;
use crate::VirtualDriver;
use crate::command::Command;
use crate::context::Context;
use crate::host_memory::{FineGrained, HostBytes, HostCopy};
use crate::region::{Region, Usage, out_of_memory, out_of_range};
use crate::storage::{GraphicsLink, Storage};

pub(crate) struct Memory {
    handle: Handle,
    pub context: Arc<Context>,
    flags: Flags,
    properties: Properties<cl_mem_properties>,
    pub buffer: Buffer,
    parent: Option<Arc<Memory>>,
    image: Option<Image>,
    pub storage: Arc<Storage>,
    /// Where it starts in that.
    origin: usize,
    destructors: Destructors,
}

impl Object for Memory {
    fn kind() -> Kind {
        Kind::Memory
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<dyn Object> {
        self.context.clone()
    }

    fn released(&self) {
        self.direct3d().into_iter().for_each(|subresource| subresource.stop_sharing());
    }

    fn describe(&self) -> Option<String> {
        let what = if self.parent.is_some() { "sub-buffer" } else { "buffer" };
        Some(
            self.image
                .map_or_else(|| format!("a {what} of {} bytes", self.buffer.size()), |it| it.describe()),
        )
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.storage.forget_mappings(self.handle.raw());
        if self.has_own_address() {
            let unreleased = self.storage.graphics.get().and_then(GraphicsLink::check_released);
            self.context.report(self.storage.check_whole().into_iter().chain(unreleased).collect());
            self.context.allocations.remove(self.buffer.address());
            self.context.emit(EventKind::Free, &self.buffer, 0);
        }
        if !self.destructors.is_empty() {
            // The callback tells the host that the object's commands have ended.
            let commands = self.storage.commands();
            commands.iter().filter(|it| it.has_ended()).for_each(|command| self.context.host_sees(command));
        }
        self.destructors.run(self.handle.raw());
    }
}

impl Memory {
    /// An object of `size` bytes. The `host`, if the flags call for one, has only those of `extent`.
    fn allocate(
        context: Arc<Context>,
        flags: Flags,
        size: usize,
        extent: Region,
        host: Option<HostMemory>,
    ) -> Result<Self> {
        let (access, array) = (flags.access(), host.filter(|_| flags.any(CL_MEM_USE_HOST_PTR)));
        if let Some((storage, origin)) = array.and_then(|array| context.allocations.find_svm(array.address()))
        {
            let room = storage.device.size() - origin;
            let too_large = |_| {
                error!(
                    CL_INVALID_BUFFER_SIZE,
                    "the size is {size}, but the SVM allocation has {room} bytes left"
                )
            };
            let buffer = storage.device.view(origin, size, access).map_err(too_large)?;
            storage.fine_grained.iter().for_each(FineGrained::stop_comparing);
            return Ok(Self::over(context, flags, buffer, storage, origin));
        }
        let new = || Buffer::new(size as u64, access).map_err(out_of_memory);
        let storage = Arc::new(match array {
            Some(array) if context.checks_host() => {
                let device = new()?;
                let copy = HostCopy::of_array(HostBytes::new(array, extent), extent, &device)?;
                device.mark_written(0, size).map_err(out_of_range)?;
                Storage::with_host(device, Some(copy), false)
            }
            Some(array) => Storage::with_host(HostBytes::as_buffer(array, size, access)?, None, false),
            None => Storage::new(new()?),
        });
        context.scheduler.note_allocation(size);
        context.allocations.insert(storage.clone());
        context.emit(EventKind::Allocate, &storage.device, 0);
        let memory = Self::over(context, flags, storage.device.clone(), storage, 0);
        if let Some(host) = host.filter(|_| flags.any(CL_MEM_COPY_HOST_PTR)) {
            memory.context.emit(EventKind::HostWrite, &memory.buffer, 0);
            HostBytes::new(host, extent).copy_to(&memory.buffer, extent)?;
        }
        Ok(memory)
    }

    /// A buffer of some of its parent's bytes.
    fn within(parent: Arc<Memory>, flags: Flags, origin: usize, size: usize) -> Result<Self> {
        let view = parent.buffer.view(origin, size, flags.access()).map_err(out_of_range)?;
        let mut memory =
            Self::over(parent.context.clone(), flags, view, parent.storage.clone(), parent.origin + origin);
        memory.parent = Some(parent);
        Ok(memory)
    }

    fn over(
        context: Arc<Context>,
        flags: Flags,
        buffer: Buffer,
        storage: Arc<Storage>,
        origin: usize,
    ) -> Self {
        Self {
            handle: Handle::new(),
            context,
            flags,
            properties: Properties::default(),
            buffer,
            parent: None,
            image: None,
            storage,
            origin,
            destructors: Destructors::default(),
        }
    }

    /// Its bytes in its storage, without the padding of an image's rows.
    pub fn extent(&self) -> Region {
        self.image.map_or(Region::linear(0, self.buffer.size()), |image| image.extent()).moved_by(self.origin)
    }

    /// Whether it is more than a view of another allocation of its context.
    fn has_own_address(&self) -> bool {
        self.parent.is_none() && !self.storage.is_svm
    }
}

impl BufferApi for VirtualDriver {
    fn create_buffer(
        context: Arc<Context>,
        properties: Properties<cl_mem_properties>,
        flags: cl_mem_flags,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result<Arc<Memory>> {
        ensure!(properties.pairs().next().is_none(), CL_INVALID_PROPERTY, "a buffer has no properties");
        let flags = Flags::new(flags)?;
        let limit = context.description().limits.allocation;
        let possible = (1..=limit).contains(&(size as u64));
        ensure!(possible, CL_INVALID_BUFFER_SIZE, "the size is {size}, but must be from 1 to {limit} bytes");
        flags.check_host_pointer(host.is_some())?;
        let mut memory = Memory::allocate(context, flags, size, Region::linear(0, size), host)?;
        memory.properties = properties;
        Ok(Arc::new(memory))
    }

    fn create_sub_buffer(
        parent: Arc<Memory>,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: Option<&cl_buffer_region>,
    ) -> Result<Arc<Memory>> {
        parent.check_is_buffer()?;
        ensure!(parent.parent.is_none(), CL_INVALID_MEM_OBJECT, "the buffer is itself a sub-buffer");
        let flags = Flags::new(flags)?.inherit_from(parent.flags)?;
        ensure!(
            kind == CL_BUFFER_CREATE_TYPE_REGION,
            CL_INVALID_VALUE,
            "{kind:#x} is not a `buffer_create_type`"
        );
        let &cl_buffer_region { origin, size } =
            region.ok_or_else(|| error!(CL_INVALID_VALUE, "`buffer_create_info` is NULL"))?;
        ensure!(size != 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
        Region::linear(origin, size).check_within(parent.buffer.size())?;
        let alignment = parent.context.description().limits.base_alignment;
        ensure!(
            origin.is_multiple_of(alignment),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin {origin} is not a multiple of {alignment} (CL_DEVICE_MEM_BASE_ADDR_ALIGN)"
        );
        Memory::within(parent, flags, origin, size).map(Arc::new)
    }

    fn memory_info(memory: Arc<Memory>, name: cl_mem_info, answer: Answer) -> Result {
        match name {
            CL_MEM_TYPE => answer.uint(memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind)),
            CL_MEM_FLAGS => answer.ulong(memory.flags.bits()),
            CL_MEM_SIZE => answer.size(memory.buffer.size()),
            CL_MEM_HOST_PTR if memory.flags.any(CL_MEM_USE_HOST_PTR) => answer.pointer(
                std::ptr::with_exposed_provenance_mut(memory.storage.host_address() + memory.origin),
            ),
            CL_MEM_HOST_PTR => answer.null(),
            CL_MEM_MAP_COUNT => answer.uint(memory.storage.map_count(memory.handle.raw()) as cl_uint),
            CL_MEM_REFERENCE_COUNT => answer.uint(memory.handle.references()),
            CL_MEM_CONTEXT => answer.handle(memory.context.handle().raw()),
            CL_MEM_ASSOCIATED_MEMOBJECT => match &memory.parent {
                Some(parent) => answer.handle(parent.handle.raw()),
                None => answer.null(),
            },
            CL_MEM_OFFSET => {
                answer.size(memory.parent.as_ref().map_or(0, |parent| memory.origin - parent.origin))
            }
            CL_MEM_USES_SVM_POINTER => answer.boolean(memory.storage.is_svm),
            cl_d3d11::CL_MEM_D3D11_RESOURCE_KHR => answer.pointer(memory.direct3d()?.name().0),
            CL_MEM_PROPERTIES => answer.list(memory.properties.as_given()),
            _ => answer.unknown(name),
        }
    }

    fn set_memory_destructor(memory: Arc<Memory>, callback: Callback<ObjectFn>) -> Result {
        memory.destructors.add(callback);
        memory.context.has_memory_destructors.store(true, Ordering::Relaxed);
        memory.context.scheduler.release_held();
        Ok(())
    }

    fn read_buffer(
        command: Command,
        buffer: Arc<Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::linear(command.blocking(blocking), Usage::Read, buffer, offset, size, host)
    }

    fn write_buffer(
        command: Command,
        buffer: Arc<Memory>,
        blocking: bool,
        offset: usize,
        size: usize,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::linear(command.blocking(blocking), Usage::Write, buffer, offset, size, host)
    }

    fn copy_buffer(command: Command, buffers: [Arc<Memory>; 2], offsets: [usize; 2], size: usize) -> Result {
        transfer::copy(command, buffers, offsets, size)
    }

    fn read_buffer_rect(
        command: Command,
        buffer: Arc<Memory>,
        blocking: bool,
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::rectangular(command.blocking(blocking), Usage::Read, buffer, sides, extent, host)
    }

    fn write_buffer_rect(
        command: Command,
        buffer: Arc<Memory>,
        blocking: bool,
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
        host: Option<HostMemory>,
    ) -> Result {
        transfer::rectangular(command.blocking(blocking), Usage::Write, buffer, sides, extent, host)
    }

    fn copy_buffer_rect(
        command: Command,
        buffers: [Arc<Memory>; 2],
        sides: [Rectangle; 2],
        extent: Option<&[usize]>,
    ) -> Result {
        transfer::copy_rectangle(command, buffers, sides, extent)
    }

    fn fill_buffer(
        command: Command,
        buffer: Arc<Memory>,
        pattern: Option<&[u8]>,
        offset: usize,
        size: usize,
    ) -> Result {
        transfer::fill(command, buffer, pattern, offset, size)
    }

    fn migrate(command: Command, objects: &[Arc<Memory>], flags: cl_mem_migration_flags) -> Result {
        transfer::migrate(command, objects, flags)
    }

    fn map_buffer(
        command: Command,
        buffer: Arc<Memory>,
        blocking: bool,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
    ) -> Result<*mut c_void> {
        map::map(command.blocking(blocking), buffer, flags, offset, size)
    }

    fn unmap(command: Command, memory: Arc<Memory>, address: usize) -> Result {
        map::unmap(command, memory, address)
    }
}
