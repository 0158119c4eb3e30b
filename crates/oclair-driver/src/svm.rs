//! Shared virtual memory, which the device does not have.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::cl_device_svm_capabilities;

use crate::absent;
use crate::context::Context;
use crate::error::Result;
use crate::kernel::Kernel;
use crate::queue::Command;

pub(crate) const CAPABILITIES: cl_device_svm_capabilities = 0;
const FEATURE: &str = "shared virtual memory";

pub(crate) fn allocate(_: Arc<Context>) -> Result<*mut c_void> {
    absent::refuse(FEATURE)
}

/// The specification makes this do nothing.
pub(crate) fn free(_: Arc<Context>) -> Result {
    Ok(())
}

/// Enqueues any command on shared memory.
pub(crate) fn enqueue(_: Command) -> Result {
    absent::refuse(FEATURE)
}

/// Gives a kernel shared memory, as an argument or beside them.
pub(crate) fn pass_to(_: Arc<Kernel>) -> Result {
    absent::refuse(FEATURE)
}
