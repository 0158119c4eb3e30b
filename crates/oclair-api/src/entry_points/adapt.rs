//! The entry points that take more than one expression to reach a [`Driver`]'s method. It is all safe code.

use std::ffi::c_void;
use std::sync::Arc;

use oclair_observe::abi::ForeignPlugin;
use opencl_sys::*;

use crate::callback::{Callback, ContextFn};
use crate::dispatch::RawHandle;
use crate::driver::{Driver, GlObject};
use crate::error::Result;
use crate::handle;
use crate::parameters::{
    Answer, BuildRequest, HandleOut, HostMemory, NativeKernel, Out, Properties, WorkSizes,
};

pub(super) fn list_devices<D: Driver>(
    platform: RawHandle,
    wanted: cl_device_type,
    devices: Out<RawHandle>,
    count: Out<cl_uint>,
) -> Result {
    match D::devices(platform, wanted) {
        Ok(found) => devices.enumerate(&found, &count),
        Err(error) if error.status == CL_INVALID_PLATFORM => Err(error),
        // Clients read the count even when no device was found.
        Err(error) => devices.enumerate(&[], &count).and(Err(error)),
    }
}

/// A driver that copies can share with any Direct3D device, so all of its devices are preferred.
pub(super) fn list_direct3d_devices<D: Driver>(
    platform: RawHandle,
    (source, set): (cl_uint, cl_uint),
    devices: Out<RawHandle>,
    count: Out<cl_uint>,
) -> Result {
    use opencl_sys::cl_d3d11::*;
    let is_source = matches!(source, CL_D3D11_DEVICE_KHR | CL_D3D11_DXGI_ADAPTER_KHR);
    ensure!(is_source, CL_INVALID_VALUE, "{source:#x} is no kind of Direct3D object");
    let is_set = matches!(set, CL_PREFERRED_DEVICES_FOR_D3D11_KHR | CL_ALL_DEVICES_FOR_D3D11_KHR);
    ensure!(is_set, CL_INVALID_VALUE, "{set:#x} is no set of devices");
    list_devices::<D>(platform, CL_DEVICE_TYPE_ALL, devices, count)
}

/// `places` has one for the device's time, if that is wanted, and then one for the host's.
pub(super) fn read_timers<D: Driver>(device: RawHandle, places: &[Out<cl_ulong>]) -> Result {
    let times = D::device_and_host_timer(device)?;
    let given = places.iter().all(|place| place.capacity().is_some());
    ensure!(given, CL_INVALID_VALUE, "the place for a timestamp is NULL");
    places.iter().rev().zip(times.into_iter().rev()).for_each(|(place, time)| place.set(time));
    Ok(())
}

/// The start of every `clEnqueue...` call that has a wait list.
pub(super) fn command<D: Driver>(
    queue: Arc<D::Queue>,
    wait_list: Result<&[RawHandle]>,
    event: Out<RawHandle>,
) -> Result<D::Command> {
    let wait_list = wait_list.and_then(handle::get_all).map_err(|cause| {
        let mut error = error!(CL_INVALID_EVENT_WAIT_LIST, "in the wait list, {}", cause.reason);
        error.is_misuse = cause.is_misuse;
        error
    })?;
    D::command(queue, wait_list, HandleOut::new(event, D::dispatch()))
}

/// `clEnqueueMarker`.
pub(super) fn marker<D: Driver>(queue: Arc<D::Queue>, event: Out<RawHandle>) -> Result {
    ensure!(event.capacity().is_some(), CL_INVALID_VALUE, "`event` is NULL");
    D::enqueue_marker(command::<D>(queue, Ok(&[]), event)?)
}

/// `clEnqueueWaitForEvents`.
pub(super) fn barrier_after<D: Driver>(queue: Arc<D::Queue>, events: &[RawHandle]) -> Result {
    ensure!(!events.is_empty(), CL_INVALID_VALUE, "there are no events");
    D::enqueue_barrier(D::command(queue, handle::get_all(events)?, HandleOut::new(Out::NONE, D::dispatch()))?)
}

pub(super) fn link<D: Driver>(
    context: Arc<D::Context>,
    request: BuildRequest,
    inputs: &[RawHandle],
) -> Result<cl_program> {
    let mut returned = RawHandle::NULL;
    let linked = D::link_program(context, request, inputs, |program| {
        returned = handle::publish(program, D::dispatch());
    });
    linked.map(|()| returned.into()).map_err(|mut error| {
        error.returned = returned;
        error
    })
}

pub(super) fn create_kernel<D: Driver>(
    program: Arc<D::Program>,
    name: Option<&str>,
) -> Result<Arc<D::Kernel>> {
    D::create_kernel(program, name.ok_or_else(|| error!(CL_INVALID_VALUE, "`kernel_name` is NULL"))?)
}

