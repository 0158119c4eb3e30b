//! Numbers, characters and strings.

use oclair_ir::{AddressSpace, Linkage, Scalar, eval};

use super::TypeChecker;
use crate::Version;
use crate::token::{Location, Symbol};
use crate::tree::{ConstantData, ExprId, ExprKind, Object, Storage, Ty};
use crate::warnings::Warning;

impl<'a> TypeChecker<'a> {
    pub fn number(&mut self, spelling: Symbol, at: Location) -> ExprId {
        let text = &self.symbols[spelling];
        let hex_digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let is_float = text.contains(if hex_digits.is_some() { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] });
        let parsed = if is_float { self.float(text, at) } else { integer(text) };
        match parsed {
            Ok((bits, scalar)) => self.constant(bits, Ty::scalar(scalar), at),
            Err(problem) => self.error(at, format!("`{text}` {problem}")),
        }
    }

    fn float(&mut self, text: &str, at: Location) -> Result<(u64, Scalar), &'static str> {
        let has_double = self.dialect.fp64 && (self.double_enabled || self.dialect.version >= Version::V1_2);
        let scalar = match text.bytes().last() {
            Some(b'f' | b'F') => Scalar::Float,
            Some(b'h' | b'H') if self.half_enabled => Scalar::Half,
            Some(b'h' | b'H') => return Err("is a `half` constant, which needs `cl_khr_fp16`"),
            _ if self.dialect.options.single_precision_constants => Scalar::Float,
            _ if has_double => Scalar::Double,
            _ => {
                self.diagnostics.warning(
                    Warning::Unnamed,
                    at,
                    "a `double` constant needs `cl_khr_fp64`, so this is a `float`",
                );
                Scalar::Float
            }
        };
        let digits = text.strip_suffix(['f', 'F', 'h', 'H', 'l', 'L']).unwrap_or(text);
        let value = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
            Some(hex) => hex_float(hex),
            None if scalar == Scalar::Float => digits.parse::<f32>().ok().map(f64::from),
            None => digits.parse().ok(),
        };
        Ok((eval::float_bits(scalar, value.ok_or(MALFORMED)?), scalar))
    }

    fn quoted_text(&mut self, spelling: Symbol, at: Location) -> &'a str {
        let text = &self.symbols[spelling];
        if text.contains(char::REPLACEMENT_CHARACTER) {
            let message = "bytes that are not UTF-8 have become U+FFFD; save the file as UTF-8";
            self.diagnostics.warning(Warning::InvalidSourceEncoding, at, message);
        }
        text
    }

    pub fn character(&mut self, spelling: Symbol, at: Location) -> ExprId {
        let text = self.quoted_text(spelling, at);
        let value = match unescape(text).as_deref() {
            Err(problem) => return self.error(at, *problem),
            Ok([]) => return self.error(at, "empty character constant"),
            Ok(bytes @ [_, ..]) if text.starts_with('L') => str::from_utf8(bytes)
                .ok()
                .and_then(|text| text.chars().next())
                .map_or(bytes[0].into(), |it| it as i32),
            Ok(&[byte]) => i32::from(byte as i8),
            Ok(bytes) => {
                self.diagnostics.warning(Warning::Multichar, at, "multi-character character constant");
                bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))
            }
        };
        self.constant(eval::integer_bits(Scalar::Int, value.into()), Ty::INT, at)
    }

    /// The bytes of one string token, without a terminator.
    pub fn string_bytes(&mut self, spelling: Symbol, at: Location) -> Vec<u8> {
        let text = self.quoted_text(spelling, at);
        let bytes =
            if text.starts_with('L') { Err("wide strings are not supported") } else { unescape(text) };
        bytes.unwrap_or_else(|problem| {
            self.diagnostics.error(at, problem);
            Vec::new()
        })
    }

    /// An array in constant memory that holds `bytes` and a terminator.
    pub fn string(&mut self, mut bytes: Vec<u8>, at: Location) -> ExprId {
        bytes.push(0);
        let ty = self
            .unit
            .types
            .array(Ty::scalar(Scalar::Char).in_space(AddressSpace::Constant), Some(bytes.len() as u64));
        let data = Some(Box::new(ConstantData { bytes, ..ConstantData::default() }));
        let storage = Storage::Static(Linkage::Internal);
        let object = self.unit.objects.push(Object { data, ..Object::unnamed(ty, at.span, storage) });
        self.push(ExprKind::Object(object), ty, at)
    }
}

