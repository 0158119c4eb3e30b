//! Which channels a texel has, and which bits hold them.

use strum::{Display, EnumCount, EnumIter, EnumString, FromRepr, IntoEnumIterator};

/// The channels of a texel, numbered as in OpenCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumIter, FromRepr, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum ChannelOrder {
    R = 0x10b0,
    A,
    Rg,
    Ra,
    Rgb,
    Rgba,
    Bgra,
    Argb,
    Intensity,
    Luminance,
    Rx,
    Rgx,
    Rgbx,
    Srgba = 0x10c1,
    Sbgra,
    Abgr,
}

/// How a channel is stored, numbered as in OpenCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, EnumIter, FromRepr, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum ChannelType {
    Snorm8 = 0x10d0,
    Snorm16,
    Unorm8,
    Unorm16,
    Unorm565,
    Unorm555,
    Unorm101010,
    Signed8,
    Signed16,
    Signed32,
    Unsigned8,
    Unsigned16,
    Unsigned32,
    Half,
    Float,
    Unorm1010102 = 0x10e0,
}

/// An order and a type that go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    order: ChannelOrder,
    ty: ChannelType,
}

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Unorm,
    Snorm,
    Srgb,
    Unsigned,
    Signed,
    Float,
}

/// One stored channel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    /// The components of a colour that it gives. It takes the first.
    pub components: &'static [usize],
    pub encoding: Encoding,
    /// Its lowest bit, counted from the start of the texel.
    pub at: u32,
    pub bits: u32,
}

impl Format {
    /// The format, if the specification lets the two go together.
    pub fn new(order: ChannelOrder, ty: ChannelType) -> Option<Self> {
        use {ChannelOrder::*, ChannelType::*};
        let format = Self { order, ty };
        let is_allowed = match (order, ty) {
            (_, Unorm565 | Unorm555 | Unorm101010) => matches!(order, Rgb | Rgbx),
            (_, Unorm1010102) => order == Rgba,
            (Rgb | Rgbx, _) => false,
            (Intensity | Luminance, _) => !format.holds_integers(),
            (Bgra | Argb | Abgr, _) => matches!(ty, Snorm8 | Unorm8 | Signed8 | Unsigned8),
            (Srgba | Sbgra, _) => ty == Unorm8,
            _ => true,
        };
        is_allowed.then_some(format)
    }

    /// Every format of the device.
    pub fn all() -> impl Iterator<Item = Self> {
        ChannelOrder::iter().flat_map(|order| ChannelType::iter().filter_map(move |ty| Self::new(order, ty)))
    }

    /// Which channels it has.
    pub fn order(self) -> ChannelOrder {
        self.order
    }

    /// How they are stored.
    pub fn ty(self) -> ChannelType {
        self.ty
    }

    /// The size of a texel in bytes, which is a power of two.
    pub fn texel_size(self) -> usize {
        self.channels().map(|channel| channel.bits).sum::<u32>().div_ceil(8) as usize
    }

    /// Whether its colours are integers, and not floating-point numbers.
    pub fn holds_integers(self) -> bool {
        (ChannelType::Signed8 as u32..=ChannelType::Unsigned32 as u32).contains(&(self.ty as u32))
    }

    pub fn has_opaque_border(self) -> bool {
        use ChannelOrder::*;
        matches!(self.order, R | Rg | Rgb | Luminance)
    }

    /// A small number that no other format has.
    pub fn number(self) -> u32 {
        let ty = (self.ty as u32 - ChannelType::Snorm8 as u32).min(ChannelType::COUNT as u32 - 1);
        (self.order as u32 - ChannelOrder::R as u32) * ChannelType::COUNT as u32 + ty
    }

    pub(super) fn channels(self) -> impl Iterator<Item = Channel> {
        use ChannelOrder::*;
        let [r, g, b, a]: [&'static [usize]; 4] = [&[0], &[1], &[2], &[3]];
        let stored = match self.order {
            R | Rx => vec![r],
            A => vec![a],
            Intensity => vec![&[0, 1, 2, 3][..]],
            Luminance => vec![&[0, 1, 2][..]],
            Rg | Rgx => vec![r, g],
            Ra => vec![r, a],
            Rgb | Rgbx => vec![r, g, b],
            Rgba | Srgba => vec![r, g, b, a],
            Bgra | Sbgra => vec![b, g, r, a],
            Argb => vec![a, r, g, b],
            Abgr => vec![a, b, g, r],
        };
        stored.into_iter().enumerate().map(move |(position, components)| {
            let (encoding, at, bits) = self.ty.field(position);
            let is_srgb = matches!(self.order, Srgba | Sbgra) && components != a;
            Channel { components, encoding: if is_srgb { Encoding::Srgb } else { encoding }, at, bits }
        })
    }
}

impl ChannelType {
    /// The encoding, the lowest bit and the width of the channel at a position in the order.
    fn field(self, position: usize) -> (Encoding, u32, u32) {
        use ChannelType::*;
        let plain = |encoding, bits| (encoding, position as u32 * bits, bits);
        // The first channel has the highest bits.
        let packed =
            |widths: &[u32]| (Encoding::Unorm, widths[position + 1..].iter().sum(), widths[position]);
        match self {
            Snorm8 => plain(Encoding::Snorm, 8),
            Snorm16 => plain(Encoding::Snorm, 16),
            Unorm8 => plain(Encoding::Unorm, 8),
            Unorm16 => plain(Encoding::Unorm, 16),
            Signed8 => plain(Encoding::Signed, 8),
            Signed16 => plain(Encoding::Signed, 16),
            Signed32 => plain(Encoding::Signed, 32),
            Unsigned8 => plain(Encoding::Unsigned, 8),
            Unsigned16 => plain(Encoding::Unsigned, 16),
            Unsigned32 => plain(Encoding::Unsigned, 32),
            Half => plain(Encoding::Float, 16),
            Float => plain(Encoding::Float, 32),
            Unorm565 => packed(&[5, 6, 5]),
            Unorm555 => packed(&[5, 5, 5]),
            Unorm101010 => packed(&[10, 10, 10]),
            Unorm1010102 => packed(&[10, 10, 10, 2]),
        }
    }
}

/// The formats of a launch's images. Its code has a case for each, and no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FormatSet([u64; 5]);

impl FormatSet {
    pub fn iter(self) -> impl Iterator<Item = Format> {
        Format::all().filter(move |it| self.0[it.number() as usize / 64] >> (it.number() % 64) & 1 != 0)
    }
}

impl FromIterator<Format> for FormatSet {
    fn from_iter<I: IntoIterator<Item = Format>>(formats: I) -> Self {
        let mut set = Self::default();
        formats.into_iter().for_each(|it| set.0[it.number() as usize / 64] |= 1 << (it.number() % 64));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_tells_every_format_from_the_others() {
        for format in Format::all() {
            assert_eq!(Vec::from_iter(FormatSet::from_iter([format]).iter()), [format]);
            assert!(format.texel_size().is_power_of_two(), "{format:?}");
        }
    }
}
