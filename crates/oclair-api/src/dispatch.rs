//! What the ICD loader sees of a driver: handles, each of which leads to the dispatch table.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;

/// A driver's entry points. [`Dispatch::of`] makes them.
#[repr(transparent)]
pub struct Dispatch(pub(crate) cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions, and never changes.
unsafe impl Sync for Dispatch {}

impl Dispatch {
    /// Every function of OpenCL 1.0 to 3.0. Only those for Direct3D 9 and 10 are missing.
    pub fn functions(&self) -> &cl_icd_dispatch {
        &self.0
    }
}

/// A handle as the client holds it, such as a `cl_mem`. It may be null or invalid, so it is only ever
/// compared and looked up, never dereferenced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct RawHandle(pub(crate) *mut c_void);

// SAFETY: it is never dereferenced.
unsafe impl Send for RawHandle {}
// SAFETY: as above.
unsafe impl Sync for RawHandle {}

impl RawHandle {
    /// The null handle.
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// A handle that the client passed as a number, as in a list of properties.
    pub fn from_address(address: usize) -> Self {
        Self(std::ptr::without_provenance_mut(address))
    }

    /// Whether it is the null handle.
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

impl From<*mut c_void> for RawHandle {
    fn from(pointer: *mut c_void) -> Self {
        Self(pointer)
    }
}

impl From<RawHandle> for *mut c_void {
    fn from(handle: RawHandle) -> Self {
        handle.0
    }
}
