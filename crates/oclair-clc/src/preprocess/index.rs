//! What an editor asks about macros and headers.

use oclair_ir::{Id, Span};

use super::define::MacroKind;
use super::{Preprocessor, Unit};
use crate::sema::{Meaning, Resolved};
use crate::token::{Location, Symbol, Token};

impl Preprocessor<'_> {
    /// Notes a use of a name, if it is a macro and there is an index.
    #[inline]
    pub(super) fn index_macro(&mut self, name: Option<Symbol>, at: Location) {
        if self.dialect.is_indexed
            && let Some(id) = name.and_then(|name| self.definition(name))
        {
            self.unit.uses.push((at, self.unit.resolved_macro(id.index())));
        }
    }
}

impl Unit {
    fn resolved_macro(&self, number: usize) -> Resolved {
        let definition = &self.macros[Id::new(number)];
        Resolved { name: Some(definition.name), declared: definition.span, meaning: Meaning::Macro(number) }
    }

    /// Every definition that there has been.
    pub fn macros(&self) -> impl Iterator<Item = Resolved> {
        (0..self.macros.len()).map(|number| self.resolved_macro(number))
    }

    /// Where a token is written, which may be in a macro's body.
    pub fn written_at(&self, location: Location) -> Option<Span> {
        let Some(origin) = location.origin else { return Some(location.span) };
        let definition = &self.macros[self.expansions[origin.expansion.index()].definition];
        definition.span.map(|_| definition.body[origin.token as usize].token.location.span)
    }

    /// What is between the parentheses of a function-like macro, and the body as it is written.
    pub fn macro_text(&self, number: usize) -> (Option<&str>, String) {
        let definition = &self.macros[Id::new(number)];
        let is_function = matches!(definition.kind, MacroKind::Function { .. });
        let Some(name) = definition.span else {
            return (is_function.then_some("..."), self.spell(definition.body.iter().map(|it| &it.token)));
        };
        let text = &self.sources[name.file].text;
        let list = || Some(text.get(name.end as usize..)?.split_once('(')?.1.split_once(')')?.0);
        let ends = definition.body.first().zip(definition.body.last());
        let body = ends.map(|(first, last)| first.token.location.span.to(last.token.location.span));
        let body = body.and_then(|span| text.get(span.start as usize..span.end as usize));
        (is_function.then(list).flatten(), body.unwrap_or_default().into())
    }

    /// What became of the macro whose name is at `name`, unless that is in a directive or it came to nothing.
    pub fn expansion(&self, name: Span) -> Option<String> {
        const MAX_TOKENS: usize = 1000;
        let starts_there =
            |token: &Token| (token.location.span.file, token.location.span.start) == (name.file, name.start);
        // A token of the body has the span of the whole use, and an argument's own span is inside that.
        let found = self.tokens.iter().position(|it| starts_there(it) && it.location.origin.is_some())?;
        let whole = self.tokens[found].location.span;
        let is_inside =
            |it: &&Token| it.location.span.file == whole.file && it.location.span.to(whole) == whole;
        let start = found - self.tokens[..found].iter().rev().take_while(is_inside).count();
        let mut tokens = self.tokens[start..].iter().take_while(is_inside);
        let text = self.spell(tokens.by_ref().take(MAX_TOKENS));
        Some(if tokens.next().is_some() { text + " ..." } else { text })
    }

    fn spell<'a>(&self, tokens: impl Iterator<Item = &'a Token>) -> String {
        let pieces =
            tokens.flat_map(|it| [if it.has_leading_space { " " } else { "" }, it.spelling(&self.symbols)]);
        pieces.collect::<String>().trim().into()
    }
}
