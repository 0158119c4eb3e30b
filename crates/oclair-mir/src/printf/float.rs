//! The floating-point conversions. Rust rounds decimal digits exactly, as C does.

use super::Field;
use super::conversion::Conversion;

pub fn field(conversion: &Conversion, value: f64) -> Field {
    let sign = conversion.sign(value.is_sign_negative());
    if !value.is_finite() {
        return Field { sign, text: if value.is_nan() { "nan" } else { "inf" }.into(), ..Field::default() };
    }
    let style = conversion.letter.to_ascii_lowercase();
    let (value, precision) = (value.abs(), conversion.precision.unwrap_or(6));
    let (mut digits, exponent) = match style {
        b'a' => hexadecimal(value, conversion.precision),
        b'e' => scientific(value, precision),
        b'f' => fixed(value, precision),
        _ => general(value, precision.max(1)),
    };
    if !digits.contains('.') {
        digits.push('.');
    }
    let drops_zeros =
        style == b'g' && !conversion.alternate || style == b'a' && conversion.precision.is_none();
    let digits = if drops_zeros { digits.trim_end_matches('0') } else { &digits };
    let digits = if conversion.alternate { digits } else { digits.trim_end_matches('.') };
    Field {
        sign,
        radix_prefix: if style == b'a' { "0x" } else { "" },
        text: [digits, &exponent].concat().into_bytes(),
        takes_zeros: true,
    }
}

/// The digits, and the exponent with its letter.
type Parts = (String, String);

fn fixed(value: f64, decimals: usize) -> Parts {
    (format!("{value:.decimals$}"), String::new())
}

fn scientific(value: f64, decimals: usize) -> Parts {
    let (digits, exponent) = decimal_digits(value, decimals);
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize) -> Parts {
    let (_, exponent) = decimal_digits(value, significant - 1);
    match (significant - 1).checked_add_signed(-exponent) {
        Some(decimals) if exponent >= -4 => fixed(value, decimals),
        _ => scientific(value, significant - 1),
    }
}

fn decimal_digits(value: f64, decimals: usize) -> (String, isize) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.into(), exponent.parse().unwrap_or_default())
}

fn hexadecimal(value: f64, precision: Option<usize>) -> Parts {
    const FRACTION_DIGITS: usize = 13;
    let exponent = if value == 0.0 { 0 } else { libm::ilogb(value).max(f64::MIN_EXP - 1) };
    let wanted = precision.unwrap_or(FRACTION_DIGITS);
    let kept = wanted.min(FRACTION_DIGITS);
    let rounded = libm::rint(libm::scalbn(value, 4 * kept as i32 - exponent)) as u64;
    let digits = format!("{rounded:0length$x}", length = kept + 1);
    let (leading, fraction) = digits.split_at(1);
    (format!("{leading}.{fraction:0<wanted$}"), format!("p{exponent:+}"))
}
