//! The virtual device as an OpenCL driver: its objects and queues, in safe Rust behind the traits of
//! `oclair-api`. This crate exports no symbol, so a program can link it beside any other OpenCL library;
//! `oclair-icd` makes a shared library of it.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! ```
//! use opencl_sys::{CL_DEVICE_TYPE_GPU, CL_SUCCESS};
//!
//! let (platform, mut device) = (oclair_driver::platform(), std::ptr::null_mut());
//! let get_devices = oclair_driver::functions().clGetDeviceIDs.unwrap();
//! let status = unsafe { get_devices(platform, CL_DEVICE_TYPE_GPU, 1, &mut device, std::ptr::null_mut()) };
//! assert_eq!(status, CL_SUCCESS);
//! ```
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | `clock` | The timer of the host and of every device |
//! | `platform` | The platform and its devices, which `oclair-device` describes |
//! | `region`, `interval_index` | The bytes that a transfer names; finding ranges that overlap |
//! | `happens_before` | Which commands must end before which |
//! | `transfer` | A transfer while it runs |
//! | `host_memory` | Transfers in flight, and the host's copies of allocations |
//! | `schedule` | Running commands in dependency order, their races, polls and callbacks |
//! | `opengl`, `direct3d` | Reading and writing the client's objects of those APIs |
//! | `storage` | An allocation with its maps, under buffers, images or shared virtual memory |
//! | `context` | Contexts, with their allocations and findings |
//! | `queue`, `event`, `command` | Queues, events, and what all `clEnqueue...` calls share |
//! | `memory`, `sampler` | Buffers, images, SVM and USM, transfers and maps; samplers |
//! | `program` | Programs and their builds |
//! | `capture` | Copying a launch for `--capture` |
//! | `kernel` | Kernels, their arguments and their launches |
//! | `extension` | `cl_oclair_findings` |
//! | `at_exit` | What is left to report when the process ends, such as leaks |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]
#![deny(unsafe_code)]

mod at_exit;
mod capture;
mod clock;
mod command;
mod context;
mod direct3d;
mod event;
mod extension;
mod happens_before;
mod host_memory;
mod interval_index;
mod kernel;
mod memory;
mod opengl;
mod platform;
mod program;
mod queue;
mod region;
mod sampler;
mod schedule;
mod storage;
mod transfer;

use std::sync::OnceLock;

use oclair_api::{Dispatch, Driver, ObjectTypes};
use oclair_runtime::{call_site, output, plugins, reporter, settings};
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_platform_id;

use crate::platform::Platform;

/// Every function of OpenCL 1.0 to 3.0 but those for Direct3D 9 and 10. Asking for them does not start the driver.
pub fn functions() -> &'static cl_icd_dispatch {
    VirtualDriver::dispatch().functions()
}

/// The one platform. The first call starts the driver, with the [`settings`] that the environment gives.
pub fn platform() -> cl_platform_id {
    VirtualDriver::platform().raw().into()
}

/// The implementor of `oclair-api`'s traits. Each is implemented in the module of its object.
struct VirtualDriver;

impl VirtualDriver {
    fn platform() -> &'static Platform {
        static PLATFORM: OnceLock<Platform> = OnceLock::new();
        PLATFORM.get_or_init(|| {
            // A clean run leaves empty reports, not those of an earlier run.
            reporter::Reporter::global();
            reporter::summary::start();
            #[cfg(unix)]
            oclair_api::process::fork::install_handlers();
            at_exit::install();
            clock::start();
            Platform::new(Self::dispatch())
        })
    }
}

impl ObjectTypes for VirtualDriver {
    const DEVICE: &str = "the virtual device";

    type Context = context::Context;
    type Queue = queue::Queue;
    type Event = event::Event;
    type Memory = memory::Memory;
    type Sampler = sampler::Sampler;
    type Program = program::Program;
    type Kernel = kernel::Kernel;
    type Command = command::Command;
}

impl Driver for VirtualDriver {
    fn dispatch() -> &'static Dispatch {
        static DISPATCH: Dispatch = Dispatch::of::<VirtualDriver>();
        &DISPATCH
    }

    fn missing_feature(function: &str) -> Option<&'static str> {
        settings::Settings::global().device.missing_feature(function)
    }
}
