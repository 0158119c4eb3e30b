//! How a pixel is stored.

use opencl_sys::*;

macro_rules! coded_enum {
    ($(#[$doc:meta])* $name:ident, $size:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:ident, $value:expr;)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u32)]
        #[allow(missing_docs)]
        pub enum $name {
            $($(#[$variant_doc])* $variant = $code,)+
        }

        impl $name {
            fn from_code(code: u32) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|&known| known as u32 == code)
            }

            fn $size(self) -> usize {
                match self {
                    $(Self::$variant => $value,)+
                }
            }
        }
    };
}

coded_enum! {
    /// Which channels a pixel has, in the order of memory.
    Channels, count {
        R = CL_R, 1;
        A = CL_A, 1;
        Rg = CL_RG, 2;
        Ra = CL_RA, 2;
        /// Only with the packed types.
        Rgb = CL_RGB, 3;
        Rgba = CL_RGBA, 4;
        Bgra = CL_BGRA, 4;
        Argb = CL_ARGB, 4;
        Abgr = CL_ABGR, 4;
        /// One value that a kernel reads in all four channels.
        Intensity = CL_INTENSITY, 1;
        /// One value that a kernel reads as red, green and blue.
        Luminance = CL_LUMINANCE, 1;
        Srgba = CL_sRGBA, 4;
        Sbgra = CL_sBGRA, 4;
    }
}

coded_enum! {
    /// How each channel is stored. A kernel reads `Unorm` as 0 to 1, and `Snorm` as -1 to 1.
    ChannelType, bytes {
        Unorm8 = CL_UNORM_INT8, 1;
        Unorm16 = CL_UNORM_INT16, 2;
        Snorm8 = CL_SNORM_INT8, 1;
        Snorm16 = CL_SNORM_INT16, 2;
        U8 = CL_UNSIGNED_INT8, 1;
        U16 = CL_UNSIGNED_INT16, 2;
        U32 = CL_UNSIGNED_INT32, 4;
        I8 = CL_SIGNED_INT8, 1;
        I16 = CL_SIGNED_INT16, 2;
        I32 = CL_SIGNED_INT32, 4;
        F16 = CL_HALF_FLOAT, 2;
        F32 = CL_FLOAT, 4;
        /// Three channels packed in 16 bits.
        Unorm565 = CL_UNORM_SHORT_565, 2;
        /// Three channels packed in 16 bits.
        Unorm555 = CL_UNORM_SHORT_555, 2;
        /// Three channels packed in 32 bits.
        Unorm101010 = CL_UNORM_INT_101010, 4;
    }
}

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Which channels it has.
    pub channels: Channels,
    /// How each is stored.
    pub channel_type: ChannelType,
}

impl Format {
    /// The format with these channels, each of this type.
    pub const fn new(channels: Channels, channel_type: ChannelType) -> Self {
        Self { channels, channel_type }
    }

    /// The size of a pixel.
    pub fn pixel_bytes(self) -> usize {
        use ChannelType::*;
        let is_packed = matches!(self.channel_type, Unorm565 | Unorm555 | Unorm101010);
        self.channel_type.bytes() * if is_packed { 1 } else { self.channels.count() }
    }

    pub(super) fn from_codes([channels, channel_type]: [u32; 2]) -> Option<Self> {
        Some(Self::new(Channels::from_code(channels)?, ChannelType::from_code(channel_type)?))
    }

    pub(super) fn to_raw(self) -> cl_image_format {
        cl_image_format {
            image_channel_order: self.channels as u32,
            image_channel_data_type: self.channel_type as u32,
        }
    }
}

/// A colour to [`fill`](super::Image::fill) with, as red, green, blue and alpha. It converts from `[f32; 4]`,
/// `[i32; 4]` and `[u32; 4]`, and has to be of the type that a kernel would write to the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color {
    pub(super) bits: [u32; 4],
    pub(super) scalar: &'static str,
}

impl Color {
    pub(super) fn zero(format: Format) -> Self {
        use ChannelType::*;
        match format.channel_type {
            U8 | U16 | U32 => [0u32; 4].into(),
            I8 | I16 | I32 => [0i32; 4].into(),
            _ => [0f32; 4].into(),
        }
    }
}

macro_rules! colors {
    ($($type:ty)+) => {$(
        impl From<[$type; 4]> for Color {
            fn from(channels: [$type; 4]) -> Self {
                Self { bits: bytemuck::cast(channels), scalar: stringify!($type) }
            }
        }
    )+};
}

colors!(f32 i32 u32);
