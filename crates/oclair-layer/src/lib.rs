//! `--on`: stands between a program and a vendor's driver, and launches each kernel with the checks of `oclair-guard` in
//! it. The client keeps the vendor's own objects. `docs/architecture.md` has the design.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | `vendor` | The driver's own functions, and its objects |
//! | `registry` | What we keep about an object, for as long as the client holds it |
//! | `deferred` | Work that follows a command's end |
//! | `usage` | The counts and times of `--summary` |
//! | `store` | The sources of the vendor's binaries |
//! | `device`, `memory` | What a device's compiler takes; allocations, and the bytes that have been written |
//! | `pinned` | The host memory that our reads go to |
//! | `macros` | Asking the vendor's compiler about the macros that a source tests |
//! | `executable`, `program` | A linked program with checks in it; repeating the client's builds |
//! | `stubs` | What the vendor gets in the place of SPIR-V that it cannot read |
//! | `argument` | What a parameter is set to |
//! | `fault_buffer`, `queue`, `retired`, `collect` | Where faults are recorded; queues; how faults are read, and when |
//! | `twin`, `kernel` | The guarded kernels that run in the place of the client's |
//! | `snapshot`, `recheck` | Copying a launch's inputs, for `--recheck` and `--capture` |
//! | `launch` | Enqueueing a twin, or else the kernel as it is |
//! | `hooks` | The functions that take the place of the vendor's |
//! | `install` | Finding the driver, and putting the hooks in its table |
//! | `replay` | Running a `.sim` file |

#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod argument;
mod collect;
mod deferred;
mod device;
mod executable;
mod fault_buffer;
mod hooks;
mod install;
mod kernel;
mod launch;
mod macros;
mod memory;
mod pinned;
mod program;
mod queue;
mod recheck;
mod registry;
mod replay;
mod retired;
mod snapshot;
mod store;
mod stubs;
mod twin;
mod usage;
mod vendor;

pub use install::{functions, locate};
pub use replay::replay;
pub use vendor::Returned;
