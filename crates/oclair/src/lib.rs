//! OpenCL for Rust, with a device built in.
//!
//! ```
//! # #[cfg(feature = "macros")] {
//! use oclair::Device;
//!
//! oclair::kernels!(mod math = {
//!     kernel void add(const global float *a, const global float *b, global float *sum) {
//!         size_t i = get_global_id(0);
//!         sum[i] = a[i] + b[i];
//!     }
//! });
//!
//! let device = Device::fastest()?;
//! let math = math::load_guarded(&device)?;
//! let a = device.buffer_from(&[3.0f32; 1024])?;
//! let mut sum = device.buffer::<f32>(1024)?;
//! math.add(1024, &a, &a, &mut sum)?;
//! assert_eq!(sum.to_vec()?, [6.0; 1024]);
//! # }
//! # oclair::Result::<()>::Ok(())
//! ```
//!
//! Building needs only cargo. The system's drivers are opened when the program runs, and where there are none,
//! the virtual device runs the kernels.
//!
//! | To | See |
//! |---|---|
//! | Choose or describe a device | [`Device`], [`Selector`], [`devices`], [`diagnose`] |
//! | Write kernels that `cargo build` checks | `kernels!`, [`Launch`], [`vector`] |
//! | Build source that is made at run time | [`Device::build_guarded`], [`Source`], [`Kernel`] |
//! | Hold data | [`Buffer`], [`Array`], [`Pinned`], [`Pool`], [`Svm`], [`image`] |
//! | Reduce, scan, sort, or draw random numbers | `algorithms` |
//! | Share memory with a graphics API | [`gl`], [`d3d11`] |
//! | Overlap work, or `.await` it | [`Queue`], [`Event`], [`Transfer`] |
//! | Measure and tune | [`time`], [`Tuner`] |
//! | Find a kernel's bugs | [`VirtualDevice`], [`VirtualOptions`] |
//! | Watch each statement and access | [`observe`] |
//!
//! # Safety
//!
//! A kernel is C, and on a CPU driver it can overwrite the host's memory. [`Device::build_guarded`] and a module's
//! `load_guarded` add checks that prevent it, and so are safe on any device. [`Device::build`] and `load` add none, and
//! are an `unsafe` promise about every launch of those kernels. Either way, safe code cannot free, alias or outlive
//! memory that a command uses, even with [`std::mem::forget`].
//!
//! # Errors
//!
//! Every call that can fail gives an [`Error`], and none panics on its input. Besides its own causes, any call
//! can give [`Error::Call`] if the driver fails. One that waits also gives the [`Error::Findings`] of this
//! thread's kernels, and the failure of an earlier `Drop`. A finding that no call returns is a panic when its device
//! is dropped.
//!
//! # Features
//!
//! - `sim` (default) links the virtual device in. It is slow unless optimised, so put
//!   `[profile.dev.package.oclair-sim]` with `opt-level = 3` in your `Cargo.toml`.
//! - `macros` (default) gives `kernels!`.
//! - `guard` (default, and part of those two) links oclair's compiler in, for [`Device::build_guarded`].
//! - `algorithms` gives the module of that name: reduce, scan, sort, compact and random numbers.

#![warn(missing_debug_implementations)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[cfg(feature = "algorithms")]
pub mod algorithms;
mod context;
pub mod d3d11;
mod device;
mod element;
mod error;
mod findings;
pub mod gl;
mod graphics;
pub mod image;
mod kernel;
mod memory;
pub mod observe;
mod plural;
mod program;
mod queue;
mod status;
mod sys;
mod system;
mod tune;
#[doc(hidden)]
pub mod typed;
pub mod vector;
mod virtual_device;

pub use device::Device;
pub use element::{Element, ElementType, Member};
pub use error::{Error, Result};
pub use findings::{Finding, Location, Report, Severity};
pub use graphics::GraphicsMemory;
#[doc(no_inline)]
pub use half::f16;
pub use kernel::{
    Arg, Dimensions, InPlace, Input, Kernel, KernelInfo, Launch, Local, Null, Output, Parameter,
    ParameterKind, in_place,
};
pub use memory::{
    Access, Array, Buffer, BufferOptions, Exclusive, HostMemory, Mapped, MappedMut, Owned, Pinned, Pool,
    Rect, Region, Shared, Svm, View, ViewMut, Writable,
};
pub use program::{Built, IntoSource, Object, Program, Source};
pub use queue::{
    Event, EventFuture, EventStatus, Profile, Queue, QueueOptions, Transfer, TransferFuture, UserEvent,
    record, time,
};
pub use status::Status;
pub use sys::RawHandle;
pub use system::{
    DeviceInfo, DeviceKind, Platform, Problem, ProblemKind, Property, Quirk, Selector, Value, Vendor,
    Version, devices, diagnose, lift_allocation_limits, platforms,
};
pub use tune::{Choice, Tuner};
pub use virtual_device::{VirtualDevice, VirtualOptions};
