//! This thread's stack, and the executables and libraries that its addresses lie in.

#![allow(unsafe_code)]

use std::path::PathBuf;
use std::sync::Arc;

/// Enough to get from anywhere in the driver past a wrapper.
pub(super) const MAX_FRAMES: usize = 96;
/// Enough from near an entry point. Each frame costs some 0.4 µs, and without inlining there are more.
pub(super) const FEW_FRAMES: usize = if cfg!(debug_assertions) { 48 } else { 14 };

/// Those of the innermost frames.
#[cfg(feature = "host-places")]
pub(super) fn return_addresses(limit: usize) -> Arc<[usize]> {
    let (mut addresses, mut count) = ([0; MAX_FRAMES], 0);
    let visit = |frame: &backtrace::Frame| {
        addresses[count] = frame.ip() as usize;
        count += 1;
        count < limit.min(MAX_FRAMES)
    };
    if cfg!(unix) {
        // SAFETY: the system's unwinder is thread-safe. The crate's lock could be held across a `fork`.
        unsafe { backtrace::trace_unsynchronized(visit) }
    } else {
        backtrace::trace(visit);
    }
    addresses[..count].into()
}

#[cfg(not(feature = "host-places"))]
pub(super) fn return_addresses(_: usize) -> Arc<[usize]> {
    Arc::default()
}

/// The file of the executable or the shared library that an address lies in.
pub fn file_containing(address: usize) -> Option<PathBuf> {
    Module::containing(address).map(|module| module.file())
}

/// An executable or a shared library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Module {
    pub path: PathBuf,
    /// Where it is loaded.
    pub base: usize,
}

impl Module {
    /// Its file. The loader knows an executable only by the name that it was started with.
    pub fn file(&self) -> PathBuf {
        let is_executable = std::env::args_os().next().is_some_and(|name| name == self.path);
        is_executable.then(|| std::env::current_exe().ok()).flatten().unwrap_or_else(|| self.path.clone())
    }

    #[cfg(unix)]
    pub fn containing(address: usize) -> Option<Self> {
        use std::ffi::{CStr, OsStr};
        use std::os::unix::ffi::OsStrExt;

        // SAFETY: `Dl_info` is plain pointers. `dladdr` takes any address, and gives a C string or null.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address as _, &mut info) != 0 && !info.dli_fname.is_null()).then(|| Self {
                path: OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into(),
                base: info.dli_fbase as usize,
            })
        }
    }

    #[cfg(not(unix))]
    pub fn containing(_: usize) -> Option<Self> {
        None
    }
}
