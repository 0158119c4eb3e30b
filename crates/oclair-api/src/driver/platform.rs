//! Platforms, devices and contexts.

use std::sync::Arc;

use oclair_observe::abi::ForeignPlugin;
use oclair_observe::extension::ReceiveFinding;
use opencl_sys::*;

use super::ObjectTypes;
use crate::callback::{Callback, ContextFn, ObjectFn};
use crate::dispatch::RawHandle;
use crate::error::{Error, Result};
use crate::parameters::{Answer, Properties};

/// Platforms and devices. Their handles are [uncounted](crate::handle::Handle::uncounted), so they come
/// unchecked.
pub trait PlatformApi: ObjectTypes {
    /// `clGetPlatformIDs`.
    fn platforms() -> Vec<RawHandle>;

    /// Whether a handle is one of the driver's platforms.
    fn check_platform(platform: RawHandle) -> Result;

    /// `clGetPlatformInfo`.
    fn platform_info(platform: RawHandle, name: cl_platform_info, answer: Answer) -> Result;

    /// `clGetDeviceIDs`.
    fn devices(platform: RawHandle, wanted: cl_device_type) -> Result<Vec<RawHandle>>;

    /// Whether a handle is one of the driver's devices.
    fn check_device(device: RawHandle) -> Result;

    /// `clGetDeviceInfo`.
    fn device_info(device: RawHandle, name: cl_device_info, answer: Answer) -> Result;

    /// `clGetDeviceAndHostTimer`, in that order.
    fn device_and_host_timer(device: RawHandle) -> Result<[cl_ulong; 2]> {
        Self::unsupported("a host timer")
    }
}

/// Contexts.
pub trait ContextApi: ObjectTypes {
    /// `clCreateContext`.
    fn create_context(
        properties: Properties<cl_context_properties>,
        devices: &[RawHandle],
        callback: Option<Callback<ContextFn>>,
    ) -> Result<Arc<Self::Context>> {
        Self::unsupported("contexts")
    }

    /// `clCreateContextFromType`.
    fn create_context_from_type(
        properties: Properties<cl_context_properties>,
        wanted: cl_device_type,
        callback: Option<Callback<ContextFn>>,
    ) -> Result<Arc<Self::Context>> {
        Self::unsupported("contexts")
    }

    /// `clGetContextInfo`.
    fn context_info(context: Arc<Self::Context>, name: cl_context_info, answer: Answer) -> Result {
        Self::unsupported("contexts")
    }

    /// `clSetContextDestructorCallback`.
    fn set_context_destructor(context: Arc<Self::Context>, callback: Callback<ObjectFn>) -> Result {
        Self::unsupported("destructor callbacks")
    }

    /// Called for each call that fails, with its context if that is known, and a message that names the
    /// function, the status and the reason.
    fn report_failure(context: Option<Arc<Self::Context>>, message: &str, error: &Error);
}

/// The extension `cl_oclair_findings`, which [`oclair_observe::extension`] specifies.
pub trait FindingsApi: ObjectTypes {
    /// `clSetContextOptionOCLAIR`.
    fn set_context_option(context: Arc<Self::Context>, name: &str, value: &str) -> Result {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clCaptureFindingsOCLAIR`.
    fn capture_findings(context: Arc<Self::Context>) -> Result {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clTakeFindingsOCLAIR`.
    fn take_findings(context: Arc<Self::Context>, receive: Callback<ReceiveFinding>) -> Result {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clConfineKernelsOCLAIR`.
    fn confine_kernels(context: Arc<Self::Context>) -> Result {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clAddPluginOCLAIR`.
    fn add_plugin(context: Arc<Self::Context>, plugin: ForeignPlugin) -> Result {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clCreateDeviceOCLAIR`.
    fn create_device(options: &str) -> Result<RawHandle> {
        Self::unsupported("cl_oclair_findings")
    }

    /// `clDescribeLaunchOCLAIR`.
    fn describe_launch(kernel: Arc<Self::Kernel>, tag: u64, thread: Option<&str>, shared: &[u32]) -> Result {
        Self::unsupported("cl_oclair_findings")
    }
}
