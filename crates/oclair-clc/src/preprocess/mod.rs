//! The preprocessor: source text to tokens.
//!
//! Tokens are pulled through three layers: [`Preprocessor::next_from_file`] lexes and handles directives,
//! [`Preprocessor::next_raw`] puts the results of macros in front of that, and [`Preprocessor::next`] expands.

mod builtin_macros;
mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod index;
mod lexer;
mod pack;
mod pragma;
mod predefined;
mod substitute;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;

use oclair_ir::{Arena, Id, Sources, Span};
use rustc_hash::FxHashMap;

use define::{Macro, MacroKind};
use directive::Conditional;
use include::{File, IncludeFrame};
use pack::Packing;

use crate::diagnostics::{Diagnostic, Diagnostics, MacroBacktrace};
use crate::sema::Resolved;
use crate::target::Dialect;
use crate::token::{Location, Origin, Symbol, Symbols, Token, TokenKind};
use crate::warnings::WarningPolicy;
use crate::{IncludedFile, Includes, limits};

type MacroId = Id<Macro>;

/// One expansion of a macro.
#[derive(Clone, Copy, Debug)]
struct Expansion {
    definition: MacroId,
    /// Where the macro's name came from, if from another macro.
    parent: Option<Origin>,
}

/// A preprocessed unit.
#[derive(Default)]
pub(crate) struct Unit {
    /// They end with [`TokenKind::End`].
    pub tokens: Vec<Token>,
    pub symbols: Symbols,
    /// The main file comes first.
    pub sources: Sources,
    pub included: Vec<IncludedFile>,
    /// As [`Compilation::tested_macros`](crate::Compilation::tested_macros).
    pub tested_macros: BTreeMap<String, bool>,
    /// Where macros and headers are named, if an editor is to ask.
    pub uses: Vec<(Location, Resolved)>,
    /// Every definition that there has been.
    macros: Arena<Macro>,
    /// Indexed by `ExpansionId`.
    expansions: Vec<Expansion>,
}

impl Unit {
    /// The diagnostics of this unit's build, in the form that callers get.
    pub fn finish_diagnostics(&self, diagnostics: Diagnostics) -> Vec<Diagnostic> {
        diagnostics.finish(&self.sources, |location| self.macro_backtrace(location))
    }

    fn macro_backtrace(&self, location: Location) -> MacroBacktrace<'_> {
        std::iter::successors(location.origin, |origin| self.expansions[origin.expansion.index()].parent)
            .map(|origin| {
                let definition = &self.macros[self.expansions[origin.expansion.index()].definition];
                let span = definition.body[origin.token as usize].token.location.span;
                (&self.symbols[definition.name], definition.span.and(Some(span)))
            })
            .collect()
    }
}

/// Preprocesses a unit. Predefined names that are not macros, such as `uint` and `true`, are the parser's.
pub(crate) fn run(
    name: &str,
    source: &str,
    dialect: &Dialect,
    includes: &mut dyn Includes,
    diagnostics: &mut Diagnostics,
) -> Unit {
    Preprocessor::run(name, source, dialect, includes, diagnostics).unit
}

/// Like [`run`], and also gives each of the source's macros that has no parameters, with what it expands to at the
/// end. Those tokens end with [`TokenKind::End`].
pub(crate) fn run_and_expand_macros(
    name: &str,
    source: &str,
    dialect: &Dialect,
    includes: &mut dyn Includes,
    diagnostics: &mut Diagnostics,
) -> (Unit, Vec<(Symbol, Vec<Token>)>) {
    let mut this = Preprocessor::run(name, source, dialect, includes, diagnostics);
    let own = this
        .unit
        .macros
        .iter()
        .filter(|&(id, it)| it.kind == MacroKind::Object && this.definition(it.name) == Some(id));
    let own: Vec<_> = own.filter_map(|(_, it)| Some((it.name, Location::from(it.span?)))).collect();
    let expand = |(name, at): (Symbol, Location)| {
        let kept = std::mem::replace(this.diagnostics, Diagnostics::new(dialect.options));
        this.scratch = vec![Token { kind: TokenKind::Identifier(name), ..end_token(at) }];
        let expanded = this.expand_argument(0..1, at);
        let has_errors = std::mem::replace(this.diagnostics, kept).has_errors();
        (!has_errors).then(|| (name, [&this.scratch[expanded], &[end_token(at)]].concat()))
    };
    let macros = own.into_iter().filter_map(expand).collect();
    (this.unit, macros)
}

fn end_token(location: Location) -> Token {
    Token { kind: TokenKind::End, location, has_leading_space: false, is_painted: false }
}

/// The identifiers that have a special meaning to the preprocessor.
struct SpecialNames {
    defined: Symbol,
    pragma: Symbol,
    va_args: Symbol,
    va_opt: Symbol,
}

/// How much of each limit on a whole unit has been used.
#[derive(Default)]
struct LimitUsage {
    source_bytes: usize,
    inclusions: usize,
    expanded_tokens: usize,
    pasted_bytes: usize,
}

