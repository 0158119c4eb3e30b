//! Runs a kernel's code for batches of work-items.

pub mod mask;

pub mod access;
mod addresses;
pub mod atomic;
pub mod code;
pub mod control;
mod crew;
pub mod effects;
pub mod faults;
pub mod lanes;
pub mod machine;
pub mod moves;
pub mod observe;
pub mod outline;
pub mod pack;
pub mod queries;
pub mod region;
pub mod registers;
pub mod run;
pub mod sub_groups;
