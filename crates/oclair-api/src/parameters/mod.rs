//! The client's pointers, as Rust values. Each constructor is `unsafe` and takes the client's word, as the
//! specification does, that a pointer which is not null is good for what the call says. The methods are safe.

mod answer;
mod build;
mod com;
mod input;
mod kernel;
mod memory;
mod output;

pub use answer::Answer;
pub use build::BuildRequest;
pub use com::ComObject;
pub use input::{Properties, binaries, strings};
pub(crate) use input::{array, list, text};
pub use kernel::{ArgumentValue, NativeKernel, WorkSizes};
pub use memory::{HostMemory, Rectangle};
pub use output::{HandleOut, Out};