pub(super) fn create_kernels<D: Driver>(
    program: Arc<D::Program>,
    handles: Out<RawHandle>,
    count: Out<cl_uint>,
) -> Result {
    let kernels = D::create_kernels(program)?;
    let found = kernels.len();
    if let Some(room) = handles.capacity() {
        ensure!(
            room >= found,
            CL_INVALID_VALUE,
            "there is room for {room} kernels, but the program has {found}"
        );
        handles
            .fill(&Vec::from_iter(kernels.into_iter().map(|kernel| handle::publish(kernel, D::dispatch()))));
    }
    count.set(found as cl_uint);
    Ok(())
}

pub(super) fn native_kernel<D: Driver>(
    command: D::Command,
    buffers: &[RawHandle],
    kernel: NativeKernel,
) -> Result {
    let buffers = buffers.iter().map(|&raw| (!raw.is_null()).then(|| handle::get(raw)).transpose());
    D::enqueue_native_kernel(command, kernel, buffers.collect::<Result<_>>()?)
}

pub(super) fn list_image_formats(
    all: &[cl_image_format],
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(formats.capacity() != Some(0), CL_INVALID_VALUE, "`num_entries` is 0, but a list is asked for");
    formats.fill(all);
    count.set(all.len() as cl_uint);
    Ok(())
}

/// `clCreateImage2D`, and with a depth `clCreateImage3D`.
pub(super) fn create_image<D: Driver>(
    context: Arc<D::Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    [image_width, image_height]: [usize; 2],
    depth: Option<usize>,
    [image_row_pitch, image_slice_pitch]: [usize; 2],
    host: Option<HostMemory>,
) -> Result<Arc<D::Memory>> {
    ensure!(depth != Some(1), CL_INVALID_IMAGE_SIZE, "the depth must be more than 1");
    let description = cl_image_desc {
        image_type: if depth.is_some() { CL_MEM_OBJECT_IMAGE3D } else { CL_MEM_OBJECT_IMAGE2D },
        image_width,
        image_height,
        image_depth: depth.unwrap_or(0),
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    let created = D::create_image(context, Properties::default(), flags, format, Some(&description), host);
    created.map_err(|cause| match cause.status {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", cause.reason),
        _ => cause,
    })
}

/// The addresses of pointers into shared virtual memory.
pub(super) fn addresses(pointers: &[*mut c_void]) -> Vec<usize> {
    pointers.iter().map(|pointer| pointer.expose_provenance()).collect()
}

pub(super) fn set_option<D: Driver>(
    context: Arc<D::Context>,
    name: Option<&str>,
    value: Option<&str>,
) -> Result {
    let (name, value) =
        name.zip(value).ok_or_else(|| error!(CL_INVALID_VALUE, "the name or the value is NULL"))?;
    D::set_context_option(context, name, value)
}

pub(super) fn create_device<D: Driver>(
    options: Option<&str>,
    notify: Option<Callback<ContextFn>>,
    device: Out<*mut c_void>,
) -> Result {
    ensure!(device.capacity().is_some(), CL_INVALID_VALUE, "`device` is NULL");
    let tell = |error: &crate::Error| notify.iter().for_each(|notify| notify.call(&error.reason));
    device.set(D::create_device(options.unwrap_or_default()).inspect_err(tell)?.into());
    Ok(())
}

pub(super) fn add_plugin<D: Driver>(
    context: Arc<D::Context>,
    plugin: std::result::Result<ForeignPlugin, String>,
) -> Result {
    D::add_plugin(
        context,
        plugin.map_err(|cause| error!(CL_INVALID_VALUE, "cannot use the plugin: {cause}"))?,
    )
}

pub(super) fn gl_object_info<D: Driver>(
    memory: Arc<D::Memory>,
    kind: Out<cl_uint>,
    name: Out<u32>,
) -> Result {
    let found = D::gl_object(memory).ok_or_else(|| {
        error!(CL_INVALID_GL_OBJECT, "the memory object was not made from an OpenGL object")
    })?;
    let (GlObject::Buffer(object) | GlObject::Renderbuffer(object) | GlObject::Texture { name: object, .. }) =
        found.0;
    kind.set(found.1);
    name.set(object);
    Ok(())
}

pub(super) fn gl_texture_info<D: Driver>(memory: Arc<D::Memory>, name: cl_uint, answer: Answer) -> Result {
    let Some((GlObject::Texture { target, level, .. }, _)) = D::gl_object(memory) else {
        return Err(error!(CL_INVALID_GL_OBJECT, "the memory object was not made from an OpenGL texture"));
    };
    match name {
        CL_GL_TEXTURE_TARGET => answer.uint(target),
        CL_GL_MIPMAP_LEVEL => answer.list(&[level]),
        _ => answer.unknown(name),
    }
}

pub(super) fn suggest_local_size<D: Driver>(
    queue: Arc<D::Queue>,
    kernel: Arc<D::Kernel>,
    sizes: WorkSizes,
    local: Out<usize>,
) -> Result {
    ensure!(local.capacity().is_some(), CL_INVALID_VALUE, "`suggested_local_work_size` is NULL");
    D::suggested_local_size(queue, kernel, sizes).map(|sides| local.fill(&sides))
}
