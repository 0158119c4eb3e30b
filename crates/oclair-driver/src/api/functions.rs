//! Turns the list of entry points into `extern "C"` functions, and those into the dispatch table.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_void};

use oclair_observe::abi::{Foreign, Plugin};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use super::callback::Callback;
use super::client::{HostMemory, Out, Properties, array, binaries, list, strings, text};
use super::entry_points::types::*;
use super::{Answer, Dispatch, Subject, call};
use crate::context::{self, Context};
use crate::error::Result;
use crate::handle::{Kind, Object, get, release, retain};
use crate::kernel::range::Sizes;
use crate::kernel::{self, Kernel};
use crate::memory::map::{self, Use};
use crate::memory::{self, Rectangle, image, svm, transfer};
use crate::platform::{self, Platform};
use crate::program::build::{self, Request};
use crate::program::{self, Program};
use crate::queue::{self, Command};
use crate::{absent, device, event, extension, sampler};

/// How the outcome of a body becomes what its function returns.
trait Returned: Sized {
    type Value;
    fn from_outcome(outcome: Result<Self::Value>) -> Self;
}

impl Returned for cl_int {
    type Value = ();
    fn from_outcome(outcome: Result) -> Self {
        status_of(&outcome)
    }
}

impl Returned for *mut c_void {
    type Value = Self;
    fn from_outcome(outcome: Result<Self>) -> Self {
        outcome.unwrap_or_else(|error| std::ptr::with_exposed_provenance_mut(error.returned))
    }
}

impl Returned for () {
    type Value = ();
    fn from_outcome(_: Result) {}
}

fn status_of<T>(outcome: &Result<T>) -> cl_int {
    outcome.as_ref().map_or_else(|error| error.status, |_| CL_SUCCESS)
}

/// Defines one function. The conversions in its body rely on the client to pass what the specification says.
macro_rules! define {
    ($name:ident($($parameter:ident: $type:ty),*) -> $returned:ty, $($errcode:ident)?, $body:expr) => {
        #[allow(unused_unsafe, reason = "some bodies take no pointer")]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $returned {
            let _ = ($(&$parameter,)*);
            // SAFETY: the client's promise, as above.
            let outcome = call(stringify!($name), first!($($parameter)*), || unsafe { $body });
            // SAFETY: the same.
            $(unsafe { Out::one($errcode) }.set(status_of(&outcome));)?
            Returned::from_outcome(outcome)
        }
    };
}

macro_rules! first {
    () => {
        None
    };
    ($first:ident $($rest:ident)*) => {
        Subject::address($first)
    };
}

macro_rules! define_all {
    ($($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        $(crate::expand_entry_point!(define, $form $name $parameters => $body);)*
    };
}

macro_rules! define_table {
    ($($form:ident $name:ident $parameters:tt => $body:expr;)*) => {
        define_all! { $($form $name $parameters => $body;)* }

        pub(crate) static DISPATCH: Dispatch = Dispatch(cl_icd_dispatch {
            $($name: Some($name),)*
            // SAFETY: the rest, for Direct3D, are optional functions and pointers, so zero is none.
            ..unsafe { std::mem::zeroed() }
        });
    };
}

crate::entry_points!(define_table);

define_all! {
    status clSetContextOptionOCLAIR(context: cl_context, name: *const c_char, value: *const c_char)
        => extension::set_option(get(context)?, text(name).as_deref(), text(value).as_deref());
    status clAddPluginOCLAIR(context: cl_context, plugin: *mut Plugin)
        => extension::add_plugin(get(context)?, Foreign::new(plugin));
    status clCaptureFindingsOCLAIR(context: cl_context) => extension::capture(get(context)?);
    status clConfineKernelsOCLAIR(context: cl_context) => extension::confine(get(context)?);
    status clTakeFindingsOCLAIR(context: cl_context, receive: Option<extension::ReceiveFinding>, data: Any)
        => extension::take(get(context)?, Callback::required(receive, data)?);
}

/// The function that `clGetExtensionFunctionAddress` gives for a name.
pub(crate) fn extension_function(name: &str) -> Option<*mut c_void> {
    let functions = [
        (c"clIcdGetPlatformIDsKHR", clGetPlatformIDs as *mut c_void),
        // Loaders ask for this one before they trust the table.
        (c"clGetPlatformInfo", clGetPlatformInfo as _),
        (c"clGetKernelSubGroupInfoKHR", clGetKernelSubGroupInfoKHR as _),
        (extension::SET_CONTEXT_OPTION, clSetContextOptionOCLAIR as extension::SetContextOption as _),
        (extension::ADD_PLUGIN, clAddPluginOCLAIR as extension::AddPlugin as _),
        (extension::CAPTURE_FINDINGS, clCaptureFindingsOCLAIR as extension::CaptureFindings as _),
        (extension::CONFINE_KERNELS, clConfineKernelsOCLAIR as extension::ConfineKernels as _),
        (extension::TAKE_FINDINGS, clTakeFindingsOCLAIR as extension::TakeFindings as _),
    ];
    functions
        .into_iter()
        .find_map(|(known, function)| (known.to_bytes() == name.as_bytes()).then_some(function))
}

/// One side of a rectangular transfer.
///
/// # Safety
/// `origin` is null or leads to three sizes.
unsafe fn rectangle<'a>(origin: *const usize, row_pitch: usize, slice_pitch: usize) -> Rectangle<'a> {
    // SAFETY: the caller's promise.
    Rectangle { origin: unsafe { array(origin, 3) }, row_pitch, slice_pitch }
}

/// The parameters that building, compiling and linking share.
///
/// # Safety
/// As for [`list`], [`text`] and [`Callback::optional`].
unsafe fn request<'a>(
    count: cl_uint,
    devices: Handles,
    options: *const c_char,
    notify: Option<ObjectFn>,
    data: Any,
) -> Result<Request<'a>> {
    // SAFETY: the caller's promise.
    unsafe {
        let (devices, callback) = (list("device_list", count, devices)?, Callback::optional(notify, data)?);
        Ok(Request { devices, options: text(options).unwrap_or_default().into(), callback })
    }
}
