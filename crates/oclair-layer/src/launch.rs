//! Enqueues a kernel's guarded twin in its place.

use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::Arc;

use oclair_guard::{NdRange, Refusal};
use oclair_ir::{Access, AddressSpace, Type};
use oclair_report::{Finding, Location};
use oclair_runtime::call_site::CallSite;
use oclair_runtime::reporter::Reporter;
use opencl_sys::*;

use crate::argument::Argument;
use crate::executable::unchecked;
use crate::kernel::{Kernel, OnDevice, State};
use crate::queue::Queue;
use crate::recheck::Inspection;
use crate::vendor::{Any, Handle, Owned, functions, lock};
use crate::{collect, memory, program, usage};

/// Makes the client's call for some kernel, with some wait list and some place for the event.
pub(crate) type Enqueue<'a> = &'a dyn Fn(Handle, &[Handle], *mut Any) -> cl_int;

/// A call of `clEnqueueNDRangeKernel` or of `clEnqueueTask`.
pub(crate) struct Request<'a> {
    pub handle: Handle,
    pub range: NdRange,
    pub after: &'a [Handle],
    /// Null, or the client's place for the event.
    pub event: *mut Any,
    pub enqueue: Enqueue<'a>,
}

pub(crate) fn launch(kernel: &Kernel, queue: &Arc<Queue>, request: &Request) -> cl_int {
    let mut state = lock(&kernel.state);
    let position = state.position(&queue.devices);
    let State { inputs, on_devices } = &mut *state;
    let mut on_device = position.map(|position| &mut on_devices[position]);
    let code = on_device.as_ref().and_then(|it| it.code.as_ref());
    let mut inspection = Inspection::begin(&kernel.name, code, inputs, request.range, queue, request.after);
    let extended = inspection.as_ref().map(|it| it.wait_list(request.after));
    let after = extended.as_deref().unwrap_or(request.after);

    let wants_event = inspection.is_some() || usage::is_wanted();
    let mut own_event = null_mut();
    let place = if request.event.is_null() && wants_event { &raw mut own_event } else { request.event };
    let has_twin = on_device.as_ref().is_some_and(|it| it.twin.is_ok());
    let last_status =
        Cell::new(if has_twin { CL_INVALID_KERNEL_ARGS } else { CL_INVALID_PROGRAM_EXECUTABLE });
    let enqueue = |kernel: Handle| {
        last_status.set((request.enqueue)(kernel, after, place));
        last_status.get()
    };
    let guarded = match &mut on_device {
        Some(OnDevice { twin: Ok(None), .. }) => None,
        Some(OnDevice { twin: Err(why), .. }) => Some(Err(why.clone())),
        Some(OnDevice { twin: Ok(Some(twin)), code: Some((executable, _)), .. }) => {
            let mut launch =
                |faults: &mut _| twin.launch(executable, inputs, request.range, faults, &enqueue);
            Some(match &mut inspection {
                Some(inspection) => launch(&mut inspection.faults),
                None => collect::with_buffer(queue, launch),
            })
        }
        _ => Some(Err(program::foreign())),
    };
    let status = match &guarded {
        Some(Ok(())) => CL_SUCCESS,
        Some(Err(why)) if kernel.program.has_stubs || on_device.is_some_and(|it| must_be_guarded(it)) => {
            // Any other failure is the client's own.
            if matches!(last_status.get(), CL_OUT_OF_RESOURCES | CL_INVALID_PROGRAM_EXECUTABLE) {
                let message =
                    format!("the kernel `{}` could not be launched, because {}", kernel.name, why.reason);
                report(kernel, Finding { message, ..unchecked(&kernel.name, why) });
            }
            last_status.get()
        }
        // If the fault is the client's, the vendor says so now.
        _ => enqueue(request.handle),
    };
    if status != CL_SUCCESS {
        return status;
    }
    if memory::tracks_writes() {
        note_writes(kernel, &inputs.arguments);
    }
    drop(state);

    if let Some(Err(why)) = guarded {
        report_unchecked(kernel, &why);
    }
    // SAFETY: the driver has just put an event there.
    let event = wants_event.then(|| unsafe {
        if own_event.is_null() {
            Owned::retain_event(Handle::new(*place)).ok()
        } else {
            Some(Owned::new(own_event, functions().clReleaseEvent))
        }
    });
    let event = event.flatten();
    if let Some((inspection, event)) = inspection.zip(event.as_deref()) {
        inspection.launched(queue, *event);
    }
    usage::launched(&kernel.name, event.filter(|_| usage::is_wanted()));
    collect::expect_exit();
    CL_SUCCESS
}

/// Whether the client's own kernel would miss what guarded launches have left in the program's variables.
fn must_be_guarded(on_device: &OnDevice) -> bool {
    on_device
        .code
        .as_ref()
        .is_some_and(|(executable, _)| executable.guarded.is_ok() && executable.module.has_variables())
}

/// Says, once for each kernel of a program, that it ran as it was.
pub(crate) fn report_unchecked(kernel: &Kernel, why: &Refusal) {
    report(kernel, unchecked(&kernel.name, why));
}

fn report(kernel: &Kernel, mut finding: Finding) {
    if kernel.program.is_first_report(&kernel.name) {
        finding.locations.push(Location { label: "launched here".into(), ..CallSite::current_location() });
        Reporter::global().report(&[finding]);
    }
}

fn note_writes(kernel: &Kernel, arguments: &[Argument]) {
    if kernel.types.len() != arguments.len() {
        return memory::expect_unseen_writes();
    }
    for (ty, argument) in kernel.types.iter().zip(arguments) {
        if let (Type::Pointer { space: AddressSpace::Global, .. }, Argument::Object(buffer, facts)) =
            (ty, argument)
            && !matches!(facts, oclair_guard::Argument::Buffer { access: Access::ReadOnly, .. })
        {
            memory::write_all(*buffer);
        }
    }
}
