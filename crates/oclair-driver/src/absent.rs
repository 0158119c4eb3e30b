//! Optional features that the device does not have, answered as the specification says that they must be.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use crate::api::Answer;
use crate::context::Context;
use crate::device::Device;
use crate::error::Result;
use crate::handle::{self, Object};
use crate::memory::Memory;
use crate::queue::Command;

pub(crate) fn device_info(name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_PIPE_SUPPORT => answer.boolean(false),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_PIPE_ARGS..=CL_DEVICE_PIPE_MAX_PACKET_SIZE => answer.uint(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => answer.ulong(0),
        CL_DEVICE_PARENT_DEVICE => answer.null(),
        CL_DEVICE_PARTITION_PROPERTIES | CL_DEVICE_PARTITION_TYPE => {
            answer.list::<cl_device_partition_property>(&[0])
        }
        CL_DEVICE_BUILT_IN_KERNELS | CL_DEVICE_IL_VERSION => answer.text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_ILS_WITH_VERSION => answer.nothing(),
        _ => answer.unknown(name),
    }
}

pub(crate) fn refuse<T>(feature: &str) -> Result<T> {
    Err(error!(CL_INVALID_OPERATION, "the virtual device does not support {feature}"))
}

/// Refuses a call whose first argument is a valid handle of an `O`.
pub(crate) fn refuse_on<O: Object, T>(object: *mut c_void, feature: &str) -> Result<T> {
    handle::get::<O>(object)?;
    refuse(feature)
}

pub(crate) fn partition(device: cl_device_id) -> Result {
    Device::behind(device)?;
    Err(error!(CL_INVALID_VALUE, "the virtual device cannot be partitioned"))
}

pub(crate) fn built_in_kernels(context: Arc<Context>, devices: &[cl_device_id]) -> Result<cl_program> {
    context.select(devices)?;
    Err(error!(CL_INVALID_VALUE, "the virtual device has no built-in kernels"))
}

pub(crate) fn pipe_info(_: Arc<Memory>, _: Answer) -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"))
}

/// Any call that needs a context that shares objects with a graphics API.
pub(crate) fn graphics<T>() -> Result<T> {
    Err(error!(CL_INVALID_CONTEXT, "the context shares nothing with a graphics API"))
}

pub(crate) fn graphics_command(_: Command) -> Result {
    graphics()
}

pub(crate) fn graphics_object(_: Arc<Memory>) -> Result {
    Err(error!(CL_INVALID_GL_OBJECT, "the memory object was not made from an OpenGL object"))
}
