//! The driver as a client sees it: through the C functions of its table.

#[macro_use]
mod client;

mod buffers;
mod devices;
mod events;
mod features;
mod findings;
mod handles;
mod images;
mod kernels;
mod process;
mod programs;
mod races;
mod svm;
mod unset;
