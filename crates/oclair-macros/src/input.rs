//! What the macro is given.

use oclair_ir::Scalar;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Ident, Lit, LitStr, Token, Visibility, bracketed, parenthesized, token};

use crate::strings::{Origin, Strings, list, starts_string};
use crate::types::scalar_named;

pub struct Input {
    /// The path of the `oclair` crate.
    pub oclair: TokenTree,
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub generic: Option<Generic>,
    /// At least one.
    pub sources: Vec<Source>,
    pub defines: Vec<(String, String)>,
    pub include_folders: Vec<String>,
    pub options: Vec<String>,
    pub strings: Strings,
}

/// `<T: f32 | f64>`
pub struct Generic {
    pub name: Ident,
    pub types: Vec<Scalar>,
}

pub enum Source {
    File(String, Span),
    String(LitStr),
    /// A string that has no lines of its own in any file.
    Computed(String, Span),
    Tokens(Group),
}

impl Source {
    pub fn span(&self) -> Span {
        match self {
            Self::File(_, span) | Self::Computed(_, span) => *span,
            Self::String(literal) => literal.span(),
            Self::Tokens(group) => group.span_open(),
        }
    }

    fn parse(input: ParseStream, strings: &mut Strings) -> syn::Result<Self> {
        const EXPECTED: &str =
            "expected \"a/file.cl\", `{ OpenCL C }`, `source(\"OpenCL C\")`, or a list of those in `[]`";
        let is_path = starts_string(input);
        let text = if is_path {
            strings.parse(input)?
        } else {
            match input.parse() {
                Ok(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                    return Ok(Self::Tokens(group));
                }
                Ok(TokenTree::Ident(word)) if word == "source" => {
                    let text;
                    parenthesized!(text in input);
                    strings.parse(&text)?
                }
                Ok(other) => return Err(syn::Error::new(other.span(), EXPECTED)),
                Err(_) => return Err(input.error(EXPECTED)),
            }
        };
        Ok(match text.origin {
            Origin::File(path) => Self::File(path.to_string_lossy().into(), text.span),
            _ if is_path => Self::File(text.value, text.span),
            Origin::Literal(literal) => Self::String(literal),
            Origin::Computed => Self::Computed(text.value, text.span),
        })
    }
}

impl Parse for Generic {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (_, name, _) = (input.parse::<Token![<]>()?, input.parse()?, input.parse::<Token![:]>()?);
        let mut types = Vec::new();
        for word in Punctuated::<Ident, Token![|]>::parse_separated_nonempty(input)? {
            let scalar = scalar_named(&word.to_string()).filter(|scalar| !types.contains(scalar));
            let expected = "expected another of Rust's number types, such as `u32`, `f16` or `f32`";
            types.push(scalar.ok_or_else(|| syn::Error::new(word.span(), expected))?);
        }
        input.parse::<Token![>]>()?;
        Ok(Self { name, types })
    }
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (oclair, _) = (input.parse()?, input.parse::<Token![;]>()?);
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let (_, name) = (input.parse::<Token![mod]>()?, input.parse()?);
        let generic = input.peek(Token![<]).then(|| input.parse()).transpose()?;
        let (_, mut strings) = (input.parse::<Token![=]>()?, Strings::default());
        let sources = if input.peek(token::Bracket) {
            let several;
            bracketed!(several in input);
            if several.is_empty() {
                return Err(several.error("expected at least one source"));
            }
            list(&several, |input| Source::parse(input, &mut strings))?
        } else {
            vec![Source::parse(input, &mut strings)?]
        };
        let (defines, include_folders, options) = Default::default();
        let mut this = Self {
            oclair,
            attributes,
            visibility,
            name,
            generic,
            sources,
            defines,
            include_folders,
            options,
            strings,
        };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            this.parse_setting(input)?;
        }
        Ok(this)
    }
}

impl Input {
    /// Where errors and warnings about the OpenCL C are shown.
    pub fn span(&self) -> Span {
        self.sources[0].span()
    }

    fn parse_setting(&mut self, input: ParseStream) -> syn::Result<()> {
        let (word, items): (Ident, _);
        word = input.parse()?;
        parenthesized!(items in input);
        let strings = &mut self.strings;
        let mut values = || list(&items, |input| Ok(strings.parse(input)?.value));
        match word.to_string().as_str() {
            "include" => self.include_folders.extend(values()?),
            "option" => self.options.extend(values()?),
            "define" => self.defines.extend(list(&items, |input| define(input, strings))?),
            _ => return Err(syn::Error::new(word.span(), "expected `define`, `include` or `option`")),
        }
        Ok(())
    }
}

/// `NAME`, `NAME = "text"` or `NAME = tokens`.
fn define(input: ParseStream, strings: &mut Strings) -> syn::Result<(String, String)> {
    let name = Ident::parse_any(input)?.unraw().to_string();
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, "1".into()));
    }
    if starts_string(input) {
        return Ok((name, strings.parse(input)?.value));
    }
    let mut value = TokenStream::new();
    while !input.is_empty() && !input.peek(Token![,]) {
        value.extend([input.parse::<TokenTree>()?]);
    }
    let text = value.to_string().replace('\n', " ");
    Ok((name, syn::parse2(value).ok().and_then(|literal| typed_number(&literal)).unwrap_or(text)))
}

/// OpenCL C for a number with one of Rust's suffixes, as `Source::define` writes it.
fn typed_number(literal: &Lit) -> Option<String> {
    let (digits, suffix) = match literal {
        Lit::Int(number) => (number.base10_digits(), number.suffix()),
        Lit::Float(number) => (number.base10_digits(), number.suffix()),
        _ => return None,
    };
    let point = if digits.contains(['.', 'e', 'E']) { "" } else { ".0" };
    Some(match suffix {
        "f16" => format!("((half){digits}{point}f)"),
        "f32" => format!("{digits}{point}f"),
        "f64" => format!("{digits}{point}"),
        "u32" => format!("{digits}u"),
        "i64" => format!("{digits}l"),
        "u64" => format!("{digits}ul"),
        "i8" | "u8" | "i16" | "u16" | "i32" | "isize" | "usize" => digits.into(),
        _ => return None,
    })
}
