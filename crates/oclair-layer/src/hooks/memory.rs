//! Making and freeing memory.

use oclair_api::types::SvmFreeFn;
use oclair_ir::Access;
use oclair_runtime::reporter::summary::Direction;
use opencl_sys::*;

use super::then;
use crate::memory::{self, Allocation};
use crate::usage;
use crate::vendor::{Any, Handle, Owned, functions};

const WITH_CONTENTS: cl_mem_flags = CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR;

fn buffer_created(buffer: Handle, flags: cl_mem_flags) {
    count_contents(buffer, flags);
    if memory::tracks_writes() && flags & WITH_CONTENTS == 0 {
        memory::created_uninitialised(buffer);
    }
}

fn image_created(image: Handle, flags: cl_mem_flags) {
    count_contents(image, flags);
    // Writes to the image will reach its buffer.
    if let Some(buffer) = image.related(functions().clGetMemObjectInfo, CL_MEM_ASSOCIATED_MEMOBJECT) {
        memory::write_all(buffer);
    }
}

fn count_contents(memory: Handle, flags: cl_mem_flags) {
    if usage::is_wanted() && flags & CL_MEM_COPY_HOST_PTR != 0 {
        usage::transferred(Direction::ToDevice, memory::size(memory));
    }
}

fn unified(start: Any, size: usize) {
    memory::allocated(Allocation {
        start: start as usize,
        size,
        access: Access::ReadWrite,
        is_unified: true,
    });
}

hooks! { forward, original;
    fn clCreateBuffer(context: Any, flags: cl_mem_flags, size: usize, host: Any, status: *mut cl_int) -> Any {
        then(forward(), |buffer| buffer_created(Handle::new(buffer), flags))
    }

    fn clCreateBufferWithProperties(
        context: Any, properties: *const cl_mem_properties, flags: cl_mem_flags, size: usize, host: Any,
        status: *mut cl_int
    ) -> Any {
        // A property may import memory that has contents.
        let imported = if properties.is_null() || *properties == 0 { 0 } else { CL_MEM_USE_HOST_PTR };
        then(forward(), |buffer| buffer_created(Handle::new(buffer), flags | imported))
    }

    fn clCreateImage(
        context: Any, flags: cl_mem_flags, format: *const cl_image_format, description: *const cl_image_desc, host: Any,
        status: *mut cl_int
    ) -> Any {
        then(forward(), |image| image_created(Handle::new(image), flags))
    }

    fn clCreateImageWithProperties(
        context: Any, properties: *const cl_mem_properties, flags: cl_mem_flags, format: *const cl_image_format,
        description: *const cl_image_desc, host: Any, status: *mut cl_int
    ) -> Any {
        then(forward(), |image| image_created(Handle::new(image), flags))
    }

    fn clCreateImage2D(
        context: Any, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, row: usize,
        host: Any, status: *mut cl_int
    ) -> Any {
        then(forward(), |image| image_created(Handle::new(image), flags))
    }

    fn clCreateImage3D(
        context: Any, flags: cl_mem_flags, format: *const cl_image_format, width: usize, height: usize, depth: usize,
        row: usize, slice: usize, host: Any, status: *mut cl_int
    ) -> Any {
        then(forward(), |image| image_created(Handle::new(image), flags))
    }

    fn clSVMAlloc(context: Any, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> Any {
        let access = memory::access(flags);
        then(forward(), |start| memory::allocated(Allocation { start: start as usize, size, access, is_unified: false }))
    }

    fn clSVMFree(context: Any, start: Any) -> () {
        memory::freed(start as usize);
        forward()
    }

    fn clEnqueueSVMFree(
        queue: Any, count: cl_uint, starts: *mut Any, free: Option<SvmFreeFn>, data: Any, waits: cl_uint,
        wait_list: *const Any, event: *mut Any
    ) -> cl_int {
        // A callback frees them by `clSVMFree`, if at all.
        if free.is_some() {
            return forward();
        }
        let mut command = std::ptr::null_mut();
        then(original(queue, count, starts, free, data, waits, wait_list, &mut command), |_| {
            // The client takes over the driver's reference, if it wants one.
            let own = if event.is_null() {
                Ok(Owned::new(command, functions().clReleaseEvent))
            } else {
                event.write(command);
                Owned::retain_event(Handle::new(command))
            };
            let starts = Handle::slice(count, starts).iter().map(|start| start.raw().addr()).collect();
            _ = own.map(|command| memory::freed_by(command, starts));
        })
    }
}

extension_hooks! { forward, original;
    fn clHostMemAllocINTEL(context: Any, properties: Any, size: usize, alignment: cl_uint, status: *mut cl_int) -> Any {
        then(forward(), |start| unified(start, size))
    }

    fn clDeviceMemAllocINTEL(
        context: Any, device: Any, properties: Any, size: usize, alignment: cl_uint, status: *mut cl_int
    ) -> Any {
        then(forward(), |start| unified(start, size))
    }

    fn clSharedMemAllocINTEL(
        context: Any, device: Any, properties: Any, size: usize, alignment: cl_uint, status: *mut cl_int
    ) -> Any {
        then(forward(), |start| unified(start, size))
    }

    fn clMemFreeINTEL(context: Any, start: Any) -> cl_int {
        memory::freed(start as usize);
        forward()
    }

    fn clMemBlockingFreeINTEL(context: Any, start: Any) -> cl_int {
        memory::freed(start as usize);
        forward()
    }
}
