//! The preprocessor: source text to tokens.

use oclair_ir::{SourceFile, Sources, Span};

use crate::diagnostics::Diagnostics;
use crate::target::Dialect;
use crate::token::{Location, Symbols, Token, TokenKind};
use crate::{IncludedFile, Includes};

#[derive(Debug)]
pub(crate) struct Macro;

/// A preprocessed unit.
#[derive(Default)]
pub(crate) struct Unit {
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    pub sources: Sources,
    pub included: Vec<IncludedFile>,
}

impl Unit {
    pub fn macro_chain(&self, _: Location) -> impl Iterator<Item = (&str, Option<Span>)> {
        std::iter::empty()
    }
}

/// Besides the specification's macros, this defines the `memory_order_*` and `memory_scope_*` constants.
/// Type names (`uint`, `size_t`, `cl_mem_fence_flags`, `memory_order`, `atomic_int`), `true`, `false`,
/// `__func__`, `__builtin_inff`, `__builtin_nanf` and `__builtin_huge_val` are the parser's.
pub(crate) fn run(
    name: &str,
    source: &str,
    _: &Dialect,
    _: &mut dyn Includes,
    diagnostics: &mut Diagnostics,
) -> Unit {
    let mut unit = Unit::default();
    let location = Span { file: unit.sources.push(SourceFile::new(name, source)), start: 0, end: 0 }.into();
    diagnostics.fatal(location, "source is not preprocessed yet");
    unit.tokens.push(Token { kind: TokenKind::End, location, spaced: false, painted: false });
    unit
}
