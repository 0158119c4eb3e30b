//! OpenGL's internal formats, as OpenCL's image formats and as the pixels of a transfer.

use oclair_sim::image::{ChannelOrder, ChannelType, Format};
use opencl_sys::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PixelFormat {
    pub image: Format,
    /// The sized internal format.
    pub internal: u32,
    /// The `format` and the `type` of a transfer that leaves the bits as they are.
    pub transfer: (u32, u32),
}

const RGBA: u32 = 0x1908;
const RGBA8: u32 = 0x8058;
const SRGB8_ALPHA8: u32 = 0x8C43;

/// For one, two and four channels: the order, and the `format` of a transfer of floats and of integers.
const ORDERS: [(cl_channel_order, u32, u32); 3] =
    [(CL_R, 0x1903, 0x8D94), (CL_RG, 0x8227, 0x8228), (CL_RGBA, RGBA, 0x8D99)];

/// A channel's type, the `type` of its transfer, and the internal formats with one, two and four channels.
const TYPES: [(cl_channel_type, u32, [u32; 3]); 12] = [
    (CL_UNORM_INT8, 0x1401, [0x8229, 0x822B, RGBA8]),
    (CL_UNORM_INT16, 0x1403, [0x822A, 0x822C, 0x805B]),
    (CL_SNORM_INT8, 0x1400, [0x8F94, 0x8F95, 0x8F97]),
    (CL_SNORM_INT16, 0x1402, [0x8F98, 0x8F99, 0x8F9B]),
    (CL_HALF_FLOAT, 0x140B, [0x822D, 0x822F, 0x881A]),
    (CL_FLOAT, 0x1406, [0x822E, 0x8230, 0x8814]),
    (CL_SIGNED_INT8, 0x1400, [0x8231, 0x8237, 0x8D8E]),
    (CL_SIGNED_INT16, 0x1402, [0x8233, 0x8239, 0x8D88]),
    (CL_SIGNED_INT32, 0x1404, [0x8235, 0x823B, 0x8D82]),
    (CL_UNSIGNED_INT8, 0x1401, [0x8232, 0x8238, 0x8D7C]),
    (CL_UNSIGNED_INT16, 0x1403, [0x8234, 0x823A, 0x8D76]),
    (CL_UNSIGNED_INT32, 0x1405, [0x8236, 0x823C, 0x8D70]),
];

impl PixelFormat {
    pub fn from_internal(internal: u32) -> Option<Self> {
        let internal = if internal == RGBA { RGBA8 } else { internal };
        let linear = if internal == SRGB8_ALPHA8 { RGBA8 } else { internal };
        let (channel, ty, column) = TYPES.into_iter().find_map(|(channel, ty, row)| {
            Some((channel, ty, row.iter().position(|&known| known == linear)?))
        })?;
        let (order, of_floats, of_integers) = ORDERS[column];
        let order =
            if internal == SRGB8_ALPHA8 { ChannelOrder::Srgba } else { ChannelOrder::from_repr(order)? };
        let is_integer = (CL_SIGNED_INT8..=CL_UNSIGNED_INT32).contains(&channel);
        Some(Self {
            image: Format::new(order, ChannelType::from_repr(channel)?)?,
            internal,
            transfer: (if is_integer { of_integers } else { of_floats }, ty),
        })
    }
}
