//! Macro definitions. A body is analysed once, here, so that expanding it is mostly copying.

use oclair_ir::Span;
use rustc_hash::FxHashMap;

use super::builtin_macros::BuiltinMacro;
use super::{PreprocessError, Preprocessor, error_at};
use crate::token::{Punct, Symbol, Token, TokenKind};
use crate::warnings::Warning;

#[derive(Debug)]
pub(super) struct Macro {
    pub(super) name: Symbol,
    /// Where its name is, unless it is predefined.
    pub(super) span: Option<Span>,
    pub(super) kind: MacroKind,
    pub(super) body: Vec<BodyToken>,
    /// The parameters whose arguments are expanded before they are put in, in order of first use.
    pub(super) expanded_parameters: Vec<u32>,
    /// Whether it is being expanded.
    pub(super) is_active: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum MacroKind {
    Object,
    /// If it is variadic, `parameters` counts the variable arguments as one.
    Function {
        parameters: u32,
        is_variadic: bool,
    },
    BuiltinMacro(BuiltinMacro),
}

/// A token of a macro's body, and what substitution does with it.
#[derive(Clone, Copy, Debug)]
pub(super) struct BodyToken {
    pub token: Token,
    pub role: TokenRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TokenRole {
    /// The token itself.
    Plain,
    /// An argument with its macros expanded.
    Argument(u32),
    /// An argument as written, since it is an operand of `#` or `##`.
    RawArgument(u32),
    /// `#`, which applies to the next token.
    Stringify,
    /// `##`.
    Paste,
    /// `__VA_OPT__`, whose contents are this many tokens after it.
    VaOpt(u32),
}

/// The parameter list of the macro being defined.
#[derive(Default)]
struct Parameters {
    positions: FxHashMap<Symbol, u32>,
    is_variadic: bool,
}

impl Macro {
    pub(super) fn new(name: Symbol, span: Option<Span>, kind: MacroKind, body: Vec<BodyToken>) -> Self {
        let count = if let MacroKind::Function { parameters, .. } = kind { parameters } else { 0 };
        let mut seen = vec![false; count as usize];
        let expanded = body.iter().filter_map(|body_token| match body_token.role {
            TokenRole::Argument(parameter) => Some(parameter),
            TokenRole::VaOpt(_) => Some(count - 1),
            _ => None,
        });
        let is_new = |&parameter: &u32| !std::mem::replace(&mut seen[parameter as usize], true);
        let expanded_parameters = expanded.filter(is_new).collect();
        Self { name, span, kind, body, expanded_parameters, is_active: false }
    }

    fn same_as(&self, other: &Macro) -> bool {
        let identity = |body_token: &BodyToken| {
            (body_token.token.kind, body_token.token.has_leading_space, body_token.role)
        };
        self.kind == other.kind && self.body.iter().map(identity).eq(other.body.iter().map(identity))
    }
}

impl Preprocessor<'_> {
    /// Handles `#define`.
    pub(super) fn define(&mut self) -> Result<(), PreprocessError> {
        let (name, location) = self.macro_name()?;
        if name == self.names.defined {
            return Err((location, "`defined` cannot be a macro name".into()));
        }
        let mut first = self.next_in_line();
        let mut parameters = None;
        if first.is(Punct::LeftParen) && !first.has_leading_space {
            parameters = Some(self.parameters()?);
            first = self.next_in_line();
        }
        let body = self.body(Token { has_leading_space: false, ..first }, parameters.as_ref())?;
        let kind = parameters.map_or(MacroKind::Object, |Parameters { positions, is_variadic }| {
            MacroKind::Function { parameters: positions.len() as u32, is_variadic }
        });
        let definition = Macro::new(name, Some(location.span), kind, body);
        // Compilers spell the predefined macros differently, so a program cannot be expected to match ours.
        if let Some(previous) = self.definition(name).map(|id| &self.unit.macros[id])
            && let Some(span) = previous.span
            && !previous.same_as(&definition)
        {
            let message = format!("macro `{}` is redefined", &self.unit.symbols[name]);
            self.diagnostics
                .warning(Warning::MacroRedefined, location, message)
                .note(span, "the previous definition is here");
        }
        self.add_macro(definition);
        Ok(())
    }

    pub(super) fn add_macro(&mut self, definition: Macro) {
        let name = definition.name;
        let id = self.unit.macros.push(definition);
        self.set_definition(name, Some(id));
    }

