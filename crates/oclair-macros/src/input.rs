//! What the macro is given.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitStr, Token, Visibility, parenthesized};

pub struct Input {
    /// The path of the `oclair` crate.
    pub oclair: TokenTree,
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub source: Source,
    pub defines: Vec<(String, String)>,
    pub include_folders: Vec<String>,
    pub options: Vec<String>,
}

pub enum Source {
    File(LitStr),
    String(LitStr),
    Tokens(Group),
}

impl Source {
    pub fn span(&self) -> Span {
        match self {
            Self::File(literal) | Self::String(literal) => literal.span(),
            Self::Tokens(group) => group.span_open(),
        }
    }
}

impl Parse for Source {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        const EXPECTED: &str = "expected \"a/file.cl\", `{ OpenCL C }` or `source(\"OpenCL C\")`";
        if input.peek(LitStr) {
            return input.parse().map(Self::File);
        }
        match input.parse() {
            Ok(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => Ok(Self::Tokens(group)),
            Ok(TokenTree::Ident(word)) if word == "source" => {
                let text;
                parenthesized!(text in input);
                text.parse().map(Self::String)
            }
            Ok(other) => Err(syn::Error::new(other.span(), EXPECTED)),
            Err(_) => Err(input.error(EXPECTED)),
        }
    }
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (oclair, _) = (input.parse()?, input.parse::<Token![;]>()?);
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let (_, name, _) = (input.parse::<Token![mod]>()?, input.parse()?, input.parse::<Token![=]>()?);
        let source = input.parse()?;
        let (defines, include_folders, options) = Default::default();
        let mut this =
            Self { oclair, attributes, visibility, name, source, defines, include_folders, options };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            this.parse_setting(input)?;
        }
        Ok(this)
    }
}

impl Input {
    fn parse_setting(&mut self, input: ParseStream) -> syn::Result<()> {
        let (word, list): (Ident, _);
        word = input.parse()?;
        parenthesized!(list in input);
        let string = |input: ParseStream| input.parse().map(|literal: LitStr| literal.value());
        match word.to_string().as_str() {
            "define" => self.defines.extend(list.parse_terminated(define, Token![,])?),
            "include" => self.include_folders.extend(list.parse_terminated(string, Token![,])?),
            "option" => self.options.extend(list.parse_terminated(string, Token![,])?),
            _ => return Err(syn::Error::new(word.span(), "expected `define`, `include` or `option`")),
        }
        Ok(())
    }
}

/// `NAME`, `NAME = "text"` or `NAME = tokens`.
fn define(input: ParseStream) -> syn::Result<(String, String)> {
    let name = Ident::parse_any(input)?.unraw().to_string();
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Ok((name, "1".into()));
    }
    if input.peek(LitStr) {
        return Ok((name, input.parse::<LitStr>()?.value()));
    }
    let mut value = TokenStream::new();
    while !input.is_empty() && !input.peek(Token![,]) {
        value.extend([input.parse::<TokenTree>()?]);
    }
    Ok((name, value.to_string().replace('\n', " ")))
}
