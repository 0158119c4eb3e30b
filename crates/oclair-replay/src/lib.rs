//! Runs the launch that a `.sim` file describes on the simulator. `oclair sim` is built on it.
//!
//! This crate is internal to oclair and has no stable interface. Its tests hold the corpus of kernels with
//! known defects, which are `.sim` files.
//!
//! | Module | Job |
//! |---|---|
//! | `build` | Compiles the file's program |
//! | `target` | Lets [`oclair_simfile`] read buffers straight into the simulator's memory |
//! | `simulation` | [`Simulation`], which loads a file, launches its kernel and prints the dumps |

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod build;
mod simulation;
mod target;

pub use build::build_file;
pub use oclair_launch::Outcome;
pub use simulation::Simulation;
