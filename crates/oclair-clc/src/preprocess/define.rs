//! Macro definitions. A body is analysed once, here, so that expanding it is mostly copying.

use oclair_ir::Span;
use rustc_hash::FxHashMap;

use super::dynamic::Dynamic;
use super::{Mistake, Preprocessor, mistake};
use crate::token::{Punct, Symbol, Token, TokenKind};
use crate::warnings::Warning;

#[derive(Debug)]
pub(crate) struct Macro {
    pub(super) name: Symbol,
    /// Where its name stands, unless it is predefined.
    pub(super) span: Option<Span>,
    pub(super) kind: MacroKind,
    pub(super) body: Vec<Part>,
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
    Dynamic(Dynamic),
}

/// One step of a macro's body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub token: Token,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// The token itself.
    Plain,
    /// An argument with its macros expanded.
    Argument(u32),
    /// An argument as written, since it is an operand of `#` or `##`.
    RawArgument(u32),
    /// `#`, which applies to the next part.
    Stringify,
    /// `##`.
    Paste,
    /// `__VA_OPT__`, which holds so many of the parts after it.
    Optional(u32),
}

/// The parameter list of the macro being defined.
#[derive(Default)]
struct Parameters {
    positions: FxHashMap<Symbol, u32>,
    is_variadic: bool,
}

impl Macro {
    pub(super) fn new(name: Symbol, span: Option<Span>, kind: MacroKind, body: Vec<Part>) -> Self {
        let count = if let MacroKind::Function { parameters, .. } = kind { parameters } else { 0 };
        let mut seen = vec![false; count as usize];
        let expanded = body.iter().filter_map(|part| match part.role {
            Role::Argument(parameter) => Some(parameter),
            Role::Optional(_) => Some(count - 1),
            _ => None,
        });
        let is_new = |&parameter: &u32| !std::mem::replace(&mut seen[parameter as usize], true);
        let expanded_parameters = expanded.filter(is_new).collect();
        Self { name, span, kind, body, expanded_parameters, is_active: false }
    }

    fn same_as(&self, other: &Macro) -> bool {
        let essence = |part: &Part| (part.token.kind, part.token.spaced, part.role);
        self.kind == other.kind && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}

impl Preprocessor<'_> {
    /// Obeys `#define`.
    pub(super) fn define(&mut self) -> Result<(), Mistake> {
        let (name, location) = self.macro_name()?;
        if name == self.names.defined {
            return Err((location, "`defined` cannot be a macro name".into()));
        }
        let mut first = self.next_in_line();
        let mut parameters = None;
        if first.is(Punct::LeftParen) && !first.spaced {
            parameters = Some(self.parameters()?);
            first = self.next_in_line();
        }
        let body = self.body(Token { spaced: false, ..first }, parameters.as_ref())?;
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

    fn parameters(&mut self) -> Result<Parameters, Mistake> {
        let mut list = Parameters::default();
        loop {
            let token = self.next_in_line();
            let name = match token.kind {
                TokenKind::Punct(Punct::RightParen) if list.positions.is_empty() => return Ok(list),
                TokenKind::Punct(Punct::Ellipsis) => self.names.va_args,
                TokenKind::Identifier(name) => name,
                _ => return mistake(&token, "expected the name of a macro parameter"),
            };
            if list.positions.insert(name, list.positions.len() as u32).is_some() {
                return mistake(&token, format!("duplicate macro parameter `{}`", &self.unit.symbols[name]));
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
                return mistake(&after, "expected `)` at the end of the macro's parameters");
            }
        }
    }

    fn body(&mut self, first: Token, parameters: Option<&Parameters>) -> Result<Vec<Part>, Mistake> {
        let mut body = Vec::new();
        // The position of the `__VA_OPT__` that is open, and how many parentheses are open inside it.
        let mut optional: Option<(usize, u32)> = None;
        let mut token = first;
        while token.kind != TokenKind::End && self.spend_tokens(1, token.location) {
            let role = self.role_of(&token, parameters);
            match (&mut optional, role) {
                (Some(_), Role::Optional(_)) => return mistake(&token, "`__VA_OPT__` cannot be nested"),
                (None, Role::Optional(_)) if self.next_in_line().is(Punct::LeftParen) => {
                    optional = Some((body.len(), 1));
                }
                (None, Role::Optional(_)) => return mistake(&token, "expected `(` after `__VA_OPT__`"),
                (Some((_, depth)), _) if token.is(Punct::LeftParen) => *depth += 1,
                (Some((_, depth)), _) if token.is(Punct::RightParen) => *depth -= 1,
                _ => {}
            }
            if let Some((start, _)) = optional.take_if(|(_, depth)| *depth == 0) {
                check_ends(&body[start + 1..])?;
                body[start].role = Role::Optional((body.len() - start - 1) as u32);
            } else {
                body.push(Part { token, role });
            }
            token = self.next_in_line();
        }
        if let Some((start, _)) = optional {
            return mistake(&body[start].token, "`__VA_OPT__` is never closed");
        }
        check_ends(&body)?;
        mark_operands(&mut body)?;
        Ok(body)
    }

    fn role_of(&self, token: &Token, parameters: Option<&Parameters>) -> Role {
        match (token.kind, parameters) {
            (TokenKind::Punct(Punct::HashHash), _) => Role::Paste,
            (TokenKind::Punct(Punct::Hash), Some(_)) => Role::Stringify,
            (TokenKind::Identifier(name), Some(list)) => match list.positions.get(&name) {
                Some(&position) => Role::Argument(position),
                None if list.is_variadic && name == self.names.va_opt => Role::Optional(0),
                None => Role::Plain,
            },
            _ => Role::Plain,
        }
    }
}

const HASH_NEEDS_PARAMETER: &str = "`#` is not followed by a macro parameter";

/// Checks that no operator lacks an operand at either end of a body or of a `__VA_OPT__`.
fn check_ends(parts: &[Part]) -> Result<(), Mistake> {
    if let Some(end) = [parts.first(), parts.last()].into_iter().flatten().find(|end| end.role == Role::Paste)
    {
        return mistake(&end.token, "`##` cannot be at either end of a macro's body");
    }
    match parts.last() {
        Some(last) if last.role == Role::Stringify => mistake(&last.token, HASH_NEEDS_PARAMETER),
        _ => Ok(()),
    }
}

/// Marks the arguments beside `#` and `##` as raw.
fn mark_operands(body: &mut [Part]) -> Result<(), Mistake> {
    for at in 0..body.len() {
        let before = at.checked_sub(1).map(|before| body[before].role);
        let is_operand = matches!(before, Some(Role::Stringify | Role::Paste))
            || body.get(at + 1).is_some_and(|after| after.role == Role::Paste);
        match body[at].role {
            Role::Argument(parameter) if is_operand => body[at].role = Role::RawArgument(parameter),
            Role::Optional(_) => {}
            _ if before == Some(Role::Stringify) => {
                return mistake(&body[at - 1].token, HASH_NEEDS_PARAMETER);
            }
            _ => {}
        }
    }
    Ok(())
}
