//! The formats of images, and how a texel is decoded and encoded.

mod format;
pub(crate) mod texel;

pub use self::format::{ChannelOrder, ChannelType, Format, FormatSet};
