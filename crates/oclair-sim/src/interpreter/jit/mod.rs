//! The interpreter's side of the JIT compiler in `oclair-jit`: keeps what it compiles, and runs that.

mod enter;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use oclair_jit::kernel::Kernel;
use oclair_jit::target::Target;

pub use self::enter::{JitCode, JitState};
use super::code::Code;
use crate::config::Engine;

/// Longer code would take more time to compile than it is likely to run.
const MAX_INSTRUCTIONS: usize = 1 << 17;

/// The most memory that compiling takes for each instruction.
const BYTES_PER_INSTRUCTION: usize = 8 << 10;

/// What an engine compiles for on this processor, if it compiles.
pub fn target(engine: Engine) -> Option<&'static Target> {
    match engine {
        Engine::Fast => Target::host(),
        Engine::Avx2 => Target::host().map(Target::narrowest),
        Engine::Interpreted | Engine::Portable | Engine::Reference => None,
    }
}

/// Whether code is compiled, and not only interpreted.
pub fn compiles(code: &Code) -> bool {
    target(code.key.engine).is_some() && code.instructions.len() <= MAX_INSTRUCTIONS
}

/// What has been compiled for one [`Code`], the latest first. Observed accesses are interpreted, so there is an entry
/// for each set of them.
#[derive(Default)]
pub struct JitCache {
    kernel: Option<Kernel>,
    entries: Mutex<Vec<CacheEntry>>,
}

struct CacheEntry {
    observed: Vec<bool>,
    compiled: Option<Arc<JitCode>>,
}

impl fmt::Debug for JitCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JitCache").finish_non_exhaustive()
    }
}

impl JitCache {
    const MAX_ENTRIES: usize = 8;

    pub fn new(kernel: Kernel) -> Self {
        Self { kernel: Some(kernel), entries: Mutex::default() }
    }

    /// `observed` has a flag for each access. Gives `None` where the code must be interpreted.
    pub fn get(&self, code: &Code, observed: &[bool]) -> Option<Arc<JitCode>> {
        let kernel = self.kernel.as_ref().filter(|_| !code.is_stepped)?;
        let entries = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = entries().iter().find(|known| known.observed == observed) {
            return known.compiled.clone();
        }
        oclair_ir::check_headroom(code.instructions.len() * BYTES_PER_INSTRUCTION).ok()?;
        let compiled = JitCode::new(code, kernel, observed).map(Arc::new);
        let mut entries = entries();
        entries.insert(0, CacheEntry { observed: observed.into(), compiled: compiled.clone() });
        entries.truncate(Self::MAX_ENTRIES);
        compiled
    }
}
