//! The macros whose values are computed, such as `__LINE__` and `__has_include`.

use strum::{EnumIter, IntoStaticStr};

use super::substitute::push_escaped;
use super::{PreprocessError, Preprocessor, error_at};
use crate::parse::{is_attribute, is_builtin_keyword};
use crate::sema::is_intrinsic;
use crate::token::{Punct, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, EnumIter, IntoStaticStr)]
pub(super) enum BuiltinMacro {
    #[strum(serialize = "__LINE__")]
    Line,
    #[strum(serialize = "__FILE__")]
    File,
    #[strum(serialize = "__COUNTER__")]
    Counter,
    #[strum(serialize = "__INCLUDE_LEVEL__")]
    IncludeLevel,
    #[strum(serialize = "__has_include")]
    HasInclude,
    #[strum(serialize = "__has_include_next")]
    HasIncludeNext,
    #[strum(serialize = "__has_attribute")]
    HasAttribute,
    #[strum(serialize = "__has_builtin")]
    HasBuiltin,
    #[strum(serialize = "__has_feature")]
    HasFeature,
    #[strum(serialize = "__has_extension")]
    HasExtension,
}

/// For `__has_feature` and `__has_extension`.
const FEATURES: &str =
    "attribute_ext_vector_type attribute_overloadable c_alignof c_generic_selections c_static_assert";

impl Preprocessor<'_> {
    /// The token that a use of a computed macro stands for.
    pub(super) fn expand_builtin_macro(&mut self, builtin: BuiltinMacro, name: Token) -> Token {
        let number = match builtin {
            BuiltinMacro::File => return Token { kind: self.file_name(), ..name },
            BuiltinMacro::Line => {
                let span = name.location.span;
                i64::from(self.unit.sources[span.file].line_at(span.end)) + self.frame.line_shift
            }
            BuiltinMacro::Counter => {
                self.counter += 1;
                i64::from(self.counter - 1)
            }
            BuiltinMacro::IncludeLevel => self.outer_frames.len() as i64,
            _ => {
                let answer = self.nested(name.location, |this| this.feature_test(builtin));
                answer.and_then(|answer| self.report(answer)).map_or(0, i64::from)
            }
        };
        Token { kind: TokenKind::Number(self.unit.symbols.intern(&number.to_string())), ..name }
    }

    fn file_name(&mut self) -> TokenKind {
        TokenKind::String(self.frame.presumed_name.unwrap_or_else(|| {
            let mut text = String::from('"');
            push_escaped(&mut text, &self.unit.sources[self.frame.lexer.here().file].name);
            self.unit.symbols.intern(&(text + "\""))
        }))
    }

    /// Reads the operand of a `__has_*` question, and answers it.
    fn feature_test(&mut self, question: BuiltinMacro) -> Result<bool, PreprocessError> {
        self.expect(Punct::LeftParen)?;
        let answer = if matches!(question, BuiltinMacro::HasInclude | BuiltinMacro::HasIncludeNext) {
            let header = self.header_from_tokens()?;
            self.find(&header, question == BuiltinMacro::HasIncludeNext).is_some()
        } else {
            let token = self.next_raw();
            let Some(name) = token.identifier() else { return error_at(&token, "expected a name") };
            let name = &self.unit.symbols[name];
            match question {
                BuiltinMacro::HasBuiltin => is_builtin_keyword(name) || is_intrinsic(name, self.dialect),
                BuiltinMacro::HasAttribute => is_attribute(name),
                _ => FEATURES.split(' ').any(|known| known == name.trim_matches('_')),
            }
        };
        self.expect(Punct::RightParen)?;
        Ok(answer)
    }

    /// Reads a token, which must be `punct`.
    pub(super) fn expect(&mut self, punct: Punct) -> Result<(), PreprocessError> {
        let token = self.next_raw();
        if token.is(punct) { Ok(()) } else { error_at(&token, format!("expected `{}`", punct.spelling())) }
    }
}
