//! The OpenCL C front end: source text in, [`oclair_ir::Module`] and diagnostics out.
//!
//! This crate is internal to oclair and has no stable interface.
//!
//! ```
//! use oclair_clc::{BuildOptions, NoIncludes, Target, build};
//!
//! let options = BuildOptions::parse("-D N=4").unwrap();
//! let built = build("a.cl", "#if N > 2\n#error too wide\n#endif", &options, &Target::default(), &mut NoIncludes);
//! assert!(built.module.is_none());
//! assert!(built.log.contains("a.cl:2:2"));
//! ```

#![forbid(unsafe_code)]
#![warn(clippy::panic, clippy::unwrap_used, clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod builtins;
mod diagnostics;
pub mod expression;
pub mod files;
mod includes;
mod limits;
mod lower;
mod options;
#[cfg(test)]
mod oracle;
mod parse;
mod preprocess;
mod render;
mod sema;
mod target;
mod token;
mod translate;
mod tree;
mod warnings;

use oclair_ir::{LinkKind, Module, Sources};

use diagnostics::Diagnostics;
pub use diagnostics::{Diagnostic, Note, Place, Severity};
pub use includes::{IncludedFile, Includes, NoIncludes};
pub use options::{BuildOptions, LinkOptions, MacroOption, OptionError, Version};
use target::Dialect;
pub use target::Target;

/// What compiling or linking gave.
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
}

impl Compilation {
    fn new(module: Option<Module>, diagnostics: Vec<Diagnostic>, sources: &Sources) -> Self {
        let log = render::log(&diagnostics, sources);
        Self { module, diagnostics, log, included: Vec::new() }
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
    let outcome = on_deep_stack(|| compile_here(name, source, options, target, includes));
    outcome.unwrap_or_else(|message| {
        let error = Diagnostic { severity: Severity::Error, message, place: None, notes: Vec::new() };
        Compilation::new(None, vec![error], &Sources::default())
    })
}

/// The parser recurses as deeply as the limits allow, and the caller's stack may be tiny.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("oclair-clc".into()).stack_size(limits::STACK_BYTES);
        match thread.spawn_scoped(scope, work) {
            Ok(handle) => {
                handle.join().map_err(|_| "internal compiler error; this is a bug in oclair".into())
            }
            Err(error) => Err(format!("cannot start the compiler's thread: {error}")),
        }
    })
}

fn compile_here(
    name: &str,
    source: &str,
    options: &BuildOptions,
    target: &Target,
    includes: &mut dyn Includes,
) -> Compilation {
    let dialect = Dialect::new(options, target);
    let mut diagnostics = Diagnostics::new(options);
    let unit = preprocess::run(name, source, &dialect, includes, &mut diagnostics);
    let module = (!diagnostics.should_stop())
        .then(|| translate::translate(&unit.tokens, &unit.symbols, &dialect, &mut diagnostics))
        .filter(|_| !diagnostics.has_errors())
        .map(|module| Module { sources: unit.sources.clone(), ..module });
    let diagnostics = diagnostics.finish(&unit);
    Compilation { included: unit.included, ..Compilation::new(module, diagnostics, &unit.sources) }
}

/// Links compiled units and libraries. Undefined symbols and recursion are errors at their lines.
pub fn link(modules: Vec<Module>, options: &LinkOptions) -> Compilation {
    let kind = if options.create_library { LinkKind::Library } else { LinkKind::Executable };
    match oclair_ir::link(modules, kind) {
        Ok(module) => Compilation { module: Some(module), ..Compilation::default() },
        Err(error) => Compilation::new(None, diagnostics::of_link_error(&error), &error.sources),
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
