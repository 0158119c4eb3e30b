//! The interpreter: runs a kernel's [`code`] for batches of work-items, and enters the [`jit`]'s code where
//! it has any.
//!
//! A [`run`] hands packs to threads. A [`pack`] schedules one [`machine`] for each of its batches, and a
//! machine dispatches instructions to their handlers. Checkers and tracers attach through [`observe`].

pub mod access;
mod addresses;
pub mod atomic;
pub mod code;
pub mod control;
pub mod effects;
pub mod faults;
pub mod jit;
pub mod lanes;
pub mod machine;
pub mod mask;
pub mod moves;
pub mod observe;
pub mod pack;
mod printf_buffer;
pub mod queries;
pub mod region;
pub mod registers;
pub mod run;
pub mod schedule;
pub mod specialisation;
pub mod stopwatch;
mod sub_buffers;
pub mod sub_groups;
mod worker_pool;