    fn parameters(&mut self) -> Result<Parameters, PreprocessError> {
        let mut list = Parameters::default();
        loop {
            let token = self.next_in_line();
            let name = match token.kind {
                TokenKind::Punct(Punct::RightParen) if list.positions.is_empty() => return Ok(list),
                TokenKind::Punct(Punct::Ellipsis) => self.names.va_args,
                TokenKind::Identifier(name) => name,
                _ => return error_at(&token, "expected the name of a macro parameter"),
            };
            if list.positions.insert(name, list.positions.len() as u32).is_some() {
                return error_at(&token, format!("duplicate macro parameter `{}`", &self.unit.symbols[name]));
            }
            list.is_variadic = token.is(Punct::Ellipsis);
            let mut after = self.next_in_line();
            if after.is(Punct::Ellipsis) && !list.is_variadic {
                list.is_variadic = true;
                after = self.next_in_line();
            }
            if after.is(Punct::RightParen) {
                return Ok(list);
            } else if !after.is(Punct::Comma) || list.is_variadic {
                return error_at(&after, "expected `)` at the end of the macro's parameters");
            }
        }
    }

    fn body(
        &mut self,
        first: Token,
        parameters: Option<&Parameters>,
    ) -> Result<Vec<BodyToken>, PreprocessError> {
        let mut body = Vec::new();
        // The position of the `__VA_OPT__` that is open, and how many parentheses are open inside it.
        let mut optional: Option<(usize, u32)> = None;
        let mut token = first;
        while token.kind != TokenKind::End && self.charge_tokens(1, token.location) {
            let role = self.role_of(&token, parameters);
            match (&mut optional, role) {
                (Some(_), TokenRole::VaOpt(_)) => return error_at(&token, "`__VA_OPT__` cannot be nested"),
                (None, TokenRole::VaOpt(_)) if self.next_in_line().is(Punct::LeftParen) => {
                    optional = Some((body.len(), 1));
                }
                (None, TokenRole::VaOpt(_)) => return error_at(&token, "expected `(` after `__VA_OPT__`"),
                (Some((_, depth)), _) if token.is(Punct::LeftParen) => *depth += 1,
                (Some((_, depth)), _) if token.is(Punct::RightParen) => *depth -= 1,
                _ => {}
            }
            if let Some((start, _)) = optional.take_if(|(_, depth)| *depth == 0) {
                check_ends(&body[start + 1..])?;
                body[start].role = TokenRole::VaOpt((body.len() - start - 1) as u32);
            } else {
                body.push(BodyToken { token, role });
            }
            token = self.next_in_line();
        }
        if let Some((start, _)) = optional {
            return error_at(&body[start].token, "`__VA_OPT__` is never closed");
        }
        check_ends(&body)?;
        mark_operands(&mut body)?;
        Ok(body)
    }

    fn role_of(&self, token: &Token, parameters: Option<&Parameters>) -> TokenRole {
        match (token.kind, parameters) {
            (TokenKind::Punct(Punct::HashHash), _) => TokenRole::Paste,
            (TokenKind::Punct(Punct::Hash), Some(_)) => TokenRole::Stringify,
            (TokenKind::Identifier(name), Some(list)) => match list.positions.get(&name) {
                Some(&position) => TokenRole::Argument(position),
                None if list.is_variadic && name == self.names.va_opt => TokenRole::VaOpt(0),
                None => TokenRole::Plain,
            },
            _ => TokenRole::Plain,
        }
    }
}

const HASH_NEEDS_PARAMETER: &str = "`#` is not followed by a macro parameter";

/// Checks that no operator lacks an operand at either end of a body or of a `__VA_OPT__`.
fn check_ends(body_tokens: &[BodyToken]) -> Result<(), PreprocessError> {
    if let Some(end) = [body_tokens.first(), body_tokens.last()]
        .into_iter()
        .flatten()
        .find(|end| end.role == TokenRole::Paste)
    {
        return error_at(&end.token, "`##` cannot be at either end of a macro's body");
    }
    match body_tokens.last() {
        Some(last) if last.role == TokenRole::Stringify => error_at(&last.token, HASH_NEEDS_PARAMETER),
        _ => Ok(()),
    }
}

/// Marks the arguments beside `#` and `##` as raw.
fn mark_operands(body: &mut [BodyToken]) -> Result<(), PreprocessError> {
    for at in 0..body.len() {
        let before = at.checked_sub(1).map(|before| body[before].role);
        let is_operand = matches!(before, Some(TokenRole::Stringify | TokenRole::Paste))
            || body.get(at + 1).is_some_and(|after| after.role == TokenRole::Paste);
        match body[at].role {
            TokenRole::Argument(parameter) if is_operand => body[at].role = TokenRole::RawArgument(parameter),
            TokenRole::VaOpt(_) => {}
            _ if before == Some(TokenRole::Stringify) => {
                return error_at(&body[at - 1].token, HASH_NEEDS_PARAMETER);
            }
            _ => {}
        }
    }
    Ok(())
}
