//! Why a call fails: a status code for the client, and a reason for its author.

use std::fmt;

use opencl_sys::cl_int;

use crate::dispatch::RawHandle;

/// The outcome of a call.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// A failed call. [`error!`](crate::error!) makes one.
#[derive(Debug)]
pub struct Error {
    /// The status code that the client gets.
    pub status: cl_int,
    /// The status as the specification spells it.
    name: &'static str,
    /// What was wrong, for the program's author.
    pub reason: String,
    /// The handle at fault, if it is not the call's first argument. It leads to the context to notify.
    pub handle: RawHandle,
    /// Whether no program makes such a call on purpose, as with an object that it has released.
    pub is_misuse: bool,
    /// A handle that the call returns although it failed.
    pub(crate) returned: RawHandle,
}

impl Error {
    /// An error with a status code, the name of that code, and a reason.
    #[cold]
    pub fn new(status: cl_int, name: &'static str, reason: impl fmt::Display) -> Self {
        let (handle, returned) = (RawHandle::NULL, RawHandle::NULL);
        Self { status, name, reason: reason.to_string(), handle, is_misuse: false, returned }
    }

    /// Names the handle at fault.
    pub fn about(self, handle: RawHandle) -> Self {
        Self { handle, ..self }
    }

    /// Marks it as something that no program does on purpose.
    pub fn misuse(self) -> Self {
        Self { is_misuse: true, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.reason)
    }
}

/// An [`Error`] from the name of a status code and a format string.
#[macro_export]
macro_rules! error {
    ($status:ident, $($reason:tt)+) => {
        $crate::Error::new($crate::statuses::$status, stringify!($status), format_args!($($reason)+))
    };
}

/// Returns an [`Error`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::error!($($error)+));
        }
    };
}

/// The names that [`error!`] takes.
#[doc(hidden)]
pub mod statuses {
    pub use opencl_sys::cl_d3d11::*;
    pub use opencl_sys::*;
}

/// Runs `work`, and turns a panic into an error so that it never unwinds into the client.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error; this is a bug in oclair")))
}
