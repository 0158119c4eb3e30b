//! Builds the result of one macro use from the macro's body and the arguments, applying `#` and `##`.

use std::ops::Range;

use oclair_ir::Span;

use super::define::{BodyToken, MacroKind, TokenRole};
use super::expand::Arguments;
use super::lexer::Lexer;
use super::{MacroId, Preprocessor};
use crate::limits;
use crate::token::{ExpansionId, Location, Origin, Punct, Token, TokenKind};

struct Invocation<'a> {
    definition: MacroId,
    expansion: ExpansionId,
    span: Span,
    arguments: &'a Arguments,
}

impl Invocation<'_> {
    fn location(&self, body_token: usize) -> Location {
        Location {
            span: self.span,
            origin: Some(Origin { expansion: self.expansion, token: body_token as u32 }),
        }
    }
}

impl Preprocessor<'_> {
    /// Appends the result of a use to `scratch`.
    pub(super) fn substitute(&mut self, expansion: ExpansionId, span: Span, arguments: &Arguments) {
        let definition = self.unit.expansions[expansion.index()].definition;
        let body_tokens = 0..self.unit.macros[definition].body.len();
        self.append_body_tokens(&Invocation { definition, expansion, span, arguments }, body_tokens);
    }

    fn body_token(&self, call: &Invocation, at: usize) -> BodyToken {
        self.unit.macros[call.definition].body[at]
    }

    fn append_body_tokens(&mut self, call: &Invocation, body_tokens: Range<usize>) {
        // Where the operands that `##` has joined so far start, and the `##` that waits for its right side.
        let (mut left, mut paste) = (self.scratch.len(), None);
        // The space before an empty argument goes to whatever comes next.
        let mut has_leading_space = false;
        let mut at = body_tokens.start;
        while at < body_tokens.end {
            let body_token = self.body_token(call, at);
            if body_token.role == TokenRole::Paste {
                paste = Some(call.location(at));
                at += 1;
                continue;
            }
            let start = self.scratch.len();
            at = self.append_operand(call, at);
            has_leading_space |= body_token.token.has_leading_space && paste.is_none();
            if let Some(first) = self.scratch.get_mut(start) {
                first.has_leading_space = std::mem::take(&mut has_leading_space);
            }
            match paste.take() {
                None => left = start,
                Some(_) if left == start => {}
                Some(_) if self.scratch[start - 1].is(Punct::Comma) && self.is_variadic(call, body_token) => {
                    // GNU C: in `, ## __VA_ARGS__` nothing is pasted, and the comma goes if the arguments do.
                    self.scratch.truncate(self.scratch.len() - usize::from(call.arguments.omits_variadic));
                }
                Some(location) if start < self.scratch.len() => self.paste(start, location),
                Some(_) => {}
            }
            if !self.check_token_limit(call.span.into()) {
                return;
            }
        }
    }

    fn is_variadic(&self, call: &Invocation, body_token: BodyToken) -> bool {
        matches!(self.unit.macros[call.definition].kind,
            MacroKind::Function { parameters, is_variadic: true } if body_token.role == TokenRole::RawArgument(parameters - 1))
    }

    /// Appends the replacement for the body's token at `at`, and returns the position of the next one.
    #[inline]
    fn append_operand(&mut self, call: &Invocation, at: usize) -> usize {
        let BodyToken { token, role } = self.body_token(call, at);
        let argument = |parameter: u32| &call.arguments.list[parameter as usize];
        match role {
            TokenRole::Plain | TokenRole::Paste => {
                self.scratch.push(Token { location: call.location(at), ..token })
            }
            TokenRole::Argument(parameter) => {
                self.scratch.extend_from_within(argument(parameter).expanded.clone())
            }
            TokenRole::RawArgument(parameter) => {
                self.scratch.extend_from_within(argument(parameter).raw.clone())
            }
            TokenRole::Stringify => return self.append_string(call, at),
            TokenRole::VaOpt(length) => {
                let inside = at + 1..at + 1 + length as usize;
                if call.arguments.list.last().is_some_and(|variadic| !variadic.expanded.is_empty()) {
                    self.append_body_tokens(call, inside.clone());
                }
                return inside.end;
            }
        }
        at + 1
    }

    fn append_string(&mut self, call: &Invocation, hash: usize) -> usize {
        let (start, location) = (self.scratch.len(), call.location(hash));
        let next = self.append_operand(call, hash + 1);
        let mut text = String::from('"');
        for at in start..self.scratch.len() {
            let token = self.scratch[at];
            if !self.charge_pasted_bytes(self.spelling(&token).len() + 1, location) {
                break;
            } else if token.has_leading_space && at > start {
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
        self.scratch.push(Token { kind, location, has_leading_space: false, is_painted: false });
        next
    }

    /// Joins the token at `right` in `scratch` to the one before it.
    fn paste(&mut self, right: usize, location: Location) {
        let text = [right - 1, right].map(|at| self.spelling(&self.scratch[at])).concat();
        if !self.charge_pasted_bytes(text.len(), location) {
            return;
        }
        let token = Lexer::new(text.as_str(), location.span.file).next(&mut self.unit.symbols);
        let Span { start, end, .. } = token.location.span;
        if (end - start) as usize == text.len() && !matches!(token.kind, TokenKind::End | TokenKind::Stray(_))
        {
            self.scratch.remove(right);
            self.scratch[right - 1] =
                Token { location, has_leading_space: self.scratch[right - 1].has_leading_space, ..token };
        } else {
            self.diagnostics.error(location, format!("pasting forms `{text}`, which is not a valid token"));
        }
    }

    fn charge_pasted_bytes(&mut self, bytes: usize, location: Location) -> bool {
        self.usage.pasted_bytes += bytes;
        if self.usage.pasted_bytes > limits::PASTED_BYTES {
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
