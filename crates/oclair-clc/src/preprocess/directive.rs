//! Reads directives, and skips the groups that conditionals leave out.

use std::str::FromStr;

use oclair_ir::LineDirective;
use strum::{Display, EnumString};

use super::include::IncludeGuard;
use super::{PreprocessError, Preprocessor, error_at};
use crate::token::{Location, Symbol, Token, TokenKind};
use crate::warnings::Warning;

#[derive(Clone, Copy, PartialEq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
enum Directive {
    Define,
    Undef,
    If,
    Ifdef,
    Ifndef,
    Elif,
    Elifdef,
    Elifndef,
    Else,
    Endif,
    Include,
    IncludeNext,
    Line,
    Error,
    Warning,
    Pragma,
    Ident,
}

/// An `#if` whose `#endif` has not come.
pub(super) struct Conditional {
    pub location: Location,
    /// Whether one of its groups has been chosen.
    taken: bool,
    seen_else: bool,
}

impl Preprocessor<'_> {
    /// Handles the directive whose `#` was just read, and returns the token that it has for the parser, if any.
    pub(super) fn directive(&mut self) -> Option<Token> {
        let name = self.next_in_line();
        let directive = Directive::from_str(self.spelling(&name)).ok();
        if directive != Some(Directive::Ifndef) {
            self.frame.saw_content();
        }
        let depth = self.outer_frames.len();
        let result = match (directive, name.kind) {
            (Some(Directive::Pragma), _) => return self.pragma_directive(),
            (Some(directive), _) => self.handle_directive(directive, name),
            (None, TokenKind::End) => Ok(()),
            (None, TokenKind::Number(_)) => self.with_rest_of_line(|this| this.line_directive(name)),
            (None, _) => error_at(&name, "invalid preprocessing directive"),
        };
        self.report(result);
        if self.outer_frames.len() == depth {
            self.frame.lexer.skip_line();
        }
        None
    }

    fn handle_directive(&mut self, directive: Directive, name: Token) -> Result<(), PreprocessError> {
        match directive {
            Directive::Define => self.define()?,
            Directive::Undef => {
                let (undefined, _) = self.macro_name()?;
                self.set_definition(undefined, None);
                self.expect_end_of_directive("undef");
            }
            Directive::If | Directive::Ifdef | Directive::Ifndef => {
                let taken = self.evaluate_condition(directive);
                self.conditionals.push(Conditional { location: name.location, taken, seen_else: false });
                if !taken {
                    self.skip_groups();
                }
            }
            Directive::Elif
            | Directive::Elifdef
            | Directive::Elifndef
            | Directive::Else
            | Directive::Endif => {
                if self.conditionals.len() == self.frame.outer_conditionals {
                    return error_at(&name, format!("`#{directive}` without `#if`"));
                } else if !self.end_group(directive, name) {
                    self.skip_groups();
                }
            }
            Directive::Include | Directive::IncludeNext => {
                self.include(directive == Directive::IncludeNext)?
            }
            Directive::Line => self.with_rest_of_line(|this| {
                let number = this.next();
                this.line_directive(number)
            })?,
            Directive::Error => return error_at(&name, self.message_of(directive)),
            Directive::Warning => {
                let message = self.message_of(directive);
                self.diagnostics.warning(Warning::Cpp, name.location, message);
            }
            Directive::Pragma | Directive::Ident => {}
        }
        Ok(())
    }

    fn message_of(&mut self, directive: Directive) -> String {
        Some(self.frame.lexer.rest_of_line())
            .filter(|text| !text.is_empty())
            .unwrap_or(format!("#{directive}"))
    }

    pub(super) fn macro_name(&mut self) -> Result<(Symbol, Location), PreprocessError> {
        let token = self.next_in_line();
        self.index_macro(token.identifier(), token.location);
        match token.kind {
            TokenKind::Identifier(name) => Ok((name, token.location)),
            TokenKind::End => error_at(&token, "macro name missing"),
            _ => error_at(&token, "macro name must be an identifier"),
        }
    }

    pub(super) fn expect_end_of_directive(&mut self, directive: impl std::fmt::Display) {
        let token = self.next_in_line();
        if token.kind != TokenKind::End {
            self.diagnostics.warning(
                Warning::ExtraTokens,
                token.location,
                format!("extra tokens at the end of `#{directive}`"),
            );
        }
    }

    /// Runs `read` with the rest of the line as its whole input.
    pub(super) fn with_rest_of_line<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let base = self.pending.len();
        loop {
            let token = self.next_in_line();
            self.pending.push(token);
            if token.kind == TokenKind::End || !self.check_token_limit(token.location) {
                break;
            }
        }
        self.pending[base..].reverse();
        let result = read(self);
        self.discard_pending(base);
        result
    }

    /// Reads and decides the condition of a directive.
    fn evaluate_condition(&mut self, directive: Directive) -> bool {
        let result = match directive {
            Directive::If | Directive::Elif => self.with_rest_of_line(Self::condition),
            _ => self.macro_name().map(|(name, _)| {
                self.expect_end_of_directive(directive);
                match self.frame.guard {
                    IncludeGuard::NothingYet => self.frame.guard = IncludeGuard::Open(name),
                    _ => self.frame.saw_content(),
                }
                self.test_macro(name) == matches!(directive, Directive::Ifdef | Directive::Elifdef)
            }),
        };
        self.report(result).unwrap_or(false)
    }

    /// Handles an `#elif`, `#else` or `#endif` of the innermost conditional, and returns whether what follows
    /// is read.
    fn end_group(&mut self, directive: Directive, name: Token) -> bool {
        let Some(mut conditional) = self.conditionals.pop() else { return true };
        if let IncludeGuard::Open(guard) = self.frame.guard
            && self.conditionals.len() == self.frame.outer_conditionals
        {
            self.frame.guard = if directive == Directive::Endif {
                IncludeGuard::Closed(guard)
            } else {
                IncludeGuard::Unguarded
            };
        }
        if matches!(directive, Directive::Else | Directive::Endif) {
            self.expect_end_of_directive(directive);
        }
        if directive == Directive::Endif {
            return true;
        } else if conditional.seen_else {
            self.diagnostics.error(name.location, format!("`#{directive}` after `#else`"));
        }
        let chosen =
            !conditional.taken && (directive == Directive::Else || self.evaluate_condition(directive));
        conditional.taken |= chosen;
        conditional.seen_else |= directive == Directive::Else;
        self.conditionals.push(conditional);
        chosen
    }

    /// Skips to the group of the innermost conditional that is chosen, or to its end.
    fn skip_groups(&mut self) {
        use Directive::*;
        let mut depth = 0usize;
        while self.frame.lexer.skip_to_directive() {
            let name = self.next_in_line();
            match Directive::from_str(self.spelling(&name)) {
                Ok(If | Ifdef | Ifndef) => depth += 1,
                Ok(Endif) if depth > 0 => depth -= 1,
                Ok(directive @ (Elif | Elifdef | Elifndef | Else | Endif))
                    if depth == 0 && self.end_group(directive, name) =>
                {
                    return;
                }
                _ => {}
            }
        }
    }

    /// Handles `#line` or a line marker.
    fn line_directive(&mut self, number: Token) -> Result<(), PreprocessError> {
        let Ok(line) = self.spelling(&number).parse::<u32>() else {
            return error_at(&number, "`#line` needs a line number");
        };
        let name = self.next();
        match name.kind {
            TokenKind::String(text) => self.frame.presumed_name = Some(text),
            TokenKind::End => {}
            _ => return error_at(&name, "the file name of `#line` must be a string"),
        }
        let here = self.frame.lexer.here();
        let next_line = self.unit.sources[here.file].position(here.start).line + 1;
        self.frame.line_shift = i64::from(line) - i64::from(next_line);
        let name = self.frame.presumed_name.map(|name| file_name(&self.unit.symbols[name]));
        self.unit.sources[here.file].add_line_directive(LineDirective {
            offset: here.start,
            shift: self.frame.line_shift,
            name: name.filter(|name| !name.is_empty()),
        });
        Ok(())
    }
}

/// The name in a string literal. Generators forget to escape the backslashes of Windows, so lone ones stay.
fn file_name(literal: &str) -> String {
    let inside = literal.split_once('"').map_or(literal, |(_, rest)| rest.strip_suffix('"').unwrap_or(rest));
    inside.replace("\\\"", "\"").replace("\\\\", "\\")
}
