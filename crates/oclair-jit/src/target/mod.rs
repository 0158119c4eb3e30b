//! The processors that LIR can be compiled for.
//!
//! An architecture is a folder here. It gives a [`Target`] for each set of vector instructions, and two functions
//! like those in `unsupported.rs`: `detect`, which picks one, and `call`, which enters its code.

#[cfg(not(target_arch = "x86_64"))]
mod unsupported;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use oclair_ir::AtomicOp;
use oclair_mir::scalar::ScalarFunction;

#[cfg(not(target_arch = "x86_64"))]
use self::unsupported as host;
#[cfg(target_arch = "x86_64")]
use self::x86_64 as host;
pub(crate) use host::call;

use crate::lir::{Function, Label};

/// A back end. The interpreter runs whatever it says that it cannot do.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The lanes of a vector: 4, 8 or 16.
    pub vector_lanes: usize,
    /// Whether it has code for a pure function: across lanes if `is_varying`, and else on scalars.
    pub can_compute: fn(function: ScalarFunction, is_varying: bool) -> bool,
    /// Whether it has code for an atomic on 32-bit integers.
    pub can_compile_atomic: fn(op: AtomicOp, is_result_used: bool) -> bool,
    /// Gives `None` if something cannot be encoded, as when an offset is too large.
    pub(crate) assemble: fn(&Function) -> Option<Assembly>,
}

impl Target {
    /// The best target that this processor can run, if there is one.
    pub fn host() -> Option<&'static Target> {
        host::detect()
    }
}

/// Position-independent machine code.
pub struct Assembly {
    pub bytes: Vec<u8>,
    /// The offset of each label that was placed.
    pub labels: Vec<Option<usize>>,
}

impl Assembly {
    pub fn offset_of(&self, label: Label) -> Option<usize> {
        self.labels[label.0]
    }
}
