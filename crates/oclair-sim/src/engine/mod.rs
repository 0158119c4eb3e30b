//! Runs a kernel's code for batches of work-items.

pub mod code;
pub mod lanes;
pub mod machine;
pub mod mask;
pub mod registers;
