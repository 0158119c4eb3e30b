//! The OpenCL 3.0 API of the virtual device, as a table of functions. This crate exports no symbol, so a
//! program can link it beside any other OpenCL library; `oclair-icd` makes a shared library of it.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! ```
//! use opencl_sys::{CL_DEVICE_TYPE_GPU, CL_SUCCESS};
//!
//! let oclair_driver::Driver { functions, platform } = oclair_driver::driver();
//! let get_devices = functions.clGetDeviceIDs.unwrap();
//! let mut device = std::ptr::null_mut();
//! let status = unsafe { get_devices(platform, CL_DEVICE_TYPE_GPU, 1, &mut device, std::ptr::null_mut()) };
//! assert_eq!(status, CL_SUCCESS);
//! ```

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[macro_use]
mod error;

mod absent;
mod api;
mod capture;
mod context;
mod device;
mod event;
mod exit;
pub mod extension;
mod float_mode;
mod handle;
mod kernel;
mod leaks;
mod memory;
mod platform;
pub mod plugins;
mod program;
mod queue;
pub mod reporter;
mod sampler;
mod schedule;
pub mod settings;
mod shared;

#[doc(hidden)]
pub use api::entry_points::types;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_platform_id;

/// The driver, for a program that links it in.
#[derive(Clone, Copy)]
pub struct Driver {
    /// Every function of OpenCL 1.0 to 3.0. Only those for Direct3D are missing.
    pub functions: &'static cl_icd_dispatch,
    /// The one platform.
    pub platform: cl_platform_id,
}

/// Starts the driver, unless it has started, with the [`settings`] that the environment gives.
pub fn driver() -> Driver {
    Driver { functions: functions(), platform: platform::Platform::get().raw() }
}

/// The functions of [`driver`], without starting it.
pub fn functions() -> &'static cl_icd_dispatch {
    &api::DISPATCH.0
}
