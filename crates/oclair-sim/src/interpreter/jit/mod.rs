//! Turns a kernel's [code](crate::interpreter::code) into machine code for x86-64 with AVX2.
//!
//! Uniform operations and branches become a few instructions each. A [stretch](stretch) of operations on lanes
//! becomes one loop, whose values stay in the processor's registers.
//!
//! Machine code does only what is sound and usual, and it calls nothing. For all else it returns, and the
//! interpreter takes over in the same registers. So faults, watchers and waiting have one implementation.

#[macro_use]
mod assembler;

mod access;
mod arithmetic;
mod control;
mod places;
mod run;
mod scalar;
mod stretch;
mod translate;
mod vectors;
mod window;

use std::sync::{Arc, Mutex, PoisonError};

pub use self::places::Frame;
pub use self::run::Native;
use crate::config::Engine;
use crate::interpreter::code::Code;

/// Longer code would take more time to translate than it is likely to run.
const MAX_INSTRUCTIONS: usize = 1 << 17;

/// A code's translations: one for each set of accesses that observers have wanted to hear of.
#[derive(Debug, Default)]
pub struct Translations(Mutex<Vec<Translation>>);

#[derive(Debug)]
struct Translation {
    wanted: Vec<bool>,
    native: Option<Arc<Native>>,
}

impl Translations {
    const MAX_KEPT: usize = 8;

    /// Gives `None` where the processor or the system does not allow machine code.
    pub fn get(&self, code: &Code, wanted: &[bool]) -> Option<Arc<Native>> {
        if code.key.engine != Engine::Fast
            || !crate::interpreter::lanes::has_avx2()
            || code.instructions.len() > MAX_INSTRUCTIONS
        {
            return None;
        }
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().iter().find(|known| known.wanted == wanted) {
            return known.native.clone();
        }
        let native = translate::translate(code, wanted).map(Arc::new);
        let mut kept = kept();
        kept.insert(0, Translation { wanted: wanted.into(), native: native.clone() });
        kept.truncate(Self::MAX_KEPT);
        native
    }
}
