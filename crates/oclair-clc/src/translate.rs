//! Tokens to IR: parsing, type checking and lowering.

use oclair_ir::Module;

use crate::diagnostics::Diagnostics;
use crate::lower::lower;
use crate::parse::parse;
use crate::sema::Checker;
use crate::target::Dialect;
use crate::token::{Symbols, Token};

/// Translates a unit's tokens, which end with the end token. The caller fills in the module's sources, and
/// drops the module if there were errors.
pub(crate) fn translate(
    tokens: &[Token],
    symbols: &Symbols,
    dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) -> Module {
    diagnostics.rewind();
    let unit = parse(tokens, Checker::new(symbols, dialect, diagnostics));
    if diagnostics.has_errors() {
        Module::default()
    } else {
        lower(Module::default(), &unit, symbols, dialect, diagnostics)
    }
}
