//! Kernels, their arguments and their launches.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use oclair_api::types::{Handles, SizeList};
use oclair_guard::NdRange;
use opencl_sys::*;

use super::then;
use crate::argument::Argument;
use crate::device::refusal;
use crate::kernel::{KERNELS, Kernel};
use crate::launch::{self, Request};
use crate::queue::Queue;
use crate::vendor::{self, Any, Handle, lock};
use crate::{collect, usage};

fn set_pointer(kernel: Handle, index: cl_uint, address: *const c_void, is_unified: bool) {
    KERNELS
        .get(kernel)
        .inspect(|kernel| kernel.set(index, Argument::Pointer { address: address as usize, is_unified }));
}

/// The twins would keep the argument's old value.
fn lose_track(kernel: Handle, function: &str) {
    let Some(kernel) = KERNELS.get(kernel) else { return };
    for on_device in &mut lock(&kernel.state).on_devices {
        on_device.twin = Err(refusal(format!("an argument was set by `{function}`")));
    }
}

/// The kernel that runs in the place of this one. A compiler may give it other sub-groups.
///
/// # Safety
/// Both are the client's handles.
unsafe fn runs_for(kernel: Any, device: Any) -> Any {
    // SAFETY: the caller's promise.
    let (handle, device) = unsafe { (Handle::new(kernel), Handle::new(device)) };
    KERNELS.get(handle).and_then(|it| it.twins(device).pop()).map_or(kernel, Handle::raw)
}

/// `None` if the call is so wrong that the driver had better get it as it is.
///
/// # Safety
/// Each list is null, or has a size for each dimension.
unsafe fn range(dimensions: cl_uint, [offset, global, local]: [SizeList; 3]) -> Option<NdRange> {
    (1..=3).contains(&dimensions).then_some(())?;
    let sizes = |list: SizeList, rest| {
        // SAFETY: the caller's promise.
        let size = |axis| if axis < dimensions as usize { (unsafe { *list.add(axis) }) as u64 } else { rest };
        (!list.is_null()).then(|| [0, 1, 2].map(size))
    };
    Some(NdRange {
        dimensions,
        offset: sizes(offset, 0).unwrap_or_default(),
        global: sizes(global, 1)?,
        local: sizes(local, 1),
    })
}

/// # Safety
/// The arguments are those of the client's call.
#[inline]
unsafe fn enqueue(
    (queue, kernel): (Any, Any),
    range: Option<NdRange>,
    (waits, wait_list, event): (cl_uint, Handles, *mut Any),
    call: impl Fn(Any, cl_uint, Handles, *mut Any) -> cl_int,
) -> cl_int {
    // SAFETY: the caller's promise.
    let (queue, handle, after) =
        unsafe { (Handle::new(queue), Handle::new(kernel), Handle::slice(waits, wait_list)) };
    let (Some(state), Some(range), Some((queue, is_followed)), true) =
        (KERNELS.get(handle), range, Queue::find(queue), (waits == 0) == wait_list.is_null())
    else {
        return call(kernel, waits, wait_list, event);
    };
    let enqueue = |kernel: Handle, after: &[Handle], event| {
        let (waits, wait_list) = vendor::raw_list(after);
        call(kernel.raw(), waits, wait_list, event)
    };
    let status = launch::launch(&state, &queue, &Request { handle, range, after, event, enqueue: &enqueue });
    if !is_followed {
        collect::retire_current(&queue, &mut lock(&queue.faults), std::time::Duration::ZERO);
    }
    status
}

