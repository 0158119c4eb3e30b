//! The C boundary of an OpenCL driver. It turns each C call into a call of a [`Driver`], which a device
//! implements in safe Rust, and turns the result into a status code. It does not know which device that is,
//! and it exports no symbol: `oclair-icd` does that.
//!
//! This crate is internal to oclair and has no stable interface. `tests/mock_driver.rs` has a small, whole
//! driver.
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | [`process`] | Living in the client's process: the global lock, `fork`, `exit`, signals, the floating-point mode |
//! | `dispatch` | What the ICD loader sees: the dispatch table, and raw handles |
//! | `error` | Status codes with their reasons, and the catching of panics |
//! | [`handle`] | The registry of objects, with their reference counts |
//! | [`callback`] | Calls back into the client |
//! | `parameters` | The client's pointers as slices, strings, out-parameters and answers to queries |
//! | `driver` | The traits that a device implements |
//! | `entry_points` | The `extern "C"` functions, generic over the driver |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

#[macro_use]
mod error;

pub mod callback;
mod dispatch;
mod driver;
mod entry_points;
pub mod handle;
mod parameters;
pub mod process;

pub use dispatch::{Dispatch, RawHandle};
pub use driver::*;
#[doc(hidden)]
pub use entry_points::types;
pub use error::{Error, Result, catch_panic, statuses};
pub use parameters::{
    Answer, ArgumentValue, BuildRequest, ComObject, HandleOut, HostMemory, NativeKernel, Out, Properties,
    Rectangle, WorkSizes, binaries, strings,
};
