//! The parameters of transfers.

use std::ffi::c_void;
use std::ptr::NonNull;

use super::array;

/// The host's side of a transfer, or the memory under a buffer.
///
/// It leads to all the bytes that the call's sizes, origins and pitches name, and the client leaves them alone
/// until the command ends or the buffer is destroyed. How many those are can depend on the driver's objects, such
/// as an image's format. So this is the one parameter that a driver must dereference, or pass on, itself.
#[derive(Clone, Copy)]
pub struct HostMemory(NonNull<u8>);

// SAFETY: the client leaves the memory to the command, whichever thread runs it.
unsafe impl Send for HostMemory {}

impl HostMemory {
    /// # Safety
    /// A pointer that is not null is as the type describes.
    pub(crate) unsafe fn new(start: *const c_void) -> Option<Self> {
        NonNull::new(start.cast_mut().cast()).map(Self)
    }

    /// Its first byte.
    pub fn pointer(self) -> NonNull<u8> {
        self.0
    }

    /// The address of its first byte.
    pub fn address(self) -> usize {
        self.0.addr().get()
    }
}

/// One side of a rectangular transfer.
#[derive(Clone, Copy)]
pub struct Rectangle<'a> {
    /// Three coordinates, or `None` for a null pointer.
    pub origin: Option<&'a [usize]>,
    /// The bytes from one row to the next, or 0 if there is no gap.
    pub row_pitch: usize,
    /// The same for slices.
    pub slice_pitch: usize,
}

impl Rectangle<'_> {
    /// # Safety
    /// `origin` is null or leads to three sizes.
    pub(crate) unsafe fn new(origin: *const usize, row_pitch: usize, slice_pitch: usize) -> Self {
        // SAFETY: the caller's promise.
        Self { origin: unsafe { array(origin, 3) }, row_pitch, slice_pitch }
    }
}
