//! Compiling and linking a client's programs, and the record of what went into each.

mod binary;
mod toolchain;

pub use binary::{Binary, BinaryType, Code, SOURCE_NAME, Spirv, TranslationUnit};
pub use toolchain::{Artifact, Failure, Headers, Toolchain};
