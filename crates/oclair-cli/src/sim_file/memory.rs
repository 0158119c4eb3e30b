//! Data files, and memory that several arguments share.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use oclair_ir::Access;
use oclair_sim::Buffer;

use super::argument::{self, PIECE};
use super::tokens::Tokens;

pub struct Memories<'a> {
    /// Where the paths of data files start. Oclgrind's files have none.
    folder: Option<&'a Path>,
    named: BTreeMap<String, Buffer>,
}

impl<'a> Memories<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { folder, named: BTreeMap::new() }
    }

    pub fn is_version_2(&self) -> bool {
        self.folder.is_some()
    }

    /// Reads what follows the word `memory`.
    pub fn declare(&mut self, tokens: &mut Tokens<'_>) -> Result<()> {
        let name = tokens.word("a name for the memory")?;
        let buffer = self.read(tokens).with_context(|| format!("memory `{name:.60}`"))?;
        ensure!(self.named.insert(name.into(), buffer).is_none(), "there is already a memory `{name:.60}`");
        Ok(())
    }

    /// Reads a header and its values, which belong to no parameter.
    pub fn read(&self, tokens: &mut Tokens<'_>) -> Result<Buffer> {
        argument::plain_memory(tokens, self)
    }

    /// The `size` bytes at `place`, which is `NAME` or `NAME:OFFSET`.
    pub fn view(&self, place: &str, size: u64, access: Access) -> Result<Buffer> {
        let (name, offset) = place.split_once(':').unwrap_or((place, "0"));
        let whole = self.named.get(name).with_context(|| format!("there is no memory `{name:.60}`"))?;
        let offset = offset.parse().ok().context("expected a number of bytes after the memory's name")?;
        let view = whole.view(offset, size.try_into()?, access).ok();
        view.with_context(|| format!("{size} bytes at {offset} do not fit the {} of `{name}`", whole.size()))
    }

    /// Hands over the bytes of a file, which must have `size` of them, piece by piece.
    pub fn load(&self, name: &str, size: u64, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Some(folder) = self.folder else { bail!("a data file needs `version 2`") };
        let path = folder.join(name);
        let unreadable = || format!("cannot read {}", path.display());
        let length = path.metadata().with_context(unreadable)?.len();
        ensure!(length == size, "the size is {size}, but {} has {length} bytes", path.display());
        let mut file = File::open(&path).with_context(unreadable)?;
        let mut piece = vec![0; PIECE];
        for start in (0..size).step_by(PIECE) {
            let piece = &mut piece[..(size - start).min(PIECE as u64) as usize];
            file.read_exact(piece).with_context(unreadable)?;
            write(piece)?;
        }
        Ok(())
    }
}
