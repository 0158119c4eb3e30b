//! The trait that stands for the element types of a generic module.

use oclair_ir::Type;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use crate::input::Generic;
use crate::names::Names;
use crate::types::RustTypes;

/// What a parameter holds or points to in one instance.
pub struct Variant<'a> {
    pub ty: Type,
    pub rust: TokenStream,
    /// As the source spells it.
    pub name: &'a str,
}

/// What the methods need of the trait.
pub struct ElementTrait<'a> {
    generic: &'a Generic,
    /// The widths of the vectors of the element type.
    widths: Vec<u8>,
    /// Each associated type, with its value in each instance that has it.
    associated: Vec<(Ident, Vec<Option<TokenStream>>)>,
    names: Names,
}

impl<'a> ElementTrait<'a> {
    pub fn new(generic: &'a Generic) -> Self {
        Self { generic, widths: Vec::new(), associated: Vec::new(), names: Names::default() }
    }

    /// One type that is each of the variants in its instance. `place` names it, if the source does not.
    pub fn unify(&mut self, variants: &[Option<Variant>], place: &str, types: &RustTypes) -> TokenStream {
        let (Generic { name, types: elements }, oclair) = (self.generic, types.oclair);
        let present = || {
            variants.iter().zip(elements).filter_map(|(variant, &element)| Some((variant.as_ref()?, element)))
        };
        let Some((first, _)) = present().next() else { return quote!(#name) };
        if let Type::Numeric(_, width) = first.ty
            && present().all(|(variant, element)| variant.ty == Type::Numeric(element, width))
        {
            if width == 1 {
                return quote!(#name);
            }
            self.widths.extend((!self.widths.contains(&width)).then_some(width));
            let width = Literal::u8_unsuffixed(width);
            return quote!(#oclair::vector::Vector<#name, #width>);
        }
        if present().all(|(variant, _)| variant.rust.to_string() == first.rust.to_string()) {
            return first.rust.clone();
        }
        let values = Vec::from_iter(variants.iter().map(|variant| Some(variant.as_ref()?.rust.clone())));
        let text = |values: &[Option<TokenStream>]| {
            Vec::from_iter(values.iter().map(|it| it.as_ref().map(TokenStream::to_string)))
        };
        let known = self
            .associated
            .iter()
            .find(|(_, known)| text(known) == text(&values))
            .map(|(name, _)| name.clone());
        let associated = known.unwrap_or_else(|| {
            let own = first.name.trim_end_matches(['*', ' ']).rsplit(' ').next().unwrap_or_default();
            let has_one_name = present().all(|(variant, _)| variant.name == first.name);
            self.associated
                .push_mut((self.names.claim(if has_one_name { own } else { place }), values))
                .0
                .clone()
        });
        quote!(<#name as Element>::#associated)
    }

    /// The trait and its implementations. `expected` has the kernels of each instance.
    pub fn write(&self, expected: &[TokenStream], types: &RustTypes) -> TokenStream {
        let (oclair, widths) = (types.oclair, self.widths.iter().map(|&width| Literal::u8_unsuffixed(width)));
        let names = Vec::from_iter(self.associated.iter().map(|(name, _)| name));
        let implementations =
            self.generic.types.iter().zip(expected).enumerate().map(|(index, (&element, expected))| {
                let element = types.scalar(element);
                let values =
                    self.associated.iter().map(|(_, values)| values[index].as_ref().unwrap_or(&element));
                quote! {
                    unsafe impl Element for #element {
                        #(type #names = #values;)*
                        const KERNELS: &'static [#oclair::typed::ExpectedKernel] = #expected;
                    }
                }
            });
        quote! {
            /// The types that these kernels can be built for.
            ///
            /// # Safety
            /// It is not for implementing by hand.
            pub unsafe trait Element:
                #oclair::Element + ::core::fmt::Debug + ::core::fmt::Display + ::core::default::Default + ::core::cmp::PartialOrd
                #(+ #oclair::vector::Component<#widths>)*
            {
                #(
                    /// A type of the source that depends on this one.
                    type #names: #oclair::Element + ::core::fmt::Debug + ::core::cmp::PartialEq;
                )*
                #[doc(hidden)]
                const KERNELS: &'static [#oclair::typed::ExpectedKernel];
            }

            #(#implementations)*
        }
    }
}
