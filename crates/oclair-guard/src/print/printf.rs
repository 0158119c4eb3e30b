//! `printf`, whose format and strings must be literals for most vendors.

use oclair_ir::{AddressSpace, Scalar, ValueType};

use super::function::Printer;
use crate::Refusal;
use crate::body::{ObjectKind, Op, Value};

/// A string literal of any bytes.
pub fn literal(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", String::from_iter(bytes.iter().map(escape)))
}

impl Printer<'_, '_> {
    pub fn printf(&mut self, value: Value) -> Result<(), Refusal> {
        let operands = &self.body[value].operands;
        if self.unit.options.is_strict && self.fits_format(operands).is_none() {
            return self.refuse(value, "the format of `printf` is no literal, or does not fit its arguments");
        }
        let arguments = operands.iter().map(|&operand| self.printf_argument(operand)).collect();
        self.call(value, "printf", arguments);
        Ok(())
    }

    /// The string that a pointer is known to point to.
    fn string(&self, pointer: Value) -> Option<Vec<u8>> {
        let (Op::Pointer(targets), body) = (&self.body[pointer].op, self.body) else { return None };
        let &[object] = &body.targets[*targets][..] else { return None };
        let (ObjectKind::Global(global), size) = (body.objects[object].kind, body.objects[object].size?)
        else {
            return None;
        };
        let global =
            Some(&self.unit.module.globals[global]).filter(|it| it.space == AddressSpace::Constant)?;
        let start = usize::try_from(body.as_integer(body[pointer].operands[1])?).ok()?;
        let text: Vec<_> = global.bytes.iter().skip(start).copied().take_while(|&byte| byte != 0).collect();
        ((start + text.len()) < size as usize).then_some(text)
    }

    fn printf_argument(&mut self, argument: Value) -> String {
        let (body, Op::Pointer(targets)) = (self.body, self.body[argument].op.clone()) else {
            return self.name(argument);
        };
        if let Some(text) = self.string(argument) {
            return literal(&text);
        }
        let (number, offset) = (body[argument].operands[0], self.name(body[argument].operands[1]));
        let is_constant = |&it: &_| body.objects[it].space == AddressSpace::Constant;
        match Vec::from_iter(body.targets[targets].iter().copied().filter(is_constant)) {
            none if none.is_empty() => {
                format!("(global void *)({} + {offset})", self.address(number, targets))
            }
            strings => format!(
                "(constant char *)({} + {offset})",
                self.choose(number, &strings, |this, it| this.base(number, it))
            ),
        }
    }

    /// `None` unless each conversion has an argument of its kind, so that `printf` reads nothing else.
    fn fits_format(&self, operands: &[Value]) -> Option<()> {
        let (format, mut arguments) = (self.string(operands[0])?, operands[1..].iter().copied());
        let mut rest = &format[..];
        while let Some(at) = rest.iter().position(|&byte| byte == b'%') {
            let length = rest[at + 1..].iter().position(|byte| !b"-+ #.0123456789vhl".contains(byte))?;
            let (modifiers, conversion) =
                (std::str::from_utf8(&rest[at + 1..][..length]).ok()?, rest[at + 1 + length]);
            rest = &rest[at + length + 2..];
            let is_escape = conversion == b'%' && modifiers.is_empty();
            let modifiers = after_field(modifiers)?;
            if !is_escape {
                let argument = arguments.next()?;
                let fits = match (conversion, self.body[argument].ty) {
                    (b's' | b'p' | b'c', _) if !modifiers.is_empty() => false,
                    (b's', _) => self.string(argument).is_some(),
                    (b'p', ty) => ty == ValueType::Pointer,
                    (_, ValueType::Numeric(scalar, width)) => {
                        fits_number(modifiers, conversion, scalar, width)
                    }
                    _ => false,
                };
                fits.then_some(())?;
            }
        }
        Some(())
    }
}

/// Drivers format into buffers of a fixed size.
const MAX_FIELD: u32 = 64;

/// What follows the flags, the width and the precision of a conversion, unless those are too large.
fn after_field(modifiers: &str) -> Option<&str> {
    fn after_number(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &text[..text.len() - rest.len()];
        (digits.is_empty() || digits.parse().is_ok_and(|number: u32| number <= MAX_FIELD)).then_some(rest)
    }
    let rest = after_number(modifiers.trim_start_matches(['-', '+', ' ', '#', '0']))?;
    rest.strip_prefix('.').map_or(Some(rest), after_number)
}

/// `modifiers` are those for a vector and for the length.
fn fits_number(modifiers: &str, conversion: u8, scalar: Scalar, width: u8) -> bool {
    let vector = if width == 1 { String::new() } else { format!("v{width}") };
    let lengths: &[&str] = match (width, scalar.is_float(), scalar.bytes()) {
        (1, true, _) => &["", "l"],
        (1, false, 4) => &["", "h", "hh"],
        (_, _, 8) => &["l"],
        (1, ..) => &[],
        (_, _, 4) => &["hl"],
        (_, _, 2) => &["h"],
        _ => &["hh"],
    };
    let kinds: &[u8] = if scalar.is_float() { b"aAeEfFgG" } else { b"cdiouxX" };
    kinds.contains(&conversion)
        && modifiers.strip_prefix(&vector).is_some_and(|length| lengths.contains(&length))
}
