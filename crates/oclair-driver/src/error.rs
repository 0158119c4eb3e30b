//! Why a call fails: a status for the client, and a reason for its author.

use std::ffi::c_void;
use std::fmt;

use opencl_sys::cl_int;

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub(crate) struct Error {
    pub status: cl_int,
    /// The status as the specification spells it.
    pub name: &'static str,
    pub reason: String,
    /// The address of the handle at fault, which leads to the context to tell.
    pub subject: Option<usize>,
    /// Whether the client used an object after releasing it, which no program does on purpose.
    pub after_release: bool,
    /// The address of a handle that the call returns although it failed.
    pub returned: usize,
}

impl Error {
    #[cold]
    pub fn new(status: cl_int, name: &'static str, reason: impl fmt::Display) -> Self {
        Self { status, name, reason: reason.to_string(), subject: None, after_release: false, returned: 0 }
    }

    pub fn about(self, handle: *mut c_void) -> Self {
        Self { subject: Some(handle.addr()), ..self }
    }
}

/// An [`Error`] from the name of a status and a format.
macro_rules! error {
    ($status:ident, $($reason:tt)+) => {
        $crate::error::Error::new(opencl_sys::$status, stringify!($status), format_args!($($reason)+))
    };
}

/// Returns an [`Error`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err(error!($($error)+));
        }
    };
}

impl From<oclair_sim::OutOfRange> for Error {
    fn from(cause: oclair_sim::OutOfRange) -> Self {
        error!(CL_INVALID_VALUE, "{cause}")
    }
}

impl From<oclair_sim::OutOfMemory> for Error {
    fn from(cause: oclair_sim::OutOfMemory) -> Self {
        error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{cause}")
    }
}

/// Runs `work`, and turns a panic into an error so that it never unwinds into the client.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error; this is a bug in oclair")))
}
