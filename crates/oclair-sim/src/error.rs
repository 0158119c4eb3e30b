//! Why a program cannot be loaded, or a kernel launched.

use oclair_mir::lower::LowerError;

use crate::config::limits::{LimitError, MAX_SUB_GROUP_SIZE};
use crate::memory::OutOfMemory;

/// Why a module cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProgramError {
    /// The module breaks a rule of the IR, which is a fault in its front end.
    #[error("internal error: invalid IR: {0}")]
    Invalid(String),
    /// The kernel of this name is past one of the device's limits.
    #[error("the kernel `{0}` is too large: {1}")]
    Limit(String, LimitError),
    /// The kernel of this name requires a size of sub-group that the device cannot give.
    #[error(
        "the kernel `{0}` has `intel_reqd_sub_group_size({1})`, but the size must be a power of two up to {MAX_SUB_GROUP_SIZE}"
    )]
    SubGroupSize(String, u32),
    /// The host has too little memory for the program's constants.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

/// Why a launch could not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LaunchError {
    /// There are too few or too many arguments.
    #[error("the kernel takes {expected} arguments, but {given} were given")]
    ArgumentCount {
        /// How many the kernel takes.
        expected: usize,
        /// How many there were.
        given: usize,
    },
    /// An argument is of the wrong kind or size.
    #[error("the argument for `{name}` does not fit its type, `{type_name}`")]
    Argument {
        /// The parameter's name.
        name: String,
        /// The parameter's type.
        type_name: String,
    },
    /// The sizes make no sense.
    #[error("{0}")]
    Range(String),
    /// The kernel is past one of the device's limits.
    #[error(transparent)]
    Limit(#[from] LimitError),
    /// The time limit passed while the kernel was being prepared. A launch reports that as a finding.
    #[error("the time limit passed while the kernel was being prepared")]
    OutOfTime,
    /// The host has too little memory to compile the kernel.
    #[error("out of memory: the compiler {0}")]
    Compiling(OutOfMemory),
    /// The host has too little memory for what the kernel prints.
    #[error("{0} for the output of `printf`")]
    Printf(OutOfMemory),
    /// The host has too little memory for the work-items that are under way.
    #[error("{0} for the variables of a work-group")]
    GroupMemory(OutOfMemory),
    /// The kernel uses something that the device does not have.
    #[error("the virtual device does not support {0}")]
    Unsupported(String),
    /// The host has too little memory for the race checker, so the launch was stopped.
    #[error(
        "the race checker {0} for its shadow memory; use smaller buffers, or leave `races` out of `--checks`"
    )]
    ShadowMemory(OutOfMemory),
    /// The host has too little memory.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

impl From<LowerError> for LaunchError {
    fn from(error: LowerError) -> Self {
        match error {
            LowerError::TooManyOperations => LimitError::Operations.into(),
            LowerError::OutOfTime => Self::OutOfTime,
            LowerError::OutOfMemory(cause) => Self::Compiling(cause),
            LowerError::Unsupported(what) => Self::Unsupported(what),
        }
    }
}
