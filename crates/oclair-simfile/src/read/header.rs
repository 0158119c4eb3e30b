//! A header: the words between `<` and `>`.

use std::mem::discriminant;

use anyhow::{Context, Result, bail};
use oclair_ir::{Access, Scalar};

use super::image::ImageWords;
use super::tokens::{Token, Tokens};
use crate::element;

/// The words of a header, checked against each other but not yet against the parameter.
#[derive(Clone, Copy, Debug, Default)]
pub struct Header<'a> {
    pub size: Option<u64>,
    pub element: Option<Scalar>,
    /// Without one, the values follow the header.
    pub initialiser: Option<Initialiser<'a>>,
    pub access: Option<Access>,
    pub hex: bool,
    pub dump: bool,
    /// The file that marks uninitialised bits.
    pub uninitialised_mask: Option<&'a str>,
    /// How far into its buffer the argument points.
    pub pointer: Option<u64>,
    pub image: ImageWords<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initialiser<'a> {
    Fill(&'a str),
    Range(&'a str),
    File(&'a str),
    /// A part of a named memory.
    Within(&'a str),
    NoInit,
    Null,
}

impl<'a> Header<'a> {
    pub fn read(tokens: &mut Tokens<'a>) -> Result<Self> {
        match tokens.next()? {
            Some(Token::Header(words)) => Self::parse(&words),
            Some(word) => {
                bail!("expected a header such as `<size=4>`, found {word}; is there a value too many?")
            }
            None => bail!("expected a header such as `<size=4>`, found the end of the file"),
        }
    }

    fn parse(words: &[&'a str]) -> Result<Self> {
        let mut header = Self::default();
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            let (key, value) = match word.split_once('=') {
                // Oclgrind allows a space after the sign.
                Some((key, "")) => {
                    (key, Some(words.next().with_context(|| format!("`{word}` has no value"))?))
                }
                Some((key, value)) => (key, Some(value)),
                None => (word, None),
            };
            header.add(key, value).with_context(|| format!("`{word:.60}` in the header"))?;
        }
        Ok(header)
    }

    fn add(&mut self, key: &str, value: Option<&'a str>) -> Result<()> {
        match (key, value) {
            ("size", Some(size)) => self.size = Some(bytes(size)?),
            ("pointer", Some(offset)) => self.pointer = Some(bytes(offset)?),
            ("file", Some(path)) => self.set_initialiser(Initialiser::File(path))?,
            ("in", Some(place)) => self.set_initialiser(Initialiser::Within(place))?,
            ("unset", Some(_)) => self.uninitialised_mask = value,
            ("image", Some(_)) => self.image.size = value,
            ("pitches", Some(_)) => self.image.pitches = value,
            ("format", Some(_)) => self.image.format = value,
            ("fill", Some(value)) => self.set_initialiser(Initialiser::Fill(value))?,
            ("range", Some(range)) => self.set_initialiser(Initialiser::Range(range))?,
            ("size" | "fill" | "range", None) => {
                bail!("expected `{key}=` and a value, with no space before the `=`")
            }
            ("noinit", None) => self.set_initialiser(Initialiser::NoInit)?,
            ("null", None) => self.set_initialiser(Initialiser::Null)?,
            ("ro", None) => set_once(&mut self.access, Access::ReadOnly, "of `ro` and `wo`")?,
            ("wo", None) => set_once(&mut self.access, Access::WriteOnly, "of `ro` and `wo`")?,
            ("hex", None) => self.hex = true,
            ("dump", None) => self.dump = true,
            _ => match element::TYPES.into_iter().find(|ty| value.is_none() && ty.to_string() == key) {
                Some(ty) => set_once(&mut self.element, ty, "element type")?,
                None => {
                    bail!("expected size=, fill=, range=, noinit, null, ro, wo, hex, dump or a scalar type")
                }
            },
        }
        Ok(())
    }

    fn set_initialiser(&mut self, new: Initialiser<'a>) -> Result<()> {
        // As in Oclgrind, a second `fill` replaces the first.
        self.initialiser.take_if(|old| discriminant(old) == discriminant(&new));
        set_once(&mut self.initialiser, new, "of `fill`, `range`, `file`, `in`, `noinit` and `null`")
    }
}

fn bytes(text: &str) -> Result<u64> {
    text.parse().ok().context("expected a number of bytes")
}

fn set_once<T: PartialEq>(slot: &mut Option<T>, value: T, what: &str) -> Result<()> {
    if slot.as_ref().is_some_and(|old| *old != value) {
        bail!("there can be only one {what}");
    }
    *slot = Some(value);
    Ok(())
}
