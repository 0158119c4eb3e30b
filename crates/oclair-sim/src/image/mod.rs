//! Images: a buffer, and how texels lie in it.
//!
//! The engine knows nothing of them. A kernel's image functions become ordinary arithmetic, loads and stores,
//! so every checker sees them.

mod describe;
mod format;
pub(crate) mod texel;

use oclair_ir::ImageShape;

pub(crate) use self::format::FormatSet;
pub use self::format::{ChannelOrder, ChannelType, Format};
use crate::Buffer;
use crate::graph::ImageFact;

/// An image, as a kernel gets it.
#[derive(Clone, Debug)]
pub struct Image {
    /// Its bytes.
    pub buffer: Buffer,
    /// What they mean.
    pub layout: Layout,
}

/// Where an image's texels lie. The layers of an array are its last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Its type.
    pub shape: ImageShape,
    /// What a texel holds.
    pub format: Format,
    /// The texels along each axis, or 1 for an axis that it does not have.
    pub size: [u32; 3],
    /// The texels from one to the next along the second and the third axis. With this padding, an image has
    /// at most `u32::MAX` texels.
    pub pitches: [u32; 2],
}

impl Layout {
    pub(crate) fn fact(&self, fact: ImageFact) -> u32 {
        match fact {
            ImageFact::Size(axis) => self.size[usize::from(axis)],
            ImageFact::Pitch(axis) => self.pitches[usize::from(axis) - 1],
            ImageFact::Format => self.format.number(),
            ImageFact::ChannelOrder => self.format.order() as u32,
            ImageFact::ChannelType => self.format.ty() as u32,
            ImageFact::HoldsIntegers => self.format.holds_integers().into(),
            ImageFact::BorderAlpha => self.format.has_opaque_border().into(),
        }
    }
}

/// How many coordinates name a texel, and how many of them are not the layer of an array.
pub fn axes(shape: ImageShape) -> (usize, usize) {
    match shape {
        ImageShape::D1 | ImageShape::D1Buffer => (1, 1),
        ImageShape::D1Array => (2, 1),
        ImageShape::D2 => (2, 2),
        ImageShape::D2Array => (3, 2),
        ImageShape::D3 => (3, 3),
    }
}
