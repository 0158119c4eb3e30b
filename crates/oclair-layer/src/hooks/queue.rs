//! Queues, and the calls that wait. `--summary` needs profiling, which a client that did not ask for it must not see.

use std::sync::atomic::Ordering;

use opencl_sys::*;

use super::{answer, then};
use crate::collect::{self, Awaited};
use crate::memory::OPEN_USER_EVENTS;
use crate::queue::{QUEUES, Queue};
use crate::usage;
use crate::vendor::{Any, Handle, functions};

/// Keeps a new queue.
fn created(queue: Handle, unprofiled: Option<Vec<cl_queue_properties>>) {
    if let Some(state) = Queue::ask(queue) {
        QUEUES.insert(queue, Queue { unprofiled, ..state });
    }
}

fn needs_profiling(flags: cl_command_queue_properties) -> bool {
    usage::is_wanted() && flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0
}

/// # Safety
/// `start` is null, or leads to pairs and then a zero.
unsafe fn create_with_properties(
    start: *const cl_queue_properties,
    create: impl FnOnce(*const cl_queue_properties) -> Any,
) -> Any {
    // SAFETY: the caller's promise.
    let given = unsafe { oclair_api::Properties::new(start) };
    let is_flags = |pair: &(_, _)| pair.0 == cl_queue_properties::from(CL_QUEUE_PROPERTIES);
    let flags = given.pairs().find(is_flags).map_or(0, |pair| pair.1);
    let others = given.pairs().filter(|pair| !is_flags(pair)).flat_map(<[_; 2]>::from);
    let profiled =
        Vec::from_iter(others.chain([CL_QUEUE_PROPERTIES.into(), flags | CL_QUEUE_PROFILING_ENABLE, 0]));
    let unprofiled = needs_profiling(flags).then(|| given.as_given().to_vec());
    let queue = create(if unprofiled.is_some() { profiled.as_ptr() } else { start });
    // SAFETY: the driver has just made it.
    then(queue, |queue| created(unsafe { Handle::new(queue) }, unprofiled))
}

hooks! { forward, original;
    fn clCreateCommandQueue(context: Any, device: Any, flags: cl_command_queue_properties, status: *mut cl_int) -> Any {
        let added = if needs_profiling(flags) { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let queue = original(context, device, flags | added, status);
        then(queue, |queue| created(Handle::new(queue), (added != 0).then(Vec::new)))
    }

    fn clCreateCommandQueueWithProperties(
        context: Any, device: Any, properties: *const cl_queue_properties, status: *mut cl_int
    ) -> Any {
        create_with_properties(properties, |properties| original(context, device, properties, status))
    }

    fn clRetainCommandQueue(queue: Any) -> cl_int {
        then(forward(), |_| QUEUES.retain(Handle::new(queue)))
    }

    fn clReleaseCommandQueue(queue: Any) -> cl_int {
        QUEUES.release(Handle::new(queue)).inspect(collect::close);
        forward()
    }

    fn clGetCommandQueueInfo(queue: Any, name: cl_uint, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        match (QUEUES.get(Handle::new(queue)).and_then(|queue| queue.unprofiled.clone()), name) {
            (Some(given), CL_QUEUE_PROPERTIES_ARRAY) => answer(&given, capacity, value, size),
            (Some(_), CL_QUEUE_PROPERTIES) => {
                let flags: cl_command_queue_properties = Handle::new(queue).get(Some(original), name);
                answer(&[flags & !CL_QUEUE_PROFILING_ENABLE], capacity, value, size)
            }
            _ => forward(),
        }
    }

    fn clGetEventProfilingInfo(event: Any, name: cl_uint, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        let queue = || QUEUES.get(Handle::new(event).related(functions().clGetEventInfo, CL_EVENT_COMMAND_QUEUE)?);
        let is_hidden = usage::is_wanted() && queue().is_some_and(|queue| queue.unprofiled.is_some());
        if is_hidden { CL_PROFILING_INFO_NOT_AVAILABLE } else { forward() }
    }

    fn clCreateUserEvent(context: Any, status: *mut cl_int) -> Any {
        then(forward(), |_| _ = OPEN_USER_EVENTS.fetch_add(1, Ordering::Relaxed))
    }

    fn clSetUserEventStatus(event: Any, status: cl_int) -> cl_int {
        then(forward(), |_| _ = OPEN_USER_EVENTS.fetch_sub(1, Ordering::Relaxed))
    }

    fn clFinish(queue: Any) -> cl_int {
        collect::around(Awaited::Queue(Handle::new(queue)), forward)
    }

    fn clWaitForEvents(count: cl_uint, events: *const Any) -> cl_int {
        collect::around(Awaited::Events, forward)
    }

    fn clGetEventInfo(event: Any, name: cl_uint, capacity: usize, value: Any, size: *mut usize) -> cl_int {
        then(forward(), |_| {
            // This is how a client that polls waits.
            let is_status = name == CL_EVENT_COMMAND_EXECUTION_STATUS && !value.is_null();
            if is_status && value.cast::<cl_int>().read_unaligned() <= CL_COMPLETE {
                collect::around(Awaited::Events, || ());
            }
        })
    }
}

extension_hooks! { forward, original;
    fn clCreateCommandQueueWithPropertiesKHR(
        context: Any, device: Any, properties: *const cl_queue_properties, status: *mut cl_int
    ) -> Any {
        create_with_properties(properties, |properties| original(context, device, properties, status))
    }
}
