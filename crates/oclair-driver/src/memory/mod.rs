//! Memory objects: buffers, sub-buffers and images.

mod flags;
pub(crate) mod image;
pub(crate) mod map;
mod region;
pub(crate) mod svm;
pub(crate) mod transfer;

use std::sync::Arc;

use oclair_observe::Kind as Happening;
use oclair_sim::Buffer;
use opencl_sys::*;

pub(crate) use self::flags::Flags;
use self::image::Image;
use self::map::Mappings;
pub(crate) use self::region::Rectangle;
use crate::api::Answer;
use crate::api::callback::{Callback, Destructors, ObjectFn};
use crate::api::client::{HostMemory, Properties};
use crate::context::Context;
use crate::error::Result;
use crate::handle::{self, Handle, Kind, Object};
use crate::settings::Settings;

/// A sub-buffer starts at a multiple of this: the size of `long16`.
pub(crate) const BASE_ALIGNMENT: usize = 128;

pub(crate) struct Memory {
    handle: Handle,
    pub context: Arc<Context>,
    flags: Flags,
    properties: Properties<cl_mem_properties>,
    pub buffer: Buffer,
    parent: Option<Arc<Memory>>,
    image: Option<Image>,
    /// Where it starts in the first object that had its bytes.
    origin: usize,
    /// One list for a buffer and all its sub-buffers.
    mappings: Arc<Mappings>,
    destructors: Destructors,
}

impl Object for Memory {
    fn kind() -> Kind {
        Kind::Memory
    }

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn context(self: Arc<Self>) -> Arc<Context> {
        self.context.clone()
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
        self.forget_mappings();
        if self.has_own_address() {
            self.context.allocations.remove(self.buffer.address());
            self.context.tell(Happening::Free, &self.buffer, 0);
        }
        self.destructors.run(self.handle.raw());
    }
}

impl Memory {
    /// A buffer of new bytes, or with `CL_MEM_USE_HOST_PTR` of the host's.
    fn allocate(context: Arc<Context>, flags: Flags, size: usize, host: Option<HostMemory>) -> Result<Self> {
        let buffer = match host {
            Some(host) if flags.any(CL_MEM_USE_HOST_PTR) => {
                host.into_buffer(&context, size, flags.access())?
            }
            _ => Buffer::new(size as u64, flags.access())?,
        };
        let memory = Self::over(context, flags, buffer);
        if memory.has_own_address() {
            memory.context.allocations.insert(memory.buffer.clone());
            memory.context.tell(Happening::Allocate, &memory.buffer, 0);
        }
        if flags.any(CL_MEM_COPY_HOST_PTR) {
            memory.context.tell(Happening::HostWrite, &memory.buffer, 0);
        }
        Ok(memory)
    }

    /// A buffer of some of its parent's bytes.
    fn within(parent: Arc<Memory>, flags: Flags, origin: usize, size: usize) -> Result<Self> {
        let mut memory =
            Self::over(parent.context.clone(), flags, parent.buffer.view(origin, size, flags.access())?);
        (memory.origin, memory.mappings) = (parent.origin + origin, parent.mappings.clone());
        memory.parent = Some(parent);
        Ok(memory)
    }

    fn over(context: Arc<Context>, flags: Flags, buffer: Buffer) -> Self {
        Self {
            handle: Handle::new(),
            context,
            flags,
            properties: Properties::default(),
            buffer,
            parent: None,
            image: None,
            origin: 0,
            mappings: Arc::default(),
            destructors: Destructors::default(),
        }
    }

    /// Tells the observers of something that the host does with each row of a region.
    fn tell(&self, kind: Happening, region: region::Region, flags: u32) {
        let observers = &self.context.settings().launch.observers;
        if observers.want(kind) {
            let start = self.buffer.address();
            region
                .rows()
                .for_each(|row| observers.notify_host_event(kind, start + row as u64, region.width, flags));
        }
    }

    fn is_shared_virtual(&self) -> bool {
        self.buffer.address() == self.buffer.host_pointer().addr().get() as u64
    }

