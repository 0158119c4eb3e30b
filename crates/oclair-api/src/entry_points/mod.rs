//! Turns the list of entry points into `extern "C"` functions, and those into the dispatch table. Each is generic
//! over the driver, so a call reaches the driver's method directly.

#![allow(non_snake_case)]

mod adapt;
#[macro_use]
mod list;
mod unsupported;

use std::sync::Arc;

use oclair_observe::abi::{ForeignPlugin, Plugin};
use oclair_observe::extension;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

pub use self::list::types;
use self::types::*;
use crate::callback::{Callback, ContextFn};
use crate::dispatch::{Dispatch, RawHandle};
use crate::driver::{Driver, GlObject};
use crate::error::{Error, Result, catch_panic};
use crate::handle::{self, Kind, Object, get_all, release, retain};
use crate::parameters::{
    Answer, ArgumentValue, BuildRequest, ComObject, HostMemory, NativeKernel, Out, Properties, Rectangle,
    WorkSizes, array, binaries, list, strings, text,
};

/// Runs the body of an entry point, and reports its failure.
fn call<D: Driver, T>(
    function: &'static str,
    first: RawHandle,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let outcome = match catch_panic(|| D::missing_feature(function).map_or(Ok(()), D::unsupported)) {
        Ok(()) => catch_panic(body),
        Err(error) => Err(error),
    };
    outcome.inspect_err(|error| report_failure::<D>(function, first, error))
}

#[cold]
fn report_failure<D: Driver>(function: &str, first: RawHandle, error: &Error) {
    let _ = catch_panic(|| {
        let context = [first, error.handle].into_iter().find_map(handle::context_of);
        D::report_failure(context, &format!("`{function}` returned {error}"), error);
        Ok(())
    });
}

/// The first argument of a call, which leads to its context if it is a handle.
trait FirstArgument: Sized {
    fn handle(self) -> RawHandle {
        RawHandle::NULL
    }
}

impl FirstArgument for Any {
    fn handle(self) -> RawHandle {
        self.into()
    }
}

impl<T> FirstArgument for *const T {}
impl FirstArgument for u32 {}

/// What an entry point returns, made from the outcome of its body.
trait ReturnValue: Sized {
    type Success;
    fn from_outcome(outcome: Result<Self::Success>) -> Self;
}

impl ReturnValue for cl_int {
    type Success = ();
    #[inline]
    fn from_outcome(outcome: Result) -> Self {
        status_of(&outcome)
    }
}

impl ReturnValue for Any {
    type Success = Self;
    #[inline]
    fn from_outcome(outcome: Result<Self>) -> Self {
        outcome.unwrap_or_else(|error| error.returned.into())
    }
}

impl ReturnValue for () {
    type Success = ();
    fn from_outcome(_: Result) {}
}

fn status_of<T>(outcome: &Result<T>) -> cl_int {
    outcome.as_ref().map_or_else(|error| error.status, |_| CL_SUCCESS)
}

/// The object behind a handle.
fn get<T: Object>(raw: Any) -> Result<Arc<T>> {
    handle::get(raw.into())
}

/// Hands a new object to the client.
fn publish<D: Driver>(object: Result<Arc<impl Object>>) -> Result<Any> {
    Ok(handle::publish(object?, D::dispatch()).into())
}

/// Defines one function. The conversions in its body rely on the client to pass what the specification says.
macro_rules! define {
    ($name:ident($($parameter:ident: $type:ty),*) -> $returned:ty, $($errcode:ident)?, $body:expr) => {
        #[allow(unused_unsafe, reason = "some bodies take no pointer")]
        unsafe extern "C" fn $name<D: Driver>($($parameter: $type),*) -> $returned {
            let _ = ($(&$parameter,)*);
            // SAFETY: the client's promise, as above.
            let outcome = call::<D, _>(stringify!($name), first!($($parameter)*), || unsafe { $body });
            // SAFETY: the same.
            $(unsafe { Out::one($errcode) }.set(status_of(&outcome));)?
            ReturnValue::from_outcome(outcome)
        }
    };
}

macro_rules! first {
    () => {
        RawHandle::NULL
    };
    ($first:ident $($rest:ident)*) => {
        FirstArgument::handle($first)
    };
}

