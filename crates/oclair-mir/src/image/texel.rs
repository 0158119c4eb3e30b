//! Conversions between a texel's words and a colour: four `float`s, or four integers of 32 bits.

use oclair_ir::BinaryOp::{And, Or, Shl, Shr};
use oclair_ir::Scalar::{Float, Half, Int, UChar, UInt, UShort};
use oclair_ir::{BinaryOp, Scalar};

use super::Format;
use super::format::{Channel, Encoding};
use crate::builtins::Components;
use crate::scalar::Intrinsic;
use crate::ssa::{Evaluator, ScalarBuilder, TypedValue};

impl Format {
    /// The bytes of the texel that a kernel writes for a colour, which is given as its components' bits.
    pub fn texel(self, colour: [u32; 4]) -> Vec<u8> {
        let mut evaluator = Evaluator::default();
        let colour = colour.map(|bits| evaluator.bits(self.component_type(), bits.into()));
        let words = encode(&mut evaluator, self, &colour);
        let bytes = words.iter().flat_map(|&word| (evaluator.value(word) as u32).to_le_bytes());
        bytes.take(self.texel_size()).collect()
    }

    /// The type and the number of the words that a texel is accessed in.
    pub(crate) fn words(self) -> (Scalar, u8) {
        match self.texel_size() {
            1 => (UChar, 1),
            2 => (UShort, 1),
            bytes => (UInt, bytes as u8 / 4),
        }
    }

    fn component_type(self) -> Scalar {
        if self.holds_integers() { UInt } else { Float }
    }
}

pub fn decode(builder: &mut dyn ScalarBuilder, format: Format, words: &[TypedValue]) -> Components {
    let ty = format.component_type();
    let one = if ty == Float { builder.float(ty, 1.0) } else { builder.bits(ty, 1) };
    let zero = builder.bits(ty, 0);
    let mut colour = Components::from([zero, zero, zero, one]);
    for channel in format.channels() {
        let value = decode_channel(builder, channel, words[channel.at as usize / 32]).retype(ty);
        channel.components.iter().for_each(|&component| colour[component] = value);
    }
    colour
}

pub fn encode(builder: &mut dyn ScalarBuilder, format: Format, colour: &[TypedValue]) -> Components {
    let (ty, count) = format.words();
    let mut words = Components::from_elem(builder.bits(UInt, 0), count.into());
    for channel in format.channels() {
        let value = encode_channel(builder, channel, colour[channel.components[0]]).retype(UInt);
        let field = with(builder, And, value, channel.mask());
        let placed = with(builder, Shl, field, channel.at % 32);
        let word = &mut words[channel.at as usize / 32];
        *word = builder.binary(Or, *word, placed);
    }
    words.iter().map(|word| word.retype(ty)).collect()
}

impl Channel {
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    fn is_signed(self) -> bool {
        matches!(self.encoding, Encoding::Snorm | Encoding::Signed)
    }

    /// The least and the greatest integer that it can store.
    fn range(self) -> [i64; 2] {
        let greatest = i64::from(self.mask() >> u32::from(self.is_signed()));
        [if self.is_signed() { !greatest } else { 0 }, greatest]
    }
}

fn with(builder: &mut dyn ScalarBuilder, op: BinaryOp, a: TypedValue, constant: u32) -> TypedValue {
    let constant = builder.bits(a.ty, constant.into());
    builder.binary(op, a, constant)
}

fn decode_channel(builder: &mut dyn ScalarBuilder, channel: Channel, word: TypedValue) -> TypedValue {
    let field = if channel.is_signed() {
        let highest = with(builder, Shl, word.retype(Int), 32 - channel.at % 32 - channel.bits);
        with(builder, Shr, highest, 32 - channel.bits)
    } else {
        let lowest = with(builder, Shr, word.retype(UInt), channel.at % 32);
        with(builder, And, lowest, channel.mask())
    };
    match channel.encoding {
        Encoding::Unorm | Encoding::Snorm => {
            let greatest = builder.float(Float, channel.range()[1] as f64);
            builder.call(Intrinsic::NormalisedToFloat, &[field, greatest], Float)
        }
        Encoding::Srgb => builder.call(Intrinsic::SrgbToFloat, &[field], Float),
        Encoding::Float if channel.bits == 16 => builder.widen(field.retype(Half)),
        Encoding::Float | Encoding::Unsigned | Encoding::Signed => field,
    }
}

/// The result may have bits above the channel's.
fn encode_channel(builder: &mut dyn ScalarBuilder, channel: Channel, value: TypedValue) -> TypedValue {
    match channel.encoding {
        _ if channel.bits == 32 => value,
        Encoding::Unorm | Encoding::Snorm => {
            let [least, greatest] = channel.range().map(|bound| builder.float(Float, bound as f64));
            builder.call(Intrinsic::FloatToNormalised, &[value, least, greatest], UInt)
        }
        Encoding::Srgb => builder.call(Intrinsic::FloatToSrgb, &[value], UInt),
        Encoding::Float => builder.narrow(value, Half),
        Encoding::Unsigned | Encoding::Signed => {
            let ty = if channel.is_signed() { Int } else { UInt };
            let [least, greatest] = channel.range().map(|bound| builder.integer(ty, bound));
            let raised = builder.max(value.retype(ty), least);
            builder.min(raised, greatest)
        }
    }
}