const MALFORMED: &str = "is not a valid number";

/// The value and type of an integer constant. `long long` is `long`.
fn integer(text: &str) -> Result<(u64, Scalar), &'static str> {
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'U', 'l', 'L']).len());
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let length = suffix.strip_prefix(['u', 'U']).or(suffix.strip_suffix(['u', 'U']));
    let (is_unsigned, length) = (length.is_some(), length.unwrap_or(suffix));
    if !matches!(length, "" | "l" | "L" | "ll" | "LL")
        || digits.is_empty()
        || !digits.chars().all(|it| it.is_digit(radix))
    {
        return Err(MALFORMED);
    }
    let value = u64::from_str_radix(digits, radix).map_err(|_| "is too large for any integer type")?;
    let holds = |scalar: &Scalar| {
        let sign_fits = if scalar.is_signed() { !is_unsigned } else { is_unsigned || radix != 10 };
        sign_fits && (length.is_empty() || scalar.bytes() == 8) && value <= eval::integer_range(*scalar).1
    };
    Ok((value, [Scalar::Int, Scalar::UInt, Scalar::Long].into_iter().find(holds).unwrap_or(Scalar::ULong)))
}

/// The value of what follows `0x`, such as `1.8p3`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = exponent.parse::<i64>().ok()?.saturating_sub(4 * fraction.len() as i64);
    let mut mantissa = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, bits) = (u64::from(digit.to_digit(16)?), mantissa.get_or_insert(0_u64));
        if *bits >> 60 == 0 {
            *bits = *bits << 4 | digit;
        } else {
            // Digits past the precision only matter for breaking a tie.
            *bits |= u64::from(digit != 0);
            exponent = exponent.saturating_add(4);
        }
    }
    Some(libm::ldexp(mantissa? as f64, exponent.clamp(-4096, 4096) as i32))
}

/// The bytes between the quotes of a character constant or a string.
fn unescape(token: &str) -> Result<Vec<u8>, &'static str> {
    let quoted = token.trim_start_matches(char::is_alphanumeric);
    let mut rest = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let mut bytes = Vec::with_capacity(rest.len() + 1);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        rest = push_escape(escape, &mut bytes).ok_or("invalid escape sequence")?;
    }
    bytes.extend(rest.bytes());
    Ok(bytes)
}

/// Decodes what follows a backslash, and returns the text after it.
fn push_escape<'a>(text: &'a str, bytes: &mut Vec<u8>) -> Option<&'a str> {
    let number = |text: &'a str, radix, most| {
        let (digits, rest) =
            text.split_at(text.chars().take(most).take_while(|it| it.is_digit(radix)).count());
        Some((u32::from_str_radix(digits, radix).ok()?, rest))
    };
    let first = text.chars().next()?;
    let after = &text[first.len_utf8()..];
    let (character, rest) = match first {
        '0'..='7' | 'x' => {
            let (value, rest) =
                if first == 'x' { number(after, 16, usize::MAX)? } else { number(text, 8, 3)? };
            bytes.push(value.try_into().ok()?);
            return Some(rest);
        }
        'u' | 'U' => {
            let (value, rest) = number(after, 16, if first == 'u' { 4 } else { 8 })?;
            (char::from_u32(value)?, rest)
        }
        'a' => ('\x07', after),
        'b' => ('\x08', after),
        'e' | 'E' => ('\x1b', after),
        'f' => ('\x0c', after),
        'n' => ('\n', after),
        'r' => ('\r', after),
        't' => ('\t', after),
        'v' => ('\x0b', after),
        other => (other, after),
    };
    bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    Some(rest)
}