macro_rules! define_all {
    ($($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        $(expand_entry_point!(define, $form $name $parameters => $body);)*
    };
}

macro_rules! define_table {
    ($($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        define_all! { $($form $name $parameters => $body;)* }

        impl Dispatch {
            /// The entry points that lead to the driver `D`.
            pub const fn of<D: Driver>() -> Self {
                Self(cl_icd_dispatch {
                    $($name: Some($name::<D>),)*
                    // Khronos's loader calls these through the table.
                    clGetDeviceIDsFromD3D11KHR: Some(clGetDeviceIDsFromD3D11KHR::<D>),
                    clCreateFromD3D11BufferKHR: Some(clCreateFromD3D11BufferKHR::<D>),
                    clCreateFromD3D11Texture2DKHR: Some(clCreateFromD3D11Texture2DKHR::<D>),
                    clCreateFromD3D11Texture3DKHR: Some(clCreateFromD3D11Texture3DKHR::<D>),
                    clEnqueueAcquireD3D11ObjectsKHR: Some(clEnqueueAcquireD3D11ObjectsKHR::<D>),
                    clEnqueueReleaseD3D11ObjectsKHR: Some(clEnqueueReleaseD3D11ObjectsKHR::<D>),
                    // SAFETY: the rest, for Direct3D 9 and 10, are optional functions and pointers, so zero is none.
                    ..unsafe { std::mem::zeroed() }
                })
            }
        }
    };
}

entry_points!(define_table);

// `cl_oclair_findings`, which has no place in the table.
define_all! {
    status clSetContextOptionOCLAIR(context: cl_context, name: *const c_char, value: *const c_char)
        => adapt::set_option::<D>(get(context)?, text(name).as_deref(), text(value).as_deref());
    status clAddPluginOCLAIR(context: cl_context, plugin: *mut Plugin)
        => adapt::add_plugin::<D>(get(context)?, ForeignPlugin::new(plugin));
    status clCaptureFindingsOCLAIR(context: cl_context) => D::capture_findings(get(context)?);
    status clConfineKernelsOCLAIR(context: cl_context) => D::confine_kernels(get(context)?);
    status clTakeFindingsOCLAIR(context: cl_context, receive: Option<extension::ReceiveFinding>, data: Any)
        => D::take_findings(get(context)?, Callback::required(receive, data)?);
    status clCreateDeviceOCLAIR(options: *const c_char, notify: Option<ContextFn>, data: Any, device: *mut Any)
        => adapt::create_device::<D>(text(options).as_deref(), Callback::optional(notify, data)?, Out::one(device));
    status clDescribeLaunchOCLAIR(kernel: cl_kernel, tag: u64, thread: *const c_char, count: u32, shared: *const u32)
        => D::describe_launch(get(kernel)?, tag, text(thread).as_deref(), array(shared, count as usize).unwrap_or_default());
}

/// Defines functions that no library exports, and a function `$find` that gives one by its name.
macro_rules! define_extension {
    ($find:ident: $($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        define_all! { $($form $name $parameters => $body;)* }

        fn $find<D: Driver>(name: &str) -> Option<Any> {
            match name {
                $(stringify!($name) => Some($name::<D> as _),)*
                _ => None,
            }
        }
    };
}

define_extension! { optional_function:
    create clCreateProgramWithILKHR(context: cl_context, code: *const c_void, length: usize)
        => D::create_program_with_il(get(context)?, array(code.cast(), length));
    status clGetKernelSuggestedLocalWorkSizeKHR(
        queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint, offset: SizeList, global: SizeList,
        local: *mut usize
    ) => adapt::suggest_local_size::<D>(
        get(queue)?, get(kernel)?, WorkSizes::new(dimensions, [offset, global, std::ptr::null()]),
        Out::many(local, dimensions as usize),
    );
    errcode clHostMemAllocINTEL(
        context: cl_context, properties: *const cl_mem_properties_intel, size: usize, alignment: cl_uint
    ) => D::usm_allocate(
        get(context)?, CL_MEM_TYPE_HOST_INTEL, RawHandle::NULL, Properties::new(properties), size, alignment,
    );
    errcode clDeviceMemAllocINTEL(
        context: cl_context, device: cl_device_id, properties: *const cl_mem_properties_intel, size: usize,
        alignment: cl_uint
    ) => D::usm_allocate(
        get(context)?, CL_MEM_TYPE_DEVICE_INTEL, device.into(), Properties::new(properties), size, alignment,
    );
    errcode clSharedMemAllocINTEL(
        context: cl_context, device: cl_device_id, properties: *const cl_mem_properties_intel, size: usize,
        alignment: cl_uint
    ) => D::usm_allocate(
        get(context)?, CL_MEM_TYPE_SHARED_INTEL, device.into(), Properties::new(properties), size, alignment,
    );
    status clMemFreeINTEL(context: cl_context, pointer: Any)
        => D::usm_free(get(context)?, false, pointer.expose_provenance());
    status clMemBlockingFreeINTEL(context: cl_context, pointer: Any)
        => D::usm_free(get(context)?, true, pointer.expose_provenance());
    query clGetMemAllocInfoINTEL(context: cl_context, pointer: *const c_void, name: cl_mem_info_intel; answer)
        => D::usm_info(get(context)?, pointer.expose_provenance(), name, answer);
    status clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: cl_uint, pointer: *const c_void)
        => D::set_usm_argument(get(kernel)?, index, pointer.expose_provenance());
    enqueue clEnqueueMemcpyINTEL(blocking: cl_bool, to: Any, from: *const c_void, size: usize; command)
        => D::usm_copy(command, blocking != 0, HostMemory::new(to), HostMemory::new(from), size);
    enqueue clEnqueueMemFillINTEL(to: Any, pattern: *const c_void, pattern_size: usize, size: usize; command)
        => D::usm_fill(command, to.expose_provenance(), array(pattern.cast(), pattern_size), size);
    enqueue clEnqueueMemsetINTEL(to: Any, value: cl_int, size: usize; command)
        => D::usm_fill(command, to.expose_provenance(), Some(&[value as u8]), size);
    enqueue clEnqueueMigrateMemINTEL(pointer: *const c_void, size: usize, flags: cl_bitfield; command)
        => D::usm_migrate(command, pointer.expose_provenance(), size, flags);
    enqueue clEnqueueMemAdviseINTEL(pointer: *const c_void, size: usize, advice: cl_mem_advice_intel; command)
        => D::usm_advise(command, pointer.expose_provenance(), size, advice);
    status clGetDeviceIDsFromD3D11KHR(
        platform: cl_platform_id, source: cl_uint, _object: Any, set: cl_uint, room: cl_uint,
        devices: *mut cl_device_id, count: *mut cl_uint
    ) => adapt::list_direct3d_devices::<D>(
        platform.into(), (source, set), Out::many(devices.cast(), room as usize), Out::one(count),
    );
    create clCreateFromD3D11BufferKHR(context: cl_context, flags: cl_mem_flags, buffer: Any)
        => D::create_from_direct3d(get(context)?, flags, CL_MEM_OBJECT_BUFFER, ComObject::new(buffer), 0);
    create clCreateFromD3D11Texture2DKHR(context: cl_context, flags: cl_mem_flags, texture: Any, index: u32)
        => D::create_from_direct3d(get(context)?, flags, CL_MEM_OBJECT_IMAGE2D, ComObject::new(texture), index);
    create clCreateFromD3D11Texture3DKHR(context: cl_context, flags: cl_mem_flags, texture: Any, index: u32)
        => D::create_from_direct3d(get(context)?, flags, CL_MEM_OBJECT_IMAGE3D, ComObject::new(texture), index);
    enqueue clEnqueueAcquireD3D11ObjectsKHR(object_count: cl_uint, objects: Handles; command)
        => D::acquire_direct3d(command, get_all(list("mem_objects", object_count, objects.cast())?)?);
    enqueue clEnqueueReleaseD3D11ObjectsKHR(object_count: cl_uint, objects: Handles; command)
        => D::release_direct3d(command, get_all(list("mem_objects", object_count, objects.cast())?)?);
}

/// The function that `clGetExtensionFunctionAddress` gives for a name, or null.
fn extension_function<D: Driver>(name: Option<&str>) -> Any {
    match name.unwrap_or_default() {
        "clIcdGetPlatformIDsKHR" => clGetPlatformIDs::<D> as _,
        // Loaders ask for this one before they trust the table.
        "clGetPlatformInfo" => clGetPlatformInfo::<D> as _,
        "clGetKernelSubGroupInfoKHR" => clGetKernelSubGroupInfoKHR::<D> as _,
        "clGetGLContextInfoKHR" => clGetGLContextInfoKHR::<D> as _,
        "clCreateFromGLBuffer" => clCreateFromGLBuffer::<D> as _,
        "clCreateFromGLRenderbuffer" => clCreateFromGLRenderbuffer::<D> as _,
        "clCreateFromGLTexture" => clCreateFromGLTexture::<D> as _,
        "clGetGLObjectInfo" => clGetGLObjectInfo::<D> as _,
        "clGetGLTextureInfo" => clGetGLTextureInfo::<D> as _,
        "clEnqueueAcquireGLObjects" => clEnqueueAcquireGLObjects::<D> as _,
        "clEnqueueReleaseGLObjects" => clEnqueueReleaseGLObjects::<D> as _,
        extension::SET_CONTEXT_OPTION => clSetContextOptionOCLAIR::<D> as extension::SetContextOption as _,
        extension::ADD_PLUGIN => clAddPluginOCLAIR::<D> as extension::AddPlugin as _,
        extension::CAPTURE_FINDINGS => clCaptureFindingsOCLAIR::<D> as extension::CaptureFindings as _,
        extension::CONFINE_KERNELS => clConfineKernelsOCLAIR::<D> as extension::ConfineKernels as _,
        extension::TAKE_FINDINGS => clTakeFindingsOCLAIR::<D> as extension::TakeFindings as _,
        extension::CREATE_DEVICE => clCreateDeviceOCLAIR::<D> as extension::CreateDevice as _,
        extension::DESCRIBE_LAUNCH => clDescribeLaunchOCLAIR::<D> as extension::DescribeLaunch as _,
        // Clients take a function that they can get for one that they can call.
        name => {
            optional_function::<D>(name).filter(|_| D::missing_feature(name).is_none()).unwrap_or_default()
        }
    }
}
