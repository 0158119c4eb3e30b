//! What to check.

/// How to guard a program. Accesses and integer divisions are always checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The user's build options. They choose the version of the language, and those that steer the vendor's code
    /// generator are passed on.
    pub build_options: String,
    /// Whether to report an operation that makes a NaN or an infinity from finite values.
    pub checks_nan: bool,
    /// Whether no kernel may be able to touch memory that is not its own, whatever its source and its arguments. What
    /// cannot be made so is refused. `docs/guard.md` has the argument.
    pub is_strict: bool,
    /// Whether kernels take a [signal](crate::HiddenArguments::signal).
    pub has_signal: bool,
}
