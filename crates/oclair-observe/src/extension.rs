//! The C interface of the OpenCL extension `cl_oclair_findings`, with which a client sets a context's options and
//! takes its findings itself. The driver and the host library both use these declarations.
//!
//! This module is internal to oclair. The functions come from `clGetExtensionFunctionAddressForPlatform`.
//! Each returns a status code.

use std::ffi::{c_char, c_void};

use crate::abi::Plugin;

/// The name in the platform's and the devices' lists of extensions.
pub const NAME: &str = "cl_oclair_findings";

/// The name of a [`SetContextOption`].
pub const SET_CONTEXT_OPTION: &str = "clSetContextOptionOCLAIR";
/// The name of a [`CaptureFindings`].
pub const CAPTURE_FINDINGS: &str = "clCaptureFindingsOCLAIR";
/// The name of a [`TakeFindings`].
pub const TAKE_FINDINGS: &str = "clTakeFindingsOCLAIR";
/// The name of a [`ConfineKernels`].
pub const CONFINE_KERNELS: &str = "clConfineKernelsOCLAIR";
/// The name of an [`AddPlugin`].
pub const ADD_PLUGIN: &str = "clAddPluginOCLAIR";
/// The name of a [`CreateDevice`].
pub const CREATE_DEVICE: &str = "clCreateDeviceOCLAIR";
/// The name of a [`DescribeLaunch`].
pub const DESCRIBE_LAUNCH: &str = "clDescribeLaunchOCLAIR";

/// Sets an option for a context's later builds and launches. A context starts with those of the environment.
///
/// `name` is a flag of the `oclair` command without its dashes, such as `checks` or `timeout`, and `value` is
/// what follows that flag, or `1` or `0` for a switch. A bad name or value, or an option that holds for the
/// whole process, gives `CL_INVALID_VALUE`, and the context's callback is told why.
pub type SetContextOption =
    unsafe extern "C" fn(context: *mut c_void, name: *const c_char, value: *const c_char) -> i32;

/// From now on, keeps a context's findings for [`TakeFindings`] instead of printing and reporting them.
/// Warnings are kept only if `deny-warnings` is set, and are otherwise reported as usual. Nothing else is printed
/// for the context, but for what its kernels `printf`. Findings that are still kept when
/// the context or the process ends are reported after all.
pub type CaptureFindings = unsafe extern "C" fn(context: *mut c_void) -> i32;

/// Calls `receive` for each finding that has been kept, and forgets them. They are merged and sorted.
///
/// It does not wait, but a command's findings are there by the time that the command has ended. Without
/// [`CaptureFindings`] it gives `CL_INVALID_OPERATION`.
pub type TakeFindings = unsafe extern "C" fn(
    context: *mut c_void,
    receive: Option<ReceiveFinding>,
    user_data: *mut c_void,
) -> i32;

/// Gets one finding: as a line of JSON Lines with its line break, and as plain text without a last one. Both
/// are UTF-8, and valid only during the call.
pub type ReceiveFinding =
    unsafe extern "C" fn(json: *const c_char, text: *const c_char, user_data: *mut c_void);

/// From now on, a context's kernels reach only their arguments and their program's variables. A pointer to any
/// other allocation is out of bounds. It cannot be undone.
pub type ConfineKernels = unsafe extern "C" fn(context: *mut c_void) -> i32;

/// Has a plugin, as `oclair_plugin.h` describes it, observe a context from now on. It is finished
/// when the context is destroyed. Null, or a plugin of an unknown version, gives `CL_INVALID_VALUE`.
pub type AddPlugin = unsafe extern "C" fn(context: *mut c_void, plugin: *mut Plugin) -> i32;

/// Makes a device that the platform does not list, and that lasts as long as the process. Devices that were made
/// with the same options can share a context.
///
/// `options` has a line `name=value` for each. It takes those of [`SetContextOption`], `like`, and the device's
/// sizes. A bad one gives `CL_INVALID_VALUE`, and `notify`, which is like a context's callback, is told why.
pub type CreateDevice = unsafe extern "C" fn(
    options: *const c_char,
    notify: Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>,
    user_data: *mut c_void,
    device: *mut *mut c_void,
) -> i32;

/// Tells what the host library knows of a kernel's later launches, whose findings then speak of its calls.
///
/// [`TakeFindings`] gives their findings with the field `tag`, and merges only those of one tag. `thread` is null, or
/// names the launching thread. `shared` lists the indexes of `count` arguments that Rust passes by `&`, and that the
/// kernel therefore must not write.
pub type DescribeLaunch = unsafe extern "C" fn(
    kernel: *mut c_void,
    tag: u64,
    thread: *const c_char,
    count: u32,
    shared: *const u32,
) -> i32;
