//! The scalar types.

use strum::{Display, EnumIter};

/// An integer, floating-point or boolean type. It displays under its OpenCL name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumIter)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scalar {
    /// 0 or 1. In memory it is one byte, and any other byte reads as 1.
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

// `eval` calls the inlined ones in vectorised loops of other crates.
impl Scalar {
    /// The size in memory.
    #[inline(always)]
    pub const fn bytes(self) -> u8 {
        match self {
            Self::Bool | Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
        }
    }

    /// The size in memory, in bits.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether this is `half`, `float` or `double`.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    /// Whether this is an integer other than `bool`.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// Whether this is a signed integer.
    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// The signed integer of the same size.
    pub const fn to_signed(self) -> Scalar {
        match self.bytes() {
            1 => Self::Char,
            2 => Self::Short,
            4 => Self::Int,
            _ => Self::Long,
        }
    }

    /// The unsigned integer of the same size.
    pub const fn to_unsigned(self) -> Scalar {
        match self.bytes() {
            1 => Self::UChar,
            2 => Self::UShort,
            4 => Self::UInt,
            _ => Self::ULong,
        }
    }
}
