//! What goes into a launch, and what comes out.

use oclair_mir::lower::LowerError;

use crate::image::Image;
use crate::profile::Profile;
use crate::{Buffer, Footprint};
use oclair_report::Finding;

/// The work-items of a launch. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// How many dimensions are used: 1, 2 or 3.
    pub dimensions: u32,
    /// The global id of the first work-item.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group. Where it does not divide `global`, the last group is smaller.
    pub local: [u64; 3],
}

impl NdRange {
    /// The most work-items that a group can hold.
    pub const MAX_GROUP_SIZE: u64 = 1 << 16;

    /// The number of work-groups in each dimension.
    pub fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis].max(1)))
    }
}

/// What the host passes for one kernel parameter.
#[derive(Clone, Debug)]
pub enum Argument {
    /// The bytes of a scalar, vector, struct or union; for a sampler, its bits as a `uint`.
    Value(Vec<u8>),
    /// A `global` or `constant` pointer to the start of a buffer.
    Buffer(Buffer),
    /// A `global` or `constant` pointer to the byte at an offset in a buffer.
    Inside(Buffer, u64),
    /// An image.
    Image(Image),
    /// A null `global` or `constant` pointer.
    Null,
    /// A `local` pointer to so many bytes.
    Local(u64),
}

impl Argument {
    /// The memory that it gives the kernel.
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) | Self::Inside(buffer, _) | Self::Image(Image { buffer, .. }) => {
                Some(buffer)
            }
            Self::Value(_) | Self::Null | Self::Local(_) => None,
        }
    }
}

/// What a launch has to say. Its other results are in its buffers.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What the kernel did wrong, merged and sorted.
    pub findings: Vec<Finding>,
    /// What it printed with `printf`.
    pub printed: Vec<u8>,
    /// What it did, if that was counted.
    pub profile: Option<Profile>,
    /// The bytes that it used, if the options ask for them.
    pub footprint: Footprint,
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
    Limit(#[from] crate::Excess),
    /// The kernel uses something that the device does not have.
    #[error("the virtual device does not support {0}")]
    Unsupported(String),
    /// The host has too little memory.
    #[error(transparent)]
    OutOfMemory(#[from] crate::OutOfMemory),
}

impl From<LowerError> for LaunchError {
    fn from(error: LowerError) -> Self {
        match error {
            LowerError::TooManyOperations => crate::Excess::Operations.into(),
            LowerError::Unsupported(what) => Self::Unsupported(what),
        }
    }
}
