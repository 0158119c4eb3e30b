//! Turns a header and its values into a kernel's argument.

use anyhow::{Context, Result, bail, ensure};
use oclair_ir::{Access, AddressSpace, KernelParameter, Scalar, Type, TypeId, Types};
use oclair_sim::{Argument, Buffer};

use super::element::{self, Element};
use super::header::{Header, Initializer};
use super::range;
use super::tokens::{Token, Tokens, describe};

/// Buffers are written in pieces of this many bytes, so that a large one needs no second copy.
const PIECE: usize = 1 << 16;

/// An argument, and whether to print it after the run.
pub struct Binding {
    pub argument: Argument,
    pub dump: Option<Element>,
}

impl Binding {
    pub fn parse(tokens: &mut Tokens<'_>, parameter: &KernelParameter, types: &Types) -> Result<Self> {
        let header = match tokens.next()? {
            Some(Token::Header(words)) => Header::parse(&words)?,
            Some(word) => {
                bail!("expected a header such as `<size=4>`, found {word}; is there a value too many?")
            }
            None => bail!("expected a header such as `<size=4>`, found the end of the file"),
        };
        let reader = Reader { header, parameter, types };
        let argument = match types[parameter.ty] {
            Type::Pointer { space: AddressSpace::Local, .. } => Argument::Local(reader.plain_size()?),
            Type::Pointer { .. } if header.initializer == Some(Initializer::Null) => Argument::Null,
            Type::Pointer { .. } => Argument::Buffer(reader.buffer(tokens)?),
            Type::Image(..) => {
                bail!("a .sim file cannot describe an image; run the host program with `oclair run`")
            }
            _ => Argument::Value(reader.value(tokens)?),
        };
        ensure!(!header.dump || matches!(argument, Argument::Buffer(_)), "only a buffer can have `dump`");
        Ok(Self { argument, dump: header.dump.then(|| reader.element()).transpose()? })
    }
}

struct Reader<'a> {
    header: Header<'a>,
    parameter: &'a KernelParameter,
    types: &'a Types,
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
        self.size()
    }

    fn buffer(&self, tokens: &mut Tokens<'_>) -> Result<Buffer> {
        let buffer = Buffer::new(self.size()?, self.header.access.unwrap_or(Access::ReadWrite))?;
        if self.header.initializer != Some(Initializer::Unset) {
            let mut offset = 0;
            self.contents(tokens, |piece| {
                buffer.write(offset, piece)?;
                offset += piece.len();
                Ok(())
            })?;
        }
        Ok(buffer)
    }

    fn value(&self, tokens: &mut Tokens<'_>) -> Result<Vec<u8>> {
        let (given, needed) = (self.plain_size()?, self.types.layout(self.parameter.ty).size);
        let lacks_padding =
            matches!(self.types[self.parameter.ty], Type::Numeric(_, 3)) && given == needed / 4 * 3;
        let name = &self.parameter.type_name;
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
        let element = self.element()?;
        let count = self.size()? / element.size() as u64;
        let mut generated: Option<range::Values> = match self.header.initializer {
            Some(Initializer::Fill(value)) => Some(Box::new(std::iter::repeat(element.parse(value)?))),
            Some(Initializer::Range(text)) => Some(range::values(text, element, count)?),
            Some(Initializer::Unset | Initializer::Null) => bail!("only a buffer can have `noinit`"),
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
        let name = &self.parameter.type_name;
        // Oclgrind goes by the name alone, so a struct called `float_pair` holds floats.
        let by_name = || element::TYPES.into_iter().find(|ty| name.starts_with(&ty.to_string()));
        let is_blank = matches!(self.header.initializer, Some(Initializer::Unset | Initializer::Fill("0")));
        let ty = (self.header.element)
            .or_else(|| scalar_of(self.types, self.parameter.ty))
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
