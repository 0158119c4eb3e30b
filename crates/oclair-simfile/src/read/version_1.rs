//! What comes before the arguments in version 1, which is Oclgrind's format.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::tokens::{Token, Tokens};
use crate::model::{NdRange, Program};

/// Oclgrind looks only in the current directory, so that comes first.
pub fn program(tokens: &mut Tokens<'_>, sim_file: &Path) -> Result<Program> {
    let name = tokens.path()?;
    let candidates = [PathBuf::from(name), sim_file.with_file_name(name)];
    candidates.into_iter().find(|path| path.exists()).map(Program::File).with_context(|| {
        format!("cannot find the program `{name}` in the current directory or beside this file")
    })
}

pub fn range(tokens: &mut Tokens<'_>) -> Result<NdRange> {
    let global = sizes(tokens, "global")?;
    Ok(NdRange { dimensions: 3, offset: [0; 3], global, local: sizes(tokens, "local")? })
}

fn sizes(tokens: &mut Tokens<'_>, which: &str) -> Result<[u64; 3]> {
    let mut sizes = [0; 3];
    for (size, axis) in sizes.iter_mut().zip(["x", "y", "z"]) {
        let expected = format!("the {which} size in {axis} (there are three, each a whole number)");
        let word = tokens.word(&expected)?;
        *size = word.parse().map_err(|_| anyhow!("expected {expected}, found {}", Token::Word(word)))?;
    }
    Ok(sizes)
}
