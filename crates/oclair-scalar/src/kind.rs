//! The types of MIR values.

use oclair_ir::Scalar;

/// The type of a value: only its width, since each operation says how it reads the bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ValueKind {
    /// No value.
    Void,
    Bool,
    /// A number of up to 32 bits, extended with zeros.
    #[strum(serialize = "b32")]
    Bits32,
    #[strum(serialize = "b64")]
    Bits64,
}

impl ValueKind {
    /// The value with every bit set.
    pub fn ones(self) -> u64 {
        match self {
            ValueKind::Void => 0,
            ValueKind::Bool => 1,
            ValueKind::Bits32 => u32::MAX.into(),
            ValueKind::Bits64 => u64::MAX,
        }
    }

    /// The kind of a number of so many bytes.
    pub fn of_size(bytes: u8) -> ValueKind {
        if bytes > 4 { ValueKind::Bits64 } else { ValueKind::Bits32 }
    }
}

impl From<Scalar> for ValueKind {
    fn from(scalar: Scalar) -> Self {
        if scalar == Scalar::Bool { ValueKind::Bool } else { ValueKind::of_size(scalar.bytes()) }
    }
}
