//! Direct3D's objects.

use std::ffi::c_void;
use std::ptr::NonNull;

/// An interface of a COM object, which is alive during the call. It may be of another kind than the call asks for.
#[derive(Clone, Copy)]
pub struct ComObject(NonNull<c_void>);

impl ComObject {
    /// # Safety
    /// A pointer that is not null is as the type describes.
    pub(crate) unsafe fn new(interface: *mut c_void) -> Option<Self> {
        NonNull::new(interface).map(Self)
    }

    /// As the client passed it.
    pub fn pointer(self) -> *mut c_void {
        self.0.as_ptr()
    }
}
