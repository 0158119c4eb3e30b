//! The processors that LIR can be compiled for.
//!
//! An architecture is a folder here. It gives a [`Target`], and two functions like those in `unsupported.rs`:
//! `detect`, which says whether the processor can run it, and `call`, which enters its code.

#[cfg(not(target_arch = "x86_64"))]
mod unsupported;
#[cfg(target_arch = "x86_64")]
mod x86_64;

use oclair_mir::scalar::ScalarFunction;

#[cfg(not(target_arch = "x86_64"))]
use self::unsupported as host;
#[cfg(target_arch = "x86_64")]
use self::x86_64 as host;
pub(crate) use host::call;

use crate::frame::VECTOR_BYTES;
use crate::lir::{Builder, Function, Label, Location, Pair, Var};

/// A function, and where each of its variables is.
pub type Allocated = (Function, Vec<Location>);

/// A back end. The interpreter runs whatever function it says that it cannot compute. It must have scalar code for
/// the primitives on integers, and vector code for all of them but division and [`MulOverflows`] on 64 bits.
///
/// [`MulOverflows`]: oclair_mir::scalar::Primitive::MulOverflows
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// How many registers it hands out of each [class](crate::lir::Class).
    pub registers: [usize; 2],
    pub has_scalar_code: fn(ScalarFunction) -> bool,
    pub has_vector_code: fn(ScalarFunction) -> bool,
    /// Selects the instructions for a function of vectors.
    pub compute: fn(&mut Builder<'_>, ScalarFunction, &[Pair]) -> Pair,
    /// Transposes the 4 x 4 words in the low halves of four vectors, and those in their high halves.
    pub transpose: fn(&mut Builder<'_>, [Var; 4]) -> [Var; 4],
    /// Gives each byte of a vector the one at a position in the same half, or else zero.
    pub pick_bytes: fn(&mut Builder<'_>, Var, [Option<u8>; VECTOR_BYTES]) -> Var,
    /// Gives `None` if something cannot be encoded, as when an offset is too large.
    pub(crate) assemble: fn(&mut dyn Iterator<Item = Allocated>) -> Option<Assembly>,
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
        *self.labels.get(label.0)?
    }
}
