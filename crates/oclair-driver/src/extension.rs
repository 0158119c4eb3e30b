//! `cl_oclair_findings`: a client sets a context's options, and takes its findings itself.
//!
//! The functions come from `clGetExtensionFunctionAddressForPlatform`, under the names given here.
//! `docs/device.md` has their C declarations.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use oclair_observe::abi::{Foreign, Plugin};
use oclair_report::{Colors, Findings, json_lines};
use opencl_sys::{cl_context, cl_int};

use crate::api::callback::Callback;
use crate::context::Context;
use crate::error::Result;
use crate::exit;
use crate::settings::{Setting, Settings, Topic};

/// The name in the platform's and the devices' lists of extensions.
pub const NAME: &str = "cl_oclair_findings";

/// The name of a [`SetContextOption`].
pub const SET_CONTEXT_OPTION: &CStr = c"clSetContextOptionOCLAIR";
/// The name of a [`CaptureFindings`].
pub const CAPTURE_FINDINGS: &CStr = c"clCaptureFindingsOCLAIR";
/// The name of a [`TakeFindings`].
pub const TAKE_FINDINGS: &CStr = c"clTakeFindingsOCLAIR";
/// The name of a [`ConfineKernels`].
pub const CONFINE_KERNELS: &CStr = c"clConfineKernelsOCLAIR";
/// The name of an [`AddPlugin`].
pub const ADD_PLUGIN: &CStr = c"clAddPluginOCLAIR";

/// Sets an option for a context's later builds and launches. A context starts with those of the environment.
///
/// `name` is a flag of the `oclair` command without its dashes, such as `checks` or `timeout`, and `value` is
/// what follows that flag, or `1` or `0` for a switch. A bad name or value, or an option that holds for the
/// whole process, gives `CL_INVALID_VALUE`, and the context's callback hears why.
pub type SetContextOption =
    unsafe extern "C" fn(context: cl_context, name: *const c_char, value: *const c_char) -> cl_int;

/// From now on, keeps a context's findings for [`TakeFindings`] instead of printing and reporting them.
/// Nothing else is printed for the context either, but for what its kernels `printf`. Findings that are still
/// kept when the context or the process ends are reported after all.
pub type CaptureFindings = unsafe extern "C" fn(context: cl_context) -> cl_int;

/// Calls `receive` for each finding that has been kept, and forgets them. They are merged and sorted.
///
/// It does not wait, but a command's findings are there by the time that the command has ended. Without
/// [`CaptureFindings`] it gives `CL_INVALID_OPERATION`.
pub type TakeFindings = unsafe extern "C" fn(
    context: cl_context,
    receive: Option<ReceiveFinding>,
    user_data: *mut c_void,
) -> cl_int;

/// Gets one finding: as a line of JSON Lines with its line break, and as plain text without a last one. Both
/// are UTF-8, and valid only during the call.
pub type ReceiveFinding =
    unsafe extern "C" fn(json: *const c_char, text: *const c_char, user_data: *mut c_void);

/// From now on, a context's kernels reach only their arguments and their program's variables. A pointer to any
/// other allocation is out of bounds. It cannot be undone.
pub type ConfineKernels = unsafe extern "C" fn(context: cl_context) -> cl_int;

/// Has a plugin, as `oclair_plugin.h` describes it, hear what happens in a context from now on. It is finished
/// when the context is destroyed. Null, or a plugin of an unknown version, gives `CL_INVALID_VALUE`.
pub type AddPlugin = unsafe extern "C" fn(context: cl_context, plugin: *mut Plugin) -> cl_int;

pub(crate) fn add_plugin(context: Arc<Context>, plugin: std::result::Result<Foreign, String>) -> Result {
    let plugin = plugin.map_err(|cause| error!(CL_INVALID_VALUE, "cannot use the plugin: {cause}"))?;
    context.settings.with(|settings| Arc::make_mut(settings).launch.observers.add(plugin));
    Ok(())
}

pub(crate) fn set_option(context: Arc<Context>, name: Option<&str>, value: Option<&str>) -> Result {
    let (name, value) =
        name.zip(value).ok_or_else(|| error!(CL_INVALID_VALUE, "the name or the value is NULL"))?;
    let setting =
        Setting::named(name).ok_or_else(|| error!(CL_INVALID_VALUE, "there is no option `{name}`"))?;
    let is_local =
        matches!(setting.topic, Topic::Build | Topic::Launch) || matches!(name, "check-api" | "suppressions");
    ensure!(is_local, CL_INVALID_VALUE, "`{name}` holds for the whole process; set {}", setting.variable());
    // An option may read a file, so it is applied outside the lock, and again if another was set meanwhile.
    loop {
        let old = context.settings();
        let mut new = Settings::clone(&old);
        setting
            .apply(&mut new, value.as_ref())
            .map_err(|cause| error!(CL_INVALID_VALUE, "{name}: {cause}"))?;
        if context
            .settings
            .with(|current| Arc::ptr_eq(current, &old).then(|| *current = new.into()))
            .is_some()
        {
            return Ok(());
        }
    }
}

pub(crate) fn capture(context: Arc<Context>) -> Result {
    context.captured.with(|captured| _ = captured.get_or_insert_default());
    exit::watch();
    Ok(())
}

pub(crate) fn confine(context: Arc<Context>) -> Result {
    context.is_confined.store(true, Ordering::Relaxed);
    Ok(())
}

pub(crate) fn take(context: Arc<Context>, receive: Callback<ReceiveFinding>) -> Result {
    context.settle();
    let findings: Findings = context
        .captured
        .with(|captured| captured.as_mut().map(std::mem::take))
        .ok_or_else(|| error!(CL_INVALID_OPERATION, "the context does not capture its findings"))?;
    for finding in findings.iter() {
        receive.call(&json_lines::render([finding]), &finding.render(Colors::Off));
    }
    Ok(())
}
