//! How the debugger's operations fail.

/// The error is one line for the user.
pub type Result<T> = std::result::Result<T, String>;
