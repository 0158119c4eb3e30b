//! Strings that Rust's own macros make. A procedural macro gets those unexpanded.

use std::path::PathBuf;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::parse::ParseStream;
use syn::{Lit, LitStr, Macro, Token};

/// Evaluates strings, and notes what they depend on.
#[derive(Default)]
pub struct Strings {
    /// Items that make cargo rebuild when a variable or a file changes.
    pub rebuild_triggers: TokenStream,
}

pub struct Text {
    pub value: String,
    pub span: Span,
    pub origin: Origin,
}

pub enum Origin {
    Literal(LitStr),
    /// It is all of this file.
    File(PathBuf),
    Computed,
}

/// Whether a string starts here.
pub fn starts_string(input: ParseStream) -> bool {
    input.peek(LitStr) || input.fork().parse::<Macro>().is_ok()
}

impl Strings {
    pub fn parse(&mut self, input: ParseStream) -> syn::Result<Text> {
        if input.peek(LitStr) {
            let literal: LitStr = input.parse()?;
            return Ok(Text {
                value: literal.value(),
                span: literal.span(),
                origin: Origin::Literal(literal),
            });
        }
        let unknown = input.error("expected a string, or `concat!`, `env!`, `include_str!` or `stringify!`");
        let call: Macro = input.parse().map_err(|_| unknown.clone())?;
        let name = &call.path.segments.last().ok_or_else(|| unknown.clone())?.ident;
        let fail = |message: String| syn::Error::new(name.span(), message);
        let (value, origin) = match name.to_string().as_str() {
            "stringify" => (call.tokens.to_string(), Origin::Computed),
            "concat" => (self.arguments(&call)?.concat(), Origin::Computed),
            "env" => {
                let variable = self.arguments(&call)?.into_iter().next().unwrap_or_default();
                self.rebuild_triggers.extend(quote!(
                    const _: &::core::primitive::str = ::core::env!(#variable);
                ));
                let value = std::env::var(&variable)
                    .map_err(|error| fail(format!("cannot read `{variable}`: {error}")));
                (value?, Origin::Computed)
            }
            "include_str" => {
                let beside = name.span().local_file().unwrap_or_default();
                let path = beside.with_file_name("").join(self.arguments(&call)?.concat());
                let unreadable = |error| fail(format!("cannot read {}: {error}", path.display()));
                let path = std::path::absolute(&path).map_err(unreadable)?;
                let (value, shown) =
                    (oclair_clc::files::read_source(&path).map_err(unreadable)?, path.to_string_lossy());
                self.rebuild_triggers.extend(quote!(
                    const _: &[::core::primitive::u8] = ::core::include_bytes!(#shown);
                ));
                (value, Origin::File(path))
            }
            _ => return Err(unknown),
        };
        Ok(Text { value, span: name.span(), origin })
    }

    fn arguments(&mut self, call: &Macro) -> syn::Result<Vec<String>> {
        call.parse_body_with(|input: ParseStream| list(input, |input| self.argument(input)))
    }

    fn argument(&mut self, input: ParseStream) -> syn::Result<String> {
        if starts_string(input) {
            return Ok(self.parse(input)?.value);
        }
        match input.parse()? {
            Lit::Int(number) => Ok(number.base10_digits().into()),
            Lit::Float(number) => Ok(number.base10_digits().into()),
            Lit::Char(letter) => Ok(letter.value().into()),
            Lit::Bool(truth) => Ok(truth.value.to_string()),
            other => Err(syn::Error::new(other.span(), "expected a string or a number")),
        }
    }
}

/// Items between commas, to the end of the input.
pub fn list<T>(
    input: ParseStream,
    mut item: impl FnMut(ParseStream) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let mut items = Vec::new();
    while !input.is_empty() {
        items.push(item(input)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}