    /// Whether it is more than a view of another allocation of its context.
    fn has_own_address(&self) -> bool {
        self.parent.is_none() && !self.is_shared_virtual()
    }

    fn shares_bytes_with(&self, other: &Memory) -> bool {
        Arc::ptr_eq(&self.mappings, &other.mappings)
    }
}

pub(crate) fn create_buffer(
    context: Arc<Context>,
    properties: Properties<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Option<HostMemory>,
) -> Result<cl_mem> {
    ensure!(properties.pairs().next().is_none(), CL_INVALID_PROPERTY, "a buffer has no properties");
    let flags = Flags::new(flags)?;
    let limit = Settings::global().limits.global_memory;
    let possible = (1..=limit).contains(&(size as u64));
    ensure!(possible, CL_INVALID_BUFFER_SIZE, "the size is {size}, but must be from 1 to {limit} bytes");
    flags.check_host_pointer(host.is_some())?;
    let mut memory = Memory::allocate(context, flags, size, host)?;
    if let Some(host) = host.filter(|_| flags.any(CL_MEM_COPY_HOST_PTR)) {
        host.send(0, &memory.buffer, 0, size)?;
    }
    memory.properties = properties;
    Ok(handle::publish::<Memory>(memory))
}

pub(crate) fn create_sub_buffer(
    parent: Arc<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: Option<&cl_buffer_region>,
) -> Result<cl_mem> {
    parent.check_is_buffer()?;
    ensure!(parent.parent.is_none(), CL_INVALID_MEM_OBJECT, "the buffer is itself a sub-buffer");
    let flags = Flags::new(flags)?.under(parent.flags)?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION,
        CL_INVALID_VALUE,
        "{kind:#x} is not a `buffer_create_type`"
    );
    let &cl_buffer_region { origin, size } =
        region.ok_or_else(|| error!(CL_INVALID_VALUE, "`buffer_create_info` is NULL"))?;
    ensure!(size != 0, CL_INVALID_BUFFER_SIZE, "the size is 0");
    region::Region::linear(origin, size).check_within(&parent)?;
    ensure!(
        origin.is_multiple_of(BASE_ALIGNMENT),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "the origin {origin} is not a multiple of {BASE_ALIGNMENT} (CL_DEVICE_MEM_BASE_ADDR_ALIGN)"
    );
    Memory::within(parent, flags, origin, size).map(handle::publish::<Memory>)
}

pub(crate) fn set_destructor(memory: Arc<Memory>, callback: Callback<ObjectFn>) -> Result {
    memory.destructors.add(callback);
    Ok(())
}

pub(crate) fn info(memory: Arc<Memory>, name: cl_mem_info, answer: Answer) -> Result {
    match name {
        CL_MEM_TYPE => answer.uint(memory.image.map_or(CL_MEM_OBJECT_BUFFER, |image| image.kind)),
        CL_MEM_FLAGS => answer.ulong(memory.flags.bits()),
        CL_MEM_SIZE => answer.size(memory.buffer.size()),
        CL_MEM_HOST_PTR if memory.flags.any(CL_MEM_USE_HOST_PTR) => {
            answer.pointer(memory.buffer.host_pointer().as_ptr().cast())
        }
        CL_MEM_HOST_PTR => answer.null(),
        CL_MEM_MAP_COUNT => answer.uint(memory.map_count()),
        CL_MEM_REFERENCE_COUNT => answer.uint(memory.handle.references()),
        CL_MEM_CONTEXT => answer.pointer(memory.context.handle().raw()),
        CL_MEM_ASSOCIATED_MEMOBJECT => match &memory.parent {
            Some(parent) => answer.pointer(parent.handle.raw()),
            None => answer.null(),
        },
        CL_MEM_OFFSET => answer.size(if memory.image.is_some() { 0 } else { memory.origin }),
        CL_MEM_USES_SVM_POINTER => answer.boolean(memory.is_shared_virtual()),
        CL_MEM_PROPERTIES => answer.list(memory.properties.as_given()),
        _ => answer.unknown(name),
    }
}
