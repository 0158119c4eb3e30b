//! The traits that a device implements: one for each kind of object, and [`Driver`] for them all.
//!
//! A method stands for the OpenCL function of that name. It gets objects that have been looked up, and slices
//! in place of pointers, with `None` for a null one. Everything else is for the driver to check. A deprecated
//! function that is a special case of a newer one has no method of its own. As in a FUSE file system, a
//! method that a driver leaves out refuses the call.

#![allow(unused_variables, reason = "the default methods name their parameters for the documentation")]

mod direct3d;
mod gl;
mod kernel;
mod memory;
mod platform;
mod queue;

pub use direct3d::Direct3dApi;
pub use gl::{GlApi, GlObject, shares_nothing};
pub use kernel::{KernelApi, ProgramApi};
pub use memory::{BufferApi, ImageApi, SamplerApi, SvmApi};
pub use platform::{ContextApi, FindingsApi, PlatformApi};
pub use queue::{CommandApi, EventApi, QueueApi};

use crate::dispatch::Dispatch;
use crate::error::Result;
use crate::handle::Object;

/// All that the entry points need of a device.
pub trait Driver:
    PlatformApi
    + ContextApi
    + QueueApi
    + EventApi
    + CommandApi
    + BufferApi
    + ImageApi
    + SamplerApi
    + SvmApi
    + ProgramApi
    + KernelApi
    + GlApi
    + Direct3dApi
    + FindingsApi
{
    /// A `static` that holds [`Dispatch::of`] this driver. The driver declares it, since a `static` cannot be
    /// generic.
    fn dispatch() -> &'static Dispatch;

    /// The feature that the device would need to have this function, if it lacks that. The call is then refused.
    fn missing_feature(function: &str) -> Option<&'static str> {
        None
    }
}

/// The types of a driver's objects.
pub trait ObjectTypes: 'static {
    /// What messages call the device, such as "the virtual device".
    const DEVICE: &str;

    /// A `cl_context`.
    type Context: Object;
    /// A `cl_command_queue`.
    type Queue: Object;
    /// A `cl_event`.
    type Event: Object;
    /// A `cl_mem`.
    type Memory: Object;
    /// A `cl_sampler`.
    type Sampler: Object;
    /// A `cl_program`.
    type Program: Object;
    /// A `cl_kernel`.
    type Kernel: Object;
    /// What every `clEnqueue...` call has in common. [`CommandApi::command`] makes it.
    type Command;

    /// Refuses a call that needs a feature which the device lacks.
    fn unsupported<T>(feature: &str) -> Result<T> {
        Err(error!(CL_INVALID_OPERATION, "{} does not support {feature}", Self::DEVICE))
    }
}
