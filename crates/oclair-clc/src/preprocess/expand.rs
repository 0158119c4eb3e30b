//! Finds macro calls, collects their arguments and rescans their results.
//!
//! A result is pushed on the stack of pending tokens, and its macro stays active until a token below it is
//! asked for. A name that is read while its macro is active is painted, and never expands afterwards.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::define::MacroKind;
use super::{Expansion, MacroId, Preprocessor, end_token};
use crate::limits;
use crate::token::{ExpansionId, Location, Punct, Token, TokenKind};

/// Where the tokens of one argument lie in [`Preprocessor::scratch`].
#[derive(Clone, Default)]
pub(super) struct Argument {
    pub raw: Range<usize>,
    pub expanded: Range<usize>,
}

#[derive(Default)]
pub(super) struct Arguments {
    pub list: SmallVec<[Argument; 8]>,
    /// Whether the call stops before the variable arguments, without even a comma.
    pub omits_variadic: bool,
}

impl Preprocessor<'_> {
    /// The next token, with macros expanded.
    pub(super) fn next(&mut self) -> Token {
        let mut has_leading_space = false;
        loop {
            let mut token = self.next_raw();
            token.has_leading_space |= has_leading_space;
            let Some(id) = self.macro_named_by(&token) else { return token };
            let kind = self.unit.macros[id].kind;
            match kind {
                MacroKind::BuiltinMacro(builtin) => return self.expand_builtin_macro(builtin, token),
                MacroKind::Function { .. } if !self.next_is_parenthesis() => return token,
                _ => self.expand(id, token),
            }
            if self.diagnostics.should_stop() {
                return end_token(token.location);
            }
            has_leading_space = token.has_leading_space;
        }
    }

    /// The next token, not expanded. The end of an argument or a directive is never passed.
    #[inline]
    pub(super) fn next_raw(&mut self) -> Token {
        self.leave_finished_macros();
        let Some(&(mut token)) = self.pending.last() else { return self.next_from_file() };
        if token.kind != TokenKind::End {
            self.pending.pop();
        }
        token.is_painted |= self.macro_named_by(&token).is_some_and(|id| self.unit.macros[id].is_active);
        token
    }

    #[inline]
    fn macro_named_by(&self, token: &Token) -> Option<MacroId> {
        self.definition(token.identifier().filter(|_| !token.is_painted)?)
    }

    #[inline]
    fn leave_finished_macros(&mut self) {
        while let Some((id, _)) = self.active.pop_if(|(_, base)| *base >= self.pending.len()) {
            self.unit.macros[id].is_active = false;
        }
    }

    /// Drops an argument or a directive's line, with its end mark, which lay above `base`.
    pub(super) fn discard_pending(&mut self, base: usize) {
        self.pending.truncate(base + 1);
        self.leave_finished_macros();
        self.pending.pop();
    }

    fn next_is_parenthesis(&mut self) -> bool {
        match self.pending.last() {
            Some(token) => token.is(Punct::LeftParen),
            None => self.frame.lexer.next_is_parenthesis(),
        }
    }

    /// Reads the rest of a macro's use, and makes its result the next tokens.
    fn expand(&mut self, id: MacroId, name: Token) {
        self.index_macro(name.identifier(), name.location);
        let base = self.scratch.len();
        let call = match self.unit.macros[id].kind {
            MacroKind::Function { parameters, is_variadic } => {
                self.arguments(&name, parameters as usize, is_variadic)
            }
            _ => Some((Arguments::default(), name.location)),
        };
        if let Some((mut arguments, location)) = call {
            for at in 0..self.unit.macros[id].expanded_parameters.len() {
                let argument = &mut arguments.list[self.unit.macros[id].expanded_parameters[at] as usize];
                argument.expanded = self.expand_argument(argument.raw.clone(), location);
            }
            let expansion = ExpansionId::new(self.unit.expansions.len());
            self.unit.expansions.push(Expansion { definition: id, parent: location.origin });
            let result = self.scratch.len();
            self.substitute(expansion, location.span, &arguments);
            // An empty expansion takes time and memory too.
            const COST_OF_AN_EXPANSION: usize = 4;
            if self.charge_tokens(self.scratch.len() - base + COST_OF_AN_EXPANSION, location) {
                self.unit.macros[id].is_active = true;
                self.active.push((id, self.pending.len()));
                self.pending.extend(self.scratch[result..].iter().rev());
            }
        }
        self.scratch.truncate(base);
    }

    /// Reads a call from its `(` on, and returns its arguments and the place of the whole.
    fn arguments(&mut self, name: &Token, count: usize, is_variadic: bool) -> Option<(Arguments, Location)> {
        self.next_raw();
        let starting_at = |start| Argument { raw: start..start, ..Argument::default() };
        let mut list: SmallVec<[Argument; 8]> = smallvec![];
        let mut argument = starting_at(self.scratch.len());
        let mut depth = 0usize;
        let last = loop {
            let token = self.next_raw();
            match token.kind {
                TokenKind::End => {
                    let message = format!("the call of macro `{}` is never closed", self.spelling(name));
                    self.diagnostics.fatal(name.location, message);
                    return None;
                }
                TokenKind::Punct(Punct::RightParen) if depth == 0 => break token,
                TokenKind::Punct(Punct::Comma) if depth == 0 && !(is_variadic && list.len() + 1 == count) => {
                    list.push(std::mem::replace(&mut argument, starting_at(self.scratch.len())));
                    continue;
                }
                TokenKind::Punct(Punct::LeftParen) => depth += 1,
                TokenKind::Punct(Punct::RightParen) => depth -= 1,
                _ => {}
            }
            self.scratch.push(token);
            argument.raw.end += 1;
            self.check_token_limit(name.location).then_some(())?;
        };
        if count > 0 || !list.is_empty() || !argument.raw.is_empty() {
            list.push(argument);
        }
        let omits_variadic = is_variadic && list.len() + 1 == count;
        list.extend(omits_variadic.then(Argument::default));
        let location = name.location.to(last.location);
        if list.len() != count {
            self.report_argument_count(name, location, list.len(), count - usize::from(is_variadic));
            return None;
        }
        Some((Arguments { list, omits_variadic }, location))
    }

    fn report_argument_count(&mut self, name: &Token, call: Location, given: usize, needed: usize) {
        let amount = if given > needed { "many" } else { "few" };
        let message = format!(
            "too {amount} arguments for macro `{}`: expected {needed}, have {given}",
            self.spelling(name)
        );
        let defined_at = self.macro_named_by(name).and_then(|id| self.unit.macros[id].span);
        let report = self.diagnostics.error(call, message);
        if let Some(span) = defined_at {
            report.note(span, "it is defined here");
        }
    }

    /// Expands an argument as if it were the whole input.
    pub(super) fn expand_argument(&mut self, raw: Range<usize>, call: Location) -> Range<usize> {
        if !self.scratch[raw.clone()].iter().any(|token| self.macro_named_by(token).is_some()) {
            return raw;
        }
        let (start, base) = (self.scratch.len(), self.pending.len());
        self.nested(call, |this| {
            this.pending.push(end_token(call));
            this.pending.extend(this.scratch[raw].iter().rev());
            while let token = this.next()
                && token.kind != TokenKind::End
                && this.check_token_limit(call)
            {
                this.scratch.push(token);
            }
            this.discard_pending(base);
        });
        start..self.scratch.len()
    }

    /// Runs a step that may recurse, unless the limit on nesting is reached or the build has stopped.
    pub(super) fn nested<T>(&mut self, location: Location, step: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.nesting == limits::MACRO_NESTING {
            let limit = limits::MACRO_NESTING;
            self.diagnostics
                .fatal(location, format!("macro calls or `#if` terms nest deeper than the limit of {limit}"));
        }
        (!self.diagnostics.should_stop()).then(|| {
            self.nesting += 1;
            let result = step(self);
            self.nesting -= 1;
            result
        })
    }

    /// Checks the limit on the tokens that are held at one time.
    #[inline]
    pub(super) fn check_token_limit(&mut self, location: Location) -> bool {
        self.scratch.len() + self.pending.len() <= limits::TOKENS
            || self.too_many_tokens(limits::TOKENS, location)
    }

    /// Counts tokens against the limit on the whole work of expansion.
    pub(super) fn charge_tokens(&mut self, count: usize, location: Location) -> bool {
        const TOKENS_PER_CHECK: usize = 1 << 16;
        let checks = self.usage.expanded_tokens / TOKENS_PER_CHECK;
        self.usage.expanded_tokens += count;
        if self.usage.expanded_tokens / TOKENS_PER_CHECK != checks {
            let held = self.scratch.len() + self.pending.len() + count;
            if !self.diagnostics.check_headroom(location, 4 * held * size_of::<Token>()) {
                return false;
            }
        }
        self.usage.expanded_tokens <= limits::EXPANDED_TOKENS
            || self.too_many_tokens(limits::EXPANDED_TOKENS, location)
    }

    #[cold]
    fn too_many_tokens(&mut self, limit: usize, location: Location) -> bool {
        self.diagnostics.fatal(location, format!("macro expansion passes the limit of {limit} tokens"));
        false
    }
}
