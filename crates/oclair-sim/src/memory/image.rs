//! Images: a buffer, and the layout of texels in it.
//!
//! The interpreter has no image instructions. A kernel's image functions are lowered to arithmetic, loads and
//! stores, so every checker sees them.

use oclair_ir::ImageShape;

pub use oclair_mir::image::{ChannelOrder, ChannelType, Format};

use super::Buffer;
use oclair_mir::ssa::ImageQuery;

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
    pub(crate) fn query(&self, property: ImageQuery) -> u32 {
        match property {
            ImageQuery::Size(axis) => self.size[usize::from(axis)],
            ImageQuery::Pitch(axis) => self.pitches[usize::from(axis) - 1],
            ImageQuery::Format => self.format.number(),
            ImageQuery::ChannelOrder => self.format.order() as u32,
            ImageQuery::ChannelType => self.format.ty() as u32,
            ImageQuery::HoldsIntegers => self.format.holds_integers().into(),
            ImageQuery::BorderAlpha => self.format.has_opaque_border().into(),
        }
    }
}
