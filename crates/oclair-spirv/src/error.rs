//! Why a module is refused.

use thiserror::Error;

/// Why a module cannot be read. Each text names the cause.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum Error {
    /// The bytes are something else.
    #[error("this is not SPIR-V: {0}")]
    NotSpirv(String),
    /// The words do not divide into instructions and functions.
    #[error("the SPIR-V module is damaged: {0}")]
    Damaged(String),
    /// It breaks a rule of the specification.
    #[error("the SPIR-V module is invalid: {0}")]
    Invalid(String),
    /// It is for another API, or needs what the device lacks.
    #[error("the SPIR-V module is not supported: {0}")]
    Unsupported(String),
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    /// Adds to the end of the text.
    pub(crate) fn followed_by(mut self, more: &str) -> Self {
        let (Self::NotSpirv(text) | Self::Damaged(text) | Self::Invalid(text) | Self::Unsupported(text)) =
            &mut self;
        text.push_str(more);
        self
    }
}

macro_rules! invalid {
    ($($text:tt)*) => { $crate::error::Error::Invalid(format!($($text)*)) };
}

macro_rules! unsupported {
    ($($text:tt)*) => { $crate::error::Error::Unsupported(format!($($text)*)) };
}

/// Returns that the module is invalid, unless a condition holds.
macro_rules! ensure {
    ($holds:expr, $($text:tt)*) => {
        if !$holds {
            return Err($crate::error::invalid!($($text)*));
        }
    };
}

pub(crate) use {ensure, invalid, unsupported};
