//! The bytes that a header stands for: listed values, a fill, a range or a data file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use oclair_ir::Scalar;

use super::header::{Header, Initialiser};
use super::range;
use super::tokens::{Token, Tokens, describe};
use crate::element::{self, Element};

/// Bytes are handed over in chunks of this size, so that a large buffer needs no second copy.
const CHUNK_BYTES: usize = 1 << 16;

/// The version of the format.
#[derive(Clone, Copy, PartialEq)]
pub enum Version<'a> {
    One,
    /// The paths of data files start at `folder`.
    Two {
        folder: &'a Path,
    },
}

/// A header, with the type that it is read for.
pub struct Data<'a> {
    pub header: Header<'a>,
    pub type_name: &'a str,
    /// What the type is made of or points to.
    pub scalar: Option<Scalar>,
    pub version: Version<'a>,
}

impl<'a> Data<'a> {
    /// Reads a header that belongs to no parameter.
    pub fn untyped<'t: 'a>(tokens: &mut Tokens<'t>, version: Version<'a>) -> Result<Self> {
        Ok(Self { header: Header::read(tokens)?, type_name: "void", scalar: Some(Scalar::UChar), version })
    }

    pub fn size(&self) -> Result<u64> {
        self.header.size.context("the header needs `size=` with a number of bytes")
    }

    pub fn element(&self) -> Result<Element> {
        let name = self.type_name;
        // Oclgrind goes by the name alone, so a struct called `float_pair` holds floats.
        let by_name = || element::TYPES.into_iter().find(|ty| name.starts_with(&ty.to_string()));
        let is_zero = matches!(self.header.initialiser, Some(Initialiser::NoInit | Initialiser::Fill("0")));
        let ty = (self.header.element)
            .or(self.scalar)
            .or_else(by_name)
            .or(is_zero.then_some(Scalar::UChar))
            .with_context(|| {
                format!("the header needs an element type, such as `int`, for the type `{name}`")
            })?;
        let size = self.size()?;
        ensure!(size % u64::from(ty.bytes()) == 0, "the size {size} is not a multiple of the size of `{ty}`");
        Ok(Element { ty, hex: self.header.hex })
    }

    /// Gives `write` each chunk of the bytes in turn, with its offset.
    pub fn read(
        &self,
        tokens: &mut Tokens<'_>,
        mut write: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if let Some(Initialiser::File(path)) = self.header.initialiser {
            return self.read_file(path, write);
        }
        let element = self.element()?;
        let count = self.size()? / element.size() as u64;
        let mut generated: Option<range::Values> = match self.header.initialiser {
            Some(Initialiser::Fill(value)) => Some(Box::new(std::iter::repeat(element.parse(value)?))),
            Some(Initialiser::Range(text)) => Some(range::values(text, element, count)?),
            Some(Initialiser::Within(_)) => bail!("only a buffer can have `in=`"),
            Some(Initialiser::Null) => bail!("only a global or constant pointer can be `null`"),
            Some(_) => bail!("only a buffer can have `noinit`"),
            None => None,
        };
        let (mut offset, mut chunk) = (0, Vec::with_capacity(CHUNK_BYTES));
        for index in 0..count {
            let bits = match generated.as_mut().and_then(Iterator::next) {
                Some(bits) => bits,
                None => match tokens.next()? {
                    Some(Token::Word(word)) => element.parse(word)?,
                    other => bail!("expected {count} values, found {index} and then {}", describe(other)),
                },
            };
            element.store(bits, &mut chunk);
            if chunk.len() == CHUNK_BYTES {
                write(offset, &chunk)?;
                offset += CHUNK_BYTES;
                chunk.clear();
            }
        }
        write(offset, &chunk)
    }

    /// Like [`Self::read`], for a file that must have the header's size.
    pub fn read_file(&self, name: &str, mut write: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let size = self.size()?;
        let Version::Two { folder } = self.version else { bail!("a data file needs `version 2`") };
        let path = folder.join(name);
        let unreadable = || format!("cannot read {}", path.display());
        let length = path.metadata().with_context(unreadable)?.len();
        ensure!(length == size, "the size is {size}, but {} has {length} bytes", path.display());
        let mut file = File::open(&path).with_context(unreadable)?;
        let mut chunk = vec![0; CHUNK_BYTES];
        for offset in (0..size).step_by(CHUNK_BYTES) {
            let chunk = &mut chunk[..(size - offset).min(CHUNK_BYTES as u64) as usize];
            file.read_exact(chunk).with_context(unreadable)?;
            write(offset as usize, chunk)?;
        }
        Ok(())
    }
}
