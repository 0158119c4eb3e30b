//! Parses and prints scalars. A parsed scalar is its bits, in the low bytes of a `u64`.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use half::f16;
use oclair_ir::Scalar::{self, Char, Double, Float, Half, Int, Long, Short, UChar, UInt, ULong, UShort};

/// The types that a header can name.
pub const TYPES: [Scalar; 11] = [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];

/// How an argument's values are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// The type of each.
    pub ty: Scalar,
    /// Whether they are in hexadecimal. Floats are then bit patterns.
    pub hex: bool,
}

impl Element {
    pub(crate) fn size(self) -> usize {
        self.ty.bytes().into()
    }

    /// Appends a value's bytes.
    pub(crate) fn store(self, bits: u64, to: &mut Vec<u8>) {
        to.extend_from_slice(&bits.to_le_bytes()[..self.size()]);
    }

    pub(crate) fn parse(self, word: &str) -> Result<u64> {
        let is_bit_pattern = self.hex && word.starts_with("0x") && !word.contains('.');
        if self.ty.is_float() && !is_bit_pattern {
            return self.parse_float(word).map(|value| self.float_bits(value));
        }
        let value = self.parse_integer(word)?;
        self.check_fits(value, self.hex || word.starts_with("0x"))?;
        Ok(value as u64)
    }

    /// An integer of any size, which may be written as `1.0`.
    pub(crate) fn parse_integer(self, word: &str) -> Result<i128> {
        let (sign, digits) =
            word.strip_prefix('-').map_or((1, word.trim_start_matches('+')), |digits| (-1, digits));
        let (radix, digits) = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(digits) => (16, digits),
            None => (if self.hex { 16 } else { 10 }, digits),
        };
        let whole =
            digits.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
        let digits = whole.map_or(digits, |(whole, _)| whole);
        let magnitude = u64::from_str_radix(digits, radix).ok().with_context(|| self.not_a_value(word))?;
        Ok(sign * i128::from(magnitude))
    }

    /// Negative values wrap around in an unsigned type, as in C, and a bit pattern may set the sign bit.
    fn check_fits(self, value: i128, is_bit_pattern: bool) -> Result<()> {
        let half = 1 << (self.ty.bits() - 1);
        let start = if self.ty.is_signed() { -half } else { 1 - 2 * half };
        let end = if self.ty.is_signed() && !is_bit_pattern { half } else { 2 * half };
        ensure!((start..end).contains(&value), "{value} does not fit the type `{}`", self.ty);
        Ok(())
    }

    /// The nearest value of the type.
    pub(crate) fn parse_float(self, word: &str) -> Result<f64> {
        let names_infinity = word.to_ascii_lowercase().contains("inf");
        let number = if names_infinity { word } else { word.strip_suffix(['f', 'F']).unwrap_or(word) };
        // By way of `f64`, a `float` would be rounded twice.
        let value = if self.ty == Float { number.parse::<f32>().map(f64::from) } else { number.parse() };
        let value = self.round(value.ok().with_context(|| self.not_a_value(word))?);
        ensure!(names_infinity || !value.is_infinite(), "{word:.60} does not fit the type `{}`", self.ty);
        Ok(value)
    }

    fn not_a_value(self, word: &str) -> String {
        let hint =
            if word.contains(',') { "; values are split by spaces, and decimals by a point" } else { "" };
        format!("`{word:.60}` is not a value of type `{}`{hint}", self.ty)
    }

    pub(crate) fn round(self, value: f64) -> f64 {
        self.float_value(self.float_bits(value))
    }

    pub(crate) fn float_bits(self, value: f64) -> u64 {
        match self.ty {
            Half => f16::from_f64(value).to_bits().into(),
            Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    fn float_value(self, bits: u64) -> f64 {
        match self.ty {
            Half => f16::from_bits(bits as u16).into(),
            Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Prints the value that has these bytes, as a dump shows it.
    pub(crate) fn print(self, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let bits = bits_of(bytes);
        match self.ty {
            _ if self.hex => write!(out, "0x{bits:00$x}", 2 * self.size()),
            ty if ty.is_float() => out.write_all(like_percent_g(self.float_value(bits)).as_bytes()),
            _ => write!(out, "{}", self.integer_value(bits)),
        }
    }

    /// A decimal number that parses to exactly these bytes. A NaN has none, and no `half` is given one.
    pub(crate) fn exact_text(self, bytes: &[u8]) -> Option<String> {
        let bits = bits_of(bytes);
        match self.ty {
            Half => None,
            Float | Double if self.float_value(bits).is_nan() => None,
            Float => Some(format!("{:?}", f32::from_bits(bits as u32))),
            Double => Some(format!("{:?}", f64::from_bits(bits))),
            _ => Some(self.integer_value(bits).to_string()),
        }
    }

    fn integer_value(self, bits: u64) -> i128 {
        let unused = 64 - self.ty.bits();
        if self.ty.is_signed() { ((bits << unused).cast_signed() >> unused).into() } else { bits.into() }
    }
}

fn bits_of(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// What C's `%g` prints: six significant digits, without trailing zeros.
fn like_percent_g(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let parts =
        scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    match parts {
        Some((_, 5)) => format!("{value:.0}"),
        Some((_, power @ -4..5)) => trim(&format!("{value:.0$}", (5 - power) as usize)),
        Some((digits, power)) => format!("{}e{power:+03}", trim(digits)),
        None if value.is_nan() && value.is_sign_negative() => "-nan".into(),
        None => scientific.to_ascii_lowercase(),
    }
}
