//! What the virtual device says about itself, and the limits that it enforces: its own, or those of the device that
//! `--like` names.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! ```
//! let minimum = oclair_device::Description::load("minimum".as_ref()).unwrap();
//! assert_eq!(minimum.limits.local_memory, 32 << 10);
//! assert!(!minimum.target.has("cl_khr_fp64"));
//! ```
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | `record` | What is known of a device: its answers to queries, its image formats and its macros |
//! | `json` | Reading the files of `oclair info` and `clinfo`, and writing the former |
//! | `own` | The virtual device's own answers |
//! | `merge` | Leaving out what oclair lacks, and filling in what a record lacks |
//! | `limits`, `language`, `functions` | What follows from the answers: for launches, for builds and for API calls |
//! | `description` | [`Description`], which holds all of those |
//! | `load` | Presets, and choosing a device from a file |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod description;
mod functions;
mod json;
mod language;
mod limits;
mod load;
mod merge;
mod own;
mod record;

pub use description::{Description, Sizes};
pub use limits::{Exceeded, Limits};
pub use load::presets;
