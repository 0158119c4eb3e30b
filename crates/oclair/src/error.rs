//! What can go wrong.

use std::fmt;

use crate::plural::counted;
use crate::{Report, Status};

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. `Debug` prints the same text as `Display`, so `unwrap` and `main` show it well.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No device matches a [`Selector`](crate::Selector).
    #[error("no OpenCL device matches {wanted}\n{advice}")]
    #[non_exhaustive]
    NoDevice {
        /// What was asked for.
        wanted: String,
        /// Which devices there are, and what to install or repair.
        advice: String,
    },
    /// The device or its driver lacks something optional.
    #[error("{feature} is not supported by {by}; choose another device or update its driver")]
    #[non_exhaustive]
    Unsupported {
        /// What is lacking.
        feature: String,
        /// Who lacks it.
        by: String,
    },
    /// A program did not compile or link.
    #[error("the program did not build for {device}:\n{log}")]
    #[non_exhaustive]
    Build {
        /// The device's name.
        device: String,
        /// What its compiler said.
        log: String,
    },
    /// An argument does not fit a kernel's parameter.
    #[error("parameter `{parameter}` of kernel `{kernel}` {problem}")]
    #[non_exhaustive]
    Argument {
        /// The kernel's name.
        kernel: String,
        /// The parameter's name, or its position if the program has no names.
        parameter: String,
        /// What is wrong with the argument.
        problem: String,
    },
    /// A request that cannot be right, such as a range past the end of a buffer.
    #[error("cannot {action}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// What was attempted.
        action: String,
        /// Why it cannot be done.
        problem: String,
    },
    /// An allocation does not fit on the device.
    #[error(
        "cannot allocate {}, as the device has room for {available}; use smaller pieces or drop other buffers",
        counted(*requested, "byte")
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The size that was asked for, in bytes.
        requested: u64,
        /// The largest size that would fit.
        available: u64,
    },
    /// The driver refused a call, or a command failed while it ran.
    #[error("{call} failed with {status}; {}", status.advice())]
    #[non_exhaustive]
    Call {
        /// The C function.
        call: &'static str,
        /// What it returned.
        status: Status,
    },
    /// The virtual device or the guard found defects in a kernel.
    #[error("{0}")]
    Findings(Report),
}

impl Error {
    #[cold]
    pub(crate) fn invalid(action: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { action: action.into(), problem: problem.into() }
    }

    #[cold]
    pub(crate) fn foreign(what: &str) -> Self {
        let problem = "it belongs to a `Device` that was opened separately; clone one `Device`, or open \
                       several with `Device::open_together`";
        Self::invalid(format!("use this {what}"), problem)
    }

    pub(crate) fn is_status(&self, code: i32) -> bool {
        matches!(self, Self::Call { status, .. } if status.0 == code)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
