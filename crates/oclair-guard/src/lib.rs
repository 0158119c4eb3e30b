//! Checked kernels on a real device: a module goes in, and OpenCL C with checks in it comes out. This crate calls no
//! OpenCL function. `docs/guard.md` has the design.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! # What a host does
//!
//! | When | What |
//! |---|---|
//! | Once for a device | Make a [`Device`] from its answers to queries. Build [`Device::macro_probe`], and give its kernel names to [`Device::learn_macros`] |
//! | To build | Compile the user's source with [`Device::target`] and [`Device::parse_options`], link it, and call [`guard`]. Give the vendor [`Program::source`], or one of the [`Program::parts`], and [`Program::build_options`] |
//! | To make a kernel | Make one vendor's kernel for each of [`Kernel::entry_points`], and one [`LaunchState`] for them together. Answer queries about names and arguments from the module |
//! | To set an argument | Set it on each of those kernels, at the same position |
//! | To launch | Call [`Kernel::prepare`]. It names the entry point to enqueue, and the hidden arguments that have changed |
//! | When the program waits | Read the first [`FAULT_FLAG_BYTES`] of the fault buffer. Unless they are zero, read all of it, [`decode`] it, and fill it with zeros again |
//!
//! The hidden arguments follow the kernel's own, at the positions in [`Kernel::hidden_arguments`]. A launch needs no
//! further command, and one that repeats the last sets no argument.
//!
//! A *fault buffer* has [`FAULT_BUFFER_BYTES`] and starts as zeros. Launches of any kernels and programs may share one,
//! even at the same time, so one for each queue is enough. It must not be cleared while a launch uses it.
//!
//! ```
//! use std::sync::Arc;
//! use oclair_guard::{Argument, Device, Launch, LaunchState, NdRange, Options, guard};
//! use oclair_ir::Access;
//!
//! let device = Device::default();
//! let source = "kernel void fill(global int *out) { out[get_global_id(0)] = 1; }";
//! let options = device.parse_options("")?;
//! let built = oclair_clc::build("fill.cl", source, &options, device.target(), &mut oclair_clc::NoIncludes);
//! let program = guard(Arc::new(built.module.unwrap()), &device, &Options::default())?;
//! let (kernel, mut state) = (program.kernel("fill").unwrap(), LaunchState::default());
//!
//! let arguments = [Argument::Buffer { size: 400, access: Access::ReadWrite, host_address: None }];
//! let mut entry_point_for = |items| {
//!     let range = NdRange { dimensions: 1, offset: [0; 3], global: [items, 1, 1], local: None };
//!     kernel.prepare(&Launch { range, arguments: &arguments, indirect: &[] }, &mut state).unwrap().entry_point
//! };
//! // This launch is proved right, and so needs no check. The next is not.
//! assert_eq!(entry_point_for(100), 1);
//! assert_eq!(entry_point_for(101), 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each module uses only those above it:
//!
//! | Module | Contents |
//! |---|---|
//! | `refusal`, `device`, `options` | Why a program cannot be guarded; what the device has; what to check |
//! | `launch` | What the host knows of a launch |
//! | `body` | A kernel in SSA form, with every call inlined |
//! | `passes` | The steps from the IR to that form, in which a pointer is four integers |
//! | `proof` | Value ranges: the checks that no launch needs, and those that the host can settle before a launch |
//! | `abi` | The layouts of the hidden arguments and of the fault buffer |
//! | `print` | The OpenCL C |
//! | `root_causes` | Which faults only follow from others |
//! | `kernel`, `program` | The results, and [`guard`] |
//! | `faults` | From a fault buffer to findings |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod abi;
mod body;
mod device;
mod faults;
mod kernel;
mod launch;
mod options;
mod passes;
mod print;
mod program;
mod proof;
mod refusal;
mod root_causes;

pub use abi::{FAULT_BUFFER_BYTES, FAULT_FLAG_BYTES};
pub use device::{Device, DeviceInfo};
pub use faults::decode;
pub use kernel::{HiddenArguments, Kernel, LaunchError, LaunchState, Prepared};
pub use launch::{Allocation, Argument, Launch, NdRange};
pub use oclair_clc::CompilerInfo;
pub use options::Options;
pub use program::{Program, guard};
pub use refusal::Refusal;
