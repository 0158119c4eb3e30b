//! Damaged inputs get a message or work, and never crash or hang. `oclair-cli` has the test for `.sim` files.

mod binaries;
mod kernels;
mod preprocessor;
mod spirv;
mod suppressions;
