//! Turns a header and its values into a kernel's argument.

use anyhow::{Context, Result, bail, ensure};
use oclair_ir::{Access, AddressSpace, KernelParameter, Scalar, Type, TypeId, Types};
use oclair_sim::image::Image;
use oclair_sim::{Argument, Buffer};

use super::element::{self, Element};
use super::header::{Header, Initializer};
use super::image::ImageWords;
use super::memory::Memories;
use super::range;
use super::tokens::{Token, Tokens, describe};

/// Buffers are written in pieces of this many bytes, so that a large one needs no second copy.
pub const PIECE: usize = 1 << 16;

/// An argument, and whether to print it after the run.
pub struct Binding {
    pub argument: Argument,
    pub dump: Option<Element>,
}

impl Binding {
    pub fn parse(
        tokens: &mut Tokens<'_>,
        parameter: &KernelParameter,
        types: &Types,
        memories: &Memories<'_>,
    ) -> Result<Self> {
        let (header, ty) = (header(tokens)?, types[parameter.ty]);
        let reader = Reader {
            header,
            type_name: &parameter.type_name,
            scalar: scalar_of(types, parameter.ty),
            memories,
        };
        let argument = match ty {
            Type::Pointer { space: AddressSpace::Local, .. } => Argument::Local(reader.plain_size()?),
            Type::Pointer { .. } if header.initializer == Some(Initializer::Null) => Argument::Null,
            Type::Pointer { .. } => reader.pointer(tokens)?,
            Type::Image(shape, _) => {
                ensure!(
                    memories.is_version_2(),
                    "an image needs `version 2`; `oclair run --capture` writes such files"
                );
                Argument::Image(Image {
                    layout: header.image.layout(shape, reader.size()?)?,
                    buffer: reader.buffer(tokens)?,
                })
            }
            _ => Argument::Value(reader.value(tokens, ty, types.layout(parameter.ty).size)?),
        };
        let is_buffer = matches!(argument, Argument::Buffer(_) | Argument::Inside(..));
        ensure!(!header.dump || argument.buffer().is_some(), "only a buffer can have `dump`");
        ensure!(header.pointer.is_none() || is_buffer, "only a buffer can have `pointer=`");
        ensure!(
            header.image == ImageWords::default() || matches!(argument, Argument::Image(_)),
            "the parameter is not an image"
        );
        Ok(Self { argument, dump: header.dump.then(|| reader.element()).transpose()? })
    }
}

/// Reads memory that belongs to no parameter.
pub fn plain_memory(tokens: &mut Tokens<'_>, memories: &Memories<'_>) -> Result<Buffer> {
    Reader { header: header(tokens)?, type_name: "void", scalar: Some(Scalar::UChar), memories }
        .buffer(tokens)
}

fn header<'a>(tokens: &mut Tokens<'a>) -> Result<Header<'a>> {
    match tokens.next()? {
        Some(Token::Header(words)) => Header::parse(&words),
        Some(word) => bail!("expected a header such as `<size=4>`, found {word}; is there a value too many?"),
        None => bail!("expected a header such as `<size=4>`, found the end of the file"),
    }
}

struct Reader<'a> {
    header: Header<'a>,
    type_name: &'a str,
    /// What the type is made of or points to.
    scalar: Option<Scalar>,
    memories: &'a Memories<'a>,
}

