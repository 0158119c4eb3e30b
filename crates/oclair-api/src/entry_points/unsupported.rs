//! Optional features that the traits have no methods for, refused as the specification says that they must be:
//! sub-devices, device-side queues, pipes, and sharing of EGL objects and OpenGL fences.

use std::sync::Arc;

use opencl_sys::cl_device_id;

use crate::driver::{Driver, shares_nothing};
use crate::error::Result;

pub(super) fn partition<D: Driver>(device: cl_device_id) -> Result {
    D::check_device(device.into())?;
    Err(error!(CL_INVALID_VALUE, "{} cannot be partitioned", D::DEVICE))
}

pub(super) fn pipe_info<D: Driver>(_: Arc<D::Memory>) -> Result {
    Err(error!(CL_INVALID_MEM_OBJECT, "the memory object is not a pipe"))
}

/// Any call that needs a context that shares objects with a graphics API.
pub(super) fn graphics<T>() -> Result<T> {
    Err(shares_nothing())
}
