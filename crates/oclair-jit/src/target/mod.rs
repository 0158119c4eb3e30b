//! The processors that LIR can be compiled for.
//!
//! An architecture is a folder here. It gives one [`Target`] or several, and two functions like those in `unsupported.rs`:
//! `detect`, which gives the widest that the processor can run, and `call`, which enters its code.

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

use crate::frame::MAX_VECTOR_BYTES;
use crate::lir::{Builder, Class, Function, Label, Location, Operand, Pair, Var};

/// A function, and where each of its variables is.
pub type Allocated = (Function, Vec<Location>);

/// Takes a vector, and a bit for each lane that counts. Gives each of those how many up to itself have its number, and
/// gives a bit for each whose number a later one has too.
pub type CountRepeats = fn(&mut Builder<'_>, Var, Operand) -> (Var, Operand);

/// A back end. The interpreter runs whatever function it says that it cannot compute. It must have scalar code for
/// the primitives on integers, and vector code for all of them but division and [`MulOverflows`] on 64 bits.
///
/// [`MulOverflows`]: oclair_mir::scalar::Primitive::MulOverflows
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// How many lanes of 32 bits its vectors have: 8 or 16.
    pub vector_lanes: usize,
    /// One with 8 lanes, if this has more, for where fewer lanes run together. It has code for the same functions,
    /// and the same assembler.
    pub narrower: Option<&'static Target>,
    /// How many registers it hands out of each [`Class`].
    pub registers: [usize; Class::COUNT],
    /// Whether it has instructions that gather and scatter, and they beat a load or a store for each lane.
    pub has_gathers: bool,
    pub has_scalar_code: fn(ScalarFunction) -> bool,
    pub has_vector_code: fn(ScalarFunction) -> bool,
    /// Selects the instructions for a function of vectors.
    pub compute: fn(&mut Builder<'_>, ScalarFunction, &[Pair]) -> Pair,
    /// Transposes the 4 x 4 words in each quad of four vectors.
    pub transpose: fn(&mut Builder<'_>, [Var; 4]) -> [Var; 4],
    /// Gives each byte of a vector the one at a position in the same quad, or else zero.
    pub pick_bytes: fn(&mut Builder<'_>, Var, [Option<u8>; MAX_VECTOR_BYTES]) -> Var,
    pub count_repeats: Option<CountRepeats>,
    /// Gives `None` if something cannot be encoded, as when an offset is too large.
    pub(crate) assemble: fn(&mut dyn Iterator<Item = Allocated>) -> Option<Assembly>,
}

impl Target {
    /// The best target that this processor can run, if there is one.
    pub fn host() -> Option<&'static Target> {
        host::detect()
    }

    /// It, or else the one with the fewest lanes.
    pub fn narrowest(&'static self) -> &'static Target {
        self.narrower.unwrap_or(self)
    }

    /// What holds the truth values of a vector.
    pub fn truth_class(&self) -> Class {
        if self.registers[Class::Mask as usize] > 0 { Class::Mask } else { Class::Vector }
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
