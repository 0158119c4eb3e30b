//! Sharing with Direct3D 11.

use std::sync::Arc;

use opencl_sys::*;

use super::{ObjectTypes, shares_nothing};
use crate::error::Result;
use crate::parameters::ComObject;

/// The extension `cl_khr_d3d11_sharing`.
pub trait Direct3dApi: ObjectTypes {
    /// `clCreateFromD3D11BufferKHR` and its kin. `kind` is that of a buffer, a 2D image or a 3D image.
    fn create_from_direct3d(
        context: Arc<Self::Context>,
        flags: cl_mem_flags,
        kind: cl_mem_object_type,
        resource: Option<ComObject>,
        subresource: u32,
    ) -> Result<Arc<Self::Memory>> {
        Err(shares_nothing())
    }

    /// `clEnqueueAcquireD3D11ObjectsKHR`.
    fn acquire_direct3d(command: Self::Command, objects: Vec<Arc<Self::Memory>>) -> Result {
        Err(shares_nothing())
    }

    /// `clEnqueueReleaseD3D11ObjectsKHR`.
    fn release_direct3d(command: Self::Command, objects: Vec<Arc<Self::Memory>>) -> Result {
        Err(shares_nothing())
    }
}
