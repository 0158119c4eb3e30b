//! What follows a `%` in a format.

/// The greatest width or precision. C asks for at least 4,095, and Rust's formatting stops at 65,535.
const LONGEST: usize = 60_000;

/// The length modifiers and their sizes in bits, each before any that it starts with.
const SIZES: [(&[u8], u32); 7] =
    [(b"hh", 8), (b"hl", 32), (b"h", 16), (b"ll", 64), (b"l", 64), (b"z", 64), (b"t", 64)];

#[derive(Default)]
pub struct Conversion {
    pub left_justify: bool,
    pub pad_with_zeros: bool,
    pub alternate: bool,
    positive_sign: &'static str,
    pub width: usize,
    pub precision: Option<usize>,
    /// 1 unless there is a vector specifier.
    pub components: usize,
    /// The bits that the length modifier names.
    pub size: Option<u32>,
    pub letter: u8,
}

impl Conversion {
    /// Takes a conversion off the front of `format`. `next_int` gives the argument for a `*`.
    pub fn parse(format: &mut &[u8], next_int: &mut dyn FnMut() -> Option<i32>) -> Option<Self> {
        let mut conversion = Self { components: 1, ..Self::default() };
        conversion.take_flags(format);
        let mut amount =
            |format: &mut &[u8]| if take(format, b"*") { next_int() } else { take_number(format) };
        let width = amount(format)?;
        conversion.left_justify |= width < 0;
        conversion.width = width.unsigned_abs() as usize;
        if take(format, b".") {
            conversion.precision = amount(format)?.try_into().ok();
        }
        if take(format, b"v") {
            conversion.components = take_number(format).filter(|n| matches!(n, 2 | 3 | 4 | 8 | 16))? as usize;
        }
        conversion.size = SIZES.iter().find(|(modifier, _)| take(format, modifier)).map(|&(_, size)| size);
        conversion.letter = *format.split_off_first()?;
        (conversion.width.max(conversion.precision.unwrap_or(0)) <= LONGEST).then_some(conversion)
    }

    /// What goes before a signed number.
    pub fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { self.positive_sign }
    }

    fn take_flags(&mut self, format: &mut &[u8]) {
        while let Some((flag, rest)) = format.split_first() {
            match flag {
                b'-' => self.left_justify = true,
                b'0' => self.pad_with_zeros = true,
                b'#' => self.alternate = true,
                b'+' => self.positive_sign = "+",
                b' ' if self.positive_sign.is_empty() => self.positive_sign = " ",
                b' ' => {}
                _ => break,
            }
            *format = rest;
        }
    }
}

fn take(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

/// No digits count as zero.
fn take_number(format: &mut &[u8]) -> Option<i32> {
    let length = format.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = format.split_off(..length)?;
    digits.iter().try_fold(0i32, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()))
}
