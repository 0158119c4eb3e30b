//! The status codes of the C API.

use std::fmt;

use opencl_sys::cl_d3d11::{CL_INVALID_D3D11_DEVICE_KHR, CL_INVALID_D3D11_RESOURCE_KHR};
use opencl_sys::*;

/// A status code of the C API. It displays under its `CL_` name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Status(pub(crate) i32);

macro_rules! statuses {
    ($($advice:literal: $($name:ident)+;)+) => { &[$($(($name, stringify!($name), $advice),)+)+] };
}

const STATUSES: &[(i32, &str, &str)] = statuses! {
    "install the device's driver; `oclair info` checks the set-up":
        CL_DEVICE_NOT_FOUND CL_PLATFORM_NOT_FOUND_KHR CL_INVALID_PLATFORM;
    "another process may hold the device, or this user may lack permission to use it": CL_DEVICE_NOT_AVAILABLE;
    "the OpenGL context must be alive, and as a rule on the same GPU": CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    "the Direct3D device must as a rule be on the same GPU": CL_INVALID_D3D11_DEVICE_KHR;
    "the resource must be this Direct3D device's, of the right kind, and not immutable, multisampled or shared already":
        CL_INVALID_D3D11_RESOURCE_KHR;
    "this driver only loads binaries": CL_COMPILER_NOT_AVAILABLE CL_LINKER_NOT_AVAILABLE;
    "memory is exhausted; use smaller buffers or drop some":
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_HOST_MEMORY CL_INVALID_BUFFER_SIZE CL_MAP_FAILURE
        CL_MAX_SIZE_RESTRICTION_EXCEEDED;
    "the work-group may be too large, or an earlier kernel crashed; run it on the virtual device to see where":
        CL_OUT_OF_RESOURCES CL_INVALID_COMMAND_QUEUE;
    "time commands on a queue made with `QueueOptions::profiling`": CL_PROFILING_INFO_NOT_AVAILABLE;
    "a command or user event that this one waited for has failed": CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    "check the image against `Device::image_formats` and the device's size limits":
        CL_IMAGE_FORMAT_MISMATCH CL_IMAGE_FORMAT_NOT_SUPPORTED CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
        CL_INVALID_IMAGE_SIZE CL_INVALID_IMAGE_DESCRIPTOR;
    "read the build log": CL_BUILD_PROGRAM_FAILURE CL_COMPILE_PROGRAM_FAILURE CL_LINK_PROGRAM_FAILURE;
    "check the options for one that this compiler does not know":
        CL_INVALID_BUILD_OPTIONS CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS;
    "a binary only fits the device and driver that made it; build from source": CL_INVALID_BINARY;
    "build the program for the device that runs it": CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_DEVICE;
    "compare the arguments with the kernel's parameters":
        CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION;
    "compare the launch's sizes with the limits in `Kernel::info` and `Device::info`":
        CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE
        CL_INVALID_GLOBAL_OFFSET CL_INVALID_GLOBAL_WORK_SIZE;
    "check that the handle is alive and comes from the same context":
        CL_INVALID_CONTEXT CL_INVALID_MEM_OBJECT CL_INVALID_SAMPLER CL_INVALID_PROGRAM CL_INVALID_KERNEL
        CL_INVALID_EVENT CL_INVALID_EVENT_WAIT_LIST CL_INVALID_GL_OBJECT CL_INVALID_DEVICE_QUEUE;
    "the device does not take these values; `oclair info --all` lists what it supports":
        CL_INVALID_VALUE CL_INVALID_OPERATION CL_INVALID_PROPERTY CL_INVALID_QUEUE_PROPERTIES
        CL_INVALID_DEVICE_TYPE CL_INVALID_HOST_PTR CL_INVALID_MIP_LEVEL CL_INVALID_PIPE_SIZE CL_INVALID_SPEC_ID
        CL_MEM_COPY_OVERLAP CL_MISALIGNED_SUB_BUFFER_OFFSET CL_DEVICE_PARTITION_FAILED
        CL_INVALID_DEVICE_PARTITION_COUNT;
};

impl Status {
    /// The number, which is negative.
    pub fn code(self) -> i32 {
        self.0
    }

    fn row(self) -> Option<&'static (i32, &'static str, &'static str)> {
        STATUSES.iter().find(|row| row.0 == self.0)
    }

    pub(crate) fn advice(self) -> &'static str {
        let unknown = "a kernel may have crashed; run it on the virtual device to see where";
        self.row().map_or(unknown, |row| row.2)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row() {
            Some((_, name, _)) => f.write_str(name),
            None => write!(f, "the vendor's status {}", self.0),
        }
    }
}
