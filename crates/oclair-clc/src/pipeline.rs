//! The entry points, which run the stages in order: preprocess, parse and check, lower, link.

use std::collections::BTreeMap;

use oclair_ir::{LinkKind, Module, Sources};

use crate::diagnostics::{self, Diagnostic, Diagnostics};
use crate::includes::{IncludedFile, Includes};
use crate::lower::lower;
use crate::options::{BuildOptions, LinkOptions};
use crate::parse::parse;
use crate::sema::TypeChecker;
use crate::severity::Severity;
use crate::stack::on_deep_stack;
use crate::target::{Dialect, Target};
use crate::token::{Symbols, Token};
use crate::{limits, preprocess, render};

/// The result of compiling or linking.
#[derive(Clone, Debug, Default)]
pub struct Compilation {
    /// The program, unless there was an error.
    pub module: Option<Module>,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The diagnostics as plain text with their source lines. It is empty if there are none.
    pub log: String,
    /// The files that `#include` read, each once, in the order of reading.
    pub included: Vec<IncludedFile>,
    /// The names that conditions depended on and that another compiler might predefine, each with whether this one does.
    pub tested_macros: BTreeMap<String, bool>,
    /// Whether it failed because the host has too little memory.
    pub is_out_of_memory: bool,
}

impl Compilation {
    fn new(module: Option<Module>, diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        let log = render::log(&diagnostics, sources);
        Self { module, diagnostics, log, ..Self::default() }
    }
}

/// Compiles one unit without linking it. `name` is what messages call the source, and its folder is the
/// first place where `#include "..."` looks.
pub fn compile(
    name: &str,
    source: &str,
    options: &BuildOptions,
    target: &Target,
    includes: &mut dyn Includes,
) -> Compilation {
    let failure = |message| {
        let error = Diagnostic { severity: Severity::Error, message, place: None, notes: Vec::new() };
        Compilation::new(None, vec![error], &Sources::default())
    };
    if let Some(version) = options.version.filter(|version| !target.versions.contains(version)) {
        let known = Vec::from_iter(target.versions.iter().map(|version| format!("CL{version}"))).join(", ");
        return failure(format!("the device does not support `-cl-std=CL{version}`, only {known}"));
    }
    // The unit keeps a copy of the source, and the starts of its lines.
    if let Err(cause) = oclair_ir::check_headroom(limits::STACK_BYTES + 4 * source.len()) {
        return Compilation {
            is_out_of_memory: true,
            ..failure(format!("out of memory: the compiler {cause}"))
        };
    }
    on_deep_stack(|| compile_on_this_thread(name, source, options, target, includes)).unwrap_or_else(failure)
}

fn compile_on_this_thread(
    name: &str,
    source: &str,
    options: &BuildOptions,
    target: &Target,
    includes: &mut dyn Includes,
) -> Compilation {
    let dialect = Dialect::new(options, target);
    let mut diagnostics = Diagnostics::new(options);
    let unit = preprocess::run(name, source, &dialect, includes, &mut diagnostics);
    if let Some(end) = unit.tokens.last().filter(|_| !diagnostics.should_stop()) {
        diagnostics.check_headroom(end.location, unit.tokens.len() * limits::BYTES_PER_TOKEN);
    }
    let module = (!diagnostics.should_stop())
        .then(|| translate(&unit.tokens, &unit.symbols, &dialect, &mut diagnostics))
        .filter(|_| !diagnostics.has_errors())
        .map(|module| Module { sources: unit.sources.clone(), ..module });
    let is_out_of_memory = diagnostics.is_out_of_memory;
    let diagnostics = unit.finish_diagnostics(diagnostics);
    Compilation {
        included: unit.included,
        tested_macros: unit.tested_macros,
        is_out_of_memory,
        ..Compilation::new(module, diagnostics, &unit.sources)
    }
}

/// Parses, checks and lowers a unit's tokens, which end with the end token. The caller fills in the module's
/// sources, and drops the module if there were errors.
fn translate(
    tokens: &[Token],
    symbols: &Symbols,
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) -> Module {
    diagnostics.reset_policy();
    let unit = parse(tokens, TypeChecker::new(symbols, dialect, diagnostics));
    if diagnostics.has_errors() {
        Module::default()
    } else {
        lower(Module::default(), &unit, symbols, dialect, diagnostics)
    }
}

/// Links compiled units and libraries. Undefined symbols and recursion are errors at their lines.
pub fn link(modules: Vec<Module>, options: &LinkOptions) -> Compilation {
    let kind = if options.create_library { LinkKind::Library } else { LinkKind::Executable };
    match oclair_ir::link(modules, kind) {
        Ok(module) => Compilation { module: Some(module), ..Compilation::default() },
        Err(error) => Compilation::new(None, diagnostics::from_link_error(&error), &error.sources),
    }
}

/// Compiles one unit, as [`compile`] does, and links it into a program that can run.
pub fn build(
    name: &str,
    source: &str,
    options: &BuildOptions,
    target: &Target,
    includes: &mut dyn Includes,
) -> Compilation {
    let mut compiled = compile(name, source, options, target, includes);
    if let Some(module) = compiled.module.take() {
        let linked = link(vec![module], &LinkOptions::default());
        compiled.module = linked.module;
        compiled.diagnostics.extend(linked.diagnostics);
        compiled.log.push_str(&linked.log);
    }
    compiled
}
