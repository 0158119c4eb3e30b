//! Compiling and linking a client's programs, and the record of what went into each.

mod binary;
mod toolchain;

use std::hash::{DefaultHasher, Hash, Hasher};

pub use binary::{Binary, BinaryType, Code, SOURCE_NAME, Spirv, TranslationUnit};
pub use toolchain::{Artifact, Failure, Headers, Toolchain, source_text};

/// What findings tell programs apart by. It is equal for builds of one text that give the same kernels, in any process.
pub fn id(module: &oclair_ir::Module) -> u64 {
    let mut hasher = DefaultHasher::new();
    module.sources.values().for_each(|file| file.text.hash(&mut hasher));
    module.kernels.iter().for_each(|kernel| kernel.name.hash(&mut hasher));
    hasher.finish()
}
