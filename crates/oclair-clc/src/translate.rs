//! Tokens to IR: parsing, type checking and lowering.

use oclair_ir::Module;

use crate::diagnostics::Diagnostics;
use crate::target::Dialect;
use crate::token::{Symbols, Token, TokenKind};

/// Translates a unit's tokens, which end with [`TokenKind::End`]. The caller fills in the module's sources,
/// and drops the module if there were errors.
pub(crate) fn translate(
    tokens: &[Token],
    _symbols: &mut Symbols,
    _dialect: &Dialect,
    diagnostics: &mut Diagnostics,
) -> Module {
    if let Some(token) = tokens.first().filter(|token| token.kind != TokenKind::End) {
        diagnostics.error(token.location, "declarations are not translated yet");
    }
    Module::default()
}
