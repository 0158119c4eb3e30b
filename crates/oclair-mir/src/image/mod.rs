//! The formats of images, and how a texel is decoded and encoded.

mod format;
pub(crate) mod texel;

use oclair_ir::ImageShape;

pub use self::format::{ChannelOrder, ChannelType, Format, FormatSet};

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