struct Preprocessor<'a> {
    dialect: &'a Dialect<'a>,
    includes: &'a mut dyn Includes,
    diagnostics: &'a mut Diagnostics,
    unit: Unit,
    names: SpecialNames,
    usage: LimitUsage,

    /// The file that is being read.
    frame: IncludeFrame,
    /// The files that include it, outermost first.
    outer_frames: Vec<IncludeFrame>,
    files: Vec<File>,
    /// Each path that was asked for, with its index in `files` if it exists.
    paths: FxHashMap<String, Option<usize>>,
    /// The files whose paths differ only in `.` and `..` steps.
    files_by_normal_path: FxHashMap<PathBuf, Vec<usize>>,
    conditionals: Vec<Conditional>,

    /// The definition in force for each symbol.
    definitions: Vec<Option<MacroId>>,
    /// What `#pragma push_macro` has saved.
    saved_definitions: FxHashMap<Symbol, Vec<Option<MacroId>>>,
    /// What `#pragma clang diagnostic push` has saved.
    saved_policies: Vec<Id<WarningPolicy>>,
    packing: Packing,
    /// The next value of `__COUNTER__`.
    counter: u32,

    /// Tokens to read before the file's, the next one last.
    pending: Vec<Token>,
    /// The macros being expanded, each with the length of `pending` below its tokens.
    active: Vec<(MacroId, usize)>,
    /// A stack that holds the arguments and results of the calls in progress, so that none allocates.
    scratch: Vec<Token>,
    /// How deeply the calls in progress nest.
    nesting: usize,
}

impl<'a> Preprocessor<'a> {
    fn run(
        name: &str,
        source: &str,
        dialect: &'a Dialect<'a>,
        includes: &'a mut dyn Includes,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut this = Self::new(name, source, dialect, includes, diagnostics);
        this.predefine();
        this.unit.tested_macros.clear();
        this.drain();
        let end = source.trim_end().len() as u32;
        this.unit.tokens.push(end_token(Span { file: Id::new(0), start: end, end }.into()));
        this
    }

    fn new(
        name: &str,
        source: &str,
        dialect: &'a Dialect<'a>,
        includes: &'a mut dyn Includes,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let mut unit = Unit::default();
        let [defined, pragma, va_args, va_opt] =
            ["defined", "_Pragma", "__VA_ARGS__", "__VA_OPT__"].map(|name| unit.symbols.intern(name));
        let main = File::new(name, source, &mut unit.sources);
        if let Some(find) = includes.excerpt_finder() {
            unit.sources[main.id].find_excerpts_with(find);
        }
        let frame = IncludeFrame::new(unit.sources[main.id].text.clone(), main.id, Some(0), 0);
        let mut preprocessor = Self {
            dialect,
            includes,
            diagnostics,
            unit,
            names: SpecialNames { defined, pragma, va_args, va_opt },
            usage: LimitUsage::default(),
            frame,
            outer_frames: Vec::new(),
            files: vec![main],
            paths: FxHashMap::default(),
            files_by_normal_path: FxHashMap::from_iter([(include::normalized(name), vec![0])]),
            conditionals: Vec::new(),
            definitions: Vec::new(),
            saved_definitions: FxHashMap::default(),
            saved_policies: Vec::new(),
            packing: Packing::default(),
            counter: 0,
            pending: Vec::new(),
            active: Vec::new(),
            scratch: Vec::new(),
            nesting: 0,
        };
        preprocessor.charge_source_bytes(source.len(), preprocessor.frame.lexer.here().into());
        preprocessor
    }

    /// Moves the tokens of the current file, and of those that it includes, to the unit.
    fn drain(&mut self) {
        while !self.diagnostics.should_stop() {
            let token = self.next();
            match token.kind {
                TokenKind::End => return,
                TokenKind::Stray(text) => self.report_stray(text, token.location),
                TokenKind::Identifier(name) if name == self.names.pragma => self.pragma_operator(token),
                _ if self.unit.tokens.len() == limits::TOKENS => {
                    let message = format!("the program has more than the limit of {} tokens", limits::TOKENS);
                    self.diagnostics.fatal(token.location, message);
                }
                _ if self.unit.tokens.len() == self.unit.tokens.capacity()
                    && !self
                        .diagnostics
                        .check_headroom(token.location, 2 * size_of_val(&self.unit.tokens[..])) => {}
                _ => self.unit.tokens.push(token),
            }
        }
    }

    fn report_stray(&mut self, text: Symbol, location: Location) {
        let message = match self.unit.symbols[text].trim_start_matches('L').chars().next().unwrap_or_default()
        {
            quote @ ('"' | '\'') => format!("missing terminating {quote} character"),
            char::REPLACEMENT_CHARACTER => "bytes that are not UTF-8 may stand only in comments".into(),
            '\u{feff}' => "a byte-order mark may stand only at the start of a file".into(),
            c if c.is_ascii_graphic() => format!("unexpected character `{c}`"),
            c => format!("unexpected character U+{:04X}", u32::from(c)),
        };
        self.diagnostics.error(location, message);
    }

    fn spelling(&self, token: &Token) -> &str {
        token.spelling(&self.unit.symbols)
    }

    fn definition(&self, name: Symbol) -> Option<MacroId> {
        self.definitions.get(name.index()).copied().flatten()
    }

    fn set_definition(&mut self, name: Symbol, definition: Option<MacroId>) {
        if self.definitions.len() <= name.index() {
            self.definitions.resize(self.unit.symbols.len(), None);
        }
        self.definitions[name.index()] = definition;
    }
}

/// The place and message of an error in a directive or in a macro call.
type PreprocessError = (Location, String);

fn error_at<T>(token: &Token, message: impl Into<String>) -> Result<T, PreprocessError> {
    Err((token.location, message.into()))
}

impl Preprocessor<'_> {
    fn report<T>(&mut self, result: Result<T, PreprocessError>) -> Option<T> {
        result.map_err(|(location, message)| self.diagnostics.error(location, message)).ok()
    }
}
