//! Builds the result of one macro use from the macro's body and the arguments, obeying `#` and `##`.

use std::ops::Range;

use oclair_ir::{Id, Span};

use super::define::{MacroKind, Part, Role};
use super::expand::Arguments;
use super::lexer::Lexer;
use super::{MacroId, Preprocessor};
use crate::limits;
use crate::token::{Expansion, Location, Origin, Punct, Token, TokenKind};

struct Use<'a> {
    definition: MacroId,
    expansion: Id<Expansion>,
    span: Span,
    arguments: &'a Arguments,
}

impl Use<'_> {
    fn location(&self, part: usize) -> Location {
        Location { span: self.span, origin: Some(Origin { expansion: self.expansion, token: part as u32 }) }
    }
}

impl Preprocessor<'_> {
    /// Appends the result of a use to `scratch`.
    pub(super) fn substitute(&mut self, expansion: Id<Expansion>, span: Span, arguments: &Arguments) {
        let definition = self.unit.expansions[expansion].definition;
        let parts = 0..self.unit.macros[definition].body.len();
        self.append_parts(&Use { definition, expansion, span, arguments }, parts);
    }

    fn part(&self, call: &Use, at: usize) -> Part {
        self.unit.macros[call.definition].body[at]
    }

    fn append_parts(&mut self, call: &Use, parts: Range<usize>) {
        // Where the operands that `##` has joined so far start, and the `##` that waits for its right side.
        let (mut left, mut paste) = (self.scratch.len(), None);
        // The space before an empty argument goes to whatever comes next.
        let mut spaced = false;
        let mut at = parts.start;
        while at < parts.end {
            let part = self.part(call, at);
            if part.role == Role::Paste {
                paste = Some(call.location(at));
                at += 1;
                continue;
            }
            let start = self.scratch.len();
            at = self.append_operand(call, at);
            spaced |= part.token.spaced && paste.is_none();
            if let Some(first) = self.scratch.get_mut(start) {
                first.spaced = std::mem::take(&mut spaced);
            }
            match paste.take() {
                None => left = start,
                Some(_) if left == start => {}
                Some(_) if self.scratch[start - 1].is(Punct::Comma) && self.is_variadic(call, part) => {
                    // GNU C: in `, ## __VA_ARGS__` nothing is pasted, and the comma goes if the arguments do.
                    self.scratch.truncate(self.scratch.len() - usize::from(call.arguments.omits_variadic));
                }
                Some(location) if start < self.scratch.len() => self.paste(start, location),
                Some(_) => {}
            }
            if !self.has_room(call.span.into()) {
                return;
            }
        }
    }

    fn is_variadic(&self, call: &Use, part: Part) -> bool {
        matches!(self.unit.macros[call.definition].kind,
            MacroKind::Function { parameters, is_variadic: true } if part.role == Role::RawArgument(parameters - 1))
    }

    /// Appends what the part at `at` stands for, and gives the position of the part after it.
    #[inline]
    fn append_operand(&mut self, call: &Use, at: usize) -> usize {
        let Part { token, role } = self.part(call, at);
        let argument = |parameter: u32| &call.arguments.list[parameter as usize];
        match role {
            Role::Plain | Role::Paste => self.scratch.push(Token { location: call.location(at), ..token }),
            Role::Argument(parameter) => {
                self.scratch.extend_from_within(argument(parameter).expanded.clone())
            }
            Role::RawArgument(parameter) => self.scratch.extend_from_within(argument(parameter).raw.clone()),
            Role::Stringify => return self.append_string(call, at),
            Role::Optional(length) => {
                let inside = at + 1..at + 1 + length as usize;
                if call.arguments.list.last().is_some_and(|variadic| !variadic.expanded.is_empty()) {
                    self.append_parts(call, inside.clone());
                }
                return inside.end;
            }
        }
        at + 1
    }

    fn append_string(&mut self, call: &Use, hash: usize) -> usize {
        let (start, location) = (self.scratch.len(), call.location(hash));
        let next = self.append_operand(call, hash + 1);
        let mut text = String::from('"');
        for at in start..self.scratch.len() {
            let token = self.scratch[at];
            if !self.spend_text(self.spelling(&token).len() + 1, location) {
                break;
            } else if token.spaced && at > start {
                text.push(' ');
            }
            match token.kind {
                TokenKind::String(_) | TokenKind::Char(_) => push_escaped(&mut text, self.spelling(&token)),
                _ => text.push_str(self.spelling(&token)),
            }
        }
        // A last backslash would escape the closing quote.
        let backslashes = text.len() - text.trim_end_matches('\\').len();
        text.truncate(text.len() - backslashes % 2);
        text.push('"');
        self.scratch.truncate(start);
        let kind = TokenKind::String(self.unit.symbols.intern(&text));
        self.scratch.push(Token { kind, location, spaced: false, painted: false });
        next
    }

    /// Joins the token at `right` in `scratch` to the one before it.
    fn paste(&mut self, right: usize, location: Location) {
        let text = [right - 1, right].map(|at| self.spelling(&self.scratch[at])).concat();
        if !self.spend_text(text.len(), location) {
            return;
        }
        let token = Lexer::new(text.as_str(), location.span.file).next(&mut self.unit.symbols);
        let Span { start, end, .. } = token.location.span;
        if (end - start) as usize == text.len() && !matches!(token.kind, TokenKind::End | TokenKind::Stray(_))
        {
            self.scratch.remove(right);
            self.scratch[right - 1] = Token { location, spaced: self.scratch[right - 1].spaced, ..token };
        } else {
            self.diagnostics.error(location, format!("pasting forms `{text}`, which is not a valid token"));
        }
    }

    fn spend_text(&mut self, bytes: usize, location: Location) -> bool {
        self.spent.pasted_bytes += bytes;
        if self.spent.pasted_bytes > limits::PASTED_BYTES {
            let limit = limits::PASTED_BYTES >> 20;
            self.diagnostics
                .fatal(location, format!("`#` and `##` make more than the limit of {limit} MiB of text"));
        }
        !self.diagnostics.should_stop()
    }
}

/// Appends `text` as it must be written inside a string.
pub(super) fn push_escaped(string: &mut String, text: &str) {
    for c in text.chars() {
        if c == '"' || c == '\\' {
            string.push('\\');
        }
        string.push(c);
    }
}
