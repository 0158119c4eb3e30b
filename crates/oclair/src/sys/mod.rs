//! The OpenCL C API as a table of functions, and the one place where a status becomes a [`Result`].

mod info;

use std::ffi::c_void;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use info::InfoBytes;
pub(crate) use opencl_sys::cl_icd::cl_icd_dispatch as Api;
use opencl_sys::{CL_SUCCESS, cl_int};

use crate::{Error, Result, Status};

/// A handle of the C API, such as a `cl_mem` or a `cl_event`.
pub type RawHandle = *mut c_void;

/// The entry point of that name, or an error if the driver has none.
macro_rules! entry {
    ($api:expr, $name:ident) => {
        $api.$name.ok_or_else(|| $crate::sys::missing(stringify!($name)))
    };
}

/// Calls a function that returns a status.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::entry!($api, $name)
            .and_then(|function| $crate::sys::check(stringify!($name), function($($argument),*)))
    };
}

/// Calls a `clEnqueue...` function with its own arguments, between the queue and the events of an
/// `EnqueueArgs`.
macro_rules! enqueue {
    ($at:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::call!($at.api, $name($at.queue, $($argument,)* $at.count, $at.waits, $at.event))
    };
}

/// Calls a function that returns a pointer, and takes a place for its status last.
macro_rules! obtain {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::entry!($api, $name).and_then(|function| {
            let mut status = 0;
            let pointer = function($($argument,)* &mut status);
            $crate::sys::check(stringify!($name), status).map(|()| pointer)
        })
    };
}

/// Like [`obtain`], for an object that `$release` frees.
macro_rules! create {
    ($api:expr, $name:ident($($argument:expr),* $(,)?), $release:ident) => {
        $crate::sys::obtain!($api, $name($($argument),*)).map(|raw| $crate::sys::Handle::new(raw, $api.$release))
    };
}

/// Takes a reference of our own to somebody else's object.
macro_rules! retain {
    ($api:expr, $name:ident($raw:expr), $release:ident) => {
        $crate::sys::call!($api, $name($raw)).map(|()| $crate::sys::Handle::new($raw, $api.$release))
    };
}

/// Calls a `clGet...Info` function for the size of its answer, and then for the answer.
macro_rules! query {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $crate::sys::InfoBytes::fetch(|size, bytes, size_out| {
            $crate::sys::call!($api, $name($($argument,)* size, bytes, size_out))
        })
    };
}

pub(crate) use {call, create, enqueue, entry, obtain, query, retain};

#[inline]
pub(crate) fn check(call: &'static str, status: cl_int) -> Result<()> {
    if status == CL_SUCCESS { Ok(()) } else { Err(Error::Call { call, status: Status(status) }) }
}

#[cold]
pub(crate) fn missing(function: &str) -> Error {
    Error::Unsupported { feature: format!("`{function}`"), by: "the OpenCL library".into() }
}

/// Locks a mutex whose data is always consistent, so poisoning can be ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A pointer that a driver gave out, and that any thread may hand back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DriverPointer(pub(crate) RawHandle);

// SAFETY: every OpenCL call but the setting of kernel arguments is thread-safe, and `Kernel` locks for that.
unsafe impl Send for DriverPointer {}
// SAFETY: as for `Send`.
unsafe impl Sync for DriverPointer {}

type Release = Option<unsafe extern "C" fn(RawHandle) -> cl_int>;

/// One reference to an OpenCL object.
pub(crate) struct Handle {
    raw: DriverPointer,
    release: Release,
}

impl Handle {
    /// # Safety
    /// The caller gives up a reference to `raw`, and `release` is the function that drops one.
    pub unsafe fn new(raw: RawHandle, release: Release) -> Self {
        Self { raw: DriverPointer(raw), release }
    }

    #[inline]
    pub fn raw(&self) -> RawHandle {
        self.raw.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: we own this reference. A failure only leaks the object.
            unsafe { release(self.raw()) };
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.0.fmt(f)
    }
}

/// Implements `Debug` by showing some of a type's fields or methods, since handles tell a reader nothing.
macro_rules! debug_with {
    ([$($generics:tt)*] $type:ty, $name:literal, |$this:ident| { $($field:ident: $value:expr),* }) => {
        impl<$($generics)*> std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $this = self;
                f.debug_struct($name)$(.field(stringify!($field), &$value))*.finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use debug_with;
