//! The contents of a `.sim` file, as plain data.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use oclair_ir::{Access, ImageShape, Scalar, Type};
use oclair_spirv::Specialisations;

use crate::element::Element;

/// One launch of a kernel.
///
/// `M` holds the bytes of an allocation. The caller chooses it, so that a large buffer is read straight into
/// the device's memory.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch<M = Contents> {
    /// The text of a file for `--like`, if the launch is for such a device.
    pub device: Option<String>,
    /// What to build.
    pub program: Program,
    /// The kernel's name.
    pub kernel: String,
    /// Its work-items.
    pub range: NdRange,
    /// The options that the file sets.
    pub options: Options,
    /// Values for program-scope and `static` variables. Those that share a name are in the program's order.
    pub variables: Vec<(String, M)>,
    /// The memory that the arguments' [`View`]s refer to.
    pub allocations: Vec<M>,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
}

/// The bytes of an allocation, in the host's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// Its bytes.
    pub bytes: Vec<u8>,
    /// A mask of the same size, with a 1 for each uninitialised bit. It may be empty if there is none.
    pub uninitialised: Vec<u8>,
}

/// The program that holds the kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// One file, as version 1 names it.
    File(PathBuf),
    /// Sources to compile and link, as later versions list them.
    Sources(Vec<Source>),
}

/// One translation unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What messages and findings call it.
    pub name: String,
    /// What to compile.
    pub code: Code,
    /// Its build options.
    pub options: String,
    /// The text of the header at each path. If there is any, `#include` finds nothing else. For SPIR-V, these are
    /// the files that its debug information names.
    pub includes: BTreeMap<String, String>,
}

/// What a translation unit is written in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Code {
    /// OpenCL C.
    Text(String),
    /// A SPIR-V module, with the values of its specialisation constants.
    Spirv(Vec<u8>, Specialisations),
}

/// The work-items of a launch. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// How many dimensions are used: 1, 2 or 3.
    pub dimensions: u32,
    /// The global id of the first work-item.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group.
    pub local: [u64; 3],
}

/// The options that a file can set. Each applies where the user has left the option at its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The work-items in a full sub-group.
    pub sub_group_size: Option<u32>,
    /// Whether unordered writes of one value count as a race.
    pub uniform_writes: bool,
    /// Whether to report where NaNs and infinities are made.
    pub check_nan: bool,
    /// Whether races within a sub-group are accepted.
    pub assume_lockstep: bool,
    /// Picks the schedule.
    pub seed: Option<u64>,
    /// How many schedules to run.
    pub explore: Option<NonZeroUsize>,
    /// How long the launch may run.
    pub timeout: Option<Duration>,
}

/// What is passed for one parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// The parameter's name.
    pub name: String,
    /// What the kernel gets.
    pub value: Value,
    /// How to print the buffer after the run, if the file asks for that.
    pub dump: Option<Element>,
}

/// The value of an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// The bytes of something that is passed by value, and the type of the numbers that they are written as.
    Bytes(Vec<u8>, Scalar),
    /// A `global` or `constant` pointer to the start of a buffer.
    Buffer(View),
    /// A `global` or `constant` pointer to the byte at an offset in a buffer.
    Inside(View, u64),
    /// An image.
    Image(View, ImageLayout),
    /// A null `global` or `constant` pointer.
    Null,
    /// A `local` pointer to so many bytes.
    Local(u64),
}

impl Value {
    /// The value of a parameter of type `ty` that is not a pointer or an image.
    pub fn from_bytes(ty: Type, bytes: Vec<u8>) -> Self {
        let scalar = match ty {
            Type::Numeric(scalar, _) => scalar,
            Type::Sampler => Scalar::UInt,
            _ => Scalar::UChar,
        };
        Self::Bytes(bytes, scalar)
    }

    /// The buffer that it gives the kernel.
    pub fn view(&self) -> Option<View> {
        match *self {
            Self::Buffer(view) | Self::Inside(view, _) | Self::Image(view, _) => Some(view),
            Self::Bytes(..) | Self::Null | Self::Local(_) => None,
        }
    }
}

/// A buffer: all or part of an allocation. Views may overlap, as sub-buffers do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    /// An index into [`Launch::allocations`].
    pub allocation: usize,
    /// Where it starts in the allocation, in bytes.
    pub offset: u64,
    /// Its size in bytes.
    pub size: u64,
    /// What the kernel may do with it.
    pub access: Access,
}

/// Where an image's texels lie in its buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// Its type.
    pub shape: ImageShape,
    /// What a texel holds.
    pub format: ImageFormat,
    /// The texels along each axis, or 1 for an axis that it does not have. An array's layers come last.
    pub size: [u32; 3],
    /// The texels from one row, and from one slice, to the next.
    pub pitches: [u32; 2],
}

/// An image format, by name. The device decides which formats exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    /// Such as `rgba`.
    pub channel_order: String,
    /// Such as `unorm8`.
    pub channel_type: String,
}
