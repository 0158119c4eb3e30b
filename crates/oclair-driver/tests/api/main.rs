//! The driver as a client sees it: through the C functions of its table.

#[macro_use]
mod client;

mod buffers;
mod callbacks;
mod child;
mod devices;
mod events;
mod features;
mod findings;
#[cfg(unix)]
mod forks;
mod growth;
mod handles;
mod host_events;
mod host_memory;
mod images;
mod kernels;
mod like;
mod opencl_3_1;
#[cfg(target_os = "linux")]
mod outputs;
mod process;
mod programs;
mod races;
mod svm;
mod threads;
mod uninitialised;
mod usm;
