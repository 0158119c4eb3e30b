//! Images and samplers, which the device does not have.

use std::sync::Arc;

use opencl_sys::*;

use crate::absent;
use crate::api::Answer;
use crate::api::client::Out;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::memory::{Flags, Memory};
use crate::queue::Command;

pub(crate) fn device_info(name: cl_device_info, answer: Answer) -> Result {
    match name {
        CL_DEVICE_IMAGE_SUPPORT => answer.boolean(false),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => answer.uint(0),
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_BUFFER_SIZE
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => answer.size(0),
        _ => absent::device_info(name, answer),
    }
}

pub(crate) fn list_formats(
    _: Arc<Context>,
    flags: cl_mem_flags,
    shape: cl_mem_object_type,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let is_image = (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&shape);
    ensure!(is_image, CL_INVALID_VALUE, "{shape:#x} is not an image type");
    ensure!(formats.capacity() != Some(0), CL_INVALID_VALUE, "`num_entries` is 0, but a list is asked for");
    count.set(0);
    Ok(())
}

/// Creates an image or a sampler.
pub(crate) fn create(_: Arc<Context>) -> Result<cl_mem> {
    absent::refuse("images")
}

/// Enqueues any command on an image.
pub(crate) fn enqueue<T>(_: Command) -> Result<T> {
    absent::refuse("images")
}

pub(crate) fn info(_: Arc<Memory>, _: Answer) -> Result {
    Err(not_an_image())
}

pub(crate) fn not_an_image() -> Error {
    error!(CL_INVALID_MEM_OBJECT, "the memory object is not an image")
}

pub(crate) fn not_a_sampler() -> Error {
    error!(CL_INVALID_SAMPLER, "the handle is not a sampler")
}
