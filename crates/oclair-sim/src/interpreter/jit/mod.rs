//! The interpreter's side of the JIT compiler in `oclair-jit`: describes the code to it, keeps what it compiles, and
//! handles the side exits.

mod describe;
mod enter;

use std::sync::{Arc, Mutex, PoisonError};

use oclair_jit::target::Target;

pub use self::enter::JitCode;
use super::code::Code;
use crate::config::Engine;

/// Longer code would take more time to compile than it is likely to run.
const MAX_INSTRUCTIONS: usize = 1 << 17;

/// The target that an engine compiles for, if it does on this processor.
pub fn target(engine: Engine) -> Option<&'static Target> {
    Target::host().filter(|_| engine == Engine::Fast)
}

/// What has been compiled for one [`Code`], the latest first. Observed accesses are interpreted, so there is an entry
/// for each set of them.
#[derive(Debug, Default)]
pub struct JitCache(Mutex<Vec<CacheEntry>>);

#[derive(Debug)]
struct CacheEntry {
    observed: Vec<bool>,
    compiled: Option<Arc<JitCode>>,
}

impl JitCache {
    const MAX_ENTRIES: usize = 8;

    /// `observed` has a flag for each access. Gives `None` where the code must be interpreted.
    pub fn get(&self, code: &Code, observed: &[bool]) -> Option<Arc<JitCode>> {
        if target(code.key.engine).is_none() || code.instructions.len() > MAX_INSTRUCTIONS {
            return None;
        }
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().iter().find(|known| known.observed == observed) {
            return known.compiled.clone();
        }
        let compiled = JitCode::new(code, observed).map(Arc::new);
        let mut entries = entries();
        entries.insert(0, CacheEntry { observed: observed.into(), compiled: compiled.clone() });
        entries.truncate(Self::MAX_ENTRIES);
        compiled
    }
}
