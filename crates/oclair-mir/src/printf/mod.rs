//! `printf`: C's format language, with OpenCL's vectors.

mod conversion;
mod float;
#[cfg(test)]
mod tests;

use half::f16;
use oclair_ir::Scalar;

use conversion::Conversion;

/// One argument of `printf`: the bits of each component. A pointer is its address, as a `ulong`.
pub struct PrintfArgument<'a> {
    pub ty: Scalar,
    pub components: &'a [u64],
}

/// Appends what one work-item's `printf` prints, and returns whether the format and the arguments fit. If they
/// do not, it stops at the first conversion that is wrong.
/// `string_at` reads the text at a device address, without its terminator.
pub fn printf(
    out: &mut Vec<u8>,
    format: &[u8],
    arguments: &[PrintfArgument<'_>],
    string_at: &mut dyn FnMut(u64) -> Option<Vec<u8>>,
) -> bool {
    Printer { out, arguments: arguments.iter(), string_at }.print(format).is_some()
}

struct Printer<'a> {
    out: &'a mut Vec<u8>,
    arguments: std::slice::Iter<'a, PrintfArgument<'a>>,
    string_at: &'a mut dyn FnMut(u64) -> Option<Vec<u8>>,
}

/// A converted value, before it is padded to the field's width.
#[derive(Default)]
struct Field {
    sign: &'static str,
    radix_prefix: &'static str,
    text: Vec<u8>,
    /// Whether the `0` flag applies to it.
    takes_zeros: bool,
}

impl Printer<'_> {
    fn print(&mut self, mut format: &[u8]) -> Option<()> {
        while let Some(&byte) = format.split_off_first() {
            if byte != b'%' {
                self.out.push(byte);
                continue;
            }
            let conversion = Conversion::parse(&mut format, &mut || self.next_int())?;
            if conversion.letter == b'%' {
                self.out.push(b'%');
            } else {
                self.print_argument(&conversion)?;
            }
        }
        Some(())
    }

    fn next_int(&mut self) -> Option<i32> {
        let argument = self.arguments.next()?;
        let &[bits] = argument.components else { return None };
        Some(integer_value(argument.ty, bits)? as i32)
    }

    fn print_argument(&mut self, conversion: &Conversion) -> Option<()> {
        let argument = self.arguments.next().filter(|next| next.components.len() == conversion.components)?;
        for (position, &bits) in argument.components.iter().enumerate() {
            let field = self.field(conversion, argument.ty, bits)?;
            if position > 0 {
                self.out.push(b',');
            }
            self.pad(conversion, &field);
        }
        Some(())
    }

    fn field(&mut self, conversion: &Conversion, ty: Scalar, bits: u64) -> Option<Field> {
        let text = match conversion.letter {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let natural_size = if conversion.components > 1 { ty.bits() } else { 32 };
                let size = conversion.size.unwrap_or(natural_size);
                return Some(integer_field(conversion, integer_value(ty, bits)?, size));
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                return Some(float::field(conversion, float_value(ty, bits)?));
            }
            _ if conversion.components > 1 => return None,
            b'c' => vec![integer_value(ty, bits)? as u8],
            b'p' => format!("{:#x}", integer_value(ty, bits)?).into_bytes(),
            b's' if ty == Scalar::ULong => {
                let mut text = (self.string_at)(bits)?;
                text.truncate(conversion.precision.unwrap_or(usize::MAX));
                text
            }
            _ => return None,
        };
        Some(Field { text, ..Field::default() })
    }

    fn pad(&mut self, conversion: &Conversion, field: &Field) {
        let length = field.sign.len() + field.radix_prefix.len() + field.text.len();
        let gap = conversion.width.saturating_sub(length);
        let (before, zeros, after) = match conversion {
            Conversion { left_justify: true, .. } => (0, 0, gap),
            Conversion { pad_with_zeros: true, .. } if field.takes_zeros => (0, gap, 0),
            _ => (gap, 0, 0),
        };
        let start = self.out.len();
        self.out.extend(std::iter::repeat_n(b' ', before));
        self.out.extend(field.sign.bytes().chain(field.radix_prefix.bytes()));
        self.out.extend(std::iter::repeat_n(b'0', zeros));
        self.out.extend(&field.text);
        self.out.extend(std::iter::repeat_n(b' ', after));
        if conversion.letter.is_ascii_uppercase() {
            self.out[start..].make_ascii_uppercase();
        }
    }
}

/// An integer of any size, extended as its type says. Kernels often print a `size_t` with `%d`.
fn integer_value(ty: Scalar, bits: u64) -> Option<u64> {
    (!ty.is_float()).then(|| extend(bits, ty.bits(), ty.is_signed()))
}

fn extend(bits: u64, size: u32, is_signed: bool) -> u64 {
    let unused = 64 - size;
    if is_signed { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
}

fn float_value(ty: Scalar, bits: u64) -> Option<f64> {
    match ty {
        Scalar::Half => Some(f16::from_bits(bits as u16).into()),
        Scalar::Float => Some(f32::from_bits(bits as u32).into()),
        Scalar::Double => Some(f64::from_bits(bits)),
        _ => None,
    }
}

fn integer_field(conversion: &Conversion, bits: u64, size: u32) -> Field {
    let is_signed = matches!(conversion.letter, b'd' | b'i');
    let value = extend(bits, size, is_signed);
    let is_hexadecimal = matches!(conversion.letter, b'x' | b'X');
    let digits = match conversion.letter {
        _ if value == 0 => String::new(),
        _ if is_hexadecimal => format!("{value:x}"),
        _ if is_signed => (value as i64).unsigned_abs().to_string(),
        b'o' => format!("{value:o}"),
        _ => value.to_string(),
    };
    let octal_mark = conversion.alternate && conversion.letter == b'o';
    let length = conversion.precision.unwrap_or(1).max(digits.len() + usize::from(octal_mark));
    Field {
        sign: if is_signed { conversion.sign((value as i64) < 0) } else { "" },
        radix_prefix: if conversion.alternate && is_hexadecimal && value != 0 { "0x" } else { "" },
        text: format!("{digits:0>length$}").into_bytes(),
        takes_zeros: conversion.precision.is_none(),
    }
}