hooks! { forward, original;
    fn clCreateKernel(program: Any, name: *const c_char, status: *mut cl_int) -> Any {
        then(forward(), |kernel| Kernel::register(Handle::new(kernel)))
    }

    fn clCreateKernelsInProgram(program: Any, room: cl_uint, kernels: *mut Any, count: *mut cl_uint) -> cl_int {
        if kernels.is_null() {
            return forward();
        }
        let mut made = 0;
        then(original(program, room, kernels, &mut made), |_| {
            oclair_api::Out::one(count).set(made);
            Handle::slice(made.min(room), kernels).iter().for_each(|&kernel| Kernel::register(kernel));
        })
    }

    fn clCloneKernel(model: Any, status: *mut cl_int) -> Any {
        then(forward(), |clone| _ = KERNELS.get(Handle::new(model)).inspect(|model| model.register_clone(Handle::new(clone))))
    }

    fn clRetainKernel(kernel: Any) -> cl_int {
        then(forward(), |_| KERNELS.retain(Handle::new(kernel)))
    }

    fn clReleaseKernel(kernel: Any) -> cl_int {
        Kernel::release(Handle::new(kernel));
        forward()
    }

    fn clSetKernelArg(kernel: Any, index: cl_uint, size: usize, value: *const c_void) -> cl_int {
        then(forward(), |_| {
            let Some(kernel) = KERNELS.get(Handle::new(kernel)) else { return };
            kernel.types.get(index as usize).inspect(|&&ty| kernel.set(index, Argument::new(ty, size, value.cast())));
        })
    }

    fn clSetKernelArgSVMPointer(kernel: Any, index: cl_uint, address: *const c_void) -> cl_int {
        then(forward(), |_| set_pointer(Handle::new(kernel), index, address, false))
    }

    fn clSetKernelExecInfo(kernel: Any, name: cl_uint, size: usize, value: *const c_void) -> cl_int {
        then(forward(), |_| {
            let value = if value.is_null() { &[] } else { std::slice::from_raw_parts(value.cast(), size) };
            KERNELS.get(Handle::new(kernel)).inspect(|kernel| kernel.set_exec_info(name, value));
        })
    }

    fn clGetKernelWorkGroupInfo(
        kernel: Any, device: Any, name: cl_uint, capacity: usize, value: Any, size: *mut usize
    ) -> cl_int {
        let Some(state) = KERNELS.get(Handle::new(kernel)) else { return forward() };
        let twins = state.twins(Handle::new(device));
        if let Some(twin) = twins.first().filter(|_| state.program.has_stubs) {
            return original(twin.raw(), device, name, capacity, value, size);
        }
        then(forward(), |_| {
            // A client that takes the largest group must get one that the twin can run.
            for twin in twins.iter().filter(|_| name == CL_KERNEL_WORK_GROUP_SIZE && !value.is_null()) {
                let (mut most, value) = (usize::MAX, value.cast::<usize>());
                original(twin.raw(), device, name, size_of::<usize>(), (&raw mut most).cast(), null_mut());
                value.write_unaligned(most.min(value.read_unaligned()));
            }
        })
    }

    fn clGetKernelSubGroupInfo(
        kernel: Any, device: Any, name: cl_uint, input_size: usize, input: *const c_void, capacity: usize, value: Any,
        size: *mut usize
    ) -> cl_int {
        original(runs_for(kernel, device), device, name, input_size, input, capacity, value, size)
    }

    fn clGetKernelArgInfo(kernel: Any, index: cl_uint, name: cl_uint, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        let is_stub = KERNELS.get(Handle::new(kernel)).is_some_and(|kernel| kernel.program.has_stubs);
        if is_stub { CL_KERNEL_ARG_INFO_NOT_AVAILABLE } else { forward() }
    }

    fn clEnqueueNDRangeKernel(
        queue: Any, kernel: Any, dimensions: cl_uint, offset: SizeList, global: SizeList, local: SizeList,
        waits: cl_uint, wait_list: Handles, event: *mut Any
    ) -> cl_int {
        let range = range(dimensions, [offset, global, local]);
        enqueue((queue, kernel), range, (waits, wait_list, event), |kernel, waits, wait_list, event| {
            original(queue, kernel, dimensions, offset, global, local, waits, wait_list, event)
        })
    }

    fn clEnqueueTask(queue: Any, kernel: Any, waits: cl_uint, wait_list: Handles, event: *mut Any) -> cl_int {
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        enqueue((queue, kernel), Some(range), (waits, wait_list, event), |kernel, waits, wait_list, event| {
            original(queue, kernel, waits, wait_list, event)
        })
    }
}

extension_hooks! { forward, original;
    fn clSetKernelArgMemPointerINTEL(kernel: Any, index: cl_uint, address: *const c_void) -> cl_int {
        then(forward(), |_| set_pointer(Handle::new(kernel), index, address, true))
    }

    fn clSetKernelArgSVMPointerARM(kernel: Any, index: cl_uint, address: *const c_void) -> cl_int {
        then(forward(), |_| lose_track(Handle::new(kernel), "clSetKernelArgSVMPointerARM"))
    }

    fn clSetKernelArgDevicePointerEXT(kernel: Any, index: cl_uint, address: u64) -> cl_int {
        then(forward(), |_| lose_track(Handle::new(kernel), "clSetKernelArgDevicePointerEXT"))
    }

    fn clCommandNDRangeKernelKHR(
        buffer: Any, queue: Any, properties: Any, kernel: Any, dimensions: cl_uint, offset: SizeList, global: SizeList,
        local: SizeList, waits: cl_uint, wait_list: Any, sync_point: Any, command: Any
    ) -> cl_int {
        if KERNELS.get(Handle::new(kernel)).is_some_and(|kernel| kernel.program.has_stubs) {
            return CL_INVALID_OPERATION;
        }
        then(forward(), |_| {
            KERNELS.get(Handle::new(kernel)).inspect(|kernel| {
                usage::launched(&kernel.name, None);
                launch::report_unchecked(kernel, &refusal("it is in a command buffer"));
            });
        })
    }
}
