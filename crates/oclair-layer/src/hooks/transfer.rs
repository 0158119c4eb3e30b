//! Transfers: those that block are waits, `--summary` counts their bytes, and they initialise buffers.

use std::ffi::c_void;

use oclair_api::types::{Handles, NativeFn, SizeList};
use oclair_runtime::reporter::summary::Direction::{self, FromDevice, OnDevice, ToDevice};
use opencl_sys::*;

use super::then;
use crate::collect::{self, Awaited};
use crate::vendor::{Any, Handle, Returned, functions};
use crate::{memory, usage};

/// Makes a call that delivers the device's bytes to the host.
///
/// # Safety
/// `queue` is the client's argument to that call.
#[inline]
unsafe fn read<R: Returned>(queue: Any, blocking: cl_bool, call: impl FnOnce() -> R) -> R {
    // SAFETY: it serves only as a key.
    let queue = unsafe { Handle::new(queue) };
    if blocking == CL_FALSE { call() } else { collect::around(Awaited::Command(queue), call) }
}

#[inline]
fn count<R: Returned>(returned: R, direction: Direction, bytes: impl FnOnce() -> usize) -> R {
    then(returned, |_| {
        if usage::is_wanted() {
            usage::transferred(direction, bytes());
            collect::expect_exit();
        }
    })
}

fn count_map(pointer: Any, flags: cl_map_flags, bytes: impl Fn() -> usize) -> Any {
    if flags & CL_MAP_WRITE_INVALIDATE_REGION == 0 {
        count(pointer, FromDevice, &bytes);
    }
    if flags == CL_MAP_READ { pointer } else { count(pointer, ToDevice, bytes) }
}

fn copy_pointers(
    blocking: cl_bool,
    to: Any,
    from: *const c_void,
    size: usize,
    call: impl FnOnce() -> cl_int,
) -> cl_int {
    let status = if blocking == CL_FALSE { call() } else { collect::around(Awaited::Events, call) };
    match [to as usize, from as usize]
        .map(|address| usage::is_wanted() && memory::allocation_at(address).is_some())
    {
        [true, true] => count(status, OnDevice, || size),
        [true, false] => count(status, ToDevice, || size),
        [false, true] => count(status, FromDevice, || size),
        [false, false] => status,
    }
}

/// # Safety
/// The driver has accepted the region.
unsafe fn volume(region: SizeList) -> usize {
    // SAFETY: a region has three sizes.
    unsafe { region.cast::<[usize; 3]>().read() }.iter().product()
}

/// # Safety
/// The driver has accepted both.
unsafe fn image_bytes(image: Any, region: SizeList) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        volume(region) * Handle::new(image).get::<usize>(functions().clGetImageInfo, CL_IMAGE_ELEMENT_SIZE)
    }
}

hooks! { forward, original;
    fn clEnqueueReadBuffer(
        queue: Any, buffer: Any, blocking: cl_bool, offset: usize, size: usize, host: Any,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(read(queue, blocking, forward), FromDevice, || size)
    }

    fn clEnqueueWriteBuffer(
        queue: Any, buffer: Any, blocking: cl_bool, offset: usize, size: usize, host: *const c_void,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(count(forward(), ToDevice, || size), |_| memory::write(Handle::new(buffer), offset, size))
    }

    fn clEnqueueCopyBuffer(
        queue: Any, from: Any, to: Any, from_offset: usize, to_offset: usize, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(count(forward(), OnDevice, || size), |_| memory::write(Handle::new(to), to_offset, size))
    }

    fn clEnqueueFillBuffer(
        queue: Any, buffer: Any, pattern: *const c_void, pattern_size: usize, offset: usize, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(forward(), |_| memory::write(Handle::new(buffer), offset, size))
    }

    fn clEnqueueReadBufferRect(
        queue: Any, buffer: Any, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList, row: usize,
        slice: usize, host_row: usize, host_slice: usize, host: Any, waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(read(queue, blocking, forward), FromDevice, || volume(region))
    }

    fn clEnqueueWriteBufferRect(
        queue: Any, buffer: Any, blocking: cl_bool, origin: SizeList, host_origin: SizeList, region: SizeList, row: usize,
        slice: usize, host_row: usize, host_slice: usize, host: *const c_void,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(count(forward(), ToDevice, || volume(region)), |_| memory::write_all(Handle::new(buffer)))
    }

    fn clEnqueueCopyBufferRect(
        queue: Any, from: Any, to: Any, from_origin: SizeList, to_origin: SizeList, region: SizeList, from_row: usize,
        from_slice: usize, to_row: usize, to_slice: usize, waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(count(forward(), OnDevice, || volume(region)), |_| memory::write_all(Handle::new(to)))
    }

    fn clEnqueueMapBuffer(
        queue: Any, buffer: Any, blocking: cl_bool, flags: cl_map_flags, offset: usize, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any, status: *mut cl_int
    ) -> Any {
        then(count_map(read(queue, blocking, forward), flags, || size), |_| {
            (flags != CL_MAP_READ).then(|| memory::write(Handle::new(buffer), offset, size));
        })
    }

    fn clEnqueueReadImage(
        queue: Any, image: Any, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize, host: Any,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(read(queue, blocking, forward), FromDevice, || image_bytes(image, region))
    }

    fn clEnqueueWriteImage(
        queue: Any, image: Any, blocking: cl_bool, origin: SizeList, region: SizeList, row: usize, slice: usize,
        host: *const c_void, waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(forward(), ToDevice, || image_bytes(image, region))
    }

    fn clEnqueueCopyImage(
        queue: Any, from: Any, to: Any, from_origin: SizeList, to_origin: SizeList, region: SizeList,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(forward(), OnDevice, || image_bytes(from, region))
    }

    fn clEnqueueCopyImageToBuffer(
        queue: Any, image: Any, buffer: Any, origin: SizeList, region: SizeList, offset: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        let bytes = || image_bytes(image, region);
        then(count(forward(), OnDevice, bytes), |_| memory::write(Handle::new(buffer), offset, bytes()))
    }

    fn clEnqueueCopyBufferToImage(
        queue: Any, buffer: Any, image: Any, offset: usize, origin: SizeList, region: SizeList,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        count(forward(), OnDevice, || image_bytes(image, region))
    }

    fn clEnqueueMapImage(
        queue: Any, image: Any, blocking: cl_bool, flags: cl_map_flags, origin: SizeList, region: SizeList,
        row: *mut usize, slice: *mut usize, waits: cl_uint, wait_list: Handles, event: *mut Any, status: *mut cl_int
    ) -> Any {
        count_map(read(queue, blocking, forward), flags, || image_bytes(image, region))
    }

    fn clEnqueueSVMMap(
        queue: Any, blocking: cl_bool, flags: cl_map_flags, pointer: Any, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(read(queue, blocking, forward), |_| _ = count_map(pointer, flags, || size))
    }

    fn clEnqueueSVMMemcpy(
        queue: Any, blocking: cl_bool, to: Any, from: *const c_void, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        copy_pointers(blocking, to, from, size, forward)
    }

    fn clEnqueueNativeKernel(
        queue: Any, function: Option<NativeFn>, arguments: Any, size: usize, count: cl_uint, buffers: Handles,
        places: *mut *const c_void, waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        then(forward(), |_| Handle::slice(count, buffers).iter().copied().for_each(memory::write_all))
    }
}

extension_hooks! { forward, original;
    fn clEnqueueMemcpyINTEL(
        queue: Any, blocking: cl_bool, to: Any, from: *const c_void, size: usize,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        copy_pointers(blocking, to, from, size, forward)
    }
}
