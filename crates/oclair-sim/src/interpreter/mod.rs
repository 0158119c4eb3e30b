//! Runs a kernel's code for batches of work-items.

pub mod access;
mod addresses;
pub mod atomic;
pub mod code;
pub mod control;
pub mod effects;
pub mod faults;
pub mod instruction_info;
pub mod jit;
pub mod lanes;
pub mod machine;
pub mod mask;
pub mod moves;
pub mod observe;
pub mod pack;
mod printf;
pub mod queries;
pub mod region;
pub mod registers;
pub mod run;
pub mod specialisation;
pub mod sub_groups;
mod worker_pool;