impl Reader<'_> {
    fn size(&self) -> Result<u64> {
        self.header.size.context("the header needs `size=` with a number of bytes")
    }

    /// The size of something that is not a buffer.
    fn plain_size(&self) -> Result<u64> {
        ensure!(self.header.access.is_none(), "only a buffer can have `ro` or `wo`");
        ensure!(
            self.header.initializer != Some(Initializer::Null),
            "only a global or constant pointer can be `null`"
        );
        ensure!(self.header.unset.is_none(), "only a buffer can have `unset=`");
        self.size()
    }

    fn pointer(&self, tokens: &mut Tokens<'_>) -> Result<Argument> {
        let buffer = self.buffer(tokens)?;
        let Some(offset) = self.header.pointer else { return Ok(Argument::Buffer(buffer)) };
        ensure!(self.memories.is_version_2(), "`pointer=` needs `version 2`");
        ensure!(offset <= self.size()?, "`pointer=` is past the end of the buffer");
        Ok(Argument::Inside(buffer, offset))
    }

    fn buffer(&self, tokens: &mut Tokens<'_>) -> Result<Buffer> {
        let (size, access) = (self.size()?, self.header.access.unwrap_or(Access::ReadWrite));
        let buffer = match self.header.initializer {
            Some(Initializer::Within(place)) => self.memories.view(place, size, access)?,
            Some(Initializer::Unset) => Buffer::new(size, access)?,
            _ => {
                let buffer = Buffer::new(size, access)?;
                self.contents(tokens, in_turn(|offset, piece| Ok(buffer.write(offset, piece)?)))?;
                buffer
            }
        };
        if let Some(path) = self.header.unset {
            self.memories.load(
                path,
                size,
                in_turn(|offset, piece| Ok(buffer.write_unset_bits(offset, piece)?)),
            )?;
        }
        Ok(buffer)
    }

    fn value(&self, tokens: &mut Tokens<'_>, ty: Type, needed: u64) -> Result<Vec<u8>> {
        let (given, name) = (self.plain_size()?, self.type_name);
        let lacks_padding = matches!(ty, Type::Numeric(_, 3)) && given == needed / 4 * 3;
        ensure!(
            given == needed || lacks_padding,
            "the size is {given}, but the type `{name}` has {needed} bytes"
        );
        let mut bytes = Vec::new();
        self.contents(tokens, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        bytes.resize(needed as usize, 0);
        Ok(bytes)
    }

    /// Hands over the argument's bytes, piece by piece.
    fn contents(&self, tokens: &mut Tokens<'_>, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(Initializer::File(path)) = self.header.initializer {
            return self.memories.load(path, self.size()?, write);
        }
        let element = self.element()?;
        let count = self.size()? / element.size() as u64;
        let mut generated: Option<range::Values> = match self.header.initializer {
            Some(Initializer::Fill(value)) => Some(Box::new(std::iter::repeat(element.parse(value)?))),
            Some(Initializer::Range(text)) => Some(range::values(text, element, count)?),
            Some(Initializer::Within(_)) => bail!("only a buffer can have `in=`"),
            Some(Initializer::Null) => bail!("only a global or constant pointer can be `null`"),
            Some(_) => bail!("only a buffer can have `noinit`"),
            None => None,
        };
        let mut piece = Vec::with_capacity(PIECE);
        for index in 0..count {
            let bits = match generated.as_mut().and_then(Iterator::next) {
                Some(bits) => bits,
                None => match tokens.next()? {
                    Some(Token::Word(word)) => element.parse(word)?,
                    other => bail!("expected {count} values, found {index} and then {}", describe(other)),
                },
            };
            element.store(bits, &mut piece);
            if piece.len() == PIECE {
                write(&piece)?;
                piece.clear();
            }
        }
        write(&piece)
    }

    fn element(&self) -> Result<Element> {
        let name = self.type_name;
        // Oclgrind goes by the name alone, so a struct called `float_pair` holds floats.
        let by_name = || element::TYPES.into_iter().find(|ty| name.starts_with(&ty.to_string()));
        let is_blank = matches!(self.header.initializer, Some(Initializer::Unset | Initializer::Fill("0")));
        let ty = (self.header.element)
            .or(self.scalar)
            .or_else(by_name)
            .or(is_blank.then_some(Scalar::UChar))
            .with_context(|| {
                format!("the header needs an element type, such as `int`, for the type `{name}`")
            })?;
        let size = self.size()?;
        ensure!(size % u64::from(ty.bytes()) == 0, "the size {size} is not a multiple of the size of `{ty}`");
        Ok(Element { ty, hex: self.header.hex })
    }
}

/// Gives `write` each piece with its offset.
fn in_turn(mut write: impl FnMut(usize, &[u8]) -> Result<()>) -> impl FnMut(&[u8]) -> Result<()> {
    let mut end = 0;
    move |piece| {
        end += piece.len();
        write(end - piece.len(), piece)
    }
}

/// The scalar that a type is made of or points to.
fn scalar_of(types: &Types, ty: TypeId) -> Option<Scalar> {
    match types[ty] {
        Type::Void | Type::Numeric(Scalar::Bool, _) => Some(Scalar::UChar),
        Type::Numeric(scalar, _) => Some(scalar),
        Type::Pointer { pointee: inner, .. } | Type::Array { element: inner, .. } => scalar_of(types, inner),
        Type::Sampler => Some(Scalar::UInt),
        _ => None,
    }
}
