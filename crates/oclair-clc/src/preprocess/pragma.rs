//! `#pragma` and `_Pragma`. Unknown pragmas are dropped silently.

use oclair_ir::Unroll;

use super::lexer::Lexer;
use super::{PreprocessError, Preprocessor, end_token, error_at};
use crate::Severity;
use crate::token::{Location, Pragma, Punct, Token, TokenKind};
use crate::warnings::Warning;

/// No pragma that has an effect is longer.
const MAX_WORDS: usize = 10;

impl Preprocessor<'_> {
    /// Handles `#pragma`, and returns the token that it has for the parser, if any.
    pub(super) fn pragma_directive(&mut self) -> Option<Token> {
        let words = words(|| self.next_in_line());
        self.frame.lexer.skip_line();
        let location = words.first()?.location.to(words.last()?.location);
        self.pragma(&words, location)
    }

    /// Handles the `_Pragma` that was just read.
    pub(super) fn pragma_operator(&mut self, name: Token) {
        let text = self.pragma_operand();
        let Some(text) = self.report(text) else { return };
        let mut lexer = Lexer::new(text, name.location.span.file);
        let words = words(|| lexer.next(&mut self.unit.symbols));
        let for_parser = self.pragma(&words, name.location);
        self.pending.extend(for_parser);
    }

    fn pragma_operand(&mut self) -> Result<String, PreprocessError> {
        let tokens = [(); 3].map(|()| self.next());
        match tokens {
            [open, text @ Token { kind: TokenKind::String(_), .. }, close]
                if open.is(Punct::LeftParen) && close.is(Punct::RightParen) =>
            {
                Ok(unquoted(self.spelling(&text)).replace("\\\"", "\"").replace("\\\\", "\\"))
            }
            _ => error_at(&tokens[0], "`_Pragma` takes one string in parentheses"),
        }
    }

    fn pragma(&mut self, words: &[Token], location: Location) -> Option<Token> {
        let pragma = self.handle_pragma(words, location)?;
        Some(Token { kind: TokenKind::Pragma(pragma), location, has_leading_space: true, is_painted: false })
    }

    fn handle_pragma(&mut self, words: &[Token], location: Location) -> Option<Pragma> {
        let spellings: Vec<_> = words.iter().map(|word| word.spelling(&self.unit.symbols)).collect();
        match spellings[..] {
            ["once", ..] => self.files[self.frame.file?].once = true,
            ["OPENCL", "EXTENSION", name, ":", behaviour @ ("enable" | "disable")] => {
                if self.dialect.target.has(name) || (name, behaviour) == ("all", "disable") {
                    return Some(Pragma::Extension(words[2].identifier()?, behaviour == "enable"));
                }
                let message =
                    format!("unknown or unsupported OpenCL extension `{name}`; the pragma is ignored");
                self.diagnostics.warning(Warning::IgnoredPragmas, location, message);
            }
            ["OPENCL", "EXTENSION", ..] => {
                self.diagnostics.warning(
                    Warning::IgnoredPragmas,
                    location,
                    "expected `NAME : enable` or `NAME : disable`; the pragma is ignored",
                );
            }
            ["pack", ..] => return self.pack(&words[1..], location),
            ["unroll", ..] => return Some(Pragma::LoopHint(self.unroll_count(&words[1..], location))),
            ["nounroll", ..] => return Some(Pragma::LoopHint(Unroll::By(1))),
            ["OPENCL" | "STDC", "FP_CONTRACT", state, ..] => return Some(Pragma::Contract(state != "OFF")),
            ["clang" | "GCC", "diagnostic", ref request @ ..] => {
                let diagnostics = &mut *self.diagnostics;
                match *request {
                    ["push"] => self.saved_policies.push(diagnostics.policy),
                    ["pop"] => diagnostics.policy = self.saved_policies.pop()?,
                    [level, name] => {
                        diagnostics.set_severity(unquoted(name).strip_prefix("-W")?, severity(level))
                    }
                    _ => {}
                }
                return Some(Pragma::Warnings(diagnostics.policy));
            }
            [action @ ("push_macro" | "pop_macro"), "(", name, ")"] => {
                let (is_push, name) = (action == "push_macro", unquoted(name).to_owned());
                let name = self.unit.symbols.intern(&name);
                let current = self.definition(name);
                let saved = self.saved_definitions.entry(name).or_default();
                if is_push {
                    saved.push(current);
                } else if let Some(definition) = saved.pop() {
                    self.set_definition(name, definition);
                }
            }
            ["message", "(", text, ..] | ["message", text, ..] => {
                self.diagnostics.remark(location, unquoted(text));
            }
            ["GCC", "error", "(", text, ")"] | ["GCC", "error", text] => {
                self.diagnostics.error(location, unquoted(text));
            }
            _ => {}
        }
        None
    }

    fn expanded_words(&mut self, operands: &[Token], location: Location) -> Vec<Token> {
        let base = self.pending.len();
        self.pending.push(end_token(location));
        self.pending.extend(operands.iter().rev());
        let expanded = words(|| self.next());
        self.discard_pending(base);
        expanded
    }

    /// A count that is more than one number is left to the device's compiler.
    fn unroll_count(&mut self, operands: &[Token], location: Location) -> Unroll {
        let expanded = self.expanded_words(operands, location);
        let text: String = expanded.iter().map(|word| word.spelling(&self.unit.symbols)).collect();
        let count = text.trim_matches(['(', ')', 'u', 'U']).parse::<u32>();
        count.map_or(Unroll::Fully, |count| Unroll::By(count.max(1)))
    }

    fn pack(&mut self, operands: &[Token], location: Location) -> Option<Pragma> {
        let expanded = self.expanded_words(operands, location);
        if let Err(why) = self.packing.apply(&expanded, &self.unit.symbols) {
            self.diagnostics.warning(
                Warning::IgnoredPragmas,
                location,
                format!("{why}; the pragma is ignored"),
            );
            return None;
        }
        Some(Pragma::Pack(self.packing.current))
    }
}

fn severity(level: &str) -> Option<Severity> {
    match level {
        "ignored" => None,
        "error" | "fatal" => Some(Severity::Error),
        _ => Some(Severity::Warning),
    }
}

fn words(next: impl FnMut() -> Token) -> Vec<Token> {
    std::iter::repeat_with(next).take_while(|token| token.kind != TokenKind::End).take(MAX_WORDS).collect()
}

fn unquoted(spelling: &str) -> &str {
    spelling.split_once('"').and_then(|(_, rest)| rest.strip_suffix('"')).unwrap_or(spelling)
}
