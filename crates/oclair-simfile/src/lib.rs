//! The `.sim` format, which describes one kernel launch. `docs/sim-files.md` specifies it.
//!
//! This crate is internal to oclair and has no stable interface. It does not compile or run anything:
//! `oclair-replay` runs what it reads, and the driver's `--capture` gives it launches to write.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | `element` | Parses and prints scalars |
//! | `model` | [`Launch`], the contents of a file as plain data |
//! | `source` | Reads OpenCL C or SPIR-V |
//! | `read` | [`Reader`], for version 1 (Oclgrind's format) and versions 2 and 3 |
//! | `write` | [`write()`], which saves any launch as version 2, or 3 if it has SPIR-V, with its sources and data files |
//! | [`dump`] | Prints buffers after a run |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

pub mod dump;
mod element;
mod model;
mod read;
mod source;
mod write;

pub use element::Element;
pub use model::*;
pub use read::{Reader, Target};
pub use write::write;
